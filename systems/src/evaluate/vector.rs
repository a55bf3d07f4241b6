//! Operations on whole vectors and matrices.

use arrayvec::ArrayVec;
use shoal_components::{Op, Operation, Traits, TypeId, class, float_from_bits, sign_extend};

use super::float::{maximum, minimum};
use super::{Components, FloatModes, Number, Precision, Vector, in_every_mode, scalar, sign_bit, varies};

type Floats = ArrayVec<f64, 16>;

impl Vector<'_> {
    /// A scalar stands for each lane.
    #[inline]
    fn lane(self, lane: usize) -> Number {
        Number { ty: self.ty.component(), bits: self.bits[lane.min(self.bits.len() - 1)] }
    }
}

/// Any pure operation on numeric operands, but for those that only rearrange parts. Literal operands
/// are left out. A result that is a pair comes as its first member's components, then its second's.
pub fn vector(
    operation: Operation,
    result: TypeId,
    operands: &[Vector],
    modes: &FloatModes,
    out: &mut Components,
) -> Option<()> {
    out.clear();
    let op = operation.op;
    if varies(modes) {
        *out = in_every_mode(modes, &|modes| {
            let mut own = Components::new();
            vector(operation, result, operands, modes, &mut own).map(|()| own)
        })?;
        return Some(());
    }
    let is_whole = |operand: &Vector| {
        operand.ty.is_numeric() && operand.bits.len() == (operand.ty.lanes() * operand.ty.columns()) as usize
    };
    if operands.len() < usize::from(op.info().least_operands.max(1)) || !operands.iter().all(is_whole) {
        return None;
    }
    let first = operands[0];
    let mut each_lane = |op: Op, ty: TypeId| {
        (0..(ty.is_numeric().then(|| ty.lanes() * ty.columns())?) as usize).try_for_each(|lane| {
            let numbers: ArrayVec<Number, 8> = operands.iter().take(8).map(|own| own.lane(lane)).collect();
            out.try_push(scalar(Operation { op, ..operation }, ty.component(), &numbers, modes)?).ok()
        })
    };
    match op {
        _ if op.is(Traits::COMPONENTWISE) => each_lane(op, result)?,
        Op::Copy | Op::Join | Op::Part | Op::MatrixTimesScalar => each_lane(op, result)?,
        Op::UMulExtended | Op::SMulExtended => {
            each_lane(Op::IMul, first.ty)?;
            each_lane(if op == Op::UMulExtended { Op::UMulHigh } else { Op::SMulHigh }, first.ty)?;
        }
        Op::SubBorrow => {
            each_lane(Op::ISub, first.ty)?;
            each_lane(Op::ULt, first.ty)?;
        }
        Op::AddCarry => {
            each_lane(Op::IAdd, first.ty)?;
            let carry = |lane| out.try_push((out[lane] < first.bits[lane]).into()).ok();
            (0..first.bits.len()).try_for_each(carry)?;
        }
        Op::FrexpStruct => {
            each_lane(Op::FrexpMantissa, first.ty)?;
            each_lane(Op::FrexpExponent, first.ty.with_component(TypeId::I32))?;
        }
        Op::Any => out.push(first.bits.contains(&1).into()),
        Op::All => out.push((!first.bits.contains(&0)).into()),
        Op::Bitcast | Op::PackDouble2x32 | Op::UnpackDouble2x32 => recast(first, result, out)?,
        Op::Transpose => {
            let rows = first.ty.lanes() as usize;
            out.extend((0..rows).flat_map(|row| first.bits.iter().skip(row).step_by(rows).copied()));
        }
        _ if op.is_in(class::INTEGER_DOT) => out.push(integer_dot(op, result, operands)?),
        _ if op.is_in(class::PACK) => out.push(pack(op, first, modes)?),
        _ if op.is_in(class::UNPACK) => unpack(op, first.bits[0], modes, out),
        _ if first.ty.is_float() => {
            let precision = Precision::of(first.ty, modes);
            out.extend(geometry(op, precision, operands)?.iter().map(|&number| precision.write(number)));
        }
        _ => return None,
    }
    Some(())
}

