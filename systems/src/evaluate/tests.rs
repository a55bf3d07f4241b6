use quickcheck::quickcheck;
use shoal_components::*;

use super::*;

const NEAREST: FloatModes =
    [FloatMode { denormals: Denormals::Unspecified, round_to_zero: false, varies: false }; 3];
const TO_ZERO: FloatModes =
    [FloatMode { denormals: Denormals::Unspecified, round_to_zero: true, varies: false }; 3];
const FLUSH: FloatModes = [FloatMode { denormals: Denormals::Flush, round_to_zero: false, varies: false }; 3];

fn plain(op: Op) -> Operation {
    Operation { op, ..Operation::default() }
}

fn same_type(operation: Operation, ty: TypeId, operands: &[u64], modes: &FloatModes) -> Option<u64> {
    let numbers: Vec<_> = operands.iter().map(|&bits| Number { ty, bits }).collect();
    scalar(operation, ty, &numbers, modes)
}

fn single(number: f32) -> u64 {
    number.to_bits().into()
}

fn on_floats(op: Op, result: TypeId, operands: &[(TypeId, &[f32])]) -> Vec<u64> {
    let bits: Vec<Vec<u64>> =
        operands.iter().map(|(_, all)| all.iter().copied().map(single).collect()).collect();
    let vectors: Vec<_> = operands.iter().zip(&bits).map(|(&(ty, _), bits)| Vector { ty, bits }).collect();
    let mut out = Components::new();
    vector(plain(op), result, &vectors, &NEAREST, &mut out).unwrap();
    out.to_vec()
}

#[test]
fn integers_wrap_and_undefined_results_are_refused() {
    let cases: &[(Op, &[u64], Option<u64>)] = &[
        (Op::IAdd, &[0xff, 2], Some(1)),
        (Op::SMulHigh, &[0x80, 0x7f], Some(0xc0)),
        (Op::SDiv, &[0xf9, 2], Some(0xfd)),
        (Op::SRem, &[0xf9, 2], Some(0xff)),
        (Op::SMod, &[0xf9, 2], Some(1)),
        (Op::SMod, &[7, 0xfe], Some(0xff)),
        (Op::SDiv, &[0x80, 0xff], None),
        (Op::UDiv, &[1, 0], None),
        (Op::Shl, &[1, 8], None),
        (Op::SShr, &[0x80, 7], Some(0xff)),
        (Op::SBitExtract, &[0x60, 4, 3], Some(0xfe)),
        (Op::UBitExtract, &[0xff, 8, 0], Some(0)),
        (Op::UBitExtract, &[0xff, 7, 2], None),
        (Op::BitInsert, &[0xff, 2, 2, 3], Some(0xeb)),
        (Op::FindSMsb, &[0xf0], Some(3)),
        (Op::FindLsb, &[0], Some(0xff)),
        (Op::SClamp, &[0, 1, 0xff], None),
    ];
    for &(op, operands, expected) in cases {
        assert_eq!(same_type(plain(op), TypeId::U8, operands, &NEAREST), expected, "{op:?} {operands:x?}");
    }
}

#[test]
fn modes_decide_rounding_and_denormals() {
    let add = |ty, operands: [u64; 2], modes| same_type(plain(Op::FAdd), ty, &operands, modes).unwrap();
    assert_eq!(add(TypeId::F32, [single(1.0), single(-1e-30)], &NEAREST), single(1.0));
    assert_eq!(add(TypeId::F32, [single(1.0), single(-1e-30)], &TO_ZERO), single(1.0) - 1);
    assert_eq!(add(TypeId::F64, [1f64.to_bits(), (-1e-30f64).to_bits()], &TO_ZERO), 1f64.to_bits() - 1);
    assert_eq!(add(TypeId::F64, [f64::MAX.to_bits(); 2], &TO_ZERO), f64::MAX.to_bits());
    assert_eq!(add(TypeId::F16, [0x7bff; 2], &TO_ZERO), 0x7bff);
    assert_eq!(add(TypeId::F16, [0x7bff; 2], &NEAREST), 0x7c00);
    assert_eq!(add(TypeId::F32, [1, 1], &NEAREST), 2);
    assert_eq!(add(TypeId::F32, [1, 1], &FLUSH), 0);
    let clamp = |modes| same_type(plain(Op::FClamp), TypeId::F32, &[1, 0, single(1.0)], modes);
    assert_eq!((clamp(&NEAREST), clamp(&FLUSH)), (Some(1), Some(0)));
}

