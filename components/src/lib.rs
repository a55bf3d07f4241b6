//! The IR. Internal to `shoal-compiler`: nothing here is a stable API.
//!
//! Shaders, functions, blocks, instructions, values, operands and spill slots are entities, one
//! archetype each. A pass sees one shader's rows of their columns through an [`Ir`].

pub mod analysis;
mod builder;
pub mod class;
mod constants;
mod debug;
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
pub mod profile;
pub mod registers;
mod shader;
pub mod storage;
pub mod target;
pub mod text;
pub mod timing;
mod types;
pub mod view;

pub use builder::Cursor;
pub use constants::{float_bits, float_from_bits, sign_extend};
pub use debug::{Claim, Declaration};
pub use entities::{
    Analyses, Block, Body, Constraint, Definition, Dominance, Flags, Flow, Function, Links, Modifiers,
    Operand, OperandKind, Operation, Origin, Placement, Reconvergence, Region, Signature, SourceId,
    SpillSlot, Structure, Typed, Uniformity, Uses,
};
pub use function_table::FunctionTable;
pub use handles::{
    BlockId, Column, ColumnRef, FunctionId, Handle, InstId, Kind, OperandId, Rows, Run, SlotId, ValueId,
};
pub use ir::{BlockWalk, InstWalk, Interned, Ir};
pub use job::{Failure, FailureKind};
pub use layout::{Laid, component_bytes};
pub use opcodes::{COMMON_OPCODES, Op, OpInfo, Spelling, Traits};
pub use pipeline_state::Stage;
pub use shader::{
    Denormals, FloatMode, Input, Modes, Output, Passes, Phase, Shader, Status, Window, Windows,
};
pub use types::{
    Attributes, Contents, Decorations, Extent, ImageType, Length, Member, Scalar, StorageClass, Type, TypeId,
    TypeRow, Types,
};
pub use view::{EditIr, Edits, FlowIr, ReadIr, View};
