//! Parts of structs, arrays, matrices and vectors.

use arrayvec::ArrayVec;
use shoal_components::{InstId, Ir, Op, Operand, TypeId, ValueId, View};

use super::{Folded, Folder};
use crate::passes::edit::common;
use crate::passes::select_conversion::invert::opposite;

/// How many inserts a search for one part passes.
const LONGEST_SEARCH: u32 = 256;

/// Indices, outermost first.
type Path = ArrayVec<Operand, 8>;

/// The operand of a vector's `Construct` that holds a lane, and the lane within it.
#[inline]
pub(in crate::passes) fn constructed_lane(
    ir: &Ir<impl View>,
    construct: InstId,
    mut lane: u32,
) -> Option<(ValueId, u32)> {
    for operand in ir.operands(construct) {
        let lanes = ir.ty(operand.value()).lanes();
        if lane < lanes {
            return Some((operand.value(), lane));
        }
        lane -= lanes;
    }
    None
}

/// The source and lane that a `Shuffle` takes a lane from, unless it leaves it undefined.
#[inline]
pub(in crate::passes) fn shuffled_lane(
    ir: &Ir<impl View>,
    shuffle: InstId,
    lane: u32,
) -> Option<(ValueId, u32)> {
    let chosen = ir.operands(shuffle).get(2 + lane as usize)?.payload;
    let first = ir.argument(shuffle, 0);
    match chosen.checked_sub(ir.ty(first).lanes()) {
        _ if chosen == u32::MAX => None,
        Some(lane) => Some((ir.argument(shuffle, 1), lane)),
        None => Some((first, chosen)),
    }
}

