//! An inspection as sections, for the terminal and for the page's cards.

use std::cmp::Reverse;

use shoal_components::job::Statistics;
use shoal_components::timing::{Category, Limit};

use super::difference::{Changed, Difference};
use super::{Cost, Inspection, LineCost, Place, Saving};
use crate::report::document::Kind::{Number, Quoted, Word};
use crate::report::document::{Section, one_line, row};
use crate::report::layout::percent;
use crate::report::metric::Change;

const MOST_SOURCE_CHARACTERS: usize = 100;
pub const HOW_TO_GET_LINES: &str = "The module has no source lines. To get them, compile it with `glslc -g`, \
    `glslang -g` or `-gVS`, `dxc -Zi` or `slangc -g`, and do not strip it.";
const HOW_TO_GET_NAMES: &str = "An optimiser drops the names of variables. To keep them, compile without one, or with \
    `glslang -gVS` or `dxc -fspv-debug=vulkan-with-source`.";

/// The shaders of a run, the dearest first.
pub fn ranking(mut shaders: Vec<(String, Statistics)>, top: usize) -> Vec<Section> {
    shaders.sort_by_key(|(_, statistics)| Reverse(statistics.cycles));
    let rows = shaders.iter().map(|(name, own)| {
        let limit = own.limited_by.map_or("", Limit::name);
        row![own.cycles, own.issue_cycles, own.instructions, own.vgprs, own.waves_per_simd, limit, name]
    });
    let columns = [
        ("cycles", Number),
        ("issue", Number),
        ("instructions", Number),
        ("vgprs", Number),
        ("waves", Number),
        ("limited by", Word),
        ("shader", Quoted),
    ];
    vec![
        Section::new(format!("The dearest of {} shaders", shaders.len())).with_rows(columns, rows, top),
        Section::new("Pick one with --only NAME."),
    ]
}

pub struct Layout<'a> {
    shader: &'a Inspection,
    labels: Vec<&'a str>,
    top: usize,
    /// Unlike the statistic, it does not stop at 32 bits.
    cycles: f64,
}

impl<'a> Layout<'a> {
    pub fn new(shader: &'a Inspection, top: usize) -> Self {
        let cycles = shader.instructions.iter().map(|own| own.cycles as f64).sum();
        Self { shader, labels: shader.file_labels(), top, cycles }
    }

    pub fn terminal(&self) -> Vec<Section> {
        let mut sections = vec![self.overview()];
        sections.extend(self.details());
        let lacks_names = self.shader.peak.variables.iter().all(|variable| variable.name.is_none());
        let hint = if self.shader.has_lines() {
            lacks_names.then_some(HOW_TO_GET_NAMES)
        } else {
            Some(HOW_TO_GET_LINES)
        };
        sections.extend(hint.map(Section::new));
        sections
    }

    pub fn details(&self) -> Vec<Section> {
        let dearest = match self.shader.has_lines() {
            true => self.lines("Dearest lines", &self.shader.lines),
            false => self.blocks(),
        };
        let calls = self.lines("Dearest calls, with all that they run", &self.shader.calls);
        let mut sections = vec![dearest, self.peak(), calls, self.loops()];
        sections.retain(|section| section.grid.is_some());
        sections.extend(self.shader.against.iter().flat_map(|difference| self.difference(difference)));
        sections
    }

    pub fn title(&self) -> String {
        let Inspection { stage, figures, .. } = self.shader;
        format!("{stage} shader on {}, in waves of {}", figures.target.name(), figures.statistics.simd_width)
    }

