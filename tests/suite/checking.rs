//! `shoal run` and `shoal check`, and what the interpreter knows of a result.

use shoal_components::ReadIr;
use shoal_components::job::{Job, Options, Source};
use shoal_properties::route::Route;
use shoal_systems::reference::environment::seeded::Recipe;
use shoal_systems::reference::interpreter;
use shoal_targets::{Target, Worker};

use crate::support::{Folder, example, repository_file, repository_path};

const FLOAT_BUFFER: &str = "ptr<StorageBuffer, struct !block { [f32, stride 4] }>";

/// Two subgroups. `body` has the invocation's number `%i`, its inputs `%x` and `%y`, and its output `%place`.
fn kernel(body: &str) -> String {
    format!(
        "shoal-ir 1 compute
        workgroup 128 1 1
        %in: {FLOAT_BUFFER} = variable !binding(0)
        %out: {FLOAT_BUFFER} = variable !binding(1)
        %shared: ptr<Workgroup, [f32; 128]> = variable
        %id: ptr<Input, u32> = variable !builtin(LocalInvocationIndex)
        function @main {{
          register %local: f32
          %i = load %id
          %opposite = xor %i, 127u
          %x_place = access_chain %in, 0u, %i
          %y_place = access_chain %in, 0u, %opposite
          %x = load %x_place
          %y = load %y_place
          %place = access_chain %out, 0u, %i
          {}
          return
        }}",
        body.replace("; ", "\n")
    )
}

/// How the second body's result differs from the first's.
fn difference(reference: &str, candidate: &str) -> Option<String> {
    let job = |body| Job { source: Source::Text(kernel(body).into()), ..Job::default() };
    let mut worker = Worker::new(Target::IR, &Options::default());
    let observe = |ir: &ReadIr, _: &_| {
        let launch = Recipe { is_small: true, ..Recipe::new(1, 0) }.launch(ir);
        (interpreter::observe(ir, &launch).1.unwrap(), launch)
    };
    let (observation, launch) = worker.inspect(&job(reference), observe).unwrap();
    assert!(observation.evidence().is_conclusive());
    let effects = worker.inspect(&job(candidate), |ir, _| interpreter::run(ir, &launch)).unwrap();
    observation.difference(&effects.unwrap()).map(|difference| difference.to_string())
}

#[test]
fn permitted_rewrites_agree() {
    let pairs = [
        ("%p = fmul %x, %y; %r = fadd %p, %x", "%r = fma %x, %y, %x"),
        ("%p = fmul %x, 0.3; %r = fmul %p, 0.7", "%r = fmul %x, 0.21"),
        ("%r = fdiv %x, %y", "%p = fdiv 1.0, %y; %r = fmul %x, %p"),
        ("%r = fmul %x, 0.0", "%r = copy 0.0"),
        (
            "%p = fdiv %x, 3.0; %r = mix %p, %y, 1.0",
            "%p = fmul %x, 0.33333334; %d = fsub %y, %p; %r = fadd %p, %d",
        ),
        // The product of the matrices is exactly the identity.
        (
            "%a: f32x2x2 = construct f32x2(1.0, 1.0), f32x2(0.0, 1.0); %b: f32x2x2 = construct f32x2(1.0, -1.0), f32x2(0.0, 1.0)
            %m: f32x2x2 = matrix_times_matrix %a, %b; %v: f32x2 = construct %x, %y
            %w: f32x2 = vector_times_matrix %v, %m; %r: f32 = extract %w, 0",
            "%s = fadd %x, %y; %r = fsub %s, %y",
        ),
        // A root of what is zero only within its error may be far from zero.
        (
            "%p = fmul %x, 0.3; %d = fsub %p, %p; %q = pow %d, 0.4; %c = ult %i, 5u; %r = select %c, %q, %y",
            "%c = ult %i, 5u; %r = select %c, 0.001, %y",
        ),
        // Both compare equal numbers that are rounded differently.
        ("%p = fmul %x, 3.0; %q = fdiv %p, 3.0; %c = flt %q, %x; %r = select %c, %q, %x", "%r = copy %x"),
    ];
    for (reference, candidate) in pairs {
        let [reference, candidate] = [reference, candidate].map(|body| format!("{body}; store %place, %r"));
        assert_eq!(difference(&reference, &candidate), None, "{reference}");
    }
}

