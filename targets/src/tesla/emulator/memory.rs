//! The spaces `c[]`, `g[]`, `s[]` and `l[]`.

use std::fmt::Display;

use shoal_systems::reference::environment::{BufferId, read_scalar, write_scalar};

use super::arithmetic::SIGN;
use super::control::bad_flow;
use super::execute::Machine;
use super::instruction::{Address, Integer, Location, Operand, Space};
use super::warp::Warp;
use crate::emulation::bits::{Tracked, low_mask};
use crate::emulation::fault::{Cause, Checked, FaultKind};
use crate::tesla::abi::{ProgramType, SHARED_HEADER_BYTES};

pub fn unbound(what: impl Display) -> Cause {
    FaultKind::BadDescriptor.because(format_args!("nothing is bound to {what}"))
}

impl Warp {
    pub fn address(&self, lane: usize, address: Address) -> Tracked {
        match address {
            Address::Register(number) => self.registers[number][lane],
            Address::Offset(number, offset) => {
                let base = self.addresses[number][lane];
                Tracked { value: (base.value + u64::from(offset)) & 0xffff, ..base }
            }
        }
    }
}

impl Machine<'_> {
    /// A slot that the launch lacks is an empty buffer.
    fn global_buffer(&self, number: usize) -> Checked<Option<BufferId>> {
        let slot = match &self.program.interface.program_type {
            ProgramType::Compute(compute) => compute.global_buffers.get(number),
            ProgramType::Fragment(_) => None,
        };
        Ok(self.launch.buffers.get(slot.ok_or_else(|| unbound(format_args!("g{number}[]")))?).copied())
    }

    /// The offset and the size of one scalar of an access, all of which is aligned and in range.
    fn locate(&self, warp: &Warp, lane: usize, location: Location) -> Checked<(usize, usize)> {
        let Location { space, address, integer, word } = location;
        let start = warp.address(lane, address).require(FaultKind::UndefinedAddress, "the address")? as usize;
        let size = integer.bits as usize / 8;
        let is_inside = match space {
            Space::Constant(_) => true,
            Space::Global(number) => self
                .global_buffer(number)?
                .is_some_and(|buffer| start + size <= self.effects.memory.bytes(buffer).len()),
            Space::Shared => self.shared.holds(start, size),
            Space::Local => warp.local[lane].holds(start, size),
        };
        let problem = match (start.is_multiple_of(size), is_inside) {
            (true, true) => return Ok((start + 4 * word as usize, size.min(4))),
            (false, _) => "misaligned",
            (_, false) => "out of range",
        };
        Err(FaultKind::BadAddress
            .because(format_args!("{size} bytes at {start:#x} of {space:?} are {problem} in lane {lane}")))
    }

    pub fn load(&self, warp: &Warp, lane: usize, location: Location) -> Checked<Tracked> {
        if matches!(location.space, Space::Constant(_)) && warp.address(lane, location.address).undefined != 0
        {
            return Ok(Tracked::NEVER_WRITTEN);
        }
        let (offset, size) = self.locate(warp, lane, location)?;
        let scalar = |bytes: &[u8]| Tracked::known(read_scalar(bytes, offset, size).unwrap_or(0));
        let data = match location.space {
            Space::Constant(number) => {
                scalar(self.constants.get(number).ok_or_else(|| unbound(format_args!("c{number}[]")))?)
            }
            Space::Global(number) => {
                scalar(self.global_buffer(number)?.map_or(&[], |buffer| self.effects.memory.bytes(buffer)))
            }
            Space::Shared => self.shared.read(offset, size),
            Space::Local => warp.local[lane].read(offset, size),
        };
        let integer = Integer { bits: 8 * size as u32, ..location.integer };
        Ok(data.map(|bits| integer.extend(bits) as u64 & low_mask(32)))
    }

    pub fn store(&mut self, warp: &mut Warp, lane: usize, location: Location, data: Tracked) -> Checked {
        let (offset, size) = self.locate(warp, lane, location)?;
        match location.space {
            Space::Global(number) => {
                let stored = data.map(|bits| bits & low_mask(8 * size as u32));
                let stored = stored.require(FaultKind::UndefinedData, "the stored value")?;
                if let Some(buffer) = self.global_buffer(number)? {
                    write_scalar(self.effects.memory.bytes_mut(buffer), offset, size, stored);
                }
            }
            Space::Local => warp.local[lane].write(offset, size, data),
            Space::Shared if offset >= SHARED_HEADER_BYTES as usize => self.shared.write(offset, size, data),
            space => {
                return Err(
                    FaultKind::BadAddress.because(format_args!("{offset:#x} of {space:?} is read-only"))
                );
            }
        }
        Ok(())
    }

    pub fn load_and_lock(
        &mut self,
        warp: &mut Warp,
        lane: usize,
        to: Operand,
        from: Location,
        flags: usize,
    ) -> Checked {
        let (offset, _) = self.locate(warp, lane, from)?;
        let (data, flag) = match self.locks.contains_key(&offset) {
            true => (Tracked::NEVER_WRITTEN, 0),
            false => (self.load(warp, lane, from)?, SIGN),
        };
        self.locks.entry(offset).or_insert(warp.first_invocation + lane);
        warp.flags[flags][lane] = Tracked::known(flag.into());
        self.write(warp, lane, to, data)
    }

    pub fn store_and_unlock(&mut self, warp: &mut Warp, lane: usize, to: Location, from: Operand) -> Checked {
        let (offset, _) = self.locate(warp, lane, to)?;
        if self.locks.remove(&offset) != Some(warp.first_invocation + lane) {
            return Err(bad_flow(format_args!("lane {lane} does not hold the lock of s[{offset:#x}]")));
        }
        self.store(warp, lane, to, self.read(warp, lane, from)?)
    }
}
