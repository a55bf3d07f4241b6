//! Pointers, loads and stores.

use std::ops::Range;
use std::rc::Rc;

use shoal_components::{InstId, Laid, Op, StorageClass, Type, TypeId, ValueId, sign_extend};

use super::Stop;
use super::cell::{Cell, Doubt};
use super::composites::outside_doubt;
use super::hazards::Hazard;
use super::interface::{Leaf, MAX_LEAVES, visit_leaves};
use super::machine::{Machine, Mask, lanes_of};
use super::program::Region;
use super::races::{Access, Conflict};
use super::storage::Storage;
use crate::reference::environment::{BufferId, Slot, read_scalar};

/// The offset of a pointer that has left its variable. No leaf's offset brings it back.
const OUTSIDE: u64 = u32::MAX as u64;
/// Offsets have 32 bits, so one that is this far out may wrap round into its buffer.
const FARTHEST_OFFSET: i128 = i32::MAX as i128;

/// Where a pointer leads.
#[derive(Clone, Copy)]
pub(super) struct Place {
    /// None for a device address.
    pub region: Option<Region>,
    pub offset: u64,
    pub doubt: Doubt,
}

#[derive(Clone, Copy)]
enum Space {
    Private,
    Shared,
    Buffer { buffer: BufferId, is_writable: bool },
}

/// What a scalar's place turns out to be.
enum Found {
    Bytes(Space, usize),
    /// A load gives this, and a store does nothing.
    Fixed(u64),
    OutsideVariable,
}

impl Machine<'_, '_> {
    pub(super) fn access(&mut self, inst: InstId, mask: Mask) -> Result<(), Stop> {
        let (op, ty) = (self.ir.op(inst), self.ir.result_type(inst));
        match op {
            Op::Load | Op::Store | Op::Modf | Op::Frexp => self.transfer(inst, mask),
            _ => self.each_lane(inst, mask, |machine, lane, out| {
                out.push(match op {
                    Op::LoadAt => {
                        let place = machine.scalar_place(inst, lane);
                        machine.load(place, Leaf { offset: 0, ty }, lane)?
                    }
                    Op::StoreAt => {
                        let (place, cell) = (machine.scalar_place(inst, lane), machine.single(inst, 3, lane));
                        let ty = machine.operand_type(inst, 3);
                        return machine.store(place, Leaf { offset: 0, ty }, lane, cell);
                    }
                    Op::BufferSize => {
                        let place = machine.scalar_place(inst, lane);
                        machine.require_descriptor(place)?;
                        Cell::exact(machine.buffer_size(place)).doubted(place.doubt)
                    }
                    Op::ArrayLength => machine.array_length(inst, lane)?,
                    Op::PointerToInteger => {
                        Cell { layout: 0, ..machine.single(inst, 0, lane) }.resized(TypeId::U64, ty)
                    }
                    Op::IntegerToPointer | Op::Rebase => machine.single(inst, 0, lane),
                    Op::Displace => machine.displace(inst, lane),
                    Op::PointsInto => machine.points_into(inst, lane),
                    _ => machine.access_chain(inst, lane)?,
                });
                Ok(())
            }),
        }
    }

    /// Loads or stores a whole value. `Modf` and `Frexp` store the second half of their result.
    fn transfer(&mut self, inst: InstId, mask: Mask) -> Result<(), Stop> {
        let op = self.ir.op(inst);
        let pointer = self.ir.argument(inst, usize::from(matches!(op, Op::Modf | Op::Frexp)));
        let mut known: Option<(Cell, Place, Rc<[Leaf]>)> = None;
        self.each_lane(inst, mask, |machine, lane, out| {
            let cell = machine.read(pointer, lane)[0];
            let (_, place, leaves) = match &mut known {
                Some(known) if known.0 == cell => known,
                Some(known) if known.0.layout == cell.layout => {
                    (known.0, known.1) = (cell, machine.place(pointer, lane));
                    known
                }
                _ => known.insert((cell, machine.place(pointer, lane), machine.leaves_at(pointer, lane))),
            };
            let place = *place;
            match op {
                Op::Load => {
                    let load = |&leaf| machine.load(place, leaf, lane).map(|cell| out.push(cell));
                    return leaves.iter().try_for_each(load);
                }
                Op::Store => out.extend_from_slice(machine.operand(inst, 1, lane)),
                Op::Modf => machine.on_vectors(inst, Op::ModfStruct, 1, lane, out),
                _ => machine.on_vectors(inst, Op::FrexpStruct, 1, lane, out),
            }
            if out.is_empty() {
                // The operation has no result for this operand, so the old contents must not stay either.
                out.resize(2 * leaves.len(), Cell::UNDEFINED);
            }
            let stored = &out[out.len().saturating_sub(leaves.len())..];
            leaves.iter().zip(stored).try_for_each(|(&leaf, &cell)| machine.store(place, leaf, lane, cell))
        })
    }

