//! Adding, moving and removing entities.
//!
//! A pass cannot spawn while it holds columns, so it takes spare rows. When a shader has none
//! left, the pass unwinds, and the worker starts that shader again with more.

use crate::{
    Block, BlockId, Body, Definition, Dominance, Edits, Flags, Flow, FlowIr, Function, FunctionId, InstId,
    Ir, Kind, Links, Op, Operand, Operation, Origin, Run, Signature, SourceId, Structure, TypeId, Typed,
    Uses, ValueId,
};

/// Where [`Ir::emit`] puts instructions, and what they inherit.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cursor {
    pub block: BlockId,
    /// `NONE` appends to the block.
    pub before: InstId,
    pub flags: Flags,
    pub origin: Origin,
}

#[cold]
#[inline(never)]
fn out_of_rows(kind: Kind) -> ! {
    // Unlike `panic!`, this runs no hook and prints nothing.
    std::panic::resume_unwind(Box::new(kind))
}

impl<V: Edits> Ir<'_, V> {
    /// Takes `count` rows, which still hold what an earlier shader left, and returns the first.
    #[inline]
    pub fn take_rows(&mut self, kind: Kind, count: usize) -> u32 {
        let window = &mut self.windows.0[kind as usize];
        let first = window.used;
        if count > (window.capacity - first) as usize {
            out_of_rows(kind);
        }
        window.used += count as u32;
        first
    }

    #[inline(always)]
    pub fn add_value(&mut self, ty: TypeId, definition: Definition) -> ValueId {
        let value = ValueId(self.take_rows(Kind::Value, 1));
        self.typed[value] = Typed(ty);
        self.definition[value] = definition;
        self.uses[value] = Uses(0);
        self.source_id[value] = SourceId(0);
        value
    }

    #[inline]
    pub fn add_operands(&mut self, operands: impl ExactSizeIterator<Item = Operand>) -> Run {
        let run = Run { first: self.take_rows(Kind::Operand, operands.len()), count: operands.len() as u32 };
        for (row, operand) in self.operand_rows.rows[run.range()].iter_mut().zip(operands) {
            *row = operand;
        }
        run
    }

    /// Fresh rows with the same content as `run`, and `extra` unset ones behind them.
    #[inline]
    pub fn copy_operands(&mut self, run: Run, extra: u32) -> Run {
        let count = run.count + extra;
        let first = self.take_rows(Kind::Operand, count as usize);
        self.operand_rows.rows.copy_within(run.range(), first as usize);
        Run { first, count }
    }

    /// Fresh rows with what `map` makes of each of `run`.
    #[inline(always)]
    pub fn map_operands(&mut self, run: Run, map: impl Fn(Operand) -> Operand) -> Run {
        let first = self.take_rows(Kind::Operand, run.count as usize);
        let (old, fresh) = self.operand_rows.rows.split_at_mut(first as usize);
        fresh.iter_mut().zip(&old[run.range()]).for_each(|(row, &operand)| *row = map(operand));
        Run { first, ..run }
    }

    /// An instruction that is in no block yet, with the cursor's origin.
    #[inline(always)]
    pub fn add_inst(&mut self, operation: Operation, result_type: Option<TypeId>, operands: Run) -> InstId {
        let inst = InstId(self.take_rows(Kind::Inst, 1));
        let results = match result_type {
            Some(ty) => Run { first: self.add_value(ty, Definition::Inst(inst)).0, count: 1 },
            None => Run::default(),
        };
        self.operation[inst] = operation;
        self.signature[inst] = Signature { operands, results };
        self.links[inst] = Links::default();
        self.origin[inst] = self.cursor.origin;
        inst
    }

    /// Puts an instruction into a block, ahead of `next` or, if that is `NONE`, last.
    #[inline(always)]
    pub fn link(&mut self, block: BlockId, next: InstId, inst: InstId) {
        let previous = match next.get() {
            Some(next) => std::mem::replace(&mut self.links[next].previous, inst),
            None => std::mem::replace(&mut self.body[block].last, inst),
        };
        match previous.get() {
            Some(previous) => self.links[previous].next = inst,
            None => self.body[block].first = inst,
        }
        self.links[inst] = Links { previous, next, block };
    }

    /// Takes an instruction out of its block, to link it elsewhere or never again.
    #[inline]
    pub fn unlink(&mut self, inst: InstId) {
        let Links { previous, next, block } = self.links[inst];
        match previous.get() {
            Some(previous) => self.links[previous].next = next,
            None => self.body[block].first = next,
        }
        match next.get() {
            Some(next) => self.links[next].previous = previous,
            None => self.body[block].last = previous,
        }
        self.links[inst].block = BlockId::NONE;
    }

    #[inline]
    pub fn remove(&mut self, inst: InstId) {
        self.unlink(inst);
        self.operation[inst].op = Op::Nop;
    }

    /// Moves an instruction ahead of another.
    #[inline]
    pub fn move_before(&mut self, inst: InstId, next: InstId) {
        self.unlink(inst);
        self.link(self.block_of(next), next, inst);
    }

    /// New instructions go ahead of `inst`, with its origin, permissions, precision and uniformity.
    #[inline]
    pub fn insert_before(&mut self, inst: InstId) {
        let inherited =
            Flags::PERMISSIONS | Flags::RESTRICTIONS | Flags::RELAXED_PRECISION | Flags::NON_UNIFORM;
        let flags = self.flags(inst) & inherited;
        self.cursor = Cursor { block: self.block_of(inst), before: inst, flags, origin: self.origin[inst] };
    }

    /// New instructions go last in a block, with no flags.
    #[inline]
    pub fn insert_at_end(&mut self, block: BlockId) {
        self.cursor = Cursor { block, before: InstId::NONE, flags: Flags::empty(), ..self.cursor };
    }

    /// Adds any instruction at the cursor.
    #[inline]
    pub fn emit_inst(&mut self, op: Op, immediate: u32, ty: Option<TypeId>, operands: &[Operand]) -> InstId {
        let operands = self.add_operands(operands.iter().copied());
        self.emit_run(op, immediate, ty, operands)
    }

    /// As [`Ir::emit_inst`], for an instruction with a result, which it returns.
    #[inline]
    pub fn emit_value(&mut self, op: Op, immediate: u32, ty: TypeId, operands: &[Operand]) -> ValueId {
        let inst = self.emit_inst(op, immediate, Some(ty), operands);
        self.result(inst)
    }

    #[inline]
    pub fn emit_run(&mut self, op: Op, immediate: u32, result_type: Option<TypeId>, operands: Run) -> InstId {
        let operation = Operation { op, factor: 0, flags: self.cursor.flags, immediate };
        let inst = self.add_inst(operation, result_type, operands);
        self.link(self.cursor.block, self.cursor.before, inst);
        inst
    }

    /// Adds an instruction of values at the cursor, and returns its result.
    #[inline]
    pub fn emit(&mut self, op: Op, ty: TypeId, arguments: &[ValueId]) -> ValueId {
        let operands = self.add_operands(arguments.iter().map(|&value| value.into()));
        let inst = self.emit_run(op, 0, Some(ty), operands);
        self.result(inst)
    }

    /// The list moves to fresh rows if it grows.
    #[inline(always)]
    pub fn set_operands(&mut self, inst: InstId, operands: &[Operand]) {
        if operands.len() > self.signature[inst].operands.count as usize {
            self.signature[inst].operands = self.add_operands(operands.iter().copied());
        } else {
            self.signature[inst].operands.count = operands.len() as u32;
            self.operands_mut(inst).copy_from_slice(operands);
        }
    }

    /// Gives an instruction another opcode and other operands. Its result, flags and factor stay.
    #[inline]
    pub fn rewrite(&mut self, inst: InstId, op: Op, operands: &[Operand]) {
        self.operation[inst] = Operation { op, immediate: 0, ..self.operation[inst] };
        self.set_operands(inst, operands);
    }

    /// Replaces an instruction's result everywhere. There are no use lists: the instruction leaves
    /// its block as a copy of `value`, and its readers find `value` through [`Ir::resolve`]. Before
    /// the pass ends, it must resolve those readers, or call [`Ir::resolve_copies`].
    #[inline]
    pub fn replace(&mut self, inst: InstId, value: ValueId) {
        self.unlink(inst);
        self.operation[inst] = Operation { op: Op::Copy, ..Operation::default() };
        self.set_operands(inst, &[value.into()]);
    }

    /// Makes an instruction read the starts of its operands' chains of copies.
    #[inline(always)]
    pub fn resolve_operands(&mut self, inst: InstId) {
        for operand in self.operands(inst) {
            if operand.is_value() && self.produced_by(operand.value(), Op::Copy).is_some() {
                return self.read_past_copies(inst);
            }
        }
    }

    #[inline(never)]
    fn read_past_copies(&mut self, inst: InstId) {
        for id in self.operand_ids(inst) {
            let Some(value) = self.operand_rows[id].as_value() else { continue };
            let Some(copy) = self.produced_by(value, Op::Copy) else { continue };
            let start = self.resolve(value);
            self.operand_rows[id].payload = start.0;
            // Shortens the chain for the next reader.
            self.operands_mut(copy)[0].payload = start.0;
        }
    }

    pub fn resolve_copies(&mut self, function: FunctionId) {
        let mut insts = self.walk_function(function);
        while let Some(inst) = insts.next(self) {
            self.resolve_operands(inst);
        }
    }

    /// Visits the phis of a block, which may be removed meanwhile.
    #[inline(always)]
    pub fn each_phi(&mut self, block: BlockId, mut visit: impl FnMut(&mut Self, InstId)) {
        let mut insts = self.walk(block);
        while let Some(phi) = insts.next(self).filter(|&inst| self.op(inst) == Op::Phi) {
            visit(self, phi);
        }
    }

    /// Visits a function's blocks, as [`Ir::walk_blocks`] does.
    #[inline]
    pub fn each_block(&mut self, function: FunctionId, mut visit: impl FnMut(&mut Self, BlockId)) {
        let mut blocks = self.walk_blocks(function);
        while let Some(block) = blocks.next(self) {
            visit(self, block);
        }
    }

    /// Visits a function's instructions, as [`Ir::walk`] does a block's.
    #[inline]
    pub fn each_inst(&mut self, function: FunctionId, mut visit: impl FnMut(&mut Self, InstId)) {
        self.each_block(function, |ir, block| {
            let mut insts = ir.walk(block);
            while let Some(inst) = insts.next(ir) {
                visit(ir, inst);
            }
        });
    }
}

