//! The text form of the IR, which `docs/ir.md` describes. What [`print`] writes, [`parse`] reads.

mod machine;
mod parse;
mod parse_operands;
mod parse_types;
mod print;
mod print_types;
mod scanner;

pub use machine::MachineState;
pub use parse::{parse, parse_any_phase};
pub use print::{print, print_inst, print_label, print_with_state};
pub use print_types::print_type_outline;

use crate::job::EntryPoint;
use crate::{Flags, Modifiers, Op, Stage, Traits, class};

/// The first word of a text, which its format version and its stage follow.
const MAGIC: &str = "shoal-ir";
const FORMAT_VERSION: u32 = 1;
const DEFAULT_SPIRV_VERSION: u32 = 0x0001_0300;
const ENTRY_NAME: &str = "main";

/// The words ahead of an operand, the outermost first.
const MODIFIER_WORDS: [(&str, Modifiers); 7] = [
    ("early", Modifiers::EARLY),
    ("written", Modifiers::WRITTEN),
    ("modified", Modifiers::MODIFIED),
    ("signed", Modifiers::SIGNED),
    ("not", Modifiers::NOT),
    ("neg", Modifiers::NEGATE),
    ("abs", Modifiers::ABSOLUTE),
];

/// The permissions that `NoContraction` leaves.
const PRECISE: Flags = Flags::NO_NAN.union(Flags::NO_INFINITY).union(Flags::NO_SIGNED_ZERO);
const PERMISSION_SETS: [(&str, Flags); 3] =
    [("fast", Flags::PERMISSIONS), ("precise", PRECISE), ("strict", Flags::empty())];

fn default_permissions(op: Op) -> Flags {
    if op.is(Traits::FLOAT) && !op.is_in(class::FLOAT_TEST) { Flags::PERMISSIONS } else { Flags::empty() }
}

/// The numbered lines that hold more than a comment, without their comments.
fn lines(text: &str) -> impl Iterator<Item = (u32, &str)> {
    let numbered = (1..).zip(text.trim_start_matches('\u{feff}').lines());
    numbered
        .map(|(number, line)| (number, line.split_once("//").map_or(line, |(code, _)| code).trim()))
        .filter(|(_, code)| !code.is_empty())
}

/// Whether a file that starts with these bytes is text IR, of any format version.
pub fn is_text(start: &[u8]) -> bool {
    let text = start.utf8_chunks().next().map_or("", |chunk| chunk.valid());
    lines(text).next().is_some_and(|(_, header)| header.split_whitespace().next() == Some(MAGIC))
}

/// The one entry point of a text. With a damaged header it is a compute shader, which [`parse`] refuses.
pub fn entry_point(text: &str) -> EntryPoint {
    let stage =
        lines(text).next().and_then(|(_, header)| Stage::from_name(header.split_whitespace().nth(2)?));
    EntryPoint { name: ENTRY_NAME.into(), stage: stage.unwrap_or_default() }
}
