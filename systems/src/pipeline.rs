//! A target's passes in order, and the one wrapper that skips, times, dumps and verifies them.
//!
//! Making a system's queries takes longer than running it on a small shader. So systems with the same list of
//! parameters share its state, and a `Local` needs a type that is the pass's own.

use std::any::{Any, TypeId};
use std::sync::{Arc, Mutex, PoisonError};

use ahash::AHashMap;
use bevy_ecs::prelude::*;
use bevy_ecs::schedule::{Chain, LogLevel, ScheduleBuildSettings, ScheduleConfigs};
use bevy_ecs::system::SystemState;
use shoal_components::guard::RUNNING_PASS;
use shoal_components::job::{Emit, Options};
use shoal_components::registers::RegisterUse;
use shoal_components::storage::{PerShader, Reads};
use shoal_components::text::{MachineState, print_with_state};
use shoal_components::view::{EditFlow, ReadCode};
use shoal_components::{
    Input, Kind, Output, Phase, Placement, ReadIr, Reconvergence, Shader, SpillSlot, Status, Windows,
};

use crate::verify;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PassInfo {
    pub name: &'static str,
    /// Whether `--skip-pass` may leave it out.
    pub optional: bool,
    /// False behind the point where [`Emit::Ir`] ends the pipeline.
    pub is_reached: bool,
}

pub struct Pipeline {
    pub(crate) spawn_shader: fn(&mut EntityWorldMut),
    pub(crate) options: Options,
    pub(crate) passes: Vec<PassInfo>,
    steps: Vec<Step>,
    /// Made of the steps, when it first runs.
    schedule: Option<Schedule>,
    has_emitted: bool,
}

/// Each `SystemState`, by the type of its parameters.
#[derive(Default)]
struct States(AHashMap<TypeId, Box<dyn Any + Send>>);

type System = Box<dyn FnMut(&mut World, &mut States) + Send + Sync>;

struct Step {
    /// Its name, unless it only wraps a pass.
    pass: Option<&'static str>,
    system: System,
}

/// A function whose parameters are those of a system.
pub trait Pass<Marker>: SystemParamFunction<Marker, In = (), Out = (), Param: 'static> {}

impl<Marker, F: SystemParamFunction<Marker, In = (), Out = (), Param: 'static>> Pass<Marker> for F {}

fn boxed<Marker, F: Pass<Marker>>(mut function: F) -> System {
    Box::new(move |world, states| {
        let state = states.0.entry(TypeId::of::<F::Param>());
        let state = state.or_insert_with(|| Box::new(SystemState::<F::Param>::new(world)));
        let state: &mut SystemState<F::Param> = state.downcast_mut().expect("its key is its type");
        function.run((), state.get_mut(world).expect("the world has every resource"));
    })
}

/// The components that every shader entity has.
pub(crate) type ShaderBundle = (Shader, Windows, Status, Input, Output);

impl Pipeline {
    /// `Extra` is what the target's passes keep on each shader entity.
    pub fn new<Extra: Bundle + Default>(options: &Options) -> Self {
        let spawn_shader = |entity: &mut EntityWorldMut| {
            entity.insert((ShaderBundle::default(), Extra::default()));
        };
        Self {
            spawn_shader,
            options: options.clone(),
            passes: Vec::new(),
            steps: Vec::new(),
            schedule: None,
            has_emitted: false,
        }
    }

    /// Adds a pass without which the output would be wrong.
    pub fn required<M>(&mut self, name: &'static str, system: impl Pass<M>) {
        let pass = PassInfo { name, optional: false, is_reached: !self.has_emitted };
        self.add_pass(pass, boxed(system));
    }

    /// Adds a pass that only improves the output.
    pub fn optional<M>(&mut self, name: &'static str, system: impl Pass<M>) {
        let pass = PassInfo { name, optional: true, is_reached: !self.has_emitted };
        self.add_pass(pass, boxed(system));
    }

    /// A pipeline with no passes yet, whose shaders have the components that this one's passes need.
    pub fn emptied(self, options: &Options) -> Self {
        Self { spawn_shader: self.spawn_shader, ..Self::new::<()>(options) }
    }

