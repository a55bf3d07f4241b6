//! Scalars spill to lanes of a vector register, whatever EXEC holds; vectors go to scratch, under EXEC.
//! Every value is written in whole dwords, so halves, pairs, tuples and masks all move alike.

use shoal_components::registers::RegisterUse;
use shoal_components::*;
use shoal_systems::machine::spill_typing::{SpillCode, Transfer};

use super::Linkage;
use crate::amd::abi::sgpr;
use crate::amd::isa::opcodes::*;
use crate::amd::isa::operands::*;
use crate::amd::isa::*;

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
        let (mut address, mut immediate) = (OFF, place % DIRECT_SLOTS * 4);
        if place >= DIRECT_SLOTS {
            address = whole_wave(usage.reserved(ir, VECTOR_FILE) - 1, 1);
            ir.emit_inst(v_mov_b32, 0, None, &[address.written(), word(place * 4 - immediate)]);
            immediate |= field::BUFFER_OFFEN;
        }
        let op = if own.is_written() { buffer_load_dword } else { buffer_store_dword };
        let offset = register(sgpr::scratch_offset(ir.shader.stage).into(), 1);
        ir.emit_inst(
            op,
            immediate,
            None,
            &[own, address, register(sgpr::SCRATCH_DESCRIPTOR.into(), 4), offset],
        );
    }
}
