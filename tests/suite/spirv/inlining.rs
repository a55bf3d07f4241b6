//! What inlining and merged returns may not lose, repeat or make.

use shoal_components::FailureKind;
use shoal_components::job::{Emit, ModuleOptions, Options};
use shoal_targets::spirv::assembler::assemble;
use shoal_targets::{Target, Worker};
use spirv::{Decoration, Op};

use super::{Module, job, run};

/// `main` calls `%callee`. Both find a word of the buffer behind `%buffer`, and images in `%images`.
fn program(head: &str, decorations: &str, globals: &str, main: &str, callee: &str) -> Vec<u32> {
    assemble(&format!(
        r#"Capability Shader; {head}; MemoryModel Logical GLSL450
        EntryPoint GLCompute %main "main"; ExecutionMode %main LocalSize 1 1 1
        Decorate %words ArrayStride 4; Decorate %block Block; MemberDecorate %block 0 Offset 0
        Decorate %buffer DescriptorSet 0; Decorate %buffer Binding 0
        Decorate %images DescriptorSet 0; Decorate %images Binding 1; {decorations}
        %void = TypeVoid; %action = TypeFunction %void; %bool = TypeBool; %u32 = TypeInt 32 0
        %pair = TypeVector %u32 2; %texel = TypeVector %u32 4; %origin = ConstantNull %pair
        %0 = Constant %u32 0; %1 = Constant %u32 1; %2 = Constant %u32 2
        %words = TypeRuntimeArray %u32; %block = TypeStruct %words; %to_block = TypePointer StorageBuffer %block
        %to_word = TypePointer StorageBuffer %u32; %buffer = Variable %to_block StorageBuffer
        %image = TypeImage %u32 1 0 0 0 2 33; %two = TypeArray %image %2; %to_two = TypePointer UniformConstant %two
        %to_image = TypePointer UniformConstant %image; %images = Variable %to_two UniformConstant; {globals}
        %main = Function %void 0 %action; %entry = Label
        %out = AccessChain %to_word %buffer %0 %0; %x = Load %u32 %out; {main}; Store %out %result; Return; FunctionEnd
        {callee}; FunctionEnd"#
    ))
}

/// A function of a number that returns from inside a loop. `inside` runs in the loop, and `behind` gives `%last`.
fn returning_loop(locals: &str, inside: &str, behind: &str) -> String {
    format!(
        "%callee = Function %u32 0 %mapping; %n = FunctionParameter %u32; %start = Label; {locals}; Branch %head
        %head = Label; %i = Phi %u32 %0 %start %next %latch; LoopMerge %exit %latch 0; Branch %test
        %test = Label; %found = IEqual %bool %i %n; SelectionMerge %rest 0; BranchConditional %found %leave %rest
        %leave = Label; ReturnValue %i
        %rest = Label; {inside}; %done = UGreaterThan %bool %i %1; BranchConditional %done %exit %latch
        %latch = Label; %next = IAdd %u32 %i %1; Branch %head
        %exit = Label; {behind}; ReturnValue %last"
    )
}

const MAPPING: &str = "%mapping = TypeFunction %u32 %u32";
const CALL: &str = "%result = FunctionCall %u32 %callee %x";
const READ: &str = "%read = ImageRead %texel %chosen %origin; %result = CompositeExtract %u32 %read 0";

#[test]
fn a_pointer_that_was_loaded_is_not_loaded_again() {
    let callee = returning_loop(
        "%home = Variable %to_pointer Function; %first = AccessChain %to_word %buffer %0 %1; Store %home %first",
        "%old = Load %to_word %home; %new = AccessChain %to_word %buffer %0 %i; Store %home %new",
        "%last = Load %u32 %old",
    );
    let globals = format!("{MAPPING}; %to_pointer = TypePointer Function %to_word");
    let module = program("Capability VariablePointersStorageBuffer", "", &globals, CALL, &callee);
    assert_eq!(Module::optimized(&module).count(Op::FunctionCall), 1);
}

#[test]
fn a_storage_only_number_passes_through_no_phi() {
    let globals = format!(
        "{MAPPING}; %u16 = TypeInt 16 0; %shorts = TypeStruct %u16; %to_shorts = TypePointer StorageBuffer %shorts
        %to_short = TypePointer StorageBuffer %u16; %narrow = Variable %to_shorts StorageBuffer"
    );
    let decorations = "Decorate %shorts Block; MemberDecorate %shorts 0 Offset 0
        Decorate %narrow DescriptorSet 0; Decorate %narrow Binding 2";
    let inside = "%cell = AccessChain %to_short %narrow %0; %old = Load %u16 %cell
        %new = UConvert %u16 %i; Store %cell %new";
    let callee = returning_loop("", inside, "%last = UConvert %u32 %old");
    let module = program("Capability StorageBuffer16BitAccess", decorations, &globals, CALL, &callee);
    assert_eq!(Module::optimized(&module).count(Op::FunctionCall), 1);
}

