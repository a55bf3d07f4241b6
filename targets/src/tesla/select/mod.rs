//! Instruction selection.
//!
//! Needs [`Phase::Scalar`], linearised, with its divergence known and its [`Uses`] counted. Gives
//! [`Phase::Machine`] and preserves the control flow. A Boolean is a word of all ones or all zeros, and the narrow
//! parts that packing makes are extended with zeros.

mod arrays;
mod build;
mod conditions;
mod control;
mod floats;
mod images;
mod integers;
mod lookups;
mod memory;
mod resources;
mod stages;

use bumpalo::Bump;
use bumpalo::collections::Vec;
use shoal_components::registers::RegisterUse;
use shoal_components::storage::{PerShader, Reads, Writes};
use shoal_components::view::EditFlow;
use shoal_components::{
    BlockId, Column, ColumnRef, Denormals, Failure, FlowIr, InstId, Op, Operand, Placement, Reconvergence,
    Traits, TypeId, Uniformity, ValueId, class,
};

use self::build::AtHand;
use self::control::Joins;
use self::integers::Bounds;
use self::resources::Resources;
use self::stages::Stages;
use super::abi;
use super::machine::Linkage;
use crate::selection::Selected;
use crate::selection::walk::{HoldsIr, OldCode, Select, walk};

pub fn select(
    mut code: EditFlow,
    mut linkages: PerShader<Linkage>,
    mut usage: PerShader<RegisterUse>,
    mut placements: Writes<Placement>,
    uniformity: Reads<Uniformity>,
    reconvergence: Reads<Reconvergence>,
) {
    code.each_shader(|ir, bump| {
        if let Some(size) = ir.required_wave_size().filter(|&size| size != abi::WARP_LANES) {
            return Err(Failure::unsupported(format!("subgroups of {size}")));
        }
        if ir.shader.float_mode(32).denormals == Denormals::Preserve {
            return Err(Failure::unsupported("32-bit floats that keep their denormals"));
        }
        let mut selector = Selector {
            placements: placements.of(ir),
            uniformity: uniformity.of(ir),
            homes: ir.table(bump, None),
            bounds: ir.table(bump, Bounds::ANY),
            channels: images::wanted_channels(ir, bump),
            components: Vec::new_in(bump),
            joins: Joins::new(ir, reconvergence.of(ir), bump),
            old: OldCode::take(ir, bump),
            at_hand: AtHand::default(),
            resources: Resources::default(),
            stages: Stages::default(),
            withheld: 0,
            bump,
            ir,
        };
        selector.start()?;
        walk(&mut selector)?;
        let (withheld, interface) = (selector.withheld, selector.finish());
        *linkages.of(ir) = Linkage(interface);
        *usage.of(ir) = RegisterUse::default();
        usage.of(ir).files[0].withheld = withheld;
        Ok(())
    });
}

struct Selector<'s, 'a> {
    ir: &'s mut FlowIr<'a>,
    bump: &'s Bump,
    placements: Column<'s, ValueId, Placement>,
    uniformity: ColumnRef<'s, ValueId, Uniformity>,
    /// Where each value of the scalar phase is: in registers, in `c[]`, or a literal. For a vector, that literal
    /// counts into `components`. A compare that has none is made where it is needed.
    homes: Column<'s, ValueId, Option<Operand>>,
    components: Vec<'s, Operand>,
    bounds: Column<'s, ValueId, Bounds>,
    channels: Column<'s, ValueId, u8>,
    old: OldCode<'s>,
    joins: Joins<'s>,
    at_hand: AtHand,
    resources: Resources,
    stages: Stages,
    /// How many registers behind the allocated ones the code names.
    withheld: u32,
}

impl<'a> HoldsIr<'a> for Selector<'_, 'a> {
    fn ir(&mut self) -> &mut FlowIr<'a> {
        self.ir
    }
}

impl<'a> Select<'a> for Selector<'_, 'a> {
    fn enter(&mut self, block: BlockId) -> InstId {
        self.at_hand = AtHand::default();
        if !self.ir.flow[block].reachable {
            self.pass_over(block);
            return InstId::NONE;
        }
        self.join(block);
        self.old.firsts[block]
    }

