//! The sequences of instructions that RDNA3 runs wrongly, under the names that ACO gives them.
//! RDNA2 has none, and Vega's wait states are in the scoreboard.

use super::bits::{field, flag};
use super::chip::Chip;
use super::fault::{Cause, Checked, FaultKind, illegal};
use super::footprint::{Footprint, Path, Unit, VectorKind};
use super::operand::{EXEC, VCC, scalar_name};
use super::scoreboard::Counts;

const EXEC_SET: u128 = 3 << EXEC;
const VCC_SET: u128 = 3 << VCC;
/// A VALU instruction has finished once so many have followed it.
const VALU_DEPTH: u64 = 15;

/// VALU instructions count from 1, and 0 is none.
#[derive(Clone, Copy, Default)]
struct History {
    last_use: u64,
    last_write: u64,
    /// How often the SALU had written EXEC at the last write.
    exec_writes: u64,
    last_transcendental_write: u64,
    /// How many transcendental instructions had run by then.
    transcendentals: u64,
}

/// The vector registers that memory instructions may not have read yet, by the counter that covers them.
#[derive(Default)]
struct Unread {
    loads: Vec<u16>,
    stores: Vec<u16>,
    lds: Vec<u16>,
}

impl Unread {
    fn clear(&mut self) {
        [&mut self.loads, &mut self.stores, &mut self.lds].into_iter().for_each(Vec::clear);
    }
}

/// Sets of scalar registers, for VALUMaskWriteHazard.
#[derive(Default)]
struct Masks {
    read: u128,
    overwritten_by_salu: u128,
    overwritten_by_valu: u128,
}

impl Masks {
    /// Returns those of the written registers that were read as a mask.
    fn overwrite(&mut self, written: u128) -> u128 {
        let overwritten = self.read & written;
        self.read &= !written;
        overwritten
    }

    fn check_reads(&self, reads: u128) -> Checked {
        let (by_salu, by_valu) = (reads & self.overwritten_by_salu, reads & self.overwritten_by_valu);
        let (early, counter) = match (by_salu, by_valu) {
            (0, 0) => return Ok(()),
            (0, _) if by_valu & VCC_SET != 0 => (VCC_SET, "va_vcc"),
            (0, _) => (by_valu, "va_sdst"),
            _ => (by_salu, "sa_sdst"),
        };
        let register = scalar_name(early.trailing_zeros() as u16);
        let detail =
            format_args!("{register} was a lane mask before: s_waitcnt_depctr {counter}(0) is missing");
        Err(hazard("VALUMaskWriteHazard", detail))
    }
}

#[derive(Default)]
pub struct Hazards {
    is_wave64: bool,
    vectors: Vec<History>,
    valu_count: u64,
    /// The VALU instructions up to this one are known to have finished.
    finished: u64,
    transcendentals: u64,
    last_transcendental: u64,
    exec_writes: u64,
    last_exec_compare: u64,
    /// Of the last VALU instruction, if it was a matrix product.
    matrix_result: Vec<u16>,
    unread: Unread,
    masks: Masks,
    previous: Option<Unit>,
}

fn hazard(name: &str, detail: impl std::fmt::Display) -> Cause {
    FaultKind::MissingWaitState.because(format_args!("{name}: {detail}"))
}

impl Hazards {
    pub fn new(chip: Chip, vgprs: usize) -> Self {
        Self { is_wave64: chip.has_wide_masks(), vectors: vec![History::default(); vgprs], ..Self::default() }
    }

    pub fn admit(&mut self, footprint: &Footprint) -> Checked {
        self.check_release(footprint.unit)?;
        match footprint.unit {
            Unit::Scalar => self.scalar(footprint)?,
            Unit::Vector(kind) => self.vector(footprint, kind)?,
            Unit::Memory(..) | Unit::Invalidate | Unit::Lds => self.memory(footprint),
            Unit::Export => {
                self.finish_valu();
                self.unread.clear();
            }
            Unit::ParameterLoad(allowed) => self.parameter_load(footprint.vector_writes[0], allowed)?,
            Unit::Wait(counts) => self.wait(counts),
            Unit::DependencyWait(fields) => self.dependency_wait(fields),
            _ => {}
        }
        Ok(())
    }

