//! Builds choices and loops at the cursor, which stands ahead of an instruction.
//!
//! Each moves the rest of its block, so a pass that builds many goes through a block backwards.

use shoal_components::{BlockId, Cursor, FlowIr, InstId, Op, Structure, ValueId};

use super::edit::{jump, terminate};

/// Moves all but the phis out of a loop header, which cannot head another construct as well.
pub fn leave_loop_header(ir: &mut FlowIr, header: BlockId) -> BlockId {
    let first = ir.insts(header).find(|&inst| ir.op(inst) != Op::Phi).expect("a block ends in a terminator");
    let rest = ir.split_block(first);
    jump(ir, header, rest);
    if ir.structure[header].continue_target == header {
        ir.structure[header].continue_target = rest;
    }
    rest
}

/// Puts the cursor ahead of an instruction, where a construct can start.
pub fn open_before(ir: &mut FlowIr, inst: InstId) {
    if ir.structure[ir.block_of(inst)].is_loop() {
        leave_loop_header(ir, ir.block_of(inst));
    }
    ir.insert_before(inst);
}

/// Gives the new block a jump to `next`, and puts the cursor ahead of that.
fn enter(ir: &mut FlowIr, block: BlockId, next: BlockId, outer: Cursor) {
    jump(ir, block, next);
    ir.cursor = Cursor { block, before: ir.terminator(block), ..outer };
}

/// Returns what each arm returns, with its last block.
pub fn choose<'a, R>(
    ir: &mut FlowIr<'a>,
    condition: ValueId,
    then: impl FnOnce(&mut FlowIr<'a>) -> R,
    otherwise: impl FnOnce(&mut FlowIr<'a>) -> R,
) -> [(R, BlockId); 2] {
    let outer = ir.cursor;
    let merge = ir.split_block(outer.before);
    let [second, first] = [(); 2].map(|()| ir.add_block_after(outer.block));
    terminate(ir, outer.block, Op::BranchIf, &[condition.into(), first.into(), second.into()]);
    ir.structure[outer.block] = Structure { merge, ..Structure::default() };
    enter(ir, first, merge, outer);
    let first = (then(ir), ir.cursor.block);
    enter(ir, second, merge, outer);
    let second = (otherwise(ir), ir.cursor.block);
    ir.cursor = Cursor { block: merge, ..outer };
    [first, second]
}

pub fn when<'a>(ir: &mut FlowIr<'a>, condition: ValueId, then: impl FnOnce(&mut FlowIr<'a>)) {
    choose(ir, condition, then, |_| {});
}

/// Runs `body` until it returns false.
pub fn repeat<'a>(ir: &mut FlowIr<'a>, body: impl FnOnce(&mut FlowIr<'a>) -> ValueId) {
    let outer = ir.cursor;
    let merge = ir.split_block(outer.before);
    let [continue_target, first, header] = [(); 3].map(|()| ir.add_block_after(outer.block));
    jump(ir, outer.block, header);
    jump(ir, header, first);
    ir.structure[header] = Structure { merge, continue_target, ..Structure::default() };
    enter(ir, first, continue_target, outer);
    let again = body(ir);
    terminate(ir, continue_target, Op::BranchIf, &[again.into(), header.into(), merge.into()]);
    ir.cursor = Cursor { block: merge, ..outer };
}
