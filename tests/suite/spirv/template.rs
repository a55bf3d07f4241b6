//! The frame of most test modules.

use shoal_targets::spirv::assembler::assemble;

/// What most test modules start with, up to their decorations.
const HEAD: &str = r#"
    Capability Shader; Capability Int64; %glsl = ExtInstImport "GLSL.std.450"; MemoryModel Logical GLSL450
    EntryPoint GLCompute %main "main"; ExecutionMode %main LocalSize 1 1 1
    Decorate %words ArrayStride 4; Decorate %block Block; MemberDecorate %block 0 Offset 0
    Decorate %buffer DescriptorSet 0; Decorate %buffer Binding 0"#;

const TYPES: &str = "
    %void = TypeVoid; %action = TypeFunction %void; %bool = TypeBool; %u32 = TypeInt 32 0; %u64 = TypeInt 64 0
    %f32 = TypeFloat 32; %pair = TypeVector %u32 2; %true = ConstantTrue %bool
    %0 = Constant %u32 0; %1 = Constant %u32 1; %2 = Constant %u32 2; %3 = Constant %u32 3
    %words = TypeRuntimeArray %u32; %block = TypeStruct %words; %to_block = TypePointer StorageBuffer %block
    %to_word = TypePointer StorageBuffer %u32; %buffer = Variable %to_block StorageBuffer";

/// A compute shader whose body finds a word of the buffer in `%x`, and a pointer to it in `%out`.
pub fn shader(decorations: &str, globals: &str, body: &str) -> Vec<u32> {
    assemble(&format!(
        "{HEAD}; {decorations}; {TYPES}; {globals}
        %main = Function %void 0 %action; %entry = Label
        %out = AccessChain %to_word %buffer %0 %0; %x = Load %u32 %out
        {body}; FunctionEnd"
    ))
}
