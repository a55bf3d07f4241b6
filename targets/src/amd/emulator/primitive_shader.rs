//! What a wave of an NGG primitive shader in pass-through mode owes the hardware.

use super::bits::lanes;
use super::export::{Exported, Exports, Target, bad_export};
use super::fault::{Checked, FaultKind};
use super::operand::M0;
use super::scoreboard::{Scoreboard, Traffic};
use super::wave::{Register, Wave};

/// A store to the attribute ring covers whole groups of so many lanes.
const RING_GROUP: u32 = 8;

pub struct Duties {
    pub vertex_lanes: u64,
    pub primitive_lanes: u64,
    /// What each primitive lane was given, and must pass on.
    pub primitives: Register,
    /// The M0 of a `GS_ALLOC_REQ` that the wave has yet to send.
    pub space_to_request: Option<u32>,
    pub exports_parameters: bool,
}

pub fn request_space(wave: &mut Wave) -> Checked {
    let Some(wanted) = wave.exports.duties.as_mut().and_then(|duties| duties.space_to_request.take()) else {
        return Err(bad_export("only the first wave of a vertex subgroup on RDNA2 sends GS_ALLOC_REQ, once"));
    };
    let asked = wave.read_scalar(M0, false)?.require(FaultKind::UndefinedData, "m0")?;
    if asked != u64::from(wanted) {
        return Err(bad_export(format_args!("GS_ALLOC_REQ needs {wanted:#x} in m0, and has {asked:#x}")));
    }
    Ok(())
}

/// `words` is how many each lane stores.
pub fn check_attribute_store(wave: &Wave, words: usize) -> Checked {
    let active = wave.active_lanes()?;
    if words != 4 || active.to_le_bytes().iter().any(|&group| !matches!(group, 0 | u8::MAX)) {
        let detail =
            format_args!("the attribute ring takes four words from each of {RING_GROUP} lanes at a time");
        return Err(bad_export(detail));
    }
    if wave.exports.is_done {
        return Err(bad_export("a parameter is stored after the last position export"));
    }
    Ok(())
}

impl Duties {
    pub fn check_export(&self, target: Target, exported: &Exported) -> Checked {
        let wanted = match target {
            Target::Primitive => self.primitive_lanes,
            Target::Position(_) => self.vertex_lanes,
            _ => exported.lanes,
        };
        if self.space_to_request.is_some() {
            Err(bad_export("GS_ALLOC_REQ must come before the first export"))
        } else if exported.lanes != wanted {
            let found = exported.lanes;
            Err(bad_export(format_args!("{target:?} is due from lanes {wanted:#x}, not {found:#x}")))
        } else if wanted == 0 {
            Err(bad_export("an export without lanes can hang the chip: branch over it"))
        } else if target == Target::Primitive && !self.is_passed_through(exported) {
            Err(bad_export("the primitive export must hold what v0 held at launch, in x alone"))
        } else {
            Ok(())
        }
    }

    fn is_passed_through(&self, exported: &Exported) -> bool {
        let [Some(sent), None, None, None] = &exported.channels else { return false };
        lanes(exported.lanes).all(|lane| sent.get(lane) == self.primitives.get(lane))
    }

    /// Fragment shaders may start as soon as the last position has gone, unless parameters are still due.
    pub fn check_stores_before_done(&self, scoreboard: &Scoreboard) -> Checked {
        scoreboard.check_stored(Traffic::AttributeStore, "the attribute ring")?;
        if self.exports_parameters { Ok(()) } else { scoreboard.check_stored(Traffic::Store, "memory") }
    }

    pub fn check_complete(&self, exports: &Exports) -> Checked {
        if self.space_to_request.is_some() {
            Err(bad_export("the first wave has not sent GS_ALLOC_REQ"))
        } else if self.primitive_lanes != 0 && !exports.sent.contains_key(&Target::Primitive) {
            Err(bad_export("the wave has not exported its primitives"))
        } else {
            Ok(())
        }
    }
}
