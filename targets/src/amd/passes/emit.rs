//! The last pass: encodes final code, counts it, and writes the object or the assembly.

use bumpalo::Bump;
use bumpalo::collections::Vec as BumpVec;
use shoal_components::job::Emit;
use shoal_components::registers::RegisterUse;
use shoal_components::storage::{PerShader, Reads};
use shoal_components::timing::Frequency;
use shoal_components::view::ReadCode;
use shoal_components::{Failure, InstId, Kind, ReadIr, Stage, text};
use shoal_systems::machine::{count_waves, estimate_cycles};

use super::Linkage;
use crate::amd::abi::{Arguments, Interface, Program};
use crate::amd::chips::{VCC_REGISTERS, Wave};
use crate::amd::isa::encode::encode;
use crate::amd::isa::opcodes::*;
use crate::amd::isa::operands::{SCALAR_FILE, VECTOR_FILE};
use crate::amd::isa::{Facts, print};
use crate::amd::object;
use crate::listing::Notes;

pub fn emit(
    mut code: ReadCode,
    mut linkage: PerShader<Linkage>,
    mut usage: PerShader<RegisterUse>,
    frequencies: Reads<Frequency>,
) {
    code.each_shader(|ir, bump| {
        let vgprs = linkage.of(ir).count_vector_registers(ir, usage.of(ir));
        let Linkage { interface, constant_data, encoded } = std::mem::take(linkage.of(ir));
        let mut interface = Interface { vgprs, ..interface };
        let Words { mut words, instructions, branches } =
            encoded.map_or_else(|| Encoded::of(ir, bump).map(Encoded::finish), Ok)?;
        let statistics = &mut ir.product.statistics;
        (statistics.instructions, statistics.branches) = (instructions, branches);
        statistics.code_bytes = 4 * words.len() as u32;
        words.extend(&constant_data);
        let line = Wave::of(ir).chip.prefetch_line;
        words.resize(words.len().next_multiple_of(line.max(1)) + 3 * line, print::CODE_END);
        count_registers(ir, usage.of(ir), &mut interface);
        let (timings, frequencies) = (Wave::of(ir).timings(), frequencies.of(ir));
        estimate_cycles(ir, frequencies, timings.registers(), bump, |ir, block, clock| {
            timings.run(ir, block, clock)
        });
        let program = Program { interface, code: words };
        let (chip, code_bytes) = (Wave::of(ir).chip, ir.product.statistics.code_bytes);
        ir.product.bytes = match ir.options.emit {
            Emit::Assembly | Emit::Profile => {
                let (mut text, mut notes) = (String::new(), Notes::new(ir));
                print::print(ir, &program, &constant_data, &mut notes, &mut text)
                    .expect("a string takes any text");
                notes.finish(ir.product);
                text.into_bytes()
            }
            Emit::Loadable if ir.shader.stage != Stage::Compute => {
                return Err(Failure::unsupported(format!(
                    "a {} shader as a ROCm code object",
                    ir.shader.stage
                )));
            }
            Emit::Loadable => object::write_linked(chip, &program, code_bytes),
            _ => object::write(chip, &program, code_bytes),
        };
        Ok(())
    });
}

/// Code in which every branch reaches.
pub struct Words {
    words: Vec<u32>,
    instructions: u32,
    branches: u32,
}

pub struct Encoded<'b> {
    pub words: Vec<u32>,
    /// Each instruction, and the word at which it starts.
    pub places: BumpVec<'b, (InstId, u32)>,
    branches: u32,
    /// The positions in `places` of the branches that do not reach, each with whether it leads forward.
    pub far: BumpVec<'b, (usize, bool)>,
}

impl<'b> Encoded<'b> {
    pub fn of(ir: &ReadIr, bump: &'b Bump) -> Result<Self, Failure> {
        let (chip, mut starts) = (Wave::of(ir).chip, ir.table(bump, 0));
        let mut words = Vec::with_capacity(ir.count(Kind::Inst));
        let mut places = BumpVec::with_capacity_in(ir.count(Kind::Inst) / 2, bump);
        let (mut branches, mut far) = (BumpVec::new_in(bump), BumpVec::new_in(bump));
        for block in ir.blocks_of(ir.shader.entry) {
            starts[block] = words.len() as u32;
            for inst in ir.insts(block) {
                if row(ir.op(inst)).facts.contains(Facts::BRANCH) {
                    branches.push(places.len());
                }
                places.push((inst, words.len() as u32));
                encode(chip, ir.operation[inst], ir.operands(inst), &mut words).ok_or_else(|| {
                    Failure::internal("an instruction has no encoding")
                        .at(format!("`{}`", text::print_inst(ir, inst)))
                })?;
            }
        }
        for &position in &branches {
            let (branch, place) = places[position];
            let distance = i64::from(starts[ir.operand(branch, 0).block()]) - i64::from(place) - 1;
            match i16::try_from(distance) {
                Ok(distance) => words[place as usize] |= u32::from(distance as u16),
                Err(_) => far.push((position, distance > 0)),
            }
        }
        Ok(Self { words, places, branches: branches.len() as u32, far })
    }

    pub fn finish(self) -> Words {
        assert!(self.far.is_empty(), "every branch has been relaxed");
        Words { words: self.words, instructions: self.places.len() as u32, branches: self.branches }
    }
}

fn count_registers(ir: &mut ReadIr, usage: &RegisterUse, interface: &mut Interface) {
    let (wave, vectors) = (Wave::of(ir), usage.files[VECTOR_FILE]);

    interface.sgprs = usage.files[SCALAR_FILE]
        .allocated
        .max(Arguments::of(interface.generation, interface.stage).counts[0]);
    interface.scratch_bytes += 4 * vectors.slots;
    let statistics = &mut ir.product.statistics;
    (statistics.vgprs, statistics.sgprs) = (interface.vgprs, interface.sgprs + VCC_REGISTERS);
    (statistics.scratch_bytes, statistics.lds_bytes) = (interface.scratch_bytes, interface.lds_bytes);
    statistics.simd_width = wave.lanes;
    let Interface { stage, workgroup_size, shared_vgprs, .. } = *interface;
    count_waves(ir.product, wave.chip.waves, |[vgprs, sgprs, lds_bytes]| {
        let sgprs = sgprs.saturating_sub(VCC_REGISTERS);
        wave.per_simd(&Interface {
            stage,
            workgroup_size,
            shared_vgprs,
            vgprs,
            sgprs,
            lds_bytes,
            ..Interface::default()
        })
    });
}
