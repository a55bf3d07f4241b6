//! Primitive shaders, and what RDNA changed for fragments and images.

use shoal_systems::reference::environment::{
    Image, Output, SampleRequest, Shape, Varying, VertexBuffer, Vertices,
};

use super::FaultKind::{
    BadDescriptor, BadExport, IllegalInstruction, MissingWait, UndefinedControl, UndefinedData,
};
use super::graphics::{IMAGE, fragment_program, outputs, quads, second_pixel};
use super::{
    BufferId, Chip, Effects, Error, FaultKind, RDNA, RDNA2_32, RDNA2_64, RDNA3_32, RDNA3_64, Stage,
    UndefinedExports, VEGA, Work, assemble, bits, check_remedies, launch_with, program, run,
};

const REQUEST_SPACE: &str = "s_and_b32 s0, s3, 0xf000000; s_cbranch_scc1 7; s_bfe_u32 s0, s2, 0x90016;
    s_lshl_b32 s0, s0, 12; s_bfe_u32 s1, s2, 0x9000c; s_or_b32 m0, s0, s1; s_sendmsg sendmsg(MSG_GS_ALLOC_REQ);";
const EXPORT_PRIMITIVES: &str = "s_lshl_b32 s0, s3, 8; s_bfe_u64 exec, -1, s0; s_cbranch_execz 2;
    exp prim v0, off, off, off done; s_waitcnt expcnt(0);";
/// Ends a wave without vertices, and leaves the fetched word in `v2`, the instance in `v3` and the vertex in `v4`.
const FETCH: &str = "s_pack_ll_b32_b16 s6, 0, s3; s_bfe_u64 exec, -1, s6; s_cbranch_execnz 1; s_endpgm;
    s_load_dwordx4 s[24:27], s[12:13], 0x2b0; v_add_nc_u32 v4, s22, v5; v_add_nc_u32 v3, s23, v8; s_waitcnt lgkmcnt(0);
    tbuffer_load_format_x v2, v4, s[24:27], 0 format:[BUF_FMT_32_UINT] idxen; s_waitcnt vmcnt(0);";
const WHOLE_GROUPS: &str =
    "s_add_u32 s0, s3, 7; s_and_b32 s0, s0, -8; s_pack_ll_b32_b16 s0, 0, s0; s_bfe_u64 exec, -1, s0;";
const RING_STORE: &str = "buffer_store_b128 v[2:5], v1, s[8:11], s5 idxen offset:16;";
const STORE_WAIT: &str = "s_waitcnt_vscnt null, 0;";
const EXPORT_POSITION: &str = "exp pos0 v2, v3, v4, v4 done;";

/// Exports as ACO does. The second parameter is the one that is written.
fn primitive_shader(chip: Chip) -> String {
    if !chip.is_rdna3() {
        return [
            REQUEST_SPACE,
            EXPORT_PRIMITIVES,
            FETCH,
            EXPORT_POSITION,
            "exp param1 v2, v3, off, off; s_endpgm",
        ]
        .concat();
    }
    let thread = format!(
        "s_bfe_u32 s0, s3, 0x40018; s_mul_i32 s0, s0, {}; v_mbcnt_lo_u32_b32 v1, -1, s0; v_mbcnt_hi_u32_b32 v1, -1, v1;
        s_lshl_b32 s5, s5, 9;",
        chip.lanes
    );
    let position = format!("s_bfe_u64 exec, -1, s6; {EXPORT_POSITION}");
    [EXPORT_PRIMITIVES, FETCH, WHOLE_GROUPS, &thread, RING_STORE, STORE_WAIT, &position, "s_endpgm"].concat()
}

fn draw(chip: Chip, listing: &str) -> Result<Effects, Error> {
    let mut program = program(chip, Stage::Vertex, &[], assemble(chip, listing));
    program.interface.varyings = vec![Varying::Location(2), Varying::Location(7)];
    let buffers = [(1, VertexBuffer { buffer: BufferId(0), stride: 4 })].into();
    let vertices = Vertices {
        vertex_count: 75,
        instance_count: 3,
        base_vertex: 3,
        base_instance: 10,
        buffers,
        ..Vertices::default()
    };
    let elements: Vec<u32> = (1000..1078).collect();
    run(&program, &launch_with(&[&elements], Work::Vertex(vertices)), UndefinedExports::Fault)
}

