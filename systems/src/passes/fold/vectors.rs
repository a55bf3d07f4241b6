//! Vectors that are only put together: each lane is traced to its source, and the vector is rebuilt in one step.

use arrayvec::ArrayVec;
use shoal_components::{EditIr, InstId, Op, Operand, Phase, TypeId, ValueId};

use super::composites::{constructed_lane, shuffled_lane};
use super::{Folded, Folder};
use crate::passes::edit::common;

const LONGEST_TRACE: u32 = 12;

/// Where a lane can be had. An undefined one has neither source.
#[derive(Clone, Copy, Default)]
struct Lane {
    scalar: Option<ValueId>,
    within: Option<(ValueId, u32)>,
}

impl Lane {
    #[inline]
    fn of_scalar(ir: &EditIr, scalar: ValueId) -> Self {
        let within = match ir.produced_by(scalar, Op::Extract).map(|extract| ir.operands(extract)) {
            Some(&[whole, at]) if ir.ty(whole.value()).is_vector() => Some((whole.value(), at.payload)),
            _ => None,
        };
        Self { scalar: Some(scalar).filter(|&scalar| !ir.is_undef(scalar)), within }
    }

    #[inline]
    fn is_undefined(self) -> bool {
        self.scalar.is_none() && self.within.is_none()
    }
}

type Operands = ArrayVec<Operand, 6>;

/// Whether a trace ends at a vector.
#[inline]
fn is_opaque(ir: &EditIr, vector: ValueId) -> bool {
    let has_parts = |inst| matches!(ir.op(inst), Op::Composite | Op::Construct | Op::Insert | Op::Shuffle);
    ir.producer(vector).is_some_and(|inst| !has_parts(inst))
}

