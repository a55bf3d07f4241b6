//! Loads each image and sampler again in every block that uses it, and makes each sampled image again,
//! as SPIR-V demands. A handle is as non-uniform as what it is made from.
//!
//! Folding merges such loads, and inlining and restored branches split blocks. Preserves the control flow.

use bumpalo::Bump;
use shoal_components::view::EditFlow;
use shoal_components::{
    Column, Flags, FlowIr, InstId, Ir, Op, StorageClass, Type, TypeId, Types, ValueId, View,
};
use shoal_systems::passes::edit::clone_inst;
use shoal_systems::passes::mark_and_sweep;

/// Folding leaves at most an image of a sampled image of loads. Longer chains are repeated only in part.
const LONGEST_CHAIN: u32 = 8;

pub fn repeat_handles(mut code: EditFlow) {
    code.each_shader(|ir, bump| {
        let handles = Handles::find(ir, bump);
        if !handles.0.contains(&true) {
            return Ok(());
        }
        let mut repeater = Repeater { handles, latest: ir.table(bump, ValueId::NONE), has_repeated: false };
        for function in ir.function_ids() {
            ir.each_inst(function, |ir, user| {
                if !ir.op(user).is_on_numbers() && !matches!(ir.op(user), Op::Phi | Op::Debug) {
                    repeater.serve(ir, user, 0);
                }
            });
        }
        if repeater.has_repeated {
            mark_and_sweep(ir, bump);
        }
        Ok(())
    });
}

/// By interned type: whether it is or holds an image or a sampler.
#[derive(Clone, Copy)]
pub struct Handles<'b>(&'b [bool]);

impl<'b> Handles<'b> {
    pub fn find(ir: &Ir<impl View>, bump: &'b Bump) -> Self {
        Self::find_with(ir, bump, |_| false)
    }

    /// Also counts the types that `is_like_one` names.
    pub fn find_with(ir: &Ir<impl View>, bump: &'b Bump, is_like_one: impl Fn(Type) -> bool) -> Self {
        let holds = bump.alloc_slice_fill_copy(ir.types.interned_count(), false);
        for index in 0..holds.len() {
            let (ty, earlier) = (Types::interned_id(index), Handles(holds));
            holds[index] = match ir.types.get(ty) {
                Type::Image(_) | Type::Sampler | Type::SampledImage(_) => true,
                Type::Array { element, .. } => earlier.are_in(element),
                other => {
                    is_like_one(other) || ir.types.members(ty).iter().any(|member| earlier.are_in(member.ty))
                }
            };
        }
        Self(holds)
    }

    #[inline]
    pub fn are_in(self, ty: TypeId) -> bool {
        ty.interned_index().is_some_and(|index| self.0[index])
    }
}

/// A load through an untyped pointer is opaque.
pub fn is_load(ir: &Ir<impl View>, inst: InstId) -> bool {
    ir.op(inst) == Op::Load || ir.op(inst) == Op::Opaque && ir.immediate(inst) == spirv::Op::Load as u32
}

struct Repeater<'b> {
    handles: Handles<'b>,
    /// The last repetition of each handle.
    latest: Column<'b, ValueId, ValueId>,
    has_repeated: bool,
}

impl Repeater<'_> {
    /// Gives an instruction handles of its own block.
    #[inline]
    fn serve(&mut self, ir: &mut FlowIr, user: InstId, depth: u32) {
        for id in ir.operand_ids(user) {
            let operand = ir.operand_rows[id].as_value();
            if let Some(handle) = operand.filter(|&value| self.handles.are_in(ir.ty(value))) {
                ir.operand_rows[id] = self.nearby(ir, handle, user, depth).into();
            }
        }
        if ir.op(user) == Op::TexelPointer || self.handles.are_in(ir.result_type(user)) {
            let sources = ir.operands(user).iter().filter_map(|operand| operand.as_value());
            let makers =
                sources.filter(|&value| !ir.ty(value).is_numeric()).filter_map(|value| ir.producer(value));
            let inherited: Flags = makers.map(|maker| ir.flags(maker)).collect();
            ir.operation[user].flags |= inherited & Flags::NON_UNIFORM;
        }
    }

    #[inline(never)]
    fn nearby(&mut self, ir: &mut FlowIr, handle: ValueId, user: InstId, depth: u32) -> ValueId {
        let is_near = |ir: &FlowIr, inst| ir.block_of(inst) == ir.block_of(user) && ir.op(inst) != Op::Phi;
        let distant = ir.producer(handle).filter(|&inst| !is_near(ir, inst) && depth < LONGEST_CHAIN);
        let Some(maker) = distant.and_then(|inst| repeatable(ir, inst)) else { return handle };
        let latest = self.latest.get(handle).and_then(|copy| ir.producer(copy.get()?));
        if let Some(copy) = latest.filter(|&copy| is_near(ir, copy)) {
            return ir.result(copy);
        }
        let copy = clone_inst(ir, maker);
        ir.link(ir.block_of(user), user, copy);
        self.serve(ir, copy, depth + 1);
        if let Some(latest) = self.latest.rows.get_mut(handle.0 as usize) {
            *latest = ir.result(copy);
        }
        self.has_repeated = true;
        ir.result(copy)
    }
}

/// An instruction that gives the same handle wherever `maker` is in scope.
fn repeatable(ir: &FlowIr, maker: InstId) -> Option<InstId> {
    match ir.op(maker) {
        Op::SampledImage | Op::Image | Op::Extract | Op::Copy => Some(maker),
        Op::Phi => only_load(ir, maker),
        _ => (is_load(ir, maker) && is_descriptor(ir, ir.argument(maker, 0))).then_some(maker),
    }
}

fn is_descriptor(ir: &FlowIr, pointer: ValueId) -> bool {
    let class = match ir.types.get(ir.ty(pointer)) {
        Type::Pointer { class, .. } => Some(class as u32),
        Type::Opaque { declaration, .. } => {
            ir.producer(declaration).and_then(|inst| ir.operands(inst).first()).map(|class| class.payload)
        }
        _ => None,
    };
    class == Some(StorageClass::UniformConstant as u32)
}

/// HLSL may assign one texture to a local on several paths, or on only some.
fn only_load(ir: &FlowIr, phi: InstId) -> Option<InstId> {
    let inputs = ir.operands(phi).iter().step_by(2).map(|input| input.value());
    let mut loads = inputs
        .filter(|&input| input != ir.result(phi) && !ir.is_undef(input))
        .map(|input| ir.produced_by(input, Op::Load));
    let first = loads.next()??;
    let variable = ir.argument(first, 0);
    let is_same = |other: Option<InstId>| other.is_some_and(|load| ir.argument(load, 0) == variable);
    (ir.produced_by(variable, Op::Variable).is_some() && is_descriptor(ir, variable) && loads.all(is_same))
        .then_some(first)
}
