//! The IR. Internal to `shoal-compiler`: nothing here is a stable API.
//!
//! Shaders, functions, blocks, instructions, values, operands and spill slots are entities, one
//! archetype each. A pass sees one shader's rows of their columns through an [`Ir`].

pub mod analysis;
mod builder;
pub mod class;
mod constants;
mod entities;
mod function_table;
pub mod guard;
mod handles;
mod ir;
pub mod job;
mod layout;
pub mod matrix;
mod opcodes;
pub mod pipeline_state;
pub mod registers;
mod shader;
pub mod storage;
pub mod target;
pub mod text;
mod types;
pub mod view;

pub use builder::Cursor;
pub use constants::{float_bits, float_from_bits, sign_extend};
pub use entities::*;
pub use function_table::FunctionTable;
pub use handles::*;
pub use ir::*;
pub use job::{Failure, FailureKind};
pub use layout::*;
pub use opcodes::*;
pub use pipeline_state::Stage;
pub use shader::*;
pub use types::*;
pub use view::{EditIr, Edits, FlowIr, ReadIr, View};
