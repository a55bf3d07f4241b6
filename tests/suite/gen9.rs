//! Gen9 code at each SIMD width, and Intel's assembler as a judge of its encoding.

use std::process::Command;

use shoal_components::job::{Emit, Job, Options, Product};
use shoal_components::pipeline_state::{PipelineState, SpecValue};
use shoal_properties::generator::generate;
use shoal_properties::route::Route;
use shoal_properties::{Choices, agreement, spirv_job, to_words};
use shoal_systems::reference::environment::{Launch, Work};
use shoal_targets::{Target, Worker};

use crate::cases;
use crate::support::{Folder, column, repository_file};

const FEW_REGISTERS: Route = Route::to(Target::GEN9, Some(32));

/// A program of `tests/gen9`, whose first specialisation constants are its workgroup's size.
fn program(name: &str, size: &[u64]) -> Job {
    let specialization = (0..).zip(size).map(|(id, &side)| (id, SpecValue::Bits(side))).collect();
    let words = to_words(&repository_file(&format!("tests/gen9/{name}.spv")));
    Job { state: PipelineState { specialization, ..PipelineState::default() }.into(), ..spirv_job(&words) }
}

fn case(name: &str) -> Job {
    cases::all().into_iter().find(|case| case.name == name).unwrap().job()
}

#[test]
fn the_width_is_16_where_it_fits_and_otherwise_what_the_workgroup_allows() {
    let statistics = |route: Route, job: &Job| route.compile(job).unwrap().statistics;
    let roomy = statistics(Route::GEN9, &case("ssa_loops"));
    assert_eq!((roomy.simd_width, roomy.spilled_vgprs), (16, 0));
    let tight = statistics(FEW_REGISTERS, &case("spill_mixed_widths"));
    assert!(tight.simd_width == 8 && tight.spilled_vgprs > 0 && tight.vgprs <= 32, "{tight:?}");
    assert_eq!(statistics(FEW_REGISTERS, &program("subgroups", &[512, 1, 1])).simd_width, 16);
    assert_eq!(statistics(Route::GEN9, &program("subgroups", &[1024, 1, 1])).simd_width, 32);
}

#[test]
fn subgroups_and_local_ids_agree_with_the_interpreter_at_each_width() {
    let few = Route::to(Target::GEN9, Some(24));
    let runs = [(few, [12, 3, 1], 8), (Route::GEN9, [5, 4, 3], 16), (Route::GEN9, [100, 5, 2], 32)];
    for (route, size, width) in runs {
        let job = program("subgroups", &size);
        assert_eq!(route.subgroup_size(&job), Some(width));
        let launch =
            Launch { subgroup_size: Some(width), ..agreement::launch(Work::Compute([1; 3]), 1 << 18) };
        let [expected, found] =
            [Route::IR, route].map(|route| to_words(&route.run(&job, &launch).unwrap().memory.buffers[1]));
        let wrong = expected.iter().zip(&found).position(|(expected, found)| expected != found);
        assert_eq!(wrong.map(|at| (at / 64, at % 64, expected[at], found[at])), None, "SIMD{width}");
    }
}

#[test]
fn images_addresses_arrays_and_atomics_match_at_each_width() {
    let folder = Folder::new();
    for name in ["resources", "addresses", "atomics"] {
        folder.write(&format!("in/{name}.spv"), repository_file(&format!("tests/gen9/{name}.spv")));
    }
    for flags in ["--spec 0=20 --max-regs 32", "--spec 0=40", "--spec 0=900"] {
        folder.shoal(&format!("check in --target gen9 --verify {flags}"), 0).reports("3 matched");
    }
}

#[test]
fn a_barrier_that_a_thread_misses_is_no_mismatch() {
    let folder = Folder::new();
    let text = "shoal-ir 1 compute\nworkgroup 64 1 1\n%index: ptr<Input, u32> = variable !builtin(LocalInvocationIndex)
        function @main {\n%own = load %index\n%early = ult %own, 32u\nbranch_if %early, done, rest !merge(done)
        rest:\ncontrol_barrier 2u, 2u, 0u\nbranch done\ndone:\nreturn\n}";
    folder.write("early.sir", text);
    folder.shoal("check early.sir --target gen9", 2).reports("never reaches");
}

const TABLE_LOOKUP: &str = "shoal-ir 1 compute\nworkgroup 1 1 1
    type $0 = struct !block { [u32, stride 4] !offset(0) }
    %data: ptr<StorageBuffer, $0> = variable !set(1) !binding(3)
    %entries: [u32; 20] = composite ENTRIES
    %table: ptr<Private, [u32; 20]> = variable %entries
    function @main {
    %place: ptr<StorageBuffer, u32> = access_chain %data, 0u, 0u\n%index = load %place
    %entry: ptr<Private, u32> = access_chain %table, %index\n%found = load %entry
    store %place, %found\nreturn\n}";

