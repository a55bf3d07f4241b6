//! What each id of the module stands for.

use shoal_components::{
    BlockId, Failure, FunctionId, InstId, Op, Operand, Operation, Origin, Run, SourceId, TypeId, ValueId,
};

use super::Reader;
use crate::spirv::preamble::past_bound;
use crate::spirv::words::Raw;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meaning {
    Undefined,
    Value,
    Type,
    /// A pointer type that only `OpTypeForwardPointer` has declared so far.
    ForwardPointer,
    Block,
    Function,
    /// The result of an instruction that was dropped, or that has no value.
    Nothing,
    // For the others the payload is the offset of the instruction that defines the id.
    FunctionType,
    /// A function that nothing has called yet.
    UnreadFunction,
    String,
    GlslSet,
    DebugInfoSet,
    OpenClDebugInfoSet,
    /// Non-semantic instructions whose effects a developer wants.
    PrintSet,
    NonSemanticSet,
    /// A set whose instructions take only ids.
    IdOperandSet,
    UnknownSet,
}

#[derive(Clone, Copy, Debug)]
pub struct Id {
    pub payload: u32,
    /// What an access through this pointer or image inherits: the low half of its [`Flags`].
    pub access: u16,
    pub meaning: Meaning,
}

impl Id {
    pub const UNDEFINED: Self = Self { payload: 0, access: 0, meaning: Meaning::Undefined };
}

/// An operand that names an id ahead of its definition.
#[derive(Clone, Copy, Debug)]
pub struct Forward {
    pub inst: InstId,
    pub position: u32,
    pub id: u32,
}

impl Reader<'_, '_> {
    #[inline(always)]
    pub(super) fn id(&self, id: u32) -> Id {
        self.ids.get(id as usize).copied().unwrap_or(Id::UNDEFINED)
    }

    #[inline(always)]
    pub(super) fn define(&mut self, id: u32, meaning: Meaning, payload: u32) -> Result<(), Failure> {
        match self.ids.get_mut(id as usize) {
            Some(entry) if entry.meaning == Meaning::Undefined && id != 0 => {
                *entry = Id { payload, access: 0, meaning };
                Ok(())
            }
            _ => Err(self.cannot_define(id)),
        }
    }

    #[cold]
    pub(super) fn cannot_define(&self, id: u32) -> Failure {
        match id {
            0 => Failure::invalid("0 is not an id"),
            _ if id as usize >= self.ids.len() => past_bound(id),
            _ => Failure::invalid(format!("%{id} is defined twice, or used ahead of its definition")),
        }
    }

    /// An interned constant keeps the first id that it is given.
    #[inline(always)]
    pub(super) fn define_value(&mut self, id: u32, value: ValueId) -> Result<(), Failure> {
        if self.ir.source_id[value].0 == 0 {
            self.ir.source_id[value] = SourceId(id);
        }
        self.define(id, Meaning::Value, value.0)
    }

    #[inline(always)]
    fn payload(&self, id: u32, meaning: Meaning, wanted: &str) -> Result<u32, Failure> {
        match self.ids.get(id as usize) {
            Some(entry) if entry.meaning == meaning => Ok(entry.payload),
            _ => Err(self.is_not(id, wanted)),
        }
    }

    #[cold]
    pub(super) fn is_not(&self, id: u32, wanted: &str) -> Failure {
        match self.ids.get(id as usize) {
            None => past_bound(id),
            Some(Id { meaning: Meaning::Undefined, .. }) => {
                Failure::invalid(format!("%{id} is not defined ahead of its use"))
            }
            Some(_) => Failure::invalid(format!("%{id} is not {wanted}")),
        }
    }

    #[inline(always)]
    pub(super) fn value(&self, id: u32) -> Result<ValueId, Failure> {
        self.payload(id, Meaning::Value, "a value").map(ValueId)
    }

    #[inline(always)]
    pub(super) fn ty(&self, id: u32) -> Result<TypeId, Failure> {
        self.payload(id, Meaning::Type, "a type").map(TypeId)
    }

