//! The shape of AMD's code, and LLVM's view of it. What the code computes is in `cases`.

use std::fmt::Write;

use object::{Object, ObjectSection};

use crate::support::{Folder, Row, repository_file, repository_path, run_judge};

const HEAD: &str = "shoal-ir 1 compute
workgroup 64 1 1
%data: ptr<StorageBuffer, struct !block { [u32, stride 4] !offset(0) }> = variable !binding(0)
%lane: ptr<Input, u32> = variable !builtin(LocalInvocationIndex)
";

fn case(name: &str) -> Folder {
    let folder = Folder::new();
    folder.write("shader.spv", repository_file(&format!("tests/cases/{name}.spv")));
    folder
}

fn program(text: &str) -> Folder {
    let folder = Folder::new();
    folder.write("shader.sir", text);
    folder
}

/// The statistics and the instructions of the folder's one shader.
fn compile(folder: &Folder, arguments: &str) -> (Row, Vec<String>) {
    let row = folder.statistics(&format!("compile . --verify --emit asm -o out {arguments}"), 0).remove(0);
    let text = String::from_utf8(folder.read(&row["file"])).unwrap();
    (row, text.lines().filter_map(|line| line.strip_prefix('\t')).map(String::from).collect())
}

fn number(row: &Row, column: &str) -> u32 {
    row[column].parse().unwrap()
}

fn matches_its_source(folder: &Folder, arguments: &str) {
    folder.shoal(&format!("check . --verify {arguments}"), 0).reports("1 matched");
}

fn code_of(object: &[u8]) -> Vec<u8> {
    object::File::parse(object).unwrap().section_by_name(".text").unwrap().data().unwrap().to_vec()
}

pub fn llvm_gives_the_same_bytes(folder: &Folder, inputs: &str) {
    let objects = folder.statistics(&format!("compile {inputs} -o objects"), 0);
    let texts = folder.statistics(&format!("compile {inputs} -o texts --emit asm"), 0);
    for (ours, text) in objects.iter().zip(&texts) {
        let chip = format!("-mcpu={} -mattr=+wavefrontsize{}", ours["target"], ours["simd_width"]);
        let arguments = format!("-triple=amdgcn {chip} -filetype=obj -o llvm.o {}", text["file"]);
        let Some(_) = run_judge(folder, "llvm-mc-22", &arguments) else { return };
        assert!(code_of(&folder.read("llvm.o")) == code_of(&folder.read(&ours["file"])), "{}", ours["name"]);
    }
}

#[test]
fn llvm_assembles_our_text_to_our_bytes() {
    let folder = Folder::with_examples();
    for path in
        ["tests/cases", "tests/graphics"].iter().flat_map(|name| repository_path(name).read_dir().unwrap())
    {
        let path = path.unwrap().path();
        if path.extension().is_some_and(|extension| extension == "spv") {
            folder
                .write(&format!("in/{}", path.file_name().unwrap().display()), std::fs::read(path).unwrap());
        }
    }
    llvm_gives_the_same_bytes(&folder, "in");
    llvm_gives_the_same_bytes(&folder, "in --max-regs 24");
    for chip in ["gfx1030", "gfx1100"] {
        llvm_gives_the_same_bytes(&folder, &format!("in --target {chip}"));
        llvm_gives_the_same_bytes(&folder, &format!("in --target {chip} --wave 32 --max-regs 24"));
    }
}

#[test]
fn llvm_reads_and_links_a_code_object() {
    let folder = Folder::with_examples();
    let row = folder.statistics("compile in/reduce.comp.spv -o out", 0).remove(0);
    let Some(notes) = run_judge(&folder, "llvm-readelf-22", &format!("--notes {}", row["file"])) else {
        return;
    };
    assert!(notes.contains(&format!(".vgpr_count:     {}", row["vgprs"])), "{notes}");
    let Some(_) = run_judge(&folder, "ld.lld-22", &format!("-shared {} -o linked.so", row["file"])) else {
        return;
    };
    let listing = run_judge(&folder, "llvm-objdump-22", "-D -j .rodata -j .text linked.so").unwrap();
    assert!(listing.contains(&format!(".amdhsa_group_segment_fixed_size {}", row["lds_bytes"])), "{listing}");
    assert!(listing.contains("s_endpgm") && listing.contains(".amdhsa_ieee_mode 0"), "{listing}");
}

