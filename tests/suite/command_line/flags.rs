//! A flag is obeyed, or the run fails.

use shoal::{Compiler, ErrorKind, Options, Shader, Target};
use shoal_components::job::Rewrite;

use super::fossil;
use crate::support::{Folder, column, example, repository_file, run_judge};

/// `blur.comp`, which has the constant 0, with an opcode that no grammar has.
fn module_from_the_future() -> Vec<u8> {
    let mut module = example("blur.comp");
    let function_end = module.len() - 4;
    module.splice(function_end - 4..function_end - 4, 0x0001_fff0_u32.to_le_bytes());
    module
}

#[test]
fn a_module_is_copied_unchanged_only_if_no_flag_demands_a_change() {
    let (folder, module) = (Folder::new(), module_from_the_future());
    folder.write("in/a.spv", &module);
    folder.write("a.foz", fossil::archive(&[fossil::module(1, &module)]));
    for flags in [
        "--strip",
        "--spec 0=2",
        "--specialize",
        "--remove-unused-bindings",
        "-O --remove-unused-bindings",
        "--strip-debug",
        "--strip-nonsemantic",
        "--compact-ids",
        "--set-spec-const-default-value 0:2",
    ] {
        folder.shoal(&format!("opt in/a.spv -o out.spv {flags}"), 1).complains("unsupported: cannot");
        assert!(!folder.path("out.spv").exists());
        for files in ["in -o out", "a.foz -o out.foz"] {
            folder.shoal(&format!("opt {files} {flags}"), 1).complains("no flag was applied");
        }
    }
    for flag in Rewrite::ALL.iter().map(|rewrite| rewrite.flag()) {
        for flags in [format!("{flag} -O"), format!("-O {flag}")] {
            folder.shoal(&format!("opt in/a.spv -o out.spv {flags}"), 1).complains("unsupported: cannot");
        }
    }
    for flags in ["", "-O", "--spec 77=1"] {
        folder.shoal(&format!("opt in/a.spv -o out.spv {flags}"), 0).complains("copied unchanged");
        assert_eq!(folder.read("out.spv"), module);
    }

    let (plain, shader) = (Options::new(Target::Spirv), Shader::new(&module));
    let kind = |options, shader: &Shader| Compiler::new(options).compile(shader).unwrap_err().kind();
    assert_eq!(kind(plain.clone().strip(true), &shader), ErrorKind::Unsupported);
    assert_eq!(kind(plain.clone().remove_unused_bindings(true), &shader), ErrorKind::Unsupported);
    assert_eq!(kind(plain, &shader.constant(0, 2)), ErrorKind::Unsupported);
}

/// From the builds of projects that use spirv-opt.
const FLAG_SETS: &str = "--O
    -O --target-env=opengl4.5
    -O --skip-validation
    --strip-reflect -O
    --remove-duplicates --strip-reflect --trim-capabilities
    --strip-debug --unify-const --flatten-decorations --eliminate-dead-const --strength-reduction --remove-duplicates -O
    -Os --canonicalize-ids --strip-debug
    -O -O --canonicalize-ids
    --legalize-hlsl --replace-invalid-opcode --compact-ids --spread-volatile-semantics --max-id-bound=4194303
    --wrap-opkill --eliminate-dead-branches --scalar-replacement=0 --ccp --merge-blocks
    --convert-relaxed-to-half --simplify-instructions --eliminate-dead-code-aggressive
    --split-combined-image-sampler
    --split-combined-image-sampler --resolve-binding-conflicts
    --resolve-binding-conflicts --split-combined-image-sampler
    -O --descriptor-scalar-replacement --upgrade-memory-model -O --remove-unused-interface-variables";

#[test]
fn a_store_and_the_library_give_what_each_set_of_flags_asks_for() {
    let (folder, shader) = (Folder::with_examples(), Shader::new(&example("lighting.frag")));
    for flags in FLAG_SETS.lines() {
        folder.shoal(&format!("opt {flags} in/lighting.frag.spv -o out.spv --store s.db"), 0);
        let options = Options::new(Target::Spirv).flags(flags.split_whitespace()).unwrap();
        assert!(
            Compiler::new(options).compile(&shader).unwrap().bytes() == folder.read("out.spv"),
            "{flags}"
        );
        run_judge(&folder, "spirv-val", "out.spv");
    }
}

