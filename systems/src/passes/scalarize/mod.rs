//! Turns vectors, aggregates and pointers into scalars and byte offsets.
//!
//! Needs one function with no calls. Gives [`Phase::Scalar`], in which integers are unsigned and
//! compound operations are spelled out. Preserves the control flow.

mod composites;
mod floats;
mod geometry;
mod integers;
mod lanes;
mod memory;
mod packing;
mod pointers;

use bumpalo::Bump;
use bumpalo::collections::Vec;
use shoal_components::view::EditFlow;
use shoal_components::{
    BlockId, Column, Failure, FlowIr, InstId, Op, Passes, Phase, Scalar, Traits, Type, TypeId, ValueId, class,
};

/// The most scalars that one value may consist of.
const MAX_LEAVES: u32 = 1 << 16;
/// The most that all constants and all results of `Construct` and `Insert` may, which take memory but no rows.
const MAX_LISTED_LEAVES: u32 = 1 << 24;

pub fn scalarize(mut code: EditFlow) {
    code.each_shader(|ir, bump| {
        ir.shader.settled = Passes::empty();
        if ir.shader.phase == Phase::Scalar { Ok(()) } else { Scalarizer::new(ir, bump).run() }
    });
}

/// What an original value has become.
#[derive(Clone, Copy)]
enum Form<'b> {
    /// Not reached yet, or a constant that nothing has asked for.
    Unknown,
    One(ValueId),
    Many(&'b [ValueId]),
    /// An array that stays one value.
    Wide(ValueId),
    Pointer(&'b memory::Place<'b>),
}

type Leaves<'b> = &'b [ValueId];

struct Scalarizer<'s, 'a, 'b> {
    ir: &'s mut FlowIr<'a>,
    bump: &'b Bump,
    forms: Column<'b, ValueId, Form<'b>>,
    /// Each original phi and its replacements, whose inputs are filled in last.
    phis: Vec<'b, (InstId, Form<'b>)>,
    wide_types: Option<Vec<'b, TypeId>>,
    accesses: memory::Accesses<'b>,
    /// The variables that a pointer has been made a number of.
    numbered: Vec<'b, ValueId>,
    listed_leaves: u32,
}

/// The type that a scalar has in the scalar phase.
#[inline]
fn plain(ty: TypeId) -> TypeId {
    match ty.kind() {
        Scalar::Signed => ty.with_component(unsigned(ty.bits())),
        _ => ty,
    }
}

#[inline]
fn unsigned(bits: u32) -> TypeId {
    TypeId::scalar(Scalar::Unsigned, bits)
}

fn opcode_name(opcode: u32) -> String {
    spirv::Op::from_u32(opcode).map_or_else(|| format!("with opcode {opcode}"), |op| format!("Op{op:?}"))
}

impl<'s, 'a, 'b> Scalarizer<'s, 'a, 'b> {
    fn new(ir: &'s mut FlowIr<'a>, bump: &'b Bump) -> Self {
        let (forms, accesses) = (ir.table(bump, Form::Unknown), memory::Accesses::new(bump));
        let (phis, numbered) = (Vec::new_in(bump), Vec::new_in(bump));
        Self { ir, bump, forms, phis, wide_types: None, accesses, numbered, listed_leaves: 0 }
    }

    fn run(mut self) -> Result<(), Failure> {
        let mut blocks = self.ir.walk_blocks(self.ir.shader.entry);
        while let Some(block) = blocks.next(self.ir) {
            if !self.ir.flow[block].reachable {
                self.empty_unreachable(block);
                continue;
            }
            let mut insts = self.ir.walk(block);
            while let Some(inst) = insts.next(self.ir) {
                if self.keep_if_plain(inst) {
                    continue;
                }
                self.ir.insert_before(inst);
                self.translate(inst).map_err(|failure| self.ir.locate(inst, failure))?;
            }
        }
        self.fill_phis()?;
        self.finish_memory()?;
        self.ir.shader.phase = Phase::Scalar;
        Ok(())
    }

