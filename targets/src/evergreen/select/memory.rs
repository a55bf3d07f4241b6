//! Loads, stores and atomics. Neighbours that access consecutive dwords of a buffer share one instruction.

use arrayvec::ArrayVec;
use shoal_components::{Failure, Flags, InstId, Op, Operand, Operation, Stage, StorageClass};

use super::Selector;
use super::build::{ZERO, bits, first_channels};
use super::resources::{Binding, Entry};
use crate::evergreen::abi::Resource;
use crate::evergreen::isa::opcodes::{Opcode, RETURNS, control, fetch, rat};
use crate::evergreen::isa::{Export, ExportTarget, Fetch, FetchUnit};
use crate::evergreen::machine::{Pseudo, scratch_read, scratch_write};
use crate::selection::Selected;
use crate::selection::places::{Space, variable};

/// What shared memory and a RAT do for an atomic operation.
pub(super) fn atomic_operation(op: Op) -> Selected<(Opcode, u8)> {
    Ok(match op {
        Op::AtomicExchange | Op::AtomicStore => (Opcode::LDS_XCHG_RET, rat::XCHG_RTN),
        Op::AtomicCompareExchange => (Opcode::LDS_CMP_XCHG_RET, rat::CMPXCHG_INT),
        Op::AtomicAdd | Op::AtomicIncrement => (Opcode::LDS_ADD_RET, rat::ADD),
        Op::AtomicSub | Op::AtomicDecrement => (Opcode::LDS_SUB_RET, rat::SUB),
        Op::AtomicSMin => (Opcode::LDS_MIN_INT_RET, rat::MIN_INT),
        Op::AtomicUMin => (Opcode::LDS_MIN_UINT_RET, rat::MIN_UINT),
        Op::AtomicSMax => (Opcode::LDS_MAX_INT_RET, rat::MAX_INT),
        Op::AtomicUMax => (Opcode::LDS_MAX_UINT_RET, rat::MAX_UINT),
        Op::AtomicAnd => (Opcode::LDS_AND_RET, rat::AND),
        Op::AtomicOr | Op::AtomicLoad => (Opcode::LDS_OR_RET, rat::OR),
        Op::AtomicXor => (Opcode::LDS_XOR_RET, rat::XOR),
        _ => return Err(Failure::unsupported("float atomics")),
    })
}

/// Without a count of dwords, it takes the resource's format.
pub(super) fn buffer_fetch(entry: Entry, dwords: Option<u8>, offset: u16, channels: u32) -> Fetch {
    Fetch {
        opcode: fetch::VFETCH,
        resource: entry.number,
        index_mode: entry.index_mode,
        destination_selects: first_channels(channels),
        unit: FetchUnit::Vertex { dwords, offset, cached_bytes: 4 * dwords.unwrap_or(4) },
        ..Fetch::default()
    }
}

impl Selector<'_, '_> {
    fn binding(&mut self, access: InstId, space: Space) -> Selected<Binding> {
        Ok(match space {
            Space::PushConstants => Binding::Own(Resource::Root),
            Space::ConstantData => Binding::Own(Resource::ConstantData),
            Space::Buffer => {
                let index = self.descriptor_index(self.ir.argument(access, 1))?;
                let (slots, index) = self.slots(variable(self.ir, access)?, index)?;
                Binding::Descriptors(Resource::Buffer, slots, index)
            }
            Space::Address => return Err(Failure::unsupported("buffer addresses")),
            _ => return Err(Failure::invalid("an access that its storage class does not allow")),
        })
    }

    /// The bytes to add to an access's offset.
    fn displacement(&mut self, access: InstId, space: Space) -> Selected<u32> {
        let is_placed = matches!(space, Space::Shared | Space::Scratch | Space::ConstantData);
        let home = if is_placed { self.memory.offset(self.ir, access, space, self.bump)? } else { 0 };
        Ok(self.ir.immediate(access).wrapping_add(home))
    }

    fn address(&mut self, access: InstId, space: Space) -> Selected<Operand> {
        let displacement = self.displacement(access, space)?;
        Ok(self.plus(self.source(access, 2), displacement))
    }

