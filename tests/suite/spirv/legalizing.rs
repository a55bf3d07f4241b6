//! What DXC and glslang write for HLSL, and leave to an optimiser to make legal.

use shoal_components::FailureKind;
use shoal_components::job::ModuleOptions;
use shoal_properties::to_bytes;
use shoal_targets::Target;
use shoal_targets::spirv::assembler::assemble;
use spirv::{Decoration, ImageOperands, Op, StorageClass};

use super::rules::{END_IF, IF, IMAGE_DECORATIONS, IMAGES, fetch, refusal, with_locals};
use super::template::shader;
use super::{Module, job, run};
use crate::support::{Folder, run_judge};

fn demand() -> ModuleOptions {
    ModuleOptions { demands_legal_hlsl: true, ..ModuleOptions::default() }
}

#[track_caller]
fn legalized(words: &[u32]) -> Module {
    Module::optimized_with(words, demand(), &[])
}

/// The first words of the buffer after the legalised module has run on `[5, 0, 0, 0]`.
#[track_caller]
fn results(words: &[u32]) -> Vec<u32> {
    let folder = Folder::new();
    folder.write("legal.spv", to_bytes(&legalized(words).0));
    folder.write("in.bin", to_bytes(&[5, 0, 0, 0]));
    folder.shoal("run legal.spv --buffer 0=in.bin --save 0=out.bin", 0);
    shoal_properties::to_words(&folder.read("out.bin"))
}

/// The body goes on in `main`. `%bump` adds 1 to what its parameter points to, and returns the sum.
fn with_bump(decorations: &str, globals: &str, body: &str) -> Vec<u32> {
    let globals =
        format!("%to_own = TypePointer Function %u32; %bumps = TypeFunction %u32 %to_own; {globals}");
    let bump = "%bump = Function %u32 2 %bumps; %p = FunctionParameter %to_own; %start = Label
        %old = Load %u32 %p; %new = IAdd %u32 %old %1; Store %p %new; ReturnValue %new";
    shader(decorations, &globals, &format!("{body}; Return; FunctionEnd; {bump}"))
}

#[test]
fn a_pointer_of_any_class_is_passed_as_a_local_and_still_aliases() {
    for class in ["Workgroup", "Private"] {
        let globals = format!("%to_cell = TypePointer {class} %u32; %cell = Variable %to_cell {class}");
        let body = "Store %cell %x; %first = FunctionCall %u32 %bump %cell; %seen = Load %u32 %cell
            %next = AccessChain %to_word %buffer %0 %1; Store %next %seen
            %second = FunctionCall %u32 %bump %next; %third = FunctionCall %u32 %bump %out";
        assert_eq!(results(&with_bump("", &globals, body)), [6, 7, 0, 0]);
    }
}

#[test]
fn a_module_that_names_no_language_is_legalised_only_on_request() {
    let folder = Folder::new();
    folder.write("in.spv", to_bytes(&with_bump("", "", "%sum = FunctionCall %u32 %bump %out")));
    folder.shoal("opt -O in.spv -o out.spv", 1).complains("`call` cannot take");
    folder.shoal("opt --fix-storage-class in.spv -o out.spv", 0);
    assert_eq!(super::complaint(&shoal_properties::to_words(&folder.read("out.spv"))), None);
}

#[test]
fn a_coherent_buffer_stays_coherent_through_a_local_pointer() {
    let body = "%first = FunctionCall %u32 %bump %out; %second = FunctionCall %u32 %bump %out";
    let loads = |decorations| legalized(&with_bump(decorations, "", body)).count(Op::Load);
    assert_eq!([loads(""), loads("Decorate %buffer Coherent")], [1, 2]);
}

#[test]
fn chains_copies_and_choices_take_the_class_of_their_base() {
    let body = "%a = AccessChain %to_own %buffer %0 %1; %b = CopyObject %to_own %a
        %c = Select %to_own %true %b %b; %sum = FunctionCall %u32 %bump %c";
    assert_eq!(results(&with_bump("", "", body)), [5, 1, 0, 0]);
}

