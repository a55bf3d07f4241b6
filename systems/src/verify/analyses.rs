//! The analyses that a pass leaves marked as valid agree with fresh ones.

use bumpalo::Bump;
use shoal_components::{
    Analyses, Block, BlockId, Column, Dominance, Flow, FlowIr, Function, Handle, Kind, Operand, Signature,
    Windows,
};

use super::{Place, Verdict};

/// Everything that computing the analyses changes.
pub struct Claimed<'b> {
    windows: Windows,
    functions: &'b [Function],
    blocks: &'b [Block],
    flow: &'b [Flow],
    dominance: &'b [Dominance],
    signatures: &'b [Signature],
    operands: &'b [Operand],
}

impl<'b> Claimed<'b> {
    /// Marks every analysis as stale.
    pub fn set_aside(ir: &mut FlowIr, bump: &'b Bump) -> Self {
        fn saved<'b, H: Handle, T: Copy>(ir: &FlowIr, column: &Column<H, T>, bump: &'b Bump) -> &'b [T] {
            bump.alloc_slice_copy(&column.rows[..ir.count(H::KIND)])
        }
        let claimed = Self {
            windows: ir.windows,
            functions: saved(ir, &ir.functions, bump),
            blocks: saved(ir, &ir.blocks, bump),
            flow: saved(ir, &ir.flow, bump),
            dominance: saved(ir, &ir.dominance, bump),
            signatures: saved(ir, &ir.signature, bump),
            operands: saved(ir, &ir.operand_rows, bump),
        };
        ir.function_ids().for_each(|function| ir.invalidate(function));
        claimed
    }

    pub fn restore(&self, ir: &mut FlowIr) {
        fn put_back<H, T: Copy>(column: &mut Column<H, T>, rows: &[T]) {
            column.rows[..rows.len()].copy_from_slice(rows);
        }
        // An undef that the checks made stays interned, so it keeps its row.
        ir.windows.0[Kind::Operand as usize] = self.windows.0[Kind::Operand as usize];
        put_back(&mut ir.functions, self.functions);
        put_back(&mut ir.blocks, self.blocks);
        put_back(&mut ir.flow, self.flow);
        put_back(&mut ir.dominance, self.dominance);
        put_back(&mut ir.signature, self.signatures);
        put_back(&mut ir.operand_rows, self.operands);
    }

    /// `ir` holds the fresh analyses.
    pub fn compare(&self, ir: &FlowIr) -> Verdict {
        for function in self.functions.iter().filter(|function| function.valid.contains(Analyses::ORDER)) {
            let next = |block: &BlockId| self.blocks[block.index()].next.get();
            for (index, block) in (0..).zip(std::iter::successors(function.first_block.get(), next)) {
                let place = Place::Block(block);
                place
                    .require(self.has_order(ir, block, index), "the block order is stale but marked valid")?;
                let is_fresh = !function.valid.contains(Analyses::DOMINANCE) || self.has_dominance(ir, block);
                place.require(is_fresh, "dominance is stale but marked valid")?;
            }
        }
        Ok(())
    }

    /// Sibling arms may lie in either order.
    fn has_order(&self, ir: &FlowIr, block: BlockId, index: u32) -> bool {
        let (claimed, fresh) = (self.flow[block.index()], ir.flow[block]);
        let listed = self.operands.get(claimed.predecessors.range()).unwrap_or_default();
        let mut listed: Vec<_> = listed.iter().map(|operand| BlockId(operand.payload)).collect();
        let mut actual: Vec<_> = ir.predecessors(block).collect();
        let comes_first = |from: BlockId| self.flow[from.index()].index < index;
        let keeps_direction =
            actual.iter().all(|&from| comes_first(from) == (ir.flow[from].index < fresh.index));
        listed.sort_unstable();
        actual.sort_unstable();
        ir.blocks[block].function.is_some()
            && (claimed.index, claimed.reachable) == (index, fresh.reachable)
            && (claimed.loop_header, claimed.loop_depth) == (fresh.loop_header, fresh.loop_depth)
            && listed == actual
            && keeps_direction
    }

    fn has_dominance(&self, ir: &FlowIr, block: BlockId) -> bool {
        let (claimed, fresh) = (self.dominance[block.index()], ir.dominance[block]);
        (claimed.immediate, claimed.subtree) == (fresh.immediate, fresh.subtree)
    }
}
