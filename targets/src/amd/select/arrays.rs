//! Vectors, which are only lists of their components, and arrays that live in a tuple of registers.

use super::*;

/// Up to this many elements, a compare and a select for each beat a loop over the distinct indices.
const SELECT_CHAIN_ELEMENTS: u32 = 12;
const MAX_ARRAY_REGISTERS: u32 = 64;

impl<'b> Selector<'_, '_, 'b> {
    /// The length of a wide array, and the registers of each element.
    fn array_shape(&self, ty: TypeId) -> Option<(u32, u32)> {
        let Type::Array { element, length: Length::Fixed(length), .. } = self.ir.types.get(ty) else {
            return None;
        };
        let fits = element.is_scalar()
            && !element.is_bool()
            && (1..=MAX_ARRAY_REGISTERS / words(element)).contains(&length);
        fits.then_some((length, words(element)))
    }

    pub(super) fn array_registers(&mut self, ty: TypeId) -> Selected<Operand> {
        let (length, step) = self
            .array_shape(ty)
            .ok_or_else(|| Failure::unsupported("a composite that is chosen at run time"))?;
        Ok(self.fresh(file::LANE, length * step))
    }

    pub(super) fn constant_composite(&mut self, value: ValueId) -> Located<'b> {
        let ty = self.ir.ty(value);
        let count = self.ir.types.part_count(ty).unwrap_or(0);
        let parts =
            Vec::from_iter_in((0..count).filter_map(|index| self.ir.constant_part(value, index)), self.bump);
        self.construct(ty, &parts)
    }

    fn construct(&mut self, ty: TypeId, parts: &[ValueId]) -> Located<'b> {
        if let Some((length, step)) = self.array_shape(ty) {
            let array = self.fresh(file::LANE, length * step);
            for (index, &part) in (0..).zip(parts) {
                self.set_element(array, index, part);
            }
            return Located::at(array);
        }
        let mut components = Vec::with_capacity_in(parts.len(), self.bump);
        for &part in parts {
            match self.locate(part) {
                Located { operand, parts: [], .. } => components.push(operand),
                vector => components.extend_from_slice(vector.parts),
            }
        }
        Located { parts: components.into_bump_slice(), ..Located::default() }
    }

    fn set_element(&mut self, array: Operand, index: u32, element: ValueId) {
        let words = self.words_of(element);
        for (offset, &word) in (index * words.len() as u32..).zip(&words) {
            self.copy(array.part(offset, 1), word);
        }
    }

    pub(super) fn composite(&mut self, inst: InstId, op: Op, ty: TypeId) -> Selected<Located<'b>> {
        let operands = self.bump.alloc_slice_copy(self.ir.operands(inst));
        if op == Op::Construct {
            let parts = self.bump.alloc_slice_fill_iter(operands.iter().map(|part| part.value()));
            return Ok(self.construct(ty, parts));
        }
        let whole = operands[usize::from(op == Op::Insert)].value();
        let (located, shape) = (self.locate(whole), self.array_shape(self.ir.ty(whole)));
        // A sparse result lists its code ahead of its texel, so the indices of a path add up.
        let index =
            operands.iter().filter(|operand| !operand.is_value()).map(|literal| literal.payload).sum::<u32>();
        match (op, shape) {
            (Op::Extract, Some((_, step))) => Ok(Located::at(located.operand.part(index * step, step))),
            (Op::Extract, None) if ty.is_scalar() => Ok(Located::at(located.parts[index as usize])),
            (Op::Insert, Some((length, step))) => {
                let array = self.fresh(file::LANE, length * step);
                for (first, count) in [(0, index), (index + 1, length - index - 1)] {
                    if count > 0 {
                        self.copy(
                            array.part(first * step, count * step),
                            located.operand.part(first * step, count * step),
                        );
                    }
                }
                self.set_element(array, index, operands[0].value());
                Ok(Located::at(array))
            }
            (Op::IndexedRead | Op::IndexedWrite, Some((length, step))) => {
                self.indexed(inst, located.operand, length, step).map(Located::at)
            }
            _ => Err(self.unsupported(inst)),
        }
    }

    fn indexed(&mut self, inst: InstId, array: Operand, length: u32, step: u32) -> Selected<Operand> {
        let (index_value, offset) = (self.ir.argument(inst, 1), self.ir.immediate(inst));
        let element =
            (self.ir.op(inst) == Op::IndexedWrite).then(|| self.words_of(self.ir.argument(inst, 2)));
        let located = self.locate(index_value);
        let per_lane = self.is_divergent(index_value) && self.is_vector(located.operand);
        if per_lane && length <= SELECT_CHAIN_ELEMENTS {
            return Ok(self.select_chain(array, step, located.operand, offset, element.as_deref()));
        }
        let mut index = if per_lane { located.operand } else { self.scalar(located.operand) };
        if offset != 0 {
            index = self.either(s_add_u32, v_add_u32, index, literal(offset));
        }
        if located.bound.saturating_add(offset) >= length {
            index = self.either(s_min_u32, v_min_u32, index, literal(length - 1));
        }
        if step == 2 {
            index = self.either(s_lshl_b32, v_lshlrev_b32, index, literal(1));
        }
        let element = element.map(|words| self.gather(file::LANE, &words));
        let array = if element.is_some() { self.own_copy(file::LANE, array) } else { array };
        let access = |this: &mut Self, index: Operand| {
            let (index, result) =
                (shortened(index, 32), if element.is_some() { array } else { this.fresh(file::LANE, step) });
            for half in 0..step {
                let window = array.part(half, (length - 1) * step + 1);
                match element {
                    Some(element) => this.put(
                        indirect_write,
                        0,
                        &[modified(window), element.part(half, 1), index, M0.written()],
                    ),
                    None => this.put(
                        indirect_read,
                        0,
                        &[result.part(half, 1).written(), window, index, M0.written()],
                    ),
                };
            }
            result
        };
        let result = if per_lane {
            if element.is_some() {
                self.placements[array.value()].constraint = Constraint::Pinned;
            }
            self.for_each_distinct(&[index], |this, index| Ok(access(this, index[0])))?
        } else {
            access(self, index)
        };
        self.restore_primitive_mask();
        Ok(result)
    }

    fn select_chain(
        &mut self,
        array: Operand,
        step: u32,
        index: Operand,
        offset: u32,
        element: Option<&[Operand]>,
    ) -> Operand {
        let mut words =
            Vec::from_iter_in((0..array.width.into()).map(|register| array.part(register, 1)), self.bump);
        for first in (0..words.len()).step_by(step as usize).skip(usize::from(element.is_none())) {
            let chosen =
                self.compare_words(Op::IEq, index, literal((first as u32 / step).wrapping_sub(offset)));
            for half in 0..step as usize {
                match element {
                    Some(element) => {
                        words[first + half] = self.choose(chosen, element[half], words[first + half])
                    }
                    None => words[half] = self.choose(chosen, words[first + half], words[half]),
                }
            }
        }
        self.gather(file::LANE, if element.is_some() { &words } else { &words[..step as usize] })
    }
}
