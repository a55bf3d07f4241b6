//! Sets up threads as a driver and the thread dispatcher would, and collects the effects.

use shoal_systems::reference::environment::{Effects, Launch, Work, read_scalar};

use super::instruction::{INSTRUCTION_BYTES, REGISTER_BYTES};
use super::machine::Machine;
use super::message::{BARRIER_ID, SAMPLER_TABLE, SharedFunctions};
use super::thread::{REGISTERS, Thread};
use crate::emulation::bits::low_mask;
use crate::emulation::fault::{Error, require};
use crate::emulation::storage::Storage;
use crate::intel::abi::{self, Interface, Program};

/// Leaves a gap after the largest scratch, so that running past one's own shows.
const SCRATCH_SPACING: u32 = 2 * abi::MAX_SCRATCH_BYTES;

/// Runs a compute shader under Shoal's ABI.
pub fn run(program: &Program, launch: &Launch) -> Result<Effects, Error> {
    run_watched(program, launch, |_| {}, |_| {})
}

/// Shows each thread to `prepare` before its first instruction, and to `inspect` after its last.
pub(super) fn run_watched(
    program: &Program,
    launch: &Launch,
    prepare: impl Fn(&mut Thread),
    mut inspect: impl FnMut(&Thread),
) -> Result<Effects, Error> {
    let Work::Compute(groups) = launch.work else {
        return Err(Error::Launch("the launch is not one for a compute shader".into()));
    };
    let interface = &program.interface;
    let invocations = check_limits(program)?;
    let mut machine = Machine::new(&program.code, SharedFunctions::new(interface, launch), launch.step_limit);
    let declared =
        (0..interface.registers as usize).chain(machine.final_payloads().filter(|&first| first < REGISTERS));
    let allowed_registers = declared.fold(0, |set, register| set | 1 << register);
    let [width, height, depth] = groups.map(u128::from);
    for index in 0..width * height * depth {
        let group = [index % width, index / width % height, index / width / height].map(|id| id as u32);
        let new_thread = |number: u32| {
            let channels = interface.simd_width.min(invocations - number * interface.simd_width);
            let mut thread = Thread::new(low_mask(channels), allowed_registers);
            thread.scratch = Storage::new(interface.scratch_bytes as usize);
            thread.scratch_base = (number + 1) * SCRATCH_SPACING;
            preload_header(&mut thread, interface, group);
            preload_constants(&mut thread, interface, groups, &launch.push_constants);
            thread.preload(interface.thread_number_register() as usize, 0, number);
            prepare(&mut thread);
            thread
        };
        let mut threads: Vec<_> = (0..invocations.div_ceil(interface.simd_width)).map(new_thread).collect();
        machine.functions.shared_memory = Storage::new(interface.shared_bytes as usize);
        machine.run(&mut threads)?;
        threads.iter().for_each(&mut inspect);
    }
    Ok(machine.functions.effects)
}

/// Gives the size of a workgroup.
fn check_limits(Program { interface, code }: &Program) -> Result<u32, Error> {
    let Interface { simd_width, workgroup_size, scratch_bytes, .. } = *interface;
    require(code.len().is_multiple_of(INSTRUCTION_BYTES), || "the code ends within an instruction".into())?;
    require([8, 16, 32].contains(&simd_width), || format!("no thread is {simd_width} channels wide"))?;
    let invocations: u128 = workgroup_size.map(u128::from).iter().product();
    require((1..=(abi::MAX_THREADS * simd_width).into()).contains(&invocations), || {
        format!("a workgroup of {workgroup_size:?} is not of 1 to {} threads", abi::MAX_THREADS)
    })?;
    require(scratch_bytes == 0 || scratch_bytes >= 1024 && scratch_bytes.is_power_of_two(), || {
        format!("{scratch_bytes} bytes of scratch are not a power of two from 1 KiB")
    })?;
    for (count, limit, what) in [
        (interface.registers as usize, abi::REGISTERS, "registers"),
        (
            interface.push_constant_registers as usize,
            abi::PUSH_CONSTANT_BYTES / abi::REGISTER_BYTES,
            "push constant registers",
        ),
        (interface.surfaces.len(), abi::MAX_SURFACES, "surfaces"),
        (interface.samplers.len(), abi::MAX_SAMPLERS, "samplers"),
        (interface.shared_bytes as usize, abi::MAX_SHARED_BYTES, "bytes of shared memory"),
        (scratch_bytes as usize, abi::MAX_SCRATCH_BYTES, "bytes of scratch"),
    ] {
        require(count <= limit as usize, || format!("{count} {what} are more than {limit}"))?;
    }
    Ok(invocations as u32)
}

/// The fields that a shader must mask away hold ones.
fn preload_header(thread: &mut Thread, interface: &Interface, group: [u32; 3]) {
    let scratch_size = (interface.scratch_bytes >> 10).max(1).ilog2();
    let header = [0, 0, BARRIER_ID | 0x20_0000, SAMPLER_TABLE | scratch_size, 0, thread.scratch_base | 0x1ff];
    for (dword, value) in header.into_iter().enumerate() {
        thread.preload(0, dword, value);
    }
    for (dword, id) in abi::WORKGROUP_ID.into_iter().zip(group) {
        thread.preload(0, dword as usize, id);
    }
}

fn preload_constants(thread: &mut Thread, interface: &Interface, groups: [u32; 3], push_constants: &[u8]) {
    for (dword, count) in groups.into_iter().enumerate() {
        thread.preload(abi::WORKGROUP_COUNT_REGISTER as usize, dword, count);
    }
    for dword in 0..interface.push_constant_registers as usize * REGISTER_BYTES / 4 {
        let value = (1..=4).rev().find_map(|size| read_scalar(push_constants, 4 * dword, size));
        thread.preload(abi::FIRST_PUSH_CONSTANT_REGISTER as usize, dword, value.unwrap_or(0) as u32);
    }
}
