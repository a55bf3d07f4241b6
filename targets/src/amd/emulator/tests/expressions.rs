//! Expressions that LLVM compiles, once for the vector and once for the scalar unit, against the host.

use half::f16;

use super::super::CodeObject;
use super::*;

/// The OpenCL types of the operands and the result, an expression of `a`, `b` and `c`, and the same in Rust.
type Case = (&'static str, &'static str, &'static str, fn([u64; 3]) -> u64);

trait Operand: Copy {
    const NAME: &'static str;
    fn from_word(bits: u64) -> Self;
    /// Every NaN gives the same word.
    fn to_word(self) -> u64;
}

macro_rules! operands {
    ($($type:ty, $name:literal, $from:expr, $to:expr;)*) => {$(
        impl Operand for $type {
            const NAME: &'static str = $name;
            fn from_word(bits: u64) -> Self { $from(bits as _) }
            fn to_word(self) -> u64 { $to(self) }
        }
    )*};
}

operands! {
    u8, "uchar", u8::from_le, u64::from;
    u16, "ushort", u16::from_le, u64::from;
    i16, "short", i16::from_le, |value| u64::from(value as u16);
    u32, "uint", u32::from_le, u64::from;
    i32, "int", i32::from_le, |value| u64::from(value as u32);
    u64, "ulong", u64::from_le, u64::from;
    i64, "long", i64::from_le, |value| value as u64;
    f16, "half", f16::from_bits, |value: f16| if value.is_nan() { u64::MAX } else { value.to_bits().into() };
    f32, "float", f32::from_bits, |value: f32| if value.is_nan() { u64::MAX } else { value.to_bits().into() };
    f64, "double", f64::from_bits, |value: f64| if value.is_nan() { u64::MAX } else { value.to_bits() };
}

macro_rules! cases {
    ($a:ident $b:ident $c:ident: $($from:ty => $to:ty, $text:literal, $host:expr;)*) => {
        [$((<$from>::NAME, <$to>::NAME, $text, (|operands| {
            let [$a, $b, $c] = operands.map(<$from>::from_word);
            let _ = ($b, $c);
            <$to>::to_word($host)
        }) as fn([u64; 3]) -> u64)),*]
    };
}

fn normalize(kind: &str, word: u64) -> u64 {
    match kind {
        "half" => f16::from_word(word).to_word(),
        "float" => f32::from_word(word).to_word(),
        "double" => f64::from_word(word).to_word(),
        _ => word,
    }
}

/// Edge values, numbers near one, and arbitrary bits.
fn operand(kind: &str, seed: u64) -> u64 {
    const EDGES: [f64; 8] = [0.0, -0.0, 1.0, -2.5, f64::INFINITY, f64::NAN, 1e-40, 3e38];
    let (choice, bits) = (scramble(seed) % 4, scramble(!seed));
    let number = if choice == 0 { EDGES[bits as usize % 8] } else { f64::from(bits as i32) / 1e8 };
    match (kind, choice) {
        (_, 2..) => bits,
        ("half", _) => f16::from_f64(number).to_bits().into(),
        ("float", _) => (number as f32).to_bits().into(),
        ("double", _) => number.to_bits(),
        (_, 0) => [0, 1, u64::MAX, 1 << 31, 1 << 63, 1 << 15, 0x7fff_ffff, 0xffff][bits as usize % 8],
        _ => bits >> (scramble(bits) % 64),
    }
}

fn check(cases: &[Case]) {
    check_on(VEGA, cases, [512, 512]);
    RDNA.into_iter().for_each(|chip| check_on(chip, cases, [256, 48]));
}

/// `rows` are those of the vector and of the scalar unit.
fn check_on(chip: Chip, cases: &[Case], rows: [usize; 2]) {
    let mut source = String::from("#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n");
    let group = "__builtin_amdgcn_workgroup_id_x()";
    let lane = format!("64 * {group} + __builtin_amdgcn_workitem_id_x()");
    for (number, (from, to, text, _)) in cases.iter().enumerate() {
        for (unit, row) in [("vector", &lane[..]), ("scalar", group)] {
            source += &format!(
                "kernel void {unit}{number}(global const ulong *restrict in, global ulong *restrict out) {{
                    uint row = {row}; global const {from} *at = (global const {from} *)(in + 3 * row);
                    {from} a = at[0], b = at[8 / sizeof a], c = at[16 / sizeof a];
                    *(global {to} *)(out + row) = {text}; }}\n"
            );
        }
    }
    let options = "-O2 -fno-strict-aliasing -fwrapv -cl-fp32-correctly-rounded-divide-sqrt";
    let Some(object) = compile_opencl(chip, &source, options) else { return };
    for (number, &(from, to, text, host)) in cases.iter().enumerate() {
        let operands: Vec<u64> = (0..3 * rows[0] as u64).map(|seed| operand(from, seed)).collect();
        let input: Vec<u32> = operands.iter().flat_map(|&word| [word as u32, (word >> 32) as u32]).collect();
        for (unit, size, rows) in [("vector", 64, rows[0]), ("scalar", 1, rows[1])] {
            let mut kernel = CodeObject::parse(&object, Some(&format!("{unit}{number}"))).unwrap();
            kernel.workgroup_size = [size, 1, 1];
            let launch =
                launch_with(&[&input, &vec![0; 2 * rows]], Work::Compute([rows as u32 / size, 1, 1]));
            let effects = kernel
                .run(&launch)
                .unwrap_or_else(|error| panic!("{unit} {from} {text} on {chip:?}: {error}"));
            for (row, result) in operands.chunks(3).zip(effects.memory.buffers[1].chunks(8)) {
                let expected = host([row[0], row[1], row[2]]);
                assert_eq!(
                    normalize(to, little_endian(result)),
                    expected,
                    "{unit} {from} {text} of {row:x?} on {chip:?}"
                );
            }
        }
    }
}

