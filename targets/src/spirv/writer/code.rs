//! Functions.

use shoal_components::{
    BlockId, Failure, Function, FunctionId, InstId, Op, Operand, ReadIr, Spelling, StorageClass, Structure,
    TypeId, class,
};
use spirv::Op as Spv;

use super::Writer;
use crate::spirv::words::literal_words;

impl Writer<'_, '_> {
    pub(super) fn write_function(&mut self, function: FunctionId) -> Result<(), Failure> {
        let ir = self.ir;
        let Function { first_block, return_type, control, source_id, .. } = ir.functions[function];
        let (returned, id) = (self.type_id(return_type), self.function_id(function));
        let header = [returned, id, control, self.function_type_id(function)];
        self.code.put(Spv::Function, &header, &[]);
        self.copy_decorations(source_id, id, |_| true);
        for parameter in ir.parameters(function) {
            self.write_instruction(parameter)?;
        }
        for block in ir.blocks_of(function) {
            let label = self.block_id(block);
            self.code.put(Spv::Label, &[label], &[]);
            self.lines.start_block();
            if block == first_block {
                for variable in ir.insts(block).filter(|&inst| ir.op(inst) == Op::Variable) {
                    self.write_instruction(variable)?;
                    if ir.source_id[ir.result(variable)].0 == 0 {
                        self.decorate_new_variable(ir.result(variable));
                    }
                }
                self.write_function_definition(function);
            }
            self.write_block(block)?;
        }
        self.code.put(Spv::FunctionEnd, &[], &[]);
        Ok(())
    }

    #[inline(never)]
    fn write_block(&mut self, block: BlockId) -> Result<(), Failure> {
        let (ir, terminator) = (self.ir, self.ir.terminator(block));
        for inst in ir.insts(block) {
            match ir.op(inst) {
                Op::Parameter | Op::Variable => continue,
                Op::Phi => {}
                _ => self.write_markers(inst),
            }
            if inst == terminator {
                self.write_merge(ir.structure[block]);
            }
            self.write_instruction(inst)?;
        }
        Ok(())
    }

    fn write_merge(&mut self, structure: Structure) {
        let Some(merge) = structure.merge.get().map(|merge| self.block_id(merge)) else { return };
        if !structure.is_loop() {
            return self.code.put(Spv::SelectionMerge, &[merge, structure.control], &[]);
        }
        let continue_target = self.block_id(structure.continue_target);
        let start = self.code.begin(Spv::LoopMerge as u32);
        self.code.words.extend_from_slice_copy(&[merge, continue_target, structure.control]);
        self.push_operands(&self.ir.operand_rows.rows[structure.control_parameters.range()]);
        self.code.end(start);
    }

    #[inline(always)]
    fn write_instruction(&mut self, inst: InstId) -> Result<(), Failure> {
        let ir = self.ir;
        let (op, operands) = (ir.op(inst), ir.operands(inst));
        let spelling = op.info().spelling;
        let opcode = match spelling {
            Spelling::Core(Spv::AccessChain) if ir.immediate(inst) != 0 => Spv::InBoundsAccessChain as u32,
            // Arrays that differed only in their ids are one type now.
            Spelling::Core(Spv::CopyLogical) if ir.result_type(inst) == ir.ty(operands[0].value()) => {
                Spv::CopyObject as u32
            }
            Spelling::Core(opcode) => opcode as u32,
            Spelling::Glsl(_) => Spv::ExtInst as u32,
            Spelling::Own => own_opcode(ir, inst)?,
        };
        let start = self.code.words.len();
        if let Some(result) = ir.result(inst).get() {
            let mut id = self.value_ids[result];
            if id == 0 {
                id = self.claim_id(ir.source_id[result].0);
                self.value_ids[result] = id;
            }
            let head = [opcode, self.type_id(ir.ty(result)), id];
            self.code.words.extend_from_slice_copy(&head);
            self.decorate_result(inst, result, id);
        } else if op == Op::Call {
            let head = [opcode, self.type_id(TypeId::VOID), self.claim_id(0)];
            self.code.words.extend_from_slice_copy(&head);
        } else {
            self.code.push(opcode);
        }
        if let Spelling::Glsl(number) = spelling {
            let set = self.glsl_set_id();
            self.code.push(set);
            self.code.push(number as u32);
        } else if op == Op::Variable {
            self.code.push(StorageClass::Function as u32);
        }
        if op == Op::Switch {
            self.push_switch_operands(operands);
        } else {
            self.push_operands(operands);
        }
        self.code.end(start);
        Ok(())
    }

    #[inline(always)]
    pub(super) fn push_operands(&mut self, operands: &[Operand]) {
        for &operand in operands {
            let word = self.operand_word(operand);
            self.code.push(word);
        }
    }

    fn push_switch_operands(&mut self, operands: &[Operand]) {
        let (head, cases) = operands.split_at(2);
        self.push_operands(head);
        for case in cases.chunks_exact(2) {
            let bits = self.ir.as_constant(case[0].value()).expect("a case is a constant");
            self.code.words.extend(literal_words(self.ir.ty(head[0].value()), bits));
            self.push_operands(&case[1..]);
        }
    }
}

fn own_opcode(ir: &ReadIr, inst: InstId) -> Result<u32, Failure> {
    let opcode = match ir.op(inst) {
        op if op.is_in(class::OPAQUE) => return Ok(ir.immediate(inst)),
        Op::Variable => Spv::Variable,
        Op::Switch => Spv::Switch,
        Op::Return if ir.operands(inst).is_empty() => Spv::Return,
        Op::Return => Spv::ReturnValue,
        Op::Kill if ir.immediate(inst) == 0 => Spv::Kill,
        Op::Kill => Spv::TerminateInvocation,
        op => return Err(ir.locate(inst, Failure::internal(format!("SPIR-V has no {op:?}")))),
    };
    Ok(opcode as u32)
}
