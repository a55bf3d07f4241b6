//! The compiler's work grows with a shader's size and no faster. These tests count, and never time.

use shoal_components::job::{Job, Options, Source};
use shoal_components::{FailureKind, Kind};
use shoal_properties::route::Route;
use shoal_properties::shapes::{SHAPES, Shape};
use shoal_properties::{agreement, text_job};
use shoal_systems::reference::environment::Work;
use shoal_targets::{Target, Worker};

use crate::support::{Folder, column};

/// The rows that a job has taken at the end of a worker's pipeline.
fn rows(worker: &mut Worker, job: &Job) -> usize {
    worker.inspect(job, |ir, _| Kind::ALL.map(|kind| ir.count(kind)).iter().sum()).unwrap()
}

#[test]
fn three_times_the_shader_takes_about_three_times_the_rows() {
    for target in Target::all() {
        let mut worker = Worker::new(target, &Options::default());
        for shape in SHAPES
            .iter()
            .filter(|shape| !Route::to(target, None).lacks(&shape.jobs(3 * shape.size, target)[0]))
        {
            let [small, large] = [shape.size, 3 * shape.size]
                .map(|size| shape.jobs(size, target).iter().map(|job| rows(&mut worker, job)).sum::<usize>());
            // Evergreen has so many channels that a shape may spill only at the larger size.
            let most = if target == Target::EVERGREEN { 5 } else { 4 };
            assert!(large < most * small, "{} on {target:?}: {small} rows, then {large}", shape.name);
        }
    }
}

#[test]
fn passes_take_scratch_memory_in_proportion_to_the_functions() {
    let [small, large] = [200, 1600].map(|size| {
        let job = Shape::named("entry points").jobs(size, Target::SPIRV).remove(0);
        // The arena keeps its largest chunk from pass to pass.
        Worker::new(Target::SPIRV, &Options::default())
            .inspect(&job, |_, bump| bump.allocated_bytes())
            .unwrap()
    });
    // An arena doubles, so it may hold twice what was asked for.
    assert!(large <= 2 * 9 * small, "{small} bytes, then {large}");
}

#[test]
fn what_is_too_large_for_the_exact_methods_still_computes_the_same() {
    let launch = agreement::launch(Work::Compute([1; 3]), 1 << 18);
    let result = |route: Route, job: &Job| route.run(job, &launch).unwrap().memory.buffers;
    let names = [
        "constant cases",
        "fall-through cases",
        "variables in cases",
        "variables in fall-through cases",
        "shift register",
        "per-lane indexings",
        "functions",
    ];
    for shape in names.map(Shape::named) {
        let job = shape.jobs(shape.size, Target::IR).remove(0);
        let expected = result(Route::IR, &job);
        assert!(expected != launch.memory.buffers, "{} writes nothing", shape.name);
        for route in Route::plain() {
            assert!(result(route, &job) == expected, "{} on {route}", shape.name);
        }
    }
}

#[test]
fn an_entry_point_of_many_compiles_as_one_of_few_does_in_any_order() {
    let shape = Shape::named("entry points");
    for target in Target::machines() {
        let mut worker = Worker::new(target, &Options::default());
        let (few, mut many) = (worker.run(&shape.jobs(10, target)), shape.jobs(40, target));
        assert!(few.iter().all(|outcome| outcome.failure.is_none()) && few[8] != few[9]);
        many.reverse();
        assert!(worker.run(&many).iter().rev().take(10).eq(&few));
    }
}

#[test]
fn damage_in_a_module_of_many_entry_points_is_found_where_it_is() {
    let mut jobs = Shape::named("entry points").jobs(40, Target::GFX900);
    let Source::Spirv(words) = &jobs[0].source else { unreachable!() };
    let (cut, end) = (Source::Spirv(words[..words.len() - 1].into()), 4 * (words.len() - 1));
    jobs.iter_mut().for_each(|job| job.source = cut.clone());
    for outcome in Worker::new(Target::GFX900, &Options::default()).run(&jobs) {
        let expected = format!("the module ends inside a function (at byte {end:#x})");
        assert_eq!(outcome.failure.unwrap().to_string(), expected);
    }
}

