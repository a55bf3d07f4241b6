//! The cycle model and the statistics that come with it.

use shoal_properties::route::Route;
use shoal_targets::Target;

use super::{folder, list, number, shader};
use crate::support::{Folder, Row, column};

fn figure(row: &Row, name: &str) -> u64 {
    row[name].parse().unwrap()
}

#[test]
fn loops_count_by_their_trips_and_sums_saturate() {
    let folder = folder();
    for target in Target::machines() {
        let cycles = |rounds: u32| {
            let rows =
                folder.statistics(&format!("compile planted.spv --target {target:?} --spec 0={rounds}"), 0);
            ["cycles", "issue_cycles"].map(|name| figure(&rows[0], name))
        };
        let [one, two, three] = [1000, 2000, 3000].map(cycles);
        for side in 0..2 {
            assert!(
                two[side] > one[side] + 4000 && three[side] - two[side] == two[side] - one[side],
                "{target:?}"
            );
        }
        assert_eq!(cycles(2_000_000_000), [u64::from(u32::MAX); 2]);
    }
}

#[test]
fn trips_are_counted_from_any_start_and_step_or_else_assumed() {
    let folder = folder();
    for (first, step, end, trips) in [(0, 1, 1000, 1001), (-7, 3, 6000, 2003), (5, 7, 7005, 1001)] {
        let shader = shader(&folder, &format!("limits.spv --spec 2={first} --spec 3={step} --spec 4={end}"));
        let loops =
            list(&shader["loops"]).iter().map(|own| (number(&own["trips"]), own["trips_are_known"] == true));
        assert_eq!(Vec::from_iter(loops), [(trips, true), (8, false)]);
        assert_eq!(list(&shader["variables_in_memory"]), ["table"]);
    }
}

#[test]
fn an_access_is_charged_with_the_wait_for_it() {
    let shader = shader(&folder(), "planted.spv");
    let instructions = list(&shader["instructions"]);
    let load = instructions.iter().position(|own| own["kind"] == "vmem").unwrap();
    let wait = instructions[load..].iter().find(|own| own["text"] == "s_waitcnt vmcnt(0)").unwrap();
    assert!(instructions[load]["line"] == 11 && number(&instructions[load]["cycles"]) > 200);
    let store = instructions.iter().rfind(|own| own["kind"] == "vmem").unwrap();
    assert!(store["line"] == 13 && number(&store["cycles"]) > 200, "{store}");
    assert!(number(&wait["stall_cycles"]) > 200 && wait["cycles"] == 4);
}

#[test]
fn the_limit_is_named_and_freeing_what_inspect_says_gains_a_wave() {
    let folder = folder();
    let limit =
        |arguments: &str| folder.statistics(&format!("compile {arguments}"), 0)[0]["limited_by"].clone();
    assert_eq!(limit("limits.spv --spec 0=64"), "");
    assert_eq!(limit("limits.spv --spec 0=1024"), "workgroup");
    assert_eq!(limit("planted.spv"), "vgprs");
    let hungry = shader(&folder, "planted.spv");
    let budget = number(&hungry["vgprs"]) - number(&hungry["next_wave"]["vgprs_to_free"]);
    let waves = |registers| {
        number(&shader(&folder, &format!("planted.spv --max-regs {registers}"))["waves_per_simd"])
    };
    assert!(waves(budget) > number(&hungry["waves_per_simd"]));
    assert_eq!(256 / (budget + 4), number(&hungry["waves_per_simd"]));
    for target in Target::machines() {
        let with = |bytes: u64| {
            shader(&folder, &format!("limits.spv --target {target:?} --spec 0=64 --spec 1={}", bytes / 4))
        };
        let bytes = if Route::to(target, None).is_older() { 10_000 } else { 40_000 };
        let large = with(bytes);
        let (next, budget) = (&large["next_wave"], bytes - number(&large["next_wave"]["lds_bytes_to_free"]));
        assert_eq!(large["limited_by"], "lds", "{target:?}");
        assert_eq!(with(budget)["waves_per_simd"], next["waves_per_simd"], "{target:?}");
        assert_eq!(with(budget + 4)["waves_per_simd"], large["waves_per_simd"], "{target:?}");
    }
}

#[test]
fn the_kinds_add_up_and_no_unit_is_busy_for_longer_than_the_wave_runs() {
    let folder = Folder::with_examples();
    for target in Target::machines() {
        let rows = folder.statistics(&format!("compile in --target {target:?}"), 0);
        for row in rows.iter().filter(|row| row["status"] == "ok") {
            let kinds = ["valu", "salu", "vmem", "smem", "lds", "export", "control"];
            let sum: u64 = kinds.iter().map(|kind| figure(row, &format!("{kind}_instructions"))).sum();
            assert_eq!(sum, figure(row, "instructions"), "{row:?}");
            assert!((1..figure(row, "cycles")).contains(&figure(row, "issue_cycles")), "{row:?}");
        }
    }
    assert_eq!(column(&folder.statistics("opt in -o out", 0), "cycles"), [""; 4]);
}

#[test]
fn the_store_the_report_and_its_gate_take_them() {
    let folder = folder();
    folder
        .shoal("compile planted.spv --store kept.db --stats old.csv", 0)
        .reports("  issue_cycles ")
        .reports("  limited_by ");
    assert_eq!(folder.statistics("compile planted.spv --store kept.db", 0), folder.rows("old.csv"));
    folder.shoal("compile planted.spv --spec 0=600 --stats new.csv", 0);
    folder
        .shoal("report old.csv new.csv --fail-on instructions", 0)
        .reports("mean simd_width in shared programs: 64 -> 64");
    folder.shoal("report old.csv new.csv --fail-on-regression", 1).reports("  issue_cycles  ");
    folder.shoal("report old.csv new.csv --fail-on cycles:25", 0);
    folder.shoal("report old.csv", 0).reports("What limits occupancy").reports("Worst in cycles");
}
