//! Sets up waves as a driver and the hardware would, and collects the effects.

use shoal_components::Stage;
use shoal_systems::reference::environment::{Blend, Effects, Fragments, Invocation, Launch, Spot, Work};

use super::control::Machine;
use super::memory::Device;
use super::wave::{UNDEFINED, Wave};
use super::{decode, rules};
use crate::emulation::bits::{LANES, flag, lanes, low_mask};
use crate::emulation::fault::{Error, require};
use crate::evergreen::abi::{self, FragmentInputs, Interface, Program};

const MAX_COLOR_TARGETS: u32 = 8;

/// Runs a compute or fragment shader under Shoal's ABI.
pub fn run(Program { interface, code }: &Program, launch: &Launch) -> Result<Effects, Error> {
    require(code.len().is_multiple_of(2), || "the code ends within an instruction".into())?;
    check_limits(interface)?;
    let program = decode::decode(code)?;
    rules::check(&program)?;
    let steps_left = launch.step_limit.unwrap_or(u64::MAX);
    let mut machine = Machine { program: &program, device: Device::new(interface, launch), steps_left };
    match (interface.stage, &launch.work) {
        (Stage::Compute, Work::Compute(groups)) => dispatch(&mut machine, *groups)?,
        (Stage::Fragment, Work::Fragment(fragments)) => draw(&mut machine, fragments)?,
        _ => return Err(Error::Launch("the launch is not one for the shader's stage".into())),
    }
    Ok(machine.device.effects)
}

fn check_limits(interface: &Interface) -> Result<(), Error> {
    for (count, limit, what) in [
        (interface.registers as usize, abi::MAX_REGISTERS, "registers"),
        (interface.stack_entries as usize, abi::MAX_STACK_ENTRIES, "stack entries"),
        (interface.lds_bytes as usize, abi::MAX_LDS_BYTES, "bytes of LDS"),
        (interface.scratch_vectors as usize, abi::MAX_SCRATCH_VECTORS, "vectors of scratch"),
        (interface.constant_buffers.len(), abi::MAX_CONSTANT_BUFFERS, "constant buffers"),
        (interface.resources.len(), abi::MAX_RESOURCES, "resources"),
        (interface.samplers.len(), abi::MAX_SAMPLERS, "samplers"),
        (interface.color_targets as usize, MAX_COLOR_TARGETS, "colour targets"),
        (interface.color_targets as usize + interface.rats.len(), abi::MAX_RATS, "RATs and colour targets"),
        (interface.varyings.len(), abi::MAX_VARYINGS, "parameters"),
    ] {
        require(count <= limit as usize, || format!("{count} {what} are more than {limit}"))?;
    }
    Ok(())
}

/// The ids of a grid's cells, with x varying fastest.
fn cell(index: u128, size: [u32; 3]) -> [u32; 3] {
    let [width, height, _] = size.map(u128::from);
    [index % width, index / width % height, index / width / height].map(|id| id as u32)
}

fn dispatch(machine: &mut Machine, groups: [u32; 3]) -> Result<(), Error> {
    let interface = machine.device.interface;
    let size = interface.workgroup_size;
    let invocations: u128 = size.map(u128::from).iter().product();
    require((1..=abi::MAX_WORKGROUP_INVOCATIONS.into()).contains(&invocations), || {
        format!("a workgroup of {size:?} is not of 1 to {} invocations", abi::MAX_WORKGROUP_INVOCATIONS)
    })?;
    require(interface.registers >= 2, || "the launch fills two registers, which are not declared".into())?;
    for group in 0..groups.map(u128::from).iter().product() {
        let new_wave = |(first, number): (u128, u32)| {
            let mut wave = Wave::new(interface, number, low_mask((invocations - first) as u32));
            for (id, axis) in cell(group, groups).into_iter().zip(0..) {
                wave.preload(0, axis, |lane| cell(first + lane as u128, size)[axis as usize]);
                wave.preload(1, axis, |_| id);
            }
            wave
        };
        let mut waves: Vec<_> = (0..invocations).step_by(LANES).zip(0..).map(new_wave).collect();
        machine.device.lds = vec![UNDEFINED; interface.lds_bytes as usize / 4];
        machine.run(&mut waves)?;
    }
    Ok(())
}

fn draw(machine: &mut Machine, fragments: &Fragments) -> Result<(), Error> {
    let interface = machine.device.interface;
    check_inputs(interface)?;
    let count = 4 * fragments.quads.len();
    for (first, number) in (0..count).step_by(LANES).zip(0..) {
        let present = LANES.min(count - first);
        let mut wave = Wave::new(interface, number, low_mask(present as u32));
        wave.valid =
            (0..present).filter(|lane| fragments.coverage(first + lane) != 0).map(|lane| 1 << lane).sum();
        wave.first_invocation = first;
        wave.invocations = vec![Invocation::default(); present];
        preload_inputs(&mut wave, &interface.fragment_inputs, fragments);
        machine.run(std::slice::from_mut(&mut wave))?;
        for (lane, invocation) in wave.invocations.into_iter().enumerate() {
            let discarded = !flag(wave.valid, lane as u32);
            machine.device.effects.invocations[first + lane] = Invocation { discarded, ..invocation };
        }
    }
    Ok(())
}

fn check_inputs(interface: &Interface) -> Result<(), Error> {
    let FragmentInputs { barycentrics, position, face, fixed_position } = interface.fragment_inputs;
    require((1..64).contains(&barycentrics), || "one to six pairs of barycentrics must be enabled".into())?;
    let mut filled = 0u128;
    for register in (0..barycentrics.count_ones().div_ceil(2))
        .chain([position, face, fixed_position].into_iter().flatten())
    {
        require(register < interface.registers && filled >> register & 1 == 0, || {
            format!("the launch fills R{register}, which is not declared or has another input")
        })?;
        filled |= 1 << register;
    }
    Ok(())
}

fn preload_inputs(wave: &mut Wave, inputs: &FragmentInputs, fragments: &Fragments) {
    let first = wave.first_invocation;
    let mut preload = |register: Option<u32>, channel: u32, value: &dyn Fn(usize) -> u32| {
        if let Some(register) = register {
            wave.preload(register, channel, |lane| value(first + lane));
        }
    };
    let weights = lanes(inputs.barycentrics.into()).flat_map(|pair| [(pair, 0), (pair, 1)]);
    for ((pair, weight), place) in weights.zip(0..) {
        let blend = [Blend::Perspective, Blend::Linear][pair / 3];
        let spot = [Spot::OwnSample, Spot::Center, Spot::Centroid][pair % 3];
        preload(Some(place / 4), place % 4, &|pixel| {
            fragments.barycentrics(pixel, blend, spot)[weight].to_bits()
        });
    }
    for channel in 0..4 {
        preload(inputs.position, channel, &|pixel| fragments.coordinates(pixel)[channel as usize].to_bits());
    }
    preload(inputs.face, 0, &|pixel| {
        f32::to_bits(if fragments.primitive(pixel).front_facing { 1.0 } else { -1.0 })
    });
    preload(inputs.face, 2, &|pixel| fragments.coverage(pixel));
    preload(inputs.fixed_position, 0, &|pixel| fragments.pixel(pixel)[0]);
    preload(inputs.fixed_position, 1, &|pixel| fragments.pixel(pixel)[1]);
    preload(inputs.fixed_position, 3, &|pixel| fragments.quad(pixel).sample);
}
