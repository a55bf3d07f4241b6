//! EXP, and the rules for the exports of a whole wave.

use std::collections::BTreeMap;

use shoal_components::pipeline_state::Stage;

use super::bits::{field, flag, lanes};
use super::chip::Chip;
use super::chip::Generation::{Rdna2, Rdna3, Vega};
use super::fault::{Cause, Checked, FaultKind};
use super::instruction::{Decoded, Instruction};
use super::primitive_shader::Duties;
use super::scoreboard::Queue;
use super::wave::{Register, Wave};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Target {
    Color(u32),
    Depth,
    Null,
    Position(u32),
    Parameter(u32),
    Primitive,
    /// RDNA3's two blend sources of the even pixels, in pairs of lanes.
    EvenPixels,
    OddPixels,
}

pub struct Export {
    target: Target,
    sources: [Option<u16>; 4],
    is_compressed: bool,
    is_done: bool,
    sends_valid_mask: bool,
}

pub struct Exported {
    pub pc: usize,
    pub lanes: u64,
    /// The `compr` bit, which RDNA3 lacks.
    pub is_compressed: bool,
    pub channels: [Option<Register>; 4],
}

pub struct Exports {
    stage: Stage,
    pub is_done: bool,
    pub valid_mask: Option<u64>,
    pub sent: BTreeMap<Target, Exported>,
    /// Only in a primitive shader.
    pub duties: Option<Box<Duties>>,
}

pub fn bad_export(detail: impl std::fmt::Display) -> Cause {
    FaultKind::BadExport.because(detail)
}

impl Exports {
    pub fn new(stage: Stage) -> Self {
        Self { stage, is_done: false, valid_mask: None, sent: BTreeMap::new(), duties: None }
    }

    pub fn positions(&self) -> u32 {
        self.sent.keys().filter(|target| matches!(target, Target::Position(_))).count() as u32
    }

    pub fn check_complete(&self) -> Checked {
        self.duties.iter().try_for_each(|duties| duties.check_complete(self))?;
        let has_gap = (0..self.positions()).any(|number| !self.sent.contains_key(&Target::Position(number)));
        match self.stage {
            Stage::Compute => Ok(()),
            _ if self.duties.as_ref().is_some_and(|duties| duties.vertex_lanes == 0) => Ok(()),
            _ if !self.is_done => Err(bad_export("no export had done set")),
            Stage::Fragment if self.valid_mask.is_none() => Err(bad_export("no export had vm set")),
            _ if self.sent.contains_key(&Target::EvenPixels) => Err(unpaired_blend_export()),
            _ if has_gap => Err(bad_export("the position exports are not numbered from 0 without gaps")),
            _ => Ok(()),
        }
    }

    /// Sorts the two dual-source exports into the colours 0 and 1 of each pixel.
    fn add_blend_sources(&mut self, odd: &Exported) -> Checked {
        let even = self.sent.remove(&Target::EvenPixels).ok_or_else(unpaired_blend_export)?;
        for source in 0..2 {
            let channels = std::array::from_fn(|channel| {
                let halves = [even.channels[channel].as_ref()?, odd.channels[channel].as_ref()?];
                let mut register = Register::NEVER_WRITTEN;
                lanes(odd.lanes)
                    .for_each(|lane| register.set(lane, halves[lane % 2].get(lane & !1 | source)));
                Some(register)
            });
            if self.sent.insert(Target::Color(source as u32), Exported { channels, ..*odd }).is_some() {
                return Err(bad_export(format_args!("colour {source} is exported twice")));
            }
        }
        Ok(())
    }
}

fn unpaired_blend_export() -> Cause {
    bad_export("dual_src_blend1 must be the next export after dual_src_blend0")
}

