//! The source line of an instruction, for a message.

use shoal_components::{Failure, InstId, Ir, Op, View};
use spirv::{NonsemanticShaderDebuginfo100Op as DebugOp, Op as Spv};

use super::module_words;
use super::words::{Raw, Text};

/// Adds the file and line where the module has them, and otherwise the byte.
#[cold]
pub fn locate(ir: &Ir<impl View>, inst: InstId, failure: Failure) -> Failure {
    // A phi has no line of its own.
    let reads_it = |&other: &InstId| {
        !matches!(ir.op(other), Op::Phi | Op::Debug)
            && ir.arguments(other).any(|value| value == ir.result(inst))
    };
    let reader = (ir.op(inst) == Op::Phi).then(|| ir.all_insts().find(reads_it));
    let inst = reader.flatten().unwrap_or(inst);
    match module_words(ir.job).and_then(|words| line_at(words, ir.origin[inst].at as usize)) {
        Some(line) => failure.at(line),
        None => ir.locate(inst, failure),
    }
}

/// The last line that the instruction's function has named by then.
fn line_at(words: &[u32], offset: usize) -> Option<String> {
    let earlier = || Raw::all(words).take_while(|raw| raw.at < offset);
    let defining = |opcode: Spv, position: usize, id: u32| {
        let raw = earlier().find(|raw| raw.is(opcode) && raw.words.get(position) == Some(&id));
        raw.map(|raw| &raw.words[position + 1..])
    };
    let is_debug_set = |raw: &Raw| {
        raw.is(Spv::ExtInstImport) && Text(&raw.words[1..]).starts_with("NonSemantic.Shader.DebugInfo.")
    };
    let debug_set = earlier().find(is_debug_set).map(|import| import.words[0]);
    let is_line = |raw: &Raw| match *raw.words {
        [_, _, set, number, ..] if raw.is(Spv::ExtInst) => {
            Some(set) == debug_set && number == DebugOp::DebugLine as u32
        }
        _ => raw.is(Spv::Line) || raw.is(Spv::FunctionEnd),
    };
    let (file, line) = match *earlier().filter(is_line).last()?.words {
        [file, line, _] => (file, line),
        [_, _, _, _, source, line, ..] => {
            (*defining(Spv::ExtInst, 1, source)?.get(2)?, *defining(Spv::Constant, 1, line)?.first()?)
        }
        _ => return None,
    };
    let (file, _) = Text::split(defining(Spv::String, 0, file)?).ok()?;
    Some(format!("{}:{line}", file.decode()))
}