    /// Each with its name, its figure and what there is to say of that.
    pub fn headlines(&self) -> Vec<[String; 3]> {
        let (shader, statistics) = (self.shader, self.shader.figures.statistics);
        let Statistics { cycles, issue_cycles, instructions, vgprs, sgprs, waves_per_simd, .. } = statistics;
        let stalls = shader.instructions.iter().fold(0, |sum, own| own.stall_cycles.saturating_add(sum));
        let kinds = Category::ALL.into_iter().zip(statistics.by_category).filter(|kind| kind.1 > 0);
        let kinds: Vec<_> = kinds.map(|(kind, count)| format!("{count} {}", kind.name())).collect();
        let others = amounts([
            (sgprs, "sgpr"),
            (statistics.lds_bytes, "byte of LDS"),
            (statistics.spilled_vgprs, "vgpr spilled"),
            (statistics.spilled_sgprs, "sgpr spilled"),
        ]);
        let live = format!("{} live at the peak", shader.peak.live_vgprs);
        let mut headlines = vec![
            row![
                "cycles",
                cycles,
                format!("for one wave alone; {} is waiting for memory", self.share(stalls))
            ],
            row![
                "issue cycles",
                issue_cycles,
                format!("on the {} unit, which bounds throughput", shader.busiest_unit)
            ],
            row!["instructions", instructions, kinds.join(", ")],
            row!["vgprs", vgprs, [vec![live], others].concat().join(", ")],
            row![
                "waves per SIMD",
                format!("{waves_per_simd} of {}", shader.max_waves_per_simd),
                self.occupancy()
            ],
        ];
        if statistics.scratch_bytes > 0 {
            let names = shader.variables_in_memory.iter().take(self.top).map(String::as_str);
            let spills = (statistics.spilled_vgprs > 0).then_some("spilled registers");
            headlines.push(row![
                "scratch bytes",
                statistics.scratch_bytes,
                Vec::from_iter(names.chain(spills)).join(", ")
            ]);
        }
        headlines
    }

    fn overview(&self) -> Section {
        let line = |[name, figure, remark]: [String; 3]| {
            one_line(format!("  {name:15}{figure:>10}  {remark}").trim_end())
        };
        let lines = self.headlines().into_iter().map(line).collect();
        Section { lines, ..Section::new(one_line(&format!("{}: {}", self.shader.name, self.title()))) }
    }

    fn occupancy(&self) -> String {
        let Some(limit) = self.shader.figures.statistics.limited_by else { return "the SIMD is full".into() };
        let remedy = match self.shader.next_wave {
            Some(Saving { waves_per_simd, vgprs_to_free, sgprs_to_free, lds_bytes_to_free }) => {
                let savings =
                    [(vgprs_to_free, "vgpr"), (sgprs_to_free, "sgpr"), (lds_bytes_to_free, "byte of LDS")];
                format!("{} must go to reach {waves_per_simd}", amounts(savings).join(" and "))
            }
            None => "only another size of workgroup would give more".into(),
        };
        format!("limited by {}: {remedy}", limit.name())
    }

    fn share(&self, cycles: u64) -> String {
        format!("{:.1}%", 100.0 * cycles as f64 / self.cycles.max(1.0))
    }

    fn label(&self, place: &Place) -> String {
        place.line.map(|line| format!("{}:{}", self.labels[line.file], line.number)).unwrap_or_default()
    }

    fn lines(&self, heading: &str, lines: &[LineCost]) -> Section {
        let row = |LineCost { place, source, cost }: &LineCost| {
            let Cost { cycles, issue_cycles, instructions, .. } = *cost;
            row![
                cycles,
                self.share(cycles),
                issue_cycles,
                instructions,
                self.label(place),
                cut(source.as_deref())
            ]
        };
        let columns = [
            ("cycles", Number),
            ("share", Number),
            ("issue", Number),
            ("instructions", Number),
            ("line", Quoted),
            ("source", Quoted),
        ];
        Section::new(heading).with_rows(columns, lines.iter().map(row), self.top)
    }

    fn blocks(&self) -> Section {
        let mut blocks = Vec::from_iter(&self.shader.blocks);
        blocks.sort_by_key(|block| Reverse(block.cost.cycles));
        let rows = blocks.into_iter().map(|block| {
            let Cost { cycles, issue_cycles, instructions, .. } = block.cost;
            let own = self.shader.instructions[block.first..=block.last()].iter().rev();
            let dearest =
                own.max_by_key(|instruction| instruction.cycles).map(|instruction| &instruction.text[..]);
            row![cycles, self.share(cycles), issue_cycles, instructions, block.name, cut(dearest)]
        });
        let columns = [
            ("cycles", Number),
            ("share", Number),
            ("issue", Number),
            ("instructions", Number),
            ("block", Quoted),
            ("its dearest instruction", Quoted),
        ];
        Section::new("Dearest blocks").with_rows(columns, rows, self.top)
    }

