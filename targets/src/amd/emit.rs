//! The last pass: encodes final code, counts it, and writes the object or the assembly.

use bevy_ecs::component::Component;
use bumpalo::Bump;
use bumpalo::collections::Vec as BumpVec;
use shoal_components::job::Emit;
use shoal_components::storage::PerShader;
use shoal_components::target::RegisterUse;
use shoal_components::view::EditFlow;
use shoal_components::*;

use super::abi::{Interface, Program, sgpr};
use super::encode::encode;
use super::opcodes::*;
use super::operands::*;
use super::{assembly, far_branches, object, occupancy};

/// What instruction selection leaves on a shader for its object.
#[derive(Component, Default)]
pub struct Linkage {
    pub interface: Interface,
    pub constant_data: Vec<u32>,
}

/// The farthest that an inline constant counts. The distance to the data has to be a literal.
const INLINE_WORDS: usize = 16;

pub fn emit(mut code: EditFlow, mut linkage: PerShader<Linkage>, mut usage: PerShader<RegisterUse>) {
    code.each_shader(|ir, bump| {
        let Linkage { mut interface, mut constant_data } = std::mem::take(linkage.of(ir));
        let usage = *usage.of(ir);
        let mut words = Vec::with_capacity(ir.count(Kind::Inst));
        let data_reference = encode_all(ir, &mut words, bump)?;
        ir.product.statistics.code_bytes = 4 * words.len() as u32;
        if let Some((add, counted_from)) = data_reference {
            let padding = (counted_from + INLINE_WORDS + 1).saturating_sub(words.len());
            constant_data.splice(..0, std::iter::repeat_n(0, padding));
            let distance = 4 * (words.len() + padding - counted_from) as u32;
            (words[counted_from + 1], ir.operands_mut(add)[2]) = (distance, literal(distance));
            words.extend(&constant_data);
        } else {
            constant_data.clear();
        }
        count_registers(ir, &usage, &mut interface);
        let program = Program { interface, code: words };
        ir.product.bytes = if ir.options.emit == Emit::Assembly {
            let mut text = String::new();
            assembly::print(&ir.reading(), &program, &constant_data, &mut text)
                .map_err(|error| Failure::internal(error.to_string()))?;
            text.into_bytes()
        } else {
            object::write(&program, ir.product.statistics.code_bytes)
        };
        Ok(())
    });
}

/// Returns the add that reaches the constant data, if any, and the word that it counts from.
fn encode_all(
    ir: &mut FlowIr,
    words: &mut Vec<u32>,
    bump: &Bump,
) -> Result<Option<(InstId, usize)>, Failure> {
    loop {
        let mut starts: Column<BlockId, u32> = ir.table(bump, 0);
        let mut places = BumpVec::with_capacity_in(ir.count(Kind::Inst) / 2, bump);
        let (mut branches, mut data_reference) = (BumpVec::new_in(bump), None);
        words.clear();
        let mut blocks = ir.walk_blocks(ir.shader.entry);
        while let Some(block) = blocks.next(ir) {
            starts[block] = words.len() as u32;
            let mut next = ir.body[block].first;
            while let Some(inst) = next.get() {
                if ir.op(inst) == constant_data_address {
                    expand_data_address(ir, inst);
                }
                next = ir.links[inst].next;
                if ir.op(inst) == s_getpc_b64 {
                    data_reference = Some((next, words.len() + 1));
                } else if row(ir.op(inst)).facts.contains(Facts::BRANCH) {
                    branches.push(places.len());
                }
                places.push((inst, words.len() as u32));
                encode(ir.operation[inst], ir.operands(inst), words)?;
            }
        }
        let mut far = BumpVec::new_in(bump);
        for &position in &branches {
            let (branch, place) = places[position];
            let distance = i64::from(starts[ir.operand(branch, 0).block()]) - i64::from(place) - 1;
            match i16::try_from(distance) {
                Ok(distance) => words[place as usize] |= u32::from(distance as u16),
                Err(_) => far.push((position, distance > 0)),
            }
        }
        if far.is_empty() {
            (ir.product.statistics.instructions, ir.product.statistics.branches) =
                (places.len() as u32, branches.len() as u32);
            return Ok(data_reference);
        }
        far_branches::add_islands(ir, &places, &far);
    }
}

fn expand_data_address(ir: &mut FlowIr, inst: InstId) {
    let address = ir.operand(inst, 0);
    let [low, high] = [0, 1].map(|half| address.part(half, 1).with_modifiers(Modifiers::empty()));
    ir.operation[inst].op = s_getpc_b64;
    ir.insert_before(ir.links[inst].next);
    ir.emit_inst(s_add_u32, 0, None, &[low.written(), low, literal(0)]);
    ir.emit_inst(s_addc_u32, 0, None, &[high.written(), high, word(0)]);
}

fn count_registers(ir: &mut FlowIr, usage: &RegisterUse, interface: &mut Interface) {
    interface.vgprs =
        (usage.lane_registers + usage.reserved_registers(&ir.target.registers)).max(interface.vgprs);
    interface.sgprs = usage.wave_registers.max(u32::from(sgpr::scratch_offset(interface.stage)) + 1);
    interface.scratch_bytes += 4 * usage.lane_slots;
    let statistics = &mut ir.product.statistics;
    (statistics.vgprs, statistics.sgprs) = (interface.vgprs, interface.sgprs + u32::from(VCC.width));
    (statistics.scratch_bytes, statistics.lds_bytes) = (interface.scratch_bytes, interface.lds_bytes);
    statistics.waves_per_simd = occupancy::waves_per_simd(interface);
    statistics.simd_width = super::lower::LANES;
}
