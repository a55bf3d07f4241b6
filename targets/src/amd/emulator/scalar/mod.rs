//! The scalar ALU: the computing instructions of SOP1, SOP2, SOPK and SOPC.

mod operations;

pub use operations::{extract, first_from_bottom, first_from_top};

use super::bits::{Tracked, field};
use super::chip::Chip;
use super::fault::{Checked, FaultKind, unknown_opcode};
use super::footprint::{Footprint, Unit, scalar_set};
use super::instruction::{Decoded, Instruction};
use super::operand::Type::{self, I16, U16};
use super::operand::{EXEC, M0, Operand};
use super::wave::Wave;
use operations::Scc::{Carry, ChoseFirst, Kept, NonZero, Overflow};
use operations::{Operation, SOP1, SOP2, SOPC};

#[derive(Clone, Copy)]
enum Destination {
    None,
    Register(u16),
    /// EXEC takes the result, and the register its old value.
    SavingExec(u16),
    BesideExec(u16),
    RelativeToM0(u16),
}

pub struct ScalarInstruction {
    operation: &'static Operation,
    sources: [Operand; 2],
    source_is_relative: bool,
    reads_scc: bool,
    destination: Destination,
}

fn find(table: &'static [Operation], encoding: &str, opcode: u32, chip: Chip) -> Checked<&'static Operation> {
    table
        .iter()
        .find(|operation| chip.pick(operation.0) == opcode)
        .ok_or_else(|| unknown_opcode(encoding, opcode))
}

fn source(word: u64, first_bit: u32, kind: Type, chip: Chip) -> Checked<Operand> {
    Operand::decode(field(word, first_bit, 8), kind, Some((word >> 32) as u32), chip)
}

impl ScalarInstruction {
    fn new(operation: &'static Operation, sources: [Operand; 2], destination: Destination) -> Self {
        let reads_scc = ["addc", "subb", "cselect", "cmov"].iter().any(|part| operation.1.contains(part));
        Self { operation, sources, source_is_relative: false, reads_scc, destination }
    }

    fn decoded(self) -> Decoded {
        let has_literal = self.sources.iter().any(|source| matches!(source, Operand::Literal(_)));
        Decoded::new(self.operation.1, 1 + usize::from(has_literal), Instruction::Scalar(self))
    }

    fn binary(
        word: u64,
        chip: Chip,
        operation: &'static Operation,
        destination: Destination,
    ) -> Checked<Decoded> {
        let sources = [source(word, 0, operation.3[0], chip)?, source(word, 8, operation.3[1], chip)?];
        Ok(Self::new(operation, sources, destination).decoded())
    }

    pub fn decode_sop2(word: u64, chip: Chip) -> Checked<Decoded> {
        let destination = Destination::Register(chip.scalar(field(word, 16, 7)));
        Self::binary(word, chip, find(SOP2, "SOP2", field(word, 23, 7), chip)?, destination)
    }

    pub fn decode_sopc(word: u64, chip: Chip) -> Checked<Decoded> {
        Self::binary(word, chip, find(SOPC, "SOPC", field(word, 16, 7), chip)?, Destination::None)
    }

    pub fn decode_sop1(word: u64, chip: Chip) -> Checked<Decoded> {
        let register = chip.scalar(field(word, 16, 7));
        let operation = find(SOP1, "SOP1", field(word, 8, 8), chip)?;
        let is = |part: &str| operation.1.contains(part);
        let (second, destination) = match () {
            () if is("cmov") || is("bitset") => (Operand::scalar(register), Destination::Register(register)),
            () if is("saveexec") => (Operand::Scalar(EXEC), Destination::SavingExec(register)),
            () if is("wrexec") => (Operand::Scalar(EXEC), Destination::BesideExec(register)),
            () if is("movreld") => (Operand::ZERO, Destination::RelativeToM0(register)),
            () if is("gpr_idx") => (Operand::Scalar(M0), Destination::Register(M0)),
            () => (Operand::ZERO, Destination::Register(register)),
        };
        let instruction = Self::new(operation, [source(word, 0, operation.3[0], chip)?, second], destination);
        Ok(Self { source_is_relative: is("movrels"), ..instruction }.decoded())
    }

    /// Each is another encoding's operation with a constant.
    pub fn decode_sopk(word: u64, chip: Chip) -> Checked<Decoded> {
        let (opcode, register) = (field(word, 23, 5), chip.scalar(field(word, 16, 7)));
        // RDNA put `s_version` after the first.
        let place = match opcode {
            1 if chip.is_rdna() => return Err(unknown_opcode("SOPK", opcode)),
            2.. if chip.is_rdna() => opcode - 1,
            _ => opcode,
        };
        let constant = Operand::Inline(if matches!(place, 8..=13) { U16 } else { I16 }.extend(word));
        let (old, destination) = (Operand::scalar(register), Destination::Register(register));
        let instruction = match place {
            0 => Self::new(&SOP1[0], [constant, Operand::ZERO], destination),
            1 => Self::new(&SOP1[2], [constant, old], destination),
            2..=13 => Self::new(&SOPC[place as usize - 2], [old, constant], Destination::None),
            14 => Self::new(&SOP2[2], [old, constant], destination),
            15 => Self::new(&SOP2[36], [old, constant], destination),
            _ => return Err(unknown_opcode("SOPK", opcode)),
        };
        let mut decoded = instruction.decoded();
        let end_of_verb = decoded.name[2..].find('_').map_or(0, |position| position + 2);
        decoded.name = decoded.name.replace("_b32", "_i32");
        decoded.name.insert(end_of_verb, 'k');
        Ok(decoded)
    }

    pub fn footprint(&self) -> Footprint {
        let mut footprint = Footprint::of(Unit::Scalar);
        for (source, kind) in self.sources.into_iter().zip(self.operation.3) {
            footprint.read(source, kind.is_wide());
        }
        let set = |register| scalar_set(register, self.operation.2.is_wide());
        footprint.scalar_writes = match self.destination {
            Destination::None => 0,
            Destination::Register(register) | Destination::RelativeToM0(register) => set(register),
            Destination::SavingExec(register) | Destination::BesideExec(register) => {
                set(register) | set(EXEC)
            }
        };
        footprint
    }

    pub fn execute(&self, wave: &mut Wave) -> Checked {
        let &Operation(_, _, result_type, source_types, flow, scc, function) = self.operation;
        let read = |operand: Operand, kind: Type| -> Checked<Tracked> {
            Ok(wave.read_uniform(operand, kind.is_wide())?.map(|bits| kind.extend(bits)))
        };
        let first = match self.sources[0] {
            Operand::Scalar(base) if self.source_is_relative => Operand::Scalar(relative(wave, base)?),
            operand => operand,
        };
        let (a, b) = (read(first, source_types[0])?, read(self.sources[1], source_types[1])?);
        let c = if self.reads_scc { wave.scc } else { Tracked::known(0) };
        let exact = Tracked {
            value: function(a.value as i64, b.value as i64, c.value as i64) as u64,
            undefined: flow.undefined(function, [a, b, c]),
        };
        let result = exact.map(|bits| result_type.extend(bits));
        let follows = |condition: bool| Tracked { value: condition.into(), undefined: exact.undefined >> 63 };
        wave.scc = match scc {
            Kept => wave.scc,
            NonZero => result.any(),
            Carry | Overflow => follows(exact.value != result.value),
            ChoseFirst => follows(result.value != b.value),
        };
        self.write(wave, result, result_type.is_wide())
    }

    fn write(&self, wave: &mut Wave, result: Tracked, wide: bool) -> Checked {
        match self.destination {
            Destination::None => Ok(()),
            Destination::Register(register) => {
                if register == M0 {
                    wave.scoreboard.salu_wrote_m0 = wave.scoreboard.now;
                }
                wave.write_scalar(register, wide, result)
            }
            Destination::SavingExec(register) => {
                wave.write_scalar(register, wide, wave.read_scalar(EXEC, wide)?)?;
                wave.write_scalar(EXEC, wide, result)
            }
            Destination::BesideExec(register) => {
                wave.write_scalar(register, wide, result)?;
                wave.write_scalar(EXEC, wide, result)
            }
            Destination::RelativeToM0(base) => wave.write_scalar(relative(wave, base)?, wide, result),
        }
    }
}

fn relative(wave: &Wave, base: u16) -> Checked<u16> {
    wave.scoreboard.check_m0()?;
    let register =
        u64::from(base) + wave.read_scalar(M0, false)?.require(FaultKind::UndefinedAddress, "m0")?;
    if register >= wave.chip.plain_scalars().into() {
        return Err(FaultKind::RegisterOutOfRange.because(format_args!("m0 leads to s{register}")));
    }
    Ok(register as u16)
}
