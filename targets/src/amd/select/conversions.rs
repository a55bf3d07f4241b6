//! Conversions between types, and narrow numbers packed into registers.

use arrayvec::ArrayVec;

use super::machine::absolute;
use super::*;

const ROUND_TO_ZERO: u32 = spirv::FPRoundingMode::RTZ as u32 + 1;
const ROUND_TO_EVEN: u32 = spirv::FPRoundingMode::RTE as u32 + 1;

impl<'b> Selector<'_, '_, 'b> {
    pub(super) fn convert(&mut self, inst: InstId, op: Op, ty: TypeId) -> Selected<Located<'b>> {
        let value = self.ir.argument(inst, 0);
        let (from, to) = (self.ir.ty(value).bits(), ty.bits());
        let signed = matches!(op, Op::SConvert | Op::SToF | Op::FToS);
        Ok(match op {
            Op::Bitcast if from == to && ty.is_scalar() => Located { is_fused: false, ..self.locate(value) },
            Op::Join => {
                let parts: ArrayVec<ValueId, 8> =
                    self.ir.operands(inst).iter().map(|part| part.value()).collect();
                let words: ArrayVec<Operand, 2> =
                    parts.chunks((32 / from) as usize).map(|parts| self.pack(parts)).collect();
                Located::at(self.join(&words))
            }
            Op::Part => self.part(value, self.ir.immediate(inst) * to, to),
            Op::UConvert | Op::SConvert if to <= from => self.part(value, 0, to),
            Op::UConvert | Op::SConvert => {
                let low = if signed { self.sign_extended(value) } else { self.zero_extended(value) };
                if to < 64 {
                    return Ok(Located::bounded(low.operand, low.bound));
                }
                let high =
                    if signed && low.bound >> 31 != 0 { self.sign_word(low.operand) } else { literal(0) };
                Located::at(self.join(&[low.operand, high]))
            }
            Op::FToU | Op::FToS => Located::at(self.float_to_integer(inst, signed, from, to)),
            Op::UToF | Op::SToF => Located::at(self.integer_to_float(value, signed, from, to)),
            Op::FConvert => {
                let operand = self.resize_float(inst, from, to)?;
                Located::bounded(operand, if to == 16 { 0xffff } else { u32::MAX })
            }
            Op::Quantize => {
                let source = self.source(inst, 0);
                let half = self.valu(v_cvt_f16_f32, &[source]);
                let rounded = self.valu(v_cvt_f32_f16, &[half]);
                let is_denormal =
                    self.compare_floats(Op::FLt, absolute(rounded), float(half::f16::MIN_POSITIVE.to_f32()));
                let signed_zero = self.valu(v_and_b32, &[rounded, literal(1 << 31)]);
                Located::at(self.choose(is_denormal, signed_zero, rounded))
            }
            _ => return Err(self.unsupported(inst)),
        })
    }

    fn part(&mut self, whole: ValueId, offset: u32, bits: u32) -> Located<'b> {
        let located = match self.ir.ty(whole).bits() {
            64 if bits < 64 => Located::at(self.halves(whole)[offset as usize / 32]),
            _ => self.locate(whole),
        };
        match offset % 32 {
            0 => Located { is_fused: false, ..located },
            offset => self.packed(located.container, u32::from(located.shift) + offset),
        }
    }

    /// A narrow value that lies `shift` bits up in a register.
    pub(super) fn packed(&mut self, container: Operand, shift: u32) -> Located<'b> {
        Located { container, shift: shift as u8, ..self.field(container, shift, 32 - shift, false) }
    }

    /// Narrow values of one width side by side in a register, the first lowest.
    pub(super) fn pack(&mut self, parts: &[ValueId]) -> Operand {
        let bits = self.ir.ty(parts[0]).bits();
        let first = self.locate(parts[0]);
        let mut in_place = true;
        for (position, &part) in (0..).zip(parts) {
            let own = self.locate(part);
            in_place &= own.container == first.container && u32::from(own.shift) == position * bits;
        }
        match *parts {
            [_] => return first.operand,
            _ if in_place => return first.container,
            [_, high] if bits == 16 => {
                let high = self.locate(high);
                if !self.is_vector(first.operand) && !self.is_vector(high.operand) {
                    return self.salu(s_pack_ll_b32_b16, &[first.operand, high.operand]);
                }
            }
            _ => {}
        }
        let mut word = self.zero_extended(parts[0]).operand;
        for (position, &part) in (0..).zip(parts).skip(1) {
            // What lies above the last part is shifted out, or means nothing.
            let own = if position + 1 == parts.len() as u32 {
                self.value(part)
            } else {
                self.zero_extended(part).operand
            };
            word = self.shift_in(own, position * bits, word);
        }
        word
    }

    /// `high << shift | low`.
    pub(super) fn shift_in(&mut self, high: Operand, shift: u32, low: Operand) -> Operand {
        match (as_literal(high), as_literal(low)) {
            (Some(high), Some(low)) => literal(high << shift | low),
            (Some(high), _) => self.either(s_or_b32, v_or_b32, literal(high << shift), low),
            _ if self.is_vector(high) || self.is_vector(low) => {
                self.valu(v_lshl_or_b32, &[high, literal(shift), low])
            }
            _ => {
                let shifted = self.salu(s_lshl_b32, &[high, literal(shift)]);
                self.salu(s_or_b32, &[shifted, low])
            }
        }
    }

    /// A one-source instruction that reads a byte or a 16-bit word of a register.
    fn on_part(&mut self, op: Op, source: Operand, shift: u8, bits: u32) -> Operand {
        let selector = if bits == 8 { u32::from(shift) / 8 } else { 4 + u32::from(shift) / 16 };
        let result = self.fresh(file::LANE, 1);
        self.put(op, field::SDWA | selector, &[result.written(), source]);
        result
    }

    fn half_to_single(&mut self, inst: InstId) -> Operand {
        let operand = self.ir.operand(inst, 0);
        let located = self.locate(operand.value());
        if located.shift == 16 && located.container.is_value() {
            return self.on_part(v_cvt_f32_f16, located.container.with_modifiers(operand.modifiers), 16, 16);
        }
        self.valu(v_cvt_f32_f16, &[located.operand.with_modifiers(operand.modifiers)])
    }

    fn resize_float(&mut self, inst: InstId, from: u32, to: u32) -> Selected<Operand> {
        let mut source = self.source(inst, 0);
        let in_force =
            if self.ir.shader.float_mode(to).round_to_zero { ROUND_TO_ZERO } else { ROUND_TO_EVEN };
        let rounding =
            if self.ir.immediate(inst) == 0 || to > from { in_force } else { self.ir.immediate(inst) };
        if rounding != in_force && (rounding, from, to) != (ROUND_TO_ZERO, 32, 16) {
            return Err(Failure::unsupported("a conversion with a rounding mode of its own"));
        }
        source = match from {
            16 => self.half_to_single(inst),
            64 => self.valu(v_cvt_f32_f64, &[source]),
            _ => source,
        };
        Ok(match to {
            16 if rounding == ROUND_TO_ZERO => self.valu(v_cvt_pkrtz_f16_f32, &[source, literal(0)]),
            16 => self.valu(v_cvt_f16_f32, &[source]),
            64 => self.valu(v_cvt_f64_f32, &[source]),
            _ => source,
        })
    }

    fn float_to_integer(&mut self, inst: InstId, signed: bool, from: u32, to: u32) -> Operand {
        let mut source = if from == 16 { self.half_to_single(inst) } else { self.source(inst, 0) };
        let from_double = if signed { v_cvt_i32_f64 } else { v_cvt_u32_f64 };
        let result = if to < 64 {
            self.valu(
                if from == 64 {
                    from_double
                } else if signed {
                    v_cvt_i32_f32
                } else {
                    v_cvt_u32_f32
                },
                &[source],
            )
        } else {
            if from < 64 {
                source = self.valu(v_cvt_f64_f32, &[source]);
            }
            let whole = self.valu(v_trunc_f64, &[source]);
            let scaled = self.valu(v_ldexp_f64, &[whole, literal(-32i32 as u32)]);
            let high = self.valu(v_floor_f64, &[scaled]);
            let above = self.valu(v_ldexp_f64, &[high, literal(32)]);
            let low = self.valu(v_add_f64, &[whole, machine::negated(above)]);
            let halves = [self.valu(v_cvt_u32_f64, &[low]), self.valu(from_double, &[high])];
            self.join(&halves)
        };
        // What follows from a uniform integer can then stay on the scalar unit.
        if self.is_divergent(self.ir.result(inst)) { result } else { self.scalar(result) }
    }

    fn integer_to_float(&mut self, value: ValueId, signed: bool, from: u32, to: u32) -> Operand {
        let (to_single, to_double) =
            if signed { (v_cvt_f32_i32, v_cvt_f64_i32) } else { (v_cvt_f32_u32, v_cvt_f64_u32) };
        let located = self.locate(value);
        let result = if from == 64 {
            let [mut low, high] = self.halves(value);
            if to < 64 {
                low = self.rounded_to_odd(low, high, signed);
            }
            let (low, high) = (self.valu(v_cvt_f64_u32, &[low]), self.valu(to_double, &[high]));
            let high = self.valu(v_ldexp_f64, &[high, literal(32)]);
            let sum = self.valu(v_add_f64, &[high, low]);
            if to == 64 { sum } else { self.valu(v_cvt_f32_f64, &[sum]) }
        } else if to < 64
            && from < 32
            && located.container.is_value()
            && u32::from(located.shift).is_multiple_of(from)
        {
            let sign = if signed { Modifiers::SIGNED } else { Modifiers::empty() };
            self.on_part(to_single, located.container.with_modifiers(sign), located.shift, from)
        } else {
            let source = self.extended(value, signed);
            self.valu(if to == 64 { to_double } else { to_single }, &[source])
        };
        if to == 16 { self.valu(v_cvt_f16_f32, &[result]) } else { result }
    }

    /// Folds the bits that a double would round away into one, so that only the final conversion rounds.
    fn rounded_to_odd(&mut self, low: Operand, high: Operand, signed: bool) -> Operand {
        const LOST: u32 = 0x7ff;
        let lost = self.either(s_and_b32, v_and_b32, low, literal(LOST));
        let carried = self.either(s_add_u32, v_add_u32, lost, literal(LOST));
        let merged = self.either(s_or_b32, v_or_b32, carried, low);
        let sticky = self.either(s_and_b32, v_and_b32, merged, literal(!LOST));
        let biased = self.either(s_add_u32, v_add_u32, high, literal(u32::from(signed) << 21));
        let is_long = self.compare_words(Op::UGe, biased, literal(1 << (21 + u32::from(signed))));
        self.choose(is_long, sticky, low)
    }
}
