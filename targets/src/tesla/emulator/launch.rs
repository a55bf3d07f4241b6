//! Sets up warps as the driver and the chip would, and collects the effects.

use shoal_systems::reference::environment::{Effects, Fragments, Launch, Output, Slot, Work};

use super::execute::Machine;
use super::texture::sample_shifts;
use super::warp::{LANES, Warp};
use crate::emulation::bits::{Tracked, flag, lanes, low_mask};
use crate::emulation::fault::{Error, require};
use crate::emulation::storage::Storage;
use crate::tesla::abi::{
    self, Compute, ConstantBuffer, DriverValue, Fragment, Interface, Program, ProgramType,
};

/// Runs a compute or fragment shader under Shoal's ABI.
pub fn run(program: &Program, launch: &Launch) -> Result<Effects, Error> {
    let interface = &program.interface;
    within(&[
        (interface.registers as usize, abi::MAX_REGISTERS, "registers"),
        (interface.local_bytes as usize, abi::MAX_LOCAL_BYTES, "bytes of local memory"),
        (interface.constant_buffers.len(), abi::MAX_CONSTANT_BUFFERS, "constant buffers"),
        (interface.constant_data.len(), abi::MAX_CONSTANT_BYTES, "bytes of constant data"),
        (interface.textures.len(), abi::MAX_TEXTURES, "textures"),
        (interface.samplers.len(), abi::MAX_SAMPLERS, "samplers"),
    ])?;
    let constants =
        interface.constant_buffers.iter().map(|&buffer| constant_bytes(buffer, interface, launch));
    let mut machine = Machine::new(program, launch, constants.collect());
    match (&interface.program_type, &launch.work) {
        (ProgramType::Compute(compute), &Work::Compute(groups)) => dispatch(&mut machine, compute, groups)?,
        (ProgramType::Fragment(fragment), Work::Fragment(fragments)) => {
            draw(&mut machine, fragment, fragments)?
        }
        _ => return Err(Error::Launch("the launch is for another stage than the shader".into())),
    }
    Ok(machine.effects)
}

fn within(limits: &[(usize, u32, &str)]) -> Result<(), Error> {
    limits.iter().try_for_each(|&(count, limit, what)| {
        require(count <= limit as usize, || format!("{count} {what} are more than {limit}"))
    })
}

fn constant_bytes(buffer: ConstantBuffer, interface: &Interface, launch: &Launch) -> Vec<u8> {
    let bytes = |slot| launch.buffers.get(&slot).map_or(&[][..], |&buffer| launch.memory.bytes(buffer));
    let image = |slot: Slot| launch.images.get(&(slot.set, slot.binding));
    let driver_value = |&value| match value {
        DriverValue::BufferBytes(slot) => bytes(slot).len() as u32 & !3,
        DriverValue::Samples(slot) => image(slot).map_or(0, |image| image.samples),
        DriverValue::SampleShiftX(slot) => image(slot).map_or(0, |image| sample_shifts(image)[0]),
        DriverValue::SampleShiftY(slot) => image(slot).map_or(0, |image| sample_shifts(image)[1]),
        DriverValue::ViewIndex => launch.view_index,
    };
    match (buffer, &launch.work) {
        (ConstantBuffer::Buffer(slot), _) => bytes(slot).to_vec(),
        (ConstantBuffer::PushConstants, _) => [&launch.push_constants[..], &[0; 3]].concat(),
        (ConstantBuffer::Data, _) => interface.constant_data.clone(),
        (ConstantBuffer::DriverValues, _) => {
            interface.driver_values.iter().map(driver_value).flat_map(u32::to_le_bytes).collect()
        }
        (ConstantBuffer::SamplePositions, Work::Fragment(fragments)) => {
            fragments.sample_positions.as_flattened().iter().flat_map(|along| along.to_le_bytes()).collect()
        }
        (ConstantBuffer::SamplePositions, _) => Vec::new(),
    }
}

fn warps(interface: &Interface, invocations: usize) -> impl Iterator<Item = Warp> {
    (0..invocations)
        .step_by(LANES)
        .map(move |first| Warp::new(interface, first, low_mask((invocations - first).min(LANES) as u32)))
}

