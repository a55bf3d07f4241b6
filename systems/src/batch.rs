//! One reused world that runs a pipeline over batches of shaders.
//!
//! Each shader gets a window of each pool, in proportion to its size. One that outgrows a window
//! starts again alone with the whole pools, which grow until it fits or passes its limit.

use bevy_ecs::component::Mutable;
use bevy_ecs::entity_disabling::DefaultQueryFilters;
use bevy_ecs::prelude::*;
use bevy_ecs::system::SystemState;
use bumpalo::Bump;
use shoal_components::job::{Job, Options, Outcome, Source};
use shoal_components::storage::{InternedTables, Scratch, spawn_rows};
use shoal_components::target::TargetDescription;
use shoal_components::view::ReadCode;
use shoal_components::{
    Failure, Input, Interned, Kind, Output, ReadIr, Shader, Status, Window, Windows, guard,
};

use crate::pipeline::{PassInfo, Pipeline};

/// The most rows of each [`Kind`] that the largest shaders may take, removed ones included.
pub const MAX_ROWS: [usize; KINDS] = [1 << 18, 1 << 19, 1 << 21, 1 << 21, 1 << 23, 1 << 18];

/// A shader of this weight may take all of [`MAX_ROWS`], and a lighter one its share.
const FULL_WEIGHT: usize = 1 << 18;
/// For that share, a shader counts as this much heavier than it is.
const FREE_WEIGHT: usize = FULL_WEIGHT / 4;

const KINDS: usize = Kind::ALL.len();
/// The rows of each kind that real shaders take for 64 instructions.
const PROPORTIONS: [usize; KINDS] = [3, 10, 64, 58, 168, 1];
/// A shader's growth is the instruction rows that it takes for this many of its ids.
const GROWTH_IDS: usize = 16;
/// Even the smallest module takes rows for this many.
const BASE_IDS: usize = 32;
/// Pools start with rows for this many at most, unless one shader has more.
const POOL_IDS: usize = 2_000;
/// A world with more instruction rows than this is dropped after its batch.
const GIANT_POOL: usize = 1 << 19;

pub struct BatchRunner {
    world: World,
    pipeline: Pipeline,
    build: Box<dyn Fn() -> Pipeline + Send>,
    shaders: Vec<Entity>,
    pool_sizes: [usize; KINDS],
    /// What few shaders exceed on this target.
    usual_growth: usize,
    /// What to allow for. It decides how many shaders run together.
    growth: usize,
    /// Shaders run together only up to this many ids. More would save little, and leave each less room to grow.
    ids_together: usize,
}

impl BatchRunner {
    pub fn new(target: TargetDescription, build: impl Fn() -> Pipeline + Send + 'static) -> Self {
        guard::note_places_of_panics();
        let (pipeline, build) = (build(), Box::new(build));
        let (usual_growth, ids_together) =
            if target.keeps_vectors { (24, POOL_IDS) } else { (96, POOL_IDS / 2) };
        let world = new_world(target, &pipeline.options);
        let (shaders, pool_sizes) = (Vec::new(), [0; KINDS]);
        Self { world, pipeline, build, shaders, pool_sizes, usual_growth, growth: usual_growth, ids_together }
    }

    /// Every pass in order, skipped ones too. A name may repeat.
    pub fn passes(&self) -> &[PassInfo] {
        &self.pipeline.passes
    }

    /// One outcome for each job, in order.
    pub fn run(&mut self, mut jobs: &[Job]) -> Vec<Outcome> {
        let mut outcomes = Vec::with_capacity(jobs.len());
        self.reserve_for(jobs);
        while !jobs.is_empty() {
            let mut room =
                self.ids_together.min(self.pool_sizes[Kind::Inst as usize] * GROWTH_IDS / self.growth);
            let fitting =
                jobs.iter().take_while(|job| room.checked_sub(ids(job)).map(|left| room = left).is_some());
            let (together, rest) = jobs.split_at(fitting.count().max(1));
            self.run_together(together, &mut outcomes);
            jobs = rest;
        }
        self.drop_giant_world();
        outcomes
    }

