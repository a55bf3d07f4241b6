use serde_json::{Value, json};

use super::fossil::{
    self, FRAGMENT, VERTEX, archive, buffer_layout, compute_pipeline, module, name, raw_entry, stage,
};
use crate::support::{Folder, Row, column, example, repository_file};

fn folder_with_example_archive() -> Folder {
    let folder = Folder::with_examples();
    folder.write("example.foz", repository_file("examples/example.foz"));
    folder
}

/// The part of each name behind `#`, without the hash's leading zeros, and the status.
fn outline(rows: &[Row]) -> Vec<String> {
    let short =
        |name: &str| name.split_once('#').map_or("", |(_, job)| job.trim_start_matches('0')).to_owned();
    rows.iter().map(|row| format!("{} {}", short(&row["name"]), row["status"])).collect()
}

#[test]
fn each_stage_is_compiled_with_its_pipelines_constants() {
    let folder = folder_with_example_archive();
    folder.shoal("compile example.foz --no-link", 0).reports("7 ok (1 duplicate)");
    folder.shoal("compile example.foz -o out --stats s.csv", 0);
    let rows = folder.rows("s.csv");
    assert_eq!(
        column(&rows, "stage"),
        ["vertex", "fragment", "vertex", "fragment", "compute", "compute", "compute"]
    );
    for (row, radius) in rows[4..].iter().zip([1, 4]) {
        folder.shoal(&format!("compile in/blur.comp.spv --spec 0={radius} -o {radius}"), 0);
        assert_eq!(folder.read(&row["file"]), folder.read(&format!("{radius}/blur.comp.o")));
    }
    assert_ne!(folder.read(&rows[4]["file"]), folder.read(&rows[5]["file"]));
}

#[test]
fn references_lead_to_the_nearest_archive_that_has_them() {
    let folder = Folder::new();
    let pipelines = [compute_pipeline(0xa, 1, 5), compute_pipeline(0xb, 1, 6), compute_pipeline(0xc, 9, 5)];
    folder.write("cache/game/pipelines.foz", archive(&pipelines));
    let layouts = [buffer_layout(5, &[1, 1]), buffer_layout(6, &[4, 1])].concat();
    let modules =
        [module(1, &example("reduce.comp")), module(2, &example("mesh.vert")), module(1, b"repeated")];
    folder.write("cache/game/state.foz", archive(&[layouts, modules.concat()]));
    folder.write("cache/another/state.foz", archive(&[module(1, &example("blur.comp"))]));

    let rows = folder.statistics("compile cache -o out", 1);
    assert_eq!(
        outline(&rows),
        ["1.compute ok", "a.compute ok", "b.compute ok", "c.compute invalid", "2.vertex ok"]
    );
    assert_eq!(column(&rows[..3], "lds_bytes"), ["0", "512", "512"]);
    assert_ne!(folder.read(&rows[1]["file"]), folder.read(&rows[2]["file"]), "the layouts differ");
    assert!(rows[3]["message"].starts_with("module 0000000000000009 is in none of the archives"));
}

#[test]
fn a_linked_pipeline_takes_its_stages_and_vertex_input_from_its_libraries() {
    let attribute =
        |location: u32| json!({ "location": location, "binding": 0, "offset": 16 * location, "format": 97 });
    let input = json!({ "attributes": (0..4).map(attribute).collect::<Vec<Value>>() });
    let linking = |libraries: &[u64]| json!({ "pNext": [{ "sType": 1000290000, "libraries": libraries.iter().copied().map(name).collect::<Vec<_>>() }] });
    let folder = Folder::new();
    let entries = [
        fossil::graphics_pipeline(0xa, linking(&[0xb, 0xc, 0xd, 0xa])),
        fossil::graphics_pipeline(0xb, json!({ "vertexInputState": input })),
        fossil::graphics_pipeline(0xc, json!({ "stages": [stage(VERTEX, 1)] })),
        fossil::graphics_pipeline(0xd, json!({ "stages": [stage(FRAGMENT, 2)] })),
        fossil::graphics_pipeline(0xe, json!({ "stages": [stage(VERTEX, 1)], "vertexInputState": input })),
        module(1, &example("mesh.vert")),
        module(2, &example("lighting.frag")),
    ];
    folder.write("linked.foz", archive(&entries));
    let rows = folder.statistics("compile linked.foz -o out --no-link", 0);
    assert_eq!(
        outline(&rows),
        ["a.vertex ok", "a.fragment ok", "c.vertex ok", "d.fragment ok", "e.vertex ok"]
    );
    assert_eq!(folder.read(&rows[0]["file"]), folder.read(&rows[4]["file"]));
    assert_ne!(folder.read(&rows[0]["file"]), folder.read(&rows[2]["file"]));
}