    fn empty_unreachable(&mut self, block: BlockId) {
        let terminator = self.ir.terminator(block);
        while self.ir.body[block].first != terminator {
            self.ir.remove(self.ir.body[block].first);
        }
        for id in self.ir.operand_ids(terminator) {
            if let Some(value) = self.ir.operand_rows[id].as_value() {
                let bits = self.ir.as_constant(value).unwrap_or(0);
                self.ir.operand_rows[id] = self.ir.constant(plain(self.ir.ty(value)), bits).into();
            }
        }
    }

    /// Keeps a branch, or a primitive on scalars, if its operands' forms are known. That is half of all code.
    #[inline(always)]
    fn keep_if_plain(&mut self, inst: InstId) -> bool {
        let (op, result, ty) = (self.ir.op(inst), self.ir.result(inst), self.ir.result_type(inst));
        if !(ty.is_scalar() && self.is_primitive(inst, op, ty) || op == Op::Branch) {
            return false;
        }
        let is_known = |value| matches!(self.forms[value], Form::One(_));
        if !self.ir.arguments(inst).all(is_known) {
            return false;
        }
        for operand in self.ir.operands_mut(inst).iter_mut().filter(|operand| operand.is_value()) {
            if let Form::One(scalar) = self.forms[operand.value()] {
                operand.payload = scalar.0;
            }
        }
        if result.is_some() {
            (self.ir.typed[result].0, self.forms[result]) = (plain(ty), Form::One(result));
        }
        true
    }

    fn translate(&mut self, inst: InstId) -> Result<(), Failure> {
        let op = self.ir.op(inst);
        let ty = self.ir.result_type(inst);
        if !ty.is_numeric() {
            self.count_leaves(ty)?;
        }
        let form = match op {
            Op::Variable => return Ok(()),
            Op::Phi => return self.phi(inst, ty),
            Op::Opaque | Op::OpaquePure | Op::OpaqueExit | Op::Specialized => {
                return Err(self.unmodelled(inst));
            }
            Op::Call | Op::Parameter => return Err(Failure::unsupported("a call that was not inlined")),
            Op::Debug | Op::Nop => Form::Unknown,
            _ if op.is_in(class::CONTROL) => return self.keep(inst),
            Op::ControlBarrier | Op::MemoryBarrier | Op::TexelsResident => return self.keep(inst),
            Op::Elect | Op::VoteAll | Op::VoteAny | Op::Ballot => return self.keep(inst),
            Op::SceneAddress | Op::IntersectNode => return self.keep(inst),
            Op::MatrixProduct => return self.matrix_product(inst, ty),
            _ if op.is_in(class::LOWERED_POINTER) => self.pointer_operation(inst, op, ty)?,
            Op::Copy | Op::CopyLogical => self.form(self.ir.argument(inst, 0))?,
            Op::Load if self.names_handle(inst) && !self.ir.is_handle(ty) => {
                return Err(Failure::unsupported("a uniform outside a block that is no image or sampler"));
            }
            Op::Load | Op::AccessChain | Op::PointerAccessChain if self.names_handle(inst) => {
                return self.keep(inst);
            }
            _ if op.is_in(class::ATOMIC) && self.names_handle(inst) => return self.keep(inst),
            _ if op.is_in(class::MEMORY) => self.memory(inst, op, ty)?,
            _ if op.is_in(class::INTERPOLATION) => self.interpolate(inst)?,
            _ if op.is_in(class::PARTS_AND_SELECT) => self.composite(inst, op, ty)?,
            _ if op.is_in(class::IMAGE) => return self.image(inst, op),
            _ if op.is_in(class::BALLOT_READ) => return self.keep(inst),
            _ if op.is_in(class::SUBGROUP_DATA) => self.subgroup(inst, op)?,
            _ if ty.is_scalar() && self.is_primitive(inst, op, ty) => return self.keep(inst),
            _ if op.is(Traits::COMPONENTWISE) || op.is_in(class::DERIVATIVE) => {
                self.componentwise(inst, op, ty)?
            }
            _ => Form::Many(self.whole_vectors(inst, op, ty)?),
        };
        self.define(inst, form);
        self.ir.remove(inst);
        Ok(())
    }

    #[inline]
    fn count_leaves(&self, ty: TypeId) -> Result<u32, Failure> {
        let count = Some(self.ir.types.extent(ty).leaves).filter(|&count| count <= MAX_LEAVES);
        count.ok_or_else(|| Failure::unsupported(format!("a value of more than {MAX_LEAVES} scalars")))
    }

