use shoal_components::FailureKind;
use shoal_components::job::ModuleOptions;
use shoal_properties::to_words;
use shoal_targets::Target;
use shoal_targets::spirv::assembler::{assemble, string_words};
use spirv::{Decoration, Op};

use super::template::shader;
use super::{Module, fixture, job, run};

const FIXTURES: &str =
    "alpha.rahit cull.task heap.frag invariant.vert lighting.frag lighting-debug.frag lighting-lines.frag
    lists.comp lists-debug.comp matrices.comp patches.tesc rays.rgen strips.geom";

fn options(change: impl FnOnce(&mut ModuleOptions)) -> ModuleOptions {
    let mut options = ModuleOptions::default();
    change(&mut options);
    options
}

fn stripped() -> ModuleOptions {
    options(|options| (options.strip_debug, options.strip_non_semantic) = (true, true))
}

#[test]
fn every_stage_and_extension_stays_valid_and_reads_back() {
    let everything = ModuleOptions {
        freeze_spec_constants: true,
        remove_unused_bindings: true,
        compact_ids: true,
        ..stripped()
    };
    for name in FIXTURES.split_whitespace() {
        let input = fixture(name);
        for options in [ModuleOptions::default(), options(|options| options.keep_code = true), everything] {
            let output = Module::optimized_with(&input, options, &[]);
            assert_eq!(output.0[1], input[1], "{name} keeps its version");
            assert_eq!(Module::optimized(&output.0).count(Op::EntryPoint), 1);
        }
    }
}

#[test]
fn what_programs_rely_on_stays_with_its_id() {
    let input = Module(fixture("lighting.frag"));
    let output = Module::optimized(&input.0);
    for name in ["main", "scene", "Light", "unused_texture", "unused_input", "NEVER_READ", "FOG"] {
        assert_eq!(output.named(name), Some(input.named(name).unwrap()), "{name}");
    }
    for decoration in [Decoration::Binding, Decoration::Location, Decoration::SpecId, Decoration::Flat] {
        let [mut before, mut after] = [&input, &output].map(|module| module.decorated(decoration));
        before.sort_unstable();
        after.sort_unstable();
        assert_eq!(before, after, "{decoration:?}");
    }
    assert!(output.all(Op::EntryPoint)[0].contains(&input.named("unused_input").unwrap()));
    assert_eq!(["total", "unused_private"].map(|name| output.named(name)), [None, None]);
    assert_eq!((output.count(Op::Function), output.count(Op::FunctionCall)), (1, 0));
}

#[test]
fn instructions_keep_their_decorations_and_constructs_their_hints() {
    let output = Module::optimized(&fixture("lighting.frag"));
    let sample = output.all(Op::ImageSampleImplicitLod)[0];
    assert!(output.decorated(Decoration::NonUniform).contains(&sample[2]));
    let has = |opcode, decoration| {
        output.all(opcode).iter().any(|words| output.decorated(decoration).contains(&words[1]))
    };
    assert!(has(Op::FMul, Decoration::RelaxedPrecision));
    assert!(has(Op::FMul, Decoration::NoContraction) && has(Op::FAdd, Decoration::NoContraction));
    let loop_controls: Vec<_> = output.all(Op::LoopMerge).iter().map(|words| words[2]).collect();
    assert_eq!(loop_controls, [spirv::LoopControl::UNROLL.bits(), spirv::LoopControl::DONT_UNROLL.bits(), 0]);
    assert!(
        output
            .all(Op::SelectionMerge)
            .iter()
            .any(|words| words[1] == spirv::SelectionControl::DONT_FLATTEN.bits())
    );
    assert_eq!(
        output.count(Op::Kill)
            + output.count(Op::TerminateInvocation)
            + output.count(Op::DemoteToHelperInvocation),
        2
    );

    let invariant = Module::optimized(&fixture("invariant.vert"));
    assert!(invariant.all(Op::MemberDecorate).iter().any(|words| words[2] == Decoration::Invariant as u32));
}

#[test]
fn a_struct_in_shared_memory_loses_the_members_that_nothing_addresses() {
    let members = |module: &Module, name| {
        let id = module.named(name).unwrap();
        let names = module.all(Op::MemberName).into_iter().filter(|words| words[0] == id);
        names.map(|words| words[1..].to_vec()).collect::<Vec<_>>()
    };
    let input = Module(fixture("lists.comp"));
    let output = Module::optimized(&input.0);
    assert_eq!(members(&output, "Tally"), [[vec![0], string_words("sum")].concat()]);
    assert_eq!(members(&output, "Narrow"), members(&input, "Narrow"));
    assert_eq!(output.named("never_touched"), None);
    let debugged = Module::optimized(&fixture("lists-debug.comp"));
    assert_eq!(members(&debugged, "Tally"), members(&output, "Tally"));
}

#[test]
fn shared_variables_keep_their_order() {
    let globals = "%to_shared = TypePointer Workgroup %u32
        %first = Variable %to_shared Workgroup; %second = Variable %to_shared Workgroup";
    let body =
        "%y = Load %u32 %second; %z = Load %u32 %first; %rest = ISub %u32 %y %z; Store %out %rest; Return";
    let input = Module(shader("", globals, body));
    assert_eq!(Module::optimized(&input.0).all(Op::Variable), input.all(Op::Variable));
}