/// The ids in a box, with x varying fastest.
fn ids([width, height, depth]: [u32; 3]) -> impl Iterator<Item = [u32; 3]> {
    (0..depth).flat_map(move |z| (0..height).flat_map(move |y| (0..width).map(move |x| [x, y, z])))
}

fn dispatch(machine: &mut Machine, compute: &Compute, groups: [u32; 3]) -> Result<(), Error> {
    let (interface, size) = (&machine.program.interface, compute.workgroup_size);
    require((0..3).all(|axis| (1..=abi::MAX_WORKGROUP_SIZE[axis]).contains(&size[axis])), || {
        format!("no workgroup has the size {size:?}")
    })?;
    require(interface.registers > 0, || "the local invocation id needs a register".into())?;
    let invocations: u32 = size.iter().product();
    within(&[
        (invocations as usize, abi::MAX_INVOCATIONS, "invocations in a workgroup"),
        (interface.registers as usize, abi::register_limit(invocations), "registers in such a workgroup"),
        (
            compute.shared_bytes as usize,
            abi::MAX_SHARED_BYTES - abi::SHARED_HEADER_BYTES,
            "bytes of shared memory",
        ),
        (compute.global_buffers.len(), abi::MAX_GLOBAL_BUFFERS, "storage buffers"),
        (groups.into_iter().fold(0, u32::max) as usize, u16::MAX.into(), "workgroups along an axis"),
    ])?;
    for group in ids(groups) {
        machine.shared = Storage::new((abi::SHARED_HEADER_BYTES + compute.shared_bytes) as usize);
        let addresses =
            [abi::WORKGROUP_SIZE_ADDRESSES, abi::WORKGROUP_COUNT_ADDRESSES, abi::WORKGROUP_ID_ADDRESSES];
        for (&address, &number) in addresses.as_flattened().iter().zip([size, groups, group].as_flattened()) {
            machine.shared.write(address as usize, 2, Tracked::known(number.into()));
        }
        let mut warps: Vec<_> = warps(interface, invocations as usize).collect();
        for (invocation, id) in ids(size).enumerate() {
            let packed: u32 =
                id.iter().zip(abi::LOCAL_ID_FIELDS).map(|(along, (first, _))| along << first).sum();
            warps[invocation / LANES].registers[0][invocation % LANES] = Tracked::known(packed.into());
        }
        machine.run(&mut warps)?;
    }
    Ok(())
}

fn draw(machine: &mut Machine, fragment: &Fragment, fragments: &Fragments) -> Result<(), Error> {
    let interface = &machine.program.interface;
    within(&[
        (fragment.inputs.len(), abi::MAX_INPUTS, "inputs"),
        (fragment.colors as usize, abi::MAX_COLORS, "colours"),
    ])?;
    within(&[(fragment.output_registers() as usize, interface.registers, "output registers")])?;
    let colors = (0..4 * fragment.colors)
        .map(|register| Output::Location { location: register / 4, component: register % 4 });
    let others = [(fragment.writes_sample_mask, Output::SampleMask), (fragment.writes_depth, Output::Depth)];
    let outputs: Vec<_> = colors
        .chain(others.into_iter().filter_map(|(is_written, output)| is_written.then_some(output)))
        .collect();
    for mut warp in warps(interface, 4 * fragments.quads.len()) {
        let (first, present) = (warp.first_invocation, warp.running);
        warp.helpers =
            lanes(present).filter(|lane| fragments.coverage(first + lane) == 0).map(|lane| 1 << lane).sum();
        machine.run(std::slice::from_mut(&mut warp))?;
        for lane in lanes(present) {
            let invocation = &mut machine.effects.invocations[first + lane];
            invocation.discarded = flag(warp.helpers, lane as u32);
            let values =
                outputs.iter().zip(&warp.registers).map(|(&output, register)| (output, register[lane]));
            let defined = values.filter(|(_, data)| data.undefined == 0);
            invocation.outputs = defined.map(|(output, data)| (output, data.value as u32)).collect();
        }
    }
    Ok(())
}