    fn count_listed(&mut self, leaves: usize) -> Result<(), Failure> {
        self.listed_leaves += leaves as u32;
        let excess = || format!("composites of more than {MAX_LISTED_LEAVES} scalars in all");
        if self.listed_leaves > MAX_LISTED_LEAVES { Err(Failure::unsupported(excess())) } else { Ok(()) }
    }

    #[cold]
    fn unmodelled(&self, inst: InstId) -> Failure {
        let own = format!("the instruction {}", opcode_name(self.ir.immediate(inst)));
        // A common instruction is opaque only for its type.
        Failure::unsupported(match self.ir.types.get(self.ir.result_type(inst)) {
            Type::Opaque { opcode, .. } => format!("{own}, for this kind of {}", opcode_name(opcode.into())),
            _ => own,
        })
    }

    #[inline]
    fn define(&mut self, inst: InstId, form: Form<'b>) {
        if let Some(result) = self.ir.result(inst).get() {
            self.forms[result] = if let Form::Many(&[only]) = form { Form::One(only) } else { form };
        }
    }

    /// Keeps an instruction: its vector operands are assembled, and a vector result is taken apart.
    fn keep(&mut self, inst: InstId) -> Result<(), Failure> {
        for id in self.ir.operand_ids(inst) {
            if let Some(value) = self.ir.operand_rows[id].as_value() {
                self.ir.operand_rows[id].payload = self.assembled(value)?.0;
            }
        }
        let Some(result) = self.ir.result(inst).get() else { return Ok(()) };
        let ty = self.ir.ty(result);
        self.ir.typed[result].0 = plain(ty);
        self.forms[result] = if ty.is_vector() || !self.ir.types.members(ty).is_empty() {
            self.ir.cursor.before = self.ir.links[inst].next;
            Form::Many(self.take_apart(result))
        } else {
            Form::One(result)
        };
        Ok(())
    }

    fn matrix_product(&mut self, inst: InstId, ty: TypeId) -> Result<(), Failure> {
        self.keep(inst)?;
        let (result, array) = (self.ir.result(inst), self.plain_array(ty));
        (self.ir.typed[result].0, self.forms[result]) = (array, Form::Wide(result));
        Ok(())
    }

