//! Runs a calculation: gathers its regions, computes each channel, and writes the destination and the flags.

use super::arithmetic::{Channel, Mode};
use super::instruction::{
    CHANNELS, Calculation, File, Instruction, Opcode, Operand, Place, REGISTER_BYTES, Type,
};
use super::rules::check_footprints;
use super::thread::{Accumulator, Thread, UNDEFINED};
use crate::emulation::bits::{Tracked, field, lanes, sign_extend};
use crate::emulation::fault::{Checked, FaultKind, illegal};

fn packed_element(packed: u32, kind: Type, channel: usize) -> u64 {
    let nibble = u64::from(field(packed.into(), channel as u32 % 8 * 4, 4));
    match kind {
        Type::Uw => nibble,
        Type::W => sign_extend(nibble, 4) as u64 & kind.mask(),
        _ => {
            let byte = u64::from(packed.to_le_bytes()[channel % 4]);
            let magnitude = if byte & 0x7f == 0 { 0 } else { ((byte & 0x7f) + ((127 - 3) << 4)) << 19 };
            byte >> 7 << 31 | magnitude
        }
    }
}

impl Thread {
    pub fn calculate(&mut self, instruction: &Instruction, calculation: &Calculation) -> Checked {
        let opcode = instruction.opcode;
        let predicate = self.predicate(instruction);
        let guard = if opcode == Opcode::Select { Tracked::known(u64::MAX) } else { predicate };
        let channels =
            self.enabled(instruction) & u64::from(calculation.write_mask) & (guard.value | guard.undefined);
        if calculation.operands().any(|operand| matches!(operand.place, Place::Indirect { .. })) {
            check_footprints(instruction, calculation, channels, |operand, channel| {
                self.position(operand, channel).ok().filter(|&position| position < File::Address.start())
            })?;
        }
        let mut sources = [[Tracked::default(); 3]; CHANNELS];
        for (index, source) in calculation.sources.iter().enumerate() {
            for channel in lanes(channels) {
                sources[channel][index] = self.read(instruction, source, channel)?;
            }
        }
        let mode = Mode(self.registers.read(File::Control.start(), 4).value);
        let arithmetic = Channel::new(opcode, calculation, mode);
        let mut flags = Tracked::default();
        let condition =
            calculation.condition.filter(|_| !matches!(opcode, Opcode::Select | Opcode::ConditionalSelect));
        for channel in lanes(channels) {
            let bit = |mask: Tracked| mask.map(|bits| bits >> channel & 1);
            let result = self.result(
                instruction,
                calculation,
                &arithmetic,
                channel,
                sources[channel],
                bit(predicate),
            )?;
            let result = if bit(guard).undefined == 0 { result } else { UNDEFINED };
            if let Some(condition) = condition {
                flags =
                    flags.merge(arithmetic.flag(condition, result).map(|bit| bit << channel), 1 << channel);
            }
            self.write(&calculation.destination, channel, result)?;
        }
        if condition.is_some() {
            let first = instruction.first_flag_bit();
            let merged = self.flags().merge(flags.map(|bits| bits << first), channels << first);
            self.registers.write(File::Flag.start(), 8, merged);
        }
        if let Place::Direct(File::Control, _) = calculation.destination.place {
            let control = self.registers.read(File::Control.start(), 4);
            if control.require(FaultKind::UndefinedControl, "cr0")? & !Mode::MODELLED_BITS != 0 {
                return Err(illegal("only the rounding and denormal fields of cr0 are modelled"));
            }
        }
        Ok(())
    }

    /// What the destination receives. Implicit operands are read and written here.
    #[inline]
    fn result(
        &mut self,
        instruction: &Instruction,
        calculation: &Calculation,
        arithmetic: &Channel,
        channel: usize,
        mut sources: [Tracked; 3],
        predicate: Tracked,
    ) -> Checked<Tracked> {
        let (opcode, destination) = (instruction.opcode, &calculation.destination);
        let element = || Accumulator::implicit_element(destination.kind, instruction.first_channel + channel);
        if matches!(opcode, Opcode::MultiplyAccumulate | Opcode::MultiplyHigh) {
            sources[2] = self.accumulator.read(element(), destination.kind);
        }
        let result = arithmetic.evaluate(sources, predicate);
        if opcode == Opcode::QuotientAndRemainder {
            let next = self.position(destination, channel)? + REGISTER_BYTES;
            let remainder = arithmetic.with_opcode(Opcode::Remainder).evaluate(sources, predicate);
            self.registers.write(self.locate(File::General, next, 4)?, 4, remainder);
        }
        if calculation.writes_accumulator {
            let keeps_carry = matches!(opcode, Opcode::AddCarry | Opcode::SubtractBorrow);
            let kept = if keeps_carry { result.map(|bits| bits >> 32 & 1) } else { result };
            self.accumulator.write(element(), destination.kind, kept);
        }
        Ok(if opcode == Opcode::MultiplyHigh { result.map(|bits| bits >> 32) } else { result })
    }

    /// Where one channel of a register operand is in the storage.
    #[inline]
    fn position(&self, operand: &Operand, channel: usize) -> Checked<usize> {
        let (step, size) = (usize::from(operand.steps[channel]), operand.kind.size());
        let (subregister, displacement) = match operand.place {
            Place::Direct(file, origin) => return self.locate(file, origin + step, size),
            Place::Indirect { subregister, displacement } => (subregister, displacement),
            _ => return Err(illegal("the operand is no register")),
        };
        let row = if operand.region.vertical.is_none() { channel / operand.region.width } else { 0 };
        let address = self.registers.read(self.locate(File::Address, 2 * (subregister + row), 2)?, 2);
        let address = address.require(FaultKind::UndefinedAddress, "the address register")?;
        let offset = usize::from((address as u16).wrapping_add(displacement as u16)) + step;
        if offset % size != 0 {
            return Err(
                FaultKind::MisalignedRegister.because("an indirect operand is not aligned to its type")
            );
        }
        self.locate(File::General, offset, size)
    }

    #[inline]
    fn read(&self, instruction: &Instruction, operand: &Operand, channel: usize) -> Checked<Tracked> {
        let (kind, step) = (operand.kind, usize::from(operand.steps[channel]));
        let bits = match operand.place {
            Place::Immediate(bits) => Tracked::known(bits),
            Place::Packed(packed) => Tracked::known(packed_element(packed, kind, channel)),
            Place::Accumulator(origin) => self.accumulator.read((origin + step) / kind.size(), kind),
            Place::Direct(File::ChannelEnable, origin) => {
                self.position(operand, channel)?;
                // The hardware does not clear the channels that were never dispatched.
                let absent = !self.dispatched & u64::from(u32::MAX);
                let enabled = Tracked { value: self.active | absent, undefined: absent };
                enabled.map(|bits| bits >> instruction.first_channel >> (8 * (origin + step)))
            }
            _ => return Ok(self.registers.read(self.position(operand, channel)?, kind.size())),
        };
        Ok(bits.map(|bits| bits & kind.mask()))
    }

    #[inline]
    fn write(&mut self, operand: &Operand, channel: usize, data: Tracked) -> Checked {
        let size = operand.kind.size();
        match operand.place {
            Place::Null => {}
            Place::Accumulator(origin) => {
                self.accumulator.write(
                    (origin + usize::from(operand.steps[channel])) / size,
                    operand.kind,
                    data,
                );
            }
            _ => self.registers.write(self.position(operand, channel)?, size, data),
        }
        Ok(())
    }
}
