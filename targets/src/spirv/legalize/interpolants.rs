//! Interpolates the inputs that a value was put together from.

use shoal_components::{FlowIr, InstId, Op, StorageClass, ValueId, class};
use shoal_systems::passes::edit::clone_inst;

use super::stand_ins::StandIn;

/// Folding leaves short trees. The bound also limits the recursion.
const MAX_STEPS: u32 = 32;

pub fn trace(ir: &mut FlowIr, site: InstId) {
    let value = ir.op(site).is_in(class::INTERPOLATION).then(|| ir.argument(site, 0));
    let Some(value) = value.and_then(|pointer| StandIn::Interpolant.behind(ir, pointer)) else { return };
    ir.insert_before(site);
    if let Some(interpolated) = (Tracer { site, steps_left: MAX_STEPS }).interpolate(ir, value) {
        ir.rewrite(site, Op::Copy, &[interpolated.into()]);
    }
}

struct Tracer {
    site: InstId,
    steps_left: u32,
}

impl Tracer {
    fn interpolate(&mut self, ir: &mut FlowIr, value: ValueId) -> Option<ValueId> {
        self.steps_left = self.steps_left.checked_sub(1)?;
        let (value, ty) = (ir.resolve(value), ir.ty(value));
        let Some(producer) = ir.producer(value).filter(|_| !ir.is_constant(value)) else {
            return Some(value);
        };
        let input = if ty.is_float() && !ty.is_matrix() { self.input_of(ir, value) } else { return None };
        let clone = clone_inst(ir, if input.is_some() { self.site } else { producer });
        let result = ir.result(clone);
        ir.typed[result].0 = ty;
        match (input, ir.op(producer)) {
            (Some(input), _) => ir.operands_mut(clone)[0] = input.into(),
            (_, op) if op.is_in(class::PARTS_AND_SELECT) => {
                for id in ir.operand_ids(clone) {
                    let part = ir.operand_rows[id].as_value().filter(|&part| !ir.ty(part).is_integer());
                    if let Some(part) = part.filter(|&part| !ir.ty(part).is_bool()) {
                        ir.operand_rows[id] = self.interpolate(ir, part)?.into();
                    }
                }
            }
            _ => return None,
        }
        ir.link(ir.block_of(self.site), self.site, clone);
        Some(result)
    }

    /// A pointer to the input, or to the element or member of one, that a value is.
    fn input_of(&mut self, ir: &mut FlowIr, value: ValueId) -> Option<ValueId> {
        self.steps_left = self.steps_left.checked_sub(1)?;
        let producer = ir.producer(ir.resolve(value))?;
        match ir.op(producer) {
            Op::Load => Some(ir.argument(producer, 0))
                .filter(|&pointer| ir.storage_class(pointer) == Some(StorageClass::Input)),
            Op::Extract if !ir.ty(ir.argument(producer, 0)).is_vector() => {
                let mut chain = vec![self.input_of(ir, ir.argument(producer, 0))?];
                for id in ir.operand_ids(producer).skip(1) {
                    chain.push(ir.word(ir.operand_rows[id].payload));
                }
                let pointer = ir.types.pointer(StorageClass::Input, ir.ty(value));
                Some(ir.emit(Op::AccessChain, pointer, &chain))
            }
            _ => None,
        }
    }
}
