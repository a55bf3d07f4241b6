//! Settles what depends on where instructions lie. Needs final code.
//!
//! A branch reaches 128 KiB. One that must go farther hops there, over islands in the code. The constant
//! data is found by its distance from the code that asks for it.

use shoal_components::storage::PerShader;
use shoal_components::view::EditFlow;
use shoal_components::{FlowIr, InstId, Kind, Modifiers};

use super::Linkage;
use super::emit::Encoded;
use crate::amd::chips::{Generation, Wave};
use crate::amd::isa::Format;
use crate::amd::isa::opcodes::*;
use crate::amd::isa::operands::{literal, word};

/// This many instructions are within a branch's reach, however long they are.
const ALWAYS_NEAR: usize = i16::MAX as usize / 5;
/// The farthest that an inline constant counts. The distance to the data has to be a literal.
const INLINE_WORDS: usize = 16;
/// Half of a branch's reach in words, which leaves room for the islands that are added on the way.
const HOP: u32 = 16_000;

pub fn relax(mut code: EditFlow, mut linkage: PerShader<Linkage>) {
    code.each_shader(|ir, bump| {
        let Linkage { constant_data: data, encoded: finished, .. } = linkage.of(ir);
        let rows = if ir.has_any([constant_data_address]) { ir.count(Kind::Inst) as u32 } else { 0 };
        let reference = (0..rows).map(InstId).find(|&inst| ir.op(inst) == constant_data_address);
        let add = reference.map(|inst| expand_data_address(ir, inst));
        if add.is_none() {
            data.clear();
            *finished = None;
            if ir.count(Kind::Inst) <= ALWAYS_NEAR {
                return Ok(());
            }
        }
        let mut encoded = Encoded::of(&ir.reading(), bump)?;
        while !encoded.far.is_empty() {
            add_islands(ir, &encoded.places, &encoded.far);
            encoded = Encoded::of(&ir.reading(), bump)?;
        }
        if let Some(&(add, place)) = encoded.places.iter().find(|place| Some(place.0) == add) {
            let behind = encoded.words.len() - place as usize;
            let padding = (INLINE_WORDS + 1).saturating_sub(behind);
            data.splice(..0, std::iter::repeat_n(0, padding));
            let distance = 4 * (behind + padding) as u32;
            (ir.operands_mut(add)[2], encoded.words[place as usize + 1]) = (literal(distance), distance);
        }
        *finished = Some(encoded.finish());
        Ok(())
    });
}

/// Returns the add that takes the distance.
fn expand_data_address(ir: &mut FlowIr, inst: InstId) -> InstId {
    let [low, high] = [0, 1].map(|half| ir.operand(inst, 0).part(half, 1).with_modifiers(Modifiers::empty()));
    ir.operation[inst].op = s_getpc_b64;
    ir.insert_before(ir.links[inst].next);
    let add = ir.emit_inst(s_add_u32, 0, None, &[low.written(), low, literal(0)]);
    ir.emit_inst(s_addc_u32, 0, None, &[high.written(), high, word(0)]);
    add
}

fn add_islands(ir: &mut FlowIr, places: &[(InstId, u32)], far: &[(usize, bool)]) {
    for &(position, is_forward) in far {
        let (branch, start) = places[position];
        let wanted = if is_forward { start + HOP } else { start - HOP };
        let ahead = &places[places.partition_point(|place| place.1 < wanted)..];
        let Some(&(first, _)) = ahead.iter().find(|place| may_split_before(ir, place.0)) else { continue };
        let before = ir.block_of(first);
        let after = super::lower::split(ir, first);
        let island = ir.add_block_after(before);
        for (block, target) in [(before, after), (island, ir.operand(branch, 0).block())] {
            ir.insert_at_end(block);
            ir.emit_inst(s_branch, 0, None, &[target.into()]);
        }
        ir.operands_mut(branch)[0] = island.into();
    }
}

fn may_split_before(ir: &FlowIr, inst: InstId) -> bool {
    let previous = ir.links[inst].previous.get().map(|previous| ir.op(previous));
    let follows_load =
        previous.is_some_and(|op| row(op).format >= Format::Smem && !row(op).format.is_vector_alu());
    let in_clause = follows_load
        && row(ir.op(inst)).format >= Format::Smem
        && !row(ir.op(inst)).format.is_vector_alu()
        && Wave::of(ir).is_since(Generation::Rdna2);
    ir.op(inst) != s_set_gpr_idx_off
        && !in_clause
        && !matches!(previous, Some(s_set_gpr_idx_on | s_getpc_b64 | s_clause))
}
