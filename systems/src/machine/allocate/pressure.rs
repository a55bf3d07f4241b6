//! Starts a shader's profile, with what is live where. It runs only for a profile, and changes no code.
//!
//! Needs allocated code. From here on an instruction's `call` names that instruction itself, so that all which later
//! passes make of it can be traced to its point.

use std::ops::Range;

use bumpalo::Bump;
use shoal_components::profile::{Content, Profile, Write};
use shoal_components::storage::Reads;
use shoal_components::view::EditCode;
use shoal_components::{ColumnRef, EditIr, InstId, Kind, Op, Operand, Placement, ValueId};

use super::liveness::Liveness;
use super::{file_of, is_per_lane};

pub fn note_pressure(mut code: EditCode, placements: Reads<Placement>) {
    code.each_shader(|ir, bump| {
        let profile = measure(ir, placements.of(ir), bump);
        ir.product.profile = Some(Box::new(profile));
        ir.each_inst(ir.shader.entry, |ir, inst| ir.origin[inst].call = inst);
        Ok(())
    });
}

fn measure(ir: &EditIr, placements: ColumnRef<ValueId, Placement>, bump: &Bump) -> Profile {
    let (liveness, rows) = (Liveness::compute(ir, bump), ir.count(Kind::Inst));
    let stores = (0..rows as u32).map(InstId).filter(|&inst| ir.op(inst) == Op::StoreAt);
    let mut profile = Profile {
        origins: ir.origin.rows[..rows].to_vec(),
        points: vec![None; rows],
        live: vec![[0; 2]; liveness.points as usize],
        contents: vec![Content::default(); liveness.starts.len() - 1],
        content_size: 1.0,
        stores: stores.map(|store| ir.origin[store]).collect(),
        ..Profile::default()
    };
    let mut lives = Vec::new();
    for &value in &liveness.values {
        let (file, first) = (file_of(ir, value), u32::from(placements[value].register));
        for offset in 0..ir.ty(value).register_count() {
            let (unit, register) = (liveness.first_unit[value] + offset, first + offset);
            let live = liveness.segments(unit).iter().map(|segment| segment.from..segment.to);
            lives.extend(live.clone().map(|points| (file, register, points)));
            if is_per_lane(ir, file) {
                profile.contents[unit as usize] =
                    Content { register, live: live.collect(), writes: Vec::new() };
            }
        }
    }
    count_live(ir, lives, &mut profile.live);
    for (block, start) in ir.blocks_of(ir.shader.entry).zip(&liveness.block_starts) {
        for (inst, point) in ir.insts(block).zip(start + 1..) {
            profile.points[inst.0 as usize] = Some(point);
            note_writes(ir, inst, &liveness, &mut profile.contents);
        }
    }
    profile
}

/// Values that share a register count once.
fn count_live(ir: &EditIr, mut lives: Vec<(usize, u32, Range<u32>)>, counts: &mut [[u32; 2]]) {
    lives.sort_unstable_by_key(|(file, register, points)| (*file, *register, points.start));
    let mut changes = vec![[0i32; 2]; counts.len() + 2];
    for of_register in lives.chunk_by(|left, right| (left.0, left.1) == (right.0, right.1)) {
        let (side, mut covered) = (usize::from(!is_per_lane(ir, of_register[0].0)), 0);
        for (_, _, points) in of_register {
            if points.end > covered {
                changes[points.start.max(covered) as usize][side] += 1;
                changes[points.end as usize][side] -= 1;
                covered = points.end;
            }
        }
    }
    let mut running = [0u32; 2];
    for (count, change) in counts.iter_mut().zip(changes) {
        running = [0, 1].map(|side| running[side].wrapping_add_signed(change[side]));
        *count = running;
    }
}

fn note_writes(ir: &EditIr, inst: InstId, liveness: &Liveness, contents: &mut [Content]) {
    let first_unit = |operand: &Operand| liveness.first_unit[operand.value()] + u32::from(operand.offset);
    let values = || ir.operands(inst).iter().filter(|operand| operand.is_value());
    let is_copy = ir.op(inst) == Op::Move;
    for written in values().filter(|operand| operand.is_written()) {
        for offset in 0..u32::from(written.width) {
            let read = values().filter(|own| !own.is_written() && (is_copy || own.width == 1));
            let sources = read.map(|own| first_unit(own) + offset % u32::from(own.width.max(1))).collect();
            let write = Write { origin: ir.origin[inst], is_copy, sources };
            contents[(first_unit(written) + offset) as usize].writes.push(write);
        }
    }
}
