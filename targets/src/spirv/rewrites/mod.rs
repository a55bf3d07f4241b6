//! What spirv-opt's flags ask for beside optimising. These change what the IR does not hold, such as
//! bindings, capabilities and ids, so they work on a module's words.
//!
//! Needs: a module that the writer gave, which has sound types and no decoration groups.

mod bindings;
mod capabilities;
mod combined_samplers;
mod descriptors;
mod duplicates;
mod edit;
mod halves;
mod ids;
mod interface;
mod invalid_opcodes;
mod kills;
mod memory_model;
mod module;
mod operands;
mod qualifiers;
mod volatile;

use bumpalo::Bump;
use shoal_components::job::{Job, ModuleOptions, Options, Outcome, Product, Rewrite, Source, Step};
use shoal_components::{Failure, guard};
use shoal_systems::batch::BatchRunner;

use self::descriptors::Aggregates;
use self::edit::Edit;
use self::module::Module;
use super::measure::measure;
use super::{DESCRIPTION, module_words, pipeline, source_from_bytes};

/// Takes a module through [`Options::steps`].
pub struct Rewriter {
    steps: Vec<Step>,
    /// Reads and writes a module ahead of a rewrite that comes first.
    checker: Option<BatchRunner>,
}

impl Rewriter {
    pub fn new(options: &Options) -> Option<Self> {
        let steps = options.steps.clone();
        let checker = (*steps.first()? != Step::Pipeline).then(|| {
            let freeze_spec_constants = options.module.freeze_spec_constants;
            let module = ModuleOptions { keep_code: true, freeze_spec_constants, ..ModuleOptions::default() };
            let options = Options { module, steps: steps.clone(), ..Options::default() };
            BatchRunner::new(DESCRIPTION, move || pipeline(&options))
        });
        Some(Self { steps, checker })
    }

    pub fn run(&mut self, runner: &mut BatchRunner, job: &Job) -> Outcome {
        let first_runner = self.checker.as_mut().unwrap_or(runner);
        let mut outcome = first_runner.run(std::slice::from_ref(job)).remove(0);
        for &step in &self.steps[usize::from(self.checker.is_none())..] {
            if outcome.failure.is_none() {
                outcome.failure = take_step(step, runner, job, &mut outcome.product).err();
            }
        }
        match module_words(job).filter(|_| outcome.failure.is_none()) {
            Some(input) => measure(input, &mut outcome.product),
            None => (outcome.product.bytes, outcome.product.statistics) = Default::default(),
        }
        outcome
    }
}

fn take_step(step: Step, runner: &mut BatchRunner, job: &Job, product: &mut Product) -> Result<(), Failure> {
    let source = source_from_bytes(&product.bytes)?;
    if let (Step::Rewrite(rewrite), Source::Spirv(words)) = (step, &source) {
        return guard::confine(rewrite.flag(), || {
            apply(rewrite, words, product).map_err(|failure| {
                let named = Failure::new(failure.kind(), format!("{}: {}", rewrite.flag(), failure.cause()));
                failure.place().into_iter().fold(named, Failure::at)
            })
        });
    }
    let later = runner.run(&[Job { source, ..job.clone() }]).remove(0);
    product.bytes = later.product.bytes;
    product.warnings.extend(later.product.warnings);
    product.dumps += &later.product.dumps;
    later.failure.map_or(Ok(()), Err)
}

fn apply(rewrite: Rewrite, words: &[u32], product: &mut Product) -> Result<(), Failure> {
    let bump = Bump::new();
    let module = &Module::read(words, &bump)?;
    let mut edit = Edit::new(module);
    match rewrite {
        Rewrite::CanonicalizeIds => ids::canonicalize(module, &mut edit)?,
        Rewrite::CompactIds => ids::compact(module, &mut edit),
        Rewrite::ConvertRelaxedToHalf => halves::convert(module, &mut edit),
        // The writer has done it.
        Rewrite::FlattenDecorations => {}
        Rewrite::RemoveDuplicates => duplicates::remove(module, &mut edit),
        Rewrite::RemoveUnusedInterface => interface::list_used_variables(module, &mut edit),
        Rewrite::ReplaceInvalidOpcodes => invalid_opcodes::replace(module, &mut edit)?,
        Rewrite::ResolveBindingConflicts => bindings::resolve_conflicts(module, &mut edit)?,
        Rewrite::SplitCombinedSamplers => combined_samplers::split(module, &mut edit)?,
        Rewrite::SplitDescriptors => descriptors::split(module, &mut edit, Aggregates::All)?,
        Rewrite::SplitDescriptorArrays => descriptors::split(module, &mut edit, Aggregates::Arrays)?,
        Rewrite::SplitDescriptorStructs => descriptors::split(module, &mut edit, Aggregates::Structs)?,
        Rewrite::SpreadVolatile => volatile::spread(module, &mut edit)?,
        Rewrite::TrimCapabilities => capabilities::trim(module, &mut edit),
        Rewrite::UpgradeMemoryModel => memory_model::upgrade(module, &mut edit)?,
        Rewrite::WrapKills => kills::wrap(module, &mut edit),
    }
    product.warnings.append(&mut edit.warnings);
    let words = edit.finish()?;
    // Reading also finds a use of something that the rewrite removed.
    Module::read(&words, &bump)?;
    product.bytes = words.iter().flat_map(|word| word.to_le_bytes()).collect();
    Ok(())
}
