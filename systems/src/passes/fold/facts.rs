//! What is known of values. Each fact is worked out only once a rule asks for it.

use bitflags::bitflags;
use bumpalo::Bump;
use bumpalo::collections::Vec;
use shoal_components::job::FloatRules;
use shoal_components::{
    Definition, EditIr, FunctionId, Handle, InstId, Kind, Op, Operand, Phase, Stage, Traits, TypeId, ValueId,
    class,
};
use spirv::BuiltIn;

use super::Folder;
use super::survey::Shapes;

const DEEPEST_BIT_SEARCH: u32 = 10;

bitflags! {
    /// It only guides choices: readers that die during the sweep still count.
    #[derive(Clone, Copy, Default)]
    struct Usage: u8 {
        const READ = 1;
        const READ_AGAIN = 1 << 1;
        const FEEDS_ADDRESS = 1 << 2;
        const FEEDS_TEST = 1 << 3;
    }
}

impl Usage {
    #[inline(always)]
    fn add(&mut self, other: Self) {
        *self |= other | Self::from_bits_retain((*self & other & Self::READ).bits() << 1);
    }
}

pub(super) struct Facts<'b> {
    /// Empty until it is needed.
    usage: Vec<'b, Usage>,
    /// The complement of [`Folder::possible_bits`], with `None` for a value that nobody asked about.
    zero_bits: Vec<'b, Option<u64>>,
    counted: bool,
}

impl<'b> Facts<'b> {
    pub fn new(bump: &'b Bump) -> Self {
        Self { usage: Vec::new_in(bump), zero_bits: Vec::new_in(bump), counted: false }
    }

    pub fn forget_uses(&mut self) {
        self.counted = false;
    }

    /// The readers of `old` now read `new`.
    #[inline]
    pub fn merge(&mut self, old: ValueId, new: ValueId) {
        if let Some(&old) = self.usage.get(old.index())
            && let Some(new) = self.usage.get_mut(new.index())
        {
            new.add(old);
        }
    }

    /// `new` is made for `user` to read.
    pub fn inherit(&mut self, user: ValueId, new: ValueId) {
        if self.counted {
            let inherited = self.usage.get(user.index()).copied().unwrap_or_default();
            self.usage.resize(new.index(), Usage::default());
            self.usage.push((inherited | Usage::READ) - Usage::READ_AGAIN);
        }
    }
}

/// One component of a constant scalar or vector. A scalar stands for each lane.
#[inline(always)]
pub(super) fn constant_lane(ir: &EditIr, value: ValueId, lane: u32) -> Option<u64> {
    match ir.definition[value] {
        Definition::Constant(bits) => Some(bits),
        Definition::Inst(inst) if ir.op(inst) == Op::Composite => {
            ir.as_constant(ir.operands(inst).get(lane as usize)?.value())
        }
        _ => None,
    }
}

/// The bits of a constant whose components are all the same.
#[inline]
pub(super) fn uniform_constant(ir: &EditIr, value: ValueId) -> Option<u64> {
    let first = constant_lane(ir, value, 0)?;
    (1..ir.ty(value).lanes()).all(|lane| constant_lane(ir, value, lane) == Some(first)).then_some(first)
}

/// Ones up to the highest bit of a bound.
fn up_to(bound: u64) -> u64 {
    u64::MAX.checked_shr(bound.leading_zeros()).unwrap_or(0)
}

fn from_bit(lowest: u32) -> u64 {
    u64::MAX.checked_shl(lowest).unwrap_or(0)
}

