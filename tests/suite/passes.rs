//! Passes by their names on the command line, and the tutorial that follows the five.

use shoal_targets::Target;

use crate::support::{Folder, SHOAL, repository_file, run_judge};

const FIVE: [&str; 5] = ["ssa", "fold", "select-conversion", "spill-typing", "indirect-expansion"];

fn with_tutorial_shader() -> Folder {
    let folder = Folder::new();
    folder.write("examples/tutorial.sir", repository_file("examples/tutorial.sir"));
    folder
}

fn assembly(arguments: &str, folder: &Folder) -> String {
    folder.shoal(&format!("compile {arguments} --emit asm -o out"), 0);
    let (_, text) = folder.tree("out").pop_first().unwrap();
    std::fs::remove_dir_all(folder.path("out")).unwrap();
    String::from_utf8(text).unwrap()
}

#[test]
fn dump_after_takes_each_of_the_five_on_every_machine() {
    let folder = with_tutorial_shader();
    for target in Target::machines() {
        for pass in FIVE {
            let command = format!("compile examples/tutorial.sir --target {target:?} --dump-after {pass} -q");
            folder.shoal(&command, 0).reports(&format!("// after {pass}\nshoal-ir 1 compute\n"));
        }
    }
}

#[test]
fn skip_pass_leaves_out_only_the_machine_passes_that_right_code_can_do_without() {
    let folder = with_tutorial_shader();
    let needed =
        [("gfx900", "spill-typing"), ("gfx900", "relax"), ("gen9", "spill-typing"), ("gen9", "choose-width")];
    for (target, pass) in needed {
        let command = format!("compile examples/tutorial.sir --target {target}");
        folder.shoal(&format!("{command} --dump-after {pass}"), 0).reports(&format!("// after {pass}\n"));
        folder.shoal(&format!("{command} --skip-pass {pass}"), 2).complains(&format!("cannot take '{pass}'"));
    }
    let skipping = "examples/tutorial.sir --target gfx900 --skip-pass schedule --skip-pass tidy-branches";
    folder.shoal(&format!("check {skipping} --max-regs 24"), 0);
    assert_ne!(assembly(skipping, &folder), assembly("examples/tutorial.sir --target gfx900", &folder));
}

#[test]
fn machine_code_as_text_is_unsupported() {
    let folder = with_tutorial_shader();
    for target in Target::machines() {
        let command = format!("compile examples/tutorial.sir --target {target:?} --dump-after allocate -q");
        folder.write("dump.sir", folder.shoal(&command, 0).stdout);
        let compile = format!("compile dump.sir --target {target:?}");
        for command in [&compile, "opt dump.sir -o out.spv", "run dump.sir"] {
            let output = folder.command(SHOAL, command).output().unwrap();
            let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
            let is_refused = printed.contains("unsupported") && printed.contains("machine code as input");
            assert!(is_refused, "{command}: {printed}");
        }
    }
}

/// The text of each fenced block of this language.
fn blocks(language: &str) -> Vec<String> {
    let page = String::from_utf8(repository_file("docs/tutorial.md")).unwrap().replace("\r\n", "\n");
    let fenced = page.split("```").skip(1).step_by(2);
    fenced.filter_map(|block| Some(block.strip_prefix(language)?.strip_prefix('\n')?.into())).collect()
}

/// A block is a command and what it prints, with `...` for lines that are left out. Spacing may differ.
#[test]
fn the_tutorial_shows_what_its_commands_print() {
    let (folder, sessions) = (with_tutorial_shader(), blocks("console"));
    for pass in FIVE {
        assert!(sessions.iter().any(|session| session.contains(&format!("--dump-after {pass}"))), "{pass}");
    }
    let squeezed = |text: &str| -> String {
        text.lines().map(|line| Vec::from_iter(line.split_whitespace()).join(" ") + "\n").collect()
    };
    for session in sessions {
        let (command, shown) = session.strip_prefix("$ shoal ").unwrap().split_once('\n').unwrap();
        let printed = "\n".to_owned() + &squeezed(&folder.shoal(command, 0).stdout);
        let mut rest = &*printed;
        for excerpt in squeezed(shown).split("...\n") {
            let found = rest.find(&format!("\n{excerpt}"));
            let start = found.unwrap_or_else(|| panic!("`shoal {command}` lacks\n{excerpt}in{printed}"));
            rest = &rest[start + excerpt.len()..];
        }
    }
}

#[test]
fn the_tutorial_starts_from_its_glsl() {
    let folder = with_tutorial_shader();
    folder.write("tutorial.comp", &blocks("glsl")[0]);
    if run_judge(&folder, "glslc", "--target-env=vulkan1.1 tutorial.comp -o tutorial.spv").is_some() {
        assert_eq!(assembly("tutorial.spv", &folder), assembly("examples/tutorial.sir", &folder));
    }
}