    /// Gives a variable its initialiser, or else makes it undefined again.
    pub(super) fn initialise(&mut self, variable: InstId, mask: Mask) -> Result<(), Stop> {
        let pointer = self.ir.result(variable);
        let place = self.place(pointer, 0);
        let Some(initialiser) = self.ir.arguments(variable).next() else {
            if let Some(Region::Private { start, size }) = place.region {
                for lane in lanes_of(mask) {
                    let start = lane * self.program.private_bytes as usize + start as usize;
                    self.subgroup.private.forget(start..start + size as usize);
                }
            }
            return Ok(());
        };
        let leaves = self.leaves_at(pointer, 0);
        for lane in lanes_of(mask) {
            for (leaf, cell) in leaves.iter().zip(self.read(initialiser, lane).to_vec()) {
                if let Found::Bytes(space, offset) = self.find(place, *leaf, lane)? {
                    self.storage(space).store(offset, leaf.bytes(), cell, leaf.ty.is_float());
                }
            }
        }
        Ok(())
    }

    fn is_physical(&self, ty: TypeId) -> bool {
        self.ir.types.as_pointer(ty).is_none_or(|(class, _)| class == StorageClass::PhysicalStorageBuffer)
    }

    fn laid_at(&self, pointer: ValueId, lane: usize) -> Laid {
        match self.read(pointer, lane)[0].layout.checked_sub(1) {
            Some(number) => self.layouts[usize::from(number)],
            None => Laid::new(self.ir.pointee(pointer).unwrap_or(TypeId::VOID)),
        }
    }

    pub(super) fn leaves_at(&mut self, pointer: ValueId, lane: usize) -> Rc<[Leaf]> {
        let (laid, types) = (self.laid_at(pointer, lane), self.ir.types);
        let list = || {
            let mut leaves = Vec::new();
            visit_leaves(types, laid, |leaf| {
                leaves.push(leaf);
                leaves.len() < MAX_LEAVES as usize
            });
            leaves.into()
        };
        self.leaf_lists.entry(laid).or_insert_with(list).clone()
    }

    pub(super) fn region_number(&mut self, region: Region) -> u32 {
        *self.region_numbers.entry(region).or_insert_with(|| {
            self.regions.push(region);
            self.regions.len() as u32 - 1
        })
    }

    #[inline]
    pub(super) fn region(&self, number: u64) -> Region {
        self.regions.get(number as usize).copied().unwrap_or(Region::Nothing)
    }

    /// One descriptor of a binding. Any other region is itself.
    #[inline]
    fn element(&self, region: Region, index: u64) -> Region {
        let Region::Binding { set, binding, is_writable, array_length } = region else { return region };
        if array_length.is_some_and(|length| index >= length.into()) {
            return Region::NoDescriptor;
        }
        let slot = Slot { set, binding, index: u32::try_from(index).unwrap_or(u32::MAX) };
        Region::Descriptor { slot, buffer: self.launch.buffers.get(&slot).copied(), is_writable }
    }

    #[inline]
    pub(super) fn place(&self, pointer: ValueId, lane: usize) -> Place {
        let cell = self.read(pointer, lane)[0];
        if self.is_physical(self.ir.ty(pointer)) {
            return Place { region: None, offset: cell.bits, doubt: cell.bit_doubt() };
        }
        let region = self.element(self.region(cell.bits >> 32), 0);
        Place { region: Some(region), offset: cell.bits & OUTSIDE, doubt: cell.doubt }
    }

