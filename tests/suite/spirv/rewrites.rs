//! The flags of spirv-opt that change a module without optimising it.

use shoal::{Compiler, Error, ErrorKind, Options, Shader, Target};
use shoal_properties::{instructions, to_bytes, to_words};
use shoal_targets::spirv::assembler::{assemble, string_words};
use spirv::{Capability, Decoration, Op};

use super::template::shader;
use super::{Module, complaint};
use crate::support::example;

fn attempt(words: &[u32], flags: &str) -> Result<Module, Error> {
    let options = Options::new(Target::Spirv).flags(flags.split_whitespace().chain(["--verify"]))?;
    let output = Compiler::new(options).compile(&Shader::new(&to_bytes(words)))?;
    assert_eq!(output.statistic("code_bytes"), Some(output.bytes().len() as _));
    Ok(Module(to_words(output.bytes())))
}

#[track_caller]
fn rewritten(words: &[u32], flags: &str) -> Module {
    let module = attempt(words, flags).unwrap();
    assert_eq!(complaint(&module.0), None, "{flags}");
    module
}

#[track_caller]
fn refusal(words: &[u32], flags: &str) -> String {
    let error = attempt(words, flags).err().expect(flags);
    assert_eq!(error.kind(), ErrorKind::Unsupported, "{error}");
    error.to_string()
}

fn with_version(mut words: Vec<u32>, minor: u32) -> Vec<u32> {
    words[1] = 0x1_0000 | minor << 8;
    words
}

/// A shader that reads `%x` from `%in`, and has `%out` to write. `head` has its entry point, names and decorations.
fn stage(head: &str, globals: &str, body: &str) -> Vec<u32> {
    assemble(&format!(
        "Capability Shader; {head}; Decorate %in Location 0; Decorate %out Location 0
        %void = TypeVoid; %action = TypeFunction %void; %bool = TypeBool; %true = ConstantTrue %bool
        %u32 = TypeInt 32 0; %0 = Constant %u32 0; %1 = Constant %u32 1; %2 = Constant %u32 2; %3 = Constant %u32 3
        %f32 = TypeFloat 32; %vec4 = TypeVector %f32 4
        %to_in = TypePointer Input %vec4; %in = Variable %to_in Input
        %to_out = TypePointer Output %vec4; %out = Variable %to_out Output
        %image = TypeImage %f32 1 0 0 0 1 0; %sampler = TypeSampler; %combined = TypeSampledImage %image
        %to_combined = TypePointer UniformConstant %combined; {globals}
        %main = Function %void 0 %action; %entry = Label; %x = Load %vec4 %in; {body}; FunctionEnd"
    ))
}

/// `listed` is the rest of the interface.
fn fragment(listed: &str, notes: &str, globals: &str, body: &str) -> Vec<u32> {
    let head = format!(
        r#"MemoryModel Logical GLSL450; EntryPoint Fragment %main "main" %in %out {listed}
        ExecutionMode %main OriginUpperLeft; {notes}"#
    );
    stage(&head, globals, body)
}

fn bound_at(variable: &str, binding: u32) -> String {
    format!("Decorate %{variable} DescriptorSet 0; Decorate %{variable} Binding {binding};")
}

impl Module {
    fn binding(&self, name: &str) -> Option<u32> {
        let head = [self.named(name)?, Decoration::Binding as u32];
        self.all(Op::Decorate).iter().find(|words| words[..2] == head).map(|words| words[2])
    }

    fn capabilities(&self) -> Vec<Capability> {
        self.all(Op::Capability).iter().map(|words| Capability::from_u32(words[0]).unwrap()).collect()
    }

    /// Of the first entry point, whose name takes two words.
    fn interface(&self) -> &[u32] {
        &self.all(Op::EntryPoint)[0][4..]
    }

    fn value(&self, constant: u32) -> u32 {
        self.all(Op::Constant).iter().find(|words| words[1] == constant).unwrap()[2]
    }
}

#[test]
fn unneeded_capabilities_go_with_their_extensions() {
    let head = r#"Capability Float64; Capability Int64; Capability Int8; Capability MinLod
        Capability GroupNonUniformVote; Capability ShaderClockKHR; Capability StorageInputOutput16
        Extension "SPV_KHR_shader_clock"; Extension "SPV_KHR_16bit_storage"; Extension "SPV_KHR_multiview"
        MemoryModel Logical GLSL450; EntryPoint Vertex %main "main" %in %out %narrow; Decorate %narrow Location 1"#;
    let globals = "%f64 = TypeFloat 64; %f16 = TypeFloat 16; %to_f16 = TypePointer Input %f16; %narrow = Variable %to_f16 Input";
    let body = "%h = Load %f16 %narrow; %dead = FConvert %f64 %h; %e = GroupNonUniformElect %bool %3; Return";
    let words = stage(head, globals, body);
    let module = rewritten(&words, "--trim-capabilities");
    use Capability::{Float64, GroupNonUniform, Int8, Shader, StorageInputOutput16};
    assert_eq!(module.capabilities(), [Shader, Float64, Int8, StorageInputOutput16, GroupNonUniform]);
    assert_eq!(module.all(Op::Extension), ["SPV_KHR_16bit_storage", "SPV_KHR_multiview"].map(string_words));
    assert!(!rewritten(&words, "-O --trim-capabilities").capabilities().contains(&Float64));
    assert!(rewritten(&words, "--trim-capabilities -O").capabilities().contains(&Float64));
}

