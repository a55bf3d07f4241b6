//! The globals that are written although no code names them, or later than it does.

use bumpalo::collections::Vec;
use shoal_components::{
    Attributes, Decorations, Failure, InstId, Op, Operand, OperandKind, ReadIr, StorageClass, TypeId, ValueId,
};
use spirv::{BuiltIn, NonsemanticShaderDebuginfo100Op as DebugOp, Op as Spv};

use super::Writer;
use super::declarations::Node;
use crate::spirv::debug_info::{DESCRIBED_VARIABLE, debug_op};
use crate::spirv::words::Raw;

/// Among the operands of OpenCL's `DebugFunction`, which start with its set and number.
const DESCRIBED_FUNCTION: usize = 11;

impl<'w> Writer<'w, '_> {
    pub(super) fn write_kept_globals(&mut self) {
        let (ir, parameters) = (self.ir, self.decoration_parameters());
        for inst in ir.insts(ir.shader.globals) {
            if is_kept_unused(ir, inst) || parameters.binary_search(&ir.result(inst)).is_ok() {
                self.value_id(ir.result(inst));
            }
        }
    }

    pub(super) fn write_deferred_variables(&mut self) {
        let ir = self.ir;
        self.defers_shared = false;
        for variable in ir
            .insts(ir.shader.globals)
            .filter(|&inst| ir.op(inst) == Op::Variable)
            .map(|inst| ir.result(inst))
        {
            if self.value_ids[variable] != 0 && !self.is_global[ir.source_id[variable].0 as usize] {
                self.declare(Node::Value(variable));
            }
        }
    }

    /// Debug information, and the modes and decorations that name ids.
    pub(super) fn write_side_globals(&mut self) -> Result<(), Failure> {
        let ir = self.ir;
        let mut first_function = None;
        for inst in ir.insts(ir.shader.globals).filter(|&inst| matches!(ir.op(inst), Op::Debug | Op::Opaque))
        {
            let (opcode, operands) = (ir.immediate(inst), ir.operands(inst));
            let is_decoration = [Spv::DecorateId as u32, Spv::MemberDecorateIdEXT as u32].contains(&opcode);
            if is_decoration && !self.keeps_id_decoration(opcode, operands) {
                continue;
            }
            let mut words = Vec::with_capacity_in(operands.len() + 2, self.bump);
            if let Some(result) = ir.result(inst).get() {
                words.extend([self.type_id(ir.ty(result)), self.value_id(result)]);
            }
            let absent = self.position_of_removed(inst).map(|position| (position, self.claim_id(0)));
            for (position, &operand) in operands.iter().enumerate() {
                let stand_in = absent.filter(|absent| absent.0 == position);
                words.push(stand_in.map_or_else(|| self.operand_word(operand), |absent| absent.1));
            }
            if ir.op(inst) == Op::Debug && first_function.is_none() {
                first_function = Some(self.first_function_offset()?);
            }
            let section = match ir.op(inst) {
                // What names a function must follow the functions, and so must all that may name it.
                Op::Debug if Some(ir.origin[inst].at as usize) > first_function => &mut self.code,
                Op::Debug => &mut self.globals,
                _ if opcode == Spv::ExecutionModeId as u32 => &mut self.modes,
                _ => &mut self.decorations,
            };
            if let Some((_, absent)) = absent {
                section.put(Spv::ExtInst, &[words[0], absent, words[2]], &[DebugOp::DebugInfoNone as u32]);
            }
            let start = section.begin(opcode);
            section.words.extend_from_slice_copy(&words);
            section.end(start);
        }
        Ok(())
    }

    /// A description is no use of a variable or a function, so it must not bring one back.
    fn position_of_removed(&self, inst: InstId) -> Option<usize> {
        let ir = self.ir;
        let position = match debug_op(ir, inst)? {
            DebugOp::DebugGlobalVariable => DESCRIBED_VARIABLE,
            DebugOp::DebugFunction => DESCRIBED_FUNCTION,
            _ => return None,
        };
        let described = *ir.operands(inst).get(position)?;
        let is_removed = match described.as_value() {
            Some(value) => self.value_ids[value] == 0 && ir.pointee(value).is_some(),
            None => described.kind == OperandKind::Function && !ir.has_body(described.function()),
        };
        is_removed.then_some(position)
    }

    /// What decorations of types take must stand ahead of those types. This declares the plain
    /// constants among it, and returns all, sorted, for the rest to be declared in the input's order.
    fn decoration_parameters(&mut self) -> Vec<'w, ValueId> {
        let ir = self.ir;
        let mut parameters = Vec::new_in(self.bump);
        if !self.preamble.id_decorations.is_empty() {
            let annotations = ir
                .insts(ir.shader.globals)
                .filter(|&inst| ir.op(inst) == Op::Opaque)
                .map(|inst| ir.operands(inst));
            let of_types = annotations
                .filter(|operands| operands.first().is_some_and(|target| target.kind == OperandKind::Type));
            parameters.extend(of_types.flatten().filter_map(|operand| operand.as_value()));
        }
        for &constant in parameters.iter().filter(|&&value| ir.is_constant(value)) {
            self.value_id(constant);
        }
        parameters.sort_unstable();
        parameters
    }

    fn first_function_offset(&self) -> Result<usize, Failure> {
        let mut at = self.preamble.end;
        while at < self.words.len() && !Raw::read(self.words, at)?.is(Spv::Function) {
            at = Raw::read(self.words, at)?.end();
        }
        Ok(at)
    }

    fn keeps_id_decoration(&self, opcode: u32, operands: &[Operand]) -> bool {
        let target = operands[0];
        let is_written = match target.kind {
            OperandKind::Value => self.value_ids[target.value()] != 0,
            OperandKind::Type => self.is_declared(TypeId(target.payload)),
            _ => self.function_ids[target.function()] != 0,
        };
        is_written && !(opcode == Spv::DecorateId as u32 && self.is_stripped(operands[1].payload))
    }
}

