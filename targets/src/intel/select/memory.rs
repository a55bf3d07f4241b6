//! Loads, stores and atomics. Neighbours that access consecutive dwords share one message.

use arrayvec::ArrayVec;
use shoal_components::{Failure, InstId, Modifiers, Op, Operation, TypeId};

use super::build::View;
use super::resources::{Entry, Exchange};
use super::{Selector, element_of};
use crate::intel::abi;
use crate::intel::abi::Surface;
use crate::intel::isa::{Element, Opcode};
use crate::intel::message::{Destination, Message, atomic, sampler};
use crate::selection::Selected;
use crate::selection::places::{Space, variable};

/// A message's four dwords would crowd fewer lane registers than this.
const ROOM_FOR_VECTORS: u32 = 16;

struct Place {
    destination: Destination,
    address: View,
    descriptor_offset: Option<View>,
}

impl Place {
    fn exchange(&self, message: Message) -> Exchange {
        Exchange::new(message, self.address, self.descriptor_offset)
    }
}

/// The operation's number, and whether it is one of the float message's.
pub(super) fn atomic_operation(op: Op, ty: TypeId) -> Selected<(u32, bool)> {
    let operation = match op {
        _ if ty.bits() != 32 => return Err(Failure::unsupported(format!("{}-bit atomics", ty.bits()))),
        Op::AtomicExchange | Op::AtomicStore => atomic::EXCHANGE,
        Op::AtomicAdd | Op::AtomicIncrement => atomic::ADD,
        Op::AtomicSub | Op::AtomicDecrement => atomic::SUBTRACT,
        Op::AtomicSMin => atomic::SIGNED_MINIMUM,
        Op::AtomicUMin => atomic::UNSIGNED_MINIMUM,
        Op::AtomicSMax => atomic::SIGNED_MAXIMUM,
        Op::AtomicUMax => atomic::UNSIGNED_MAXIMUM,
        Op::AtomicAnd => atomic::AND,
        Op::AtomicOr | Op::AtomicLoad => atomic::OR,
        Op::AtomicXor => atomic::XOR,
        Op::AtomicFMin => atomic::FLOAT_MINIMUM,
        Op::AtomicFMax => atomic::FLOAT_MAXIMUM,
        _ => atomic::COMPARE_EXCHANGE,
    };
    Ok((operation, matches!(op, Op::AtomicFMin | Op::AtomicFMax)))
}

impl Selector<'_, '_> {
    fn place(&mut self, access: InstId, space: Space) -> Selected<Place> {
        let (mut offset, mut constant) = (self.source(access, 2), self.ir.immediate(access));
        if matches!(space, Space::Shared | Space::Scratch | Space::ConstantData) {
            constant = constant.wrapping_add(self.memory.offset(self.ir, access, space, self.bump)?);
        }
        offset = match offset.bits() {
            Some(bits) => View::dword(constant.wrapping_add(bits as u32)),
            None if constant == 0 => offset,
            None => self.apply(Opcode::Add, &[offset, View::dword(constant)]),
        };
        let fixed = |index| Entry { index, offset: None };
        let (entry, base) = match space {
            Space::Buffer => {
                (self.surface(variable(self.ir, access)?, self.source(access, 1), Surface::Buffer)?, None)
            }
            Space::PushConstants => (fixed(self.own_surface(Surface::PushConstants)?), None),
            Space::ConstantData => (fixed(self.own_surface(Surface::ConstantData)?), None),
            Space::Shared => (fixed(abi::SHARED_MEMORY), None),
            Space::Scratch => (fixed(abi::STATELESS), Some(self.private_base())),
            Space::Address => (fixed(abi::STATELESS), Some(self.source(access, 0))),
            Space::Input | Space::Output => {
                return Err(Failure::invalid("a compute shader writes an input or has an output"));
            }
        };
        let address = match base {
            Some(base) if offset.bits() == Some(0) && base.bits().is_none() => base,
            Some(base) => {
                let base = self.in_register(base);
                self.apply(Opcode::Add, &[base, offset])
            }
            None => offset,
        };
        Ok(Place {
            destination: if space == Space::Address {
                Destination::Device
            } else {
                Destination::Surface(entry.index)
            },
            address: if self.is_scalar { address } else { self.packed(address) },
            descriptor_offset: entry.offset,
        })
    }

    /// An access and the like ones right behind it that continue it, up to four dwords.
    fn run_of(&self, first: InstId, ty: impl Fn(InstId) -> TypeId) -> ArrayVec<InstId, 4> {
        let (ir, mut run) = (&*self.ir, ArrayVec::from_iter([first]));
        let most_bytes = if self.is_scalar || self.lane_registers() >= ROOM_FOR_VECTORS { 16 } else { 4 };
        let is_scalar = |inst| ir.result(inst).get().is_some_and(|result| !self.uniformity[result].divergent);
        let (mut bytes, mut next) = (ty(first).bits() / 8, ir.links[first].next);
        while bytes >= 4
            && ir.operation[next]
                == (Operation { immediate: ir.immediate(first).wrapping_add(bytes), ..ir.operation[first] })
            && ir.operands(next)[..3] == ir.operands(first)[..3]
            && (32..=8 * (most_bytes - bytes.min(most_bytes))).contains(&ty(next).bits())
            && is_scalar(next) == self.is_scalar
        {
            run.push(next);
            (bytes, next) = (bytes + ty(next).bits() / 8, ir.links[next].next);
        }
        run
    }

