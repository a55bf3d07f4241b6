//! The rules of SPIR-V and Vulkan that passes could break.

use shoal_components::FailureKind;
use shoal_components::job::{ModuleOptions, Options};
use shoal_properties::to_words;
use shoal_targets::spirv::assembler::{assemble, string_words};
use shoal_targets::{Target, Worker};
use spirv::{Capability, Decoration, ImageOperands, Op};

use super::template::shader;
use super::{Module, job};

pub const IMAGE_DECORATIONS: &str = "Decorate %texture DescriptorSet 0; Decorate %texture Binding 1
    Decorate %other DescriptorSet 0; Decorate %other Binding 2; Decorate %sampler DescriptorSet 0
    Decorate %sampler Binding 3; Decorate %textures DescriptorSet 0; Decorate %textures Binding 4
    Decorate %counts DescriptorSet 0; Decorate %counts Binding 5";

pub const IMAGES: &str = "%i32 = TypeInt 32 1; %quad = TypeVector %u32 4; %point = TypeVector %f32 2
    %step = TypeVector %i32 2; %zero = Constant %f32 0; %uv = ConstantNull %point; %origin = ConstantNull %pair
    %image = TypeImage %u32 1 0 0 0 1 0; %to_image = TypePointer UniformConstant %image
    %to_local = TypePointer Function %image; %filter = TypeSampler; %to_filter = TypePointer UniformConstant %filter
    %combined = TypeSampledImage %image; %images = TypeArray %image %3; %to_images = TypePointer UniformConstant %images
    %storage = TypeImage %u32 1 0 0 0 2 33; %to_storage = TypePointer UniformConstant %storage
    %to_local_storage = TypePointer Function %storage; %to_texel = TypePointer Image %u32
    %texture = Variable %to_image UniformConstant; %other = Variable %to_image UniformConstant
    %sampler = Variable %to_filter UniformConstant; %textures = Variable %to_images UniformConstant
    %counts = Variable %to_storage UniformConstant";

pub const IF: &str =
    "%c = IEqual %bool %x %1; SelectionMerge %end 2; BranchConditional %c %then %end; %then = Label";
pub const END_IF: &str = "Branch %end; %end = Label";

/// Stores a texel of `%loaded`. `name` sets its ids apart.
pub fn fetch(name: &str) -> String {
    format!(
        "%at{name} = CompositeConstruct %pair %x %{name}; %texel{name} = ImageFetch %quad %loaded %at{name}
        %red{name} = CompositeExtract %u32 %texel{name} 0; %to{name} = AccessChain %to_word %buffer %0 %{name}
        Store %to{name} %red{name}"
    )
}

pub fn with_images(decorations: &str, body: &str) -> Vec<u32> {
    shader(&format!("{IMAGE_DECORATIONS}; {decorations}"), IMAGES, &format!("{body}; Return"))
}

pub fn with_capabilities(mut words: Vec<u32>, capabilities: &[Capability]) -> Vec<u32> {
    words.splice(5..5, capabilities.iter().flat_map(|&own| [2 << 16 | Op::Capability as u32, own as u32]));
    words
}

/// The instructions of the functions, each with its opcode and the label of its block.
fn placed(module: &Module) -> Vec<(Op, u32, &[u32])> {
    let (mut rest, mut label) = (&module.0[5..], 0);
    let instructions = std::iter::from_fn(|| rest.split_off(..(*rest.first()? >> 16) as usize));
    let place = |words| {
        let words: &[u32] = words;
        let opcode = Op::from_u32(words[0] & 0xffff).unwrap();
        label = if opcode == Op::Label { words[1] } else { label };
        (opcode, label, &words[1..])
    };
    instructions.map(place).filter(|row| row.1 != 0).collect()
}

/// For each `user`, the opcode that makes its first operand in the same block, if any does.
fn makers_in_block(module: &Module, user: Op) -> Vec<Option<Op>> {
    let all = placed(module);
    let maker =
        |block, id| all.iter().find(|row| row.1 == block && row.2.get(1) == Some(&id)).map(|row| row.0);
    all.iter().filter(|row| row.0 == user).map(|row| maker(row.1, row.2[2])).collect()
}

pub fn refusal(words: &[u32], module: ModuleOptions) -> String {
    let [plain, verified] = [false, true].map(|verify| {
        let options = Options { verify, module, ..Options::default() };
        Worker::new(Target::SPIRV, &options).run(&[job(words, &[])]).remove(0).failure.expect("it is refused")
    });
    assert_eq!((plain.kind(), &plain), (FailureKind::Unsupported, &verified));
    plain.cause().into()
}

