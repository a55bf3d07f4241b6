//! Exports, and writes to scratch and to random access targets.

use shoal_systems::reference::environment::{self as environment, TexelFormat, write_scalar};

use super::decode::{Output, cf};
use super::memory::{Device, bad_resource, dword, entry, texel_place};
use super::rules::{demand, legal};
use super::wave::{Destination, Receipt, UNDEFINED, Vector, Wave, defined, known, select, selects};
use crate::emulation::atomic::Atomic;
use crate::emulation::bits::{Tracked, field, flag, lanes};
use crate::emulation::fault::{Cause, Checked, FaultKind, unknown_opcode};
use crate::evergreen::abi::Resource;

const PIXEL: u32 = 0;
const DEPTH_TARGET: u32 = 61;
/// The bits of a write's type.
const INDEXED: u32 = 1;
const ACKNOWLEDGED: u32 = 2;
/// The bit of a RAT instruction that makes it return what was there.
const RETURNS: u32 = 32;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Access {
    Read,
    StoreTyped,
    StoreRaw,
    Update(Atomic),
}

impl Access {
    fn of(instruction: u32) -> Checked<Self> {
        use Atomic::*;
        const UPDATES: [Atomic; 10] =
            [Add, Subtract, SubtractFrom, SignedMin, UnsignedMin, SignedMax, UnsignedMax, And, Or, Xor];
        Ok(match (instruction, instruction & !RETURNS) {
            (1, _) => Self::StoreTyped,
            (2, _) => Self::StoreRaw,
            (32, _) => Self::Read,
            (34, _) => Self::Update(Exchange),
            (_, 4) => Self::Update(CompareExchange),
            (_, number @ 7..=16) => Self::Update(UPDATES[number as usize - 7]),
            _ => return Err(unknown_opcode("RAT", instruction)),
        })
    }

    /// What goes in each channel, if anything.
    fn apply(self, old: [u32; 4], data: Vector, mask: u32) -> Checked<[Option<u32>; 4]> {
        let (data, mask) = match self {
            Self::Read => (data, 0),
            Self::StoreTyped | Self::StoreRaw => (data, mask),
            Self::Update(atomic) => {
                let operands =
                    if atomic == Atomic::CompareExchange { [data[3], data[0]] } else { [data[0]; 2] };
                ([atomic.apply(known(old[0]), |index| operands[index], 32).0; 4], 1)
            }
        };
        let mut new = [None; 4];
        for channel in lanes(mask.into()) {
            new[channel] = Some(data[channel].require(FaultKind::UndefinedData, "the stored data")? as u32);
        }
        Ok(new)
    }
}

pub fn bad_export(problem: &str) -> Cause {
    FaultKind::BadExport.because(problem)
}

fn address(index: Tracked) -> Checked<u64> {
    index.require(FaultKind::UndefinedAddress, "the index")
}

impl Output {
    fn receipt(&self) -> Receipt {
        if self.mark == 1 && self.kind & ACKNOWLEDGED != 0 { Receipt::Requested } else { Receipt::Never }
    }
}

