//! Gives each operand that passes have replaced a spelling that SPIR-V allows.
//!
//! A constant index or count may not be out of range even where it never runs. It goes behind a copy, so
//! that a robust buffer access keeps its meaning. A constant texel offset is spelt `ConstOffset`, which
//! needs no feature, and an undefined variable pointer is null.
//! Preserves the control flow.

use bumpalo::collections::Vec;
use shoal_components::class;
use shoal_components::view::EditCode;
use shoal_components::{
    Definition, EditIr, Flags, InstId, Ir, Kind, Op, OperandKind, Scalar, StorageClass, TypeId, ValueId,
    View, sign_extend,
};
use spirv::{Capability, ExecutionMode, ImageOperands, Op as Spv};

use super::module_words;
use super::preamble::Preamble;
use super::words::Raw;

const OPAQUE_CHAINS: [Spv; 5] = [
    Spv::AccessChain,
    Spv::InBoundsAccessChain,
    Spv::UntypedAccessChainKHR,
    Spv::UntypedInBoundsAccessChainKHR,
    Spv::UntypedPtrAccessChainKHR,
];

pub fn respell_operands(mut code: EditCode) {
    code.each_shader(|ir, bump| {
        let undefined_pointers = Vec::from_iter_in(undefined_pointers(ir), bump);
        let mut limits = MeshLimits::NONE;
        // Few shaders need the preamble.
        if let Some(words) = module_words(ir.job)
            && (!undefined_pointers.is_empty() || sets_mesh_outputs(ir))
        {
            let preamble = Preamble::read(words, bump)?;
            limits = MeshLimits::of(&preamble);
            for &(pointer, class) in &undefined_pointers {
                if has_variable_pointers(&preamble, class) {
                    ir.definition[pointer] = Definition::Constant(0);
                }
            }
        }
        let mut positions = Vec::new_in(bump);
        for function in ir.function_ids() {
            let mut insts = ir.walk_function(function);
            while let Some(inst) = insts.next(ir) {
                match ir.op(inst) {
                    Op::AccessChain | Op::PointerAccessChain | Op::Opaque | Op::OpaquePure => {
                        each_out_of_range(ir, inst, limits, |position| positions.push(position));
                        while let Some(position) = positions.pop() {
                            put_behind_copy(ir, inst, position);
                        }
                    }
                    op if op.is_in(class::IMAGE_ACCESS) => declare_offset_constant(ir, inst),
                    _ => {}
                }
            }
        }
        Ok(())
    });
}

fn undefined_pointers<'i, V: View>(ir: &'i Ir<V>) -> impl Iterator<Item = (ValueId, StorageClass)> + 'i {
    let undefs = (0..ir.count(Kind::Value) as u32).map(ValueId).filter(|&value| ir.is_undef(value));
    undefs.filter_map(|value| Some((value, ir.types.as_pointer(ir.ty(value))?.0)))
}

/// Whether pointers of a logical class may be chosen, stored and null.
pub fn has_variable_pointers(preamble: &Preamble, class: StorageClass) -> bool {
    let has_all = preamble.declares(Capability::VariablePointers);
    match class {
        StorageClass::StorageBuffer => {
            has_all || preamble.declares(Capability::VariablePointersStorageBuffer)
        }
        StorageClass::Workgroup => has_all,
        _ => false,
    }
}

fn sets_mesh_outputs(ir: &Ir<impl View>) -> bool {
    let mut operations = ir.operation.rows[..ir.count(Kind::Inst)].iter();
    ir.has_any([Op::Opaque])
        && operations.any(|row| row.op == Op::Opaque && row.immediate == Spv::SetMeshOutputsEXT as u32)
}

/// The vertices and primitives that every mesh entry point may put out.
#[derive(Clone, Copy)]
pub struct MeshLimits([u64; 2]);

impl MeshLimits {
    const NONE: Self = Self([u64::MAX; 2]);

    pub fn of(preamble: &Preamble) -> Self {
        let least = |mode: ExecutionMode| {
            let stated = |raw: &Raw| match *raw.words {
                [_, own, count] if own == mode as u32 => Some(u64::from(count)),
                _ => None,
            };
            preamble.modes.iter().filter_map(stated).min().unwrap_or(u64::MAX)
        };
        Self([ExecutionMode::OutputVertices, ExecutionMode::OutputPrimitivesEXT].map(least))
    }
}

