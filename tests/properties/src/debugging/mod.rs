//! Debug information tells the truth about an optimised module.
//!
//! The original runs first, with its variables in memory. Then the optimised module runs, and all that a
//! debugger would show of it must have been so in the original, in the same order: each `DebugValue`, and at each
//! access to shared memory the line, the scope, the calls around it and every value still in force.

mod debugger;
mod describe;
mod places;

use std::collections::HashMap;

use shoal_systems::reference::environment::Launch;

use self::debugger::{Event, Instance, Memory, Scalars, Session, debug};
pub use self::describe::described;
use self::places::Place;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Set {
    #[default]
    NonSemantic,
    OpenCl,
}

impl Set {
    pub const ALL: [Self; 2] = [Self::NonSemantic, Self::OpenCl];

    fn name(self) -> &'static str {
        match self {
            Self::NonSemantic => "NonSemantic.Shader.DebugInfo.100",
            Self::OpenCl => "OpenCL.DebugInfo.100",
        }
    }
}

/// Whether an optimised module runs arms that the original skips, whose variables then have no true values.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Arms {
    Guarded,
    Flattened,
}

/// Returns how many scalars were compared.
pub fn shows_the_truth(
    [original, optimised]: [&[u32]; 2],
    set: Set,
    arms: Arms,
    launch: &Launch,
) -> Result<usize, String> {
    let truth = debug(original, set, launch, Memory::Read)?;
    let mut compared = 0;
    for (invocation, events) in debug(optimised, set, launch, Memory::Ignored)?.events {
        let history = &truth.events[&invocation];
        let mut replay = Replay { truth: &truth, history, arms, shown: HashMap::new(), compared: 0 };
        let verdict = events.into_iter().try_for_each(|event| replay.follow(event));
        verdict.map_err(|cause| format!("invocation {invocation}: {cause}"))?;
        compared += replay.compared;
    }
    Ok(compared)
}

struct Replay<'t> {
    truth: &'t Session,
    /// What is still ahead of the original.
    history: &'t [Event],
    arms: Arms,
    shown: HashMap<Instance, Scalars>,
    compared: usize,
}

type State = HashMap<Instance, Scalars>;

/// How many scalars are known on both sides, unless one of those differs.
fn agreement(state: &State, instance: &Instance, shown: &[Option<u64>]) -> Option<usize> {
    let pairs = state.get(instance)?.iter().zip(shown);
    pairs
        .filter_map(|(&held, &shown)| held.zip(shown))
        .map(|(held, shown)| (held == shown).then_some(1))
        .sum()
}

impl Replay<'_> {
    fn follow(&mut self, event: Event) -> Result<(), String> {
        match event {
            Event::Value(instance, indices, scalars) => self.follow_value(instance, &indices, &scalars),
            Event::State(place, _) => {
                let shown = std::mem::take(&mut self.shown);
                let calls = place.as_ref().map_or(&[][..], |place| &place.calls);
                let visible = Vec::from_iter(shown.iter().filter(|(own, _)| calls.starts_with(&own.calls)));
                let agreeing =
                    |state: &State| visible.iter().map(|(own, shown)| agreement(state, own, shown)).sum();
                if !self.advance(|own, state| (*own == place).then(|| agreeing(state))?) {
                    return Err(format!("the original never has {visible:x?} at {place:?}"));
                }
                (self.shown, self.history) = (shown, &self.history[1..]);
                Ok(())
            }
        }
    }

    fn follow_value(
        &mut self,
        instance: Instance,
        indices: &[u32],
        scalars: &[Option<u64>],
    ) -> Result<(), String> {
        let layout = &self.truth.layouts[&instance.description];
        let is_known = scalars.iter().any(Option::is_some);
        let part = Vec::from_iter((0..layout.len()).filter(|&scalar| layout[scalar].starts_with(indices)));
        if is_known && part.len() != scalars.len() {
            return Err(format!("{scalars:x?} does not fit {indices:?} of {instance:?}"));
        }
        let mut alone = vec![None; layout.len()];
        let shown = self.shown.entry(instance.clone()).or_insert_with(|| alone.clone());
        for (position, &scalar) in part.iter().enumerate() {
            alone[scalar] = scalars.get(position).copied().flatten();
            shown[scalar] = alone[scalar];
        }
        if is_known
            && self.arms == Arms::Guarded
            && !self.advance(|_, state| agreement(state, &instance, &alone))
        {
            return Err(format!("{instance:?} never holds {scalars:x?} at {indices:?}"));
        }
        Ok(())
    }

    /// Goes on to the first state that agrees.
    fn advance(&mut self, agreement: impl Fn(&Option<Place>, &State) -> Option<usize>) -> bool {
        while let [first, rest @ ..] = self.history {
            if let Event::State(place, state) = first
                && let Some(compared) = agreement(place, state)
            {
                self.compared += compared;
                return true;
            }
            self.history = rest;
        }
        false
    }
}
