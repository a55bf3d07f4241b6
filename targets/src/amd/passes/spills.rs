//! Scalars spill to lanes of a vector register, whatever EXEC holds; vectors go to scratch, under EXEC.
//! Every value is written in whole dwords, so halves, pairs, tuples and masks all move alike.

use shoal_components::registers::RegisterUse;
use shoal_components::{ColumnRef, EditIr, Placement, ValueId};
use shoal_systems::machine::spill_typing::{SpillCode, Transfer};

use super::Linkage;
use crate::amd::abi::Arguments;
use crate::amd::chips::{Generation, Wave};
use crate::amd::isa::field;
use crate::amd::isa::opcodes::*;
use crate::amd::isa::operands::{
    DIRECT_SLOTS, OFF, SCALAR_FILE, VECTOR_FILE, modified, register, whole_wave, word,
};

impl SpillCode for Linkage {
    fn transfer(
        &mut self,
        ir: &mut EditIr,
        _: ColumnRef<ValueId, Placement>,
        usage: &RegisterUse,
        transfer: Transfer,
    ) {
        let (own, place, lanes) =
            (transfer.registers.part(transfer.index, 1), transfer.place, ir.wave_size());
        if ir.class_of(transfer.slot.written_type).file == SCALAR_FILE {
            let (holder, lane) =
                (whole_wave(usage.files[VECTOR_FILE].withheld + place / lanes, 1), word(place % lanes));
            match own.is_written() {
                true => ir.emit_inst(v_readlane_b32, 0, None, &[own, holder, lane]),
                false => ir.emit_inst(v_writelane_b32, 0, None, &[modified(holder), own, lane]),
            };
            return;
        }
        let (mut address, immediate) = (OFF, place % DIRECT_SLOTS * 4);
        if place >= DIRECT_SLOTS {
            address = whole_wave(usage.reserved(ir, VECTOR_FILE) - 1, 1);
            ir.emit_inst(v_mov_b32, 0, None, &[address.written(), word(place * 4 - immediate)]);
        }
        let generation = Wave::of(ir).chip.generation;
        let [descriptor, offset] = Arguments::of(generation, ir.shader.stage).ring.map(u32::from);
        let in_buffer = [own, address, register(descriptor, 4), register(offset, 1)];
        let flags = if address == OFF { 0 } else { field::BUFFER_OFFEN };
        match (generation, own.is_written()) {
            (Generation::Rdna3, true) => {
                ir.emit_inst(scratch_load_dword, immediate, None, &[own, address, OFF, OFF])
            }
            (Generation::Rdna3, false) => {
                ir.emit_inst(scratch_store_dword, immediate, None, &[OFF, address, own, OFF])
            }
            (_, true) => ir.emit_inst(buffer_load_dword, immediate | flags, None, &in_buffer),
            (_, false) => ir.emit_inst(buffer_store_dword, immediate | flags, None, &in_buffer),
        };
    }
}
