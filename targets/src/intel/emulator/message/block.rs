//! Messages that move consecutive dwords from one address.

use std::ops::Range;

use super::super::instruction::REGISTER_BYTES;
use super::data_port::Access;
use super::memory::{Space, require_alignment};
use super::{Message, SharedFunctions, bad_message, unknown};
use crate::emulation::bits::flag;
use crate::emulation::fault::Checked;

const OWORD_BYTES: usize = 16;

impl Message<'_> {
    /// The dwords of the registers that an OWord block fills. A single OWord is either half of one.
    fn oword_dwords(&self) -> Checked<Range<usize>> {
        match self.bits(8, 3) {
            half @ (0 | 1) => Ok(4 * half..4 * half + 4),
            code @ 2..=4 => Ok(0..2 << code),
            code => Err(unknown("block size", code)),
        }
    }
}

impl SharedFunctions<'_> {
    /// The header's offset counts in `unit` bytes.
    pub(super) fn oword_block(&mut self, message: &mut Message, access: Access, unit: u64) -> Checked {
        message.require_header()?;
        let (space, address) = (self.space(message, 4)?, u64::from(message.header(2, u32::MAX)?) * unit);
        require_alignment(address, 4)?;
        self.block(message, access, (space, address), message.oword_dwords()?)
    }

    pub(super) fn wide_oword_block(&mut self, message: &mut Message, access: Access) -> Checked {
        message.require_header()?;
        let address = u64::from(message.header(0, u32::MAX)?) | u64::from(message.header(1, u32::MAX)?) << 32;
        if message.bit(12) {
            return Err(unknown("block type", message.bits(11, 2)));
        }
        // The sources disagree on which type is the unaligned one, so neither is taken to be.
        require_alignment(address, OWORD_BYTES)?;
        self.block(message, access, (self.space(message, 8)?, address), message.oword_dwords()?)
    }

    pub(super) fn scratch_block(&mut self, message: &mut Message) -> Checked {
        message.require_header()?;
        let scratch_size = (self.interface.scratch_bytes >> 10).max(1).ilog2();
        if message.header(3, 15)? != scratch_size {
            return Err(bad_message("the header does not hold the scratch size of r0"));
        }
        let has_dword_channels = message.bit(16);
        if !has_dword_channels && !message.instruction.ignores_mask {
            return Err(bad_message("OWord channel mode is modelled only with NoMask"));
        }
        let access = if message.bit(17) { Access::Write } else { Access::Read };
        let start =
            (Space::Scratch(message.header(5, !0x3ff)?), (message.bits(0, 12) * REGISTER_BYTES) as u64);
        self.block(message, access, start, 0..8 << message.bits(12, 2))
    }

    /// Sixteen channels govern each sixteen dwords.
    fn block(
        &mut self,
        message: &mut Message,
        access: Access,
        (space, start): (Space, u64),
        dwords: Range<usize>,
    ) -> Checked {
        let (sent, returned) = access.counts(dwords.end.div_ceil(8));
        message.expect_width(16)?;
        message.expect_lengths(sent, returned)?;
        let is_whole =
            message.instruction.ignores_mask && message.channels == message.instruction.all_channels();
        let channels = if is_whole { u64::MAX } else { message.channels };
        for (index, dword) in dwords.enumerate().filter(|(_, dword)| flag(channels, *dword as u32 % 16)) {
            let address = start.wrapping_add(4 * index as u64);
            if access == Access::Write {
                let data = message.body(4 * dword, 4);
                self.store(message.thread, space, address, 4, data)?;
            } else {
                let data = self.load(message.thread, space, address, 4)?;
                message.respond(4 * dword, 4, data);
            }
        }
        Ok(())
    }
}
