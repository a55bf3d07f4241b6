use super::fossil;
use crate::support::{Folder, Row, column, example, repository_file};

#[test]
fn a_folder_gives_a_row_and_an_object_for_each_module() {
    let folder = Folder::with_examples();
    let rows = folder.statistics("compile in -o out", 0);
    let stems = ["blur.comp", "lighting.frag", "mesh.vert", "reduce.comp"];
    assert_eq!(column(&rows, "stage"), ["compute", "fragment", "vertex", "compute"]);
    for (row, stem) in rows.iter().zip(stems) {
        assert_eq!(row["name"].replace('\\', "/"), format!("in/{stem}.spv"));
        assert_eq!(row["file"].replace('\\', "/"), format!("out/{stem}.o"));
        assert!(folder.read(&row["file"]).starts_with(b"\x7fELF"));
        assert!(row["instructions"].parse::<u32>().unwrap() > 10);
    }
    assert_eq!(rows[3]["lds_bytes"], "512");
    assert_eq!(folder.tree("out").len(), 4);
    assert_eq!(column(&folder.statistics("compile in", 0), "instructions"), column(&rows, "instructions"));
}

#[test]
fn each_entry_point_is_a_job_whose_name_stays_inside_the_output() {
    let folder = Folder::new();
    folder.write("all.spv", repository_file("tests/fixtures/entry_points.spv"));
    let rows = folder.statistics("compile all.spv -o a/b/out", 0);
    let names = ["all.spv#main.vertex", "all.spv#main.compute", "all.spv#../../escape", "all.spv#expand"];
    assert_eq!(column(&rows, "name"), names);
    assert_eq!(column(&rows, "status"), ["ok", "ok", "ok", "skipped"]);
    let files = ["b/out/all#______escape.o", "b/out/all#main.compute.o", "b/out/all#main.vertex.o"];
    assert!(folder.tree("a").keys().eq(files));

    assert_eq!(column(&folder.statistics("compile all.spv --entry main", 0), "name"), names[..2]);
    folder
        .shoal("compile all.spv --entry absent", 2)
        .complains("no entry point is named absent (it has main");
}

#[test]
fn duplicates_are_compiled_once_and_keep_their_rows_and_files() {
    let folder = Folder::new();
    folder.write("a/x.spv", example("blur.comp"));
    folder.write("b/x.spv", example("blur.comp"));
    folder.write("c/X.spv", example("reduce.comp"));
    folder.shoal("compile a/x.spv b/x.spv c/X.spv -o out --stats s.csv", 0).reports("3 ok (1 duplicate)");
    let objects: Vec<_> =
        column(&folder.rows("s.csv"), "file").into_iter().map(|file| folder.read(file)).collect();
    assert_eq!(folder.tree("out").len(), 3);
    assert_eq!(objects[0], objects[1]);
    assert_ne!(objects[0], objects[2]);
}

#[test]
fn a_bad_module_costs_no_other_its_result() {
    let folder = Folder::with_examples();
    folder.write("in/cut.spv", &example("blur.comp")[..1000]);
    folder.write("in/odd.spv", &example("blur.comp")[..1001]);
    let printed = folder.shoal("compile in missing.spv --stats s.csv", 1);
    printed
        .complains("odd.spv: invalid: the module is cut off")
        .complains("missing.spv: invalid: cannot read it");
    printed.reports("7 shaders").reports("4 ok, 3 invalid");
    assert_eq!(
        column(&folder.rows("s.csv"), "status"),
        ["ok", "invalid", "ok", "ok", "invalid", "ok", "invalid"]
    );
    folder.shoal("compile in/cut.spv", 1);
}

#[test]
fn wrong_usage_and_no_usable_input_exit_with_2() {
    let folder = Folder::with_examples();
    folder.write("notes/readme.txt", "nothing here");
    folder.shoal("compile notes", 2).complains("no usable input");
    folder.shoal("compile missing.spv", 2).complains("missing.spv");
    folder.shoal("compile in --max-regs 23", 2).complains("24 or more");
    folder.shoal("compile in --shard 0/2", 2).complains("K from 1");
    folder.shoal("compile in --spec radius=2", 2).complains("number");
    folder.shoal("compile in --dump-after nothing", 2).complains("it takes read");
    folder.shoal("compile in --skip-pass read", 2).complains("cannot take 'read'");
}

