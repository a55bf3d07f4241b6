//! MIMG. The environment supplies the texels.

mod address;
mod decode;
mod ray;
mod unit;

use shoal_systems::reference::environment::{Image, SampleKind, SampleRequest, Shape, Slot, TexelPlace};

pub use decode::decode;
pub use ray::RayTest;
pub use unit::ImageUnit;

use super::access::{Atomic, Format, Half, in_lane};
use super::bits::{Tracked, lanes};
use super::fault::{Checked, FaultKind};
use super::footprint::{Direction, Footprint, Path, Unit};
use super::scoreboard::{Queue, Traffic};
use super::wave::Wave;
use address::AddressReader;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Level {
    Implicit,
    Derivatives,
    Explicit,
    Biased,
    Zero,
}

#[derive(Clone, Copy)]
struct Sampling {
    kind: SampleKind,
    level: Level,
    clamps_level: bool,
    compares: bool,
    has_offset: bool,
    has_16_bit_derivatives: bool,
}

#[derive(Clone, Copy)]
enum Action {
    Load { has_level: bool },
    Store { has_level: bool },
    Size,
    Atomic { operation: Atomic, returns: bool },
    Sample(Sampling),
}

impl Action {
    fn direction(self) -> Direction {
        match self {
            Self::Store { .. } => Direction::Store,
            Self::Atomic { .. } => Direction::Atomic,
            _ => Direction::Load,
        }
    }
}

/// What an instruction of RDNA takes its image for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Dimension {
    Line,
    Plane,
    Volume,
    Cube,
    LineArray,
    PlaneArray,
    Multisampled,
    MultisampledArray,
}

impl Dimension {
    const ALL: [Self; 8] = [
        Self::Line,
        Self::Plane,
        Self::Volume,
        Self::Cube,
        Self::LineArray,
        Self::PlaneArray,
        Self::Multisampled,
        Self::MultisampledArray,
    ];

    fn shape(self) -> Shape {
        match self {
            Self::Line | Self::LineArray => Shape::Line,
            Self::Volume => Shape::Volume,
            Self::Cube => Shape::Cube,
            _ => Shape::Plane,
        }
    }

    fn is_array(self) -> bool {
        matches!(self, Self::LineArray | Self::PlaneArray | Self::MultisampledArray)
    }

    fn is_multisampled(self) -> bool {
        matches!(self, Self::Multisampled | Self::MultisampledArray)
    }

    /// Without a sampler, a cube is also an array of faces.
    fn check(self, image: &Image, action: Action) -> Checked {
        let is_faces =
            image.shape == Shape::Cube && self == Self::PlaneArray && !matches!(action, Action::Sample(_));
        let lacks_sample = image.samples > 1 && !self.is_multisampled() && !matches!(action, Action::Size);
        if (image.shape != self.shape() && !is_faces) || lacks_sample {
            let detail = format_args!(
                "dim is {self:?}, and the image a {:?} of {} samples",
                image.shape, image.samples
            );
            return Err(FaultKind::BadDescriptor.because(detail));
        }
        Ok(())
    }
}

pub struct ImageInstruction {
    action: Action,
    /// The channels that the data registers hold, in order.
    channel_mask: u64,
    /// Vega goes by the descriptor.
    dimension: Option<Dimension>,
    is_array: bool,
    has_16_bit_address: bool,
    has_16_bit_data: bool,
    reports_residency: bool,
    addresses: Vec<u16>,
    data: u16,
    descriptor: u16,
    sampler: u16,
}

/// A result's four channels, unless they depend on something undefined.
type Texel = Option<[u32; 4]>;

impl ImageInstruction {
    fn returns_data(&self) -> bool {
        !matches!(self.action, Action::Store { .. } | Action::Atomic { returns: false, .. })
    }

    pub fn footprint(&self) -> Footprint {
        let path = if matches!(self.action, Action::Sample(_)) { Path::Sampler } else { Path::Image };
        let footprint =
            Footprint::of(Unit::Memory(path, self.action.direction())).reading(self.addresses.clone());
        let data = self.places().map(|(_, register, _)| register);
        if self.returns_data() { footprint.writing(data) } else { footprint.reading(data) }
    }

    /// Each channel with its register and its part of that.
    fn places(&self) -> impl Iterator<Item = (usize, u16, Half)> {
        lanes(self.channel_mask).zip(0..).map(|(channel, index)| match self.has_16_bit_data {
            true => (channel, self.data + index / 2, if index % 2 == 0 { Half::Low } else { Half::High }),
            false => (channel, self.data + index, Half::Both),
        })
    }