#[test]
fn the_code_and_its_interface_run_from_disk_also_when_they_come_from_the_store() {
    let folder = Folder::new();
    let table: Vec<_> = (100..120).map(|entry| format!("{entry}u")).collect();
    folder.write("table.sir", TABLE_LOOKUP.replace("ENTRIES", &table.join(", ")));
    folder.write("index", 17u32.to_le_bytes());
    folder.shoal("compile table.sir --target gen9 --store results.db", 0);
    folder.shoal("compile table.sir --target gen9 --store results.db -o stored", 0).reports("store");
    folder.shoal("compile table.sir --target gen9 -o out", 0);
    assert_eq!(folder.tree("out").keys().collect::<Vec<_>>(), ["table.sir.bin", "table.sir.interface"]);
    assert_eq!(folder.tree("stored"), folder.tree("out"));

    let run = "run out/table.sir.bin --buffer 1:3=index --save 1:3=found";
    folder.shoal(run, 0);
    assert_eq!(to_words(&folder.read("found")), [117]);
    let interface = String::from_utf8(folder.read("out/table.sir.interface")).unwrap();
    folder.write("out/table.sir.interface", interface.replace("00000075", "0000002a"));
    folder.shoal(run, 0);
    assert_eq!(to_words(&folder.read("found")), [42]);

    folder.shoal("run out/table.sir.bin", 2).complains("set 1 binding 3");
    folder.shoal(&format!("{run} --target gfx900"), 2).complains("--target gen9");
    folder.shoal("compile table.sir --target gen9 -o out --stats out/table.sir.interface", 2);
    std::fs::remove_file(folder.path("out/table.sir.interface")).unwrap();
    folder.shoal(run, 2).complains("table.sir.interface");
}

#[test]
fn the_library_gives_the_interface_that_the_command_writes() {
    let folder = Folder::with_examples();
    folder.shoal("compile in/blur.comp.spv --target gen9 -o out", 0);
    let shader = shoal::Shader::new(&folder.read("in/blur.comp.spv"));
    let compile = |target| shoal::Compiler::new(shoal::Options::new(target)).compile(&shader).unwrap();
    let output = compile(shoal::Target::Gen9);
    assert_eq!(output.bytes(), folder.read("out/blur.comp.bin"));
    assert_eq!(output.interface().unwrap().as_bytes(), folder.read("out/blur.comp.interface"));
    assert_eq!(compile(shoal::Target::Gfx900).interface(), None);
}

#[test]
fn a_missing_feature_is_named() {
    assert_eq!(Route::GEN9.compile(&case("atomics")).unwrap_err().cause(), "64-bit atomics");
}

#[test]
fn other_stages_are_skipped() {
    let rows = Folder::with_examples().statistics("compile . --target gen9", 0);
    let outcomes: Vec<_> = column(&rows, "stage").into_iter().zip(column(&rows, "status")).collect();
    assert!(outcomes.contains(&("compute", "ok")) && outcomes.contains(&("fragment", "skipped")));
    assert!(
        outcomes.iter().all(|&(stage, status)| status == if stage == "compute" { "ok" } else { "skipped" })
    );
}

/// What iga prints. It must not warn. None if it is not installed.
fn iga(folder: &Folder, arguments: &[&str]) -> Option<String> {
    let Ok(output) =
        Command::new("iga64").current_dir(folder.path("")).args(["-p=9", "-Wall"]).args(arguments).output()
    else {
        assert!(std::env::var_os("SHOAL_REQUIRE_JUDGES").is_none(), "iga64 is not installed");
        eprintln!("skipped: iga64 is not installed");
        return None;
    };
    assert!(
        output.status.success() && output.stderr.is_empty(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    Some(String::from_utf8_lossy(&output.stdout).into())
}

fn products(jobs: &[Job], emit: Emit, max_registers: Option<u32>) -> Vec<Product> {
    let outcomes =
        Worker::new(Target::GEN9, &Options { emit, max_registers, ..Options::default() }).run(jobs);
    outcomes.into_iter().filter(|outcome| outcome.failure.is_none()).map(|outcome| outcome.product).collect()
}

#[test]
fn iga_assembles_our_text_to_our_bytes_and_names_each_message() {
    let mut jobs: Vec<_> = cases::all().iter().map(cases::Case::job).collect();
    jobs.extend((0..8).map(|seed| spirv_job(&generate(&Choices::from_seed(seed)))));
    jobs.extend(
        ["subgroups", "resources", "addresses", "atomics"]
            .into_iter()
            .flat_map(|name| [64, 1024].map(|size| program(name, &[size]))),
    );
    let (folder, mut descriptors) = (Folder::new(), std::collections::BTreeMap::new());
    for limit in [None, Some(32)] {
        let objects = products(&jobs, Emit::Object, limit);
        assert!(objects.len() > 30);
        for (object, text) in objects.iter().zip(products(&jobs, Emit::Assembly, limit)) {
            folder.write("ours.s", text.bytes);
            folder.write("ours.bin", &object.bytes);
            let Some(listing) = iga(&folder, &["-d", "ours.bin"]) else { return };
            iga(&folder, &["-a", "ours.s", "-o", "theirs.bin"]);
            let theirs = folder.read("theirs.bin");
            let differing =
                theirs.chunks(16).zip(object.bytes.chunks(16)).position(|(theirs, ours)| theirs != ours);
            assert_eq!((differing, theirs.len()), (None, object.bytes.len()));
            for (instruction, meaning) in listing.lines().filter_map(|line| line.split_once("// wr:")) {
                descriptors.insert(meaning.split_once("; ").unwrap().1.to_owned(), instruction.to_owned());
            }
        }
    }
    for expected in MESSAGES {
        assert!(
            descriptors.keys().any(|meaning| meaning.contains(expected)),
            "no {expected} in {descriptors:#?}"
        );
    }
}

/// As iga's descriptor decoder names them.
const MESSAGES: [&str; 20] = [
    "untyped surface read with xyzw",
    "untyped surface write with x",
    "untyped atomic",
    "byte gathering read",
    "byte scattering write",
    "hword scratch block read",
    "hword scratch block write",
    "global fence",
    "signal barrier",
    "end of thread",
    "typed surface read",
    "typed surface write",
    "typed atomic",
    "a64 untyped surface read",
    "a64 untyped surface write",
    "untyped a64 atomic",
    "sample res info",
    "gather4",
    "sample override LOD",
    "sample load",
];
