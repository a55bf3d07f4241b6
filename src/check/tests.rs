use shoal_components::job::{FloatRules, Job, Options, Source};
use shoal_systems::reference::environment::Latitude;
use shoal_targets::{Executable, Subgroups, Target};

use super::{Checker, Finding, search};

fn job(factor: &str) -> Job {
    let text = format!(
        "shoal-ir 1 fragment
        %in: ptr<Input, f32> = variable !location(0)
        %out: ptr<Output, f32> = variable !location(1)
        function @main {{
          %x = load %in
          %product = fmul %x, {factor}
          store %out, %product
          return
        }}"
    );
    Job { source: Source::Text(text.into()), ..Job::default() }
}

/// A source with the other sign stands for a compiler that goes wrong from its first pass on.
#[test]
fn a_mismatch_names_the_output_and_the_pass() {
    let (right, wrong) = (job("3.0"), job("-3.0"));
    let mut checker = Checker::new(Target::GFX900, &Options::default(), 1);
    let trial = checker
        .reader
        .inspect(&right, |ir, _| {
            search::search(ir, 1, Subgroups { size: Some(64), strict_barriers: false }, Latitude::Bounded)
        })
        .unwrap()
        .trials
        .remove(0);
    let mut compare = |job| {
        let compiled = checker.compiler.build(job, &mut String::new()).unwrap();
        checker.compare(&compiled, &trial).unwrap()
    };
    assert_eq!(compare(&right), None);
    assert!(compare(&wrong).unwrap().starts_with("location 1 component 0 of invocation "));
    assert_eq!(checker.blame(&wrong, &trial), "read");
}

/// `body` has the floats `%x` and `%y` and the parameters `%index` and `%count`, and gives the float `%r`.
fn kernel(body: &str) -> Job {
    // Filling these takes most of a launch's time.
    let lists = "%lists: ptr<StorageBuffer, [struct !block { [u32, stride 4] }; 4]> = variable !binding(2)";
    let lists = if body.contains("%lists") { lists } else { "" };
    let text = format!(
        "shoal-ir 1 compute
        workgroup 16 1 1
        %in: ptr<StorageBuffer, struct !block {{ [f32; 32, stride 4] }}> = variable !binding(0)
        %out: ptr<StorageBuffer, struct !block {{ [f32; 16, stride 4] }}> = variable !binding(1)
        {lists}
        %push: ptr<PushConstant, struct !block {{ u32 !offset(0), u32 !offset(4) }}> = variable
        %id: ptr<Input, u32> = variable !builtin(LocalInvocationIndex)
        function @main {{
          entry:
          %i = load %id; %j = iadd %i, 16u
          %x_place = access_chain %in, 0u, %i; %x = load %x_place
          %y_place = access_chain %in, 0u, %j; %y = load %y_place
          %index_place = access_chain %push, 0u; %index = load %index_place
          %count_place = access_chain %push, 1u; %count = load %count_place
          {body}
          %place = access_chain %out, 0u, %i; store %place, %r
          return
        }}"
    );
    let lines = text
        .lines()
        .map(|line| if line.contains("= variable") { line.into() } else { line.replace("; ", "\n") });
    Job { source: Source::Text(lines.collect::<Vec<String>>().join("\n").into()), ..Job::default() }
}

/// What `check` would find if the compiler had made the second body of the first.
fn finding(target: Target, floats: FloatRules, source: &str, rewritten: &str) -> Finding {
    let mut checker = Checker::new(target, &Options { floats, ..Options::default() }, 1);
    let compiled = match target.is_machine() {
        true => checker.compiler.build(&kernel(rewritten), &mut String::new()).unwrap(),
        false => Executable::Module(kernel(rewritten)),
    };
    checker.judge(&kernel(source), &compiled).unwrap()
}

#[track_caller]
fn assert_noticed(target: Target, source: &str, rewritten: &str, complaint: &str) {
    let unchanged = finding(target, FloatRules::Default, source, source);
    assert!(matches!(unchanged, Finding::Matched { .. }), "{target:?}, {source}: {unchanged:?}");
    let found = finding(target, FloatRules::Default, source, rewritten);
    let is_noticed =
        matches!(&found, Finding::Mismatched { difference, .. } if difference.contains(complaint));
    assert!(is_noticed, "{target:?}, {rewritten}: {found:?}");
}