impl FlowIr<'_> {
    pub fn add_function(&mut self, return_type: TypeId) -> FunctionId {
        let function = FunctionId(self.take_rows(Kind::Function, 1));
        self.functions[function] = Function { return_type, ..Function::default() };
        function
    }

    /// An empty block that is in no function yet.
    pub fn add_block(&mut self) -> BlockId {
        let block = BlockId(self.take_rows(Kind::Block, 1));
        self.blocks[block] = Block::default();
        self.body[block] = Body::default();
        self.structure[block] = Structure::default();
        self.flow[block] = Flow::default();
        self.dominance[block] = Dominance::default();
        block
    }

    /// Puts a block into a function, behind `previous` or, if that is `NONE`, first.
    pub fn link_block(&mut self, function: FunctionId, previous: BlockId, block: BlockId) {
        let next = match previous.get() {
            Some(previous) => std::mem::replace(&mut self.blocks[previous].next, block),
            None => std::mem::replace(&mut self.functions[function].first_block, block),
        };
        match next.get() {
            Some(next) => self.blocks[next].previous = block,
            None => self.functions[function].last_block = block,
        }
        self.blocks[block] = Block { previous, next, function, ..self.blocks[block] };
    }

    pub fn append_block(&mut self, function: FunctionId, block: BlockId) {
        self.link_block(function, self.functions[function].last_block, block);
    }

    /// A new empty block behind another.
    pub fn add_block_after(&mut self, previous: BlockId) -> BlockId {
        let block = self.add_block();
        self.link_block(self.blocks[previous].function, previous, block);
        block
    }

    pub fn unlink_block(&mut self, block: BlockId) {
        let Block { previous, next, function, .. } = self.blocks[block];
        match previous.get() {
            Some(previous) => self.blocks[previous].next = next,
            None => self.functions[function].first_block = next,
        }
        match next.get() {
            Some(next) => self.blocks[next].previous = previous,
            None => self.functions[function].last_block = previous,
        }
        self.blocks[block].function = FunctionId::NONE;
    }

    /// Keeps the inputs of a phi whose predecessors pass a test.
    #[inline]
    pub fn retain_inputs(&mut self, phi: InstId, mut keep: impl FnMut(&Self, BlockId) -> bool) {
        let mut kept = 0;
        for pair in (0..self.operands(phi).len()).step_by(2) {
            if keep(self, self.operand(phi, pair + 1).block()) {
                self.operands_mut(phi).copy_within(pair..pair + 2, kept);
                kept += 2;
            }
        }
        self.signature[phi].operands.count = kept as u32;
    }

    /// Makes the phis of `block` name `new` where they named `old`.
    pub fn rename_phi_predecessor(&mut self, block: BlockId, old: BlockId, new: BlockId) {
        self.each_phi(block, |ir, phi| ir.retarget(phi, old, new));
    }

    /// Makes an instruction name the block `new` wherever it named `old`.
    pub fn retarget(&mut self, inst: InstId, old: BlockId, new: BlockId) {
        for operand in self.operands_mut(inst).iter_mut().filter(|operand| operand.as_block() == Some(old)) {
            *operand = new.into();
        }
    }

    /// Moves `first` and all behind it to a new block, which follows the old one and which the
    /// successors' phis now name. A selection merge moves too. The old block has no terminator.
    pub fn split_block(&mut self, first: InstId) -> BlockId {
        let head = self.block_of(first);
        let tail = self.add_block_after(head);
        self.hand_over(first, tail);
        self.invalidate(self.blocks[head].function);
        tail
    }

    /// Ends `block` with `first` and all behind it, taking over their block's selection merge and edges.
    pub fn hand_over(&mut self, first: InstId, block: BlockId) {
        let old = self.block_of(first);
        self.move_rest(first, block);
        if !self.structure[old].is_loop() {
            self.structure[block] = std::mem::take(&mut self.structure[old]);
        }
        for id in self.operand_ids(self.terminator(block)) {
            if let Some(successor) = self.operand_rows[id].as_block() {
                self.rename_phi_predecessor(successor, old, block);
            }
        }
    }

    /// Moves `first` and all behind it to the end of another block.
    #[inline]
    pub fn move_rest(&mut self, first: InstId, to: BlockId) {
        let Links { previous, block: from, .. } = self.links[first];
        let last = std::mem::replace(&mut self.body[from].last, previous);
        match previous.get() {
            Some(previous) => self.links[previous].next = InstId::NONE,
            None => self.body[from].first = InstId::NONE,
        }
        let joint = std::mem::replace(&mut self.body[to].last, last);
        match joint.get() {
            Some(joint) => self.links[joint].next = first,
            None => self.body[to].first = first,
        }
        self.links[first].previous = joint;
        let mut moved = first;
        while moved.is_some() {
            self.links[moved].block = to;
            moved = self.links[moved].next;
        }
    }
}
