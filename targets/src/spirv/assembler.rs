//! Just enough of SPIR-V's assembly language for the built-in workload and for test modules, damaged ones
//! too. It shares no code with the writer. Its text is part of a program, so a fault in that is a panic.

use std::sync::LazyLock;

use ahash::AHashMap;
use rspirv::grammar::{INSTRUCTION_TABLE, Instruction, OperandKind as Kind};
use spirv::Op;

static ROWS: LazyLock<AHashMap<&str, &Instruction>> =
    LazyLock::new(|| INSTRUCTION_TABLE.iter().map(|row| (row.opname, row)).collect());

/// Instructions end at a semicolon or with their line. Masks are numbers, and names lack their `Op`.
pub fn assemble(text: &str) -> Vec<u32> {
    let (mut words, mut ids) = (vec![spirv::MAGIC_NUMBER, 0x10300, 0, 0, 0], AHashMap::new());
    for instruction in text.split([';', '\n']).filter(|line| !line.trim().is_empty()) {
        let mut tokens: Vec<_> = instruction.split_whitespace().collect();
        let result = (tokens.get(1) == Some(&"=")).then(|| tokens.drain(..2).next()).flatten();
        let (row, mut operands) = (ROWS.get(tokens.remove(0)).expect(instruction), Vec::new());
        if let Some(result) = result {
            tokens.insert(usize::from(row.operands[0].kind == Kind::IdResultType), result);
        }
        for (position, token) in tokens.into_iter().enumerate() {
            if token.starts_with('%') {
                let next = ids.len() as u32 + 1;
                operands.push(*ids.entry(token).or_insert(next));
            } else if token.starts_with('"') {
                operands.extend(string_words(token.trim_matches('"')));
            } else {
                operands.push(literal(token, row.operands.get(position).map(|operand| operand.kind)));
            }
        }
        append(&mut words, row.opcode, &[&operands]);
    }
    words[3] = ids.len() as u32 + 1;
    words
}

pub fn append(words: &mut Vec<u32>, op: Op, operands: &[&[u32]]) {
    let operands = operands.concat();
    words.push((operands.len() as u32 + 1) << 16 | op as u32);
    words.extend(operands);
}

pub fn string_words(text: &str) -> Vec<u32> {
    let padded: Vec<u8> = text.bytes().chain([0; 4]).collect();
    padded.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
}

fn literal(token: &str, kind: Option<Kind>) -> u32 {
    macro_rules! named {
        ($($name:ident)*) => {
            || match kind {
                $(Some(Kind::$name) => token.parse::<spirv::$name>().ok().map(|value| value as u32),)*
                Some(Kind::LiteralSpecConstantOpInteger) => ROWS.get(token).map(|row| row.opcode as u32),
                _ => token.parse::<spirv::BuiltIn>().ok().map(|value| value as u32),
            }
        };
    }
    let number = token.strip_prefix("0x").map_or(token.parse(), |digits| u32::from_str_radix(digits, 16));
    let named =
        named!(Capability AddressingModel MemoryModel ExecutionModel ExecutionMode Decoration StorageClass);
    number.ok().or_else(named).expect(token)
}