#[test]
fn a_struct_in_a_buffer_is_passed_as_its_twin_without_a_layout() {
    let decorations =
        "Decorate %outer Block; MemberDecorate %outer 0 Offset 0; MemberDecorate %laid 0 Offset 0
        MemberDecorate %laid 1 Offset 8; Decorate %view DescriptorSet 0; Decorate %view Binding 0";
    let globals = "%laid = TypeStruct %u32 %u32; %bare = TypeStruct %u32 %u32; %outer = TypeStruct %laid
        %to_outer = TypePointer StorageBuffer %outer; %to_laid = TypePointer StorageBuffer %laid
        %to_bare = TypePointer Function %bare; %view = Variable %to_outer StorageBuffer
        %swaps = TypeFunction %void %to_bare";
    let body =
        "%both = AccessChain %to_laid %view %0; %done = FunctionCall %void %swap %both; Return; FunctionEnd
        %swap = Function %void 0 %swaps; %p = FunctionParameter %to_bare; %start = Label; %old = Load %bare %p
        %left = CompositeExtract %u32 %old 0; %right = CompositeExtract %u32 %old 1
        %new = CompositeConstruct %bare %right %left; Store %p %new; Return";
    assert_eq!(results(&shader(decorations, globals, body)), [0, 0, 5, 0]);
}

#[test]
fn a_function_that_returns_a_buffer_on_two_paths_is_inlined() {
    let globals = "%picks = TypeFunction %to_word %bool";
    let body = "%chosen = FunctionCall %to_word %pick %true; Store %chosen %x; Return; FunctionEnd
        %pick = Function %to_word 0 %picks; %c = FunctionParameter %bool; %start = Label
        SelectionMerge %end 0; BranchConditional %c %then %end
        %then = Label; %a = AccessChain %to_word %buffer %0 %2; ReturnValue %a
        %end = Label; %b = AccessChain %to_word %buffer %0 %3; ReturnValue %b";
    assert_eq!(results(&shader("", globals, body)), [5, 0, 5, 0]);
}

fn variables(module: &Module, class: StorageClass) -> usize {
    module.all(Op::Variable).iter().filter(|words| words[2] == class as u32).count()
}

/// The body's function starts with `%copy`, a local array of images, and `%local`, one image.
fn with_local_images(globals: &str, body: &str) -> Vec<u32> {
    let globals = format!("{IMAGES}; %to_copy = TypePointer Function %images; {globals}");
    let body = format!(
        "%done = FunctionCall %void %helper; Return; FunctionEnd; %helper = Function %void 0 %action; %start = Label
        %copy = Variable %to_copy Function; %local = Variable %to_local Function
        %first = AccessChain %to_word %buffer %0 %0; %y = Load %u32 %first; {}; Return",
        body.replace("%x", "%y")
    );
    shader(IMAGE_DECORATIONS, &globals, &body)
}

#[test]
fn a_copy_of_an_array_of_images_is_indexed_at_run_time() {
    let module = |change: &str| {
        let body = format!(
            "%all = Load %images %textures; Store %copy %all; {change}
            %one = AccessChain %to_local %copy %x; %loaded = Load %image %one; {}",
            fetch("1")
        );
        with_local_images("", &body)
    };
    assert_eq!(variables(&legalized(&module("")), StorageClass::Function), 0);
    let change = "%slot = AccessChain %to_local %copy %1; %lone = Load %image %texture; Store %slot %lone";
    assert!(refusal(&module(change), demand()).contains("is stored in a variable"));
}

