//! What a wave has in flight. The emulator finishes every instruction at once, so only this record can tell
//! that the hardware would have needed an `s_waitcnt` or a wait state.

use super::bits::field;
use super::chip::{Chip, Generation};
use super::fault::{Cause, Checked, FaultKind};
use super::operand::{EXEC, scalar_name};

/// Operations of one queue finish in order, except in `Unordered`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Queue {
    /// On Vega, stores too.
    VectorMemory,
    /// On RDNA, flat accesses too, as lgkmcnt sees them.
    Lds,
    /// Scalar loads, and Vega's flat accesses.
    Unordered,
    ParameterLoad,
    PositionExport,
    ParameterExport,
    PixelExport,
    PrimitiveExport,
    VectorStore,
}

const QUEUES: usize = 9;
/// The first queues write registers, and the next ones read them late.
const LOAD_QUEUES: usize = Queue::PositionExport as usize;
const HOLDING_QUEUES: usize = Queue::VectorStore as usize;
const COUNTER_NAMES: [&str; QUEUES] =
    ["vmcnt", "lgkmcnt", "lgkmcnt", "expcnt", "expcnt", "expcnt", "expcnt", "expcnt", "vscnt"];

/// On RDNA the three kinds of vector load count down in order, but may write their registers out of order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Traffic {
    Store,
    ScratchStore,
    AttributeStore,
    #[default]
    Load,
    Sample,
    Ray,
    Lds,
}

const STORE_KINDS: usize = Traffic::Load as usize;

/// How many operations of each counter may stay in flight.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Counts {
    pub loads: u32,
    pub stores: u32,
    pub lgkm: u32,
    pub exports: u32,
}

impl Counts {
    pub const ANY: Self = Self { loads: u32::MAX, stores: u32::MAX, lgkm: u32::MAX, exports: u32::MAX };

    /// The fields of `s_waitcnt`.
    pub fn decode(word: u64, chip: Chip) -> Self {
        let split_loads = field(word, 0, 4) | field(word, 14, 2) << 4;
        let (loads, lgkm, exports) = match chip.generation {
            Generation::Vega => (split_loads, field(word, 8, 4), field(word, 4, 3)),
            Generation::Rdna2 => (split_loads, field(word, 8, 6), field(word, 4, 3)),
            Generation::Rdna3 => (field(word, 10, 6), field(word, 4, 6), field(word, 0, 3)),
        };
        Self { loads, lgkm, exports, ..Self::ANY }
    }
}

/// When something happened, in issue slots. Zero is long ago.
pub type Moment = u64;

#[derive(Clone, Copy, Default)]
pub struct Use {
    /// For each queue, the last operation that holds the register.
    tickets: [u64; HOLDING_QUEUES],
    loaded_by: Traffic,
    pub valu_wrote: Moment,
    pub wide_store_read: Moment,
}

pub struct Scoreboard {
    is_rdna: bool,
    issued: [u64; QUEUES],
    finished: [u64; QUEUES],
    scalar_tickets: [u64; 128],
    last_stores: [u64; STORE_KINDS],
    last_load: Traffic,
    pub vectors: Vec<Use>,
    pub now: Moment,
    /// Zero once another unit has overwritten the register.
    pub valu_wrote_scalar: [Moment; 128],
    pub salu_wrote_m0: Moment,
    pub mode_was_set: Moment,
}

impl Scoreboard {
    pub fn new(chip: Chip, vgprs: usize) -> Self {
        Self {
            is_rdna: chip.is_rdna(),
            issued: [0; QUEUES],
            finished: [0; QUEUES],
            scalar_tickets: [0; 128],
            last_stores: [0; STORE_KINDS],
            last_load: Traffic::Load,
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

    /// Returns the queue that it joins.
    pub fn issue_access(&mut self, traffic: Traffic) -> Queue {
        let queue = match traffic {
            Traffic::Lds => Queue::Lds,
            _ if !self.is_rdna => Queue::VectorMemory,
            Traffic::Load | Traffic::Sample | Traffic::Ray => {
                self.last_load = traffic;
                Queue::VectorMemory
            }
            Traffic::Store | Traffic::ScratchStore | Traffic::AttributeStore => {
                self.last_stores[traffic as usize] = self.issued[Queue::VectorStore as usize] + 1;
                Queue::VectorStore
            }
        };
        self.issue(queue);
        queue
    }

    /// Gives a register to the operation last issued in `queue`.
    pub fn hold_vector(&mut self, register: u16, queue: Queue) {
        let used = &mut self.vectors[usize::from(register)];
        used.tickets[queue as usize] = self.issued[queue as usize];
        if queue == Queue::VectorMemory {
            used.loaded_by = self.last_load;
        }
    }

    pub fn hold_scalar(&mut self, register: u16) {
        self.scalar_tickets[usize::from(register)] = self.issued[Queue::Unordered as usize];
    }

    pub fn wait(&mut self, Counts { loads, stores, lgkm, exports }: Counts) {
        let counts: [u32; QUEUES] = [loads, lgkm, lgkm, exports, exports, exports, exports, exports, stores];
        for (queue, allowed) in counts.into_iter().enumerate() {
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
            self.check_idle(LOAD_QUEUES..HOLDING_QUEUES, "exec")?;
        }
        self.check_scalar(register)
    }

    pub fn check_vector_read(&self, register: u16) -> Checked {
        self.check_vector(register, LOAD_QUEUES, None)
    }

    /// A load may follow another of its own kind into a register.
    pub fn check_vector_write(&self, register: u16, writer: Option<Queue>) -> Checked {
        let is_in_order = |&queue: &Queue| {
            queue != Queue::VectorMemory || self.vectors[usize::from(register)].loaded_by == self.last_load
        };
        self.check_vector(register, HOLDING_QUEUES, writer.filter(is_in_order))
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
        self.check_idle(0..Queue::Unordered as usize, "memory")?;
        self.check_stored(Traffic::Store, "memory")
    }

    pub fn check_stored(&self, kind: Traffic, what: &str) -> Checked {
        let queue = Queue::VectorStore as usize;
        if self.last_stores[kind as usize] > self.finished[queue] {
            return Err(missing_wait(queue, what));
        }
        Ok(())
    }

    fn check_idle(&self, mut queues: std::ops::Range<usize>, what: &str) -> Checked {
        match queues.find(|&queue| self.issued[queue] > self.finished[queue]) {
            Some(queue) => Err(missing_wait(queue, what)),
            None => Ok(()),
        }
    }

    /// Only Vega needs wait states.
    pub fn check_gap(&self, since: Moment, needed: u64, after: &str) -> Checked {
        let found = (self.now - since).saturating_sub(1);
        if found < needed && !self.is_rdna {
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
