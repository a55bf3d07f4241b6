//! Constants, and specialisation constants both open and frozen.

use bumpalo::collections::Vec;
use shoal_components::pipeline_state::SpecValue;
use shoal_components::{
    Failure, Length, Op, Operand, Operation, Run, Scalar, Traits, Type, TypeId, ValueId, float_bits,
};
use shoal_systems::{evaluate, verify};
use spirv::{BuiltIn, Decoration, Op as Spv};

use super::Reader;
use super::operands::Ids;
use crate::spirv::grammar::Form;
use crate::spirv::words::{Raw, literal_words};

/// The longest constant that is expanded from one replicated part.
const MAX_REPLICATED_PARTS: u32 = 256;

impl<'r> Reader<'r, '_> {
    pub(super) fn read_undef(&mut self, raw: Raw) -> Result<(), Failure> {
        let [ty, id] = raw.exactly()?;
        let undef = self.ir.undef(self.part_type(ty)?);
        self.define_value(id, undef)
    }

    pub(super) fn read_constant(&mut self, raw: Raw<'r>, form: &Form) -> Result<(), Failure> {
        if !form.has_type {
            return Err(self.unknown(raw.name()));
        }
        let ([ty, id], rest) = raw.split()?;
        let ty = self.part_type(ty)?;
        let known = match form.opcode {
            Spv::ConstantNull => Some(self.ir.constant(ty, 0)),
            _ if self.is_opaque(ty) => None,
            Spv::ConstantTrue | Spv::ConstantFalse | Spv::Constant => {
                Some(self.ir.constant(ty, scalar_bits(raw, ty)?))
            }
            Spv::SpecConstantTrue | Spv::SpecConstantFalse | Spv::SpecConstant => {
                Some(self.read_specialized(raw, ty, id)?)
            }
            Spv::ConstantComposite | Spv::SpecConstantComposite if !self.matrices.contains_key(&ty) => {
                self.read_composite(ty, rest)?
            }
            // A cooperative matrix has one constituent for all its elements.
            Spv::ConstantComposite
            | Spv::SpecConstantComposite
            | Spv::ConstantCompositeReplicateEXT
            | Spv::SpecConstantCompositeReplicateEXT => {
                let count = self.ir.types.part_count(ty).filter(|&count| count <= MAX_REPLICATED_PARTS);
                let parts =
                    self.bump.alloc_slice_fill_copy(count.unwrap_or(0) as usize, raw.exactly::<3>()?[2]);
                if count.is_some() { self.read_composite(ty, parts)? } else { None }
            }
            Spv::SpecConstantOp => Some(self.read_operation(raw, ty)?),
            _ => None,
        };
        let value = match known {
            Some(value) => value,
            None => {
                let operands = self.decode(raw, rest, form.operands, Ids::Anything)?;
                self.add_specialized(raw.opcode, ty, operands)
            }
        };
        if self.preamble.number(id, Decoration::BuiltIn)? == Some(BuiltIn::WorkgroupSize as u32) {
            self.read_workgroup_size(value)?;
        }
        self.define_value(id, value)
    }

    fn add_specialized(&mut self, opcode: u32, ty: TypeId, operands: Run) -> ValueId {
        let inst = self.ir.emit_run(Op::Specialized, opcode, Some(ty), operands);
        self.ir.result(inst)
    }

    fn freezes(&self) -> bool {
        !self.reads_whole_module || self.ir.options.module.freeze_spec_constants
    }

    fn read_specialized(&mut self, raw: Raw, ty: TypeId, id: u32) -> Result<ValueId, Failure> {
        let mut bits = scalar_bits(raw, ty)?;
        if let Some(number) = self.preamble.number(id, Decoration::SpecId)?
            && let Some((_, given)) = self.ir.job.state.specialization.iter().rfind(|entry| entry.0 == number)
        {
            bits = specialized_bits(given, ty, number)?;
        }
        if self.freezes() {
            self.has_frozen_constants = true;
            return Ok(self.ir.constant(ty, bits));
        }
        let opcode = match (ty.is_bool(), bits) {
            (false, _) => Spv::SpecConstant,
            (true, 0) => Spv::SpecConstantFalse,
            (true, _) => Spv::SpecConstantTrue,
        };
        let operands = self.ir.add_operands(literal_words(ty, bits).map(Operand::literal));
        Ok(self.add_specialized(opcode as u32, ty, operands))
    }

    /// `None` while a part or the length is open.
    fn read_composite(&mut self, ty: TypeId, ids: &[u32]) -> Result<Option<ValueId>, Failure> {
        let mut parts = Vec::with_capacity_in(ids.len(), self.bump);
        for (index, &id) in ids.iter().enumerate() {
            let part = self.value(id)?;
            if self.ir.types.part(ty, index as u32) != Some(self.ir.ty(part)) {
                return Err(Failure::invalid("a part of a constant has the wrong type"));
            }
            parts.push(part);
        }
        match self.ir.types.part_count(ty) {
            Some(count) if count as usize == parts.len() => {}
            None if matches!(self.ir.types.get(ty), Type::Array { length: Length::Specialized(_), .. }) => {
                return Ok(None);
            }
            _ => return Err(Failure::invalid("a constant has the wrong number of parts")),
        }
        let is_known = parts.iter().all(|&part| self.ir.is_constant(part) || self.ir.is_undef(part));
        Ok(is_known.then(|| self.ir.composite(ty, &parts)))
    }

    fn read_operation(&mut self, raw: Raw<'r>, ty: TypeId) -> Result<ValueId, Failure> {
        let ([_, _, opcode], words) = raw.split()?;
        let form = self.grammar.form(opcode).filter(|form| form.has_type);
        let form = form.ok_or_else(|| Failure::invalid("OpSpecConstantOp names no operation"))?;
        let is_modelled = form.op.is(Traits::PURE) && form.op != Op::OpaquePure;
        self.operands.clear();
        self.operands.push(Operand::literal(opcode));
        let run = self.decode_more(
            raw,
            words,
            form.operands,
            if is_modelled { Ids::Values } else { Ids::Anything },
        )?;
        let is_known = |value| self.ir.is_constant(value) || self.ir.is_undef(value);
        if is_modelled
            && !self.is_opaque(ty)
            && self.operands.iter().filter_map(|operand| operand.as_value()).all(is_known)
        {
            let operands = Run { first: run.first + 1, count: run.count - 1 };
            if let Some(value) = self.evaluate(form.op, ty, operands)? {
                return Ok(value);
            }
        }
        Ok(self.add_specialized(raw.opcode, ty, run))
    }

    /// Where SPIR-V leaves an operand or the result undefined, it is zero.
    fn evaluate(&mut self, op: Op, ty: TypeId, operands: Run) -> Result<Option<ValueId>, Failure> {
        let operation = Operation { op, ..Operation::default() };
        let trial = self.ir.add_inst(operation, Some(ty), operands);
        verify::operation(self.ir, trial)?;
        self.ir.operation[trial].op = Op::Nop;
        self.operands.clear();
        self.operands.extend_from_slice(&self.ir.operand_rows.rows[operands.range()]);
        for operand in &mut self.operands {
            if let Some(undef) = operand.as_value().filter(|&value| self.ir.is_undef(value)) {
                *operand = self.ir.constant(self.ir.ty(undef), 0).into();
            }
        }
        let value = evaluate::constant(self.ir, operation, ty, &self.operands);
        let is_on_integers = op.is(Traits::COMPONENTWISE) && !ty.is_float();
        Ok(value.or_else(|| is_on_integers.then(|| self.ir.constant(ty, 0))))
    }

    /// A whole module keeps the decoration as a global, which keeps the constant alive.
    fn read_workgroup_size(&mut self, size: ValueId) -> Result<(), Failure> {
        if self.reads_whole_module {
            let [decoration, builtin] =
                [Decoration::BuiltIn as u32, BuiltIn::WorkgroupSize as u32].map(Operand::literal);
            self.ir.emit_inst(Op::Opaque, Spv::Decorate as u32, None, &[size.into(), decoration, builtin]);
        }
        let sizes = [0, 1, 2].map(|axis| self.ir.constant_part(size, axis));
        match sizes {
            [Some(x), Some(y), Some(z)] => self.set_workgroup_size([x, y, z]),
            _ if self.reads_whole_module => Ok(()),
            _ => Err(Failure::invalid("the workgroup size is not a vector of three constants")),
        }
    }
}

