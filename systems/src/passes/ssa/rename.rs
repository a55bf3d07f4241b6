//! Walks the dominator tree, and replaces each load by what the last store left.

use bumpalo::collections::Vec;
use shoal_components::{
    BlockId, Claim, EditIr, Flags, FunctionId, FunctionTable, InstId, Op, Operand, StorageClass, TypeId,
    ValueId,
};

use super::access::{build, extract, insert, part_of};
use super::describe::Describer;
use super::phis::{Holding, Phis};
use super::variables::{Fate, Home, Node, Variables};
use super::wide;
use crate::passes::edit::first_statement;

struct Renamer<'b, 'v> {
    variables: &'v Variables<'b>,
    phis: Phis<'b>,
    /// By node.
    holdings: &'b mut [Holding],
    /// Nodes and what they held before, to go back to on leaving a subtree.
    history: Vec<'b, (u32, Holding)>,
    /// What stands for each removed load, or `NONE`.
    replacements: FunctionTable<'b, ValueId, ValueId>,
    old_phis: Vec<'b, InstId>,
    describer: Option<Box<Describer<'b, 'v>>>,
}

pub fn rename<'b>(ir: &mut EditIr, function: FunctionId, variables: &Variables<'b>, phis: Phis<'b>) {
    let bump = variables.bump;
    let mut renamer = Renamer {
        variables,
        phis,
        holdings: bump.alloc_slice_fill_copy(variables.nodes.len(), Holding::NOTHING),
        history: Vec::with_capacity_in(variables.accesses.len(), bump),
        replacements: ir.function_table(function, bump, ValueId::NONE),
        old_phis: Vec::new_in(bump),
        describer: ir.shader.has_debug_info.then(|| Describer::new(ir, function, variables)),
    };
    renamer.initialise(ir, function);
    let preorder = bump
        .alloc_slice_fill_copy(ir.flow[ir.functions[function].last_block].index as usize + 1, BlockId::NONE);
    ir.blocks_of(function).for_each(|block| preorder[ir.dominance[block].preorder as usize] = block);
    // The end of each open subtree, and the length of the history at its start.
    let mut open: Vec<(u32, usize)> = Vec::with_capacity_in(16, bump);
    for (number, &block) in (0..).zip(&*preorder) {
        while let Some(&(_, length)) = open.last().filter(|&&(end, _)| end <= number) {
            renamer.go_back(length);
            open.pop();
        }
        open.push((number + ir.dominance[block].subtree, renamer.history.len()));
        renamer.rename_block(ir, block);
    }
    renamer.phis.fill(ir, variables);
    renamer.old_phis.iter().for_each(|&phi| renamer.replace_operands(ir, phi));
    if let Some(describer) = &mut renamer.describer {
        describer.finish(ir, function, &renamer.phis);
    }
}

impl Renamer<'_, '_> {
    fn initialise(&mut self, ir: &mut EditIr, function: FunctionId) {
        ir.insert_before(first_statement(ir, function));
        ir.cursor.flags = Flags::empty();
        for (row, variable) in (0..).zip(&self.variables.list) {
            match variable.fate {
                Fate::Stays => {}
                Fate::Table(constant) => ir.set_operands(variable.inst, &[constant.into()]),
                Fate::Promoted => {
                    if let Some(initialiser) = ir.operands(variable.inst).first() {
                        self.write(ir, row, row, &[], initialiser.value());
                    }
                    if !variable.is_shared {
                        ir.remove(variable.inst);
                    }
                }
            }
        }
    }

    fn go_back(&mut self, length: usize) {
        self.history.drain(length..).rev().for_each(|(node, holding)| self.holdings[node as usize] = holding);
    }

    #[inline]
    fn hold(&mut self, node: u32, holding: Holding) {
        self.history.push((node, std::mem::replace(&mut self.holdings[node as usize], holding)));
    }

    #[inline]
    fn held(&mut self, ir: &mut EditIr, node: u32) -> ValueId {
        self.phis.demand(ir, self.variables, node, self.holdings[node as usize])
    }

