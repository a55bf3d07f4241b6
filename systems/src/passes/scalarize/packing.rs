//! Bit casts between shapes, and the pack and unpack functions.

use shoal_components::{Op, TypeId, ValueId};

use super::{Leaves, Scalarizer, unsigned};

impl<'b> Scalarizer<'_, '_, 'b> {
    fn reinterpret(&mut self, value: ValueId, ty: TypeId) -> ValueId {
        self.resize(Op::Bitcast, value, ty)
    }

    /// The same bits, lowest first, as scalars of another type.
    pub(super) fn regroup(&mut self, values: Leaves, to: TypeId) -> Leaves<'b> {
        let (from_bits, to_bits) = (self.ir.ty(values[0]).bits() as usize, to.bits() as usize);
        if from_bits == to_bits {
            return self.each(values.len(), |this, lane| this.reinterpret(values[lane], to));
        }
        let integers = self.regroup(values, unsigned(from_bits as u32));
        let integer = unsigned(to.bits());
        self.each(values.len() * from_bits / to_bits, |this, lane| {
            let bits = if from_bits < to_bits {
                let parts = to_bits / from_bits;
                this.ir.emit(Op::Join, integer, &integers[lane * parts..][..parts])
            } else {
                let parts = from_bits / to_bits;
                this.with_immediate(Op::Part, (lane % parts) as u32, integer, &[integers[lane / parts]])
            };
            this.reinterpret(bits, to)
        })
    }

    pub(super) fn pack(&mut self, op: Op, values: Leaves) -> Leaves<'b> {
        let (field, signed) = field_of(op);
        let fields = self.each(values.len(), |this, lane| {
            if field.is_float() {
                return this.float_as(values[lane], field);
            }
            let clamped = this.clamp(values[lane], if signed { -1.0 } else { 0.0 }, 1.0);
            let scaled = this.scale(clamped, (field.mask() >> u32::from(signed)) as f64);
            let rounded = this.apply(Op::RoundEven, &[scaled]);
            let integer = this.ir.emit(if signed { Op::FToS } else { Op::FToU }, TypeId::U32, &[rounded]);
            this.resize(Op::UConvert, integer, field)
        });
        self.regroup(fields, TypeId::U32)
    }

    pub(super) fn unpack(&mut self, op: Op, word: Leaves) -> Leaves<'b> {
        let (field, signed) = field_of(op);
        let fields = self.regroup(word, field);
        self.each(fields.len(), |this, lane| {
            if field.is_float() {
                return this.float_as(fields[lane], TypeId::F32);
            }
            let number = this.ir.emit(if signed { Op::SToF } else { Op::UToF }, TypeId::F32, &[fields[lane]]);
            let scaled = this.scale(number, 1.0 / (field.mask() >> u32::from(signed)) as f64);
            if signed { this.clamp(scaled, -1.0, 1.0) } else { scaled }
        })
    }
}

/// The type of a packed field, and whether it is signed.
fn field_of(op: Op) -> (TypeId, bool) {
    match op {
        Op::PackSnorm4x8 | Op::UnpackSnorm4x8 => (TypeId::U8, true),
        Op::PackUnorm4x8 | Op::UnpackUnorm4x8 => (TypeId::U8, false),
        Op::PackSnorm2x16 | Op::UnpackSnorm2x16 => (TypeId::U16, true),
        Op::PackUnorm2x16 | Op::UnpackUnorm2x16 => (TypeId::U16, false),
        _ => (TypeId::F16, true),
    }
}