    fn check_release(&mut self, unit: Unit) -> Checked {
        match self.previous.replace(unit) {
            Some(Unit::ReleaseRegisters) if unit != Unit::End => {
                Err(illegal("only s_endpgm may follow the release of the vector registers"))
            }
            previous if unit == Unit::ReleaseRegisters && previous != Some(Unit::Nop) => {
                Err(hazard("MSG_DEALLOC_VGPRS", "s_nop must come just before it"))
            }
            _ => Ok(()),
        }
    }

    /// A register past the declared count faults when the instruction runs.
    fn history(&self, register: u16) -> History {
        self.vectors.get(usize::from(register)).copied().unwrap_or_default()
    }

    fn finish_valu(&mut self) {
        self.finished = self.valu_count;
        self.masks.overwritten_by_valu = 0;
    }

    fn wait(&mut self, counts: Counts) {
        let Unread { loads, stores, lds } = &mut self.unread;
        for (count, registers) in [(counts.loads, loads), (counts.stores, stores), (counts.lgkm, lds)] {
            if count == 0 {
                registers.clear();
            }
        }
    }

    fn dependency_wait(&mut self, fields: u64) {
        if field(fields, 12, 4) == 0 {
            self.finish_valu();
        }
        if field(fields, 9, 3) == 0 {
            self.masks.overwritten_by_valu &= VCC_SET;
        }
        if field(fields, 2, 3) == 0 {
            self.unread.clear();
        }
        if !flag(fields, 1) {
            self.masks.overwritten_by_valu &= !VCC_SET;
        }
        if !flag(fields, 0) {
            self.masks.overwritten_by_salu = 0;
        }
    }

    fn memory(&mut self, footprint: &Footprint) {
        self.finish_valu();
        let Unread { loads, stores, lds } = &mut self.unread;
        let registers = || footprint.vector_reads.iter().chain(&footprint.vector_writes);
        if matches!(footprint.unit, Unit::Lds | Unit::Memory(Path::Flat, _)) {
            remember(lds, registers());
        }
        if footprint.unit != Unit::Lds {
            remember(if footprint.vector_writes.is_empty() { stores } else { loads }, registers());
        }
    }

    fn parameter_load(&mut self, register: u16, allowed: u32) -> Checked {
        let Unread { loads, stores, lds } = &self.unread;
        if [loads, stores, lds].iter().any(|registers| registers.contains(&register)) {
            let detail = format_args!("a memory instruction may not have read v{register} yet");
            return Err(hazard("LdsDirectVMEMHazard", detail));
        }
        let used = self.history(register).last_use;
        let since = self.valu_count - used;
        // Transcendentals finish out of order, which makes the count useless.
        let most = if self.last_transcendental >= used { 0 } else { since };
        if used > self.finished && since < VALU_DEPTH && u64::from(allowed) > most {
            let detail = format_args!("the VALU may still use v{register}: wait_vdst must be at most {most}");
            return Err(hazard("LdsDirectVALUHazard", detail));
        }
        if allowed == 0 {
            self.finish_valu();
        }
        Ok(())
    }

    fn scalar(&mut self, footprint: &Footprint) -> Checked {
        self.masks.check_reads(footprint.scalar_reads)?;
        self.masks.overwritten_by_salu |= self.masks.overwrite(footprint.scalar_writes);
        self.exec_writes += u64::from(footprint.scalar_writes & EXEC_SET != 0);
        Ok(())
    }

