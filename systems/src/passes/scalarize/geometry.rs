//! Operations that mix the components of vectors and matrices. A matrix's leaves go column by column.

use arrayvec::ArrayVec;
use bumpalo::collections::Vec;
use shoal_components::{Failure, Flags, InstId, Op, TypeId, ValueId, class};

use super::{Leaves, Scalarizer, plain};

impl<'b> Scalarizer<'_, '_, 'b> {
    pub(super) fn whole_vectors(&mut self, inst: InstId, op: Op, ty: TypeId) -> Result<Leaves<'b>, Failure> {
        let unsupported = || Failure::unsupported(format!("the instruction {op:?}"));
        self.ir.operands(inst).first().filter(|first| first.is_value()).ok_or_else(unsupported)?;
        let x = self.argument(inst, 0)?;
        let rows = self.ir.ty(self.ir.argument(inst, 0)).lanes() as usize;
        let takes_two = op.info().least_operands >= 2 && !matches!(op, Op::Modf | Op::Frexp);
        let y = if takes_two { self.argument(inst, 1)? } else { &[] };
        let scalar = match op {
            Op::Any => Some(self.reduce(Op::LogicalOr, x)),
            Op::All => Some(self.reduce(Op::LogicalAnd, x)),
            Op::Dot => Some(self.dot(x, y)),
            Op::Length => Some(self.length(x)),
            Op::Distance => {
                let difference = self.each(x.len(), |this, lane| this.subtract(x[lane], y[lane]));
                Some(self.length(difference))
            }
            Op::Determinant => Some(self.minor(x, rows, 0, 0)),
            _ if op.is_in(class::INTEGER_DOT) => Some(self.integer_dot(inst, op, plain(ty))?),
            _ => None,
        };
        Ok(match op {
            _ if let Some(scalar) = scalar => self.list(&[scalar]),
            Op::Bitcast | Op::PackDouble2x32 | Op::UnpackDouble2x32 => {
                self.regroup(x, if ty.is_numeric() { plain(ty.component()) } else { TypeId::U64 })
            }
            Op::AddCarry | Op::SubBorrow | Op::UMulExtended | Op::SMulExtended => self.extended(op, x, y),
            _ if op.is_in(class::PACK) => self.pack(op, x),
            _ if op.is_in(class::UNPACK) => self.unpack(op, x),
            Op::Modf | Op::ModfStruct | Op::Frexp | Op::FrexpStruct => self.split_float(inst, op, x)?,
            Op::MatrixTimesScalar => self.each(x.len(), |this, leaf| this.multiply(x[leaf], y[0])),
            Op::VectorTimesMatrix => self.product(x, 1, y),
            Op::MatrixTimesVector | Op::MatrixTimesMatrix | Op::OuterProduct => self.product(x, rows, y),
            Op::Transpose => {
                let columns = x.len() / rows;
                self.each(x.len(), |_, leaf| x[leaf % columns * rows + leaf / columns])
            }
            Op::MatrixInverse => self.inverse(x, rows),
            Op::Cross => self.each(3, |this, lane| {
                let (next, last) = ((lane + 1) % 3, (lane + 2) % 3);
                let subtrahend = this.multiply(x[last], y[next]);
                let subtrahend = this.apply(Op::FNeg, &[subtrahend]);
                this.multiply_add(x[next], y[last], subtrahend)
            }),
            Op::Normalize => {
                let square = self.dot(x, x);
                let scale = self.inverse_sqrt(square);
                self.each(x.len(), |this, lane| this.multiply(x[lane], scale))
            }
            Op::FaceForward => {
                let reference = self.argument(inst, 2)?;
                let (facing, zero) = (self.dot(reference, y), self.number(x[0], 0.0));
                let forward = self.test(Op::FLt, facing, zero);
                self.each(x.len(), |this, lane| {
                    let negated = this.apply(Op::FNeg, &[x[lane]]);
                    this.select(forward, x[lane], negated)
                })
            }
            Op::Reflect => {
                let along = self.dot(y, x);
                let back = self.scale(along, -2.0);
                self.each(x.len(), |this, lane| this.multiply_add(back, y[lane], x[lane]))
            }
            Op::Refract => {
                let ratio = self.scalar_argument(inst, 2)?;
                self.refract(x, y, ratio)
            }
            _ => return Err(unsupported()),
        })
    }

    fn dot(&mut self, x: &[ValueId], y: &[ValueId]) -> ValueId {
        let first = self.multiply(x[0], y[0]);
        x.iter().zip(y).skip(1).fold(first, |sum, (&x, &y)| self.multiply_add(x, y, sum))
    }

    fn length(&mut self, x: &[ValueId]) -> ValueId {
        if let &[only] = x {
            return self.float_formula(Op::FAbs, self.ir.ty(only), &[only]);
        }
        let square = self.dot(x, x);
        self.apply(Op::Sqrt, &[square])
    }

    /// Term by term over each column of the result, so that few of the left side's elements are live at once.
    fn product(&mut self, left: Leaves, rows: usize, right: Leaves) -> Leaves<'b> {
        let terms = left.len() / rows;
        let mut result = Vec::with_capacity_in(rows * right.len() / terms, self.bump);
        for column in right.chunks(terms) {
            // A factor of one goes first, where its term needs no multiplication.
            let one = self.number(column[0], 1.0);
            let may_reorder = self.ir.cursor.flags.contains(Flags::REASSOCIATE);
            let first = column.iter().position(|&factor| factor == one && may_reorder).unwrap_or(0);
            let start = result.len();
            (0..rows).for_each(|row| result.push(self.multiply(left[first * rows + row], column[first])));
            for term in (0..terms).filter(|&term| term != first) {
                for row in 0..rows {
                    result[start + row] =
                        self.multiply_add(left[term * rows + row], column[term], result[start + row]);
                }
            }
        }
        result.into_bump_slice()
    }

    /// The determinant without the columns and rows of two bit masks. Value numbering merges the repeats.
    fn minor(&mut self, matrix: Leaves, size: usize, without_columns: u32, without_rows: u32) -> ValueId {
        let column = without_columns.trailing_ones() as usize;
        let rows: ArrayVec<usize, 4> = (0..size).filter(|row| without_rows >> row & 1 == 0).collect();
        if let [row] = rows[..] {
            return matrix[column * size + row];
        }
        let mut sum = None;
        for (position, &row) in rows.iter().enumerate() {
            let rest = self.minor(matrix, size, without_columns | 1 << column, without_rows | 1 << row);
            let element = self.alternating(position, matrix[column * size + row]);
            sum = Some(match sum {
                None => self.multiply(element, rest),
                Some(sum) => self.multiply_add(element, rest, sum),
            });
        }
        sum.expect("a matrix has rows")
    }

    fn alternating(&mut self, position: usize, value: ValueId) -> ValueId {
        if position % 2 == 1 { self.apply(Op::FNeg, &[value]) } else { value }
    }

    fn inverse(&mut self, matrix: Leaves, size: usize) -> Leaves<'b> {
        let (determinant, one) = (self.minor(matrix, size, 0, 0), self.number(matrix[0], 1.0));
        let scale = self.divide(one, determinant);
        self.each(matrix.len(), |this, leaf| {
            let (column, row) = (leaf / size, leaf % size);
            let minor = this.minor(matrix, size, 1 << row, 1 << column);
            let cofactor = this.alternating(column + row, minor);
            this.multiply(cofactor, scale)
        })
    }

    fn refract(&mut self, incident: Leaves, normal: Leaves, ratio: ValueId) -> Leaves<'b> {
        let ratio = self.float_as(ratio, self.ir.ty(incident[0]));
        let [zero, one, minus_one] = [0.0, 1.0, -1.0].map(|number| self.number(ratio, number));
        let cosine = self.dot(normal, incident);
        let (minus_sine_squared, ratio_squared) =
            (self.multiply_add(cosine, cosine, minus_one), self.multiply(ratio, ratio));
        let discriminant = self.multiply_add(ratio_squared, minus_sine_squared, one);
        let (reflected, root) =
            (self.test(Op::FLt, discriminant, zero), self.apply(Op::Sqrt, &[discriminant]));
        let bend = self.multiply_add(ratio, cosine, root);
        let bend = self.apply(Op::FNeg, &[bend]);
        self.each(incident.len(), |this, lane| {
            let straight = this.multiply(ratio, incident[lane]);
            let refracted = this.multiply_add(bend, normal[lane], straight);
            this.select(reflected, zero, refracted)
        })
    }

    /// `modf` and `frexp`. The second result follows the first, or goes through a pointer.
    fn split_float(&mut self, inst: InstId, op: Op, x: Leaves) -> Result<Leaves<'b>, Failure> {
        let pointer = matches!(op, Op::Modf | Op::Frexp).then(|| self.ir.argument(inst, 1));
        let second_type = match pointer {
            Some(pointer) => self.ir.pointee(pointer),
            None => self.ir.types.part(self.ir.result_type(inst), 1),
        };
        let second_type = plain(second_type.unwrap_or(TypeId::U32).component());
        let is_modf = op <= Op::ModfStruct;
        let seconds = self.each(x.len(), |this, lane| {
            if is_modf {
                return this.apply(Op::Trunc, &[x[lane]]);
            }
            let exponent = this.ir.emit(Op::FrexpExponent, TypeId::U32, &[x[lane]]);
            this.resize(Op::SConvert, exponent, second_type)
        });
        let firsts = self.each(x.len(), |this, lane| match is_modf {
            true => this.subtract(x[lane], seconds[lane]),
            false => this.apply(Op::FrexpMantissa, &[x[lane]]),
        });
        match pointer {
            Some(pointer) => self.store_through(pointer, seconds).map(|()| firsts),
            None => Ok(self.list(&[firsts, seconds].concat())),
        }
    }
}