    #[inline(never)]
    fn rename_block(&mut self, ir: &mut EditIr, block: BlockId) {
        let mut row = self.phis.first_of_block[block];
        while let Some(&candidate) = self.phis.candidates.get(row as usize) {
            self.hold(candidate.node, Holding::candidate(row));
            row = candidate.next;
        }
        let mut insts = ir.walk(block);
        while let Some(inst) = insts.next(ir) {
            self.replace_operands(ir, inst);
            match ir.op(inst) {
                Op::Load | Op::Store | Op::AccessChain | Op::Copy => self.rename_access(ir, inst),
                Op::Phi => self.old_phis.push(inst),
                Op::Debug if ir.operands(inst).iter().any(|&operand| self.is_promoted(operand)) => {
                    self.rename_debug(ir, inst)
                }
                _ => {}
            }
        }
        ir.successors(block).for_each(|successor| self.phis.note_edge(ir, block, successor, self.holdings));
    }

    #[cold]
    fn rename_debug(&mut self, ir: &mut EditIr, inst: InstId) {
        if let Some(describer) = &mut self.describer {
            match ir.claim(inst) {
                Some(Claim::LostStore) => describer.visit_lost_store(ir, inst),
                _ => describer.visit_declaration(ir, inst, self.holdings, &self.phis),
            }
        }
        if ir.claim(inst) == Some(Claim::Value) { ir.forget_subject(inst) } else { ir.remove(inst) }
    }

    #[inline]
    fn replace_operands(&self, ir: &mut EditIr, inst: InstId) {
        for operand in ir.operands_mut(inst).iter_mut().filter(|operand| operand.is_value()) {
            if let Some(replacement) = self.replacements[operand.value()].get() {
                operand.payload = replacement.0;
            }
        }
    }

    #[inline]
    fn pointee(&self, operand: Operand) -> Option<(u32, Fate)> {
        let row = self.variables.pointees[operand.as_value()?];
        Some((row, self.variables.list.get(row as usize)?.fate))
    }

    fn is_promoted(&self, operand: Operand) -> bool {
        matches!(self.pointee(operand), Some((_, Fate::Promoted)))
    }

    #[inline]
    fn rename_access(&mut self, ir: &mut EditIr, inst: InstId) {
        let Some((row, fate)) = self.pointee(ir.operand(inst, 0)) else { return };
        match (fate, ir.op(inst)) {
            (Fate::Promoted, Op::Load) => self.replacements[ir.result(inst)] = self.load(ir, inst, row),
            (Fate::Promoted, Op::Store) => self.store(ir, inst, row),
            (Fate::Promoted, _) | (Fate::Table(_), Op::Store) => {}
            (Fate::Table(table), Op::Load) => {
                let path = self.variables.path(ir, inst, row).unwrap_or_default();
                if !path.iter().all(|&index| ir.as_constant(index).is_some()) {
                    return;
                }
                ir.insert_before(inst);
                self.replacements[ir.result(inst)] = extract(ir, table, &path, ir.result_type(inst));
            }
            _ => return,
        }
        ir.remove(inst);
    }

    #[inline]
    fn is_plain(&self, ir: &EditIr, access: InstId, row: u32) -> bool {
        let is_whole = ir.argument(access, 0) == self.variables.list[row as usize].pointer;
        is_whole && self.variables.nodes[row as usize].home == Home::Value
    }

    #[inline]
    fn load(&mut self, ir: &mut EditIr, load: InstId, row: u32) -> ValueId {
        if self.is_plain(ir, load, row) {
            return self.held(ir, row);
        }
        self.load_parts(ir, load, row)
    }

    #[inline(never)]
    fn load_parts(&mut self, ir: &mut EditIr, load: InstId, row: u32) -> ValueId {
        let (path, ty) = (self.variables.path(ir, load, row).unwrap_or_default(), ir.result_type(load));
        ir.insert_before(load);
        match self.variables.locate(ir, row, &path) {
            Some((node, levels)) => self.read(ir, node, &path[levels..], ty),
            None => ir.undef(ty),
        }
    }

