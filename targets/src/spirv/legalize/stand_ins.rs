//! Stand-ins are opaque and pure to the shared passes, which move them along and remove the dead ones.

use bumpalo::Bump;
use bumpalo::collections::Vec;
use shoal_components::{
    Edits, Extent, Flags, ImageType, InstId, Ir, Op, Operand, Operation, Type, TypeId, Types, ValueId, View,
};

const MAX_REBUILT_LEAVES: u32 = 1024;
const MAX_REBUILT_DEPTH: u32 = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum StandIn {
    /// Its operand, with the type that a reader wants.
    Disguise,
    /// A pointer to the input that its operand was loaded from.
    Interpolant,
    /// Its operand, which must become a constant.
    Offset,
    /// An instruction with operands of the wrong types. It must turn out dead.
    IllTyped(Op),
}

/// The immediate of any other opaque instruction is a SPIR-V opcode, which has 16 bits.
const KIND_SHIFT: u32 = 16;

impl StandIn {
    pub fn operation(self) -> Operation {
        let immediate = match self {
            Self::Disguise => 1 << KIND_SHIFT,
            Self::Interpolant => 2 << KIND_SHIFT,
            Self::Offset => 3 << KIND_SHIFT,
            Self::IllTyped(op) => 4 << KIND_SHIFT | u32::from(op.0),
        };
        Operation { op: Op::OpaquePure, immediate, ..Operation::default() }
    }

    /// Adds one at the cursor.
    pub fn emit(self, ir: &mut Ir<impl Edits>, value: ValueId, ty: TypeId) -> ValueId {
        let inst = ir.emit_inst(Op::OpaquePure, 0, Some(ty), &[value.into()]);
        ir.operation[inst] = self.operation();
        ir.result(inst)
    }

    /// What a value stands in for, if it is one of this kind.
    pub fn behind(self, ir: &Ir<impl View>, value: ValueId) -> Option<ValueId> {
        let inst = ir.producer(ir.resolve(value)).filter(|&inst| stand_in(ir, inst) == Some(self))?;
        Some(ir.resolve(ir.argument(inst, 0)))
    }
}

pub fn stand_in(ir: &Ir<impl View>, inst: InstId) -> Option<StandIn> {
    let Operation { op: Op::OpaquePure, immediate, .. } = ir.operation[inst] else { return None };
    match immediate >> KIND_SHIFT {
        0 => None,
        1 => Some(StandIn::Disguise),
        2 => Some(StandIn::Interpolant),
        3 => Some(StandIn::Offset),
        _ => Some(StandIn::IllTyped(Op(immediate as u16))),
    }
}

/// The value behind a disguise, if it can do the disguise's work.
pub fn disguised(ir: &Ir<impl View>, value: ValueId) -> Option<ValueId> {
    StandIn::Disguise.behind(ir, value).filter(|&own| resemble(&ir.types, ir.ty(own), ir.ty(value)))
}

/// The value with a type, at the cursor.
pub fn disguise(ir: &mut Ir<impl Edits>, value: ValueId, ty: TypeId) -> ValueId {
    if ir.ty(value) == ty { value } else { StandIn::Disguise.emit(ir, value, ty) }
}

/// Whether two types differ only in storage classes, layouts, and the formats and depth hints of images.
pub fn resemble(types: &Types, left: TypeId, right: TypeId) -> bool {
    let bare = |image| ImageType { format: 0, depth: 0, ..image };
    types.have_one_shape(left, right, |left, right| match (types.get(left), types.get(right)) {
        (Type::Image(own), Type::Image(other)) if bare(own) == bare(other) => Some((left, left)),
        (Type::Pointer { pointee: left, .. }, Type::Pointer { pointee: right, .. })
        | (Type::SampledImage(left), Type::SampledImage(right)) => Some((left, right)),
        _ => None,
    })
}

/// Converts a value part by part to a type that resembles its own, at the cursor. `None` if it is too large.
/// It recurses no deeper than [`MAX_REBUILT_DEPTH`].
pub fn rebuild(ir: &mut Ir<impl Edits>, value: ValueId, twin: TypeId, bump: &Bump) -> Option<ValueId> {
    let (own, Extent { leaves, depth, .. }) = (ir.ty(value), ir.types.extent(twin));
    if own == twin || depth == 0 {
        return Some(disguise(ir, value, twin));
    }
    let is_small = leaves <= MAX_REBUILT_LEAVES && depth <= MAX_REBUILT_DEPTH;
    let count = ir.types.part_count(twin).filter(|&count| is_small && count <= leaves)?;
    ir.cursor.flags = Flags::empty();
    let mut parts = Vec::new_in(bump);
    for index in 0..count {
        let (own_part, twin_part) = (ir.types.part(own, index)?, ir.types.part(twin, index)?);
        let part = ir.emit_value(Op::Extract, 0, own_part, &[value.into(), Operand::literal(index)]);
        parts.push(rebuild(ir, part, twin_part, bump)?);
    }
    Some(ir.emit(Op::Construct, twin, &parts))
}
