//! Accesses to each kind of memory.

use arrayvec::ArrayVec;
use shoal_components::pipeline_state::DescriptorKind;
use shoal_components::{Failure, Flags, InstId, Op, Operand, TypeId, ValueId};

use super::atomics::atomic_row;
use super::conversions::{pack, packed};
use super::descriptors::{Bindings, Resource, descriptor, set_address, with_uniform};
use super::grouping::{Access, Group, Groups, group_loads};
use super::pairs::add_pairs;
use super::shared::{MAX_SHARED_BYTES, Shared, can_pair};
use crate::amd::abi::root;
use crate::amd::builder::{Argument, Builder, Located, MAX_SCALAR_OFFSET, bare};
use crate::amd::chips::Generation;
use crate::amd::isa::opcodes::*;
use crate::amd::isa::operands::{OFF, SCALAR, VECTOR, as_literal, literal, modified, register, word};
use crate::amd::isa::{Format, field};
use crate::amd::passes::Linkage;
use crate::selection::places::{Homes, Limits, Space};
use crate::selection::{Selected, places};

const LIMITS: Limits =
    Limits { shared: MAX_SHARED_BYTES, scratch: 128 * 1024, constant_data: MAX_SCALAR_OFFSET };

pub struct Memory<'b> {
    pub bindings: Bindings,
    groups: Groups<'b>,
    shared: Shared,
    homes: Homes,
    /// Stores to consecutive bytes that wait for more.
    stores: ArrayVec<InstId, 16>,
    /// The instruction that gives the constant data's descriptor its size, which is known last.
    sets_data_size: InstId,
}

#[derive(Clone, Copy)]
pub enum Action {
    Load { bytes: u32, is_scalar: bool },
    Store { bytes: u32, data: Operand },
    Atomic { op: Op, data: Operand, words: u32, returns: bool },
}

/// The row for this many bytes, among those for 1, 2, 4, 8, 12 and 16.
pub fn sized(rows: [Op; 6], bytes: u32) -> Op {
    rows[if bytes < 4 { bytes - 1 } else { 1 + bytes / 4 } as usize]
}

impl<'b> Memory<'b> {
    pub fn new(b: &Builder<'b, '_>) -> Selected<Self> {
        Ok(Self {
            bindings: Bindings::lay_out(b)?,
            groups: Groups::new(b),
            shared: Shared::default(),
            homes: Homes::new(LIMITS),
            stores: ArrayVec::new(),
            sets_data_size: InstId::NONE,
        })
    }

    /// Before the block that starts with `first`.
    pub fn prepare(&mut self, b: &Builder<'b, '_>, first: InstId) {
        group_loads(b, first, &mut self.groups);
        self.shared = Shared::default();
    }

    pub fn finish(self, b: &mut Builder, Linkage { interface, constant_data, .. }: &mut Linkage) {
        if let Some(inst) = self.sets_data_size.get() {
            b.ir.operands_mut(inst)[1] = literal(self.homes.constant_data.len() as u32);
        }
        *constant_data =
            self.homes.constant_data.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
        (interface.lds_bytes, interface.scratch_bytes) = (self.homes.shared_bytes, self.homes.scratch_bytes);
        interface.bindings = self.bindings.0;
    }

