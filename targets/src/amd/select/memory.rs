//! Accesses to each kind of memory.

use arrayvec::ArrayVec;
use shoal_components::pipeline_state::DescriptorKind;

use super::abi::{root, sgpr};
use super::atomics::atomic_variant;
use super::descriptors::{Handle, MAX_SCALAR_OFFSET};
use super::grouping::Group;
use super::*;
use crate::selection::places::{self, Homes, Limits, Space};

const MAX_SHARED_BYTES: u32 = 65_536;
const LIMITS: Limits =
    Limits { shared: MAX_SHARED_BYTES, scratch: 128 * 1024, constant_data: MAX_SCALAR_OFFSET };
/// The last word of a descriptor for plain 32-bit data.
const RAW_BUFFER_FORMAT: u32 = 0x2_7fac;

pub(super) struct MemoryState<'b> {
    pub groups: Column<'b, InstId, Group<'b>>,
    homes: Homes,
    /// Stores to consecutive bytes that wait for more.
    stores: ArrayVec<InstId, 16>,
}

impl<'b> MemoryState<'b> {
    pub fn new(ir: &FlowIr, bump: &'b Bump) -> Self {
        Self { groups: ir.table(bump, Group::default()), homes: Homes::new(LIMITS), stores: ArrayVec::new() }
    }
}

#[derive(Clone, Copy)]
pub(super) enum Action {
    Load { bytes: u32, is_scalar: bool },
    Store { bytes: u32, data: Operand },
    Atomic { op: Op, data: Operand, words: u32, returns: bool },
}

/// The row for this many bytes, in a run of rows for 1, 2, 4, 8, 12 and 16.
fn sized(first: Op, bytes: u32) -> Op {
    nth_after(first, if bytes < 4 { bytes - 1 } else { 1 + bytes / 4 })
}

impl<'b> Selector<'_, '_, 'b> {
    #[inline]
    pub(super) fn space(&self, access: InstId) -> Space {
        Space::of(self.ir, access)
    }

    pub(super) fn load(&mut self, inst: InstId) -> Selected {
        let result = self.ir.result(inst);
        let located = match self.space(inst) {
            Space::Input => self.load_input(inst)?,
            Space::Output => Located::at(self.load_output(inst)?),
            _ => {
                if self.located[result].operand == OFF {
                    self.load_group(self.memory.groups[inst])?;
                }
                self.located[result]
            }
        };
        self.define(result, located);
        Ok(())
    }

    fn load_group(&mut self, Group { members, is_scalar }: Group) -> Selected {
        let first = members[0];
        let start = if is_scalar && first.bytes < 4 { first.offset & !3 } else { first.offset };
        let bytes =
            members.iter().map(|member| member.offset.wrapping_sub(start) + member.bytes).max().unwrap_or(0);
        let loaded = self.access(first.inst, start, Action::Load { bytes, is_scalar })?;
        let top = if is_scalar { u32::MAX } else { u32::MAX >> (32 - 8 * bytes.min(4)) };
        for member in members {
            let within = member.offset.wrapping_sub(start);
            let registers = loaded.part(within / 4, member.bytes.div_ceil(4));
            self.located[self.ir.result(member.inst)] = match 8 * (within % 4) {
                0 => Located::bounded(registers, top),
                shift => Located { bound: top >> shift, ..self.packed(registers, shift) },
            };
        }
        Ok(())
    }

    pub(super) fn store(&mut self, inst: InstId) -> Selected {
        let (space, value) = (self.space(inst), self.ir.argument(inst, 3));
        if self.ir.is_undef(value) {
            return Ok(());
        }
        if space == Space::Output {
            return self.store_output(inst);
        }
        if let Some(&first) = self.memory.stores.first() {
            let ir = &*self.ir;
            let (bytes, count) = (ir.ty(value).bits() / 8, self.memory.stores.len() as u32);
            let continues = ir.operands(first)[..3] == ir.operands(inst)[..3]
                && ir.flags(first) == ir.flags(inst)
                && ir.ty(ir.argument(first, 3)).bits() == 8 * bytes
                && ir.immediate(inst) == ir.immediate(first).wrapping_add(count * bytes);
            if !continues
                || count * bytes == 16
                || space == Space::Scratch
                || ir.flags(inst).contains(Flags::VOLATILE)
            {
                self.flush_stores()?;
            }
        }
        self.memory.stores.push(inst);
        Ok(())
    }

    #[inline]
    pub(super) fn flush_stores(&mut self) -> Selected {
        if self.memory.stores.is_empty() { Ok(()) } else { self.emit_stores() }
    }

