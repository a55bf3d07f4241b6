//! Finds the first pass after which a shader's result differs.

use shoal_components::job::{Job, Options};
use shoal_components::{Phase, ReadIr};
use shoal_systems::pipeline::PassInfo;
use shoal_targets::Worker;

use super::search::Trial;
use super::{Checker, interpret};

impl Checker {
    /// Interprets the IR after one pass more each time, for as long as that is possible. Of the passes
    /// that are left, it names one without which the result is right, or else all of them.
    pub(super) fn blame(&mut self, job: &Job, trial: &Trial) -> String {
        let passes = self.compiler.passes().to_vec();
        let quiet = Options { dump_after: Vec::new(), ..self.options.clone() };
        let mut innocent = 0;
        for count in 1..passes.len() {
            let mut options = Options { pass_limit: Some(count), ..quiet.clone() };
            options.module.freeze_spec_constants = true;
            let mut worker = Worker::new(self.target, &options);
            if !worker
                .inspect(job, |ir, _| {
                    ir.shader.phase <= Phase::Scalar && !ir.shader.is_linearized && runs_the_right_entry(ir)
                })
                .unwrap_or(false)
            {
                break;
            }
            match interpret(&mut worker, job, &trial.launch, &trial.observation) {
                Ok(Ok(None)) => innocent = count,
                Ok(Ok(Some(_))) if innocent + 1 == count => return numbered(&passes, innocent),
                _ => break,
            }
        }
        let is_needed_for_fault = |pass: &&PassInfo| {
            let mut options = quiet.clone();
            options.skip_passes.push(pass.name.to_owned());
            Worker::new(self.target, &options).build(job, &mut String::new()).is_ok_and(|compiled| {
                compiled.subgroups().size == trial.launch.subgroup_size
                    && self.compare(&compiled, trial) == Ok(None)
            })
        };
        match (
            passes[innocent..].iter().filter(|pass| pass.optional).find(is_needed_for_fault),
            &passes[innocent..],
        ) {
            (Some(pass), _) => format!("{}, without which the result is right", pass.name),
            (None, [only]) => only.name.to_owned(),
            (None, _) => format!("{} or a later one", numbered(&passes, innocent)),
        }
    }
}

/// The IR of a whole module starts at its first entry point, which need not be the job's.
fn runs_the_right_entry(ir: &ReadIr) -> bool {
    ir.function_ids().filter(|&function| ir.functions[function].is_entry_point).count() == 1
}

/// A pass's name and, if it runs several times, which time this is.
fn numbered(passes: &[PassInfo], position: usize) -> String {
    let name = passes[position].name;
    let count = |passes: &[PassInfo]| passes.iter().filter(|pass| pass.name == name).count();
    match count(passes) {
        1 => name.to_owned(),
        total => format!("{name} (run {} of {total})", count(&passes[..=position])),
    }
}