#[test]
fn wrong_rewrites_show() {
    let pairs = [
        ("%n = fneg %y; %p = fmul %n, 0.001; %r = fadd %x, %p", "%p = fmul %y, 0.001; %r = fadd %x, %p"),
        ("%r = fmul %x, 0.3", "%r = fmul %x, 0.300001"),
        ("%p = fmul %x, %y !precise; %r = fadd %p, %x !precise", "%r = fma %x, %y, %x"),
        ("%r = fmul %x, 0.0 !strict", "%r = copy 0.0"),
        ("%c = flt %x, %y; %r = select %c, %x, %y", "%r = fmax %x, %y"),
        ("%r = copy %x", "%r = copy %x; %extra = access_chain %out, 0u, 500u; store %extra, 1.0"),
    ];
    for (reference, candidate) in pairs {
        let [reference, candidate] = [reference, candidate].map(|body| format!("{body}; store %place, %r"));
        let difference = difference(&reference, &candidate).unwrap_or_else(|| panic!("{candidate} passed"));
        assert!(difference.contains("of set 0 binding 1 is "), "{difference}");
    }
}

fn checked(body: &str, exit_code: i32) -> serde_json::Value {
    let folder = Folder::new();
    folder.write("shader.sir", kernel(body));
    serde_json::from_str(&folder.shoal("check shader.sir --json", exit_code).stdout).unwrap()
}

const EXCHANGE: [&str; 2] = [
    "%own = access_chain %shared, %i; store %own, %x",
    "%other = access_chain %shared, %opposite; %r = load %other; store %place, %r",
];

#[test]
fn a_shader_without_one_right_result_is_not_run() {
    let bodies = [
        ("%first = access_chain %out, 0u, 0u; store %first, %x", "race on a buffer"),
        ("store %y_place, %x", "race on a buffer"),
        (&EXCHANGE.join("; "), "race on shared memory"),
        (&EXCHANGE.join("; control_barrier 3u, 3u, 264u; "), "race on shared memory"),
        (
            "%r = fadd %x, %local; %c = ult %i, 5u; %s = select %c, %r, %y; store %place, %s",
            "an undefined value",
        ),
        (EXCHANGE[1], "an undefined value"),
        ("%q = udiv %i, 0u; %r: f32 = u_to_f %q; store %place, %r", "divides an integer by zero"),
        ("%r = sqrt -1.0; store %place, %r", "outside the range"),
        ("%r = fadd %x, %y", "writes nothing"),
    ];
    for (body, reason) in bodies {
        let results = checked(body, 2);
        assert_eq!((&results["matched"], &results["not_run"]), (&0.into(), &1.into()), "{body}");
        assert!(results["shaders"][0]["reason"].as_str().unwrap().contains(reason), "{body}: {results}");
    }
}

#[test]
fn a_run_that_compares_nothing_does_not_pass() {
    let folder = Folder::new();
    folder.write("idle.sir", kernel("%r = fadd %x, %y"));
    folder.write("mesh.spv", example("mesh.vert"));
    folder.shoal("check -q . --target gen9", 2).complains("nothing was compared");
    folder.write("copy.sir", kernel("store %place, %x"));
    folder.shoal("check . --target gen9", 0).reports("1 matched, 0 mismatched, 1 not run, 1 skipped");
}

