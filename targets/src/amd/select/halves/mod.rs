//! 16-bit numbers, two to a register.
//!
//! Before selection, [`survey`] proposes which values should share a register. When selection reaches the
//! first of a pair it knows where the operands are, and makes both at once unless that takes more instructions.

mod mixed;
mod packed;
mod survey;

use shoal_components::{BlockId, Column, InstId, Op, Operand, Operation, TypeId, ValueId};

use super::conversions::{convert, packed, shift_in};
use super::integers::zero_extended;
use crate::amd::builder::{Builder, Located, bare};
use crate::amd::chips::Generation;
use crate::amd::isa::opcodes::*;
use crate::amd::isa::operands::{OFF, VECTOR, as_literal, literal, modified};
use crate::amd::isa::{Facts, Format, field};

pub use self::survey::{can_narrow_texel, survey};

/// The low half first.
pub type Pair = [ValueId; 2];

/// Empty for a shader without 16-bit numbers.
pub type Halves<'b> = Column<'b, ValueId, Notes>;

#[derive(Clone, Copy, Default)]
pub struct Notes {
    pair: Option<Pair>,
    /// How many of its readers could do without the conversion that lies between it and 16 bits.
    absorbers: u32,
    /// The machine instruction that computed it, if another like it could write a high half.
    writer: InstId,
    /// The last register that was packed with it as the low half: the high half, and the block.
    packing: (ValueId, BlockId, Operand),
}

/// Where a 16-bit number is, without any instruction to extract it.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Half {
    register: Operand,
    is_high: bool,
}

impl Half {
    fn of(b: &mut Builder, value: ValueId) -> Self {
        let located = b.locate(value);
        let is_high = located.shift == 16 && located.container.is_value();
        Self { register: if is_high { located.container } else { located.operand }, is_high }
    }
}

fn is_half(ty: TypeId) -> bool {
    ty == TypeId::F16 || ty == TypeId::U16
}

/// Selects an instruction, if it gains by how 16-bit numbers lie.
pub fn narrow_operation<'b>(
    b: &mut Builder<'b, '_>,
    inst: InstId,
    op: Op,
    ty: TypeId,
) -> Option<Located<'b>> {
    if ty == TypeId::F32 {
        return mixed::with_narrow_sources(b, inst);
    }
    if !is_half(ty) || op == Op::Phi {
        return None;
    }
    let result = b.ir.result(inst);
    match op {
        _ if is_selected(b, result) => Some(b.known(result)),
        Op::Extract => texel_component(b, inst),
        Op::FConvert => mixed::with_narrow_result(b, inst).map(Located::at),
        _ => match packed::with_partner(b, result) {
            Some((pair, word)) => {
                share(b, pair, word);
                Some(b.known(result))
            }
            None => packed::alone(b, inst).map(Located::at),
        },
    }
}

fn is_selected(b: &Builder, value: ValueId) -> bool {
    b.known(value).operand != OFF
}

/// Whether a value is in its register. A conversion is made ahead of its turn, if its own source is.
fn make_ready(b: &mut Builder, value: ValueId) -> bool {
    let is_ready = |b: &Builder, value| b.ir.producer(value).is_none() || is_selected(b, value);
    let conversion = b.ir.produced_by(value, Op::FConvert).filter(|_| !is_ready(b, value));
    if let Some(inst) = conversion.filter(|&inst| is_ready(b, b.ir.argument(inst, 0))) {
        let mixed = mixed::with_narrow_result(b, inst).map(Located::at);
        // A conversion that fails does so again in its turn.
        if let Some(located) = mixed.or_else(|| convert(b, inst, Op::FConvert, TypeId::F16).ok()) {
            b.foretell(value, located);
            note_writer(b, value);
        }
    }
    is_ready(b, value)
}

/// An image instruction with a 16-bit result lists the register of each component.
fn texel_component<'b>(b: &mut Builder<'b, '_>, extract: InstId) -> Option<Located<'b>> {
    let texel = b.ir.argument(extract, 0);
    b.ir.producer(texel).filter(|&image| can_narrow_texel(b.ir.op(image)))?;
    let lane = b.ir.operand(extract, 1).payload;
    let register = b.known(texel).parts[lane as usize];
    Some(if lane % 2 == 1 { packed(b, register, 16) } else { Located::at(register) })
}

/// From now on the two values are read from this register.
pub fn share(b: &mut Builder, [low, high]: Pair, word: Operand) {
    let upper = packed(b, word, 16);
    b.foretell(low, Located::at(word));
    b.foretell(high, upper);
}

/// The two phis that share a register, if this is one of them.
#[inline]
pub fn phi_pair(b: &Builder, phi: ValueId) -> Option<Pair> {
    b.narrow.get(phi)?.pair
}