#[test]
fn a_primitive_shader_passes_its_vertices_on() {
    for chip in RDNA {
        let effects = draw(chip, &primitive_shader(chip)).unwrap_or_else(|error| panic!("{chip:?}: {error}"));
        assert_eq!(effects.invocations.len(), 225);
        for (invocation, number) in effects.invocations.iter().zip(0..) {
            let (vertex, instance) = (3 + number % 75, 10 + number / 75);
            let at = |component| Output::Location { location: 7, component };
            let wanted = [Output::Position(0), Output::Position(1), Output::Position(3), at(0), at(1)];
            assert_eq!(
                wanted.map(|output| invocation.outputs[&output]),
                [1000 + vertex, instance, vertex, 1000 + vertex, instance]
            );
        }
    }
}

/// Each case replaces a piece of the right shader, and gives the fault and a word of its cause.
fn check_spoilt(chip: Chip, cases: &[(&str, &str, FaultKind, &str)]) {
    for &(right, wrong, kind, cause) in cases {
        let listing = primitive_shader(chip).replace(right, "?");
        check_remedies(kind, cause, &[(&listing, wrong, right)], |listing| draw(chip, listing).err());
    }
}

#[test]
fn a_primitive_shader_keeps_its_duties() {
    let (primitive_lanes, send) =
        ("s_lshl_b32 s0, s3, 8; s_bfe_u64 exec, -1, s0;", "exp prim v0, off, off, off done;");
    for chip in RDNA {
        #[rustfmt::skip]
        check_spoilt(chip, &[
            (EXPORT_PRIMITIVES, "", BadExport, "not exported its primitives"),
            (primitive_lanes, "", UndefinedControl, "never written"),
            (primitive_lanes, "s_pack_ll_b32_b16 s0, 0, s3; s_bfe_u64 exec, -1, s0;", BadExport, "is due from"),
            ("s_cbranch_execz 2;", "", BadExport, "without lanes"),
            (send, "exp prim v5, off, off, off done;", BadExport, "what v0 held"),
            (send, "exp prim v0, off, off, off;", BadExport, "needs done"),
            (EXPORT_POSITION, &format!("s_mov_b64 exec, -1; {EXPORT_POSITION}"), BadExport, "is due from"),
            (EXPORT_POSITION, "", BadExport, "done"),
            ("s_waitcnt expcnt(0);", "", MissingWait, "expcnt"),
        ]);
    }
    #[rustfmt::skip]
    check_spoilt(RDNA2_64, &[
        (REQUEST_SPACE, "", BadExport, "must come before"),
        ("s_cbranch_scc1 7;", "", BadExport, "only the first wave"),
        ("s_or_b32 m0, s0, s1;", "s_mov_b32 m0, s1;", BadExport, "in m0"),
    ]);
    let store = "s_mov_b64 s[28:29], s[24:25]; v_mov_b32 v1, 0; global_store_b32 v1, v1, s[28:29];";
    #[rustfmt::skip]
    check_spoilt(RDNA3_32, &[
        (EXPORT_PRIMITIVES, &[REQUEST_SPACE, EXPORT_PRIMITIVES].concat(), BadExport, "only the first wave"),
        (STORE_WAIT, "s_waitcnt vmcnt(0);", MissingWait, "attribute ring"),
        (STORE_WAIT, &format!("{STORE_WAIT} s_and_b32 s25, s25, 0xffff; {store}"), MissingWait, "vscnt"),
        (WHOLE_GROUPS, "", BadExport, "8 lanes"),
        (RING_STORE, "buffer_store_b64 v[2:3], v1, s[8:11], s5 idxen offset:16;", BadExport, "four words"),
        (EXPORT_POSITION, &[EXPORT_POSITION, RING_STORE].concat(), BadExport, "after the last position"),
        ("s_lshl_b32 s5, s5, 9;", "", FaultKind::BadAddress, "outside"),
    ]);
}

/// Leaves the image in `s[16:23]`, its sampler in `s[24:27]` and the covered pixels in `s28`.
const FRAGMENT_START: &str = "s_load_dwordx8 s[16:23], s[6:7], 0x0; s_load_dwordx4 s[24:27], s[6:7], 0x20;
    s_mov_b32 m0, s14; s_mov_b32 s28, exec_lo; s_waitcnt lgkmcnt(0);";
const NO_COLOR: &str = "exp mrt0 off, off, off, off done";

