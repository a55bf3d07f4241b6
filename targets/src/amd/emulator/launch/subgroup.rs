//! Runs a vertex shader as RDNA does: in subgroups of a primitive shader in pass-through mode.

use shoal_systems::reference::environment::{Invocation, Varying, Vertices};

use super::super::access::BufferDescriptor;
use super::super::bits::{lanes, low_mask};
use super::super::export::{Exported, Target};
use super::super::fault::{Checked, Error};
use super::super::memory::Memory;
use super::super::primitive_shader::Duties;
use super::super::wave::{Register, Wave};
use super::graphics::Draw;
use super::{Launcher, require, scratch_offset};

const SUBGROUP_INFO: u16 = 2;
const WAVE_INFO: u16 = 3;
/// The scratch wave offset on RDNA2, and the attribute ring offset on RDNA3. So with the descriptor.
const OFFSET: u16 = 5;
const DESCRIPTOR: u16 = 8;
const ROOT_TABLE: u16 = 12;
const SET_ADDRESSES: u16 = 14;
const BASE_VERTEX: u16 = 22;
const BASE_INSTANCE: u16 = 23;
const PRIMITIVE: usize = 0;
const VERTEX_NUMBER: usize = 5;
const INSTANCE_NUMBER: usize = 8;

const VERTEX_WAVES: usize = 2;
const MAX_PARAMETERS: usize = 32;
/// Fills the fields that hold ids, so that a shader must mask them.
const SOME_ID: u32 = 0xa5;
/// In units of 512 bytes. Not zero, so that code which forgets it faults.
const RING_OFFSET: u32 = 0x1234;

struct Subgroup {
    first_invocation: usize,
    vertices: u32,
    primitives: u32,
    lanes: u32,
}

impl Subgroup {
    fn waves(&self) -> u32 {
        self.vertices.max(self.primitives).div_ceil(self.lanes)
    }

    /// How many of `total` threads fall to a wave.
    fn share(&self, total: u32, wave: u32) -> u32 {
        total.saturating_sub(wave * self.lanes).min(self.lanes)
    }

    fn primitive(&self, thread: u32) -> u32 {
        (0..3).map(|corner| ((thread + corner) % self.vertices) << (10 * corner)).sum()
    }
}

