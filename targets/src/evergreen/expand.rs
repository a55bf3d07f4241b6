//! Spills, reloads and indexed registers, as instructions with their registers.

use shoal_components::registers::RegisterUse;
use shoal_components::{ColumnRef, EditIr, InstId, Op, Operand, Placement, ValueId};
use shoal_systems::machine::indirect_expansion::IndirectCode;
use shoal_systems::machine::spill_typing::{SpillCode, Transfer};

use super::isa::CHANNELS;
use super::isa::opcodes::Opcode;
use super::machine::{Fixed, Kernel, Pseudo, STAGING_REGISTER};

/// Four slots share a vector of scratch. A store cannot swizzle, so it goes by way of its slot's channel.
impl SpillCode for Kernel {
    fn transfer(
        &mut self,
        ir: &mut EditIr,
        _: ColumnRef<ValueId, Placement>,
        _: &RegisterUse,
        Transfer { registers, index, place, .. }: Transfer,
    ) {
        let register = registers.part(index, 1);
        if registers.is_written() {
            ir.emit_inst(Pseudo::ReadSlot.into(), place, None, &[register]);
        } else {
            let staged =
                Operand::from(Fixed::Channel((STAGING_REGISTER * CHANNELS + place % CHANNELS) as u16));
            ir.emit_inst(Opcode::MOV.into(), 0, None, &[staged.written(), register]);
            ir.emit_inst(Pseudo::WriteSlot.into(), place, None, &[staged]);
        }
    }
}

/// The address register counts whole registers, so an access moves four elements.
impl IndirectCode for Kernel {
    fn expand(&mut self, ir: &mut EditIr, placements: ColumnRef<ValueId, Placement>, access: InstId) {
        let reads = ir.op(access) == Op::IndirectRead;
        let [array, row, four] = if reads { [1, 2, 0] } else { [0, 1, 2] }.map(|at| ir.operand(access, at));
        let first = placements[array.value()].register + u16::from(array.offset);
        ir.emit_inst(Opcode::MOVA_INT.into(), 1, None, &[row]);
        for channel in 0..CHANNELS {
            let relative = Fixed::Relative(first + channel as u16).into();
            let (indexed, direct) = (Operand { width: array.width / 4, ..relative }, four.part(channel, 1));
            let operands = if reads { [direct.written(), indexed] } else { [indexed.written(), direct] };
            ir.emit_inst(Opcode::MOV.into(), 2, None, &operands);
        }
    }
}
