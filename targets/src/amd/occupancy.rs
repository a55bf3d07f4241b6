//! How many waves a SIMD can hold. A compute unit has four SIMDs and 64 KiB of LDS.

use shoal_components::Stage;

use super::abi::Interface;
use super::lower::LANES;
use super::operands::VCC;

const MAX_WAVES: u32 = 10;
const VECTOR_REGISTERS: u32 = 256;
const SCALAR_REGISTERS: u32 = 800;

pub fn waves_per_simd(interface: &Interface) -> u32 {
    let scalars = (interface.sgprs + u32::from(VCC.width)).next_multiple_of(16);
    in_whole_workgroups(interface, waves_by_vector_registers(interface.vgprs).min(SCALAR_REGISTERS / scalars))
}

fn waves_by_vector_registers(registers: u32) -> u32 {
    (VECTOR_REGISTERS / registers.next_multiple_of(4)).clamp(1, MAX_WAVES)
}

fn in_whole_workgroups(interface: &Interface, waves: u32) -> u32 {
    if interface.stage != Stage::Compute {
        return waves;
    }
    let waves_per_group = interface.workgroup_size.iter().product::<u32>().div_ceil(LANES).max(1);
    let by_memory = 65_536u32.checked_div(interface.lds_bytes.next_multiple_of(512)).unwrap_or(u32::MAX);
    let by_barriers = if waves_per_group > 1 { 16 } else { u32::MAX };
    ((4 * waves / waves_per_group).min(by_memory).min(by_barriers) * waves_per_group).div_ceil(4)
}

/// How many vector registers a shader can use before they limit its waves.
pub fn free_vector_registers(interface: &Interface) -> u32 {
    (VECTOR_REGISTERS / in_whole_workgroups(interface, MAX_WAVES).max(1)) & !3
}

/// The most vector registers that allow as many waves as `registers` do.
pub fn vector_registers_for_same_waves(registers: u32) -> u32 {
    (VECTOR_REGISTERS / waves_by_vector_registers(registers)) & !3
}
