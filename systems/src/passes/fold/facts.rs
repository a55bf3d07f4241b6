//! What is known of values. Each fact is worked out only once a rule asks for it.

use bumpalo::Bump;
use bumpalo::collections::Vec;
use shoal_components::job::FloatRules;
use shoal_components::{
    Definition, EditIr, Handle, InstId, Kind, Op, Phase, Stage, Traits, TypeId, ValueId, class,
};
use spirv::BuiltIn;

use super::Folder;

const DEEPEST_BIT_SEARCH: u32 = 10;

#[derive(Clone, Copy, Default)]
struct Usage {
    /// It only guides choices: readers that die during the sweep still count.
    readers: u8,
    feeds_address: bool,
    feeds_test: bool,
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
            new.readers = new.readers.saturating_add(old.readers);
            new.feeds_address |= old.feeds_address;
            new.feeds_test |= old.feeds_test;
        }
    }

    /// `new` is made for `user` to read.
    pub fn inherit(&mut self, user: ValueId, new: ValueId) {
        if self.counted {
            let inherited = self.usage.get(user.index()).copied().unwrap_or_default();
            self.usage.resize(new.index(), Usage::default());
            self.usage.push(Usage { readers: 1, ..inherited });
        }
    }
}

/// One component of a constant scalar or vector. A scalar stands for each lane.
#[inline]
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

impl Folder<'_, '_, '_> {
    pub(super) fn has_one_use(&mut self, value: ValueId) -> bool {
        self.usage(value).readers <= 1
    }

    /// Whether it is a term of a byte offset or of an index into a wide value.
    pub(super) fn feeds_address(&mut self, value: ValueId) -> bool {
        self.ir.shader.phase == Phase::Scalar && self.usage(value).feeds_address
    }

    /// Whether a NaN or an infinity in it could change the answer of a compare that must keep its own.
    pub(super) fn is_tested(&mut self, value: ValueId) -> bool {
        self.ir.options.floats != FloatRules::Fast && self.usage(value).feeds_test
    }

    fn usage(&mut self, value: ValueId) -> Usage {
        if !self.facts.counted {
            self.count_uses();
        }
        self.facts.usage.get(value.index()).copied().unwrap_or_default()
    }

    fn count_uses(&mut self) {
        let (ir, usage) = (&*self.ir, &mut self.facts.usage);
        self.facts.counted = true;
        usage.resize(ir.count(Kind::Value), Usage::default());
        let mut blocks = ir.walk_blocks_back(self.function);
        while let Some(block) = blocks.previous(ir) {
            let mut insts = ir.walk_back(block);
            while let Some(inst) = insts.previous(ir) {
                let own = usage.get(ir.result(inst).index()).copied().unwrap_or_default();
                let op = ir.op(inst);
                if op == Op::Debug
                    || own.readers == 0 && op.is(Traits::PURE) && ir.flow[block].loop_depth == 0
                {
                    continue;
                }
                let address_terms = match op {
                    Op::LoadAt | Op::StoreAt | Op::AtomicAt => 0b101,
                    Op::IndexedRead | Op::IndexedWrite => 0b10,
                    Op::IAdd | Op::ISub | Op::IMul | Op::Or if own.feeds_address => 0b11,
                    Op::Shl if own.feeds_address => 0b1,
                    _ => 0,
                };
                let tests = match op {
                    Op::Step | Op::FSign | Op::NMin | Op::NMax | Op::NClamp => true,
                    // Their readers are yet to be met.
                    Op::Phi if ir.structure[block].is_loop() => true,
                    Op::Store => ir.is_local(ir.argument(inst, 0)),
                    Op::Phi => own.feeds_test,
                    _ => op.is_in(class::TEST) || own.feeds_test && op.is(Traits::PURE),
                };
                let mut terms: u32 = address_terms;
                for operand in ir.operands(inst) {
                    if let Some(value) = operand.as_value() {
                        let usage = &mut usage[ir.resolve(value).index()];
                        usage.readers = usage.readers.saturating_add(1);
                        usage.feeds_address |= terms & 1 != 0;
                        usage.feeds_test |= tests;
                    }
                    terms >>= 1;
                }
            }
        }
    }

    /// The bits that an integer may have set, in any lane. As a number it is an upper bound.
    pub(super) fn possible_bits(&mut self, value: ValueId) -> u64 {
        self.search_bits(value, 0)
    }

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
        let amount =
            |value: Option<ValueId>| uniform_constant(self.ir, value?).filter(|&bits| bits < width.into());
        let (shift, count, source_type) = (amount(second), amount(third), self.ir.ty(first?));
        let immediate = self.ir.immediate(inst);
        let mut bits = |value: Option<ValueId>| Some(self.search_bits(value?, depth));
        let is_positive = |bits: u64| bits <= source_type.mask() >> 1;
        Some(match op {
            Op::And => bits(first)? & bits(second)?,
            Op::Or | Op::Xor => bits(first)? | bits(second)?,
            Op::Select => bits(second)? | bits(third)?,
            Op::Shl => match shift {
                Some(shift) => bits(first)? << shift,
                None => from_bit(bits(first)?.trailing_zeros()),
            },
            Op::UShr | Op::SShr => {
                let source = bits(first).filter(|&source| op == Op::UShr || is_positive(source))?;
                shift.map_or(up_to(source), |shift| source >> shift)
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
            Op::UBitExtract => !from_bit(count? as u32),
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
