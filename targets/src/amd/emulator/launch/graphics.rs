//! Fills waves with vertices or quads.

use shoal_systems::reference::environment::{Blend, Fragments, Invocation, Spot, Varying, Vertices};

use super::super::bits::{flag, lanes, low_mask};
use super::super::chip::Chip;
use super::super::fault::Error;
use super::super::wave::{Register, Wave};
use super::tables::Tables;
use super::{Launcher, UndefinedExports, require};
use crate::amd::abi::{Interface, sgpr};

/// Any value serves that a shader would not put in M0 by chance.
const PRIMITIVE_MASK: u32 = 0x2a50_0c00;
const PERSPECTIVE_INPUTS: u32 = 0xf;
const BARYCENTRIC_INPUTS: u32 = 0x7f;
const POSITION_W_INPUT: u32 = 1 << 11;
/// How many registers each bit of `SPI_PS_INPUT_ENA` fills.
const INPUT_REGISTERS: [usize; 16] = [2, 2, 2, 3, 2, 2, 2, 1, 1, 1, 1, 1, 1, 1, 1, 1];

pub struct Draw<'a> {
    pub chip: Chip,
    pub interface: &'a Interface,
    pub tables: &'a Tables,
    pub undefined_exports: UndefinedExports,
}

impl Draw<'_> {
    pub(super) fn preload_sets(&self, wave: &mut Wave, first: u16) {
        for (&address, set) in self.tables.sets.iter().zip(0..sgpr::GRAPHICS_SETS as u16) {
            wave.preload_pair(first + 2 * set, address);
        }
    }

    /// `prepare` is given a wave, its first invocation and the lanes that have one.
    fn each_wave(
        &self,
        launcher: &mut Launcher,
        count: usize,
        scratch_offset_register: u16,
        is_live: impl Fn(usize) -> bool,
        prepare: impl Fn(&mut Wave, usize, u64),
    ) -> Result<Vec<Invocation>, Error> {
        let mut invocations = vec![Invocation::default(); count];
        let size = self.chip.lanes as usize;
        for (invocations, first) in invocations.chunks_mut(size).zip((0..).step_by(size)) {
            let present = low_mask(invocations.len() as u32);
            let live = lanes(present).filter(|lane| is_live(first + lane)).map(|lane| 1 << lane).sum();
            let mut wave = launcher.new_wave(0, Some(live));
            launcher.preload_scratch(&mut wave, scratch_offset_register, 0);
            wave.preload_pair(sgpr::ROOT_TABLE, self.tables.root);
            self.preload_sets(&mut wave, sgpr::GRAPHICS_SET_ADDRESSES);
            prepare(&mut wave, first, present);
            launcher.machine.run(std::slice::from_mut(&mut wave))?;
            self.collect(&wave, live, invocations)
                .map_err(|(pc, cause)| launcher.machine.fault(pc, cause))?;
        }
        Ok(invocations)
    }

    pub(super) fn vertices(
        &self,
        launcher: &mut Launcher,
        vertices: &Vertices,
    ) -> Result<Vec<Invocation>, Error> {
        let prepare = |wave: &mut Wave, first: usize, present: u64| {
            wave.preload(sgpr::VERTEX_BASE_VERTEX, &[vertices.base_vertex]);
            wave.preload(sgpr::VERTEX_BASE_INSTANCE, &[vertices.base_instance]);
            wave.preload_vector(0, present, |lane| vertices.numbers(first + lane).0);
            wave.preload_vector(1, present, |lane| vertices.numbers(first + lane).1);
        };
        self.each_wave(launcher, vertices.invocation_count(), sgpr::VERTEX_SCRATCH_OFFSET, |_| true, prepare)
    }

    /// EXEC starts with the covered pixels, and the helpers have their inputs too.
    pub(super) fn fragments(
        &self,
        launcher: &mut Launcher,
        fragments: &Fragments,
    ) -> Result<Vec<Invocation>, Error> {
        let inputs = self.input_registers()?;
        let prepare = |wave: &mut Wave, first: usize, present: u64| {
            wave.primitive_mask = PRIMITIVE_MASK;
            wave.preload(sgpr::FRAGMENT_PRIMITIVE_MASK, &[PRIMITIVE_MASK]);
            if self.chip.is_rdna() {
                let turns =
                    lanes(present).step_by(4).map(|lane| self.turns(fragments, first + lane) << (lane / 2));
                wave.preload(sgpr::FRAGMENT_PROVOKING_VERTICES, &[turns.sum::<usize>() as u32]);
            }
            for (register, &(input, part)) in inputs.iter().enumerate() {
                wave.preload_vector(register, present, |lane| {
                    self.fragment_input(fragments, first + lane, input, part)
                });
            }
            for number in 0..self.interface.varyings.len() {
                for place in 0..12 {
                    let mut register = Register::NEVER_WRITTEN;
                    register.fill(present, |lane| {
                        self.parameters(fragments, first + lane, number, place / 3)[place % 3]
                    });
                    wave.parameters.push(register);
                }
            }
        };
        self.each_wave(
            launcher,
            4 * fragments.quads.len(),
            sgpr::FRAGMENT_SCRATCH_OFFSET + u16::from(self.chip.is_rdna()),
            |invocation| fragments.coverage(invocation) != 0,
            prepare,
        )
    }

    /// For each vector register, the input and the part of it that it holds.
    fn input_registers(&self) -> Result<Vec<(usize, usize)>, Error> {
        let enabled = self.interface.fragment_inputs;
        let needed = if enabled & POSITION_W_INPUT != 0 { PERSPECTIVE_INPUTS } else { BARYCENTRIC_INPUTS };
        require(enabled & needed != 0, || {
            format!(
                "SPI_PS_INPUT_ENA is {enabled:#x}: the hardware hangs without one of the bits {needed:#x}"
            )
        })?;
        let parts = |input: usize| (0..INPUT_REGISTERS[input]).map(move |part| (input, part));
        let registers: Vec<_> = lanes(u64::from(enabled as u16)).flat_map(parts).collect();
        require(registers.len() <= self.interface.vgprs.next_multiple_of(4) as usize, || {
            format!("the {} input registers are more than the shader declares", registers.len())
        })?;
        Ok(registers)
    }
}