/// The same bits in other components, the lowest first.
fn recast(source: Vector, result: TypeId, out: &mut Components) -> Option<()> {
    let (from, to) = (source.ty.bits() as usize, result.bits() as usize);
    if !result.is_numeric() || from * source.bits.len() != to * result.lanes() as usize {
        return None;
    }
    if from >= to {
        let split = |&bits: &u64| (0..from).step_by(to).map(move |shift| bits >> shift & result.mask());
        out.extend(source.bits.iter().flat_map(split));
    } else {
        let join = |parts: &[u64]| parts.iter().rev().fold(0, |high, part| high << from | part);
        out.extend(source.bits.chunks(to / from).map(join));
    }
    Some(())
}

fn integer_dot(op: Op, result: TypeId, operands: &[Vector]) -> Option<u64> {
    let is_signed = !matches!(op, Op::UDot | Op::UDotSaturate);
    let both_signed = matches!(op, Op::SDot | Op::SDotSaturate);
    let widen = |bits: u64, width: u32, signed: bool| {
        if signed { i128::from(sign_extend(bits, width)) } else { i128::from(bits) }
    };
    // A scalar operand packs four bytes.
    let is_packed = operands[0].ty.is_scalar();
    let element = |operand: Vector, lane: usize, signed: bool| match is_packed {
        true => widen(operand.bits[0] >> (8 * lane) & 0xff, 8, signed),
        false => widen(operand.lane(lane).bits, operand.ty.bits(), signed),
    };
    let product =
        |at| element(operands[0], at, is_signed).wrapping_mul(element(operands[1], at, both_signed));
    let sum =
        (0..if is_packed { 4 } else { operands[0].bits.len() }).map(product).fold(0, i128::wrapping_add);
    if op < Op::SDotSaturate {
        return Some(sum as u64 & result.mask());
    }
    let least = if is_signed { -i128::from(sign_bit(result)) } else { 0 };
    let most = least + i128::from(result.mask());
    let accumulated = sum.wrapping_add(widen(operands[2].bits[0], result.bits(), is_signed));
    (least..=most).contains(&sum).then(|| accumulated.clamp(least, most) as u64 & result.mask())
}

/// The width of a packed field, and the least number that it holds.
fn packed_format(op: Op) -> (usize, f64) {
    match op {
        Op::PackSnorm4x8 | Op::UnpackSnorm4x8 => (8, -1.0),
        Op::PackUnorm4x8 | Op::UnpackUnorm4x8 => (8, 0.0),
        Op::PackSnorm2x16 | Op::UnpackSnorm2x16 => (16, -1.0),
        _ => (16, 0.0),
    }
}

/// The field that stands for 1.
fn packed_scale(width: usize, least: f64) -> f64 {
    f64::from((1u32 << (width - usize::from(least < 0.0))) - 1)
}

fn pack(op: Op, source: Vector, modes: &FloatModes) -> Option<u64> {
    let single = Precision::of(TypeId::F32, modes);
    let (width, least) = packed_format(op);
    let field = |number: f64| match op {
        Op::PackHalf2x16 => Precision::of(TypeId::F16, modes).write(number),
        _ => {
            let scaled = single.multiply(minimum(maximum(number, least), 1.0), packed_scale(width, least));
            libm::roundeven(scaled) as i64 as u64 & ((1 << width) - 1)
        }
    };
    let fields = source.bits.iter().rev().map(|&bits| field(single.read(bits)));
    (source.bits.len() * width == 32).then(|| fields.fold(0, |high, field| high << width | field))
}

fn unpack(op: Op, word: u64, modes: &FloatModes, out: &mut Components) {
    let (width, least) = packed_format(op);
    let number = |field: u64| match op {
        Op::UnpackHalf2x16 => Precision::of(TypeId::F16, modes).read(field),
        _ if least < 0.0 => (sign_extend(field, width as u32) as f64 / packed_scale(width, least)).max(least),
        _ => field as f64 / packed_scale(width, least),
    };
    let fields = (0..32).step_by(width).map(|shift| word >> shift & ((1 << width) - 1));
    out.extend(fields.map(|field| Precision::of(TypeId::F32, modes).write(number(field))));
}

