//! Puts callees' bodies in place of calls.
//!
//! Callers go first, so each instruction is copied once, from its original. A block's calls go last
//! to first, so each instruction moves to another block at most once.

use bumpalo::Bump;
use bumpalo::collections::Vec;
use shoal_components::job::Emit;
use shoal_components::{
    BlockId, Column, Flags, FlowIr, Function, FunctionId, InstId, Kind, Op, OperandId, OperandKind,
    Structure, Type, ValueId,
};

use super::call_graph::{CallGraph, Role};
use crate::passes::constructs::leave_loop_header;
use crate::passes::edit::{clone_mapped, link_local, pass_on_non_uniform};

pub struct Splicer<'b> {
    /// How many more calls of each inlined function there will be.
    copies_left: Column<'b, FunctionId, u64>,
    /// What each of the current callee's values and blocks is in the caller.
    values: Column<'b, ValueId, ValueId>,
    blocks: Column<'b, BlockId, BlockId>,
    /// Blocks of the caller that may hold calls.
    unvisited: Vec<'b, BlockId>,
    caller: FunctionId,
}

/// A body that is in the caller's blocks, but not yet connected. It ends in its only return.
#[derive(Clone, Copy)]
struct Body {
    entry: BlockId,
    exit: BlockId,
}

impl<'b> Splicer<'b> {
    pub fn new(ir: &FlowIr, graph: &CallGraph, bump: &'b Bump) -> Self {
        let copies = graph.nodes.rows.iter().map(|node| node.copies * u64::from(node.role == Role::Inlined));
        Self {
            copies_left: Column::new(bump.alloc_slice_fill_iter(copies)),
            values: Column::new(bump.alloc_slice_fill_with(ir.count(Kind::Value), |row| ValueId(row as u32))),
            blocks: ir.table(bump, BlockId::NONE),
            unvisited: Vec::new_in(bump),
            caller: FunctionId::NONE,
        }
    }

    pub fn inline_into(&mut self, ir: &mut FlowIr, caller: FunctionId) {
        self.caller = caller;
        self.unvisited.extend(ir.blocks_of(caller));
        while let Some(block) = self.unvisited.pop() {
            let mut inst = ir.body[block].last;
            while inst.is_some() {
                if ir.op(inst) == Op::Call && self.copies_left[ir.operand(inst, 0).function()] > 0 {
                    inst = self.inline_call(ir, inst);
                } else {
                    inst = ir.links[inst].previous;
                }
            }
        }
        ir.resolve_copies(caller);
        ir.invalidate(caller);
    }

    /// Returns the last instruction of the call's block that may still be a call.
    fn inline_call(&mut self, ir: &mut FlowIr, call: InstId) -> InstId {
        let callee = ir.operand(call, 0).function();
        let (head, is_straight) =
            (ir.block_of(call), ir.functions[callee].first_block == ir.functions[callee].last_block);
        if !is_straight && ir.structure[head].is_loop() {
            self.unvisited.push(leave_loop_header(ir, head));
            return InstId::NONE;
        }
        self.copies_left[callee] -= 1;
        let mut parameters = ir.walk(ir.functions[callee].first_block);
        for position in 1..ir.operands(call).len() {
            let parameter = parameters.next(ir).expect("a function has a parameter for each argument");
            pass_on_non_uniform(ir, parameter, ir.argument(call, position));
        }
        if ir.shader.has_debug_info || ir.options.emit == Emit::Profile {
            ir.each_inst(callee, |ir, inst| ir.origin[inst].call = call);
        }
        let body = match self.copies_left[callee] {
            0 => self.take_body(ir, call, callee),
            _ => self.clone_body(ir, call, callee),
        };
        let ret = ir.terminator(body.exit);
        let returned = ir.operands(ret).first().map(|operand| operand.value());
        ir.remove(ret);
        self.hoist_variables(ir, body.entry, call);
        let resume = if is_straight { splice_straight(ir, call, body) } else { self.splice(ir, call, body) };
        match returned.filter(|_| ir.result(call).is_some()) {
            Some(value) => {
                pass_on_non_uniform(ir, call, value);
                ir.replace(call, value);
            }
            None => ir.remove(call),
        }
        resume
    }