#[test]
fn decoration_groups_are_flattened() {
    let notes = "Decorate %group RelaxedPrecision; %group = DecorationGroup; GroupDecorate %group %in %out";
    let module = rewritten(&fragment("", notes, "", "Store %out %x; Return"), "--flatten-decorations");
    assert_eq!(module.count(Op::DecorationGroup) + module.count(Op::GroupDecorate), 0);
    assert_eq!(module.decorated(Decoration::RelaxedPrecision), module.interface());
}

#[test]
fn duplicates_go_unless_their_decorations_differ() {
    let head = r#"Capability Shader; %a = ExtInstImport "GLSL.std.450"; %b = ExtInstImport "GLSL.std.450"
        MemoryModel Logical GLSL450; EntryPoint Vertex %main "main" %in %out
        MemberDecorate %third 0 RelaxedPrecision; MemberDecorate %third 0 RelaxedPrecision"#;
    let globals = "%first = TypeStruct %vec4; %second = TypeStruct %vec4; %third = TypeStruct %vec4";
    let body = "%y = ExtInst %vec4 %b 4 %x; %s = CompositeConstruct %first %y
        %t = CopyLogical %second %s; %u = CopyLogical %third %t; Return";
    let module = rewritten(&with_version(stage(head, globals, body), 4), "--remove-duplicates");
    let counts = [Op::Capability, Op::ExtInstImport, Op::MemberDecorate, Op::TypeStruct, Op::CopyLogical];
    assert_eq!(counts.map(|op| module.count(op)), [1, 1, 1, 2, 1]);
}

#[test]
fn canonical_ids_follow_from_the_code_alone() {
    let words = to_words(&example("lighting.frag"));
    let canonical = rewritten(&words, "--canonicalize-ids");
    assert_eq!(canonical.0, rewritten(&words, "--compact-ids --canonicalize-ids").0);
    let sums = |first: &str| {
        let body = format!("{first}; %y = FAdd %vec4 %x %x; Store %out %y; Return");
        rewritten(&fragment("", "", "", &body), "--canonicalize-ids").all(Op::FAdd).concat()
    };
    assert_eq!(sums(""), sums("%other = IMul %u32 %2 %3"));
    let compact = rewritten(&words, "--canonicalize-ids --compact-ids");
    assert!(compact.0[3] as usize <= instructions(&compact.0).count() && compact.0[3] < canonical.0[3]);
}