    fn vector(&mut self, footprint: &Footprint, kind: VectorKind) -> Checked {
        match kind {
            VectorKind::Permlane if self.last_exec_compare == self.valu_count && self.valu_count != 0 => {
                return Err(hazard(
                    "VcmpxPermlaneHazard",
                    "another VALU instruction must follow v_cmpx first",
                ));
            }
            VectorKind::Matrix(factors)
                if footprint.vector_reads[..factors].iter().any(|read| self.matrix_result.contains(read)) =>
            {
                return Err(hazard("WMMAHazard", "a factor is the result of the last VALU instruction"));
            }
            _ => {}
        }
        self.check_transcendental_use(&footprint.vector_reads)?;
        if self.is_wave64 {
            self.check_partial_forwarding(&footprint.vector_reads)?;
            self.follow_masks(footprint)?;
        }
        self.record_vector(footprint, kind);
        Ok(())
    }

    fn check_transcendental_use(&self, reads: &[u16]) -> Checked {
        let is_recent = |write: u64| write > self.finished && self.valu_count - write <= 5;
        let is_early = |&&register: &&u16| {
            let history = self.history(register);
            is_recent(history.last_transcendental_write)
                && self.transcendentals - history.transcendentals <= 1
        };
        match is_recent(self.last_transcendental).then(|| reads.iter().find(is_early)).flatten() {
            Some(register) => Err(hazard("VALUTransUseHazard", needs_valu_wait(*register))),
            None => Ok(()),
        }
    }

    fn check_partial_forwarding(&self, reads: &[u16]) -> Checked {
        for &register in reads {
            let later = self.history(register);
            let straddles = |&earlier: &u16| {
                let earlier = self.history(earlier);
                earlier.last_write > self.finished
                    && earlier.exec_writes < later.exec_writes
                    && later.last_write - earlier.last_write <= 3
            };
            if self.valu_count - later.last_write < 5 && reads.iter().any(straddles) {
                return Err(hazard("VALUPartialForwardingHazard", needs_valu_wait(register)));
            }
        }
        Ok(())
    }

    fn follow_masks(&mut self, footprint: &Footprint) -> Checked {
        let masks = &mut self.masks;
        masks.check_reads(footprint.scalar_reads)?;
        if footprint.scalar_reads & !EXEC_SET != 0 {
            masks.read = 0;
        }
        masks.overwritten_by_valu |= masks.overwrite(footprint.scalar_writes);
        masks.read |= footprint.mask_reads & !EXEC_SET;
        Ok(())
    }

    fn record_vector(&mut self, footprint: &Footprint, kind: VectorKind) {
        self.valu_count += 1;
        let now = self.valu_count;
        if kind == VectorKind::Transcendental {
            self.transcendentals += 1;
            self.last_transcendental = now;
        }
        if footprint.scalar_writes & EXEC_SET != 0 {
            self.last_exec_compare = now;
        }
        for &register in &footprint.vector_reads {
            if let Some(history) = self.vectors.get_mut(usize::from(register)) {
                history.last_use = now;
            }
        }
        for &register in &footprint.vector_writes {
            if let Some(history) = self.vectors.get_mut(usize::from(register)) {
                (history.last_use, history.last_write, history.exec_writes) = (now, now, self.exec_writes);
                if kind == VectorKind::Transcendental {
                    (history.last_transcendental_write, history.transcendentals) =
                        (now, self.transcendentals);
                }
            }
        }
        self.matrix_result.clear();
        if matches!(kind, VectorKind::Matrix(_)) {
            self.matrix_result.extend(&footprint.vector_writes);
        }
        self.unread.clear();
    }
}

fn remember<'a>(set: &mut Vec<u16>, registers: impl Iterator<Item = &'a u16>) {
    for register in registers {
        if !set.contains(register) {
            set.push(*register);
        }
    }
}

fn needs_valu_wait(register: u16) -> String {
    format!("v{register} is read too early: s_waitcnt_depctr va_vdst(0) is missing")
}