    /// Returns the last load that it has made.
    pub(super) fn load(&mut self, first: InstId) -> Selected<InstId> {
        let (space, result) = (Space::of(self.ir, first), self.ir.result(first));
        let offset =
            self.source(first, 2).bits().map(|offset| self.ir.immediate(first).wrapping_add(offset as u32));
        let at_hand = match (space, offset) {
            (Space::Input, Some(offset)) => {
                Some(self.builtin(self.ir.variable_decorations(variable(self.ir, first)?).builtin, offset)?)
            }
            (Space::PushConstants, Some(offset)) => {
                self.pushed_constant(offset, element_of(self.ir.ty(result)))
            }
            _ => None,
        };
        if let Some(view) = at_hand {
            self.define(result, view);
            return Ok(first);
        }
        let (place, run) = (self.place(first, space)?, self.run_of(first, |load| self.ir.result_type(load)));
        let bytes: u32 = run.iter().map(|&load| self.ir.result_type(load).bits() / 8).sum();
        let message = Message::access(place.destination, false, bytes);
        let dwords =
            self.exchange(Exchange { response_dwords: bytes.div_ceil(4), ..place.exchange(message) });
        let mut next = (0..).map(|dword| dwords.registers(dword, 1));
        for &load in &run {
            let parts = ArrayVec::<View, 2>::from_iter(
                next.by_ref().take(self.ir.result_type(load).bits().div_ceil(32) as usize),
            );
            let view = if let [only] = parts[..] { only } else { self.joined(&parts) };
            self.define(self.ir.result(load), view);
        }
        Ok(run[run.len() - 1])
    }

    /// Returns the last store that it has made.
    pub(super) fn store(&mut self, first: InstId) -> Selected<InstId> {
        let place = self.place(first, Space::of(self.ir, first))?;
        let run = self.run_of(first, |store| self.ir.ty(self.ir.argument(store, 3)));
        let mut parts = ArrayVec::<View, 4>::new();
        for value in run.iter().map(|&store| self.source(store, 3)) {
            match value.bytes() {
                8 => parts.extend([0, 1].map(|half| value.part(half, Element::Ud))),
                _ => parts.push(value),
            }
        }
        let message = Message::access(place.destination, true, parts.iter().map(|part| part.bytes()).sum());
        let data = Some(self.payload(&parts));
        self.exchange(Exchange { data, ..place.exchange(message) });
        Ok(run[run.len() - 1])
    }

    pub(super) fn atomic(&mut self, inst: InstId) -> Selected<View> {
        let (space, result) = (Space::of(self.ir, inst), self.ir.result(inst));
        let op = Op(self.ir.operand(inst, 3).payload as u16);
        let (operation, is_float) = atomic_operation(op, self.ir.ty(result))?;
        let (place, responds) = (self.place(inst, space)?, self.ir.uses[result].0 > 0);
        if op == Op::AtomicFAdd {
            if place.descriptor_offset.is_some_and(|offset| self.is_per_lane(offset)) {
                return Err(Failure::unsupported(
                    "atomic float addition through a descriptor that differs by lane",
                ));
            }
            let (addend, pair) = (Some(self.packed(self.source(inst, 4))), self.tuple(Element::Ud, 2));
            let data = Some(pair.operand.with_modifiers(Modifiers::WRITTEN | Modifiers::EARLY));
            let exchange = place.exchange(Message::atomic(place.destination, operation, false, true));
            return Ok(self.exchange(Exchange { data, addend, response_dwords: 1, ..exchange }));
        }
        // A comparator comes ahead of the new value.
        let values = (4..self.ir.operands(inst).len()).rev().map(|position| self.source(inst, position));
        let data = Some(self.payload(&ArrayVec::<View, 2>::from_iter(values)));
        let message = Message::atomic(place.destination, operation, is_float, responds);
        Ok(self.exchange(Exchange { data, response_dwords: responds.into(), ..place.exchange(message) }))
    }

    pub(super) fn buffer_size(&mut self, inst: InstId) -> Selected<View> {
        let entry = self.surface(variable(self.ir, inst)?, self.source(inst, 1), Surface::Buffer)?;
        let level = if self.is_scalar { View::dword(0) } else { self.packed(View::dword(0)) };
        let exchange = Exchange::new(Message::sampler(sampler::SIZE, entry.index, 0, 1), level, entry.offset);
        Ok(self.exchange(Exchange { response_dwords: 4, ..exchange }).registers(0, 1))
    }
}
