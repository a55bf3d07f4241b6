//! Arithmetic on 32 bits, and the narrow values that packing and unpacking pass through, which are zero-extended.

use shoal_components::{Failure, Flags, FloatMode, InstId, Modifiers, Op, Operand, Operation, TypeId};

use super::Selector;
use super::build::{ZERO, absolute, bits, float, negated};
use crate::evergreen::isa::opcodes::Opcode::{self, *};
use crate::selection::Selected;

const fn word(number: u32) -> Operand {
    Operand::literal(number)
}

/// The instruction that does all of an operation.
#[inline]
fn direct(op: Op, flags: Flags) -> Option<Opcode> {
    Some(match op {
        Op::FAdd => ADD,
        Op::FMul => MUL_IEEE,
        Op::Fma if flags.contains(Flags::CONTRACT) => MULADD_IEEE,
        Op::Fma => FMA,
        Op::FMin | Op::NMin => MIN_DX10,
        Op::FMax | Op::NMax => MAX_DX10,
        Op::Floor => FLOOR,
        Op::Ceil => CEIL,
        Op::Trunc => TRUNC,
        Op::RoundEven => RNDNE,
        Op::Fract => FRACT,
        Op::Reciprocal => RECIP_IEEE,
        Op::Sqrt => SQRT_IEEE,
        Op::InverseSqrt => RECIPSQRT_IEEE,
        Op::Exp2 => EXP_IEEE,
        Op::Log2 => LOG_IEEE,
        Op::UToF => UINT_TO_FLT,
        Op::IAdd => ADD_INT,
        Op::ISub => SUB_INT,
        Op::IMul => MULLO_INT,
        Op::UMulHigh => MULHI_UINT,
        Op::SMulHigh => MULHI_INT,
        Op::UMin => MIN_UINT,
        Op::UMax => MAX_UINT,
        Op::SMin => MIN_INT,
        Op::SMax => MAX_INT,
        Op::Shl => LSHL_INT,
        Op::UShr => LSHR_INT,
        Op::SShr => ASHR_INT,
        Op::And | Op::LogicalAnd => AND_INT,
        Op::Or | Op::LogicalOr => OR_INT,
        Op::Xor => XOR_INT,
        Op::Not => NOT_INT,
        Op::BitReverse => BFREV_INT,
        Op::BitCount => BCNT_INT,
        Op::FindLsb => FFBL_INT,
        _ => return None,
    })
}

impl Selector<'_, '_> {
    /// Refuses a type that the operation cannot take or give.
    #[inline]
    pub(super) fn check_widths(&self, inst: InstId, op: Op) -> Selected {
        let is_odd = |ty: &TypeId| ty.is_numeric() && ty.bits() != 32 && !ty.is_bool();
        let result = self.ir.result_type(inst);
        let types = self.ir.arguments(inst).map(|value| self.ir.ty(value)).chain([result]);
        let Some(width) = types.filter(is_odd).map(TypeId::bits).max() else { return Ok(()) };
        match op {
            _ if width == 64 => {}
            Op::UConvert
            | Op::SConvert
            | Op::Join
            | Op::Part
            | Op::Bitcast
            | Op::Select
            | Op::Phi
            | Op::Copy => {
                return Ok(());
            }
            // The conversion rounds to the nearest.
            Op::FConvert
                if self.ir.immediate(inst) <= 1 && self.ir.shader.float_mode(16) == FloatMode::default() =>
            {
                return Ok(());
            }
            Op::UToF | Op::SToF if result == TypeId::F32 => return Ok(()),
            _ => {}
        }
        Err(Failure::unsupported(format!("{width}-bit types")))
    }