fn shade(chip: Chip, body: &str, image: Image, color_formats: u32) -> Result<Effects, Error> {
    let mut program = fragment_program(chip, assemble(chip, &format!("{FRAGMENT_START} {body}; s_endpgm")));
    program.interface.color_formats = color_formats;
    run(&program, &quads(image), UndefinedExports::Fault)
}

fn check_fragments(chip: Chip, kind: FaultKind, cases: &[(&str, &str, &str)]) {
    check_remedies(kind, "", cases, |body| shade(chip, body, IMAGE, 0).err());
}

#[test]
fn parameters_are_differences_from_the_first_vertex() {
    let moves = "v_interp_mov_f32 v2, p0, attr0.y; v_interp_mov_f32 v3, p10, attr0.x; v_interp_mov_f32 v4, p20, attr0.y;
        exp mrt0 v2, v3, v4, off done vm";
    let loads = "lds_param_load v5, attr0.x wait_vdst:15; lds_param_load v6, attr0.y wait_vdst:15; s_waitcnt expcnt(0);
        v_mov_b32_dpp v2, v6 quad_perm:[0,0,0,0] fi:1; v_mov_b32_dpp v3, v5 quad_perm:[1,1,1,1] fi:1;
        v_mov_b32_dpp v4, v6 quad_perm:[2,2,2,2] fi:1; exp mrt0 v2, v3, v4, off done";
    for (chip, body) in [(RDNA2_32, moves), (RDNA3_64, loads)] {
        assert_eq!(outputs(&shade(chip, body, IMAGE, 0).unwrap(), 1), [0.0, 1.0, 2.0].map(bits));
    }
}

#[test]
fn rdna3_fragments_keep_the_rules() {
    let loads = "lds_param_load v5, attr0.x wait_vdst:15; lds_param_load v6, attr0.y wait_vdst:15";
    let interpolate = |allowed: u32| format!("v_interp_p10_f32 v2, v5, v0, v5 wait_exp:{allowed}");
    check_fragments(
        RDNA3_32,
        MissingWait,
        &[(&format!("{loads}; ?; {NO_COLOR}"), &interpolate(2), &interpolate(1))],
    );
    check_fragments(
        RDNA3_32,
        IllegalInstruction,
        &[(&format!("?; {loads}; {NO_COLOR}"), "s_mov_b32 m0, 0", "")],
    );
    let copied = format!(
        "?; {loads}; s_waitcnt expcnt(0); v_mov_b32 v5, v6; s_mov_b32 exec_lo, s28; {}; exp mrt0 v2, off, off, off done",
        interpolate(7)
    );
    let copied = copied.replace("lds_param_load v5, attr0.x wait_vdst:15;", "");
    check_fragments(RDNA3_32, UndefinedData, &[(&copied, "", "s_wqm_b32 exec_lo, exec_lo")]);
    let (depth, color) = ("exp mrtz v0, off, off, off", "exp mrt1 v0, off, off, off");
    let (even, odd) = ("exp dual_src_blend0 v0, off, off, off", "exp dual_src_blend1 v0, off, off, off done");
    #[rustfmt::skip]
    check_fragments(RDNA3_32, BadExport, &[
        ("?", "", NO_COLOR),
        (&format!("?; {NO_COLOR}"), &format!("{color}; {depth}"), &format!("{depth}; {color}")),
        (&format!("{color}; s_waitcnt expcnt(0); ?; {NO_COLOR}"), "s_wqm_b32 exec_lo, exec_lo", ""),
        (&format!("?; {odd}"), "", even),
        (&format!("{even}; ?"), NO_COLOR, odd),
    ]);
    check_fragments(RDNA2_32, BadExport, &[("?", "", "exp null off, off, off, off done vm")]);
}

#[test]
fn dual_source_colors_travel_in_pairs_of_lanes() {
    // The two colours are 100 and 200 more than the lane number.
    let body = "s_wqm_b32 exec_lo, exec_lo; v_mbcnt_lo_u32_b32 v2, -1, 0; v_add_nc_u32 v3, 200, v2; v_add_nc_u32 v2, 100, v2;
        s_mov_b32 vcc_lo, 0x55555555; v_cndmask_b32_dpp v4, v3, v2, vcc_lo row_xmask:1;
        s_not_b32 vcc_lo, vcc_lo; v_cndmask_b32_dpp v5, v2, v3, vcc_lo row_xmask:1; s_mov_b32 exec_lo, s28;
        exp dual_src_blend0 v4, off, off, off; exp dual_src_blend1 v5, off, off, off done";
    let effects = shade(RDNA3_32, body, IMAGE, 0).unwrap();
    (1..8).for_each(|lane| assert_eq!(outputs(&effects, lane as usize), [100 + lane, 200 + lane]));
}

