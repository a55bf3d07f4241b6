//! Removes the stores of outputs that nothing takes, and puts in the inputs that are constant.
//!
//! Needs [`Phase::Scalar`]. Dead code removes the work behind them, and selection moves the rest to their places.

use bumpalo::collections::Vec;
use shoal_components::pipeline_state::{Passage, PipelineState};
use shoal_components::view::EditCode;
use shoal_components::{Op, Stage};

use crate::selection::places::Space;
use crate::selection::ports::{Leaf, Port, find_leaf};

pub fn link(mut code: EditCode) {
    code.each_shader(|ir, bump| {
        let state = &*ir.job.state;
        if state.link.is_none() && state.attachments.is_none() {
            return Ok(());
        }
        let (mut accesses, mut read_back) = (Vec::new_in(bump), Vec::new_in(bump));
        for inst in ir.insts_of(ir.shader.entry) {
            let is_access = matches!(ir.op(inst), Op::LoadAt | Op::InterpolateAt | Op::StoreAt);
            match is_access.then(|| Space::of(ir, inst)) {
                Some(Space::Output) if ir.op(inst) == Op::LoadAt => read_back.push(find_leaf(ir, inst)?.port),
                Some(Space::Input) if ir.shader.stage != Stage::Fragment => {}
                Some(Space::Input | Space::Output) => accesses.push((inst, find_leaf(ir, inst)?)),
                _ => {}
            }
        }
        read_back.sort_unstable();
        for (inst, leaf) in accesses {
            if ir.op(inst) == Op::StoreAt {
                if !is_taken(state, ir.shader.stage, &leaf) && read_back.binary_search(&leaf.port).is_err() {
                    ir.remove(inst);
                }
                continue;
            }
            let (Some(link), Some(number)) = (&state.link, leaf.port.number()) else { continue };
            // The survey has found that the loads of any other component are dead.
            if let Passage::Constant(bits) = link.get(&number).copied().unwrap_or(Passage::Constant(0)) {
                let constant = ir.constant(ir.result_type(inst), bits.into());
                ir.replace(inst, constant);
            }
        }
        ir.resolve_copies(ir.shader.entry);
        Ok(())
    });
}

fn is_taken(state: &PipelineState, stage: Stage, leaf: &Leaf) -> bool {
    let (Port::Location { location, component, blend_source }, Some(first)) = (leaf.port, leaf.port.number())
    else {
        return true;
    };
    (0..leaf.ty.bits().div_ceil(32)).any(|word| match (stage, &state.attachments, &state.link) {
        (Stage::Fragment, Some(attachments), _) => {
            let attachment = attachments.get(location.saturating_add(blend_source) as usize);
            attachment.is_some_and(|attachment| attachment.needs(component + word))
        }
        (Stage::Vertex, _, Some(link)) => link.contains_key(&first.saturating_add(word)),
        _ => true,
    })
}
