//! The last pass: packs final code, encodes and counts it, and writes the object or the assembly.

use std::fmt::Write;

use shoal_components::job::Emit;
use shoal_components::profile::Onward;
use shoal_components::registers::RegisterUse;
use shoal_components::storage::{PerShader, Reads};
use shoal_components::timing::Frequency;
use shoal_components::view::ReadCode;
use shoal_components::{Failure, Placement, ReadIr, Stage};
use shoal_systems::machine::{count_waves, estimate_cycles};

use super::abi::{self, Interface};
use super::isa::{CHANNELS, Control};
use super::machine::Kernel;
use super::pack::{Clause, Packed, pack};
use super::{SIMD_REGISTERS, WAVE_SIZE, interface_file, timings};
use crate::listing::Notes;

const MOST_WAVES: u32 = 32;

pub fn emit(
    mut code: ReadCode,
    mut kernels: PerShader<Kernel>,
    mut usage: PerShader<RegisterUse>,
    placements: Reads<Placement>,
    frequencies: Reads<Frequency>,
) {
    code.each_shader(|ir, bump| {
        let kernel = kernels.of(ir);
        let interface = &mut kernel.interface;
        interface.registers = interface.registers.max(usage.of(ir).files[0].allocated.div_ceil(CHANNELS));
        interface.scratch_vectors = kernel.private_vectors + usage.of(ir).files[0].slots.div_ceil(CHANNELS);
        if interface.scratch_vectors > abi::MAX_SCRATCH_VECTORS {
            return Err(Failure::unsupported("more spills or private arrays than a lane's scratch holds"));
        }
        let Packed { mut clauses, blocks } = pack(ir, placements.of(ir), kernel, bump)?;
        let size = lay_out(&mut clauses);
        let bytes =
            encode(&clauses, size).ok_or_else(|| Failure::internal("a field does not fit its bits"))?;
        record_statistics(ir, &kernel.interface, &clauses, bytes.len());
        estimate_cycles(ir, frequencies.of(ir), 0, bump, |_, block, clock| {
            let [start, end] = blocks[block];
            clauses[start..end].iter().for_each(|clause| timings::run(clause, clock));
        });
        let interface = interface_file::write(&kernel.interface, bytes.len());
        if matches!(ir.options.emit, Emit::Assembly | Emit::Profile) {
            let mut notes = Notes::new(ir);
            ir.product.bytes = assembly(&interface, &clauses, &mut notes).into_bytes();
            notes.finish(ir.product);
        } else {
            (ir.product.interface, ir.product.bytes) = (Some(interface), bytes);
        }
        Ok(())
    });
}

/// Gives each clause its place behind the control flow. Returns the whole size, in pairs of dwords.
fn lay_out(clauses: &mut [Clause]) -> u32 {
    let mut end = clauses.len() as u32;
    for Clause { control, fetches, size, .. } in clauses {
        if let Control::Alu { address, count, .. } | Control::Flow { address, count, .. } = control
            && *size > 0
        {
            let step = if fetches.is_empty() { 1 } else { 2 };
            (*address, *count) = (end.next_multiple_of(step), *size / step - 1);
            end = *address + *size;
        }
    }
    end
}

fn encode(clauses: &[Clause], size: u32) -> Option<Vec<u8>> {
    let mut bytes = Vec::with_capacity(8 * size as usize);
    for clause in clauses {
        bytes.extend(clause.control.encode()?.to_le_bytes());
    }
    for clause in clauses {
        for bundle in &clause.bundles {
            let filled = bundle.filled();
            for (number, (_, (alu, _))) in (1..).zip(&filled) {
                bytes.extend(alu.encode(number == filled.len())?.to_le_bytes());
            }
            bundle.literals().iter().for_each(|literal| bytes.extend(literal.to_le_bytes()));
        }
        for (fetch, _) in &clause.fetches {
            bytes.resize(bytes.len().next_multiple_of(16), 0);
            bytes.extend(fetch.encode()?.to_le_bytes());
        }
    }
    Some(bytes)
}

fn record_statistics(ir: &mut ReadIr, interface: &Interface, clauses: &[Clause], code_bytes: usize) {
    let statistics = &mut ir.product.statistics;
    for clause in clauses {
        let slots = clause.bundles.iter().flat_map(|bundle| &bundle.slots).flatten().count();
        statistics.instructions += (1 + slots + clause.fetches.len()) as u32;
        statistics.branches += u32::from(clause.control.jump_target().is_some());
        statistics.bundles += clause.bundles.len() as u32;
        statistics.slots_filled += slots as u32;
        statistics.clauses += u32::from(clause.size > 0);
    }
    statistics.code_bytes = code_bytes as u32;
    statistics.stack_depth = interface.stack_entries;
    statistics.vgprs = interface.registers;
    statistics.spilled_vgprs = statistics.spilled_vgprs.div_ceil(CHANNELS);
    statistics.scratch_bytes = 16 * interface.scratch_vectors;
    statistics.lds_bytes = interface.lds_bytes;
    statistics.simd_width = WAVE_SIZE;
    if let Some(profile) = &mut ir.product.profile {
        profile.content_size = f64::from(CHANNELS).recip();
        profile.live.iter_mut().for_each(|live| live[0] = live[0].div_ceil(CHANNELS));
    }
    let together =
        if interface.stage == Stage::Compute { ir.shader.invocations().div_ceil(WAVE_SIZE) } else { 1 };
    count_waves(ir.product, MOST_WAVES, |[registers, _, shared_bytes]| {
        let workgroups = MOST_WAVES.min(SIMD_REGISTERS / registers) / together;
        together * workgroups.min(abi::MAX_LDS_BYTES.checked_div(shared_bytes).unwrap_or(u32::MAX))
    });
}

/// Each clause follows the instruction that starts it, and a bundle's first slot has the bundle's number.
fn assembly(interface: &str, clauses: &[Clause], notes: &mut Notes) -> String {
    let mut is_target = vec![false; clauses.len()];
    clauses
        .iter()
        .filter_map(|own| own.control.jump_target())
        .for_each(|target| is_target[target as usize] = true);
    let mut text = String::from_iter(interface.lines().map(|line| format!("// {line}\n")));
    let mut bundles = 0;
    for (number, clause) in clauses.iter().enumerate() {
        text.extend(is_target[number].then(|| format!("L{number}:\n")));
        let mut line = |origin, onward, line: std::fmt::Arguments| {
            notes.add(origin, onward, &mut text);
            writeln!(text, "{line}").expect("a string takes any text");
        };
        let onward = if clause.control.ends_program() { Onward::Leaves } else { Onward::MayFall };
        line(clause.origin, onward, format_args!("  {}", clause.control));
        for bundle in &clause.bundles {
            let mut name = bundles.to_string();
            for (slot, &(alu, origin)) in bundle.filled() {
                let (name, alu) = (std::mem::take(&mut name), alu.assembly(slot, bundle.literals()));
                line(origin, Onward::MayFall, format_args!("{name:>8} {alu}"));
            }
            bundles += 1;
        }
        for &(fetch, origin) in &clause.fetches {
            line(origin, Onward::MayFall, format_args!("{:9}{fetch}", ""));
        }
    }
    text
}