#[test]
fn results_do_not_depend_on_the_threads() {
    let folder = Folder::new();
    folder.write("many.foz", fossil::distinct_modules(300));
    let one = (folder.statistics("compile many.foz -o out -j 1", 0), folder.tree("out"));
    let seven = (folder.statistics("compile many.foz -o out -j 7", 0), folder.tree("out"));
    assert_eq!(one.1.len(), 300);
    assert!(one == seven);
    assert!(column(&one.0, "name").is_sorted());
}

#[test]
fn shards_are_even_and_together_give_every_row() {
    let folder = Folder::with_examples();
    folder.write("in/many.foz", fossil::distinct_modules(300));
    let mut whole = folder.statistics("compile in", 0);
    for shard in 1..=3 {
        folder.shoal(&format!("compile in --shard {shard}/3 --stats {shard}.csv --store {shard}.db"), 0);
        assert!((80..125).contains(&folder.rows(&format!("{shard}.csv")).len()));
    }
    folder.shoal("store merge 1.db 2.db 3.db -o all.db", 0).reports("304 results");
    folder.shoal("compile in --store all.db --stats again.csv", 0).reports("304 from the store");
    assert_eq!(folder.read("again.csv"), folder.read("stats.csv"));

    folder.shoal("stats merge 3.csv 1.csv 2.csv -o all.csv", 0);
    whole.sort_by(|a, b| a["name"].cmp(&b["name"]));
    assert_eq!(folder.rows("all.csv"), whole);

    folder.write("in/added.spv", example("blur.comp"));
    let is_old = |row: &Row| !row["name"].contains("added");
    let second: Vec<Row> =
        folder.statistics("compile in --shard 2/3", 0).into_iter().filter(is_old).collect();
    assert_eq!(second, folder.rows("2.csv"));
    folder.shoal("compile in/added.spv --shard 5/1000", 0).reports("0 shaders");
}

#[test]
fn a_manifest_gives_each_variant_its_constants() {
    let folder = Folder::new();
    folder.write("project/shaders/blur.spv", example("blur.comp"));
    let item = |variant: &str, radius| {
        format!(r#"{{"path":"shaders/blur.spv","variant":"{variant}","spec":{{"0":{radius}}}}}"#)
    };
    folder.write(
        "project/all.json",
        format!("\u{feff}{{\"modules\":[{},{}]}}", item("narrow", 1), item("../wide", 6)),
    );
    let rows = folder.statistics("compile --manifest project/all.json -o out", 0);
    assert!(rows[0]["name"].ends_with("blur.spv@narrow"));
    folder.shoal("compile project/shaders/blur.spv --spec 0=6 -o direct", 0);
    assert_eq!(folder.read("out/shaders/blur@___wide.o"), folder.read("direct/blur.o"));
    assert_ne!(folder.read("out/shaders/blur@narrow.o"), folder.read("direct/blur.o"));

    folder.write(
        "project/below.json",
        r#"{"folder":"shaders","modules":[{"path":"blur.spv","spec":{"0":6}}]}"#,
    );
    folder.shoal("compile --manifest project/below.json -o below", 0);
    assert_eq!(folder.read("below/blur.o"), folder.read("direct/blur.o"));

    folder.write("project/twice.json", format!("{{\"modules\":[{},{}]}}", item("same", 1), item("same", 6)));
    folder.shoal("compile --manifest project/twice.json", 2).complains("listed twice");
    folder.write("project/typo.json", r#"{"modules":[{"path":"x","specs":{}}]}"#);
    folder.shoal("compile --manifest project/typo.json", 2).complains("unknown field `specs`");
}

#[test]
fn a_dump_compiles_again_and_logs_time_each_pass() {
    let folder = Folder::with_examples();
    let dump = folder.shoal("compile in/reduce.comp.spv --dump-after read -q", 0).stdout;
    folder.write("dump", format!("\u{feff}{}", dump.replace('\n', "\r\n")));
    assert_eq!(folder.statistics("compile dump", 0)[0]["lds_bytes"], "512");
    folder.shoal("compile in -v", 0).complains("pass{name=\"read\"}").complains("time.busy");
    assert_eq!(folder.shoal("compile in -q", 0).stdout, "");
}

#[test]
fn completions_and_the_manual_name_the_flags() {
    let folder = Folder::new();
    folder.shoal("completions bash", 0).reports("--max-regs");
    folder.shoal("man", 0).reports(".TH shoal");
    folder.shoal("man -o pages", 0);
    assert!(String::from_utf8(folder.read("pages/shoal-compile.1")).unwrap().contains("shard"));
}
