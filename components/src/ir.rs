//! One shader's rows, and the questions that passes ask of them.

use bumpalo::Bump;

use crate::constants::Constants;
use crate::job::{FloatRules, Job, Options, Product, Source};
use crate::target::TargetDescription;
use crate::view::Access;
use crate::{
    Analyses, Block, BlockId, Body, Column, Contents, Cursor, Decorations, Definition, Dominance, Edits,
    Failure, Flags, Flow, FlowIr, Function, FunctionId, Handle, InstId, Kind, Links, Modes, Op, OpInfo,
    Operand, OperandId, Operation, Origin, ReadIr, Rows, Shader, Signature, SourceId, StorageClass,
    Structure, Type, TypeId, Typed, Types, Uses, ValueId, View, Windows, class,
};

/// What a shader interns. It lives outside the pools, and is reused from batch to batch.
#[derive(Debug, Default)]
pub struct Interned {
    pub types: Types,
    pub(crate) constants: Constants,
}

impl Interned {
    pub fn clear(&mut self) {
        self.types.clear();
        self.constants.clear();
    }
}

type CodeRef<'a, V, T> = <<V as View>::Code as Access>::Ref<'a, T>;
type CodeRows<'a, V, H, T> = Rows<H, CodeRef<'a, V, [T]>>;
type FlowRows<'a, V, H, T> = Rows<H, <<V as View>::Flow as Access>::Ref<'a, [T]>>;

/// One shader's rows in the columns that hold code, as a [view](crate::view) has them.
pub struct Ir<'a, V: View> {
    /// The shader's row in its batch.
    pub row: usize,
    pub shader: CodeRef<'a, V, Shader>,
    pub job: &'a Job,
    pub product: &'a mut Product,
    pub options: &'a Options,
    pub target: &'a TargetDescription,
    pub types: CodeRef<'a, V, Types>,
    pub(crate) constants: CodeRef<'a, V, Constants>,
    pub windows: Windows,
    pub cursor: Cursor,
    /// Set it to spare the shader all later passes.
    pub finished: bool,

    pub functions: FlowRows<'a, V, FunctionId, Function>,
    pub blocks: FlowRows<'a, V, BlockId, Block>,
    pub structure: FlowRows<'a, V, BlockId, Structure>,
    pub flow: FlowRows<'a, V, BlockId, Flow>,
    pub dominance: FlowRows<'a, V, BlockId, Dominance>,
    pub body: CodeRows<'a, V, BlockId, Body>,
    pub operation: CodeRows<'a, V, InstId, Operation>,
    pub links: CodeRows<'a, V, InstId, Links>,
    pub signature: CodeRows<'a, V, InstId, Signature>,
    pub origin: CodeRows<'a, V, InstId, Origin>,
    pub typed: CodeRows<'a, V, ValueId, Typed>,
    pub definition: CodeRows<'a, V, ValueId, Definition>,
    pub uses: CodeRows<'a, V, ValueId, Uses>,
    pub source_id: CodeRows<'a, V, ValueId, SourceId>,
    pub operand_rows: CodeRows<'a, V, OperandId, Operand>,
}

/// Walks a block's instructions without borrowing the IR. It reads one ahead, so the current
/// instruction may be removed, and what is inserted next to it is not visited.
pub struct InstWalk(InstId);

impl InstWalk {
    #[inline]
    pub fn next(&mut self, ir: &Ir<impl View>) -> Option<InstId> {
        let inst = self.0.get()?;
        self.0 = ir.links[inst].next;
        Some(inst)
    }

    /// For a walk from [`Ir::walk_back`].
    #[inline]
    pub fn previous(&mut self, ir: &Ir<impl View>) -> Option<InstId> {
        let inst = self.0.get()?;
        self.0 = ir.links[inst].previous;
        Some(inst)
    }
}

/// Walks a function's blocks as [`InstWalk`] walks instructions.
pub struct BlockWalk(BlockId);

impl BlockWalk {
    #[inline]
    pub fn next(&mut self, ir: &Ir<impl View>) -> Option<BlockId> {
        let block = self.0.get()?;
        self.0 = ir.blocks[block].next;
        Some(block)
    }

    /// For a walk from [`Ir::walk_blocks_back`].
    #[inline]
    pub fn previous(&mut self, ir: &Ir<impl View>) -> Option<BlockId> {
        let block = self.0.get()?;
        self.0 = ir.blocks[block].previous;
        Some(block)
    }
}

/// Walks the instructions of all a function's blocks.
pub struct FunctionWalk(BlockWalk, InstWalk);