#[test]
fn an_image_keeps_its_format_through_a_local_that_has_none() {
    let globals = format!(
        "{IMAGES}; %bare = TypeImage %u32 1 0 0 0 2 0; %to_bare = TypePointer Function %bare
        %takes_bare = TypeFunction %void %to_bare"
    );
    let body = "%done = FunctionCall %void %count %counts; Return; FunctionEnd
        %count = Function %void 2 %takes_bare; %p = FunctionParameter %to_bare; %start = Label
        %local = Variable %to_bare Function; %passed = Load %bare %p; Store %local %passed
        %texel = ImageTexelPointer %to_texel %local %origin %0; %old = AtomicIAdd %u32 %texel %1 %0 %1
        %loaded = Load %bare %local; ImageWrite %loaded %origin %old; Return";
    let output = legalized(&shader(IMAGE_DECORATIONS, &globals, body));
    assert!(output.all(Op::TypeImage).iter().all(|image| image[6] != 2 || image[7] == 33));
    assert_eq!([Op::AtomicIAdd, Op::ImageWrite, Op::Store].map(|opcode| output.count(opcode)), [1, 1, 0]);
}

#[test]
fn an_array_of_arrays_of_descriptors_becomes_one_array() {
    let decorations =
        format!("{IMAGE_DECORATIONS}; Decorate %grid DescriptorSet 0; Decorate %grid Binding 6");
    let globals = format!(
        "{IMAGES}; %rows = TypeArray %images %2; %to_rows = TypePointer UniformConstant %rows
        %grid = Variable %to_rows UniformConstant"
    );
    let body = format!(
        "%row = AccessChain %to_images %grid %1; %cell = AccessChain %to_image %row %2
        %loaded = Load %image %cell; {}; Return",
        fetch("1")
    );
    let output = legalized(&shader(&decorations, &globals, &body));
    let number = |id: u32| output.all(Op::Constant).iter().find(|words| words[1] == id).unwrap()[2];
    let mut lengths: Vec<_> = output.all(Op::TypeArray).iter().map(|words| number(words[2])).collect();
    lengths.sort_unstable();
    let chains = output.all(Op::AccessChain);
    let indices: Vec<_> =
        chains.iter().filter(|words| words.len() == 4).map(|words| number(words[3])).collect();
    assert_eq!((lengths, indices), (vec![3, 6], vec![5]));
}

/// Three trips, which may end early, each fetch at an offset of `%lane`.
fn offset_loop(lane: &str) -> Vec<u32> {
    let body = format!(
        "Branch %head; %head = Label; %i = Phi %u32 %0 %start %more %next; %goes = ULessThan %bool %i %3
        LoopMerge %exit %next 1; BranchConditional %goes %work %exit; %work = Label
        %lane = Bitcast %i32 {lane}; %offset = CompositeConstruct %step %lane %lane; %loaded = Load %image %texture
        %texel = ImageFetch %quad %loaded %origin 0xa %0 %offset; %red = CompositeExtract %u32 %texel 0
        Store %out %red; %stops = IEqual %bool %red %x; BranchConditional %stops %exit %next
        %next = Label; %more = IAdd %u32 %i %1; Branch %head; %exit = Label"
    );
    with_locals("", &body)
}

#[test]
fn a_loop_with_a_break_is_unrolled_to_make_an_offset_constant() {
    let output = legalized(&offset_loop("%i"));
    let masks: Vec<_> = output.all(Op::ImageFetch).iter().map(|words| words[4]).collect();
    assert_eq!(masks, [(ImageOperands::LOD | ImageOperands::CONST_OFFSET).bits(); 3]);
    assert!(refusal(&offset_loop("%x"), demand()).contains("a texel offset is not constant"));
}

