//! Each program in `tests/cases` gives its expected results on every route.

mod subgroups;

use std::path::PathBuf;

use shoal_components::job::Job;
use shoal_components::pipeline_state::{PipelineState, SpecValue};
use shoal_properties::agreement::{self, SOURCE};
use shoal_properties::route::Route;
use shoal_properties::{spirv_job, to_words};
use shoal_systems::reference::environment::{BufferId, Launch, Slot, Work};
use shoal_targets::Target;

use crate::support::{repository_file, repository_path};

const LANES: usize = 128;
const WORDS_PER_LANE: usize = 64;
const PUSH_CONSTANT_BYTES: usize = 128;

pub struct Case {
    pub name: String,
    pub words: Vec<u32>,
    glsl: String,
}

pub fn all() -> Vec<Case> {
    let mut paths: Vec<_> = std::fs::read_dir(repository_path("tests/cases"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "comp"));
    paths.sort();
    let read = |path: PathBuf| Case {
        name: path.file_stem().unwrap().to_string_lossy().into(),
        words: to_words(&std::fs::read(path.with_extension("spv")).unwrap()),
        glsl: std::fs::read_to_string(path).unwrap(),
    };
    paths.into_iter().map(read).collect()
}

pub fn launch() -> Launch {
    let mut launch = agreement::launch(Work::Compute([2, 1, 1]), 4 * LANES * WORDS_PER_LANE);
    launch.buffers.insert(Slot { binding: 2, ..Slot::default() }, BufferId(0));
    launch.push_constants = SOURCE[SOURCE.len() - PUSH_CONSTANT_BYTES..].to_vec();
    launch
}

impl Case {
    fn directive(&self, name: &str) -> &str {
        self.glsl
            .lines()
            .find_map(|line| line.strip_prefix("// ")?.strip_prefix(name)?.strip_prefix(": "))
            .unwrap_or("")
    }

    pub fn job(&self) -> Job {
        let constant = |setting: &str| {
            let (id, value) = setting.split_once('=').unwrap();
            (id.parse().unwrap(), SpecValue::Text(value.into()))
        };
        let specialization = self.directive("specialize").split_whitespace().map(constant).collect();
        Job {
            state: PipelineState { specialization, ..PipelineState::default() }.into(),
            ..spirv_job(&self.words)
        }
    }

    /// It may compute with narrow or wide types.
    fn needs_newer_chip(&self) -> bool {
        self.glsl.contains("GL_EXT_shader_explicit_arithmetic_types")
    }

    fn expected(&self) -> Vec<u32> {
        let from_file = || to_words(&repository_file(&format!("tests/cases/expected/{}.bin", self.name)));
        subgroups::expected(&self.name).unwrap_or_else(from_file)
    }

    /// The first lane that is wrong in each word.
    fn mistakes(&self, found: &[u32]) -> Vec<String> {
        let (expected, is_near) = (self.expected(), self.directive("compare") == "near");
        assert_eq!(found.len(), expected.len());
        // Both results may be off by the bound, which follows the value.
        let is_close = |at: usize| {
            let [found, expected, bound] = [found[at], expected[at], expected[at | 1]].map(f32::from_bits);
            at % 2 == 1 || (found - expected).abs() <= 2.0 * bound
        };
        let is_wrong = |&at: &usize| found[at] != expected[at] && !(is_near && is_close(at));
        let show = |word: u32| if is_near { f32::from_bits(word).to_string() } else { format!("{word:#x}") };
        let first_wrong = |word| (word..found.len()).step_by(WORDS_PER_LANE).find(is_wrong);
        let describe = |at: usize| {
            let (lane, word) = (at / WORDS_PER_LANE, at % WORDS_PER_LANE);
            format!("word {word} of lane {lane} is {}, not {}", show(found[at]), show(expected[at]))
        };
        (0..WORDS_PER_LANE).filter_map(first_wrong).map(describe).collect()
    }
}

#[test]
fn every_case_gives_its_results_on_every_route() {
    let (cases, launch, mut failures) = (all(), launch(), Vec::new());
    assert!(cases.len() > 30);
    for case in cases {
        for route in [Route::IR].into_iter().chain(Route::compiled()) {
            // The subgroup cases are for 64 lanes, and Gen9 has no 64-bit atomics. `tests/gen9` does without.
            let is_narrow =
                subgroups::expected(&case.name).is_some() && route.subgroup_size(&case.job()).is_some();
            let is_lacking = case.needs_newer_chip() && route.lacks(&case.job());
            if is_narrow || is_lacking || route.target == Target::GEN9 && case.name == "atomics" {
                continue;
            }
            let effects = route.run(&case.job(), &launch);
            let mistakes = effects.map_or_else(
                |cause| vec![cause],
                |effects| case.mistakes(&to_words(&effects.memory.buffers[1])),
            );
            failures.extend(
                mistakes.iter().take(8).map(|mistake| format!("{} on {route}: {mistake}", case.name)),
            );
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
