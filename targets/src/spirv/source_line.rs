//! The source line of an instruction, for a message.

use shoal_components::{Failure, InstId, Ir, Op, View};

use super::{SourceMap, module_words};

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
    let map = SourceMap::new(module_words(ir.job).unwrap_or_default());
    match map.line(ir.origin[inst].at) {
        Some(line) => failure.at(format!("{}:{}", map.files[line.file].name, line.number)),
        None => ir.locate(inst, failure),
    }
}
