//! `shoal inspect`, on the shaders of `tests/inspect`.

mod cycles;
mod page;
mod sources;

use std::fs::File;

use serde_json::Value;
use shoal_targets::Target;

use crate::support::{Folder, Printed, SHOAL, repository_file};

const DEAR_LINE: u64 = 18;

fn folder() -> Folder {
    let folder = Folder::new();
    for name in
        ["planted", "planted-debug", "planted-plain", "planted-textless", "planted-old", "limits", "long"]
    {
        folder.write(&format!("{name}.spv"), repository_file(&format!("tests/inspect/{name}.spv")));
    }
    folder
}

#[track_caller]
fn inspected(folder: &Folder, arguments: &str, code: i32) -> Vec<Value> {
    let printed = folder.shoal(&format!("inspect {arguments} --json"), code);
    list(&serde_json::from_str::<Value>(&printed.stdout).unwrap()["shaders"]).to_vec()
}

#[track_caller]
fn shader(folder: &Folder, arguments: &str) -> Value {
    let [only] = inspected(folder, arguments, 0).try_into().unwrap();
    only
}

#[track_caller]
fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

#[track_caller]
fn number(value: &Value) -> u64 {
    value.as_u64().unwrap()
}

#[test]
fn the_planted_line_and_array_are_named_on_every_target() {
    let folder = folder();
    for (target, module) in
        Target::machines().flat_map(|own| [(own, "planted.spv"), (own, "planted-debug.spv")])
    {
        let arguments = format!("{module} --target {target:?}");
        let shader = shader(&folder, &arguments);
        // On Evergreen the loop's own clauses cost more than its body, and a register holds four values.
        let (rank, registers) = if target == Target::EVERGREEN { (1, 7) } else { (0, 28) };
        let (dearest, peak) = (&shader["lines"][rank], &shader["peak"]);
        assert!(dearest["file"].as_str().unwrap().ends_with("helpers.glsl"), "{arguments}: {dearest}");
        assert_eq!(
            (number(&dearest["line"]), number(&shader["calls"][0]["line"])),
            (DEAR_LINE, 13),
            "{arguments}"
        );
        assert!(
            peak["function"] == "hungry" && peak["variables"][0]["name"] == "samples",
            "{arguments}: {peak}"
        );
        assert!(number(&peak["variables"][0]["vgprs"]) >= registers, "{arguments}: {peak}");
        let printed = folder.shoal(&format!("inspect {arguments}"), 0);
        printed.reports("helpers.glsl:18  angle = sin(angle) * cos(angle)").reports("  samples  ");
        printed.reports(", in hungry, called from planted.comp:12\n");
    }
}

#[test]
fn it_shows_the_code_and_the_statistics_of_compile_whatever_the_debug_information() {
    let folder = folder();
    for target in Target::machines() {
        let wave = target.profile().wave_sizes.last().unwrap();
        let flags = format!("--target {target:?} --wave {wave} --spec 0=77 --fast-math");
        let flags = if target == Target::GEN9 { flags } else { flags + " --max-regs 24" };
        let rows = folder.statistics(&format!("compile planted-plain.spv {flags} --emit asm -o out"), 0);
        let assembly = String::from_utf8(folder.read("out/planted-plain.s")).unwrap();
        let code = assembly.lines().map(|line| Vec::from_iter(line.split_whitespace()).join(" "));
        let code = Vec::from_iter(code.filter(|line| !line.starts_with(['/', '.']) && !line.ends_with(':')));
        for module in ["planted-plain.spv", "planted.spv", "planted-debug.spv"] {
            let shader = shader(&folder, &format!("{module} {flags}"));
            let field = |name| list(&shader["instructions"]).iter().map(move |own| &own[name]);
            assert_eq!(
                Vec::from_iter(field("text").map(|text| text.as_str().unwrap())),
                code,
                "{module} {flags}"
            );
            for name in
                ["cycles", "issue_cycles", "vgprs", "spilled_vgprs", "waves_per_simd", "valu_instructions"]
            {
                assert_eq!(shader[name].to_string(), rows[0][name], "{name} of {module} {flags}");
            }
            for name in ["cycles", "issue_cycles"] {
                assert_eq!(
                    field(name).map(number).sum::<u64>(),
                    number(&shader[name]),
                    "{name} of {module} {flags}"
                );
            }
            for (live, used) in [("live_vgprs", "vgprs"), ("live_sgprs", "sgprs")] {
                assert!(
                    field(live).all(|own| number(own) <= number(&shader[used])),
                    "{live} of {module} {flags}"
                );
            }
        }
    }
}