#[test]
fn an_address_is_computed_again_from_the_index_that_it_had() {
    let inside = "%index = IAdd %u32 %i %n; %row = AccessChain %to_words %buffer %0; %cell = AccessChain %to_word %row %index";
    let behind = "%odd = IEqual %bool %n %2; SelectionMerge %joined 0; BranchConditional %odd %arm %joined
        %arm = Label; Store %cell %1; Branch %joined; %joined = Label; %last = Load %u32 %cell";
    let globals = format!("{MAPPING}; %to_words = TypePointer StorageBuffer %words");
    let module = program("", "", &globals, CALL, &returning_loop("", inside, behind));
    assert_eq!(Module::optimized(&module).count(Op::FunctionCall), 0);
    assert_eq!(run(Target::GFX900, ModuleOptions::default(), job(&module, &[])).failure, None);
}

#[test]
fn a_choice_of_images_stays_a_call() {
    let callee = "%callee = Function %image 0 %choice; %n = FunctionParameter %u32; %start = Label
        %is_one = IEqual %bool %n %1; SelectionMerge %second 0; BranchConditional %is_one %first %second
        %first = Label; %a = AccessChain %to_image %images %0; %one = Load %image %a; ReturnValue %one
        %second = Label; %b = AccessChain %to_image %images %1; %other = Load %image %b; ReturnValue %other";
    let main = format!("%chosen = FunctionCall %image %callee %x; {READ}");
    let module = program("", "", "%choice = TypeFunction %image %u32", &main, callee);
    let output = Module::optimized(&module);
    assert_eq!((output.count(Op::FunctionCall), output.count(Op::Phi)), (1, 0));
    for target in Target::machines() {
        let failure = run(target, ModuleOptions::default(), job(&module, &[])).failure;
        assert_eq!(failure.map(|failure| failure.kind()), Some(FailureKind::Unsupported));
    }
}

#[test]
fn a_volatile_parameter_keeps_its_reads() {
    let callee = "%callee = Function %void 0 %reader; %place = FunctionParameter %to_image; %start = Label
        %chosen = Load %image %place; %unused = ImageRead %texel %chosen %origin; Return";
    let main = "%first = AccessChain %to_image %images %0; %call = FunctionCall %void %callee %first
        %result = CopyObject %u32 %x";
    let module =
        program("", "Decorate %place Volatile", "%reader = TypeFunction %void %to_image", main, callee);
    let output = Module::optimized(&module);
    assert_eq!((output.count(Op::ImageRead), output.decorated(Decoration::Volatile).len()), (1, 1));
}

#[test]
fn a_coherent_parameter_is_read_past_the_cache() {
    let callee = "%callee = Function %texel 0 %reader; %place = FunctionParameter %to_image; %start = Label
        %chosen = Load %image %place; %seen = ImageRead %texel %chosen %origin; ReturnValue %seen";
    let main = "%first = AccessChain %to_image %images %0; %read = FunctionCall %texel %callee %first
        %result = CompositeExtract %u32 %read 0";
    let module =
        program("", "Decorate %place Coherent", "%reader = TypeFunction %texel %to_image", main, callee);
    let options = Options { emit: Emit::Assembly, ..Options::default() };
    let outcome = Worker::new(Target::GFX900, &options).run(&[job(&module, &[])]).remove(0);
    let assembly = String::from_utf8(outcome.product.bytes).unwrap();
    assert!(assembly.lines().any(|line| line.contains("image_load") && line.contains("glc")), "{assembly}");
}

#[test]
fn a_result_stays_non_uniform() {
    let callee = "%callee = Function %image 0 %choice; %n = FunctionParameter %u32; %start = Label
        %place = AccessChain %to_image %images %n; %loaded = Load %image %place; ReturnValue %loaded";
    let head = r#"Capability ShaderNonUniform; Extension "SPV_EXT_descriptor_indexing""#;
    let main = format!("%chosen = FunctionCall %image %callee %x; {READ}");
    let module =
        program(head, "Decorate %chosen NonUniform", "%choice = TypeFunction %image %u32", &main, callee);
    let output = Module::optimized(&module);
    assert!(output.decorated(Decoration::NonUniform).contains(&output.all(Op::ImageRead)[0][2]));
}

#[test]
fn a_variable_behind_a_statement_moves_to_the_caller_too() {
    let globals = "%to_local = TypePointer Function %u32; %maps = TypeFunction %u32 %u32";
    let body = "%c = IEqual %bool %x %1; SelectionMerge %end 2; BranchConditional %c %then %end; %then = Label
        %result = FunctionCall %u32 %callee %x; Store %out %result; Branch %end; %end = Label; Return; FunctionEnd
        %callee = Function %u32 0 %maps; %n = FunctionParameter %u32; %start = Label; %sum = IAdd %u32 %n %2
        %late = Variable %to_local Function; Store %late %sum; %back = Load %u32 %late; ReturnValue %back";
    assert_eq!(Module::optimized(&super::template::shader("", globals, body)).count(Op::Variable), 1);
}
