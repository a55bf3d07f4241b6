//! The registers of one wave. Every access by an instruction is checked here.

use shoal_components::pipeline_state::Stage;

use super::bits::{LANES, Tracked, lanes};
use super::chip::Chip;
use super::clause::Clause;
use super::export::Exports;
use super::fault::{Checked, FaultKind, illegal};
use super::float::Mode;
use super::footprint::Footprint;
use super::hazards::Hazards;
use super::operand::{EXEC, FLAT_SCRATCH, M0, NULL, Operand, VCC, scalar_name};
use super::scoreboard::{Queue, Scoreboard};

#[derive(Clone)]
pub struct Register {
    pub values: [u32; LANES],
    undefined: [u32; LANES],
    /// The lanes that have an undefined bit.
    pub tainted: u64,
}

impl Register {
    pub const NEVER_WRITTEN: Self = Self {
        values: [Tracked::NEVER_WRITTEN.value as u32; LANES],
        undefined: [u32::MAX; LANES],
        tainted: u64::MAX,
    };

    pub fn tainted(&self) -> u64 {
        self.tainted
    }

    #[inline]
    pub fn get(&self, lane: usize) -> Tracked {
        Tracked { value: self.values[lane].into(), undefined: self.undefined[lane].into() }
    }

    #[inline]
    pub fn set(&mut self, lane: usize, word: Tracked) {
        self.values[lane] = word.value as u32;
        self.undefined[lane] = word.undefined as u32;
        self.tainted = self.tainted & !(1 << lane) | u64::from(word.undefined as u32 != 0) << lane;
    }