    /// The last call needs no copy.
    fn take_body(&mut self, ir: &mut FlowIr, call: InstId, callee: FunctionId) -> Body {
        let Function { first_block: entry, last_block: exit, .. } = ir.functions[callee];
        for position in 1..ir.operands(call).len() {
            ir.replace(ir.body[entry].first, ir.argument(call, position));
        }
        while let Some(block) = ir.blocks[entry].next.get() {
            ir.unlink_block(block);
            self.adopt(ir, block);
        }
        ir.unlink_block(entry);
        Body { entry, exit }
    }

    fn adopt(&mut self, ir: &mut FlowIr, block: BlockId) {
        ir.append_block(self.caller, block);
        self.unvisited.push(block);
    }

    fn clone_body(&mut self, ir: &mut FlowIr, call: InstId, callee: FunctionId) -> Body {
        let Function { first_block, last_block, .. } = ir.functions[callee];
        ir.each_block(callee, |ir, block| self.blocks[block] = ir.add_block());
        let first_operand = ir.count(Kind::Operand);
        let mut arguments = ir.operand_ids(call).skip(1);
        ir.each_block(callee, |ir, block| {
            self.clone_block(ir, block, &mut arguments);
            if block != first_block {
                self.adopt(ir, self.blocks[block]);
            }
        });
        let fresh = first_operand..ir.count(Kind::Operand);
        for operand in &mut ir.operand_rows.rows[fresh] {
            match operand.kind {
                OperandKind::Value => operand.payload = self.values[operand.value()].0,
                OperandKind::Block => operand.payload = self.blocks[operand.block()].0,
                _ => {}
            }
        }
        Body { entry: self.blocks[first_block], exit: self.blocks[last_block] }
    }

    /// The clones still name the callee's values and blocks.
    fn clone_block(
        &mut self,
        ir: &mut FlowIr,
        block: BlockId,
        arguments: &mut impl Iterator<Item = OperandId>,
    ) {
        let (copy, structure) = (self.blocks[block], ir.structure[block]);
        let renamed = |block: BlockId| self.blocks.get(block).copied().unwrap_or_default();
        let (merge, continue_target) = (renamed(structure.merge), renamed(structure.continue_target));
        ir.structure[copy] = Structure { merge, continue_target, ..structure };
        let mut insts = ir.walk(block);
        while let Some(inst) = insts.next(ir) {
            let result = if ir.op(inst) == Op::Parameter {
                ir.operand_rows[arguments.next().expect("a call has an argument for each parameter")].value()
            } else {
                let clone = clone_mapped(ir, inst, |operand| operand);
                ir.link(copy, InstId::NONE, clone);
                ir.result(clone)
            };
            if result.is_some() {
                self.values[ir.result(inst)] = result;
            }
        }
    }

    /// Moves the callee's variables to the caller's entry block. Each call gives them their first value.
    fn hoist_variables(&mut self, ir: &mut FlowIr, entry: BlockId, call: InstId) {
        ir.insert_before(call);
        ir.cursor.flags = Flags::empty();
        let mut insts = ir.walk(entry);
        while let Some(inst) = insts.next(ir) {
            if ir.op(inst) != Op::Variable {
                continue;
            }
            if let Some(first_value) = first_value(ir, inst) {
                ir.emit_inst(Op::Store, 0, None, &[ir.result(inst).into(), first_value.into()]);
            }
            ir.signature[inst].operands.count = 0;
            ir.unlink(inst);
            link_local(ir, self.caller, inst);
        }
    }

    /// The callee's entry continues the call's block, and what follows the call continues its exit.
    fn splice(&mut self, ir: &mut FlowIr, call: InstId, body: Body) -> InstId {
        let head = ir.block_of(call);
        ir.hand_over(ir.links[call].next, body.exit);
        ir.hand_over(ir.body[body.entry].first, head);
        ir.terminator(head)
    }
}

/// An array without an initialiser starts undefined, so that no loop around the call carries it.
fn first_value(ir: &mut FlowIr, variable: InstId) -> Option<ValueId> {
    if let Some(initialiser) = ir.operands(variable).first() {
        return Some(initialiser.value());
    }
    let pointee = ir.pointee(ir.result(variable))?;
    let is_array = matches!(ir.types.get(pointee), Type::Array { .. });
    (is_array && !ir.target.is_compiled_again).then(|| ir.undef(pointee))
}

fn splice_straight(ir: &mut FlowIr, call: InstId, body: Body) -> InstId {
    let mut insts = ir.walk(body.entry);
    while let Some(inst) = insts.next(ir) {
        ir.link(ir.block_of(call), call, inst);
    }
    ir.links[call].previous
}
