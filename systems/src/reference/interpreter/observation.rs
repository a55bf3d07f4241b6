//! What a run under scrutiny wrote, and whether another run's effects agree with it.

use std::fmt;

use shoal_components::{Scalar, float_from_bits};

use super::cell::{Cell, Doubt};
use super::estimate::distance;
use super::hazards::Hazard;
use super::machine::Machine;
use super::storage::Mark;
use crate::reference::environment::{
    BufferId, Effects, Invocation, Output, Slot, TexelPlace, read_scalar, write_scalar,
};

/// Error bounds are first-order, and a rewrite may round in other places, so twice the bound is allowed.
const SLACK: f64 = 2.0;
/// A float tells something if its bound is below this share of its size, or of [`SMALL_FLOAT`].
const TELLING_SHARE: f64 = 1.0 / 16.0;
const SMALL_FLOAT: f64 = 1.0 / 16.0;

pub(super) struct Outputs {
    /// With whether each is a float.
    pub cells: Vec<(Output, Cell, bool)>,
    pub discarded: bool,
    pub strayed: Doubt,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Site {
    Buffer { buffer: BufferId, slot: Option<Slot>, offset: usize },
    Texel(TexelPlace, usize),
    Output(usize, Output),
    Discarded(usize),
}

/// One scalar that the shader wrote.
#[derive(Clone, Copy, Debug)]
struct Written {
    site: Site,
    cell: Cell,
    bytes: usize,
    is_float: bool,
}

pub struct Observation {
    pub effects: Effects,
    /// By block: whether any lane reached it.
    pub reached: Vec<bool>,
    pub hazard: Hazard,
    pub(super) volatile_accesses: u64,
    written: Vec<Written>,
    slots: Vec<Option<Slot>>,
}

/// How much a comparison with an observation can show.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Evidence {
    /// The scalars that the shader wrote.
    pub written: usize,
    /// Those of them that are known closely enough for a wrong one to show.
    pub telling: usize,
    /// The different values among those.
    pub distinct: usize,
    /// The gravest doubt about any of them.
    pub doubt: Doubt,
}

impl Evidence {
    /// Whether agreeing with the observation speaks for a run.
    pub fn is_conclusive(&self) -> bool {
        self.written > 0 && self.doubt < Doubt::Order && 2 * self.telling >= self.written
    }
}

/// The first place at which two runs disagree.
#[derive(Clone, Debug)]
pub struct Difference {
    expected: Written,
    /// None where nothing defined was written.
    found: Option<u64>,
}

impl Observation {
    pub(super) fn of(machine: Machine) -> Self {
        let Machine { launch, buffers, texels, outputs, reached, hazard, volatile_accesses, .. } = machine;
        let mut slots = vec![None; buffers.len()];
        launch.buffers.iter().rev().for_each(|(&slot, buffer)| slots[buffer.0 as usize] = Some(slot));
        let (effects, written) = Default::default();
        let mut observation = Self { effects, reached, hazard, volatile_accesses, written, slots };
        for storage in buffers {
            let buffer = observation.effects.memory.add(storage.bytes);
            observation.add_buffer(buffer, &storage.marks);
        }
        for (place, texel) in texels {
            observation.effects.texels.insert(place, texel.map(|cell| cell.bits as u32));
            let format = launch.images[&(place.image.set, place.image.binding)].format;
            for (channel, &cell) in texel[..format.channels].iter().enumerate() {
                observation.add_word(Site::Texel(place, channel), cell, format.kind == Scalar::Float);
            }
        }
        outputs.into_iter().for_each(|outputs| observation.add_invocation(outputs));
        observation
    }

    fn add_word(&mut self, site: Site, cell: Cell, is_float: bool) {
        self.written.push(Written { site, cell, bytes: 4, is_float });
    }

    fn add_buffer(&mut self, buffer: BufferId, marks: &[Mark]) {
        let (slot, mut offset) = (self.slots[buffer.0 as usize], 0);
        for run in marks.chunk_by(|left, right| left == right) {
            let (mark, size) = (run[0], usize::from(run[0].size));
            // Of a scalar that was partly overwritten, only bytes are left.
            let is_whole = run.len().is_multiple_of(size);
            let bytes = if is_whole { size } else { 1 };
            for offset in (offset..offset + run.len()).step_by(bytes).filter(|_| size != 0) {
                let cell =
                    mark.cell(read_scalar(self.effects.memory.bytes(buffer), offset, bytes).unwrap_or(0));
                let cell = if is_whole { cell } else { Cell::exact(cell.bits).doubted(cell.bit_doubt()) };
                let site = Site::Buffer { buffer, slot, offset };
                self.written.push(Written { site, cell, bytes, is_float: mark.is_float && is_whole });
            }
            offset += run.len();
        }
    }

    fn add_invocation(&mut self, Outputs { cells, discarded, strayed }: Outputs) {
        let number = self.effects.invocations.len();
        self.add_word(Site::Discarded(number), Cell::truth(discarded).doubted(strayed), false);
        let mut invocation = Invocation { discarded, ..Invocation::default() };
        for (output, cell, is_float) in cells {
            if cell.doubt != Doubt::Undefined {
                invocation.outputs.insert(output, cell.bits as u32);
            }
            let cell = if strayed == Doubt::None { cell } else { Cell { doubt: strayed, ..cell } };
            self.add_word(Site::Output(number, output), cell, is_float);
        }
        self.effects.invocations.push(invocation);
    }