    fn dword_address(&mut self, access: InstId, space: Space) -> Selected<Operand> {
        let address = self.address(access, space)?;
        Ok(bits(address).map_or_else(
            || self.alu(Opcode::LSHR_INT, &[address, Operand::literal(2)]),
            |own| Operand::literal(own / 4),
        ))
    }

    /// A dword's vector of scratch, kept inside the private variables: a base, or an index and its limit.
    fn scratch_place(&mut self, access: InstId) -> Selected<(u16, Option<u16>, Operand)> {
        let index = self.dword_address(access, Space::Scratch)?;
        let last = (self.memory.scratch_bytes / 4).saturating_sub(1);
        Ok(match bits(index) {
            Some(index) => (index.min(last) as u16, None, ZERO),
            None => (0, Some(last as u16), self.alu(Opcode::MIN_UINT, &[index, Operand::literal(last)])),
        })
    }

    /// An access and the like ones right behind it that continue it.
    fn run_of(&self, first: InstId) -> ArrayVec<InstId, 4> {
        let ir = &*self.ir;
        let insts = std::iter::successors(Some(first), |&inst| ir.links[inst].next.get());
        let continues = |&(dwords, inst): &(u32, InstId)| {
            let immediate = ir.immediate(first).wrapping_add(4 * dwords);
            ir.operation[inst] == Operation { immediate, ..ir.operation[first] }
                && ir.operands(inst)[..3] == ir.operands(first)[..3]
                && self.check_widths(inst, ir.op(inst)).is_ok()
        };
        (0..4).zip(insts).take_while(continues).map(|own| own.1).collect()
    }

    /// Returns the last load that it has made.
    pub(super) fn load(&mut self, first: InstId) -> Selected<InstId> {
        let space = Space::of(self.ir, first);
        self.homes[self.ir.result(first)] = match space {
            Space::Input => self.load_input(first)?,
            Space::Output => self.load_output(first)?,
            Space::Shared => {
                let address = self.address(first, space)?;
                self.alu(Opcode::LDS_READ_RET, &[address])
            }
            Space::Scratch => {
                let (base, last_index, index) = self.scratch_place(first)?;
                self.fetch(Pseudo::FetchWritten, &[(scratch_read(base, last_index, 0), index)])
            }
            _ => return self.load_from_buffer(first, space),
        };
        Ok(first)
    }

    fn load_from_buffer(&mut self, first: InstId, space: Space) -> Selected<InstId> {
        let (binding, displacement) = (self.binding(first, space)?, self.displacement(first, space)?);
        let (offset, class) = (self.source(first, 2), self.ir.storage_class(self.ir.argument(first, 0)));
        let is_constant = space != Space::Buffer || self.ir.flags(first).contains(Flags::READ_ONLY);
        let cached = match binding {
            Binding::Own(resource) => Some(resource),
            Binding::Descriptors(kind, slots, None)
                if is_constant && class == Some(StorageClass::Uniform) =>
            {
                Some(kind(slots.slot(0)))
            }
            Binding::Descriptors(..) => None,
        };
        if let Some((resource, offset)) = cached.zip(bits(offset))
            && let Some(constant) = self.constant(resource, offset.wrapping_add(displacement))
        {
            self.homes[self.ir.result(first)] = constant;
            return Ok(first);
        }
        let (run, entry) = (self.run_of(first), self.resource(binding)?);
        let near = u16::try_from(displacement).unwrap_or(0);
        let address = self.plus(offset, displacement - u32::from(near));
        let (fetch, address) =
            (buffer_fetch(entry, Some(run.len() as u8), near, run.len() as u32), self.in_register(address));
        let dwords =
            self.fetch(if is_constant { Pseudo::Fetch } else { Pseudo::FetchWritten }, &[(fetch, address)]);
        (0..).zip(&run).for_each(|(at, &load)| self.homes[self.ir.result(load)] = dwords.part(at, 1));
        Ok(run[run.len() - 1])
    }