impl Folder<'_, '_, '_> {
    #[inline(always)]
    pub(super) fn fold_extract(&mut self, inst: InstId) -> Option<Folded> {
        let (start, path) = self.ir.operands(inst).split_first()?;
        let start = start.value();
        let maker = self.ir.producer(start).map(|producer| self.ir.op(producer));
        match (maker, path) {
            (Some(Op::Construct | Op::Insert | Op::Shuffle), [lane]) if self.ir.ty(start).is_vector() => {
                self.find_lane(inst, start, lane.payload)
            }
            (Some(Op::Construct | Op::Extract | Op::Insert | Op::Shuffle), _) | (_, []) => {
                self.find_part(inst, start)
            }
            (Some(Op::Load), _) if !self.ir.ty(start).is_numeric() => self.load_extracted_descriptor(inst),
            _ => None,
        }
    }

    /// As [`find_part`](Self::find_part), while the path is one lane.
    #[inline(never)]
    fn find_lane(&mut self, inst: InstId, start: ValueId, mut lane: u32) -> Option<Folded> {
        let (ir, mut whole) = (&*self.ir, start);
        for _ in 0..2 * TypeId::MAX_LANES {
            if ir.ty(whole).is_scalar() {
                return Some(Folded::Into(whole));
            }
            let Some(producer) = ir.producer(whole) else { break };
            let nearer = match (ir.op(producer), ir.operands(producer)) {
                (Op::Insert, [part, rest, written]) => {
                    Some((if written.payload == lane { part } else { rest }.value(), lane))
                }
                (Op::Construct, _) => constructed_lane(ir, producer, lane),
                (Op::Shuffle, _) => shuffled_lane(ir, producer, lane),
                (Op::Insert | Op::Extract | Op::Composite, _) => None,
                _ => {
                    self.rewrite(inst, Op::Extract, &[whole.into(), Operand::literal(lane)]);
                    return Some(Folded::Settled);
                }
            };
            let Some(nearer) = nearer else { break };
            (whole, lane) = nearer;
        }
        self.find_part(inst, start)
    }

    #[inline(never)]
    fn find_part(&mut self, inst: InstId, start: ValueId) -> Option<Folded> {
        let (mut whole, mut path) = (start, Path::try_from(&self.ir.operands(inst)[1..]).ok()?);
        for _ in 0..LONGEST_SEARCH {
            if path.is_empty() {
                return Some(Folded::Into(whole));
            }
            let Some(nearer) = self.step_towards_part(whole, &mut path) else { break };
            whole = nearer;
        }
        if whole == start || path.is_full() {
            return None;
        }
        path.insert(0, whole.into());
        Some(self.rewrite(inst, Op::Extract, &path))
    }

    /// Another value that holds the same part, at the path as this changes it.
    #[inline]
    fn step_towards_part(&mut self, whole: ValueId, path: &mut Path) -> Option<ValueId> {
        let ir = &mut *self.ir;
        let (producer, index) = (ir.producer(whole)?, path[0].payload);
        let (ty, operands) = (ir.ty(whole), ir.operands(producer));
        match ir.op(producer) {
            Op::Insert => {
                let written = &operands[2..];
                if written.iter().zip(path.iter()).any(|(left, right)| left.payload != right.payload) {
                    return Some(operands[1].value());
                }
                *path = Path::try_from(path.get(written.len()..)?).ok()?;
                Some(operands[0].value())
            }
            Op::Construct if ty.is_vector() => {
                let (source, lane) = constructed_lane(ir, producer, index)?;
                path[0].payload = lane;
                path.truncate(usize::from(ir.ty(source).is_vector()));
                Some(source)
            }
            Op::Construct if ir.types.part_count(ty) == Some(operands.len() as u32) => {
                let part = operands.get(index as usize)?.value();
                path.remove(0);
                Some(part)
            }
            Op::Shuffle => {
                let (source, lane) = shuffled_lane(ir, producer, index).unwrap_or_else(|| (ir.undef(ty), 0));
                path[0].payload = lane;
                Some(source)
            }
            Op::Extract if operands.len() + path.len() <= path.capacity() => {
                *path = operands[1..].iter().chain(path.iter()).copied().collect();
                Some(operands[0].value())
            }
            _ => None,
        }
    }

    #[inline(never)]
    pub(super) fn fold_insert(&mut self, inst: InstId) -> Option<Folded> {
        let (object, base) = (self.ir.argument(inst, 0), self.ir.argument(inst, 1));
        let path = &self.ir.operands(inst)[2..];
        if path.is_empty() {
            return Some(Folded::Into(object));
        }
        let is_own_part =
            |extract| self.ir.argument(extract, 0) == base && self.ir.operands(extract)[1..] == *path;
        if self.ir.is_undef(object) || self.ir.produced_by(object, Op::Extract).is_some_and(is_own_part) {
            return Some(Folded::Into(base));
        }
        if let Some(earlier) = self.ir.produced_by(base, Op::Insert)
            && self.ir.operands(earlier)[2..].starts_with(path)
        {
            self.ir.operands_mut(inst)[1] = self.ir.operand(earlier, 1);
            return Some(Folded::Rewritten);
        }
        match *path {
            [_] if self.ir.ty(base).is_vector() => self.fold_vector(inst),
            [index] => self.construct_from_inserts(inst, index.payload),
            _ => None,
        }
    }

    /// A chain of inserts that gives every part. A long one is tried only where it sets its last part.
    fn construct_from_inserts(&mut self, inst: InstId, index: u32) -> Option<Folded> {
        let count = self.ir.types.part_count(self.ir.result_type(inst))?;
        if count > LONGEST_SEARCH || count > 8 && index != count - 1 {
            return None;
        }
        let parts = self.bump.alloc_slice_fill_copy(count as usize, Operand::default());
        let (mut whole, mut missing) = (self.ir.result(inst), count);
        for _ in 0..2 * count {
            let Some(insert) = self.ir.produced_by(whole, Op::Insert).filter(|_| missing > 0) else { break };
            let &[object, base, index] = self.ir.operands(insert) else { return None };
            let part = parts.get_mut(index.payload as usize)?;
            if !part.is_value() {
                (*part, missing) = (object, missing - 1);
            }
            whole = base.value();
        }
        for (index, part) in parts.iter_mut().enumerate().filter(|(_, part)| !part.is_value()) {
            *part = match self.ir.produced_by(whole, Op::Construct) {
                Some(construct) => *self.ir.operands(construct).get(index)?,
                None => self.ir.constant_part(whole, index as u32)?.into(),
            };
        }
        Some(self.rewrite(inst, Op::Construct, parts))
    }

    #[inline(never)]
    pub(super) fn fold_construct(&mut self, inst: InstId) -> Option<Folded> {
        let ty = self.ir.result_type(inst);
        if ty.is_vector() {
            return self.fold_vector(inst);
        }
        let ir = &*self.ir;
        let source_of = |(index, part)| match *ir.operands(ir.produced_by(part, Op::Extract)?) {
            [source, taken] if taken.payload as usize == index => Some(source.value()),
            _ => None,
        };
        let source = common(ir.arguments(inst).enumerate().map(source_of))??;
        (ir.ty(source) == ty).then_some(Folded::Into(source))
    }

    /// An access whose index turned out constant.
    #[inline(never)]
    pub(super) fn fold_indexed(&mut self, inst: InstId) -> Option<Folded> {
        let op = self.ir.op(inst);
        let (index_at, object_at) = if op == Op::InsertDynamic { (2, 1) } else { (1, 2) };
        let (whole, index) = (self.ir.operand(inst, 0), self.ir.argument(inst, index_at));
        let Some(index) = self.ir.as_constant(index) else {
            let is_wide = matches!(op, Op::IndexedRead | Op::IndexedWrite);
            return is_wide
                .then(|| self.absorb_constant_term(inst, 1).or_else(|| self.read_what_was_written(inst)))?;
        };
        let index = u32::try_from(index).ok()?.wrapping_add(self.ir.immediate(inst));
        let in_range = index < self.ir.types.part_count(self.ir.ty(whole.value()))?;
        let (is_read, index) = (matches!(op, Op::ExtractDynamic | Op::IndexedRead), Operand::literal(index));
        Some(match (is_read, in_range) {
            (true, true) => self.rewrite(inst, Op::Extract, &[whole, index]),
            (true, false) => Folded::Into(self.ir.undef(self.ir.result_type(inst))),
            (false, true) => {
                self.rewrite(inst, Op::Insert, &[self.ir.operand(inst, object_at), whole, index])
            }
            (false, false) => Folded::Into(whole.value()),
        })
    }

    fn read_what_was_written(&mut self, read: InstId) -> Option<Folded> {
        let ir = &*self.ir;
        let write = ir.produced_by(ir.argument(read, 0), Op::IndexedWrite)?;
        let place = |inst| (ir.argument(inst, 1), ir.immediate(inst));
        (ir.op(read) == Op::IndexedRead && place(read) == place(write))
            .then(|| Folded::Into(ir.argument(write, 2)))
    }

    #[inline(never)]
    pub(super) fn fold_select(&mut self, inst: InstId) -> Option<Folded> {
        let ir = &mut *self.ir;
        let [condition, if_true, if_false] = [0, 1, 2].map(|position| ir.argument(inst, position));
        let truth = super::facts::uniform_constant(ir, condition);
        if truth == Some(1) || if_true == if_false || ir.is_undef(if_false) || ir.is_undef(condition) {
            return Some(Folded::Into(if_true));
        }
        if truth == Some(0) || ir.is_undef(if_true) {
            return Some(Folded::Into(if_false));
        }
        // What is left of `a || b` and `!a && b` once the negation has become a compare of its own.
        let is_opposite = |arm: ValueId| {
            ir.producer(condition).zip(ir.producer(arm)).is_some_and(|(compare, other)| {
                opposite(ir.op(compare)) == Some(ir.op(other)) && ir.operands(compare) == ir.operands(other)
            })
        };
        let logic = [(Op::LogicalOr, if_false), (Op::LogicalAnd, if_true)];
        if let Some(&(op, _)) = logic.iter().find(|&&(_, arm)| ir.ty(arm).is_bool() && is_opposite(arm)) {
            return Some(self.rewrite(inst, op, &[if_false.into(), if_true.into()]));
        }
        // Before SPIR-V 1.4 a vector select needs a vector condition.
        if ir.ty(condition).is_vector() && (ir.shader.version >= 0x1_0400 || !ir.target.keeps_vectors) {
            let scalar = self.repeated_scalar(condition)?;
            self.ir.operands_mut(inst)[0] = scalar.into();
            return Some(Folded::Rewritten);
        }
        None
    }
}