#[inline(never)]
fn count_uses(ir: &EditIr, function: FunctionId, shapes: &Shapes, usage: &mut [Usage]) {
    let mut blocks = ir.walk_blocks_back(function);
    while let Some(block) = blocks.previous(ir) {
        let (mut insts, is_in_loop) = (ir.walk_back(block), ir.flow[block].loop_depth != 0);
        while let Some(inst) = insts.previous(ir) {
            let (op, operands) = (ir.op(inst), ir.operands(inst));
            let own = usage.get(ir.result(inst).index()).copied().unwrap_or_default();
            let mut count = |operands: &[Operand], given: Usage| {
                for value in operands.iter().filter_map(|operand| operand.as_value()) {
                    let value = if shapes.may_be_replaced(value) { ir.resolve(value) } else { value };
                    usage[value.index()].add(given | Usage::READ);
                }
            };
            if op.is(Traits::PURE) && !own.contains(Usage::READ) && !is_in_loop {
                continue;
            }
            let tested = own & Usage::FEEDS_TEST;
            let given = match op {
                Op::IAdd | Op::ISub | Op::IMul | Op::Or => own & (Usage::FEEDS_ADDRESS | Usage::FEEDS_TEST),
                Op::Step | Op::FSign | Op::NMin | Op::NMax | Op::NClamp => Usage::FEEDS_TEST,
                // Their readers are yet to be met.
                Op::Phi if ir.structure[block].is_loop() => Usage::FEEDS_TEST,
                Op::Phi => tested,
                Op::Store if ir.is_local(operands[0].value()) => Usage::FEEDS_TEST,
                Op::Debug => continue,
                Op::LoadAt | Op::StoreAt | Op::AtomicAt | Op::IndexedRead | Op::IndexedWrite | Op::Shl => {
                    let (terms, given) = match op {
                        Op::Shl => (u32::from(own.contains(Usage::FEEDS_ADDRESS)), tested),
                        Op::IndexedRead | Op::IndexedWrite => (0b10, tested),
                        _ => (0b101, Usage::empty()),
                    };
                    for (position, operand) in operands.chunks(1).enumerate() {
                        let is_term = position < 3 && terms >> position & 1 != 0;
                        count(operand, if is_term { given | Usage::FEEDS_ADDRESS } else { given });
                    }
                    continue;
                }
                _ if op.is_in(class::TEST) => Usage::FEEDS_TEST,
                _ if op.is(Traits::PURE) => tested,
                _ => Usage::empty(),
            };
            count(operands, given);
        }
    }
}