    pub fn load(&mut self, b: &mut Builder<'b, '_>, inst: InstId) -> Selected<Located<'b>> {
        if b.known(b.ir.result(inst)).operand == OFF {
            self.load_group(b, self.groups.of_load[inst])?;
        }
        Ok(b.known(b.ir.result(inst)))
    }

    fn constant_data_descriptor(&mut self, b: &mut Builder) -> Operand {
        b.derived_argument(Argument::ConstantData, |b| {
            let (address, descriptor) = (b.fresh(SCALAR, 2), b.fresh(SCALAR, 4));
            b.put(constant_data_address, 0, &[address.written()]);
            b.copy(descriptor.part(0, 2), address);
            self.sets_data_size = b.put(Op::Move, 0, &[descriptor.part(2, 1).written(), OFF]);
            b.copy(descriptor.part(3, 1), literal(b.wave.chip.raw_buffer));
            descriptor
        })
    }

    fn load_group(&mut self, b: &mut Builder<'b, '_>, group: Group) -> Selected {
        let Group { members, is_scalar, partner } = group;
        let (inst, start, bytes) = (members[0].inst, group.start(), group.bytes());
        if let Some(other) = partner.first() {
            let home = self.homes.offset(b.ir, inst, Space::Shared, b.bump)?;
            let loaded =
                self.shared.load_pair(b, inst, [start, other.offset].map(|own| own.wrapping_add(home)));
            hand_out(b, members, start, loaded.part(0, 1), u32::MAX);
            hand_out(b, partner, other.offset, loaded.part(1, 1), u32::MAX);
            return Ok(());
        }
        let loaded = self.access(b, inst, start, Action::Load { bytes, is_scalar })?;
        hand_out(
            b,
            members,
            start,
            loaded,
            if is_scalar { u32::MAX } else { u32::MAX >> (32 - 8 * bytes.min(4)) },
        );
        Ok(())
    }

    pub fn store(&mut self, b: &mut Builder<'b, '_>, inst: InstId) -> Selected {
        let (space, value) = (b.space(inst), b.ir.argument(inst, 3));
        if let Some(&first) = self.stores.first() {
            let ir = &*b.ir;
            let (bytes, count) = (ir.ty(value).bits() / 8, self.stores.len() as u32);
            let continues = ir.operands(first)[..3] == ir.operands(inst)[..3]
                && ir.flags(first) == ir.flags(inst)
                && ir.ty(ir.argument(first, 3)).bits() == 8 * bytes
                && ir.immediate(inst) == ir.immediate(first).wrapping_add(count * bytes);
            if !continues && count == 1 && space == Space::Shared && can_pair(b, first, inst) {
                let home = self.homes.offset(b.ir, inst, space, b.bump)?;
                self.stores.clear();
                self.shared.store_pair(b, [first, inst], home);
                return Ok(());
            }
            if !continues
                || count * bytes == 16
                || space == Space::Scratch
                || ir.flags(inst).contains(Flags::VOLATILE)
            {
                self.flush_stores(b)?;
            }
        }
        self.stores.push(inst);
        Ok(())
    }

    #[inline]
    pub fn flush_stores(&mut self, b: &mut Builder<'b, '_>) -> Selected {
        if self.stores.is_empty() { Ok(()) } else { self.emit_stores(b) }
    }

    fn emit_stores(&mut self, b: &mut Builder<'b, '_>) -> Selected {
        let stores = std::mem::take(&mut self.stores);
        let values: ArrayVec<ValueId, 16> = stores.iter().map(|&store| b.ir.argument(store, 3)).collect();
        let size = b.ir.ty(values[0]).bits() / 8;
        let later = std::mem::replace(&mut b.ir.cursor.origin, b.ir.origin[stores[0]]);
        let mut done = 0;
        while done < values.len() {
            let left = (values.len() - done) as u32 * size;
            let bytes = if left >= 4 { left & !3 } else { left.min(2) };
            let own = &values[done..][..(bytes / size) as usize];
            let words: ArrayVec<Operand, 4> =
                own.chunks(4u32.div_ceil(size) as usize).map(|parts| pack(b, parts)).collect();
            let data = if let [only] = words[..] { b.vector(only) } else { b.gather(VECTOR, &words) };
            self.access(b, stores[done], b.ir.immediate(stores[done]), Action::Store { bytes, data })?;
            done += own.len();
        }
        b.ir.cursor.origin = later;
        Ok(())
    }

    /// Makes an access at the place of `inst`, and returns what it reads.
    pub fn access(
        &mut self,
        b: &mut Builder<'b, '_>,
        inst: InstId,
        offset: u32,
        action: Action,
    ) -> Selected<Operand> {
        let (space, dynamic) = (b.space(inst), b.source(inst, 2));
        if !matches!(action, Action::Load { .. }) {
            b.release_helpers();
        }
        match (space, action) {
            (Space::Address, _) => global_access(b, inst, offset, action),
            (Space::Shared, _) => {
                let home = self.homes.offset(b.ir, inst, space, b.bump)?;
                self.shared.access(b, inst, offset.wrapping_add(home), action)
            }
            (Space::Scratch, _) => self.scratch_access(b, inst, offset, action),
            (Space::Buffer, _) => {
                let handle = self.buffer_handle(b, inst)?;
                with_uniform(b, [handle], |b, [handle]| {
                    let descriptor = buffer_descriptor(b, handle);
                    buffer_access(b, inst, [descriptor, dynamic, word(0)], offset, action)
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
                Ok(b.root_words(root::PUSH_CONSTANTS + offset, bytes.div_ceil(4).next_power_of_two()))
            }
            (Space::PushConstants, Action::Load { .. }) => {
                let table = b.scalar_argument(b.arguments.root_table, 2);
                let descriptor = raw_descriptor(b, table, root::PUSH_CONSTANT_BYTES);
                buffer_access(b, inst, [descriptor, dynamic, word(0)], offset, action)
            }
            (Space::ConstantData, Action::Load { .. }) => {
                let (home, descriptor) =
                    (self.homes.offset(b.ir, inst, space, b.bump)?, self.constant_data_descriptor(b));
                buffer_access(b, inst, [descriptor, dynamic, word(0)], offset.wrapping_add(home), action)
            }
            _ => Err(Failure::invalid("a write to memory that can only be read")),
        }
    }

    fn buffer_handle(&mut self, b: &mut Builder<'b, '_>, inst: InstId) -> Selected<Resource> {
        let index = b.source(inst, 1);
        self.bindings.handle(b, places::variable(b.ir, inst)?, index, b.uniformity(b.ir.argument(inst, 1)))
    }

    pub fn buffer_size(&mut self, b: &mut Builder<'b, '_>, inst: InstId) -> Selected<Operand> {
        let handle = self.buffer_handle(b, inst)?;
        with_uniform(b, [handle], |b, [uniform]| {
            let size = buffer_descriptor(b, uniform).part(2, 1);
            Ok(if handle.is_divergent { b.vector(size) } else { size })
        })
    }

    fn scratch_access(
        &mut self,
        b: &mut Builder<'b, '_>,
        inst: InstId,
        offset: u32,
        action: Action,
    ) -> Selected<Operand> {
        let (home, located) =
            (self.homes.offset(b.ir, inst, Space::Scratch, b.bump)?, b.locate(b.ir.argument(inst, 2)));
        let ty =
            b.ir.types.as_pointer(b.ir.ty(b.ir.argument(inst, 0))).map_or(TypeId::VOID, |pointer| pointer.1);
        let (Action::Load { bytes, .. } | Action::Store { bytes, .. }) = action else {
            return Err(Failure::unsupported("atomics on private memory"));
        };
        let (last, mut dynamic, mut offset) =
            (b.ir.types.extent(ty).bytes.saturating_sub(bytes), located.operand, offset);
        // Scratch has no bounds of its own, and spills and other waves lie next to it.
        if located.bound.saturating_add(offset) > last {
            let whole = offset_by(b, dynamic, std::mem::take(&mut offset));
            dynamic = b.either(s_min_u32, v_min_u32, whole, literal(last));
        }
        let offset = offset + home;
        let place = [register(b.arguments.ring[0].into(), 4), dynamic, scratch_base(b)];
        // Each lane's words are interleaved with the others', so an access stays within one.
        let halves = [0, 1];
        match action {
            Action::Load { bytes: 8, .. } => {
                let action = Action::Load { bytes: 4, is_scalar: false };
                let [low, high] =
                    halves.map(|half| buffer_access(b, inst, place, offset.wrapping_add(4 * half), action));
                Ok(b.join(&[low?, high?]))
            }
            Action::Store { bytes: 8, data } => halves.into_iter().try_fold(OFF, |_, half| {
                buffer_access(
                    b,
                    inst,
                    place,
                    offset.wrapping_add(4 * half),
                    Action::Store { bytes: 4, data: data.part(half, 1) },
                )
            }),

            _ => buffer_access(b, inst, place, offset, action),
        }
    }
}

/// Gives each load its part of the registers that were loaded from `start` on, none of which holds more than `top`.
fn hand_out(b: &mut Builder, members: &[Access], start: u32, loaded: Operand, top: u32) {
    for member in members {
        let within = member.offset.wrapping_sub(start);
        let registers = loaded.part(within / 4, member.bytes.div_ceil(4));
        let located = match 8 * (within % 4) {
            0 => Located::bounded(registers, top),
            shift => Located { bound: top >> shift, ..packed(b, registers, shift) },
        };
        b.foretell(b.ir.result(member.inst), located);
    }
}

fn buffer_descriptor(b: &mut Builder, handle: Resource) -> Operand {
    if handle.place.kind != DescriptorKind::InlineUniformBlock {
        return descriptor(b, handle, 0, 4);
    }
    let set = set_address(b, handle.place.set);
    let address = add_pairs(b, b.split(set), [literal(handle.place.offset), literal(0)]);
    let address = b.join(&address);
    raw_descriptor(b, address, handle.place.count)
}

pub fn raw_descriptor(b: &mut Builder, address: Operand, bytes: u32) -> Operand {
    b.gather(SCALAR, &[address, literal(bytes), literal(b.wave.chip.raw_buffer)])
}

fn buffer_access(
    b: &mut Builder,
    inst: InstId,
    [descriptor, mut dynamic, base]: [Operand; 3],
    mut offset: u32,
    action: Action,
) -> Selected<Operand> {
    if let Some(constant) = as_literal(dynamic) {
        (dynamic, offset) = (OFF, offset.wrapping_add(constant));
    }
    if b.space(inst) == Space::Scratch && b.wave.is_since(Generation::Rdna3) {
        return Ok(flat_scratch_access(b, inst, [dynamic, base], offset, action));
    }
    if let Action::Load { bytes, is_scalar: true } = action {
        // The sum of the two offsets would not wrap, as the program's does.
        if offset > MAX_SCALAR_OFFSET || dynamic != OFF && offset != 0 {
            let scalar = if dynamic == OFF { literal(0) } else { b.scalar(dynamic) };
            (dynamic, offset) = (b.salu(s_add_u32, &[scalar, literal(offset)]), 0);
        }
        let operands =
            [b.fresh(SCALAR, bytes.div_ceil(4).next_power_of_two()).written(), descriptor, b.scalar(dynamic)];
        let op = SCALAR_BUFFER_LOADS[operands[0].width.ilog2() as usize];
        return Ok(put_load(b, inst, op, offset, &operands[..2 + usize::from(dynamic != OFF)]));
    }
    let mut immediate = offset & field::BUFFER_OFFSET;
    let address = match offset_by(b, dynamic, offset - immediate) {
        OFF => OFF,
        address => b.vector(address),
    };
    immediate |= if address == OFF { 0 } else { field::BUFFER_OFFEN };
    let coherent =
        if b.ir.flags(inst).intersects(Flags::COHERENT | Flags::VOLATILE) { field::BUFFER_GLC } else { 0 };
    Ok(match action {
        Action::Load { bytes, .. } => {
            let result = b.fresh(VECTOR, bytes.div_ceil(4)).written();
            put_load(
                b,
                inst,
                sized(BUFFER_LOADS, bytes),
                immediate | coherent,
                &[result, address, descriptor, base],
            )
        }
        Action::Store { bytes, data } if b.space(inst) == Space::Scratch => {
            b.put(sized(BUFFER_STORES, bytes), immediate, &[data, address, descriptor, base]);
            OFF
        }
        Action::Store { bytes, data } => b.put_effect(
            sized(BUFFER_STORES, bytes),
            immediate | coherent,
            &[data, address, descriptor, base],
        ),
        Action::Atomic { op, data, words, returns } => {
            let immediate = immediate | if returns { field::BUFFER_GLC } else { 0 };
            let data = if returns { modified(b.own_copy(VECTOR, data)) } else { data };
            b.put_effect(
                atomic_row([BUFFER_ATOMICS, WIDE_BUFFER_ATOMICS], op, words)?,
                immediate,
                &[data, address, descriptor, base],
            );
            bare(data).part(0, words)
        }
    })
}

pub fn offset_by(b: &mut Builder, dynamic: Operand, constant: u32) -> Operand {
    match (dynamic, constant) {
        (_, 0) => dynamic,
        (OFF, _) => literal(constant),
        _ => b.either(s_add_u32, v_add_u32, dynamic, literal(constant)),
    }
}

/// Emits a load whose first operand is its result, and returns that.
pub fn put_load(b: &mut Builder, original: InstId, op: Op, immediate: u32, operands: &[Operand]) -> Operand {
    let load = b.put(op, immediate, operands);
    let mut flags = b.ir.flags(original) & (Flags::READ_ONLY | Flags::VOLATILE | Flags::COHERENT);
    flags.set(
        Flags::COHERENT,
        row(op).format == Format::Smem && flags.intersects(Flags::VOLATILE | Flags::COHERENT),
    );
    b.ir.operation[load].flags = flags;
    bare(operands[0])
}

fn global_access(b: &mut Builder, inst: InstId, mut offset: u32, action: Action) -> Selected<Operand> {
    let (mut address, dynamic) = (b.source(inst, 0), b.source(inst, 2));
    if as_literal(dynamic) != Some(0) || offset > b.wave.chip.global_offset {
        let total = offset_by(b, dynamic, std::mem::take(&mut offset));
        let sum = add_pairs(b, b.split(address), [total, literal(0)]);
        address = b.join(&sum);
    }
    if let Action::Load { bytes, is_scalar: true } = action {
        let operands = [b.fresh(SCALAR, bytes / 4).written(), b.scalar_register(address)];
        return Ok(put_load(b, inst, SCALAR_LOADS[bytes as usize / 8], offset, &operands));
    }
    let (address, base) = if b.is_vector(address) {
        (address, OFF)
    } else {
        (b.vector(literal(0)), b.scalar_register(address))
    };
    let coherent =
        if b.ir.flags(inst).intersects(Flags::COHERENT | Flags::VOLATILE) { field::GLOBAL_GLC } else { 0 };
    Ok(match action {
        Action::Load { bytes, .. } => {
            let result = b.fresh(VECTOR, bytes.div_ceil(4)).written();
            put_load(b, inst, sized(GLOBAL_LOADS, bytes), offset | coherent, &[result, address, OFF, base])
        }
        Action::Store { bytes, data } => {
            b.put_effect(sized(GLOBAL_STORES, bytes), offset | coherent, &[OFF, address, data, base])
        }
        Action::Atomic { op, data, words, returns } => {
            let (result, reads) =
                if returns { (b.fresh(VECTOR, words).written(), field::GLOBAL_GLC) } else { (OFF, 0) };
            b.put_effect(
                atomic_row([GLOBAL_ATOMICS, WIDE_GLOBAL_ATOMICS], op, words)?,
                offset | reads,
                &[result, address, data, base],
            );
            bare(result)
        }
    })
}

fn scratch_base(b: &mut Builder) -> Operand {
    b.usage.uses_scratch = true;
    b.derived_argument(Argument::ScratchArrayBase, |b| {
        let base = b.fresh(SCALAR, 1);
        b.put(scratch_array_base, 0, &[base.written()]);
        base
    })
}

fn flat_scratch_access(
    b: &mut Builder,
    inst: InstId,
    [dynamic, base]: [Operand; 2],
    offset: u32,
    action: Action,
) -> Operand {
    // The chip swizzles wrongly if adding the vector offset carries out of the lowest two bits.
    let immediate = offset & field::BUFFER_OFFSET & if dynamic == OFF { !0 } else { !3 };
    let address = match offset_by(b, dynamic, offset - immediate) {
        OFF => OFF,
        address => b.vector(address),
    };
    let row = |rows: [Op; 3], bytes: u32| rows[bytes.ilog2() as usize];
    match action {
        Action::Store { bytes, data } => {
            b.put(row(SCRATCH_STORES, bytes), immediate, &[OFF, address, data, base]);
            OFF
        }
        Action::Load { bytes, .. } => {
            let result = b.fresh(VECTOR, 1).written();
            put_load(b, inst, row(SCRATCH_LOADS, bytes), immediate, &[result, address, OFF, base])
        }
        Action::Atomic { .. } => unreachable!("private memory has no atomics"),
    }
}
