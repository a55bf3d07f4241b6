//! Repeated loads, loads of what was just stored, and stores that are overwritten.
//!
//! Each space of memory has a history: a chain of the writes on every path to here. A load follows
//! it back to the first write that may touch its place, and two loads that stop at the same write
//! are equal. Paths with different histories meet in a write of everything.

use bumpalo::Bump;
use bumpalo::collections::Vec;
use shoal_components::{
    Attributes, BlockId, Column, EditIr, Flags, InstId, Op, Operand, Run, StorageClass, ValueId, class,
    component_bytes,
};

use super::Folder;
use crate::passes::claims::note_lost_store;

/// How many writes an access looks past.
const LONGEST_LOOK: u32 = 24;
/// Accesses that others observe, and which stay as they are.
const SHARED: Flags = Flags::VOLATILE.union(Flags::COHERENT);

/// No access to one space touches another.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Space {
    Invocation,
    Workgroup,
    Output,
    Buffers,
}

const SPACES: [Space; 4] = [Space::Invocation, Space::Workgroup, Space::Output, Space::Buffers];

#[derive(Clone, Copy)]
struct Write {
    /// `NONE` for a write of anything in the space.
    store: InstId,
    previous: u32,
    place: Place,
}

/// Where an access goes.
#[derive(Clone, Copy, Default)]
struct Place {
    /// The pointer or address that it starts from.
    root: ValueId,
    /// The indices that it applies; or a descriptor index and a byte offset.
    path: Run,
    immediate: u32,
    /// 0 for an access by pointer.
    bytes: u32,
}

#[derive(PartialEq, Eq)]
enum Overlap {
    Apart,
    Unknown,
    Same,
}

/// The last write of each space.
type State = [u32; SPACES.len()];

pub(super) struct Memory<'b> {
    writes: Vec<'b, Write>,
    state: State,
    /// Writes from these on are in the current block, and nothing has read them.
    unread_from: State,
    state_after: Column<'b, BlockId, State>,
}

impl<'b> Memory<'b> {
    pub fn new(ir: &EditIr, bump: &'b Bump) -> Self {
        let (writes, state) = (Vec::with_capacity_in(64, bump), State::default());
        Self { writes, state, unread_from: state, state_after: ir.table(bump, state) }
    }

    pub fn enter(&mut self, ir: &EditIr, block: BlockId) {
        let mut predecessors = ir.predecessors(block).filter(|&other| ir.flow[other].reachable);
        let unknown = self.add_write(InstId::NONE, 0, Place::default());
        self.state = [unknown; SPACES.len()];
        if let Some(first) = predecessors.next().filter(|_| !ir.structure[block].is_loop()) {
            self.state = self.state_after[first];
            for other in predecessors {
                for (own, others) in self.state.iter_mut().zip(self.state_after[other]) {
                    *own = if *own == others { others } else { unknown };
                }
            }
        }
        self.note_unknown_read();
    }

    pub fn leave(&mut self, block: BlockId) {
        self.state_after[block] = self.state;
    }

    fn add_write(&mut self, store: InstId, previous: u32, place: Place) -> u32 {
        self.writes.push(Write { store, previous, place });
        self.writes.len() as u32 - 1
    }

    pub fn note_unknown_read(&mut self) {
        self.unread_from = [self.writes.len() as u32; SPACES.len()];
    }

    /// For anything with an effect, other than a plain store.
    pub fn note_effect(&mut self, ir: &EditIr, inst: InstId) {
        let op = ir.op(inst);
        let is_ordering = op.is_in(class::ORDERING) || op == Op::AtomicAt;
        let spaces = match op {
            Op::KillIf | Op::Demote | Op::DemoteIf | Op::ControlBarrier | Op::MemoryBarrier => &SPACES[1..],
            Op::ImageWrite => &[Space::Buffers][..],
            _ if is_ordering && space_of(ir, inst) != Space::Invocation => &SPACES[1..],
            _ => &SPACES[..],
        };
        let unknown = self.add_write(InstId::NONE, 0, Place::default());
        spaces.iter().for_each(|&space| self.state[space as usize] = unknown);
    }