fn scalar_bits(raw: Raw, ty: TypeId) -> Result<u64, Failure> {
    let is_number = raw.is(Spv::Constant) || raw.is(Spv::SpecConstant);
    match (&raw.words[2..], ty.is_scalar().then(|| ty.bits())) {
        ([], Some(1)) if !is_number => {
            Ok(u64::from(raw.is(Spv::ConstantTrue) || raw.is(Spv::SpecConstantTrue)))
        }
        (&[word], Some(8..=32)) if is_number => Ok(u64::from(word) & ty.mask()),
        (&[low, high], Some(64)) if is_number => Ok(u64::from(high) << 32 | u64::from(low)),
        _ => Err(Failure::invalid(format!("{} does not fit its type", raw.name()))),
    }
}

fn specialized_bits(given: &SpecValue, ty: TypeId, number: u32) -> Result<u64, Failure> {
    let text = match given {
        SpecValue::Bits(bits) if ty.is_bool() => return Ok(u64::from(*bits != 0)),
        SpecValue::Bits(bits) => return Ok(bits & ty.mask()),
        SpecValue::Text(text) => text.trim(),
    };
    let (bits, wanted) = match ty.kind() {
        Scalar::Bool => (parse_boolean(text), "true or false".to_owned()),
        Scalar::Float => (parse_float(text, ty.bits()), "a number".to_owned()),
        Scalar::Signed => (parse_integer(text, ty), format!("a signed integer of {} bits", ty.bits())),
        _ => (parse_integer(text, ty), format!("an unsigned integer of {} bits", ty.bits())),
    };
    bits.ok_or_else(|| {
        Failure::invalid(format!("specialisation constant {number} takes {wanted}, not {text:?}"))
    })
}

fn parse_boolean(text: &str) -> Option<u64> {
    match text {
        "true" | "1" => Some(1),
        "false" | "0" => Some(0),
        _ => None,
    }
}

fn parse_float(text: &str, bits: u32) -> Option<u64> {
    // Going through `f64` would round twice.
    match bits {
        32 => text.parse::<f32>().ok().map(|number| u64::from(number.to_bits())),
        _ => text.parse().ok().map(|number| float_bits(number, bits)),
    }
}

/// Hexadecimal gives the bits, whatever the signedness.
fn parse_integer(text: &str, ty: TypeId) -> Option<u64> {
    if let Some(digits) = text.strip_prefix("0x").or(text.strip_prefix("0X")) {
        return u64::from_str_radix(digits, 16).ok().filter(|&bits| bits <= ty.mask());
    }
    let (number, all) = (text.parse::<i128>().ok()?, i128::from(ty.mask()));
    let range = if ty.kind() == Scalar::Signed { -(all / 2) - 1..=all / 2 } else { 0..=all };
    range.contains(&number).then_some(number as u64 & ty.mask())
}
