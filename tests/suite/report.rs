//! `shoal report`, through the binary.

use serde_json::{Value, json};

use crate::support::Folder;

const OLD: &str = "name,stage,status,message,file,instructions,vgprs,waves_per_simd,spilled_vgprs,cycles
/ci/old/a.spv,compute,ok,,,1000,24,10,0,2.5
/ci/old/b.spv,vertex,ok,,,2200,32,8,0,4
/ci/old/sub/c.spv,fragment,ok,,,50,128,2,7,1
/ci/old/d.spv,compute,unsupported,ray queries (at byte 0x40),,,,,,
/ci/old/e.spv,compute,unsupported,ray queries (`%3 = f(x)`),,,,,,
";

const NEW: &str = "name,stage,status,message,file,instructions,vgprs,waves_per_simd,spilled_vgprs,cycles
new\\b.spv,vertex,ok,,,1100,24,10,0,4
new\\a.spv,compute,ok,,,1050,24,10,0,2.5
new\\sub\\c.spv,fragment,internal-error,broken,,,,,,
new\\d.spv,compute,ok,,,9,4,10,0,1
";

const FOSSILIZE: &str = "Database,Pipeline type,Pipeline hash,PSO wall duration (ns),PSO duration (ns),\
Stage duration (ns),Executable name,Subgroup size,Driver pipeline hash,Code size,Subgroups per SIMD,Instructions
dbs/game.foz,GRAPHICS,0000000000001234,90,80,30,Vertex Shader,64,0x00000000000000ff,400,10,70
dbs/game.foz,GRAPHICS,0000000000001234,90,80,50,Fragment Shader,64,0x00000000000000ff,900,5,160
";

fn folder(old: impl AsRef<[u8]>, new: &str) -> Folder {
    let folder = Folder::new();
    folder.write("old.csv", old);
    folder.write("new.csv", new);
    folder
}

#[track_caller]
fn report(folder: &Folder, arguments: &str, code: i32) -> Value {
    serde_json::from_str(&folder.shoal(&format!("report {arguments} --json"), code).stdout).unwrap()
}

#[track_caller]
fn metric<'a>(report: &'a Value, key: &str) -> &'a Value {
    report["metrics"].as_array().unwrap().iter().find(|metric| metric["metric"] == key).unwrap()
}

fn runs(names: &[&str]) -> String {
    names.iter().fold("name,status,instructions\n".into(), |text, name| text + name + ",ok,1\n")
}

#[test]
fn one_file_gives_totals_the_worst_spills_occupancy_and_causes() {
    let folder = folder(OLD, NEW);
    let summary = report(&folder, "old.csv --top 1", 0);
    let worst = json!([{"name": "b.spv", "value": 2200}]);
    assert_eq!(metric(&summary, "instructions")["worst"], worst);
    assert_eq!(metric(&summary, "waves_per_simd")["worst"][0]["name"], "sub/c.spv");
    assert_eq!(metric(&summary, "vgprs")["median"], 32);
    assert_eq!(metric(&summary, "cycles")["total"], 7.5);
    assert_eq!(summary["spills"], json!([{"name": "sub/c.spv", "spilled_vgprs": 7, "spilled_sgprs": 0}]));
    assert_eq!(summary["occupancy"][0], json!({"waves_per_simd": 2, "shaders": 1}));
    let cause = json!({"status": "unsupported", "cause": "ray queries", "shaders": 2, "example": "d.spv"});
    assert_eq!(summary["failures"], json!([cause]));
    folder
        .shoal("report old.csv", 0)
        .reports("3 ok, 2 unsupported")
        .reports("3250")
        .reports("Spills: 1 shader");
}

