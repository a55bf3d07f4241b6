//! The binding table, and the memories that untyped messages reach.

use shoal_systems::reference::environment::{BufferId, Slot, read_scalar, write_scalar};

use super::super::thread::Thread;
use super::{Message, SharedFunctions};
use crate::emulation::bits::{Tracked, low_mask};
use crate::emulation::fault::{Cause, Checked, FaultKind};
use crate::intel::abi::{self, Surface};

const STATELESS_NON_COHERENT: u32 = 253;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Space {
    /// One that is not bound has size 0.
    Buffer(Option<BufferId>),
    PushConstants,
    ConstantData,
    Shared,
    /// Stateless addresses of 32 bits, after this base is added.
    Scratch(u32),
    /// Stateless addresses of 64 bits.
    Device,
}

pub fn bad_address(detail: impl std::fmt::Display) -> Cause {
    FaultKind::BadAddress.because(detail)
}

pub fn bad_surface(index: usize, problem: &str) -> Cause {
    FaultKind::BadDescriptor.because(format_args!("binding table index {index} {problem}"))
}

pub fn require_alignment(address: u64, alignment: usize) -> Checked {
    if address.is_multiple_of(alignment as u64) {
        return Ok(());
    }
    Err(bad_address(format_args!("{address:#x} is not aligned to {alignment} bytes")))
}

impl SharedFunctions<'_> {
    pub(super) fn surface(&self, message: &Message) -> Checked<Surface> {
        let index = message.bits(0, 8);
        self.interface
            .surfaces
            .get(index)
            .copied()
            .ok_or_else(|| bad_surface(index, "is not in the interface"))
    }

    pub(super) fn buffer(&self, slot: Slot) -> Space {
        Space::Buffer(self.launch.buffers.get(&slot).copied())
    }

    pub(super) fn space(&self, message: &Message, address_size: usize) -> Checked<Space> {
        let (index, has_wide_addresses) = (message.bits(0, 8), address_size == 8);
        match index as u32 {
            abi::STATELESS | STATELESS_NON_COHERENT if has_wide_addresses => Ok(Space::Device),
            abi::STATELESS | STATELESS_NON_COHERENT if message.has_header() => {
                Ok(Space::Scratch(message.header(5, !0x3ff)?))
            }
            abi::STATELESS | STATELESS_NON_COHERENT => Ok(Space::Scratch(0)),
            _ if has_wide_addresses => Err(bad_surface(index, "is not stateless")),
            abi::SHARED_MEMORY => Ok(Space::Shared),
            _ => self.raw_space(self.surface(message)?).ok_or_else(|| bad_surface(index, "is no RAW buffer")),
        }
    }

    pub(super) fn raw_space(&self, surface: Surface) -> Option<Space> {
        match surface {
            Surface::Buffer(slot) => Some(self.buffer(slot)),
            Surface::PushConstants => Some(Space::PushConstants),
            Surface::ConstantData => Some(Space::ConstantData),
            _ => None,
        }
    }

    /// The contents of a surface.
    pub(super) fn bytes(&self, space: Space) -> &[u8] {
        match space {
            Space::Buffer(Some(buffer)) => self.effects.memory.bytes(buffer),
            Space::PushConstants => &self.push_constants,
            Space::ConstantData => &self.interface.constant_data,
            _ => &[],
        }
    }

    /// Turns an address into an offset, and the device's space into one buffer. Only surfaces check their own bounds.
    fn resolve(&self, thread: &Thread, space: Space, address: u64, size: usize) -> Checked<(Space, usize)> {
        let (found, name) = match space {
            Space::Device => {
                let found = self.effects.memory.locate(address, size);
                (found.map(|(buffer, offset)| (Space::Buffer(Some(buffer)), offset)), "every buffer")
            }
            Space::Scratch(base) => {
                let offset = (address as u32).wrapping_add(base).wrapping_sub(thread.scratch_base) as usize;
                (thread.scratch.holds(offset, size).then_some((space, offset)), "the thread's scratch")
            }
            Space::Shared => {
                let offset = address as usize;
                (
                    self.shared_memory.holds(offset, size).then_some((space, offset)),
                    "the declared shared memory",
                )
            }
            _ => return Ok((space, address as usize)),
        };
        found.ok_or_else(|| bad_address(format_args!("{size} bytes at {address:#x} lie outside {name}")))
    }

    pub(super) fn load(&self, thread: &Thread, space: Space, address: u64, size: usize) -> Checked<Tracked> {
        Ok(match self.resolve(thread, space, address, size)? {
            (Space::Shared, offset) => self.shared_memory.read(offset, size),
            (Space::Scratch(_), offset) => thread.scratch.read(offset, size),
            (space, offset) => Tracked::known(read_scalar(self.bytes(space), offset, size).unwrap_or(0)),
        })
    }

    /// Shared memory and scratch may hold undefined bits.
    pub(super) fn store(
        &mut self,
        thread: &mut Thread,
        space: Space,
        address: u64,
        size: usize,
        data: Tracked,
    ) -> Checked {
        match self.resolve(thread, space, address, size)? {
            (Space::Shared, offset) => self.shared_memory.write(offset, size, data),
            (Space::Scratch(_), offset) => thread.scratch.write(offset, size, data),
            (Space::Buffer(buffer), offset) => {
                let bits = data
                    .map(|bits| bits & low_mask(8 * size as u32))
                    .require(FaultKind::UndefinedData, "the stored data")?;
                if let Some(buffer) = buffer {
                    write_scalar(self.effects.memory.bytes_mut(buffer), offset, size, bits);
                }
            }
            _ => return Err(bad_address("the surface holds constants")),
        }
        Ok(())
    }
}
