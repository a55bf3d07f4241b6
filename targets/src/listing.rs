//! What every assembly printer says of an instruction's origin: source lines as comments, or its place in a profile.

use std::fmt::Write;

use shoal_components::job::{Emit, Product, Source};
use shoal_components::profile::{Listed, Onward};
use shoal_components::{Origin, ReadIr};

use crate::spirv::{Line, SourceMap};

const MOST_QUOTED_CHARACTERS: usize = 160;

pub enum Notes<'w> {
    /// With the line of the last comment.
    Comments(SourceMap<'w>, Option<Line>),
    Places(Vec<Listed>),
}

impl<'w> Notes<'w> {
    pub fn new(ir: &ReadIr<'w>) -> Self {
        match &ir.job.source {
            _ if ir.options.emit == Emit::Profile => Self::Places(Vec::new()),
            Source::Spirv(words) => Self::Comments(SourceMap::new(words), None),
            Source::Text(_) => Self::Comments(SourceMap::default(), None),
        }
    }

    /// Call it ahead of each instruction's line, and behind its label.
    pub fn add(&mut self, origin: Origin, onward: Onward, text: &mut String) {
        match self {
            Self::Places(listed) => listed.push(Listed { start: text.len(), origin, onward }),
            Self::Comments(map, last) => {
                let Some(line) = map.code_line(origin.at).filter(|&line| last.replace(line) != Some(line))
                else {
                    return;
                };
                let file = &map.files[line.file];
                let source = file.lines.get(&line.number).map_or("", |source| source.trim());
                let source: String = source.chars().take(MOST_QUOTED_CHARACTERS).collect();
                // A line's end would let the module write assembly.
                let comment =
                    format!("{}:{}  {source}", file.name, line.number).replace(char::is_control, " ");
                writeln!(text, "// {}", comment.trim_end()).expect("a string takes any text");
            }
        }
    }

    pub fn finish(self, product: &mut Product) {
        if let (Self::Places(listed), Some(profile)) = (self, &mut product.profile) {
            profile.listed = listed;
        }
    }
}
