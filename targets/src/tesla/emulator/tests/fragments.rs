//! Fragment shaders on one quad.

use shoal_components::Scalar;
use shoal_systems::reference::environment::{
    Fragments, Image, Invocation, Launch, Plane, Primitive, Quad, SampleRequest, Shape, Slot, TexelFormat,
    TexelPlace, Varying, Work, procedural_fetch, procedural_sample,
};

use super::{assemble, run};
use crate::emulation::fault::{Error, FaultKind};
use crate::tesla::abi::{Fragment, Input, Interface, Interpolation, Program, ProgramType, Texture};

const PLANE: Image = Image {
    shape: Shape::Plane,
    arrayed: false,
    format: TexelFormat { kind: Scalar::Float, channels: 4 },
    size: [16, 8, 1],
    layers: 1,
    levels: 3,
    samples: 1,
    filter: procedural_sample,
    filter_error: 0.0,
    content: procedural_fetch,
};
const CUBES: Image = Image { shape: Shape::Cube, arrayed: true, layers: 4, ..PLANE };
/// Puts the pixel's centre in `$r0` and `$r1`.
const POSITION: &str = "interp $r0 v[0x0]; interp $r1 v[0x4]";

fn draw(image: Image, texts: &[&str]) -> Result<Vec<Invocation>, Error> {
    let varying = Varying::Location(0);
    let smooth = Input::Varying { varying, component: 0, interpolation: Interpolation::Perspective };
    let inputs = vec![Input::Position(0), Input::Position(1), Input::Position(3), smooth];
    let interface = Interface {
        program_type: ProgramType::Fragment(Fragment {
            inputs,
            discards: true,
            colors: 1,
            ..Fragment::default()
        }),
        registers: 8,
        textures: vec![Texture::Image(Slot::default())],
        samplers: vec![Slot::default()],
        ..Interface::default()
    };
    let primitive = Primitive {
        varyings: [(varying, [1f32, 9.0, 1.0].map(|value| [value.to_bits(); 4]))].into(),
        perspective: [Plane { per_x: 0.25, ..Plane::default() }, Plane::default()],
        clip_w: Plane { at_origin: 3.0, ..Plane::default() },
        front_facing: true,
        ..Primitive::default()
    };
    let quads = vec![Quad { coverage: [1, 1, 0, 1], ..Quad::default() }];
    let work = Work::Fragment(Fragments { primitives: vec![primitive], quads, ..Fragments::default() });
    let launch = Launch { work, images: [((0, 0), image)].into(), ..Launch::default() };
    Ok(run(&Program { interface, code: assemble(&[&texts.join(";"), "exit nop"].join(";")) }, &launch)?
        .invocations)
}

/// Of the bottom right pixel.
fn color(image: Image, texts: &[&str]) -> Vec<u32> {
    draw(image, texts).unwrap()[3].outputs.values().copied().collect()
}

#[test]
fn inputs_and_derivatives() {
    let text = "interp $r1 v[0x8]; short rcp f32 $r1 $r1; short interp $r1 v[0xc] $r1;
        quadop f32 sub subr sub subr $r2 dx $r1 $r1; interp $r0 flat v[0x3fc]";
    assert_eq!(color(PLANE, &[text]), [u32::MAX, 4f32.to_bits(), 2f32.to_bits()]);
}

#[test]
fn discarded_and_uncovered_pixels_still_give_derivatives() {
    let text =
        "cvt rzi u32 $c0 # f32 $r0; (e $c0) discard; texauto all $r0:$r1:$r2:$r3 $t0 $s0 $r0:$r1 0x1 0x2 0x0";
    let invocations = draw(PLANE, &[POSITION, text]).unwrap();
    assert!(invocations.iter().map(|invocation| invocation.discarded).eq([true, false, true, false]));
    let derivatives = Some([[1.0, 0.0, 0.0], [0.0, 1.0, 0.0]]);
    let request =
        SampleRequest { coordinates: [1.5, 1.5, 0.0], derivatives, offset: [1, 2, 0], ..Default::default() };
    assert_eq!(color(PLANE, &[POSITION, text]), PLANE.sample(&request));
}

#[test]
fn a_cube_array_takes_its_level_after_texprep() {
    let text = "mov b32 $r0 0xbf800000; mov b32 $r1 0x0; mov b32 $r2 0x3f000000; mov b32 $r3 0x2;
        texprep cube all $r0:$r1:$r2:# $t0 $s0 $r0:$r1:$r2:$r3; mov b32 $r3 0x3f800000;
        texlod all #:$r0:#:$r1 $t0 $s0 $r0:$r1:$r2:$r3 0x0 0x0 0x0";
    let request =
        SampleRequest { coordinates: [0.75, 0.5, 0.0], face: 1, layer: 2, lod: 1.0, ..Default::default() };
    let [_, green, _, alpha] = CUBES.sample(&request);
    assert_eq!(color(CUBES, &[text])[..2], [green, alpha]);
}

#[test]
fn sizes_and_samples() {
    assert_eq!(color(CUBES, &["mov b32 $r0 0x1; texsize all $r0:$r1:$r2:$r3 $t0 $s0 $r0"]), [8, 4, 4, 3]);
    let text = "mov b32 $r0 0x282; mov b32 $r1 0x7; texfetch all $r0:$r1:$r2:$r3 $t0 $s0 $r0:$r1 0x0 0x0 0x0";
    let place = TexelPlace { coordinates: [5, 3, 0], sample: 6, ..TexelPlace::default() };
    assert_eq!(color(Image { samples: 8, ..PLANE }, &[text]), PLANE.read(&place, &Default::default()));
}

#[test]
fn misuse_is_caught() {
    let level = "mov b32 $r2 $r0; texlod all $r0:$r1:$r2:$r3 $t0 $s0 $r0:$r1:$r2 0x0 0x0 0x0";
    let direction = "mov b32 $r2 $r0; texprep cube all $r0:$r1:$r2:# $t0 $s0 $r0:$r1:$r2:$r3";
    for (image, text, kind) in [
        (PLANE, level, FaultKind::IllegalInstruction),
        (CUBES, level, FaultKind::BadDescriptor),
        (CUBES, direction, FaultKind::IllegalInstruction),
        (PLANE, "interp $r0 flat v[0xc]", FaultKind::IllegalInstruction),
        (PLANE, "interp $r0 v[0x10]", FaultKind::BadAddress),
        (PLANE, "ld b32 $r1 g0[$r1]", FaultKind::IllegalInstruction),
        (PLANE, "mov b32 $r1 b32 s[0x14]", FaultKind::IllegalInstruction),
    ] {
        assert_eq!(draw(image, &[POSITION, text]).unwrap_err().fault_kind(), Some(kind), "{text}");
    }
}