#[test]
fn without_lines_it_goes_by_block_and_says_how_to_get_them() {
    let folder = folder();
    let printed = folder.shoal("inspect planted-plain.spv", 0);
    printed.reports("Dearest blocks").reports("glslc -g").reports("  samples").reports("  500  ");
    let shader = shader(&folder, "planted-plain.spv");
    assert!(list(&shader["instructions"]).iter().all(|own| own["file"].is_null() && own["line"].is_null()));
}

#[test]
fn against_pairs_lines_by_their_text_whatever_the_files_are_called() {
    let folder = folder();
    let against = &shader(&folder, "planted.spv --against planted-old.spv")["against"];
    let cycles = list(&against["statistics"]).iter().find(|own| own["name"] == "cycles").unwrap();
    assert!(number(&cycles["after"]) > number(&cycles["before"]));
    let places = Vec::from_iter(
        list(&against["lines"]).iter().map(|own| (own["line"].as_u64(), own["old_line"].as_u64())),
    );
    assert_eq!(places[..2], [(Some(DEAR_LINE), None), (None, Some(DEAR_LINE + 3))]);
    assert!(!places.iter().any(|place| place.0 == Some(5)), "a line that only moved is listed: {against}");
    folder
        .shoal("inspect planted.spv --against planted-old.spv", 0)
        .reports("helpers.glsl:18 (new)")
        .reports("v_exp_f32");
    folder.shoal("inspect planted.spv --against planted-plain.spv", 0).reports("No statistic has changed.");
    folder.shoal("inspect planted.spv --against missing.spv", 2).complains("missing.spv");
    folder
        .shoal("inspect planted.spv --against planted-old.spv --html planted-old.spv", 2)
        .complains("overwrite");
}

#[test]
fn many_shaders_are_ranked_and_only_picks_one() {
    let folder = Folder::with_examples();
    folder.write("in/planted.spv", repository_file("tests/inspect/planted.spv"));
    let ranking = folder.shoal("inspect in --top 2", 0).stdout;
    let lines = Vec::from_iter(ranking.lines());
    assert!(
        lines[0] == "The dearest of 5 shaders"
            && lines[2].ends_with("planted.spv")
            && lines[4] == "  and 3 more",
        "{ranking}"
    );
    assert_eq!(inspected(&folder, "in", 0).len(), 5);
    assert_eq!(shader(&folder, "in --only blur")["stage"], "compute");
    folder.shoal("inspect in --only .comp", 0).reports("The dearest of 2 shaders");
    folder.shoal("inspect in --only absent", 2).complains("matches none").complains("blur.comp.spv");
    folder.shoal("inspect in --html page.html", 2).complains("--only");
    folder.shoal("inspect in/mesh.vert.spv --target gen9", 2).complains("nothing to inspect");
    folder.write("in/cut.spv", &folder.read("in/planted.spv")[..4000]);
    folder.shoal("inspect in", 1).complains("cut.spv: invalid").reports("The dearest of 5 shaders");
    assert_eq!(inspected(&folder, "in/cut.spv", 1)[0]["status"], "invalid");
}

#[test]
fn it_takes_a_pipe_and_the_linked_stages_of_an_archive() {
    let folder = folder();
    let piped =
        folder.command(SHOAL, "inspect -").stdin(File::open(folder.path("planted.spv")).unwrap()).output();
    Printed::expect(piped.unwrap(), 0).reports("helpers.glsl:18");
    folder.write("new.foz", repository_file("examples/example.foz"));
    folder.write("old.foz", repository_file("examples/example.foz"));
    for row in folder.statistics("compile new.foz", 0).iter().filter(|row| row["status"] == "ok") {
        let (_, name) = row["name"].split_once('#').unwrap();
        let shader = shader(&folder, &format!("new.foz --only {name} --against old.foz"));
        assert_eq!(shader["cycles"].to_string(), row["cycles"]);
        assert_eq!(shader["against"]["name"], format!("old.foz#{name}"));
    }
}