impl Folder<'_, '_, '_> {
    /// For a `Construct`, an `Insert` or a `Shuffle`.
    #[inline(never)]
    pub(super) fn fold_vector(&mut self, inst: InstId) -> Option<Folded> {
        if self.ir.shader.phase == Phase::Scalar || self.is_plainly_settled(inst) {
            return None;
        }
        let (result, ty) = (self.ir.result(inst), self.ir.result_type(inst));
        let mut lanes = [Lane::default(); TypeId::MAX_LANES as usize];
        let lanes = &mut lanes[..ty.lanes().min(TypeId::MAX_LANES) as usize];
        if self.ir.op(inst) == Op::Construct && self.ir.operands(inst).len() == lanes.len() {
            let scalars =
                self.ir.operands(inst).iter().map(|scalar| Lane::of_scalar(self.ir, scalar.value()));
            lanes.iter_mut().zip(scalars).for_each(|(lane, own)| *lane = own);
            if lanes.iter().all(|lane| lane.within.is_none()) {
                return None;
            }
        } else {
            (0..).zip(&mut *lanes).for_each(|(at, lane)| *lane = self.trace(result, at));
        }
        let lanes = &*lanes;
        if let Some(source) = self.whole_vector(lanes, 0).filter(|&source| self.ir.ty(source) == ty) {
            return Some(Folded::Into(source));
        }
        // A shuffle spares the extracts; a construct of plain scalars needs none.
        let takes_from_vectors = lanes.iter().any(|lane| lane.within.is_some());
        let shuffle = takes_from_vectors.then(|| self.shuffle_operands(ty, lanes)).flatten();
        let (op, operands) = match shuffle {
            Some(operands) => (Op::Shuffle, operands),
            None => (Op::Construct, self.construct_operands(ty, lanes)?),
        };
        if op == self.ir.op(inst) && *operands == *self.ir.operands(inst) {
            return None;
        }
        let rewritten = self.rewrite(inst, op, &operands);
        let is_settled = op == Op::Shuffle
            && is_opaque(self.ir, operands[0].value())
            && (is_opaque(self.ir, operands[1].value()) || self.ir.is_constant(operands[1].value()));
        Some(if is_settled { Folded::Settled } else { rewritten })
    }

    /// A swizzle of one vector that has no parts to see, and that moves or drops some lane.
    #[inline]
    fn is_plainly_settled(&self, inst: InstId) -> bool {
        let (Op::Shuffle, [first, second, lanes @ ..]) = (self.ir.op(inst), self.ir.operands(inst)) else {
            return false;
        };
        let count = self.ir.ty(first.value()).lanes();
        first.payload == second.payload
            && is_opaque(self.ir, first.value())
            && lanes.iter().all(|lane| lane.payload < count)
            && !lanes.iter().map(|lane| lane.payload).eq(0..count)
    }

    #[inline]
    fn trace(&mut self, mut vector: ValueId, mut lane: u32) -> Lane {
        let ir = &mut *self.ir;
        for _ in 0..LONGEST_TRACE {
            let producer = ir.producer(vector).filter(|&producer| ir.op(producer) != Op::Composite);
            let (source, within) = match producer.map(|producer| (producer, ir.op(producer))) {
                None => (ir.constant_part(vector, lane).unwrap_or(vector), lane),
                Some((construct, Op::Construct)) => {
                    constructed_lane(ir, construct, lane).unwrap_or((vector, lane))
                }
                Some((insert, Op::Insert)) => {
                    (ir.argument(insert, usize::from(ir.operand(insert, 2).payload != lane)), lane)
                }
                Some((shuffle, Op::Shuffle)) => match shuffled_lane(ir, shuffle, lane) {
                    Some(source) => source,
                    None => return Lane::default(),
                },
                Some(_) => break,
            };
            if ir.ty(source).is_scalar() {
                return Lane::of_scalar(ir, source);
            }
            (vector, lane) = (source, within);
        }
        Lane { scalar: None, within: Some((vector, lane)) }
    }

    /// The vector whose lanes, all and in order, start at `first`.
    fn whole_vector(&self, lanes: &[Lane], first: usize) -> Option<ValueId> {
        let (source, _) = lanes[first..].iter().find(|lane| !lane.is_undefined())?.within?;
        let own = lanes.get(first..first + self.ir.ty(source).lanes() as usize)?;
        let is_in_place = |(at, lane): (u32, &Lane)| lane.is_undefined() || lane.within == Some((source, at));
        (0..).zip(own).all(is_in_place).then_some(source)
    }

    /// Constant lanes are gathered into one source.
    fn shuffle_operands(&mut self, ty: TypeId, lanes: &[Lane]) -> Option<Operands> {
        let constant = |lane: &Lane| lane.scalar.filter(|&scalar| self.ir.is_constant(scalar));
        let mut sources = ArrayVec::<ValueId, 2>::new();
        let mut any_constant = None;
        for lane in lanes.iter().filter(|lane| !lane.is_undefined()) {
            match lane.within {
                Some((source, _)) if sources.contains(&source) => {}
                Some((source, _)) => sources.try_push(source).ok()?,
                None => any_constant = Some(constant(lane)?),
            }
        }
        if let Some(filler) = any_constant {
            let parts: ArrayVec<ValueId, 4> =
                lanes.iter().map(|lane| constant(lane).unwrap_or(filler)).collect();
            (!sources.is_full()).then(|| sources.push(self.ir.composite(ty, &parts)))?;
        }
        let (first, second) = (*sources.first()?, *sources.last()?);
        let second_start = self.ir.ty(first).lanes();
        let choose = |(at, lane): (u32, &Lane)| match lane.within {
            Some((source, lane)) if source == first => lane,
            Some((_, lane)) => second_start + lane,
            None if lane.is_undefined() => 0,
            None => second_start + at,
        };
        let mut operands = Operands::from_iter([first.into(), second.into()]);
        (0..).zip(lanes).for_each(|lane| operands.push(Operand::literal(choose(lane))));
        Some(operands)
    }

    fn construct_operands(&mut self, ty: TypeId, lanes: &[Lane]) -> Option<Operands> {
        let mut operands = Operands::new();
        let mut at = 0;
        while let Some(&lane) = lanes.get(at) {
            let part = match self.whole_vector(lanes, at).or(lane.scalar) {
                None if lane.is_undefined() => self.ir.undef(ty.component()),
                part => part?,
            };
            operands.push(part.into());
            at += self.ir.ty(part).lanes() as usize;
        }
        Some(operands)
    }

    /// The scalar that a `Construct` repeats in each lane.
    pub(super) fn repeated_scalar(&self, vector: ValueId) -> Option<ValueId> {
        let construct = self.ir.produced_by(vector, Op::Construct)?;
        common(self.ir.arguments(construct)).filter(|&part| self.ir.ty(part).is_scalar())
    }

    /// A product with a repeated scalar needs no vector of it.
    pub(super) fn scale_by_scalar(&mut self, product: InstId) -> Option<Folded> {
        let repeated = |side| Some((side, self.repeated_scalar(self.ir.argument(product, side))?));
        let (side, scalar) = repeated(1).or_else(|| repeated(0))?;
        Some(self.rewrite(
            product,
            Op::VectorTimesScalar,
            &[self.ir.operand(product, 1 - side), scalar.into()],
        ))
    }
}