#[test]
fn two_files_give_the_lines_of_shader_db() {
    let folder = folder(OLD, NEW);
    let printed = folder.shoal("report old.csv new.csv", 0);
    printed.reports("total instructions in shared programs: 3200 -> 2150 (-32.81%)");
    printed.reports("vgprs in affected programs: 32 -> 24 (-25.00%)\nhelped: 1\nHURT: 0");
    printed.reports("waves_per_simd in affected programs: 8 -> 10 (+25.00%)\nhelped: 1\nHURT: 0");
    let comparison = report(&folder, "old.csv new.csv", 0);
    let hurt = json!([{"name": "a.spv", "before": 1000, "after": 1050}]);
    assert_eq!(metric(&comparison, "instructions")["most_hurt"], hurt);
    assert_eq!(
        comparison["lost"],
        json!([{"name": "sub/c.spv", "status": "internal-error", "message": "broken"}])
    );
    assert_eq!(comparison["gained"][0]["name"], "d.spv");
}

#[test]
fn the_gate_watches_each_shader_within_its_tolerance() {
    let gate = |from: &str, to: &str, flags: &str, code| {
        folder(OLD, &OLD.replace(from, to)).shoal(&format!("report old.csv new.csv {flags}"), code)
    };
    gate("", "", "--fail-on-regression", 0).reports("Regressions: 0");
    gate("1000,24,10,0", "999,32,10,0", "--fail-on-regression", 0);
    gate("1000,24,10,0", "999,32,10,0", "--fail-on vgprs", 1).reports("24 -> 32");
    for worse in ["1050,24,10,0", "1000,24,9,0", "1000,24,10,1"] {
        gate("1000,24,10,0", worse, "--fail-on-regression", 1);
        gate("1000,24,10,0", worse, "--fail-on vgprs", 0);
    }
    gate("1000,", "1050,", "--fail-on-regression --fail-on instructions:5", 0);
    gate("1000,", "1051,", "--fail-on instructions:5%", 1);
    gate("10,0", "10,1", "--fail-on spills:500", 1);
    gate("10,0", "9,0", "--fail-on occupancy:10", 0);
    gate("vertex,ok", "vertex,invalid", "--fail-on cycles", 1).reports("no longer compiles");
    gate("", "", "--fail-on typo", 2).complains("which share: instructions");
    gate("", "", "--fail-on vgprs:-1", 2).complains("not a percentage");
    gate(".spv", ".other", "--fail-on-regression", 2).complains("no shader's name in common");
    folder(OLD, NEW).shoal("report old.csv --fail-on-regression", 2);
}

#[test]
fn a_missing_shader_fails_the_gate_only_if_it_did_not_compile() {
    let old = runs(&["in/a.spv", "in/b.foz#1.vertex", "in/b.foz#1.fragment"]);
    let removed = report(&folder(&old, &runs(&["in/a.spv"])), "old.csv new.csv --fail-on-regression", 0);
    assert_eq!(removed["lost"][1]["status"], "absent");
    let damaged = runs(&["in/a.spv"]) + "in/b.foz,invalid,\n";
    let damaged = report(&folder(&old, &damaged), "old.csv new.csv --fail-on-regression", 1);
    assert_eq!(damaged["regressions"].as_array().unwrap().len(), 2);
    let one_pipeline_less = FOSSILIZE.trim_end().rsplit_once('\n').unwrap().0;
    folder(FOSSILIZE, one_pipeline_less).shoal("report old.csv new.csv --fail-on-regression", 1);
}

#[test]
fn a_shader_that_is_lost_under_any_name_fails_the_gate() {
    let cases = [
        ("in/b.foz#1.vertex", "in/b.foz#1,invalid,\n", "invalid"),
        ("in/q/deep/b.spv", "in/q,invalid,\n", "invalid"),
        ("in/b.spv", "in/b.spv#shade,unsupported,\n", "absent"),
        ("in/b.spv", "in/renamed.spv,invalid,\n", "absent"),
        ("in/b.foz#1.vertex", "in/b.foz#2.vertex,ok,1\n", "absent"),
    ];
    for (old, new, status) in cases {
        let folder = folder(runs(&["in/a.spv", old]), &(runs(&["in/a.spv"]) + new));
        let comparison = report(&folder, "old.csv new.csv --fail-on-regression", 1);
        assert_eq!(comparison["regressions"], json!([{"name": &old[3..], "metric": "status"}]));
        assert_eq!(comparison["lost"][0]["status"], status);
    }
}

