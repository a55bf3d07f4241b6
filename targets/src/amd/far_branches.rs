//! A branch reaches 128 KiB. One that must go farther hops there, over islands in the code.

use shoal_components::*;

use super::opcodes::*;

/// Half of a branch's reach in words, which leaves room for the islands that are added on the way.
const HOP: u32 = 16_000;

/// `places` has each instruction and the word at which it starts; `far`, the positions in it of the
/// branches that do not reach, each with whether it leads forward.
pub fn add_islands(ir: &mut FlowIr, places: &[(InstId, u32)], far: &[(usize, bool)]) {
    for &(position, is_forward) in far {
        let (branch, start) = places[position];
        let wanted = if is_forward { start + HOP } else { start - HOP };
        let ahead = &places[places.partition_point(|place| place.1 < wanted)..];
        let Some(&(first, _)) = ahead.iter().find(|place| may_split_before(ir, place.0)) else { continue };
        let before = ir.block_of(first);
        let after = super::lower::split(ir, first);
        let island = ir.add_block_after(before);
        for (block, target) in [(before, after), (island, ir.operand(branch, 0).block())] {
            ir.insert_at_end(block);
            ir.emit_inst(s_branch, 0, None, &[target.into()]);
        }
        ir.operands_mut(branch)[0] = island.into();
    }
}

fn may_split_before(ir: &FlowIr, inst: InstId) -> bool {
    let previous = ir.links[inst].previous.get().map(|previous| ir.op(previous));
    ir.op(inst) != s_set_gpr_idx_off && !matches!(previous, Some(s_set_gpr_idx_on | s_getpc_b64))
}
