//! Chooses the SIMD width, and with it where each register and spill slot lies.
//!
//! Needs allocated code. The registers are, in order: the thread header, the wave registers, the lane
//! registers and the staging registers.

use shoal_components::registers::RegisterUse;
use shoal_components::storage::PerShader;
use shoal_components::view::ReadCode;
use shoal_components::{Failure, ReadIr};

use super::abi::{self, REGISTER_BYTES};
use super::machine::{Kernel, LANE_FILE, WAVE_FILE, WIDTHS};

pub fn choose_width(mut code: ReadCode, mut kernels: PerShader<Kernel>, mut usage: PerShader<RegisterUse>) {
    code.each_shader(|ir, _| {
        let kernel = kernels.of(ir);
        let (layout, interface) = (Layout::choose(ir, kernel, usage.of(ir))?, &mut kernel.interface);
        (interface.simd_width, interface.scratch_bytes) = (layout.width, layout.scratch_bytes);
        interface.registers = (layout.staging / REGISTER_BYTES).max(interface.thread_number_register() + 1);
        kernel.layout = layout;
        Ok(())
    });
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Layout {
    pub width: u32,
    pub threads: u32,
    /// The first bytes of the lane registers and of the staging registers.
    pub lanes: u32,
    pub staging: u32,
    /// In hardware registers: where the wave registers' spill slots start in scratch, and where they end.
    pub wave_slots: u32,
    pub spill_end: u32,
    pub scratch_bytes: u32,
}

impl Layout {
    /// The width that the pipeline requires; or SIMD16 where it fits without spills; or the narrowest that
    /// the workgroup allows.
    fn choose(ir: &ReadIr, kernel: &Kernel, usage: &RegisterUse) -> Result<Self, Failure> {
        let (invocations, wave, lanes) =
            (ir.shader.invocations(), usage.files[WAVE_FILE], usage.files[LANE_FILE]);
        let first_lane_register = 1 + wave.allocated.div_ceil(8);
        let end_of_lanes = |width: u32| first_lane_register + lanes.allocated * width / 8;
        let fits_wide = lanes.slots == 0
            && end_of_lanes(WIDTHS[1]) + kernel.staging_registers[1] <= super::register_budget(ir.options);
        let preferred = super::narrowest_width(invocations).max(WIDTHS[usize::from(fits_wide)]);
        let width = ir.required_wave_size().unwrap_or(preferred);
        let wave_slots = lanes.slots * width / 8;
        let spill_end = wave_slots + wave.slots;
        let scratch =
            u64::from(spill_end * REGISTER_BYTES) + u64::from(kernel.private_bytes) * u64::from(width);
        if spill_end > super::message::SCRATCH_BLOCK_REACH || scratch > abi::MAX_SCRATCH_BYTES.into() {
            return Err(Failure::unsupported("more spills or private arrays than a thread's scratch holds"));
        }
        Ok(Self {
            width,
            threads: invocations.div_ceil(width),
            lanes: first_lane_register * REGISTER_BYTES,
            staging: end_of_lanes(width) * REGISTER_BYTES,
            wave_slots,
            spill_end,
            scratch_bytes: if scratch == 0 { 0 } else { (scratch as u32).next_power_of_two().max(1024) },
        })
    }
}
