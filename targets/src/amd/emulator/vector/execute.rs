//! Reads a vector ALU instruction's sources and writes its results.

use super::super::bits::{LANES, Tracked, flag, lanes, low_mask, sign_extend};
use super::super::chip::Chip;
use super::super::fault::{Checked, FaultKind};
use super::super::float::{self, Mode};
use super::super::footprint::{Footprint, Unit, VectorKind, scalar_set};
use super::super::operand::{EXEC, M0, Operand, Type, VCC};
use super::super::scoreboard::Counts;
use super::super::wave::Wave;
use super::operations::{Function, Rest, Traits};
use super::{DESTINATION_SLOT, MAX_SOURCES, Part, Source, Sources, VectorInstruction};

/// A value for each lane.
pub struct Column {
    pub values: [u64; LANES],
    /// Means something only in the tainted lanes.
    undefined: [u64; LANES],
    pub tainted: u64,
}

impl Default for Column {
    fn default() -> Self {
        Self { values: [0; LANES], undefined: [0; LANES], tainted: 0 }
    }
}

impl Column {
    #[inline]
    pub fn get(&self, lane: usize) -> Tracked {
        let undefined = if flag(self.tainted, lane as u32) { self.undefined[lane] } else { 0 };
        Tracked { value: self.values[lane], undefined }
    }

    #[inline]
    pub fn set(&mut self, lane: usize, value: Tracked) {
        (self.values[lane], self.undefined[lane]) = (value.value, value.undefined);
        self.tainted = self.tainted & !(1 << lane) | u64::from(value.undefined != 0) << lane;
    }

    #[inline]
    fn change_values(&mut self, change: impl Fn(u64) -> u64) {
        for value in &mut self.values {
            *value = change(*value);
        }
    }

    #[inline]
    fn rearrange(&mut self, change: impl Fn(u64) -> u64) {
        self.change_values(&change);
        for lane in lanes(self.tainted) {
            self.set(lane, Tracked { value: self.values[lane], undefined: change(self.undefined[lane]) });
        }
    }
}

#[derive(Default)]
pub struct Workspace {
    sources: [Column; MAX_SOURCES],
    pub(super) result: Column,
    high_result: Column,
    /// Waits here while the second half of a dual instruction reads its sources.
    pub(super) first_result: Column,
}

/// What an instruction has computed, beside its column of results.
#[derive(Clone, Copy)]
pub(super) struct Outcome {
    active: u64,
    mask: Tracked,
}

pub fn indexed(wave: &Wave, register: u16, slot: u32) -> Checked<u16> {
    if !wave.mode.has(Mode::INDEXING) {
        return Ok(register);
    }
    let m0 = wave.read_scalar(M0, false)?.map(|bits| bits & 0xf0ff);
    let m0 = m0.require(FaultKind::UndefinedAddress, "the register index")?;
    Ok(if flag(m0, 12 + slot) { register + u16::from(m0 as u8) } else { register })
}

impl VectorInstruction {
    pub fn footprint(&self, chip: Chip) -> Footprint {
        let is_transcendental = self.operation.has(Traits::TRANSCENDENTAL);
        let kind = if is_transcendental { VectorKind::Transcendental } else { VectorKind::Plain };
        let mut footprint = Footprint::of(Unit::Vector(kind));
        self.add_to_footprint(&mut footprint, chip);
        footprint
    }

    pub(super) fn add_to_footprint(&self, footprint: &mut Footprint, chip: Chip) {
        let mask = |first| scalar_set(first, chip.has_wide_masks());
        for source in &self.sources {
            footprint.read(source.operand, source.kind.is_wide_on(chip));
            if let (Operand::Scalar(first), Type::Mask) = (source.operand, source.kind) {
                footprint.mask_reads |= mask(first);
            }
        }
        if self.operation.result != Type::Mask {
            let last = self.destination + u16::from(self.operation.result.is_wide());
            footprint.vector_writes.extend(self.destination..=last);
        }
        if self.operation.has_scalar_result() {
            let writes_exec = self.operation.has(Traits::WRITES_EXEC);
            footprint.scalar_writes |= mask(if writes_exec { EXEC } else { self.scalar_destination });
        }
    }