#[test]
fn results_that_the_inputs_leave_open_raise_no_alarm() {
    let filled = format!("{}; control_barrier 2u, 2u, 264u", EXCHANGE[0]);
    let bits = "%bits: u32 = bitcast %x; %word = imul %bits, 2654435761u";
    let bodies = [
        format!(
            "{filled}; %far = fmul %x, 100.0; %n: i32 = f_to_s %far; %at = access_chain %shared, %n; %r = load %at"
        ),
        format!(
            "{filled}; %root = sqrt %x; %n: i32 = f_to_s %root; %at = access_chain %shared, %n; %r = load %at"
        ),
        format!(
            "{bits}; %pair: f32x2 = unpack_half2x16 %word; %swapped: f32x2 = shuffle %pair, %pair, 1, 0
            %packed: u32 = pack_half2x16 %swapped; %r: f32 = bitcast %packed"
        ),
        format!(
            "{bits}; %pair: f32x2 = unpack_half2x16 %word; %low: f32 = extract %pair, 0
            %wide: u32 = bitcast %low; %high = ushr %wide, 13u; %r: f32 = u_to_f %high"
        ),
        "%zero = fmul %x, 0.0; %pair: f32x2 = construct %zero, %y; %packed: u32 = pack_half2x16 %pair
        %packed_float: f32 = bitcast %packed; %c = ult %i, 32u; %r = select %c, %packed_float, %y"
            .into(),
        "%r = mix %x, %y, 0.25".into(),
        "%r: f32 = group_fadd 3u, 1, %x".into(),
        "%r: f32 = group_fmin 3u, 1, %x".into(),
    ];
    let folder = Folder::new();
    for (number, body) in bodies.iter().enumerate() {
        folder.write(&format!("{number}.sir"), kernel(&format!("{body}; store %place, %r")));
    }
    for target in Target::machines() {
        // The older chips lack the last two.
        let (exit_code, matched) = if Route::to(target, None).is_older() { (1, 6) } else { (0, 8) };
        folder
            .shoal(&format!("check . --target {target:?}"), exit_code)
            .reports(&format!("{matched} matched, 0 mismatched"));
    }
}

#[test]
fn a_buffer_and_an_image_on_one_binding_are_no_mismatch() {
    let shader = "shoal-ir 1 fragment
        %place: ptr<Uniform, struct !block { f32x2 !offset(0) }> = variable !binding(0)
        %texture: ptr<UniformConstant, sampled<image<f32, Dim2D>>> = variable !binding(IMAGE)
        %out: ptr<Output, f32x4> = variable !location(0)
        function @main {
          %member = access_chain %place, 0u
          %at = load %member
          %image = load %texture
          %colour: f32x4 = sample %image, %at
          store %out, %colour
          return
        }";
    let folder = Folder::new();
    folder.write("apart.sir", shader.replace("IMAGE", "1"));
    folder.write("shared.sir", shader.replace("IMAGE", "0"));
    folder
        .shoal("check .", 0)
        .reports("share binding 0 of set 0")
        .reports("1 matched, 0 mismatched, 1 not run");
}

#[test]
fn a_sparse_texel_buffer_reports_its_residency() {
    let shader = "shoal-ir 1 fragment
        %texels: ptr<UniformConstant, image<f32, DimBuffer>> = variable !binding(0)
        %out: ptr<Output, f32> = variable !location(0)
        function @main {
          %image = load %texels
          %both: struct { u32, f32x4 } = sparse_fetch %image, 3u
          %code: u32 = extract %both, 0
          %green: f32 = extract %both, 1, 1
          %is_resident: bool = texels_resident %code
          %result = select %is_resident, %green, 7.0
          store %out, %result
          return
        }";
    let folder = Folder::new();
    folder.write("shader.sir", shader);
    folder.shoal("check . --verify", 0).reports("1 matched");
}

#[test]
fn values_live_through_a_loop_of_very_many_blocks() {
    let steps: String = (0..400)
        .map(|step| {
            format!(
                "%bit{step} = and %i, {}u; %set{step} = ine %bit{step}, 0u; branch check{step}
                check{step}: !merge(next{step})
                branch_if %set{step}, arm{step}, next{step}
                arm{step}:
                %local = fadd %local, %early; store %place, %local; branch next{step}
                next{step}:\n",
                1 << (step % 7)
            )
        })
        .collect();
    // So many values that the allocator stops tracing each through the blocks.
    let each = |line: &dyn Fn(u32) -> String| (0..160).map(line).collect::<String>();
    let before = each(&|number| format!("%held{number} = fmax %x, {number}.5; "));
    let after = each(&|number| format!("%local = fadd %local, %held{number}; "));
    let body = format!(
        "{before} %turns = and %i, 1u; %early = fabs %x; %local = copy %y; branch start; start:; branch head
        head: !merge(exit) !continue(latch)
        %turn: u32 = phi 0u, start, %later, latch; %bias: f32 = u_to_f %turn; branch body; body:
        {steps} %local = fadd %local, %bias; branch latch
        latch:; %later = iadd %turn, 1u; %again = ult %turn, %turns; branch_if %again, head, exit
        exit:; {after} %r = fadd %local, %y; store %place, %r"
    );
    let folder = Folder::new();
    folder.write("shader.sir", kernel(&body));
    for target in Target::machines().map(|target| target.name()) {
        folder.shoal(&format!("check shader.sir --verify --target {target}"), 0).reports("1 matched");
    }
}

