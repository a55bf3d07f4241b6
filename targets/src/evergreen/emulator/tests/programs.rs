//! What LLVM's kernels do not reach.

use shoal_systems::reference::environment::{Effects, SampleRequest, Shape};

use super::super::decode::{AluClause, AluExtension, AluWords, ScratchRead, TextureFetch, VertexFetch, cf};
use super::assembler::*;
use super::words_of;

fn stored(steps: &[Step], push_constants: &[u32]) -> Vec<u32> {
    words_of(&compute(steps, push_constants).unwrap().memory.buffers[0])
}

fn color(effects: &Effects, pixel: usize) -> Vec<f32> {
    effects.invocations[pixel].outputs.values().map(|&bits| f32::from_bits(bits)).collect()
}

#[test]
fn floats_follow_the_chips_rules() {
    let (tiny, near_one) = (f32::from_bits(1), 1.0 + 1.0 / 8192.0);
    let sources = [X, Y, Z].map(|channel| at(128, channel));
    let two = |opcode| op2(opcode, at(2, X), [sources[0], sources[1]]);
    let three = |opcode| op3(opcode, at(2, X), sources);
    for (instruction, operands, expected) in [
        (two(ADD), [tiny, tiny, 0.0], 0.0),
        (two(MOV), [tiny, 0.0, 0.0], tiny),
        (two(1), [0.0, f32::INFINITY, 0.0], 0.0),
        (two(2), [0.0, f32::INFINITY, 0.0], f32::NAN),
        (two(2), [f32::MIN_POSITIVE, 0.5, 0.0], 0.0),
        (two(3), [1.0, f32::NAN, 0.0], f32::NAN),
        (two(5), [1.0, f32::NAN, 0.0], 1.0),
        (two(141), [0.25, 0.0, 0.0], 1.0),
        (AluWords { clamp: 1, ..two(MOV) }, [f32::NAN, 0.0, 0.0], 0.0),
        (three(MULADD_IEEE), [near_one, 2.0 - near_one, -1.0], 0.0),
        (three(7), [near_one, 2.0 - near_one, -1.0], -1.0 / 8192.0 / 8192.0),
    ] {
        let result =
            f32::from_bits(stored(&[alu(&[&[instruction]]), store(2)], &operands.map(f32::to_bits))[0]);
        assert!(
            result.to_bits() == expected.to_bits() || result.is_nan() && expected.is_nan(),
            "{instruction:?} gives {result}"
        );
    }
}

#[test]
fn else_break_and_continue_move_the_right_lanes() {
    let increment = |register, by| op2(ADD_INT, at(register, X), [at(register, X), by]);
    let steps = [
        alu(&[&[mov(at(2, X), ZERO)], &[mov(at(3, X), ZERO)]]),
        flow(cf::LOOP_START_DX10, 15, 0),
        alu(&[&[increment(3, ONE_INT)]]),
        branch_if_greater([at(3, X), at(0, X)]),
        flow(cf::JUMP, 6, 0),
        flow(cf::LOOP_BREAK, 14, 0),
        flow(cf::ELSE, 13, 1),
        branch_if_greater([at(128, X), at(3, X)]),
        flow(cf::JUMP, 11, 1),
        flow(cf::LOOP_CONTINUE, 14, 0),
        flow(cf::POP, 11, 1),
        alu(&[&[increment(2, at(3, X))]]),
        flow(cf::POP, 13, 1),
        alu(&[&[increment(2, at(128, Y))]]),
        flow(cf::LOOP_END, 2, 0),
        store(2),
    ];
    assert_eq!(stored(&steps, &[2, 100]), [0, 0, 102, 205]);
}

#[test]
fn an_atomic_returns_through_the_return_buffer() {
    let steps = [
        alu(&[
            &[
                op2(183, at(3, X), [MINUS_ONE_INT, 0]),
                masked(179, Y, [MINUS_ONE_INT, 0]),
                op3(16, at(3, Z), [233, at(128, X), 231]),
            ],
            &[mov(at(2, X), ONE_INT), op3(16, at(2, Y), [at(PV, Z), at(128, Y), at(PV, X)])],
            &[mov(at(3, X), at(2, Y))],
        ]),
        Step::Plain(rat(39, 0, 2, 1).bits()),
        flow(cf::WAIT_ACK, 0, 0),
        fetches(&[load(1, 4, 3)]),
        store(4),
    ];
    assert_eq!(stored(&steps, &[256, 64]), [10, 11, 12, 13]);
}

