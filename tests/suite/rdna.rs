//! What only RDNA has: its wave sizes, ray queries, cooperative matrices and barycentrics. Also code for ROCm.

use shoal_components::job::Job;
use shoal_components::{float_bits, float_from_bits};
use shoal_properties::route::Route;
use shoal_properties::{spirv_job, to_bytes, to_words};
use shoal_systems::reference::environment::{Instance, Launch, Outline, Piece, Scene, Slot, Work};
use shoal_targets::Target;

use crate::amd::llvm_gives_the_same_bytes;
use crate::support::{Folder, column, repository_file, repository_path, run_judge};

fn job(name: &str) -> Job {
    spirv_job(&to_words(&repository_file(&format!("tests/rdna/{name}.spv"))))
}

/// The interpreter, and each of the chips in both wave sizes, also with few registers.
fn routes(chips: &[Target]) -> impl Iterator<Item = Route> {
    let compiled = Route::compiled().into_iter().filter(|route| chips.contains(&route.target));
    compiled.chain([Route::IR, Route { wave_size: Some(32), ..Route::IR }])
}

fn launch(buffers: [Vec<u8>; 2]) -> Launch {
    let mut launch = Launch::default();
    for (binding, bytes) in (0..).zip(buffers) {
        launch.buffers.insert(Slot { binding, ..Slot::default() }, launch.memory.add(bytes));
    }
    launch
}

#[test]
fn each_feature_matches_its_source_where_the_chip_has_it_and_is_named_elsewhere() {
    let (folder, inputs) = (Folder::new(), repository_path("tests/rdna").display().to_string());
    for options in ["--wave 64", "--wave 32 --max-regs 40"] {
        let arguments = format!("{inputs} --target gfx1100 {options}");
        folder.shoal(&format!("check --verify {arguments}"), 0).reports("5 matched, 0 mismatched, 0 not run");
        llvm_gives_the_same_bytes(&folder, &arguments);
        let printed = folder.shoal(&format!("check --verify {inputs} --target gfx1030 {options}"), 1);
        printed.reports("4 matched, 0 mismatched, 0 not run").complains("CooperativeMatrix");
        llvm_gives_the_same_bytes(
            &folder,
            &format!("{inputs}/shadow.frag.spv {inputs}/barycentrics.frag.spv --target gfx1030 {options}"),
        );
    }
    folder.shoal(&format!("check {inputs} --target spirv"), 0).reports("5 matched");
    assert_eq!(column(&folder.statistics(&format!("compile {inputs}"), 1), "status"), ["unsupported"; 5]);
}

#[test]
fn the_wave_size_is_the_flags_unless_the_chip_lacks_it() {
    let folder = Folder::with_examples();
    for (flag, lanes) in [("", "64"), ("--wave 32", "32")] {
        let rows = folder.statistics(&format!("compile in --target gfx1033 {flag}"), 0);
        assert_eq!(
            (column(&rows, "simd_width"), column(&rows, "target")),
            (vec![lanes; 4], vec!["gfx1033"; 4])
        );
    }
    folder.shoal("compile in --wave 32", 2).complains("gfx900 has no waves of 32 lanes");
}

/// Six instances side by side along x, each twice its object's size. In each, a ray along z from `y = 1` crosses
/// triangles at z = 2, 4 and 6, and one from `y = 11` a box from z = 2 to 8.
fn scene() -> Scene {
    let triangle = |z: f32| Outline::Triangle([[0.0, 0.0, z], [0.0, 2.0, z], [4.0, 0.0, z]]);
    let bounds = Outline::Bounds([[0.0, 5.0, 1.0], [2.0, 6.0, 4.0]]);
    let pieces = [
        (triangle(3.0), 4, true),
        (triangle(1.0), 2, false),
        (triangle(2.0), 3, false),
        (bounds, 5, true),
        (triangle(-5.0), 1, true),
    ];
    let instance = |number: u32| {
        let x = 10.0 * number as f32;
        Instance {
            to_world: [[2.0, 0.0, 0.0, x], [0.0, 2.0, 0.0, 0.0], [0.0, 0.0, 2.0, 0.0]],
            to_object: [[0.5, 0.0, 0.0, -x / 2.0], [0.0, 0.5, 0.0, 0.0], [0.0, 0.0, 0.5, 0.0]],
            custom_index: 0xab_cd00 + number,
            table_offset: 7 * number,
            mask: 1 << number,
            flags: [0, 0, 1, 2, 4, 8][number as usize],
            pieces: pieces
                .map(|(outline, primitive, is_opaque)| Piece {
                    outline,
                    geometry: primitive + 1,
                    primitive,
                    is_opaque,
                })
                .into(),
        }
    };
    Scene { instances: (0..6).map(instance).collect() }
}