#[test]
fn integers() {
    check(&cases! { a b c:
        u32 => u32, "a * b + c", a.wrapping_mul(b).wrapping_add(c);
        u32 => u32, "a / (b | 1) ^ c % (a | 1)", (a / (b | 1)) ^ (c % (a | 1));
        i32 => i32, "(a >> 1) / (b | 1)", (a >> 1) / (b | 1);
        u32 => u32, "(a & b | ~a & c) + (a << b) + (b >> c)", (a & b | !a & c).wrapping_add(a << (b % 32)).wrapping_add(b >> (c % 32));
        u32 => u32, "__builtin_rotateleft32(a, b) ^ __builtin_bswap32(c)", a.rotate_left(b) ^ c.swap_bytes();
        u32 => u32, "__builtin_popcount(a) + __builtin_clzg(b, 32) * 64 + __builtin_ctzg(c, 32) * 4096", a.count_ones() + b.leading_zeros() * 64 + c.trailing_zeros() * 4096;
        u32 => u32, "__builtin_bitreverse32(a) - (b >> 7 & 0x1ff)", a.reverse_bits().wrapping_sub(b >> 7 & 0x1ff);
        u32 => u32, "(a & 0xffffff) * (b & 0xffffff) + c", (a & 0xff_ffff).wrapping_mul(b & 0xff_ffff).wrapping_add(c);
        i32 => i64, "(long)(a << 8 >> 8) * (b << 8 >> 8)", i64::from(a << 8 >> 8) * i64::from(b << 8 >> 8);
        i32 => i64, "(long)a * b + c", i64::from(a) * i64::from(b) + i64::from(c);
        i32 => i32, "__builtin_elementwise_add_sat(a, b) ^ __builtin_elementwise_abs(c)", a.saturating_add(b) ^ c.wrapping_abs();
        u32 => u32, "__builtin_elementwise_sub_sat(a, b) + (a < c)", a.saturating_sub(b).wrapping_add((a < c).into());
        i32 => i32, "(a < -70 ? -70 : a > 900 ? 900 : a) + (b << 5 >> 20)", a.clamp(-70, 900) + (b << 5 >> 20);
        u32 => u32, "a ^ b ^ c ^ ~(a + 0x1234567 ^ b >> 3)", a ^ b ^ c ^ !(a.wrapping_add(0x123_4567) ^ b >> 3);
        i32 => i32, "__builtin_elementwise_min(__builtin_elementwise_max(a, b), c)", a.max(b).min(c);
        u32 => u32, "__builtin_elementwise_max(__builtin_elementwise_min(a, b), c)", a.min(b).max(c);
        u64 => u64, "a * b - c", a.wrapping_mul(b).wrapping_sub(c);
        u64 => u64, "a / (b | 1)", a / (b | 1);
        i64 => i64, "(a >> 1) % (b | 1)", (a >> 1) % (b | 1);
        i64 => i64, "(a < b ? a >> c : b << c) ^ (long)((ulong)c >> a)", (if a < b { a >> (c & 63) } else { b << (c & 63) }) ^ (c as u64 >> (a & 63)) as i64;
        u16 => u16, "(ushort)(a * b + c) >> (b & 15)", a.wrapping_mul(b).wrapping_add(c) >> (b & 15);
        i16 => i16, "a < b ? __builtin_elementwise_sub_sat(a, c) : b >> (c & 15)", if a < b { a.saturating_sub(c) } else { b >> (c & 15) };
        u8 => u8, "a / (b | 1) + c", (a / (b | 1)).wrapping_add(c);
        u32 => u32, "__builtin_astype(__builtin_astype(a, uchar4).wxzy + __builtin_astype(b, uchar4), uint)",
            u32::from_le_bytes([(3, 0), (0, 1), (2, 2), (1, 3)].map(|(x, y)| a.to_le_bytes()[x].wrapping_add(b.to_le_bytes()[y])));
        u32 => u32, "__builtin_astype(__builtin_astype(a, ushort2).yx * __builtin_astype(b, ushort2) - (ushort2)(3), uint)",
            ((a >> 16) * (b & 0xffff)).wrapping_sub(3) & 0xffff | ((a & 0xffff) * (b >> 16)).wrapping_sub(3) << 16;
    });
}

