//! Untyped pointers, and those that are chosen at run time.
//!
//! Such a pointer is a 64-bit number: its offset, then the index of its descriptor, and at the top a tag for its
//! variable. No tag is 0, which is the null pointer's.

use shoal_components::{Failure, InstId, Laid, Op, StorageClass, TypeId, ValueId};

use super::memory::Place;
use super::{Form, Scalarizer};

const INDEX_BITS: u32 = 24;

impl<'b> Scalarizer<'_, '_, 'b> {
    pub(super) fn pointer_operation(
        &mut self,
        inst: InstId,
        op: Op,
        ty: TypeId,
    ) -> Result<Form<'b>, Failure> {
        if self.names_handle(inst) {
            return Err(Failure::unsupported("an untyped pointer to an image or sampler of another type"));
        }
        let (mut place, second) = (self.place(self.ir.argument(inst, 0))?, self.ir.argument(inst, 1));
        match op {
            Op::Displace => {
                let pointee = self.ir.types.as_pointer(ty).map_or(TypeId::VOID, |(_, pointee)| pointee);
                // Only a struct can say how a matrix is laid out.
                if self.ir.types.innermost(pointee).is_matrix()
                    || place.laid != Laid::new(place.laid.ty) && place.laid.ty.is_vector()
                {
                    return Err(Failure::unsupported("an untyped pointer that loses a matrix's layout"));
                }
                let bytes = self.scalar(second)?;
                self.advance(&mut place, bytes, 1);
                place.laid = Laid::new(pointee);
            }
            Op::PointsInto => {
                let (bits, tag) = (self.ir.word(INDEX_BITS), self.tag(second)?);
                let own = self.apply(Op::UShr, &[place.descriptor, bits]);
                return Ok(Form::One(self.equals(own, tag.into())));
            }
            _ => {
                let variable = self.place(second)?;
                let mask =
                    self.ir.word(if variable.descriptor_levels > 0 { (1 << INDEX_BITS) - 1 } else { 0 });
                let descriptor = self.apply(Op::And, &[place.descriptor, mask]);
                place = Place { root: second, descriptor, flags: variable.flags | place.flags, ..place };
            }
        }
        Ok(Form::Pointer(self.bump.alloc(place)))
    }

    fn tag(&mut self, variable: ValueId) -> Result<u32, Failure> {
        let position = self.numbered.iter().position(|&known| known == variable).unwrap_or_else(|| {
            self.numbered.push(variable);
            self.numbered.len() - 1
        });
        let tag = u8::try_from(position + 1).map(u32::from);
        tag.map_err(|_| Failure::unsupported("comparing pointers into more than 255 variables"))
    }

    pub(super) fn number_of(&mut self, place: &Place) -> Result<ValueId, Failure> {
        if !self.ir.may_vary(place.class) || place.descriptor_levels > 0 {
            return Err(Failure::unsupported("variable pointers"));
        }
        let tag = place.root.get().map_or(Ok(0), |variable| self.tag(variable))?;
        let (tag, constant) = (self.ir.word(tag << INDEX_BITS), self.ir.word(place.constant));
        let halves = [self.sum(place.dynamic, constant), self.sum(place.descriptor, tag)];
        Ok(self.ir.emit(Op::Join, TypeId::U64, &halves))
    }

    /// Its descriptor keeps the tag.
    pub(super) fn numbered_place(
        &mut self,
        number: ValueId,
        class: StorageClass,
        pointee: TypeId,
    ) -> Place<'b> {
        let [dynamic, descriptor] =
            [0, 1].map(|half| self.with_immediate(Op::Part, half, TypeId::U32, &[number]));
        Place { class, dynamic, descriptor, ..self.place_at(ValueId::NONE, pointee) }
    }
}