    pub fn execute(&self, wave: &mut Wave, workspace: &mut Workspace) -> Checked {
        if let Some(exports) = self.export_wait {
            wave.scoreboard.wait(Counts { exports, ..Counts::ANY });
        }
        if !wave.chip.is_rdna() {
            self.check_wait_states(wave)?;
        }
        let outcome = self.prepare(wave, workspace)?;
        self.commit(wave, outcome, &workspace.result)
    }

    #[inline]
    pub(super) fn prepare(&self, wave: &Wave, workspace: &mut Workspace) -> Checked<Outcome> {
        let exec = wave.exec();
        let possible = exec.value | exec.undefined;
        let active = self.dpp.as_ref().map_or(possible, |dpp| dpp.written_lanes(possible));
        let Workspace { sources, result, high_result, .. } = workspace;
        self.fetch_all(&self.sources, wave, active, sources)?;
        let mut mask = self.evaluate(wave.mode, active, sources, result);
        if let Some(high_sources) = &self.high_sources {
            self.fetch_all(high_sources, wave, active, sources)?;
            self.evaluate(wave.mode, active, sources, high_result);
            for lane in lanes(active) {
                result
                    .set(lane, result.get(lane).merge(high_result.get(lane).map(|bits| bits << 16), !0xffff));
            }
        }
        for lane in lanes(exec.undefined & active) {
            result.set(lane, Tracked { undefined: u64::MAX, ..result.get(lane) });
        }
        mask.undefined |= exec.undefined;
        Ok(Outcome { active, mask })
    }

    #[inline]
    pub(super) fn commit(
        &self,
        wave: &mut Wave,
        Outcome { active, mask }: Outcome,
        result: &Column,
    ) -> Checked {
        if self.operation.result != Type::Mask {
            self.write(wave, active, result)?;
            wave.share(self.destination, active)?;
        }
        let wide = wave.chip.has_wide_masks();
        if self.operation.has_scalar_result() {
            wave.valu_write_scalar(self.scalar_destination, wide, mask)?;
        }
        if self.operation.has(Traits::WRITES_EXEC) {
            wave.valu_write_scalar(EXEC, wide, mask)?;
        }
        Ok(())
    }

    fn check_wait_states(&self, wave: &Wave) -> Checked {
        let scoreboard = &wave.scoreboard;
        if matches!(self.operation.function, Function::DivisionFma) {
            scoreboard.check_valu_scalars(VCC, 2, 4)?;
        }
        if self.dpp.is_some() {
            scoreboard.check_valu_scalars(EXEC, 2, 5)?;
        }
        self.sources.iter().try_for_each(|source| match source.operand {
            Operand::VccIsZero => scoreboard.check_valu_scalars(VCC, 2, 5),
            Operand::ExecIsZero => scoreboard.check_valu_scalars(EXEC, 2, 5),
            Operand::Parameter(_) => scoreboard.check_m0(),
            Operand::Vector(register) if self.dpp.is_some() => {
                let written = scoreboard.vectors.get(usize::from(register)).map_or(0, |used| used.valu_wrote);
                scoreboard.check_gap(written, 2, "a VALU write of a source")
            }
            _ => Ok(()),
        })
    }

    fn fetch_all(
        &self,
        sources: &Sources,
        wave: &Wave,
        active: u64,
        columns: &mut [Column; MAX_SOURCES],
    ) -> Checked {
        for (index, column) in columns.iter_mut().enumerate() {
            column.tainted = 0;
            let Some(source) = sources.get(index) else { continue };
            self.fetch(source, wave, active, column)?;
            self.modify(source, wave.mode, column);
        }
        Ok(())
    }

