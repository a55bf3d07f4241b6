//! Decides which functions are inlined and how often, before any of the work is done.

use bumpalo::Bump;
use bumpalo::collections::Vec;
use shoal_components::{
    Column, Failure, Flags, Flow, FlowIr, FunctionId, InstId, Kind, Op, OperandKind, Run,
};

use super::returns::can_merge_returns;

/// The most instructions that inlining may put into a shader.
const MAX_INLINED_INSTRUCTIONS: u64 = 1 << 19;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Role {
    #[default]
    Unused,
    Inlined,
    /// It stays a function, and what it calls is inlined into it.
    Kept,
}

#[derive(Clone, Copy, Default)]
pub struct Node {
    pub role: Role,
    /// Its rows of [`CallGraph::calls`].
    pub calls: Run,
    /// How many times its body will be put into another function.
    pub copies: u64,
    /// It runs inside some loop's continue construct, which only the back edge may leave.
    pub in_continue: bool,
    size: u64,
    /// Not every path through it returns.
    aborts: bool,
    /// Calls from functions that are not sorted yet.
    waiting_calls: u32,
}

pub struct CallGraph<'b> {
    pub nodes: Column<'b, FunctionId, Node>,
    calls: Vec<'b, FunctionId>,
}

impl<'b> CallGraph<'b> {
    pub fn new(ir: &mut FlowIr, bump: &'b Bump) -> Result<Self, Failure> {
        let mut graph = Self { nodes: ir.table(bump, Node::default()), calls: Vec::new_in(bump) };
        let is_library = !ir.function_ids().any(|function| ir.functions[function].is_entry_point);
        for function in ir.function_ids() {
            if is_library || ir.functions[function].is_entry_point || function == ir.shader.entry {
                graph.nodes[function].role = Role::Kept;
            }
            graph.survey(ir, function);
        }
        if ir.target.has_calls {
            let is_description = |inst| ir.flags(inst).contains(Flags::DEBUG_INFO);
            ir.globals()
                .filter(|&inst| !is_description(inst))
                .for_each(|inst| graph.keep_named_functions(ir, inst));
        }
        let callers_first = graph.sort(ir, bump)?;
        for &function in callers_first.iter().rev() {
            let callees = &graph.calls[graph.nodes[function].calls.range()];
            let callee_aborts = callees.iter().any(|&callee| graph.nodes[callee].aborts);
            graph.nodes[function].aborts |= callee_aborts;
        }
        graph.count_copies(ir, &callers_first)?;
        Ok(graph)
    }

    fn survey(&mut self, ir: &FlowIr, function: FunctionId) {
        let first = self.calls.len() as u32;
        let (mut size, mut continue_end) = (0, 0);
        for block in ir.blocks_of(function) {
            let Flow { index, loop_header, .. } = ir.flow[block];
            if loop_header.is_some() && ir.structure[loop_header].continue_target == block {
                continue_end = ir.flow[ir.structure[loop_header].merge].index.max(continue_end);
            }
            for inst in ir.code(block) {
                size += 1;
                match ir.op(inst) {
                    Op::Call => {
                        let callee = ir.operand(inst, 0).function();
                        self.calls.push(callee);
                        self.nodes[callee].waiting_calls += 1;
                        self.nodes[callee].in_continue |= index < continue_end;
                    }
                    Op::Kill | Op::OpaqueExit | Op::Unreachable => self.nodes[function].aborts = true,
                    Op::Opaque | Op::OpaquePure => self.keep_named_functions(ir, inst),
                    _ => {}
                }
            }
        }
        self.nodes[function].calls = Run { first, count: self.calls.len() as u32 - first };
        self.nodes[function].size = size;
    }

    fn keep_named_functions(&mut self, ir: &FlowIr, inst: InstId) {
        for operand in ir.operands(inst).iter().filter(|operand| operand.kind == OperandKind::Function) {
            self.nodes[operand.function()].role = Role::Kept;
        }
    }

    fn sort(&mut self, ir: &FlowIr, bump: &'b Bump) -> Result<Vec<'b, FunctionId>, Failure> {
        let mut order = Vec::with_capacity_in(ir.count(Kind::Function), bump);
        order.extend(ir.function_ids().filter(|&function| self.nodes[function].waiting_calls == 0));
        let mut sorted = 0;
        while let Some(&caller) = order.get(sorted) {
            sorted += 1;
            for &callee in &self.calls[self.nodes[caller].calls.range()] {
                self.nodes[callee].waiting_calls -= 1;
                if self.nodes[callee].waiting_calls == 0 {
                    order.push(callee);
                }
            }
        }
        if sorted < ir.count(Kind::Function) {
            return Err(Failure::invalid("a function calls itself, which no shader may"));
        }
        Ok(order)
    }

    fn count_copies(&mut self, ir: &FlowIr, callers_first: &[FunctionId]) -> Result<(), Failure> {
        let mut growth = 0u64;
        for &function in callers_first {
            let Node { role, calls, copies, in_continue, size, aborts, .. } = self.nodes[function];
            let refuses = ir.functions[function].control & spirv::FunctionControl::DONT_INLINE.bits() != 0;
            let may_stay = !ir.functions[function].must_be_inlined;
            let stays = ir.target.has_calls
                && (in_continue && aborts
                    || !ir.has_body(function)
                    || ir.functions[function].qualifies_memory
                    || may_stay && (refuses || !can_merge_returns(ir, function)));
            let (role, instances) = match role {
                Role::Unused if copies == 0 => continue,
                Role::Unused if !stays => (Role::Inlined, copies),
                _ => (Role::Kept, 1),
            };
            if copies > 0 && !ir.target.has_calls && (role == Role::Kept || !ir.has_body(function)) {
                return Err(Failure::unsupported("a call of an entry point or of an imported function"));
            }
            self.nodes[function].role = role;
            growth = growth.saturating_add(size.saturating_mul(instances - 1));
            for &callee in &self.calls[calls.range()] {
                self.nodes[callee].copies = self.nodes[callee].copies.saturating_add(instances);
                self.nodes[callee].in_continue |= in_continue && role == Role::Inlined;
            }
        }
        if growth > MAX_INLINED_INSTRUCTIONS {
            let cause =
                format!("inlining adds more than the limit of {MAX_INLINED_INSTRUCTIONS} instructions");
            return Err(Failure::unsupported(cause));
        }
        Ok(())
    }
}
