//! `--compact-ids` and `--canonicalize-ids`: new ids that do not depend on the old ones.

use ahash::{AHashMap, AHashSet};
use shoal_components::Failure;

use super::edit::Edit;
use super::module::{Inst, Module};
use crate::spirv::words::MAX_ID_BOUND;

/// Modules only agree on ids if they draw them from the same range, so most use this one.
const USUAL_RANGE: usize = 1 << 14;

pub fn compact(module: &Module, edit: &mut Edit) {
    edit.bound = 1;
    for inst in module.insts.iter().filter(|inst| inst.id != 0) {
        let id = edit.fresh_id();
        edit.rename(inst.id, id);
    }
}

/// An id follows from what its instruction does. So like code has like bytes in different modules,
/// and they compress well together.
pub fn canonicalize(module: &Module, edit: &mut Edit) -> Result<(), Failure> {
    let results = || module.insts.iter().filter(|inst| inst.id != 0);
    let range = (2 * results().count()).next_power_of_two().max(USUAL_RANGE) as u64;
    if range > u64::from(MAX_ID_BOUND) {
        return Err(Failure::unsupported("the module has too many ids"));
    }
    let (mut outlines, mut taken) = (AHashMap::new(), AHashSet::new());
    // By hash: how many ids it has been tried for, so that equal instructions do not search again.
    let mut tries = AHashMap::<u64, u64>::new();
    edit.bound = 1;
    for inst in results() {
        let mut hash = outline(module, inst, &outlines);
        outlines.insert(inst.id, hash);
        if inst.position >= module.globals().len() {
            hash = inst.used_ids().filter_map(|id| outlines.get(&id).copied()).fold(hash, mix);
        }
        let tries = tries.entry(hash).or_default();
        let id = loop {
            *tries += 1;
            let id = (mix(hash, *tries) % range) as u32;
            if id != 0 && taken.insert(id) {
                break id;
            }
        };
        edit.rename(inst.id, id);
        edit.bound = edit.bound.max(id + 1);
    }
    Ok(())
}

/// Covers an instruction's literals and decorations, and the earlier globals that it names.
fn outline(module: &Module, inst: &Inst, outlines: &AHashMap<u32, u64>) -> u64 {
    let of_global = |id| {
        let is_global = module.def(id).position < module.globals().len();
        outlines.get(&id).filter(|_| is_global).map_or(0, |&hash| hash as u32)
    };
    let decorations = module.notes(inst.id).filter(|note| note.op.is_annotation());
    let words = [inst.op as u32, of_global(inst.ty)].into_iter().chain(inst.map_ids(of_global));
    words.chain(decorations.flat_map(|note| note.map_ids(|_| 0))).map(u64::from).fold(0, mix)
}

/// A library's hash may differ between hosts and releases, and output may not.
fn mix(hash: u64, word: u64) -> u64 {
    let product = (hash ^ word).wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    product ^ product >> 32
}
