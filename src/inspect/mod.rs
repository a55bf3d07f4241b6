//! `shoal inspect`: where one shader's time and registers go. These types are the JSON.

pub mod difference;
mod flow;
pub mod layout;
pub mod page;
mod pressure;
pub mod sources;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use serde::{Serialize, Serializer};
use shoal_components::job::{Outcome, Statistics};
use shoal_components::profile::{NextWave, Profile, Step};
use shoal_components::timing::{Limit, Unit};
use shoal_components::{Origin, Stage};
use shoal_targets::Target;
use shoal_targets::spirv::{Line, SourceFile, SourceMap, SourceNames};

use self::difference::Difference;
use self::flow::{Block, Loop};
use self::pressure::Peak;
use crate::api::metrics::{METRICS, measured};
use crate::output::statistics::Status;

/// Calls that lie further out are not followed.
const MOST_CALLS: usize = 16;

#[derive(Serialize)]
pub struct Inspection {
    pub name: String,
    stage: &'static str,
    status: &'static str,
    #[serde(flatten)]
    figures: Figures,
    max_waves_per_simd: u32,
    next_wave: Option<Saving>,
    busiest_unit: &'static str,
    /// For how long one wave keeps each.
    units: BTreeMap<&'static str, u64>,
    /// These two have the dearest first.
    lines: Vec<LineCost>,
    calls: Vec<LineCost>,
    peak: Peak,
    variables_in_memory: BTreeSet<String>,
    blocks: Vec<Block>,
    loops: Vec<Loop>,
    instructions: Vec<Instruction>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub against: Option<Difference>,
    #[serde(skip)]
    files: Vec<SourceFile>,
}

/// A shader's statistics, under the names of their columns. The list of instructions takes the place of their count.
#[derive(Clone, Copy)]
pub struct Figures {
    pub statistics: Statistics,
    pub target: Target,
}

impl Figures {
    fn numbers(self) -> impl Iterator<Item = (&'static str, u32)> {
        let values = METRICS.into_iter().zip(measured(self.statistics, self.target));
        values.filter_map(|((name, ..), value)| Some((name, value?)))
    }
}

impl Serialize for Figures {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let numbers = self.numbers().filter(|number| number.0 != "instructions");
        let words = [
            ("target", Some(self.target.name())),
            ("limited_by", self.statistics.limited_by.map(Limit::name)),
        ];
        let words = words.map(|(name, word)| (name, serde_json::Value::from(word)));
        serializer.collect_map(numbers.map(|(name, value)| (name, value.into())).chain(words))
    }
}

/// What must go for more waves to fit.
#[derive(Clone, Copy, Serialize)]
struct Saving {
    waves_per_simd: u32,
    vgprs_to_free: u32,
    sgprs_to_free: u32,
    lds_bytes_to_free: u32,
}

/// A source line, if there is one.
#[derive(Clone, Default, Serialize)]
struct Place {
    file: Option<String>,
    #[serde(rename = "line")]
    number: Option<u32>,
    #[serde(skip)]
    line: Option<Line>,
}

#[derive(Serialize)]
struct Instruction {
    text: String,
    #[serde(flatten)]
    place: Place,
    /// These three are over all its runs.
    cycles: u64,
    issue_cycles: u64,
    stall_cycles: u64,
    live_vgprs: u32,
    live_sgprs: u32,
    kind: &'static str,
    runs: f64,
    called_from: Vec<Place>,
    #[serde(skip)]
    label: Option<String>,
    #[serde(skip)]
    point: Option<u32>,
    #[serde(skip)]
    origin: Origin,
}

/// Of several instructions.
#[derive(Clone, Copy, Default, Serialize)]
struct Cost {
    cycles: u64,
    issue_cycles: u64,
    instructions: u64,
    /// The most.
    live_vgprs: u32,
}

