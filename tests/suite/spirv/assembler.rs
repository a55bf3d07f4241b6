//! Just enough of SPIR-V's assembly language to write test modules, damaged ones too.

use std::collections::HashMap;

use rspirv::grammar::{INSTRUCTION_TABLE, OperandKind as Kind};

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

/// Instructions end at a semicolon or with their line. Masks are numbers, and names lack their `Op`.
pub fn assemble(text: &str) -> Vec<u32> {
    let mut words = vec![spirv::MAGIC_NUMBER, 0x10300, 0, 0, 0];
    let mut ids = HashMap::new();
    for instruction in text.split([';', '\n']).filter(|line| !line.trim().is_empty()) {
        let mut tokens: Vec<_> = instruction.split_whitespace().collect();
        let result = (tokens.get(1) == Some(&"=")).then(|| tokens.drain(..2).next().unwrap());
        let name = tokens.remove(0);
        let row = INSTRUCTION_TABLE.iter().find(|row| row.opname == name).expect(name);
        if let Some(result) = result {
            tokens.insert(usize::from(row.operands[0].kind == Kind::IdResultType), result);
        }
        let start = words.len();
        words.push(row.opcode as u32);
        for (position, token) in tokens.into_iter().enumerate() {
            if token.starts_with('%') {
                let next = ids.len() as u32 + 1;
                words.push(*ids.entry(token).or_insert(next));
            } else if let Some(text) = token.strip_prefix('"') {
                words.extend(string_words(text.trim_end_matches('"')));
            } else {
                words.push(literal(token, row.operands.get(position).map(|operand| operand.kind)));
            }
        }
        words[start] |= ((words.len() - start) as u32) << 16;
    }
    words[3] = ids.len() as u32 + 1;
    words
}

pub fn string_words(text: &str) -> Vec<u32> {
    let mut bytes = text.as_bytes().to_vec();
    bytes.resize(text.len() / 4 * 4 + 4, 0);
    bytes.as_chunks().0.iter().map(|&chunk| u32::from_le_bytes(chunk)).collect()
}

fn literal(token: &str, kind: Option<Kind>) -> u32 {
    macro_rules! named {
        ($($name:ident),*) => {
            match kind {
                $(Some(Kind::$name) => token.parse::<spirv::$name>().ok().map(|value| value as u32),)*
                Some(Kind::LiteralSpecConstantOpInteger) => {
                    INSTRUCTION_TABLE.iter().find(|row| row.opname == token).map(|row| row.opcode as u32)
                }
                _ => token.parse::<spirv::BuiltIn>().ok().map(|value| value as u32),
            }
        };
    }
    let number = token.strip_prefix("0x").map_or(token.parse(), |digits| u32::from_str_radix(digits, 16));
    let named = || {
        named!(
            Capability,
            AddressingModel,
            MemoryModel,
            ExecutionModel,
            ExecutionMode,
            Decoration,
            StorageClass
        )
    };
    number.ok().or_else(named).expect(token)
}
