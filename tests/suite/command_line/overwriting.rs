//! No command writes over what it reads or writes as something else, and writing in place loses nothing.

use std::fs::{self, File, Permissions};
use std::io::Write;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::process::Stdio;

use super::fossil::{self, archive, distinct_module, module, raw_entry};
use crate::support::{Folder, Printed, SHOAL, column, example};

fn workplace() -> Folder {
    let folder = Folder::with_examples();
    folder.write("a.spv", example("blur.comp"));
    folder.write("q/a.spv", example("reduce.comp"));
    folder.write("game.foz", fossil::distinct_modules(2));
    folder.write("cache/own.foz", fossil::distinct_modules(1));
    folder.write("cache/video.foz", archive(&[raw_entry(4, 1, &b"OggS\0\x02".repeat(99))]));
    folder.write("newer.foz", b"\x81FOSSILIZEDB\0\0\0\x07 the only copy");
    folder.write("list.json", r#"{"modules": [{"path": "a.spv"}, {"path": "a.spv", "variant": "wide"}]}"#);
    folder.write("in/cut.spv", "cut");
    folder.write("flags.cfg", "-O");
    folder.write("data.bin", [0; 64]);
    folder.shoal("compile a.spv --store s.db --stats s.csv --emit ir -o .", 0);
    fs::hard_link(folder.path("a.spv"), folder.path("hard")).unwrap();
    for (target, link) in [("a.spv", "soft"), ("in", "door"), ("new.csv", "dangling"), ("s.db", "linked.db")]
    {
        symlink(target, folder.path(link)).unwrap();
    }
    folder
}

#[test]
fn a_file_with_two_uses_is_refused_before_any_work() {
    let folder = workplace();
    let before = folder.tree("");
    for command in [
        "compile game.foz --stats game.foz",
        "compile a.spv --trace hard",
        "compile hard --stats soft",
        "compile a.spv --stats absent/../a.spv",
        "compile in -o out --stats door/mesh.vert.spv",
        "compile cache --stats cache/video.foz",
        "compile --manifest list.json --stats list.json",
        "compile --manifest list.json --trace a.spv",
        "compile a.spv --stats new.csv --trace dangling",
        "compile a.spv --stats in/new --trace door/new",
        "compile a.spv --store s.db --stats s.db",
        "compile a.spv --store linked.db --stats s.db-wal",
        "compile a.spv --store new.db --trace new.db-shm",
        "compile a.spv s.db --store s.db",
        "compile a.spv -o out --stats out/a.o",
        "compile a.spv -o out --store out/a#main.o",
        "compile game.foz -o out --stats out/game/0000000000000001.module.compute.o",
        "compile a.spv a.sir --emit ir -o .",
        "opt a.spv -o out.spv --stats out.spv",
        "opt a.spv -o s.db --store s.db",
        "opt a.spv -o out/ --stats out/a.spv",
        "opt a.spv -Oconfig=flags.cfg -o flags.cfg",
        "opt a.spv q/a.spv -o q",
        "opt --manifest list.json --specialize -o .",
        "cache pack in -o in/mesh.vert.spv",
        "cache pack a.spv newer.foz -o newer.foz",
        "cache merge cache -o cache/video.foz",
        "cache merge game.foz -o cache/video.foz",
        "cache merge game.foz -o newer.foz",
        "store merge s.db -o s.db-wal",
        "stats merge s.csv -o ./s.csv",
        "report s.csv --html s.csv",
        "bench a.spv --html soft",
        "run a.spv --buffer 0=data.bin --save 0=./data.bin",
        "run a.spv --buffer 0=data.bin --save 0=hard",
        "run a.spv --push flags.cfg --buffer 0=data.bin --save 0=flags.cfg",
        "run a.spv --buffer 0=data.bin --buffer 1=data.bin --save 0=new --save 1=new",
        "compile --stats a.spv q/a.spv",
        "compile a.spv --trace game.foz",
        "compile a.spv --stats s.db",
        "report --html s.csv other.csv",
        "compile a.spv a.sir --stats a.sir",
        "compile in --stats in/cut.spv",
        "compile a.spv --target gen9 -o out --stats out/a.interface",
        "run a.bin --buffer 0=data.bin --save 0=a.interface",
    ] {
        folder.shoal(command, 2).complains("would overwrite");
        assert!(folder.tree("") == before, "{command}");
    }
    folder.shoal("compile a.spv --stats /dev/null --trace /dev/null", 0);
    fs::remove_file(folder.path("in/cut.spv")).unwrap();
    for _ in 0..2 {
        folder.shoal("compile in -o in --stats in/s.csv --store in/s.db", 0).reports("4 ok");
    }
}

#[test]
fn what_the_shell_redirects_counts_too() {
    let folder = workplace();
    let before = folder.tree("");
    for command in [
        "compile - --stats a.spv < a.spv",
        "report - --html s.csv < s.csv",
        "compile in >> in/mesh.vert.spv",
        "cache merge game.foz -o - >> game.foz",
        "cache list game.foz >> game.foz",
        "opt a.spv -o - --stats s.csv >> s.csv",
        "store info s.db >> s.db",
    ] {
        let output = folder.command("sh", "-c").args([&format!("\"$0\" {command}"), SHOAL]).output().unwrap();
        Printed::expect(output, 2).complains("would overwrite");
        assert!(folder.tree("") == before, "{command}");
    }
}

#[test]
fn writing_in_place_keeps_modes_links_and_names() {
    let folder = Folder::with_examples();
    folder.write("in/Blur.comp.spv", example("reduce.comp"));
    folder.write("in/game.foz", fossil::distinct_modules(3));
    folder.write("in/cut.spv", &example("blur.comp")[..1000]);
    folder.write("common/lit.spv", example("lighting.frag"));
    for (target, link) in [("../common/lit.spv", "in/lit.spv"), ("game.foz", "in/latest.foz")] {
        symlink(target, folder.path(link)).unwrap();
    }
    fs::hard_link(folder.path("in/mesh.vert.spv"), folder.path("common/mesh.spv")).unwrap();
    let modes = [("in/blur.comp.spv", 0o600), ("in/game.foz", 0o440), ("in/cut.spv", 0o700)];
    for (name, mode) in modes {
        fs::set_permissions(folder.path(name), Permissions::from_mode(mode)).unwrap();
    }
    let before = folder.tree("in");
    folder.shoal("opt in -o apart --strip", 1);
    folder.shoal("opt in -o in --strip", 1).complains("latest.foz: it is linked to an earlier input");

    let (after, apart) = (folder.tree("in"), folder.tree("apart"));
    assert!(after.keys().eq(before.keys()));
    assert!(
        after.iter().all(|(name, code)| apart[name] == *code && (before[name] != *code || name == "cut.spv"))
    );
    for (name, mode) in modes {
        assert_eq!(folder.path(name).metadata().unwrap().mode() & 0o777, mode, "{name}");
    }
    assert!(folder.path("in/lit.spv").is_symlink() && folder.path("in/latest.foz").is_symlink());
    assert!(folder.tree("common").values().eq([&apart["lit.spv"], &apart["mesh.vert.spv"]]));
}

#[test]
fn a_link_in_the_output_folder_does_not_lead_back_to_the_input() {
    let folder = Folder::with_examples();
    let before = folder.tree("in");
    fs::create_dir(folder.path("out")).unwrap();
    fs::hard_link(folder.path("in/blur.comp.spv"), folder.path("out/blur.comp.spv")).unwrap();
    symlink("../in/reduce.comp.spv", folder.path("out/mesh.vert.spv")).unwrap();
    folder.shoal("opt in -o out --strip", 0);
    folder.shoal("opt in -o plain --strip", 0);
    assert!(folder.tree("in") == before && folder.tree("out") == folder.tree("plain"));
}

#[test]
fn a_file_that_changes_during_the_run_is_not_replaced() {
    let folder = Folder::new();
    folder.write("a.foz", fossil::distinct_modules(2));
    Printed::expect(folder.command("mkfifo", "pipe").output().unwrap(), 0);
    let mut command = folder.command(SHOAL, "cache pack -j1 a.foz pipe -o a.foz");
    let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    // This opens once the archive has been indexed.
    let mut pipe = File::options().write(true).open(folder.path("pipe")).unwrap();
    folder.write("a.foz", fossil::distinct_modules(3));
    pipe.write_all(&example("mesh.vert")).unwrap();
    drop(pipe);
    Printed::expect(child.wait_with_output().unwrap(), 2).complains("another program changed it");
    assert_eq!(folder.read("a.foz"), fossil::distinct_modules(3));
}

#[test]
fn merges_into_one_archive_lose_nothing() {
    let folder = Folder::new();
    let start = |number: u64| {
        folder.write(&format!("{number}.foz"), archive(&[module(number, &distinct_module(number))]));
        let own = if number > 4 { "all.foz" } else { "" };
        folder.command(SHOAL, &format!("cache merge -q {own} {number}.foz -o all.foz")).spawn().unwrap()
    };
    for numbers in [[1, 2, 3, 4], [5, 6, 7, 8]] {
        for mut child in numbers.map(start) {
            assert!(child.wait().unwrap().success());
        }
    }
    assert_eq!(fossil::entries(&folder.read("all.foz")).len(), 8);

    let mut unknown_format = module(9, &distinct_module(9));
    unknown_format[44] = 9;
    folder.write("all.foz", archive(&[unknown_format.clone()]));
    folder.shoal("cache merge all.foz 1.foz -o all.foz", 2).complains("nothing was written");
    assert_eq!(folder.read("all.foz"), archive(&[unknown_format]));
}

#[test]
fn packing_a_folder_replaces_an_earlier_pack_in_it_but_no_recording() {
    let folder = Folder::with_examples();
    let recording = archive(&[fossil::compute_pipeline(2, 1, 0)]);
    folder.write("in/game.foz", &recording);
    folder.shoal("cache pack in -o in/game.foz", 2).complains("would lose its pipelines");
    assert_eq!(folder.read("in/game.foz"), recording);
    folder.shoal("cache pack in -o in/all.foz", 0).reports("4 entries");
    fs::remove_file(folder.path("in/mesh.vert.spv")).unwrap();
    folder.shoal("cache pack in -o in/all.foz", 0).reports("3 entries");
}

#[test]
fn merged_statistics_have_each_row_once() {
    let folder = Folder::with_examples();
    let rows = folder.statistics("compile in/blur.comp.spv in/blur.comp.spv in/mesh.vert.spv", 0);
    folder.shoal("compile in/mesh.vert.spv --stats part.csv", 0);
    folder.shoal("stats merge stats.csv part.csv stats.csv -o all.csv", 0).complains("4 rows are in more");
    assert_eq!(folder.rows("all.csv"), rows);
    folder.shoal("opt in/mesh.vert.spv -o out.spv --stats other.csv", 0);
    folder.shoal("stats merge part.csv other.csv", 0).complains("disagree on in/mesh.vert.spv");
}

#[test]
fn reading_an_empty_store_leaves_it_empty() {
    let folder = Folder::new();
    folder.write("empty.db", "");
    folder.shoal("store info empty.db", 0).reports("results: 0");
    folder.shoal("store merge empty.db -o all.db", 0);
    assert_eq!(folder.read("empty.db"), b"");
}

#[test]
fn a_store_in_a_searched_folder_can_be_shared() {
    let folder = Folder::new();
    for (number, name) in (1..).zip(["in/1.spv", "2.spv", "3.spv"]) {
        folder.write(name, distinct_module(number));
    }
    Printed::expect(folder.command("mkfifo", "pipe").output().unwrap(), 0);
    folder.shoal("compile in --store in/s.db", 0);
    let mut first = folder.command(SHOAL, "compile -q -j1 in pipe --store in/s.db").spawn().unwrap();
    let mut pipe = File::options().write(true).open(folder.path("pipe")).unwrap();
    folder.shoal("compile 2.spv --store in/s.db", 0);
    folder.shoal("compile 3.spv --store in/s.db", 0);
    pipe.write_all(&distinct_module(4)).unwrap();
    drop(pipe);
    assert!(first.wait().unwrap().success());
    folder.shoal("store info in/s.db", 0).reports("results: 4\n");
}

#[test]
fn each_link_to_a_folder_is_followed_up_to_a_limit() {
    let folder = Folder::new();
    folder.write("0/a.spv", example("mesh.vert"));
    for level in 1..=30 {
        fs::create_dir(folder.path(&level.to_string())).unwrap();
        for name in ["high", "low"] {
            symlink(format!("../{}", level - 1), folder.path(&format!("{level}/{name}"))).unwrap();
        }
    }
    assert_eq!(column(&folder.statistics("opt 1 -o out", 0), "file"), ["out/high/a.spv", "out/low/a.spv"]);
    folder.shoal("compile 30", 2).complains("limit of 1024 ways");
}

#[test]
fn a_fault_of_the_host_is_no_status() {
    let folder = Folder::new();
    for number in 0..6 {
        folder.write(&format!("in/deep/{number}.foz"), archive(&[module(number + 1, &example("mesh.vert"))]));
    }
    let mut codes = Vec::new();
    for command in ["compile in --stats s.csv", "opt in -o out", "cache list in", "check in/deep/0.foz"] {
        for limit in 4..=12 {
            let script = format!("ulimit -n {limit}; exec \"$0\" -j1 {command}");
            let output = folder.command("sh", "-c").args([&script, SHOAL]).output().unwrap();
            codes.extend(output.status.code());
        }
    }
    assert!(codes.contains(&0) && codes.contains(&2) && !codes.contains(&1), "{codes:?}");
}
