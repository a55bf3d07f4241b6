//! MIMG. The environment supplies the texels.

mod address;
mod unit;

use shoal_systems::reference::environment::{Image, SampleKind, SampleRequest, Shape, Slot, TexelPlace};

pub use unit::ImageUnit;

use super::access::{Atomic, Format, Half, in_lane};
use super::bits::{Tracked, field, flag, lanes};
use super::fault::{Checked, FaultKind, illegal, unknown_opcode};
use super::instruction::{Decoded, Instruction};
use super::scoreboard::Queue;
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
}

#[derive(Clone, Copy)]
enum Action {
    Load { has_level: bool },
    Store { has_level: bool },
    Size,
    Atomic { operation: Atomic, returns: bool },
    Sample(Sampling),
}

pub struct ImageInstruction {
    action: Action,
    /// The channels that the data registers hold, in order.
    channel_mask: u64,
    is_array: bool,
    has_16_bit_address: bool,
    has_16_bit_data: bool,
    reports_residency: bool,
    address: u16,
    data: u16,
    descriptor: u16,
    sampler: u16,
}

/// By the low three bits of a sampling opcode.
const LEVELS: [(Level, bool, &str); 8] = [
    (Level::Implicit, false, ""),
    (Level::Implicit, true, "_cl"),
    (Level::Derivatives, false, "_d"),
    (Level::Derivatives, true, "_d_cl"),
    (Level::Explicit, false, "_l"),
    (Level::Biased, false, "_b"),
    (Level::Biased, true, "_b_cl"),
    (Level::Zero, false, "_lz"),
];

fn decode_sampling(opcode: u32, kind: SampleKind, verb: &str) -> (Action, String) {
    let (level, clamps_level, suffix) = LEVELS[opcode as usize % 8];
    let (compares, has_offset) = (opcode & 8 != 0, opcode & 16 != 0);
    let name =
        format!("{verb}{}{suffix}{}", if compares { "_c" } else { "" }, if has_offset { "_o" } else { "" });
    (Action::Sample(Sampling { kind, level, clamps_level, compares, has_offset }), name)
}

/// A result's four channels, unless they depend on something undefined.
type Texel = Option<[u32; 4]>;

impl ImageInstruction {
    pub fn decode(word: u64) -> Checked<Decoded> {
        let (opcode, mask) = (field(word, 18, 7), field(word, 8, 4));
        let (has_level, mip) = if opcode & 1 != 0 { (true, "_mip") } else { (false, "") };
        let (action, name) = match opcode {
            0 | 1 => (Action::Load { has_level }, format!("load{mip}")),
            8 | 9 => (Action::Store { has_level }, format!("store{mip}")),
            14 => (Action::Size, "get_resinfo".into()),
            16..=28 => {
                let (operation, name) = Atomic::OF_VECTOR_MEMORY[opcode as usize - 16];
                (Action::Atomic { operation, returns: flag(word, 13) }, format!("atomic_{name}"))
            }
            32..64 => decode_sampling(opcode, SampleKind::Filter, "sample"),
            64..96 if opcode & 6 != 2 => {
                let component = if opcode & 8 != 0 { 0 } else { mask.trailing_zeros() };
                decode_sampling(opcode, SampleKind::Gather(component), "gather4")
            }
            96 => decode_sampling(opcode, SampleKind::QueryLod, "get_lod"),
            _ => return Err(unknown_opcode("MIMG", opcode)),
        };
        let instruction = Self {
            action,
            channel_mask: check_fields(action, mask, flag(word, 12))?.into(),
            is_array: flag(word, 14),
            has_16_bit_address: flag(word, 15),
            has_16_bit_data: flag(word, 63),
            reports_residency: field(word, 16, 2) != 0,
            address: field(word, 32, 8) as u16,
            data: field(word, 40, 8) as u16,
            descriptor: 4 * field(word, 48, 5) as u16,
            sampler: 4 * field(word, 53, 5) as u16,
        };
        Ok(Decoded::new(&format!("image_{name}"), 2, Instruction::Image(instruction)))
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
        wave.scoreboard.issue(Queue::VectorMemory);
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
                address.sample_request(&sampling, image, self.is_array, &mut request)?;
                image.sample(&request)
            }
            Action::Size => {
                let [width, height, depth] = image.size_at(address.integer()? as u32);
                [
                    width,
                    height,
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

/// Returns the mask of the channels in the data registers.
fn check_fields(action: Action, mask: u32, is_unnormalized: bool) -> Checked<u32> {
    match action {
        _ if mask == 0 => Err(illegal("dmask is empty")),
        Action::Store { .. } | Action::Atomic { .. } if !is_unnormalized => {
            Err(illegal("an image write needs unorm"))
        }
        Action::Atomic { operation, .. } if mask != (1 << operation.operands()) - 1 => {
            Err(illegal("dmask does not fit a 32-bit image atomic"))
        }
        Action::Sample(_) if is_unnormalized => Err(illegal("sampling with unorm is not modelled")),
        Action::Sample(Sampling { kind: SampleKind::Gather(_), .. }) => {
            if mask.is_power_of_two() {
                Ok(15)
            } else {
                Err(illegal("a gather's dmask must name one component"))
            }
        }
        _ => Ok(mask),
    }
}
