//! Runs a target's passes, by their names, on text of any phase.

use shoal_components::job::{Emit, Job, Options, Source};
use shoal_components::registers::RegisterUse;
use shoal_components::storage::{PerShader, Writes};
use shoal_components::target::TargetDescription;
use shoal_components::view::EditFlow;
use shoal_components::{Phase, Placement, Reconvergence, SpillSlot, text};
use shoal_systems::batch::BatchRunner;
use shoal_systems::pipeline::Pipeline;
use shoal_systems::verify;
use shoal_targets::Target;

#[derive(Clone)]
pub struct Setup {
    /// The machine target whose pipeline has the passes.
    pub target: Target,
    pub description: TargetDescription,
    pub options: Options,
    /// `none` stands for no pass, and only has the input checked.
    pub passes: Vec<String>,
}

impl Setup {
    /// It only parses and prints.
    pub fn new(target: Target, description: TargetDescription) -> Self {
        Self { target, description, options: Options::default(), passes: Vec::new() }
    }

    pub fn gives_assembly(&self) -> bool {
        self.passes.last().is_some_and(|last| last == "encode")
    }

    pub fn transform(&self, text: &str) -> Result<String, String> {
        self.transform_each(&[text]).remove(0)
    }

    pub fn transform_each(&self, texts: &[&str]) -> Vec<Result<String, String>> {
        let job = |&text: &&str| Job { source: Source::Text(text.into()), ..Job::default() };
        let setup = self.clone();
        let mut runner = BatchRunner::new(self.description.clone(), move || setup.pipeline());
        let outcomes = runner.run(&Vec::from_iter(texts.iter().map(job)));
        Vec::from_iter(outcomes.into_iter().map(|outcome| match outcome.failure {
            Some(failure) => Err(format!("{:?}: {failure}", failure.kind())),
            None => Ok(String::from_utf8(outcome.product.bytes).unwrap()),
        }))
    }

    fn pipeline(&self) -> Pipeline {
        let emit = if self.gives_assembly() { Emit::Assembly } else { Emit::Ir };
        let whole = || self.target.pipeline(&Options::default());
        let mut pipeline = whole().emptied(&Options { emit, verify: true, ..self.options.clone() });
        let is_input = !self.passes.is_empty();
        pipeline.required("parse", move |mut code: EditFlow, mut columns: MachineColumns| {
            code.each_shader(|ir, bump| {
                let job = ir.job;
                let Source::Text(source) = &job.source else { unreachable!("a file test is text") };
                let state = text::parse_any_phase(ir, source)?;
                let (usage, placements, slots, reconvergence) = &mut columns;
                *usage.of(ir) = state.usage;
                fill(placements.of(ir).rows, state.placements);
                fill(slots.of(ir).rows, state.slots);
                let waiting = |waits_from| Reconvergence { waits_from, ..Reconvergence::default() };
                fill(reconvergence.of(ir).rows, state.waits_from.into_iter().map(waiting));
                // As a reader checks it, which also puts its blocks in order.
                if is_input && ir.shader.phase != Phase::Machine { verify::input(ir, bump) } else { Ok(()) }
            });
        });
        for name in self.passes.iter().filter(|name| *name != "none") {
            pipeline
                .adopt_pass(whole(), name)
                .unwrap_or_else(|| panic!("{:?} has no pass {name}", self.target));
        }
        pipeline.emit_ir_here();
        pipeline
    }
}

type MachineColumns<'w, 's> = (
    PerShader<'w, 's, RegisterUse>,
    Writes<'w, 's, Placement>,
    Writes<'w, 's, SpillSlot>,
    Writes<'w, 's, Reconvergence>,
);

fn fill<T: Default>(rows: &mut [T], known: impl IntoIterator<Item = T>) {
    let mut known = known.into_iter();
    rows.fill_with(|| known.next().unwrap_or_default());
}
