//! `shoal bench` and `compile --trace`. Nothing here depends on how long anything takes.

use serde_json::Value;

use crate::support::Folder;

fn measure(folder: &Folder, arguments: &str) -> Value {
    serde_json::from_str(&folder.shoal(&format!("bench --json --repeats 1 {arguments}"), 0).stdout).unwrap()
}

#[test]
fn runs_double_the_threads_and_compile_duplicates() {
    let folder = Folder::with_examples();
    let (once, twice) = (measure(&folder, "in -j 3"), measure(&folder, "in in -j 1"));
    let threads: Vec<_> = once["runs"].as_array().unwrap().iter().map(|run| run["threads"].clone()).collect();
    assert_eq!(threads, [1, 2, 3]);
    let rows = folder.statistics("compile in", 0);
    let instructions: u64 = rows.iter().map(|row| row["instructions"].parse::<u64>().unwrap()).sum();
    assert_eq!((&once["shaders"], &once["instructions"]), (&4.into(), &instructions.into()));
    assert_eq!(twice["instructions"], 2 * instructions);
    assert!(once["passes"].as_array().unwrap().iter().any(|pass| pass["name"] == "allocate"));
}

#[test]
fn the_checksum_follows_the_output_alone() {
    let folder = Folder::with_examples();
    let checksum = |arguments| measure(&folder, arguments)["checksum"].clone();
    assert_eq!(checksum("in -j 1"), checksum("in -j 2"));
    assert_ne!(checksum("in -j 1"), checksum("in -j 1 --skip-pass contract"));
}

#[test]
fn the_built_in_workload_compiles() {
    let folder = Folder::new();
    let measurement = measure(&folder, "-j 1 --duration 0 --html page.html");
    assert_eq!((&measurement["shaders"], &measurement["failed"]), (&1000.into(), &0.into()));
    assert_eq!(measurement["skipped"], 0);
    let page = String::from_utf8(folder.read("page.html")).unwrap();
    for text in [&measurement["checksum"], &measurement["version"], &measurement["host"]["system"]] {
        assert!(page.contains(text.as_str().unwrap()));
    }
}

#[test]
fn the_score_is_the_best_rate_of_the_threads_asked_for() {
    let folder = Folder::with_examples();
    let measurement = measure(&folder, "in --threads 3,2 --duration 0.05 --each");
    let column = |table: &str, key: &str| -> Vec<Value> {
        measurement[table].as_array().unwrap().iter().map(|row| row[key].clone()).collect()
    };
    assert_eq!(column("runs", "threads"), [2, 3]);
    let best = column("runs", "shaders_per_second").iter().filter_map(Value::as_f64).reduce(f64::max);
    assert_eq!(measurement["score"].as_f64(), best);
    assert_eq!(measurement["checksum"], measure(&folder, "in -j 1")["checksum"]);
    let names: Vec<_> = folder.statistics("compile in", 0).iter().map(|row| row["name"].clone()).collect();
    assert_eq!(column("each", "name"), names);
}

#[test]
fn a_trace_has_each_pass_inside_a_batch() {
    let folder = Folder::with_examples();
    folder.shoal("compile in -j 1 --trace trace.json", 0);
    let trace: Value = serde_json::from_slice(&folder.read("trace.json")).unwrap();
    let span = |name: &str| {
        let event =
            trace["traceEvents"].as_array().unwrap().iter().find(|event| event["name"] == name).unwrap();
        let start = event["ts"].as_f64().unwrap();
        (start, start + event["dur"].as_f64().unwrap())
    };
    assert!(
        span("batch").0 <= span("read").0
            && span("read").1 <= span("encode").0
            && span("encode").1 <= span("batch").1
    );
    assert!(span("plan").1 <= span("batch").0 && span("batch").1 <= span("deliver").0);
}