    /// The place that the first operands of a scalar-phase access name.
    pub(super) fn scalar_place(&self, inst: InstId, lane: usize) -> Place {
        let (base, index) = (self.single(inst, 0, lane), self.single(inst, 1, lane));
        let offset =
            if self.ir.op(inst) == Op::BufferSize { Cell::exact(0) } else { self.single(inst, 2, lane) };
        let doubt = base.bit_doubt().max(index.bit_doubt()).max(offset.bit_doubt());
        let offset = u64::from((offset.bits as u32).wrapping_add(self.ir.immediate(inst)));
        if self.is_physical(self.operand_type(inst, 0)) {
            return Place { region: None, offset: base.bits.wrapping_add(offset), doubt };
        }
        Place { region: Some(self.element(self.region(base.bits >> 32), index.bits)), offset, doubt }
    }

    fn access_chain(&mut self, inst: InstId, lane: usize) -> Result<Cell, Stop> {
        let (base, types) = (self.ir.argument(inst, 0), self.ir.types);
        let (mut pointer, mut laid) = (self.single(inst, 0, lane), self.laid_at(base, lane));
        let is_physical = self.is_physical(self.ir.ty(base));
        let mut distance = 0i128;
        for position in 1..self.ir.operands(inst).len() {
            let cell = self.single(inst, position, lane);
            let index = sign_extend(cell.bits, self.operand_type(inst, position).bits());
            pointer = pointer.doubted(cell.bit_doubt());
            if position == 1 && self.ir.op(inst) == Op::PointerAccessChain {
                let stride = match types.get(self.ir.ty(base)) {
                    Type::Pointer { stride: Some(stride), .. } => stride,
                    _ => types.extent(laid.ty).bytes,
                };
                distance += i128::from(index) * i128::from(stride);
                continue;
            }
            let mut is_beyond =
                types.part_count(laid.ty).is_some_and(|count| !(0..i64::from(count)).contains(&index));
            let region = if is_physical { Region::Nothing } else { self.region(pointer.bits >> 32) };
            let offset;
            (laid, offset) = match types.laid_element(laid) {
                Some((element, stride)) => (element, i128::from(index) * i128::from(stride)),
                None => (types.laid_part(laid, index as u32).map(|(part, offset)| (part, offset.into())))
                    .ok_or_else(|| Stop::invalid("an access chain leaves its type"))?,
            };
            if let Region::Binding { array_length: Some(length), .. } = region {
                is_beyond |= index >= length.into();
                if is_beyond || index < 0 || pointer.doubt != Doubt::None {
                    // What lies there need not be a descriptor at all.
                    self.refuse("the index of a descriptor", outside_doubt(pointer.doubt))?;
                }
                let descriptor = self.element(region, index as u64);
                pointer.bits = u64::from(self.region_number(descriptor)) << 32;
            } else {
                distance += offset;
                is_beyond |= !is_physical && i128::from(pointer.bits as u32) + distance > FARTHEST_OFFSET;
            }
            if is_beyond || index < 0 && !is_physical {
                pointer = pointer.doubted(outside_doubt(pointer.doubt));
            }
        }
        Ok(Cell { layout: self.layout_number(laid), ..self.moved(base, pointer, distance) })
    }

    fn moved(&self, base: ValueId, pointer: Cell, distance: i128) -> Cell {
        let offset = u32::try_from(i128::from(pointer.bits as u32) + distance).map_or(OUTSIDE, u64::from);
        let bits = match self.is_physical(self.ir.ty(base)) {
            true => pointer.bits.wrapping_add(distance as u64),
            false => pointer.bits & !OUTSIDE | offset,
        };
        Cell { bits, ..pointer }
    }

    fn displace(&self, inst: InstId, lane: usize) -> Cell {
        let (base, bytes) = (self.ir.argument(inst, 0), self.single(inst, 1, lane));
        let distance = sign_extend(bytes.bits, self.operand_type(inst, 1).bits());
        let pointer =
            self.moved(base, self.single(inst, 0, lane).doubted(bytes.bit_doubt()), distance.into());
        let is_beyond =
            !self.is_physical(self.ir.ty(base)) && i128::from(pointer.bits as u32) > FARTHEST_OFFSET;
        Cell { layout: 0, ..if is_beyond { pointer.doubted(outside_doubt(pointer.doubt)) } else { pointer } }
    }

