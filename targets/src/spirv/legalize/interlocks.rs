//! DXC locks around each access to a rasteriser-ordered view, but an invocation may lock only once. So one
//! critical section, outside all control flow, comes to span them all.

use bumpalo::Bump;
use bumpalo::collections::Vec;
use shoal_components::{BlockId, Failure, FlowIr, FunctionId, InstId, Op};
use spirv::Op as Spv;

use super::stays_illegal;
use crate::spirv::source_line::locate;

const BEGIN: u32 = Spv::BeginInvocationInterlockEXT as u32;
const END: u32 = Spv::EndInvocationInterlockEXT as u32;

pub fn place(ir: &mut FlowIr, bump: &Bump) -> Result<(), Failure> {
    for function in ir.function_ids() {
        let is_lock =
            |&inst: &InstId| ir.op(inst) == Op::Opaque && [BEGIN, END].contains(&ir.immediate(inst));
        let locks = Vec::from_iter_in(ir.insts_of(function).filter(is_lock), bump);
        let (Some(&first), Some(&last)) = (locks.first(), locks.last()) else { continue };
        if !ir.functions[function].is_entry_point {
            return Err(locate(
                ir,
                first,
                stays_illegal("a function that is not inlined takes the interlock"),
            ));
        }
        span(ir, function, [first, last], bump);
        locks.iter().for_each(|&lock| ir.remove(lock));
    }
    Ok(())
}

/// The blocks that run exactly once, unless the invocation ends early.
fn spine<'i>(ir: &'i FlowIr, function: FunctionId) -> impl Iterator<Item = BlockId> + 'i {
    let next = |&block: &BlockId| ir.structure[block].merge.get().or_else(|| ir.successors(block).next());
    let blocks = std::iter::successors(Some(ir.functions[function].first_block), next);
    blocks.take_while(|&block| ir.flow[block].reachable).filter(|&block| !ir.structure[block].is_loop())
}

fn span(ir: &mut FlowIr, function: FunctionId, [first, last]: [InstId; 2], bump: &Bump) {
    let position = |inst| ir.flow[ir.block_of(inst)].index;
    let opening = spine(ir, function).take_while(|&block| ir.flow[block].index <= position(first)).last();
    let opening = opening.expect("the entry block comes first");
    let closing = spine(ir, function).find(|&block| ir.flow[block].index >= position(last));
    let begin = if opening == ir.block_of(first) { first } else { ir.terminator(opening) };
    let end = closing.and_then(|block| match block == ir.block_of(last) {
        true => Some(last),
        false => ir.insts(block).find(|&inst| ir.op(inst) != Op::Phi),
    });
    let inside = ir.flow[opening].index..closing.map_or(u32::MAX, |block| ir.flow[block].index);
    let blocks = ir.blocks_of(function).filter(|&block| inside.contains(&ir.flow[block].index));
    let exits =
        blocks.map(|block| ir.terminator(block)).filter(|&exit| matches!(ir.op(exit), Op::Return | Op::Kill));
    let ends = Vec::from_iter_in(exits.chain(end), bump);
    for (opcode, next) in [(BEGIN, begin)].into_iter().chain(ends.iter().map(|&next| (END, next))) {
        ir.insert_before(next);
        ir.emit_inst(Op::Opaque, opcode, None, &[]);
    }
}