#[test]
fn an_instruction_that_the_stage_lacks_becomes_a_constant() {
    let body = "%slope = DPdx %vec4 %x; Store %out %slope; Return";
    let head = r#"MemoryModel Logical GLSL450; EntryPoint Vertex %main "main" %in %out"#;
    let module = rewritten(&stage(head, "", body), "--replace-invalid-opcode");
    let mark = module.all(Op::ConstantComposite)[0];
    assert_eq!((module.all(Op::Store)[0][1], module.value(mark[2])), (mark[1], 0xdead_beef));
    assert_eq!(rewritten(&fragment("", "", "", body), "--replace-invalid-opcode").count(Op::DPdx), 1);
    let both =
        format!(r#"{head}; EntryPoint Fragment %main "main" %in %out; ExecutionMode %main OriginUpperLeft"#);
    assert!(refusal(&stage(&both, "", body), "--replace-invalid-opcode").contains("OpDPdx"));
}

#[test]
fn built_ins_that_can_change_become_volatile() {
    let module = |model: &str, minor| {
        let head = format!(
            r#"{model}; EntryPoint Fragment %main "main" %in %out %helper; ExecutionMode %main OriginUpperLeft
            Decorate %helper BuiltIn HelperInvocation"#
        );
        let globals = "%to_bool = TypePointer Input %bool; %helper = Variable %to_bool Input";
        let words = stage(&head, globals, "%is_helper = Load %bool %helper; Return");
        rewritten(&with_version(words, minor), "--spread-volatile-semantics")
    };
    let glsl = module("MemoryModel Logical GLSL450", 6);
    assert_eq!(glsl.decorated(Decoration::Volatile), glsl.interface()[2..]);
    assert!(module("MemoryModel Logical GLSL450", 5).decorated(Decoration::Volatile).is_empty());
    let vulkan = module("Capability VulkanMemoryModel; MemoryModel Logical Vulkan", 6);
    assert_eq!(vulkan.all(Op::Load).iter().map(|load| load.get(3)).collect::<Vec<_>>(), [None, Some(&1)]);
}

#[test]
fn relaxed_arithmetic_is_done_in_halves() {
    let notes =
        "Decorate %turned RelaxedPrecision; Decorate %square RelaxedPrecision; Decorate %x RelaxedPrecision";
    let body = "%matrix = CompositeConstruct %mat2 %x %x; %exact = OuterProduct %mat4 %x %x
        %turned = MatrixTimesVector %vec4 %exact %x; Branch %loop
        %loop = Label; %value = Phi %vec4 %turned %entry %square %loop; %square = FMul %vec4 %value %value
        LoopMerge %done %loop 0; BranchConditional %true %done %loop
        %done = Label; %sum = FAdd %vec4 %square %x; Store %out %sum; Return";
    let words = fragment("", notes, "%mat2 = TypeMatrix %vec4 2; %mat4 = TypeMatrix %vec4 4", body);
    let module = rewritten(&words, "--convert-relaxed-to-half");
    let width = |op| {
        let vector = module.all(Op::TypeVector).into_iter().find(|ty| ty[0] == module.all(op)[0][0]).unwrap();
        module.all(Op::TypeFloat).iter().find(|ty| ty[0] == vector[1]).unwrap()[1]
    };
    assert_eq!([Op::MatrixTimesVector, Op::Phi, Op::FMul, Op::FAdd].map(width), [16, 16, 16, 32]);
    assert!(module.decorated(Decoration::RelaxedPrecision).is_empty());
    rewritten(&words, "--convert-relaxed-to-half -O");
}

#[test]
fn combined_samplers_are_split_and_then_moved_apart() {
    let notes = format!(
        r#"Name %maps "maps"; Name %next "next"; Name %far "far"; {}"#,
        [("maps", 0), ("next", 1), ("far", 9)].map(|(name, at)| bound_at(name, at)).concat()
    );
    let globals = "%array = TypeArray %combined %2; %to_array = TypePointer UniformConstant %array
        %maps = Variable %to_array UniformConstant; %next = Variable %to_combined UniformConstant
        %far = Variable %to_combined UniformConstant; %lookup = TypeFunction %vec4 %to_combined %vec4";
    let body = "%second = AccessChain %to_combined %maps %1; %a = FunctionCall %vec4 %sample %second %x
        %b = FunctionCall %vec4 %sample %next %a; %c = FunctionCall %vec4 %sample %far %b; Store %out %c; Return; FunctionEnd
        %sample = Function %vec4 0 %lookup; %map = FunctionParameter %to_combined; %at = FunctionParameter %vec4
        %start = Label; %both = Load %combined %map; %texel = ImageSampleImplicitLod %vec4 %both %at; ReturnValue %texel";
    let words = with_version(fragment("%maps %next %far", &notes, globals, body), 4);
    let names = ["maps_image", "maps_sampler", "next_image", "next_sampler", "far_image", "far_sampler"];
    let split = rewritten(&words, "--split-combined-image-sampler");
    assert_eq!(names.map(|name| split.binding(name).unwrap()), [0, 0, 1, 1, 9, 9]);
    assert_eq!((split.named("maps"), split.interface().len(), split.count(Op::SampledImage)), (None, 8, 1));
    let apart = rewritten(&words, "--split-combined-image-sampler --resolve-binding-conflicts");
    assert_eq!(names.map(|name| apart.binding(name).unwrap()), [0, 1, 2, 3, 9, 10]);
}

#[test]
fn a_kill_that_a_continue_construct_reaches_is_wrapped() {
    let module = |in_body: &str, in_continue: &str| {
        let body = format!(
            "Branch %loop; %loop = Label; LoopMerge %done %next 0; Branch %work; %work = Label; {in_body}; Branch %next
            %next = Label; {in_continue}; BranchConditional %true %done %loop; %done = Label; Return; FunctionEnd
            %killer = Function %u32 0 %number; %start = Label; Kill"
        );
        rewritten(&fragment("", "", "%number = TypeFunction %u32", &body), "--wrap-opkill")
    };
    let (call, counted) = ("%r = FunctionCall %u32 %killer", [Op::Function, Op::Kill, Op::ReturnValue]);
    assert_eq!(counted.map(|op| module("", call).count(op)), [3, 1, 1]);
    assert_eq!(counted.map(|op| module(call, "").count(op)), [2, 1, 0]);
}

#[test]
fn the_interface_lists_what_is_used() {
    let words = fragment("", r#"Name %in "in""#, "", "Return");
    let module = rewritten(&words, "--remove-unused-interface-variables");
    assert_eq!(module.interface(), [module.named("in").unwrap()]);
    assert_eq!(rewritten(&words, "-O --remove-unused-interface-variables").interface(), [0; 0]);
    let unlisted = fragment(
        "",
        "",
        "%to_own = TypePointer Private %vec4; %own = Variable %to_own Private",
        "Store %own %x; Return",
    );
    for (minor, listed) in [(3, 1), (4, 2)] {
        let module = rewritten(&with_version(unlisted.clone(), minor), "--remove-unused-interface-variables");
        assert_eq!(module.interface().len(), listed);
    }
}

#[test]
fn each_descriptor_of_an_aggregate_gets_a_binding() {
    let words = |listed: &str, index: &str| {
        let notes = format!(r#"Name %all "all"; MemberName %material 1 "maps"; {}"#, bound_at("all", 4));
        let globals = "%maps = TypeArray %combined %3; %material = TypeStruct %sampler %maps
            %materials = TypeArray %material %2; %to_all = TypePointer UniformConstant %materials
            %to_material = TypePointer UniformConstant %material; %all = Variable %to_all UniformConstant";
        let body = format!(
            "%sum = IAdd %u32 %1 %1; %second = AccessChain %to_material %all %1
            %map = AccessChain %to_combined %second %1 {index}; %both = Load %combined %map
            %texel = ImageSampleImplicitLod %vec4 %both %x; Store %out %texel; Return"
        );
        fragment(listed, &notes, globals, &body)
    };
    let flag = "--descriptor-scalar-replacement";
    let module = rewritten(&words("", "%2"), flag);
    assert_eq!(
        (module.binding("all[1].maps[2]"), module.decorated(Decoration::Binding).len()),
        (Some(11), 1)
    );
    let listed = rewritten(&with_version(words("%all", "%2"), 4), flag);
    assert_eq!((listed.binding("all[1].0"), listed.interface().len()), (Some(8), 10));
    assert_eq!(
        rewritten(&words("", "%2"), "--descriptor-array-scalar-replacement").binding("all[1]"),
        Some(8)
    );

    assert!(refusal(&words("", "%sum"), flag).contains(r#"not constant ("all")"#));
    let structs = "--descriptor-composite-scalar-replacement";
    assert_eq!(rewritten(&words("", "%sum"), structs).binding("all[1].maps"), Some(9));
    assert_eq!(rewritten(&words("", "%sum"), &format!("-O {flag}")).binding("all[1].maps[2]"), Some(11));
}

#[test]
fn the_memory_model_moves_from_decorations_to_accesses() {
    let globals = "%to_shared = TypePointer Workgroup %u32; %shared = Variable %to_shared Workgroup
        %strongest = Constant %u32 0x50";
    let body = "Store %shared %x; %old = AtomicIAdd %u32 %out %1 %strongest %x; Store %out %old 2 4; Return";
    let upgraded =
        |notes| rewritten(&with_version(shader(notes, globals, body), 3), "--upgrade-memory-model");
    let (workgroup, queue_family) = (2, 5);

    let plain = upgraded("");
    assert_eq!(plain.all(Op::MemoryModel), [[0, 3]]);
    let (stores, atomic) = (plain.all(Op::Store), plain.all(Op::AtomicIAdd)[0]);
    assert_eq!((stores[0][2], plain.value(stores[0][3]), &stores[1][2..]), (0x28, workgroup, &[2, 4][..]));
    assert_eq!([atomic[3], atomic[4]].map(|id| plain.value(id)), [queue_family, 0x48]);

    let marked = upgraded("MemberDecorate %block 0 Coherent; Decorate %buffer Volatile");
    let (load, store) = (marked.all(Op::Load)[0], marked.all(Op::Store)[1]);
    assert_eq!((load[3], marked.value(load[4])), (0x31, queue_family));
    assert_eq!((&store[2..4], marked.value(store[4])), (&[0x2b, 4][..], queue_family));
    assert_eq!(marked.value(marked.all(Op::AtomicIAdd)[0][4]), 0x8048);
    assert!(marked.decorated(Decoration::Volatile).is_empty() && marked.count(Op::MemberDecorate) == 1);

    let old = with_version(fragment("", "", "", "Return"), 0);
    assert_eq!(rewritten(&old, "--upgrade-memory-model").0[1], 0x1_0300);
    let conflict = attempt(&old, "--upgrade-memory-model --target-env=vulkan1.0");
    assert_eq!(conflict.err().map(|error| error.kind()), Some(ErrorKind::Usage));
}
