//! How a stage meets the hardware around it: each test states Vulkan's answer, for the interpreter and for AMD's chips.

use shoal_components::FailureKind;
use shoal_components::job::{Job, ModuleOptions};
use shoal_components::pipeline_state::{PipelineState, VertexAttribute};
use shoal_properties::route::Route;
use shoal_properties::{text_job, to_bytes, to_words};
use shoal_systems::reference::environment::{
    Fragments, Image, Launch, Output, Primitive, Quad, Shape, Slot, TexelFormat, Varying, VertexBuffer,
    Vertices, Work, procedural_sample,
};
use shoal_targets::Target;
use shoal_targets::amd::object;

const ROUTES: [Route; 4] =
    [Route::IR, Route::GFX900, Route::to(Target::GFX1030, None), Route::to(Target::GFX1100, None)];
const FIRST: Output = Output::Location { location: 0, component: 0 };

/// Its body ends by defining the word `%result`, which goes to location 0.
fn job(head: &str, body: &str, state: PipelineState) -> Job {
    let text = format!(
        "shoal-ir 1 {head}\n%out: ptr<Output, u32> = variable !location(0)
         function @main {{\n{body}\nstore %out, %result\nreturn\n}}\n"
    );
    Job { state: state.into(), ..text_job(&text) }
}

#[track_caller]
fn expect(job: &Job, launch: &Launch, output: Output, expected: &[u32]) {
    for route in ROUTES {
        let effects = route.run(job, launch).unwrap();
        let kept = effects.invocations.iter().filter(|invocation| !invocation.discarded);
        let found: Vec<u32> = kept.map(|invocation| invocation.outputs[&output]).collect();
        assert_eq!(found, expected, "{route}");
    }
}

fn one_quad(coverage: [u32; 4], sample: u32, varyings: &[(Varying, [u32; 4])]) -> Launch {
    let varyings = varyings.iter().map(|&(varying, components)| (varying, [components; 3])).collect();
    let fragments = Fragments {
        primitives: vec![Primitive { varyings, ..Primitive::default() }],
        quads: vec![Quad { coverage, sample, ..Quad::default() }],
        ..Fragments::default()
    };
    Launch { work: Work::Fragment(fragments), ..Launch::default() }
}

fn instances(instance_count: u32) -> Vertices {
    Vertices { vertex_count: 1, instance_count, ..Vertices::default() }
}

#[test]
fn derivative_quads_are_two_by_two_local_ids() {
    for [width, height, depth] in [[4, 4, 1], [6, 4, 5], [2, 2, 2], [64, 2, 1]] {
        let job = text_job(&format!(
            "shoal-ir 1 compute\nworkgroup {width} {height} {depth}\nderivative_quads
             %data: ptr<StorageBuffer, struct !block {{ [f32x3, stride 12] !offset(0) }}> = variable !binding(0)
             %index: ptr<Input, u32> = variable !builtin(LocalInvocationIndex)
             %id: ptr<Input, u32x3> = variable !builtin(GlobalInvocationId)
             function @main {{\n%i = load %index\n%own: f32 = u_to_f %i\n%across = dx_fine %own\n%down = dy_fine %own
             %ids = load %id\n%y = extract %ids, 1\n%row: f32 = u_to_f %y\n%all: f32x3 = construct %across, %down, %row
             %p = access_chain %data, 0u, %i\nstore %p, %all\nreturn\n}}\n"
        ));
        let count = width * height * depth;
        let mut launch = Launch::default();
        launch.buffers.insert(Slot::default(), launch.memory.add(vec![0; 12 * count]));
        let expected = (0..count).flat_map(|index| [1, width, index / width % height]);
        let expected: Vec<u32> = expected.map(|number| (number as f32).to_bits()).collect();
        for route in ROUTES {
            assert_eq!(to_words(&route.run(&job, &launch).unwrap().memory.buffers[0]), expected, "{route}");
        }
        assert!(Route::GEN9.compile(&job).is_err());
    }
}

#[test]
fn an_invocation_for_one_sample_sees_only_its_bit() {
    let head = "fragment\n%mask: ptr<Input, [u32; 1]> = variable !builtin(SampleMask)";
    let body = "%p = access_chain %mask, 0u\n%result = load %p";
    let launch = one_quad([0b1111, 0b0110, 0b0100, 0], 2, &[]);
    expect(&job(head, body, PipelineState::default()), &launch, FIRST, &[0b1111, 0b0110, 0b0100]);
    let shading = PipelineState { sample_shading: true, ..PipelineState::default() };
    expect(&job(head, body, shading), &launch, FIRST, &[0b0100; 3]);
    for input in [
        "u32> = variable !builtin(SampleId)",
        "f32x2> = variable !builtin(SamplePosition)",
        "f32> = variable !location(0) !sample",
        "struct !block { f32 !sample }> = variable !location(0)",
    ] {
        let head = format!("{head}\n%unused: ptr<Input, {input}");
        expect(&job(&head, body, PipelineState::default()), &launch, FIRST, &[0b0100; 3]);
    }
}

