//! Dumps of real machine code read back, and hold what the next pass needs.

use shoal_components::job::{Job, Options};
use shoal_properties::route::Route;
use shoal_properties::{spirv_job, to_words};
use shoal_targets::{Target, Worker};

use super::setup::Setup;
use crate::cases;
use crate::support::repository_file;

/// One whose choices depend on the order in which values were made, which the text does not keep.
const BREAKS_TIES_BY_HANDLE: &str = "allocate";
/// It keeps its findings beside the code, so it runs again ahead of each later pass.
const LAYOUT: &str = "choose-width";

fn programs() -> Vec<(String, Job)> {
    let graphics =
        ["exports.vert", "interpolation.frag", "kills.frag", "sampling.frag", "descriptor_arrays.frag"];
    let read = |name| spirv_job(&to_words(&repository_file(&format!("tests/graphics/{name}.spv"))));
    let cases = cases::all().into_iter().map(|case| (case.name.clone(), case.job()));
    // Evergreen's registers have four channels, so no case makes it spill.
    let pressure = spirv_job(&to_words(&repository_file("tests/evergreen/pressure.spv")));
    cases
        .chain(graphics.map(|name| (name.into(), read(name))))
        .chain([("pressure".into(), pressure)])
        .collect()
}

fn machine_passes(target: Target) -> Vec<String> {
    let worker = Worker::new(target, &Options::default());
    let names = worker.passes().iter().map(|pass| pass.name.to_owned());
    names.skip_while(|name| name != "select-instructions").collect()
}

/// Each program that the target compiles, with the text after each of `options.dump_after`.
fn dumps(target: Target, options: &Options) -> Vec<(String, Vec<String>)> {
    let (names, jobs): (Vec<_>, Vec<_>) = programs().into_iter().unzip();
    let outcomes = names.into_iter().zip(Worker::new(target, options).run(&jobs));
    let text = |dump: &str| dump.split_once('\n').unwrap().1.strip_suffix('\n').unwrap().to_owned();
    let compiled = outcomes.filter(|(_, outcome)| outcome.failure.is_none());
    compiled
        .map(|(name, outcome)| (name, outcome.product.dumps.split("// after ").skip(1).map(text).collect()))
        .collect()
}

fn difference(expected: &str, found: Result<String, String>) -> Option<String> {
    let found = found.unwrap_or_else(|failure| failure);
    let mut lines = expected.lines().chain([""; 1]).zip(found.lines().chain([""; 1]));
    lines.find(|pair| pair.0 != pair.1).map(|(expected, found)| format!("`{expected}` became `{found}`"))
}

#[test]
fn each_dump_reads_back_and_the_next_pass_makes_the_next_dump_of_it() {
    let mut failures = Vec::new();
    for target in Target::machines() {
        let passes = machine_passes(target);
        let options = Options { max_registers: Some(32), dump_after: passes.clone(), ..Options::default() };
        let programs = dumps(target, &options);
        let least = if Route::to(target, None).is_older() { 15 } else { 30 };
        assert!(programs.len() > least && programs.iter().all(|(_, dumps)| dumps.len() == passes.len()));
        assert!(programs.iter().any(|(_, dumps)| dumps.concat().contains("\nslot 0:")), "nothing spills");
        let mut compare = |from: usize, to: usize, run: Vec<String>| {
            let (description, options) = (target.description(&options), options.clone());
            let options = Options { dump_after: Vec::new(), ..options };
            let setup = Setup { target, description, options, passes: run };
            let texts = Vec::from_iter(programs.iter().map(|(_, dumps)| &*dumps[from]));
            for ((name, dumps), found) in programs.iter().zip(setup.transform_each(&texts)) {
                let has_ties = setup.passes == [BREAKS_TIES_BY_HANDLE] && dumps[to].contains(":pinned");
                let place = format!("{name} on {target:?}, from {} to {}", passes[from], passes[to]);
                let fault = if has_ties { found.err() } else { difference(&dumps[to], found) };
                failures.extend(fault.map(|fault| format!("{place}: {fault}")));
            }
        };
        // The encoder changes no code.
        for at in 0..passes.len() - 1 {
            compare(at, at, Vec::new());
            if at > 0 {
                let layout = passes[..at].iter().filter(|name| *name == LAYOUT);
                compare(at - 1, at, layout.chain([&passes[at]]).cloned().collect());
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
