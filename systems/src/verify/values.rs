//! Each instruction stands where it may, phis match their predecessors, and definitions dominate uses.

use bumpalo::Bump;
use bumpalo::collections::Vec;
use shoal_components::{
    BlockId, Column, Definition, Dominance, FlowIr, FunctionId, InstId, Kind, Op, OperandId, Traits, ValueId,
    class,
};

use super::declarations::UnsizedTypes;
use super::{Place, Verdict, phase, signatures};

/// Where a value may be read: the blocks whose dominator preorder numbers lie in this range.
#[derive(Clone, Copy)]
struct Scope {
    first: u32,
    count: u32,
}

impl Scope {
    const EVERYWHERE: Self = Self { first: 0, count: u32::MAX };
    const NOWHERE: Self = Self { first: 0, count: 0 };

    #[inline]
    fn contains(self, preorder: u32) -> bool {
        preorder.wrapping_sub(self.first) < self.count
    }
}

pub struct Values<'b> {
    unsized_types: UnsizedTypes<'b>,
    /// A value gets its scope when the walk passes its definition.
    scopes: Column<'b, ValueId, Scope>,
    /// Added to preorder numbers, so that no two functions share one.
    base: u32,
    /// The last phi that is yet to name each block.
    awaited_by: Column<'b, BlockId, InstId>,
    pub calls: Vec<'b, InstId>,
    pub fragment_only: Vec<'b, InstId>,
}

impl<'b> Values<'b> {
    pub fn new(ir: &FlowIr, unsized_types: UnsizedTypes<'b>, bump: &'b Bump) -> Self {
        let scope = |definition: &Definition| match definition {
            Definition::Inst(_) => Scope::NOWHERE,
            _ => Scope::EVERYWHERE,
        };
        let definitions = &ir.definition.rows[..ir.count(Kind::Value)];
        Self {
            unsized_types,
            scopes: Column::new(bump.alloc_slice_fill_iter(definitions.iter().map(scope))),
            base: 0,
            awaited_by: ir.table(bump, InstId::NONE),
            calls: Vec::new_in(bump),
            fragment_only: Vec::new_in(bump),
        }
    }

    pub fn check_globals(&mut self, ir: &FlowIr) -> Verdict {
        let operations = (0..).map(InstId).zip(&ir.operation.rows[..ir.count(Kind::Inst)]);
        for (composite, _) in operations.filter(|(_, operation)| operation.op == Op::Composite) {
            self.check_global(ir, composite)?;
        }
        for inst in ir.globals() {
            let is_global = ir.op(inst) == Op::Variable || ir.op(inst).is_in(class::UNKNOWN_GLOBAL);
            Place::Inst(inst).require(is_global, "an instruction stands outside a function")?;
            self.check_global(ir, inst)?;
            if ir.op(inst) == Op::Variable {
                super::interface::check_variable(ir, inst)?;
            }
        }
        Ok(())
    }

    fn check_global(&mut self, ir: &FlowIr, inst: InstId) -> Verdict {
        let may_look_ahead = matches!(ir.op(inst), Op::Debug | Op::Opaque);
        let is_ordered = may_look_ahead || ir.arguments(inst).all(|value| self.scopes[value].contains(0));
        Place::Inst(inst).require(is_ordered, "a global reads a value that is not defined before it")?;
        signatures::check(ir, inst, FunctionId::NONE, self.unsized_types)?;
        self.define(ir, inst, Scope::EVERYWHERE);
        Ok(())
    }

    /// Passes drop debug information freely, so its results are in scope for no code.
    #[inline]
    fn define(&mut self, ir: &FlowIr, inst: InstId, scope: Scope) {
        if let Some(result) = ir.result(inst).get().filter(|_| ir.op(inst) != Op::Debug) {
            self.scopes[result] = scope;
        }
    }

    /// Needs [`Analyses::DOMINANCE`].
    pub fn check_function(&mut self, ir: &mut FlowIr, function: FunctionId) -> Verdict {
        let mut blocks = ir.walk_blocks(function);
        while let Some(block) = blocks.next(ir) {
            self.check_block(ir, function, block)?;
        }
        let mut blocks = ir.walk_blocks(function);
        while let Some(block) = blocks.next(ir) {
            let mut insts = ir.walk(block);
            while let Some(phi) = insts.next(ir).filter(|&inst| ir.op(inst) == Op::Phi) {
                self.check_phi(ir, block, phi)?;
            }
        }
        self.base += ir.flow[ir.functions[function].last_block].index + 1;
        Ok(())
    }