#[test]
fn graphics_shaders_match_their_source() {
    for arguments in [
        "",
        "--max-regs 24",
        "--target gfx1033",
        "--target gfx1100",
        "--target gfx1100 --wave 32 --max-regs 24",
    ] {
        let printed = Folder::new()
            .shoal(&format!("check --verify {} {arguments}", repository_path("tests/graphics").display()), 0);
        printed.reports(" matched, 0 mismatched, 0 not run");
    }
}

#[test]
fn the_assembly_states_the_registers_of_the_statistics() {
    let folder = case("atomics");
    let (row, _) = compile(&folder, "");
    let header = format!("// vgprs {}, sgprs {},", row["vgprs"], row["sgprs"]);
    assert!(String::from_utf8(folder.read(&row["file"])).unwrap().contains(&header));
}

#[test]
fn each_index_bracket_holds_one_move() {
    for (name, arguments, brackets) in [
        ("indirect_two_writes", "", 2),
        ("indirect_two_writes", "--max-regs 40", 2),
        ("indirect_per_lane", "", 4),
    ] {
        let (_, code) = compile(&case(name), arguments);
        let starts: Vec<_> = (0..code.len()).filter(|&at| code[at].starts_with("s_set_gpr_idx_on")).collect();
        assert_eq!(starts.len(), brackets, "{name} {arguments}");
        for start in starts {
            assert!(code[start + 1].starts_with("v_mov_b32_e32") && code[start + 2] == "s_set_gpr_idx_off");
        }
    }
}

#[test]
fn vectors_spill_to_scratch_only_under_a_cap() {
    let (free, _) = compile(&case("spill_mixed_widths"), "");
    assert_eq!((number(&free, "spilled_vgprs"), number(&free, "scratch_bytes")), (0, 0));
    let (capped, _) = compile(&case("spill_mixed_widths"), "--max-regs 32");
    assert!(number(&capped, "vgprs") <= 32 && number(&capped, "spilled_vgprs") >= 60);
    assert!(number(&capped, "scratch_bytes") < 4 * number(&capped, "spilled_vgprs"), "no slot is used twice");
}

#[test]
fn scalars_spill_to_lanes() {
    let (row, code) = compile(&case("register_pressure"), "");
    assert!(number(&row, "spilled_sgprs") > 0 && number(&row, "scratch_bytes") == 0);
    assert!(code.iter().any(|line| line.starts_with("v_writelane_b32")));
}

#[test]
fn a_large_workgroup_gets_no_more_registers_than_fit() {
    let mut text = HEAD.replace("workgroup 64", "workgroup 1024")
        + "function @main {\n%i = load %lane\n%base = imul %i, 100u\n";
    for n in 0..100 {
        writeln!(text, "%i{n} = iadd %base, {n}u\n%p{n} = access_chain %data, 0u, %i{n}\n%v{n} = load %p{n}")
            .unwrap();
    }
    (0..100).for_each(|n| writeln!(text, "store %p{n}, %v{}", 99 - n).unwrap());
    let (row, _) = compile(&program(&(text + "return\n}\n")), "");
    assert!(
        number(&row, "vgprs") <= 64
            && number(&row, "spilled_vgprs") > 0
            && number(&row, "waves_per_simd") >= 4
    );
}

