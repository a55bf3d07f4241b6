//! Vectors that are only put together: each lane is traced to its source, and the vector is rebuilt in one step.

use arrayvec::ArrayVec;
use shoal_components::{InstId, Op, Operand, Phase, TypeId, ValueId};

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
    fn is_undefined(self) -> bool {
        self.scalar.is_none() && self.within.is_none()
    }
}

type Operands = ArrayVec<Operand, 6>;

impl Folder<'_, '_, '_> {
    /// For a `Construct`, an `Insert` or a `Shuffle`.
    pub(super) fn fold_vector(&mut self, inst: InstId) -> Option<Folded> {
        if self.ir.shader.phase == Phase::Scalar {
            return None;
        }
        let (result, ty) = (self.ir.result(inst), self.ir.result_type(inst));
        let lanes: ArrayVec<Lane, 4> = (0..ty.lanes().min(4)).map(|lane| self.trace(result, lane)).collect();
        if let Some(source) = self.whole_vector(&lanes, 0).filter(|&source| self.ir.ty(source) == ty) {
            return Some(Folded::Into(source));
        }
        // A shuffle spares the extracts; a construct of plain scalars needs none.
        let takes_from_vectors = lanes.iter().any(|lane| lane.within.is_some());
        let shuffle = takes_from_vectors.then(|| self.shuffle_operands(ty, &lanes)).flatten();
        let (op, operands) = match shuffle {
            Some(operands) => (Op::Shuffle, operands),
            None => (Op::Construct, self.construct_operands(ty, &lanes)?),
        };
        (op != self.ir.op(inst) || *operands != *self.ir.operands(inst))
            .then(|| self.rewrite(inst, op, &operands))
    }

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
                let within = match ir.produced_by(source, Op::Extract).map(|extract| ir.operands(extract)) {
                    Some(&[whole, at]) if ir.ty(whole.value()).is_vector() => {
                        Some((whole.value(), at.payload))
                    }
                    _ => None,
                };
                return Lane { scalar: Some(source).filter(|&source| !ir.is_undef(source)), within };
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
        let chosen = (0..).zip(lanes).map(choose).map(Operand::literal);
        Some([first.into(), second.into()].into_iter().chain(chosen).collect())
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