#[test]
fn a_barrier_ends_a_race() {
    assert_eq!(checked(&EXCHANGE.join("; control_barrier 2u, 2u, 264u; "), 0)["matched"], 1);
}

#[test]
fn an_endless_loop_stops() {
    let folder = Folder::new();
    let endless = "shoal-ir 1 vertex\nfunction @main {\nbranch head\nhead: !merge(exit) !continue(head)\nbranch head\nexit:\nreturn\n}";
    folder.write("vertex.sir", endless);
    folder.write("compute.sir", endless.replace("vertex", "compute"));
    folder.shoal("check vertex.sir", 2).reports("step limit").reports("0 matched, 0 mismatched, 1 not run");
    folder.shoal("run compute.sir --max-steps 1000", 1).complains("step limit");
}

#[test]
fn the_rarer_operations_match_on_each_target() {
    let folder = Folder::with_examples();
    for entry in std::fs::read_dir(repository_path("tests/interpreter")).unwrap().map(Result::unwrap) {
        folder.write(&format!("in/{}", entry.file_name().display()), std::fs::read(entry.path()).unwrap());
    }
    for flags in ["--target spirv", "--target gfx900 --seed 2", "--max-regs 32 --seed 3"] {
        folder.shoal(&format!("check in {flags}"), 0).reports("12 matched, 0 mismatched, 0 not run");
    }
}

#[test]
fn only_picks_one_shader_of_an_archive() {
    let folder = Folder::new();
    folder.write("example.foz", repository_file("examples/example.foz"));
    let name = &folder.statistics("compile example.foz", 0)[1]["name"];
    folder.shoal(&format!("check example.foz --only {name}"), 0).reports("1 matched, 0 mismatched");
    folder.shoal("check example.foz --only nothing", 2).complains("no usable input");
}

#[test]
fn run_saves_what_the_shader_wrote_and_changes_no_input() {
    let folder = Folder::new();
    folder.write("case.spv", repository_file("tests/cases/ssa_loops.spv"));
    folder.write("source.bin", repository_file("tests/cases/source.bin"));
    folder.write("zero.bin", [0; 32768]);
    folder.shoal("compile case.spv -o out", 0);
    let compiled = Target::all().map(|target| format!("case.spv --target {}", target.name()));
    for file in
        compiled.chain(["case.spv", "case.spv --target gfx900 --max-regs 24", "out/case.o"].map(String::from))
    {
        folder.write("result.bin", []);
        folder.shoal(
            &format!("run {file} --groups 2 --buffer 0=source.bin --buffer 0:1=zero.bin --save 1=result.bin"),
            0,
        );
        assert!(folder.read("result.bin") == repository_file("tests/cases/expected/ssa_loops.bin"), "{file}");
    }
    assert_eq!(folder.read("zero.bin"), [0; 32768]);
}

#[test]
fn run_names_what_is_wrong_with_its_arguments() {
    let folder = Folder::new();
    folder.write("copy.sir", kernel("store %place, %x"));
    folder.write("mesh.spv", example("mesh.vert"));
    folder.write("data", [0; 512]);
    folder.shoal("run copy.sir --buffer 0=data", 2).complains("set 0 binding 1, which no --buffer names");
    folder.shoal("run copy.sir --buffer 0=data --buffer 0=data", 2).complains("twice");
    folder.shoal("run copy.sir --buffer 0=data --save 3=out", 2).complains("--save names set 0 binding 3");
    folder.shoal("run copy.sir --buffer 0=absent", 2).complains("cannot read absent");
    folder.shoal("run copy.sir --groups 1,2,3,4", 2).complains("up to three numbers");
    folder.shoal("run mesh.spv", 2).complains("main (vertex)");
    folder.shoal("compile copy.sir -o out", 0);
    folder.shoal("run out/copy.sir.o --target spirv", 2).complains("only with --target gfx900");
    let mut object = folder.read("out/copy.sir.o");
    // The low byte of `e_flags` names the chip.
    object[48] = 0xff;
    folder.write("other.o", object);
    folder.shoal("run other.o", 2).complains("only for a chip that `shoal targets` lists");
}