#[test]
fn conversions_round_once() {
    let convert = |op, immediate, from, bits, to| {
        scalar(Operation { immediate, ..plain(op) }, to, &[Number { ty: from, bits }], &NEAREST)
    };
    let above_tie = (1.0 + 0.5f64.powi(11) + 0.5f64.powi(50)).to_bits();
    assert_eq!(convert(Op::FConvert, 0, TypeId::F64, above_tie, TypeId::F16), Some(0x3c01));
    let directed = |immediate| convert(Op::FConvert, immediate, TypeId::F32, single(-1.0001), TypeId::F16);
    assert_eq!([2, 3, 4].map(directed), [Some(0xbc00), Some(0xbc00), Some(0xbc01)]);
    assert_eq!(convert(Op::FToU, 0, TypeId::F32, single(-0.5), TypeId::U32), Some(0));
    assert_eq!(convert(Op::FToU, 0, TypeId::F32, single(-1.0), TypeId::U32), None);
    assert_eq!(convert(Op::FToS, 0, TypeId::F32, single(2147483648.0), TypeId::U32), None);
}

#[test]
fn the_factor_applies_before_saturation() {
    let operation = Operation { factor: 2, flags: Flags::SATURATE, ..plain(Op::FMul) };
    let product = |x, y| same_type(operation, TypeId::F32, &[single(x), single(y)], &NEAREST).unwrap();
    assert_eq!([product(0.25, 0.5), product(1.0, 0.5), product(f32::NAN, 1.0)], [0.5, 1.0, 0.0].map(single));
}

#[test]
fn matrices_are_column_major() {
    let pair = TypeId::F32.with_lanes(2);
    let matrix = (pair.with_columns(2), &[1.0, 2.0, 3.0, 4.0][..]);
    let weights = (pair, &[1.0, 10.0][..]);
    assert_eq!(on_floats(Op::MatrixTimesVector, pair, &[matrix, weights]), [31.0, 42.0].map(single));
    assert_eq!(on_floats(Op::VectorTimesMatrix, pair, &[weights, matrix]), [21.0, 43.0].map(single));
    assert_eq!(on_floats(Op::MatrixTimesMatrix, matrix.0, &[matrix; 2]), [7.0, 10.0, 15.0, 22.0].map(single));
    assert_eq!(on_floats(Op::MatrixInverse, matrix.0, &[matrix]), [-2.0, 1.0, 1.5, -0.5].map(single));
    assert_eq!(on_floats(Op::Transpose, matrix.0, &[matrix]), [1.0, 3.0, 2.0, 4.0].map(single));
}

#[test]
fn the_first_component_packs_lowest() {
    let pair = (TypeId::F32.with_lanes(2), &[1.0, -2.0][..]);
    assert_eq!(on_floats(Op::PackHalf2x16, TypeId::U32, &[pair]), [0xc000_3c00]);
    assert_eq!(on_floats(Op::PackSnorm2x16, TypeId::U32, &[pair]), [0x8001_7fff]);
    assert_eq!(on_floats(Op::Bitcast, TypeId::U64, &[pair]), [0xc000_0000_3f80_0000]);
}

quickcheck! {
    fn single_precision_agrees_with_the_host(x: u32, y: u32, z: u32) -> bool {
        let [a, b, c] = [x, y, z].map(f32::from_bits);
        let fused = (Op::Fma, libm::fmaf(a, b, c));
        [(Op::FAdd, a + b), (Op::FMul, a * b), (Op::FDiv, a / b), (Op::Sqrt, a.sqrt()), fused].iter().all(
            |&(op, expected)| {
                let bits = same_type(plain(op), TypeId::F32, &[x, y, z].map(u64::from), &NEAREST);
                bits == Some(if expected.is_nan() { 0x7fc0_0000 } else { single(expected) })
            },
        )
    }

    fn wide_integers_convert_as_on_the_host(bits: u64) -> bool {
        scalar(plain(Op::UToF), TypeId::F32, &[Number { ty: TypeId::U64, bits }], &NEAREST)
            == Some(single(bits as f32))
    }
}