#[test]
fn a_function_that_asks_not_to_be_inlined_stays() {
    let body = "%y = FunctionCall %u32 %twice %x; Store %out %y; Return; FunctionEnd
        %twice = Function %u32 2 %unary; %p = FunctionParameter %u32; %b = Label; %q = IAdd %u32 %p %p; ReturnValue %q";
    let output = Module::optimized(&shader("", "%unary = TypeFunction %u32 %u32", body));
    assert_eq!(output.all(Op::Function).iter().map(|words| words[2]).collect::<Vec<_>>(), [0, 2]);
}

#[test]
fn lines_follow_their_instructions() {
    // The line of each dot product, which lies in an inlined function.
    fn lines(module: &Module) -> Vec<u32> {
        let (mut rest, mut line, mut lines) = (&module.0[5..], 0, Vec::new());
        while let Some(words) = rest.first().and_then(|first| rest.split_off(..(first >> 16) as usize)) {
            match Op::from_u32(words[0] & 0xffff) {
                Some(Op::Line) => line = words[2],
                Some(Op::Label) => line = 0,
                Some(Op::Dot) => lines.push(line),
                _ => {}
            }
        }
        lines
    }
    let input = Module(fixture("lighting-lines.frag"));
    assert_eq!(lines(&input).len(), 1);
    assert_eq!(lines(&Module::optimized(&input.0)), lines(&input));
}

#[test]
fn debug_information_costs_no_optimisation_and_can_be_stripped() {
    let plain = Module::optimized(&fixture("lighting.frag"));
    for name in ["lighting-debug.frag", "lighting-lines.frag"] {
        let output = Module::optimized(&fixture(name));
        assert_eq!(
            [Op::Load, Op::Store].map(|op| output.count(op)),
            [Op::Load, Op::Store].map(|op| plain.count(op))
        );
        let bare = Module::optimized_with(&fixture(name), stripped(), &[]);
        assert_eq!([Op::Name, Op::Line, Op::String, Op::Source].map(|op| bare.count(op)), [0; 4]);
        assert_eq!(bare.count(Op::ExtInstImport), 1);
    }
    let strip_alone = options(|options| (options.keep_code, options.strip_debug) = (true, true));
    let input = Module(fixture("lighting.frag"));
    let output = Module::optimized_with(&input.0, strip_alone, &[]);
    assert_eq!([output.count(Op::Name), output.count(Op::String)], [0, 1], "the format of a print stays");
    assert_eq!(
        [Op::Load, Op::FunctionCall].map(|op| output.count(op)),
        [Op::Load, Op::FunctionCall].map(|op| input.count(op))
    );
}

#[test]
fn unused_bindings_and_constants_go_on_request() {
    let trimmed = options(|options| {
        (options.remove_unused_bindings, options.remove_unused_spec_constants) = (true, true)
    });
    let output = Module::optimized_with(&fixture("lighting.frag"), trimmed, &[]);
    let is_kept = |name| output.named(name).is_some();
    assert_eq!(["unused_texture", "NEVER_READ", "textures", "FOG"].map(is_kept), [false, false, true, true]);
    let described = Module::optimized_with(&fixture("lighting-debug.frag"), trimmed, &[]);
    assert_eq!(["unused_texture", "textures"].map(|name| described.named(name).is_some()), [false, true]);
}

#[test]
fn a_specialisation_constant_is_open_until_it_is_frozen() {
    let words = shader(
        "Decorate %open SpecId 4",
        "%open = SpecConstant %u32 1; %derived = SpecConstantOp %u32 IAdd %open %2",
        "%y = IMul %u32 %derived %open; Store %out %y; Return",
    );
    let defaulted = Module::optimized_with(&words, ModuleOptions::default(), &[(4, "5")]);
    assert_eq!((defaulted.all(Op::SpecConstant)[0][2], defaulted.stored()), (5, vec![None]));
    let freeze = options(|options| options.freeze_spec_constants = true);
    assert_eq!(Module::optimized_with(&words, freeze, &[]).stored(), [Some(3)]);
    let frozen = Module::optimized_with(&words, freeze, &[(4, "5")]);
    assert_eq!((frozen.stored(), frozen.decorated(Decoration::SpecId)), (vec![Some(35)], vec![]));
}

#[test]
fn compact_ids_leave_no_gap() {
    let output = Module::optimized_with(
        &fixture("invariant.vert"),
        options(|options| options.compact_ids = true),
        &[],
    );
    let with_result = rspirv::grammar::INSTRUCTION_TABLE.iter().filter(|row| {
        row.operands.iter().any(|operand| operand.kind == rspirv::grammar::OperandKind::IdResult)
    });
    assert_eq!(with_result.map(|row| output.count(row.opcode)).sum::<usize>() + 1, output.0[3] as usize);
}

