//! A generated program has the same effects, bit for bit, on every route.

use shoal_components::job::{FloatRules, Job, Source};
use shoal_components::{FailureKind, ReadIr, Stage};
use shoal_systems::reference::environment::{
    Effects, Fragments, Latitude, Launch, Plane, Primitive, Quad, Slot, Work,
};
use shoal_systems::reference::interpreter;
use shoal_targets::Target;
use shoal_targets::spirv::entry_points;
use spirv::Op;

use crate::bindings::{Flag, bind};
use crate::generator::{LANES, PATCH_WIDTH, WORDS_PER_LANE};
use crate::notes::Note;
use crate::route::Route;
use crate::validation::{is_valid_for_vulkan, keeps_decorations};
use crate::{Verdict, instructions, spirv_job, to_words};

/// Numbers at the edges of their ranges, and then random ones.
pub const SOURCE: &[u8] = include_bytes!("../../cases/source.bin");
const STEP_LIMIT: u64 = 20_000_000;
/// A program that still runs after so many steps is waiting.
const WAITING_STEPS: u64 = 2_000;

/// Binding 0 holds [`SOURCE`], and binding 1 so many zeros.
pub fn launch(work: Work, result_bytes: usize) -> Launch {
    let mut launch = Launch { work, step_limit: Some(STEP_LIMIT), ..Launch::default() };
    for (binding, bytes) in [(0, SOURCE.to_vec()), (1, vec![0; result_bytes])] {
        let buffer = launch.memory.add(bytes);
        launch.buffers.insert(Slot { binding, ..Slot::default() }, buffer);
    }
    launch
}

/// A patch of pixels, some of which are helpers.
fn patch() -> Fragments {
    let quad = |number: u32| Quad {
        corner: [number * 2 % PATCH_WIDTH, number * 2 / PATCH_WIDTH * 2],
        coverage: [0, 1, 2, 3].map(|pixel| u32::from(number % 7 != pixel)),
        ..Quad::default()
    };
    let primitive =
        Primitive { clip_w: Plane { at_origin: 1.0, ..Plane::default() }, ..Primitive::default() };
    Fragments {
        primitives: vec![primitive],
        quads: (0..LANES / 4).map(quad).collect(),
        ..Fragments::default()
    }
}

/// Who validates the SPIR-V that a trial reads and writes.
#[derive(Clone, Copy, PartialEq)]
pub enum Judges {
    /// Shoal's verifier and reader.
    Own,
    /// Those and `spirv-val`.
    All,
}

pub struct Trial {
    module: Vec<u32>,
    judges: Judges,
    launch: Launch,
    /// The same with a flag that never comes, for a program that waits.
    stalled: Option<Launch>,
    /// Each entry point, with its effects.
    entries: Vec<(Job, Effects)>,
}

impl Trial {
    pub fn new(module: &[u32]) -> Result<Self, String> {
        Self::judged_by(module, Judges::Own)
    }

    pub fn judged_by(module: &[u32], judges: Judges) -> Result<Self, String> {
        let entries = entry_points(module).map_err(|failure| failure.to_string())?;
        let work = if entries[0].stage == Stage::Fragment {
            Work::Fragment(patch())
        } else {
            Work::Compute([2, 1, 1])
        };
        let bare = launch(work, (4 * LANES * WORDS_PER_LANE) as usize);
        let stalled = (Note::Waits.is_in(module))
            .then(|| Launch { step_limit: Some(WAITING_STEPS), ..bind(bare.clone(), Flag::Clear) });
        let launch = bind(bare, Flag::Set);
        let mut trial = Self { module: module.to_vec(), judges, launch, stalled, entries: Vec::new() };
        let unoptimised = |cause| format!("unoptimised: {cause}");
        trial.validate(module).map_err(unoptimised)?;
        for entry in entries {
            let job = Job { entry: Some(entry), ..spirv_job(module) };
            let expected = Route::IR.run_defined(&job, &trial.launch).map_err(unoptimised)?;
            trial.entries.push((job, expected));
        }
        Ok(trial)
    }

    pub fn launch(&self) -> &Launch {
        &self.launch
    }

    fn validate(&self, module: &[u32]) -> Verdict {
        keeps_decorations(module)?;
        if self.judges == Judges::All { is_valid_for_vulkan(module) } else { Ok(()) }
    }

    /// How many blocks some lane of the last entry point reaches, and how many there are.
    pub fn coverage(&self) -> [usize; 2] {
        let count = |ir: &ReadIr, _: &_| {
            let reached = interpreter::observe(ir, &self.launch).1.map(|run| run.reached).unwrap_or_default();
            [reached.iter().filter(|&&block| block).count(), reached.len()]
        };
        let (job, _) = &self.entries[self.entries.len() - 1];
        Route::IR.with_worker(|worker| worker.inspect(job, count)).unwrap_or_default()
    }

    pub fn on_each_target(&self) -> Verdict {
        Route::compiled().into_iter().try_for_each(|route| self.blaming(route))
    }

    /// A failure names the first pass that shows it.
    pub fn blaming(&self, route: Route) -> Verdict {
        self.on(route).map_err(|late| match self.after_each_pass(route) {
            Err(early) => format!("{early}; in the end {late}"),
            Ok(()) => late,
        })
    }

