//! The pools of entities, and the system parameters for the components that only some passes touch.

use std::sync::{Mutex, PoisonError};

use bevy_ecs::bundle::NoBundleEffect;
use bevy_ecs::change_detection::ContiguousMut;
use bevy_ecs::component::Mutable;
use bevy_ecs::prelude::*;
use bevy_ecs::system::SystemParam;
use bumpalo::Bump;

use crate::timing::Frequency;
use crate::{
    Block, BlockId, Body, Column, ColumnRef, Definition, Dominance, Flow, Function, Handle, Interned, Ir,
    Kind, Links, Operand, Operation, Origin, Placement, Reconvergence, Signature, SlotId, SourceId,
    SpillSlot, Structure, Typed, Uniformity, Uses, ValueId, View, Window, Windows,
};

/// A component that only some passes touch, and the handle that indexes it.
pub trait Attached: Component<Mutability = Mutable> {
    type Handle: Handle;
}

impl Attached for Uniformity {
    type Handle = ValueId;
}

impl Attached for Placement {
    type Handle = ValueId;
}

impl Attached for Reconvergence {
    type Handle = BlockId;
}

impl Attached for Frequency {
    type Handle = BlockId;
}

impl Attached for SpillSlot {
    type Handle = SlotId;
}

/// Adds entities to a kind's pool.
pub fn spawn_rows(world: &mut World, kind: Kind, count: usize) {
    fn spawn<B: Bundle<Effect: NoBundleEffect> + Clone + Default>(world: &mut World, count: usize) {
        world.spawn_batch(std::iter::repeat_n(B::default(), count));
    }
    match kind {
        Kind::Function => spawn::<Function>(world, count),
        Kind::Block => {
            spawn::<(Block, Body, Structure, Flow, Dominance, Reconvergence, Frequency)>(world, count)
        }
        Kind::Inst => spawn::<(Operation, Links, Signature, Origin)>(world, count),
        Kind::Value => spawn::<(Typed, Definition, Uses, SourceId, Uniformity, Placement)>(world, count),
        Kind::Operand => spawn::<Operand>(world, count),
        Kind::Slot => spawn::<SpillSlot>(world, count),
    }
}

/// The interned tables of each shader entity, by its row.
#[derive(Resource, Default)]
pub struct InternedTables(pub Vec<Interned>);

/// The passes' scratch arena. The mutex is never locked: it only makes the resource `Sync`.
#[derive(Resource, Default)]
pub struct Scratch(Mutex<Bump>);

impl Scratch {
    pub(crate) fn arena(&mut self) -> &mut Bump {
        self.0.get_mut().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A query's columns as slices.
macro_rules! columns {
    (Read $query:expr => $($column:ident),+) => {
        let mut tables = $query.contiguous_iter().expect("components are stored in tables");
        let ($($column,)+) = tables.next().expect("a pool is never empty");
    };
    // A write through `ContiguousMut` marks its whole column as changed, so take the bare slices.
    (Write $query:expr => $($column:ident),+) => {
        let mut tables = $query.contiguous_iter_mut().expect("components are stored in tables");
        let ($($column,)+) = tables.next().expect("a pool is never empty");
        $(let $column = ContiguousMut::bypass_change_detection_split($column).0;)+
    };
}

/// One shader's rows of a column; or keeps the count of the rows that a pass has taken.
macro_rules! window {
    (Read $column:ident, $windows:expr) => {
        $windows.of($column)
    };
    (Write $column:ident, $windows:expr) => {
        $windows.of_mut($column)
    };
    (Read keep $windows:ident, $ir:ident) => {};
    (Write keep $windows:ident, $ir:ident) => {
        *$windows = $ir.windows
    };
}

pub(crate) use {columns, window};

impl Windows {
    #[inline]
    pub(crate) fn of<'a, H: Handle, T>(&self, column: &'a [T]) -> ColumnRef<'a, H, T> {
        let Window { start, capacity, .. } = self.0[H::KIND as usize];
        ColumnRef::new(&column[start as usize..][..capacity as usize])
    }

    #[inline]
    pub(crate) fn of_mut<'a, H: Handle, T>(&self, column: &'a mut [T]) -> Column<'a, H, T> {
        let Window { start, capacity, .. } = self.0[H::KIND as usize];
        Column::new(&mut column[start as usize..][..capacity as usize])
    }
}

/// Read access to an attached component.
#[derive(SystemParam)]
pub struct Reads<'w, 's, T: Attached>(Query<'w, 's, (&'static T,)>);

impl<T: Attached> Reads<'_, '_, T> {
    pub fn of(&self, ir: &Ir<impl View>) -> ColumnRef<'_, T::Handle, T> {
        columns!(Read self.0 => column);
        ir.windows.of(column)
    }
}

/// Write access to an attached component. Its rows hold what an earlier shader left.
#[derive(SystemParam)]
pub struct Writes<'w, 's, T: Attached>(Query<'w, 's, (&'static mut T,)>);

impl<T: Attached> Writes<'_, '_, T> {
    pub fn of(&mut self, ir: &Ir<impl View>) -> Column<'_, T::Handle, T> {
        columns!(Write self.0 => column);
        ir.windows.of_mut(column)
    }
}

/// Write access to a component that a target or a pass keeps on shader entities.
#[derive(SystemParam)]
pub struct PerShader<'w, 's, T: Component<Mutability = Mutable>>(Query<'w, 's, (&'static mut T,)>);

impl<T: Component<Mutability = Mutable>> PerShader<'_, '_, T> {
    /// It holds what an earlier shader left.
    pub fn of(&mut self, ir: &Ir<impl View>) -> &mut T {
        columns!(Write self.0 => column);
        &mut column[ir.row]
    }
}
