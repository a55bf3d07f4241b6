//! The stack that holds the lanes which are not running.

use std::fmt::Display;

use super::instruction::Control;
use super::warp::{Warp, whole_quads};
use crate::emulation::fault::{Cause, Checked, FaultKind};

/// The hardware spills the stack to memory that the driver sizes, so this only catches entries that leak.
const MAX_DEPTH: usize = 512;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Reason {
    Diverged,
    Join,
    Break,
    Quads,
}

#[derive(Clone, Copy, Debug)]
pub struct Entry {
    reason: Reason,
    pc: usize,
    lanes: u64,
}

pub fn bad_flow(detail: impl Display) -> Cause {
    FaultKind::BadControlFlow.because(detail)
}

impl Warp {
    fn push(&mut self, reason: Reason, pc: usize, lanes: u64) -> Checked {
        if self.stack.len() == MAX_DEPTH {
            return Err(bad_flow(format_args!("the control stack grows past {MAX_DEPTH} entries")));
        }
        self.stack.push(Entry { reason, pc, lanes });
        Ok(())
    }

    /// Stops some lanes. If none is left, goes on with the next that wait.
    fn suspend(&mut self, lanes: u64) {
        self.active &= !lanes;
        while self.active == 0 {
            let Some(Entry { reason, pc, lanes }) = self.stack.pop() else { return };
            if reason == Reason::Break {
                self.broken &= !lanes;
            }
            (self.pc, self.has_joined) = (pc, reason == Reason::Join);
            self.active = lanes & self.running & !self.broken;
        }
    }

    fn require_own_lanes(&self) -> Checked {
        match self.stack.last() {
            Some(entry) if entry.reason == Reason::Quads => Err(bad_flow("quadpop is missing")),
            _ => Ok(()),
        }
    }

    pub fn end(&mut self, lanes: u64) -> Checked {
        self.require_own_lanes()?;
        self.running &= !lanes;
        self.suspend(lanes);
        Ok(())
    }

    pub fn join(&mut self) -> Checked {
        self.require_own_lanes()?;
        match self.stack.iter().rfind(|entry| entry.reason != Reason::Diverged) {
            Some(&Entry { reason: Reason::Join, pc, .. }) if pc == self.pc => {
                self.suspend(self.active);
                Ok(())
            }
            Some(Entry { reason, pc, .. }) => Err(bad_flow(format_args!(
                "the innermost entry of the stack is a {reason:?} at {:#x}",
                4 * pc
            ))),
            None => Err(bad_flow("no joinat comes before this join")),
        }
    }

    /// The program counter is already past the instruction.
    pub fn control(&mut self, control: Control, chosen: u64) -> Checked {
        if !matches!(control, Control::QuadPop) {
            self.require_own_lanes()?;
        }
        match control {
            Control::Branch(_) if chosen == 0 => {}
            Control::Branch(target) => {
                if chosen != self.active {
                    self.push(Reason::Diverged, self.pc, self.active & !chosen)?;
                }
                (self.pc, self.active) = (target, chosen);
            }
            Control::JoinAt(target) => self.push(Reason::Join, target, self.active)?,
            Control::BreakAddress(target) => self.push(Reason::Break, target, self.active)?,
            Control::Break => {
                if !self.stack.iter().any(|entry| entry.reason == Reason::Break) {
                    return Err(bad_flow("no breakaddr comes before this break"));
                }
                self.broken |= chosen;
                self.suspend(chosen);
            }
            Control::Return => self.end(chosen)?,
            Control::Discard => {
                self.helpers |= chosen;
                self.end(whole_quads(chosen) & !whole_quads(!self.helpers & u64::from(u32::MAX)))?;
            }
            Control::QuadOn => {
                self.push(Reason::Quads, self.pc, self.active)?;
                self.active = whole_quads(self.active);
            }
            Control::QuadPop => {
                let entry = self.stack.pop_if(|entry| entry.reason == Reason::Quads);
                self.active = entry.ok_or_else(|| bad_flow("no quadon comes before this quadpop"))?.lanes;
            }
            Control::Barrier if self.active != self.running => {
                return Err(bad_flow(format_args!(
                    "lanes {:#x} miss the barrier",
                    self.running & !self.active
                )));
            }
            Control::Barrier => self.is_at_barrier = true,
        }
        Ok(())
    }
}