#[test]
fn arguments_may_come_from_a_file_as_windows_saves_it() {
    let folder = Folder::with_examples();
    folder.write("my shaders/it's.spv", example("blur.comp"));
    folder.shoal("opt -O --strip-debug in/blur.comp.spv -o expected.spv", 0);
    let text = "# Ours.\r\n-O '--strip-debug'\r\n\r\n\t\"my shaders\"/it's.spv -o é.spv\r\n";
    let marked = format!("\u{feff}{text}");
    let wide =
        |text: &str, order: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(order).collect::<Vec<u8>>();
    for bytes in [
        text.into(),
        text.replace('\n', "").into(),
        wide(&marked, u16::to_le_bytes),
        wide(&marked, u16::to_be_bytes),
        marked.into(),
    ] {
        folder.write("list", bytes);
        folder.write("é.spv", "");
        folder.shoal("opt @list", 0);
        assert!(folder.read("é.spv") == folder.read("expected.spv"));
    }
    for (bytes, cause) in [
        (wide(text, u16::to_le_bytes), "neither UTF-8"),
        (b"caf\xe9.spv".into(), "neither UTF-8"),
        ("-O\n\"in -o out".into(), "line 2 has a quote"),
        ("@list".into(), "inside a file of arguments"),
        (r"no\such.spv -o out.spv".into(), r"no\such.spv"),
        ("in/blur.comp.spv -o list".into(), "would overwrite list"),
        ("in -o out --stats ./list".into(), "would overwrite ./list"),
    ] {
        folder.write("list", &bytes);
        folder.shoal("opt @list", 2).complains(cause);
        assert_eq!(folder.read("list"), bytes);
    }
    folder.shoal("compile @absent", 2).complains("cannot read absent");
    folder.write("@blur.spv", example("blur.comp"));
    folder.shoal("opt @blur.spv --stats @rows.csv -o @new.spv", 0);
    folder.shoal("compile @new.spv", 0);
}