/// Reports the position of each operand that is a constant outside its range.
#[inline]
pub fn each_out_of_range(
    ir: &Ir<impl View>,
    inst: InstId,
    limits: MeshLimits,
    mut report: impl FnMut(usize),
) {
    let constant = |position: usize| ir.as_constant(ir.operands(inst).get(position)?.as_value()?);
    let is_negative = |position: usize, bits: u64| {
        let ty = ir.ty(ir.argument(inst, position));
        ty.kind() == Scalar::Signed && sign_extend(bits, ty.bits()) < 0
    };
    match ir.op(inst) {
        op @ (Op::AccessChain | Op::PointerAccessChain) => {
            let Some((_, mut ty)) = ir.types.as_pointer(ir.ty(ir.argument(inst, 0))) else { return };
            let has_element = op == Op::PointerAccessChain;
            if has_element && ir.types.is_block(ty) && constant(1).is_some_and(|element| element != 0) {
                report(1);
            }
            for position in 1 + usize::from(has_element)..ir.operands(inst).len() {
                let is_past_end = |index| ir.types.part_count(ty).is_some_and(|count| index >= count.into());
                let index = constant(position);
                if index.is_some_and(|index| is_past_end(index) || is_negative(position, index)) {
                    report(position);
                }
                ty = ir.types.part(ty, index.unwrap_or(0) as u32).unwrap_or(TypeId::VOID);
            }
        }
        Op::Opaque if ir.immediate(inst) == Spv::SetMeshOutputsEXT as u32 => {
            (0..2).filter(|&at| constant(at).is_some_and(|count| count > limits.0[at])).for_each(report)
        }
        Op::Opaque | Op::OpaquePure
            if OPAQUE_CHAINS.iter().any(|&chain| chain as u32 == ir.immediate(inst)) =>
        {
            let positions = 1..ir.operands(inst).len();
            positions.filter(|&at| constant(at).is_some_and(|index| is_negative(at, index))).for_each(report)
        }
        _ => {}
    }
}

#[cold]
fn put_behind_copy(ir: &mut EditIr, inst: InstId, position: usize) {
    let constant = ir.argument(inst, position);
    ir.insert_before(inst);
    ir.cursor.flags = Flags::empty();
    ir.operands_mut(inst)[position] = ir.emit(Op::Copy, ir.ty(constant), &[constant]).into();
}

/// The positions of an image instruction's mask, and of the operand of its bit `Offset`.
pub fn offset_positions(ir: &Ir<impl View>, inst: InstId) -> Option<(usize, usize)> {
    let (at, mask) = image_mask(ir, inst)?;
    mask.contains(ImageOperands::OFFSET).then(|| (at, offset_position(at, mask)))
}

/// An image instruction's mask, and its position.
pub fn image_mask(ir: &Ir<impl View>, inst: InstId) -> Option<(usize, ImageOperands)> {
    let at = ir.operands(inst).iter().position(|operand| operand.kind == OperandKind::Literal)?;
    Some((at, ImageOperands::from_bits_retain(ir.operand(inst, at).payload)))
}

/// Where any kind of offset follows a mask at `at`.
pub fn offset_position(at: usize, mask: ImageOperands) -> usize {
    let levels = (mask & (ImageOperands::BIAS | ImageOperands::LOD)).bits().count_ones() as usize;
    let gradients = 2 * usize::from(mask.contains(ImageOperands::GRAD));
    at + 1 + levels + gradients
}

/// A constant, or one that specialisation will make.
pub fn is_fixed(ir: &Ir<impl View>, value: ValueId) -> bool {
    ir.is_constant(value) || ir.produced_by(value, Op::Specialized).is_some()
}

/// The two bits are neighbours, so the operand keeps its place.
fn declare_offset_constant(ir: &mut EditIr, inst: InstId) {
    if let Some((mask, offset)) = offset_positions(ir, inst)
        && is_fixed(ir, ir.argument(inst, offset))
    {
        ir.operands_mut(inst)[mask].payload ^= (ImageOperands::OFFSET | ImageOperands::CONST_OFFSET).bits();
    }
}