    fn emit_stores(&mut self) -> Selected {
        let stores = std::mem::take(&mut self.memory.stores);
        let values: ArrayVec<ValueId, 16> = stores.iter().map(|&store| self.ir.argument(store, 3)).collect();
        let size = self.ir.ty(values[0]).bits() / 8;
        let mut done = 0;
        while done < values.len() {
            let left = (values.len() - done) as u32 * size;
            let bytes = if left >= 4 { left & !3 } else { left.min(2) };
            let own = &values[done..][..(bytes / size) as usize];
            let words: ArrayVec<Operand, 4> =
                own.chunks(4u32.div_ceil(size) as usize).map(|parts| self.pack(parts)).collect();
            let data =
                if let [only] = words[..] { self.vector(only) } else { self.gather(file::LANE, &words) };
            self.access(stores[done], self.ir.immediate(stores[done]), Action::Store { bytes, data })?;
            done += own.len();
        }
        Ok(())
    }

    /// Makes an access at the place of `inst`, and returns what it reads.
    pub(super) fn access(&mut self, inst: InstId, offset: u32, action: Action) -> Selected<Operand> {
        let (space, dynamic) = (self.space(inst), self.source(inst, 2));
        if !matches!(action, Action::Load { .. }) {
            self.release_helpers();
        }
        match (space, action) {
            (Space::Address, _) => self.global_access(inst, offset, action),
            (Space::Shared, _) => self.shared_access(inst, offset, action),
            (Space::Scratch, _) => self.scratch_access(inst, offset, action),
            (Space::Buffer, _) => {
                let handle = self.buffer_handle(inst)?;
                self.with_uniform([handle], |this, [handle]| {
                    let descriptor = this.buffer_descriptor(handle);
                    this.buffer_access(inst, [descriptor, dynamic, word(0)], offset, action)
                })
            }
            (Space::PushConstants, _)
                if offset >= root::PUSH_CONSTANT_BYTES && as_literal(dynamic).is_some() =>
            {
                Err(Failure::unsupported(format!(
                    "more than {} bytes of push constants",
                    root::PUSH_CONSTANT_BYTES
                )))
            }
            (Space::PushConstants, Action::Load { bytes, is_scalar: true })
                if as_literal(dynamic) == Some(0) =>
            {
                Ok(self.root_words(root::PUSH_CONSTANTS + offset, bytes.div_ceil(4).next_power_of_two()))
            }
            (Space::PushConstants, Action::Load { .. }) => {
                let table = self.scalar_argument(sgpr::ROOT_TABLE, 2);
                let descriptor = self.raw_descriptor(table, root::PUSH_CONSTANT_BYTES);
                self.buffer_access(inst, [descriptor, dynamic, word(0)], offset, action)
            }
            (Space::ConstantData, Action::Load { .. }) => {
                let (home, descriptor) = (self.home(inst, space)?, self.constant_data_descriptor());
                self.buffer_access(inst, [descriptor, dynamic, word(0)], offset.wrapping_add(home), action)
            }
            _ => Err(Failure::invalid("a write to memory that can only be read")),
        }
    }

    fn buffer_handle(&mut self, inst: InstId) -> Selected<Handle> {
        let index = self.source(inst, 1);
        self.handle(places::variable(self.ir, inst)?, index, self.is_divergent(self.ir.argument(inst, 1)))
    }

    fn buffer_descriptor(&mut self, handle: Handle) -> Operand {
        if handle.place.kind != DescriptorKind::InlineUniformBlock {
            return self.descriptor(handle, 0, 4);
        }
        let set = self.set_address(handle.place.set);
        let address = self.add_pairs(self.split(set), [literal(handle.place.offset), literal(0)]);
        let address = self.join(&address);
        self.raw_descriptor(address, handle.place.count)
    }

    pub(super) fn raw_descriptor(&mut self, address: Operand, bytes: u32) -> Operand {
        self.gather(file::WAVE, &[address, literal(bytes), literal(RAW_BUFFER_FORMAT)])
    }

    pub(super) fn buffer_size(&mut self, inst: InstId) -> Selected<Operand> {
        let handle = self.buffer_handle(inst)?;
        self.with_uniform([handle], |this, [uniform]| {
            let size = this.buffer_descriptor(uniform).part(2, 1);
            Ok(if handle.is_divergent { this.vector(size) } else { size })
        })
    }

