//! Judges the interpreter: lavapipe, Mesa's CPU driver, runs the same module on the same inputs.
//!
//! It takes the repository's own modules, or those below the folder that `SHOAL_LAVAPIPE_SHADERS` names.

#![allow(unsafe_code)]

mod companions;
mod descriptors;
mod device;
mod passes;
mod scene;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use shoal_components::Stage;
use shoal_components::job::{Job, Options, Source};
use shoal_systems::reference::environment::seeded::Recipe;
use shoal_systems::reference::interpreter;
use shoal_targets::{Target, Worker};

use self::device::Lavapipe;
use self::scene::Scene;

/// How many launches of each shader are compared.
const LAUNCHES: usize = 2;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Outcome {
    Agreed,
    Disagreed,
    LeftOut(&'static str),
}

fn modules_below(folder: &Path) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter();
    let paths = entries.map(|entry| entry.unwrap().into_path());
    paths.filter(|path| path.extension().is_some_and(|extension| extension == "spv")).collect()
}

fn judge(lavapipe: &Lavapipe, reader: &mut Worker, job: &Job, words: &[u32], path: &Path) -> Outcome {
    let (entry, mut agreed) = (job.entry.as_ref().unwrap(), 0);
    for style in 0..Recipe::STYLE_COUNT {
        let observed = reader.inspect(job, |ir, _| {
            let scene = Scene::new(ir, Recipe::new(1, style).launch(ir), lavapipe.subgroup_size)?;
            let observation = interpreter::observe(ir, &scene.launch).1;
            Ok((scene, observation))
        });
        match observed.unwrap_or(Err("Shoal does not read it")) {
            Err(reason) => return Outcome::LeftOut(reason),
            Ok((scene, Ok(observation))) if observation.evidence().is_conclusive() => {
                let effects = passes::run(lavapipe, words, entry, &scene, &observation.effects.texels);
                if let Some(difference) = observation.difference(&effects) {
                    println!("{}, style {style}: on lavapipe, {difference}", path.display());
                    return Outcome::Disagreed;
                }
                agreed += 1;
            }
            Ok(_) => {}
        }
        if agreed == LAUNCHES {
            break;
        }
    }
    if agreed > 0 { Outcome::Agreed } else { Outcome::LeftOut("no launch has one right result") }
}

#[test]
fn the_interpreter_agrees_with_lavapipe() {
    let Some(lavapipe) = Lavapipe::open().filter(|_| companions::has_compiler()) else {
        assert!(std::env::var_os("SHOAL_REQUIRE_JUDGES").is_none(), "lavapipe or glslc is not installed");
        return eprintln!("skipped: lavapipe or glslc is not installed");
    };
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let chosen = std::env::var_os("SHOAL_LAVAPIPE_SHADERS").map(PathBuf::from);
    let folders = chosen.clone().map_or_else(
        || vec![root.join("examples/shaders"), root.join("tests/interpreter")],
        |folder| vec![folder],
    );
    let mut reader = Worker::new(Target::IR, &Options::default());
    let mut counts: BTreeMap<(Stage, Outcome), usize> = BTreeMap::new();
    for path in folders.iter().flat_map(|folder| modules_below(folder)) {
        let words: Arc<[u32]> = ash::util::read_spv(&mut std::fs::File::open(&path).unwrap()).unwrap().into();
        for entry in shoal_targets::spirv::entry_points(&words).unwrap_or_default() {
            let stage = entry.stage;
            if matches!(stage, Stage::Vertex | Stage::Fragment | Stage::Compute) {
                let job = Job { source: Source::Spirv(words.clone()), entry: Some(entry), ..Job::default() };
                *counts.entry((stage, judge(&lavapipe, &mut reader, &job, &words, &path))).or_default() += 1;
            }
        }
    }
    counts.iter().for_each(|((stage, outcome), count)| println!("{count:>6} {stage} {outcome:?}"));
    let stages_with = |wanted: Outcome| counts.keys().filter(|(_, outcome)| *outcome == wanted).count();
    assert_eq!(stages_with(Outcome::Disagreed), 0);
    assert!(stages_with(Outcome::Agreed) >= if chosen.is_some() { 1 } else { 3 });
}
