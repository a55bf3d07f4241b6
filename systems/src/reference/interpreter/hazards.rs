//! Undefined behaviour, and the acts that may come to it in another implementation.

use shoal_components::{InstId, Op, Phase, class};

use super::cell::Doubt;
use super::machine::{Machine, Mask, lanes_of};
use super::{Purpose, Stop};
use crate::evaluate::sign_bit;

/// What correct code may do on a launch, beside giving other values for those in doubt.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Hazard {
    #[default]
    None,
    /// Rounding may send a lane down a path that was not tried, where an index may be out of range.
    OtherPath,
    /// An address or a stored value may be anything.
    WildData,
    /// So may the condition of a branch, and a loop need not end.
    WildControl,
}

impl Machine<'_, '_> {
    #[inline]
    pub(super) fn risk(&mut self, hazard: Hazard) {
        self.hazard = self.hazard.max(hazard);
    }

    /// Notes a value that leaves the shader, or serves as a range-checked address.
    #[inline]
    pub(super) fn expose(&mut self, doubt: Doubt) {
        if doubt >= Doubt::Neighbours {
            self.risk(Hazard::WildData);
        }
    }

    /// Scalar code is for one machine, on which any index or divisor may be harmless.
    pub(super) fn is_audited(&self) -> bool {
        self.purpose == Purpose::Audit && self.ir.shader.phase < Phase::Scalar
    }

    /// Stops at a pure instruction whose behaviour is undefined for its operands, and not only its result.
    pub(super) fn screen_operands(&mut self, inst: InstId, mask: Mask) -> Result<(), Stop> {
        let op = self.ir.op(inst);
        let divides = op.is_in(class::DIVISION);
        if !divides && !matches!(op, Op::ExtractDynamic | Op::InsertDynamic)
            || self.purpose != Purpose::Observe && !self.is_audited()
        {
            return Ok(());
        }
        let (operands, components) = (self.ir.operands(inst), self.operand_type(inst, 0).lanes());
        for lane in lanes_of(mask) {
            for component in 0..if divides { components as usize } else { 1 } {
                let [first, last] = [0, operands.len() - 1]
                    .map(|position| self.argument(operands[position], lane, component));
                let overflows = || last.cell.bits == last.ty.mask() && first.cell.bits == sign_bit(first.ty);
                let fault = match op {
                    _ if !divides => (last.cell.bits >= components.into()).then_some("indexes past a vector"),
                    _ if last.cell.bits == 0 => Some("divides an integer by zero"),
                    Op::SDiv | Op::SRem | Op::SMod if overflows() => Some("overflows a signed division"),
                    _ => None,
                };
                if last.cell.bit_doubt() != Doubt::None {
                    self.risk(if divides { Hazard::OtherPath } else { Hazard::WildData });
                } else if let Some(fault) = fault {
                    return Err(Stop::undefined(fault));
                }
            }
        }
        Ok(())
    }
}
