//! The instructions inside a block.

use rspirv::grammar::{LogicalOperand, OperandKind as Kind, OperandQuantifier as Quantifier};
use shoal_components::{
    Failure, Flags, InstId, Op, Operand, Operation, Run, SourceId, Traits, Type, TypeId, ValueId, class,
};
use spirv::{Decoration, Op as Spv};

use super::ids::{Id, Meaning};
use super::operands::Ids;
use super::{Reader, misplaced};
use crate::spirv::grammar::Form;
use crate::spirv::words::{Raw, Text};

pub(super) const ANY_IDS: &[LogicalOperand] =
    &[LogicalOperand { kind: Kind::IdRef, quantifier: Quantifier::ZeroOrMore }];

/// The older subgroup instructions, which differ from these only in naming no scope.
const SUBGROUP_FORMS: [(Spv, Op); 6] = [
    (Spv::SubgroupBallotKHR, Op::Ballot),
    (Spv::SubgroupFirstInvocationKHR, Op::BroadcastFirst),
    (Spv::SubgroupReadInvocationKHR, Op::Broadcast),
    (Spv::SubgroupAllKHR, Op::VoteAll),
    (Spv::SubgroupAnyKHR, Op::VoteAny),
    (Spv::SubgroupAllEqualKHR, Op::VoteEqual),
];

