//! Finds, in the scalar code, the 16-bit values that should share a register and the conversions that can go.

use arrayvec::ArrayVec;
use bumpalo::collections::Vec;
use shoal_components::{
    Denormals, FloatMode, InstId, Kind, Modes, Op, Operand, Traits, TypeId, ValueId, class,
};
use spirv::Dim;

use super::mixed::{can_mix, widening};
use super::packed::{can_pair, operand_pairs};
use super::{Notes, Pair, is_half, original};
use crate::amd::builder::Builder;

/// How many of the scalars that one instruction of the source has become are searched for partners.
const RUN_LENGTH: usize = 48;

pub fn survey(b: &mut Builder) {
    let types = &b.ir.typed.rows[..b.ir.count(Kind::Value)];
    if !types.iter().fold(false, |found, ty| found | is_half(ty.0)) {
        return;
    }
    b.narrow = b.ir.table(b.bump, Notes::default());
    let mut findings = Findings {
        stored: Vec::new_in(b.bump),
        lanes: Vec::new_in(b.bump),
        phis: Vec::new_in(b.bump),
        narrowings: Vec::new_in(b.bump),
        open_store: InstId::NONE,
        run: ArrayVec::new(),
        run_origin: 0,
    };
    let mut blocks = b.ir.walk_blocks(b.ir.shader.entry);
    while let Some(block) = blocks.next(b.ir) {
        let mut insts = b.ir.walk(block);
        while let Some(inst) = insts.next(b.ir) {
            findings.visit(b, inst);
        }
    }
    narrow_texels(b, &findings.narrowings);
    // What memory dictates comes first, then the source's vectors, and last mere neighbours.
    let mut pending = Vec::new_in(b.bump);
    for &seed in findings.stored.iter().chain(&findings.lanes).chain(&findings.phis) {
        pending.push(seed);
        while let Some(pair) = pending.pop() {
            propose(b, pair.map(|value| original(b, value)), &mut pending);
        }
    }
}

struct Findings<'b> {
    /// Values that are stored or joined side by side.
    stored: Vec<'b, Pair>,
    /// Neighbouring components of a vector operation.
    lanes: Vec<'b, Pair>,
    phis: Vec<'b, Pair>,
    /// Conversions of a vector's components to 16 bits.
    narrowings: Vec<'b, InstId>,
    open_store: InstId,
    run: ArrayVec<Scalar, RUN_LENGTH>,
    run_origin: u32,
}

struct Scalar {
    value: ValueId,
    op: Op,
    /// The longest chain to it within its run. Two of one depth do not depend on each other.
    depth: u32,
    is_taken: bool,
}

impl Findings<'_> {
    fn visit(&mut self, b: &mut Builder, inst: InstId) {
        let (op, ty) = (b.ir.op(inst), b.ir.result_type(inst));
        match op {
            Op::FAdd | Op::FMul | Op::Fma if ty == TypeId::F32 && can_mix(b, inst) => {
                for id in b.ir.operand_ids(inst) {
                    let value = b.ir.operand_rows[id].value();
                    if widening(b, value).is_some() {
                        b.narrow[value].absorbers += 1;
                    }
                }
            }
            Op::StoreAt if is_half(b.ir.ty(b.ir.argument(inst, 3))) => self.visit_store(b, inst),
            Op::Join if is_half(b.ir.ty(b.ir.argument(inst, 0))) => {
                let (pairs, _) = b.ir.operands(inst).as_chunks::<2>();
                self.stored.extend(pairs.iter().map(|pair| pair.map(Operand::value)));
            }
            _ if !is_half(ty) => {}
            Op::Phi => {
                let previous = b.ir.links[inst].previous.get();
                self.phis.extend(previous.map(|previous| [previous, inst].map(|phi| b.ir.result(phi))));
            }
            Op::FConvert => {
                let source = b.ir.operand(inst, 0);
                let is_plain = source.modifiers.is_empty() && b.ir.immediate(inst) == 0;
                if is_plain && b.ir.produced_by(source.value(), Op::Extract).is_some() {
                    b.narrow[source.value()].absorbers += 1;
                    self.narrowings.push(inst);
                }
            }
            _ if op.is(Traits::COMPONENTWISE) => self.visit_scalar(b, inst),
            _ => {}
        }
    }

    fn visit_store(&mut self, b: &Builder, store: InstId) {
        let ir = &*b.ir;
        let precedes = |&first: &InstId| {
            ir.operands(first)[..3] == ir.operands(store)[..3]
                && ir.immediate(first).wrapping_add(2) == ir.immediate(store)
        };
        match std::mem::take(&mut self.open_store).get().filter(precedes) {
            Some(first) => self.stored.push([first, store].map(|store| ir.argument(store, 3))),
            None => self.open_store = store,
        }
    }

    /// The scalars of one vector operation follow each other, and have its origin.
    fn visit_scalar(&mut self, b: &Builder, inst: InstId) {
        let (value, op, origin) = (b.ir.result(inst), b.ir.op(inst), b.ir.origin[inst].at);
        if std::mem::replace(&mut self.run_origin, origin) != origin || self.run.is_full() {
            self.run.clear();
        }
        let sources = self.run.iter().filter(|own| b.ir.arguments(inst).any(|source| source == own.value));
        let depth = sources.map(|source| source.depth + 1).max().unwrap_or(0);
        let partner = self.run.iter_mut().find(|own| (own.op, own.depth, own.is_taken) == (op, depth, false));
        let is_taken = partner.is_some();
        if let Some(partner) = partner {
            partner.is_taken = true;
            self.lanes.push([partner.value, value]);
        }
        self.run.push(Scalar { value, op, depth, is_taken });
    }
}

