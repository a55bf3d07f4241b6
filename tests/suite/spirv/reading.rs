use shoal_components::job::{EntryPoint, Job, ModuleOptions};
use shoal_components::{FailureKind, Stage};
use shoal_properties::to_words;
use shoal_targets::Target;
use shoal_targets::spirv::assembler::assemble;
use spirv::Op;

use super::template::shader;
use super::{Module, fixture, job, read, run};

#[track_caller]
fn assert_has(text: &str, wanted: &str) {
    assert!(text.contains(wanted), "{wanted:?} is not in:\n{text}");
}

#[track_caller]
fn line_with<'t>(text: &'t str, wanted: &str) -> &'t str {
    text.lines().find(|line| line.contains(wanted)).unwrap_or_else(|| panic!("{wanted:?} is not in:\n{text}"))
}

#[track_caller]
fn assert_invalid(words: &[u32], cause: &str) {
    for target in [Target::IR, Target::SPIRV] {
        let failure = run(target, ModuleOptions::default(), job(words, &[])).failure.expect(cause);
        assert_eq!(failure.kind(), FailureKind::Invalid, "{failure}");
        assert_has(&failure.to_string(), cause);
    }
}

#[test]
fn a_void_variable_is_dropped_in_a_function_and_refused_outside() {
    let body = "%result = Variable %to_void Function; Store %out %1; Return";
    assert_eq!(
        Module::optimized(&shader("", "%to_void = TypePointer Function %void", body)).stored(),
        [Some(1)]
    );
    let global = "%to_void = TypePointer Private %void; %result = Variable %to_void Private";
    assert_invalid(&shader("", global, "Return"), "has the type void");
}

#[test]
fn a_switch_on_64_bits_compares_both_words() {
    let switch = |selector: &str| {
        let body = format!(
            "%wide = UConvert %u64 %x; SelectionMerge %done 0; Switch {selector} %done 5 0 %low 5 1 %high
            %low = Label; Store %out %1; Branch %done; %high = Label; Store %out %2; Branch %done
            %done = Label; Return"
        );
        Module::optimized(&shader("", "%big = Constant %u64 5 1", &body))
    };
    assert_eq!(switch("%big").stored(), [Some(2)]);
    let open = switch("%wide");
    let cases = &open.all(Op::Switch)[0][2..];
    assert_eq!([&cases[..2], &cases[3..5]], [[5, 0], [5, 1]]);
}

#[test]
fn cases_may_share_a_block_with_each_other_and_with_the_default() {
    let switch = |selector: &str| {
        let body = format!(
            "SelectionMerge %done 0; Switch {selector} %other 0 %shared 1 %shared 2 %other 3 %done
            %shared = Label; Branch %done; %other = Label; Branch %done
            %done = Label; %chosen = Phi %u32 %1 %shared %2 %other %3 %entry; Store %out %chosen; Return"
        );
        Module::optimized(&shader("", "%9 = Constant %u32 9", &body)).stored()
    };
    let results = ["%0", "%1", "%2", "%3", "%9", "%x"].map(|selector| switch(selector)[0]);
    assert_eq!(results, [Some(1), Some(1), Some(2), Some(3), Some(2), None]);
}

#[test]
fn a_loop_may_be_its_own_continue_target_with_a_conditional_back_edge() {
    let counted = |limit: &str| {
        let body = format!(
            "Branch %loop; %loop = Label; %i = Phi %u32 %0 %entry %next %loop; %sum = Phi %u32 %1 %entry %more %loop
            %more = IMul %u32 %sum %3; %next = IAdd %u32 %i %1; %again = ULessThan %bool %next {limit}
            LoopMerge %done %loop 1; BranchConditional %again %loop %done
            %done = Label; Store %out %more; Return"
        );
        Module::optimized(&shader("", "", &body))
    };
    assert_eq!(counted("%3").stored(), [Some(27)]);
    assert_eq!(counted("%x").count(Op::LoopMerge), 1);
}

#[test]
fn a_shuffle_may_leave_a_component_undefined() {
    let body = "%both = CompositeConstruct %pair %x %3; %mixed = VectorShuffle %pair %both %both 0xffffffff 1
        %last = CompositeExtract %u32 %mixed 1; Store %out %last; Return";
    assert_eq!(Module::optimized(&shader("", "", body)).stored(), [Some(3)]);
}