#[test]
fn a_ray_query_finds_the_nearest_hit_that_its_flags_and_its_shader_allow() {
    // The instance, y, the ray's flags and its mask; then the committed primitive and its distance.
    let rays = [
        (0u32, 1f32, 0u32, 0xff, Some((3, 4f32))),
        (1, 1.0, 0x1, 0xff, Some((2, 2.0))),
        (1, 1.0, 0, 0xfd, None),
        (1, 1.0, 0x80, 0x02, Some((4, 6.0))),
        (1, 1.0, 0x20, 0xff, None),
        (2, 1.0, 0x20, 0xff, Some((3, 4.0))),
        (3, 1.0, 0x10, 0xff, None),
        (4, 1.0, 0, 0xff, Some((2, 2.0))),
        (5, 1.0, 0x40, 0xff, Some((3, 4.0))),
        (0, 11.0, 0, 0xff, Some((5, 6.5))),
        (0, 11.0, 0x200, 0xff, None),
        (0, 1.0, 0x100, 0xff, None),
    ];
    let bits = f32::to_bits;
    let words = rays.map(|(number, y, flags, mask, _)| {
        [bits(10.0 * number as f32 + 1.0), bits(y), 0, flags, 0, 0, bits(1.0), mask]
    });
    let mut launch = Launch {
        work: Work::Compute([3, 1, 1]),
        ..launch([to_bytes(words.as_flattened()), vec![0; 80 * 12]])
    };
    launch.scenes.insert(Slot { set: 0, binding: 2, index: 1 }, scene());
    for route in routes(&[Target::GFX1030, Target::GFX1100]) {
        let hits = to_words(&route.run(&job("ray_query.comp"), &launch).unwrap().memory.buffers[1]);
        for (hit, (number, y, flags, _, expected)) in hits.chunks(20).zip(rays) {
            let ray = format!("{route}: instance {number} with flags {flags:#x}");
            let Some((primitive, distance)) = expected else {
                assert_eq!(hit[0], 0, "{ray}");
                continue;
            };
            let is_triangle = u32::from(primitive != 5);
            let words = [
                2 - is_triangle,
                number,
                0xab_cd00 + number,
                primitive + 1,
                primitive,
                7 * number,
                is_triangle,
            ];
            assert_eq!([0, 3, 4, 5, 6, 7, 8].map(|at| hit[at]), words, "{ray}");
            let floats = [
                distance,
                0.25 * is_triangle as f32,
                0.125 * is_triangle as f32,
                0.5,
                y / 2.0,
                10.0 * number as f32,
            ];
            assert_eq!([2, 10, 11, 12, 13, 16].map(|at| f32::from_bits(hit[at])), floats, "{ray}");
        }
    }
}

