//! The product of cooperative matrices.

use shoal_components::{InstId, TypeId, matrix, sign_extend};

use super::Stop;
use super::cell::{Cell, Doubt};
use super::estimate::{Estimate, least_normal};
use super::machine::{Machine, Mask};

const SIDE: usize = matrix::SIDE as usize;

impl Machine<'_, '_> {
    pub(super) fn matrix_product(&mut self, inst: InstId, mask: Mask) -> Result<(), Stop> {
        let (length, lanes) = (self.ir.operands(inst).len() - 2 * SIDE, self.subgroup_size);
        if length * lanes != SIDE * SIDE || mask.count_ones() as usize != lanes {
            return Err(Stop::undefined("multiplies cooperative matrices in part of a subgroup"));
        }
        self.cost.effort += (SIDE * SIDE * SIDE) as u64;
        self.each_lane(inst, mask, |machine, lane, out| {
            out.extend((0..length).map(|index| machine.element_of_sum(inst, lane, index)));
            Ok(())
        })
    }

    fn element_of_sum(&self, inst: InstId, lane: usize, index: usize) -> Cell {
        let (row, ty) = ((index * self.subgroup_size + lane) / SIDE, self.operand_type(inst, 2 * SIDE));
        let pairs: [[Cell; 2]; SIDE] =
            std::array::from_fn(|at| [self.single(inst, at, row), self.single(inst, SIDE + at, lane % SIDE)]);
        let (addend, immediate) = (self.single(inst, 2 * SIDE + index, lane), self.ir.immediate(inst));
        let cells = || pairs.as_flattened().iter().chain([&addend]);
        if ty.is_float() {
            let estimate = |cell, own: TypeId| {
                let given = Estimate { width: ty.bits(), ..Estimate::of(cell, own) };
                if given.value.abs() < least_normal(own.bits()) {
                    given.widened(given.value.abs())
                } else {
                    given
                }
            };
            let products = pairs.iter().map(|&[a, b]| estimate(a, TypeId::F16) * estimate(b, TypeId::F16));
            let sum = Estimate::sum(products.chain([estimate(addend, ty)]));
            let sum = Cell { loose_bits: sum.value == 0.0, ..sum.cell() }.doubted(if sum.value.is_finite() {
                Doubt::None
            } else {
                Doubt::Range
            });
            return cells().fold(sum, |sum, cell| sum.doubted(cell.doubt));
        }
        let factor = |cell: Cell, signed| {
            if immediate & signed != 0 { sign_extend(cell.bits, 8) } else { cell.bits as i64 }
        };
        let products =
            pairs.iter().map(|&[a, b]| factor(a, matrix::SIGNED[0]) * factor(b, matrix::SIGNED[1]));
        let (product, addend_bits) = (products.sum::<i64>() as i32, addend.bits as i32);
        let sum = match immediate & matrix::SATURATES {
            0 => addend_bits.wrapping_add(product),
            _ => addend_bits.saturating_add(product),
        };
        cells().fold(Cell::word(sum as u32), |sum, cell| sum.doubted(cell.bit_doubt()))
    }
}
