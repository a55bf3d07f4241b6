//! Functions, blocks and control flow.

use shoal_components::{
    BlockId, Failure, FunctionId, InstId, Kind, Op, Operand, Origin, Run, Structure, Traits, TypeId,
};
use spirv::Op as Spv;

use super::debug_info::move_behind_declarations;
use super::ids::{Forward, Meaning};
use super::{Reader, misplaced};
use crate::spirv::grammar::Form;
use crate::spirv::words::Raw;

impl<'r> Reader<'r, '_> {
    /// Reads from the first `OpFunction` to the end of the module.
    pub(super) fn read_functions(&mut self, start: usize) -> Result<(), Failure> {
        if self.reads_whole_module && self.preamble.uses(spirv::Decoration::LinkageAttributes) {
            return Err(self.unknown("imports and exports".into()));
        }
        // A parameter's decorations hold in the functions that it is passed on to, which may be read first.
        self.any_access_flags |= self.parameter_access_flags();
        let trailing_globals = self.find_functions(start)?;
        let all_entries = &self.preamble.entries[..];
        let chosen = self.entry;
        for entry in if chosen.is_some() { chosen.as_slice() } else { all_entries } {
            let function = self.function(entry.function)?;
            self.ir.functions[function].is_entry_point = true;
            self.ir.shader.entry = self.ir.shader.entry.get().unwrap_or(function);
        }
        let mut row = 0;
        while let Some(&at) = self.function_offsets.get(row) {
            self.function = FunctionId(row as u32);
            self.read_function(at as usize)?;
            if self.ir.shader.has_debug_info {
                self.ir.each_block(self.function, move_behind_declarations);
            }
            row += 1;
        }
        self.function = FunctionId::NONE;
        self.ir.insert_at_end(self.ir.shader.globals);
        trailing_globals.iter().try_for_each(|&raw| {
            self.ir.cursor.origin = Origin::at(raw.at as u32);
            self.read_extended(raw)
        })
    }

    /// Defines each function's id. Returns the extended instructions that lie between functions.
    fn find_functions(&mut self, mut at: usize) -> Result<&'r [Raw<'r>], Failure> {
        let mut between = bumpalo::collections::Vec::new_in(self.bump);
        let mut parts = self.preamble.rest;
        while at < self.words.len() {
            let (mut raw, form) = self.fetch(at)?;
            match form.opcode {
                Spv::Function => {
                    let [_, id, _, _] = raw.exactly()?;
                    self.define(id, Meaning::UnreadFunction, at as u32)?;
                    if self.reads_whole_module {
                        self.function(id)?;
                    }
                    while !raw.is(Spv::FunctionEnd) {
                        raw = Raw::read(self.words, raw.end())?;
                    }
                }
                Spv::Line | Spv::NoLine => {}
                Spv::ExtInst | Spv::ExtInstWithForwardRefsKHR => between.push(raw),
                _ => return Err(misplaced(raw, "between functions")),
            }
            at = parts.next(raw.end());
        }
        Ok(between.into_bump_slice())
    }

    fn read_function(&mut self, at: usize) -> Result<(), Failure> {
        let first_block_row = self.ir.count(Kind::Block) as u32;
        let (mut raw, mut form) = self.read_signature(at)?;
        if form.opcode == Spv::FunctionEnd {
            return Err(self.unknown("the body of an imported function".into()));
        }
        while form.opcode != Spv::FunctionEnd {
            let end = match form.opcode {
                Spv::Label => self.read_block(raw)?,
                _ if self.is_stray_marker(raw)? => raw.end(),
                _ => return Err(misplaced(raw, "outside a block")),
            };
            (raw, form) = self.fetch(end)?;
        }
        let mut blocks =
            (first_block_row..self.ir.count(Kind::Block) as u32).map(|row| self.ir.blocks[BlockId(row)]);
        match blocks.find(|block| block.function.is_none()) {
            Some(block) => Err(Failure::invalid(format!("the label %{} is never defined", block.source_id))),
            None => Ok(()),
        }
    }

    /// Lines and scopes may stand outside a block, as DXC's do behind a terminator. They describe no code there.
    fn is_stray_marker(&mut self, raw: Raw) -> Result<bool, Failure> {
        match raw.words {
            &[_, id, ..] if self.is_debug_info(raw) => self.define(id, Meaning::Nothing, 0).map(|()| true),
            _ => Ok(raw.is(Spv::Line) || raw.is(Spv::NoLine)),
        }
    }

    /// Reads the parameters into the entry block, and returns the instruction behind them.
    fn read_signature(&mut self, at: usize) -> Result<(Raw<'r>, &'static Form), Failure> {
        let (header, _) = self.fetch(at)?;
        let [_, _, _, function_type] = header.exactly()?;
        let ([_, returned], mut declared) =
            Raw::read(self.words, self.function_type(function_type)?)?.split()?;
        let mismatch = || Failure::invalid("a function does not match its type");
        if self.ty(returned)? != self.ir.functions[self.function].return_type {
            return Err(mismatch());
        }
        let entry = self.ir.add_block();
        self.ir.append_block(self.function, entry);
        self.ir.insert_at_end(entry);
        let mut at = header.end();
        loop {
            let (raw, form) = self.fetch(at)?;
            match form.opcode {
                Spv::FunctionParameter => {
                    let ty = self.ty(raw.exactly::<2>()?[0])?;
                    if self.ty(*declared.split_off_first().ok_or_else(mismatch)?)? != ty {
                        return Err(mismatch());
                    }
                    self.add_typed(Op::Parameter, 0, raw, Run::default())?;
                    self.qualify_parameter(raw.words[1], ty)?;
                }
                // A parameter may be declared right behind it.
                _ if self.is_debug_info(raw) => self.read_extended(raw)?,
                _ if self.is_stray_marker(raw)? => {}
                _ if declared.is_empty() => return Ok((raw, form)),
                _ => return Err(mismatch()),
            }
            at = raw.end();
        }
    }

    /// Returns the offset behind the terminator.
    fn read_block(&mut self, label: Raw<'r>) -> Result<usize, Failure> {
        self.start_block(label.exactly::<1>()?[0])?;
        let mut at = label.end();
        loop {
            let (raw, form) = self.fetch(at)?;
            at = raw.end();
            if form.op.is(Traits::TERMINATOR) {
                self.read_terminator(raw, form)?;
                return Ok(at);
            }
            self.read_instruction(raw, form)?;
        }
    }

    fn start_block(&mut self, id: u32) -> Result<(), Failure> {
        let entry = self.ir.functions[self.function].first_block;
        if self.ir.blocks[entry].source_id == 0 {
            self.ir.blocks[entry].source_id = id;
            return self.define(id, Meaning::Block, entry.0);
        }
        let block = self.block(id)?;
        if self.ir.blocks[block].function.is_some() {
            return Err(self.cannot_define(id));
        }
        self.ir.append_block(self.function, block);
        self.ir.insert_at_end(block);
        Ok(())
    }

    pub(super) fn read_merge(&mut self, raw: Raw<'r>) -> Result<(), Failure> {
        let header = self.ir.cursor.block;
        if self.ir.structure[header].merge.is_some() {
            return Err(Failure::invalid("a block has two merge instructions"));
        }
        self.ir.structure[header] = if raw.is(Spv::LoopMerge) {
            let ([merge, continue_target, control], parameters) = raw.split()?;
            let control_parameters =
                self.ir.add_operands(parameters.iter().map(|&word| Operand::literal(word)));
            let (merge, continue_target) = (self.block(merge)?, self.block(continue_target)?);
            Structure { merge, continue_target, control, control_parameters }
        } else {
            let [merge, control] = raw.exactly()?;
            Structure { merge: self.block(merge)?, control, ..Structure::default() }
        };
        Ok(())
    }

    fn read_terminator(&mut self, raw: Raw<'r>, form: &Form) -> Result<(), Failure> {
        self.operands.clear();
        match form.opcode {
            Spv::Branch => self.push_block(raw.exactly::<1>()?[0])?,
            Spv::BranchConditional => {
                let ([condition, if_true, if_false], weights) = raw.split()?;
                if !matches!(weights.len(), 0 | 2) {
                    return Err(raw.wrong_length("many"));
                }
                self.operands.push(self.value(condition)?.into());
                self.push_block(if_true)?;
                self.push_block(if_false)?;
                self.operands.extend(weights.iter().map(|&weight| Operand::literal(weight)));
            }
            Spv::Switch => self.push_switch_operands(raw)?,
            _ => {
                let inst = self.read_by_grammar(raw, form, form.op)?;
                if form.opcode == Spv::TerminateInvocation {
                    self.ir.operation[inst].immediate = 1;
                }
                return Ok(());
            }
        }
        self.ir.emit_inst(form.op, 0, None, &self.operands);
        Ok(())
    }

    #[inline]
    fn push_block(&mut self, id: u32) -> Result<(), Failure> {
        let block = self.block(id)?;
        self.operands.push(block.into());
        Ok(())
    }

    fn push_switch_operands(&mut self, raw: Raw<'r>) -> Result<(), Failure> {
        let ([selector, default], cases) = raw.split()?;
        let selector = self.value(selector)?;
        let ty = self.ir.ty(selector);
        if !(ty.is_scalar() && ty.is_integer()) {
            return Err(Failure::invalid("a switch's selector is not an integer"));
        }
        self.operands.push(selector.into());
        self.push_block(default)?;
        for case in cases.chunks(ty.bits().div_ceil(32) as usize + 1) {
            let (bits, label) = match (case, ty.bits()) {
                (&[low, high, label], _) => (u64::from(high) << 32 | u64::from(low), label),
                (&[low, label], ..=32) => (u64::from(low), label),
                _ => return Err(raw.wrong_length("few")),
            };
            self.operands.push(self.ir.constant(ty, bits).into());
            self.push_block(label)?;
        }
        Ok(())
    }

    pub(super) fn read_phi(&mut self, raw: Raw<'r>) -> Result<(), Failure> {
        let ([_, id], pairs) = raw.split()?;
        if pairs.len() % 2 != 0 {
            return Err(raw.wrong_length("few"));
        }
        let inst = InstId(self.ir.count(Kind::Inst) as u32);
        self.operands.clear();
        for pair in pairs.chunks_exact(2) {
            if self.id(pair[0]).meaning == Meaning::Undefined {
                self.forwards.push(Forward { inst, position: self.operands.len() as u32, id: pair[0] });
                self.operands.push(Operand::literal(0));
            } else {
                self.operands.push(self.value(pair[0])?.into());
            }
            self.push_block(pair[1])?;
        }
        let operands = self.ir.add_operands(self.operands.iter().copied());
        self.add_typed(Op::Phi, 0, raw, operands)?;
        self.inherit_any_access(id, self.ir.result_type(inst));
        Ok(())
    }

    pub(super) fn read_call(&mut self, raw: Raw<'r>) -> Result<(), Failure> {
        let ([ty, id, callee], arguments) = raw.split()?;
        let (ty, callee) = (self.ty(ty)?, self.function(callee)?);
        self.operands.clear();
        self.operands.push(callee.into());
        for &argument in arguments {
            self.operands.push(self.value(argument)?.into());
        }
        let operands = self.ir.add_operands(self.operands.iter().copied());
        let call = if ty == TypeId::VOID {
            self.define(id, Meaning::Nothing, 0)?;
            self.ir.emit_run(Op::Call, 0, None, operands)
        } else {
            let call = self.add_typed(Op::Call, 0, raw, operands)?;
            self.inherit_any_access(id, ty);
            call
        };
        self.mend_call(call)
    }
}