#[test]
fn other_programs_files_get_a_line_each() {
    let mut mesa = raw_entry(0, 1, &[7; 300]);
    mesa[..24].copy_from_slice(b"9f86d081884c7d659a2feaa0");
    let foreign = [
        ("foz_cache", mesa),
        ("whitelist", raw_entry(4, 1, &[])),
        ("on_use", raw_entry(7, 1, &[1; 8])),
        ("transcoded_video", raw_entry(4, 1, &b"OggS\0\x02".repeat(99))),
    ];
    let folder = Folder::new();
    folder.write("cache/real.foz", archive(&[raw_entry(77, 1, b"future"), module(1, &example("blur.comp"))]));
    for (name, entry) in &foreign {
        folder.write(&format!("cache/{name}.foz"), archive(std::slice::from_ref(entry)));
    }
    let printed = folder.shoal("compile cache", 0);
    printed.reports("1 shader in");
    for (name, _) in &foreign {
        printed.complains(&format!("{name}.foz: passed over"));
    }
    folder.shoal("compile cache/whitelist.foz", 2).complains("holds no SPIR-V");
}

#[test]
fn a_bad_entry_fails_alone() {
    type Damage = fn(&mut Vec<u8>);
    let cases: [(Damage, &[&str], &str); 6] = [
        (|entry| entry[70] ^= 1, &["1.compute ok", "2 invalid", "3.compute ok"], "checksum"),
        (|entry| entry[44] = 9, &["1.compute ok", "2 invalid", "3.compute ok"], "storage format 9"),
        (|entry| entry[55] = 0x7f, &["1.compute ok", "2 unsupported", "3.compute ok"], "limit of 48 MiB"),
        (|entry| entry[30] = b'?', &[" invalid", "1.compute ok", "3.compute ok"], "header is unreadable"),
        (|entry| entry[43] = 0x7f, &[" invalid", "1.compute ok", "3.compute ok"], "header is unreadable"),
        (|entry| entry[41] += 1, &[" invalid", "1.compute ok", "2 invalid", "3.compute ok"], "checksum"),
    ];
    for (damage, expected, message) in cases {
        let mut entries = [1, 2, 3].map(|hash| module(hash, &fossil::distinct_module(hash)));
        damage(&mut entries[1]);
        let folder = Folder::new();
        folder.write("a.foz", archive(&entries));
        folder.shoal("compile a.foz --stats s.csv", 1).complains(message);
        assert_eq!(outline(&folder.rows("s.csv")), expected);
        folder.shoal("cache list a.foz", 1).complains(message).reports(&name(3));
    }
}

#[test]
fn a_cut_archive_gives_a_warning_and_its_whole_entries() {
    let (whole, folder) = (fossil::distinct_modules(2), Folder::new());
    let second = 16 + fossil::entries(&whole)[0].len();
    for content in [&whole[..whole.len() - 1], &whole[..second + 20], &[&whole[..second], &[0; 500]].concat()]
    {
        folder.write("cut", content);
        folder.shoal("compile cut", 0).complains(&format!("at byte {second}, is cut off")).reports("1 ok");
    }
    folder.write("newer.foz", [&whole[..15], &[7], &whole[16..]].concat());
    folder.shoal("compile newer.foz", 2).complains("version 7");
}

#[test]
fn extracting_and_packing_keep_the_code_and_fossilizes_hashes() {
    let folder = folder_with_example_archive();
    folder.shoal("cache extract example.foz -o first", 0).reports("4 files");
    folder.write("in/again.spv", example("blur.comp"));
    folder.shoal("cache pack in -o packed.foz", 0).reports("4 entries");
    folder.shoal("cache extract packed.foz -o second", 0);
    assert_eq!(folder.tree("first"), folder.tree("second"));
    assert!(
        folder
            .tree("in")
            .values()
            .all(|code| folder.tree("first").values().any(|extracted| extracted == code))
    );

    let listed: Vec<Value> =
        serde_json::from_str(&folder.shoal("cache list example.foz --json", 0).stdout).unwrap();
    let count = |kind: &str| listed.iter().filter(|entry| entry["kind"] == kind).count();
    assert_eq!([count("module"), count("graphics-pipeline"), count("compute-pipeline")], [4, 2, 3]);
    folder.shoal("cache extract example.foz -o all --all", 0).reports(&format!("{} files", listed.len()));
}

#[test]
fn merging_keeps_the_first_sound_entry_of_each_name() {
    let [one, two, other_one] = [(1, "blur.comp"), (2, "mesh.vert"), (1, "reduce.comp")]
        .map(|(hash, shader)| module(hash, &example(shader)));
    let (mut bad_two, future) = (two.clone(), raw_entry(77, 1, b"future"));
    bad_two[70] ^= 1;
    let folder = Folder::new();
    folder.write("a.foz", archive(&[one.clone(), bad_two]));
    folder.write("b.foz", archive(&[other_one, two.clone(), future.clone()]));
    folder.shoal("cache merge a.foz b.foz -o a.foz", 1).complains("checksum");
    assert_eq!(folder.read("a.foz"), archive(&[one, two, future]));

    folder.write("notes.foz", "not an archive");
    folder.shoal("cache merge notes.foz b.foz -o notes.foz", 2).complains("nothing was written");
    assert_eq!(folder.read("notes.foz"), b"not an archive");
}
