//! A pipeline's stages are linked, and its colours fit their attachments.

use serde_json::{Value, json};
use shoal_targets::amd::abi::{Interface, Varying};
use shoal_targets::amd::object as elf;

use super::fossil::{FRAGMENT, VERTEX, archive, graphics_pipeline, module, name, object, stage};
use crate::amd::llvm_gives_the_same_bytes;
use crate::support::{Folder, repository_file};

const CHIPS: [&str; 4] = ["gfx900", "gfx1033", "gfx1100", "gfx1100 --wave 32"];

/// Render pass 9 has the attachments RGBA8_UNORM and RGBA16_UINT, which its second subpass uses.
fn folder(pipelines: impl IntoIterator<Item = Value>) -> Folder {
    let references = json!([{ "attachment": 1 }, { "attachment": u32::MAX }, { "attachment": 0 }]);
    let pass = json!({ "attachments": [{ "format": 96 }, { "format": 37 }], "subpasses": [{}, { "colorAttachments": references }] });
    let mut entries = vec![object(5, "renderPasses", 9, pass)];
    for (hash, stage) in [(1, "vert"), (2, "frag")] {
        entries.push(module(hash, &repository_file(&format!("tests/linking/linked.{stage}.spv"))));
    }
    entries.extend((0x10..).zip(pipelines).map(|(hash, fields)| graphics_pipeline(hash, fields)));
    let folder = Folder::new();
    folder.write("in.foz", archive(&entries));
    folder
}

fn both() -> Value {
    json!([stage(VERTEX, 1), stage(FRAGMENT, 2)])
}

/// Each shader's interface and assembly.
fn compile(folder: &Folder, arguments: &str) -> Vec<(Interface, String)> {
    let [objects, texts] = ["obj", "asm"]
        .map(|form| folder.statistics(&format!("compile in.foz -o out --emit {form} {arguments}"), 0));
    let interfaces =
        objects.iter().map(|row| elf::read(&folder.read(&row["file"])).unwrap().unwrap().interface);
    interfaces.zip(texts.iter().map(|row| String::from_utf8(folder.read(&row["file"])).unwrap())).collect()
}

fn all_match(folder: &Folder, count: usize) {
    for chip in CHIPS {
        folder
            .shoal(&format!("check in.foz --verify --target {chip}"), 0)
            .reports(&format!("{count} matched"));
        llvm_gives_the_same_bytes(folder, &format!("in.foz --target {chip}"));
    }
}

#[test]
fn unread_outputs_go_constants_pass_and_the_rest_is_packed() {
    let folder = folder([json!({ "stages": both() })]);
    for chip in CHIPS {
        let [(vertex, code), (fragment, pixel_code)] = &compile(&folder, &format!("--target {chip}"))[..]
        else {
            panic!()
        };
        assert_eq!(vertex.varyings, [0, 1].map(Varying::Location));
        assert_eq!((fragment.varyings.len(), fragment.flat_varyings.count_ones()), (2, 1));
        assert!(
            !["v_sin", "v_cos", "v_exp"].iter().any(|work| code.contains(work))
                && pixel_code.contains("0x4e"),
            "{code}{pixel_code}"
        );
        let alone = compile(&folder, &format!("--target {chip} --no-link"));
        assert_eq!(alone[0].0.varyings, [0, 2, 5, 7, 9].map(Varying::Location));
        assert!(
            alone[0].1.contains("v_sin")
                && compile(&folder, &format!("--target {chip} --spec 0=true"))[0].1.contains("v_sin")
        );
    }
    all_match(&folder, 2);
}

#[test]
fn a_vertex_shader_alone_keeps_its_outputs_only_in_a_library() {
    let alone = |flags: u32| json!({ "flags": flags, "stages": [stage(VERTEX, 1)] });
    let libraries = json!({ "pNext": [{ "sType": 1_000_290_000, "libraries": [name(0x11), name(0x12)] }] });
    let folder = folder([
        alone(0),
        alone(0x800),
        json!({ "flags": 0x800, "stages": [stage(FRAGMENT, 2)] }),
        libraries,
    ]);
    assert_eq!(
        compile(&folder, "").iter().map(|shader| shader.0.varyings.len()).collect::<Vec<_>>(),
        [0, 5, 4, 2, 2]
    );
    all_match(&folder, 5);
}

#[test]
fn colours_are_exported_as_their_attachments_need() {
    let blend = |enabled: u32, mask: u32| json!({ "attachments": [{ "blendEnable": enabled, "colorWriteMask": mask }, { "colorWriteMask": 15 }, { "colorWriteMask": 15 }] });
    let rendering = |formats: [u32; 3], blend: Value| json!({ "stages": both(), "colorBlendState": blend, "pNext": [{ "sType": 1_000_044_002, "colorAttachmentFormats": formats }] });
    let mut dynamic = rendering([100, 0, 0], blend(0, 0));
    dynamic["dynamicState"] = json!({ "dynamicState": [1_000_455_012] });
    let cases = [
        (
            json!({ "stages": both(), "renderPass": name(9), "subpass": 1, "colorBlendState": blend(0, 15) }),
            0x804,
        ),
        (rendering([91, 41, 102], blend(0, 15)), 0x275),
        (rendering([92, 107, 0], blend(0, 7)), 0x096),
        (rendering([91, 98, 0], blend(1, 15)), 0x019),
        (rendering([100, 0, 0], blend(1, 15)), 0x003),
        (rendering([97, 0, 0], blend(0, 0)), 0),
        (dynamic, 0x033),
    ];
    let folder = folder(cases.iter().map(|case| case.0.clone()));
    let formats = |arguments| {
        compile(&folder, arguments)
            .iter()
            .skip(1)
            .step_by(2)
            .map(|shader| shader.0.color_formats)
            .collect::<Vec<_>>()
    };
    assert_eq!(formats(""), cases.each_ref().map(|case| case.1));
    assert_eq!(formats("--no-link"), [0; 7]);
    all_match(&folder, 13);
}
