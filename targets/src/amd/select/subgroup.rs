//! Votes, ballots, shuffles, reductions and scans, on waves of 64 lanes.

use arrayvec::ArrayVec;
use spirv::GroupOperation;

use super::floats::quad_permutation;
use super::*;

type Words = ArrayVec<Operand, 2>;

const ROW_SHIFT_RIGHT: u32 = 0x110;
const WAVE_SHIFT_RIGHT: u32 = 0x138;
const ROW_MIRROR: u32 = 0x140;
const ROW_HALF_MIRROR: u32 = 0x141;
/// These two carry the mask of the rows that they leave alone.
const FROM_LANE_15: u32 = 0x142 | 0b0101 << 12;
const FROM_LANE_31: u32 = 0x143 | 0b0011 << 12;
/// The `ds_swizzle` offset that swaps neighbouring rows of 16 lanes.
const SWAP_ROWS: u32 = 16 << 10 | 0x1f;

/// A register that is written in every lane, and so belongs to no value.
fn whole_wave(index: u32, width: u32) -> Operand {
    register(FIRST_WHOLE_WAVE + index, width)
}

/// How a reduction combines two values.
#[derive(Clone, Copy)]
struct Combiner {
    op: Op,
    ty: TypeId,
    identity: u64,
}

impl<'b> Selector<'_, '_, 'b> {
    pub(super) fn lane_number(&mut self) -> Operand {
        self.lanes_below([literal(u32::MAX); 2])
    }

    fn lanes_below(&mut self, [low, high]: [Operand; 2]) -> Operand {
        let count = self.valu(v_mbcnt_lo_u32_b32, &[low, literal(0)]);
        self.valu(v_mbcnt_hi_u32_b32, &[high, count])
    }