#[test]
fn a_constant_index_out_of_range_spares_other_variables() {
    let globals =
        "%two = TypeArray %u32 %2; %to_two = TypePointer Private %two; %to_own = TypePointer Private %u32
        %array = Variable %to_two Private; %beside = Variable %to_own Private %3";
    let body =
        "%past = AccessChain %to_own %array %2; Store %past %1; %kept = Load %u32 %beside; Store %out %kept
        Return";
    assert_eq!(Module::optimized(&shader("", globals, body)).stored(), [Some(3)]);
}

#[test]
fn a_big_endian_module_keeps_its_strings() {
    let folder = tempfile::tempdir().unwrap();
    let words = fixture("lighting.frag");
    let (input, output) = (folder.path().join("big.spv"), folder.path().join("out.spv"));
    std::fs::write(&input, words.iter().flat_map(|word| word.to_be_bytes()).collect::<Vec<_>>()).unwrap();
    let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_shoal"));
    assert!(command.args(["opt", "-q"]).arg(input).arg("-o").arg(&output).status().unwrap().success());
    let output = Module(to_words(&std::fs::read(output).unwrap()));
    assert!(output.named("unused_texture").is_some());
    assert_eq!(output.0, Module::optimized(&words).0);
}

#[test]
fn the_id_bound_is_checked_and_never_overflows() {
    let mut words = fixture("lighting.frag");
    words[3] = u32::MAX;
    assert_invalid(&words, "id bound is past the limit");
    words[3] = 20;
    assert_invalid(&words, "not below the id bound");
    words[3] = 4_194_303;
    assert!(Module::optimized(&words).0[3] < 1000);
}

