//! VOPD: two operations that both read before either writes.

use super::super::bits::field;
use super::super::chip::{Author, Chip};
use super::super::fault::{Checked, FaultKind, illegal, unknown_opcode};
use super::super::footprint::Footprint;
use super::super::instruction::{Decoded, Instruction};
use super::super::operand::Operand;
use super::super::wave::Wave;
use super::decode::{find, short_codes};
use super::operations::{VOP1, VOP2};
use super::validate::scalar_values;
use super::{FIRST_VGPR, VectorInstruction, Workspace};

/// Each VOPD opcode, and the number of the same operation alone. Those from 16 on fit only the second half.
#[rustfmt::skip]
const HALVES: [(u32, u32); 16] = [
    (0, VOP2 + 43), (1, VOP2 + 45), (2, VOP2 + 44), (3, VOP2 + 8), (4, VOP2 + 3), (5, VOP2 + 4), (6, VOP2 + 5),
    (7, VOP2 + 7), (8, VOP1 + 1), (9, VOP2 + 1), (10, VOP2 + 16), (11, VOP2 + 15), (12, VOP2 + 2),
    (16, VOP2 + 37), (17, VOP2 + 24), (18, VOP2 + 27),
];

/// Among how many banks the registers of the two halves must differ, for each source.
const BANKS: [u16; 3] = [4, 4, 2];

pub struct Dual([VectorInstruction; 2]);

/// `sources` starts with the half's two source fields.
fn half(opcode: u32, destination: u32, sources: u64, literal: u32, chip: Chip) -> Checked<VectorInstruction> {
    let row = HALVES.iter().find(|row| row.0 == opcode).ok_or_else(|| unknown_opcode("VOPD", opcode))?;
    let operation = find(row.1, chip)?;
    let codes = short_codes(&operation, field(sources, 0, 9), FIRST_VGPR + field(sources, 9, 8));
    VectorInstruction::new(operation, destination, codes, Some(literal), chip)?.finished(chip)
}

impl Dual {
    pub fn decode(word: u64, literal: u32, chip: Chip) -> Checked<Decoded> {
        if chip.has_wide_masks() {
            return Err(illegal("a wave of 64 skips dual instructions"));
        }
        let first = field(word, 56, 8);
        let second = field(word, 49, 7) << 1 | !first & 1;
        let dual = Self([
            half(field(word, 22, 4), first, word, literal, chip)?,
            half(field(word, 17, 5), second, word >> 32, literal, chip)?,
        ]);
        dual.validate(chip)?;
        let name = dual.0.each_ref().map(|half| half.operation.name).join(" :: ");
        let words = 2 + usize::from(dual.0.iter().any(VectorInstruction::has_literal));
        Ok(Decoded::new(&name, words, Instruction::Dual(Box::new(dual))))
    }

    fn validate(&self, chip: Chip) -> Checked {
        let [first, second] = &self.0;
        for ((first, second), banks) in first.sources.iter().zip(&second.sources).zip(BANKS) {
            if let (Operand::Vector(first), Operand::Vector(second)) = (first.operand, second.operand)
                && first % banks == second % banks
            {
                return Err(illegal(format_args!(
                    "the two halves read v{first} and v{second} from one bank"
                )));
            }
        }
        let reads_two_registers = |half: &VectorInstruction| {
            scalar_values(
                half.sources.iter().filter(|source| matches!(source.operand, Operand::Scalar(_))),
                chip,
            ) > 1
        };
        if scalar_values(first.sources.iter().chain(&second.sources), chip) > 2
            || (chip.author == Author::Shoal && self.0.iter().any(reads_two_registers))
        {
            let rule =
                "a dual instruction reads one scalar register in each half, and two scalar values in all";
            return Err(FaultKind::ConstantBus.because(rule));
        }
        Ok(())
    }

    pub fn footprint(&self, chip: Chip) -> Footprint {
        let mut footprint = self.0[0].footprint(chip);
        self.0[1].add_to_footprint(&mut footprint, chip);
        footprint
    }

    pub fn execute(&self, wave: &mut Wave, workspace: &mut Workspace) -> Checked {
        let [first, second] = &self.0;
        let first_outcome = first.prepare(wave, workspace)?;
        std::mem::swap(&mut workspace.result, &mut workspace.first_result);
        let second_outcome = second.prepare(wave, workspace)?;
        first.commit(wave, first_outcome, &workspace.first_result)?;
        second.commit(wave, second_outcome, &workspace.result)
    }
}