    #[inline]
    fn form(&mut self, value: ValueId) -> Result<Form<'b>, Failure> {
        match self.forms[value] {
            Form::Unknown => self.first_form(value),
            known => Ok(known),
        }
    }

    /// The form of a value that no visited instruction defines.
    fn first_form(&mut self, value: ValueId) -> Result<Form<'b>, Failure> {
        let form = match self.ir.producer(value) {
            Some(variable) if self.ir.op(variable) == Op::Variable => self.variable(variable)?,
            Some(other) if self.ir.op(other) != Op::Composite => return Err(self.unmodelled(other)),
            _ if self.ir.ty(value).is_scalar() => Form::One(self.plain_constant(value)),
            _ => match self.constant_leaves(value)? {
                &[only] => Form::One(only),
                leaves => Form::Many(leaves),
            },
        };
        self.forms[value] = form;
        Ok(form)
    }

    #[inline]
    fn scalar(&mut self, value: ValueId) -> Result<ValueId, Failure> {
        match self.form(value)? {
            Form::One(scalar) => Ok(scalar),
            _ => self.leaves(value)?.first().copied().ok_or_else(|| Failure::invalid("an empty operand")),
        }
    }

    #[inline]
    fn leaves(&mut self, value: ValueId) -> Result<Leaves<'b>, Failure> {
        if let Form::Many(leaves) = self.forms[value] { Ok(leaves) } else { self.list_leaves(value) }
    }

    fn list_leaves(&mut self, value: ValueId) -> Result<Leaves<'b>, Failure> {
        Ok(match self.form(value)? {
            Form::Many(leaves) => leaves,
            Form::One(only) => self.list(&[only]),
            Form::Wide(array) => self.take_apart(array),
            Form::Pointer(place) => {
                let address = self.address(place)?;
                self.list(&[address])
            }
            Form::Unknown => return Err(Failure::invalid("an operand with no value")),
        })
    }

    #[inline]
    fn argument(&mut self, inst: InstId, position: usize) -> Result<Leaves<'b>, Failure> {
        self.leaves(self.ir.argument(inst, position))
    }

    #[inline]
    fn scalar_argument(&mut self, inst: InstId, position: usize) -> Result<ValueId, Failure> {
        self.scalar(self.ir.argument(inst, position))
    }

    #[inline]
    fn list(&self, values: &[ValueId]) -> Leaves<'b> {
        self.bump.alloc_slice_copy(values)
    }

    /// A list of `count` values, each made by `make`.
    #[inline]
    fn each(&mut self, count: usize, mut make: impl FnMut(&mut Self, usize) -> ValueId) -> Leaves<'b> {
        let bump = self.bump;
        bump.alloc_slice_fill_with(count, |index| make(self, index))
    }

    /// An instruction whose result has the type of its first argument.
    #[inline]
    fn apply(&mut self, op: Op, arguments: &[ValueId]) -> ValueId {
        self.ir.emit(op, self.ir.ty(arguments[0]), arguments)
    }

    #[inline]
    fn test(&mut self, op: Op, left: ValueId, right: ValueId) -> ValueId {
        self.ir.emit(op, TypeId::BOOL, &[left, right])
    }

    #[inline]
    fn select(&mut self, condition: ValueId, then: ValueId, otherwise: ValueId) -> ValueId {
        self.ir.emit(Op::Select, self.ir.ty(then), &[condition, then, otherwise])
    }

    fn with_immediate(&mut self, op: Op, immediate: u32, ty: TypeId, arguments: &[ValueId]) -> ValueId {
        let operands = self.ir.add_operands(arguments.iter().map(|&value| value.into()));
        let inst = self.ir.emit_run(op, immediate, Some(ty), operands);
        self.ir.result(inst)
    }

    /// Changes an integer's width with `UConvert` or `SConvert`, if it differs.
    fn resize(&mut self, op: Op, value: ValueId, ty: TypeId) -> ValueId {
        if self.ir.ty(value) == ty { value } else { self.ir.emit(op, ty, &[value]) }
    }

    fn phi(&mut self, inst: InstId, ty: TypeId) -> Result<(), Failure> {
        let operands = self.ir.signature[inst].operands;
        let add_phi = |this: &mut Self, ty: TypeId| {
            let own = this.ir.copy_operands(operands, 0);
            let phi = this.ir.emit_run(Op::Phi, 0, Some(ty), own);
            this.ir.result(phi)
        };
        let form = if self.is_wide_type(ty) {
            let wide = self.plain_array(ty);
            Form::Wide(add_phi(self, wide))
        } else {
            let types = self.leaf_types(ty)?;
            Form::Many(self.each(types.len(), |this, leaf| add_phi(this, types[leaf])))
        };
        self.phis.push((inst, form));
        self.define(inst, form);
        self.ir.remove(inst);
        Ok(())
    }

    fn fill_phis(&mut self) -> Result<(), Failure> {
        for index in 0..self.phis.len() {
            let (original, form) = self.phis[index];
            for position in (0..self.ir.operands(original).len()).step_by(2) {
                let predecessor = self.ir.operand(original, position + 1).block();
                let mut input = self.ir.argument(original, position);
                self.ir.insert_before(self.ir.terminator(predecessor));
                let (phis, inputs) = match form {
                    Form::Wide(phi) if !self.ir.flow[predecessor].reachable => (self.list(&[phi]), &[][..]),
                    Form::Many(phis) if !self.ir.flow[predecessor].reachable => (phis, &[][..]),
                    Form::Wide(phi) => {
                        input = self.wide(input)?;
                        (self.list(&[phi]), self.list(&[input]))
                    }
                    Form::Many(phis) => (phis, self.leaves(input)?),
                    _ => continue,
                };
                for (leaf, &phi) in phis.iter().enumerate() {
                    let input = inputs.get(leaf).copied().unwrap_or_else(|| self.ir.undef(self.ir.ty(phi)));
                    let phi = self.ir.producer(phi).expect("a phi defines it");
                    self.ir.operands_mut(phi)[position] = input.into();
                }
            }
        }
        Ok(())
    }
}