#[test]
fn a_gate_that_compared_nothing_does_not_pass() {
    let file = |rows: &str| format!("name,status,instructions,vgprs\n{rows}");
    let cases = [
        ("", "a,ok,1,1", "--fail-on-regression", "old.csv has no shader that compiled"),
        ("a,ok,1,1", "", "--fail-on-regression", "new.csv has no shader that compiled"),
        ("a,ok,1,1", "a,ok,,", "--fail-on-regression", "no shader has the numbers"),
        ("a,skipped,,", "a,skipped,,", "--fail-on-regression", "no shader that compiled"),
        ("a,invalid,,", "a,ok,1,1", "--fail-on-regression", "no shader that compiled"),
        ("a,ok,1,", "a,ok,1,", "--fail-on-regression --fail-on vgprs", "no shader has the numbers"),
        ("a,ok,1,1\nb,ok,1,1", "a,ok,1,1\nb,ok,,1", "--fail-on-regression", "`instructions` of b"),
        ("a,ok,1,1", "b,ok,1,1", "", "no shader's name in common"),
    ];
    for (old, new, flags, cause) in cases {
        folder(file(old), &file(new)).shoal(&format!("report old.csv new.csv {flags}"), 2).complains(cause);
    }
}

#[test]
fn runs_pair_up_whatever_their_roots() {
    let cases: [(&[&str], &[&str], u32); 5] = [
        (&["/a/x/1", "/a/x/2"], &["b/x/1", "b/x/2", "b/y/1"], 2),
        (&["old.foz#1.vertex", "old.foz#2.vertex"], &["d/new.foz#2.vertex", "d/new.foz#1.vertex"], 2),
        (&["./1", "1", "sub/1"], &["C:\\in\\1", "C:\\in\\sub\\1", "C:\\in\\1"], 3),
        (&["mac/e\u{301}.spv"], &["linux/é.spv"], 1),
        (&["a/1"], &["a/2"], 0),
    ];
    for (old, new, shared) in cases {
        let folder = folder(runs(old), &runs(new));
        let code = if shared == 0 { 2 } else { 0 };
        assert_eq!(report(&folder, "old.csv new.csv", code)["shared"], shared, "{old:?}");
        assert_eq!(report(&folder, "new.csv old.csv", code)["shared"], shared, "{new:?}");
    }
}

#[test]
fn fossilize_statistics_get_shoals_names() {
    let ours =
        "name,instructions\ngame.foz#0000000000001234.vertex,60\ngame.foz#0000000000001234.fragment,160\n";
    for theirs in [FOSSILIZE, &FOSSILIZE.replace("0000000000001234", "1234")] {
        let folder = folder(theirs, ours);
        let summary = report(&folder, "old.csv", 0);
        let keys: Vec<_> =
            summary["metrics"].as_array().unwrap().iter().map(|metric| &metric["metric"]).collect();
        assert_eq!(keys[..4], ["instructions", "code_bytes", "waves_per_simd", "pso_duration_ns"]);
        assert_eq!(metric(&report(&folder, "old.csv new.csv", 0), "instructions")["helped"], 1);
    }
}

