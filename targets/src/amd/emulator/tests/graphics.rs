//! Vertex and fragment launches, and images.

use shoal_components::Scalar;
use shoal_systems::reference::environment::*;

use super::super::FaultKind;
use super::*;

pub const IMAGE: Image = Image {
    shape: Shape::Plane,
    arrayed: true,
    format: TexelFormat { kind: Scalar::Float, channels: 4 },
    size: [16, 8, 1],
    layers: 3,
    levels: 4,
    samples: 1,
    filter: procedural_sample,
    filter_error: 0.0,
    content: procedural_fetch,
};

/// Two quads side by side, whose first pixel is a helper. Location 0 holds the pixel's x, and twice its y.
pub fn quads(image: Image) -> Launch {
    let along = |per_x, per_y| Plane { at_origin: 0.0, per_x, per_y };
    let vertices =
        [[0.0; 4], [1.0, 0.0, 0.0, 0.0], [0.0, 2.0, 0.0, 0.0]].map(|vertex| vertex.map(f32::to_bits));
    let primitive = Primitive {
        varyings: [(Varying::Location(0), vertices)].into(),
        perspective: [along(1.0, 0.0), along(0.0, 1.0)],
        ..Primitive::default()
    };
    let quads = [0, 2].map(|x| Quad { corner: [x, 0], coverage: [x, 1, 1, 1], ..Quad::default() }).into();
    let work = Work::Fragment(Fragments { primitives: vec![primitive], quads, ..Fragments::default() });
    Launch { images: [((0, 0), image)].into(), work, ..Launch::default() }
}

pub fn fragment_program(chip: Chip, code: Vec<u32>) -> Program {
    let mut program = program(chip, Stage::Fragment, &[DescriptorKind::CombinedImageSampler], code);
    let at_center = 2;
    program.interface = Interface {
        vgprs: 32,
        fragment_inputs: at_center,
        varyings: vec![Varying::Location(0)],
        ..program.interface
    };
    program
}

fn run_fragment(chip: Chip, code: Vec<u32>, image: Image, kills: bool) -> Result<Effects, Error> {
    let mut program = fragment_program(chip, code);
    program.interface.kills = kills;
    run(&program, &quads(image), UndefinedExports::Fault)
}

/// Leaves the image in `s[16:23]`, its sampler in `s[24:27]` and the covered pixels in `s[28:29]`.
const FRAGMENT_START: &str = "s_load_dwordx8 s[16:23], s[6:7], 0x0; s_load_dwordx4 s[24:27], s[6:7], 0x20;
    s_mov_b32 m0, s14; s_mov_b64 s[28:29], exec; s_waitcnt lgkmcnt(0);";
const INTERPOLATE: &str = "v_interp_p1_f32 v2, v0, attr0.x; v_interp_p2_f32 v2, v1, attr0.x;
    v_interp_p1_f32 v3, v0, attr0.y; v_interp_p2_f32 v3, v1, attr0.y;";
const WHOLE_QUADS: &str = "s_wqm_b64 exec, exec;";
const EXPORT_TEXEL: &str = "s_mov_b64 exec, s[28:29]; s_waitcnt vmcnt(0); exp mrt0 v8, v9, v10, v11 done vm";

fn fragment(body: &str, image: Image) -> Result<Effects, Error> {
    run_fragment(VEGA, assemble(VEGA, &format!("{FRAGMENT_START} {body}; s_endpgm")), image, false)
}

fn fault_kind(outcome: Result<Effects, Error>) -> Option<FaultKind> {
    outcome.err().map(|error| error.fault_kind().unwrap())
}

pub fn outputs(effects: &Effects, invocation: usize) -> Vec<u32> {
    effects.invocations[invocation].outputs.values().copied().collect()
}

/// What the second pixel asks for, with implicit derivatives.
pub fn second_pixel() -> SampleRequest {
    let derivatives = Some([[1.0, 0.0, 0.0], [0.0, 2.0, 0.0]]);
    SampleRequest { coordinates: [1.5, 1.0, 0.0], derivatives, ..SampleRequest::default() }
}