/// Pairs two values if both are free and alike, and adds their operands to `pending`.
fn propose(b: &mut Builder, pair: Pair, pending: &mut Vec<Pair>) {
    let [Some(low), Some(high)] = pair.map(|value| b.ir.producer(value)) else { return };
    let (op, ty) = (b.ir.op(low), b.ir.ty(pair[0]));
    let is_alike = low != high
        && is_half(ty)
        && (op, ty, b.ir.block_of(low)) == (b.ir.op(high), b.ir.ty(pair[1]), b.ir.block_of(high));
    // The scalar unit has no packed instructions, but needs none for the bits of a uniform number.
    let is_in_lanes = ty.is_float() && op != Op::Select || pair.iter().all(|&value| b.is_divergent(value));
    if !is_alike || !is_in_lanes || pair.iter().any(|&value| b.narrow[value].pair.is_some()) {
        return;
    }
    if op == Op::Phi {
        let Some(inputs) = alike_inputs(b, [low, high]) else { return };
        pending.extend(inputs);
    } else if can_pair(b, [low, high]) {
        pending.extend(operand_pairs(b, [low, high]).iter().map(|sides| sides.map(Operand::value)));
    } else {
        return;
    }
    pair.into_iter().for_each(|value| b.narrow[value].pair = Some(pair));
}

/// A phi cannot wait to see where its inputs are. It is paired if they look as though they will be.
fn alike_inputs<'s>(b: &'s Builder, phis: [InstId; 2]) -> Option<impl Iterator<Item = Pair> + 's> {
    let [low, high] = phis.map(|phi| b.ir.operands(phi).iter().step_by(2));
    let inputs = low.zip(high).map(|(low, high)| [low.value(), high.value()]);
    let kind = |value| b.ir.producer(original(b, value)).map(|inst| b.ir.op(inst));
    inputs.clone().all(|[low, high]| kind(low) == kind(high)).then_some(inputs)
}

pub fn can_narrow_texel(op: Op) -> bool {
    op.is_in(class::FILTERED) && op < Op::Gather || op == Op::ImageRead
}

/// Lets an image instruction return 16-bit floats, if they are all that is made of its texel.
/// The texture unit rounds as it likes, so the shader must have left that open.
fn narrow_texels(b: &mut Builder, narrowings: &[InstId]) {
    let FloatMode { denormals, round_to_zero, .. } = b.ir.shader.float_mode(16);
    if denormals != Denormals::Unspecified
        || round_to_zero
        || b.ir.shader.modes.contains(Modes::HALVES_ROUND_TO_EVEN)
    {
        return;
    }
    let texel_of = |b: &Builder, component| b.ir.producer(component).map(|extract| b.ir.argument(extract, 0));
    for &conversion in narrowings {
        let component = b.ir.argument(conversion, 0);
        let is_only_narrowed = std::mem::take(&mut b.narrow[component].absorbers) == b.ir.uses[component].0;
        if let Some(texel) = texel_of(b, component).filter(|_| is_only_narrowed) {
            b.narrow[texel].absorbers += 1;
        }
    }
    for &conversion in narrowings {
        let component = b.ir.argument(conversion, 0);
        let Some(texel) = texel_of(b, component) else { continue };
        let image = b.ir.producer(texel).filter(|&image| can_narrow_texel(b.ir.op(image)));
        let shape = image.and_then(|image| b.ir.types.as_image(b.ir.ty(b.ir.argument(image, 0))));
        if shape.is_some_and(|shape| shape.dim != Dim::DimBuffer && shape.sampled_type == TypeId::F32)
            && b.narrow[texel].absorbers == b.ir.uses[texel].0
        {
            b.ir.typed[texel].0 = b.ir.ty(texel).with_component(TypeId::F16);
            b.ir.typed[component].0 = TypeId::F16;
            b.ir.operation[conversion].op = Op::Copy;
        }
    }
}