    pub fn evidence(&self) -> Evidence {
        let (mut evidence, mut values) = (Evidence::default(), ahash::AHashSet::new());
        for written in self.written.iter().filter(|written| !matches!(written.site, Site::Discarded(_))) {
            let Written { cell, bytes, .. } = *written;
            let float = float_from_bits(cell.bits, 8 * bytes as u32);
            let size = float.abs().max(SMALL_FLOAT);
            // A NaN that arithmetic made hides whatever else went into it.
            let cell = if cell.loose_bits && float.is_nan() { cell.doubted(Doubt::Range) } else { cell };
            evidence.written += 1;
            if cell.doubt == Doubt::None && f64::from(cell.error) <= size * TELLING_SHARE {
                evidence.telling += 1;
                values.insert(cell.bits);
            }
            evidence.doubt = evidence.doubt.max(cell.doubt);
        }
        Evidence { distinct: values.len(), ..evidence }
    }

    /// Compares every value that is not in doubt, and checks that nothing else was written.
    pub fn difference(&self, other: &Effects) -> Option<Difference> {
        let mut expected_memory = self.effects.memory.clone();
        for &expected in &self.written {
            let found = expected.found_in(other);
            if expected.cell.doubt == Doubt::None && !found.is_some_and(|found| expected.admits(found)) {
                return Some(Difference { expected, found });
            }
            if let (Site::Buffer { buffer, offset, .. }, Some(found)) = (expected.site, found) {
                write_scalar(expected_memory.bytes_mut(buffer), offset, expected.bytes, found);
            }
        }
        let stray = |site, bits: u64, bytes| {
            let expected = Written { site, cell: Cell::exact(bits), bytes, is_float: false };
            Difference { expected, found: expected.found_in(other) }
        };
        let mut buffers = expected_memory.buffers.iter().zip(&other.memory.buffers).enumerate();
        if let Some((number, (expected, found))) = buffers.find(|(_, (expected, found))| expected != found) {
            let offset = expected.iter().zip(found).position(|(expected, found)| expected != found)?;
            let site = Site::Buffer { buffer: BufferId(number as u32), slot: self.slots[number], offset };
            return Some(stray(site, expected[offset].into(), 1));
        }
        let place = other.texels.keys().find(|place| !self.effects.texels.contains_key(place))?;
        Some(stray(Site::Texel(*place, 0), 0, 0))
    }
}

impl Written {
    fn found_in(&self, effects: &Effects) -> Option<u64> {
        match self.site {
            Site::Buffer { buffer, offset, .. } => {
                read_scalar(effects.memory.buffers.get(buffer.0 as usize)?, offset, self.bytes)
            }
            Site::Texel(place, channel) => effects.texels.get(&place).map(|texel| texel[channel].into()),
            Site::Output(number, output) => {
                effects.invocations.get(number)?.outputs.get(&output).map(|&word| word.into())
            }
            Site::Discarded(number) => Some(effects.invocations.get(number)?.discarded.into()),
        }
    }

    fn compares_as_float(&self) -> bool {
        self.bytes > 1 && (self.cell.error > 0.0 || self.cell.loose_bits)
    }

    fn admits(&self, found: u64) -> bool {
        let [expected_float, found_float] =
            [self.cell.bits, found].map(|bits| float_from_bits(bits, 8 * self.bytes as u32));
        let is_close = distance(expected_float, found_float) <= SLACK * f64::from(self.cell.error);
        let are_both_nan = expected_float.is_nan() && found_float.is_nan();
        found == self.cell.bits || self.compares_as_float() && (is_close || are_both_nan)
    }

    fn show(&self, bits: u64) -> String {
        match self.bytes {
            _ if !self.is_float && !self.compares_as_float() => format!("{bits} ({bits:#x})"),
            8 => format!("{:?} ({bits:#x})", f64::from_bits(bits)),
            bytes => format!("{:?} ({bits:#x})", float_from_bits(bits, 8 * bytes as u32) as f32),
        }
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let expected = &self.expected;
        match expected.site {
            Site::Buffer { slot: Some(slot), offset, .. } => write!(formatter, "byte {offset} of {slot}")?,
            Site::Buffer { buffer, offset, .. } => {
                write!(formatter, "address {:#x}", buffer.address() + offset as u64)?
            }
            Site::Texel(TexelPlace { image, coordinates, layer, .. }, channel) => {
                write!(formatter, "channel {channel} of texel {coordinates:?} in layer {layer} of {image}")?;
            }
            Site::Output(number, output) => write!(formatter, "{output} of invocation {number}")?,
            Site::Discarded(number) => {
                let negation = if expected.cell.bits == 0 { " not" } else { "" };
                return write!(formatter, "invocation {number} should{negation} be discarded");
            }
        }
        if expected.bytes == 0 {
            return write!(formatter, " should not be written");
        }
        let found = self.found.map_or_else(|| "undefined".to_owned(), |found| expected.show(found));
        write!(formatter, " is {found}, and should be {}", expected.show(expected.cell.bits))?;
        let bound = SLACK * f64::from(expected.cell.error);
        if bound > 0.0 { write!(formatter, " within {bound:.1e}") } else { Ok(()) }
    }
}
