//! Scalar loads of read-only words, which serve again while they are in scope.

use shoal_components::{BlockId, Flags, Operand};

use super::Builder;
use crate::amd::isa::opcodes::*;
use crate::amd::isa::operands::{OFF, SCALAR};

/// Loaded descriptors serve again while they hold no more scalar registers than this.
const KEPT_REGISTERS: u32 = 44;
pub const MAX_SCALAR_OFFSET: u32 = 0xf_ffff;

/// Read-only words that an earlier scalar load has fetched.
#[derive(Clone, Copy)]
pub struct Loaded {
    /// Base, scalar offset and immediate offset.
    place: (Operand, Operand, u32),
    registers: Operand,
    block: BlockId,
}

impl<'b> Builder<'b, '_> {
    pub fn root_words(&mut self, offset: u32, count: u32) -> Operand {
        let table = self.scalar_argument(self.arguments.root_table, 2);
        self.constant_words((table, OFF, offset), count, Flags::SPECULABLE)
    }

    pub fn constant_words(&mut self, place: (Operand, Operand, u32), count: u32, flags: Flags) -> Operand {
        let (mut kept, (base, dynamic, offset)) = (0, place);
        for (position, loaded) in self.loads.iter().enumerate().rev() {
            kept += u32::from(loaded.registers.width);
            if kept > KEPT_REGISTERS {
                break;
            }
            let header = self.ir.flow[loaded.block].loop_header;
            let is_in_scope = || {
                self.ir.dominates(loaded.block, self.ir.cursor.block)
                    && (header.is_none() || self.ir.loop_contains(header, self.block))
            };
            if loaded.place == place
                && u32::from(loaded.registers.width) == count
                && is_in_scope()
                && !self.prologue.is_open()
            {
                return self.loads[position].registers;
            }
        }
        let registers = self.fresh(SCALAR, count);
        let operands = [registers.written(), base, dynamic];
        let load = self.put(
            SCALAR_LOADS[count.ilog2() as usize],
            offset,
            &operands[..2 + usize::from(dynamic != OFF)],
        );
        self.ir.operation[load].flags = flags | Flags::READ_ONLY;
        self.loads.push(Loaded { place, registers, block: self.ir.cursor.block });
        registers
    }
}