    #[inline]
    fn select(&mut self, inst: InstId) -> Selected<InstId> {
        let (op, result) = (self.ir.op(inst), self.ir.result(inst));
        self.check_types(inst, op)?;
        let home = match op {
            Op::Branch | Op::BranchIf | Op::Return => return self.leave(inst).map(|()| inst),
            Op::Demote | Op::DemoteIf => return self.discard(inst).map(|()| inst),
            Op::ControlBarrier | Op::MemoryBarrier => return self.barrier(inst).map(|()| inst),
            Op::StoreAt => return self.store(inst).map(|()| inst),
            // Their users look through them.
            Op::Variable | Op::Load | Op::AccessChain | Op::SampledImage | Op::Image | Op::LogicalNot => {
                return Ok(inst);
            }
            Op::Construct if self.array_length(self.ir.ty(result)).is_none() => return Ok(inst),
            _ if conditions::is_compare(op) && self.ir.uses[result].0 <= 1 => return Ok(inst),
            Op::FMul if self.only_counts_turns(inst) => return self.sine_of_product(inst),
            Op::Phi if !self.ir.ty(result).is_vector() => self.phi(result),
            Op::Copy | Op::Bitcast if self.ir.ty(result).is_scalar() => self.source(inst, 0),
            Op::Select => self.choice(inst)?,
            Op::LoadAt => self.load(inst)?,
            Op::InterpolateAt => self.interpolate_at(inst)?,
            Op::AtomicAt => self.atomic(inst)?,
            Op::BufferSize => self.buffer_size(inst)?,
            Op::IsHelper => return Err(Failure::unsupported("a test for helper invocations")),
            _ if op.is_in(class::PARTS) => self.array_operation(inst, op)?,
            _ if op.is_in(class::CONDITION) => self.boolean(inst, op)?,
            _ if op.is_in(class::DERIVATIVE) => self.derivative(inst, op)?,
            _ if op.is_in(class::IMAGE) => self.image(inst, op)?,
            _ if op.is_in(class::SUBGROUP) => return Err(Failure::unsupported("subgroup operations")),
            _ if op.is(Traits::FLOAT) => self.float(inst, op)?,
            _ => self.integer(inst, op)?,
        };
        self.homes[result] = Some(home);
        Ok(inst)
    }
}

impl Selector<'_, '_> {
    /// Narrow numbers can only be made from words, moved, and made into words again.
    #[inline]
    fn check_types(&self, inst: InstId, op: Op) -> Selected {
        let last_read =
            if op == Op::StoreAt { self.ir.operands(inst).last() } else { self.ir.operands(inst).first() };
        let read = last_read.and_then(|own| own.as_value()).map_or(TypeId::VOID, |own| self.ir.ty(own));
        for ty in [self.ir.result_type(inst), read] {
            let ty = if ty.is_numeric() { ty } else { self.array_element(ty) };
            if !ty.is_numeric() || ty.bits() == 32 || ty.is_bool() {
                continue;
            }
            let converts =
                matches!(op, Op::Join | Op::Part | Op::UConvert | Op::SConvert | Op::FConvert | Op::Bitcast);
            let passes = matches!(op, Op::Phi | Op::Select | Op::Copy);
            let reads_integer = matches!(op, Op::SToF | Op::UToF) && ty.is_integer();
            if ty.bits() == 64 || !(converts || passes || reads_integer) {
                let kind = if ty.is_float() { "floats" } else { "integers" };
                let is_address = op.is_in(class::SCALAR_ACCESS) && ty == read && op != Op::StoreAt;
                let named =
                    if is_address { "device addresses".into() } else { format!("{}-bit {kind}", ty.bits()) };
                return Err(Failure::unsupported(named));
            }
        }
        Ok(())
    }
}

#[cold]
fn missing(op: Op) -> Failure {
    Failure::unsupported(format!("the operation {op:?}"))
}
