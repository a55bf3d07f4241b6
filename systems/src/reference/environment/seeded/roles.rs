//! Guesses what each integer of the push constants and uniform buffers is for, from what is done with it.
//!
//! Values that may be copies of each other, through variables and calls too, form one class.

use ahash::AHashMap;
use shoal_components::{Handle, InstId, Kind, Laid, Op, ReadIr, ValueId, class};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    /// It is multiplied, but bounds nothing.
    Stride,
    /// It is divided by, or both multiplied and compared with: one side of an array with several.
    Side,
    /// It ends a loop or a range of invocations.
    Limit,
    Shift,
    /// It is only added.
    Offset,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Default)]
    struct Usage: u8 {
        const FACTOR = 1;
        const DIVISOR = 1 << 1;
        const BOUND = 1 << 2;
        const DIVIDEND = 1 << 3;
        const SHIFT = 1 << 4;
        const TERM = 1 << 5;
    }
}

impl Usage {
    fn of(op: Op, position: usize) -> Self {
        match (op, position) {
            (Op::IMul, _) => Self::FACTOR,
            (Op::IAdd | Op::ISub, _) => Self::TERM,
            (Op::Shl | Op::UShr | Op::SShr, 1) => Self::SHIFT,
            (Op::UMin | Op::SMin, _) => Self::BOUND,
            (_, 0) if op.is_in(class::DIVISION) => Self::DIVIDEND,
            _ if op.is_in(class::DIVISION) => Self::DIVISOR,
            _ if op.is_in(class::INTEGER_ORDER) => Self::BOUND,
            _ => Self::empty(),
        }
    }

    fn role(self) -> Option<Role> {
        Some(match self {
            _ if self.contains(Self::DIVISOR) || self.contains(Self::FACTOR | Self::BOUND) => Role::Side,
            _ if self.contains(Self::FACTOR) => Role::Stride,
            _ if self.intersects(Self::BOUND | Self::DIVIDEND) => Role::Limit,
            _ if self.contains(Self::SHIFT) => Role::Shift,
            _ if self.contains(Self::TERM) => Role::Offset,
            _ => return None,
        })
    }
}

/// A union-find forest of values.
struct Classes(Vec<u32>);

impl Classes {
    fn root(&mut self, value: ValueId) -> usize {
        let mut node = value.index();
        while self.0[node] as usize != node {
            self.0[node] = self.0[self.0[node] as usize];
            node = self.0[node] as usize;
        }
        node
    }

    fn join(&mut self, ir: &ReadIr, first: ValueId, second: ValueId) {
        if [first, second].iter().all(|&value| value.is_some() && ir.producer(value).is_some()) {
            let (first, second) = (self.root(first), self.root(second));
            self.0[first] = second as u32;
        }
    }
}

/// By variable and byte offset.
pub(super) fn roles(ir: &ReadIr) -> AHashMap<(ValueId, u32), Role> {
    let mut classes = Classes((0..ir.count(Kind::Value) as u32).collect());
    for inst in ir.all_insts() {
        match ir.op(inst) {
            Op::Load | Op::Copy | Op::Bitcast | Op::UConvert | Op::SConvert => {
                classes.join(ir, ir.result(inst), ir.argument(inst, 0))
            }
            Op::Store => classes.join(ir, ir.argument(inst, 0), ir.argument(inst, 1)),
            Op::Call => {
                let callee = ir.insts_of(ir.operand(inst, 0).function());
                for (parameter, argument) in callee.zip(ir.arguments(inst)) {
                    classes.join(ir, ir.result(parameter), argument);
                }
            }
            _ => {}
        }
    }
    let mut usages = vec![Usage::empty(); classes.0.len()];
    for inst in ir.all_insts() {
        for (position, value) in ir.arguments(inst).enumerate() {
            usages[classes.root(value)] |= Usage::of(ir.op(inst), position);
        }
    }
    let mut by_member: AHashMap<_, Usage> = AHashMap::new();
    for inst in ir.all_insts().filter(|&inst| ir.op(inst) == Op::AccessChain) {
        if let Some(member) = constant_member(ir, inst) {
            *by_member.entry(member).or_default() |= usages[classes.root(ir.result(inst))];
        }
    }
    by_member.into_iter().filter_map(|(member, usage)| Some((member, usage.role()?))).collect()
}

fn constant_member(ir: &ReadIr, chain: InstId) -> Option<(ValueId, u32)> {
    let base = ir.argument(chain, 0);
    let start = (Laid::new(ir.pointee(base)?), 0u32);
    let (_, offset) = ir.operands(chain)[1..].iter().try_fold(start, |(laid, offset), index| {
        let (part, within) = ir.types.laid_part(laid, ir.as_constant(index.value())? as u32)?;
        Some((part, offset.wrapping_add(within)))
    })?;
    Some((base, offset))
}