    pub(super) fn arithmetic(&mut self, inst: InstId, op: Op) -> Selected<Operand> {
        let Operation { factor, flags, immediate, .. } = self.ir.operation[inst];
        let count = self.ir.operands(inst).iter().take_while(|operand| operand.is_value()).count();
        let ty = self.ir.result_type(inst);
        let missing = || Failure::unsupported(format!("the operation {op:?}"));
        if !(1..=4).contains(&count) || !ty.is_scalar() {
            return Err(missing());
        }
        let sources: [Operand; 4] =
            std::array::from_fn(|at| if at < count { self.source(inst, at) } else { ZERO });
        if let Some(opcode) = direct(op, flags) {
            return Ok(self.scaled(opcode, &sources[..count], factor, flags));
        }
        let ([x, y, z, w], from) = (sources, self.ir.ty(self.ir.argument(inst, 0)).bits());
        Ok(match op {
            Op::FSub => self.scaled(ADD, &[x, negated(y)], factor, flags),
            Op::FNeg => self.copied(negated(x)),
            Op::FAbs => self.copied(absolute(x)),
            Op::FClamp if [y, z] == [ZERO, float(1.0)] && factor == 0 => {
                self.scaled(MOV, &[x], 0, Flags::SATURATE)
            }
            Op::FClamp => {
                let raised = self.alu(MAX_DX10, &[x, y]);
                self.scaled(MIN_DX10, &[raised, z], factor, flags)
            }
            Op::SinTurns | Op::CosTurns => {
                let whole = self.alu(RNDNE, &[x]);
                let rest = self.alu(ADD, &[x, negated(whole)]);
                self.scaled(if op == Op::SinTurns { SIN } else { COS }, &[rest], factor, flags)
            }
            Op::FToS | Op::FToU => {
                let whole = self.alu(TRUNC, &[x]);
                self.alu(if op == Op::FToS { FLT_TO_INT } else { FLT_TO_UINT }, &[whole])
            }
            Op::SToF => {
                let extended = self.field(BFE_INT, x, ZERO, word(from));
                self.alu(INT_TO_FLT, &[extended])
            }
            Op::FConvert if ty == TypeId::F16 && from == 32 => self.alu(FLT32_TO_FLT16, &[x]),
            Op::FConvert if ty == TypeId::F32 && from == 16 => {
                // A modifier would act on bit 31.
                let single = self.alu(FLT16_TO_FLT32, &[x.with_modifiers(Modifiers::empty())]);
                self.in_register(single.with_modifiers(x.modifiers))
            }
            Op::Copy | Op::Bitcast => x,
            Op::UConvert if from <= ty.bits() => x,
            Op::UConvert | Op::SConvert => {
                let extended = if from < ty.bits() { self.field(BFE_INT, x, ZERO, word(from)) } else { x };
                self.field(BFE_UINT, extended, ZERO, word(ty.bits()))
            }
            Op::Part => self.field(BFE_UINT, x, word(immediate * ty.bits()), word(ty.bits())),
            Op::Join => (1..count).fold(x, |lower, at| {
                let shifted = self.alu(LSHL_INT, &[sources[at], word(at as u32 * from)]);
                self.alu(OR_INT, &[lower, shifted])
            }),
            Op::INeg => self.alu(SUB_INT, &[ZERO, x]),
            Op::IAbs => {
                let opposite = self.alu(SUB_INT, &[ZERO, x]);
                self.alu(MAX_INT, &[x, opposite])
            }
            Op::FindUMsb | Op::FindSMsb => {
                let leading = self.alu(if op == Op::FindUMsb { FFBH_UINT } else { FFBH_INT }, &[x]);
                let position = self.alu(SUB_INT, &[word(31), leading]);
                self.alu(CNDGE_INT, &[leading, position, leading])
            }
            Op::UBitExtract => self.field(BFE_UINT, x, y, z),
            Op::SBitExtract => self.field(BFE_INT, x, y, z),
            Op::BitInsert => {
                let (mask, shifted) = (self.alu(BFM_INT, &[w, z]), self.alu(LSHL_INT, &[y, z]));
                let inserted = self.alu(BFI_INT, &[mask, shifted, x]);
                self.unless_whole(w, inserted, y)
            }
            _ => return self.compare(inst).ok_or_else(missing),
        })
    }

    pub(super) fn field(&mut self, opcode: Opcode, x: Operand, offset: Operand, count: Operand) -> Operand {
        if count == word(32) {
            return x;
        }
        let field = self.alu(opcode, &[x, offset, count]);
        self.unless_whole(count, field, x)
    }

    /// The hardware takes a count of 32 bits for none.
    fn unless_whole(&mut self, count: Operand, part: Operand, whole: Operand) -> Operand {
        match bits(count) {
            Some(..32) => part,
            Some(_) => whole,
            None => {
                let is_whole = self.alu(AND_INT, &[count, word(32)]);
                self.alu(CNDE_INT, &[is_whole, part, whole])
            }
        }
    }
}
