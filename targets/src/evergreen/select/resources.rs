//! The four tables of the interface, and the index registers that choose among their entries.

use shoal_components::{Failure, InstId, Operand};

use super::Selector;
use super::build::bits;
use crate::evergreen::abi::{self, Resource, Slot};
use crate::evergreen::isa::opcodes::Opcode;
use crate::evergreen::machine::{Fixed, Pseudo};
use crate::selection::Selected;
use crate::selection::tables::{Slots, enter};

/// What an instruction may be bound to.
#[derive(Clone, Copy)]
pub enum Binding {
    Own(Resource),
    /// With the index, unless it is constant.
    Descriptors(fn(Slot) -> Resource, Slots, Option<Operand>),
}

/// A place in a table, and the index register that adds to it, from 1.
#[derive(Clone, Copy, Default)]
pub struct Entry {
    pub number: u8,
    pub index_mode: u8,
}

impl Binding {
    fn resources(self) -> impl ExactSizeIterator<Item = Resource> + Clone {
        (0..if let Self::Descriptors(_, slots, _) = self { slots.count } else { 1 }).map(move |within| {
            match self {
                Self::Own(resource) => resource,
                Self::Descriptors(kind, slots, _) => kind(slots.slot(within)),
            }
        })
    }

    pub fn index(self) -> Option<Operand> {
        if let Self::Descriptors(_, _, index) = self { index } else { None }
    }
}

impl Selector<'_, '_> {
    /// The descriptors that an index may choose from, and that index kept in range.
    pub(super) fn slots(&mut self, variable: InstId, index: Operand) -> Selected<(Slots, Option<Operand>)> {
        let slots = Slots::of(self.ir, variable, bits(index))?;
        let last = Operand::literal(slots.count - 1);
        Ok((slots, (slots.count > 1).then(|| self.alu(Opcode::MIN_UINT, &[index, last]))))
    }

    fn entry(&mut self, number: u32, index: Option<Operand>, register: u8) -> Entry {
        index.into_iter().for_each(|index| _ = self.put(Pseudo::SetIndex, register.into(), &[index]));
        Entry { number: number as u8, index_mode: if index.is_some() { register } else { 0 } }
    }

    pub(super) fn resource(&mut self, binding: Binding) -> Selected<Entry> {
        let table = &mut self.kernel.interface.resources;
        let number = enter(table, binding.resources(), abi::MAX_RESOURCES, "buffers and images")?;
        Ok(self.entry(number, binding.index(), 1))
    }

    pub(super) fn rat(&mut self, binding: Binding) -> Selected<Entry> {
        let table = &mut self.kernel.interface.rats;
        let number = enter(table, binding.resources(), abi::MAX_RATS, "written buffers and images")?;
        Ok(self.entry(number, binding.index(), 1))
    }

    /// Where the RATs of a binding leave what they return. The index register is still set.
    pub(super) fn returns_of(&mut self, binding: Binding, rat: Entry) -> Selected<Entry> {
        let first = u32::from(rat.number);
        let run = (first..first + binding.resources().len() as u32).map(Resource::Returned);
        let number =
            enter(&mut self.kernel.interface.resources, run, abi::MAX_RESOURCES, "buffers and images")?;
        Ok(Entry { number: number as u8, ..rat })
    }

    pub(super) fn sampler(&mut self, variable: InstId, index: Operand) -> Selected<Entry> {
        let (slots, index) = self.slots(variable, index)?;
        let number = enter(&mut self.kernel.interface.samplers, slots.all(), abi::MAX_SAMPLERS, "samplers")?;
        Ok(self.entry(number, index, 2))
    }

    /// A dword as a source of ALU instructions, if the constant cache can reach it. One bank is kept for the root.
    pub(super) fn constant(&mut self, resource: Resource, offset: u32) -> Option<Operand> {
        let dword = u16::try_from(offset).ok().filter(|offset| offset % 4 == 0)? / 4;
        let table = &mut self.kernel.interface.constant_buffers;
        let is_last = resource == Resource::Root || table.contains(&Resource::Root);
        let limit = abi::MAX_CONSTANT_BUFFERS - u32::from(!is_last);
        let bank = enter(table, std::iter::once(resource), limit, "constant buffers").ok()? as u8;
        Some(Fixed::Constant { bank, dword }.into())
    }

    pub(super) fn root(&mut self, offset: u32) -> Selected<Operand> {
        self.constant(Resource::Root, offset).ok_or_else(|| Failure::internal("no bank is left for the root"))
    }
}
