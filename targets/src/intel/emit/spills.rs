//! Typed spills and reloads, through scratch block messages.
//!
//! Those messages mask a register by dwords, one for each lane. So a slot holds each lane's share as whole
//! dwords, and the slot's type and region say how to take them from, and put them back into, a register.
//! A store obeys the execution mask. A reload ignores it, and so lands in the staging registers first.

use super::*;
use crate::intel::message::{self, shared_function};

impl Emitter<'_, '_, '_> {
    pub(super) fn access_slot(&mut self, operation: Operation, operands: &[Operand]) {
        let (slot, stores) = (self.slots[SlotId(operation.immediate)], operation.op == Op::Spill);
        let first = slot.offset + operands[1].payload;
        let element = Element::unsigned(file::element_bytes(slot.written_type.register_file()));
        let pitch = element.bytes() * u32::from(slot.region.horizontal_stride);
        let start = self.whole(operands[0]).argument.address;
        for register in 0..u32::from(operands[0].width) {
            if slot.written_type.register_file() == file::WAVE {
                self.access_wave_slot(stores, general(start + 4 * register, element), first + register);
                continue;
            }
            let (dwords, piece) = (pitch / 4, Element::unsigned(element.bytes().min(4)));
            let address = start + register / dwords * dwords * self.unit() + register % dwords * 4;
            self.access_lane_slot(stores, Spread::lanes(address, piece, pitch), first + register);
        }
    }

    /// A wave register takes a whole hardware register of scratch.
    fn access_wave_slot(&mut self, stores: bool, register: Argument, slot: u32) {
        let staged = self.stage(1);
        if stores {
            self.push(unmasked(Opcode::Mov, 8, Argument::strided(staged, Element::Ud, 4), &[register]));
        }
        self.scratch_block(stores, true, (0, 8), staged, self.layout.wave_slots + slot);
        if !stores {
            self.push(unmasked(Opcode::Mov, 1, register, &[general(staged, Element::Ud)]));
        }
    }

    fn access_lane_slot(&mut self, stores: bool, registers: Spread, slot: u32) {
        let is_direct = stores && registers.pitch == 4;
        let dwords = if is_direct { registers.argument.address } else { self.stage(self.layout.width / 8) };
        let staged = Spread::lanes(dwords, registers.argument.element, 4);
        if stores && !is_direct {
            self.mov(staged, registers);
        }
        for group in self.groups(16) {
            let offset = (slot * self.layout.width + group.0) / 8;
            self.scratch_block(stores, !stores, group, dwords + 4 * group.0, offset);
        }
        if !stores {
            self.mov(registers, staged);
        }
    }

    fn scratch_block(&mut self, stores: bool, no_mask: bool, group: Group, address: u32, offset: u32) {
        let (registers, block, header) =
            (group.1 / 8, general(address, Element::Ud), general(0, Element::Ud));
        let mut send = match stores {
            true => masked(Opcode::Sends, group, Argument::null(Element::Ud), &[header, block]),
            false => masked(Opcode::Send, group, block, &[header]),
        };
        let (sent, received) = if stores { (registers, 0) } else { (0, registers) };
        send.no_mask = no_mask;
        send.envelope.shared_function = shared_function::DATA_CACHE_0;
        send.envelope.extended_length = sent as u8;
        send.envelope.descriptor =
            Some(message::scratch_block(stores, registers, offset) | message::lengths(1, received));
        self.push(send);
    }
}
