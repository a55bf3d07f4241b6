//! The end-to-end tests, in one binary so that they link once.

mod amd;
mod bench;
mod cases;
mod checking;
mod command_line;
mod constants;
mod evergreen;
mod filetests;
mod gen9;
mod growth;
mod halves;
mod inspect;
mod latency;
mod library;
mod passes;
mod pointers;
mod properties;
mod rdna;
mod report;
mod spirv;
mod stages;
mod support;
mod tesla;
