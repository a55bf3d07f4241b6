//! Float arithmetic and conversions, and the modes of the control register.

use shoal_components::{Denormals, Flags, InstId, Modifiers, Op, TypeId, float_bits};

use super::build::View;
use super::{Selector, element_of, missing};
use crate::intel::isa::{Condition, Element, Opcode, architecture};
use crate::intel::machine::Form;
use crate::selection::Selected;

const ROUNDING_SHIFT: u32 = 4;
const ROUND_TO_ZERO: u32 = 3;
/// The control register's rounding modes, by SPIR-V's `FPRoundingMode`.
const ROUNDINGS: [u32; 4] = [0, ROUND_TO_ZERO, 1, 2];
/// Each width with the control bit that keeps its denormals.
const DENORMAL_BITS: [(u32, u32); 3] = [(16, 10), (32, 7), (64, 6)];

impl Selector<'_, '_> {
    fn rounding(&self, bits: u32) -> u32 {
        if self.ir.shader.float_mode(bits).round_to_zero { ROUND_TO_ZERO } else { 0 }
    }

    fn change_control(&mut self, opcode: Opcode, bits: u32) -> InstId {
        let control = View::architecture(architecture::CONTROL);
        self.once(|this| this.put(opcode, Form::default(), control, &[control, View::dword(bits)]))
    }

    pub(super) fn set_float_modes(&mut self) -> InstId {
        let kept = DENORMAL_BITS
            .iter()
            .filter(|width| self.ir.shader.float_mode(width.0).denormals != Denormals::Flush);
        let bits = kept.fold(self.rounding(32) << ROUNDING_SHIFT, |bits, width| bits | 1 << width.1);
        self.change_control(Opcode::Or, bits)
    }

    /// There is one rounding mode for all widths, so an instruction that needs another changes it for itself.
    #[inline]
    pub(super) fn float(&mut self, inst: InstId, op: Op) -> Selected<View> {
        let ty = self.ir.result_type(inst);
        let wanted = match self.ir.immediate(inst) {
            stated @ 1..=4 if op == Op::FConvert => ROUNDINGS[stated as usize - 1],
            _ => self.rounding(if ty.is_float() { ty.bits() } else { 32 }),
        };
        let change = (wanted ^ self.rounding(32)) << ROUNDING_SHIFT;
        if change == 0 {
            return self.float_operation(inst, op, ty);
        }
        self.change_control(Opcode::Xor, change);
        let result = self.float_operation(inst, op, ty);
        self.change_control(Opcode::Xor, change);
        result
    }

    fn float_operation(&mut self, inst: InstId, op: Op, ty: TypeId) -> Selected<View> {
        let (element, x) = (element_of(ty), self.source(inst, 0));
        let y = self.source(inst, usize::from(self.ir.operands(inst).len() > 1));
        let form = Form { saturate: self.ir.flags(inst).contains(Flags::SATURATE), ..Form::default() };
        let extreme = |condition| Form { condition, ..form };
        Ok(match op {
            Op::FAdd => self.compute(Opcode::Add, form, element, &[x, y]),
            Op::FSub => self.compute(Opcode::Add, form, element, &[x, y.negated()]),
            Op::FMul => self.compute(Opcode::Mul, form, element, &[x, y]),
            Op::Fma => self.multiply_add(inst, form),
            Op::FMin | Op::NMin => self.compute(Opcode::Sel, extreme(Condition::Lt), element, &[x, y]),
            Op::FMax | Op::NMax => self.compute(Opcode::Sel, extreme(Condition::Ge), element, &[x, y]),
            Op::FClamp if form.saturate || self.is_unit_range(inst) && y.bits().is_some() => {
                let clamped = if self.is_unit_range(inst) { x } else { self.clamp(inst) };
                self.compute(Opcode::Mov, Form { saturate: true, ..form }, element, &[clamped])
            }
            Op::FClamp => self.clamp(inst),
            Op::FNeg => self.apply(Opcode::Mov, &[x.negated()]),
            Op::FAbs => self.apply(Opcode::Mov, &[x.modified(Modifiers::ABSOLUTE)]),
            Op::FConvert | Op::UToF => self.conversion(x, element),
            Op::SToF => self.conversion(x.signed(), element),
            Op::FToU => self.conversion(x, element),
            Op::FToS => self.conversion(x, element.signed()),
            _ if element == Element::F => self.single_function(op, form, x)?,
            _ => return Err(missing(op, ty)),
        })
    }