    fn run_together(&mut self, jobs: &[Job], outcomes: &mut Vec<Outcome>) {
        self.run_once(jobs);
        // What these shaders needed is the best guess for the next ones, and older ones count less and less.
        self.growth = (self.growth * 3 / 4).max(self.usual_growth);
        let first_tries: Vec<_> = (0..jobs.len()).map(|row| self.take_measured(row, &jobs[row])).collect();
        for (first_try, job) in first_tries.into_iter().zip(jobs) {
            outcomes.push(first_try.unwrap_or_else(|kind| {
                if jobs.len() == 1 && !self.grow(kind, job) {
                    return too_large(kind, job);
                }
                self.run_alone(job);
                self.take_measured(0, job).unwrap_or_else(|kind| too_large(kind, job))
            }));
        }
    }

    fn take_measured(&mut self, row: usize, job: &Job) -> Result<Outcome, Kind> {
        let windows = self.world.get::<Windows>(self.shaders[row]).expect("a shader has windows").0;
        let insts = self.pool_sizes[Kind::Inst as usize];
        let shares = windows.iter().zip(self.pool_sizes).map(|(own, pool)| own.used as usize * insts / pool);
        self.growth = self.growth.max(3 * GROWTH_IDS * shares.max().unwrap_or(0) / (2 * ids(job)));
        self.take_outcome(row)
    }

    /// Runs the pipeline on one job, and then shows its IR to `inspect`.
    pub fn inspect<R>(&mut self, job: &Job, inspect: impl FnOnce(&ReadIr, &Bump) -> R) -> Result<R, Failure> {
        self.run_alone(job);
        let mut status = self.world.get_mut::<Status>(self.shaders[0]).expect("a shader has a status");
        if matches!(*status, Status::Finished) {
            *status = Status::Running;
        }
        let (mut inspect, mut result) = (Some(inspect), None);
        let mut state = SystemState::<ReadCode>::new(&mut self.world);
        let mut code = state.get_mut(&mut self.world).expect("the world has every resource");
        guard::RUNNING_PASS.set("the inspection");
        code.each_shader(|ir, bump| {
            result = inspect.take().map(|inspect| inspect(ir, bump));
            Ok(())
        });
        let failure = self.take_outcome(0).unwrap_or_else(|kind| too_large(kind, job)).failure;
        result.ok_or_else(|| failure.expect("a shader that is not inspected has failed"))
    }

    fn run_alone(&mut self, job: &Job) {
        self.reserve_for(std::slice::from_ref(job));
        loop {
            self.run_once(std::slice::from_ref(job));
            let Some(&Status::OutOfRows(kind)) = self.world.get::<Status>(self.shaders[0]) else { return };
            if !self.grow(kind, job) {
                return;
            }
        }
    }

    /// Instructions, values and operands run out together, so they grow together.
    /// Returns false if the job may have no more rows of this kind.
    fn grow(&mut self, kind: Kind, job: &Job) -> bool {
        if self.pool_sizes[kind as usize] >= row_limit(kind, job) {
            return false;
        }
        let together = [Kind::Inst, Kind::Value, Kind::Operand];
        for &kind in if together.contains(&kind) { &together[..] } else { std::slice::from_ref(&kind) } {
            let factor = if together.contains(&kind) { 2 } else { 4 };
            self.reserve(kind, (self.pool_sizes[kind as usize] * factor).min(row_limit(kind, job)));
        }
        true
    }

    fn reserve(&mut self, kind: Kind, rows: usize) {
        let size = &mut self.pool_sizes[kind as usize];
        let rows = rows.min(MAX_ROWS[kind as usize]);
        if rows > *size {
            spawn_rows(&mut self.world, kind, rows - *size);
            *size = rows;
        }
    }

    /// Spawning a row costs about as much as compiling an instruction, so pools start small.
    fn reserve_for(&mut self, jobs: &[Job]) {
        let (together, largest) =
            (jobs.iter().map(ids).sum::<usize>(), jobs.iter().map(ids).max().unwrap_or(0));
        // One entry point may be a small part of its module, so size alone makes no world a giant.
        let rows = (together.min(POOL_IDS).max(largest) * self.usual_growth / GROWTH_IDS).min(GIANT_POOL);
        // Growing a pool moves it, which is not worth a few more rows.
        if rows > self.pool_sizes[Kind::Inst as usize] * 9 / 8 {
            for kind in Kind::ALL {
                self.reserve(kind, (rows * PROPORTIONS[kind as usize]).div_ceil(64));
            }
        }
    }