    pub fn execute(&self, wave: &mut Wave, unit: &mut ImageUnit) -> Checked {
        let bound = unit.image(wave.send_address_words(self.descriptor)?)?;
        if let (Some(dimension), Some((_, image))) = (self.dimension, bound) {
            dimension.check(image, self.action)?;
        }
        let sampler = match self.action {
            Action::Sample(_) => ImageUnit::sampler(wave.send_address_words(self.sampler)?)?,
            _ => Slot::default(),
        };
        let mut texels = Vec::new();
        for lane in lanes(wave.active_lanes()?) {
            let texel = match bound {
                Some((slot, image)) => self.run_lane(wave, lane, unit, (slot, image), sampler),
                None => Ok(Some([0; 4])),
            };
            texels.push((lane, texel.map_err(|cause| in_lane(cause, lane))?));
        }
        wave.scoreboard.issue_access(match self.action {
            Action::Sample(_) => Traffic::Sample,
            _ if self.returns_data() => Traffic::Load,
            _ => Traffic::Store,
        });
        self.deliver(wave, bound.map_or(Format::WORD, |(_, image)| Format::of_texels(image.format)), &texels)
    }

    fn deliver(&self, wave: &mut Wave, format: Format, texels: &[(usize, Texel)]) -> Checked {
        let count = match self.action {
            Action::Store { .. } => 0,
            Action::Atomic { returns, .. } => returns.into(),
            _ => 4,
        };
        let mut end = self.data;
        for (channel, register, half) in self.places().take(count) {
            end = register + 1;
            let register = wave.load_destination(register, Queue::VectorMemory)?;
            let narrow =
                |value: u32| if half == Half::Both { value.into() } else { format.to_16_bits(value) };
            for &(lane, texel) in texels {
                let value =
                    texel.map_or(Tracked::NEVER_WRITTEN, |texel| Tracked::known(narrow(texel[channel])));
                let rest = if half == Half::High { register.get(lane) } else { Tracked::NEVER_WRITTEN };
                register.set(lane, half.insert(rest, value));
            }
        }
        if self.reports_residency {
            let active = wave.active_lanes()?;
            wave.load_destination(end, Queue::VectorMemory)?.fill(active, |_| 0);
        }
        Ok(())
    }

    fn run_lane(
        &self,
        wave: &Wave,
        lane: usize,
        unit: &mut ImageUnit,
        (slot, image): (Slot, &Image),
        sampler: Slot,
    ) -> Checked<Texel> {
        let mut address = AddressReader::new(self, wave, lane);
        let texel = match self.action {
            Action::Sample(sampling) => {
                let mut request =
                    SampleRequest { image: slot, sampler, kind: sampling.kind, ..SampleRequest::default() };
                let is_array = self.is_array || (self.dimension == Some(Dimension::Cube) && image.arrayed);
                address.sample_request(&sampling, image, is_array, &mut request)?;
                image.sample(&request)
            }
            Action::Size => {
                let [width, height, depth] = image.size_at(address.integer()? as u32);
                [
                    width,
                    if self.dimension == Some(Dimension::LineArray) { image.layers } else { height },
                    if image.shape == Shape::Volume { depth } else { unit::slices(image) },
                    image.levels,
                ]
            }
            Action::Load { has_level } => {
                image.read(&address.texel_place(slot, image, self.is_array, has_level)?, &unit.texels)
            }
            Action::Store { has_level } => {
                let place = self.written_place(&mut address, slot, image, has_level)?;
                image.write(place, self.data(wave, lane, image, image.format.channels)?, &mut unit.texels);
                [0; 4]
            }
            Action::Atomic { operation, .. } => {
                let place = self.written_place(&mut address, slot, image, false)?;
                let [data, second, ..] =
                    self.data(wave, lane, image, 2)?.map(|word| Tracked::known(word.into()));
                let old = image.read(&place, &unit.texels);
                let new = operation.apply(Tracked::known(old[0].into()), [data, second], false, wave.mode);
                image.write(place, [new.value as u32, old[1], old[2], old[3]], &mut unit.texels);
                old
            }
        };
        Ok((!address.saw_undefined).then_some(texel))
    }

    fn written_place(
        &self,
        address: &mut AddressReader,
        slot: Slot,
        image: &Image,
        has_level: bool,
    ) -> Checked<TexelPlace> {
        let place = address.texel_place(slot, image, self.is_array, has_level)?;
        if address.saw_undefined {
            return Err(
                FaultKind::UndefinedAddress.because("a coordinate comes from something never written")
            );
        }
        Ok(place)
    }

    /// Only the first `channels` reach the image.
    fn data(&self, wave: &Wave, lane: usize, image: &Image, channels: usize) -> Checked<[u32; 4]> {
        let mut texel = [0; 4];
        for (channel, register, half) in self.places() {
            let data = half.of(wave.read_vector(register)?.get(lane));
            let required = |data: Tracked| data.require(FaultKind::UndefinedData, "the stored data");
            texel[channel] = match half {
                _ if channel >= channels => 0,
                Half::Both => required(data)? as u32,
                _ => Format::of_texels(image.format).widen_16_bits(required(data.map(|bits| bits & 0xffff))?),
            };
        }
        Ok(texel)
    }
}
