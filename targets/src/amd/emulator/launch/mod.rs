//! Sets up memory and waves as a driver and the fixed-function hardware would, and collects the effects.

mod code_object;
mod compute;
mod graphics;
mod outputs;
mod tables;

use shoal_components::pipeline_state::Stage;
use shoal_systems::reference::environment::{BufferId, Effects, Invocation, Launch, Work};

pub use code_object::CodeObject;
pub use outputs::UndefinedExports;

use super::access::BufferDescriptor;
use super::bits::LANES;
use super::fault::{Error, require};
use super::float::Mode;
use super::image::ImageUnit;
use super::machine::Machine;
use super::memory::{CODE_ADDRESS, SHARED_APERTURE};
use super::wave::{Wave, WaveShape};
use crate::amd::abi::{Program, sgpr};
use tables::Tables;

const MAX_LDS_BYTES: u32 = 64 << 10;
const MAX_SCRATCH_BYTES_PER_LANE: u32 = 8191 * 1024 / LANES as u32;
/// Leaves a gap after the largest scratch slice, so that running past one's own shows.
const SCRATCH_SPACING: u32 = 16 << 20;

/// What a launch needs of a program, whoever compiled it.
#[derive(Clone, Copy)]
struct Needs {
    shape: WaveShape,
    lds_bytes: u32,
    scratch_bytes: u32,
}

struct Launcher<'a> {
    machine: Machine<'a>,
    launch: &'a Launch,
    needs: Needs,
    scratch_address: u64,
}

impl<'a> Launcher<'a> {
    fn new(code: &'a [u32], needs: Needs, launch: &'a Launch) -> Result<Self, Error> {
        let Needs { shape, lds_bytes, scratch_bytes } = needs;
        require(shape.vgprs <= 256, || format!("{} vector registers are more than a wave has", shape.vgprs))?;
        require(lds_bytes <= MAX_LDS_BYTES, || {
            format!("{lds_bytes} bytes of LDS are more than a workgroup has")
        })?;
        require(scratch_bytes <= MAX_SCRATCH_BYTES_PER_LANE, || {
            format!("{scratch_bytes} bytes of scratch are more than a lane has")
        })?;
        let mut machine = Machine::new(code, ImageUnit::new(launch), launch.step_limit);
        machine.memory.map_constant(CODE_ADDRESS, bytes_of(code));
        for (bytes, number) in launch.memory.buffers.iter().zip(0..) {
            machine.memory.map_writable(BufferId(number).address(), bytes.clone());
        }
        let scratch_address = machine.memory.reserve();
        Ok(Self { machine, launch, needs, scratch_address })
    }

    /// Gives the wave fresh scratch, and the first wave of a workgroup fresh LDS.
    fn new_wave(&mut self, number: u32, exec: u64) -> Wave {
        let memory = &mut self.machine.memory;
        if number == 0 {
            memory.map_temporary(SHARED_APERTURE, self.needs.lds_bytes as usize);
        }
        let scratch_bytes = self.needs.scratch_bytes.next_multiple_of(4) as usize * LANES;
        memory.map_temporary(self.scratch_address + u64::from(scratch_offset(number)), scratch_bytes);
        Wave::new(self.needs.shape, exec)
    }

    fn preload_common(&self, wave: &mut Wave, tables: &Tables) {
        wave.preload(sgpr::SCRATCH_DESCRIPTOR, &BufferDescriptor::scratch(self.scratch_address).0);
        wave.preload_pair(sgpr::ROOT_TABLE, tables.root);
    }

    fn finish(mut self, invocations: Vec<Invocation>) -> Effects {
        let mut effects = Effects { texels: self.machine.images.texels, invocations, ..Effects::default() };
        for number in 0..self.launch.memory.buffers.len() {
            effects.memory.add(self.machine.memory.take(BufferId(number as u32).address()));
        }
        effects
    }
}

/// Never zero, so that code which forgets to add it faults.
fn scratch_offset(wave_number: u32) -> u32 {
    (wave_number + 1) * SCRATCH_SPACING
}

fn bytes_of(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

/// Runs a shader of any stage under Shoal's ABI.
pub fn run(
    program: &Program,
    launch: &Launch,
    undefined_exports: UndefinedExports,
) -> Result<Effects, Error> {
    let interface = &program.interface;
    let mode = Mode(u32::from(interface.float_mode) | Mode::DX10_CLAMP);
    let shape =
        WaveShape { stage: interface.stage, entry: 0, vgprs: interface.vgprs, sgprs: interface.sgprs, mode };
    let needs = Needs { shape, lds_bytes: interface.lds_bytes, scratch_bytes: interface.scratch_bytes };
    let mut launcher = Launcher::new(&program.code, needs, launch)?;
    let tables = Tables::build(interface, launch, &mut launcher.machine.memory)?;
    let draw = graphics::Draw { interface, tables: &tables, undefined_exports };
    let invocations = match (&launch.work, interface.stage) {
        (Work::Compute(groups), Stage::Compute) => {
            launcher.dispatch(*groups, interface.workgroup_size, 3, |launcher, wave, place| {
                launcher.preload_common(wave, &tables);
                wave.preload(sgpr::COMPUTE_WORKGROUP_ID, &place.group);
                wave.preload(sgpr::COMPUTE_WORKGROUP_INFO, &[place.workgroup_info()]);
                wave.preload(sgpr::COMPUTE_SCRATCH_OFFSET, &[scratch_offset(place.number)]);
            })?;
            Vec::new()
        }
        (Work::Vertex(vertices), Stage::Vertex) => draw.vertices(&mut launcher, vertices)?,
        (Work::Fragment(fragments), Stage::Fragment) => draw.fragments(&mut launcher, fragments)?,
        (_, stage) => return Err(Error::Launch(format!("the launch is not one for a {stage} shader"))),
    };
    Ok(launcher.finish(invocations))
}
