//! A scratch table for one function's rows, whose cost does not grow with the shader's other functions.

use std::ops::{Index, IndexMut};

use ahash::AHashMap;
use bumpalo::Bump;

use crate::{Column, FunctionId, Handle, Ir, View};

/// With no more functions than this, each can afford tables as large as the shader.
const FEW_FUNCTIONS: usize = 16;
/// So can one with an instruction for this many of the table's rows.
const ROWS_PER_INSTRUCTION: usize = 64;

/// It has an entry for each row, younger ones too.
pub struct FunctionTable<'b, H, T> {
    /// Empty for a function that is a small part of its shader.
    dense: Column<'b, H, T>,
    sparse: Option<AHashMap<usize, T>>,
    fill: T,
}

impl<V: View> Ir<'_, V> {
    /// As [`Ir::table`], for a pass that makes one for each function.
    #[inline]
    pub fn function_table<'b, H: Handle, T: Copy>(
        &self,
        function: FunctionId,
        bump: &'b Bump,
        fill: T,
    ) -> FunctionTable<'b, H, T> {
        let rows = self.count(H::KIND);
        let is_dense = self.count(FunctionId::KIND) <= FEW_FUNCTIONS
            || self.insts_of(function).nth(rows / ROWS_PER_INSTRUCTION).is_some();
        let dense = Column::filled(bump, if is_dense { rows } else { 0 }, fill);
        FunctionTable { dense, sparse: None, fill }
    }
}

impl<H, T: Copy> FunctionTable<'_, H, T> {
    #[cold]
    fn sparse_entry(&self, row: usize) -> &T {
        self.sparse.as_ref().and_then(|sparse| sparse.get(&row)).unwrap_or(&self.fill)
    }

    #[cold]
    fn sparse_entry_mut(&mut self, row: usize) -> &mut T {
        self.sparse.get_or_insert_with(AHashMap::new).entry(row).or_insert(self.fill)
    }
}

impl<H: Handle, T: Copy> Index<H> for FunctionTable<'_, H, T> {
    type Output = T;

    #[inline]
    fn index(&self, handle: H) -> &T {
        self.dense.get(handle).unwrap_or_else(|| self.sparse_entry(handle.index()))
    }
}

impl<H: Handle, T: Copy> IndexMut<H> for FunctionTable<'_, H, T> {
    #[inline]
    fn index_mut(&mut self, handle: H) -> &mut T {
        match handle.index() {
            row if row < self.dense.rows.len() => &mut self.dense.rows[row],
            row => self.sparse_entry_mut(row),
        }
    }
}