#[test]
fn scratch_keeps_each_lanes_own() {
    let read =
        ScratchRead { opcode: 2, element_size: 3, array_base: 1, destination: 2, ..ScratchRead::default() };
    assert_eq!(
        stored(&[scratch(1, 0), flow(cf::WAIT_ACK, 0, 0), fetches(&[read.bits()]), store(2)], &[]),
        [0, 1, 2, 3]
    );
}

#[test]
fn an_index_register_chooses_the_resource_and_an_extension_locks_more_constants() {
    let extension = AluExtension { opcode: cf::ALU_EXTENDED, mode3: 1, ..AluExtension::default() };
    let set_index =
        [bundle(&[masked(MOVA_INT, X, [at(288, X), 0])]), bundle(&[masked(89, X, [0, 0])])].concat();
    let size = VertexFetch { opcode: 14, index_mode: 2, destination: 2, ..VertexFetch::default() };
    let steps = [
        Step::Plain(extension.bits()),
        Step::Alu(AluClause { opcode: ALU, barrier: 1, ..AluClause::default() }, set_index),
        fetches(&[size.bits()]),
        store(2),
    ];
    assert_eq!(stored(&steps, &[0]), [16; 4]);
    assert!(compute(&steps, &[2]).unwrap_err().to_string().contains("is no buffer"));
}

fn interpolate() -> Step {
    let slots = |opcode, writers: [u32; 2]| {
        [X, Y, Z, W].map(|slot| {
            let sources = [at(0, 1 - slot % 2), 448];
            let words = if writers.contains(&slot) {
                op2(opcode, at(2, slot), sources)
            } else {
                masked(opcode, slot, sources)
            };
            AluWords { bank_swizzle: 5, ..words }
        })
    };
    alu(&[&slots(214, [X, Y]), &slots(215, [Z, W])])
}

#[test]
fn pixels_interpolate_and_a_killed_one_still_gives_derivatives() {
    let effects = fragment(&[interpolate(), export(cf::EXPORT_DONE, 0, 2)]).unwrap();
    assert_eq!([color(&effects, 1), color(&effects, 2)], [[4.0, 1.0, 2.0, 5.0], [2.0, 3.0, 2.0, 7.0]]);
    let kill = alu(&[&[masked(KILLGT, X, [at(1, X), HALF])]]);
    let effects =
        fragment(&[interpolate(), kill, fetches(&[texture(7, 3, 2).bits()]), export(cf::EXPORT_DONE, 0, 3)])
            .unwrap();
    assert_eq!(color(&effects, 0), [2.0, 0.0, 0.0, 2.0]);
    assert!(effects.invocations.iter().map(|pixel| pixel.discarded).eq([false, true, false, true]));
}

#[test]
fn a_cube_is_sampled_on_the_face_that_cube_finds() {
    let cube = [(X, Z, Y), (Y, Z, X), (Z, X, Z), (W, Y, Z)]
        .map(|(slot, a, b)| op2(192, at(3, slot), [at(128, a), at(128, b)]));
    let project = |channel, from| op3(MULADD_IEEE, at(4, channel), [at(3, from), 255, at(129, X)]);
    let steps = [
        alu(&[
            &cube,
            &[op2(RECIP_IEEE, at(5, X), [at(3, Z) | NEGATED, 0])],
            &[project(X, Y), project(Y, X), op2(ADD, at(4, Z), [at(3, W), at(129, Y)])],
        ]),
        fetches(&[TextureFetch { source_selects: 0o5210, ..texture(17, 2, 4) }.bits()]),
        store(2),
    ];
    let request = SampleRequest {
        image: IMAGE,
        sampler: IMAGE,
        coordinates: [0.75, 0.375, 0.0],
        face: 1,
        layer: 2,
        lod: 1.0,
        ..SampleRequest::default()
    };
    let constants = [-4.0, 1.0, 2.0, 0.0, 1.5, 16.0].map(f32::to_bits);
    assert_eq!(stored(&steps, &constants)[0], image(Shape::Cube).sample(&request)[0]);
}
