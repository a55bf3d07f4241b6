//! The components of each kind of entity. No component type belongs to two kinds.

use bevy_ecs::component::Component;
use bitflags::bitflags;

use crate::{BlockId, FunctionId, InstId, Op, Run, SlotId, TypeId, ValueId};

// Functions.

#[derive(Component, Clone, Copy, Debug, Default)]
pub struct Function {
    /// The entry block, which starts with the parameters. `NONE` once the function is removed.
    pub first_block: BlockId,
    pub last_block: BlockId,
    pub return_type: TypeId,
    /// SPIR-V's function control mask.
    pub control: u32,
    pub is_entry_point: bool,
    /// A parameter is decorated as volatile, coherent or aliased, which its uses cannot say in SPIR-V.
    pub qualifies_memory: bool,
    /// No call of it is legal, so it is inlined whatever its hint.
    pub must_be_inlined: bool,
    pub source_id: u32,
    pub valid: Analyses,
}

bitflags! {
    /// Analyses whose results still describe a function.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Analyses: u8 {
        /// Structured block order and [`Flow`].
        const ORDER = 1;
        const DOMINANCE = 2;
    }
}

// Blocks.

/// A block's instructions. Phis come first, and a terminator last.
#[derive(Component, Clone, Copy, Debug, Default)]
pub struct Body {
    pub first: InstId,
    pub last: InstId,
}

#[derive(Component, Clone, Copy, Debug, Default)]
pub struct Block {
    pub previous: BlockId,
    pub next: BlockId,
    /// `NONE` for the block of globals, and for a removed block.
    pub function: FunctionId,
    pub source_id: u32,
}

/// What `OpSelectionMerge` or `OpLoopMerge` says of a header.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Structure {
    pub merge: BlockId,
    /// Set for a loop header only.
    pub continue_target: BlockId,
    /// SPIR-V's selection or loop control mask.
    pub control: u32,
    /// Literal operands that the loop control mask calls for.
    pub control_parameters: Run,
}

impl Structure {
    #[inline]
    pub fn is_loop(&self) -> bool {
        self.continue_target.is_some()
    }
}

/// A block's place in the control flow. Valid with [`Analyses::ORDER`].
#[derive(Component, Clone, Copy, Debug, Default)]
pub struct Flow {
    /// Position in structured order, from 0.
    pub index: u32,
    /// Block operands in structured order, each predecessor once. Unreachable ones are included.
    pub predecessors: Run,
    /// The header of the innermost loop construct around the block. A header names itself.
    pub loop_header: BlockId,
    /// For a loop header, the header of the loop around its loop.
    pub outer_loop: BlockId,
    pub loop_depth: u32,
    /// False for a block that only a merge or continue declaration leads to.
    pub reachable: bool,
}

/// Valid with [`Analyses::DOMINANCE`]. An unreachable block dominates only itself.
#[derive(Component, Clone, Copy, Debug, Default)]
pub struct Dominance {
    pub immediate: BlockId,
    /// A dominator further up, chosen so that any is reached in logarithmically many steps.
    pub skip: BlockId,
    pub depth: u32,
    /// Preorder number in the dominator tree.
    pub preorder: u32,
    /// How many blocks this one dominates, itself included.
    pub subtree: u32,
}

/// How a wave passes through a block while some of its lanes wait elsewhere. Set by the divergence analysis.
#[derive(Component, Clone, Copy, Debug, Default)]
pub struct Reconvergence {
    /// The nearest later block at which lanes may be waiting while this one runs.
    pub next_waiting: BlockId,
    /// The block's branch narrows the lane mask, rather than jumping with the whole wave.
    pub masked: bool,
    /// Set if lanes may wait here: the last block that every path to them passes, once for each arrival here.
    pub anchor: BlockId,
    /// Set if lanes may wait here: the first block that may run meanwhile.
    pub waits_from: BlockId,
    /// Every lane that passes the anchor arrives here.
    pub closed: bool,
}

// Instructions.

#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Operation {
    pub op: Op,
    /// The result is multiplied by two to this power, before it saturates.
    pub factor: i8,
    pub flags: Flags,
    /// Its meaning is in the opcode's row.
    pub immediate: u32,
}

bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Flags: u32 {
        const CONTRACT = 1;
        const REASSOCIATE = 1 << 1;
        const NO_NAN = 1 << 2;
        const NO_INFINITY = 1 << 3;
        const NO_SIGNED_ZERO = 1 << 4;
        /// The result is clamped to [0, 1], and NaN gives 0.
        const SATURATE = 1 << 5;
        const RELAXED_PRECISION = 1 << 6;
        const NON_UNIFORM = 1 << 7;
        const NO_SIGNED_WRAP = 1 << 8;
        const NO_UNSIGNED_WRAP = 1 << 9;
        /// An access that may not be removed, merged or moved.
        const VOLATILE = 1 << 10;
        /// An access that other workgroups must see, or that must see them.
        const COHERENT = 1 << 11;
        /// A load of memory that nothing writes while the shader runs.
        const READ_ONLY = 1 << 12;
        /// SPIR-V output only: it is decorated with `NoContraction`.
        const NO_CONTRACTION = 1 << 13;
        /// SPIR-V output only: it is decorated with an `FPFastMathMode`, made of its permissions and the next two.
        const STATED_MODE = 1 << 14;
        const NO_RECIPROCAL = 1 << 15;
        const NO_TRANSFORM = 1 << 16;
        /// SPIR-V output only: it belongs to one of the sets that describe the source to a debugger.
        const DEBUG_INFO = 1 << 24;
        /// Machine code only: a load that is safe where the shader did not ask for it.
        const SPECULABLE = 1 << 27;

        const PERMISSIONS = 0x1f;
        /// What a float instruction hands on to any that is made from it.
        const RESTRICTIONS = 0xf << 13;
    }
}

#[derive(Component, Clone, Copy, Debug, Default)]
pub struct Links {
    pub previous: InstId,
    pub next: InstId,
    /// `NONE` for a removed instruction and for a constant composite.
    pub block: BlockId,
}

#[derive(Component, Clone, Copy, Debug, Default)]
pub struct Signature {
    pub operands: Run,
    pub results: Run,
}

/// Where an instruction comes from.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[repr(align(8))]
pub struct Origin {
    /// A word offset in its module, or a line of its text. 0 if it has none.
    pub at: u32,
    /// With debug information, or for a profile: the call that it was inlined for, whose row keeps its own origin.
    pub call: InstId,
}

impl Origin {
    pub const NONE: Self = Self::at(0);

    #[inline]
    pub const fn at(at: u32) -> Self {
        Self { at, call: InstId::NONE }
    }
}

// Values.

#[derive(Component, Clone, Copy, Debug, Default)]
pub struct Typed(pub TypeId);

#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Definition {
    /// Also a machine value that only written operands define.
    #[default]
    Undef,
    /// A scalar's bits, zero-extended. With any other type it is 0, and the null value.
    Constant(u64),
    Inst(InstId),
}

/// How many operands read the value, as of the last count.
#[derive(Component, Clone, Copy, Debug, Default)]
pub struct Uses(pub u32);

/// The value's id in the module that it was read from, or 0.
#[derive(Component, Clone, Copy, Debug, Default)]
pub struct SourceId(pub u32);

/// Set by the divergence analysis.
#[derive(Component, Clone, Copy, Debug, Default)]
pub struct Uniformity {
    /// Lanes may disagree on it.
    pub divergent: bool,
    /// It is read after a loop that lanes leave at different turns.
    pub outlives_loop: bool,
}

/// Instruction selection states the constraint of each machine value, and the allocator fills in the rest.
#[derive(Component, Clone, Copy, Debug, Default)]
pub struct Placement {
    /// The first register, counted within the value's file.
    pub register: u16,
    pub constraint: Constraint,
    pub slot: SlotId,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Constraint {
    #[default]
    Free,
    /// It lives briefly, and may not be spilled.
    Pinned,
    /// It lives in the register that is already set.
    Fixed,
}

// Operands.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum OperandKind {
    Value,
    #[default]
    Literal,
    Block,
    Function,
    Type,
    /// A machine register that is not allocated, in the target's numbering.
    Register,
}