    fn fetch(&self, source: &Source, wave: &Wave, active: u64, column: &mut Column) -> Checked {
        let (low, high) = match source.operand {
            Operand::Vector(register) => {
                let register = indexed(wave, register, source.slot)?;
                let high = source.kind.is_wide().then(|| wave.read_vector(register + 1)).transpose()?;
                (wave.read_vector(register)?, high)
            }
            Operand::Parameter(place) => (wave.read_parameter(place)?, None),
            uniform => {
                broadcast(
                    wave.read_uniform(uniform, source.kind.is_wide_on(wave.chip))?,
                    source.kind,
                    active,
                    column,
                );
                return Ok(());
            }
        };
        match (high, &self.dpp, source.quad_lane) {
            (Some(high), ..) => {
                lanes(active).for_each(|lane| column.set(lane, Tracked::pair(low.get(lane), high.get(lane))));
            }
            (.., Some(origin)) => {
                lanes(active).for_each(|lane| column.set(lane, low.get(lane & !3 | usize::from(origin))));
            }
            (_, Some(dpp), _) if source.slot == 0 => {
                let read = |lane| dpp.origin(lane, wave.exec().value).map(|origin| low.get(origin));
                lanes(active).for_each(|lane| column.set(lane, read(lane).unwrap_or_default()));
            }
            _ => {
                for lane in 0..LANES {
                    column.values[lane] = low.values[lane].into();
                }
                lanes(low.tainted() & active).for_each(|lane| column.set(lane, low.get(lane)));
            }
        }
        Ok(())
    }

    /// Leaves the source's bits extended to 64 by its type.
    fn modify(&self, source: &Source, mode: Mode, column: &mut Column) {
        let (kind, Part { shift, width }) = (source.kind, source.part);
        if source.part != Part::WHOLE {
            column.rearrange(|bits| match source.sign_extends {
                true => sign_extend(bits >> shift, width) as u64 & low_mask(32),
                false => (bits >> shift) & low_mask(width),
            });
        }
        if kind.bits() < 32 || kind == Type::I32 {
            column.rearrange(|bits| kind.extend(bits));
        }
        let sign = kind.sign_bit();
        if source.absolute {
            column.rearrange(|bits| bits & !sign);
        }
        if source.negates {
            column.change_values(|bits| bits ^ sign);
        }
        let keeps_denormals = matches!(self.operation.function, Function::Class | Function::DivisionFma);
        if kind.is_float() && !keeps_denormals && (mode.flushes_inputs(kind) || self.always_flushes(kind)) {
            column.change_values(|bits| float::flush(bits, kind));
        }
    }

    /// The 16-bit values of a mixed multiply-add follow the mode.
    pub(super) fn always_flushes(&self, kind: Type) -> bool {
        self.operation.has(Traits::FLUSHES) && kind == self.operation.sources[0]
    }

    fn write(&self, wave: &mut Wave, active: u64, result: &Column) -> Checked {
        let first = indexed(wave, self.destination, DESTINATION_SLOT)?;
        if self.operation.result.is_wide() {
            let high = wave.valu_destination(first + 1)?;
            lanes(active).for_each(|lane| high.set(lane, result.get(lane).map(|bits| bits >> 32)));
        }
        let register = wave.valu_destination(first)?;
        if self.part == Part::WHOLE {
            if (result.tainted | register.tainted()) & active == 0 {
                lanes(active).for_each(|lane| register.values[lane] = result.values[lane] as u32);
            } else {
                lanes(active).for_each(|lane| register.set(lane, result.get(lane)));
            }
            return Ok(());
        }
        let Part { shift, width } = self.part;
        for lane in lanes(active) {
            let rest = match self.rest {
                Rest::Zero => Tracked::known(0),
                Rest::SignExtend => result.get(lane).map(|bits| (sign_extend(bits, width) << shift) as u64),
                Rest::Preserve => register.get(lane),
                Rest::Unknown => Tracked::NEVER_WRITTEN,
            };
            register
                .set(lane, rest.merge(result.get(lane).map(|bits| bits << shift), low_mask(width) << shift));
        }
        Ok(())
    }
}

fn broadcast(value: Tracked, kind: Type, active: u64, column: &mut Column) {
    if kind == Type::Mask {
        lanes(active).for_each(|lane| column.set(lane, value.map(|mask| (mask >> lane) & 1)));
    } else if value.undefined == 0 {
        column.values.fill(value.value);
    } else {
        lanes(active).for_each(|lane| column.set(lane, value));
    }
}