#[test]
fn a_branch_reaches_past_128_kib() {
    let mut text = HEAD.to_owned()
        + "function @main {\nregister %x: u32 = 1u\nregister %turn: u32 = 0u\n%i = load %lane\n%turns = and %i, 1u\nbranch head
           head: !merge(done) !continue(next)\n%c = ule %turn, %turns\nbranch_if %c, body, done\nbody:\n";
    (0..9000).for_each(|n| {
        writeln!(text, "%a{n} = xor %x, {}u\n%x = imul %a{n}, %x\n%x = or %x, %turn", 100_000 + n).unwrap()
    });
    text += "branch next\nnext:\n%turn = iadd %turn, 1u\nbranch head\ndone:\n%p = access_chain %data, 0u, %i\nstore %p, %x\nreturn\n}\n";
    let folder = program(&text);
    let (row, _) = compile(&folder, "");
    assert!(number(&row, "code_bytes") > 140_000 && number(&row, "branches") > 2);
    matches_its_source(&folder, "");
    llvm_gives_the_same_bytes(&folder, "shader.sir");
}

#[test]
fn an_index_out_of_range_stays_in_its_array() {
    // One array fits in registers and the other goes to scratch. Each lane's index is far outside it.
    for length in [24, 200] {
        let folder = program(&format!(
            "{HEAD}function @main {{\n%array: ptr<Function, [u32; {length}]> = variable [u32; {length}](null)\n%i = load %lane
             %p = access_chain %data, 0u, %i\n%index = load %p\n%kept = iadd %i, 1000u
             %element = access_chain %array, %index\nstore %element, 7u\n%first = access_chain %array, 0u\n%zero = load %first
             %sum = iadd %kept, %zero\nstore %p, %sum\nreturn\n}}\n"
        ));
        folder.write(
            "data.bin",
            (0..64i32)
                .flat_map(|lane| (if lane % 2 == 0 { length + lane } else { -lane }).to_le_bytes())
                .collect::<Vec<_>>(),
        );
        folder.shoal("run shader.sir --target gfx900 --buffer 0=data.bin --save 0=result.bin", 0);
        assert_eq!(folder.read("result.bin"), (1000..1064u32).flat_map(u32::to_le_bytes).collect::<Vec<_>>());
    }
}

#[test]
fn a_volatile_load_is_made_although_nothing_reads_it() {
    let folder = program(&format!(
        "{HEAD}%texels: ptr<UniformConstant, image<u32, Dim2D, sampled 2>> = variable !binding(1) !volatile
         function @main {{\n%i = load %lane\n%p = access_chain %data, 0u, %i\n%word = load %p !volatile
         %image = load %texels\n%texel: u32x4 = image_read %image, i32x2(0) !volatile\nreturn\n}}\n"
    ));
    let (_, code) = compile(&folder, "");
    let loads: Vec<_> = code.iter().filter(|line| line.contains(" glc")).map(|line| &line[..10]).collect();
    assert_eq!(loads, ["buffer_loa", "image_load"]);
    let (row, _) = compile(&folder, "--target gen9");
    let text = String::from_utf8(folder.read(&row["file"])).unwrap();
    assert_eq!(text.matches("send").count(), 4, "a load, a texel in two halves, and the end: {text}");
}

#[test]
fn loads_share_a_wait() {
    let mut text = HEAD.to_owned() + "function @main {\nregister %sum: u32 = 0u\n%i = load %lane\n";
    for n in 0..4 {
        writeln!(text, "%i{n} = iadd %i, {}u\n%p{n} = access_chain %data, 0u, %i{n}\n%v{n} = load %p{n}\n%sum = imul %sum, %v{n}\n%sum = iadd %sum, %v{n}", 64 * n).unwrap();
    }
    let (_, code) = compile(&program(&(text + "store %p0, %sum\nreturn\n}\n")), "");
    let last_load = code.iter().rposition(|line| line.starts_with("buffer_load")).unwrap();
    assert!(code.iter().position(|line| line.contains("vmcnt")).unwrap() > last_load, "{code:#?}");
}