impl Cost {
    fn add(&mut self, instruction: &Instruction) {
        self.cycles = self.cycles.saturating_add(instruction.cycles);
        self.issue_cycles = self.issue_cycles.saturating_add(instruction.issue_cycles);
        self.instructions += 1;
        self.live_vgprs = self.live_vgprs.max(instruction.live_vgprs);
    }
}

#[derive(Serialize)]
struct LineCost {
    #[serde(flatten)]
    place: Place,
    source: Option<String>,
    #[serde(flatten)]
    cost: Cost,
}

/// A profile with the module that it is of.
struct Subject<'a> {
    profile: &'a Profile,
    map: SourceMap<'a>,
    names: SourceNames<'a>,
}

impl Subject<'_> {
    fn place(&self, line: Option<Line>) -> Place {
        let file = line.map(|line| self.map.files[line.file].name.clone());
        Place { file, number: line.map(|line| line.number), line }
    }

    fn calls(&self, origin: Origin) -> Vec<u32> {
        self.profile.calls(origin).take(MOST_CALLS).collect()
    }

    fn instructions(&self, assembly: &str, busiest: Unit) -> Vec<Instruction> {
        let profile = self.profile;
        let (mut point, mut origin) = (profile.points.iter().flatten().min().copied(), Origin::NONE);
        let [mut cycles, mut issue_cycles, mut stall_cycles] = [Rounding::default(); 3];
        let mut instructions = Vec::with_capacity(profile.steps.len());
        for (listed, step) in profile.listed.iter().zip(&profile.steps) {
            // What the compiler adds by itself goes with the instruction ahead of it.
            let row = listed.origin.call.0 as usize;
            point = profile.points.get(row).copied().flatten().or(point);
            let own = profile.origins.get(row).copied().unwrap_or_default();
            if self.map.code_line(own.at).is_some() || self.map.code_line(origin.at).is_none() && own.at > 0 {
                origin = own;
            }
            let (before, rest) = assembly.split_at(listed.start);
            let [live_vgprs, live_sgprs] = point.map_or([0; 2], |point| profile.live[point as usize]);
            let callers = self.calls(origin).into_iter().filter_map(|call| self.map.line(call));
            instructions.push(Instruction {
                text: rest
                    .lines()
                    .next()
                    .unwrap_or_default()
                    .split_whitespace()
                    .collect::<Vec<_>>()
                    .join(" "),
                place: self.place(self.map.code_line(origin.at)),
                cycles: cycles.next(step.cycles),
                issue_cycles: issue_cycles.next(busy(step, busiest)),
                stall_cycles: stall_cycles.next(step.stall),
                live_vgprs,
                live_sgprs,
                kind: step.timing.category.name(),
                runs: step.runs,
                called_from: callers.map(|line| self.place(Some(line))).collect(),
                label: before.lines().next_back().and_then(|line| line.strip_suffix(':')).map(str::to_owned),
                point,
                origin,
            });
        }
        instructions
    }

    /// The dearest first.
    fn by_line<'i>(&self, shares: impl Iterator<Item = (&'i Place, &'i Instruction)>) -> Vec<LineCost> {
        let mut costs = BTreeMap::<Line, Cost>::new();
        for (line, instruction) in shares.filter_map(|(place, instruction)| Some((place.line?, instruction)))
        {
            costs.entry(line).or_default().add(instruction);
        }
        let line_cost = |(line, cost): (Line, Cost)| {
            let source = self.map.files[line.file].lines.get(&line.number).map(|text| text.trim().to_owned());
            LineCost { place: self.place(Some(line)), source, cost }
        };
        let mut lines: Vec<_> = costs.into_iter().map(line_cost).collect();
        lines.sort_by_key(|line| Reverse(line.cost.cycles));
        lines
    }
}

fn busy(step: &Step, unit: Unit) -> f64 {
    let uses = [(step.timing.unit, step.timing.busy)].into_iter().chain(step.timing.second_unit);
    uses.filter(|own| own.0 == unit).map(|(_, cycles)| step.runs * f64::from(cycles)).sum()
}