/// Behind the selection of a value.
pub fn note_writer(b: &mut Builder, value: ValueId) {
    let Some(last) = b.ir.body[b.block].last.get().filter(|_| b.ir.ty(value) == TypeId::F16) else { return };
    let (op, operands) = (b.ir.op(last), b.ir.operands(last));
    let has_high_form = match row(op) {
        _ if matches!(op, v_mad_mixlo_f16 | v_cvt_pkrtz_f16_f32) => true,
        row if row.format != Format::Vop1 || !row.facts.contains(Facts::HALF_RESULT) => false,
        _ => operands[1].is_value() && (op == v_cvt_f16_f32 || !b.wave.is_since(Generation::Rdna3)),
    };
    if has_high_form && operands[0] == b.known(value).operand.written() {
        b.narrow[value].writer = last;
    }
}

/// The value whose bits these are.
fn original(b: &Builder, mut value: ValueId) -> ValueId {
    // Folding leaves no longer chains.
    for _ in 0..2 {
        let cast = b.behind(value).filter(|&inst| matches!(b.ir.op(inst), Op::Bitcast | Op::Copy));
        value = cast.map_or(value, |cast| b.ir.argument(cast, 0));
    }
    value
}

/// The instructions of two values of this block, if the second can be made again beside the first at no cost.
fn writers(b: &Builder, pair: Pair) -> Option<[InstId; 2]> {
    let [low, high] = pair.map(|value| b.narrow.get(original(b, value))?.writer.get());
    let writers @ [low, high] = [low?, high?];
    let is_unread = b.ir.uses[b.ir.argument(high, 0)].0 == 0;
    let truncate = writers.map(|writer| b.ir.op(writer) == v_cvt_pkrtz_f16_f32);
    let is_here = writers.iter().all(|&writer| b.ir.block_of(writer) == b.block);
    (low != high && is_unread && is_here && truncate[0] == truncate[1]).then_some(writers)
}

fn write_beside(b: &mut Builder, [low, high]: [InstId; 2]) -> Operand {
    let Operation { op, immediate, flags, .. } = b.ir.operation[high];
    let source = b.ir.operand(high, 1);
    if op == v_cvt_pkrtz_f16_f32 {
        return b.valu(op, &[b.ir.operand(low, 1), source]);
    }
    let word = b.own_copy(VECTOR, bare(b.ir.operand(low, 0)));
    let again = match op {
        v_mad_mixlo_f16 => {
            let operands = [modified(word), source, b.ir.operand(high, 2), b.ir.operand(high, 3)];
            b.put(v_mad_mixhi_f16, immediate, &operands)
        }
        _ if b.wave.is_since(Generation::Rdna3) => {
            b.put(v_mad_mixhi_f16, 0, &[modified(word), source, mixed::ONE, mixed::MINUS_ZERO])
        }
        _ => {
            let selector = if immediate == 0 { field::SDWA | field::SDWA_DWORD } else { immediate };
            b.put(op, selector | field::SDWA_HIGH_RESULT, &[modified(word), source])
        }
    };
    b.ir.operation[again].flags = flags;
    word
}

/// The register or literal that already has both values, each in its half.
fn found_together(b: &mut Builder, pair: Pair) -> Option<Operand> {
    let [low, high] = pair.map(|value| Half::of(b, value));
    if let Some((low, high)) = as_literal(low.register).zip(as_literal(high.register)) {
        return Some(literal(low & 0xffff | high << 16));
    }
    if !low.is_high && (high == Half { is_high: true, ..low } || b.ir.is_undef(pair[1])) {
        return Some(low.register);
    }
    let (partner, block, word) = b.narrow.get(pair[0])?.packing;
    (partner == pair[1] && block == b.block).then_some(word)
}

/// Whether [`pack_halves`] adds no instruction.
fn packs_for_free(b: &mut Builder, pair: Pair) -> bool {
    found_together(b, pair).is_some() || writers(b, pair).is_some()
}

pub fn pack_halves(b: &mut Builder, pair: Pair) -> Operand {
    if let Some(word) = found_together(b, pair) {
        return word;
    }
    if let Some(writers) = writers(b, pair) {
        let (word, originals) = (write_beside(b, writers), pair.map(|value| original(b, value)));
        share(b, pair, word);
        share(b, originals, word);
        originals.into_iter().for_each(|value| b.narrow[value].writer = InstId::NONE);
        return word;
    }
    let ([low, high], [first, second]) =
        (pair.map(|value| Half::of(b, value)), pair.map(|value| b.locate(value)));
    let word = if !b.is_vector(low.register) && !b.is_vector(high.register) {
        b.salu(s_pack_ll_b32_b16, &[first.operand, second.operand])
    } else if as_literal(low.register).is_some() || !low.is_high && !high.is_high && first.bound <= 0xffff {
        let clean = zero_extended(b, pair[0]).operand;
        shift_in(b, second.operand, 16, clean)
    } else {
        let bytes = |half: Half| if half.is_high { 0x0302 } else { 0x0100 };
        b.valu(v_perm_b32, &[high.register, low.register, literal((bytes(high) + 0x0404) << 16 | bytes(low))])
    };
    if b.narrow.get(pair[0]).is_some() {
        b.narrow[pair[0]].packing = (pair[1], b.block, word);
    }
    word
}
