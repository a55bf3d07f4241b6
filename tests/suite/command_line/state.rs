//! Execution modes, decorations and pipeline state: each is honoured, changes no code, or is refused by name.

use serde_json::{Value, json};
use shoal_properties::{to_bytes, to_words};
use shoal_targets::spirv::assembler::assemble;

use super::fossil::{self, COMPUTE, FRAGMENT, VERTEX, archive, module, name, object, stage};
use crate::spirv::template::shader;
use crate::support::{Folder, column, example, repository_file};

/// A fragment shader, and another entry point that `%other` belongs to.
fn fragment_shader(preamble: &str) -> Vec<u8> {
    to_bytes(&assemble(&format!(
        r#"Capability Shader; MemoryModel Logical GLSL450
        EntryPoint Fragment %main "main" %in %out; EntryPoint Fragment %second "second" %other
        {preamble}; Decorate %in Flat; Decorate %out Location 0
        %void = TypeVoid; %action = TypeFunction %void; %u32 = TypeInt 32 0
        %to_in = TypePointer Input %u32; %to_out = TypePointer Output %u32
        %in = Variable %to_in Input; %other = Variable %to_in Input; %out = Variable %to_out Output
        %main = Function %void 0 %action; %entry = Label; %x = Load %u32 %in; Store %out %x; Return; FunctionEnd
        %second = Function %void 0 %action; %start = Label; Return; FunctionEnd"#
    )))
}

#[test]
fn a_mode_or_decoration_without_a_row_is_refused_by_name() {
    let folder = Folder::new();
    for (preamble, refusal) in [
        ("ExecutionMode %main DepthGreater; Decorate %in XfbBuffer 0", ""),
        ("ExecutionMode %second PostDepthCoverage; Decorate %other ExplicitInterpAMD", ""),
        ("ExecutionMode %main PostDepthCoverage", "the execution mode PostDepthCoverage"),
        ("ExecutionMode %main OriginLowerLeft", ""),
        (
            "ExecutionMode %main OriginLowerLeft; Decorate %in BuiltIn FragCoord",
            "the execution mode OriginLowerLeft",
        ),
        ("Decorate %in ExplicitInterpAMD", "the decoration ExplicitInterpAMD"),
        ("Decorate %in PerPrimitiveEXT", "the decoration PerPrimitiveEXT"),
        ("Capability 77777", "capability 77777"),
    ] {
        folder.write("in.spv", fragment_shader(&format!("{preamble}; Decorate %in Location 0")));
        let row = folder.statistics("compile in.spv --entry main", i32::from(!refusal.is_empty())).remove(0);
        assert_eq!(row["status"], if refusal.is_empty() { "ok" } else { "unsupported" }, "{preamble}");
        assert!(row["message"].starts_with(refusal), "{row:?}");
        folder.shoal("opt in.spv -o out.spv", 0);
    }
}

#[test]
fn modes_that_arrange_invocations_reach_the_back_end() {
    let folder = Folder::new();
    folder.write(
        "in.spv",
        fragment_shader("ExecutionMode %main MaximallyReconvergesKHR; Decorate %in Location 0"),
    );
    let texts = folder
        .statistics("compile in.spv --emit ir -o out", 0)
        .into_iter()
        .map(|row| folder.read(&row["file"]));
    let has_mode = texts.map(|text| String::from_utf8(text).unwrap().contains("maximal_reconvergence"));
    assert_eq!(has_mode.collect::<Vec<_>>(), [true, false]);
    folder.write("in.spv", to_bytes(&shader("ExecutionMode %main DerivativeGroupQuadsKHR", "", "Return")));
    folder.shoal("compile in.spv", 1).complains("quads need a workgroup of even width and height");
}

#[test]
fn transform_feedback_is_refused_but_its_offsets_do_no_harm() {
    let (folder, mut words) = (Folder::new(), to_words(&repository_file("tests/fixtures/captured.vert.spv")));
    folder.write("in.spv", to_bytes(&words));
    folder.shoal("compile in.spv", 1).complains("transform feedback");
    let is_mode = |own: &[u32]| {
        own[0] == 3 << 16 | spirv::Op::ExecutionMode as u32 && own[2] == spirv::ExecutionMode::Xfb as u32
    };
    let at = words.windows(3).position(is_mode).unwrap();
    words.drain(at..at + 3);
    folder.write("in.spv", to_bytes(&words));
    folder.shoal("check in.spv --verify", 0).reports("1 matched");
}