#[test]
fn floats() {
    check(&cases! { a b c:
        f32 => f32, "-__builtin_fabsf(a) * b - c", -a.abs() * b - c;
        f32 => f32, "__builtin_fmaf(a, b, c)", a.mul_add(b, c);
        f32 => f32, "a / b", a / b;
        f32 => f32, "__builtin_sqrtf(a)", a.sqrt();
        f32 => f32, "__builtin_floorf(a) + __builtin_rintf(b) * __builtin_ceilf(c)", a.floor() + b.round_ties_even() * c.ceil();
        f32 => f32, "__builtin_fminf(__builtin_fmaxf(a + 1, b + 1), c + 1)", (a + 1.0).max(b + 1.0).min(c + 1.0);
        f32 => u32, "(a < b) + 2 * !(b >= c) + 4 * (a != c) + 8 * __builtin_isnormal(a)", u32::from(a < b) + 2 * u32::from(b < c || b.is_nan() || c.is_nan()) + 4 * u32::from(a != c) + 8 * u32::from(a.is_normal());
        f32 => i64, "__builtin_fabsf(a) < 9e18f ? (long)a : 0", if a.abs() < 9e18 { a as i64 } else { 0 };
        u64 => f32, "(float)a + (float)(int)b + (float)(uchar)(c >> 8)", a as f32 + b as i32 as f32 + f32::from((c >> 8) as u8);
        u32 => f32, "__builtin_ldexpf(__builtin_astype(a, float), (char)b)", libm::ldexpf(f32::from_bits(a), (b as i8).into());
        f64 => f64, "a * b - c", a * b - c;
        f64 => f64, "__builtin_fma(a, b, c)", a.mul_add(b, c);
        f64 => f64, "a / b", a / b;
        f64 => f64, "__builtin_sqrt(a)", a.sqrt();
        f64 => f32, "a < b ? (float)__builtin_trunc(a) : (float)c", if a < b { a.trunc() as f32 } else { c as f32 };
        i64 => f64, "(double)a", a as f64;
        f16 => f16, "a * b - c", a * b - c;
        f16 => f16, "a / b", a / b;
        f16 => f32, "a < b ? (float)a : __builtin_fmaf(a, b, c)", if a < b { a.to_f32() } else { a.to_f32().mul_add(b.to_f32(), c.to_f32()) };
        f32 => f32, "__builtin_fmaf(a, 1.7f, __builtin_fmaf(b, c, 0.3f))", a.mul_add(1.7, b.mul_add(c, 0.3));
        f16 => f16, "__builtin_fmaf16(a, b, c)", f16::from_f64(a.to_f64() * b.to_f64() + c.to_f64());
        f32 => f16, "(half)a", f16::from_f32(a);
        f16 => f16, "((half2)(a, b) * (half2)(c, -a) + (half2)(b, 2.0h)).y", b * -a + f16::from_f32(2.0);
    });
}
