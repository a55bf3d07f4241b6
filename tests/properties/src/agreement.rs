//! A generated program has the same effects, bit for bit, on every route.

use shoal_components::job::Job;
use shoal_components::{Ir, Stage};
use shoal_systems::environment::{Effects, Fragments, Launch, Plane, Primitive, Quad, Slot, Work};
use shoal_systems::interpreter;
use shoal_targets::Target;
use shoal_targets::spirv::entry_points;

use crate::generator::{LANES, PATCH_WIDTH, WORDS_PER_LANE};
use crate::route::Route;
use crate::{Verdict, spirv_job};

/// Numbers at the edges of their ranges, and then random ones.
pub const SOURCE: &[u8] = include_bytes!("../../cases/source.bin");
const STEP_LIMIT: u64 = 20_000_000;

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

pub struct Trial {
    job: Job,
    launch: Launch,
    pub expected: Effects,
}

impl Trial {
    pub fn new(module: &[u32]) -> Result<Self, String> {
        let entries = entry_points(module).map_err(|failure| failure.to_string())?;
        let work = if entries[0].stage == Stage::Fragment {
            Work::Fragment(patch())
        } else {
            Work::Compute([2, 1, 1])
        };
        let (job, launch) = (spirv_job(module), launch(work, (4 * LANES * WORDS_PER_LANE) as usize));
        let expected = Route::IR.run(&job, &launch).map_err(|cause| format!("unoptimised: {cause}"))?;
        Ok(Self { job, launch, expected })
    }

    /// How many blocks some lane reaches, and how many there are.
    pub fn coverage(&self) -> [usize; 2] {
        let count = |ir: &mut Ir, bump: &_| {
            let reached =
                interpreter::observe(ir, bump, &self.launch).1.map(|run| run.reached).unwrap_or_default();
            [reached.iter().filter(|&&block| block).count(), reached.len()]
        };
        Route::IR.with_worker(|worker| worker.inspect(&self.job, count)).unwrap_or_default()
    }

    /// A failure names the first pass that shows it.
    pub fn on_each_target(&self) -> Verdict {
        let on_target =
            |&route| self.on(route).map_err(|late| self.after_each_pass(route).err().unwrap_or(late));
        Route::COMPILED.iter().try_for_each(on_target)
    }

    /// As far as the interpreter can follow.
    pub fn after_each_pass(&self, route: Route) -> Verdict {
        for count in 1..route.with_worker(|worker| worker.passes().len()) {
            let route = Route { pass_limit: Some(count), ..route };
            if route.with_worker(|worker| worker.inspect(&self.job, |ir, _| ir.shader.is_linearized))
                == Ok(true)
            {
                break;
            }
            self.on(route)?;
        }
        Ok(())
    }

    pub fn on(&self, route: Route) -> Verdict {
        if route.target == Target::Gen9 && matches!(self.launch.work, Work::Fragment(_)) {
            return Ok(());
        }
        let subgroup_size = route.subgroup_size(&self.job);
        let narrower = subgroup_size
            .map(|_| Route::IR.run(&self.job, &Launch { subgroup_size, ..self.launch.clone() }))
            .transpose()?;
        let effects = route.run(&self.job, &self.launch);
        effects
            .and_then(|effects| compare(narrower.as_ref().unwrap_or(&self.expected), &effects))
            .map_err(|cause| format!("{route}: {cause}"))
    }
}

fn compare(expected: &Effects, found: &Effects) -> Verdict {
    for (expected, found) in expected.memory.buffers.iter().zip(&found.memory.buffers) {
        let words = crate::to_words(expected).into_iter().zip(crate::to_words(found));
        if let Some((at, (expected, found))) =
            (0..).zip(words).find(|(_, (expected, found))| expected != found)
        {
            let (lane, word) = (at / WORDS_PER_LANE, at % WORDS_PER_LANE);
            return Err(format!(
                "a wrong result: word {word} of lane {lane} is {found:#x}, not {expected:#x}"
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
