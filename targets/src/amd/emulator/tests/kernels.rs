//! Whole kernels that LLVM compiles in several ways, against results computed on the host.

use half::f16;

use super::super::CodeObject;
use super::*;

const EXTRA: u32 = 100;

/// A kernel of `kernels.cl`, and the output word of an invocation.
type Kernel = (&'static str, fn(&[u32], usize) -> u32);

/// The same, for a kernel that depends on the wave size.
type WaveKernel = (&'static str, fn(&[u32], usize, usize) -> u32);

const KERNELS: [Kernel; 12] = [
    ("collatz", |input, id| {
        let next = |&n: &u32| Some(if n % 2 == 1 { 3 * n + 1 } else { n / 2 });
        std::iter::successors(Some(input[id] % 500 + 1), next)
            .take(EXTRA as usize)
            .take_while(|&n| n != 1)
            .count() as u32
    }),
    ("nested_exits", |input, id| {
        let mut sum = 0u32;
        for j in (0..input[id] as usize % 7).filter(|&i| input[i] as usize % 3 != id % 3).flat_map(|i| i..6) {
            if (input[id] >> j) & 7 == 0 {
                return sum;
            }
            sum = sum.wrapping_mul(31).wrapping_add(input[j]);
        }
        !sum
    }),
    ("prefix_sum", |input, id| total(input[id & 128..=id].iter().copied())),
    ("shared_widths", |input, id| {
        let word = input[id ^ 127];
        total([
            word ^ word >> 1 ^ word >> 2 ^ word >> 3,
            word as i8 as u32,
            word >> 16,
            word.wrapping_mul(3) ^ word.wrapping_mul(5),
        ])
    }),
    ("atomics", |input, id| match id {
        0..8 => input.iter().filter(|&word| word % 8 == id as u32).count() as u32,
        8 | 9 => *input[128 * (id - 8)..][..128].iter().max_by_key(|&&word| word as i32).unwrap(),
        10 | 11 => (input.iter().map(|&word| u64::from(word)).sum::<u64>() >> (32 * (id - 10))) as u32,
        12 => (total(input.iter().map(|word| word % 16)) as f32).to_bits(),
        _ => 0,
    }),
    ("private_sort", |input, id| {
        let mut values: Vec<_> = (0..70).map(|count| input[(id + count) % 256]).collect();
        values.sort();
        values[id % 70]
    }),
    ("indexed_registers", |input, id| {
        let mut values = input[id % 16 * 16..][..16].to_vec();
        values[EXTRA as usize % 16] = id as u32;
        values[input[id] as usize % 16] += 9;
        values[id / 3 % 16]
    }),
    ("three_dimensions", |_, id| (id % 8 + 100 * (id / 8 % 4) + 10_000 * (id / 32 % 4)) as u32),
    ("matrix_product", |input, id| {
        let pairs = (0..16).map(|k| {
            ((input[id / 16 * 16 + k] % 64) as f32 / 8.0, (input[k * 16 + id % 16] % 64) as f32 / 4.0)
        });
        let rough = pairs
            .clone()
            .fold(f16::ZERO, |sum, (left, right)| sum + f16::from_f32(left) * f16::from_f32(right));
        (pairs.map(|(left, right)| left * right).sum::<f32>() - rough.to_f32()).to_bits()
    }),
    ("newton_root", |input, id| {
        let square = f64::from(input[id]) + 1.0;
        let mut roots = std::iter::successors(Some(square), |root| Some((root + square / root) / 2.0));
        roots.find(|root| root * root - square <= 1e-3).unwrap().to_bits() as u32
    }),
    ("modular_power", |input, id| {
        (0..id).fold(1, |result, _| result * u64::from(input[id]) % u64::from(4_294_967_291 - 2 * EXTRA))
            as u32
    }),
    ("calls_with_generic_pointers", |input, id| {
        let scaled = |word: u32| word.wrapping_mul([2, 3, 5, 7, 11, 13, 17, 19][word as usize % 8]);
        total([EXTRA, scaled(input[id]), scaled(id as u32)])
    }),
];

const CROSS_LANE: WaveKernel = ("cross_lane", |input, id, lanes| {
    let wave = &input[id / lanes * lanes..][..lanes];
    let rotated = input[id & !15 | (id + 13) & 15];
    total([
        total(wave.iter().map(|word| word & 1)),
        input[id ^ 31] ^ wave[EXTRA as usize % lanes],
        rotated.wrapping_mul(3),
    ])
});

const RDNA_KERNELS: [WaveKernel; 3] = [
    ("lane_permutations", |input, id, _| {
        let others = [id ^ 15, id ^ 17, id ^ 7, id & !15 | 3, id ^ 5];
        others.into_iter().fold(0, |sum: u32, other| sum.wrapping_mul(3).wrapping_add(input[other]))
    }),
    ("dot_products", |input, id, _| {
        let (a, b) = (input[id].to_le_bytes(), input[id ^ 1].to_le_bytes());
        let unsigned = total((0..4).map(|byte| u32::from(a[byte]) * u32::from(b[byte])));
        let signed = (0..4).map(|byte| i32::from(a[byte] as i8) * i32::from(b[byte] as i8)).sum::<i32>();
        let halves = u32::from(a[0]) * u32::from(b[0]) + u32::from(a[1]) * u32::from(b[1]) + EXTRA;
        total([unsigned, (i32::MAX - 9000).saturating_add(signed) as u32, halves])
    }),
    ("ray_tests", |_, id, _| {
        // The rays start on a grid 2 in front of the triangle, and in front of three boxes that are ever nearer.
        let (x, y) = ((id % 16) as f32 / 8.0 - 0.3125, (id / 16) as f32 / 8.0 - 0.3125);
        let is_hit = x >= 0.0 && y >= 0.0 && x + y / 2.0 <= 1.0;
        let triangle = if is_hit { (-2.0 * 1024.0 + 32.0 * x + 1024.0 * y / 2.0) as i32 as u32 } else { 0 };
        let children = [(3, x <= 0.5), (2, y <= 1.0), (1, true)].into_iter().filter(|child| child.1);
        let children =
            children.map(|child| child.0).chain([15; 4]).take(4).fold(0, |list, child| list << 4 | child);
        triangle << 16 | children
    }),
];

const RDNA3_KERNELS: [WaveKernel; 1] = [("wave_matrices", |input, id, lanes| {
    let element = |matrix: usize, row: usize, column: usize| input[16 * row + column].to_le_bytes()[matrix];
    let product = |row: usize, read: fn(u8, u8) -> i32| -> i32 {
        (0..16).map(|k| read(element(0, row, k), element(1, k, id % 16))).sum()
    };
    (id % lanes / 16..16).step_by(lanes / 16).fold(0, |sum: u32, row| {
        let small = product(row, |a, b| i32::from(a % 8) * i32::from(b % 8));
        let mixed = product(row, |a, b| i32::from(a as i8) * i32::from(b));
        sum.wrapping_mul(5).wrapping_add((2 * small + 1 + 7 * small + mixed) as u32)
    })
})];

fn total(words: impl IntoIterator<Item = u32>) -> u32 {
    words.into_iter().fold(0, u32::wrapping_add)
}

fn compiled(chip: Chip, options: &str) -> Option<Vec<u8>> {
    let options = format!("-cl-fp32-correctly-rounded-divide-sqrt -DLANES={} {options}", chip.lanes);
    compile_opencl(chip, include_str!("kernels.cl"), &options)
}

/// A triangle node, and a box node at byte 64.
fn hierarchy() -> Vec<u32> {
    let triangle = [0.0, 0.0, 2.0, 1.0, 0.0, 2.0, 0.0, 2.0, 2.0].map(bits);
    let corners = |far_x, far_y, z: f32| [-1.0, -1.0, z, far_x, far_y, z + 0.5].map(bits);
    let boxes =
        [corners(9.0, 9.0, 3.0), corners(9.0, 1.0, 2.0), corners(0.5, 9.0, 1.0), corners(9.0, 9.0, 60.0)];
    [&triangle[..], &[0, 0, 0, 0, 0, 0, 9], &[1, 2, 3, 4], boxes.as_flattened(), &[0; 4]].concat()
}

fn check(chip: Chip, object: Option<Vec<u8>>) {
    let Some(object) = object else { return };
    let check_kernel = |name: &str, host: &dyn Fn(&[u32], usize) -> u32| {
        let input = if name == "ray_tests" { hierarchy() } else { random_words(256, 1) };
        let mut launch = launch_with(&[&input, &[0; 256]], Work::Compute([2, 1, 1]));
        launch.push_constants = EXTRA.to_le_bytes().into();
        let outcome = CodeObject::parse(&object, Some(name)).and_then(|kernel| kernel.run(&launch));
        let effects = outcome.unwrap_or_else(|error| panic!("{name} on {chip:?}: {error}"));
        assert_eq!(
            buffer(&effects, 1),
            (0..256).map(|id| host(&input, id)).collect::<Vec<_>>(),
            "{name} on {chip:?}"
        );
    };
    KERNELS.iter().for_each(|(name, host)| check_kernel(name, host));
    let by_generation = [&[CROSS_LANE][..], &RDNA_KERNELS, &RDNA3_KERNELS];
    for (name, host) in by_generation.into_iter().take(chip.pick([1, 2, 3])).flatten() {
        check_kernel(name, &|input, id| host(input, id, chip.lanes as usize));
    }
}

#[test]
fn optimised() {
    [VEGA].into_iter().chain(RDNA).for_each(|chip| check(chip, compiled(chip, "-O2")));
}

#[test]
fn unoptimised_and_so_full_of_spills() {
    [VEGA, RDNA2_32, RDNA3_64].into_iter().for_each(|chip| check(chip, compiled(chip, "-O0")));
}

#[test]
fn linked_with_flat_scratch_and_dpp_reductions() {
    let options = "-O2 -Xclang -target-feature -Xclang +enable-flat-scratch -mllvm -amdgpu-atomic-optimizer-strategy=DPP";
    for chip in [VEGA, RDNA2_64, RDNA3_64] {
        check(
            chip,
            compiled(chip, options).and_then(|object| judge("ld.lld-22", "-shared /dev/stdin -o -", &object)),
        );
    }
}

#[test]
fn a_wrong_object_or_launch_is_refused_with_its_cause() {
    let message = |outcome: Result<Effects, Error>| outcome.unwrap_err().to_string();
    let attempt =
        |bytes: &[u8], name| CodeObject::parse(bytes, name)?.run(&launch_with(&[&[0]], Work::default()));
    assert!(message(attempt(b"not an object", None)).contains("unusable"));
    let Some(object) = compiled(VEGA, "-O1") else { return };
    assert!(message(attempt(&object, None)).contains("collatz"));
    assert_eq!(message(attempt(&object, Some("collatz"))), "the kernel takes 2 buffers, and 1 are given");
    for noise in random_words(2000, 2).chunks(2) {
        let mut damaged = object.clone();
        damaged[noise[0] as usize % object.len()] = noise[1] as u8;
        assert!(attempt(&damaged, Some("collatz")).is_err());
    }
}