/// Of the example vertex and fragment shaders.
fn drawing(mut fields: Value, others: &[Vec<u8>]) -> Folder {
    fields.as_object_mut().unwrap().entry("stages").or_insert(json!([stage(VERTEX, 1), stage(FRAGMENT, 2)]));
    let own = [
        module(1, &example("mesh.vert")),
        module(2, &example("lighting.frag")),
        fossil::graphics_pipeline(9, fields),
    ];
    let folder = Folder::new();
    folder.write("in.foz", archive(&[&own, others].concat()));
    folder
}

fn objects(folder: &Folder) -> Vec<Vec<u8>> {
    folder.statistics("compile in.foz -o out", 0).iter().map(|row| folder.read(&row["file"])).collect()
}

#[track_caller]
fn expect_refusals(folder: &Folder, expected: [&str; 2]) {
    let rows = folder.statistics("compile in.foz", 1);
    assert_eq!(column(&rows[..2], "message"), expected);
    assert_eq!(
        column(&rows[..2], "status"),
        expected.map(|refusal| if refusal.is_empty() { "ok" } else { "unsupported" })
    );
    folder.shoal("opt in.foz -o smaller.foz", 0);
}

#[test]
fn state_without_a_row_is_refused_in_the_stages_that_it_concerns() {
    let mut mapped = stage(FRAGMENT, 2);
    mapped["pNext"] = json!([{ "sType": 1000135006, "mappings": [] }]);
    let remapped = json!([{ "sType": 1000232001, "colorAttachmentLocations": [1, 0] }]);
    for (fields, expected) in [
        (json!({ "novelty": 1 }), ["the pipeline state `novelty`"; 2]),
        (json!({ "flags": 0xa }), ["the pipeline flags 0x8"; 2]),
        (
            json!({ "pNext": [{ "sType": 1000470005, "flags": 1u64 << 36 }] }),
            ["the pipeline flags 0x1000000000"; 2],
        ),
        (json!({ "viewportState": { "pNext": [{ "sType": 7 }] } }), ["the extension structure of type 7"; 2]),
        (json!({ "dynamicState": { "dynamicState": [0, 1000455024] } }), ["the dynamic state 1000455024"; 2]),
        (json!({ "vertexInputState": { "flags": 1 } }), ["the reserved flags 0x1", ""]),
        (json!({ "multisampleState": { "alphaToOneEnable": 1 } }), ["", "alpha to one"]),
        (
            json!({ "colorBlendState": { "attachments": [{ "colorBlendOp": 1000148012 }] } }),
            ["", "the blend operation 1000148012"],
        ),
        (json!({ "pNext": remapped }), ["", "remapped colour attachments"]),
        (json!({ "stages": [stage(VERTEX, 1), mapped] }), ["", "descriptor heaps"]),
    ] {
        expect_refusals(&drawing(fields, &[]), expected);
    }
    let library = fossil::graphics_pipeline(10, json!({ "multisampleState": { "alphaToOneEnable": 1 } }));
    let linked = json!({ "pNext": [{ "sType": 1000290000, "libraries": [name(10)] }] });
    expect_refusals(&drawing(linked, &[library]), ["", "alpha to one"]);
}

#[test]
fn a_ycbcr_sampler_is_refused_where_it_is_used() {
    let binding = |number: u32, kind: u32, samplers: &[u64]| {
        let samplers: Vec<String> = samplers.iter().copied().map(name).collect();
        json!({ "binding": number, "descriptorType": kind, "descriptorCount": 1, "immutableSamplers": samplers })
    };
    let others = [
        object(
            1,
            "samplers",
            3,
            json!({ "magFilter": 1, "pNext": [{ "sType": 1000156000, "ycbcrModel": 2 }] }),
        ),
        object(
            1,
            "samplers",
            4,
            json!({ "magFilter": 1, "pNext": [{ "sType": 1000130001, "reductionMode": 1 }] }),
        ),
        object(2, "setLayouts", 5, json!({ "bindings": [binding(0, 6, &[]), binding(1, 6, &[])] })),
        object(2, "setLayouts", 6, json!({ "bindings": [binding(0, 1, &[3]), binding(1, 1, &[4])] })),
        object(2, "setLayouts", 8, json!({ "bindings": [binding(0, 1, &[4]), binding(1, 1, &[3])] })),
        object(3, "pipelineLayouts", 10, json!({ "setLayouts": [name(5), name(8)] })),
        object(3, "pipelineLayouts", 7, json!({ "setLayouts": [name(5), name(6)] })),
    ];
    expect_refusals(&drawing(json!({ "layout": name(7) }), &others), ["", "a Y'CbCr sampler"]);
    // The fragment shader declares the second texture, and never reads it.
    drawing(json!({ "layout": name(10) }), &others).shoal("compile in.foz", 0).reports("2 ok");
}

