//! Looks for inputs on which a shader has one right result, and which reach as much of it as they can.
//!
//! It tries each style of input in turn. Once one works, every other attempt changes a few of the
//! parameters of the best launch so far. At last that launch is sprinkled with NaNs, denormals, huge
//! integers and the like. Only the unoptimised IR is run, so the target plays no part.

use shoal_components::{Failure, Kind, ReadIr};
use shoal_systems::reference::environment::seeded::Recipe;
use shoal_systems::reference::environment::{Latitude, Launch};
use shoal_systems::reference::interpreter::{self, Doubt, Evidence, Observation, Stop};
use shoal_targets::Subgroups;

use super::compiled_step_limit;

const MAX_ATTEMPTS: usize = 3 * Recipe::STYLE_COUNT;
/// The instructions that the subgroups of one launch may run: at first, and once launches are small.
const LAUNCH_STEPS: u64 = 40_000;
const SMALL_LAUNCH_STEPS: u64 = 400_000;
/// No launch starts once those before it have taken this effort. The limit falls as they show more.
const EFFORT_WITHOUT_RESULT: u64 = 40_000_000;
const EFFORT_WITH_POOR_RESULT: u64 = 12_000_000;
const EFFORT_WITH_RICH_RESULT: u64 = 3_000_000;
/// A result is rich if it has this many different values.
const RICH_VALUES: usize = 16;
/// After a rich result, the search ends with this many attempts in a row that show nothing new.
const PATIENCE: usize = 6;
/// This many launches are compared even if they reach the same blocks.
const LEAST_TRIALS: usize = 3;
/// Launches with extremes go on until they have taken this effort: the first few, and any more.
const EFFORT_FOR_FIRST_EXTREMES: u64 = 1_000_000;
const EFFORT_FOR_MORE_EXTREMES: u64 = 50_000;
const FIRST_EXTREMES: usize = 3;
const MAX_EXTREMES: usize = 24;
/// Filling, copying and comparing this many bytes of buffers takes about one unit of effort.
const BYTES_PER_EFFORT: usize = 32;

pub struct Trial {
    pub launch: Launch,
    pub observation: Observation,
    /// What the unoptimised IR took.
    steps: u64,
}

pub struct Search {
    pub trials: Vec<Trial>,
    /// Why none of the trials can show that the output is right.
    pub obstacle: Option<Failure>,
}

/// Why a launch shows too little, with a rank: the highest says most about the shader.
type Obstacle = (u8, Failure);

fn obstacle_in(evidence: Evidence) -> Option<Obstacle> {
    let writes = || Failure::invalid(format!("the shader writes {}", evidence.doubt.describe()));
    match evidence {
        _ if evidence.is_conclusive() => None,
        Evidence { written: 0, .. } => Some((0, Failure::invalid("the shader writes nothing"))),
        Evidence { doubt: Doubt::Order | Doubt::Undefined, .. } => Some((3, writes())),
        _ => Some((2, writes())),
    }
}

struct Searcher {
    trials: Vec<Trial>,
    obstacle: Option<Obstacle>,
    /// With how many different values it wrote, up to a rich result's, and how many blocks it reached.
    best: Option<(Recipe, (usize, usize))>,
    reached: Vec<bool>,
    effort: u64,
    fruitless: usize,
    subgroups: Subgroups,
    latitude: Latitude,
    /// What the best launch took.
    best_steps: u64,
}

pub fn search(ir: &ReadIr, seed: u64, subgroups: Subgroups, latitude: Latitude) -> Search {
    let reached = vec![false; ir.count(Kind::Block)];
    let mut searcher = Searcher {
        trials: Vec::new(),
        obstacle: None,
        best: None,
        reached,
        effort: 0,
        fruitless: 0,
        subgroups,
        latitude,
        best_steps: 0,
    };
    let (mut styles, mut is_small) = (0.., false);
    for attempt in 0..MAX_ATTEMPTS {
        let recipe = match &searcher.best {
            Some((best, _)) if attempt % 3 == 2 => best.mutated(attempt),
            // Past the plain styles, one of them may work with a few changes.
            _ if styles.start >= Recipe::STYLE_COUNT => {
                Recipe::new(seed, styles.next().unwrap_or(0)).mutated(attempt)
            }
            _ => Recipe::new(seed, styles.next().unwrap_or(0)),
        };
        let mut recipe = Recipe { is_small, ..recipe };
        let mut result = searcher.launch(ir, &recipe, step_limit(&recipe));
        if matches!(result, Err(Stop::StepLimit)) && !is_small {
            (is_small, recipe.is_small) = (true, true);
            result = searcher.launch(ir, &recipe, step_limit(&recipe));
        }
        searcher.fruitless += 1;
        match result {
            Ok(trial) => searcher.weigh(recipe, trial),
            Err(Stop::Unsupported(failure)) => {
                searcher.note((4, failure));
                break;
            }
            Err(Stop::Indefinite(failure)) => searcher.note((1, failure)),
            Err(stop) => searcher.note((1, Failure::invalid(stop.to_string()))),
        }
        if searcher.is_done(ir) {
            break;
        }
    }
    searcher.try_extremes(ir);
    let obstacle = searcher.obstacle.filter(|_| searcher.best.is_none());
    Search { trials: searcher.trials, obstacle: obstacle.map(|(_, failure)| failure) }
}