impl Export {
    pub fn decode(word: u64, chip: Chip) -> Checked<Decoded> {
        let target = match (field(word, 4, 6), chip.generation) {
            (number @ 0..8, _) => Target::Color(number),
            (8, _) => Target::Depth,
            (9, Vega | Rdna2) => Target::Null,
            (number @ 12..16, _) => Target::Position(number - 12),
            (20, Rdna2 | Rdna3) => Target::Primitive,
            (21, Rdna3) => Target::EvenPixels,
            (22, Rdna3) => Target::OddPixels,
            (number @ 32.., Vega | Rdna2) => Target::Parameter(number - 32),
            (number, _) => return Err(bad_export(format_args!("export target {number} is reserved"))),
        };
        let (is_compressed, is_done, has_vm) = (flag(word, 10), flag(word, 11), flag(word, 12));
        if chip.is_rdna3() && (is_compressed || has_vm || flag(word, 13)) {
            return Err(bad_export("RDNA3 has no compr and no vm, and row_en is not modelled"));
        }
        if is_compressed && !(matches!(target, Target::Color(_)) && matches!(word & 15, 0 | 3 | 12 | 15)) {
            return Err(bad_export("only a colour can be compressed, and its channels go in pairs"));
        }
        if target == Target::Primitive && !is_done {
            return Err(bad_export("the primitive export needs done"));
        }
        let is_enabled = |channel| {
            if is_compressed { channel < 2 && flag(word, 2 * channel) } else { flag(word, channel) }
        };
        let sources =
            [0, 1, 2, 3].map(|channel| is_enabled(channel).then(|| field(word, 32 + 8 * channel, 8) as u16));
        let sends_valid_mask = has_vm || chip.is_rdna3();
        let export = Self { target, sources, is_compressed, is_done, sends_valid_mask };
        Ok(Decoded::new("exp", 2, Instruction::Export(export)))
    }

    pub fn execute(&self, wave: &mut Wave, pc: usize) -> Checked {
        let (stage, queue) = match self.target {
            Target::Position(_) => (Stage::Vertex, Queue::PositionExport),
            Target::Parameter(_) => (Stage::Vertex, Queue::ParameterExport),
            Target::Primitive => (Stage::Vertex, Queue::PrimitiveExport),
            _ => (Stage::Fragment, Queue::PixelExport),
        };
        let ends_with_done = matches!(queue, Queue::PositionExport | Queue::PixelExport);
        self.check_order(&wave.exports, stage, ends_with_done)?;
        let (lanes, is_compressed) = (wave.active_lanes()?, self.is_compressed);
        let mut exported = Exported { pc, lanes, is_compressed, channels: Default::default() };
        wave.scoreboard.issue(queue);
        for (channel, source) in exported.channels.iter_mut().zip(self.sources) {
            if let Some(source) = source {
                *channel = Some(wave.read_vector(source)?.clone());
                wave.scoreboard.hold_vector(source, queue);
            }
        }
        let exports = &mut wave.exports;
        if let Some(duties) = &exports.duties {
            duties.check_export(self.target, &exported)?;
            if self.is_done && ends_with_done {
                duties.check_stores_before_done(&wave.scoreboard)?;
            }
        } else if wave.chip.is_rdna3() {
            self.check_rdna3_pixels(exports, lanes)?;
        }
        if self.sends_valid_mask && (stage == Stage::Fragment || !wave.chip.is_rdna()) {
            exports.valid_mask = Some(lanes);
        }
        exports.is_done |= self.is_done && ends_with_done;
        if self.target == Target::OddPixels {
            return exports.add_blend_sources(&exported);
        }
        exports.sent.insert(self.target, exported);
        Ok(())
    }

    fn check_order(&self, exports: &Exports, stage: Stage, ends_with_done: bool) -> Checked {
        let target = self.target;
        if exports.stage != stage {
            Err(bad_export(format_args!("a {} shader cannot export {target:?}", exports.stage)))
        } else if exports.is_done && ends_with_done {
            Err(bad_export("an earlier export had done set"))
        } else if target != Target::Null && exports.sent.contains_key(&target) {
            Err(bad_export(format_args!("{target:?} is exported twice")))
        } else {
            Ok(())
        }
    }

    /// The first export settles which samples live.
    fn check_rdna3_pixels(&self, exports: &Exports, lanes: u64) -> Checked {
        if self.target == Target::Depth && !exports.sent.is_empty() {
            Err(bad_export("depth must be the first export"))
        } else if exports.valid_mask.is_some_and(|first| first != lanes) {
            Err(bad_export("EXEC differs from that of the first export"))
        } else if self.target != Target::OddPixels && exports.sent.contains_key(&Target::EvenPixels) {
            Err(unpaired_blend_export())
        } else {
            Ok(())
        }
    }
}