impl Folder<'_, '_, '_> {
    pub(super) fn has_one_use(&mut self, value: ValueId) -> bool {
        !self.usage(value).contains(Usage::READ_AGAIN)
    }

    /// Whether it is a term of a byte offset or of an index into a wide value.
    #[inline]
    pub(super) fn feeds_address(&mut self, value: ValueId) -> bool {
        self.ir.shader.phase == Phase::Scalar && self.usage(value).contains(Usage::FEEDS_ADDRESS)
    }

    /// Whether a NaN or an infinity in it could change the answer of a compare that must keep its own.
    pub(super) fn is_tested(&mut self, value: ValueId) -> bool {
        self.ir.options.floats != FloatRules::Fast && self.usage(value).contains(Usage::FEEDS_TEST)
    }

    #[inline]
    fn usage(&mut self, value: ValueId) -> Usage {
        if !self.facts.counted {
            self.count_uses();
        }
        self.facts.usage.get(value.index()).copied().unwrap_or_default()
    }

    #[inline(never)]
    fn count_uses(&mut self) {
        self.facts.counted = true;
        self.facts.usage.resize(self.ir.count(Kind::Value), Usage::default());
        count_uses(self.ir, self.function, &self.shapes, &mut self.facts.usage);
    }

    /// The bits that an integer may have set, in any lane. As a number it is an upper bound.
    pub(super) fn possible_bits(&mut self, value: ValueId) -> u64 {
        self.search_bits(value, 0)
    }

    #[inline]
    fn search_bits(&mut self, value: ValueId, depth: u32) -> u64 {
        let ty = self.ir.ty(value);
        let inst = match self.ir.definition[value] {
            Definition::Constant(bits) => return bits,
            Definition::Inst(inst) if depth < DEEPEST_BIT_SEARCH && ty.is_integer() => inst,
            _ => return ty.mask(),
        };
        if let Some(&Some(zeros)) = self.facts.zero_bits.get(value.index()) {
            return !zeros;
        }
        self.learn_bits(value, inst, depth)
    }

    #[inline(never)]
    fn learn_bits(&mut self, value: ValueId, inst: InstId, depth: u32) -> u64 {
        let ty = self.ir.ty(value);
        let bits = self.bits_of_result(inst, ty, depth + 1).unwrap_or(u64::MAX) & ty.mask();
        if self.facts.zero_bits.len() <= value.index() {
            self.facts.zero_bits.resize(self.ir.count(Kind::Value), None);
        }
        self.facts.zero_bits[value.index()] = Some(!bits);
        bits
    }

    fn bits_of_result(&mut self, inst: InstId, ty: TypeId, depth: u32) -> Option<u64> {
        let (op, width) = (self.ir.op(inst), ty.bits());
        if matches!(op, Op::Load | Op::LoadAt) {
            return self.builtin_bound(inst).map(up_to);
        }
        let operands = Some(self.ir.operands(inst)).filter(|_| op.is(Traits::PURE))?;
        let [first, second, third] =
            [0, 1, 2].map(|at| operands.get(at).and_then(|operand| operand.as_value()));
        let amount = match op {
            Op::Shl | Op::UShr | Op::SShr => second,
            _ => third.filter(|_| op == Op::UBitExtract),
        };
        let amount =
            amount.and_then(|own| uniform_constant(self.ir, own)).filter(|&bits| bits < width.into());
        let source_type = self.ir.ty(first?);
        let immediate = self.ir.immediate(inst);
        let mut bits = |value: Option<ValueId>| Some(self.search_bits(value?, depth));
        let is_positive = |bits: u64| bits <= source_type.mask() >> 1;
        Some(match op {
            Op::And => bits(first)? & bits(second)?,
            Op::Or | Op::Xor => bits(first)? | bits(second)?,
            Op::Select => bits(second)? | bits(third)?,
            Op::Shl => match amount {
                Some(shift) => bits(first)? << shift,
                None => from_bit(bits(first)?.trailing_zeros()),
            },
            Op::UShr | Op::SShr => {
                let source = bits(first).filter(|&source| op == Op::UShr || is_positive(source))?;
                amount.map_or(up_to(source), |shift| source >> shift)
            }
            Op::IAdd => match (bits(first)?, bits(second)?) {
                (left, right) if left & right == 0 => left | right,
                (left, right) => {
                    up_to(left.saturating_add(right)) & from_bit((left | right).trailing_zeros())
                }
            },
            Op::ISub => from_bit((bits(first)? | bits(second)?).trailing_zeros()),
            Op::IMul => {
                let (left, right) = (bits(first)?, bits(second)?);
                up_to(left.saturating_mul(right)) & from_bit(left.trailing_zeros() + right.trailing_zeros())
            }
            Op::UMulHigh => up_to(((u128::from(bits(first)?) * u128::from(bits(second)?)) >> width) as u64),
            Op::UMin => up_to(bits(first)?.min(bits(second)?)),
            Op::UMax => bits(first)? | bits(second)?,
            Op::UBitExtract => !from_bit(amount? as u32),
            Op::BitCount => up_to(source_type.bits().into()),
            Op::UConvert => bits(first)?,
            Op::SConvert => bits(first).filter(|&source| is_positive(source))?,
            Op::Part => bits(first)?.checked_shr(immediate.checked_mul(width)?)?,
            Op::Bitcast | Op::Extract if source_type.is_integer() && source_type.bits() == width => {
                bits(first)?
            }
            _ => return None,
        })
    }

    /// The largest value of an input that the workgroup or the subgroup bounds.
    fn builtin_bound(&self, load: InstId) -> Option<u64> {
        let ir = &*self.ir;
        // A whole module may have other entry points, or a size that is still to be specialised.
        if ir.target.keeps_all_entry_points || ir.shader.stage != Stage::Compute {
            return None;
        }
        let variable = ir.produced_by(ir.argument(load, 0), Op::Variable)?;
        let size = ir.shader.workgroup_size.map(u64::from);
        let count = match ir.variable_decorations(variable).builtin? {
            BuiltIn::LocalInvocationId if ir.op(load) == Op::LoadAt => {
                let offset = ir.as_constant(ir.argument(load, 2))? + u64::from(ir.immediate(load));
                *size.get(offset as usize / 4)?
            }
            BuiltIn::LocalInvocationId => size.into_iter().max()?,
            BuiltIn::LocalInvocationIndex => size.into_iter().try_fold(1, u64::checked_mul)?,
            BuiltIn::SubgroupLocalInvocationId => 128,
            _ => return None,
        };
        count.checked_sub(1)
    }
}
