//! Removes the members that nothing addresses from structs in a shader's own memory.
//!
//! A struct keeps all its members if it is ever a value, lies in memory that others see, or if a
//! pointer to it goes anywhere but into an access chain. The members that stay keep their offsets.
//!
//! Preserves the control flow.

use bumpalo::Bump;
use bumpalo::collections::Vec;
use shoal_components::view::EditCode;
use shoal_components::{
    EditIr, Flags, InstId, Kind, Op, OperandId, OperandKind, StorageClass, Type, TypeId, Types, ValueId,
};

pub fn dead_members(mut code: EditCode) {
    code.each_shader(|ir, bump| {
        let is_variable =
            |inst| ir.op(inst) == Op::Variable && points_to_own_struct(ir, ir.result_type(inst));
        if (0..ir.types.interned_count()).any(|index| points_to_own_struct(ir, Types::interned_id(index)))
            && (0..ir.count(Kind::Inst) as u32).map(InstId).any(is_variable)
        {
            let mut survey = Survey::new(ir, bump);
            survey.pin_parts(ir);
            survey.shrink(ir, bump);
        }
        Ok(())
    });
}

fn is_own(class: StorageClass) -> bool {
    matches!(class, StorageClass::Function | StorageClass::Private | StorageClass::Workgroup)
}

#[inline]
fn points_to_own_struct(ir: &EditIr, pointer: TypeId) -> bool {
    let Some((_, ty)) = ir.types.as_pointer(pointer).filter(|&(class, _)| is_own(class)) else {
        return false;
    };
    matches!(ir.types.get(ir.types.innermost(ty)), Type::Struct { .. })
}

/// By interned type: whether it is or holds a struct that has lost members.
#[derive(Clone, Copy)]
pub struct Shrunk<'b>(&'b [bool]);

impl<'b> Shrunk<'b> {
    pub fn find(ir: &EditIr, bump: &'b Bump) -> Self {
        let holds = bump.alloc_slice_fill_copy(ir.types.interned_count(), false);
        for index in 0..holds.len() {
            let (ty, earlier) = (Types::interned_id(index), Shrunk(holds));
            holds[index] = match ir.types.get(ty) {
                Type::Array { element, .. } => earlier.is_in(element),
                _ => {
                    ir.types.has_lost_members(ty)
                        || ir.types.members(ty).iter().any(|own| earlier.is_in(own.ty))
                }
            };
        }
        Self(holds)
    }

    fn is_in(self, ty: TypeId) -> bool {
        ty.interned_index().is_some_and(|index| self.0[index])
    }

    /// Whether a value holds such a struct, or points to one that does.
    pub fn affects(self, ir: &EditIr, value: ValueId) -> bool {
        self.is_in(ir.pointee(value).unwrap_or(ir.ty(value)))
    }
}

/// An access chain's step into a struct.
#[derive(Clone, Copy)]
struct Step {
    /// The struct, by its position among the interned types.
    whole: usize,
    member: u32,
    index: OperandId,
}

struct Survey<'b> {
    /// By interned type.
    pinned: &'b mut [bool],
    steps: Vec<'b, Step>,
}

impl<'b> Survey<'b> {
    fn new(ir: &EditIr, bump: &'b Bump) -> Self {
        let pinned = bump.alloc_slice_fill_copy(ir.types.interned_count(), false);
        let mut survey = Self { pinned, steps: Vec::new_in(bump) };
        let insts = ir.all_insts().chain(ir.globals());
        insts
            .filter(|&inst| !ir.flags(inst).contains(Flags::DEBUG_INFO))
            .for_each(|inst| survey.visit(ir, inst));
        survey
    }

    fn visit(&mut self, ir: &EditIr, inst: InstId) {
        let op = ir.op(inst);
        if !matches!(op, Op::Variable | Op::AccessChain) {
            self.pin(ir, ir.result_type(inst));
        }
        for operand in ir.operands(inst).iter().skip(usize::from(op == Op::AccessChain)) {
            match operand.kind {
                OperandKind::Value => self.pin(ir, ir.ty(operand.value())),
                OperandKind::Type => self.pin(ir, TypeId(operand.payload)),
                _ => {}
            }
        }
        if op == Op::AccessChain {
            self.follow_chain(ir, inst);
        }
    }

    /// Pins a type, or what it points to.
    #[inline]
    fn pin(&mut self, ir: &EditIr, ty: TypeId) {
        let ty = ir.types.as_pointer(ty).map_or(ty, |(_, pointee)| pointee);
        ty.interned_index().into_iter().for_each(|index| self.pinned[index] = true);
    }

    fn follow_chain(&mut self, ir: &EditIr, chain: InstId) {
        let mut ty = ir.pointee(ir.argument(chain, 0));
        for index in ir.operand_ids(chain).skip(1) {
            let Some((whole, position)) = ty.and_then(|ty| Some((ty, ty.interned_index()?))) else { return };
            let member = ir.as_constant(ir.operand_rows[index].value()).unwrap_or(0) as u32;
            if !ir.types.members(whole).is_empty() {
                self.steps.push(Step { whole: position, member, index });
            }
            ty = ir.types.part(whole, member);
        }
    }

    /// Parts are older than their whole, so one sweep from the youngest type reaches all.
    fn pin_parts(&mut self, ir: &EditIr) {
        let types = || (0..ir.types.interned_count()).map(Types::interned_id);
        for ty in types() {
            match ir.types.get(ty) {
                Type::Pointer { class, .. } if !is_own(class) => self.pin(ir, ty),
                Type::Struct { attributes, .. } if !attributes.is_empty() => self.pin(ir, ty),
                _ => {}
            }
        }
        for (position, ty) in types().enumerate().rev() {
            match ir.types.get(ty) {
                _ if !self.pinned[position] => {}
                Type::Array { element, .. } => self.pin(ir, element),
                _ => ir.types.members(ty).iter().for_each(|member| self.pin(ir, member.ty)),
            }
        }
    }

    fn shrink(&mut self, ir: &mut EditIr, bump: &Bump) {
        self.steps.retain(|step| !self.pinned[step.whole]);
        self.steps.sort_unstable_by_key(|step| (step.whole, step.member, step.index));
        for steps in self.steps.chunk_by(|left, right| left.whole == right.whole) {
            let mut kept = Vec::new_in(bump);
            for step in steps {
                if kept.last() != Some(&step.member) {
                    kept.push(step.member);
                }
                let ty = ir.ty(ir.operand_rows[step.index].value());
                ir.operand_rows[step.index] = ir.constant(ty, kept.len() as u64 - 1).into();
            }
            ir.types.retain_members(Types::interned_id(steps[0].whole), &kept);
        }
    }
}
