//! Indexed registers, through the address register.

use shoal_components::{ColumnRef, EditIr, InstId, Op, Operand, Placement, ValueId};
use shoal_systems::machine::indirect_expansion::IndirectCode;

use super::lanes::addresses;
use super::{Lowering, Spread, general, lower_in_place, unmasked, word};
use crate::intel::isa::{Argument, Condition, Element, File, Instruction, Opcode};
use crate::intel::machine::{Form, Kernel};

impl IndirectCode for Kernel {
    fn expand(&mut self, ir: &mut EditIr, placements: ColumnRef<ValueId, Placement>, access: InstId) {
        lower_in_place(ir, placements, self, |lowering| {
            let (operation, operands) = (lowering.ir.operation[access], lowering.ir.operands(access));
            match operation.op {
                Op::IndirectRead => lowering.read_element(Form::of(operation), operands),
                _ => lowering.write_element(Form::of(operation), operands),
            }
        });
    }
}

impl Lowering<'_, '_> {
    /// Leaves in `words` where the indexed elements start, for the first lane. No index leaves the array.
    fn locate_element(&mut self, words: Argument, lanes: u32, array: Operand, index: Argument) {
        let first = self.whole(array);
        let last = u32::from(array.width) * 4 / first.pitch - 1;
        self.push(Instruction {
            condition: Condition::Lt,
            ..unmasked(Opcode::Sel, lanes, words, &[index, word(last)])
        });
        self.push(unmasked(
            Opcode::Shl,
            lanes,
            words,
            &[words, word((first.pitch * self.layout.width).trailing_zeros())],
        ));
        self.push(unmasked(Opcode::Add, lanes, words, &[words, word(first.argument.address)]));
    }

    /// The element at a uniform index.
    fn indexed(&mut self, array: Operand, index: Spread, element: Element) -> Spread {
        self.locate_element(addresses(1), 1, array, index.argument);
        let mut indexed = Spread::lanes(0, element, self.whole(array).pitch);
        indexed.argument.file = File::Indirect;
        indexed
    }

    fn read_element(&mut self, form: Form, operands: &[Operand]) {
        let [destination, index] = [0, 2].map(|at| self.spread(operands[at], form.accesses[at]));
        if index.pitch == 0 {
            let indexed = self.indexed(operands[1], index, destination.argument.element);
            return self.mov(destination, indexed);
        }
        let starts = general(self.stage(1), Element::Uw).with_region([8, 8, 1]);
        for group @ (first_lane, lanes) in self.groups_of(destination) {
            self.locate_element(starts, lanes, operands[1], index.at(first_lane));
            self.number_lanes(addresses(lanes), group);
            self.adjust(Opcode::Shl, lanes, destination.pitch.trailing_zeros());
            self.push(unmasked(Opcode::Add, lanes, addresses(lanes), &[addresses(lanes), starts]));
            self.gather(destination, group);
        }
    }

    /// The array, a uniform index and the new element.
    fn write_element(&mut self, form: Form, operands: &[Operand]) {
        let [index, new] = [1, 2].map(|at| self.spread(operands[at], form.accesses[at]));
        let indexed = self.indexed(operands[0], index, form.accesses[0].element);
        self.mov(indexed, new);
    }
}
