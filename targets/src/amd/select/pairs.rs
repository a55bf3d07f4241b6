//! 64-bit integer arithmetic, on pairs of registers.

use super::*;

type Pair = [Operand; 2];

const ZERO: Operand = literal(0);

impl Selector<'_, '_, '_> {
    pub(super) fn pair_operation(&mut self, inst: InstId, op: Op) -> Selected<Operand> {
        let first = self.ir.argument(inst, 0);
        let second = if op.info().least_operands > 1 { self.ir.argument(inst, 1) } else { first };
        if matches!(op, Op::Shl | Op::UShr | Op::SShr) {
            let (value, count, steps) =
                (self.value(first), self.words_of(second)[0], u32::from(op.0 - Op::Shl.0));
            return Ok(match self.is_vector(value) || self.is_vector(count) {
                true => self.valu(nth_after(v_lshlrev_b64, steps), &[count, value]),
                false => self.salu(nth_after(s_lshl_b64, steps), &[value, count]),
            });
        }
        let (x, y) = (self.known_halves(first), self.known_halves(second));
        let halves = match op {
            Op::IAdd => self.add_pairs(x, y),
            Op::ISub => self.subtract_pairs(x, y),
            Op::INeg => self.subtract_pairs([ZERO; 2], x),
            Op::Not => x.map(|half| self.either_unary(s_not_b32, v_not_b32, half)),
            Op::And => [0, 1].map(|half| self.either(s_and_b32, v_and_b32, x[half], y[half])),
            Op::Or => [0, 1].map(|half| self.either(s_or_b32, v_or_b32, x[half], y[half])),
            Op::Xor => [0, 1].map(|half| self.either(s_xor_b32, v_xor_b32, x[half], y[half])),
            Op::IMul => {
                let [low, mut high] = self.widening_multiply_add(x[0], y[0], [ZERO; 2]);
                for (left, right) in
                    [(x[1], y[0]), (x[0], y[1])].into_iter().filter(|pair| pair.0 != ZERO && pair.1 != ZERO)
                {
                    let product = self.either(s_mul_i32, v_mul_lo_u32, left, right);
                    high = self.either(s_add_u32, v_add_u32, high, product);
                }
                [low, high]
            }
            Op::UMulHigh | Op::SMulHigh => self.multiply_high(x, y, op == Op::SMulHigh),
            Op::IAbs => {
                let sign = self.sign_word(x[1]);
                let flipped = x.map(|half| self.either(s_xor_b32, v_xor_b32, half, sign));
                self.subtract_pairs(flipped, [sign; 2])
            }
            Op::UMin | Op::UMax | Op::SMin | Op::SMax => {
                let (left, right) = (self.value(first), self.value(second));
                return Ok(self.extreme_pair(op, left, right));
            }
            _ => return Err(self.unsupported(inst)),
        };
        Ok(self.join(&halves))
    }

    /// The upper half of a zero-extended number is a constant.
    fn known_halves(&mut self, value: ValueId) -> Pair {
        let [low, high] = self.halves(value);
        [low, if self.ir.produced_by(value, Op::UConvert).is_some() { ZERO } else { high }]
    }

    pub(super) fn sign_word(&mut self, source: Operand) -> Operand {
        self.field(source, 31, 1, true).operand
    }

    pub(super) fn extreme_pair(&mut self, op: Op, left: Operand, right: Operand) -> Operand {
        let test = match op {
            Op::UMin => Op::ULt,
            Op::UMax => Op::UGt,
            Op::SMin => Op::SLt,
            _ => Op::SGt,
        };
        let left_wins = self.compare_words(test, left, right);
        self.choose_pair(left_wins, self.split(left), self.split(right))
    }

    pub(super) fn add_pairs(&mut self, x: Pair, y: Pair) -> Pair {
        self.chain([s_add_u32, s_addc_u32, v_add_co_u32, v_addc_co_u32], x, y)
    }

    fn subtract_pairs(&mut self, x: Pair, y: Pair) -> Pair {
        self.chain([s_sub_u32, s_subb_u32, v_sub_co_u32, v_subb_co_u32], x, y)
    }

    fn chain(&mut self, [scalar, scalar_carry, vector, vector_carry]: [Op; 4], x: Pair, y: Pair) -> Pair {
        if !x.iter().chain(&y).any(|&half| self.is_vector(half)) {
            return [self.salu(scalar, &[x[0], y[0]]), self.salu(scalar_carry, &[x[1], y[1]])];
        }
        let (low, carry) = self.valu_with_carry(vector, &[x[0], y[0]]);
        [low, self.valu_with_carry(vector_carry, &[x[1], y[1], carry]).0]
    }

    pub(super) fn widening_multiply_add(&mut self, left: Operand, right: Operand, addend: Pair) -> Pair {
        if [left, right, addend[0], addend[1]].iter().any(|&operand| self.is_vector(operand)) {
            let addend = if addend == [ZERO; 2] { NO_LANES } else { self.join(&addend) };
            let (sum, _) = self.valu_with_carry(v_mad_u64_u32, &[left, right, addend]);
            return self.split(sum);
        }
        let product = [self.salu(s_mul_i32, &[left, right]), self.salu(s_mul_hi_u32, &[left, right])];
        if addend == [ZERO; 2] { product } else { self.add_pairs(product, addend) }
    }

    fn multiply_high(&mut self, x: Pair, y: Pair, signed: bool) -> Pair {
        let lowest = self.either(s_mul_hi_u32, v_mul_hi_u32, x[0], y[0]);
        let first = self.widening_multiply_add(x[1], y[0], [lowest, ZERO]);
        let second = self.widening_multiply_add(x[0], y[1], [first[0], ZERO]);
        let top = self.widening_multiply_add(x[1], y[1], [first[1], ZERO]);
        let mut high = self.add_pairs(top, [second[1], ZERO]);
        for (sign, other) in [(x[1], y), (y[1], x)].into_iter().filter(|_| signed) {
            let sign = self.sign_word(sign);
            let excess = other.map(|half| self.either(s_and_b32, v_and_b32, half, sign));
            high = self.subtract_pairs(high, excess);
        }
        high
    }
}