impl FunctionWalk {
    #[inline(always)]
    pub fn next(&mut self, ir: &Ir<impl View>) -> Option<InstId> {
        while self.1.0.is_none() {
            self.1 = ir.walk(self.0.next(ir)?);
        }
        self.1.next(ir)
    }
}

impl<V: View> Ir<'_, V> {
    /// For code that only reads, so that it need not be generic.
    pub fn reading(&mut self) -> ReadIr<'_> {
        macro_rules! lend {
            ($($column:ident),*) => {
                ReadIr {
                    row: self.row,
                    shader: &*self.shader,
                    job: self.job,
                    product: self.product,
                    options: self.options,
                    target: self.target,
                    types: &*self.types,
                    constants: &*self.constants,
                    windows: self.windows,
                    cursor: self.cursor,
                    finished: self.finished,
                    $($column: Rows::new(&*self.$column.rows),)*
                }
            };
        }
        lend! {
            functions, blocks, structure, flow, dominance, body, operation, links, signature, origin, typed,
            definition, uses, source_id, operand_rows
        }
    }

    /// How many rows of a kind the shader has taken, removed ones included.
    #[inline]
    pub fn count(&self, kind: Kind) -> usize {
        self.windows.0[kind as usize].used as usize
    }

    /// A scratch table with an entry for each row of the handle's kind that exists now.
    #[inline]
    pub fn table<'b, H: Handle, T: Copy>(&self, bump: &'b Bump, fill: T) -> Column<'b, H, T> {
        Column::filled(bump, self.count(H::KIND), fill)
    }

    /// Whether any instruction has one of these opcodes. It scans the column, far faster than a walk.
    #[inline]
    pub fn has_any<const N: usize>(&self, ops: [Op; N]) -> bool {
        let rows = &self.operation.rows[..self.count(Kind::Inst)];
        let is_one = |row: &Operation| ops.contains(&row.op);
        // Whole chunks spare most of the loop's own steps.
        let (chunks, rest) = rows.as_chunks::<8>();
        chunks.iter().any(|chunk| chunk.iter().any(is_one)) || rest.iter().any(is_one)
    }

    /// Every function, removed ones included.
    pub fn function_ids(&self) -> impl DoubleEndedIterator<Item = FunctionId> + use<V> {
        (0..self.count(Kind::Function) as u32).map(FunctionId)
    }

    #[inline]
    pub fn has_body(&self, function: FunctionId) -> bool {
        self.functions[function].first_block.is_some()
    }

    #[inline]
    pub fn blocks_of(&self, function: FunctionId) -> impl Iterator<Item = BlockId> {
        let mut walk = self.walk_blocks(function);
        std::iter::from_fn(move || walk.next(self))
    }

    #[inline]
    pub fn insts(&self, block: BlockId) -> impl Iterator<Item = InstId> {
        let mut walk = self.walk(block);
        std::iter::from_fn(move || walk.next(self))
    }

    #[inline]
    pub fn insts_of(&self, function: FunctionId) -> impl Iterator<Item = InstId> {
        let mut walk = self.walk_function(function);
        std::iter::from_fn(move || walk.next(self))
    }

    /// The instructions of every function.
    pub fn all_insts(&self) -> impl Iterator<Item = InstId> {
        self.function_ids().flat_map(|function| self.insts_of(function))
    }

    /// The instructions outside functions.
    pub fn globals(&self) -> impl Iterator<Item = InstId> {
        self.shader.globals.get().into_iter().flat_map(|block| self.insts(block))
    }

    pub fn parameters(&self, function: FunctionId) -> impl Iterator<Item = InstId> {
        self.insts_of(function).take_while(|&inst| self.op(inst) == Op::Parameter)
    }

    #[inline]
    pub fn phis(&self, block: BlockId) -> impl Iterator<Item = InstId> {
        self.insts(block).take_while(|&inst| self.op(inst) == Op::Phi)
    }

    #[inline]
    pub fn walk(&self, block: BlockId) -> InstWalk {
        InstWalk(self.body[block].first)
    }

    #[inline]
    pub fn walk_back(&self, block: BlockId) -> InstWalk {
        InstWalk(self.body[block].last)
    }

    #[inline]
    pub fn walk_function(&self, function: FunctionId) -> FunctionWalk {
        FunctionWalk(self.walk_blocks(function), InstWalk(InstId::NONE))
    }

    #[inline]
    pub fn walk_blocks(&self, function: FunctionId) -> BlockWalk {
        BlockWalk(self.functions[function].first_block)
    }

    #[inline]
    pub fn walk_blocks_back(&self, function: FunctionId) -> BlockWalk {
        BlockWalk(self.functions[function].last_block)
    }

    #[inline]
    pub fn terminator(&self, block: BlockId) -> InstId {
        self.body[block].last
    }

    /// The blocks that a block's terminator names, with repeats.
    #[inline]
    pub fn successors(&self, block: BlockId) -> impl DoubleEndedIterator<Item = BlockId> {
        self.operands(self.terminator(block)).iter().filter_map(|operand| operand.as_block())
    }

    /// Needs [`Analyses::ORDER`].
    #[inline]
    pub fn predecessors(&self, of: BlockId) -> impl DoubleEndedIterator<Item = BlockId> + ExactSizeIterator {
        self.operand_rows.rows[self.flow[of].predecessors.range()].iter().map(|operand| operand.block())
    }

    /// Needs [`Analyses::DOMINANCE`].
    #[inline]
    pub fn dominates(&self, above: BlockId, below: BlockId) -> bool {
        let above = self.dominance[above];
        self.dominance[below].preorder.wrapping_sub(above.preorder) < above.subtree
    }

    /// Whether a block lies in the construct of the loop with this header. Needs [`Analyses::ORDER`].
    #[inline]
    pub fn loop_contains(&self, header: BlockId, block: BlockId) -> bool {
        (self.flow[header].index..self.flow[self.structure[header].merge].index)
            .contains(&self.flow[block].index)
    }

    #[inline]
    pub fn op(&self, inst: InstId) -> Op {
        self.operation[inst].op
    }

    /// The row of any opcode, the target's too.
    pub fn info(&self, op: Op) -> &'static OpInfo {
        match op.0.checked_sub(Op::FIRST_TARGET) {
            Some(row) => &self.target.opcodes[row as usize],
            None => op.info(),
        }
    }

    #[inline]
    pub fn flags(&self, inst: InstId) -> Flags {
        self.operation[inst].flags
    }

    #[inline]
    pub fn immediate(&self, inst: InstId) -> u32 {
        self.operation[inst].immediate
    }

    #[inline]
    pub fn block_of(&self, inst: InstId) -> BlockId {
        self.links[inst].block
    }

    #[inline]
    pub fn operands(&self, inst: InstId) -> &[Operand] {
        &self.operand_rows.rows[self.signature[inst].operands.range()]
    }

    /// For a loop that changes the IR while it reads `operand_rows`.
    #[inline]
    pub fn operand_ids(
        &self,
        inst: InstId,
    ) -> impl DoubleEndedIterator<Item = OperandId> + ExactSizeIterator + use<V> {
        let run = self.signature[inst].operands;
        (run.first..run.first + run.count).map(OperandId)
    }

    #[inline]
    pub fn operand(&self, inst: InstId, position: usize) -> Operand {
        let run = self.signature[inst].operands;
        debug_assert!(position < run.count as usize, "{:?} has no operand {position}", self.op(inst));
        self.operand_rows.rows[run.first as usize + position]
    }

    /// The value of an operand, without its modifiers.
    #[inline]
    pub fn argument(&self, inst: InstId, position: usize) -> ValueId {
        self.operand(inst, position).value()
    }

    /// The values among the operands.
    #[inline]
    pub fn arguments(&self, inst: InstId) -> impl Iterator<Item = ValueId> {
        self.operands(inst).iter().filter_map(|operand| operand.as_value())
    }

    /// What a phi takes from a predecessor. It is found fast if the inputs are sorted by their blocks.
    pub fn phi_input(&self, phi: InstId, predecessor: BlockId) -> Option<ValueId> {
        let (pairs, _) = self.operands(phi).as_chunks::<2>();
        let sorted = pairs.binary_search_by_key(&predecessor, |pair| pair[1].block()).ok();
        let position = sorted.or_else(|| pairs.iter().position(|pair| pair[1].block() == predecessor))?;
        Some(pairs[position][0].value())
    }

    /// The instruction's result, or `NONE`.
    #[inline]
    pub fn result(&self, inst: InstId) -> ValueId {
        let results = self.signature[inst].results;
        if results.count == 0 { ValueId::NONE } else { ValueId(results.first) }
    }

    #[inline]
    pub fn ty(&self, value: ValueId) -> TypeId {
        self.typed[value].0
    }

    /// Void for an instruction with no result.
    #[inline]
    pub fn result_type(&self, inst: InstId) -> TypeId {
        self.result(inst).get().map_or(TypeId::VOID, |value| self.ty(value))
    }

    #[inline]
    pub fn producer(&self, value: ValueId) -> Option<InstId> {
        if let Definition::Inst(inst) = self.definition[value] { Some(inst) } else { None }
    }

    /// The instruction that defines a value, if it has this opcode.
    #[inline]
    pub fn produced_by(&self, value: ValueId, op: Op) -> Option<InstId> {
        self.producer(value).filter(|&inst| self.op(inst) == op)
    }

    /// The value at the start of a chain of copies.
    #[inline]
    pub fn resolve(&self, mut value: ValueId) -> ValueId {
        while let Some(copy) = self.produced_by(value, Op::Copy) {
            value = self.argument(copy, 0);
        }
        value
    }

    #[inline]
    pub fn variable_decorations(&self, variable: InstId) -> &Decorations {
        self.types.decorations(self.immediate(variable))
    }

    /// `None` for a value that is no pointer.
    #[inline]
    pub fn storage_class(&self, value: ValueId) -> Option<StorageClass> {
        self.types.as_pointer(self.ty(value)).map(|(class, _)| class)
    }

    #[inline]
    pub fn pointee(&self, value: ValueId) -> Option<TypeId> {
        self.types.as_pointer(self.ty(value)).map(|(_, pointee)| pointee)
    }

    /// Whether pointers of a class can be chosen at run time, although they are no addresses.
    pub fn may_vary(&self, class: StorageClass) -> bool {
        self.shader.modes.contains(Modes::VARIABLE_POINTERS)
            && matches!(class, StorageClass::StorageBuffer | StorageClass::Workgroup)
    }

    /// Whether a value points to memory that only its own invocation sees.
    #[inline]
    pub fn is_local(&self, pointer: ValueId) -> bool {
        matches!(self.storage_class(pointer), Some(StorageClass::Function | StorageClass::Private))
    }

    /// Whether a value of this type may be undefined, and pass through a phi, a select or a local variable.
    #[inline]
    pub fn is_data(&self, ty: TypeId) -> bool {
        ty.is_numeric() && self.shader.storage_only.is_empty()
            || !self.types.extent(ty).contents.intersects(Contents::HANDLES | self.shader.storage_only)
    }

    /// Whether a value of this type is an image, a sampler, an opaque object or an array of them.
    pub fn is_handle(&self, ty: TypeId) -> bool {
        let innermost = self.types.get(self.types.innermost(ty));
        matches!(innermost, Type::Image(_) | Type::Sampler | Type::SampledImage(_) | Type::Opaque { .. })
    }

    /// The permissions that an instruction with this opcode keeps of those that its input gives it.
    /// SPIR-V output keeps them all, to hand them on, and takes only those of [`Self::float_licence`].
    #[inline]
    pub fn granted_permissions(&self, op: Op) -> Flags {
        match self.options.floats {
            _ if self.target.is_compiled_again => Flags::PERMISSIONS,
            FloatRules::Strict => Flags::empty(),
            FloatRules::Default if op.is_in(class::FLOAT_TEST) => Flags::empty(),
            _ => Flags::PERMISSIONS,
        }
    }

    /// The permissions that a rewrite may rest on, where its instructions have them.
    #[inline]
    pub fn float_licence(&self) -> Flags {
        match self.options.floats {
            FloatRules::Fast => Flags::PERMISSIONS,
            FloatRules::Default if !self.target.is_compiled_again => Flags::PERMISSIONS,
            _ => Flags::empty(),
        }
    }

    /// Adds an instruction's place in the input to a failure.
    #[cold]
    pub fn locate(&self, inst: InstId, failure: Failure) -> Failure {
        match (self.origin[inst].at, &self.job.source) {
            (0, _) => failure,
            (word, Source::Spirv(_)) => failure.at(format!("at byte {:#x}", u64::from(word) * 4)),
            (line, Source::Text(_)) => failure.at(format!("line {line}")),
        }
    }
}

impl<V: Edits> Ir<'_, V> {
    #[inline]
    pub fn operands_mut(&mut self, inst: InstId) -> &mut [Operand] {
        &mut self.operand_rows.rows[self.signature[inst].operands.range()]
    }
}

impl FlowIr<'_> {
    /// Call it after changing a function's edges or blocks.
    #[inline]
    pub fn invalidate(&mut self, function: FunctionId) {
        self.functions[function].valid = Analyses::empty();
    }
}
