//! Loads, stores and atomics. `g[]` takes its offsets from general registers, and the other spaces from address registers.

use shoal_components::{Failure, Flags, InstId, Op, Operand, Stage, StorageClass};

use super::Selector;
use super::build::{early, literal, modified};
use super::resources::{FIRST_TABLE, enter};
use crate::selection::Selected;
use crate::selection::places::{Space, variable};
use crate::tesla::abi::{self, ConstantBuffer, DriverValue, Slot};
use crate::tesla::isa::{Form, Opcode, Predicate, as_literal, atomic, condition, constant};
use crate::tesla::machine::SPARE_FLAG;

/// An access to `g[]`, which runs only in the lanes whose offset lies inside the buffer.
struct Global {
    space: Operand,
    offset: Operand,
    form: Form,
}

fn address_of(offset: u32) -> Selected<u16> {
    if offset.is_multiple_of(4) {
        Ok(offset as u16)
    } else {
        Err(Failure::unsupported("an access that is not aligned"))
    }
}

impl Selector<'_, '_> {
    /// The form that names an address register which holds `offset + added`, if need be at most `most`.
    pub(super) fn addressed(&mut self, offset: Operand, added: u32, most: Option<u32>) -> Form {
        let key = (offset, added, most);
        let place =
            self.at_hand.addresses.find(|known| known == key).map(|found| found.0).unwrap_or_else(|| {
                let sum = self.with_word(Opcode::Add, offset, added);
                let address = most.map_or(sum, |most| self.with_word(Opcode::MinUnsigned, sum, most));
                let place = self.at_hand.addresses.add(key);
                self.put(
                    Opcode::SetAddress,
                    Form::PLAIN,
                    None,
                    &[literal(u32::from(place) + 1), address, literal(0)],
                );
                place
            });
        Form { address: place + 1, ..Form::PLAIN }
    }

    /// Of a variable that has no descriptor. Addresses have 16 bits, and wrap.
    fn own_place(&mut self, access: InstId, space: Space) -> Selected<(Form, u16)> {
        let start = match space {
            Space::Shared if self.ir.shader.stage != Stage::Compute => {
                return Err(Failure::invalid("shared memory outside a compute shader"));
            }
            Space::Shared => abi::SHARED_HEADER_BYTES,
            Space::ConstantData => FIRST_TABLE,
            _ => 0,
        };
        let home = start + self.resources.variables.offset(self.ir, access, space, self.bump)?;
        let (offset, added) = (self.source(access, 2), self.ir.immediate(access).wrapping_add(home));
        Ok(match as_literal(offset) {
            Some(offset) => (Form::PLAIN, address_of(offset.wrapping_add(added))?),
            None => (self.addressed(offset, 0, None), address_of(added)?),
        })
    }

    fn buffer(&mut self, access: InstId) -> Selected<Slot> {
        let index = self.source(access, 1);
        self.slot(variable(self.ir, access)?, index)
    }

    fn is_global(&self, access: InstId) -> bool {
        let types = &*self.ir.types;
        let is_storage = |(class, block)| {
            class == StorageClass::StorageBuffer || types.is_buffer_block(types.innermost(block))
        };
        self.ir.shader.stage == Stage::Compute
            && types.as_pointer(self.ir.ty(self.ir.argument(access, 0))).is_some_and(is_storage)
    }

    /// The test of the offset also writes `cleared`, with 0 where it fails.
    fn global(&mut self, access: InstId, cleared: Option<Operand>) -> Selected<Global> {
        if !self.is_global(access) {
            return Err(Failure::unsupported("writes to buffers outside a compute shader"));
        }
        let (slot, offset) = (self.buffer(access)?, self.source(access, 2));
        let space =
            enter(&mut self.resources.global_buffers, slot, abi::MAX_GLOBAL_BUFFERS, "storage buffers")?;
        let offset = self.with_word(Opcode::Add, offset, self.ir.immediate(access));
        let (offset, size) =
            (self.in_register(offset), self.resources.driver_value(DriverValue::BufferBytes(slot))?);
        let test = [offset, size, literal(condition::LESS)];
        self.put(Opcode::SetUnsigned, Form::setting(SPARE_FLAG), cleared.map(Operand::written), &test);
        Ok(Global { space: literal(space), offset, form: Form::under(Predicate::holds(SPARE_FLAG)) })
    }

    /// An offset that 16 bits cannot hold reads the end of the space, which lies past most buffers and then gives 0.
    fn load_constant(&mut self, load: InstId, content: ConstantBuffer) -> Selected<Operand> {
        let (space, offset) = (self.resources.constant_space(content)?, self.source(load, 2));
        let (added, bounds) = (self.ir.immediate(load), self.bounds_of(self.ir.argument(load, 2)));
        if let Some(offset) = as_literal(offset).map(|offset| offset.wrapping_add(added)) {
            return Ok(if offset < abi::MAX_CONSTANT_BYTES {
                constant(space, address_of(offset)?)
            } else {
                literal(0)
            });
        }
        if bounds.most.saturating_add(added) < abi::MAX_CONSTANT_BYTES {
            let form = self.addressed(offset, 0, None);
            return Ok(self.compute(Opcode::LoadConstant, form, &[constant(space, address_of(added)?)]));
        }
        // The words of one aligned stretch are all inside or all outside, so they share their address.
        let stretch = 1 << bounds.zeros.clamp(2, 6);
        let form = self.addressed(offset, added / stretch * stretch, Some(abi::MAX_CONSTANT_BYTES - stretch));
        Ok(self.compute(Opcode::LoadConstant, form, &[constant(space, address_of(added % stretch)?)]))
    }