fn step_limit(recipe: &Recipe) -> u64 {
    if recipe.is_small { SMALL_LAUNCH_STEPS } else { LAUNCH_STEPS }
}

impl Searcher {
    /// Whatever these launches define must agree, however little it is.
    fn try_extremes(&mut self, ir: &ReadIr) {
        let Some((best, _)) = self.best.clone() else { return };
        // A huge count may keep a loop going.
        let step_limit = (2 * self.best_steps + 1000).min(step_limit(&best));
        self.effort = 0;
        let plain = best.launch(ir);
        let bytes: usize = plain.memory.buffers.iter().map(Vec::len).sum();
        for attempt in 0..MAX_EXTREMES {
            let budget =
                if attempt < FIRST_EXTREMES { EFFORT_FOR_FIRST_EXTREMES } else { EFFORT_FOR_MORE_EXTREMES };
            if self.effort > budget {
                break;
            }
            self.effort += (bytes / BYTES_PER_EFFORT) as u64;
            let trial = self.launch(ir, &best.sprinkled(attempt), step_limit);
            self.trials.extend(trial);
        }
    }

    fn launch(&mut self, ir: &ReadIr, recipe: &Recipe, step_limit: u64) -> Result<Trial, Stop> {
        let (step_limit, latitude) = (Some(step_limit), self.latitude);
        let Subgroups { size: subgroup_size, strict_barriers } = self.subgroups;
        let launch = Launch { step_limit, subgroup_size, strict_barriers, latitude, ..recipe.launch(ir) };
        let (cost, result) = interpreter::observe(ir, &launch);
        self.effort += cost.effort;
        tracing::trace!(?recipe, ?cost, result = ?result.as_ref().map(Observation::evidence), "launch");
        let launch = Launch { step_limit: Some(compiled_step_limit(cost.steps)), ..launch };
        Ok(Trial { launch, observation: result?, steps: cost.steps })
    }

    fn note(&mut self, obstacle: Obstacle) {
        if self.obstacle.as_ref().is_none_or(|known| known.0 < obstacle.0) {
            self.obstacle = Some(obstacle);
        }
    }

    fn weigh(&mut self, recipe: Recipe, trial: Trial) {
        let (evidence, reached) = (trial.observation.evidence(), &trial.observation.reached);
        let mut is_news = self.reached.iter().zip(reached).any(|(&before, &now)| now && !before);
        match obstacle_in(evidence) {
            Some(obstacle) => self.note(obstacle),
            None => {
                let score =
                    (evidence.distinct.min(RICH_VALUES), reached.iter().filter(|&&block| block).count());
                if self.best.as_ref().is_none_or(|best| best.1 <= score) {
                    is_news |= self.best.as_ref().is_none_or(|best| best.1 < score);
                    (self.best, self.best_steps) = (Some((recipe, score)), trial.steps);
                }
                self.reached.iter_mut().zip(reached).for_each(|(before, &now)| *before |= now);
                self.fruitless = if is_news { 0 } else { self.fruitless };
                if is_news || self.trials.len() < LEAST_TRIALS {
                    self.trials.push(trial);
                }
                return;
            }
        }
        // What it does define must still agree.
        if is_news && self.trials.len() < LEAST_TRIALS {
            self.trials.push(trial);
        }
    }

    fn is_done(&self, ir: &ReadIr) -> bool {
        let mut blocks = ir.function_ids().flat_map(|function| ir.blocks_of(function));
        let has_reached_all = blocks.all(|block| self.reached[block.0 as usize] || !ir.flow[block].reachable);
        match &self.best {
            None => self.effort > EFFORT_WITHOUT_RESULT,
            Some((_, (values, _))) if *values < RICH_VALUES => {
                self.effort > EFFORT_WITH_POOR_RESULT || self.fruitless >= Recipe::STYLE_COUNT
            }
            Some(_) => {
                self.effort > EFFORT_WITH_RICH_RESULT
                    || self.fruitless >= PATIENCE
                    || has_reached_all && self.trials.len() >= LEAST_TRIALS
            }
        }
    }
}
