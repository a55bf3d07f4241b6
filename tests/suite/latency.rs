//! How AMD code avoids waiting for memory.

use crate::amd::llvm_gives_the_same_bytes;
use crate::support::{Folder, repository_path};

fn path(name: &str) -> String {
    repository_path("tests/latency").join(name).display().to_string()
}

fn assembly(name: &str, options: &str) -> String {
    let folder = Folder::new();
    let row =
        folder.statistics(&format!("compile {}.spv --emit asm -o out {options}", path(name)), 0).remove(0);
    String::from_utf8(folder.read(&row["file"])).unwrap()
}

fn assert_counts(code: &str, expected: &[(&str, usize)]) {
    for &(word, count) in expected {
        assert_eq!(code.matches(word).count(), count, "{word} in {code}");
    }
}

#[test]
fn the_code_matches_its_source_and_llvm() {
    let folder = Folder::new();
    for options in ["gfx900", "gfx900 --max-regs 24", "gfx1030", "gfx1100", "gfx1100 --wave 32"] {
        let arguments = format!("{} --target {options}", path(""));
        folder.shoal(&format!("check --verify {arguments}"), 0).reports("4 matched, 0 mismatched, 0 not run");
        llvm_gives_the_same_bytes(&folder, &arguments);
    }
}

#[test]
fn words_of_shared_memory_go_in_pairs() {
    let pairs =
        [("ds_write2_b32", 2), ("ds_write2st64_b32", 1), ("ds_read2_b32", 2), ("ds_read2st64_b32", 1)];
    assert_counts(&assembly("pairs.comp", ""), &pairs);
}

#[test]
fn only_a_load_ahead_of_every_store_takes_the_scalar_cache() {
    let code = assembly("header.comp", "");
    assert_counts(&code, &[("\ts_buffer_load_dword ", 1), ("\tbuffer_load_dword ", 1)]);
    let between = &code[code.find("s_buffer_load_dword").unwrap()..code.find("buffer_store_dword").unwrap()];
    assert!(between.contains("lgkmcnt(0)"), "the store may overtake the load: {code}");
}

#[test]
fn a_quotient_and_its_remainder_share_a_reciprocal() {
    assert_counts(&assembly("header.comp", ""), &[("v_rcp_f32", 1)]);
}

#[test]
fn a_loop_of_samples_is_unrolled_and_keeps_several_under_way() {
    for target in ["gfx900", "gfx1030", "gfx1100"] {
        let code = assembly("blur.frag", &format!("--target {target}"));
        assert_counts(&code, &[("image_sample ", 40), ("image_get_resinfo", 0)]);
        let under_way = code.split("vmcnt").next().unwrap().matches("image_sample ").count();
        assert!(under_way >= 5, "{target} starts {under_way} samples before it waits");
    }
}

#[test]
fn a_sample_serves_the_blocks_that_it_dominates_but_not_those_behind_its_loop() {
    assert_counts(&assembly("twice.frag", ""), &[("image_sample ", 4)]);
}
