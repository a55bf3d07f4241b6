//! Untyped pointers, and the comparisons of variable ones, for a target that has no pointers of its own.
//!
//! An untyped variable or access chain gets the type of what it leads to, so most uses need no cast.

use ahash::AHashMap;
use shoal_components::{Attributes, Failure, InstId, Modes, Op, Operand, Type, TypeId, ValueId, class};
use spirv::{Capability, Decoration, Op as Spv};

use super::Reader;
use super::types::storage_class;
use crate::spirv::words::Raw;

#[derive(Default)]
pub struct Untyped {
    /// The empty struct that every untyped pointer points to.
    pointee: Option<TypeId>,
    /// The values that have been given a typed pointer's type, each with its own.
    declared: AHashMap<ValueId, TypeId>,
}

impl<'r> Reader<'r, '_> {
    pub(super) fn untyped_pointer_type(&mut self, raw: Raw) -> Result<TypeId, Failure> {
        let [id, class] = raw.exactly()?;
        let (class, stride) = (storage_class(class)?, self.preamble.number(id, Decoration::ArrayStride)?);
        let pointee =
            *self.untyped.pointee.get_or_insert_with(|| self.ir.types.add_struct([], Attributes::empty()));
        Ok(self.ir.types.intern(Type::Pointer { class, pointee, stride }))
    }

    fn declared_type(&self, value: ValueId) -> TypeId {
        self.untyped.declared.get(&value).copied().unwrap_or(self.ir.ty(value))
    }

    pub(super) fn is_untyped(&self, pointer: ValueId) -> bool {
        let pointee = || self.ir.types.as_pointer(self.declared_type(pointer)).map(|(_, pointee)| pointee);
        self.untyped.pointee.is_some() && pointee() == self.untyped.pointee
    }

    pub(super) fn read_untyped_variable(&mut self, raw: Raw<'r>) -> Result<(), Failure> {
        let ([declared, id, class], rest) = raw.split()?;
        let (&data, initializer) = rest
            .split_first()
            .ok_or_else(|| Failure::unsupported("an untyped variable without a data type"))?;
        let class = storage_class(class)?;
        let ty = self.ir.types.pointer(class, self.part_type(data)?);
        self.add_variable(raw, ty, id, class, initializer)?;
        if let Ok(variable) = self.value(id) {
            self.untyped.declared.insert(variable, self.ty(declared)?);
        }
        Ok(())
    }

    /// The same place, as a pointer to `pointee`.
    pub(super) fn displace(
        &mut self,
        pointer: ValueId,
        bytes: ValueId,
        pointee: TypeId,
    ) -> Result<ValueId, Failure> {
        let class =
            self.ir.storage_class(pointer).ok_or_else(|| Failure::invalid("an operand is no pointer"))?;
        let ty = self.ir.types.pointer(class, pointee);
        Ok(self.cast(pointer, bytes, ty))
    }

    fn cast(&mut self, pointer: ValueId, bytes: ValueId, ty: TypeId) -> ValueId {
        match self.ir.ty(pointer) == ty && self.ir.as_constant(bytes) == Some(0) {
            true => pointer,
            false => self.ir.emit(Op::Displace, ty, &[pointer, bytes]),
        }
    }

    fn retyped(&mut self, pointer: ValueId, pointee: TypeId) -> Result<ValueId, Failure> {
        let zero = self.ir.word(0);
        if self.ir.pointee(pointer) == Some(pointee) {
            Ok(pointer)
        } else {
            self.displace(pointer, zero, pointee)
        }
    }

    pub(super) fn read_untyped_chain(&mut self, raw: Raw<'r>, op: Op) -> Result<(), Failure> {
        let ([_, id, whole, base_id], indices) = raw.split()?;
        let (whole, given) = (self.part_type(whole)?, self.value(base_id)?);
        let Type::Pointer { class, stride, .. } = self.ir.types.get(self.declared_type(given)) else {
            return Err(self.is_not(base_id, "a pointer"));
        };
        let (strided, zero) =
            (self.ir.types.intern(Type::Pointer { class, pointee: whole, stride }), self.ir.word(0));
        let base =
            if op == Op::AccessChain { self.retyped(given, whole)? } else { self.cast(given, zero, strided) };
        self.operands.clear();
        self.operands.push(base.into());
        let mut part = whole;
        for (position, &index) in indices.iter().enumerate() {
            let index = self.value(index)?;
            self.operands.push(index.into());
            if position > 0 || op == Op::AccessChain {
                let inner = self.ir.types.part(part, self.ir.as_constant(index).unwrap_or(0) as u32);
                part = inner.ok_or_else(|| Failure::invalid("an access chain leaves its type"))?;
            }
        }
        let operands = self.ir.add_operands(self.operands.iter().copied());
        let chain = self.add_typed(op, 0, raw, operands)?;
        let result = self.ir.result(chain);
        self.untyped.declared.insert(result, self.ir.ty(result));
        self.ir.typed[result].0 = self.ir.types.pointer(class, part);
        self.inherit_through_chain(chain, id, base_id, indices);
        Ok(())
    }

    pub(super) fn read_untyped_length(&mut self, raw: Raw<'r>) -> Result<(), Failure> {
        let [_, _, block, pointer, member] = raw.exactly()?;
        let block = self.retyped(self.value(pointer)?, self.part_type(block)?)?;
        let operands = self.ir.add_operands([block.into(), Operand::literal(member)].into_iter());
        self.add_typed(Op::ArrayLength, 0, raw, operands).map(drop)
    }

    /// Needs every function read.
    pub(super) fn respell_pointers(&mut self) -> Result<(), Failure> {
        let capabilities = [Capability::VariablePointers, Capability::VariablePointersStorageBuffer];
        let may_vary =
            !self.reads_whole_module && capabilities.iter().any(|&own| self.preamble.declares(own));
        self.ir.shader.modes.set(Modes::VARIABLE_POINTERS, may_vary);
        if !may_vary && self.untyped.pointee.is_none() {
            return Ok(());
        }
        for inst in bumpalo::collections::Vec::from_iter_in(self.ir.all_insts(), self.bump) {
            self.cast_operands(inst)?;
            self.ir.insert_before(inst);
            match (self.ir.op(inst), Spv::from_u32(self.ir.immediate(inst))) {
                (
                    Op::Opaque | Op::OpaquePure,
                    Some(opcode @ (Spv::PtrEqual | Spv::PtrNotEqual | Spv::PtrDiff)),
                ) => self.compare_pointers(inst, opcode)?,
                (Op::Bitcast, _) if self.ir.pointee(self.ir.result(inst)).is_some() => {
                    let (pointer, zero) = (self.ir.argument(inst, 0), self.ir.word(0));
                    if self.ir.pointee(pointer).is_some() {
                        self.ir.rewrite(inst, Op::Displace, &[pointer.into(), zero.into()]);
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// An access gets a pointer to what it reads or writes. Any other use gets the declared type back.
    fn cast_operands(&mut self, inst: InstId) -> Result<(), Failure> {
        let op = self.ir.op(inst);
        for position in 0..self.ir.operands(inst).len() {
            let Some(pointer) =
                self.ir.operand(inst, position).as_value().filter(|&own| self.is_untyped(own))
            else {
                continue;
            };
            let predecessor = (op == Op::Phi).then(|| self.ir.operand(inst, position + 1).block());
            self.ir.insert_before(predecessor.map_or(inst, |block| self.ir.terminator(block)));
            let cast = match (op, position) {
                (Op::AccessChain | Op::PointerAccessChain | Op::ArrayLength | Op::Displace, 0) => continue,
                (Op::Store, 0) => self.retyped(pointer, self.declared_type(self.ir.argument(inst, 1)))?,
                (Op::AtomicStore, 0) => self.retyped(pointer, self.ir.ty(self.ir.argument(inst, 3)))?,
                (_, 0) if op == Op::Load || op.is_in(class::ATOMIC) => {
                    self.retyped(pointer, self.ir.result_type(inst))?
                }
                _ => {
                    let zero = self.ir.word(0);
                    self.cast(pointer, zero, self.declared_type(pointer))
                }
            };
            self.ir.operands_mut(inst)[position] = cast.into();
        }
        Ok(())
    }

    fn compare_pointers(&mut self, inst: InstId, opcode: Spv) -> Result<(), Failure> {
        let pointers = self.ir.operands(inst).first_chunk::<2>().map(|both| both.map(Operand::as_value));
        let Some([Some(left), Some(right)]) = pointers else {
            return Err(Failure::invalid("an operand is no pointer"));
        };
        self.ir.operation[inst].immediate = 0;
        let ty = if opcode == Spv::PtrDiff { TypeId::U32 } else { TypeId::U64 };
        let numbers = [left, right].map(|pointer| self.ir.emit(Op::PointerToInteger, ty, &[pointer]));
        if opcode != Spv::PtrDiff {
            let op = if opcode == Spv::PtrEqual { Op::IEq } else { Op::INe };
            self.ir.rewrite(inst, op, &numbers.map(Operand::from));
            return Ok(());
        }
        let stride = match self.ir.types.get(self.ir.ty(left)) {
            Type::Pointer { stride: Some(stride), .. } => stride,
            Type::Pointer { pointee, .. } => self.ir.types.extent(pointee).bytes,
            _ => 0,
        };
        if stride == 0 {
            return Err(Failure::unsupported("the difference of pointers that have no stride"));
        }
        let (bytes, stride) = (self.ir.emit(Op::ISub, ty, &numbers), self.ir.word(stride));
        let elements = self.ir.emit(Op::SDiv, ty, &[bytes, stride]);
        let op = if self.ir.result_type(inst).bits() == 32 { Op::Bitcast } else { Op::SConvert };
        self.ir.rewrite(inst, op, &[elements.into()]);
        Ok(())
    }
}