#[test]
fn a_file_that_a_spreadsheet_saved_again_reads_the_same() {
    let expected = report(&folder(OLD, ""), "old.csv", 0);
    let german =
        OLD.replace(',', ";").replace("2.5", "2,5").replace("2200", "2.200").replace("1000", "1.000,00");
    let wide =
        format!("\u{feff}{}", OLD.replace(',', "\t")).encode_utf16().flat_map(u16::to_le_bytes).collect();
    let variants: [Vec<u8>; 6] = [
        format!("\u{feff}{}", OLD.replace('\n', "\r\n")).into(),
        format!("sep=;\nMonday;;\n;;\n{german};;;\n").into(),
        OLD.replace("2200", "\"2,200\"").replace(",50,", ", 50.0 ,").replace(",,,,,,", "").into(),
        OLD.replace("waves_per_simd", "Waves per SIMD").replace("name,", "Name,").into(),
        format!("{OLD}{}", OLD.lines().next().unwrap()).into(),
        wide,
    ];
    for variant in variants {
        assert_eq!(report(&folder(variant, ""), "old.csv", 0), expected);
    }
}

#[test]
fn a_file_that_cannot_be_read_safely_is_refused_with_the_cause() {
    let cases: [(Vec<u8>, &str); 8] = [
        (OLD.replace('\n', "\r\n").replace("2200", "#REF!").into(), "line 3: `#REF!` in `instructions`"),
        ("name;cycles\n\na;1.234\n".into(), "line 3: `1.234` may be 1.234 or 1234"),
        (format!("{OLD}Total,,,,,3250,,,,\n").into(), "line 7: it lacks a name or a status"),
        (OLD[..OLD.find(",128").unwrap()].into(), "is the file cut off?"),
        (FOSSILIZE.replace("game", "game, the").into(), "is a name's comma not in quotes?"),
        (FOSSILIZE.replace("0000000000001234", "1.23E+15").into(), "a spreadsheet rounds"),
        (b"name,instructions\ncaf\xe9,1\n".into(), "CSV UTF-8"),
        ("a,b\n1,2\n".into(), "no header has the column `name`"),
    ];
    for (content, cause) in cases {
        folder(content, "").shoal("report old.csv", 2).complains("old.csv").complains(cause);
    }
    folder(OLD.replace("2.5", "n/a"), "").shoal("report old.csv", 0).complains("`cycles` is left out");
}

#[test]
fn names_stay_text_in_every_form() {
    let folder = folder(OLD.replace("/ci/old/b.spv", "\"/ci/old/</script><b>|`x`\n\x1b[2J@me\""), "");
    let markdown = folder.shoal("report old.csv --markdown --html page.html", 0);
    markdown.reports("| 2200 | `` </script><b>\\|`x` \u{fffd}[2J@me `` |\n");
    assert!(!folder.shoal("report old.csv", 0).stdout.contains('\x1b'));
    let page = String::from_utf8(folder.read("page.html")).unwrap();
    let data = page.split_once("application/json\">").unwrap().1.split_once('<').unwrap().0;
    let data: Value = serde_json::from_str(data).unwrap();
    assert_eq!(data["names"][1], "</script><b>|`x`\n\x1b[2J@me");
    assert_eq!(data["metrics"][0]["values"], json!([[1000, 2200, 50, null, null]]));
    assert!(!page.contains("://") && !page.contains("innerHTML"));
}

#[test]
fn the_page_never_replaces_an_input() {
    let folder = folder(OLD, NEW);
    folder.shoal("report old.csv new.csv --html ./new.csv", 2).complains("would overwrite");
    assert_eq!(folder.read("new.csv"), NEW.as_bytes());
}

#[test]
fn files_for_different_targets_are_said_to_be() {
    let folder = Folder::with_examples();
    folder.shoal("compile in --stats vega.csv", 0);
    folder.shoal("compile in --target gfx1033 --stats deck.csv", 0);
    let sentence = "different targets: gfx900 before, gfx1033 after";
    folder.shoal("report vega.csv deck.csv", 0).reports(sentence);
    folder.shoal("report vega.csv deck.csv --markdown", 0).reports(sentence);
    assert_eq!(report(&folder, "vega.csv deck.csv", 0)["after"]["target"], "gfx1033");
    assert!(!folder.shoal("report deck.csv deck.csv", 0).stdout.contains("different targets"));
}