#[test]
fn a_fragment_shader_from_llvm_samples_what_it_asks_for() {
    [VEGA].into_iter().chain(RDNA).for_each(check_sampling);
}

fn check_sampling(chip: Chip) {
    let options = format!("-x ir -O2 -target amdgcn-amd-amdpal {}", clang_options(chip));
    let interpolate =
        if chip.is_rdna3() { include_str!("interpolate_rdna3.ll") } else { include_str!("interpolate.ll") };
    let source = [interpolate, include_str!("sampling.ll")].concat();
    let Some(object) = judge("clang-22", &options, source.as_bytes()) else { return };
    let effects = run_fragment(chip, decoder::text_section(&object), IMAGE, true).unwrap();
    let plain = SampleRequest { layer: 1, ..second_pixel() };
    let biased = SampleRequest {
        offset: [-1, 2, 0],
        lod: 0.5,
        reference: Some(0.25),
        layer: 2,
        min_lod: 1.5,
        ..plain
    };
    let graded = SampleRequest { derivatives: Some([[1.0, 2.0, 0.0], [3.0, 4.0, 0.0]]), ..plain };
    let gathered = SampleRequest { kind: SampleKind::Gather(1), derivatives: None, lod: 3.0, ..plain };
    let place = TexelPlace { coordinates: [5, 6, 0], layer: 2, level: 1, ..TexelPlace::default() };
    let loaded = IMAGE.read(&place, &WrittenTexels::default());
    assert_eq!(
        outputs(&effects, 1),
        [IMAGE.sample(&biased)[0], IMAGE.sample(&graded)[2], IMAGE.sample(&gathered)[3], loaded[3]]
    );
    let discarded: Vec<_> = (0..8).filter(|&invocation| effects.invocations[invocation].discarded).collect();
    assert_eq!(discarded, [0, 5, 7]);
    assert_eq!(
        fault_kind(run_fragment(chip, decoder::text_section(&object), IMAGE, false)),
        Some(FaultKind::BadExport)
    );
}

#[test]
fn derivatives_need_whole_quads() {
    let sample =
        format!("{INTERPOLATE} image_sample v[8:11], v[2:3], s[16:23], s[24:27] dmask:0xf; {EXPORT_TEXEL}");
    let effects = fragment(&format!("{WHOLE_QUADS} {sample}"), IMAGE).unwrap();
    assert_eq!(outputs(&effects, 1), IMAGE.sample(&second_pixel()));
    assert_eq!(fault_kind(fragment(&sample, IMAGE)), Some(FaultKind::UndefinedData));
}

#[test]
fn a_cube_takes_its_face_and_layer_from_one_register() {
    let cube = Image { shape: Shape::Cube, ..IMAGE };
    let sample = "v_mov_b32 v4, 0x41a80000; image_sample_lz v[8:11], v[2:4], s[16:23], s[24:27] dmask:0xf da";
    let effects = fragment(&format!("{INTERPOLATE} {sample}; {EXPORT_TEXEL}"), cube).unwrap();
    let request =
        SampleRequest { coordinates: [0.5, 0.0, 0.0], face: 5, layer: 2, ..SampleRequest::default() };
    assert_eq!(outputs(&effects, 1), cube.sample(&request));
    let size =
        format!("v_mov_b32 v4, 1; image_get_resinfo v[8:11], v4, s[16:23] dmask:0xf da; {EXPORT_TEXEL}");
    assert_eq!(outputs(&fragment(&size, cube).unwrap(), 1), [8, 4, 18, 4]);
}

#[test]
fn writes_from_helpers_show() {
    let image = Image { format: TexelFormat { kind: Scalar::Unsigned, channels: 1 }, ..IMAGE };
    let count =
        "v_mov_b32 v2, 0; v_mov_b32 v3, 0; v_mov_b32 v4, 1; image_store v2, v[2:3], s[16:23] dmask:0x1 unorm;
        image_atomic_add v4, v[2:3], s[16:23] dmask:0x1 unorm; exp null off, off, off, off done vm";
    for (start, lanes) in [("", 7), (WHOLE_QUADS, 8)] {
        let texels = fragment(&format!("{start} {count}"), image).unwrap().texels;
        assert_eq!(texels, [(TexelPlace::default(), [lanes, 0, 0, 1])].into());
    }
}

