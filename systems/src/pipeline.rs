//! A target's passes in order, and the one wrapper that skips, times, dumps and verifies them.

use bevy_ecs::prelude::*;
use bevy_ecs::schedule::{Chain, LogLevel, ScheduleBuildSettings, ScheduleConfigs};
use bevy_ecs::system::ScheduleSystem;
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

/// The span of the pass that is running.
#[derive(Resource, Default)]
pub(crate) struct OpenSpan(Option<tracing::Span>);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PassInfo {
    pub name: &'static str,
    /// Whether `--skip-pass` may leave it out.
    pub optional: bool,
    /// False behind the point where [`Emit::Ir`] ends the pipeline.
    pub is_reached: bool,
}

pub struct Pipeline {
    spawn_shader: fn(&mut EntityWorldMut),
    options: Options,
    passes: Vec<PassInfo>,
    /// Each with its name, unless it only wraps a pass.
    steps: Vec<(Option<&'static str>, ScheduleConfigs<ScheduleSystem>)>,
    has_emitted: bool,
}

/// A pipeline that has all its passes.
pub(crate) struct Scheduled {
    pub schedule: Schedule,
    pub spawn_shader: fn(&mut EntityWorldMut),
    pub options: Options,
    pub passes: Vec<PassInfo>,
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
            has_emitted: false,
        }
    }

    /// Adds a pass without which the output would be wrong.
    pub fn required<M>(&mut self, name: &'static str, system: impl IntoScheduleConfigs<ScheduleSystem, M>) {
        let pass = PassInfo { name, optional: false, is_reached: !self.has_emitted };
        self.add_pass(pass, system.into_configs());
    }

    /// Adds a pass that only improves the output.
    pub fn optional<M>(&mut self, name: &'static str, system: impl IntoScheduleConfigs<ScheduleSystem, M>) {
        let pass = PassInfo { name, optional: true, is_reached: !self.has_emitted };
        self.add_pass(pass, system.into_configs());
    }

    /// A pipeline with no passes yet, whose shaders have the components that this one's passes need.
    pub fn emptied(self, options: &Options) -> Self {
        Self { spawn_shader: self.spawn_shader, ..Self::new::<()>(options) }
    }

    /// The system of a pass, for a test to run in an [emptied](Self::emptied) pipeline.
    pub fn into_pass(self, name: &str) -> Option<ScheduleConfigs<ScheduleSystem>> {
        self.steps.into_iter().find(|step| step.0 == Some(name)).map(|step| step.1)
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

    fn add_pass(&mut self, pass: PassInfo, system: ScheduleConfigs<ScheduleSystem>) {
        self.passes.push(pass);
        let is_named = |names: &[String]| names.iter().any(|name| name == pass.name);
        let past_limit = self.options.pass_limit.is_some_and(|limit| self.passes.len() > limit);
        if past_limit || pass.optional && is_named(&self.options.skip_passes) {
            return;
        }
        let dumped = is_named(&self.options.dump_after);
        let timed = tracing::enabled!(tracing::Level::DEBUG);
        if timed {
            self.add_step(move |open: ResMut<OpenSpan>| open_span(open, pass.name));
        }
        // A condition costs a schedule far less than a step.
        let announce = move || {
            RUNNING_PASS.set(pass.name);
            true
        };
        self.steps.push((Some(pass.name), system.run_if(announce)));
        if timed {
            self.add_step(close_span);
        }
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

    fn add_step<M>(&mut self, system: impl IntoScheduleConfigs<ScheduleSystem, M>) {
        self.steps.push((None, system.into_configs()));
    }

    pub(crate) fn finish(self) -> Scheduled {
        let Self { spawn_shader, options, passes, steps, .. } = self;
        let steps = ScheduleConfigs::Configs {
            configs: steps.into_iter().map(|step| step.1).collect(),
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
        schedule.add_systems(steps.chain());
        Scheduled { schedule, spawn_shader, options, passes }
    }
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

fn open_span(mut open: ResMut<OpenSpan>, name: &'static str) {
    let span = tracing::debug_span!("pass", name);
    span.with_subscriber(|(id, subscriber)| subscriber.enter(id));
    open.0 = Some(span);
}

fn close_span(mut open: ResMut<OpenSpan>) {
    if let Some(span) = open.0.take() {
        span.with_subscriber(|(id, subscriber)| subscriber.exit(id));
    }
}