    #[inline]
    fn store(&mut self, ir: &mut EditIr, store: InstId, row: u32) {
        let value = ir.argument(store, 1);
        if self.is_plain(ir, store, row) {
            self.describe(ir, store, row, row, value);
            return self.hold(row, Holding::value(value));
        }
        self.store_parts(ir, store, row, value);
    }

    #[inline(never)]
    fn store_parts(&mut self, ir: &mut EditIr, store: InstId, row: u32, value: ValueId) {
        let path = self.variables.path(ir, store, row).unwrap_or_default();
        ir.insert_before(store);
        ir.cursor.flags |= ir.flags(self.variables.list[row as usize].inst) & Flags::RELAXED_PRECISION;
        if let Some((node, levels)) = self.variables.locate(ir, row, &path) {
            self.write(ir, node, node, &path[levels..], value);
        }
    }

    /// The part of a node that `path` names, which has the type `ty`.
    fn read(&mut self, ir: &mut EditIr, node: u32, path: &[ValueId], ty: TypeId) -> ValueId {
        let Node { ty: whole_type, home, .. } = self.variables.nodes[node as usize];
        match home {
            Home::Parts(parts) => {
                let mut values = Vec::with_capacity_in(parts.count as usize, self.variables.bump);
                for part in parts.range() {
                    values.push(self.read(ir, part as u32, &[], self.variables.nodes[part].ty));
                }
                build(ir, ty, &values)
            }
            Home::Wide(_) => {
                let flat = self.held(ir, node);
                wide::read(ir, flat, whole_type, path, ty, self.variables.bump)
            }
            Home::Memory(variable) => {
                let pointer = point_into(ir, variable, path, ty);
                ir.emit(Op::Load, ty, &[pointer])
            }
            Home::Value | Home::Indexed => {
                let whole = self.held(ir, node);
                extract(ir, whole, path, ty)
            }
        }
    }

    #[inline]
    fn describe(&mut self, ir: &mut EditIr, store: InstId, stored: u32, node: u32, value: ValueId) {
        if let Some(describer) = &mut self.describer {
            describer.visit_write(ir, store, stored, node, value.into());
        }
    }

    /// Writes the node `stored`, or its part `node`, ahead of the cursor's instruction.
    fn write(&mut self, ir: &mut EditIr, stored: u32, node: u32, path: &[ValueId], value: ValueId) {
        let Node { ty, home, .. } = self.variables.nodes[node as usize];
        let written = match home {
            Home::Parts(parts) => {
                self.describe(ir, ir.cursor.before, stored, node, value);
                for index in 0..parts.count {
                    let part = part_of(ir, value, index);
                    self.write(ir, stored, parts.first + index, &[], part);
                }
                return;
            }
            Home::Memory(variable) => {
                let pointer = point_into(ir, variable, path, ir.ty(value));
                ir.emit_inst(Op::Store, 0, None, &[pointer.into(), value.into()]);
                return;
            }
            Home::Wide(flat_type) if path.is_empty() => {
                wide::flatten(ir, value, flat_type, self.variables.bump)
            }
            Home::Wide(_) => {
                let flat = self.held(ir, node);
                wide::write(ir, flat, ty, path, value, self.variables.bump)
            }
            Home::Value | Home::Indexed if path.is_empty() => value,
            Home::Value | Home::Indexed => {
                let old = self.held(ir, node);
                insert(ir, old, path, value)
            }
        };
        self.describe(ir, ir.cursor.before, stored, node, written);
        self.hold(node, Holding::value(written));
    }
}

fn point_into(ir: &mut EditIr, variable: ValueId, path: &[ValueId], ty: TypeId) -> ValueId {
    if path.is_empty() {
        return variable;
    }
    let pointer_type = ir.types.pointer(StorageClass::Function, ty);
    ir.emit(Op::AccessChain, pointer_type, &[&[variable], path].concat())
}