    #[inline(never)]
    fn check_block(&mut self, ir: &mut FlowIr, function: FunctionId, block: BlockId) -> Verdict {
        let Dominance { preorder, subtree, .. } = ir.dominance[block];
        let scope = Scope { first: self.base + preorder, count: subtree };
        let mut insts = ir.walk(block);
        while let Some(inst) = insts.next(ir) {
            let op = ir.op(inst);
            if op <= Op::IsHelper || op.is(Traits::DERIVATIVE) {
                self.check_position(ir, block, inst)?;
            }
            let (mut marks, mut is_distant) = (0, false);
            for operand in ir.operands(inst) {
                marks |= operand.modifiers.bits() | operand.offset | operand.width;
                if operand.is_value() && !self.is_in_scope(operand.value(), scope.first) {
                    is_distant = true;
                }
            }
            if is_distant && op != Op::Phi {
                self.check_distant_uses(ir, inst, block, scope.first)?;
            }
            signatures::check_inline(ir, inst, function, self.unsized_types)?;
            phase::check(ir, inst, marks != 0)?;
            self.define(ir, inst, scope);
        }
        Ok(())
    }

    #[cold]
    fn check_distant_uses(&self, ir: &mut FlowIr, inst: InstId, block: BlockId, preorder: u32) -> Verdict {
        for id in ir.operand_ids(inst) {
            if ir.operand_rows[id].as_value().is_some_and(|value| !self.is_in_scope(value, preorder)) {
                self.check_distant_use(ir, inst, id, block)?;
            }
        }
        Ok(())
    }

    #[inline]
    fn is_in_scope(&self, value: ValueId, preorder: u32) -> bool {
        self.scopes.get(value).is_none_or(|scope| scope.contains(preorder))
    }

    /// A use in `block` that its definition does not dominate.
    #[cold]
    fn check_distant_use(&self, ir: &mut FlowIr, inst: InstId, id: OperandId, block: BlockId) -> Verdict {
        if ir.op(inst) == Op::Debug {
            return Ok(());
        }
        Place::Inst(inst)
            .require(!ir.flow[block].reachable, "a value is read where it may not be defined")?;
        let value = ir.operand_rows[id].value();
        let scope = self.scopes[value];
        let is_earlier = scope.count != 0 && scope.first >= self.base;
        if !is_earlier {
            ir.operand_rows[id].payload = ir.undef(ir.ty(value)).0;
        }
        Ok(())
    }

    #[inline(always)]
    fn check_position(&mut self, ir: &FlowIr, block: BlockId, inst: InstId) -> Verdict {
        let (place, op) = (Place::Inst(inst), ir.op(inst));
        let follows_its_like = ir.links[inst].previous.get().is_none_or(|previous| ir.op(previous) == op);
        let is_entry_block = ir.flow[block].index == 0;
        let kills = matches!(op, Op::Kill | Op::KillIf | Op::Demote | Op::DemoteIf);
        if kills || matches!(op, Op::IsHelper | Op::InterpolateAt) || op.is_in(class::INTERPOLATION) {
            self.fragment_only.push(inst);
        }
        if op == Op::Call {
            self.calls.push(inst);
        }
        let (holds, otherwise) = match op {
            Op::Nop | Op::Composite | Op::Specialized => {
                return place.fault(format!("`{op:?}` stands in a function"));
            }
            Op::Parameter => (is_entry_block && follows_its_like, "a parameter does not come first"),
            Op::Variable => (is_entry_block, "a variable stands outside its function's first block"),
            Op::Phi => (!is_entry_block && follows_its_like, "a phi does not open a later block"),
            _ if !op.is(Traits::TERMINATOR) => return Ok(()),
            _ => (inst == ir.terminator(block), "a terminator stands in the middle of a block"),
        };
        place.require(holds, otherwise)
    }

    fn check_phi(&mut self, ir: &mut FlowIr, block: BlockId, phi: InstId) -> Verdict {
        const MISMATCH: &str = "a phi does not name each predecessor once";
        let place = Place::Inst(phi);
        place.require(ir.operands(phi).len() == 2 * ir.predecessors(block).len(), MISMATCH)?;
        ir.predecessors(block).for_each(|predecessor| self.awaited_by[predecessor] = phi);
        for id in ir.operand_ids(phi).step_by(2) {
            let from = ir.operand_rows[OperandId(id.0 + 1)].block();
            place.require(std::mem::take(&mut self.awaited_by[from]) == phi, MISMATCH)?;
            if !self.is_in_scope(ir.operand_rows[id].value(), self.base + ir.dominance[from].preorder) {
                self.check_distant_use(ir, phi, id, from)?;
            }
        }
        Ok(())
    }
}
