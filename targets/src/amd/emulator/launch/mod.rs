//! Sets up memory and waves as a driver and the fixed-function hardware would, and collects the effects.

mod code_object;
mod colors;
mod compute;
mod graphics;
mod outputs;
mod scenes;
mod subgroup;
mod tables;

use shoal_components::pipeline_state::Stage;
use shoal_systems::reference::environment::{BufferId, Effects, Invocation, Launch, Work};

pub use code_object::CodeObject;
pub use outputs::UndefinedExports;

use super::access::BufferDescriptor;
use super::bits::Tracked;
use super::chip::{Author, Chip, Generation};
use super::fault::{Error, require};
use super::float::Mode;
use super::image::ImageUnit;
use super::machine::Machine;
use super::memory::{CODE_ADDRESS, SHARED_APERTURE};
use super::wave::{Wave, WaveShape};
use crate::amd::abi::{Program, sgpr};
use tables::Tables;

const MAX_LDS_BYTES: u32 = 64 << 10;
const MAX_SCRATCH_BYTES_PER_WAVE: u32 = 8191 * 1024;
/// Leaves a gap after the largest scratch slice, so that running past one's own shows.
const SCRATCH_SPACING: u32 = 16 << 20;

const RDNA3_COMPUTE_ROOT_TABLE: u16 = 0;
const RDNA3_WORKGROUP_ID: u16 = 12;
const RDNA3_WORKGROUP_INFO: u16 = 15;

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
        let chip = shape.chip;
        require(chip.lanes == 64 || (chip.lanes == 32 && chip.is_rdna()), || {
            format!("{:?} has no waves of {} lanes", chip.generation, chip.lanes)
        })?;
        require(shape.vgprs <= 256, || format!("{} vector registers are more than a wave has", shape.vgprs))?;
        let can_share = chip.has_wide_masks()
            && chip.is_rdna()
            && shape.vgprs.is_multiple_of(8)
            && shape.shared_vgprs <= 256 - shape.vgprs;
        require(shape.shared_vgprs == 0 || can_share, || "this wave can have no shared registers".into())?;
        require(lds_bytes <= MAX_LDS_BYTES, || {
            format!("{lds_bytes} bytes of LDS are more than a workgroup has")
        })?;
        require(scratch_bytes <= MAX_SCRATCH_BYTES_PER_WAVE / chip.lanes, || {
            format!("{scratch_bytes} bytes of scratch are more than a lane has")
        })?;
        let mut machine = Machine::new(code, chip, ImageUnit::new(launch, chip), launch.step_limit);
        machine.memory.map_constant(CODE_ADDRESS, bytes_of(code));
        for (bytes, number) in launch.memory.buffers.iter().zip(0..) {
            machine.memory.map_writable(BufferId(number).address(), bytes.clone());
        }
        let scratch_address = machine.memory.reserve();
        Ok(Self { machine, launch, needs, scratch_address })
    }

    fn chip(&self) -> Chip {
        self.needs.shape.chip
    }

    /// Gives the wave fresh scratch, and the first wave of a workgroup fresh LDS.
    fn new_wave(&mut self, number: u32, exec: Option<u64>) -> Wave {
        let (chip, memory) = (self.chip(), &mut self.machine.memory);
        if number == 0 {
            memory.map_temporary(SHARED_APERTURE, self.needs.lds_bytes as usize);
        }
        let scratch = self.scratch_address + u64::from(scratch_offset(number));
        memory.map_temporary(scratch, (self.needs.scratch_bytes.next_multiple_of(4) * chip.lanes) as usize);
        let mut wave = Wave::new(self.needs.shape, exec);
        if chip.is_rdna3() {
            wave.scratch_base = Tracked::known(scratch);
        }
        wave
    }

    fn scratch_descriptor(&self) -> [u32; 4] {
        BufferDescriptor::scratch(self.scratch_address, self.chip()).words(self.chip())
    }

    /// RDNA3 needs neither the descriptor nor the offset.
    fn preload_scratch(&self, wave: &mut Wave, offset_register: u16, wave_number: u32) {
        if !self.chip().is_rdna3() {
            wave.preload(sgpr::SCRATCH_DESCRIPTOR, &self.scratch_descriptor());
            wave.preload(offset_register, &[scratch_offset(wave_number)]);
        }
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
    let lanes = interface.wave_size;
    let chip = Chip { generation: interface.generation, lanes, author: Author::Shoal };
    let shape = WaveShape {
        chip,
        stage: interface.stage,
        entry: 0,
        vgprs: interface.vgprs,
        shared_vgprs: interface.shared_vgprs,
        sgprs: interface.sgprs,
        mode,
    };
    let needs = Needs { shape, lds_bytes: interface.lds_bytes, scratch_bytes: interface.scratch_bytes };
    let mut launcher = Launcher::new(&program.code, needs, launch)?;
    let tables = Tables::build(interface, launch, chip, &mut launcher.machine.memory)?;
    let draw = graphics::Draw { chip, interface, tables: &tables, undefined_exports };
    let invocations = match (&launch.work, interface.stage) {
        (Work::Compute(groups), Stage::Compute) => {
            let [root, id, info] = match chip.generation {
                Generation::Rdna3 => [RDNA3_COMPUTE_ROOT_TABLE, RDNA3_WORKGROUP_ID, RDNA3_WORKGROUP_INFO],
                _ => [sgpr::ROOT_TABLE, sgpr::COMPUTE_WORKGROUP_ID, sgpr::COMPUTE_WORKGROUP_INFO],
            };
            launcher.dispatch(*groups, interface.workgroup_size, 3, |launcher, wave, place| {
                launcher.preload_scratch(wave, sgpr::COMPUTE_SCRATCH_OFFSET, place.number);
                wave.preload_pair(root, tables.root);
                wave.preload(id, &place.group);
                wave.preload(info, &[place.workgroup_info(chip)]);
            })?;
            Vec::new()
        }
        (Work::Vertex(vertices), Stage::Vertex) if chip.is_rdna() => {
            draw.subgroups(&mut launcher, vertices)?
        }
        (Work::Vertex(vertices), Stage::Vertex) => draw.vertices(&mut launcher, vertices)?,
        (Work::Fragment(fragments), Stage::Fragment) => draw.fragments(&mut launcher, fragments)?,
        (_, stage) => return Err(Error::Launch(format!("the launch is not one for a {stage} shader"))),
    };
    Ok(launcher.finish(invocations))
}
