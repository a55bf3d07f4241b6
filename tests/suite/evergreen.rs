//! Evergreen's control flow, bundles, objects and refusals.

use shoal_components::job::Job;
use shoal_properties::route::Route;
use shoal_properties::{spirv_job, to_words};
use shoal_targets::Target;

use crate::cases;
use crate::support::{Folder, column, repository_file};

const SHADERS: [&str; 7] = [
    "evergreen/pressure",
    "evergreen/exits",
    "evergreen/memory",
    "evergreen/inputs",
    "graphics/kills.frag",
    "graphics/sampling.frag",
    "graphics/texels.frag",
];

/// One branch around a product, and one around a kill.
const BRANCHES: &str = "shoal-ir 1 fragment
    %input: ptr<Input, f32> = variable !location(0)\n%output: ptr<Output, f32> = variable !location(0)
    function @main {\nfirst:\n%x = load %input\n%positive = fgt %x, 0.0\nbranch_if %positive, then, joined !merge(joined)
    then:\n%root = sqrt %x\nbranch joined\njoined:\n%y = phi %root, then, %x, first\n%large = fge %y, 9.0
    branch_if %large, killed, done !merge(done)\nkilled:\nkill\ndone:\nstore %output, %y\nreturn\n}";

fn case(name: &str) -> Job {
    cases::all().into_iter().find(|case| case.name == name).unwrap().job()
}

#[test]
fn exits_memory_inputs_and_images_match() {
    let folder = Folder::new();
    for name in SHADERS {
        folder.write(&format!("in/{name}.spv"), repository_file(&format!("tests/{name}.spv")));
    }
    for flags in ["", "--max-regs 24 --skip-pass select-conversion --skip-pass schedule"] {
        folder.shoal(&format!("check in --target evergreen --verify {flags}"), 0).reports("7 matched");
    }
}

#[test]
fn select_conversion_leaves_one_select_and_one_conditional_kill() {
    let folder = Folder::new();
    folder.write("branches.sir", BRANCHES);
    let compile = |flags: &str| {
        let rows = folder
            .statistics(&format!("compile branches.sir --target evergreen --emit asm -o out {flags}"), 0);
        let figures = ["clauses", "stack_depth"].map(|name| column(&rows, name)[0].parse::<u32>().unwrap());
        (figures, String::from_utf8(folder.read("out/branches.sir.s")).unwrap())
    };
    let (figures, assembly) = compile("");
    assert_eq!(figures, [1, 0]);
    assert!(
        assembly.contains(" CNDGT ") && assembly.contains(" KILLGE ") && !assembly.contains("JUMP"),
        "{assembly}"
    );
    let ([clauses, depth], assembly) = compile("--skip-pass select-conversion");
    assert!(clauses > 3 && depth == 1 && assembly.contains(" PRED_SETGT "), "{assembly}");
    assert_eq!(column(&folder.statistics("compile branches.sir", 0), "bundles"), [""]);
}

#[test]
fn bundles_are_well_filled_and_few_registers_spill() {
    let job = spirv_job(&to_words(&repository_file("tests/evergreen/pressure.spv")));
    let [roomy, tight] = [None, Some(32)]
        .map(|registers| Route::to(Target::EVERGREEN, registers).compile(&job).unwrap().statistics);
    assert!(roomy.slots_filled > 3 * roomy.bundles && roomy.spilled_vgprs == 0, "{roomy:?}");
    assert!(tight.spilled_vgprs > 0 && tight.scratch_bytes > 0 && tight.vgprs <= 32, "{tight:?}");
}

#[test]
fn an_object_runs_from_its_files() {
    let folder = Folder::new();
    folder.write("case.spv", repository_file("tests/cases/indirect_per_lane.spv"));
    folder.write("source.bin", repository_file("tests/cases/source.bin"));
    folder.write("zero.bin", [0; 32_768]);
    folder.shoal("compile case.spv --target evergreen -o out", 0);
    folder.shoal(
        "run out/case.bin --groups 2 --buffer 0=source.bin --buffer 1=zero.bin --save 1=result.bin",
        0,
    );
    assert!(folder.read("result.bin") == repository_file("tests/cases/expected/indirect_per_lane.bin"));
}

#[test]
fn what_the_chip_lacks_is_refused_by_name() {
    let refusals = [
        ("doubles", "64-bit types"),
        ("half_floats", "16-bit types"),
        ("subgroup_arithmetic", "subgroup operations"),
        ("atomics", "float atomics"),
    ];
    for (name, cause) in refusals {
        assert_eq!(Route::to(Target::EVERGREEN, None).compile(&case(name)).unwrap_err().cause(), cause);
    }
}