/// `%colour` is an input of two vectors, and `%copy` a local of its type. The body gives `%result`.
fn fragment(body: &str) -> Vec<u32> {
    assemble(&format!(
        r#"Capability Shader; Capability InterpolationFunction; Capability FragmentShaderPixelInterlockEXT
        Extension "SPV_EXT_fragment_shader_interlock"; %glsl = ExtInstImport "GLSL.std.450"; MemoryModel Logical GLSL450
        EntryPoint Fragment %main "main" %colour %index %target %unused; ExecutionMode %main OriginUpperLeft
        ExecutionMode %main PixelInterlockOrderedEXT; %file = String "paint.hlsl"; Source 5 600 %file
        Decorate %colour Location 0; Decorate %index Location 2; Decorate %index Flat; Decorate %unused Location 3
        Decorate %target Location 0
        %void = TypeVoid; %action = TypeFunction %void; %bool = TypeBool; %u32 = TypeInt 32 0; %f32 = TypeFloat 32
        %pair = TypeVector %f32 2; %1 = Constant %u32 1; %2 = Constant %u32 2; %pairs = TypeArray %pair %2
        %to_colour = TypePointer Input %pairs; %to_index = TypePointer Input %u32; %to_target = TypePointer Output %pair
        %to_copy = TypePointer Function %pairs; %to_pair = TypePointer Function %pair
        %colour = Variable %to_colour Input; %index = Variable %to_index Input; %unused = Variable %to_colour Input
        %target = Variable %to_target Output
        %main = Function %void 0 %action; %entry = Label; %copy = Variable %to_copy Function
        %all = Load %pairs %colour; Store %copy %all; %x = Load %u32 %index
        %second = CompositeExtract %pair %all 1; {body}; Store %target %result; Return; FunctionEnd"#
    ))
}

#[test]
fn a_copy_of_an_input_is_interpolated_as_the_input() {
    let interpolants = [
        ("", "%second"),
        ("%own = AccessChain %to_pair %copy %1", "%own"),
        ("%own = AccessChain %to_pair %copy %x", "%own"),
        ("%own = VectorShuffle %pair %second %second 1 0", "%own"),
    ];
    for (before, interpolant) in interpolants {
        let output = Module::optimized(&fragment(&format!(
            "{before}; %result = ExtInst %pair %glsl 77 {interpolant} %1"
        )));
        let chain =
            output.all(Op::AccessChain).into_iter().find(|chain| chain[1] == output.all(Op::ExtInst)[0][4]);
        assert!(output.decorated(Decoration::Location).contains(&chain.unwrap()[2]));
        assert_eq!(variables(&output, StorageClass::Function), 0);
    }
}

#[test]
fn what_stays_illegal_is_named_by_its_source_line() {
    let body = "Line %file 11 0; %sum = FAdd %pair %second %second; Line %file 12 0
        %result = ExtInst %pair %glsl 76 %sum; Line %file 13 0";
    let failure = run(Target::SPIRV, demand(), job(&fragment(body), &[])).failure.unwrap();
    assert_eq!(
        failure.to_string(),
        "it stays illegal for Vulkan: what is interpolated is not an input (paint.hlsl:12)"
    );
}

#[test]
fn a_choice_of_textures_is_named_by_its_line_in_either_kind_of_debug_information() {
    let folder = Folder::new();
    let source = "Texture2D a, b;\nfloat4 main(float4 p : SV_Position) : SV_Target {\n  Texture2D t = a;\n  \
        if (p.x > 1) t = b;\n  return t.Load(int3(p.xy, 0));\n}\n";
    folder.write("pick.hlsl", source);
    for flag in ["-g", "-gV"] {
        let arguments = format!("-D -V -Od --amb -S frag -e main {flag} pick.hlsl -o pick.spv");
        if run_judge(&folder, "glslangValidator", &arguments).is_some() {
            folder.shoal("opt --legalize-hlsl pick.spv -o out.spv", 1).complains("(pick.hlsl:5)");
        }
    }
}

#[test]
fn ill_typed_code_may_only_be_dead() {
    let module =
        |rest: &str| fragment(&format!("%odd = FAdd %pair %second %x; %result = CopyObject %pair {rest}"));
    assert_eq!(Module::optimized(&module("%second")).count(Op::FAdd), 0);
    let failure = run(Target::SPIRV, demand(), job(&module("%odd"), &[])).failure.unwrap();
    assert_eq!(failure.kind(), FailureKind::Invalid);
    assert!(failure.cause().contains("`fadd` cannot take (f32x2, u32)"), "{failure}");
}

