//! The sampler's messages, turned into the environment's requests.

use shoal_systems::reference::environment::{Image, SampleKind, SampleRequest, Shape, Slot};

use super::super::thread::UNDEFINED;
use super::memory::bad_surface;
use super::texels::{Coordinates, Texels};
use super::{Message, SAMPLER_TABLE, SharedFunctions, bad_message, unknown};
use crate::emulation::bits::{Tracked, field, lanes, sign_extend};
use crate::emulation::fault::{Checked, FaultKind};
use crate::emulation::float;
use crate::intel::abi::Surface;

const MAX_LENGTH: usize = 11;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Parameter {
    /// U, V, R and the array index of a cube.
    Coordinate(usize),
    /// Of a coordinate, along x or y.
    Derivative(usize, usize),
    Offset(usize),
    Level,
    MinLevel,
    Reference,
    Sample,
    /// Multisampled images are uncompressed, so their control surface means nothing.
    Ignored,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Operation {
    Filter,
    Gather,
    Load,
    Size,
    SampleCount,
}

/// What a message type does, and the order of its parameters.
fn layout(kind: usize) -> Checked<(Operation, &'static [Parameter])> {
    use Operation::*;
    use Parameter::*;
    const U: Parameter = Coordinate(0);
    const V: Parameter = Coordinate(1);
    const R: Parameter = Coordinate(2);
    const INDEX: Parameter = Coordinate(3);
    #[rustfmt::skip]
    const GRADIENTS: &[Parameter] = &[
        Reference, U, Derivative(0, 0), Derivative(0, 1), V, Derivative(1, 0), Derivative(1, 1),
        R, Derivative(2, 0), Derivative(2, 1), INDEX, MinLevel,
    ];
    Ok(match kind {
        2 => (Filter, &[Level, U, V, R, INDEX]),
        4 => (Filter, &GRADIENTS[1..]),
        6 => (Filter, &[Reference, Level, U, V, R, INDEX]),
        7 => (Load, &[U, V, Level, R]),
        8 => (Gather, &[U, V, R, INDEX]),
        10 => (Size, &[Level]),
        11 => (SampleCount, &[Ignored]),
        16 => (Gather, &[Reference, U, V, R, INDEX]),
        17 => (Gather, &[U, V, Offset(0), Offset(1), R]),
        18 => (Gather, &[Reference, U, V, Offset(0), Offset(1), R]),
        20 => (Filter, &GRADIENTS[..11]),
        24 => (Filter, &[U, V, R, INDEX]),
        25 => (Filter, &[Reference, U, V, R, INDEX]),
        26 => (Load, &[U, V, R]),
        28 => (Load, &[Sample, Ignored, Ignored, U, V, R, Level]),
        30 => (Load, &[Sample, Ignored, U, V, R, Level]),
        _ => return Err(unknown("sampler message", kind)),
    })
}

/// One channel's view of a message.
struct Parameters<'a, 'b> {
    message: &'a Message<'b>,
    order: &'static [Parameter],
    width: usize,
    channel: usize,
    /// Dword 2 of the header.
    controls: u64,
}

impl Parameters<'_, '_> {
    fn has(&self, parameter: Parameter) -> bool {
        self.order.contains(&parameter)
    }

    /// Those that the message stops short of are zero.
    fn integer(&self, parameter: Parameter) -> Checked<i32> {
        let mut sent = self.order.iter().take(self.message.body_length() * 8 / self.width);
        let Some(index) = sent.position(|&other| other == parameter) else { return Ok(0) };
        let bits = self.message.body(4 * (index * self.width + self.channel), 4);
        Ok(bits.require(FaultKind::UndefinedAddress, "a sampler parameter")? as i32)
    }

    fn float(&self, parameter: Parameter) -> Checked<f32> {
        Ok(f32::from_bits(self.integer(parameter)? as u32))
    }

    fn vector(&self, axes: usize, parameter: impl Fn(usize) -> Parameter) -> Checked<[f32; 3]> {
        let mut vector = [0.0; 3];
        for (axis, component) in vector.iter_mut().enumerate().take(axes) {
            *component = self.float(parameter(axis))?;
        }
        Ok(vector)
    }

    fn offset(&self, axis: usize) -> Checked<i32> {
        if self.has(Parameter::Offset(axis)) {
            return Ok(sign_extend(self.integer(Parameter::Offset(axis))? as u64, 6) as i32);
        }
        Ok(sign_extend(field(self.controls, 8 - 4 * axis as u32, 4).into(), 4) as i32)
    }

    fn coordinates(&self, texels: Texels) -> Checked<Coordinates> {
        let (axes, is_arrayed) = match texels {
            Texels::Buffer(..) => (1, false),
            Texels::Image(_, image) => (image.shape.axes(), image.arrayed),
        };
        let mut along = [0; 3];
        for (axis, coordinate) in along.iter_mut().enumerate().take(axes + usize::from(is_arrayed)) {
            let offset = if axis < axes { self.offset(axis)? } else { 0 };
            *coordinate = self.integer(Parameter::Coordinate(axis))?.wrapping_add(offset);
        }
        Ok(Coordinates {
            along,
            level: self.integer(Parameter::Level)?,
            sample: self.integer(Parameter::Sample)?,
        })
    }

    fn request(&self, image: &Image, slots: (Slot, Slot), operation: Operation) -> Checked<SampleRequest> {
        let axes = image.shape.axes() + usize::from(image.shape == Shape::Cube);
        let derivative = |direction| self.vector(axes, |axis| Parameter::Derivative(axis, direction));
        let has_derivatives = self.has(Parameter::Derivative(0, 0));
        let layer = if image.arrayed { self.float(Parameter::Coordinate(axes))? } else { 0.0 };
        let gathered = SampleKind::Gather(field(self.controls, 16, 2));
        let mut request = SampleRequest {
            image: slots.0,
            sampler: slots.1,
            kind: if operation == Operation::Gather { gathered } else { SampleKind::Filter },
            coordinates: self.vector(axes, Parameter::Coordinate)?,
            face: 0,
            layer: layer.round_ties_even() as i32,
            derivatives: if has_derivatives { Some([derivative(0)?, derivative(1)?]) } else { None },
            lod: self.float(Parameter::Level)?,
            min_lod: self.float(Parameter::MinLevel)?,
            offset: [self.offset(0)?, self.offset(1)?, self.offset(2)?],
            reference: self
                .has(Parameter::Reference)
                .then(|| self.float(Parameter::Reference))
                .transpose()?,
        };
        if image.shape == Shape::Cube {
            project_on_face(&mut request);
        }
        Ok(request)
    }
}

fn project_on_face(request: &mut SampleRequest) {
    let [x, y, z] = request.coordinates.map(f64::from);
    let [face, s, t, major] = float::cube(x, y, z);
    // A unit step along each axis, as the face sees it: the outward step keeps the face chosen.
    let (axis, outwards) = (face as usize / 2, 2f64.copysign(major));
    let on_face = |change: [f32; 3]| {
        [0, 1, 2].into_iter().filter(|&other| other != axis).fold([0.0; 2], |[along_s, along_t], other| {
            let mut step = [0.0; 3];
            (step[axis], step[other]) = (outwards, 1.0);
            let ([_, unit_s, unit_t, _], distance) =
                (float::cube(step[0], step[1], step[2]), f64::from(change[other]));
            [along_s + unit_s * distance, along_t + unit_t * distance]
        })
    };
    for change in request.derivatives.iter_mut().flatten() {
        let ([along_s, along_t], growth) = (on_face(*change), 2.0 * f64::from(change[axis]) / major);
        *change = [along_s - s * growth, along_t - t * growth, 0.0].map(|along| (along / major.abs()) as f32);
    }
    request.face = face as u32;
    request.coordinates = [(s / major.abs() + 0.5) as f32, (t / major.abs() + 0.5) as f32, 0.0];
}

impl SharedFunctions<'_> {
    pub(super) fn sampler(&mut self, message: &mut Message) -> Checked {
        let (operation, order) = layout(message.bits(12, 5))?;
        let mode = message.bits(17, 2) | message.bits(29, 2) << 2;
        if !matches!(mode, 1 | 2) {
            return Err(unknown("SIMD mode and return format", mode));
        }
        let (width, controls) =
            (8 * mode, if message.has_header() { message.header(2, u32::MAX)? } else { 0 });
        let components = u64::from(!controls >> 12 & 15);
        if controls >> 18 != 0 || components == 0 || operation == Operation::Gather && components != 15 {
            return Err(bad_message(format_args!(
                "dword 2 of the header, {controls:#x}, is illegal or not modelled"
            )));
        }
        if message.length > MAX_LENGTH || width > 8 && order.contains(&Parameter::Derivative(0, 0)) {
            return Err(bad_message(
                "a sampler message has at most 11 registers, and with derivatives is SIMD8",
            ));
        }
        let count = (message.body_length() / mode).clamp(usize::from(!message.has_header()), order.len());
        let returned = (message.response_length() / mode).clamp(1, components.count_ones() as usize);
        message.expect_width(width)?;
        message.expect_lengths(count * mode, returned * mode)?;
        for channel in lanes(message.channels) {
            let answer = self.answer(
                &Parameters { message, order, width, channel, controls: controls.into() },
                operation,
            )?;
            for (index, component) in lanes(components).enumerate() {
                message.respond(4 * (index * width + channel), 4, answer[component]);
            }
        }
        Ok(())
    }

    fn answer(&self, parameters: &Parameters, operation: Operation) -> Checked<[Tracked; 4]> {
        let known = |texel: [u32; 4]| texel.map(|bits| Tracked::known(bits.into()));
        let first_alone = |bits: u32| [Tracked::known(bits.into()), UNDEFINED, UNDEFINED, UNDEFINED];
        let message = parameters.message;
        let surface = self.surface(message)?;
        if let (Operation::Size, Some(space)) = (operation, self.raw_space(surface)) {
            return Ok(first_alone(self.bytes(space).len() as u32));
        }
        let is_storage = matches!(surface, Surface::StorageImage(_));
        Ok(match (operation, self.texels(message)?) {
            (Operation::Size, Texels::Buffer(space, format)) => {
                first_alone((self.bytes(space).len() / 4 / format.channels) as u32)
            }
            (Operation::Size, Texels::Image(_, image)) => {
                known(size(image, parameters.integer(Parameter::Level)? as u32, surface))
            }
            (Operation::SampleCount, Texels::Image(_, image)) => first_alone(image.samples),
            (Operation::Load, texels) if !is_storage => {
                known(self.read_texel(texels, parameters.coordinates(texels)?))
            }
            (_, Texels::Image(slot, image)) if !is_storage => known(image.sample(&parameters.request(
                image,
                (slot, self.sampler_slot(message)?),
                operation,
            )?)),
            _ => return Err(bad_surface(message.bits(0, 8), "cannot answer this message")),
        })
    }

    fn sampler_slot(&self, message: &Message) -> Checked<Slot> {
        if message.has_header() && message.header(3, !15)? != SAMPLER_TABLE {
            return Err(bad_message("the header does not hold the sampler state pointer of r0"));
        }
        let index = message.bits(8, 4);
        let missing =
            || FaultKind::BadDescriptor.because(format_args!("sampler {index} is not in the interface"));
        self.interface.samplers.get(index).copied().ok_or_else(missing)
    }
}

/// The size along each axis, then any layers, and the levels last. A storage cube is an array of its faces.
fn size(image: &Image, level: u32, surface: Surface) -> [u32; 4] {
    let counts_faces = matches!(surface, Surface::StorageImage(_)) && image.shape == Shape::Cube;
    std::array::from_fn(|axis| match axis {
        3 => image.levels,
        _ if axis < image.shape.axes() => image.size_at(level)[axis],
        _ if axis > image.shape.axes() => 0,
        _ if counts_faces => 6 * image.layers,
        _ if image.arrayed => image.layers,
        _ => 0,
    })
}