impl Draw<'_> {
    pub(super) fn subgroups(
        &self,
        launcher: &mut Launcher,
        vertices: &Vertices,
    ) -> Result<Vec<Invocation>, Error> {
        let (lanes, parameters) = (self.chip.lanes, self.interface.varyings.len());
        require(parameters <= MAX_PARAMETERS, || {
            format!("{parameters} parameters are more than a vertex has")
        })?;
        let ring_address = launcher.machine.memory.reserve();
        let ring = BufferDescriptor::attribute_ring(ring_address, parameters as u32);
        let mut invocations = vec![Invocation::default(); vertices.invocation_count()];
        let size = VERTEX_WAVES * lanes as usize;
        for (number, invocations) in invocations.chunks_mut(size).enumerate() {
            let count = invocations.len() as u32;
            // Every other subgroup ends in a wave without vertices, and the rest have lanes without a primitive.
            let has_more_primitives = (number as u32 ^ vertices.base_vertex) & 1 == 0;
            let primitives =
                if has_more_primitives { count.next_multiple_of(lanes) + 5 } else { count.div_ceil(3) };
            let subgroup = Subgroup { first_invocation: number * size, vertices: count, primitives, lanes };
            if self.chip.is_rdna3() {
                let bytes = ring.bytes_for(count.into()) as usize;
                launcher.machine.memory.map_temporary(ring_address + u64::from(RING_OFFSET << 9), bytes);
            }
            let start = |number| self.start_wave(launcher, vertices, &subgroup, ring, number);
            let mut waves: Vec<_> = (0..subgroup.waves()).map(start).collect();
            launcher.machine.run(&mut waves)?;
            for ((wave, invocations), number) in
                waves.iter_mut().zip(invocations.chunks_mut(lanes as usize)).zip(0..)
            {
                let (present, machine) = (low_mask(invocations.len() as u32), &launcher.machine);
                if self.chip.is_rdna3() {
                    let read = self.read_ring(wave, number * lanes, present, ring, &machine.memory);
                    read.map_err(|cause| machine.fault(wave.pc - 1, cause))?;
                }
                self.collect(wave, present, invocations).map_err(|(pc, cause)| machine.fault(pc, cause))?;
            }
        }
        Ok(invocations)
    }

    fn start_wave(
        &self,
        launcher: &mut Launcher,
        vertices: &Vertices,
        subgroup: &Subgroup,
        ring: BufferDescriptor,
        number: u32,
    ) -> Wave {
        let mut wave = launcher.new_wave(number, None);
        let [vertex_count, primitive_count] =
            [subgroup.vertices, subgroup.primitives].map(|total| subgroup.share(total, number));
        let (offset, descriptor, wave_id) = match self.chip.is_rdna3() {
            true => (RING_OFFSET, ring.words(self.chip), 0),
            false => (scratch_offset(number), launcher.scratch_descriptor(), SOME_ID),
        };
        wave.preload(SUBGROUP_INFO, &[SOME_ID | subgroup.vertices << 12 | subgroup.primitives << 22]);
        wave.preload(
            WAVE_INFO,
            &[vertex_count | primitive_count << 8 | wave_id << 16 | number << 24 | subgroup.waves() << 28],
        );
        wave.preload(OFFSET, &[offset]);
        wave.preload(DESCRIPTOR, &descriptor);
        wave.preload_pair(ROOT_TABLE, self.tables.root);
        self.preload_sets(&mut wave, SET_ADDRESSES);
        wave.preload(BASE_VERTEX, &[vertices.base_vertex]);
        wave.preload(BASE_INSTANCE, &[vertices.base_instance]);

        let (vertex_lanes, primitive_lanes) = (low_mask(vertex_count), low_mask(primitive_count));
        let first_thread = number * subgroup.lanes;
        let numbers = |lane| vertices.numbers(subgroup.first_invocation + first_thread as usize + lane);
        let mut primitives = Register::NEVER_WRITTEN;
        primitives.fill(primitive_lanes, |lane| subgroup.primitive(first_thread + lane as u32));
        wave.preload_vector(PRIMITIVE, primitive_lanes, |lane| primitives.values[lane]);
        wave.preload_vector(VERTEX_NUMBER, vertex_lanes, |lane| numbers(lane).0);
        wave.preload_vector(INSTANCE_NUMBER, vertex_lanes, |lane| numbers(lane).1);

        let must_request = number == 0 && !self.chip.is_rdna3();
        wave.exports.duties = Some(Box::new(Duties {
            vertex_lanes,
            primitive_lanes,
            primitives,
            space_to_request: must_request.then_some(subgroup.vertices | subgroup.primitives << 12),
            exports_parameters: !self.chip.is_rdna3() && !self.interface.varyings.is_empty(),
        }));
        wave
    }

    /// Adds what the wave stored in the attribute ring to its exports.
    fn read_ring(
        &self,
        wave: &mut Wave,
        first_thread: u32,
        present: u64,
        ring: BufferDescriptor,
        memory: &Memory,
    ) -> Checked {
        for (&varying, number) in self.interface.varyings.iter().zip(0..) {
            let mut channels: [Option<Register>; 4] = Default::default();
            for (register, channel) in
                channels.iter_mut().zip(0..).filter(|&(_, channel)| self.is_used(varying, channel))
            {
                let mut stored = Register::NEVER_WRITTEN;
                for lane in lanes(present) {
                    let (index, offset) = (first_thread + lane as u32, u64::from(16 * number + 4 * channel));
                    stored.set(
                        lane,
                        ring.locate(lane, Some(index), offset, RING_OFFSET << 9, 4)?.read(memory)?,
                    );
                }
                *register = Some(stored);
            }
            let exported = Exported { pc: wave.pc - 1, lanes: present, is_compressed: false, channels };
            wave.exports.sent.insert(Target::Parameter(number), exported);
        }
        Ok(())
    }

    /// A vector of distances may end in anything.
    fn is_used(&self, varying: Varying, channel: u32) -> bool {
        let Varying::Distances(first) = varying else { return true };
        match first.checked_sub(Varying::FIRST_CULL_DISTANCE) {
            None => first + channel < self.interface.clip_distances,
            Some(first) => first + channel < self.interface.cull_distances,
        }
    }
}
