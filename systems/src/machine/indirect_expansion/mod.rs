//! Indirect expansion: each indexed read or write of registers becomes the target's own sequence.
//!
//! Until here it is one instruction that names its whole array and all that it clobbers. It expands
//! after allocation and spilling, so that no copy or spill can land inside the sequence.

use bevy_ecs::component::{Component, Mutable};
use shoal_components::storage::{PerShader, Reads};
use shoal_components::view::EditCode;
use shoal_components::{ColumnRef, EditIr, InstId, Kind, Op, Placement, ValueId};

/// What a target keeps on a shader, and indexes registers with.
pub trait IndirectCode: Component<Mutability = Mutable> {
    /// Emits at the cursor what stands for an [`Op::IndirectRead`] or an [`Op::IndirectWrite`].
    fn expand(&mut self, ir: &mut EditIr, placements: ColumnRef<ValueId, Placement>, access: InstId);
}

pub fn indirect_expansion<T: IndirectCode>(
    mut code: EditCode,
    mut targets: PerShader<T>,
    placements: Reads<Placement>,
) {
    code.each_shader(|ir, _| {
        const ACCESSES: [Op; 2] = [Op::IndirectRead, Op::IndirectWrite];
        let rows = if ir.has_any(ACCESSES) { ir.count(Kind::Inst) as u32 } else { 0 };
        for access in (0..rows).map(InstId) {
            if ACCESSES.contains(&ir.op(access)) {
                ir.insert_before(access);
                targets.of(ir).expand(ir, placements.of(ir), access);
                ir.remove(access);
            }
        }
        Ok(())
    });
}
