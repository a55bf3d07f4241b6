//! The constants that a user sets, and a word on those that no shader has: most often a typing error.

use std::sync::atomic::{AtomicBool, Ordering};

use shoal_components::job::Source;
use shoal_components::pipeline_state::SpecValue;

use crate::output::console;

#[derive(Debug, Default)]
pub struct Overrides {
    values: Vec<(u32, SpecValue)>,
    /// By value: whether some shader has its constant.
    met: Vec<AtomicBool>,
}

impl Overrides {
    pub fn new(values: &[(u32, SpecValue)]) -> Self {
        Self { values: values.to_vec(), met: values.iter().map(|_| AtomicBool::new(false)).collect() }
    }

    pub fn values(&self) -> &[(u32, SpecValue)] {
        &self.values
    }

    pub fn meet(&self, source: &Source) {
        if let Source::Spirv(words) = source
            && self.unmet().next().is_some()
        {
            let ids = shoal_targets::spirv::constant_ids(words);
            let found =
                self.values.iter().zip(&self.met).filter(|((id, _), _)| ids.binary_search(id).is_ok());
            found.for_each(|(_, met)| met.store(true, Ordering::Relaxed));
        }
    }

    pub fn unmet(&self) -> impl Iterator<Item = u32> {
        let all = self.values.iter().zip(&self.met);
        all.filter(|(_, met)| !met.load(Ordering::Relaxed)).map(|((id, _), _)| *id)
    }

    /// For the end of a run.
    pub fn warn_of_unmet(&self) {
        for id in self.unmet() {
            console::warning(format_args!("--spec {id} changed nothing: no shader has that constant"));
        }
    }
}