    pub(super) fn load(&mut self, load: InstId) -> Selected<Operand> {
        match Space::of(self.ir, load) {
            Space::Input => self.input(load),
            Space::Output => {
                let output = self.output(load)?;
                Ok(self.copied(output))
            }
            Space::Buffer if self.is_global(load) => {
                let result = self.fresh(1);
                let Global { space, offset, form } = self.global(load, Some(result))?;
                self.put(Opcode::LoadGlobal, form, Some(modified(result)), &[space, offset]);
                Ok(result)
            }
            Space::Buffer if self.ir.flags(load).intersects(Flags::VOLATILE | Flags::COHERENT) => {
                Err(Failure::unsupported("coherent buffers outside a compute shader"))
            }
            Space::Buffer => {
                let slot = self.buffer(load)?;
                self.load_constant(load, ConstantBuffer::Buffer(slot))
            }
            Space::PushConstants => self.load_constant(load, ConstantBuffer::PushConstants),
            Space::ConstantData => {
                let (form, offset) = self.own_place(load, Space::ConstantData)?;
                let word = constant(self.resources.constant_space(ConstantBuffer::Data)?, offset);
                Ok(self.compute(Opcode::LoadConstant, form, &[word]))
            }
            space @ (Space::Shared | Space::Scratch) => {
                let (form, offset) = self.own_place(load, space)?;
                let opcode = if space == Space::Shared { Opcode::LoadShared } else { Opcode::LoadLocal };
                Ok(self.compute(opcode, form, &[literal(offset.into())]))
            }
            Space::Address => Err(Failure::unsupported("device addresses")),
        }
    }

    pub(super) fn store(&mut self, store: InstId) -> Selected {
        let value = self.source(store, 3);
        match Space::of(self.ir, store) {
            Space::Output => {
                let output = self.output(store)?;
                self.copy(output, value);
            }
            Space::Buffer => {
                let Global { space, offset, form } = self.global(store, None)?;
                self.put(Opcode::StoreGlobal, form, None, &[space, offset, value]);
            }
            space @ (Space::Shared | Space::Scratch) => {
                let (form, offset) = self.own_place(store, space)?;
                let opcode = if space == Space::Shared { Opcode::StoreShared } else { Opcode::StoreLocal };
                self.put(opcode, form, None, &[literal(offset.into()), value]);
            }
            Space::Address => return Err(Failure::unsupported("device addresses")),
            _ => return Err(Failure::invalid("a store to memory that cannot be written")),
        }
        Ok(())
    }

    pub(super) fn atomic(&mut self, inst: InstId) -> Selected<Operand> {
        let (op, value) = (Op(self.ir.operand(inst, 3).payload as u16), self.source(inst, 4));
        let comparator = if op == Op::AtomicCompareExchange { self.source(inst, 5) } else { value };
        match Space::of(self.ir, inst) {
            Space::Shared => return self.shared_atomic(inst, op, value, comparator),
            Space::Buffer => {}
            _ => return Err(Failure::unsupported("atomics outside buffers and shared memory")),
        }
        let value = if op == Op::AtomicSub { self.combine(Opcode::Sub, literal(0), value) } else { value };
        let operation = |number| (Opcode::Atomic, [value, literal(number)]);
        let (opcode, [first, second]) = match op {
            Op::AtomicExchange => (Opcode::Exchange, [value; 2]),
            Op::AtomicCompareExchange => (Opcode::CompareExchange, [comparator, value]),
            Op::AtomicAdd | Op::AtomicSub => operation(atomic::ADD),
            Op::AtomicSMin => operation(atomic::MINIMUM | atomic::SIGNED),
            Op::AtomicUMin => operation(atomic::MINIMUM),
            Op::AtomicSMax => operation(atomic::MAXIMUM | atomic::SIGNED),
            Op::AtomicUMax => operation(atomic::MAXIMUM),
            Op::AtomicAnd => operation(atomic::AND),
            Op::AtomicOr => operation(atomic::OR),
            Op::AtomicXor => operation(atomic::XOR),
            _ => return Err(Failure::unsupported("float atomics on buffers")),
        };
        let old =
            (opcode != Opcode::Atomic || self.ir.uses[self.ir.result(inst)].0 > 0).then(|| self.fresh(1));
        let Global { space, offset, form } = self.global(inst, old)?;
        self.put(
            old.map_or(Opcode::Reduce, |_| opcode),
            form,
            old.map(modified),
            &[space, offset, first, second],
        );
        Ok(old.unwrap_or(literal(0)))
    }

    fn shared_atomic(
        &mut self,
        inst: InstId,
        op: Op,
        value: Operand,
        comparator: Operand,
    ) -> Selected<Operand> {
        let value = if op == Op::AtomicCompareExchange {
            self.combine(Opcode::Xor, value, comparator)
        } else {
            value
        };
        let [value, comparator] = [value, comparator].map(|own| self.in_register(own));
        let ((form, offset), old, new) = (self.own_place(inst, Space::Shared)?, self.fresh(1), self.fresh(1));
        let operands =
            [early(old), early(new), literal(offset.into()), literal(op.0.into()), value, comparator];
        self.add(Opcode::SharedAtomic, form, &operands);
        Ok(old)
    }

    pub(super) fn buffer_size(&mut self, inst: InstId) -> Selected<Operand> {
        let slot = self.buffer(inst)?;
        self.resources.driver_value(DriverValue::BufferBytes(slot))
    }
}
