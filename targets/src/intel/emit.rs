//! The last pass: encodes final code, counts it, and writes the object or the assembly.

use std::fmt::Write;

use shoal_components::job::Emit;
use shoal_components::profile::Onward;
use shoal_components::storage::{PerShader, Reads};
use shoal_components::timing::Frequency;
use shoal_components::view::ReadCode;
use shoal_components::{Failure, Origin, Placement, ReadIr};
use shoal_systems::machine::{count_waves, estimate_cycles};

use super::abi::{self, Interface};
use super::isa::{INSTRUCTION_BYTES, Instruction, Opcode, Predicate};
use super::lower::{Lowered, lower_shader};
use super::machine::Kernel;
use super::{interface_file, timings};
use crate::listing::Notes;

const THREADS_PER_UNIT: u32 = 7;
const UNITS_PER_SUBSLICE: u32 = abi::MAX_THREADS / THREADS_PER_UNIT;

pub fn emit(
    mut code: ReadCode,
    mut kernels: PerShader<Kernel>,
    placements: Reads<Placement>,
    frequencies: Reads<Frequency>,
) {
    code.each_shader(|ir, bump| {
        let kernel = kernels.of(ir);
        let Lowered { code: listing, blocks, origins, jumps } =
            lower_shader(ir, placements.of(ir), kernel, bump);
        let mut bytes = Vec::with_capacity(listing.len() * INSTRUCTION_BYTES);
        for (number, instruction) in listing.iter().enumerate() {
            let validity = if ir.options.verify { instruction.validate() } else { Ok(()) };
            let encoded = validity.and_then(|()| instruction.encode().ok_or("each field fits its bits"));
            bytes.extend(encoded.map_err(|rule| {
                let line = instruction.assembly(number * INSTRUCTION_BYTES).to_string();
                Failure::internal(format!("an instruction breaks the rule that {rule}"))
                    .at(format!("`{}`", line.trim()))
            })?);
        }
        record_statistics(ir, &kernel.interface, bytes.len(), jumps);
        estimate_cycles(ir, frequencies.of(ir), timings::REGISTERS, bump, |_, block, clock| {
            let [start, end] = blocks[block];
            listing[start..end].iter().for_each(|instruction| timings::run(instruction, clock));
        });
        if matches!(ir.options.emit, Emit::Assembly | Emit::Profile) {
            let mut notes = Notes::new(ir);
            ir.product.bytes = assembly(&kernel.interface, &listing, &origins, &mut notes).into_bytes();
            notes.finish(ir.product);
        } else {
            ir.product.interface = Some(interface_file::write(&kernel.interface, bytes.len()));
            ir.product.bytes = bytes;
        }
        Ok(())
    });
}

fn record_statistics(ir: &mut ReadIr, interface: &Interface, code_bytes: usize, branches: usize) {
    let threads = interface.workgroup_size.iter().product::<u32>().div_ceil(interface.simd_width);
    let statistics = &mut ir.product.statistics;
    statistics.instructions = (code_bytes / INSTRUCTION_BYTES) as u32;
    statistics.code_bytes = code_bytes as u32;
    statistics.branches = branches as u32;
    statistics.vgprs = interface.registers;
    statistics.spilled_vgprs *= interface.simd_width / 8;
    statistics.scratch_bytes = interface.scratch_bytes / interface.simd_width;
    statistics.lds_bytes = interface.shared_bytes;
    statistics.simd_width = interface.simd_width;
    // The hardware has one file, in which each register holds eight lanes or eight scalars.
    if let Some(profile) = &mut ir.product.profile {
        let size = interface.simd_width / 8;
        profile.content_size = size.into();
        for live in &mut profile.live {
            *live = [live[0] * size + live[1].div_ceil(8), 0];
        }
    }
    count_waves(ir.product, THREADS_PER_UNIT, |[_, _, shared_bytes]| {
        // Shared memory is granted in powers of two.
        let workgroups = abi::MAX_SHARED_BYTES / shared_bytes.next_power_of_two();
        (workgroups * threads).div_ceil(UNITS_PER_SUBSLICE).min(THREADS_PER_UNIT)
    });
}

fn assembly(interface: &Interface, listing: &[Instruction], origins: &[Origin], notes: &mut Notes) -> String {
    let mut is_target = vec![false; listing.len() + 1];
    for (number, instruction) in listing.iter().enumerate() {
        for &bytes in instruction.jump_targets() {
            is_target[number.wrapping_add_signed(bytes as isize / INSTRUCTION_BYTES as isize)] = true;
        }
    }
    let mut text = interface.to_string();
    for (number, instruction) in listing.iter().enumerate() {
        let offset = number * INSTRUCTION_BYTES;
        text.extend(is_target[number].then(|| format!("L{offset}:\n")));
        let jumps = instruction.opcode == Opcode::Jmpi && instruction.predicate == Predicate::None;
        let leaves = jumps || instruction.envelope.ends_thread;
        notes.add(origins[number], if leaves { Onward::Leaves } else { Onward::MayFall }, &mut text);
        writeln!(text, "{}", instruction.assembly(offset)).expect("a string takes any text");
    }
    text
}
