//! Finds how each variable is used, and decides where each of its parts will live.

use arrayvec::ArrayVec;
use bumpalo::Bump;
use bumpalo::collections::Vec;
use shoal_components::{
    BlockId, EditIr, Flags, FunctionId, FunctionTable, InstId, Op, Operand, Run, Type, TypeId, ValueId,
};

use super::globals::Globals;
use super::wide;
use crate::passes::edit::add_local;

/// A variable of more scalars or more levels than these is only promoted if it is accessed whole.
const MAX_SPLIT_LEAVES: u32 = 1024;
const MAX_SPLIT_DEPTH: u32 = 14;
/// The most access chains and copies between a variable and an access that is promoted.
const MAX_POINTER_STEPS: usize = 64;
/// A constant array of up to this many scalars is cheaper in registers than in memory.
const SMALL_TABLE_LEAVES: u32 = 8;

pub const NO_VARIABLE: u32 = u32::MAX;

/// The indices from a variable to what a pointer names. A matrix adds two levels to a type's depth.
pub type Path = ArrayVec<ValueId, { MAX_SPLIT_DEPTH as usize + 2 }>;

/// A variable or a part of one. The first nodes are the variables, in order.
#[derive(Clone, Copy)]
pub struct Node {
    pub ty: TypeId,
    pub home: Home,
    pub variable: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Home {
    Value,
    /// Other nodes, one for each part.
    Parts(Run),
    /// One flat array of scalars, of this type.
    Wide(TypeId),
    /// A variable of its own.
    Memory(ValueId),
    /// Dynamically indexed, until [`Variables::decide`] picks one of the two above.
    Indexed,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fate {
    Promoted,
    Stays,
    /// It stays, with this constant as its initialiser and no stores.
    Table(ValueId),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Content {
    Unwritten,
    Constant(ValueId),
    Varying,
}

#[derive(Clone, Copy)]
pub struct Variable {
    pub inst: InstId,
    pub pointer: ValueId,
    pub fate: Fate,
    /// Something outside this function names it, so its declaration must stay as it is.
    pub is_shared: bool,
    content: Content,
    is_indexed: bool,
}

/// A load or a store.
#[derive(Clone, Copy)]
pub struct Access {
    pub inst: InstId,
    pub variable: u32,
    pub block: BlockId,
    pub is_store: bool,
    /// Its pointer is the variable itself.
    pub is_whole: bool,
}

pub struct Variables<'b> {
    pub list: Vec<'b, Variable>,
    pub nodes: Vec<'b, Node>,
    /// In structured order.
    pub accesses: Vec<'b, Access>,
    /// The variable that each pointer points into.
    pub pointees: FunctionTable<'b, ValueId, u32>,
    /// Each `Modf` or `Frexp` that keeps a variable in memory by writing to it.
    pub pointer_results: Vec<'b, InstId>,
    pub bump: &'b Bump,
}

impl<'b> Variables<'b> {
    /// `None` if there are none.
    pub fn survey(ir: &EditIr, function: FunctionId, globals: &Globals<'b>, bump: &'b Bump) -> Option<Self> {
        let entry = ir.functions[function].first_block.get()?;
        let is_declaration = |&inst: &InstId| matches!(ir.op(inst), Op::Parameter | Op::Variable | Op::Debug);
        let privates = globals.of(ir, function, bump).iter().copied();
        let mut list = Vec::with_capacity_in(32, bump);
        let mut nodes = Vec::with_capacity_in(32, bump);
        ir.insts(entry).take_while(is_declaration).chain(privates).for_each(|inst| {
            let pointer = ir.result(inst);
            let is_local = ir.op(inst) == Op::Variable && ir.is_local(pointer);
            let Some(ty) = is_local.then(|| ir.pointee(pointer)).flatten() else { return };
            let content = ir.arguments(inst).fold(Content::Unwritten, |none, first| none.with(ir, first));
            nodes.push(Node { ty, home: Home::Value, variable: list.len() as u32 });
            list.push(Variable {
                inst,
                pointer,
                fate: Fate::Promoted,
                is_shared: false,
                content,
                is_indexed: false,
            });
        });
        if list.is_empty() {
            return None;
        }
        let mut pointees = ir.function_table(function, bump, NO_VARIABLE);
        (0..).zip(&list).for_each(|(row, variable)| pointees[variable.pointer] = row);
        let accesses = Vec::with_capacity_in((4 * list.len()).max(64), bump);
        let mut variables =
            Self { list, nodes, accesses, pointees, pointer_results: Vec::new_in(bump), bump };
        variables.note_uses(ir, function, globals);
        Some(variables)
    }

    #[inline(never)]
    fn note_uses(&mut self, ir: &EditIr, function: FunctionId, globals: &Globals) {
        let mut phis = Vec::new_in(self.bump);
        let mut insts = ir.walk_function(function);
        while let Some(inst) = insts.next(ir) {
            let op = ir.op(inst);
            if op.is_on_numbers() {
                continue;
            }
            let operands = ir.operands(inst);
            match op {
                Op::Load | Op::Store => {
                    let pointer = operands[0].value();
                    let variable = self.pointees[pointer];
                    if variable != NO_VARIABLE {
                        self.note_access(ir, inst, variable, pointer);
                    }
                    self.pin(&operands[1..]);
                }
                Op::AccessChain | Op::Copy => {
                    self.pointees[ir.result(inst)] = self.pointees[operands[0].value()]
                }
                Op::Extract | Op::Debug => {}
                Op::Phi if ir.result_type(inst).is_numeric() => {}
                // It can name a pointer that comes later.
                Op::Phi => phis.push(inst),
                Op::Modf | Op::Frexp if self.pointees[operands[1].value()] != NO_VARIABLE => {
                    self.pointer_results.push(inst);
                    self.pin(operands);
                }
                _ => self.pin(operands),
            }
        }
        phis.iter().for_each(|&phi| self.pin(ir.operands(phi)));
        let is_global = |variable: &&mut Variable| ir.block_of(variable.inst) == ir.shader.globals;
        for variable in self.list.iter_mut().rev().take_while(is_global) {
            let is_named = globals.is_named_elsewhere(variable.pointer);
            variable.is_shared = is_named || globals.has_several_entry_points;
            variable.fate = if is_named { Fate::Stays } else { variable.fate };
        }
    }

    /// Keeps in memory each variable that one of the operands points into.
    #[inline]
    fn pin(&mut self, operands: &[Operand]) {
        for value in operands.iter().filter_map(|operand| operand.as_value()) {
            if let Some(variable) = self.list.get_mut(self.pointees[value] as usize) {
                variable.fate = Fate::Stays;
            }
        }
    }

    #[inline(always)]
    fn note_access(&mut self, ir: &EditIr, inst: InstId, row: u32, pointer: ValueId) {
        let variable = &mut self.list[row as usize];
        let (is_store, is_whole) = (ir.op(inst) == Op::Store, pointer == variable.pointer);
        self.accesses.push(Access { inst, variable: row, block: ir.block_of(inst), is_store, is_whole });
        if is_store && variable.content != Content::Varying {
            variable.content =
                if is_whole { variable.content.with(ir, ir.argument(inst, 1)) } else { Content::Varying };
        }
        if ir.flags(inst).contains(Flags::VOLATILE) || !is_whole && !self.note_partial_access(ir, inst, row) {
            self.list[row as usize].fate = Fate::Stays;
        }
    }

    /// Splits a variable down to what a store writes, or to the array that an access indexes
    /// dynamically. Returns whether the access can be promoted.
    #[inline(never)]
    fn note_partial_access(&mut self, ir: &EditIr, inst: InstId, row: u32) -> bool {
        let root = self.nodes[row as usize].ty;
        let extent = ir.types.extent(root);
        if extent.depth > MAX_SPLIT_DEPTH || self.list[row as usize].fate == Fate::Stays {
            return false;
        }
        let Some(path) = self.path(ir, inst, row) else { return false };
        let (mut ty, mut first_dynamic, mut aggregates) = (root, None, 0);
        for (level, &index) in path.iter().enumerate() {
            let constant = ir.as_constant(index);
            let part = ir.types.part_count(ty).and_then(|_| ir.types.part(ty, constant.unwrap_or(0) as u32));
            if constant.is_none() && !ty.is_vector() {
                first_dynamic = first_dynamic.or(Some(level));
            }
            aggregates += usize::from(!ty.is_numeric());
            let Some(part) = part else { return false };
            ty = part;
        }
        self.list[row as usize].is_indexed |= first_dynamic.is_some();
        let levels = first_dynamic.unwrap_or(if ir.op(inst) == Op::Store { aggregates } else { 0 });
        if let Some(node) = self.split(ir, row, &path[..levels]).filter(|_| first_dynamic.is_some()) {
            self.nodes[node as usize].home = Home::Indexed;
        }
        true
    }

    /// The node that constant indices lead to, unless they leave the variable or enter an indexed array.
    fn split(&mut self, ir: &EditIr, row: u32, path: &[ValueId]) -> Option<u32> {
        let mut node = row;
        for &index in path {
            let Node { ty, home, .. } = self.nodes[node as usize];
            let parts = match home {
                Home::Parts(parts) => parts,
                Home::Value if self.can_split(ir, ty) => {
                    let parts = Run { first: self.nodes.len() as u32, count: ir.types.part_count(ty)? };
                    let types = (0..parts.count).filter_map(|part| ir.types.part(ty, part));
                    self.nodes.extend(types.map(|ty| Node { ty, home: Home::Value, variable: row }));
                    self.nodes[node as usize].home = Home::Parts(parts);
                    parts
                }
                _ => {
                    self.nodes[node as usize].home = Home::Indexed;
                    self.list[row as usize].is_indexed = true;
                    return None;
                }
            };
            node = parts.first + ir.as_constant(index).filter(|&at| at < parts.count.into())? as u32;
        }
        Some(node)
    }

    fn can_split(&self, ir: &EditIr, ty: TypeId) -> bool {
        let is_struct = matches!(ir.types.get(ty), Type::Struct { .. });
        is_struct || ir.types.extent(ty).leaves.max(ir.types.part_count(ty).unwrap_or(0)) <= MAX_SPLIT_LEAVES
    }

    /// `None` if it is too long for any type that is split.
    #[inline(always)]
    pub fn path(&self, ir: &EditIr, access: InstId, row: u32) -> Option<Path> {
        let (pointer, mut path) = (ir.argument(access, 0), Path::new());
        match ir.operands(ir.producer(pointer)?) {
            [base, indices @ ..] if base.value() == self.list[row as usize].pointer => {
                indices.iter().try_for_each(|index| path.try_push(index.value())).ok()?;
                Some(path)
            }
            _ => self.path_of_chains(ir, pointer, row),
        }
    }

    #[inline(never)]
    fn path_of_chains(&self, ir: &EditIr, mut pointer: ValueId, row: u32) -> Option<Path> {
        let mut path = Path::new();
        for _ in 0..=MAX_POINTER_STEPS {
            let Some(chain) = ir.producer(pointer).filter(|&inst| inst != self.list[row as usize].inst)
            else {
                path.reverse();
                return Some(path);
            };
            for index in ir.operands(chain)[1..].iter().rev() {
                path.try_push(index.value()).ok()?;
            }
            pointer = ir.argument(chain, 0);
        }
        None
    }

    /// The node that holds what a path names, and how many indices lead to it. `None` if one is out of range.
    #[inline]
    pub fn locate(&self, ir: &EditIr, row: u32, path: &[ValueId]) -> Option<(u32, usize)> {
        let mut node = row;
        for (level, &index) in path.iter().enumerate() {
            let Home::Parts(parts) = self.nodes[node as usize].home else { return Some((node, level)) };
            node = parts.first + ir.as_constant(index).filter(|&at| at < parts.count.into())? as u32;
        }
        Some((node, path.len()))
    }

    /// Settles each variable's fate. Returns whether any will change.
    pub fn decide(&mut self, ir: &mut EditIr, function: FunctionId, wide_words: u32) -> bool {
        for row in 0..self.list.len() {
            if self.list[row].is_indexed && self.list[row].fate == Fate::Promoted {
                self.list[row].fate = self.fate_of_indexed(ir, row, wide_words);
                self.settle(ir, function, row as u32, wide_words);
            }
        }
        let changes = |access: &Access| match self.list[access.variable as usize].fate {
            Fate::Table(_) => access.is_store || self.reads_constant(ir, *access),
            _ => false,
        };
        self.list.iter().any(|variable| {
            variable.fate == Fate::Promoted && (!variable.is_shared || !self.accesses.is_empty())
        }) || self.accesses.iter().any(changes)
    }

    fn reads_constant(&self, ir: &EditIr, access: Access) -> bool {
        let path = self.path(ir, access.inst, access.variable);
        path.is_some_and(|path| path.iter().all(|&index| ir.as_constant(index).is_some()))
    }

    fn fate_of_indexed(&self, ir: &EditIr, row: usize, wide_words: u32) -> Fate {
        let (variable, Node { ty, home, .. }) = (self.list[row], self.nodes[row]);
        let fits = wide::element_type(ir, ty, wide_words).is_some();
        let is_small = ir.types.extent(ty).leaves <= SMALL_TABLE_LEAVES;
        match variable.content {
            Content::Constant(_) if fits && is_small => Fate::Promoted,
            Content::Constant(constant) if !variable.is_shared => Fate::Table(constant),
            _ if fits => Fate::Promoted,
            // The other members of a struct need not wait with the array.
            _ if home != Home::Indexed && matches!(ir.types.get(ty), Type::Struct { .. }) => Fate::Promoted,
            _ => Fate::Stays,
        }
    }

    /// Gives each indexed array in a promoted variable its home. It recurses no deeper than [`MAX_SPLIT_DEPTH`].
    fn settle(&mut self, ir: &mut EditIr, function: FunctionId, node: u32, wide_words: u32) {
        let Node { ty, home, variable } = self.nodes[node as usize];
        let Variable { inst, fate, .. } = self.list[variable as usize];
        match home {
            _ if fate != Fate::Promoted => {}
            Home::Parts(parts) => {
                parts.range().for_each(|part| self.settle(ir, function, part as u32, wide_words))
            }
            Home::Indexed => {
                self.nodes[node as usize].home = match wide::element_type(ir, ty, wide_words) {
                    Some(element) => Home::Wide(ir.types.array(element, ir.types.extent(ty).leaves)),
                    None => {
                        ir.cursor.origin = ir.origin[inst];
                        Home::Memory(add_local(ir, function, ty))
                    }
                };
            }
            _ => {}
        }
    }
}

impl Content {
    #[inline]
    fn with(self, ir: &EditIr, stored: ValueId) -> Self {
        match self {
            _ if ir.is_undef(stored) => self,
            Self::Unwritten if ir.is_constant(stored) => Self::Constant(stored),
            Self::Constant(constant) if constant == stored => self,
            _ => Self::Varying,
        }
    }
}