    pub fn fill(&mut self, mask: u64, mut value: impl FnMut(usize) -> u32) {
        for lane in lanes(mask) {
            self.set(lane, Tracked::known(value(lane).into()));
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Running,
    AtBarrier,
    Ended,
}

/// What a program declares that each of its waves needs.
#[derive(Clone, Copy, Debug)]
pub struct WaveShape {
    pub chip: Chip,
    pub stage: Stage,
    /// In words.
    pub entry: usize,
    pub vgprs: u32,
    pub shared_vgprs: u32,
    pub sgprs: u32,
    pub mode: Mode,
}

pub struct Wave {
    pub chip: Chip,
    /// In words. While an instruction runs, this is already the next one's.
    pub pc: usize,
    pub state: State,
    pub mode: Mode,
    pub scc: Tracked,
    pub scalars: [Tracked; 128],
    pub vectors: Vec<Register>,
    /// P10, P20 and P0 of each channel of each attribute, for the primitive of each lane.
    pub parameters: Vec<Register>,
    /// What M0 must hold for interpolation.
    pub primitive_mask: u32,
    /// Where `scratch_*` instructions start on RDNA. Vega keeps it in scalar registers.
    pub scratch_base: Tracked,
    pub exports: Exports,
    pub scoreboard: Scoreboard,
    clause: Clause,
    hazards: Option<Hazards>,
    sgprs: u16,
    first_shared: u32,
}

impl Wave {
    pub fn new(shape: WaveShape, exec: Option<u64>) -> Self {
        let vgprs = shape.vgprs.saturating_add(shape.shared_vgprs).min(256) as usize;
        let chip = shape.chip;
        let mut wave = Self {
            chip,
            pc: shape.entry,
            state: State::Running,
            mode: shape.mode,
            scc: Tracked { value: 1, undefined: 1 },
            scalars: [Tracked::NEVER_WRITTEN; 128],
            vectors: vec![Register::NEVER_WRITTEN; vgprs],
            parameters: Vec::new(),
            primitive_mask: 0,
            scratch_base: Tracked::pair(Tracked::NEVER_WRITTEN, Tracked::NEVER_WRITTEN),
            exports: Exports::new(shape.stage),
            scoreboard: Scoreboard::new(chip, vgprs),
            clause: Clause::default(),
            first_shared: shape.vgprs,
            hazards: chip.is_rdna3().then(|| Hazards::new(chip, vgprs)),
            sgprs: shape.sgprs.min(chip.plain_scalars().into()) as u16,
        };
        if let Some(exec) = exec {
            wave.preload(EXEC, &[exec as u32, (exec >> 32) as u32][..chip.lanes as usize / 32]);
        }
        wave
    }

    /// Checks that an instruction may follow those before it.
    #[inline]
    pub fn admit(&mut self, footprint: &Footprint) -> Checked {
        self.clause.admit(footprint.unit, self.chip)?;
        self.hazards.as_mut().map_or(Ok(()), |hazards| hazards.admit(footprint))
    }

    pub fn preload(&mut self, first: u16, words: &[u32]) {
        for (register, &word) in self.scalars[usize::from(first)..].iter_mut().zip(words) {
            *register = Tracked::known(word.into());
        }
    }

    pub fn preload_pair(&mut self, first: u16, value: u64) {
        self.preload(first, &[value as u32, (value >> 32) as u32]);
    }

    /// A register past the declared count stays out of reach.
    pub fn preload_vector(&mut self, register: usize, mask: u64, value: impl FnMut(usize) -> u32) {
        if let Some(register) = self.vectors.get_mut(register) {
            register.fill(mask, value);
        }
    }

    pub fn exec(&self) -> Tracked {
        let low = self.scalars[usize::from(EXEC)];
        if self.chip.has_wide_masks() { Tracked::pair(low, self.scalars[usize::from(EXEC) + 1]) } else { low }
    }

    /// The lanes of an instruction that has effects outside the wave.
    pub fn active_lanes(&self) -> Checked<u64> {
        self.exec().require(FaultKind::UndefinedControl, "exec")
    }

    pub fn check_scalar_tuple(&self, first: u16, count: u16) -> Checked {
        if !first.is_multiple_of(count.min(4)) {
            let detail = format!("a tuple of {count} cannot start at {}", scalar_name(first));
            return Err(FaultKind::MisalignedRegister.because(detail));
        }
        let end = first + count;
        let is_within = |start: u16, length: u16| first >= start && end <= start + length;
        let is_special = || {
            is_within(VCC, 2)
                || is_within(M0, 1)
                || is_within(EXEC, 2)
                || (is_within(FLAT_SCRATCH, 2) && !self.chip.is_rdna())
        };
        if end > self.sgprs && !is_special() {
            let detail = format!("s{} is past the {} declared registers", end - 1, self.sgprs);
            return Err(FaultKind::RegisterOutOfRange.because(detail));
        }
        Ok(())
    }

    pub fn read_scalars(&self, first: u16, count: u16) -> Checked<&[Tracked]> {
        self.check_scalar_tuple(first, count)?;
        (first..first + count).try_for_each(|register| self.scoreboard.check_scalar(register))?;
        Ok(&self.scalars[usize::from(first)..usize::from(first + count)])
    }

    pub fn read_scalar(&self, first: u16, wide: bool) -> Checked<Tracked> {
        let words = self.read_scalars(first, 1 + u16::from(wide))?;
        Ok(if wide { Tracked::pair(words[0], words[1]) } else { words[0] })
    }

    pub fn write_scalar(&mut self, first: u16, wide: bool, value: Tracked) -> Checked {
        if first == NULL {
            return Ok(());
        }
        let count = 1 + u16::from(wide);
        self.check_scalar_tuple(first, count)?;
        for half in 0..count {
            self.scoreboard.check_scalar_write(first + half)?;
            self.scoreboard.valu_wrote_scalar[usize::from(first + half)] = 0;
            self.scalars[usize::from(first + half)] = value.map(|bits| (bits >> (32 * half)) & 0xffff_ffff);
        }
        Ok(())
    }

    pub fn read_uniform(&self, operand: Operand, wide: bool) -> Checked<Tracked> {
        match operand {
            Operand::Scalar(register) => self.read_scalar(register, wide),
            Operand::Inline(value) | Operand::Literal(value) => {
                Ok(Tracked::known(if wide { value } else { value & 0xffff_ffff }))
            }
            Operand::VccIsZero => Ok(self.read_scalar(VCC, self.chip.has_wide_masks())?.none()),
            Operand::ExecIsZero => Ok(self.exec().none()),
            Operand::Scc => Ok(self.scc),
            Operand::Vector(_) | Operand::Parameter(_) => Err(illegal("this operand must be scalar")),
        }
    }

    /// A descriptor or an address.
    pub fn read_address_words<const N: usize>(&self, first: u16) -> Checked<[u32; N]> {
        let mut words = [0; N];
        for (word, register) in words.iter_mut().zip(self.read_scalars(first, N as u16)?) {
            *word = register.require(FaultKind::UndefinedAddress, "the address or descriptor")? as u32;
        }
        Ok(words)
    }

    /// The same, as vector memory reads it.
    pub fn send_address_words<const N: usize>(&self, first: u16) -> Checked<[u32; N]> {
        let words = self.read_address_words(first)?;
        self.scoreboard.check_valu_scalars(first, N as u16, 5)?;
        Ok(words)
    }

    fn check_vector_range(&self, register: u16) -> Checked {
        if usize::from(register) >= self.vectors.len() {
            let detail = format!("v{register} is past the {} declared registers", self.vectors.len());
            return Err(FaultKind::RegisterOutOfRange.because(detail));
        }
        Ok(())
    }

    pub fn read_vector(&self, register: u16) -> Checked<&Register> {
        self.check_vector_range(register)?;
        self.scoreboard.check_vector_read(register)?;
        Ok(&self.vectors[usize::from(register)])
    }

    pub fn read_addresses(&self, register: u16, active: u64) -> Checked<[u32; LANES]> {
        let addresses = self.read_vector(register)?;
        if let Some(lane) = lanes(addresses.tainted & active).next() {
            let detail =
                format!("the address in v{register}, lane {lane}, comes from something never written");
            return Err(FaultKind::UndefinedAddress.because(detail));
        }
        Ok(addresses.values)
    }

    pub fn valu_destination(&mut self, register: u16) -> Checked<&mut Register> {
        self.check_vector_range(register)?;
        let scoreboard = &mut self.scoreboard;
        scoreboard.check_vector_write(register, None)?;
        let stored = scoreboard.vectors[usize::from(register)].wide_store_read;
        scoreboard.check_gap(stored, 1, "a wide store of its destination")?;
        scoreboard.vectors[usize::from(register)].valu_wrote = scoreboard.now;
        Ok(&mut self.vectors[usize::from(register)])
    }

    /// A shared register has 32 lanes, which both halves of the wave see.
    pub fn share(&mut self, register: u16, written: u64) -> Checked {
        if u32::from(register) < self.first_shared {
            return Ok(());
        }
        if written & written >> 32 != 0 {
            return Err(illegal("both halves write one lane of a shared register"));
        }
        let register = &mut self.vectors[usize::from(register)];
        lanes(written).for_each(|lane| register.set(lane ^ 32, register.get(lane)));
        Ok(())
    }

    pub fn valu_write_scalar(&mut self, first: u16, wide: bool, value: Tracked) -> Checked {
        self.write_scalar(first, wide, value)?;
        let written = self.scoreboard.valu_wrote_scalar.iter_mut().skip(first.into());
        written.take(1 + usize::from(wide)).for_each(|moment| *moment = self.scoreboard.now);
        Ok(())
    }

    /// One of P10, P20 and P0, by its place in `parameters`.
    pub fn read_parameter(&self, place: u16) -> Checked<&Register> {
        if self.read_scalar(M0, false)? != Tracked::known(self.primitive_mask.into()) {
            return Err(illegal("m0 does not hold the primitive mask"));
        }
        self.parameters
            .get(usize::from(place))
            .ok_or_else(|| illegal("the interface declares no such attribute"))
    }

    /// The destination of the load last issued in `queue`.
    pub fn load_destination(&mut self, register: u16, queue: Queue) -> Checked<&mut Register> {
        self.check_vector_range(register)?;
        self.scoreboard.check_vector_write(register, Some(queue))?;
        self.scoreboard.hold_vector(register, queue);
        Ok(&mut self.vectors[usize::from(register)])
    }
}