    /// As far as the interpreter can follow. It cannot tell a whole module's entry points apart.
    pub fn after_each_pass(&self, route: Route) -> Verdict {
        if route.target == Target::SPIRV && self.entries.len() > 1 {
            return Ok(());
        }
        for count in 1..route.with_worker(|worker| worker.passes().len()) {
            let route = Route { pass_limit: Some(count), ..route };
            let is_linearized = |ir: &ReadIr, _: &_| ir.shader.is_linearized;
            if route.with_worker(|worker| worker.inspect(&self.entries[0].0, is_linearized)) == Ok(true) {
                break;
            }
            self.on(route)?;
        }
        Ok(())
    }

    /// With stricter float rules, if the program's results are open under those of the route.
    pub fn on(&self, route: Route) -> Verdict {
        let is_unmarked = Note::UnmarkedFloats.is_in(&self.module);
        let floats = match route.floats {
            _ if is_unmarked && route.target != Target::SPIRV => FloatRules::Strict,
            FloatRules::Fast if is_unmarked || Note::GuardsFloats.is_in(&self.module) => FloatRules::Default,
            floats => floats,
        };
        let route = Route { floats, ..route };
        let lacks_stage = |(job, _): &(Job, Effects)| {
            job.entry.as_ref().is_some_and(|entry| !route.target.stages().contains(&entry.stage))
        };
        let verdict = match route.target.is_machine() {
            true if self.entries.iter().any(lacks_stage) => Ok(()),
            false if route.target == Target::SPIRV && route.pass_limit.is_none() => {
                self.on_written_module(route)
            }
            // The last entry point is the largest, and the likeliest to spill.
            _ if route.max_registers.is_some() => {
                self.entries.last().map_or(Ok(()), |(job, expected)| self.on_entry(route, job, expected))
            }
            _ => self.entries.iter().try_for_each(|(job, expected)| self.on_entry(route, job, expected)),
        };
        verdict.map_err(|cause| format!("{route}: {cause}"))
    }

    fn on_written_module(&self, route: Route) -> Verdict {
        let product = route.compile(&spirv_job(&self.module)).map_err(|failure| failure.to_string())?;
        let written = to_words(&product.bytes);
        self.validate(&written)?;
        let source = Source::Spirv(written.into());
        self.entries.iter().try_for_each(|(job, expected)| {
            self.on_entry(Route::IR, &Job { source: source.clone(), ..job.clone() }, expected)
        })
    }

    fn on_entry(&self, route: Route, job: &Job, expected: &Effects) -> Verdict {
        // In SPIR-V, a minimum of a NaN or a denormal gives what a compare and a select would not.
        let is_spirv = !route.target.is_machine();
        let exact = is_spirv.then(|| Launch { latitude: Latitude::Exact, ..self.launch.clone() });
        let mut effects = match route.run_defined(job, exact.as_ref().unwrap_or(&self.launch)) {
            Err(_) if route.lacks(job) || self.is_fairly_refused(route, job) => return Ok(()),
            effects => effects?,
        };
        // These chips write whole colours, so a component that the shader leaves undefined has some value.
        for (found, expected) in
            effects.invocations.iter_mut().zip(&expected.invocations).filter(|_| route.is_older())
        {
            found.outputs.retain(|output, _| expected.outputs.contains_key(output));
        }
        let is_subgroup_operation = |op| {
            (Op::GroupNonUniformElect as u32..=Op::GroupNonUniformQuadSwap as u32).contains(&(op as u32))
        };
        let sees_subgroups = instructions(&self.module).any(|(op, _)| is_subgroup_operation(op));
        let narrower = (sees_subgroups.then(|| route.subgroup_size(job)).flatten())
            .map(|size| Route::IR.run(job, &Launch { subgroup_size: Some(size), ..self.launch.clone() }))
            .transpose()?;
        compare(narrower.as_ref().unwrap_or(expected), &effects)?;
        match self.stalled.as_ref().map(|stalled| route.run(job, stalled)) {
            Some(Ok(_)) => Err("it does not wait for its flag".into()),
            Some(Err(cause)) if !cause.contains("step limit") => Err(cause),
            _ => Ok(()),
        }
    }

    fn is_fairly_refused(&self, route: Route, job: &Job) -> bool {
        route.target.is_machine()
            && Note::ChoosesHandles.is_in(&self.module)
            && route.compile(job).is_err_and(|failure| failure.kind() == FailureKind::Unsupported)
    }
}

fn compare(expected: &Effects, found: &Effects) -> Verdict {
    for (number, (expected, found)) in expected.memory.buffers.iter().zip(&found.memory.buffers).enumerate() {
        let words = to_words(expected).into_iter().zip(to_words(found));
        if let Some((at, (expected, found))) =
            words.enumerate().find(|(_, (expected, found))| expected != found)
        {
            return Err(format!(
                "a wrong result: word {at} of buffer {number} is {found:#x}, not {expected:#x}"
            ));
        }
    }
    for (number, (expected, found)) in expected.invocations.iter().zip(&found.invocations).enumerate() {
        if expected != found && !(expected.discarded && found.discarded) {
            return Err(format!("a wrong result: invocation {number} gives {found:x?}, not {expected:x?}"));
        }
    }
    Ok(())
}