impl<'r> Reader<'r, '_> {
    #[inline(always)]
    pub(super) fn read_instruction(&mut self, raw: Raw<'r>, form: &Form) -> Result<(), Failure> {
        match form.op {
            Op::Load | Op::Store if self.has_opaque_types && self.is_untyped_access(raw, form) => {
                self.read_by_grammar(raw, form, Op::Opaque).map(drop)
            }
            Op::Load => self.read_load(raw, form),
            Op::Store => self.read_store(raw, form),
            Op::AccessChain | Op::PointerAccessChain => self.read_access_chain(raw, form),
            Op::Variable => self.read_variable(raw),
            Op::Phi => self.read_phi(raw),
            Op::Call => self.read_call(raw),
            Op::Opaque | Op::OpaquePure | Op::Parameter => self.read_unmodelled(raw, form),
            Op::Construct | Op::Extract | Op::Insert | Op::Shuffle
                if !self.has_opaque_types
                    && self.matrices.is_empty()
                    && raw.words.len() >= 2 + usize::from(form.leading_ids) =>
            {
                let words = &raw.words[2..];
                let ids = if form.op == Op::Construct { words.len() } else { form.leading_ids.into() };
                let operands = self.values_and_literals(words, ids)?;
                self.add_typed(form.op, 0, raw, operands).map(drop)
            }
            op => {
                let inst = self.read_by_grammar(raw, form, op)?;
                if !op.is(Traits::PURE)
                    || matches!(op, Op::SampledImage | Op::Image | Op::TexelPointer)
                    || op == Op::Copy
                    || op == Op::Select
                {
                    self.inherit_access(inst, raw, form);
                }
                if op == Op::TexelPointer && !self.ir.options.module.keep_code {
                    self.isolate_local_image(inst);
                }
                if self.has_opaque_types && op != Op::Copy {
                    self.hide_if_opaque(inst, raw);
                }
                if !self.matrices.is_empty() {
                    self.spread_over_elements(inst)?;
                }
                // Folding it would give a constant or a phi of a type that may have neither.
                if matches!(op, Op::UConvert | Op::SConvert | Op::FConvert)
                    && !self.ir.is_data(self.ir.result_type(inst))
                {
                    self.hide(inst, raw);
                }
                Ok(())
            }
        }
    }

    #[inline(always)]
    pub(super) fn read_by_grammar(&mut self, raw: Raw<'r>, form: &Form, op: Op) -> Result<InstId, Failure> {
        let skipped = usize::from(form.has_type) + usize::from(form.has_result);
        let words = raw.words.get(skipped..).ok_or_else(|| raw.wrong_length("few"))?;
        let is_opaque = matches!(op, Op::Opaque | Op::OpaquePure | Op::OpaqueExit);
        let operands = if !is_opaque && form.only_ids && words.len() == usize::from(form.leading_ids) {
            self.value_run(words)?
        } else {
            self.decode(raw, words, form.operands, if is_opaque { Ids::Anything } else { Ids::Values })?
        };
        let immediate = if is_opaque { raw.opcode } else { 0 };
        match (form.has_type, form.has_result) {
            (true, _) => self.add_typed(op, immediate, raw, operands),
            (false, false) => Ok(self.ir.emit_run(op, immediate, None, operands)),
            (false, true) => Err(misplaced(raw, "inside a block")),
        }
    }

    /// Adds an instruction whose words start with a type and a result.
    #[inline(always)]
    pub(super) fn add_typed(
        &mut self,
        op: Op,
        immediate: u32,
        raw: Raw,
        operands: Run,
    ) -> Result<InstId, Failure> {
        let ([ty, id], _) = raw.split()?;
        let ty = self.ty(ty)?;
        let flags = match op.is(Traits::FLOAT) {
            true => self.permissions_for(ty, operands) & self.ir.granted_permissions(op),
            false => Flags::empty(),
        };
        let inst = self.ir.add_inst(Operation { op, factor: 0, flags, immediate }, Some(ty), operands);
        self.ir.link(self.ir.cursor.block, InstId::NONE, inst);
        let value = ValueId(self.ir.signature[inst].results.first);
        self.ir.source_id[value] = SourceId(id);
        self.define(id, Meaning::Value, value.0)?;
        if self.preamble.is_decorated(id) {
            self.decorate(inst, id)?;
            self.set_access(id, self.ir.flags(inst));
        }
        Ok(inst)
    }

    /// What every float width that an instruction touches allows.
    #[inline(always)]
    pub(super) fn permissions_for(&self, ty: TypeId, operands: Run) -> Flags {
        let [half, single, double] = self.permissions;
        if half == single && single == double {
            return single;
        }
        let values =
            self.ir.operand_rows.rows[operands.range()].iter().filter_map(|operand| operand.as_value());
        let floats = values.map(|value| self.ir.ty(value)).chain([ty]).filter(|ty| ty.is_float());
        floats.fold(Flags::PERMISSIONS, |all, ty| all & self.permissions[(ty.bits() / 32) as usize])
    }

    #[inline(always)]
    fn read_load(&mut self, raw: Raw<'r>, form: &Form) -> Result<(), Failure> {
        let ([_, id, pointer], memory_operands) = raw.split()?;
        let operands = match memory_operands {
            [] => self.value_run(&[pointer])?,
            _ => self.decode(raw, &raw.words[2..], form.operands, Ids::Values)?,
        };
        let inst = self.add_typed(Op::Load, 0, raw, operands)?;
        let ty = self.ir.result_type(inst);
        let mut flags = self.memory_flags(pointer, ty, memory_operands);
        if !ty.is_numeric() {
            if self.ir.is_local(self.ir.argument(inst, 0)) {
                self.inherit_any_access(id, ty);
            }
            if matches!(self.ir.types.get(ty), Type::Image(_) | Type::Sampler | Type::SampledImage(_)) {
                // An image variable's decorations are about its texels, not its handle.
                self.set_access(id, flags | self.access(id));
                flags -= Flags::COHERENT | Flags::VOLATILE;
            }
        }
        self.ir.operation[inst].flags |= flags;
        Ok(())
    }

    #[inline(always)]
    fn read_store(&mut self, raw: Raw<'r>, form: &Form) -> Result<(), Failure> {
        let ([pointer, value], memory_operands) = raw.split()?;
        let operands = match memory_operands {
            [] => self.value_run(&[pointer, value])?,
            _ => self.decode(raw, raw.words, form.operands, Ids::Values)?,
        };
        let inst = self.ir.emit_run(Op::Store, 0, None, operands);
        let ty = self.ir.ty(self.ir.argument(inst, 1));
        self.ir.operation[inst].flags = self.memory_flags(pointer, ty, memory_operands) - Flags::READ_ONLY;
        if matches!(self.ir.types.get(ty), Type::Struct { .. } | Type::Array { .. }) {
            self.mend_store(inst)
        } else {
            Ok(())
        }
    }

    #[inline(always)]
    fn read_access_chain(&mut self, raw: Raw<'r>, form: &Form) -> Result<(), Failure> {
        let ([_, id, base], indices) = raw.split()?;
        let operands = self.value_run(&raw.words[2..])?;
        let inst = self.add_typed(form.op, u32::from(raw.is(Spv::InBoundsAccessChain)), raw, operands)?;
        self.inherit_through_chain(inst, id, base, indices);
        if self.has_opaque_types && form.op == Op::AccessChain {
            self.hide_if_opaque(inst, raw);
        }
        Ok(())
    }

    #[inline(always)]
    pub(super) fn inherit_through_chain(&mut self, inst: InstId, id: u32, base: u32, indices: &[u32]) {
        let of_indices = indices.iter().fold(Flags::empty(), |all, &index| all | self.access(index));
        let mut flags = self.access(id) | self.access(base) | of_indices & Flags::NON_UNIFORM;
        if !self.any_access_flags.is_empty() {
            flags |= self.member_flags(inst);
        }
        self.ir.operation[inst].flags |= flags & Flags::NON_UNIFORM;
        self.set_access(id, flags);
    }

    fn inherit_access(&mut self, inst: InstId, raw: Raw, form: &Form) {
        let (head, ids) = raw.words.split_at(usize::from(form.has_type) * 2);
        let (id, first) = (head.last().copied().unwrap_or(0), ids.first().copied().unwrap_or(0));
        let inherited = match form.op {
            Op::Select => return self.inherit_any_access(id, self.ir.result_type(inst)),
            Op::Copy | Op::Image | Op::TexelPointer => {
                return self.set_access(id, self.access(id) | (self.access(first) - Flags::READ_ONLY));
            }
            Op::SampledImage => (self.access(first) | self.access(ids[1])) & Flags::NON_UNIFORM,
            Op::ImageRead | Op::SparseRead | Op::ImageWrite => {
                self.texel_flags(first, ids.get(usize::from(form.leading_ids)))
            }
            op if op.is_in(class::ATOMIC) => self.access(first) - Flags::READ_ONLY,
            _ => return,
        };
        self.ir.operation[inst].flags |= inherited;
    }

    fn is_untyped_access(&self, raw: Raw, form: &Form) -> bool {
        let first = raw.words.get(usize::from(form.has_type) * 2).and_then(|&id| self.value(id).ok());
        first.is_some_and(|pointer| self.is_opaque(self.ir.ty(pointer)))
    }

    /// Arithmetic on an opaque type, and a way into one, mean nothing to the passes.
    fn hide_if_opaque(&mut self, inst: InstId, raw: Raw) {
        let ir = &*self.ir;
        let (op, operands) = (ir.op(inst), ir.operands(inst));
        let type_of = |position: usize| ir.ty(operands[position].value());
        let leads_inside = |mut ty: Option<TypeId>, path: &[Operand]| {
            path.iter().any(|step| {
                let index =
                    step.as_value().map_or(step.payload, |value| ir.as_constant(value).unwrap_or(0) as u32);
                let whole = ty.take();
                ty = whole.and_then(|whole| ir.types.part(whole, index));
                whole.is_some_and(|whole| self.is_opaque(whole))
            })
        };
        let hidden = match op {
            Op::AccessChain => {
                leads_inside(ir.types.as_pointer(type_of(0)).map(|pointer| pointer.1), &operands[1..])
            }
            Op::Extract => leads_inside(Some(type_of(0)), &operands[1..]),
            Op::Insert => leads_inside(Some(type_of(1)), &operands[2..]),
            Op::Construct => self.is_opaque(ir.result_type(inst)),
            _ => {
                let values = operands.iter().filter_map(|operand| operand.as_value());
                values.map(|value| ir.ty(value)).chain([ir.result_type(inst)]).any(|ty| self.is_opaque(ty))
            }
        };
        if hidden {
            self.hide(inst, raw);
        }
    }

    fn hide(&mut self, inst: InstId, raw: Raw) {
        let operation = &mut self.ir.operation[inst];
        operation.op = if operation.op.is(Traits::PURE) { Op::OpaquePure } else { Op::Opaque };
        operation.immediate = raw.opcode;
        self.keep_apart_if_decorated(inst);
    }

    /// Passes do not see a rounding mode or the like on an opaque instruction, so it may merge with no other.
    fn keep_apart_if_decorated(&mut self, inst: InstId) {
        let id = self.ir.result(inst).get().map_or(0, |result| self.ir.source_id[result].0);
        let flagged = [Decoration::RelaxedPrecision as u32, Decoration::NonUniform as u32];
        if self.ir.op(inst) == Op::OpaquePure
            && self.preamble.notes(id).any(|note| !flagged.contains(&note.decoration))
        {
            self.ir.operation[inst].op = Op::Opaque;
        }
    }

    #[inline(never)]
    fn read_unmodelled(&mut self, raw: Raw<'r>, form: &Form) -> Result<(), Failure> {
        match form.opcode {
            Spv::Line | Spv::NoLine if self.reads_whole_module && !self.ir.options.module.strip_debug => {
                let operands = self.decode(raw, raw.words, form.operands, Ids::Anything)?;
                let marker = self.ir.emit_run(Op::Debug, raw.opcode, None, operands);
                self.ir.unlink(marker);
                Ok(())
            }
            Spv::Line | Spv::NoLine | Spv::Nop => Ok(()),
            Spv::ExtInst | Spv::ExtInstWithForwardRefsKHR => self.read_extended(raw),
            Spv::SelectionMerge | Spv::LoopMerge => self.read_merge(raw),
            Spv::Undef => self.read_undef(raw),
            Spv::UntypedAccessChainKHR | Spv::UntypedInBoundsAccessChainKHR if !self.reads_whole_module => {
                self.read_untyped_chain(raw, Op::AccessChain)
            }
            Spv::UntypedPtrAccessChainKHR | Spv::UntypedInBoundsPtrAccessChainKHR
                if !self.reads_whole_module =>
            {
                self.read_untyped_chain(raw, Op::PointerAccessChain)
            }
            Spv::UntypedArrayLengthKHR if !self.reads_whole_module => self.read_untyped_length(raw),
            _ if !self.matrices.is_empty() && self.read_matrix_instruction(raw, form.opcode)? => Ok(()),
            Spv::CopyMemory
                if !self.reads_whole_module
                    || !self.preamble.declares(spirv::Capability::UntypedPointersKHR) =>
            {
                self.read_copy_memory(raw)
            }
            Spv::UntypedVariableKHR => Err(self.unknown("an untyped variable in a function".into())),
            Spv::Label | Spv::FunctionEnd => Err(Failure::invalid("a block has no terminator")),
            opcode if is_module_level(opcode) => Err(misplaced(raw, "inside a block")),
            _ => {
                let inst = self.read_by_grammar(raw, form, form.op)?;
                if self.reads_whole_module {
                    self.keep_apart_if_decorated(inst);
                } else {
                    self.model_for_machine(inst, form.opcode);
                }
                Ok(())
            }
        }
    }

    /// Respells what only SPIR-V output has to keep as it is.
    fn model_for_machine(&mut self, inst: InstId, opcode: Spv) {
        self.operands.clear();
        self.operands.extend_from_slice(self.ir.operands(inst));
        let op = match opcode {
            Spv::AssumeTrueKHR | Spv::LifetimeStart | Spv::LifetimeStop => return self.ir.remove(inst),
            Spv::ExpectKHR => {
                self.operands.truncate(1);
                Op::Copy
            }
            // Without permissions it stays fused.
            Spv::FmaKHR => Op::Fma,
            _ => {
                let Some(&(_, op)) = SUBGROUP_FORMS.iter().find(|form| form.0 == opcode) else { return };
                self.operands.insert(0, self.ir.word(spirv::Scope::Subgroup as u32).into());
                op
            }
        };
        self.ir.rewrite(inst, op, &self.operands);
    }

    fn read_copy_memory(&mut self, raw: Raw<'r>) -> Result<(), Failure> {
        let ([target, source], masks) = raw.split()?;
        let typed = if self.is_untyped(self.value(source)?) { target } else { source };
        let ty = self.ir.pointee(self.value(typed)?).ok_or_else(|| self.is_not(typed, "a pointer"))?;
        let (of_target, of_source) = self.split_memory_operands(masks);
        let memory_access = [LogicalOperand { kind: Kind::MemoryAccess, quantifier: Quantifier::ZeroOrOne }];

        self.operands.clear();
        self.operands.push(self.value(source)?.into());
        let operands = self.decode_more(raw, of_source, &memory_access, Ids::Values)?;
        let load = self.ir.emit_run(Op::Load, 0, Some(ty), operands);
        self.ir.operation[load].flags = self.memory_flags(source, ty, of_source);

        self.operands.clear();
        self.operands.extend([self.value(target)?, self.ir.result(load)].map(Operand::from));
        let operands = self.decode_more(raw, of_target, &memory_access, Ids::Values)?;
        let store = self.ir.emit_run(Op::Store, 0, None, operands);
        self.ir.operation[store].flags = self.memory_flags(target, ty, of_target) - Flags::READ_ONLY;
        Ok(())
    }

    /// The memory operands of a copy's target, and of its source. A single mask serves both: the
    /// store makes the data available, and the load makes it visible.
    fn split_memory_operands(&self, words: &'r [u32]) -> (&'r [u32], &'r [u32]) {
        use spirv::MemoryAccess as Access;
        let Some((&mask, parameters)) = words.split_first() else { return (words, words) };
        let with_parameter = [Access::ALIGNED, Access::MAKE_POINTER_AVAILABLE, Access::MAKE_POINTER_VISIBLE];
        let present = || with_parameter.iter().filter(move |bit| mask & bit.bits() != 0);
        if parameters.len() != present().count() {
            return words.split_at(words.len().min(1 + present().count()));
        }
        let without = |dropped: Access| {
            let kept = present().zip(parameters).filter(|(bit, _)| **bit != dropped).map(|(_, &word)| word);
            let words = std::iter::once(mask & !dropped.bits()).chain(kept);
            bumpalo::collections::Vec::from_iter_in(words, self.bump).into_bump_slice()
        };
        (without(Access::MAKE_POINTER_VISIBLE), without(Access::MAKE_POINTER_AVAILABLE))
    }

    pub(super) fn read_extended(&mut self, raw: Raw<'r>) -> Result<(), Failure> {
        let ([_, id, set, number], arguments) = raw.split()?;
        let Id { meaning, payload: import, .. } = self.id(set);
        let strip = self.ir.options.module;
        let dropped = !self.reads_whole_module || strip.strip_non_semantic;
        let op = match meaning {
            Meaning::GlslSet | Meaning::IdOperandSet if self.function.is_none() => {
                return Err(misplaced(raw, "outside a function"));
            }
            Meaning::GlslSet => return self.read_glsl(raw, number, arguments),
            Meaning::DebugInfoSet if dropped || strip.strip_debug => None,
            Meaning::OpenClDebugInfoSet if !self.reads_whole_module || strip.strip_debug => None,
            Meaning::DebugInfoSet | Meaning::OpenClDebugInfoSet => {
                return self.read_debug_info(raw, meaning, number);
            }
            Meaning::NonSemanticSet | Meaning::PrintSet if dropped => None,
            Meaning::NonSemanticSet => Some(Op::Debug),
            Meaning::PrintSet | Meaning::IdOperandSet => Some(Op::Opaque),
            Meaning::UnknownSet => {
                let (name, _) = Text::split(Raw::read(self.words, import as usize)?.split::<1>()?.1)?;
                return Err(self.unknown(format!("the instruction set {:?}", name.decode())));
            }
            _ => return Err(self.is_not(set, "an imported instruction set")),
        };
        match op {
            Some(op) => self.read_opaque_extended(raw, op).map(drop),
            None => self.define(id, Meaning::Nothing, 0),
        }
    }

    fn read_opaque_extended(&mut self, raw: Raw<'r>, op: Op) -> Result<InstId, Failure> {
        self.read_extended_by_grammar(raw, op, ANY_IDS)
    }

    pub(super) fn read_extended_by_grammar(
        &mut self,
        raw: Raw<'r>,
        op: Op,
        grammar: &[LogicalOperand],
    ) -> Result<InstId, Failure> {
        let ([_, _, set, number], arguments) = raw.split()?;
        let set = self.any_operand(set)?;
        self.operands.clear();
        self.operands.extend(set.into_iter().chain([Operand::literal(number)]));
        let ids = if op == Op::Debug && self.function.is_none() { Ids::Forward } else { Ids::Anything };
        let operands = self.decode_more(raw, arguments, grammar, ids)?;
        self.ir.shader.has_debug_info |= op == Op::Debug;
        self.add_typed(op, raw.opcode, raw, operands)
    }

    #[inline]
    fn read_glsl(&mut self, raw: Raw<'r>, number: u32, arguments: &[u32]) -> Result<(), Failure> {
        let Some(op) = self.grammar.glsl(number) else {
            return Err(self.unknown(format!("GLSL.std.450 instruction {number}")));
        };
        let wanted = usize::from(op.info().least_operands);
        if arguments.len() != wanted {
            return Err(raw.wrong_length(if arguments.len() < wanted { "few" } else { "many" }));
        }
        let is_opaque = |&id: &u32| self.value(id).is_ok_and(|value| self.is_opaque(self.ir.ty(value)));
        if self.has_opaque_types && self.reads_whole_module && arguments.iter().any(is_opaque) {
            let hidden = if op.is(Traits::PURE) { Op::OpaquePure } else { Op::Opaque };
            return self.read_opaque_extended(raw, hidden).map(|inst| self.keep_apart_if_decorated(inst));
        }
        let operands = self.value_run(arguments)?;
        self.add_typed(op, 0, raw, operands).map(drop)
    }
}

fn is_module_level(opcode: Spv) -> bool {
    let is_setting = matches!(
        opcode,
        Spv::Capability
            | Spv::Extension
            | Spv::MemoryModel
            | Spv::EntryPoint
            | Spv::ExecutionMode
            | Spv::ExecutionModeId
    );
    let is_signature = matches!(opcode, Spv::Function | Spv::FunctionParameter);
    is_setting
        || is_signature
        || opcode.is_type()
        || opcode.is_constant()
        || opcode.is_annotation()
        || opcode.is_debug()
}
