use std::fs::File;

use super::fossil;
use crate::support::{Folder, Printed, SHOAL, column, example, repository_file};

const OP_NAME: u32 = 5;
const OP_SPEC_CONSTANT: u32 = 50;
const OP_FUNCTION_CALL: u32 = 57;
const OP_DECORATE: u32 = 71;
const BINDING: u32 = 33;

/// The operands of each instruction with this opcode.
fn instructions(module: &[u8], opcode: u32) -> Vec<Vec<u32>> {
    let words: Vec<u32> = module.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
    let (mut found, mut rest) = (Vec::new(), &words[5..]);
    while let Some(first) = rest.first() {
        let instruction = rest.split_off(..(first >> 16) as usize).unwrap();
        if first & 0xffff == opcode {
            found.push(instruction[1..].to_vec());
        }
    }
    found
}

/// What is left of `lighting.frag`.
#[derive(Debug, PartialEq)]
struct Left {
    names: bool,
    calls: bool,
    bindings: usize,
    light_count: Option<u32>,
}

const UNTOUCHED: Left = Left { names: true, calls: true, bindings: 4, light_count: Some(2) };
const OPTIMISED: Left = Left { calls: false, ..UNTOUCHED };

fn left_in(module: &[u8]) -> Left {
    Left {
        names: !instructions(module, OP_NAME).is_empty(),
        calls: !instructions(module, OP_FUNCTION_CALL).is_empty(),
        bindings: instructions(module, OP_DECORATE).iter().filter(|operands| operands[1] == BINDING).count(),
        light_count: instructions(module, OP_SPEC_CONSTANT).first().map(|operands| operands[2]),
    }
}

#[test]
fn flags_remove_only_what_they_name() {
    let folder = Folder::with_examples();
    folder.write("flags.cfg", "# Ours.\r\n--strip-debug\r\n  --merge-blocks\r\n");
    let cases = [
        ("", OPTIMISED),
        ("--strip", Left { names: false, ..OPTIMISED }),
        ("--remove-unused-bindings", Left { bindings: 3, ..OPTIMISED }),
        ("--spec 0=5", Left { light_count: Some(5), ..OPTIMISED }),
        ("--specialize", Left { light_count: None, ..OPTIMISED }),
        ("-O --target-env=vulkan1.2 --scalar-block-layout", Left { bindings: 3, ..OPTIMISED }),
        ("-Os --preserve-bindings --preserve-interface", OPTIMISED),
        ("--strip-debug", Left { names: false, ..UNTOUCHED }),
        ("--strip-nonsemantic --compact-ids", UNTOUCHED),
        ("--set-spec-const-default-value 0:7", Left { light_count: Some(7), ..UNTOUCHED }),
        ("--freeze-spec-const", Left { light_count: None, ..UNTOUCHED }),
        ("-Oconfig=flags.cfg", Left { names: false, ..OPTIMISED }),
    ];
    assert_eq!(left_in(&example("lighting.frag")), UNTOUCHED);
    for (flags, expected) in cases {
        let printed = folder.shoal(&format!("opt {flags} in/lighting.frag.spv -o out.spv"), 0);
        assert_eq!(printed.stdout + &printed.stderr, "");
        assert_eq!(left_in(&folder.read("out.spv")), expected, "{flags}");
    }
}

#[test]
fn other_flags_are_refused_by_name() {
    let folder = Folder::with_examples();
    for flag in [
        "--loop-fusion",
        "--graphics-robust-access",
        "--max-id-bound=100",
        "--switch-descriptorset=0:1",
        "--made-up",
        "-O3",
        "--target-env=metal",
    ] {
        folder
            .shoal(&format!("opt -O {flag} in/blur.comp.spv -o out.spv"), 2)
            .complains(flag.split('=').next().unwrap());
    }
    let mut newer = example("mesh.vert");
    newer[5] = 3;
    folder.write("newer.spv", newer);
    folder.shoal("opt -O --target-env=vulkan1.0 newer.spv -o out.spv", 1).complains("SPIR-V 1.3 is too new");
    assert!(!folder.path("out.spv").exists());
}

#[test]
fn standard_streams_and_the_input_itself_serve_as_files() {
    let folder = Folder::with_examples();
    let input = File::open(folder.path("in/lighting.frag.spv")).unwrap();
    let piped = folder.command(SHOAL, "opt - -o -").stdin(input).output().unwrap();
    folder.shoal("opt in/lighting.frag.spv -o in/lighting.frag.spv", 0);
    assert_eq!(left_in(&piped.stdout), OPTIMISED);
    assert_eq!(piped.stdout, folder.read("in/lighting.frag.spv"));
}

