//! What a wave has in flight. The emulator finishes every instruction at once, so only this record can tell
//! that the hardware would have needed an `s_waitcnt` or a wait state.

use super::bits::field;
use super::fault::{Cause, Checked, FaultKind};
use super::operand::{EXEC, scalar_name};

/// Operations of one queue finish in order, except in `Unordered`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Queue {
    VectorMemory,
    Lds,
    /// Scalar loads, and flat accesses as lgkmcnt sees them.
    Unordered,
    PositionExport,
    ParameterExport,
    PixelExport,
}

const QUEUES: usize = 6;
const LOAD_QUEUES: usize = 3;
const COUNTER_NAMES: [&str; QUEUES] = ["vmcnt", "lgkmcnt", "lgkmcnt", "expcnt", "expcnt", "expcnt"];

/// When something happened, in issue slots. Zero is long ago.
pub type Moment = u64;

#[derive(Clone, Copy, Default)]
pub struct Use {
    /// For each queue, the last operation that holds the register.
    tickets: [u64; QUEUES],
    pub valu_wrote: Moment,
    pub wide_store_read: Moment,
}

pub struct Scoreboard {
    issued: [u64; QUEUES],
    finished: [u64; QUEUES],
    scalar_tickets: [u64; 128],
    pub vectors: Vec<Use>,
    pub now: Moment,
    /// Zero once another unit has overwritten the register.
    pub valu_wrote_scalar: [Moment; 128],
    pub salu_wrote_m0: Moment,
    pub mode_was_set: Moment,
}

impl Scoreboard {
    pub fn new(vgprs: usize) -> Self {
        Self {
            issued: [0; QUEUES],
            finished: [0; QUEUES],
            scalar_tickets: [0; 128],
            vectors: vec![Use::default(); vgprs],
            now: 16,
            valu_wrote_scalar: [0; 128],
            salu_wrote_m0: 0,
            mode_was_set: 0,
        }
    }

    pub fn issue(&mut self, queue: Queue) {
        self.issued[queue as usize] += 1;
    }

    /// Gives a register to the operation last issued in `queue`.
    pub fn hold_vector(&mut self, register: u16, queue: Queue) {
        self.vectors[usize::from(register)].tickets[queue as usize] = self.issued[queue as usize];
    }

    pub fn hold_scalar(&mut self, register: u16) {
        self.scalar_tickets[usize::from(register)] = self.issued[Queue::Unordered as usize];
    }

    pub fn wait(&mut self, immediate: u64) {
        let vector = field(immediate, 0, 4) | field(immediate, 14, 2) << 4;
        let exports = field(immediate, 4, 3);
        let lgkm = field(immediate, 8, 4);
        for (queue, allowed) in [vector, lgkm, lgkm, exports, exports, exports].into_iter().enumerate() {
            if queue != Queue::Unordered as usize || allowed == 0 {
                let finished = self.issued[queue].saturating_sub(allowed.into());
                self.finished[queue] = self.finished[queue].max(finished);
            }
        }
    }

    pub fn check_scalar(&self, register: u16) -> Checked {
        let queue = Queue::Unordered as usize;
        if self.scalar_tickets[usize::from(register)] > self.finished[queue] {
            return Err(missing_wait(queue, &scalar_name(register)));
        }
        Ok(())
    }

    pub fn check_scalar_write(&self, register: u16) -> Checked {
        if register >= EXEC {
            self.check_idle(LOAD_QUEUES..QUEUES, "exec")?;
        }
        self.check_scalar(register)
    }

    pub fn check_vector_read(&self, register: u16) -> Checked {
        self.check_vector(register, LOAD_QUEUES, None)
    }

    /// A load may follow another of its own queue into a register.
    pub fn check_vector_write(&self, register: u16, writer: Option<Queue>) -> Checked {
        self.check_vector(register, QUEUES, writer)
    }

    fn check_vector(&self, register: u16, queues: usize, except: Option<Queue>) -> Checked {
        let tickets = &self.vectors[usize::from(register)].tickets;
        let except = except.map(|queue| queue as usize);
        match (0..queues).find(|&queue| tickets[queue] > self.finished[queue] && Some(queue) != except) {
            Some(queue) => Err(missing_wait(queue, &format!("v{register}"))),
            None => Ok(()),
        }
    }

    pub fn check_drained(&self) -> Checked {
        self.check_idle(0..Queue::Unordered as usize, "memory")
    }

    fn check_idle(&self, mut queues: std::ops::Range<usize>, what: &str) -> Checked {
        match queues.find(|&queue| self.issued[queue] > self.finished[queue]) {
            Some(queue) => Err(missing_wait(queue, what)),
            None => Ok(()),
        }
    }

    pub fn check_gap(&self, since: Moment, needed: u64, after: &str) -> Checked {
        let found = (self.now - since).saturating_sub(1);
        if found < needed {
            let detail = format!("needs {needed} wait states after {after}, and has {found}");
            return Err(FaultKind::MissingWaitState.because(detail));
        }
        Ok(())
    }

    pub fn check_valu_scalars(&self, first: u16, count: u16, needed: u64) -> Checked {
        (first..first + count).try_for_each(|register| {
            let written = self.valu_wrote_scalar[usize::from(register)];
            self.check_gap(written, needed, "a VALU write of a scalar register that it uses")
        })
    }

    pub fn check_m0(&self) -> Checked {
        self.check_gap(self.salu_wrote_m0, 1, "the write of m0")
    }
}

fn missing_wait(queue: usize, what: &str) -> Cause {
    let counter = COUNTER_NAMES[queue];
    FaultKind::MissingWait.because(format_args!("{what} is still in use: s_waitcnt {counter} is missing"))
}