impl Precision {
    fn dot<'a>(self, left: impl IntoIterator<Item = &'a f64>, right: &[f64]) -> f64 {
        let products = left.into_iter().zip(right).map(|(&left, &right)| self.multiply(left, right));
        products.fold(-0.0, |sum, product| self.add(sum, product))
    }

    fn length(self, vector: &[f64]) -> f64 {
        if let [only] = vector { only.abs() } else { self.square_root(self.dot(vector, vector)) }
    }
}

fn geometry(op: Op, precision: Precision, operands: &[Vector]) -> Option<Floats> {
    let floats = |position: usize| -> Floats {
        let bits = operands.get(position).map_or(&[][..], |operand| operand.bits);
        bits.iter().map(|&bits| precision.read(bits)).collect()
    };
    let (x, y, z) = (floats(0), floats(1), floats(2));
    let rows = operands[0].ty.lanes() as usize;
    let one = |number: f64| Floats::from_iter([number]);
    let each = |function: &dyn Fn(f64) -> f64| x.iter().map(|&number| function(number)).collect::<Floats>();
    let each_pair = |function: &dyn Fn(f64, f64) -> f64| -> Floats {
        x.iter().zip(&y).map(|(&left, &right)| function(left, right)).collect()
    };
    let row_times = |row: usize, column: &[f64]| precision.dot(x.iter().skip(row).step_by(rows), column);
    Some(match op {
        Op::Dot => one(precision.dot(&x, &y)),
        Op::Length => one(precision.length(&x)),
        Op::Distance => one(precision.length(&each_pair(&|left, right| precision.subtract(left, right)))),
        Op::Normalize => each(&|number| precision.divide(number, precision.length(&x))),
        Op::VectorTimesMatrix => y.chunks(rows).map(|column| precision.dot(&x, column)).collect(),
        Op::MatrixTimesVector | Op::MatrixTimesMatrix => (y.chunks(x.len() / rows))
            .flat_map(|column| (0..rows).map(move |row| row_times(row, column)))
            .take(16)
            .collect(),
        Op::OuterProduct => {
            y.iter().flat_map(|&scale| each(&|number| precision.multiply(number, scale))).take(16).collect()
        }
        Op::Cross if x.len() == 3 && y.len() == 3 => [(1, 2), (2, 0), (0, 1)]
            .iter()
            .map(|&(next, last)| precision.dot(&[x[next], -x[last]], &[y[last], y[next]]))
            .collect(),
        Op::FaceForward => each(&|number| if precision.dot(&z, &y) < 0.0 { number } else { -number }),
        Op::Reflect => {
            let scale = precision.multiply(2.0, precision.dot(&y, &x));
            each_pair(&|incident, normal| precision.subtract(incident, precision.multiply(scale, normal)))
        }
        Op::Refract => {
            let ratio = precision.round(float_from_bits(operands[2].bits[0], operands[2].ty.bits()));
            let cosine = precision.dot(&y, &x);
            let sine_squared = precision.subtract(1.0, precision.multiply(cosine, cosine));
            let rest =
                precision.subtract(1.0, precision.multiply(precision.multiply(ratio, ratio), sine_squared));
            let scale = precision.add(precision.multiply(ratio, cosine), precision.square_root(rest));
            each_pair(&|incident, normal| {
                if rest < 0.0 { 0.0 } else { precision.dot(&[ratio, -scale], &[incident, normal]) }
            })
        }
        Op::ModfStruct => {
            each(&|number| libm::modf(number).0).into_iter().chain(each(&libm::trunc)).take(16).collect()
        }
        Op::Determinant if x.len() == rows * rows => one(determinant(&x, rows)),
        Op::MatrixInverse if x.len() == rows * rows => {
            let whole = determinant(&x, rows);
            (0..x.len()).map(|index| cofactor(&x, rows, index % rows, index / rows) / whole).collect()
        }
        _ => return None,
    })
}

fn determinant(matrix: &[f64], size: usize) -> f64 {
    if size == 0 { 1.0 } else { (0..size).map(|row| matrix[row] * cofactor(matrix, size, 0, row)).sum() }
}

fn cofactor(matrix: &[f64], size: usize, column: usize, row: usize) -> f64 {
    let kept = (0..matrix.len()).filter(|index| index / size != column && index % size != row);
    let minor = determinant(&kept.map(|index| matrix[index]).collect::<Floats>(), size - 1);
    if (column + row).is_multiple_of(2) { minor } else { -minor }
}