#[test]
fn a_folder_keeps_its_tree_and_what_cannot_be_optimised() {
    let folder = Folder::with_examples();
    folder.write("in/deep/cut.spv", &example("blur.comp")[..1000]);
    folder.write("in/deep/example.foz", repository_file("examples/example.foz"));
    let before = folder.tree("in");
    for _ in 0..2 {
        folder.shoal("opt in -o in/optimised", 1).complains("cut.spv: invalid").reports("8 ok, 1 invalid");
    }
    let after = folder.tree("in/optimised");
    assert!(after.keys().eq(before.keys()));
    assert_eq!(after["deep/cut.spv"], before["deep/cut.spv"]);
    assert_eq!(left_in(&after["lighting.frag.spv"]), OPTIMISED);
    folder.shoal("opt in/deep/cut.spv -o alone.spv", 1);
    assert!(!folder.path("alone.spv").exists());
}

#[test]
fn an_archive_keeps_every_entry_and_hash() {
    let folder = Folder::with_examples();
    let extra = [fossil::raw_entry(77, 1, b"future"), fossil::module(9, &example("blur.comp")[..1000])];
    let whole = [repository_file("examples/example.foz"), extra.concat()].concat();
    folder.write("a.foz", [&whole[..], &extra[1][..99]].concat());
    let rows = folder.statistics("opt a.foz -o a.foz", 1);
    assert_eq!(column(&rows, "status"), ["ok", "ok", "ok", "ok", "invalid"]);

    let rewritten = folder.read("a.foz");
    let (before, after) = (fossil::entries(&whole), fossil::entries(&rewritten));
    assert!(before.iter().map(|entry| &entry[..40]).eq(after.iter().map(|entry| &entry[..40])));
    assert_eq!(before.iter().zip(&after).filter(|(before, after)| before != after).count(), 4);
    folder.shoal("cache extract a.foz -o modules", 0);
    folder.shoal("opt in -o loose", 0);
    let modules = folder.tree("modules");
    assert!(folder.tree("loose").values().all(|code| modules.values().any(|module| module == code)));
}

#[cfg(unix)]
#[test]
fn the_program_answers_to_the_names_of_the_tools_it_replaces() {
    let folder = Folder::with_examples();
    folder.write("a.foz", fossil::archive(&[fossil::module(1, &example("lighting.frag"))]));
    for name in ["spirv-opt", "fossilize-opt"] {
        std::os::unix::fs::symlink(SHOAL, folder.path(name)).unwrap();
    }
    let spirv_opt = |arguments| {
        let input = File::open(folder.path("in/lighting.frag.spv")).unwrap();
        left_in(&folder.command(folder.path("spirv-opt"), arguments).stdin(input).output().unwrap().stdout)
    };
    assert_eq!(spirv_opt("-o -"), UNTOUCHED);
    assert_eq!(spirv_opt("-O -o -"), Left { bindings: 3, ..OPTIMISED });

    let mut fossilize_opt =
        folder.command(folder.path("fossilize-opt"), "--input-db a.foz --output-db b.foz --optimize-size");
    Printed::expect(fossilize_opt.output().unwrap(), 0);
    folder.shoal("cache extract b.foz -o out", 0);
    assert_eq!(left_in(&folder.read("out/0000000000000001.spv")), Left { bindings: 3, ..OPTIMISED });
}

#[test]
fn statistics_give_sizes_before_and_after_and_nothing_of_machines() {
    let folder = Folder::with_examples();
    let number = |rows: &[_], name| column(rows, name)[0].parse::<usize>().unwrap();
    let first = folder.statistics("opt in/blur.comp.spv -o once.spv", 0);
    let sizes = ["in/blur.comp.spv", "once.spv"].map(|name| folder.read(name).len());
    assert_eq!(["input_bytes", "code_bytes"].map(|name| number(&first, name)), sizes);
    assert!(number(&first, "instructions") < number(&first, "input_instructions"));
    let second = folder.statistics("opt once.spv -o twice.spv", 0);
    assert_eq!(number(&second, "input_instructions"), number(&first, "instructions"));
    assert_eq!(["vgprs", "scratch_bytes", "simd_width"].map(|name| column(&first, name)[0]), [""; 3]);
    assert_eq!(column(&folder.statistics("compile once.spv", 0), "input_bytes"), [""]);
}