    fn points_into(&self, inst: InstId, lane: usize) -> Cell {
        let [pointer, variable] = [0, 1].map(|position| self.place(self.ir.argument(inst, position), lane));
        let is_inside = match (pointer.region, variable.region) {
            (Some(Region::Descriptor { slot, .. }), Some(Region::Descriptor { slot: first, .. })) => {
                Slot { index: 0, ..slot } == first
            }
            (own, other) => own == other,
        };
        Cell::truth(is_inside).doubted(pointer.doubt)
    }

    fn layout_number(&mut self, laid: Laid) -> u16 {
        if laid == Laid::new(laid.ty) {
            return 0;
        }
        let known = self.layouts.iter().position(|&known| known == laid);
        self.layouts.extend(known.is_none().then_some(laid));
        known.map_or(self.layouts.len(), |position| position + 1) as u16
    }

    pub(super) fn buffer_size(&self, place: Place) -> u64 {
        let Some(Region::Descriptor { buffer: Some(buffer), .. }) = place.region else { return 0 };
        self.launch.memory.bytes(buffer).len() as u64
    }

    #[inline]
    fn require_descriptor(&self, place: Place) -> Result<(), Stop> {
        match place.region {
            Some(Region::NoDescriptor) => Err(Stop::undefined("indexes past an array of descriptors")),
            _ => Ok(()),
        }
    }

    fn array_length(&self, inst: InstId, lane: usize) -> Result<Cell, Stop> {
        let (block, types) = (self.ir.argument(inst, 0), &self.ir.types);
        let place = self.place(block, lane);
        self.require_descriptor(place)?;
        let array = types.laid_part(self.laid_at(block, lane), self.ir.operand(inst, 1).payload);
        let length = array.and_then(|(array, offset)| {
            let bytes = self.buffer_size(place).saturating_sub(offset.into());
            bytes.checked_div(types.laid_element(array)?.1.into())
        });
        Ok(length.map_or(Cell::UNDEFINED, |length| Cell::exact(length).doubted(place.doubt)))
    }

    #[inline]
    fn find(&mut self, place: Place, leaf: Leaf, lane: usize) -> Result<Found, Stop> {
        if place.doubt != Doubt::None {
            self.use_doubtful(place)?;
        }
        let offset = place.offset.wrapping_add(leaf.offset.into());
        let fits = |size: u64| offset.saturating_add(leaf.bytes() as u64) <= size;
        Ok(match place.region {
            Some(Region::Private { start, size }) if fits(size.into()) => Found::Bytes(
                Space::Private,
                lane * self.program.private_bytes as usize + start as usize + offset as usize,
            ),
            Some(Region::Shared { start, size }) if fits(size.into()) => {
                Found::Bytes(Space::Shared, start as usize + offset as usize)
            }
            Some(Region::PushConstants) => Found::Fixed(
                read_scalar(&self.launch.push_constants, offset as usize, leaf.bytes()).unwrap_or(0),
            ),
            Some(Region::Descriptor { buffer: Some(buffer), is_writable, .. })
                if fits(self.buffer_size(place)) =>
            {
                Found::Bytes(Space::Buffer { buffer, is_writable }, offset as usize)
            }
            Some(Region::Descriptor { .. }) => Found::Fixed(0),
            Some(_) => {
                self.require_descriptor(place)?;
                self.risk(Hazard::WildData);
                Found::OutsideVariable
            }
            None => match self.launch.memory.locate(offset, leaf.bytes()) {
                Some((buffer, offset)) => Found::Bytes(Space::Buffer { buffer, is_writable: true }, offset),
                None => return Err(Stop::indefinite("a device address lies outside every buffer")),
            },
        })
    }

    #[cold]
    fn use_doubtful(&mut self, place: Place) -> Result<(), Stop> {
        self.require_descriptor(place)?;
        if place.doubt == Doubt::Undefined && self.is_audited() {
            return Err(Stop::undefined("accesses memory by an index that is undefined or out of range"));
        }
        match place.region {
            Some(Region::Descriptor { .. }) => self.expose(place.doubt),
            _ => self.risk(Hazard::WildData),
        }
        Ok(())
    }

    #[inline]
    fn storage(&mut self, space: Space) -> &mut Storage {
        match space {
            Space::Private => &mut self.subgroup.private,
            Space::Shared => &mut self.shared,
            Space::Buffer { buffer, .. } => &mut self.buffers[buffer.0 as usize],
        }
    }

