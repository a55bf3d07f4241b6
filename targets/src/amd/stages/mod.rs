//! What differs between the stages: their arguments, inputs and outputs.

pub mod attributes;
pub mod colors;
pub mod inputs;
pub mod launch;
pub mod outputs;
pub mod pixel;

pub mod primitives;