    pub(super) fn subgroup(&mut self, inst: InstId, op: Op, ty: TypeId) -> Selected<Located<'b>> {
        Ok(Located::at(match op {
            Op::Elect => {
                let first = self.first_lane();
                self.mask_operation(s_lshl_b64, &[register(word(1).payload, 2), first])
            }
            Op::VoteAny | Op::VoteAll => {
                let condition = self.source(inst, 1);
                self.vote(condition, op == Op::VoteAll)
            }
            Op::VoteEqual => {
                let (value, first) = (self.ir.argument(inst, 1), self.first_lane());
                let (own, value_type) = (self.lane_words(value, false), self.ir.ty(value));
                let theirs: Words = own.iter().map(|&word| self.read_lane(word, first)).collect();
                let (own, theirs) = (self.join(&own), self.join(&theirs));
                let equal = match value_type.is_float() {
                    true => self.compare(conditions::float_compare(value_type.bits()) + 2, [theirs, own], 32),
                    false => self.compare_words(Op::IEq, theirs, own),
                };
                self.vote(equal, true)
            }
            Op::Ballot => {
                let (condition, lanes) = (self.source(inst, 1), self.participating_lanes());
                let ballot = self.salu(s_and_b64, &[condition, lanes]);
                let parts = self.bump.alloc_slice_copy(&[
                    ballot.part(0, 1),
                    ballot.part(1, 1),
                    literal(0),
                    literal(0),
                ]);
                return Ok(Located { parts, ..Located::default() });
            }
            _ if op.is_in(class::BALLOT_READ) => return self.read_ballot(inst, op, ty),
            _ if op < Op::GroupIAdd => self.shuffle(inst, op, ty),
            _ => self.group_operation(inst, op, ty)?,
        }))
    }

    fn first_lane(&mut self) -> Operand {
        let lanes = self.participating_lanes();
        self.salu(s_ff1_i32_b64, &[lanes])
    }

    fn vote(&mut self, condition: Operand, of_all: bool) -> Operand {
        let lanes = self.participating_lanes();
        self.mask_operation(if of_all { s_andn2_b64 } else { s_and_b64 }, &[lanes, condition]);
        self.mask_operation(
            s_cselect_b64,
            &if of_all { [NO_LANES, ALL_LANES] } else { [ALL_LANES, NO_LANES] },
        )
    }

    fn read_ballot(&mut self, inst: InstId, op: Op, ty: TypeId) -> Selected<Located<'b>> {
        let ballot = self.components(self.ir.argument(inst, if op == Op::BallotCount { 2 } else { 1 }))?;
        let [low, high] =
            *ballot.first_chunk().filter(|_| ty.bits() <= 32).ok_or_else(|| self.unsupported(inst))?;
        Ok(Located::at(match op {
            Op::InverseBallot | Op::BallotBit => {
                let lane = if op == Op::BallotBit {
                    self.words_of(self.ir.argument(inst, 2))[0]
                } else {
                    self.lane_number()
                };
                let bit = self.ballot_bit([low, high], lane);
                self.compare_words(Op::INe, bit, literal(0))
            }
            Op::BallotCount => {
                let count = match GroupOperation::from_u32(self.ir.operand(inst, 1).payload) {
                    Some(GroupOperation::Reduce) => {
                        let count = self.valu(v_bcnt_u32_b32, &[low, literal(0)]);
                        self.valu(v_bcnt_u32_b32, &[high, count])
                    }
                    Some(GroupOperation::ExclusiveScan) => self.lanes_below([low, high]),
                    _ => {
                        let (below, lane) = (self.lanes_below([low, high]), self.lane_number());
                        let own = self.ballot_bit([low, high], lane);
                        self.valu(v_add_u32, &[below, own])
                    }
                };
                return Ok(Located::bounded(count, 64));
            }
            // "None" is -1, which the or leaves alone.
            Op::BallotLsb => {
                let [low, high] = [low, high].map(|half| self.either_unary(s_ff1_i32_b32, v_ffbl_b32, half));
                let high = self.either(s_or_b32, v_or_b32, high, literal(32));
                self.either(s_min_u32, v_min_u32, low, high)
            }
            _ => {
                let [low, high] = [low, high].map(|half| self.highest_bit(half, false));
                let high = self.either(s_or_b32, v_or_b32, high, literal(32));
                self.either(s_max_i32, v_max_i32, low, high)
            }
        }))
    }

    fn ballot_bit(&mut self, ballot: [Operand; 2], lane: Operand) -> Operand {
        let ballot = self.join(&ballot);
        let shifted = self.valu(v_lshrrev_b64, &[lane, ballot]);
        self.valu(v_and_b32, &[shifted.part(0, 1), literal(1)])
    }

    /// A value as whole registers that hold a number in each lane.
    fn lane_words(&mut self, value: ValueId, signed: bool) -> Words {
        let word = match self.ir.ty(value) {
            TypeId::BOOL => {
                let mask = self.value(value);
                self.choose(mask, literal(1), literal(0))
            }
            ty if ty.bits() < 32 && ty.is_integer() => self.extended(value, signed),
            _ => return self.words_of(value),
        };
        [word].into_iter().collect()
    }

    fn value_of_words(&mut self, words: &[Operand], ty: TypeId) -> Operand {
        if ty == TypeId::BOOL { self.compare_words(Op::INe, words[0], literal(0)) } else { self.join(words) }
    }

    fn read_lane(&mut self, source: Operand, lane: Operand) -> Operand {
        if !self.is_vector(source) {
            return source;
        }
        let (result, lane) =
            (self.fresh(file::WAVE, 1), as_literal(lane).map_or(lane, |lane| word(lane % 64)));
        self.put(v_readlane_b32, 0, &[result.written(), source, lane]);
        result
    }

    fn shuffle(&mut self, inst: InstId, op: Op, ty: TypeId) -> Operand {
        let mut words = self.lane_words(self.ir.argument(inst, 1), false);
        let selector = if op == Op::BroadcastFirst {
            self.first_lane()
        } else {
            self.words_of(self.ir.argument(inst, 2))[0]
        };
        let is_uniform = op == Op::BroadcastFirst || !self.is_divergent(self.ir.argument(inst, 2));
        let within_quad = match (op, as_literal(selector)) {
            (Op::QuadBroadcast, Some(lane)) => Some([lane & 3; 4]),
            (Op::QuadSwap, Some(direction)) => Some([0, 1, 2, 3].map(|lane| lane ^ (direction % 3 + 1))),
            (Op::LaneShuffleXor, Some(flipped @ ..4)) => Some([0, 1, 2, 3].map(|lane| lane ^ flipped)),
            _ => None,
        };
        if let Some(lanes) = within_quad {
            words.iter_mut().for_each(|word| *word = self.permute(*word, quad_permutation(lanes)));
        } else if is_uniform && matches!(op, Op::Broadcast | Op::BroadcastFirst | Op::LaneShuffle) {
            let lane = self.scalar(selector);
            words.iter_mut().for_each(|word| *word = self.read_lane(*word, lane));
        } else {
            let lane = self.source_lane(inst, op, selector);
            let address = self.valu(v_lshlrev_b32, &[literal(2), lane]);
            for word in &mut words {
                let data = self.vector(*word);
                *word = self.fresh(file::LANE, 1);
                self.put(ds_bpermute_b32, 0, &[word.written(), address, data]);
            }
        }
        self.value_of_words(&words, ty)
    }

    fn source_lane(&mut self, inst: InstId, op: Op, selector: Operand) -> Operand {
        let own = self.lane_number();
        let (moved, cluster) = match op {
            Op::LaneShuffleXor => return self.valu(v_xor_b32, &[own, selector]),
            Op::LaneShuffleUp => return self.valu(v_sub_u32, &[own, selector]),
            Op::LaneShuffleDown => return self.valu(v_add_u32, &[own, selector]),
            Op::QuadBroadcast => (selector, 4),
            Op::QuadSwap => {
                let flipped = self.either(s_add_u32, v_add_u32, selector, literal(1));
                return self.valu(v_xor_b32, &[own, flipped]);
            }
            Op::LaneRotate => (self.valu(v_add_u32, &[own, selector]), self.cluster_size(inst)),
            _ => return selector,
        };
        self.valu(v_bfi_b32, &[literal(cluster - 1), moved, own])
    }

    fn cluster_size(&self, inst: InstId) -> u32 {
        (self.ir.operands(inst).len() > 3)
            .then(|| self.constant_argument(inst, 3))
            .flatten()
            .unwrap_or(64)
            .clamp(1, 64)
    }

    fn group_operation(&mut self, inst: InstId, op: Op, ty: TypeId) -> Selected<Operand> {
        use GroupOperation::*;
        let kind = GroupOperation::from_u32(self.ir.operand(inst, 1).payload);
        let kind =
            kind.filter(|kind| matches!(kind, Reduce | InclusiveScan | ExclusiveScan | ClusteredReduce));
        let kind = kind.ok_or_else(|| Failure::unsupported("partitioned subgroup operations"))?;
        let (combiner, width) = (combiner(op, ty), words(ty));
        let source = self.lane_words(self.ir.argument(inst, 2), matches!(op, Op::GroupSMin | Op::GroupSMax));
        let (sum, lanes) = (whole_wave(0, width), self.participating_lanes());
        self.usage.whole_wave_registers = self.usage.whole_wave_registers.max(width);
        (0..width).for_each(|half| self.copy(sum.part(half, 1), source[half as usize]));
        let saved = self.own_copy(file::MASK, EXEC);
        self.salu_to(EXEC, s_not_b64, &[lanes]);
        self.fill(sum, combiner.identity);
        self.salu_to(EXEC, s_mov_b64, &[ALL_LANES]);

        let cluster = if kind == ClusteredReduce { self.cluster_size(inst) } else { 64 };
        let mut steps: ArrayVec<u32, 6> = match kind {
            Reduce | ClusteredReduce => {
                let butterfly = [
                    quad_permutation([1, 0, 3, 2]),
                    quad_permutation([2, 3, 0, 1]),
                    ROW_HALF_MIRROR,
                    ROW_MIRROR,
                ];
                butterfly.into_iter().take(cluster.ilog2() as usize).collect()
            }
            _ => [1, 2, 4, 8].map(|lanes| ROW_SHIFT_RIGHT + lanes).into_iter().collect(),
        };
        if cluster == 64 {
            steps.extend([FROM_LANE_15, FROM_LANE_31]);
        }
        if kind == ExclusiveScan {
            let shifted = self.neighbours(combiner, WAVE_SHIFT_RIGHT);
            self.copy(sum, shifted);
        }
        steps.into_iter().for_each(|control| self.combine_across(combiner, control));
        if cluster == 32 {
            let other = self.spare(width);
            (0..width).for_each(|half| {
                _ = self.put(ds_swizzle_b32, SWAP_ROWS, &[other.part(half, 1).written(), sum.part(half, 1)])
            });
            self.combine(combiner, other);
        }
        self.salu_to(EXEC, s_mov_b64, &[saved]);
        let is_in_last_lane = cluster == 64 && matches!(kind, Reduce | ClusteredReduce);
        let result: Words = (0..width)
            .map(|half| {
                if is_in_last_lane {
                    self.read_lane(sum.part(half, 1), literal(63))
                } else {
                    self.own_copy(file::LANE, sum.part(half, 1))
                }
            })
            .collect();
        Ok(self.value_of_words(&result, ty))
    }

    fn fill(&mut self, registers: Operand, bits: u64) {
        (0..registers.width.into())
            .for_each(|half| self.copy(registers.part(half, 1), literal((bits >> (32 * half)) as u32)));
    }

    fn spare(&mut self, width: u32) -> Operand {
        self.usage.whole_wave_registers = self.usage.whole_wave_registers.max(2 * width);
        whole_wave(width, width)
    }

    /// The running sums of the lanes that a DPP control names, and the identity where it names none.
    fn neighbours(&mut self, combiner: Combiner, control: u32) -> Operand {
        let width = words(combiner.ty);
        let other = self.spare(width);
        self.fill(other, combiner.identity);
        (0..width).for_each(|half| {
            _ = self.put(
                v_mov_b32,
                field::DPP | control,
                &[modified(other.part(half, 1)), whole_wave(half, 1)],
            )
        });
        other
    }

    fn combine_across(&mut self, combiner: Combiner, control: u32) {
        let sum = whole_wave(0, 1);
        if row(combiner.op).format == Format::Vop2 && words(combiner.ty) == 1 {
            self.put(combiner.op, field::DPP | control, &[modified(sum), sum, sum]);
        } else {
            let other = self.neighbours(combiner, control);
            self.combine(combiner, other);
        }
    }

    /// Adds `other`, which it may overwrite, to the running sum. It touches no allocated vector register.
    fn combine(&mut self, Combiner { op, ty, .. }: Combiner, other: Operand) {
        let sum = whole_wave(0, words(ty));
        if ty.bits() < 64 || ty.is_float() {
            self.put(op, 0, &[sum.written(), other, sum]);
            return;
        }
        let ([low, high], [other_low, other_high]) = (self.split(sum), self.split(other));
        let mask = match op {
            v_min_u32 => self.compare_words(Op::ULt, other, sum),
            v_max_u32 => self.compare_words(Op::UGt, other, sum),
            v_min_i32 => self.compare_words(Op::SLt, other, sum),
            v_max_i32 => self.compare_words(Op::SGt, other, sum),
            _ => self.mask(),
        };
        let (carry, wins) = (mask.written(), mask);
        let sequence: &[(Op, &[Operand])] = match op {
            v_add_u32 => &[
                (v_add_co_u32, &[low.written(), carry, low, other_low]),
                (v_addc_co_u32, &[high.written(), carry, high, other_high, mask]),
            ],
            v_mul_lo_u32 => &[
                (op, &[high.written(), high, other_low]),
                (op, &[other_high.written(), other_high, low]),
                (v_add_u32, &[high.written(), high, other_high]),
                (v_mul_hi_u32, &[other_high.written(), low, other_low]),
                (v_add_u32, &[high.written(), high, other_high]),
                (op, &[low.written(), low, other_low]),
            ],
            v_and_b32 | v_or_b32 | v_xor_b32 => {
                &[(op, &[low.written(), low, other_low]), (op, &[high.written(), high, other_high])]
            }
            _ => &[
                (v_cndmask_b32, &[low.written(), low, other_low, wins]),
                (v_cndmask_b32, &[high.written(), high, other_high, wins]),
            ],
        };
        sequence.iter().for_each(|&(op, operands)| _ = self.put(op, 0, operands));
    }
}

