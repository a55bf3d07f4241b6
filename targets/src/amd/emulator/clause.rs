//! What may follow `s_clause`.

use super::chip::Chip;
use super::fault::{Checked, illegal};
use super::footprint::{Path, Unit, VectorKind};

/// The manual allows 63 on RDNA3 too, but LLVM and ACO know of hardware bugs beyond 32.
const LONGEST: [u32; 3] = [0, 63, 32];

#[derive(Default)]
pub struct Clause {
    left: u32,
    /// The first instruction sets it.
    kind: Option<Unit>,
}

fn kind_of(unit: Unit, chip: Chip) -> Option<Unit> {
    match unit {
        Unit::Vector(_) => Some(Unit::Vector(VectorKind::Plain)),
        Unit::Memory(Path::Image | Path::Sampler | Path::Ray, direction) if !chip.is_rdna3() => {
            Some(Unit::Memory(Path::Buffer, direction))
        }
        Unit::Memory(..) | Unit::ScalarLoad | Unit::Lds => Some(unit),
        _ => None,
    }
}

impl Clause {
    #[inline]
    pub fn admit(&mut self, unit: Unit, chip: Chip) -> Checked {
        if self.left != 0 {
            self.left -= 1;
            return self.admit_member(unit, chip);
        }
        if let Unit::Clause(length) = unit {
            let longest = chip.pick(LONGEST);
            if !(2..=longest).contains(&length) {
                return Err(illegal(format_args!("a clause has 2 to {longest} instructions, not {length}")));
            }
            *self = Self { left: length, kind: None };
        }
        Ok(())
    }

    fn admit_member(&mut self, unit: Unit, chip: Chip) -> Checked {
        match (self.kind, kind_of(unit, chip)) {
            (None, Some(kind)) => self.kind = Some(kind),
            (Some(first), Some(kind)) if first == kind => {}
            (Some(first), Some(kind)) => {
                return Err(illegal(format_args!("a clause of {first:?} cannot hold {kind:?}")));
            }
            (Some(_), None) if matches!(unit, Unit::Nop | Unit::Sleep) => {}
            (Some(first), None) if unit == Unit::Delay && !matches!(first, Unit::Vector(_)) => {}
            (_, None) => return Err(illegal("this instruction cannot be at this place in a clause")),
        }
        Ok(())
    }
}
