//! The registers that the allocator hands out, and the code for spills and for indexed registers.

use bevy_ecs::component::Component;
use shoal_components::registers::{RegisterClass, RegisterFile, RegisterUse, Spills};
use shoal_components::{ColumnRef, EditIr, InstId, Modifiers, Op, Operand, Placement, ValueId};
use shoal_systems::machine::indirect_expansion::IndirectCode;
use shoal_systems::machine::spill_typing::{SpillCode, Transfer};

use super::abi::Interface;
use super::isa::{Form, Opcode, Predicate, condition, register};

/// Only these have halves, and fit the fields of the short and the immediate encodings.
pub const MAX_REGISTERS: u32 = 64;
/// The words of all lanes in one multiprocessor.
pub const REGISTER_FILE: u32 = 16384;

pub const FILES: [RegisterFile; 1] =
    [RegisterFile { name: "vector", is_per_lane: true, alignment: 1, spills: Spills::ToMemory(u32::MAX) }];
pub const CLASSES: [RegisterClass; 1] = [RegisterClass::dwords("vector", 0)];

/// Operands count the registers behind the allocated ones from here. No lane keeps a value in those.
pub const FIRST_WITHHELD: u32 = MAX_REGISTERS;
/// How far a lane has yet to go past joins.
pub const DISTANCE: Operand = register(FIRST_WITHHELD);
/// What may be written while lanes that wait elsewhere are made active.
pub const QUAD_REGISTERS: Operand = Operand { width: 4, ..register(FIRST_WITHHELD + 1) };

/// Selection keeps conditions in the flag registers below this one, which serves within one operation.
pub const SPARE_FLAG: u8 = 3;

/// What selection learns of a shader, and emission completes.
#[derive(Component, Clone, Debug, Default)]
pub struct Linkage(pub Interface);

fn put(ir: &mut EditIr, opcode: Opcode, form: Form, operands: &[Operand]) {
    ir.emit_inst(opcode.into(), form.packed(), None, operands);
}

impl SpillCode for Linkage {
    fn transfer(
        &mut self,
        ir: &mut EditIr,
        _: ColumnRef<ValueId, Placement>,
        _: &RegisterUse,
        transfer: Transfer,
    ) {
        let (register, offset) =
            (transfer.registers.part(transfer.index, 1), Operand::literal(4 * transfer.place));
        if register.is_written() {
            put(ir, Opcode::LoadSpilled, Form::PLAIN, &[register, offset]);
        } else {
            put(ir, Opcode::StoreSpilled, Form::PLAIN, &[offset, register]);
        }
    }
}

/// No address register reaches the general ones, so each element takes a predicated move. The operands are the
/// result or the array, a temporary, the array or the new element, and a word with the bit of the index set.
impl IndirectCode for Linkage {
    fn expand(&mut self, ir: &mut EditIr, _: ColumnRef<ValueId, Placement>, access: InstId) {
        let [to, temporary, from, chosen] =
            [0, 1, 2, 3].map(|position| ir.operand(access, position).with_modifiers(Modifiers::empty()));
        let is_read = ir.op(access) == Op::IndirectRead;
        for element in 0..u32::from(to.width.max(from.width)) {
            if element % 4 == 0 {
                if element > 0 {
                    put(
                        ir,
                        Opcode::ShrUnsigned,
                        Form::PLAIN,
                        &[temporary.written(), chosen, Operand::literal(element)],
                    );
                }
                put(
                    ir,
                    Opcode::MovFlags,
                    Form::setting(SPARE_FLAG),
                    &[if element > 0 { temporary } else { chosen }],
                );
            }
            let (to, from) = if is_read { (to, from.part(element, 1)) } else { (to.part(element, 1), from) };
            // A read starts with the first element, so that its result is defined for any index.
            let guard = Predicate::new(SPARE_FLAG, condition::BITS[element as usize % 4]);
            let form = if is_read && element == 0 { Form::PLAIN } else { Form::under(guard) };
            put(ir, Opcode::Mov, form, &[to.written(), from]);
        }
    }
}