#[test]
fn damage_is_named_with_its_place() {
    let cases = [
        ("%y = IAdd %u32 %x %nowhere; Return", "is not defined ahead of its use (at byte 0x"),
        ("%y = IAdd %u32 %x %u32; Return", "is not a value"),
        ("%y = IAdd %x %x %x; Return", "is not a type"),
        ("%x = IAdd %u32 %1 %1; Return", "defined twice"),
        ("%y = IAdd %u32 %x; Return", "OpIAdd has too few operands"),
        ("%y = IAdd %u32 %x %x %x; Return", "OpIAdd has too many operands"),
        ("%y = FAdd %f32 %x %x; Return", "fadd"),
        ("%y = ExtInst %u32 %glsl 38 %x; Return", "OpExtInst has too few operands"),
        ("%y = Load %u32 %out 2; Return", "OpLoad has too few operands"),
        ("Store %out %x", "no terminator"),
        ("Return; Return", "outside a block"),
        ("Branch %nowhere", "is never defined"),
        ("%type = TypeInt 16 0; Return", "OpTypeInt may not appear inside a block"),
        (
            "%y = FunctionCall %void %f; Return; FunctionEnd
            %f = Function %void 0 %action; %b = Label; %z = FunctionCall %void %f; Return",
            "calls itself",
        ),
    ];
    for (body, cause) in cases {
        assert_invalid(&shader("", "", body), cause);
    }
    let globals = [
        ("%wide = TypeVector %u32 5", "2 to 4 parts"),
        ("%empty = TypeArray %u32 %0", "at least 1"),
        ("%short = ConstantComposite %pair %1", "wrong number of parts"),
        ("%cut = Constant %u64 1", "does not fit its type"),
        ("%mixed = SpecConstantOp %u32 IAdd %1 %true", "iadd"),
    ];
    assert_invalid(&shader("Decorate %buffer Binding 1 2", "", "Return"), "wrong number of operands");
    assert_invalid(&shader("MemoryModel Logical GLSL450", "", "Return"), "one OpMemoryModel");
    assert_invalid(&shader(r#"EntryPoint GLCompute %main "again" %u32"#, "", "Return"), "interface");
    for (global, cause) in globals {
        assert_invalid(&shader("", global, "Return"), cause);
    }
}

#[test]
fn no_change_of_one_word_is_an_internal_error() {
    let words = fixture("invariant.vert");
    let changes = |at: usize| [0, words[at] ^ 1, words[at].wrapping_add(2), words[at] ^ 0x1_0000, u32::MAX];
    let changed = |at: usize, word: u32| job(&[&words[..at], &[word], &words[at + 1..]].concat(), &[]);
    let mut jobs: Vec<Job> =
        (0..words.len()).flat_map(|at| changes(at).map(|word| changed(at, word))).collect();
    jobs.extend((0..words.len()).map(|length| job(&words[..length], &[])));
    let mut worker = shoal_targets::Worker::new(Target::SPIRV, &Default::default());
    let failures = jobs.chunks(16).flat_map(|batch| worker.run(batch)).filter_map(|outcome| outcome.failure);
    let failures: Vec<_> = failures.collect();
    assert!(failures.len() > jobs.len() / 2);
    assert_eq!(failures.iter().find(|failure| failure.kind() == FailureKind::Internal), None);
}

#[test]
fn types_may_not_nest_without_end() {
    let nested = (1..300).map(|level| format!("%level{level} = TypeStruct %level{};", level - 1));
    let globals = format!("%level0 = TypeStruct %u32; {}", nested.collect::<String>());
    let failure =
        run(Target::IR, ModuleOptions::default(), job(&shader("", &globals, "Return"), &[])).failure;
    assert_has(&failure.unwrap().to_string(), "deeper than 255 levels");
}

#[test]
fn a_machine_target_reads_one_entry_point_and_what_it_reaches() {
    let words = assemble(
        r#"Capability Shader; MemoryModel Logical GLSL450
        EntryPoint Vertex %first "main" %attribute; EntryPoint Fragment %second "main" %colour
        ExecutionMode %second OriginUpperLeft; Decorate %attribute Location 3; Decorate %colour Location 5
        %void = TypeVoid; %action = TypeFunction %void; %f32 = TypeFloat 32; %half = Constant %f32 0x3f000000
        %in = TypePointer Input %f32; %out = TypePointer Output %f32
        %attribute = Variable %in Input; %colour = Variable %out Output
        %first = Function %void 0 %action; %a = Label; %x = Load %f32 %attribute; Return; FunctionEnd
        %second = Function %void 0 %action; %b = Label; %y = FunctionCall %void %paint; Return; FunctionEnd
        %paint = Function %void 0 %action; %c = Label; Store %colour %half; Return; FunctionEnd"#,
    );
    let entries = shoal_targets::spirv::entry_points(&words).unwrap();
    assert_eq!(entries.iter().map(|entry| entry.stage).collect::<Vec<_>>(), [Stage::Vertex, Stage::Fragment]);
    let text = read(&Job { entry: Some(entries[1].clone()), ..job(&words, &[]) });
    assert_has(&text, "store");
    assert!(!text.contains("load") && !text.contains("location(3)"), "{text}");
    assert_eq!(Module::optimized(&words).count(Op::EntryPoint), 2);

    let absent = Some(EntryPoint { name: "other".into(), stage: Stage::Vertex });
    let outcome = run(Target::IR, ModuleOptions::default(), Job { entry: absent, ..job(&words, &[]) });
    assert_has(&outcome.failure.unwrap().to_string(), "no vertex entry point \"other\"");
    let outcome = run(Target::GFX900, ModuleOptions::default(), job(&fixture("strips.geom"), &[]));
    assert_eq!((outcome.stage, outcome.failure.unwrap().kind()), (Stage::Geometry, FailureKind::Skipped));
}

#[test]
fn frozen_constants_decide_lengths_and_the_workgroup() {
    let words = shader(
        "Decorate %width SpecId 7; Decorate %size BuiltIn WorkgroupSize",
        "%width = SpecConstant %u32 2; %double = SpecConstantOp %u32 IMul %width %2; %triple = TypeVector %u32 3
        %size = SpecConstantComposite %triple %double %width %1; %row = TypeArray %u32 %double
        %to_row = TypePointer Workgroup %row; %shared = Variable %to_row Workgroup",
        "Return",
    );
    assert_has(&read(&job(&words, &[])), "workgroup 4 2 1");
    let text = read(&job(&words, &[(7, "3"), (7, "0x10")]));
    assert_has(&text, "workgroup 32 16 1");
    assert_has(&text, "[u32; 32]");
    let failure = run(Target::IR, ModuleOptions::default(), job(&words, &[(7, "-1")])).failure.unwrap();
    assert_has(&failure.to_string(), "constant 7 takes an unsigned integer of 32 bits, not \"-1\"");
}

#[test]
fn permissions_follow_decorations_modes_and_invariance() {
    let body = "%y = Bitcast %f32 %x; %sum = FAdd %f32 %y %y; %product = FMul %f32 %y %y; %rest = FSub %f32 %y %y; Return";
    let decorations = "Decorate %group NoContraction; %group = DecorationGroup; GroupDecorate %group %sum
        Decorate %product FPFastMathMode 1";
    let text = read(&job(&shader(decorations, "", body), &[]));
    assert_has(line_with(&text, "fadd"), "!precise");
    assert_has(line_with(&text, "fmul"), "!strict !no_nan");
    assert!(!line_with(&text, "fsub").contains('!'), "{text}");

    let mode = |bits| {
        read(&job(&shader(&format!("ExecutionMode %main SignedZeroInfNanPreserve {bits}"), "", body), &[]))
    };
    assert_has(line_with(&mode(32), "fsub"), "!strict !contract !reassociate");
    assert!(!line_with(&mode(16), "fsub").contains('!'));

    let text = read(&job(&fixture("invariant.vert"), &[]));
    assert_has(line_with(&text, "fadd"), "!strict");
    assert_has(line_with(&text, "vector_times_scalar"), "!strict");
    assert!(!line_with(&text, "fsub").contains('!'), "{text}");
}

#[test]
fn accesses_inherit_coherence_and_volatility() {
    let copy = "%next = AccessChain %to_word %buffer %0 %1; CopyMemory %next %out; Return";
    let text = |decorations| read(&job(&shader(decorations, "", copy), &[]));
    assert!(!line_with(&text(""), "store").contains('!'));
    assert_has(line_with(&text("MemberDecorate %block 0 Coherent"), "store"), "!coherent");
    assert_has(line_with(&text("Decorate %buffer Volatile"), "= load"), "!volatile");
    let volatile = Module::optimized(&shader("", "", "%y = Load %u32 %out 1; %z = Load %u32 %out 1; Return"));
    assert_eq!(volatile.count(Op::Load), 2);
}

#[test]
fn a_struct_may_be_stored_or_passed_as_its_twin() {
    let globals = "%one = TypeStruct %u32; %twin = TypeStruct %u32; %stranger = TypeStruct %f32
        %to_one = TypePointer Function %one; %to_twin = TypePointer Function %twin
        %step = TypeFunction %void %to_one";
    let program = |start: &str| {
        let body = format!(
            "%y = FunctionCall %void %outer; Return; FunctionEnd
            %outer = Function %void 0 %action; %a = Label; %home = Variable %to_twin Function
            %start = {start}; Store %home %start; %z = FunctionCall %void %inner %home
            %back = Load %twin %home; %last = CompositeExtract %u32 %back 0
            %result = AccessChain %to_word %buffer %0 %0; Store %result %last; Return; FunctionEnd
            %inner = Function %void 0 %step; %p = FunctionParameter %to_one; %b = Label; %old = Load %one %p
            %part = CompositeExtract %u32 %old 0; %more = IAdd %u32 %part %1
            %new = CompositeConstruct %one %more; Store %p %new; Return"
        );
        shader("", globals, &body)
    };
    let words = program("CompositeConstruct %one %2");
    assert_has(&read(&job(&words, &[])), "copy_logical");
    assert_eq!(Module::optimized(&words).stored(), [Some(3)]);
    assert_invalid(&program("Undef %stranger"), "stored or passed as one of another type");
}

#[test]
fn older_subgroup_instructions_are_modelled_for_machines() {
    let words = shader("", "", "%y = SubgroupFirstInvocationKHR %u32 %x; Store %out %y; Return");
    assert_has(&read(&job(&words, &[])), "broadcast_first 3u");
}

#[test]
fn a_scope_may_end_behind_a_terminator() {
    let words = assemble(
        r#"Capability Shader; Extension "SPV_KHR_non_semantic_info"
        %debug = ExtInstImport "NonSemantic.Shader.DebugInfo.100"; MemoryModel Logical GLSL450
        EntryPoint GLCompute %main "main"; ExecutionMode %main LocalSize 1 1 1
        %void = TypeVoid; %action = TypeFunction %void
        %main = Function %void 0 %action; %entry = Label; Return; %no_scope = ExtInst %void %debug 24; FunctionEnd"#,
    );
    assert_eq!(Module::optimized(&words).count(Op::Return), 1);
    assert_has(&read(&job(&words, &[])), "return");
}