    fn buffer_access(
        &mut self,
        inst: InstId,
        [descriptor, mut dynamic, base]: [Operand; 3],
        mut offset: u32,
        action: Action,
    ) -> Selected<Operand> {
        if let Some(constant) = as_literal(dynamic) {
            (dynamic, offset) = (OFF, offset.wrapping_add(constant));
        }
        if let Action::Load { bytes, is_scalar: true } = action {
            // The sum of the two offsets would not wrap, as the program's does.
            if offset > MAX_SCALAR_OFFSET || dynamic != OFF && offset != 0 {
                let scalar = if dynamic == OFF { literal(0) } else { self.scalar(dynamic) };
                (dynamic, offset) = (self.salu(s_add_u32, &[scalar, literal(offset)]), 0);
            }
            let operands = [
                self.fresh(file::WAVE, bytes.div_ceil(4).next_power_of_two()).written(),
                descriptor,
                self.scalar(dynamic),
            ];
            let op = nth_after(s_buffer_load_dword, operands[0].width.ilog2());
            return Ok(self.put_load(inst, op, offset, &operands[..2 + usize::from(dynamic != OFF)]));
        }
        let mut immediate = offset & field::BUFFER_OFFSET;
        let address = match self.offset_by(dynamic, offset - immediate) {
            OFF => OFF,
            address => self.vector(address),
        };
        immediate |= if address == OFF { 0 } else { field::BUFFER_OFFEN };
        let coherent = if self.ir.flags(inst).intersects(Flags::COHERENT | Flags::VOLATILE) {
            field::BUFFER_GLC
        } else {
            0
        };
        Ok(match action {
            Action::Load { bytes, .. } => {
                let result = self.fresh(file::LANE, bytes.div_ceil(4)).written();
                self.put_load(
                    inst,
                    sized(buffer_load_ubyte, bytes),
                    immediate | coherent,
                    &[result, address, descriptor, base],
                )
            }
            Action::Store { bytes, data } if self.space(inst) == Space::Scratch => {
                self.put(sized(buffer_store_byte, bytes), immediate, &[data, address, descriptor, base]);
                OFF
            }
            Action::Store { bytes, data } => self.put_effect(
                sized(buffer_store_byte, bytes),
                immediate | coherent,
                &[data, address, descriptor, base],
            ),
            Action::Atomic { op, data, words, returns } => {
                let immediate =
                    immediate | atomic_variant(op, words)? | if returns { field::BUFFER_GLC } else { 0 };
                let data = if returns { modified(self.own_copy(file::LANE, data)) } else { data };
                self.put_effect(buffer_atomic, immediate, &[data, address, descriptor, base]);
                machine::bare(data).part(0, words)
            }
        })
    }

    pub(super) fn offset_by(&mut self, dynamic: Operand, constant: u32) -> Operand {
        match (dynamic, constant) {
            (_, 0) => dynamic,
            (OFF, _) => literal(constant),
            _ => self.either(s_add_u32, v_add_u32, dynamic, literal(constant)),
        }
    }

    /// Emits a load whose first operand is its result, and returns that.
    pub(super) fn put_load(
        &mut self,
        original: InstId,
        op: Op,
        immediate: u32,
        operands: &[Operand],
    ) -> Operand {
        let load = self.put(op, immediate, operands);
        self.ir.operation[load].flags = self.ir.flags(original) & (Flags::READ_ONLY | Flags::VOLATILE);
        machine::bare(operands[0])
    }

    /// The offset of an access's variable in its space.
    fn home(&mut self, access: InstId, space: Space) -> Selected<u32> {
        let homes = &mut self.memory.homes;
        let home = homes.offset(self.ir, access, space, self.bump)?;
        (self.interface.lds_bytes, self.interface.scratch_bytes) = (homes.shared_bytes, homes.scratch_bytes);
        let added = homes.constant_data[4 * self.constant_data.len()..].as_chunks().0;
        self.constant_data.extend(added.iter().map(|&word| u32::from_le_bytes(word)));
        Ok(home)
    }