#[test]
fn cooperative_matrices_multiply_as_the_host_does() {
    let (half, byte) = (|at: usize| (at * at % 7) as f64 - 3.0, |at: usize| (at * 37 + at / 16) as u8);
    let halves = (0..1024).flat_map(|at| (float_bits(half(at), 16) as u16).to_le_bytes());
    let launch = launch([halves.chain((0..512).map(byte)).collect(), vec![0; 2560]]);
    let product = |part: usize, row: usize, column: usize| {
        (0..16).map(|at| half(32 * row + 16 * part + at) * half(512 + 16 * column + at)).sum::<f64>()
    };
    for route in routes(&[Target::GFX1100]) {
        let launch = Launch { subgroup_size: route.wave_size.map(|lanes| lanes as usize), ..launch.clone() };
        let bytes = route.run(&job("matrices.comp"), &launch).unwrap().memory.buffers.remove(1);
        let words = to_words(&bytes);
        for (row, column) in (0..256).map(|at| (at / 16, at % 16)) {
            let first = 1.5 + product(0, row, column);
            assert_eq!(
                f64::from(f32::from_bits(words[16 * row + column])),
                first + product(1, row, column),
                "{route}"
            );
            let narrow = u16::from_le_bytes(bytes[2048..].as_chunks().0[16 * column + row]);
            assert_eq!(float_from_bits(narrow.into(), 16), first, "{route}");
            let terms = (0..16)
                .map(|at| i32::from(byte(16 * row + at) as i8) * i32::from(byte(256 + 16 * at + column)));
            assert_eq!(
                words[256 + 16 * row + column] as i32,
                0x7fff_ff00i32.saturating_add(terms.sum()),
                "{route}"
            );
        }
    }
}

#[test]
fn a_loadable_object_is_what_a_linker_makes_of_ours() {
    let folder = Folder::with_examples();
    folder.shoal("compile in --target gen9 --emit hsaco", 2).complains("needs one of AMD's chips");
    folder
        .shoal("compile in/mesh.vert.spv --emit hsaco", 1)
        .complains("a vertex shader as a ROCm code object");
    folder.write("source.bin", repository_file("tests/cases/source.bin"));
    folder.write("case.spv", repository_file("tests/cases/shared_memory.spv"));
    for chip in ["gfx900", "gfx1033", "gfx1100 --wave 32"] {
        folder.shoal(&format!("compile case.spv --target {chip} -o out"), 0);
        folder.shoal(&format!("compile case.spv --target {chip} -o out --emit hsaco"), 0);
        let results = ["case.spv", "out/case.hsaco"].map(|input| {
            folder.write("zeros.bin", [0; 1 << 14]);
            folder.shoal(
                &format!("run {input} --buffer 0=source.bin --buffer 1=zeros.bin --save 1=result.bin"),
                0,
            );
            folder.read("result.bin")
        });
        assert!(results[0] == results[1], "{chip}");
        let Some(_) = run_judge(&folder, "ld.lld-22", "-shared out/case.o -o linked.so") else { continue };
        let [ours, theirs] = ["out/case.hsaco", "linked.so"].map(|file| {
            // With no section headers, what is left is all that a loader maps.
            run_judge(&folder, "llvm-objcopy-22", &format!("--strip-sections {file} bare.so"));
            let notes = run_judge(&folder, "llvm-readelf-22", "--notes --dyn-symbols  bare.so").unwrap();
            let symbols = notes.lines().filter(|line| line.contains(" PROTECTED ")).count();
            let listing = run_judge(
                &folder,
                "llvm-objdump-22",
                &format!("-D -j .rodata -j .text --no-leading-addr {file}"),
            )
            .unwrap();
            let lines = listing
                .lines()
                .filter(|line| line.starts_with('\t'))
                .map(|line| line.split("//").next().unwrap().to_owned());
            (symbols, notes[notes.find("amdhsa.kernels").unwrap()..].to_owned(), lines.collect::<Vec<_>>())
        });
        assert_eq!((ours.0, &ours), (2, &theirs));
        let symbols = run_judge(&folder, "llvm-nm-22", "-D out/case.hsaco").unwrap();
        let [code, descriptor] =
            [0, 1].map(|line| usize::from_str_radix(&symbols.lines().nth(line).unwrap()[..16], 16).unwrap());
        assert_eq!(
            to_words(&folder.read("out/case.hsaco")[descriptor..][..64])[4] as usize,
            code - descriptor
        );
    }
}
