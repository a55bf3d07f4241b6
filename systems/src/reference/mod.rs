//! What `check` compares with: the interpreter, and the launches that it and the emulators run.

pub mod environment;
pub mod interpreter;