fn vertex_values(fragments: &Fragments, invocation: usize, varying: Varying, channel: usize) -> [u32; 3] {
    let vertices = fragments.primitive(invocation).varyings.get(&varying);
    vertices.map_or([0; 3], |vertices| vertices.map(|components| components[channel]))
}

impl Draw<'_> {
    /// P10, P20 and P0.
    fn parameters(
        &self,
        fragments: &Fragments,
        invocation: usize,
        number: usize,
        channel: usize,
    ) -> [u32; 3] {
        let [first, second, third] =
            vertex_values(fragments, invocation, self.interface.varyings[number], channel);
        let from_first = |bits: u32| (f32::from_bits(bits) - f32::from_bits(first)).to_bits();
        match [self.interface.flat_varyings, self.interface.per_vertex_varyings]
            .map(|mask| flag(mask.into(), number as u32))
        {
            [true, _] => [0, 0, first],
            [_, true] => [second, third, first],
            _ => [from_first(second), from_first(third), first],
        }
    }

    /// Which of the hardware's vertices is a triangle's first. Turning would round interpolation otherwise than
    /// the interpreter does, so only a shader that reads vertices sees it.
    fn turns(&self, fragments: &Fragments, invocation: usize) -> usize {
        let Interface { flat_varyings, per_vertex_varyings, ref varyings, .. } = *self.interface;
        let is_turned = per_vertex_varyings != 0
            && (flat_varyings | per_vertex_varyings).count_ones() as usize == varyings.len();
        if is_turned { fragments.quad(invocation).primitive % 3 } else { 0 }
    }

    fn fragment_input(&self, fragments: &Fragments, invocation: usize, input: usize, part: usize) -> u32 {
        let weight = |blend, spot| {
            let [i, j] = fragments.barycentrics(invocation, blend, spot);
            [1.0 - i - j, i, j][(4 + part - self.turns(fragments, invocation)) % 3]
        };
        const SPOTS: [Spot; 3] = [Spot::OwnSample, Spot::Center, Spot::Centroid];
        let number = match input {
            0..=2 => weight(Blend::Perspective, SPOTS[input]),
            4..=6 => weight(Blend::Linear, SPOTS[input - 4]),
            3 => {
                let [i, j] = fragments.barycentrics(invocation, Blend::Perspective, Spot::Center);
                [i, j, 1.0][part] / fragments.coordinates(invocation)[3]
            }
            7 => 0.0,
            8..=11 => fragments.coordinates(invocation)[input - 8],
            12 => {
                if fragments.primitive(invocation).front_facing {
                    1.0
                } else {
                    -1.0
                }
            }
            13 => {
                let layer = vertex_values(fragments, invocation, Varying::Layer, 0)[0];
                let [across, down] = fragments.primitive(invocation).is_coarse.map(u32::from);
                return across << 2
                    | down << 4
                    | (fragments.quad(invocation).sample & 15) << 8
                    | (layer & self.chip.pick([0x7ff, 0x1fff, 0x1fff])) << 16;
            }
            14 => return fragments.coverage(invocation),
            _ => {
                let [x, y] = fragments.pixel(invocation);
                return x & 0xffff | y << 16;
            }
        };
        number.to_bits()
    }
}
