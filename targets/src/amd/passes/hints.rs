//! Tells RDNA what it cannot see: which loads form a clause, and on RDNA3 which results an instruction waits for,
//! so that other waves run meanwhile. Needs final code. No result depends on a hint.

use arrayvec::ArrayVec;
use shoal_components::view::EditCode;
use shoal_components::{BlockId, EditIr, InstId};

use super::forwarding::{VECTOR_RESULTS, feeds, waits_for};
use crate::amd::chips::{Generation, Wave};
use crate::amd::isa::opcodes::*;
use crate::amd::isa::{Facts, Format, Row, has_sampler};

const LONGEST_CLAUSE: u32 = 32;
/// `s_delay_alu` can name a second instruction this far behind the first.
const FARTHEST_SECOND: u32 = 5;

pub fn add_hints(mut code: EditCode) {
    code.each_shader(|ir, _| {
        let has_delays = Wave::of(ir).is_since(Generation::Rdna3);
        let mut blocks = ir.walk_blocks(ir.shader.entry);
        while let Some(block) = blocks.next(ir) {
            form_clauses(ir, block);
            if has_delays {
                add_delays(ir, block);
            }
        }
        Ok(())
    });
}

/// Loads can share a clause if they have one format, and all or none of them a sampler.
fn clause_kind(ir: &EditIr, inst: InstId) -> Option<(Format, bool)> {
    let Row { format, facts, .. } = *row(ir.op(inst));
    let samples = || format == Format::Mimg && has_sampler(ir.operands(inst));
    let is_load = (format == Format::Smem || format.is_vector_memory()) && !facts.contains(Facts::EFFECT);
    (is_load && !matches!(ir.op(inst), image_get_resinfo | image_bvh64_intersect_ray))
        .then(|| (if format == Format::Mtbuf { Format::Mubuf } else { format }, samples()))
}

fn form_clauses(ir: &mut EditIr, block: BlockId) {
    let mut first = ir.body[block].first;
    while first.is_some() {
        let (kind, mut next, mut length) = (clause_kind(ir, first), ir.links[first].next, 1);
        while kind.is_some() && next.is_some() && length < LONGEST_CLAUSE && clause_kind(ir, next) == kind {
            (next, length) = (ir.links[next].next, length + 1);
        }
        if length > 1 {
            ir.insert_before(first);
            ir.emit_inst(s_clause, length - 1, None, &[]);
        }
        first = next;
    }
}

fn add_delays(ir: &mut EditIr, block: BlockId) {
    // The latest vector instructions whose results may be under way, the last first.
    let mut running: ArrayVec<InstId, 4> = ArrayVec::new();
    let (mut open, mut distance) = (InstId::NONE, 0);
    let mut insts = ir.walk(block);
    while let Some(inst) = insts.next(ir) {
        let Row { format, facts, .. } = *row(ir.op(inst));
        distance += 1;
        if !format.is_vector_alu() {
            // Waiting for memory outlasts any arithmetic.
            if ir.op(inst) == s_waitcnt
                || facts.contains(Facts::BRANCH)
                || waits_for(ir, inst, VECTOR_RESULTS)
            {
                running.clear();
            }
            if format > Format::Sopc {
                open = InstId::NONE;
            }
            continue;
        }
        if let Some(back) = running.iter().position(|&earlier| feeds(ir, earlier, inst)) {
            let cause = back as u32 + 1;
            running.truncate(back);
            if open.is_some() && distance <= FARTHEST_SECOND {
                ir.operation[std::mem::take(&mut open)].immediate |= distance << 4 | cause << 7;
            } else {
                ir.insert_before(inst);
                (open, distance) = (ir.emit_inst(s_delay_alu, cause, None, &[]), 0);
            }
        }
        // A transcendental runs apart, and its readers wait for it as a hazard.
        if !facts.contains(Facts::TRANSCENDENTAL) {
            running.truncate(3);
            running.insert(0, inst);
        }
    }
}