#[test]
fn an_image_is_loaded_in_each_block_that_uses_it() {
    let (first, second) = (fetch("1"), fetch("2").replace("%loaded", "%again"));
    let body = format!(
        "%loaded = Load %image %texture; {first}; {IF}; %again = Load %image %texture; {second}; {END_IF}"
    );
    let output = Module::optimized(&with_images("", &body));
    assert_eq!(makers_in_block(&output, Op::ImageFetch), [Some(Op::Load); 2]);
}

#[test]
fn a_sampled_image_moves_with_its_loads_and_stays_non_uniform() {
    let body = format!(
        "%element = AccessChain %to_image %textures %x; %loaded = Load %image %element; %how = Load %filter %sampler
        %both = SampledImage %combined %loaded %how; {IF}
        %texel = ImageSampleExplicitLod %quad %both %uv 2 %zero; %red = CompositeExtract %u32 %texel 0
        Store %out %red; {END_IF}"
    );
    let mut input = with_capabilities(
        with_images("Decorate %element NonUniform", &body),
        &[Capability::ShaderNonUniform],
    );
    add_extension(&mut input, "SPV_EXT_descriptor_indexing");
    let output = Module::optimized(&input);
    assert_eq!(makers_in_block(&output, Op::ImageSampleExplicitLod), [Some(Op::SampledImage)]);
    assert_eq!(makers_in_block(&output, Op::SampledImage), [Some(Op::Load)]);
    assert_eq!(output.count(Op::Load), 3, "the first loads are gone");
    assert!(output.decorated(Decoration::NonUniform).contains(&output.all(Op::SampledImage)[0][1]));
}

fn add_extension(words: &mut Vec<u32>, name: &str) {
    let name = string_words(name);
    let at = 5 + 2 * Module(words.clone()).count(Op::Capability);
    words.splice(at..at, [(name.len() as u32 + 1) << 16 | Op::Extension as u32].into_iter().chain(name));
}

#[test]
fn an_index_that_folds_out_of_range_is_no_constant_and_keeps_its_value() {
    let globals = "%i32 = TypeInt 32 1; %one = Constant %i32 1; %two = Constant %i32 2; %row = TypeArray %u32 %3
        %to_row = TypePointer Workgroup %row; %to_shared = TypePointer Workgroup %u32; %tile = Variable %to_row Workgroup";
    let cases = [
        ("ISub %i32 %one %two", "%to_word %buffer %0", Some(u32::MAX)),
        ("ISub %i32 %one %two", "%to_shared %tile", Some(u32::MAX)),
        ("IAdd %i32 %one %two", "%to_shared %tile", Some(3)),
        ("IAdd %i32 %one %one", "%to_shared %tile", None),
    ];
    for (index, chain, hidden) in cases {
        let body = format!(
            "{IF}; %i = {index}; %p = AccessChain {chain} %i; %v = Load %u32 %p; Store %out %v; {END_IF}; Return"
        );
        let output = Module::optimized(&shader("", globals, &body));
        let last_index = *output.all(Op::AccessChain)[1].last().unwrap();
        let copy = output.all(Op::CopyObject).into_iter().find(|copy| copy[1] == last_index);
        let value =
            |id| output.all(Op::Constant).into_iter().find(|words| words[1] == id).map(|words| words[2]);
        assert_eq!(copy.and_then(|copy| value(copy[2])), hidden, "{index} in {chain}");
    }
}

/// Converts `%y` to 16 bits twice, and stores each.
fn rounding(modes: &str, rest: &str, capabilities: &[Capability]) -> Module {
    let decorations = format!(
        "{modes}; Decorate %halves Block; MemberDecorate %halves 0 Offset 0; MemberDecorate %halves 1 Offset 2
        Decorate %narrow DescriptorSet 0; Decorate %narrow Binding 1"
    );
    let globals =
        "%f16 = TypeFloat 16; %halves = TypeStruct %f16 %f16; %to_halves = TypePointer StorageBuffer %halves
        %to_half = TypePointer StorageBuffer %f16; %narrow = Variable %to_halves StorageBuffer";
    let body = format!(
        "%y = Bitcast %f32 %x; %p = AccessChain %to_half %narrow %0; %q = AccessChain %to_half %narrow %1
        %first = FConvert %f16 %y; Store %p %first; %second = FConvert %f16 %y; Store %q %second; {rest}; Return"
    );
    let input = with_capabilities(shader(&decorations, globals, &body), capabilities);
    Module::optimized(&with_capabilities(input, &[Capability::StorageBuffer16BitAccess]))
}

