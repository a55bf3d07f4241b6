//! Tesla code: joins, each space and lookup, the operands' modifiers, and what the chip refuses.

use shoal_components::FailureKind;
use shoal_components::job::{Emit, Options};
use shoal_properties::route::Route;
use shoal_properties::text_job;
use shoal_targets::{Target, Worker};

use crate::support::{Folder, repository_file};

const PROGRAMS: [&str; 5] = ["joins.comp", "memory.comp", "sampling.frag", "inputs.frag", "samples.frag"];

/// `body` makes `%r` of `%x`, `%y` and `%i`.
fn fragment(body: &str) -> String {
    format!(
        "shoal-ir 1 fragment
        %in: ptr<Input, f32x2> = variable !location(0) !flat
        %number: ptr<Input, u32> = variable !location(1) !flat
        %out: ptr<Output, f32> = variable !location(0)
        function @main {{
        %pair = load %in; %x = extract %pair, 0; %y = extract %pair, 1; %i = load %number; {body}
        store %out, %r; return
        }}"
    )
    .replace("; ", "\n")
}

/// The instructions behind the inputs', without their registers.
fn instructions(body: &str) -> Vec<String> {
    let options = Options { emit: Emit::Assembly, ..Options::default() };
    let outcome = Worker::new(Target::TESLA, &options).run(&[text_job(&fragment(body))]).remove(0);
    assert_eq!(outcome.failure, None);
    let text = String::from_utf8(outcome.product.bytes).unwrap();
    let lines = text
        .lines()
        .filter(|line| line.starts_with(' ') && !line.contains("interp") && !line.contains("nop"));
    let is_kept = |word: &&str| !word.starts_with(['$', '#']) && !matches!(*word, "exit" | "rn");
    lines.map(|line| Vec::from_iter(line.split_whitespace().filter(is_kept)).join(" ")).collect()
}

#[test]
fn joins_spaces_lookups_and_inputs_match_with_many_registers_and_with_few() {
    let folder = Folder::new();
    for name in PROGRAMS {
        folder.write(&format!("in/{name}.spv"), repository_file(&format!("tests/tesla/{name}.spv")));
    }
    for flags in ["", "--max-regs 28 --seed 2 --skip-pass select-conversion"] {
        folder
            .shoal(&format!("check in --target tesla --verify {flags}"), 0)
            .reports("5 matched, 0 mismatched");
    }
}

#[test]
fn an_operand_takes_the_modifiers_that_its_slot_has() {
    let modified = "%size = fabs %x; %negated = fneg %size";
    assert_eq!(instructions(&format!("{modified}; %r = fmax %negated, %y")), ["max f32 neg abs"]);
    assert_eq!(
        instructions(&format!("{modified}; %r = fadd %negated, %y")),
        ["and b32 0x7fffffff", "add f32 neg"]
    );
}

#[test]
fn only_a_clamp_that_need_not_stop_a_nan_saturates() {
    assert_eq!(instructions("%sum = fadd %x, %y; %r = fclamp %sum, 0.0, 1.0"), ["add sat f32"]);
    let guarded =
        instructions("%sum = fadd %x, %y; %low = nmax %sum, 0.0 !strict; %r = nmin %low, 1.0 !strict");
    assert_eq!(guarded, ["add f32", "max f32 c0[0x0]", "min f32 c0[0x4]"]);
}

#[test]
fn a_product_takes_as_many_narrow_ones_as_its_factors_need() {
    let multiplies = |factor: &str| {
        let code = instructions(&format!("{factor}; %product = imul %f, %f; %r: f32 = bitcast %product"));
        code.iter().filter(|line| line.contains("mul")).count()
    };
    assert_eq!([multiplies("%f = copy %i"), multiplies("%f = ushr %i, 8u")], [3, 1]);
}

#[test]
fn a_short_arm_is_predicated_and_a_long_one_joined() {
    let arm = |steps: usize| {
        let work = "%r = fmul %r, %r; %r = fadd %r, %y; ".repeat(steps);
        let body = format!(
            "register %r: f32 = 0.0; %r = copy %x; %c = flt %x, %y; branch_if %c, arm, done !merge(done) !control(2)
            arm:; {work} branch done; done:"
        );
        instructions(&body).join("\n")
    };
    assert!(!arm(1).contains("bra") && !arm(1).contains("join"), "{}", arm(1));
    assert!(arm(9).contains("bra") && arm(9).contains("joinat"), "{}", arm(9));
}

#[test]
fn what_the_chip_lacks_is_named() {
    for (body, cause) in [
        ("%wide: f64 = fconvert %x; %root = sqrt %wide; %r: f32 = fconvert %root", "64-bit floats"),
        ("%half: f16 = fconvert %x; %root = fmul %half, %half; %r: f32 = fconvert %root", "16-bit floats"),
        ("%r: f32 = group_fadd 3u, 0, %x", "subgroup operations"),
        ("%r = fma %x, %y, %y !precise", "a fused multiply-add"),
    ] {
        let failure = Route::to(Target::TESLA, None).compile(&text_job(&fragment(body))).unwrap_err();
        assert_eq!((failure.kind(), failure.cause()), (FailureKind::Unsupported, cause));
    }
}

#[test]
fn compiled_code_runs_from_its_two_files() {
    let folder = Folder::new();
    folder.write("case.spv", repository_file("tests/cases/ssa_loops.spv"));
    folder.write("source.bin", repository_file("tests/cases/source.bin"));
    folder.write("zero.bin", [0; 32768]);
    folder.shoal("compile case.spv --target tesla -o out", 0);
    folder.shoal(
        "run out/case.bin --groups 2 --buffer 0=source.bin --buffer 1=zero.bin --save 1=result.bin",
        0,
    );
    assert!(folder.read("result.bin") == repository_file("tests/cases/expected/ssa_loops.bin"));
}