    fn scratch_access(&mut self, inst: InstId, offset: u32, action: Action) -> Selected<Operand> {
        let (home, located) = (self.home(inst, Space::Scratch)?, self.locate(self.ir.argument(inst, 2)));
        let ty = self
            .ir
            .types
            .as_pointer(self.ir.ty(self.ir.argument(inst, 0)))
            .map_or(TypeId::VOID, |pointer| pointer.1);
        let (Action::Load { bytes, .. } | Action::Store { bytes, .. }) = action else {
            return Err(Failure::unsupported("atomics on private memory"));
        };
        let (last, mut dynamic, mut offset) =
            (self.ir.types.extent(ty).bytes.saturating_sub(bytes), located.operand, offset);
        // Scratch has no bounds of its own, and spills and other waves lie next to it.
        if located.bound.saturating_add(offset) > last {
            let whole = self.offset_by(dynamic, std::mem::take(&mut offset));
            dynamic = self.either(s_min_u32, v_min_u32, whole, literal(last));
        }
        let offset = offset + home;
        let place = [register(sgpr::SCRATCH_DESCRIPTOR.into(), 4), dynamic, self.scratch_array_base()];
        // Each lane's words are interleaved with the others', so an access stays within one.
        let halves = [0, 1];
        match action {
            Action::Load { bytes: 8, .. } => {
                let action = Action::Load { bytes: 4, is_scalar: false };
                let [low, high] =
                    halves.map(|half| self.buffer_access(inst, place, offset.wrapping_add(4 * half), action));
                Ok(self.join(&[low?, high?]))
            }
            Action::Store { bytes: 8, data } => halves.into_iter().try_fold(OFF, |_, half| {
                self.buffer_access(
                    inst,
                    place,
                    offset.wrapping_add(4 * half),
                    Action::Store { bytes: 4, data: data.part(half, 1) },
                )
            }),

            _ => self.buffer_access(inst, place, offset, action),
        }
    }

    fn shared_access(&mut self, inst: InstId, offset: u32, action: Action) -> Selected<Operand> {
        let (mut dynamic, mut offset) =
            (self.source(inst, 2), offset.wrapping_add(self.home(inst, Space::Shared)?));
        let alignment = self.alignment(self.ir.argument(inst, 2)).min(1 << offset.trailing_zeros().min(4));
        let (Action::Load { bytes, .. } | Action::Store { bytes, .. }) = action else {
            return self.shared_atomic(dynamic, offset, action);
        };
        // An unaligned wide access is slow, where two words at once are not.
        let in_two = bytes == 8 && alignment == 4 && offset + 4 < 1024;
        if offset >= MAX_SHARED_BYTES {
            (dynamic, offset) = (self.offset_by(dynamic, offset), 0);
        }
        let (address, pair_offsets) = (self.vector(dynamic), (offset / 4) | (offset / 4 + 1) << 8);
        match action {
            Action::Store { data, .. } if in_two => {
                self.put(ds_write2_b32, pair_offsets, &[OFF, address, data.part(0, 1), data.part(1, 1)])
            }
            Action::Store { data, .. } => self.put(sized(ds_write_b8, bytes), offset, &[OFF, address, data]),
            _ => {
                let (op, immediate) =
                    if in_two { (ds_read2_b32, pair_offsets) } else { (sized(ds_read_u8, bytes), offset) };
                let result = self.fresh(file::LANE, bytes.div_ceil(4)).written();
                return Ok(self.put_load(inst, op, immediate, &[result, address]));
            }
        };
        Ok(OFF)
    }

    fn global_access(&mut self, inst: InstId, mut offset: u32, action: Action) -> Selected<Operand> {
        let (mut address, dynamic) = (self.source(inst, 0), self.source(inst, 2));
        if as_literal(dynamic) != Some(0) || offset > field::BUFFER_OFFSET {
            let total = self.offset_by(dynamic, std::mem::take(&mut offset));
            let sum = self.add_pairs(self.split(address), [total, literal(0)]);
            address = self.join(&sum);
        }
        if let Action::Load { bytes, is_scalar: true } = action {
            let operands = [self.fresh(file::WAVE, bytes / 4).written(), self.scalar_register(address)];
            return Ok(self.put_load(inst, nth_after(s_load_dword, bytes / 8), offset, &operands));
        }
        let (address, base) = if self.is_vector(address) {
            (address, OFF)
        } else {
            (self.vector(literal(0)), self.scalar_register(address))
        };
        let coherent = if self.ir.flags(inst).intersects(Flags::COHERENT | Flags::VOLATILE) {
            field::GLOBAL_GLC
        } else {
            0
        };
        Ok(match action {
            Action::Load { bytes, .. } => {
                let result = self.fresh(file::LANE, bytes.div_ceil(4)).written();
                self.put_load(
                    inst,
                    sized(global_load_ubyte, bytes),
                    offset | coherent,
                    &[result, address, OFF, base],
                )
            }
            Action::Store { bytes, data } => self.put_effect(
                sized(global_store_byte, bytes),
                offset | coherent,
                &[OFF, address, data, base],
            ),
            Action::Atomic { op, data, words, returns } => {
                let (result, reads) = if returns {
                    (self.fresh(file::LANE, words).written(), field::GLOBAL_GLC)
                } else {
                    (OFF, 0)
                };
                self.put_effect(
                    global_atomic,
                    offset | reads | atomic_variant(op, words)?,
                    &[result, address, data, base],
                );
                machine::bare(result)
            }
        })
    }
}
