//! Reads operands and inline constants, and infers the result types that a text leaves out.

use super::MODIFIER_WORDS;
use super::machine::{entry, register};
use super::parse::Parser;
use super::scanner::{Scanner, integer_bits};
use crate::{
    Failure, Modifiers, Op, Operand, OperandKind, Scalar, Traits, TypeId, Typed, ValueId, class, float_bits,
};

impl Parser<'_, '_, '_> {
    pub(super) fn operand(&mut self, op: Op) -> Result<Operand, Failure> {
        let mut modifiers = Modifiers::empty();
        for (word, modifier) in MODIFIER_WORDS {
            modifiers.set(modifier, self.line.take_word(word));
        }
        let mut operand = self.bare_operand(op)?.with_modifiers(modifiers);
        if self.line.take("[") {
            operand.offset = self.line.number()?;
            self.line.expect("+")?;
            operand.width = self.line.number()?;
            self.line.expect("]")?;
        } else if let Some(value) = operand.as_value().filter(|_| self.is_machine()) {
            operand.width = self.ir.ty(value).register_count() as u8;
        }
        Ok(operand)
    }

    fn bare_operand(&mut self, op: Op) -> Result<Operand, Failure> {
        if self.line.take("%") {
            return self.named_value(op).map(Operand::from);
        } else if self.line.take("@") {
            let known = |name| self.functions.get(name).map(|&function| function.into());
            return self.line.word_as("the name of a function", known);
        } else if self.line.take("^") {
            return Ok(Operand::new(OperandKind::Register, self.line.number()?));
        } else if self.line.take_word("type") {
            return self.ty().map(Operand::from);
        }
        let word = self.line.peek_word();
        let follows_word = Scanner(self.line.0[word.len()..].trim_start());
        if word.is_empty() || follows_word.starts_with('(') || follows_word.starts_with('<') {
            self.typed_constant().map(Operand::from)
        } else if let Some((ty, bits)) = short_constant(word) {
            self.line.take(word);
            Ok(self.ir.constant(ty, bits).into())
        } else if word.starts_with(|first: char| first.is_ascii_digit() || first == '-') {
            self.line.literal().map(Operand::literal)
        } else {
            self.block_reference().map(Operand::from)
        }
    }

    /// Behind `%`. Reading a register loads it.
    fn named_value(&mut self, op: Op) -> Result<ValueId, Failure> {
        let name = self.line.name()?;
        let named = self.mention(name);
        if let Some(register) = register(&mut self.line)? {
            entry(&mut self.machine.placements, named.value.0).register = register;
        }
        if self.line.take(":") {
            let ty = if self.is_machine() { self.declaration(named.value) } else { self.ty() }?;
            if !ty.is_registers() {
                return Err(Failure::invalid("only a machine value is declared by an operand"));
            }
            self.define(name)?;
            self.ir.typed[named.value] = Typed(ty);
        } else if self.is_machine() && !self.ir.ty(named.value).is_registers() {
            return Err(Failure::invalid(format!("%{name} needs a class where it first appears")));
        }
        match named.register_type {
            Some(_) if op == Op::Phi => {
                Err(Failure::invalid(format!("a phi cannot read the register %{name}")))
            }
            Some(ty) => Ok(self.ir.emit(Op::Load, ty, &[named.value])),
            None => Ok(named.value),
        }
    }

    fn typed_constant(&mut self) -> Result<ValueId, Failure> {
        if !self.line.starts_with('$') && !self.line.starts_with('[') && self.line.peek_word().is_empty() {
            return Err(self.line.expected("an operand"));
        }
        let ty = self.ty()?;
        self.line.expect("(")?;
        let mut whole = self.line;
        let value = if whole.take_word("null") {
            self.line = whole;
            self.ir.constant(ty, 0)
        } else if whole.take_word("undef") && whole.starts_with(')') {
            self.line = whole;
            self.ir.undef(ty)
        } else if ty.is_scalar() {
            self.scalar(ty)?
        } else if ty.is_vector() {
            self.vector(ty)?
        } else {
            return Err(self.line.expected("`null` or `undef`"));
        };
        self.line.expect(")")?;
        Ok(value)
    }

    fn scalar(&mut self, ty: TypeId) -> Result<ValueId, Failure> {
        if self.line.take_word("undef") {
            return Ok(self.ir.undef(ty));
        }
        let bits = self.line.word_as("a constant that fits its type", |word| scalar_bits(ty, word))?;
        Ok(self.ir.constant(ty, bits))
    }

    /// One component stands for all.
    fn vector(&mut self, ty: TypeId) -> Result<ValueId, Failure> {
        let mut parts = vec![self.scalar(ty.component())?; ty.lanes() as usize];
        if self.line.starts_with(',') {
            for part in &mut parts[1..] {
                self.line.expect(",")?;
                *part = self.scalar(ty.component())?;
            }
        }
        Ok(self.ir.composite(ty, &parts))
    }

    /// The usual result type for these operands.
    pub(super) fn infer_type(&mut self, op: Op, operands: &[Operand]) -> Option<TypeId> {
        let ir = &mut *self.ir;
        // A value that is defined further on is still void.
        let mut types = operands.iter().filter_map(|operand| Some(ir.ty(operand.as_value()?)));
        let ty = match op {
            Op::Call => {
                ir.functions
                    [operands.first().filter(|callee| callee.kind == OperandKind::Function)?.function()]
                .return_type
            }
            Op::Phi => types.find(|&ty| ty != TypeId::VOID)?,
            Op::Select | Op::Insert => types.nth(1)?,
            Op::Any | Op::All | Op::IsHelper => TypeId::BOOL,
            Op::Dot | Op::Length | Op::Distance => types.next()?.component(),
            Op::ExtractDynamic | Op::IndexedRead => ir.types.part(types.next()?, 0)?,
            Op::Extract => operands[1.min(operands.len())..]
                .iter()
                .try_fold(types.next()?, |ty, index| ir.types.part(ty, index.payload))?,
            Op::AccessChain => {
                let (class, whole) = ir.types.as_pointer(types.next()?)?;
                let step = |ty, index: &Operand| {
                    ir.types.part(ty, ir.as_constant(index.as_value()?).unwrap_or(0) as u32)
                };
                let part = operands[1..].iter().try_fold(whole, step)?;
                drop(types);
                ir.types.pointer(class, part)
            }
            _ if op == Op::Load || op.is_in(class::ATOMIC) => ir.types.as_pointer(types.next()?)?.1,
            _ if op.is_in(class::TEST) => {
                types.next().filter(|ty| ty.is_numeric())?.with_component(TypeId::BOOL)
            }
            _ if op.is_in(class::NUMERIC_CONVERSION) => return None,
            Op::Copy | Op::InsertDynamic | Op::IndexedWrite => types.next()?,
            _ if op.is(Traits::COMPONENTWISE) || op.is_in(class::DERIVATIVE) => types.next()?,
            _ => return None,
        };
        Some(ty).filter(|&ty| ty != TypeId::VOID)
    }
}

/// `true`, `5u`, `-5i` or `1.5`.
fn short_constant(word: &str) -> Option<(TypeId, u64)> {
    let (ty, digits) = match word {
        "true" | "false" => (TypeId::BOOL, word),
        _ if word.contains('.') => (TypeId::F32, word),
        _ if word.ends_with('u') => (TypeId::U32, word.strip_suffix('u')?),
        _ => (TypeId::I32, word.strip_suffix('i')?),
    };
    Some((ty, scalar_bits(ty, digits)?))
}

/// Hexadecimal digits give a float's bits.
fn scalar_bits(ty: TypeId, word: &str) -> Option<u64> {
    match ty.kind() {
        Scalar::Bool => word.parse::<bool>().ok().map(u64::from),
        Scalar::Float if word.starts_with("0x") => integer_bits(word, ty.bits()),
        Scalar::Float if ty.bits() == 32 => word.parse::<f32>().ok().map(|number| number.to_bits().into()),
        Scalar::Float => word.parse().ok().map(|number| float_bits(number, ty.bits())),
        _ => integer_bits(word, ty.bits()),
    }
}
