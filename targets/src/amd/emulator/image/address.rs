//! Reads an image instruction's address registers, in the manual's order, into the environment's requests.

use shoal_systems::reference::environment::{Image, SampleKind, SampleRequest, Shape, Slot, TexelPlace};

use super::super::bits::sign_extend;
use super::super::fault::{Checked, illegal};
use super::super::float;
use super::super::operand::Type;
use super::super::wave::Wave;
use super::{ImageInstruction, Level, Sampling};

/// One lane's address components, in turn.
pub struct AddressReader<'a> {
    wave: &'a Wave,
    lane: usize,
    registers: &'a [u16],
    /// Counts halves of registers.
    position: usize,
    is_16_bit: bool,
    pub saw_undefined: bool,
}

impl<'a> AddressReader<'a> {
    pub fn new(instruction: &'a ImageInstruction, wave: &'a Wave, lane: usize) -> Self {
        let (registers, is_16_bit) = (&instruction.addresses[..], instruction.has_16_bit_address);
        Self { wave, lane, registers, position: 0, is_16_bit, saw_undefined: false }
    }

    /// Vega sees a 1D image as a 2D one.
    fn axes(&self, image: &Image) -> usize {
        image.shape.axes().max(self.wave.chip.pick([2, 1, 1]))
    }

    fn take(&mut self, is_half: bool) -> Checked<u64> {
        let register =
            self.registers.get(self.position / 2).ok_or_else(|| illegal("the address is too short"))?;
        let mut component = self.wave.read_vector(*register)?.get(self.lane);
        if is_half {
            component = component.map(|bits| (bits >> (16 * (self.position % 2))) & 0xffff);
        }
        self.position += 2 - usize::from(is_half);
        self.saw_undefined |= component.undefined != 0;
        Ok(component.value)
    }

    pub fn integer(&mut self) -> Checked<i32> {
        Ok(self.take(self.is_16_bit)? as i32)
    }

    fn float(&mut self) -> Checked<f32> {
        Ok(self.floats(1, self.is_16_bit)?[0])
    }

    fn floats(&mut self, count: usize, is_half: bool) -> Checked<[f32; 3]> {
        let mut floats = [0.0; 3];
        for float in &mut floats[..count] {
            *float = float::widen(self.take(is_half)?, if is_half { Type::F16 } else { Type::F32 }) as f32;
        }
        Ok(floats)
    }

    fn end_register(&mut self) {
        self.position = self.position.next_multiple_of(2);
    }

    pub fn texel_place(
        &mut self,
        slot: Slot,
        image: &Image,
        is_array: bool,
        has_level: bool,
    ) -> Checked<TexelPlace> {
        let mut place = TexelPlace { image: slot, ..TexelPlace::default() };
        for coordinate in &mut place.coordinates[..self.axes(image)] {
            *coordinate = self.integer()?;
        }
        if has_slice(image, is_array) {
            let slice = self.integer()?;
            place.layer = if image.arrayed || image.shape == Shape::Cube { slice } else { 0 };
        }
        if image.samples > 1 {
            place.sample = self.integer()?;
        } else if has_level {
            place.level = self.integer()?;
        }
        Ok(place)
    }

    /// Everything before the coordinates.
    fn prefix(&mut self, sampling: &Sampling, image: &Image, request: &mut SampleRequest) -> Checked {
        if sampling.has_offset {
            let packed = self.take(false)?;
            request.offset = [0, 8, 16].map(|shift| sign_extend(packed >> shift, 6) as i32);
        }
        if sampling.level == Level::Biased {
            request.lod = self.float()?;
            self.end_register();
        }
        if sampling.compares {
            request.reference = Some(f32::from_bits(self.take(false)? as u32));
        }
        if sampling.level == Level::Derivatives {
            for along in request.derivatives.insert(Default::default()) {
                *along = self.floats(self.axes(image), sampling.has_16_bit_derivatives)?;
                self.end_register();
            }
        }
        Ok(())
    }

    fn coordinates(&mut self, image: &Image) -> Checked<[f32; 3]> {
        let [s, t, r] = self.floats(self.axes(image), self.is_16_bit)?;
        Ok(if image.shape == Shape::Cube { [s - 1.0, t - 1.0, r] } else { [s, t, r] })
    }

    pub fn sample_request(
        &mut self,
        sampling: &Sampling,
        image: &Image,
        is_array: bool,
        request: &mut SampleRequest,
    ) -> Checked {
        self.prefix(sampling, image, request)?;
        let start = self.position;
        request.coordinates = self.coordinates(image)?;
        if has_slice(image, is_array && request.kind != SampleKind::QueryLod) {
            // The hardware does not round to even: the shader must.
            let slice = self.float()?.floor() as i32;
            (request.face, request.layer) = match image.shape {
                Shape::Cube => (slice as u32 % 8, if is_array { slice >> 3 } else { 0 }),
                _ => (0, slice),
            };
        }
        if sampling.level == Level::Explicit {
            request.lod = self.float()?;
        }
        if sampling.clamps_level {
            request.min_lod = self.float()?;
        }
        if matches!(sampling.level, Level::Implicit | Level::Biased)
            && !matches!(request.kind, SampleKind::Gather(_))
        {
            request.derivatives = Some(self.quad_derivatives(image, start)?);
        }
        Ok(())
    }

    /// Reads the neighbours' registers whether or not they are active.
    fn quad_derivatives(&mut self, image: &Image, start: usize) -> Checked<[[f32; 3]; 2]> {
        let first = self.lane & !3;
        let mut corners = [[0.0; 3]; 3];
        for (corner, lane) in corners.iter_mut().zip(first..) {
            (self.lane, self.position) = (lane, start);
            *corner = self.coordinates(image)?;
        }
        Ok([1, 2].map(|corner| [0, 1, 2].map(|axis| corners[corner][axis] - corners[0][axis])))
    }
}

fn has_slice(image: &Image, is_array: bool) -> bool {
    image.shape == Shape::Cube || (is_array && image.shape != Shape::Volume)
}