impl Device<'_> {
    pub fn output(&mut self, wave: &mut Wave, output: &Output) -> Checked {
        let running = if output.valid_pixel_mode == 1 { wave.active & wave.valid } else { wave.active };
        if matches!(output.opcode, cf::EXPORT | cf::EXPORT_DONE) {
            return self.export(wave, output, running);
        }
        legal(output.burst_count == 0, "a burst of writes is not modelled")?;
        match output.opcode {
            cf::MEM_SCRATCH => self.write_scratch(wave, output, running),
            cf::MEM_RAT | cf::MEM_RAT_CACHELESS => self.access_rat(wave, output, running),
            opcode => Err(unknown_opcode("CF", opcode)),
        }
    }

    fn export(&self, wave: &mut Wave, export: &Output, running: u64) -> Checked {
        let allowed = |condition, problem| demand(condition, FaultKind::BadExport, problem);
        allowed(
            self.fragments.is_some() && export.kind == PIXEL,
            "only a fragment shader exports, and only pixels",
        )?;
        allowed(!wave.has_finished_exports, "it follows EXPORT_DONE")?;
        allowed(wave.pushed.is_empty() && wave.loops.is_empty(), "it is within a branch or a loop")?;
        wave.has_finished_exports = export.opcode == cf::EXPORT_DONE;
        let chosen = selects(export.array_size);
        for step in 0..=export.burst_count {
            let target = export.array_base + step;
            let is_declared = target < self.interface.color_targets || target == 0 && chosen == [7; 4];
            allowed(is_declared || target == DEPTH_TARGET, "the interface has no such target")?;
            allowed(!flag(wave.exported, target), "the target is exported twice")?;
            wave.exported |= 1 << target;
            for (chosen, component) in chosen.into_iter().zip(0..).filter(|&(chosen, _)| chosen != 7) {
                let output = match (target, component) {
                    (DEPTH_TARGET, 0) => environment::Output::Depth,
                    (DEPTH_TARGET, 1) => environment::Output::Stencil,
                    (DEPTH_TARGET, 2) => environment::Output::SampleMask,
                    (DEPTH_TARGET, _) => continue,
                    (location, component) => environment::Output::Location { location, component },
                };
                for lane in lanes(running & wave.valid) {
                    let value =
                        select(&wave.vector(export.register + step, lane)?, chosen)?.and_then(defined);
                    wave.invocations[lane].outputs.extend(value.map(|value| (output, value)));
                }
            }
        }
        Ok(())
    }

    fn write_scratch(&self, wave: &mut Wave, write: &Output, running: u64) -> Checked {
        legal(write.element_size == 3, "an element of scratch has four dwords")?;
        for lane in lanes(running) {
            let index = if write.kind & INDEXED == 0 {
                known(0)
            } else {
                wave.vector(write.index_register, lane)?[0]
            };
            let vector = defined(index)
                .filter(|&index| index <= write.array_size)
                .map(|index| write.array_base + index);
            let Some(vector) = vector.filter(|&vector| vector < self.interface.scratch_vectors) else {
                let problem = "the index is undefined, or leads past the array or the declared scratch";
                demand(!flag(wave.valid, lane as u32), FaultKind::BadAddress, problem)?;
                continue;
            };
            let data = wave.vector(write.register, lane)?;
            let stored = wave.scratch.entry((lane, vector)).or_insert([UNDEFINED; 4]);
            lanes(write.component_mask.into()).for_each(|channel| stored[channel] = data[channel]);
            wave.in_flight.insert(Destination::Scratch(vector), write.receipt());
        }
        Ok(())
    }

    fn access_rat(&mut self, wave: &mut Wave, write: &Output, running: u64) -> Checked {
        let [id, instruction, index_mode] =
            [(0, 4), (4, 6), (11, 2)].map(|(first, width)| field(write.array_base.into(), first, width));
        let access = Access::of(instruction)?;
        legal(write.kind & INDEXED != 0, "a RAT needs an index")?;
        legal(
            (access == Access::StoreRaw) == (write.opcode == cf::MEM_RAT_CACHELESS),
            "only STORE_RAW is cacheless",
        )?;
        demand(
            access == Access::Read || running & !wave.valid == 0,
            FaultKind::BadExport,
            "a helper or a killed pixel writes memory",
        )?;
        for lane in lanes(running) {
            let rat = id.saturating_add(wave.index(index_mode)?).checked_sub(self.interface.color_targets);
            let rat = rat.ok_or_else(|| bad_resource("the RAT's number is a colour target's"))?;
            let resource = entry(&self.interface.rats, rat, "RAT")?;
            let data = wave.vector(write.register, lane)?;
            let old = match resource {
                Resource::Buffer(_) => self.access_buffer(wave, write, access, (resource, None), lane)?,
                Resource::TexelBuffer(slot) => {
                    self.access_buffer(wave, write, access, (resource, Some(self.texel_format(slot)?)), lane)?
                }
                _ => self.access_image(wave, write, access, resource, lane)?,
            };
            if instruction & RETURNS != 0 {
                let is_own = data[1] == known(wave.return_address(lane));
                demand(is_own, FaultKind::BadAddress, "y is not the lane's return address")?;
                wave.returned.insert((rat as usize, lane), old.map(known));
                wave.in_flight.insert(Destination::Returned(rat as usize), write.receipt());
            }
        }
        Ok(())
    }

    /// Gives what was there.
    fn access_buffer(
        &mut self,
        wave: &mut Wave,
        write: &Output,
        access: Access,
        (resource, format): (Resource, Option<TexelFormat>),
        lane: usize,
    ) -> Checked<[u32; 4]> {
        let channels = format.map_or(1, |format| format.channels);
        let mask = if access == Access::StoreRaw {
            write.component_mask
        } else {
            typed_mask(write, format, access)?
        };
        legal(access != Access::StoreRaw || format.is_none(), "a texel buffer takes no raw store")?;
        let start = 4 * channels * address(wave.vector(write.index_register, lane)?[0])? as usize;
        let bytes = self.bytes(resource, &self.effects.memory)?;
        let old = [0, 4, 8, 12].map(|offset| dword(bytes, start + offset));
        let new = access.apply(old, wave.vector(write.register, lane)?, mask)?;
        for (new, offset) in new.into_iter().zip((start..).step_by(4)) {
            if let Some((buffer, new)) = self.buffer(resource).zip(new) {
                write_scalar(self.effects.memory.bytes_mut(buffer), offset, 4, new.into());
                wave.in_flight.insert(Destination::Buffer(buffer, offset), write.receipt());
            }
        }
        Ok(format.map_or([old[0], 0, 0, 1], |format| format.complete(old)))
    }

    fn access_image(
        &mut self,
        wave: &Wave,
        write: &Output,
        access: Access,
        resource: Resource,
        lane: usize,
    ) -> Checked<[u32; 4]> {
        let (slot, image) = self.image(resource)?;
        legal(
            access != Access::StoreRaw && image.samples == 1,
            "a RAT's image takes typed accesses, and has one sample",
        )?;
        let place = texel_place(slot, image, &wave.vector(write.index_register, lane)?);
        let place = place.ok_or_else(|| {
            FaultKind::UndefinedAddress.because("a coordinate comes from something never written")
        })?;
        let old = image.read(&place, &self.effects.texels);
        let new = access.apply(
            old,
            wave.vector(write.register, lane)?,
            typed_mask(write, Some(image.format), access)?,
        )?;
        if access != Access::Read {
            image.write(
                place,
                [0, 1, 2, 3].map(|channel| new[channel].unwrap_or(old[channel])),
                &mut self.effects.texels,
            );
        }
        Ok(old)
    }
}

/// A typed store writes the channels of its format. A plain buffer has one.
fn typed_mask(write: &Output, format: Option<TexelFormat>, access: Access) -> Checked<u32> {
    let mask = (1 << format.map_or(1, |format| format.channels)) - 1;
    legal(
        access != Access::StoreTyped || write.component_mask & mask == mask,
        "the mask lacks a channel of the format",
    )?;
    Ok(mask)
}
