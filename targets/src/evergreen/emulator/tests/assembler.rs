//! Just enough to write small programs, right or wrong, and a launch for each stage.

use shoal_components::{Scalar, Stage};
use shoal_systems::reference::environment::{
    Effects, Fragments, Image, Launch, Plane, Primitive, Quad, Shape, Slot, TexelFormat, Varying, Work,
    procedural_fetch, procedural_sample,
};

use super::super::decode::{
    AluClause, AluSource, AluWords, Flow, Output, TextureFetch, ThreeSources, TwoSources, VertexFetch, cf,
};
use super::super::run;
use super::bytes_of;
use crate::emulation::fault::Error;
use crate::evergreen::abi::{FragmentInputs, Interface, Program, Resource};

pub const ALU: u32 = 8;
pub const ADD: u32 = 0;
pub const MOV: u32 = 25;
pub const KILLGT: u32 = 45;
pub const ADD_INT: u32 = 52;
pub const PRED_SETGT_INT: u32 = 67;
pub const RECIP_IEEE: u32 = 134;
pub const MOVA_INT: u32 = 204;
pub const MULADD_IEEE: u32 = 24;

pub const X: u32 = 0;
pub const Y: u32 = 1;
pub const Z: u32 = 2;
pub const W: u32 = 3;
pub const ZERO: u32 = 248;
pub const ONE_INT: u32 = 250;
pub const MINUS_ONE_INT: u32 = 251;
pub const HALF: u32 = 252;
pub const QUEUE_POP: u32 = 221;
pub const PV: u32 = 254;
pub const RELATIVE: u32 = 1 << 9;
pub const NEGATED: u32 = 1 << 12;
/// Selects each channel for itself.
pub const XYZW: u32 = 0o3210;
pub const IMAGE: Slot = Slot { set: 0, binding: 1, index: 0 };

/// A source, or a destination.
pub fn at(select: u32, channel: u32) -> u32 {
    AluSource { select, channel, ..AluSource::default() }.bits() as u32
}

fn instruction(operation: u128, destination: u32, sources: [u32; 2]) -> AluWords {
    let ([source0, source1], register, channel) = (sources, destination & 127, destination >> 10 & 3);
    let relative = (destination & RELATIVE != 0).into();
    AluWords {
        source0,
        source1,
        operation: operation as u32,
        register,
        channel,
        relative,
        ..AluWords::default()
    }
}

pub fn op2(opcode: u32, destination: u32, sources: [u32; 2]) -> AluWords {
    instruction(TwoSources { opcode, write: 1, ..TwoSources::default() }.bits(), destination, sources)
}

pub fn mov(destination: u32, source: u32) -> AluWords {
    op2(MOV, destination, [source, 0])
}

/// One that writes no register.
pub fn masked(opcode: u32, channel: u32, sources: [u32; 2]) -> AluWords {
    instruction(TwoSources { opcode, ..TwoSources::default() }.bits(), at(0, channel), sources)
}

pub fn op3(opcode: u32, destination: u32, [first, second, source2]: [u32; 3]) -> AluWords {
    instruction(ThreeSources { opcode, source2 }.bits(), destination, [first, second])
}

pub fn lds(operation: u32, sources: [u32; 3]) -> AluWords {
    op3(17, operation, sources)
}

/// Keeps the lanes in which the first source is the greater.
pub fn branch_if_greater(sources: [u32; 2]) -> Step {
    let controls = TwoSources { opcode: PRED_SETGT_INT, update_execute_mask: 1, ..TwoSources::default() };
    clause(cf::ALU_PUSH_BEFORE, bundle(&[instruction(controls.bits(), 0, sources)]))
}

#[derive(Clone)]
pub enum Step {
    Plain(u128),
    Alu(AluClause, Vec<u128>),
    Fetches(Flow, Vec<u128>),
}

pub fn bundle(slots: &[AluWords]) -> Vec<u128> {
    slots
        .iter()
        .zip(1..)
        .map(|(&alu, count)| AluWords { last: (count == slots.len()).into(), ..alu }.bits())
        .collect()
}

/// It locks the first line of the push constants.
pub fn clause(opcode: u32, slots: Vec<u128>) -> Step {
    Step::Alu(AluClause { opcode, mode0: 1, barrier: 1, ..AluClause::default() }, slots)
}

pub fn alu(bundles: &[&[AluWords]]) -> Step {
    clause(ALU, bundles.iter().flat_map(|slots| bundle(slots)).collect())
}

pub fn flow(opcode: u32, address: u32, pop_count: u32) -> Step {
    Step::Plain(Flow { opcode, address, pop_count, ..Flow::default() }.bits())
}

pub fn fetches(fetches: &[u128]) -> Step {
    Step::Fetches(Flow { opcode: cf::TC, barrier: 1, ..Flow::default() }, fetches.to_vec())
}

/// One float, from the address in x.
pub fn load(resource: u32, destination: u32, source: u32) -> u128 {
    let fetch = VertexFetch {
        fetch_type: 2,
        data_format: 0x0e,
        destination_selects: 0o7770,
        ..VertexFetch::default()
    };
    VertexFetch { resource, destination, source, ..fetch }.bits()
}

