//! A module that is newer than the grammar is copied, unless it was asked to change.

use shoal_components::{Failure, FlowIr};

use crate::spirv::measure::measure;
use crate::spirv::words::constant_ids;

/// `unknown` names what Shoal does not know.
pub fn copy(ir: &mut FlowIr, words: &[u32], unknown: Failure) -> Result<(), Failure> {
    let (options, ids) = (ir.options.module, constant_ids(words));
    let sets_constant = ir.job.state.specialization.iter().any(|(id, _)| ids.binary_search(id).is_ok());
    let demands = [
        (options.strip_debug || options.strip_non_semantic, "strip"),
        (options.freeze_spec_constants, "freeze the constants of"),
        (sets_constant, "set a constant of"),
        (options.remove_unused_bindings && !options.bindings_may_stay, "remove unused bindings from"),
        (options.demands_legal_hlsl && !options.keep_code, "legalise"),
        (options.compact_ids, "compact the ids of"),
        (!ir.options.steps.is_empty(), "rewrite"),
    ];
    if let Some((_, demand)) = demands.iter().find(|demand| demand.0) {
        let failure = Failure::unsupported(format!("cannot {demand} a module with {}", unknown.cause()));
        return Err(unknown.place().into_iter().fold(failure, Failure::at));
    }
    ir.product.warnings.push(format!("copied unchanged, since Shoal does not know {unknown}"));
    ir.product.bytes = words.iter().flat_map(|word| word.to_le_bytes()).collect();
    measure(words, ir.product);
    ir.finished = true;
    Ok(())
}
