//! Where source text comes from, and where it must not.

use std::fs::File;
use std::time::{Duration, SystemTime};

use serde_json::Value;
use shoal_targets::Target;

use super::{DEAR_LINE, folder, shader};
use crate::support::{Folder, repository_file};

/// The module without text, in which the included file has another name.
fn naming(name: &str) -> Vec<u8> {
    let mut module = repository_file("tests/inspect/planted-textless.spv");
    let start = module.windows(14).position(|window| window == b"./helpers.glsl").unwrap();
    let mut padded = name.as_bytes().to_vec();
    padded.resize(name.len() / 4 * 4 + 4, 0);
    // The instruction's length, two words ahead.
    module[start - 6] = 2 + padded.len() as u8 / 4;
    module.splice(start..start + 16, padded);
    module
}

fn dearest_source(folder: &Folder, name: &str, flags: &str) -> Value {
    folder.write("project/module.spv", naming(name));
    let shader = shader(folder, &format!("project/module.spv {flags}"));
    assert!(shader["lines"][0]["file"] == name && shader["lines"][0]["line"] == DEAR_LINE);
    shader["lines"][0]["source"].clone()
}

fn numbered_lines(end: &str) -> String {
    (1..30).map(|number| format!("line {number}{end}")).collect()
}

#[test]
fn a_shader_file_nearby_is_read_with_any_line_ends() {
    let folder = Folder::new();
    folder.write("project/a.glsl", format!("\u{feff}{}", numbered_lines("\r\n")));
    for name in ["a.glsl", "project/a.glsl", "/built/elsewhere/a.glsl", "C:\\elsewhere\\a.glsl"] {
        assert_eq!(dearest_source(&folder, name, ""), "line 18", "{name}");
    }
    folder.shoal("inspect project/module.spv --html project/a.glsl", 2).complains("would overwrite");
    folder.write("project/large.glsl", numbered_lines("\n").repeat(30_000));
    assert!(dearest_source(&folder, "large.glsl", "").is_null());
}

#[test]
fn no_other_file_is_read_unless_its_folder_is_given() {
    let (folder, outside) = (Folder::new(), Folder::new());
    folder.write("project/notes.txt", numbered_lines("\n"));
    outside.write("far.glsl", numbered_lines("\n"));
    let far = outside.path("far.glsl").display().to_string();
    for name in ["notes.txt", &far, "."] {
        assert!(dearest_source(&folder, name, "").is_null(), "{name}");
    }
    folder.shoal("inspect project/module.spv", 0).complains("--source-dir");
    assert_eq!(dearest_source(&folder, "notes.txt", "--source-dir project"), "line 18");
    assert_eq!(
        dearest_source(&folder, &far, &format!("--source-dir {}", outside.path("").display())),
        "line 18"
    );
    #[cfg(unix)]
    for (link, target) in
        [("out.glsl", outside.path("far.glsl")), ("in.glsl", folder.path("project/notes.txt"))]
    {
        std::os::unix::fs::symlink(target, folder.path(link)).unwrap();
        assert!(dearest_source(&folder, link, "").is_null(), "{link}");
    }
}

#[test]
fn a_file_that_is_newer_than_the_old_module_is_not_taken_for_its_source() {
    let folder = folder();
    folder.write("helpers.glsl", repository_file("tests/inspect/helpers.glsl"));
    let earlier = SystemTime::now() - Duration::from_secs(60);
    File::options()
        .write(true)
        .open(folder.path("planted-textless.spv"))
        .unwrap()
        .set_modified(earlier)
        .unwrap();
    folder.shoal("inspect planted-textless.spv", 0).reports("sin(angle)").complains("newer than the module");
    folder
        .shoal("inspect planted.spv --against planted-textless.spv", 0)
        .complains("newer than the old module");
}

#[test]
fn assembly_has_source_lines_as_comments_that_stay_comments() {
    let folder = folder();
    folder.write("hostile.spv", naming("a\n\ts_endpgm\r\x1b[2J"));
    for target in Target::machines() {
        let names = ["planted", "planted-debug", "hostile", "planted-plain"];
        folder
            .shoal(&format!("compile {}.spv --target {target:?} --emit asm -o out", names.join(".spv ")), 0);
        let texts = names.map(|name| String::from_utf8(folder.read(&format!("out/{name}.s"))).unwrap());
        assert!(
            texts[..2].iter().all(|text| text.contains("helpers.glsl:18  angle = sin(angle) * cos(angle)"))
        );
        let code =
            texts.each_ref().map(|text| Vec::from_iter(text.lines().filter(|line| !line.starts_with("//"))));
        assert!(code.iter().all(|own| *own == code[3]), "{target:?}");
    }
    assert!(!folder.shoal("inspect hostile.spv", 0).stdout.contains(['\x1b', '\r']));
}