#[test]
fn a_rounded_conversion_is_only_stored_and_keeps_its_own_mode() {
    let modes = "Decorate %first FPRoundingMode 0; Decorate %second FPRoundingMode 1";
    let read_back =
        "%back = Load %f16 %q; %wide = FConvert %f32 %back; %bits = Bitcast %u32 %wide; Store %out %bits";
    for capabilities in [&[][..], &[Capability::Float16]] {
        let output = rounding(modes, read_back, capabilities);
        let stored: Vec<_> = output.all(Op::Store).iter().take(2).map(|store| store[1]).collect();
        assert_eq!(output.decorated(Decoration::FPRoundingMode), stored);
        assert_eq!(makers_in_block(&output, Op::FConvert)[2], Some(Op::Load));
    }
}

#[test]
fn a_rule_that_the_input_breaks_is_no_internal_error() {
    let body = "%wide = UConvert %u64 %x; %count = BitCount %u32 %wide; Store %out %count; Return";
    assert_eq!(Module::optimized(&shader("", "", body)).count(Op::BitCount), 1);
}

/// The body runs in a function of its own, which starts with the variables.
pub fn with_locals(locals: &str, body: &str) -> Vec<u32> {
    let helper = format!(
        "%done = FunctionCall %void %helper %x; Return; FunctionEnd; %helper = Function %void 0 %takes_word
        %y = FunctionParameter %u32; %start = Label; {locals}; %result = AccessChain %to_word %buffer %0 %0
        {}; Return",
        body.replace("%x", "%y").replace("%out", "%result")
    );
    shader(IMAGE_DECORATIONS, &format!("{IMAGES}; %takes_word = TypeFunction %void %u32"), &helper)
}

#[test]
fn a_texel_pointer_into_a_local_names_the_descriptor() {
    let body = format!(
        "%loaded = Load %storage %counts; Store %local %loaded; {IF}
        %texel = ImageTexelPointer %to_texel %local %origin %0; %old = AtomicIAdd %u32 %texel %1 %0 %1; {END_IF}"
    );
    let output = Module::optimized(&with_locals("%local = Variable %to_local_storage Function", &body));
    let image = output.all(Op::ImageTexelPointer)[0][2];
    assert!(output.decorated(Decoration::Binding).contains(&image));
    assert_eq!(output.count(Op::Store), 0);
}

#[test]
fn one_image_through_a_local_is_legalised_and_a_choice_of_two_is_refused() {
    let module = |before: &str| {
        let body = format!(
            "{before}; {IF}; %second = Load %image %texture; Store %local %second; {END_IF}
            %loaded = Load %image %local; {}",
            fetch("1")
        );
        with_locals("%local = Variable %to_local Function", &body)
    };
    let output = Module::optimized(&module(""));
    assert_eq!((makers_in_block(&output, Op::ImageFetch), output.count(Op::Phi)), (vec![Some(Op::Load)], 0));
    let cause =
        refusal(&module("%first = Load %image %other; Store %local %first"), ModuleOptions::default());
    assert!(cause.contains("chooses between images"), "{cause}");
}

#[test]
fn an_element_of_a_loaded_array_of_images_is_loaded_alone() {
    let body =
        format!("%all = Load %images %textures; %loaded = CompositeExtract %image %all 2; {}", fetch("1"));
    let output = Module::optimized(&with_images("", &body));
    assert_eq!(makers_in_block(&output, Op::ImageFetch), [Some(Op::Load)]);
}

#[test]
fn an_offset_becomes_constant_or_is_refused_on_demand() {
    let module = |lane: &str| {
        let body = format!(
            "%lane = Bitcast %i32 {lane}; %offset = CompositeConstruct %step %lane %lane; %loaded = Load %image %texture
            %texel = ImageFetch %quad %loaded %origin 0x12 %0 %offset; %red = CompositeExtract %u32 %texel 0; Store %out %red"
        );
        with_capabilities(with_images("", &body), &[Capability::ImageGatherExtended])
    };
    let mask = |output: Module| ImageOperands::from_bits(output.all(Op::ImageFetch)[0][4]).unwrap();
    let demand = ModuleOptions { demands_legal_hlsl: true, ..ModuleOptions::default() };
    assert_eq!(
        mask(Module::optimized_with(&module("%1"), demand, &[])),
        ImageOperands::LOD | ImageOperands::CONST_OFFSET
    );
    assert_eq!(mask(Module::optimized(&module("%x"))), ImageOperands::LOD | ImageOperands::OFFSET);
    assert!(refusal(&module("%x"), demand).contains("offset of a sample or fetch"));
}

