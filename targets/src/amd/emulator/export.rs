//! EXP, and the rules for the exports of a whole wave.

use std::collections::BTreeMap;

use shoal_components::pipeline_state::Stage;

use super::bits::{field, flag};
use super::fault::{Cause, Checked, FaultKind};
use super::instruction::{Decoded, Instruction};
use super::scoreboard::Queue;
use super::wave::{Register, Wave};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Target {
    Color(u32),
    Depth,
    Null,
    Position(u32),
    Parameter(u32),
}

pub struct Export {
    target: Target,
    sources: [Option<u16>; 4],
    is_done: bool,
    sends_valid_mask: bool,
}

pub struct Exported {
    pub pc: usize,
    pub lanes: u64,
    pub channels: [Option<Register>; 4],
}

pub struct Exports {
    stage: Stage,
    is_done: bool,
    pub valid_mask: Option<u64>,
    pub sent: BTreeMap<Target, Exported>,
}

pub fn bad_export(detail: impl std::fmt::Display) -> Cause {
    FaultKind::BadExport.because(detail)
}

impl Exports {
    pub fn new(stage: Stage) -> Self {
        Self { stage, is_done: false, valid_mask: None, sent: BTreeMap::new() }
    }

    pub fn positions(&self) -> u32 {
        self.sent.keys().filter(|target| matches!(target, Target::Position(_))).count() as u32
    }

    pub fn check_complete(&self) -> Checked {
        let has_gap = (0..self.positions()).any(|number| !self.sent.contains_key(&Target::Position(number)));
        match self.stage {
            Stage::Compute => Ok(()),
            _ if !self.is_done => Err(bad_export("no export had done set")),
            Stage::Fragment if self.valid_mask.is_none() => Err(bad_export("no export had vm set")),
            _ if has_gap => Err(bad_export("the position exports are not numbered from 0 without gaps")),
            _ => Ok(()),
        }
    }
}

impl Export {
    pub fn decode(word: u64) -> Checked<Decoded> {
        let target = match field(word, 4, 6) {
            _ if flag(word, 10) => return Err(bad_export("the ABI has no compressed exports")),
            number @ 0..8 => Target::Color(number),
            8 => Target::Depth,
            9 => Target::Null,
            number @ 12..16 => Target::Position(number - 12),
            number @ 32.. => Target::Parameter(number - 32),
            number => return Err(bad_export(format_args!("export target {number} is reserved"))),
        };
        let sources =
            [0, 1, 2, 3].map(|channel| flag(word, channel).then(|| field(word, 32 + 8 * channel, 8) as u16));
        let export = Self { target, sources, is_done: flag(word, 11), sends_valid_mask: flag(word, 12) };
        Ok(Decoded::new("exp", 2, Instruction::Export(export)))
    }

    pub fn execute(&self, wave: &mut Wave, pc: usize) -> Checked {
        let (stage, queue) = match self.target {
            Target::Position(_) => (Stage::Vertex, Queue::PositionExport),
            Target::Parameter(_) => (Stage::Vertex, Queue::ParameterExport),
            _ => (Stage::Fragment, Queue::PixelExport),
        };
        self.check_order(&wave.exports, stage, queue != Queue::ParameterExport)?;
        let mut exported = Exported { pc, lanes: wave.active_lanes()?, channels: Default::default() };
        wave.scoreboard.issue(queue);
        for (channel, source) in exported.channels.iter_mut().zip(self.sources) {
            if let Some(source) = source {
                *channel = Some(wave.read_vector(source)?.clone());
                wave.scoreboard.hold_vector(source, queue);
            }
        }
        if self.sends_valid_mask {
            wave.exports.valid_mask = Some(exported.lanes);
        }
        wave.exports.is_done |= self.is_done && queue != Queue::ParameterExport;
        wave.exports.sent.insert(self.target, exported);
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
}
