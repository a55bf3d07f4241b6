//! The last pass: lays out final code, counts it, and writes the object or the assembly.

use std::fmt::Write;

use bumpalo::Bump;
use shoal_components::job::Emit;
use shoal_components::profile::Onward;
use shoal_components::registers::RegisterUse;
use shoal_components::storage::{PerShader, Reads};
use shoal_components::timing::Frequency;
use shoal_components::view::ReadCode;
use shoal_components::{Failure, Placement, ReadIr};
use shoal_systems::machine::{count_waves, estimate_cycles};

use super::abi::{self, Interface, ProgramType, WARP_LANES};
use super::isa::{Instruction, Mark, Opcode, Predicate};
use super::lower::{Listing, Places, lower};
use super::machine::{Linkage, REGISTER_FILE};
use super::tidy::{references, tidy};
use super::{interface_file, timings};
use crate::listing::Notes;

/// Of one multiprocessor.
const MAX_WARPS: u32 = 32;
const MAX_WORKGROUPS: u32 = 8;

pub fn emit(
    mut code: ReadCode,
    mut linkages: PerShader<Linkage>,
    mut usage: PerShader<RegisterUse>,
    placements: Reads<Placement>,
    frequencies: Reads<Frequency>,
) {
    code.each_shader(|ir, bump| {
        let (Linkage(interface), file) = (linkages.of(ir), usage.of(ir).files[0]);
        let places = Places { first_withheld: file.allocated, spill_offset: interface.local_bytes };
        interface.registers = interface.registers.max(file.allocated + file.withheld);
        interface.local_bytes += 4 * file.slots;
        if interface.local_bytes > abi::MAX_LOCAL_BYTES {
            return Err(Failure::unsupported("more than 16 KiB of private memory and spills"));
        }
        let mut listing = lower(ir, placements.of(ir), places, bump);
        tidy(&mut listing, bump);
        let bytes = encode(&listing, bump)?;
        record_statistics(ir, interface, &listing.code, bytes.len());
        let is_block = |own: &Instruction| own.opcode == Opcode::Label && own.sources[0].payload < blocks(ir);
        let of_blocks = bumpalo::collections::Vec::from_iter_in(listing.code[1..].split(is_block), bump);
        estimate_cycles(ir, frequencies.of(ir), timings::REGISTERS, bump, |ir, block, clock| {
            let own = of_blocks[ir.flow[block].index as usize].iter();
            own.filter(|own| own.opcode != Opcode::Label).for_each(|own| timings::run(own, clock));
        });
        let described = interface_file::write(interface, bytes.len());
        if matches!(ir.options.emit, Emit::Assembly | Emit::Profile) {
            let mut notes = Notes::new(ir);
            ir.product.bytes = assembly(&described, &listing, &mut notes, bump).into_bytes();
            notes.finish(ir.product);
        } else {
            (ir.product.bytes, ir.product.interface) = (bytes, Some(described));
        }
        Ok(())
    });
}

fn blocks(ir: &ReadIr) -> u32 {
    ir.flow[ir.functions[ir.shader.entry].last_block].index + 1
}

fn encode(listing: &Listing, bump: &Bump) -> Result<Vec<u8>, Failure> {
    let (addresses, mut length) = (bump.alloc_slice_fill_copy(listing.labels as usize, 0), 0);
    for instruction in &listing.code {
        if instruction.opcode == Opcode::Label {
            addresses[instruction.sources[0].payload as usize] = length;
        }
        length += instruction.bytes();
    }
    let mut bytes = Vec::with_capacity(length as usize);
    for instruction in listing.code.iter().filter(|own| own.opcode != Opcode::Label) {
        let bits = instruction.encode(|label| addresses[label as usize]).ok_or_else(|| {
            Failure::internal("an instruction has a field that does not fit").at(format!("`{instruction}`"))
        })?;
        bytes.extend_from_slice(&bits.to_le_bytes()[..instruction.bytes() as usize]);
    }
    Ok(bytes)
}

fn record_statistics(ir: &mut ReadIr, interface: &Interface, code: &[Instruction], code_bytes: usize) {
    let count = |opcode| code.iter().filter(|own| own.opcode == opcode).count() as u32;
    let statistics = &mut ir.product.statistics;
    statistics.instructions = code.len() as u32 - count(Opcode::Label);
    statistics.code_bytes = code_bytes as u32;
    statistics.branches = count(Opcode::Branch);
    statistics.vgprs = interface.registers;
    statistics.scratch_bytes = interface.local_bytes;
    statistics.simd_width = WARP_LANES;
    let ProgramType::Compute(compute) = &interface.program_type else {
        return count_waves(ir.product, MAX_WARPS, |[registers, ..]| {
            (REGISTER_FILE / (registers.max(1).next_multiple_of(4) * WARP_LANES)).min(MAX_WARPS)
        });
    };
    statistics.lds_bytes = compute.shared_bytes;
    let warps = ir.shader.invocations().div_ceil(WARP_LANES);
    count_waves(ir.product, MAX_WARPS, |[registers, _, shared_bytes]| {
        // Registers go to pairs of warps, and shared memory in steps.
        let by_registers =
            REGISTER_FILE / (warps.next_multiple_of(2) * WARP_LANES * registers.max(1).next_multiple_of(8));
        let by_memory =
            abi::MAX_SHARED_BYTES / (abi::SHARED_HEADER_BYTES + shared_bytes).next_multiple_of(64);
        warps * by_registers.min(by_memory).min(MAX_WORKGROUPS).min(MAX_WARPS / warps)
    });
}

fn assembly(interface: &str, listing: &Listing, notes: &mut Notes, bump: &Bump) -> String {
    let (references, mut text) = (references(listing, bump), String::new());
    interface.lines().for_each(|line| text.extend(["// ", line, "\n"]));
    // Labels with nothing between them are one, since an instruction has at most one.
    let names = bump.alloc_slice_fill_copy(listing.labels as usize, 0);
    for run in listing.code.chunk_by(|left, right| left.opcode == right.opcode) {
        for label in run.iter().filter(|own| own.opcode == Opcode::Label) {
            let [own, first] = [label, &run[0]].map(|label| label.sources[0].payload);
            names[own as usize] = first;
            references[first as usize] += std::mem::take(&mut references[own as usize]);
        }
    }
    for instruction in &listing.code {
        let mut target = instruction.sources.first().copied().unwrap_or_default();
        let mut shown = *instruction;
        match instruction.opcode {
            Opcode::Label => {
                text.extend(
                    (references[target.payload as usize] > 0).then(|| format!("L{}:\n", target.payload)),
                );
                continue;
            }
            Opcode::Branch | Opcode::JoinAt => {
                target.payload = names[target.payload as usize];
                shown.sources = std::slice::from_ref(&target);
            }
            _ => {}
        }
        let jumps = matches!(shown.opcode, Opcode::Branch | Opcode::Return)
            && shown.form.predicate == Predicate::ALWAYS;
        notes.add(
            shown.origin,
            if jumps || shown.mark == Mark::Exit { Onward::Leaves } else { Onward::MayFall },
            &mut text,
        );
        writeln!(text, "    {shown}").expect("a string takes any text");
    }
    text
}
