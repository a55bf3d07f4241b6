//! Indirect expansion: each indexed read or write becomes an indexing bracket around one move.
//!
//! Needs lowered code, so that no copy or spill can land inside a bracket. The bracket's first
//! instruction lists every register that it touches, so that its waits go ahead of it.

use shoal_components::view::EditCode;
use shoal_components::*;

use super::opcodes::*;

pub const INDEX_SOURCE: u32 = 1;
pub const INDEX_DESTINATION: u32 = 8;

pub fn expand_indirect(mut code: EditCode) {
    code.each_shader(|ir, _| {
        if !ir.has_any([indirect_read, indirect_write]) {
            return Ok(());
        }
        for inst in (0..ir.count(Kind::Inst) as u32).map(InstId) {
            let indexed = match ir.op(inst) {
                indirect_read => INDEX_SOURCE,
                indirect_write => INDEX_DESTINATION,
                _ => continue,
            };
            let &[to, from, index, m0] = ir.operands(inst) else { continue };
            ir.insert_before(inst);
            ir.emit_inst(s_set_gpr_idx_on, indexed, None, &[index, m0, to, from]);
            ir.emit_inst(v_mov_b32, 0, None, &[to.part(0, 1), from.part(0, 1)]);
            ir.emit_inst(s_set_gpr_idx_off, 0, None, &[]);
            ir.remove(inst);
        }
        Ok(())
    });
}