const HEAD: &str = "shoal-ir 1 compute\nworkgroup 64 1 1
    %data: ptr<StorageBuffer, struct !block { [u32, stride 4] !offset(0) }> = variable !binding(0)
    %index: ptr<Input, u32> = variable !builtin(LocalInvocationIndex)
    function @main {\n";

/// `step` is repeated with each number in place of `#`, and the next in place of `+`.
fn repeated(step: &str, count: u32) -> String {
    let numbered =
        |number: u32| step.replace('#', &number.to_string()).replace('+', &(number + 1).to_string());
    (0..count).map(numbered).collect::<Vec<_>>().join("\n")
}

#[test]
fn a_small_module_that_grows_huge_is_refused_and_the_others_go_on() {
    let folder = Folder::with_examples();
    let step = "%a# = load %array !volatile\nstore %array, %a# !volatile";
    let array = "%array: ptr<Function, [u32; 30000]> = variable";
    folder.write("in/huge.sir", format!("{HEAD}{array}\n{}\nreturn\n}}", repeated(step, 12)));
    let rows = folder.statistics("compile in -j1", 1);
    assert_eq!(column(&rows, "status"), ["ok", "unsupported", "ok", "ok", "ok"]);
    assert!(rows[1]["message"].starts_with("the shader grows past the limit on "), "{:?}", rows[1]);
}

#[test]
fn inserts_into_a_large_composite_are_bounded() {
    let inserts = repeated("%a+ = insert %lane, %a#, #", 300);
    let text = format!(
        "{HEAD}%array: ptr<Function, [u32; 60000]> = variable\n%lane = load %index
        %a0 = copy [u32; 60000](null)\n{inserts}\nstore %array, %a300 !volatile\nreturn\n}}"
    );
    let failure = Route::GFX900.compile(&text_job(&text)).unwrap_err();
    assert_eq!(failure.cause(), "composites of more than 16777216 scalars in all");
}

#[test]
fn too_many_live_booleans_are_named_as_the_cause() {
    let tests = repeated(
        "%p# = access_chain %data, 0u, #u\n%x# = load %p# !volatile\nregister %b#: bool = false\n%b# = ult %lane, %x#",
        1200,
    );
    let (turn, uses) = (
        repeated("%b# = logical_ne %b#, %b+", 1199),
        repeated("%s# = select %b#, %lane, 7u\nstore %p0, %s# !volatile", 1200),
    );
    let text = format!(
        "{HEAD}%lane = load %index\n{tests}\nbranch top\ntop: !merge(done) !continue(top)\n{turn}
        %flag = load %p0 !volatile\n%again = ult %flag, 9u\nbranch_if %again, top, done\ndone:\n{uses}\nreturn\n}}"
    );
    let failure = Route::to(Target::GFX900, Some(24)).compile(&text_job(&text)).unwrap_err();
    assert_eq!(failure.kind(), FailureKind::Unsupported, "{failure}");
    assert_eq!(failure.cause(), "more live scalar values and Booleans than the vector registers can hold");
}

#[test]
fn a_number_among_the_descriptors_is_refused_and_never_taken_for_a_handle() {
    let head =
        HEAD.replace("function", "%loose: ptr<UniformConstant, u32> = variable !location(0)\nfunction");
    let text = format!(
        "{head}%number = load %loose\n%place = access_chain %data, 0u, 0u\nstore %place, %number\nreturn\n}}"
    );
    for route in Target::machines().map(|target| Route::to(target, None)) {
        let failure = route.compile(&text_job(&text)).unwrap_err();
        assert_eq!(failure.cause(), "a uniform outside a block that is no image or sampler");
    }
}
