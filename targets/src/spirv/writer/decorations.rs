//! Decorations: from an instruction's flags where the IR models them, and otherwise from the input.

use shoal_components::{Flags, InstId, Op, Operation, StorageClass, Traits, ValueId, class};
use spirv::{Decoration, FPFastMathMode, Op as Spv};

use super::Writer;
use crate::spirv::preamble::FAST_MATH_BITS;

const FLAG_DECORATIONS: [(Flags, Decoration); 4] = [
    (Flags::RELAXED_PRECISION, Decoration::RelaxedPrecision),
    (Flags::NON_UNIFORM, Decoration::NonUniform),
    (Flags::NO_SIGNED_WRAP, Decoration::NoSignedWrap),
    (Flags::NO_UNSIGNED_WRAP, Decoration::NoUnsignedWrap),
];

const DECORATED_FLAGS: Flags = Flags::RELAXED_PRECISION
    .union(Flags::NON_UNIFORM)
    .union(Flags::NO_SIGNED_WRAP)
    .union(Flags::NO_UNSIGNED_WRAP)
    .union(Flags::RESTRICTIONS);

/// Only reflection reads these.
const NON_SEMANTIC: [Decoration; 3] =
    [Decoration::CounterBuffer, Decoration::UserSemantic, Decoration::UserTypeGOOGLE];

impl Writer<'_, '_> {
    #[inline]
    pub(super) fn is_stripped(&self, decoration: u32) -> bool {
        self.options.strip_non_semantic && NON_SEMANTIC.iter().any(|&own| own as u32 == decoration)
    }

    /// Gives `id` the wanted decorations of a source id and of its members, in their order.
    #[inline(always)]
    pub(super) fn copy_decorations(&mut self, source: u32, id: u32, is_wanted: impl Fn(u32) -> bool) {
        if self.preamble.is_decorated(source) {
            self.copy_notes(source, id, &is_wanted);
        }
    }

    #[inline(never)]
    fn copy_notes(&mut self, source: u32, id: u32, is_wanted: &dyn Fn(u32) -> bool) {
        self.preamble.notes(source).for_each(|note| self.notes.push(note));
        if self.preamble.has_groups {
            let mut seen = ahash::AHashSet::new();
            self.notes.retain(|note| seen.insert((note.member, note.decoration, note.parameters)));
        }
        while let Some(note) = self.notes.pop() {
            if (note.member.is_none() && !is_wanted(note.decoration)) || self.is_stripped(note.decoration) {
                continue;
            }
            self.wrote_string_decoration |=
                matches!(note.opcode, Spv::DecorateString | Spv::MemberDecorateString);
            match note.member.map(|declared| self.ir.types.member_position(source, declared)) {
                Some(Some(member)) => {
                    self.decorations.put(note.opcode, &[id, member, note.decoration], note.parameters)
                }
                Some(None) => {}
                None => self.decorations.put(note.opcode, &[id, note.decoration], note.parameters),
            }
        }
    }

    #[inline(always)]
    pub(super) fn decorate_result(&mut self, inst: InstId, result: ValueId, id: u32) {
        let (Operation { flags, immediate, .. }, source) =
            (self.ir.operation[inst], self.ir.source_id[result].0);
        if flags.intersects(DECORATED_FLAGS) || immediate != 0 || self.preamble.is_decorated(source) {
            self.write_result_decorations(inst, source, id);
        }
    }

    #[inline(never)]
    fn write_result_decorations(&mut self, inst: InstId, source: u32, id: u32) {
        let Operation { op, mut flags, immediate, .. } = self.ir.operation[inst];
        if op == Op::Variable && source != 0 {
            return self.copy_decorations(source, id, |_| true);
        }
        if op.is_in(class::OPAQUE) || op == Op::Parameter {
            // Merging changes the first two flags.
            let merged = &FLAG_DECORATIONS[..2];
            self.write_flags(merged, flags, id);
            return self.copy_decorations(source, id, |own| merged.iter().all(|row| row.1 as u32 != own));
        }
        if self.ir.result_type(inst).is_bool() && op.is_in(class::FLOAT_FREE) {
            flags -= Flags::RELAXED_PRECISION;
        }
        if !matches!(op, Op::IAdd | Op::ISub | Op::IMul | Op::Shl | Op::INeg) {
            flags -= Flags::NO_SIGNED_WRAP | Flags::NO_UNSIGNED_WRAP;
        }
        self.write_flags(&FLAG_DECORATIONS, flags, id);
        if op == Op::FConvert && immediate != 0 {
            self.decorations.put(Spv::Decorate, &[id, Decoration::FPRoundingMode as u32, immediate - 1], &[]);
        }
        let is_float = op.is(Traits::FLOAT);
        if is_float {
            self.write_permissions(flags, id);
        }
        // Restrictions are left on what was float arithmetic and is something else now.
        let was_float = is_float || flags.intersects(Flags::RESTRICTIONS);
        self.copy_decorations(source, id, |decoration| match Decoration::from_u32(decoration) {
            Some(Decoration::NoContraction | Decoration::FPFastMathMode) => !was_float,
            Some(Decoration::FPRoundingMode) => false,
            _ => FLAG_DECORATIONS.iter().all(|row| row.1 as u32 != decoration),
        });
    }

    fn write_flags(&mut self, rows: &[(Flags, Decoration)], flags: Flags, id: u32) {
        for (_, decoration) in rows.iter().filter(|(flag, _)| flags.contains(*flag)) {
            self.decorations.put(Spv::Decorate, &[id, *decoration as u32], &[]);
        }
    }

    /// A variable of addresses must say whether they alias. One that was split off a struct has no source to ask.
    pub(super) fn decorate_new_variable(&mut self, variable: ValueId) {
        let types = self.ir.types;
        let Some((_, ty)) = types.as_pointer(self.ir.ty(variable)) else { return };
        let ty = types.innermost(ty);
        if matches!(types.as_pointer(ty), Some((StorageClass::PhysicalStorageBuffer, _))) {
            let words = [self.value_ids[variable], Decoration::AliasedPointer as u32];
            self.decorations.put(Spv::Decorate, &words, &[]);
        }
    }

    /// What an execution mode or `Invariant` forbids needs no decoration, since those stay.
    fn write_permissions(&mut self, flags: Flags, id: u32) {
        if flags.contains(Flags::STATED_MODE) {
            let granted = FAST_MATH_BITS.iter().filter(|(permission, _)| flags.contains(*permission));
            let mut mask: FPFastMathMode = granted.map(|&(_, bit)| bit).collect();
            let may_reorder = flags.contains(Flags::CONTRACT | Flags::REASSOCIATE);
            mask.set(FPFastMathMode::ALLOW_RECIP, !flags.contains(Flags::NO_RECIPROCAL));
            mask.set(FPFastMathMode::ALLOW_TRANSFORM, may_reorder && !flags.contains(Flags::NO_TRANSFORM));
            self.decorations.put(Spv::Decorate, &[id, Decoration::FPFastMathMode as u32, mask.bits()], &[]);
        } else if flags.contains(Flags::NO_CONTRACTION) {
            self.decorations.put(Spv::Decorate, &[id, Decoration::NoContraction as u32], &[]);
        }
    }
}