#[test]
fn a_conditional_kill_becomes_a_branch_again_in_any_block_of_a_loop() {
    for ending in ["Kill", "DemoteToHelperInvocation; Branch %rest"] {
        let words = assemble(&format!(
            r#"Capability Shader; Capability DemoteToHelperInvocation; Extension "SPV_EXT_demote_to_helper_invocation"
            MemoryModel Logical GLSL450; EntryPoint Fragment %main "main" %input; ExecutionMode %main OriginUpperLeft
            Decorate %input Location 0; %void = TypeVoid; %action = TypeFunction %void; %bool = TypeBool
            %f32 = TypeFloat 32; %in = TypePointer Input %f32; %input = Variable %in Input
            %one = Constant %f32 0x3f800000; %main = Function %void 0 %action; %entry = Label
            %x = Load %f32 %input; Branch %loop; %loop = Label; %y = Phi %f32 %x %entry %z %next
            LoopMerge %done %next 0; Branch %body; %body = Label; %low = FOrdLessThan %bool %y %one
            SelectionMerge %rest 0; BranchConditional %low %arm %rest; %arm = Label; {ending}
            %rest = Label; Branch %next; %next = Label; %z = FMul %f32 %y %x; %again = FOrdLessThan %bool %z %x
            BranchConditional %again %loop %done; %done = Label; Return; FunctionEnd"#
        ));
        let output = Module::optimized(&words);
        assert_eq!(output.count(Op::Kill) + output.count(Op::DemoteToHelperInvocation), 1);
        Module::optimized(&output.0);
    }
}

#[test]
fn a_module_newer_than_the_grammar_is_copied_with_a_warning() {
    let mut words = shader("", "", "Nop; Return");
    let nop = words.len() - 3;
    words[nop] |= 0xfff0;
    let outcome = run(Target::SPIRV, ModuleOptions::default(), job(&words, &[]));
    assert_eq!((outcome.failure, to_words(&outcome.product.bytes)), (None, words.clone()));
    assert!(outcome.product.warnings[0].contains("opcode 65520"));
    let failure = run(Target::IR, ModuleOptions::default(), job(&words, &[])).failure.unwrap();
    assert_eq!(failure.kind(), FailureKind::Unsupported);
}

#[test]
fn shared_memory_keeps_its_null_initializer() {
    for (ty, path) in [("%u32", ""), ("%pair", "%1")] {
        let globals = format!(
            "%null = ConstantNull {ty}; %to_whole = TypePointer Workgroup {ty}; %to_part = TypePointer Workgroup %u32
            %shared = Variable %to_whole Workgroup %null"
        );
        let body = format!(
            "%part = AccessChain %to_part %shared {path}; %old = AtomicIAdd %u32 %part %2 %0 %x
            Store %out %old; Return"
        );
        let module = Module::optimized(&shader("", &globals, &body));
        let initializer = module.all(Op::Variable).iter().find_map(|words| words.get(3).copied());
        assert_eq!(initializer, Some(module.all(Op::ConstantNull)[0][1]));
    }
}

#[test]
fn a_decoration_that_groups_repeat_is_written_once() {
    let decorations = "Decorate %group DescriptorSet 0; %group = DecorationGroup
        GroupDecorate %group %buffer; GroupDecorate %group %buffer";
    let module = Module::optimized(&shader(decorations, "", "Store %out %1; Return"));
    assert_eq!(module.decorated(spirv::Decoration::DescriptorSet).len(), 1);
}

#[test]
fn a_sampled_image_is_made_again_behind_an_inlined_branch() {
    let decorations = "Decorate %texture DescriptorSet 0; Decorate %texture Binding 1
        Decorate %filter DescriptorSet 0; Decorate %filter Binding 2";
    let globals = "%image = TypeImage %f32 1 0 0 0 1 0; %sampler = TypeSampler; %both = TypeSampledImage %image
        %to_image = TypePointer UniformConstant %image; %texture = Variable %to_image UniformConstant
        %to_sampler = TypePointer UniformConstant %sampler; %filter = Variable %to_sampler UniformConstant
        %place = TypeVector %f32 2; %colour = TypeVector %f32 4; %zero = Constant %f32 0; %corner = ConstantNull %place
        %helper = Function %void 0 %action; %start = Label
        %cell = AccessChain %to_word %buffer %0 %1; %word = Load %u32 %cell; %small = ULessThan %bool %word %3
        SelectionMerge %end 0; BranchConditional %small %arm %end
        %arm = Label; Store %cell %3; Branch %end; %end = Label; Return; FunctionEnd";
    let body = "%i = Load %image %texture; %s = Load %sampler %filter; %joined = SampledImage %both %i %s
        %call = FunctionCall %void %helper; %texel = ImageSampleExplicitLod %colour %joined %corner 2 %zero
        %red = CompositeExtract %f32 %texel 0; %bits = Bitcast %u32 %red; Store %out %bits; Return";
    let module = Module::optimized(&shader(decorations, globals, body));
    let made = module.all(Op::SampledImage);
    assert_eq!((made.len(), module.all(Op::ImageSampleExplicitLod)[0][2]), (1, made[0][1]));
}
