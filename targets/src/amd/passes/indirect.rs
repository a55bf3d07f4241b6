//! An indexed read or write is one move: in a bracket on Vega, and relative to M0 on RDNA. Its operands are the destination, the source,
//! a scalar index that is in range, and M0.

use shoal_components::{ColumnRef, EditIr, InstId, Op, Placement, ValueId};
use shoal_systems::machine::indirect_expansion::IndirectCode;

use super::Linkage;
use crate::amd::chips::{Generation, Wave};
use crate::amd::isa::field;
use crate::amd::isa::opcodes::*;

impl IndirectCode for Linkage {
    /// The bracket's first instruction lists every register that it touches, so that its waits go ahead of it.
    fn expand(&mut self, ir: &mut EditIr, _: ColumnRef<ValueId, Placement>, access: InstId) {
        let [to, from, index, m0] = [0, 1, 2, 3].map(|position| ir.operand(access, position));
        if Wave::of(ir).is_since(Generation::Rdna2) {
            ir.emit_inst(s_mov_b32, 0, None, &[m0, index]);
            ir.emit_inst(
                if ir.op(access) == Op::IndirectRead { v_movrels_b32 } else { v_movreld_b32 },
                0,
                None,
                &[to, from],
            );
            return;
        }
        let indexed =
            if ir.op(access) == Op::IndirectRead { field::INDEX_SOURCE } else { field::INDEX_DESTINATION };
        ir.emit_inst(s_set_gpr_idx_on, indexed, None, &[index, m0, to, from]);
        ir.emit_inst(v_mov_b32, 0, None, &[to.part(0, 1), from.part(0, 1)]);
        ir.emit_inst(s_set_gpr_idx_off, 0, None, &[]);
    }
}