fn layered_image() -> Image {
    Image {
        shape: Shape::Plane,
        arrayed: true,
        format: TexelFormat { kind: shoal_components::Scalar::Float, channels: 4 },
        size: [8, 8, 1],
        layers: 8,
        levels: 1,
        samples: 1,
        filter: procedural_sample,
        filter_error: 0.0,
        content: |_, place| [f64::from(10 * place.layer + place.coordinates[0]); 4],
    }
}

#[test]
fn an_input_attachment_is_read_at_the_layer_or_the_view() {
    let head = "fragment\n%earlier: ptr<UniformConstant, image<f32, DimSubpassData, sampled 2>> = variable !binding(0)";
    let body = "%image = load %earlier\n%texel: f32x4 = image_read %image, i32x2(0)\n%red = extract %texel, 0\n%result: u32 = f_to_u %red";
    let image = layered_image();
    for (layer, view_index, start) in [(5, 0, 50), (0, 3, 30), (3, 3, 30)] {
        let quad = one_quad([1, 1, 0, 0], 0, &[(Varying::Layer, [layer; 4])]);
        let launch = Launch { images: [((0, 0), image)].into(), view_index, ..quad };
        expect(&job(head, body, PipelineState::default()), &launch, FIRST, &[start, start + 1]);
    }
}

#[test]
fn a_layer_far_past_the_last_cube_keeps_its_face() {
    let head = "fragment\n%cubes: ptr<UniformConstant, sampled<image<f32, DimCube, arrayed>>> = variable !binding(0)";
    let body =
        "%image = load %cubes\n%texel: f32x4 = sample_lod %image, f32x4(0.0, 0.0, -1.0, 2000000000.0), 2, 0.0
        %red = extract %texel, 0\n%result: u32 = f_to_u %red";
    let image =
        Image { shape: Shape::Cube, filter: |_, request| [request.face.into(); 4], ..layered_image() };
    let launch = Launch { images: [((0, 0), image)].into(), ..one_quad([1, 0, 0, 0], 0, &[]) };
    expect(&job(head, body, PipelineState::default()), &launch, FIRST, &[5]);
}

#[test]
fn under_maximal_reconvergence_helpers_vote() {
    let body = "%ballot: u32x4 = ballot 3u, true\n%result = extract %ballot, 0";
    let job = job("fragment\nmaximal_reconvergence", body, PipelineState::default());
    expect(&job, &one_quad([0, 1, 0, 0], 0, &[]), FIRST, &[0xf]);
}

#[test]
fn a_fragment_shader_finds_the_parameters_that_a_vertex_shader_exports() {
    let declare = |class: &str, builtins: &[(&str, &str)]| -> String {
        let line =
            |(name, ty): &(&str, &str)| format!("\n%{name}: ptr<{class}, {ty}> = variable !builtin({name})");
        builtins.iter().map(line).collect()
    };
    // The fragment shader does not know how many clip distances come ahead of the cull distances.
    let builtins = [
        ("ClipDistance", "[f32; 5]"),
        ("CullDistance", "[f32; 2]"),
        ("Layer", "u32"),
        ("ViewportIndex", "u32"),
    ];
    let vertex = job(
        &format!("vertex{}", declare("Output", &builtins)),
        "store %ClipDistance, [f32; 5](null)\nstore %CullDistance, [f32; 2](null)\nstore %Layer, 1u
         store %ViewportIndex, 2u\n%result = copy 0u",
        PipelineState::default(),
    );
    let fragment = job(
        &format!("fragment{}", declare("Input", &builtins[1..])),
        "%p = access_chain %CullDistance, 1u\n%distance = load %p\n%whole: u32 = f_to_u %distance\n%layer = load %Layer
         %viewport = load %ViewportIndex\n%sum = iadd %layer, %viewport\n%result = iadd %sum, %whole",
        PipelineState::default(),
    );
    let [exported, read] = [&vertex, &fragment].map(|job| {
        object::read(&Route::GFX900.compile(job).unwrap().bytes).unwrap().unwrap().interface.varyings
    });
    assert_eq!(read, [Varying::cull_distance(0), Varying::ViewportIndex]);
    assert!(
        read.iter().chain(&[0, 4].map(Varying::clip_distance)).all(|varying| exported.contains(varying)),
        "{exported:?}"
    );
    expect(
        &vertex,
        &Launch { work: Work::Vertex(instances(1)), ..Launch::default() },
        Output::ViewportIndex,
        &[2],
    );
    let varyings = [
        (Varying::cull_distance(0), [0, 100f32.to_bits(), 0, 0]),
        (Varying::Layer, [10; 4]),
        (Varying::ViewportIndex, [1; 4]),
    ];
    expect(&fragment, &one_quad([1, 0, 0, 0], 0, &varyings), FIRST, &[111]);
}

