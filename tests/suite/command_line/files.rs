//! Files as users have them, and what the system does to a run.

use std::fs::File;

use crate::support::{Folder, Printed, SHOAL, column, example};

#[test]
fn ordinary_files_give_the_result_of_a_clean_one() {
    let (folder, clean) = (Folder::new(), example("blur.comp"));
    let big_endian: Vec<u8> = clean.chunks(4).flat_map(|word| word.iter().rev().copied()).collect();
    folder.write("in/big.spv", big_endian);
    for name in ["UPPER.SPV", "with space, \"é\" 日本.spv", "no-extension", &"long".repeat(63)] {
        folder.write(&format!("in/{}", name.replace('"', if cfg!(windows) { "" } else { "\"" })), &clean);
    }
    for (name, content) in [("readme.txt", "words"), ("empty", ""), ("blur.comp", "#version 450")] {
        folder.write(&format!("in/{name}"), content);
    }
    folder.shoal("compile in -o out --stats s.csv", 0).reports("5 ok (4 duplicates)");
    let rows = folder.rows("s.csv");
    assert!(rows.iter().all(|row| folder.read(&row["name"]).len() == clean.len()));
    assert!(rows.iter().all(|row| folder.read(&row["file"]) == folder.read("out/big.o")));
}

#[test]
fn a_file_that_is_no_shader_is_called_what_it_is() {
    let cases = [
        ("a.frag", "// Shading.\n#version 450\n", "GLSL source: compile it to SPIR-V first"),
        ("a.wgsl", "@compute fn f() {}", "compile it to SPIR-V first"),
        ("a.spv", "; SPIR-V\nOpCapability Shader\n", "assemble it first"),
        ("b.spv", "", "the file is empty"),
        ("c.spv", "version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
        ("d.spv", "\u{1}\u{2}\u{3}\u{4}", "not a SPIR-V module"),
    ];
    let folder = Folder::new();
    for (name, content, message) in cases {
        folder.write(name, content);
        folder.shoal(&format!("compile {name}"), 2).complains(name).complains(message);
    }
}

#[test]
fn a_module_past_the_size_limit_is_refused_unread() {
    let folder = Folder::with_examples();
    folder.write("in/huge.spv", example("blur.comp"));
    File::options().write(true).open(folder.path("in/huge.spv")).unwrap().set_len((32 << 20) + 4).unwrap();
    folder.shoal("compile in", 1).complains("larger than the limit of 32 MiB").reports("4 ok, 1 unsupported");
}

#[test]
fn names_stay_text_in_a_spreadsheet() {
    let folder = Folder::new();
    folder.write("=1+1.spv", example("blur.comp"));
    folder.write("1e5", example("blur.comp"));
    let rows = folder.statistics("compile =1+1.spv 1e5 -o @out", 0);
    assert_eq!(column(&rows, "name"), ["./=1+1.spv", "./1e5"]);
    assert!(rows[0]["file"].starts_with("./@out") && folder.path(&rows[0]["file"]).is_file());
}

#[test]
fn a_closed_pipe_is_an_error_and_no_panic() {
    let folder = Folder::with_examples();
    for arguments in ["compile in", "compile in --stats -", "opt in/blur.comp.spv -o -", "completions zsh"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = folder.command(SHOAL, arguments).stdout(writer).output().unwrap();
        Printed::expect(output, 2).complains("cannot write to standard output");
    }
}

#[cfg(unix)]
#[test]
fn loops_of_links_end() {
    let folder = Folder::with_examples();
    folder.write("outside.spv", example("blur.comp"));
    folder.write("linked/inner.spv", example("blur.comp"));
    let links = [
        (".", "in/self"),
        ("..", "in/up"),
        ("b", "in/a"),
        ("a", "in/b"),
        ("../linked", "in/more"),
        ("../in", "linked/back"),
    ];
    for (target, link) in links {
        std::os::unix::fs::symlink(target, folder.path(link)).unwrap();
    }
    let rows = folder.statistics("compile in", 0);
    assert_eq!(column(&rows, "name")[2..], ["in/mesh.vert.spv", "in/more/inner.spv", "in/reduce.comp.spv"]);
}

/// A limit on file sizes fails writes as a full disk does.
#[cfg(unix)]
#[test]
fn a_failed_write_leaves_the_earlier_output_whole() {
    let folder = Folder::with_examples();
    for (arguments, earlier) in [
        ("compile in -o out", "out/blur.comp.o"),
        ("opt in/blur.comp.spv -o out/a.spv", "out/a.spv"),
        ("compile in --stats out/s.csv", "out/s.csv"),
    ] {
        folder.write(earlier, "earlier");
        let before = folder.tree("out");
        let script = format!("trap '' XFSZ; ulimit -f 0; exec \"$0\" {arguments}");
        let output = folder.command("sh", "-c").args([&script, SHOAL]).output().unwrap();
        Printed::expect(output, 2).complains("cannot write out/").complains("File too large");
        assert_eq!(folder.tree("out"), before);
    }
}

#[test]
fn an_unchanged_output_needs_no_temporary_file() {
    let folder = Folder::with_examples();
    let folder_time = || folder.path("out").metadata().unwrap().modified().unwrap();
    folder.shoal("opt in/blur.comp.spv -o out/a.spv", 0);
    let before = folder_time();
    std::thread::sleep(std::time::Duration::from_millis(20));
    folder.shoal("opt in/blur.comp.spv -o out/a.spv", 0);
    assert_eq!(folder_time(), before);
}

#[test]
fn a_rerun_leaves_each_output_right_and_no_older_than_its_input() {
    let folder = Folder::with_examples();
    folder.shoal("opt in -o out", 0);
    let first = folder.tree("out");
    folder.write("out/mesh.vert.spv", vec![0; first["mesh.vert.spv"].len()]);
    let unchanged = folder.path("out/blur.comp.spv");
    File::options().write(true).open(&unchanged).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    folder.shoal("opt in -o out", 0);
    assert!(folder.tree("out") == first);
    assert!(unchanged.metadata().unwrap().modified().unwrap() > std::time::UNIX_EPOCH);
}

#[test]
fn an_unchanged_output_keeps_its_time_unless_a_build_tool_would_take_it_for_stale() {
    let folder = Folder::with_examples();
    let hours = |count: u64| std::time::SystemTime::now() + std::time::Duration::from_secs(3600 * count);
    let set_time = |name: &str, time| {
        File::options().write(true).open(folder.path(name)).unwrap().set_modified(time).unwrap();
    };
    let time = |name: &str| folder.path(name).metadata().unwrap().modified().unwrap();
    folder.shoal("cache pack in -o all.foz", 0);
    folder.write("list.json", r#"{"modules": [{"path": "in/blur.comp.spv"}, {"path": "in/mesh.vert.spv"}]}"#);
    let blur = "in/blur.comp.spv";
    let runs = [
        ("opt in -o out --stats out.csv", &["out/blur.comp.spv", "out.csv"][..], &["out/mesh.vert.spv"][..]),
        ("compile in -o code", &["code/blur.comp.o"], &["code/mesh.vert.o"]),
        ("opt in/blur.comp.spv -o one.spv", &["one.spv"], &[]),
        (
            "opt in/blur.comp.spv in/mesh.vert.spv -o both/",
            &["both/blur.comp.spv", "both/mesh.vert.spv"],
            &[],
        ),
        ("opt --manifest list.json -o listed", &["listed/in/blur.comp.spv"], &["listed/in/mesh.vert.spv"]),
        ("opt all.foz -o optimised.foz", &[], &["optimised.foz"]),
    ];
    for (command, dependent, independent) in runs {
        let (outputs, marked) = ([dependent, independent].concat(), hours(1));
        set_time(blur, hours(0));
        folder.shoal(command, 0);
        outputs.iter().for_each(|name| set_time(name, marked));
        folder.shoal(command, 0);
        assert!(outputs.iter().all(|name| time(name) == marked), "{command}");
        set_time(blur, hours(2));
        folder.shoal(command, 0);
        assert!(dependent.iter().all(|name| time(name) != marked), "{command}");
        assert!(independent.iter().all(|name| time(name) == marked), "{command}");
    }
}