#[test]
fn a_constant_that_no_shader_has_gets_a_warning() {
    let folder = Folder::with_examples();
    folder.write("a.foz", repository_file("examples/example.foz"));
    for command in ["compile in", "compile a.foz --store s.db", "compile a.foz --store s.db", "opt in -o out"]
    {
        let printed = folder.shoal(&format!("{command} --spec 0=2 --spec 77=1"), 0);
        assert_eq!(printed.stderr, "warning: --spec 77 changed nothing: no shader has that constant\n");
    }
    let shader = Shader::new(&example("blur.comp")).constant(0, 2).constant(77, 1);
    let output = Compiler::new(Options::new(Target::Spirv)).compile(&shader).unwrap();
    assert_eq!(output.warnings(), ["the module has no constant 77"]);
    folder.shoal("check in/mesh.vert.spv --spec 77=1", 0).complains("--spec 77 changed nothing");
    folder.shoal("run in/blur.comp.spv --spec 77=1", 2).complains("--spec 77 changed nothing");
    folder.write("list.json", r#"{"modules": [{"path": "in/blur.comp.spv", "spec": {"0": 2, "77": 1}}]}"#);
    let printed = folder.shoal("compile --manifest list.json", 0);
    assert!(printed.stderr.contains("constant 77") && !printed.stderr.contains("constant 0"));
    folder
        .shoal("opt in/blur.comp.spv --freeze-spec-const --set-spec-const-default-value 0:2 -o out.spv", 0)
        .complains("constant 0 keeps its value");
}

#[test]
fn what_cannot_be_obeyed_is_refused() {
    let folder = Folder::with_examples();
    folder.write("a.foz", repository_file("examples/example.foz"));
    folder.statistics("compile in -o out", 0);
    let before = folder.tree("");
    for (command, cause) in [
        ("compile in --emit asm -o -", "names a folder"),
        ("opt in -o -", "names a folder"),
        ("cache extract a.foz -o -", "names a folder"),
        ("man -o -", "names a folder"),
        ("compile in --store -", "must be a file"),
        ("compile in --stats - --trace /dev/stdout", "cannot share standard output"),
        ("opt a.foz -o - --stats -", "cannot share standard output"),
        ("report stats.csv --html - --json", "cannot share standard output"),
        ("bench --html - --json", "cannot share standard output"),
        ("opt --input-db a.foz --output-db b.zip", "must end in .foz"),
        ("opt --input-db a.foz --output-db plain", "must end in .foz"),
        ("opt --input-db in --output-db b.foz", "one .foz archive"),
        ("opt --input-db in/blur.comp.spv --output-db b.foz", "one .foz archive"),
        ("opt in -o out --remove-unused-bindings --preserve-bindings", "cannot be used with"),
        ("opt in -o out -O --preserve-bindings=false", "--preserve-bindings"),
        ("compile in --stats a.csv --stats b.csv", "multiple times"),
        ("compile in --entry main --entry other", "multiple times"),
        ("compile in --dump-after fold --skip-pass fold", "leaves out"),
        ("check in --target spirv --max-regs 32", "--max-regs needs"),
        ("compile in --emit ir --dump-after divergence", "cannot take 'divergence'"),
        ("cache merge a.foz -o b.zip", "no ZIP files"),
        ("run out/blur.comp.o --spec 0=1", "compiled already"),
        ("bench --spec 0=1", "need an INPUT"),
        ("bench --threads 1,2 -j 2", "give one of them"),
        ("bench --threads 1,0", "--threads"),
        ("bench --duration nan", "a number of seconds"),
        ("bench --dump-after read", "prints no IR"),
    ] {
        folder.shoal(command, 2).complains(cause);
        assert!(folder.tree("") == before && !folder.path("-").exists(), "{command}");
    }
    folder.shoal("-q -j 1 compile in --target gen9 --target gfx900 --verify --verify -j 2 -j 1 -q", 0);
    let trace = folder.shoal("compile in --trace -", 0).stdout;
    assert!(serde_json::from_str::<serde_json::Value>(&trace).unwrap()["traceEvents"].is_array());
}

#[test]
fn every_manifest_counts_and_so_does_all_that_it_says() {
    let folder = Folder::new();
    folder.write("all.spv", repository_file("tests/fixtures/entry_points.spv"));
    folder.write("blur.spv", example("blur.comp"));
    let entries = [fossil::module(1, &example("blur.comp")), fossil::compute_pipeline(2, 1, 0)];
    folder.write("a.foz", fossil::archive(&entries));
    folder.write("1.json", r#"{"modules": [{"path": "a.foz", "spec": {"0": 6}}]}"#);
    folder.write("2.json", r#"{"modules": [{"path": "all.spv", "entry": "../../escape"}]}"#);
    let rows = folder.statistics("compile --manifest 1.json --manifest 2.json --entry main -o out", 0);
    assert_eq!(column(&rows, "status"), ["ok", "skipped"]);
    folder.shoal("compile blur.spv --spec 0=6 -o direct", 0);
    assert_eq!(folder.read(&rows[0]["file"]), folder.read("direct/blur.o"));
}

#[test]
fn each_listed_target_is_one_of_the_commands_and_of_the_library() {
    let folder = Folder::new();
    folder.write("blur.spv", example("blur.comp"));
    let listing = folder.shoal("targets", 0).stdout;
    let rows: Vec<Vec<_>> = listing.lines().skip(1).map(|line| line.split_whitespace().collect()).collect();
    assert!(rows.contains(&vec!["gfx900", "AMD", "Vega", "vertex,fragment,compute", "64"]), "{listing}");
    let variants = [
        Target::Spirv,
        Target::Gfx900,
        Target::Gfx1030,
        Target::Gfx1033,
        Target::Gfx1100,
        Target::Gen9,
        Target::Evergreen,
        Target::Tesla,
    ];
    assert_eq!(rows.len(), variants.len());
    for (name, variant) in rows.iter().map(|row| row[0]).zip(variants) {
        folder.shoal(&format!("check blur.spv --target {name}"), 0).reports("1 matched");
        folder.shoal(&format!("bench blur.spv --target {name} --repeats 1 -j 1"), 0).reports(name);
        let command =
            if variant == Target::Spirv { "opt".into() } else { format!("compile --target {name}") };
        let row = folder.statistics(&format!("{command} blur.spv -o {name}/"), 0).remove(0);
        let output = Compiler::new(Options::new(variant)).compile(&Shader::new(&example("blur.comp")));
        assert!(output.unwrap().bytes() == folder.read(&row["file"]), "{name}");
    }
}