#[test]
fn optimised_floats_keep_every_bit_unless_fast_math_is_asked_for() {
    let pairs = [
        ("%p = fmul %x, %y; %r = fadd %p, %x", "%r = fma %x, %y, %x"),
        ("%p = fmul %x, 0.3; %r = fmul %p, 0.7", "%r = fmul %x, 0.21"),
        ("%p = exp %x; %r = sin %p", "%q = fmul %x, 1.442695; %p = exp2 %q; %r = sin %p"),
        ("%r = fadd %x, 0.0", "%r = copy %x"),
        ("%p = fsub %x, %x; %r = fadd %p, %y", "%r = fadd %y, 0.0"),
        ("%c = fgt %x, 0.0; %r = select %c, %x, 0.0", "%r = fmax %x, 0.0"),
    ];
    for (source, rewritten) in pairs {
        assert_noticed(Target::SPIRV, source, rewritten, "of set 0 binding 1 is");
        let fast = finding(Target::SPIRV, FloatRules::Fast, source, rewritten);
        assert!(matches!(fast, Finding::Matched { .. }), "{rewritten}: {fast:?}");
    }
}

#[test]
fn a_select_keeps_a_nan_and_a_denormal() {
    for target in Target::all() {
        assert_noticed(
            target,
            "%c = flt %x, 1.0; %r = select %c, 1.0, %x",
            "%r = nmax %x, 1.0",
            "should be NaN",
        );
    }
    for target in [Target::SPIRV, Target::GFX900] {
        assert_noticed(target, "%c = flt %x, 1.0; %r = select %c, %x, 1.0", "%r = nmin %x, 1.0", "0.0 (0x");
    }
}

/// `work` gives `%v`, with and without a branch on `condition` around it.
fn guarded_and_not(condition: &str, work: &str) -> [String; 2] {
    let guarded = format!(
        "%c = {condition}; branch head; head: !merge(join); branch_if %c, arm, join
        arm:; {work}; branch join; join:; %r: f32 = phi %v, arm, %y, head"
    );
    [guarded, format!("%c = {condition}; {work}; %r = select %c, %v, %y")]
}

#[test]
fn work_that_leaves_its_guard_is_noticed() {
    let length = "%list = access_chain %lists, %index; %n: u32 = array_length %list, 0; %v: f32 = u_to_f %n";
    let cases = [
        ("ult %index, 4u", length, "past an array of descriptors"),
        (
            "ult %index, 2u",
            "%w: f32x2 = construct %x, %y; %v: f32 = extract_dynamic %w, %index",
            "past a vector",
        ),
        ("ine %count, 0u", "%q = udiv %i, %count; %v: f32 = u_to_f %q", "by zero"),
        ("ult %index, 32u", "%at = access_chain %in, 0u, %index; %v = load %at", "out of range"),
    ];
    for (condition, work, complaint) in cases {
        let [guarded, speculated] = guarded_and_not(condition, work);
        assert_noticed(Target::SPIRV, &guarded, &speculated, complaint);
    }
    let [guarded, speculated] = guarded_and_not("ult %index, 4u", length);
    assert_noticed(Target::GFX900, &guarded, &speculated, "s_load_dword");
}

#[test]
fn a_dropped_volatile_access_is_noticed() {
    assert_noticed(
        Target::SPIRV,
        "%unused = load %y_place !volatile; %r = copy %x",
        "%r = copy %x",
        "volatile",
    );
}

/// With nothing wrong, blame passes every pass that it can interpret, and then tries the machine's.
#[test]
fn blame_reaches_the_passes_on_machine_code() {
    let verdicts = [
        (Target::GFX900, "hoist-loads, without which the result is right"),
        (Target::GEN9, "linearize or a later one"),
    ];
    for (target, verdict) in verdicts {
        let (job, mut checker) = (kernel("%r = fadd %x, %y"), Checker::new(target, &Options::default(), 1));
        let subgroups = checker.compiler.build(&job, &mut String::new()).unwrap().subgroups();
        let found = checker.reader.inspect(&job, |ir, _| search::search(ir, 1, subgroups, Latitude::Bounded));
        assert_eq!(checker.blame(&job, &found.unwrap().trials[0]), verdict);
    }
}