#[test]
fn a_choice_of_buffers_through_a_local_is_refused() {
    let body = format!(
        "Store %local %out; {IF}; %next = AccessChain %to_word %buffer %0 %1; Store %local %next; {END_IF}
        %chosen = Load %to_word %local; Store %chosen %2"
    );
    let words = shader(
        "",
        "%to_pointer = TypePointer Private %to_word; %local = Variable %to_pointer Private",
        &format!("{body}; Return"),
    );
    assert!(refusal(&words, ModuleOptions::default()).contains("without variable pointers"));
}

#[test]
fn a_variable_pointer_that_is_never_set_is_null() {
    let body = format!(
        "{IF}; %next = AccessChain %to_word %buffer %0 %x; Store %local %next; {END_IF}
        %chosen = Load %to_word %local; Store %chosen %2; Return"
    );
    let words = shader(
        "",
        "%to_pointer = TypePointer Private %to_word; %local = Variable %to_pointer Private",
        &body,
    );
    let output = Module::optimized(&with_capabilities(words, &[Capability::VariablePointers]));
    assert_eq!([Op::Phi, Op::ConstantNull, Op::Undef].map(|opcode| output.count(opcode)), [1, 1, 0]);
}

#[test]
fn inlining_past_the_limit_of_nesting_is_refused() {
    let nested = |name: &str, inner: &str| {
        let open = |level| {
            format!(
                "SelectionMerge %{name}end{level} 2; BranchConditional %{name} %{name}{level} %{name}end{level}; %{name}{level} = Label;"
            )
        };
        let close =
            |level| format!("Branch %{name}end{level}; %{name}end{level} = Label; Store %{name}to %1;");
        let (opens, closes): (String, String) =
            ((0..600).map(open).collect(), (0..600).rev().map(close).collect());
        format!(
            "%{name}to = AccessChain %to_word %buffer %0 %1; %{name}word = Load %u32 %{name}to
            %{name} = IEqual %bool %{name}word %2; {opens} {inner}; {closes} Return"
        )
    };
    let (outer, inner) =
        (nested("a", "Store %ato %x; %done = FunctionCall %void %helper"), nested("b", "Store %bto %3"));
    let body = format!("{outer}; FunctionEnd; %helper = Function %void 0 %action; %start = Label; {inner}");
    assert!(refusal(&shader("", "", &body), ModuleOptions::default()).contains("nest deeper than 1023"));
}

#[test]
fn debug_information_declares_only_variables() {
    let input = assemble(
        r#"Capability Shader; Extension "SPV_KHR_non_semantic_info"
        %set = ExtInstImport "NonSemantic.Shader.DebugInfo.100"; MemoryModel Logical GLSL450
        EntryPoint GLCompute %main "main"; ExecutionMode %main LocalSize 1 1 1; %name = String "n"
        %void = TypeVoid; %u32 = TypeInt 32 0; %action = TypeFunction %void; %takes = TypeFunction %void %u32
        %0 = Constant %u32 0; %2 = Constant %u32 2; %6 = Constant %u32 6; %32 = Constant %u32 32
        %to_word = TypePointer Workgroup %u32; %word = Variable %to_word Workgroup
        %source = ExtInst %void %set 35 %name; %unit = ExtInst %void %set 1 %2 %2 %source %2
        %type = ExtInst %void %set 2 %name %32 %6 %0; %plain = ExtInst %void %set 31
        %local = ExtInst %void %set 26 %name %type %source %0 %0 %unit %0
        %main = Function %void 0 %action; %entry = Label; %done = FunctionCall %void %helper %6; Return; FunctionEnd
        %helper = Function %void 0 %takes; %value = FunctionParameter %u32; %start = Label
        %declared = ExtInst %void %set 28 %local %value %plain; %old = AtomicIAdd %u32 %word %2 %0 %value
        Return; FunctionEnd"#,
    );
    let output = Module::optimized(&input);
    let mut numbers: Vec<_> = output.all(Op::ExtInst).iter().map(|words| words[3]).collect();
    numbers.sort_unstable();
    assert_eq!(numbers, [1, 2, 26, 29, 31, 35]);
}

#[test]
fn a_long_vector_is_copied_and_not_called_invalid() {
    let input =
        with_capabilities(shader("", "%long = TypeVector %u32 7", "Return"), &[Capability::LongVectorEXT]);
    let outcome = super::run(Target::SPIRV, ModuleOptions::default(), job(&input, &[]));
    assert_eq!((outcome.failure, to_words(&outcome.product.bytes)), (None, input));
    assert!(outcome.product.warnings[0].contains("vectors of 7 components"));
}

