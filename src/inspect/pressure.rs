//! Where the most vector registers are live, and which of the source's variables they hold.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use ahash::AHashMap;
use serde::Serialize;
use shoal_components::Origin;
use shoal_targets::spirv::{Line, Variable};

use super::{Instruction, Place, Subject};

/// How many copies are followed back from a register.
const MOST_FOLLOWED: usize = 64;

#[derive(Serialize)]
pub struct Peak {
    pub instruction: usize,
    #[serde(flatten)]
    pub(super) place: Place,
    /// If the entry point calls it.
    pub function: Option<String>,
    pub live_vgprs: u32,
    /// The largest first.
    pub variables: Vec<Holder>,
}

/// A variable, or the values without a name that one line computes.
#[derive(Serialize)]
pub struct Holder {
    pub name: Option<String>,
    pub vgprs: u32,
    /// Where one of its values is computed.
    #[serde(flatten)]
    pub(super) place: Place,
}

#[derive(PartialEq, Eq, Hash)]
enum Owner {
    Variable(Variable),
    Line(Option<Line>),
}

pub(super) fn peak(subject: &Subject, instructions: &[Instruction]) -> Peak {
    let (position, instruction) = (instructions.iter().enumerate())
        .min_by_key(|(_, instruction)| Reverse(instruction.live_vgprs))
        .expect("a shader has at least its end");
    let offsets = [instruction.origin.at].into_iter().chain(subject.calls(instruction.origin));
    let running: Vec<_> = offsets.filter_map(|at| subject.names.function_at(at)).collect();
    let mut by_register = BTreeMap::<u32, Vec<u32>>::new();
    for (number, content) in (0..).zip(&subject.profile.contents) {
        if instruction.point.is_some_and(|point| content.live.iter().any(|points| points.contains(&point))) {
            by_register.entry(content.register).or_default().push(number);
        }
    }
    let mut owners = AHashMap::<Owner, (u32, Option<Line>)>::new();
    for contents in by_register.into_values() {
        let (mut variables, line) = trace(subject, contents);
        // A value that a function has returned is its caller's. One past a variable's size has moved on to the next.
        variables.sort_by_key(|variable| {
            let held = owners.get(&Owner::Variable(variable.clone())).map_or(0, |owner| owner.0);
            (variable.function.is_some_and(|function| !running.contains(&function)), held >= variable.words)
        });
        let owner = variables.into_iter().next().map_or(Owner::Line(line), Owner::Variable);
        let (registers, known_line) = owners.entry(owner).or_default();
        (*registers, *known_line) = (*registers + 1, known_line.or(line));
    }
    let holder = |(owner, (registers, line))| Holder {
        name: if let Owner::Variable(variable) = owner { Some(variable.name) } else { None },
        vgprs: (f64::from(registers) * subject.profile.content_size).ceil() as u32,
        place: subject.place(line),
    };
    let mut variables: Vec<_> = owners.into_iter().map(holder).collect();
    variables.sort_by_key(|own| (Reverse(own.vgprs), own.name.is_none(), own.name.clone(), own.place.line));
    // What another tool has inlined stands in the entry point, so that name would mislead.
    let called = running.first().filter(|_| running.len() > 1);
    Peak {
        instruction: position,
        place: instruction.place.clone(),
        function: called.and_then(|&function| subject.names.function_name(function)),
        live_vgprs: instruction.live_vgprs,
        variables,
    }
}

/// The variables that some contents of one register may belong to, and a line that computes them.
fn trace(subject: &Subject, mut contents: Vec<u32>) -> (Vec<Variable>, Option<Line>) {
    let (mut variables, mut line) = (Vec::new(), None);
    let receivers = |origin: Origin| subject.names.receivers(origin.at, &subject.calls(origin));
    for next in 0..MOST_FOLLOWED {
        let Some(&content) = contents.get(next).filter(|_| variables.is_empty() || line.is_none()) else {
            break;
        };
        for write in subject.profile.contents[content as usize].writes.iter().take(MOST_FOLLOWED) {
            let at = write.origin.at;
            let passes_on = write.is_copy || subject.names.is_branch(at);
            // Any other copy only brings a value to where the instruction of its origin wants it.
            let is_own = !passes_on || subject.names.writes_variable(at);
            if is_own && variables.is_empty() {
                variables = receivers(write.origin);
            }
            if is_own || write.sources.is_empty() {
                line = line.or(subject.map.code_line(at));
            }
            if passes_on {
                contents.extend(&write.sources);
            }
        }
    }
    (variables, line)
}
