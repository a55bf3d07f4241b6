//! `--convert-relaxed-to-half`: arithmetic with `RelaxedPrecision` is done in 16 bits. Memory, calls and
//! images keep their types, so values are converted on their way there and back.

use ahash::{AHashMap, AHashSet};
use rspirv::grammar::reflect::is_block_terminator;
use spirv::{Capability, Decoration, GlslStd450Op as Glsl, Op as Spv};

use super::edit::{Edit, Place};
use super::module::{Inst, Module};
use crate::spirv::grammar::is_id;

/// These only move numbers, so they take their precision from their operands or their users.
const MOVES: [Spv; 9] = [
    Spv::CompositeConstruct,
    Spv::CompositeExtract,
    Spv::CompositeInsert,
    Spv::CopyObject,
    Spv::Phi,
    Spv::Transpose,
    Spv::VectorExtractDynamic,
    Spv::VectorInsertDynamic,
    Spv::VectorShuffle,
];

#[derive(Clone, Copy, PartialEq)]
enum Width {
    Half,
    Single,
}

pub fn convert(module: &Module, edit: &mut Edit) {
    let relaxed = relaxed_values(module);
    let halves: AHashSet<u32> =
        relaxed.iter().copied().filter(|&id| has_half_form(module, module.def(id))).collect();
    let width_of = |id| if halves.contains(&id) { Width::Half } else { Width::Single };
    let (block_ends, mut changes) = (block_ends(module), Vec::new());
    for inst in module.code() {
        let (width, mut args) = (width_of(inst.id), inst.args.to_vec());
        for (position, (kind, value)) in inst.operands().enumerate() {
            if is_id(kind) && is_single(module, value) && width_of(value) != width {
                let parent_end = block_ends.get(&inst.arg(position + 1)).filter(|_| inst.op == Spv::Phi);
                args[position] =
                    resize(module, edit, parent_end.copied().unwrap_or(inst.into()), value, width);
            }
        }
        if width == Width::Half || args != inst.args {
            changes.push((inst, args));
        }
    }
    // Only now, since a phi may put a conversion ahead of an instruction that changes.
    for (inst, args) in changes {
        let ty = with_width(module, edit, inst.ty, width_of(inst.id));
        edit.replace(inst, inst.op, ty, &args);
    }
    for id in relaxed
        .iter()
        .copied()
        .chain(module.globals().iter().filter(|inst| !inst.op.is_type()).map(|inst| inst.id))
    {
        module.annotation(id, Decoration::RelaxedPrecision).into_iter().for_each(|note| edit.remove(note));
    }
    if !halves.is_empty() {
        edit.require_capability(Capability::Float16);
    }
}

fn relaxed_values(module: &Module) -> AHashSet<u32> {
    let (mut relaxed, mut undecided) = (AHashSet::new(), Vec::new());
    let mut users = AHashMap::<u32, Vec<&Inst>>::new();
    for inst in module.code().iter().filter(|inst| !module.is_debug_info(inst)) {
        inst.used_ids()
            .filter(|&id| is_single(module, id))
            .for_each(|id| users.entry(id).or_default().push(inst));
        if is_single(module, inst.id) && module.has(inst.id, Decoration::RelaxedPrecision) {
            relaxed.insert(inst.id);
        }
        undecided.push(inst);
    }
    while let Some(inst) = undecided.pop() {
        if relaxed.contains(&inst.id) || !MOVES.contains(&inst.op) || !has_half_form(module, inst) {
            continue;
        }
        let operands = || inst.used_ids().filter(|&id| is_single(module, id));
        let own_users = users.get(&inst.id).map_or(&[][..], Vec::as_slice);
        if operands().all(|id| relaxed.contains(&id))
            || own_users.iter().all(|user| relaxed.contains(&user.id) && has_half_form(module, user))
        {
            relaxed.insert(inst.id);
            undecided.extend(operands().map(|id| module.def(id)).chain(own_users.iter().copied()));
        }
    }
    relaxed
}

/// Whether a value is a scalar, vector or matrix of 32-bit floats.
fn is_single(module: &Module, value: u32) -> bool {
    let mut ty = module.type_of(value);
    while matches!(ty.op, Spv::TypeMatrix | Spv::TypeVector) {
        ty = module.def(ty.arg(0));
    }
    ty.op == Spv::TypeFloat && ty.args == [32] && module.def(value).op != Spv::Function
}

fn has_half_form(module: &Module, inst: &Inst) -> bool {
    let is_arithmetic = match inst.op {
        // The aggregate would keep its type.
        Spv::CompositeExtract => is_single(module, inst.arg(0)),
        Spv::ConvertSToF | Spv::ConvertUToF | Spv::Select => true,
        Spv::FNegate | Spv::FAdd | Spv::FSub | Spv::FMul | Spv::FDiv | Spv::FMod => true,
        op if (Spv::VectorTimesScalar..=Spv::Dot).contains(&op) => true,
        op => MOVES.contains(&op) || module.glsl_op(inst).is_some_and(is_glsl_arithmetic),
    };
    is_arithmetic && is_single(module, inst.id)
}

/// Not those that take a pointer or work on bits.
fn is_glsl_arithmetic(op: Glsl) -> bool {
    let ranges = [Glsl::Round..=Glsl::MatrixInverse, Glsl::FMin..=Glsl::Fma, Glsl::Length..=Glsl::Refract];
    ranges.iter().any(|range| range.contains(&op))
        || matches!(op, Glsl::Ldexp | Glsl::NMin | Glsl::NMax | Glsl::NClamp)
}

/// By label: the last place in the block.
fn block_ends(module: &Module) -> AHashMap<u32, Place> {
    let (mut ends, mut label) = (AHashMap::new(), 0);
    for inst in module.code() {
        if inst.op == Spv::Label {
            label = inst.id;
        } else if is_block_terminator(inst.op) || matches!(inst.op, Spv::SelectionMerge | Spv::LoopMerge) {
            ends.entry(label).or_insert(inst.into());
        }
    }
    ends
}

/// `single` is a type of the module.
fn with_width(module: &Module, edit: &mut Edit, single: u32, width: Width) -> u32 {
    let ty = module.def(single);
    match (width, ty.op) {
        (Width::Single, _) => single,
        (Width::Half, Spv::TypeFloat) => edit.declare(Spv::TypeFloat, 0, &[16]),
        (Width::Half, op) => {
            let part = with_width(module, edit, ty.arg(0), width);
            edit.declare(op, 0, &[part, ty.arg(1)])
        }
    }
}

/// Gives a value that has the other width this one.
fn resize(module: &Module, edit: &mut Edit, place: Place, value: u32, width: Width) -> u32 {
    let single = module.type_of(value);
    let ty = with_width(module, edit, single.id, width);
    let (Spv::TypeMatrix, &[column, count]) = (single.op, single.args) else {
        return edit.emit(place, Spv::FConvert, ty, &[value]);
    };
    let other_width = if width == Width::Half { Width::Single } else { Width::Half };
    let [from, to] = [other_width, width].map(|width| with_width(module, edit, column, width));
    let convert_column = |index| {
        let column = edit.emit(place, Spv::CompositeExtract, from, &[value, index]);
        edit.emit(place, Spv::FConvert, to, &[column])
    };
    let columns: Vec<u32> = (0..count).map(convert_column).collect();
    edit.emit(place, Spv::CompositeConstruct, ty, &columns)
}
