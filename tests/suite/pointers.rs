//! Variable and untyped pointers give Vulkan's results on every target.

use shoal_properties::route::Route;
use shoal_properties::{spirv_job, to_bytes, to_words};
use shoal_systems::reference::environment::{Launch, Slot};

use shoal_targets::spirv::assembler::assemble;

/// Four invocations, with the buffers `%first` and `%second` and the results in `%out`. Word N of binding B holds
/// 100 B + N, and a 1000 more in the second descriptor of an array.
#[track_caller]
fn expect(head: &str, globals: &str, body: &str, expected: [u32; 4]) -> Vec<Vec<u32>> {
    let constants: String = (0..9).map(|number| format!("%{number} = Constant %u32 {number}\n")).collect();
    let module = assemble(&format!(
        r#"Capability Shader; Capability VariablePointers; Capability UntypedPointersKHR; MemoryModel Logical GLSL450
        EntryPoint GLCompute %main "main" %id; ExecutionMode %main LocalSize 4 1 1
        Decorate %id BuiltIn LocalInvocationIndex; Decorate %words ArrayStride 4; Decorate %to_word ArrayStride 4
        Decorate %block Block; MemberDecorate %block 0 Offset 0
        Decorate %out Binding 0; Decorate %first Binding 1; Decorate %second Binding 2; {head}
        %void = TypeVoid; %action = TypeFunction %void; %bool = TypeBool; %u32 = TypeInt 32 0; {constants}
        %words = TypeRuntimeArray %u32; %block = TypeStruct %words; %to_block = TypePointer StorageBuffer %block
        %to_word = TypePointer StorageBuffer %u32; %to_id = TypePointer Input %u32; %id = Variable %to_id Input
        %out = Variable %to_block StorageBuffer; {globals}
        %main = Function %void 0 %action; %entry = Label; %lane = Load %u32 %id
        %parity = BitwiseAnd %u32 %lane %1; %odd = IEqual %bool %parity %1; {body}
        %place = AccessChain %to_word %out %0 %lane; Store %place %result; Return; FunctionEnd"#
    ));
    let mut launch = Launch::default();
    for (binding, index) in [(0, 0), (1, 0), (2, 0), (2, 1)] {
        let words = Vec::from_iter((0..16).map(|word| 1000 * index + 100 * binding + word));
        launch.buffers.insert(Slot { set: 0, binding, index }, launch.memory.add(to_bytes(&words)));
    }
    let run = |route: Route| {
        let effects =
            route.run(&spirv_job(&module), &launch).unwrap_or_else(|error| panic!("{route}: {error}"));
        effects.memory.buffers.iter().map(|bytes| to_words(bytes)).collect::<Vec<_>>()
    };
    let buffers = run(Route::IR);
    assert_eq!(buffers[0][..4], expected);
    for route in Route::compiled().into_iter().filter(|route| !route.lacks(&spirv_job(&module))) {
        assert_eq!(run(route), buffers, "{route}");
    }
    buffers
}

const TWO: &str = "%first = Variable %to_block StorageBuffer; %second = Variable %to_block StorageBuffer";

#[test]
fn a_pointer_chosen_among_buffers_reads_writes_and_counts() {
    let body = "%p = AccessChain %to_word %first %0 %lane; %q = AccessChain %to_word %second %0 %lane
        %chosen = Select %to_word %odd %p %q; %later = PtrAccessChain %to_word %chosen %4
        %old = AtomicIAdd %u32 %later %1 %0 %7; Store %chosen %lane; %new = Load %u32 %later; %result = IAdd %u32 %old %new";
    let buffers = expect("", TWO, body, [415, 217, 419, 221]);
    assert_eq!(
        (&buffers[1][..6], &buffers[2][..6]),
        (&[100, 1, 102, 3, 104, 112][..], &[0, 201, 2, 203, 211, 205][..])
    );
}

#[test]
fn a_pointer_walks_round_a_loop_and_is_compared() {
    let globals = "%first = Variable %to_block StorageBuffer; %blocks = TypeArray %block %2
        %to_blocks = TypePointer StorageBuffer %blocks; %second = Variable %to_blocks StorageBuffer; %null = ConstantNull %to_word";
    let body = "%start = AccessChain %to_word %second %parity %0 %0; %end = PtrAccessChain %to_word %start %lane; Branch %loop
        %loop = Label; %p = Phi %to_word %start %entry %next %loop; %sum = Phi %u32 %0 %entry %more %loop
        %word = Load %u32 %p; %more = IAdd %u32 %sum %word; %next = PtrAccessChain %to_word %p %1
        %last = PtrEqual %bool %p %end; LoopMerge %done %loop 0; BranchConditional %last %done %loop
        %done = Label; %steps = PtrDiff %u32 %next %start; %maybe = Select %to_word %odd %null %p
        %real = PtrNotEqual %bool %maybe %null; %bonus = Select %u32 %real %steps %0; %result = IAdd %u32 %more %bonus";
    expect("", globals, body, [201, 2401, 606, 4806]);
}

#[test]
fn a_pointer_into_shared_memory_is_kept_in_an_array() {
    let globals = format!(
        "{TWO}; %four = TypeArray %u32 %4; %to_four = TypePointer Workgroup %four; %to_shared = TypePointer Workgroup %u32
        %left = Variable %to_four Workgroup; %right = Variable %to_four Workgroup; %pair = TypeArray %to_shared %2
        %to_pair = TypePointer Private %pair; %to_kept = TypePointer Private %to_shared; %kept = Variable %to_pair Private"
    );
    let body = "%p = AccessChain %to_shared %left %lane; %q = AccessChain %to_shared %right %lane; Store %p %5; Store %q %6
        %zeroth = AccessChain %to_kept %kept %0; Store %zeroth %p; %oneth = AccessChain %to_kept %kept %1; Store %oneth %q
        %own = AccessChain %to_kept %kept %parity; %chosen = Load %to_shared %own; Store %chosen %lane
        %x = Load %u32 %p; %y = Load %u32 %q; %high = ShiftLeftLogical %u32 %x %4; %result = IAdd %u32 %high %y";
    expect("", &globals, body, [0x06, 0x51, 0x26, 0x53]);
}

#[test]
fn an_untyped_pointer_reads_memory_as_any_type() {
    let head = "Decorate %pairs ArrayStride 8; Decorate %any ArrayStride 12";
    let globals = "%any = TypeUntypedPointerKHR StorageBuffer; %u32x2 = TypeVector %u32 2; %pairs = TypeRuntimeArray %u32x2
        %first = UntypedVariableKHR %any StorageBuffer %block; %second = UntypedVariableKHR %any StorageBuffer %block";
    let body = "%p = UntypedAccessChainKHR %any %pairs %first %lane; %word = UntypedAccessChainKHR %any %block %second %0 %lane
        %pair = Load %u32x2 %word; %y = CompositeExtract %u32 %pair 1; %chosen = Select %any %odd %p %second
        %later = UntypedPtrAccessChainKHR %any %u32 %chosen %1; %x = Load %u32 %later
        %length = UntypedArrayLengthKHR %u32 %block %first 0; %sum = IAdd %u32 %x %y; %result = IAdd %u32 %sum %length";
    expect(head, globals, body, [203 + 201 + 16, 105 + 202 + 16, 203 + 203 + 16, 109 + 204 + 16]);
}