    fn is_unit_range(&self, clamp: InstId) -> bool {
        let [x, low, high] = self.sources(clamp);
        low.bits() == Some(0) && high.bits() == Some(float_bits(1.0, 8 * x.bytes()))
    }

    fn clamp(&mut self, inst: InstId) -> View {
        let [x, low, high] = self.sources(inst);
        let raised = self.extreme(Condition::Ge, x, low);
        self.extreme(Condition::Lt, raised, high)
    }

    fn single_function(&mut self, op: Op, form: Form, mut x: View) -> Selected<View> {
        let opcode = match op {
            Op::Floor => Opcode::Rndd,
            Op::Ceil => Opcode::Rndu,
            Op::Trunc => Opcode::Rndz,
            Op::RoundEven => Opcode::Rnde,
            Op::Fract => Opcode::Frc,
            Op::Reciprocal => Opcode::Inv,
            Op::Sqrt => Opcode::Sqrt,
            Op::InverseSqrt => Opcode::Rsq,
            Op::Exp2 => Opcode::Exp,
            Op::Log2 => Opcode::Log,
            Op::SinTurns => Opcode::Sin,
            Op::CosTurns => Opcode::Cos,
            _ => return Err(missing(op, TypeId::F32)),
        };
        if matches!(opcode, Opcode::Sin | Opcode::Cos) {
            let whole_turns = self.apply(Opcode::Rnde, &[x]);
            let rest = self.apply(Opcode::Add, &[x, whole_turns.negated()]);
            x = self.apply(
                Opcode::Mul,
                &[rest, View::constant(std::f32::consts::TAU.to_bits().into(), Element::F)],
            );
        }
        let x = self.in_register(x);
        Ok(self.compute(opcode, form, Element::F, &[x]))
    }

    /// Only whole registers of floats or doubles have a fused multiply-add.
    fn multiply_add(&mut self, inst: InstId, form: Form) -> View {
        let [x, y, addend] = self.sources(inst);
        let element = x.element();
        if (self.is_scalar || element == Element::Hf) && self.ir.flags(inst).contains(Flags::CONTRACT) {
            let product = self.apply(Opcode::Mul, &[x, y]);
            return self.compute(Opcode::Add, form, element, &[product, addend]);
        }
        self.in_lanes(|this| {
            let sources = [addend, x, y].map(|source| match element {
                Element::Hf => this.converted(source, Element::F),
                Element::F if !this.is_per_lane(source) => this.in_register(source),
                _ => this.packed(source),
            });
            let sum = this.temporary(sources[0].element());
            this.add_views(Opcode::Mad, form, sum, &sources);
            if element == Element::Hf { this.converted(sum, element) } else { sum }
        })
    }

    /// To or from a float. Narrow types meet only the 32-bit ones directly.
    pub(super) fn conversion(&mut self, x: View, to: Element) -> View {
        let from = x.element();
        let dword_like = |element: Element| match element {
            _ if element.is_float() => Element::F,
            _ if element == element.signed() => Element::D,
            _ => Element::Ud,
        };
        if from == to {
            return if x.operand.modifiers.is_empty() { x } else { self.converted(x, to) };
        }
        if from.bytes() < 4 && to.bytes() != 4 {
            let widened = self.converted(x, dword_like(from));
            return self.conversion(widened, to);
        }
        if to.bytes() < 4 && (from != Element::F || to != Element::Hf) {
            let dword = self.conversion(x, dword_like(to));
            return if to.is_float() { self.converted(dword, to) } else { dword.typed(to) };
        }
        if from.bytes() == 8 && to.bytes() == 4 {
            // A narrower result keeps the spacing of its source.
            let (x, spaced) = (self.in_register(x), self.temporary(from).typed(to));
            self.put(Opcode::Mov, Form::default(), spaced, &[x]);
            return self.copied(spaced);
        }
        self.converted(x, to)
    }
}