bitflags! {
    /// Absolute applies first, then negate, then not, all in the type of the use.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Modifiers: u8 {
        const NEGATE = 1;
        const ABSOLUTE = 1 << 1;
        const NOT = 1 << 2;
        /// Machine code only: the instruction writes this operand.
        const WRITTEN = 1 << 3;
        /// Machine code only: a written operand whose old content is read too.
        const MODIFIED = 1 << 4;
        /// Machine code only: a narrow part that is sign-extended.
        const SIGNED = 1 << 5;
        /// Machine code only: a written operand that may share no register with a source.
        const EARLY = 1 << 6;
    }
}

#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Operand {
    pub payload: u32,
    pub kind: OperandKind,
    pub modifiers: Modifiers,
    /// Machine code only: the first register of a wide value that the operand names.
    pub offset: u8,
    /// Machine code only: how many registers it names.
    pub width: u8,
}

impl Operand {
    #[inline]
    pub const fn new(kind: OperandKind, payload: u32) -> Self {
        Self { payload, kind, modifiers: Modifiers::empty(), offset: 0, width: 0 }
    }

    #[inline]
    pub const fn literal(word: u32) -> Self {
        Self::new(OperandKind::Literal, word)
    }

    #[inline]
    pub fn with_modifiers(self, modifiers: Modifiers) -> Self {
        Self { modifiers, ..self }
    }

    /// All the registers of a machine value.
    #[inline]
    pub fn registers(value: ValueId, ty: TypeId) -> Self {
        Self { width: ty.register_count() as u8, ..value.into() }
    }

    #[inline]
    pub fn written(self) -> Self {
        self.with_modifiers(Modifiers::WRITTEN)
    }

    /// Some of the registers that the operand names.
    #[inline]
    pub fn part(self, offset: u32, width: u32) -> Self {
        match self.kind {
            OperandKind::Register => Self { payload: self.payload + offset, width: width as u8, ..self },
            _ => Self { offset: self.offset + offset as u8, width: width as u8, ..self },
        }
    }

    #[inline]
    pub fn is_written(self) -> bool {
        self.modifiers.contains(Modifiers::WRITTEN)
    }

    #[inline]
    pub fn is_read(self) -> bool {
        !self.is_written() || self.modifiers.contains(Modifiers::MODIFIED)
    }

    #[inline]
    pub fn is_value(self) -> bool {
        self.kind == OperandKind::Value
    }

    #[inline]
    pub fn as_value(self) -> Option<ValueId> {
        self.is_value().then_some(ValueId(self.payload))
    }

    #[inline]
    pub fn as_block(self) -> Option<BlockId> {
        (self.kind == OperandKind::Block).then_some(BlockId(self.payload))
    }

    #[inline]
    pub fn value(self) -> ValueId {
        debug_assert_eq!(self.kind, OperandKind::Value);
        ValueId(self.payload)
    }

    #[inline]
    pub fn block(self) -> BlockId {
        debug_assert_eq!(self.kind, OperandKind::Block);
        BlockId(self.payload)
    }

    #[inline]
    pub fn function(self) -> FunctionId {
        debug_assert_eq!(self.kind, OperandKind::Function);
        FunctionId(self.payload)
    }
}

macro_rules! operand_from {
    ($($handle:ident: $kind:ident),*) => {$(
        impl From<$handle> for Operand {
            #[inline]
            fn from(handle: $handle) -> Self {
                Self::new(OperandKind::$kind, handle.0)
            }
        }
    )*};
}

operand_from!(ValueId: Value, BlockId: Block, FunctionId: Function, TypeId: Type);

// Spill slots.

/// How the elements of a value lie in its registers, counted in elements.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Region {
    pub vertical_stride: u8,
    pub width: u8,
    pub horizontal_stride: u8,
}

/// The home of a spilled value, with the type and region in which the value was written.
#[derive(Component, Clone, Copy, Debug, Default)]
pub struct SpillSlot {
    pub written_type: TypeId,
    /// Spill typing sets these two.
    pub element_bytes: u8,
    pub region: Region,
    /// In registers, from the start of its file's spill area.
    pub offset: u32,
}