    /// Adds a pass of `other` as a required one, for a test. `None` if it has no such pass.
    pub fn adopt_pass(&mut self, other: Self, name: &str) -> Option<()> {
        let step = other.steps.into_iter().find(|step| step.pass == Some(name))?;
        let pass = PassInfo { name: step.pass?, optional: false, is_reached: !self.has_emitted };
        self.add_pass(pass, step.system);
        Some(())
    }

    /// With [`Emit::Ir`], the product is the IR as it is here, and no later pass runs.
    pub fn emit_ir_here(&mut self) {
        if self.options.emit == Emit::Ir {
            self.has_emitted = true;
            self.add_printing(|ir, text| (ir.product.bytes, ir.finished) = (text.into_bytes(), true));
        }
    }

    fn add_printing(&mut self, deliver: impl Fn(&mut ReadIr, String) + Send + Sync + 'static) {
        self.add_step(move |mut code: ReadCode, mut machine: MachineColumns| {
            code.each_shader(|ir, _| {
                let state = (ir.shader.phase == Phase::Machine).then(|| machine_state(ir, &mut machine));
                let text = print_with_state(ir, &state.unwrap_or_default());
                deliver(ir, text);
                Ok(())
            });
        });
    }

    fn add_pass(&mut self, pass: PassInfo, system: System) {
        self.passes.push(pass);
        let is_named = |names: &[String]| names.iter().any(|name| name == pass.name);
        let past_limit = self.options.pass_limit.is_some_and(|limit| self.passes.len() > limit);
        if past_limit || pass.optional && is_named(&self.options.skip_passes) {
            return;
        }
        let dumped = is_named(&self.options.dump_after);
        self.steps.push(Step { pass: Some(pass.name), system });
        if dumped {
            self.add_printing(move |ir, text| {
                ir.product.dumps += &format!("// after {}\n{text}\n", pass.name)
            });
        }
        if self.options.verify {
            self.add_step(move |mut code: EditFlow| {
                code.each_shader(|ir, bump| verify::after_pass(ir, bump, pass.name));
            });
        }
    }

    fn add_step<M>(&mut self, system: impl Pass<M>) {
        self.steps.push(Step { pass: None, system: boxed(system) });
    }

    /// It must be the same world each time.
    pub(crate) fn run(&mut self, world: &mut World) {
        self.schedule.get_or_insert_with(|| schedule_of(std::mem::take(&mut self.steps))).run(world);
    }
}

fn schedule_of(steps: Vec<Step>) -> Schedule {
    let states = Arc::new(Mutex::new(States::default()));
    let systems = steps.into_iter().map(|Step { pass, mut system }| {
        let states = states.clone();
        let wrapped = move |world: &mut World| {
            let _span = pass.map(|name| {
                RUNNING_PASS.set(name);
                tracing::debug_span!("pass", name).entered()
            });
            system(world, &mut states.lock().unwrap_or_else(PoisonError::into_inner));
        };
        wrapped.into_configs()
    });
    let systems = ScheduleConfigs::Configs {
        configs: systems.collect(),
        collective_conditions: Vec::new(),
        metadata: Chain::Unchained,
    };
    let mut schedule = Schedule::default();
    // No pass defers anything, and each check of the graph adds to the start of every process.
    schedule.set_apply_final_deferred(false).set_build_settings(ScheduleBuildSettings {
        hierarchy_detection: LogLevel::Ignore,
        auto_insert_apply_deferred: false,
        ..ScheduleBuildSettings::default()
    });
    schedule.add_systems(systems.chain());
    schedule
}

type MachineColumns<'w, 's> = (
    PerShader<'w, 's, RegisterUse>,
    Reads<'w, 's, Placement>,
    Reads<'w, 's, SpillSlot>,
    Reads<'w, 's, Reconvergence>,
);

fn machine_state(
    ir: &ReadIr,
    (usage, placements, slots, reconvergence): &mut MachineColumns,
) -> MachineState {
    // With one layout no pass reads these, and the blocks that passes add have none.
    let blocks = if ir.target.registers.mixed_layouts { ir.count(Kind::Block) } else { 0 };
    MachineState {
        usage: *usage.of(ir),
        placements: placements.of(ir).rows[..ir.count(Kind::Value)].to_vec(),
        slots: slots.of(ir).rows[..ir.count(Kind::Slot)].to_vec(),
        waits_from: reconvergence.of(ir).rows[..blocks].iter().map(|block| block.waits_from).collect(),
    }
}