#[test]
fn honoured_state_changes_its_own_stage_and_the_code_still_matches() {
    let attribute =
        |location: u32| json!({ "location": location, "binding": 0, "offset": 16 * location, "format": 109 });
    let input = |divisor: u32| {
        json!({
            "attributes": (0..4).map(attribute).collect::<Vec<Value>>(),
            "bindings": [{ "binding": 0, "stride": 64, "inputRate": 1 }],
            "pNext": [{ "sType": 1000190001, "vertexBindingDivisors": [{ "binding": 0, "divisor": divisor }] }],
        })
    };
    let passes = [
        object(
            5,
            "renderPasses",
            3,
            json!({ "subpasses": [{}], "pNext": [{ "sType": 1000053000, "viewMasks": [3] }] }),
        ),
        object(5, "renderPasses2", 4, json!({ "subpasses": [{ "viewMask": 3 }] })),
        object(5, "renderPasses2", 5, json!({ "subpasses": [{ "viewMask": 0 }] })),
    ];
    let plain = objects(&drawing(json!({ "vertexInputState": input(1) }), &[]));
    for (key, value, changes) in [
        ("vertexInputState", input(3), [true, false]),
        ("renderPass", json!(name(3)), [true, false]),
        ("renderPass", json!(name(4)), [true, false]),
        ("pNext", json!([{ "sType": 1000044002, "viewMask": 3 }]), [true, false]),
        ("multisampleState", json!({ "sampleShadingEnable": 1 }), [false, true]),
        ("renderPass", json!(name(5)), [false; 2]),
        ("pNext", json!([{ "sType": 1000232001, "colorAttachmentLocations": [0, u32::MAX] }]), [false; 2]),
    ] {
        let mut fields = json!({ "vertexInputState": input(1) });
        fields[key] = value;
        let folder = drawing(fields, &passes);
        let changed = objects(&folder);
        assert_eq!([0, 1].map(|stage| changed[stage] != plain[stage]), changes, "{key}");
        folder.shoal("check in.foz", 0).reports("2 matched");
    }
}

#[test]
fn a_stage_gets_the_subgroup_size_that_it_requires() {
    let (folder, mut description) = (Folder::new(), stage(COMPUTE, 1));
    description["pNext"] = json!([{ "sType": 1000225001, "requiredSubgroupSize": 32 }]);
    let pipeline = object(7, "computePipelines", 2, json!({ "stage": description }));
    folder.write("in.foz", archive(&[module(1, &example("reduce.comp")), pipeline]));
    folder.shoal("compile in.foz", 1).complains("subgroups of 32 invocations");
    assert_eq!(column(&folder.statistics("compile in.foz --target gen9", 0), "simd_width"), ["32"]);
    folder.shoal("check in.foz --target gen9", 0).reports("1 matched");
}

#[test]
fn a_primitive_id_needs_a_stage_that_gives_it() {
    const GEOMETRY: u32 = 0x8;
    let reader = [module(3, &fragment_shader("Decorate %in BuiltIn PrimitiveId"))];
    let folder = drawing(json!({ "stages": [stage(VERTEX, 1), stage(FRAGMENT, 3)] }), &reader);
    folder
        .shoal("compile in.foz", 1)
        .complains("the built-in PrimitiveId without a geometry or tessellation stage");
    let folder = drawing(json!({ "stages": [stage(FRAGMENT, 3), stage(GEOMETRY, 4)] }), &reader);
    assert_eq!(folder.statistics("compile in.foz", 1)[0]["status"], "ok");
}
