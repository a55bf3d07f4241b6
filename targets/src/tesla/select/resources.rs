//! The tables of the interface, which fill in the order of first use.

use shoal_components::{Failure, InstId, Operand};

use super::Selector;
use crate::selection::Selected;
use crate::selection::places::{Homes, Limits};
use crate::selection::tables::{self, Slots};
use crate::tesla::abi::{self, ConstantBuffer, DriverValue, Interface, Slot};
use crate::tesla::isa::{CONSTANT_REACH, as_literal, constant};

/// The literals that instructions read from `c[]` come first in the constant data, and the tables from here on.
pub const FIRST_TABLE: u32 = 4 * CONSTANT_REACH;

const LIMITS: Limits = Limits {
    shared: abi::MAX_SHARED_BYTES - abi::SHARED_HEADER_BYTES,
    scratch: abi::MAX_LOCAL_BYTES,
    constant_data: abi::MAX_CONSTANT_BYTES - FIRST_TABLE,
};

pub struct Resources {
    pub interface: Interface,
    pub variables: Homes,
    pub global_buffers: Vec<Slot>,
    literals: Vec<u32>,
}

impl Default for Resources {
    fn default() -> Self {
        let (interface, variables) = (Interface::default(), Homes::new(LIMITS));
        Self { interface, variables, global_buffers: Vec::new(), literals: Vec::new() }
    }
}

/// An entry's number, once it is in its table.
pub fn enter<T: PartialEq + Copy>(table: &mut Vec<T>, entry: T, limit: u32, name: &str) -> Selected<u32> {
    tables::enter(table, std::iter::once(entry), limit, name)
}

impl Resources {
    pub fn constant_space(&mut self, content: ConstantBuffer) -> Selected<u32> {
        enter(&mut self.interface.constant_buffers, content, abi::MAX_CONSTANT_BUFFERS, "constant buffers")
    }

    /// A word of `c[]` that holds a literal, as long as there is room.
    pub fn pooled(&mut self, word: u32) -> Option<Operand> {
        let space = self.constant_space(ConstantBuffer::Data).ok()?;
        Some(constant(space, 4 * enter(&mut self.literals, word, CONSTANT_REACH, "literals").ok()? as u16))
    }

    pub fn driver_value(&mut self, value: DriverValue) -> Selected<Operand> {
        let number =
            enter(&mut self.interface.driver_values, value, CONSTANT_REACH, "values from the driver")?;
        Ok(constant(self.constant_space(ConstantBuffer::DriverValues)?, 4 * number as u16))
    }

    pub fn finish(mut self) -> Interface {
        if !self.variables.constant_data.is_empty() {
            self.literals.resize(CONSTANT_REACH as usize, 0);
        }
        let literals = self.literals.iter().flat_map(|word| word.to_le_bytes());
        let constant_data = literals.chain(self.variables.constant_data).collect();
        Interface { constant_data, local_bytes: self.variables.scratch_bytes, ..self.interface }
    }
}

impl Selector<'_, '_> {
    /// An instruction names its buffer, texture and sampler in its own bits.
    pub(super) fn slot(&self, variable: InstId, index: Operand) -> Selected<Slot> {
        let index = as_literal(index)
            .ok_or_else(|| Failure::unsupported("a descriptor that is chosen at run time"))?;
        Ok(Slots::of(self.ir, variable, Some(index))?.slot(0))
    }
}