#[test]
fn a_count_of_mesh_outputs_that_folds_past_the_limit_is_no_constant() {
    let mut input = assemble(
        r#"Capability MeshShadingEXT; Extension "SPV_EXT_mesh_shader"; MemoryModel Logical GLSL450
        EntryPoint MeshEXT %main "main"; ExecutionMode %main LocalSize 1 1 1; ExecutionMode %main OutputPoints
        ExecutionMode %main OutputVertices 4; ExecutionMode %main OutputPrimitivesEXT 6
        %void = TypeVoid; %action = TypeFunction %void; %u32 = TypeInt 32 0; %3 = Constant %u32 3
        %main = Function %void 0 %action; %entry = Label; %6 = IAdd %u32 %3 %3; SetMeshOutputsEXT %6 %6
        Return; FunctionEnd"#,
    );
    input[1] = 0x1_0400;
    let output = Module::optimized(&input);
    let copy = output.all(Op::CopyObject)[0];
    assert_eq!(output.all(Op::SetMeshOutputsEXT), [&copy[1..]]);
}

#[test]
fn an_array_of_addresses_that_leaves_its_struct_says_that_they_alias() {
    let mut input = assemble(
        r#"Capability Shader; Capability Int64; Capability PhysicalStorageBufferAddresses
        MemoryModel PhysicalStorageBuffer64 GLSL450; EntryPoint GLCompute %main "main"; ExecutionMode %main LocalSize 1 1 1
        %void = TypeVoid; %action = TypeFunction %void; %u32 = TypeInt 32 0; %u64 = TypeInt 64 0
        %0 = Constant %u32 0; %2 = Constant %u32 2; %far = Constant %u64 256 0
        %address = TypePointer PhysicalStorageBuffer %u32; %addresses = TypeArray %address %2
        %record = TypeStruct %addresses %u32; %to_record = TypePointer Function %record; %to_address = TypePointer Function %address
        %main = Function %void 0 %action; %entry = Label; %local = Variable %to_record Function
        %p = ConvertUToPtr %address %far; %i = Load %u32 %p 2 4
        %slot = AccessChain %to_address %local %0 %i; Store %slot %p
        %first = AccessChain %to_address %local %0 %0; %q = Load %address %first; Store %q %2 2 4; Return; FunctionEnd"#,
    );
    input[1] = 0x1_0500;
    let output = Module::optimized(&input);
    assert_eq!(output.decorated(Decoration::AliasedPointer), [output.all(Op::Variable)[0][1]]);
}

#[test]
fn a_merged_or_rewritten_instruction_has_the_decorations_that_fit_it() {
    let body = "%a = IEqual %bool %x %1; %b = ULessThan %bool %x %3; %inner = Select %u32 %b %2 %x
        %outer = Select %u32 %a %inner %x; %done = FunctionCall %void %helper %outer; Return; FunctionEnd
        %helper = Function %void 2 %takes_word; %index = FunctionParameter %u32; %start = Label
        %marked = CopyObject %u32 %index; %place = AccessChain %to_word %buffer %0 %marked; Store %place %1; Return";
    let decorations =
        "Decorate %inner RelaxedPrecision; Decorate %outer RelaxedPrecision; Decorate %marked NonUniform";
    let input = shader(decorations, "%takes_word = TypeFunction %void %u32", body);
    let mut input = with_capabilities(input, &[Capability::ShaderNonUniform]);
    add_extension(&mut input, "SPV_EXT_descriptor_indexing");
    let output = Module::optimized(&input);
    assert_eq!(output.count(Op::LogicalAnd), 1);
    assert_eq!(output.decorated(Decoration::RelaxedPrecision), [output.all(Op::Select)[0][1]]);
    assert!(output.decorated(Decoration::NonUniform).contains(&output.all(Op::FunctionParameter)[0][1]));
}

#[test]
fn an_extended_instruction_on_a_type_that_is_not_modelled_passes_through() {
    let globals = "%vector = TypeVectorIdEXT %f32 %3; %zeros = ConstantNull %vector";
    let body = "%most = ExtInst %vector %glsl 40 %zeros %zeros; %lane = CompositeExtract %f32 %most 1
        %bits = Bitcast %u32 %lane; Store %out %bits; Return";
    let mut input = with_capabilities(shader("", globals, body), &[Capability::CooperativeVectorNV]);
    add_extension(&mut input, "SPV_NV_cooperative_vector");
    assert_eq!(Module::optimized(&input).all(Op::ExtInst)[0][3], spirv::GlslStd450Op::FMax as u32);
}
