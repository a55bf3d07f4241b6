//! Spill typing: each spill and reload becomes the target's own code, in the type of its slot.
//!
//! Needs allocated code. A slot gets the element size and region in which its value was written. A reload
//! uses those, whatever its reader's type is, so the odd words of a dword or the high half of a qword
//! come back where they were. Each register moves alone, so a partial write keeps the rest of the slot.

use bevy_ecs::component::{Component, Mutable};
use shoal_components::registers::RegisterUse;
use shoal_components::storage::{PerShader, Reads, Writes};
use shoal_components::view::EditCode;
use shoal_components::{ColumnRef, EditIr, InstId, Kind, Op, Operand, Placement, SlotId, SpillSlot, ValueId};

/// One register on its way to or from a slot.
#[derive(Clone, Copy)]
pub struct Transfer {
    /// All the registers of the spill, or, as a written operand, of the reload.
    pub registers: Operand,
    /// Which of them moves.
    pub index: u32,
    pub slot: SpillSlot,
    /// In registers, from the start of the file's spill area.
    pub place: u32,
}

/// What a target keeps on a shader, and spills with.
pub trait SpillCode: Component<Mutability = Mutable> {
    /// Emits at the cursor.
    fn transfer(
        &mut self,
        ir: &mut EditIr,
        placements: ColumnRef<ValueId, Placement>,
        usage: &RegisterUse,
        transfer: Transfer,
    );
}

pub fn spill_typing<T: SpillCode>(
    mut code: EditCode,
    mut targets: PerShader<T>,
    mut usage: PerShader<RegisterUse>,
    mut slots: Writes<SpillSlot>,
    placements: Reads<Placement>,
) {
    code.each_shader(|ir, _| {
        if ir.count(Kind::Slot) == 0 {
            return Ok(());
        }
        let (target, usage, slots) = (targets.of(ir), usage.of(ir), slots.of(ir));
        for slot in &mut slots.rows[..ir.count(Kind::Slot)] {
            let class = ir.class_of(slot.written_type);
            (slot.element_bytes, slot.region) = (class.element_bytes, class.region);
        }
        for inst in (0..ir.count(Kind::Inst) as u32).map(InstId) {
            let (Op::Spill | Op::Reload, &[registers, offset]) = (ir.op(inst), ir.operands(inst)) else {
                continue;
            };
            let slot = slots[SlotId(ir.immediate(inst))];
            ir.insert_before(inst);
            for index in 0..registers.width.into() {
                let transfer =
                    Transfer { registers, index, slot, place: slot.offset + offset.payload + index };
                target.transfer(ir, placements.of(ir), usage, transfer);
            }
            ir.remove(inst);
        }
        Ok(())
    });
}