    /// Returns the last store that it has made.
    pub(super) fn store(&mut self, first: InstId) -> Selected<InstId> {
        let (space, value) = (Space::of(self.ir, first), self.source(first, 3));
        match space {
            Space::Output => self.store_output(first)?,
            Space::Shared => {
                let address = self.address(first, space)?;
                self.put(Opcode::LDS_WRITE, 0, &[address, value]);
            }
            Space::Scratch => {
                let (base, last_index, index) = self.scratch_place(first)?;
                let data = self.aligned_vector(&[value]);
                let index = if last_index.is_some() { self.aligned_vector(&[index]) } else { ZERO };
                self.export(scratch_write(base, last_index, 0), &[data, index]);
            }
            _ => {
                let (binding, run) = (self.binding(first, space)?, self.run_of(first));
                let data = ArrayVec::<_, 4>::from_iter(run.iter().map(|&store| self.source(store, 3)));
                let index = self.dword_address(first, space)?;
                self.access_rat(binding, rat::STORE_RAW, &[index], &data)?;
                return Ok(run[run.len() - 1]);
            }
        }
        Ok(first)
    }

    pub(super) fn access_rat(
        &mut self,
        binding: Binding,
        operation: u8,
        index: &[Operand],
        data: &[Operand],
    ) -> Selected<Entry> {
        let entry @ Entry { number, index_mode } = self.rat(binding)?;
        let (opcode, mask) = match operation {
            rat::STORE_RAW => (control::MEM_RAT_CACHELESS, (1 << data.len()) - 1),
            _ => (control::MEM_RAT, 15),
        };
        let export = Export {
            opcode,
            kind: Export::INDEXED | Export::ACKNOWLEDGED,
            only_valid_pixels: self.ir.shader.stage == Stage::Fragment,
            target: ExportTarget::Rat { number, operation, index_mode, mask },
            ..Export::default()
        };
        let operands = [self.aligned_vector(data), self.aligned_vector(index)];
        self.export(export, &operands);
        Ok(entry)
    }

    /// An operation with a value and a comparator, and the first `channels` of what it returns.
    pub(super) fn exchange(
        &mut self,
        binding: Binding,
        operation: u8,
        index: &[Operand],
        [value, comparator]: [Operand; 2],
        channels: u32,
    ) -> Selected<Operand> {
        let operation = if channels > 0 { operation | RETURNS } else { operation };
        let address = if operation & RETURNS != 0 { self.return_address() } else { ZERO };
        let rat = self.access_rat(binding, operation, index, &[value, address, ZERO, comparator])?;
        if channels == 0 {
            return Ok(ZERO);
        }
        let dwords = if operation == rat::NOP | RETURNS { None } else { Some(1) };
        let fetch = buffer_fetch(self.returns_of(binding, rat)?, dwords, 0, channels);
        Ok(self.fetch(Pseudo::FetchWritten, &[(fetch, address)]))
    }

    pub(super) fn is_used(&self, inst: InstId) -> bool {
        self.ir.result(inst).get().is_some_and(|result| self.ir.uses[result].0 > 0)
    }

    pub(super) fn atomic(&mut self, inst: InstId) -> Selected<Operand> {
        let (space, op) = (Space::of(self.ir, inst), Op(self.ir.operand(inst, 3).payload as u16));
        let (in_shared_memory, operation) = atomic_operation(op)?;
        let (value, comparator) = (self.source(inst, 4), self.source(inst, self.ir.operands(inst).len() - 1));
        if space == Space::Shared {
            let sources = [self.address(inst, space)?, comparator, value];
            return Ok(self.alu(in_shared_memory, &sources[..in_shared_memory.row().sources.into()]));
        }
        let (binding, index) = (self.binding(inst, space)?, self.dword_address(inst, space)?);
        let comparator = if op == Op::AtomicCompareExchange { comparator } else { ZERO };
        self.exchange(binding, operation, &[index], [value, comparator], self.is_used(inst).into())
    }

    pub(super) fn buffer_size(&mut self, inst: InstId) -> Selected<Operand> {
        let binding = self.binding(inst, Space::Buffer)?;
        self.size_of_buffer(binding)
    }

    pub(super) fn size_of_buffer(&mut self, binding: Binding) -> Selected<Operand> {
        let fetch = Fetch {
            opcode: fetch::GET_BUFFER_RESINFO,
            ..buffer_fetch(self.resource(binding)?, Some(4), 0, 1)
        };
        Ok(self.fetch(Pseudo::Fetch, &[(fetch, ZERO)]))
    }
}
