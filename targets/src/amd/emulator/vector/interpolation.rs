//! VINTRP reads parameters itself. On RDNA3 `lds_param_load` puts them in a quad's lanes, for VINTERP.

use super::super::bits::{Tracked, field, flag, lanes};
use super::super::chip::Chip;
use super::super::fault::{Checked, illegal, unknown_opcode};
use super::super::footprint::{Footprint, Unit};
use super::super::instruction::{Decoded, Instruction};
use super::super::operand::Operand;
use super::super::scoreboard::Queue;
use super::super::wave::Wave;
use super::decode::{find, long_codes};
use super::operations::VINTRP;
use super::{FIRST_VGPR, VectorInstruction};

/// As `v_interp_mov_f32` numbers them.
const P10: u32 = 0;
const P20: u32 = 1;
const P0: u32 = 2;

/// `which` is one of the three above.
fn place(attribute: u32, channel: u32, which: u32) -> u16 {
    ((attribute * 4 + channel) * 3 + which) as u16
}

/// `source` is the register of the barycentric coordinate, or the parameter that `v_interp_mov` takes.
fn from_fields(
    opcode: u32,
    [destination, attribute, channel, source]: [u32; 4],
    chip: Chip,
) -> Checked<VectorInstruction> {
    let parameter = |which: u32| Operand::Parameter(place(attribute, channel, which));
    let codes = [0, FIRST_VGPR + source, FIRST_VGPR + destination];
    let mut instruction =
        VectorInstruction::new(find(VINTRP + opcode, chip)?, destination, codes, None, chip)?;
    let sources = &mut instruction.sources;
    match opcode {
        0 => (sources[0].operand, sources[2].operand) = (parameter(P10), parameter(P0)),
        1 => sources[0].operand = parameter(P20),
        _ if source <= P0 => sources[0].operand = parameter(source),
        _ => return Err(illegal("v_interp_mov_f32 takes p10, p20 or p0")),
    }
    Ok(instruction)
}

pub(super) fn from_vop3(opcode: u32, word: u64, chip: Chip) -> Checked<VectorInstruction> {
    from_fields(opcode, [field(word, 0, 8), field(word, 32, 6), field(word, 38, 2), field(word, 41, 8)], chip)
}

pub fn decode_vintrp(word: u64, chip: Chip) -> Checked<Decoded> {
    let fields = [field(word, 18, 8), field(word, 10, 6), field(word, 8, 2), field(word, 0, 8)];
    from_fields(field(word, 16, 2), fields, chip)?.decoded(1, chip)
}

pub fn decode_vinterp(word: u64, chip: Chip) -> Checked<Decoded> {
    let (opcode, codes) = (field(word, 16, 7), long_codes(word));
    let operation = find(VINTRP + opcode, chip)?;
    if codes.iter().any(|&code| code < FIRST_VGPR) {
        return Err(illegal("interpolation reads only vector registers"));
    }
    let mut instruction = VectorInstruction::new(operation, field(word, 0, 8), codes, None, chip)?;
    let quad_lanes = if opcode % 2 == 0 { [Some(1), None, Some(0)] } else { [Some(2), None, None] };
    for ((source, quad_lane), index) in instruction.sources.iter_mut().zip(quad_lanes).zip(0..) {
        (source.quad_lane, source.negates) = (quad_lane, flag(word, 61 + index));
    }
    (instruction.clamps, instruction.export_wait) = (flag(word, 15), Some(field(word, 8, 3)));
    instruction.apply_op_sel(word, chip)?;
    instruction.decoded(2, chip)
}

pub struct ParameterLoad {
    destination: u16,
    /// What the first three lanes of each quad get.
    places: [u16; 3],
    valu_wait: u32,
}

impl ParameterLoad {
    pub fn decode(word: u64) -> Checked<Decoded> {
        if let opcode @ 1.. = field(word, 20, 2) {
            return Err(unknown_opcode("LDSDIR", opcode));
        }
        let places = [P0, P10, P20].map(|which| place(field(word, 10, 6), field(word, 8, 2), which));
        let load = Self { destination: field(word, 0, 8) as u16, places, valu_wait: field(word, 16, 4) };
        Ok(Decoded::new("lds_param_load", 1, Instruction::ParameterLoad(load)))
    }

    pub fn footprint(&self) -> Footprint {
        Footprint::of(Unit::ParameterLoad(self.valu_wait)).writing([self.destination])
    }

    /// Writes all four lanes of each quad that has an active one.
    pub fn execute(&self, wave: &mut Wave) -> Checked {
        let active = wave.active_lanes()?;
        let quads = (active | active >> 1 | active >> 2 | active >> 3) & 0x1111_1111_1111_1111;
        wave.read_parameter(self.places[0])?;
        wave.scoreboard.issue(Queue::ParameterLoad);
        wave.load_destination(self.destination, Queue::ParameterLoad)?;
        let destination = &mut wave.vectors[usize::from(self.destination)];
        for first in lanes(quads) {
            for (lane, place) in (first..).zip(self.places) {
                destination.set(lane, wave.parameters[usize::from(place)].get(first));
            }
            destination.set(first + 3, Tracked::NEVER_WRITTEN);
        }
        Ok(())
    }
}