    fn peak(&self) -> Section {
        let (shader, peak) = (self.shader, &self.shader.peak);
        let instruction = &shader.instructions[peak.instruction];
        let mut place = self.label(&peak.place);
        if place.is_empty() {
            let block = shader.blocks.partition_point(|block| block.first <= peak.instruction) - 1;
            place = format!("block {}", shader.blocks[block].name);
        }
        let function = peak.function.iter().map(|function| format!(", in {function}"));
        let callers =
            instruction.called_from.iter().map(|call| format!(", called from {}", self.label(call)));
        let around: String = function.chain(callers).collect();
        let heading = format!("Peak pressure: {} live at {place}{around}", counted(peak.live_vgprs, "vgpr"));
        let code = cut(shader.source(&peak.place).or(Some(&instruction.text)));
        let rows = peak.variables.iter().map(|own| {
            let name = own.name.as_deref().unwrap_or("(no name)");
            row![own.vgprs, name, self.label(&own.place), cut(shader.source(&own.place))]
        });
        let from = if shader.has_lines() { "from" } else { "" };
        let columns = [("vgprs", Number), ("variable", Quoted), (from, Quoted), ("", Quoted)];
        Section { lines: vec![one_line(&format!("  {code}"))], ..Section::new(one_line(&heading)) }
            .with_rows(columns, rows, self.top)
    }

    fn loops(&self) -> Section {
        let mut loops = Vec::from_iter(&self.shader.loops);
        loops.sort_by_key(|own| Reverse(own.cycles));
        let rows = loops.into_iter().map(|own| {
            let trips = format!("{}{}", own.trips, if own.trips_are_known { "" } else { " (assumed)" });
            let block = &self.shader.blocks[own.first_block].name;
            row![own.cycles, self.share(own.cycles), trips, block, self.label(&own.place)]
        });
        let line = if self.shader.has_lines() { "line" } else { "" };
        let columns =
            [("cycles", Number), ("share", Number), ("trips", Word), ("block", Quoted), (line, Quoted)];
        Section::new("Loops").with_rows(columns, rows, self.top)
    }

    fn difference(&self, difference: &Difference) -> Vec<Section> {
        let changes = |heading: &str, what, changes: &[Changed], top| {
            let rows = changes.iter().map(|Changed { name, before, after }| {
                row![before, after, percent(Change::new(*before as f64, *after as f64)), name]
            });
            let columns = [("before", Number), ("after", Number), ("change", Number), (what, Quoted)];
            Section::new(heading).with_rows(columns, rows, top)
        };
        let heading = one_line(&format!("Against {}", difference.name));
        let mut statistics = changes(&heading, "statistic", &difference.statistics, usize::MAX);
        let limits = [difference.limited_by, self.shader.figures.statistics.limited_by.map(Limit::name)];
        if let [before, after] = limits.map(|limit| limit.unwrap_or("nothing"))
            && before != after
        {
            statistics.lines.push(format!("  Occupancy was limited by {before}, and is now by {after}."));
        } else if statistics.grid.is_none() {
            statistics.lines.push("  No statistic has changed.".into());
        }
        let lines = difference.lines.iter().map(|line| {
            let ([before, after], instructions) = (line.cycles, line.instructions);
            let place = match (line.place.line, line.old_line) {
                (None, Some(old)) => format!("gone, was line {old}"),
                (_, None) => format!("{} (new)", self.label(&line.place)),
                _ => self.label(&line.place),
            };
            let [cycles, instructions] = [[before, after], instructions]
                .map(|[before, after]| format!("{:+}", i128::from(after) - i128::from(before)));
            row![before, after, cycles, instructions, place, cut(line.source.as_deref())]
        });
        let columns = [
            ("before", Number),
            ("after", Number),
            ("cycles", Number),
            ("instructions", Number),
            ("line", Quoted),
            ("source", Quoted),
        ];
        let lists = [
            Section::new("Lines whose cost changed").with_rows(columns, lines, self.top),
            changes("Registers at the peak that changed", "variable", &difference.variables, self.top),
            changes("Counts of instructions that changed", "opcode", &difference.opcodes, self.top),
        ];
        [statistics].into_iter().chain(lists.into_iter().filter(|list| list.grid.is_some())).collect()
    }
}

/// The thing's first word is its noun.
fn counted(count: u32, thing: &str) -> String {
    let (noun, rest) = thing.split_at(thing.find(' ').unwrap_or(thing.len()));
    format!("{count} {noun}{}{rest}", if count == 1 { "" } else { "s" })
}

/// Those that are not zero.
fn amounts<const N: usize>(amounts: [(u32, &str); N]) -> Vec<String> {
    amounts.into_iter().filter(|amount| amount.0 > 0).map(|(count, thing)| counted(count, thing)).collect()
}

fn cut(text: Option<&str>) -> String {
    let text = text.unwrap_or_default();
    text.char_indices()
        .nth(MOST_SOURCE_CHARACTERS)
        .map_or(text.into(), |(end, _)| format!("{}...", &text[..end]))
}