pub fn texture(opcode: u32, destination: u32, source: u32) -> TextureFetch {
    let fetch = TextureFetch { resource: 2, normalized: 15, source_selects: XYZW, ..TextureFetch::default() };
    TextureFetch { opcode, destination, source, destination_selects: XYZW, ..fetch }
}

pub fn rat(instruction: u32, id: u32, register: u32, index_register: u32) -> Output {
    let write = Output { opcode: cf::MEM_RAT, kind: 3, mark: 1, component_mask: 15, ..Output::default() };
    Output { array_base: instruction << 4 | id, register, index_register, ..write }
}

/// Stores a register's x at the lane's place in the buffer.
pub fn store(register: u32) -> Step {
    Step::Plain(rat(1, 0, register, 0).bits())
}

pub fn scratch(array_base: u32, register: u32) -> Step {
    Step::Plain(
        Output { opcode: cf::MEM_SCRATCH, kind: 2, element_size: 3, array_base, ..rat(0, 0, register, 0) }
            .bits(),
    )
}

pub fn export(opcode: u32, array_base: u32, register: u32) -> Step {
    Step::Plain(Output { opcode, array_base, register, array_size: XYZW, ..Output::default() }.bits())
}

/// Adds the end of the program.
fn assemble(steps: &[Step]) -> Vec<u32> {
    let first = (steps.len() + 1).next_multiple_of(2);
    let mut slots = vec![0; first];
    slots[steps.len()] = Flow { end_of_program: 1, ..Flow::default() }.bits();
    for (place, step) in steps.iter().enumerate() {
        slots.resize(slots.len().next_multiple_of(2), 0);
        let address = slots.len() as u32;
        slots[place] = match step {
            Step::Plain(bits) => *bits,
            Step::Alu(start, body) => {
                slots.extend(body);
                AluClause { address, count: body.len() as u32 - 1, ..*start }.bits()
            }
            Step::Fetches(start, body) => {
                slots.extend(body.iter().flat_map(|&fetch| [fetch, fetch >> 64]));
                Flow { address: address + start.address, count: body.len() as u32 - 1, ..*start }.bits()
            }
        };
    }
    slots.into_iter().flat_map(|slot| [slot as u32, (slot >> 32) as u32]).collect()
}

pub fn image(shape: Shape) -> Image {
    Image {
        shape,
        arrayed: true,
        format: TexelFormat { kind: Scalar::Float, channels: 4 },
        size: [8, 8, 1],
        layers: 3,
        levels: 2,
        samples: 1,
        filter: procedural_sample,
        filter_error: 0.0,
        content: procedural_fetch,
    }
}

fn run_steps(steps: &[Step], interface: Interface, mut launch: Launch) -> Result<Effects, Error> {
    let buffer = Resource::Buffer(Slot::default());
    let interface = Interface {
        registers: 8,
        stack_entries: 2,
        scratch_vectors: 2,
        constant_buffers: vec![Resource::Root],
        resources: vec![buffer, Resource::Returned(0), Resource::Image(IMAGE)],
        samplers: vec![IMAGE],
        rats: vec![buffer, Resource::Image(IMAGE)],
        ..interface
    };
    let memory = launch.memory.add(bytes_of(&[10, 20, 30, 40]));
    launch.buffers.insert(Slot::default(), memory);
    launch.images.insert((IMAGE.set, IMAGE.binding), image(Shape::Cube));
    run(&Program { interface, code: assemble(steps) }, &Launch { step_limit: Some(1000), ..launch })
}

/// Four lanes, on a buffer of 10, 20, 30 and 40.
pub fn compute(steps: &[Step], push_constants: &[u32]) -> Result<Effects, Error> {
    let interface = Interface { workgroup_size: [4, 1, 1], lds_bytes: 16, ..Interface::default() };
    run_steps(steps, interface, Launch { push_constants: bytes_of(push_constants), ..Launch::default() })
}

/// One quad, whose last pixel is a helper. I is x / 4, J is y / 4, and the position is in `R1`.
pub fn fragment(steps: &[Step]) -> Result<Effects, Error> {
    let interface = Interface {
        stage: Stage::Fragment,
        fragment_inputs: FragmentInputs { barycentrics: 2, position: Some(1), ..FragmentInputs::default() },
        varyings: vec![Varying::Location(0)],
        color_targets: 1,
        kills: true,
        ..Interface::default()
    };
    let vertices = [[1.0, 0.0, 2.0, 0.0], [9.0, 0.0, 2.0, 8.0], [1.0, 8.0, 2.0, 16.0]];
    let primitive = Primitive {
        varyings: [(Varying::Location(0), vertices.map(|vertex| vertex.map(f32::to_bits)))].into(),
        perspective: [Plane { per_x: 0.25, ..Plane::default() }, Plane { per_y: 0.25, ..Plane::default() }],
        ..Primitive::default()
    };
    let quads = vec![Quad { coverage: [1, 1, 1, 0], ..Quad::default() }];
    let work = Work::Fragment(Fragments { primitives: vec![primitive], quads, ..Fragments::default() });
    run_steps(steps, interface, Launch { work, ..Launch::default() })
}
