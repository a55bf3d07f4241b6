use std::process::{Child, Stdio};

use super::fossil;
use crate::support::{Folder, Printed, SHOAL, example, repository_file};

#[test]
fn a_rerun_compiles_only_what_changed_and_still_writes_everything() {
    for command in ["compile", "opt"] {
        let folder = Folder::with_examples();
        folder.write("in/cut.spv", &example("blur.comp")[..1000]);
        let run = format!("{command} in -o out --stats s.csv --store s.db");
        assert!(!folder.shoal(&run, 1).stdout.contains("store"));
        let first = (folder.read("s.csv"), folder.tree("out"));
        std::fs::remove_dir_all(folder.path("out")).unwrap();
        folder.shoal(&run, 1).reports("5 from the store");
        assert!(first == (folder.read("s.csv"), folder.tree("out")));

        folder.write("in/blur.comp.spv", fossil::distinct_module(2));
        folder.shoal(&run, 1).reports("4 from the store");
        for flags in ["--strict-float", "--spec 0=3"] {
            assert!(!folder.shoal(&format!("{run} {flags}"), 1).stdout.contains("store"));
        }
    }
}

#[test]
fn an_archives_hashes_do_not_stand_for_its_content() {
    let folder = Folder::new();
    for (shader, shared_memory) in [("blur.comp", "0"), ("reduce.comp", "512")] {
        folder.write(
            "a.foz",
            fossil::archive(&[fossil::module(1, &example(shader)), fossil::compute_pipeline(2, 1, 0)]),
        );
        assert_eq!(folder.statistics("compile a.foz --store s.db", 0)[0]["lds_bytes"], shared_memory);
    }
}

#[test]
fn a_newer_damaged_or_foreign_file_is_refused_and_left_untouched() {
    let folder = Folder::with_examples();
    folder.shoal("compile in --store sound.db", 0);
    let sound = folder.read("sound.db");
    let changed = |offset: usize, byte: u8| [&sound[..offset], &[byte], &sound[offset + 1..]].concat();
    let record = sound.windows(9).position(|bytes| bytes == b"[\"vertex\"").unwrap();
    let cases = [
        (changed(63, 2), "newer version 2"),
        (changed(68, b'X'), "not a Shoal store"),
        (b"my notes".to_vec(), "not a Shoal store"),
        (sound[..sound.len() - 4096].to_vec(), "damaged"),
        (changed(4096, 0xff), "damaged"),
        (changed(record + 3, b'a'), "damaged"),
    ];
    for (content, message) in cases {
        folder.write("stores/bad.db", &content);
        for command in ["compile in --strict-float --store", "store prune", "store merge sound.db -o"] {
            folder.shoal(&format!("{command} stores/bad.db"), 2).complains(message);
            assert!(folder.tree("stores").into_values().eq([content.clone()]));
        }
    }
}

#[test]
fn a_store_of_version_1_opens_and_can_be_pruned() {
    let folder = Folder::with_examples();
    folder.write("old.db", repository_file("tests/fixtures/store_version_1.db"));
    folder.shoal("store info old.db", 0).reports("version: 1\nresults: 5\nresults of this build: 0\n");
    folder.shoal("compile in --store old.db", 0);
    folder.shoal("store prune old.db --keep-other-builds", 0).reports("removed 0 results, kept 9");
    folder.shoal("store prune old.db --unused-for 2", 0).reports("removed 5 results, kept 4");
    folder.shoal("compile in --store old.db", 0).reports("4 from the store");
    folder.shoal("store prune old.db --unused-for 0", 0).reports("kept 0");
}

fn start(folder: &Folder, arguments: &str) -> Child {
    folder.command(SHOAL, arguments).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

#[test]
fn processes_can_share_a_new_store() {
    let folder = Folder::new();
    folder.write("a.foz", fossil::distinct_modules(100));
    let children = [1, 2, 3, 1]
        .map(|shard| start(&folder, &format!("compile a.foz --shard {shard}/3 --store s.db -o out")));
    for child in children {
        Printed::expect(child.wait_with_output().unwrap(), 0);
    }
    folder.shoal("compile a.foz --store s.db", 0).reports("100 from the store");
    assert_eq!(folder.tree("out").len(), 100);
}

const LONG_RUN: &str = "compile a.foz -j 2 --store s.db -o run/code --stats run/s.csv -v";

/// Returns once the run has logged `jobs` jobs. It cannot get far ahead: its log fills the pipe.
fn start_long_run(folder: &Folder, jobs: usize) -> Child {
    use std::io::{BufRead, BufReader};
    let mut child = start(folder, LONG_RUN);
    let lines = BufReader::new(child.stderr.as_mut().unwrap()).lines().map(Result::unwrap);
    assert_eq!(lines.filter(|line| line.contains("origin=")).take(jobs).count(), jobs);
    child
}

#[test]
fn a_killed_run_goes_on_to_the_result_of_an_unbroken_one() {
    let (folder, unbroken) = (Folder::new(), Folder::new());
    let archive = fossil::distinct_modules(1200);
    folder.write("a.foz", &archive);
    unbroken.write("a.foz", &archive);
    unbroken.shoal(LONG_RUN, 0);
    for jobs in [1, 150, 60] {
        let mut child = start_long_run(&folder, jobs);
        child.kill().unwrap();
        child.wait().unwrap();
        assert!(!folder.path("run/s.csv").exists());
    }
    folder.shoal(LONG_RUN, 0);
    let (resumed, unbroken) = (folder.tree("run"), unbroken.tree("run"));
    assert_eq!(resumed.keys().filter(|name| !unbroken.contains_key(*name)).collect::<Vec<_>>(), [""; 0]);
    assert!(resumed == unbroken);
}

#[cfg(unix)]
#[test]
fn an_interrupt_keeps_the_results_and_leaves_no_partial_file() {
    use std::os::unix::process::ExitStatusExt;
    let folder = Folder::new();
    folder.write("a.foz", fossil::distinct_modules(1200));
    let child = start_long_run(&folder, 30);
    assert!(folder.command("sh", "-c").arg(format!("kill -INT {}", child.id())).status().unwrap().success());
    assert_eq!(child.wait_with_output().unwrap().status.signal(), Some(2));
    let written = folder.tree("run");
    assert!(written.keys().all(|name| name.ends_with(".o")) && written.len() < 1200);
    folder.shoal("compile a.foz --store s.db", 0).reports(&format!("({} from the store)", written.len()));
}