#[test]
fn a_divisor_counts_instances_from_the_first() {
    const R32_UINT: u32 = 98;
    let attributes =
        vec![VertexAttribute { location: 0, binding: 3, offset: 0, format: R32_UINT, per_instance: true }];
    let mut launch = Launch::default();
    let buffer = launch.memory.add(to_bytes(&(0..105).collect::<Vec<u32>>()));
    let buffers = [(3, VertexBuffer { buffer, stride: 4 })].into();
    launch.work = Work::Vertex(Vertices {
        base_instance: 5,
        attributes: attributes.clone(),
        buffers,
        ..instances(100)
    });
    for divisor in [0, 2, 3, 7, 33, u32::MAX] {
        let vertex_attributes = Some(attributes.clone());
        let state =
            PipelineState { vertex_attributes, divisors: [(3, divisor)].into(), ..PipelineState::default() };
        let job = job("vertex\n%in: ptr<Input, u32> = variable !location(0)", "%result = load %in", state);
        let expected: Vec<u32> =
            (0..100u32).map(|instance| 5 + instance.checked_div(divisor).unwrap_or(0)).collect();
        expect(&job, &launch, FIRST, &expected);
    }
}

#[test]
fn each_view_goes_to_its_layer() {
    let job =
        job("vertex", "%result = copy 0u", PipelineState { is_multiview: true, ..PipelineState::default() });
    expect(
        &job,
        &Launch { view_index: 3, work: Work::Vertex(instances(1)), ..Launch::default() },
        Output::Layer,
        &[3],
    );
}

#[test]
fn a_required_subgroup_size_is_had_or_refused() {
    let sized = |invocations: u32, size: u32| {
        Job {
        state: PipelineState { subgroup_size: Some(size), ..PipelineState::default() }.into(),
        ..text_job(&format!(
            "shoal-ir 1 compute\nworkgroup {invocations} 1 1\n%size: ptr<Input, u32> = variable !builtin(SubgroupSize)
             %data: ptr<StorageBuffer, struct !block {{ u32 !offset(0) }}> = variable !binding(0)
             function @main {{\n%own = load %size\n%p = access_chain %data, 0u\nstore %p, %own\nreturn\n}}\n"
        ))
    }
    };
    let mut launch = Launch::default();
    launch.buffers.insert(Slot::default(), launch.memory.add(vec![0; 4]));
    for (route, size) in [(Route::GFX900, 64), (Route::GEN9, 8), (Route::GEN9, 16), (Route::GEN9, 32)] {
        assert_eq!(to_words(&route.run(&sized(64, size), &launch).unwrap().memory.buffers[0]), [size]);
    }
    for (route, invocations, size) in [(Route::GFX900, 64, 32), (Route::GEN9, 64, 64), (Route::GEN9, 1024, 8)]
    {
        let failure = route.compile(&sized(invocations, size)).unwrap_err();
        assert!(failure.cause().starts_with(&format!("subgroups of {size} ")), "{failure}");
    }
}

#[test]
fn halves_and_doubles_cannot_round_differently() {
    let body = |other: &str| {
        format!(
            "%x = load %in\n%half: f16 = u_to_f %x\n%wide: {other} = fconvert %half\n%square = fmul %wide, %wide
             %result: u32 = f_to_u %square"
        )
    };
    let head = "fragment\nfloat 64 round_to_zero\n%in: ptr<Input, u32> = variable !location(0) !flat";
    let failure = Route::GFX900.compile(&job(head, &body("f64"), PipelineState::default())).unwrap_err();
    assert_eq!(failure.cause(), "different rounding modes for 16 and 64 bits");
    // Without doubles, the half rounds up to even.
    let launch = one_quad([1, 0, 0, 0], 0, &[(Varying::Location(0), [2051; 4])]);
    expect(&job(head, &body("f32"), PipelineState::default()), &launch, FIRST, &[2052 * 2052]);
}

#[test]
fn text_of_a_stage_that_the_target_lacks_is_skipped() {
    for (target, stage) in
        [(Target::GFX900, "geometry"), (Target::GFX1100, "mesh"), (Target::GEN9, "fragment")]
    {
        let job = text_job(&format!("shoal-ir 1 {stage}\nfunction @main {{\nreturn\n}}\n"));
        let failure = crate::spirv::run(target, ModuleOptions::default(), job).failure.unwrap();
        assert_eq!(failure.kind(), FailureKind::Skipped, "{failure}");
    }
}