#[test]
fn a_matrix_of_integers_may_only_be_dead() {
    let globals =
        "%grid = TypeMatrix %pair 2; %to_grid = TypePointer Workgroup %grid; %null = ConstantNull %grid
        %shared = Variable %to_grid Workgroup";
    let module = |rest: &str| shader("", globals, &format!("Store %shared %null; {rest}; Return"));
    assert_eq!(legalized(&module("")).count(Op::TypeMatrix), 0);
    let used = module(
        "ControlBarrier %2 %2 %0; %back = Load %grid %shared; %one = CompositeExtract %u32 %back 0 0; Store %out %one",
    );
    assert_eq!(run(Target::SPIRV, demand(), job(&used, &[])).failure.unwrap().kind(), FailureKind::Invalid);
}

#[test]
fn one_critical_section_spans_all_accesses_and_every_way_out_ends_it() {
    let lock = "BeginInvocationInterlockEXT; Store %target %second; EndInvocationInterlockEXT";
    let order = |body: String| {
        let output = legalized(&fragment(&format!("{body}; %result = FAdd %pair %second %second")));
        let opcodes = shoal_properties::instructions(&output.0).map(|(opcode, _)| opcode);
        let letter = |opcode| match opcode {
            Op::BeginInvocationInterlockEXT => Some('['),
            Op::EndInvocationInterlockEXT => Some(']'),
            Op::SelectionMerge => Some('?'),
            Op::Return => Some('r'),
            _ => None,
        };
        opcodes.filter_map(letter).collect::<String>()
    };
    assert_eq!(order(format!("{lock}; {lock}")), "[]r");
    assert_eq!(order(format!("{IF}; {lock}; {END_IF}")), "[?]r");
    assert_eq!(order(format!("{lock}; {IF}; Return; %end = Label; {lock}")), "[?]r]r");
}

#[test]
fn legalising_drops_unused_inputs_unless_the_interface_is_preserved() {
    let folder = Folder::new();
    let words = fragment("%result = CopyObject %pair %second");
    folder.write("in.spv", to_bytes(&words));
    for (flags, inputs) in [("--legalize-hlsl", 1), ("--legalize-hlsl --preserve-interface", 3), ("-O", 3)] {
        folder.shoal(&format!("opt {flags} in.spv -o out.spv"), 0);
        let output = Module(shoal_properties::to_words(&folder.read("out.spv")));
        assert_eq!(variables(&output, StorageClass::Input), inputs, "{flags}");
    }
}

#[test]
fn a_global_struct_of_resources_is_legal_only_once_it_is_split() {
    let decorations =
        format!("{IMAGE_DECORATIONS}; Decorate %material DescriptorSet 1; Decorate %material Binding 0");
    let globals = format!(
        "{IMAGES}; %group = TypeStruct %filter %image; %to_group = TypePointer UniformConstant %group
        %material = Variable %to_group UniformConstant"
    );
    let body = format!(
        "%all = Load %group %material; %loaded = CompositeExtract %image %all 1; {}; Return",
        fetch("1")
    );
    let folder = Folder::new();
    folder.write("in.spv", to_bytes(&shader(&decorations, &globals, &body)));
    folder.shoal("opt --legalize-hlsl in.spv -o out.spv", 1).complains("part of a struct");
    folder.shoal("opt --legalize-hlsl --descriptor-scalar-replacement in.spv -o out.spv", 0);
    let output = Module(shoal_properties::to_words(&folder.read("out.spv")));
    assert_eq!(super::complaint(&output.0), None);
    let is_bound_at_1 =
        |load: &&[u32]| output.all(Op::Decorate).contains(&&[load[2], Decoration::Binding as u32, 1][..]);
    assert!(output.all(Op::Load).iter().any(is_bound_at_1));
}
