//! Links a vertex shader to a fragment shader, as a driver does.
//!
//! Each is compiled as far as its dead code is gone, and surveyed. The two surveys give a [`Link`], which is
//! part of both jobs' state from then on.

mod launch;
mod pass;

use std::collections::BTreeMap;

use shoal_components::job::{Job, Options};
use shoal_components::pipeline_state::{Link, Passage};
use shoal_components::{Op, ReadIr, Stage};

use crate::selection::places::Space;
use crate::selection::ports::{Delivery, find_leaf};
use crate::{Target, Worker};

pub(crate) use self::launch::Linked;
pub(crate) use self::pass::link;

/// What one stage reads or writes, by component.
#[derive(Clone, Default)]
pub struct Survey {
    /// With the width in bits.
    inputs: BTreeMap<u32, (Delivery, u32)>,
    /// With the bits that every store to it writes, if they are known.
    outputs: BTreeMap<u32, Option<u32>>,
}

pub struct Surveyor(Worker);

impl Surveyor {
    pub fn new(target: Target, options: &Options) -> Self {
        let options = Options { dump_after: Vec::new(), ..options.clone() };
        let passes = Worker::new(target, &options).passes().to_vec();
        let linking = passes.iter().position(|pass| pass.name == "link").unwrap_or(0);
        let to_dead_code = passes[linking..].iter().position(|pass| pass.name == "dead-code").unwrap_or(0);
        Self(Worker::new(target, &Options { pass_limit: Some(linking + to_dead_code + 1), ..options }))
    }

    /// `None` for a shader that fails, or whose inputs overlap.
    pub fn survey(&mut self, job: &Job) -> Option<Survey> {
        self.0.inspect(job, |ir, _| survey(ir)).ok().flatten()
    }
}

fn survey(ir: &ReadIr) -> Option<Survey> {
    let (mut survey, is_fragment) = (Survey::default(), ir.shader.stage == Stage::Fragment);
    for inst in ir.insts_of(ir.shader.entry) {
        let space = match (ir.op(inst), is_fragment) {
            (Op::LoadAt | Op::InterpolateAt, true) => Space::Input,
            (Op::StoreAt, false) => Space::Output,
            _ => continue,
        };
        if Space::of(ir, inst) != space {
            continue;
        }
        let leaf = find_leaf(ir, inst).ok()?;
        let (Some(number), bits) = (leaf.port.number(), leaf.ty.bits()) else { continue };
        if is_fragment {
            let read = (leaf.delivery(), bits);
            (*survey.inputs.entry(number).or_insert(read) == read).then_some(())?;
            continue;
        }
        let constant = ir.as_constant(ir.argument(inst, 3)).filter(|_| bits == 32).map(|bits| bits as u32);
        for word in 0..bits.div_ceil(32) {
            let known = survey.outputs.entry(number.checked_add(word)?).or_insert(constant);
            *known = known.filter(|&known| Some(known) == constant);
        }
    }
    let overlaps = |(&number, &(_, bits)): (&u32, &(Delivery, u32))| {
        bits == 64 && (number % 2 == 1 || survey.inputs.contains_key(&(number + 1)))
    };
    (!survey.inputs.iter().any(overlaps)).then_some(survey)
}

/// Packs what is not constant. A location holds only components that are delivered alike.
pub fn connect(vertex: &Survey, fragment: &Survey) -> Link {
    let mut inputs = Vec::from_iter(&fragment.inputs);
    inputs.sort_by_key(|&(_, &(delivery, bits))| (delivery, bits != 64));
    let (mut link, mut next, mut last) = (Link::new(), 0u32, Delivery::Interpolated);
    for (&number, &(delivery, bits)) in inputs {
        // Interpolation does not keep a NaN, an infinity, a denormal or the sign of a zero.
        let survives =
            |&bits: &u32| delivery != Delivery::Interpolated || bits == 0 || f32::from_bits(bits).is_normal();
        let constant = vertex.outputs.get(&number).map_or(Some(0), |constant| constant.filter(survives));
        if let Some(constant) = constant.filter(|_| bits == 32) {
            link.insert(number, Passage::Constant(constant));
            continue;
        }
        if std::mem::replace(&mut last, delivery) != delivery {
            next = next.next_multiple_of(4);
        }
        for word in 0..bits.div_ceil(32) {
            link.insert(number + word, Passage::Moved(next));
            next += 1;
        }
    }
    link
}
