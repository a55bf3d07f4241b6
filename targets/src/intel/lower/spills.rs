//! Typed spills and reloads, through scratch block messages.
//!
//! Those messages mask a register by dwords, one for each lane. So a slot holds each lane's share as whole
//! dwords, and the slot's type and region say how to take them from, and put them back into, a register.
//! A store obeys the execution mask. A reload ignores it, and so lands in the staging registers first.

use shoal_components::registers::RegisterUse;
use shoal_components::{ColumnRef, EditIr, Placement, ValueId};
use shoal_systems::machine::spill_typing::{SpillCode, Transfer};

use super::{Group, Lowering, Spread, general, lower_in_place, masked, unmasked};
use crate::intel::isa::{Argument, Element, Instruction, Opcode};
use crate::intel::machine::{Kernel, WAVE};
use crate::intel::message;
use crate::intel::message::shared_function;

impl SpillCode for Kernel {
    fn transfer(
        &mut self,
        ir: &mut EditIr,
        placements: ColumnRef<ValueId, Placement>,
        _: &RegisterUse,
        transfer: Transfer,
    ) {
        lower_in_place(ir, placements, self, |lowering| lowering.access_slot(transfer));
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Direction {
    Store,
    Load,
}

impl Lowering<'_, '_> {
    fn access_slot(&mut self, Transfer { registers, index, slot, place }: Transfer) {
        let direction = if registers.is_written() { Direction::Load } else { Direction::Store };
        let (element, start) =
            (Element::unsigned(slot.element_bytes.into()), self.whole(registers).argument.address);
        if slot.written_type.register_class() == WAVE {
            return self.access_wave_slot(direction, general(start + 4 * index, element), place);
        }
        let pitch = element.bytes() * u32::from(slot.region.horizontal_stride);
        let (dwords, piece) = (pitch / 4, Element::unsigned(element.bytes().min(4)));
        let address = start + index / dwords * dwords * self.unit() + index % dwords * 4;
        self.access_lane_slot(direction, Spread::lanes(address, piece, pitch), place);
    }

    /// A wave register takes a whole hardware register of scratch.
    fn access_wave_slot(&mut self, direction: Direction, register: Argument, slot: u32) {
        let (staged, stores) = (self.stage(1), direction == Direction::Store);
        if stores {
            self.push(unmasked(Opcode::Mov, 8, Argument::strided(staged, Element::Ud, 4), &[register]));
        }
        self.push(Instruction {
            no_mask: true,
            ..scratch_block(direction, (0, 8), staged, self.layout.wave_slots + slot)
        });
        if !stores {
            self.push(unmasked(Opcode::Mov, 1, register, &[general(staged, Element::Ud)]));
        }
    }

    fn access_lane_slot(&mut self, direction: Direction, registers: Spread, slot: u32) {
        let stores = direction == Direction::Store;
        let is_direct = stores && registers.pitch == 4;
        let dwords = if is_direct { registers.argument.address } else { self.stage(self.layout.width / 8) };
        let staged = Spread::lanes(dwords, registers.argument.element, 4);
        if stores && !is_direct {
            self.mov(staged, registers);
        }
        for group in self.groups(16) {
            let offset = (slot * self.layout.width + group.0) / 8;
            self.push(scratch_block(direction, group, dwords + 4 * group.0, offset));
        }
        if !stores {
            self.mov(registers, staged);
        }
    }
}

fn scratch_block(direction: Direction, group: Group, address: u32, offset: u32) -> Instruction {
    let stores = direction == Direction::Store;
    let (registers, block, header) = (group.1 / 8, general(address, Element::Ud), general(0, Element::Ud));
    let mut send = match stores {
        true => masked(Opcode::Sends, group, Argument::null(Element::Ud), &[header, block]),
        false => masked(Opcode::Send, group, block, &[header]),
    };
    let (sent, received) = if stores { (registers, 0) } else { (0, registers) };
    send.no_mask = !stores;
    send.envelope.shared_function = shared_function::DATA_CACHE_0;
    send.envelope.extended_length = sent as u8;
    send.envelope.descriptor =
        Some(message::scratch_block(stores, registers, offset) | message::lengths(1, received));
    send
}