fn combiner(op: Op, ty: TypeId) -> Combiner {
    let float =
        |choices: [Op; 3], identity: f64| (choices[ty.bits() as usize / 32], float_bits(identity, ty.bits()));
    let (op, identity) = match op {
        Op::GroupFAdd => float([v_add_f16, v_add_f32, v_add_f64], 0.0),
        Op::GroupFMul => float([v_mul_f16, v_mul_f32, v_mul_f64], 1.0),
        Op::GroupFMin => float([v_min_f16, v_min_f32, v_min_f64], f64::INFINITY),
        Op::GroupFMax => float([v_max_f16, v_max_f32, v_max_f64], f64::NEG_INFINITY),
        Op::GroupIAdd => (v_add_u32, 0),
        Op::GroupIMul => (v_mul_lo_u32, 1),
        Op::GroupSMin => (v_min_i32, ty.mask() >> 1),
        Op::GroupSMax => (v_max_i32, !(ty.mask() >> 1)),
        Op::GroupUMin => (v_min_u32, ty.mask()),
        Op::GroupUMax => (v_max_u32, 0),
        Op::GroupAnd | Op::GroupLogicalAnd => (v_and_b32, ty.mask()),
        Op::GroupOr | Op::GroupLogicalOr => (v_or_b32, 0),
        _ => (v_xor_b32, 0),
    };
    Combiner { op, ty, identity }
}
