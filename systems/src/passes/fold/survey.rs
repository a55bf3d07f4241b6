//! What one look at an instruction's operands tells. A byte for each value spares most of that look.

use bumpalo::Bump;
use shoal_components::{Definition, EditIr, Handle, Kind, Op, OperandKind, Run, ValueId};

use super::Folder;
use super::facts::constant_lane;
use super::rules::Shape;

/// An entry of [`Shapes`] with this bit holds a [`Shape`] in its low bits.
const KNOWN: u8 = 1 << 7;
/// The value is neither constant nor undefined.
const VARIES: u8 = 1 << 6;
/// The whole entry of a value whose instruction has become a copy.
const REPLACED: u8 = 1;
const HAS_MODIFIERS: u8 = 1;

/// By value. An instruction's result is entered when its visit is over, and any other value when it is first read.
pub(super) struct Shapes<'b>(&'b mut [u8]);

impl<'b> Shapes<'b> {
    /// Values past its end are only slower to look at.
    pub fn new(ir: &EditIr, bump: &'b Bump) -> Self {
        Self(bump.alloc_slice_fill_copy(ir.count(Kind::Value) * 3 / 2 + 64, 0))
    }

    #[inline(always)]
    fn set(&mut self, value: ValueId, entry: u8) {
        if let Some(own) = self.0.get_mut(value.index()) {
            *own = entry;
        }
    }

    #[inline(always)]
    pub fn note_result(&mut self, value: ValueId, op: Op) {
        self.set(value, KNOWN | VARIES | Shape::of(op).0);
    }

    #[inline]
    pub fn note_replaced(&mut self, value: ValueId) {
        self.set(value, REPLACED);
    }

    #[inline(always)]
    pub fn may_be_replaced(&self, value: ValueId) -> bool {
        self.0.get(value.index()).is_none_or(|&entry| entry == REPLACED)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Survey {
    /// The entries of the first operands, the first lowest.
    entries: u32,
    /// [`VARIES`] and [`HAS_MODIFIERS`], of any operand.
    marks: u8,
}

impl Survey {
    #[inline(always)]
    pub fn shape(self, position: usize) -> Shape {
        Shape((self.entries >> (8 * position)) as u8 % VARIES)
    }

    #[inline]
    pub fn swap_first_two(&mut self) {
        self.entries = self.entries & !0xffff | u32::from((self.entries as u16).swap_bytes());
    }

    #[inline(always)]
    pub fn is_all_constant(self) -> bool {
        self.marks & VARIES == 0
    }

    #[inline(always)]
    pub fn has_modifiers(self) -> bool {
        self.marks & HAS_MODIFIERS != 0
    }
}

impl Folder<'_, '_, '_> {
    /// Also makes the operands read past copies.
    #[inline(always)]
    pub(super) fn survey(&mut self, operands: Run) -> Survey {
        let (mut entries, mut any, mut modifiers) = (0, 0, 0);
        let EditIr { operand_rows, .. } = &*self.ir;
        for operand in operand_rows.rows[operands.range()].iter().rev() {
            entries <<= 8;
            if operand.kind == OperandKind::Value {
                let entry = match self.shapes.0.get(operand.payload as usize) {
                    Some(&entry) if entry >= KNOWN => entry,
                    _ => return self.survey_and_learn(operands),
                };
                entries |= u32::from(entry);
                any |= entry;
                modifiers |= operand.modifiers.bits();
            }
        }
        Survey { entries, marks: any & VARIES | u8::from(modifiers != 0) }
    }

    #[inline(never)]
    fn survey_and_learn(&mut self, operands: Run) -> Survey {
        let mut survey = Survey { entries: 0, marks: 0 };
        let (ir, shapes) = (&mut *self.ir, &mut self.shapes);
        for row in operands.range().rev() {
            let operand = ir.operand_rows.rows[row];
            survey.entries <<= 8;
            let Some(mut value) = operand.as_value() else { continue };
            let entry = loop {
                if let Some(&entry) = shapes.0.get(value.index()).filter(|&&entry| entry >= KNOWN) {
                    break entry;
                }
                let fixed = match ir.definition[value] {
                    Definition::Inst(producer) => match ir.op(producer) {
                        Op::Copy => {
                            value = ir.argument(producer, 0);
                            ir.operand_rows.rows[row].payload = value.0;
                            continue;
                        }
                        Op::Composite => constant_shape(ir, value).0,
                        Op::Variable | Op::Specialized => VARIES,
                        // It may change when the sweep gets there.
                        op => break VARIES | Shape::of(op).0,
                    },
                    Definition::Constant(_) => constant_shape(ir, value).0,
                    Definition::Undef => Shape::OTHER.0,
                };
                shapes.set(value, KNOWN | fixed);
                break fixed;
            };
            survey.entries |= u32::from(entry);
            survey.marks |= entry & VARIES | u8::from(!operand.modifiers.is_empty());
        }
        survey
    }
}

/// A constant is small if it starts with 0, 1 or -1.
#[inline]
fn constant_shape(ir: &EditIr, value: ValueId) -> Shape {
    let (ty, bits) = (ir.ty(value), constant_lane(ir, value, 0).unwrap_or(0));
    let is_small = if ty.is_float() {
        let one = [0x3c00, 0x3f80_0000, 0x3ff0 << 48][ty.bits() as usize / 32 % 3];
        let magnitude = bits & ty.mask() >> 1;
        magnitude == 0 || magnitude == one
    } else {
        bits <= 1 || bits == ty.mask()
    };
    if is_small { Shape::SMALL_CONSTANT } else { Shape::CONSTANT }
}