    /// The last write that may touch the place of an access, and whether it is to just that place.
    #[inline]
    fn last_write(&self, ir: &EditIr, place: &Place, space: Space) -> (u32, Overlap) {
        let mut position = self.state[space as usize];
        for _ in 0..LONGEST_LOOK {
            let &Write { store, previous, place: ref stored } = &self.writes[position as usize];
            if store.is_none() {
                break;
            }
            let found = overlap(ir, stored, place, space);
            if found != Overlap::Apart && ir.op(store) != Op::Nop {
                return (position, found);
            }
            position = previous;
        }
        (position, Overlap::Unknown)
    }
}

#[inline]
fn space_of(ir: &EditIr, access: InstId) -> Space {
    match ir.storage_class(ir.argument(access, 0)) {
        Some(StorageClass::Function | StorageClass::Private) => Space::Invocation,
        Some(StorageClass::Workgroup) => Space::Workgroup,
        Some(StorageClass::Output) => Space::Output,
        _ => Space::Buffers,
    }
}

/// What a store writes, or a load gives.
#[inline]
fn data(ir: &EditIr, access: InstId) -> ValueId {
    match ir.op(access) {
        Op::Store => ir.argument(access, 1),
        Op::StoreAt => ir.argument(access, 3),
        _ => ir.result(access),
    }
}

/// SPIR-V lets nothing but a store read a conversion that has a rounding mode.
fn is_only_for_storing(ir: &EditIr, value: ValueId) -> bool {
    let is_rounded = |inst| match ir.op(inst) {
        Op::FConvert => ir.immediate(inst) != 0,
        op => op == Op::Opaque && ir.immediate(inst) == spirv::Op::FConvert as u32,
    };
    ir.target.is_compiled_again && ir.producer(value).is_some_and(is_rounded)
}

#[inline]
fn place_of(ir: &EditIr, access: InstId) -> Place {
    let root = ir.argument(access, 0);
    let behind_first = |inst: InstId| Run { first: ir.signature[inst].operands.first + 1, count: 0 };
    if matches!(ir.op(access), Op::LoadAt | Op::StoreAt) {
        let (immediate, bytes) = (ir.immediate(access), component_bytes(ir.ty(data(ir, access))));
        return Place { root, path: Run { count: 2, ..behind_first(access) }, immediate, bytes };
    }
    match ir.produced_by(root, Op::AccessChain) {
        Some(chain) => {
            let path = Run { count: ir.signature[chain].operands.count - 1, ..behind_first(chain) };
            Place { root: ir.argument(chain, 0), path, ..Place::default() }
        }
        None => Place { root, ..Place::default() },
    }
}

#[inline]
fn overlap(ir: &EditIr, stored: &Place, place: &Place, space: Space) -> Overlap {
    let root = place.root;
    if stored.root != root {
        return if are_separate(ir, [stored.root, root], space) { Overlap::Apart } else { Overlap::Unknown };
    }
    if (stored.bytes == 0) != (place.bytes == 0) {
        return Overlap::Unknown;
    }
    let [stored_path, indices] = [stored, place].map(|own| &ir.operand_rows.rows[own.path.range()]);
    if place.bytes != 0 {
        let has_one_base = (0..2).all(|at| stored_path[at].payload == indices[at].payload);
        return if has_one_base { byte_overlap(stored, place) } else { Overlap::Unknown };
    }
    if stored_path == indices {
        return Overlap::Same;
    }
    // Two descriptors of one array may name the same buffer, and an address may have any stride.
    let indexes_descriptors =
        space == Space::Buffers && ir.pointee(root).is_none_or(|ty| ir.types.members(ty).is_empty());
    if indexes_descriptors && stored_path.first() != indices.first() {
        return Overlap::Unknown;
    }
    let differ = |(left, right): (&Operand, &Operand)| {
        let [left, right] = [left, right].map(|index| ir.as_constant(index.value()));
        left.zip(right).is_some_and(|(left, right)| left != right)
    };
    if stored_path.iter().zip(indices).any(differ) { Overlap::Apart } else { Overlap::Unknown }
}

