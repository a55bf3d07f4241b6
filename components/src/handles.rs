//! Typed rows. A handle counts from its shader's first row, so handles are dense, and the same
//! in any batch.

use std::marker::PhantomData;
use std::ops::{Deref, Index, IndexMut};

use bumpalo::Bump;

/// The kinds of entity that belong to a shader.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Function,
    Block,
    Inst,
    Value,
    Operand,
    Slot,
}

impl Kind {
    pub const ALL: [Kind; 6] =
        [Kind::Function, Kind::Block, Kind::Inst, Kind::Value, Kind::Operand, Kind::Slot];
}

pub trait Handle: Copy {
    const KIND: Kind;
    fn index(self) -> usize;
}

macro_rules! handles {
    ($($name:ident: $kind:ident),*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(pub u32);

        impl $name {
            pub const NONE: Self = Self(u32::MAX);

            #[inline]
            pub fn is_none(self) -> bool {
                self == Self::NONE
            }

            #[inline]
            pub fn is_some(self) -> bool {
                self != Self::NONE
            }

            #[inline]
            pub fn get(self) -> Option<Self> {
                self.is_some().then_some(self)
            }
        }

        impl Default for $name {
            #[inline]
            fn default() -> Self {
                Self::NONE
            }
        }

        impl Handle for $name {
            const KIND: Kind = Kind::$kind;

            #[inline]
            fn index(self) -> usize {
                self.0 as usize
            }
        }
    )*};
}

handles!(FunctionId: Function, BlockId: Block, InstId: Inst, ValueId: Value, OperandId: Operand, SlotId: Slot);

/// A slice indexed by a handle: one shader's rows of a component, or a pass's scratch table.
pub struct Rows<H, Slice> {
    pub rows: Slice,
    handle: PhantomData<H>,
}

pub type Column<'a, H, T> = Rows<H, &'a mut [T]>;
pub type ColumnRef<'a, H, T> = Rows<H, &'a [T]>;

impl<H, Slice> Rows<H, Slice> {
    #[inline]
    pub fn new(rows: Slice) -> Self {
        Self { rows, handle: PhantomData }
    }
}

impl<'a, H, T: Copy> Column<'a, H, T> {
    #[inline]
    pub fn filled(bump: &'a Bump, length: usize, value: T) -> Self {
        Self::new(bump.alloc_slice_fill_copy(length, value))
    }
}

impl<H: Handle, T> Column<'_, H, T> {
    /// `None` for a row that is younger than the table.
    #[inline]
    pub fn get(&self, handle: H) -> Option<&T> {
        self.rows.get(handle.index())
    }
}

impl<H: Handle, T, Slice: Deref<Target = [T]>> Index<H> for Rows<H, Slice> {
    type Output = T;

    #[inline]
    fn index(&self, handle: H) -> &T {
        &self.rows[handle.index()]
    }
}

impl<H: Handle, T> IndexMut<H> for Column<'_, H, T> {
    #[inline]
    fn index_mut(&mut self, handle: H) -> &mut T {
        &mut self.rows[handle.index()]
    }
}

/// Consecutive rows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Run {
    pub first: u32,
    pub count: u32,
}

impl Run {
    #[inline]
    pub fn range(self) -> std::ops::Range<usize> {
        self.first as usize..self.first as usize + self.count as usize
    }
}