    #[inline]
    fn record(
        &mut self,
        space: Space,
        bytes: Range<usize>,
        lane: usize,
        by: Access,
    ) -> Result<Conflict, Stop> {
        let memory = match space {
            Space::Shared => "shared memory",
            Space::Buffer { is_writable: true, .. } => "a buffer",
            _ => return Ok(Conflict::None),
        };
        if !self.arithmetic.scrutinises {
            return Ok(Conflict::None);
        }
        let now = self.moment_of(lane);
        let histories = self.storage(space).histories(bytes).iter_mut();
        refuse_race(histories.map(|history| history.record(by, &now)).max().unwrap_or_default(), memory)
    }

    #[inline]
    pub(super) fn load(&mut self, place: Place, leaf: Leaf, lane: usize) -> Result<Cell, Stop> {
        if let Some(handle @ Region::Descriptor { .. }) = place.region
            && !leaf.ty.is_numeric()
            && self.ir.types.as_pointer(leaf.ty).is_none()
        {
            // A handle has its image in the low half, and its sampler in the high one.
            let number = u64::from(self.region_number(handle));
            return Ok(Cell::exact(number << 32 | number).doubted(place.doubt));
        }
        let mut cell = match self.find(place, leaf, lane)? {
            Found::Bytes(space, offset) => {
                self.record(space, offset..offset + leaf.bytes(), lane, Access::Load)?;
                self.storage(space).load(offset, leaf.bytes())
            }
            Found::Fixed(bits) => Cell::exact(bits),
            Found::OutsideVariable => Cell::exact(0).doubted(outside_doubt(place.doubt)),
        };
        if leaf.ty.is_bool() {
            cell.bits = (cell.bits != 0).into();
        }
        Ok(if place.doubt == Doubt::None { cell } else { Cell { doubt: place.doubt, ..cell } })
    }

    #[inline]
    pub(super) fn store(&mut self, place: Place, leaf: Leaf, lane: usize, cell: Cell) -> Result<(), Stop> {
        if self.is_helper(lane) && !matches!(place.region, Some(Region::Private { .. })) {
            return Ok(());
        }
        self.stray(lane, place.doubt, "the address of a store")?;
        match self.find(place, leaf, lane)? {
            Found::Bytes(Space::Private, offset) => {
                self.subgroup.private.store(offset, leaf.bytes(), cell, false)
            }
            Found::Bytes(space, offset) => {
                if matches!(space, Space::Buffer { .. }) {
                    self.expose(cell.doubt);
                }
                let changes = self.storage(space).load(offset, leaf.bytes()) != cell;
                self.record(space, offset..offset + leaf.bytes(), lane, Access::Store { changes })?;
                self.storage(space).store(offset, leaf.bytes(), cell, leaf.ty.is_float());
            }
            Found::Fixed(_) => self.expose(cell.doubt),
            Found::OutsideVariable => self.stray(lane, Doubt::Undefined, "the address of a store")?,
        }
        Ok(())
    }

    /// Replaces a scalar in one step. `update` gives the old value as it is returned, and any new one.
    pub(super) fn modify(
        &mut self,
        (place, leaf): (Place, Leaf),
        lane: usize,
        op: Op,
        update: impl FnOnce(Cell, Conflict) -> (Cell, Option<Cell>),
    ) -> Result<Cell, Stop> {
        let (space, offset) = match self.find(place, leaf, lane)? {
            Found::Bytes(space, offset) => (space, offset),
            Found::Fixed(bits) => return Ok(Cell::exact(bits)),
            Found::OutsideVariable => {
                return self.stray(lane, Doubt::Undefined, "an atomic's address").map(|()| Cell::UNDEFINED);
            }
        };
        let conflict = self.record(space, offset..offset + leaf.bytes(), lane, Access::Atomic(op))?;
        let storage = self.storage(space);
        let (old, new) = update(storage.load(offset, leaf.bytes()), conflict);
        new.into_iter().for_each(|new| storage.store(offset, leaf.bytes(), new, leaf.ty.is_float()));
        Ok(old)
    }
}

pub(super) fn refuse_race(conflict: Conflict, memory: &str) -> Result<Conflict, Stop> {
    match conflict {
        Conflict::Race => Err(Stop::indefinite(format!("invocations race on {memory}"))),
        _ => Ok(conflict),
    }
}