#[test]
fn fragment_shaders_keep_the_rules_of_exports_and_interpolation() {
    use FaultKind::*;
    let done = "exp mrt0 v0, v1, off, off done vm";
    let cases = [
        (done.into(), None),
        ("exp mrt0 v0, v1, off, off vm".into(), Some(BadExport)),
        ("exp mrt0 v0, v1, off, off done".into(), Some(BadExport)),
        ("exp pos0 v2, v3, v4, v5 done".into(), Some(BadExport)),
        (format!("{done}; exp null off, off, off, off done vm"), Some(BadExport)),
        (format!("{done}; v_mov_b32 v1, 0"), Some(MissingWait)),
        (format!("{done}; {WHOLE_QUADS}"), Some(MissingWait)),
        (format!("{done}; s_waitcnt expcnt(0); v_mov_b32 v1, 0; {WHOLE_QUADS}"), None),
        (format!("s_mov_b32 m0, s14; {INTERPOLATE} {done}"), Some(MissingWaitState)),
        (format!("s_mov_b32 m0, 0; s_nop 0; {INTERPOLATE} {done}"), Some(IllegalInstruction)),
        (format!("image_sample v[8:11], v[0:1], s[16:23], s[16:19] dmask:0xf; {done}"), Some(BadDescriptor)),
    ];
    for (listing, expected) in cases {
        assert_eq!(fault_kind(fragment(&listing, IMAGE)), expected, "{listing}");
    }
}

#[test]
fn a_vertex_shader_fetches_and_exports() {
    let listing = "s_load_dwordx4 s[20:23], s[4:5], 0x2b0; v_add_u32 v0, s14, v0; v_add_u32 v1, s15, v1; s_waitcnt lgkmcnt(0);
        tbuffer_load_format_xyzw v[2:5], v0, s[20:23], 0 format:[BUF_DATA_FORMAT_8_8_8_8,BUF_NUM_FORMAT_UINT] idxen;
        s_waitcnt vmcnt(0); exp pos0 v2, v3, v4, v5; exp pos1 v0, off, v1, off; exp pos2 v2, v3, off, off done;
        exp param0 off, v1, v9, off; exp param1 v2, off, off, off; exp param2 v3, off, off, off; s_endpgm";
    let mut program = program(VEGA, Stage::Vertex, &[], assemble(VEGA, listing));
    program.interface = Interface {
        varyings: vec![Varying::Location(7), Varying::clip_distance(0), Varying::cull_distance(0)],
        clip_distances: 1,
        cull_distances: 1,
        ..program.interface
    };
    let buffers = [(1, VertexBuffer { buffer: BufferId(0), stride: 4 })].into();
    let vertices = Vertices {
        vertex_count: 50,
        instance_count: 2,
        base_vertex: 3,
        base_instance: 10,
        buffers,
        ..Vertices::default()
    };
    let elements: Vec<u32> = (0..53).map(|index| 0x0403_0200 | index).collect();
    let launch = launch_with(&[&elements], Work::Vertex(vertices));
    let effects = run(&program, &launch, UndefinedExports::Omit).unwrap();
    let position = (0..4).map(Output::Position).zip([23, 2, 3, 4]);
    let others = [
        (Output::Location { location: 7, component: 1 }, 11),
        (Output::PointSize, 23),
        (Output::Layer, 11),
        (Output::ViewportIndex, 0),
        (Output::ClipDistance(0), 23),
        (Output::CullDistance(0), 2),
    ];
    assert_eq!(effects.invocations[70].outputs, position.chain(others).collect());
    assert_eq!(fault_kind(run(&program, &launch, UndefinedExports::Fault)), Some(FaultKind::UndefinedData));
    program.interface.varyings[2] = Varying::Location(8);
    assert_eq!(fault_kind(run(&program, &launch, UndefinedExports::Omit)), Some(FaultKind::BadExport));
}
