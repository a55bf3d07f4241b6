//! 16-bit numbers on AMD's chips: two to a register, and converted on the way.

use crate::amd::llvm_gives_the_same_bytes;
use crate::support::{Folder, repository_path};

const CHIPS: [&str; 7] = [
    "gfx900",
    "gfx1030",
    "gfx1030 --wave 32",
    "gfx1033",
    "gfx1033 --wave 32",
    "gfx1100",
    "gfx1100 --wave 32",
];

fn path(name: &str) -> String {
    repository_path("tests/halves").join(name).display().to_string()
}

fn assembly(folder: &Folder, input: &str, chip: &str) -> String {
    let row = folder
        .statistics(&format!("compile {input} --verify --emit asm -o out --target {chip}"), 0)
        .remove(0);
    String::from_utf8(folder.read(&row["file"])).unwrap()
}

#[test]
fn half_precision_takes_fewer_instructions_and_registers() {
    let folder = Folder::new();
    for chip in CHIPS {
        let [half, single] = ["variance.frag.spv", "variance-single.frag.spv"]
            .map(|name| folder.statistics(&format!("compile {} --target {chip}", path(name)), 0).remove(0));
        for column in ["instructions", "vgprs"] {
            let [half, single] = [&half, &single].map(|row| row[column].parse::<u32>().unwrap());
            // Dual issue puts two 32-bit operations in one instruction too.
            let percent = if (chip, column) == ("gfx1100 --wave 32", "instructions") { 100 } else { 80 };
            assert!(100 * half <= percent * single, "{chip} has {half} {column} against {single}");
        }
    }
}

#[test]
fn packed_code_matches_its_source_and_llvm() {
    let folder = Folder::new();
    for options in ["gfx900", "gfx900 --max-regs 24", "gfx1030", "gfx1100", "gfx1100 --wave 32 --max-regs 24"]
    {
        let arguments = format!("{} --target {options}", path(""));
        folder.shoal(&format!("check --verify {arguments}"), 0).reports("4 matched, 0 mismatched, 0 not run");
        llvm_gives_the_same_bytes(&folder, &arguments);
    }
}

#[test]
fn each_chip_uses_what_it_has() {
    for (chip, expected) in [
        (
            "gfx900",
            "v_pk_fma_f16 v_pk_min_f16 v_pk_mul_lo_u16 v_pk_ashrrev_i16 dst_sel:WORD_1 v_add_u32_sdwa v_perm_b32",
        ),
        ("gfx1030", "v_pk_fma_f16 neg_lo v_fma_mix_f32 v_dot2_f32_f16 dst_sel:WORD_1"),
        ("gfx1100", "v_pk_fma_f16 v_fma_mixhi_f16 v_dot2_f32_f16 v_cvt_f32_ubyte1"),
    ] {
        let code = assembly(&Folder::new(), &path("packed.comp.spv"), chip);
        expected.split(' ').for_each(|word| assert!(code.contains(word), "{chip} lacks {word}: {code}"));
        assert_eq!(assembly(&Folder::new(), &path("texels.frag.spv"), chip).matches(" d16").count(), 4);
    }
}

#[test]
fn float_modes_rule_out_what_would_round_or_flush_otherwise() {
    for (name, mode, chip, word, is_used) in [
        ("texels.frag", "", "gfx900", " d16", true),
        ("texels.frag", "halves_round_to_even", "gfx900", " d16", false),
        ("texels.frag", "float 16 round_to_zero", "gfx900", " d16", false),
        ("texels.frag", "float 16 preserve_denormals", "gfx1030", " d16", false),
        ("packed.comp", "", "gfx900", "v_mad_mix", false),
        ("packed.comp", "float 16 flush_denormals", "gfx900", "v_mad_mix", true),
        ("packed.comp", "float 32 preserve_denormals", "gfx1030", "v_dot2", false),
        ("packed.comp", "", "gfx1030", "pkrtz", false),
        ("packed.comp", "float 16 round_to_zero", "gfx1030", "pkrtz", true),
    ] {
        let folder = Folder::new();
        let row = folder.statistics(&format!("compile {}.spv --emit ir -o ir", path(name)), 0).remove(0);
        let text = String::from_utf8(folder.read(&row["file"])).unwrap();
        folder.write("shader.sir", text.replacen('\n', &format!("\n{mode}\n"), 1));
        assert_eq!(assembly(&folder, "shader.sir", chip).contains(word), is_used, "{word} with `{mode}`");
        folder.shoal(&format!("check shader.sir --target {chip}"), 0).reports("1 matched");
        llvm_gives_the_same_bytes(&folder, &format!("shader.sir --target {chip}"));
    }
}