    fn run_once(&mut self, jobs: &[Job]) {
        let total: usize = jobs.iter().map(ids).sum();
        while self.shaders.len() <= jobs.len() {
            let mut entity = self.world.spawn_empty();
            (self.pipeline.spawn_shader)(&mut entity);
            self.shaders.push(entity.id());
            self.world.resource_mut::<InternedTables>().0.push(Interned::default());
        }
        let mut starts = [0; KINDS];
        for (row, job) in jobs.iter().enumerate() {
            let windows = Windows(std::array::from_fn(|kind| {
                let share = self.pool_sizes[kind] as u64 * ids(job) as u64 / total as u64;
                let capacity = share.min(row_limit(Kind::ALL[kind], job) as u64) as u32;
                starts[kind] += capacity;
                Window { start: starts[kind] - capacity, capacity, used: 0 }
            }));
            self.world.resource_mut::<InternedTables>().0[row].clear();
            self.set(row, Shader::default());
            self.set(row, windows);
            self.set(row, Status::Running);
            self.set(row, Input(job.clone()));
            self.set(row, Output::default());
        }
        self.set(jobs.len(), Status::Idle);
        self.pipeline.run(&mut self.world);
    }

    fn set<T: Component<Mutability = Mutable>>(&mut self, row: usize, component: T) -> T {
        let mut old = self.world.get_mut::<T>(self.shaders[row]).expect("a shader has this component");
        std::mem::replace(&mut *old, component)
    }

    /// The error is the kind of row that ran out.
    fn take_outcome(&mut self, row: usize) -> Result<Outcome, Kind> {
        self.set(row, Input::default());
        let mut product = self.set(row, Output::default()).0;
        let failure = match self.set(row, Status::Idle) {
            Status::OutOfRows(kind) => return Err(kind),
            Status::Failed(failure) => Some(failure),
            _ => None,
        };
        if failure.is_some() {
            (product.bytes, product.interface, product.statistics) = Default::default();
        }
        Ok(Outcome { stage: self.set(row, Shader::default()).stage, product, failure })
    }

    fn drop_giant_world(&mut self) {
        if self.pool_sizes[Kind::Inst as usize] > GIANT_POOL {
            self.pipeline = (self.build)();
            self.world =
                new_world(self.world.resource::<TargetDescription>().clone(), &self.pipeline.options);
            self.shaders.clear();
            self.pool_sizes = [0; KINDS];
        }
    }
}

/// About how many results a module has, which foretells its rows better than its size with names and decorations.
fn ids(job: &Job) -> usize {
    let bound = if let Source::Spirv(words) = &job.source { words.get(3) } else { None };
    bound.map_or(usize::MAX, |&bound| bound as usize).min(job.source.weight() / 4) + BASE_IDS
}

fn new_world(target: TargetDescription, options: &Options) -> World {
    let mut world = World::new();
    // No entity is ever disabled, and each query would be made and checked with a filter for that.
    world.remove_resource::<DefaultQueryFilters>();
    world.insert_resource(target);
    world.insert_resource(options.clone());
    world.init_resource::<InternedTables>();
    world.init_resource::<Scratch>();
    world
}

/// It depends on the job alone, so that no outcome depends on the batch.
fn row_limit(kind: Kind, job: &Job) -> usize {
    MAX_ROWS[kind as usize] / FULL_WEIGHT * (FREE_WEIGHT + job.source.weight()).min(FULL_WEIGHT)
}

fn too_large(kind: Kind, job: &Job) -> Outcome {
    let things = ["functions", "blocks", "instructions", "values", "operands", "spill slots"][kind as usize];
    let failure = Failure::unsupported(format!("the shader grows past the limit on {things}"))
        .at(format!("{} for a module of its size", row_limit(kind, job)));
    let stage = job.entry.as_ref().map(|entry| entry.stage).unwrap_or_default();
    Outcome { stage, failure: Some(failure), ..Outcome::default() }
}