#[inline]
fn byte_overlap(stored: &Place, place: &Place) -> Overlap {
    match place.immediate.wrapping_sub(stored.immediate) {
        0 if place.bytes == stored.bytes => Overlap::Same,
        distance if distance >= stored.bytes && distance.wrapping_neg() >= place.bytes => Overlap::Apart,
        _ => Overlap::Unknown,
    }
}

/// Whether two different pointers are variables that share no memory.
#[inline]
fn are_separate(ir: &EditIr, roots: [ValueId; 2], space: Space) -> bool {
    let [Some(first), Some(second)] = roots.map(|root| ir.produced_by(root, Op::Variable)) else {
        return false;
    };
    let has = |variable, attribute| ir.variable_decorations(variable).attributes.contains(attribute);
    let is_block = |root| ir.pointee(root).is_some_and(|ty| ir.types.is_block(ty));
    match space {
        Space::Invocation | Space::Output => true,
        // Blocks of workgroup memory all start at its first byte.
        Space::Workgroup => !roots.into_iter().all(is_block) && !has(first, Attributes::ALIASED),
        Space::Buffers => has(first, Attributes::RESTRICT) || has(second, Attributes::RESTRICT),
    }
}

impl Folder<'_, '_, '_> {
    /// Returns the scope in which to look for its equal, if it may have one.
    #[inline(always)]
    pub(super) fn visit_load(&mut self, load: InstId) -> Option<u32> {
        let is_fixed = self.ir.flags(load) & (Flags::READ_ONLY | SHARED) == Flags::READ_ONLY;
        if is_fixed { Some(0) } else { self.visit_changing_load(load) }
    }

    #[inline(never)]
    fn visit_changing_load(&mut self, load: InstId) -> Option<u32> {
        if self.ir.flags(load).intersects(SHARED) {
            self.memory.note_unknown_read();
            return None;
        }
        let space = space_of(self.ir, load);
        let (position, overlap) = self.memory.last_write(self.ir, &place_of(self.ir, load), space);
        if overlap == Overlap::Same
            && let stored = data(self.ir, self.memory.writes[position as usize].store)
            && !is_only_for_storing(self.ir, stored)
        {
            let (stored_type, ty) = (self.ir.ty(stored), self.ir.result_type(load));
            if stored_type == ty {
                self.replace(load, stored);
                return None;
            }
            if ty.is_scalar() && stored_type.bits() == ty.bits() {
                let cast = self.build(load, Op::Bitcast, ty, &[stored]);
                self.replace(load, cast);
                return None;
            }
        }
        let unread = &mut self.memory.unread_from[space as usize];
        *unread = (*unread).max(position + 1);
        Some(position + 1)
    }

    #[inline(never)]
    pub(super) fn visit_store(&mut self, store: InstId) {
        if self.ir.flags(store).intersects(SHARED) {
            return self.memory.note_effect(self.ir, store);
        }
        if self.ir.is_undef(data(self.ir, store)) {
            return self.remove(store);
        }
        let (space, place) = (space_of(self.ir, store), place_of(self.ir, store));
        let (position, overlap) = self.memory.last_write(self.ir, &place, space);
        if overlap == Overlap::Same {
            let earlier = self.memory.writes[position as usize].store;
            if data(self.ir, earlier) == data(self.ir, store) {
                return self.remove(store);
            }
            if position >= self.memory.unread_from[space as usize] {
                note_lost_store(self.ir, earlier);
                self.remove(earlier);
            }
        }
        self.memory.state[space as usize] =
            self.memory.add_write(store, self.memory.state[space as usize], place);
    }
}