#[test]
fn colors_are_widened_by_their_format() {
    let (start, fp16) = ("v_mov_b32 v2, 0xc0003c00; v_mov_b32 v3, 0xffff0000", 4);
    for chip in [VEGA, RDNA2_64, RDNA3_32] {
        let (packed, plain) = match chip.is_rdna3() {
            true => ("exp mrt1 v2, v3, off, off done", "exp mrt1 v2, v3, v2, v2 done"),
            false => ("exp mrt1 v2, v2, v3, v3 done compr vm", "exp mrt1 v2, v3, v2, v2 done vm"),
        };
        let colors = |export: &str, format: u32| {
            shade(chip, &format!("{start}; {export}"), IMAGE, format << 4).map(|effects| outputs(&effects, 1))
        };
        assert_eq!(colors(packed, fp16).unwrap()[..3], [1.0, -2.0, 0.0].map(bits));
        assert_eq!(colors(packed, 5).unwrap()[2..], [0.0, 1.0].map(bits));
        assert_eq!(colors(packed, 6).unwrap()[1], bits(-16384.0 / 32767.0));
        assert_eq!(colors(packed, 7), Ok(vec![0x3c00, 0xc000, 0, 0xffff]));
        assert_eq!(colors(packed, 8), Ok(vec![0x3c00, 0xffff_c000, 0, u32::MAX]));
        assert_eq!(colors(plain, 1), Ok(vec![0xc000_3c00]));
        assert_eq!(
            colors(plain, 3),
            Ok(vec![0xc000_3c00, if chip.is_rdna() { 0xffff_0000 } else { 0xc000_3c00 }])
        );
        assert_eq!(colors(plain, fp16).unwrap_err().fault_kind(), Some(BadExport));
        assert_eq!(colors(packed, 0).is_err(), !chip.is_rdna3());
    }
}

#[test]
fn images_go_by_their_dimension() {
    let sample = |addresses: &str, dimension: &str| {
        format!(
            "image_sample_lz v[8:11], {addresses}, s[16:23], s[24:27] dmask:0xf dim:SQ_RSRC_IMG_{dimension}"
        )
    };
    let request = SampleRequest { derivatives: None, ..second_pixel() };
    for chip in [RDNA2_64, RDNA3_32] {
        let end = format!(
            "s_waitcnt vmcnt(0); exp mrt0 v8, v9, v10, v11 done{}",
            if chip.is_rdna3() { "" } else { " vm" }
        );
        let texel = |image, instruction: &str| {
            let start =
                "v_mov_b32 v2, 0x3fc00000; v_mov_b32 v4, 1.0; v_mov_b32 v6, 0x41a80000; v_mov_b32 v7, 1";
            outputs(&shade(chip, &format!("{start}; {instruction}; {end}"), image, 0).unwrap(), 1)
        };
        let (line, cube) =
            (Image { shape: Shape::Line, size: [16, 1, 1], ..IMAGE }, Image { shape: Shape::Cube, ..IMAGE });
        assert_eq!(
            texel(line, &sample("[v2, v4]", "1D_ARRAY")),
            line.sample(&SampleRequest { layer: 1, ..request })
        );
        let on_face = SampleRequest { coordinates: [0.5, 0.0, 0.0], face: 5, layer: 2, ..request };
        assert_eq!(texel(cube, &sample("[v2, v4, v6]", "CUBE")), cube.sample(&on_face));
        let size = texel(line, "image_get_resinfo v[8:11], v7, s[16:23] dmask:0xf dim:SQ_RSRC_IMG_1D_ARRAY");
        assert_eq!([size[0], size[1], size[3]], [8, 3, 4]);
        let plane = sample("v[0:1]", "2D");
        check_fragments(chip, BadDescriptor, &[(&format!("?; {end}"), &sample("v0", "1D"), &plane)]);
        let load = "image_load v[8:11], v[0:1], s[16:23] dmask:0xf dim:SQ_RSRC_IMG_2D";
        check_fragments(chip, MissingWait, &[(&format!("{plane}; ?; {end}"), load, &plane)]);
    }
}