/// Whether a program may rely on a global that the code does not use.
fn is_kept_unused(ir: &ReadIr, inst: InstId) -> bool {
    let options = ir.options.module;
    match ir.op(inst) {
        Op::Specialized if ir.immediate(inst) == Spv::UntypedVariableKHR as u32 => true,
        Op::Specialized => {
            let is_settable =
                (Spv::SpecConstantTrue as u32..=Spv::SpecConstant as u32).contains(&ir.immediate(inst));
            (is_settable || options.keep_code) && !options.remove_unused_spec_constants
        }
        Op::Variable if ir.variable_decorations(inst).binding.is_some() => !options.remove_unused_bindings,
        Op::Variable => match ir.types.as_pointer(ir.result_type(inst)) {
            // A block's initialiser also clears the blocks that alias it.
            Some((StorageClass::Workgroup, ty)) if ir.types.is_block(ty) && !ir.operands(inst).is_empty() => {
                true
            }
            Some((StorageClass::Private | StorageClass::Workgroup, _)) => options.keep_code,
            Some((StorageClass::PushConstant, _)) => !options.remove_unused_bindings,
            // glslang makes one, with no binding, of a number in a struct of resources.
            Some((StorageClass::UniformConstant, ty)) if ir.shader.awaits_legalizing && ir.is_data(ty) => {
                !options.remove_unused_bindings
            }
            Some((StorageClass::Input, ty)) => !options.remove_unused_inputs || shades_samples(ir, inst, ty),
            _ => true,
        },
        _ => false,
    }
}

/// Whether an input makes the shader run for each sample, by being there.
fn shades_samples(ir: &ReadIr, variable: InstId, ty: TypeId) -> bool {
    let members = ir.types.members(ty).iter().map(|member| &member.decorations);
    members.chain([ir.variable_decorations(variable)]).any(|&Decorations { attributes, builtin, .. }| {
        attributes.contains(Attributes::SAMPLE)
            || matches!(builtin, Some(BuiltIn::SampleId | BuiltIn::SamplePosition))
    })
}