    /// A type that other types may be made of.
    pub(super) fn part_type(&self, id: u32) -> Result<TypeId, Failure> {
        match self.id(id) {
            Id { meaning: Meaning::Type | Meaning::ForwardPointer, payload, .. } if payload != 0 => {
                Ok(TypeId(payload))
            }
            _ => Err(self.is_not(id, "a type that holds data")),
        }
    }

    /// The instruction behind an `OpTypeFunction`'s id.
    pub(super) fn function_type(&self, id: u32) -> Result<usize, Failure> {
        self.payload(id, Meaning::FunctionType, "a function type").map(|at| at as usize)
    }

    /// A block gets its row when it is first named.
    #[inline]
    pub(super) fn block(&mut self, id: u32) -> Result<BlockId, Failure> {
        if self.id(id).meaning != Meaning::Undefined {
            let block = BlockId(self.payload(id, Meaning::Block, "a label")?);
            let owner = self.ir.blocks[block].function;
            if owner.is_some() && owner != self.function {
                return Err(Failure::invalid(format!("%{id} is a label of another function")));
            }
            return Ok(block);
        }
        let block = self.ir.add_block();
        self.ir.blocks[block].source_id = id;
        self.define(id, Meaning::Block, block.0)?;
        Ok(block)
    }

    /// A function gets its row when it is first named, and is read in the order of the rows.
    pub(super) fn function(&mut self, id: u32) -> Result<FunctionId, Failure> {
        let Id { meaning: Meaning::UnreadFunction, payload: at, .. } = self.id(id) else {
            return self.payload(id, Meaning::Function, "a function").map(FunctionId);
        };
        let [return_type, _, control, _] = Raw::read(self.words, at as usize)?.exactly()?;
        let function = self.ir.add_function(self.ty(return_type)?);
        self.ir.functions[function].control = control;
        self.ir.functions[function].source_id = id;
        self.ids[id as usize] = Id { payload: function.0, access: 0, meaning: Meaning::Function };
        self.function_offsets.push(at);
        Ok(function)
    }

    /// Whatever an id stands for, as an operand of an opaque instruction. `None` if it is undefined.
    pub(super) fn any_operand(&mut self, id: u32) -> Result<Option<Operand>, Failure> {
        let Id { meaning, payload, .. } = self.id(id);
        Ok(Some(match meaning {
            Meaning::Undefined => return Ok(None),
            Meaning::Value => ValueId(payload).into(),
            Meaning::Type | Meaning::ForwardPointer => TypeId(payload).into(),
            Meaning::Function | Meaning::UnreadFunction => self.function(id)?.into(),
            Meaning::Block | Meaning::Nothing | Meaning::FunctionType => {
                return Err(self.is_not(id, "a value, type or function"));
            }
            _ => self.preamble_value(id, payload).into(),
        }))
    }

    /// A string or an imported set becomes a global, with no operands, when an instruction names it.
    fn preamble_value(&mut self, id: u32, at: u32) -> ValueId {
        let position = self.preamble.definitions.partition_point(|raw| raw.at < at as usize);
        if self.preamble_values[position].is_none() {
            let operation = Operation {
                op: Op::OpaquePure,
                immediate: self.words[at as usize] & 0xffff,
                ..Operation::default()
            };
            let inst = self.ir.add_inst(operation, Some(TypeId::VOID), Run::default());
            let (globals, value) = (self.ir.shader.globals, self.ir.result(inst));
            self.ir.link(globals, self.ir.body[globals].first, inst);
            self.ir.origin[inst] = Origin::at(at);
            self.ir.source_id[value] = SourceId(id);
            self.preamble_values[position] = value;
        }
        self.preamble_values[position]
    }

    pub(super) fn resolve_forwards(&mut self) -> Result<(), Failure> {
        while let Some(Forward { inst, position, id }) = self.forwards.pop() {
            self.ir.cursor.origin = self.ir.origin[inst];
            let operand = match self.ir.op(inst) {
                Op::Phi => self.value(id)?.into(),
                _ => self
                    .any_operand(id)?
                    .ok_or_else(|| Failure::invalid(format!("%{id} is never defined")))?,
            };
            self.ir.operands_mut(inst)[position as usize] = operand;
        }
        Ok(())
    }
}