/// Makes whole numbers of shares, so that they add up to what the shares do.
#[derive(Clone, Copy, Default)]
struct Rounding(f64);

impl Rounding {
    fn next(&mut self, share: f64) -> u64 {
        let before = self.0.round();
        self.0 += share;
        (self.0.round() - before) as u64
    }
}

impl Inspection {
    /// `outcome` is the profile of the module `words`. `find_text` is asked for each file with code whose text that lacks.
    pub fn new(
        name: String,
        target: Target,
        words: &[u32],
        outcome: &Outcome,
        mut find_text: impl FnMut(&str) -> Option<String>,
    ) -> Self {
        let (product, statistics) = (&outcome.product, outcome.product.statistics);
        let profile = product.profile.as_deref().expect("a profile was asked for");
        let mut subject = Subject { profile, map: SourceMap::new(words), names: SourceNames::new(words) };
        let keeps = |unit: Unit| profile.busy[unit as usize];
        let busiest = Unit::ALL
            .into_iter()
            .fold(Unit::Vector, |most, unit| if keeps(unit) > keeps(most) { unit } else { most });
        let instructions = subject.instructions(&String::from_utf8_lossy(&product.bytes), busiest);
        let lines = || instructions.iter().map(|instruction| (&instruction.place, instruction));
        let calls =
            || instructions.iter().flat_map(|own| own.called_from.iter().map(move |call| (call, own)));
        let used: BTreeSet<_> =
            lines().chain(calls()).filter_map(|(place, _)| Some(place.line?.file)).collect();
        for &file in &used {
            let SourceFile { name, lines } = &subject.map.files[file];
            if let Some(text) = lines.is_empty().then(|| find_text(name)).flatten() {
                subject.map.add_text(file, &text);
            }
        }
        let saving = |next: NextWave| Saving {
            waves_per_simd: next.waves,
            vgprs_to_free: statistics.vgprs - next.vgprs,
            sgprs_to_free: statistics.sgprs - next.sgprs,
            lds_bytes_to_free: statistics.lds_bytes - next.lds_bytes,
        };
        let stored = profile.stores.iter().filter(|_| statistics.scratch_bytes > 0);
        let blocks = flow::blocks(&instructions, profile);
        Self {
            name,
            stage: Stage::name(outcome.stage),
            status: Status::Ok.name(),
            figures: Figures { statistics, target },
            max_waves_per_simd: profile.most_waves,
            next_wave: profile.next_wave.map(saving),
            busiest_unit: busiest.name(),
            units: Unit::ALL.into_iter().map(|unit| (unit.name(), keeps(unit).round() as u64)).collect(),
            lines: subject.by_line(lines()),
            calls: subject.by_line(calls()),
            peak: pressure::peak(&subject, &instructions),
            variables_in_memory: stored
                .filter_map(|store| subject.names.private_variable(store.at))
                .collect(),
            loops: flow::loops(&blocks, &instructions, profile),
            blocks,
            instructions,
            against: None,
            files: subject.map.files,
        }
    }

    pub fn has_lines(&self) -> bool {
        !self.lines.is_empty()
    }

    fn source(&self, place: &Place) -> Option<&str> {
        place.line.and_then(|line| self.files[line.file].lines.get(&line.number)).map(|text| text.trim())
    }

    /// Each file's name without its folders, unless that is another's too.
    fn file_labels(&self) -> Vec<&str> {
        fn last(file: &SourceFile) -> &str {
            file.name.rsplit(['/', '\\']).next().unwrap_or_default()
        }
        let mut counts = BTreeMap::<&str, u32>::new();
        self.files.iter().for_each(|file| *counts.entry(last(file)).or_default() += 1);
        self.files.iter().map(|file| if counts[last(file)] > 1 { &file.name } else { last(file) }).collect()
    }
}
