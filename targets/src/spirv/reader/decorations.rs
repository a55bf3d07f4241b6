//! What passes need to know of decorations.

use shoal_components::{Attributes, Decorations, Failure, Flags, InstId, Op, Traits};
use spirv::{Decoration, FPFastMathMode};

use super::Reader;
use crate::spirv::preamble::{FAST_MATH_BITS, Note};

/// Each copy of an instruction repeats them in the output.
const MAX_RESULT_DECORATIONS: usize = 64;

pub fn fast_math_permissions(mask: u32) -> Flags {
    let mode = FPFastMathMode::from_bits_retain(mask);
    let granted = FAST_MATH_BITS.iter().filter(|(_, bit)| mode.intersects(*bit | FPFastMathMode::FAST));
    granted.map(|&(permission, _)| permission).collect()
}

fn stated_mode(mask: u32) -> Flags {
    let allows = |bit| FPFastMathMode::from_bits_retain(mask).intersects(bit | FPFastMathMode::FAST);
    let mut flags = fast_math_permissions(mask) | Flags::STATED_MODE;
    flags.set(Flags::NO_RECIPROCAL, !allows(FPFastMathMode::ALLOW_RECIP));
    flags.set(Flags::NO_TRANSFORM, mask & FPFastMathMode::ALLOW_TRANSFORM.bits() == 0);
    flags
}

pub fn apply_note(decorations: &mut Decorations, note: &Note) -> Result<(), Failure> {
    let Some(decoration) = Decoration::from_u32(note.decoration) else { return Ok(()) };
    match decoration {
        Decoration::BuiltIn => decorations.builtin = Some(builtin(note.number()?)?),
        Decoration::Location => decorations.location = Some(note.number()?),
        Decoration::Component => decorations.component = note.number()?,
        Decoration::Index => decorations.index = note.number()?,
        Decoration::DescriptorSet => decorations.set = note.number()?,
        Decoration::Binding => decorations.binding = Some(note.number()?),
        Decoration::Offset => decorations.offset = Some(note.number()?),
        Decoration::MatrixStride => decorations.matrix_stride = Some(note.number()?),
        _ => decorations.attributes |= attribute(decoration),
    }
    Ok(())
}

fn builtin(number: u32) -> Result<spirv::BuiltIn, Failure> {
    spirv::BuiltIn::from_u32(number).ok_or_else(|| Failure::unsupported(format!("built-in {number}")))
}

fn attribute(decoration: Decoration) -> Attributes {
    match decoration {
        Decoration::Block => Attributes::BLOCK,
        Decoration::BufferBlock => Attributes::BUFFER_BLOCK,
        Decoration::RowMajor => Attributes::ROW_MAJOR,
        Decoration::Flat => Attributes::FLAT,
        Decoration::NoPerspective => Attributes::NO_PERSPECTIVE,
        Decoration::Centroid => Attributes::CENTROID,
        Decoration::Sample => Attributes::SAMPLE,
        Decoration::Invariant => Attributes::INVARIANT,
        Decoration::NonWritable => Attributes::NON_WRITABLE,
        Decoration::NonReadable => Attributes::NON_READABLE,
        Decoration::Coherent => Attributes::COHERENT,
        Decoration::Volatile => Attributes::VOLATILE,
        Decoration::Restrict => Attributes::RESTRICT,
        Decoration::Aliased => Attributes::ALIASED,
        Decoration::PerVertexKHR => Attributes::PER_VERTEX,
        _ => Attributes::empty(),
    }
}

impl Reader<'_, '_> {
    /// The decorations of an id itself, without its members'.
    pub(super) fn decorations(&self, id: u32) -> Result<Decorations, Failure> {
        let mut decorations = Decorations::default();
        let mut notes = self.preamble.notes(id).filter(|note| note.member.is_none());
        notes.try_for_each(|note| apply_note(&mut decorations, note))?;
        Ok(decorations)
    }

    /// Gives an instruction what its result is decorated with.
    #[inline(never)]
    pub(super) fn decorate(&mut self, inst: InstId, id: u32) -> Result<(), Failure> {
        let (granted, reads_whole_module) =
            (self.ir.granted_permissions(self.ir.op(inst)), self.reads_whole_module);
        let operation = &mut self.ir.operation[inst];
        let mut forbidden = match operation.op.is(Traits::FLOAT) {
            true if reads_whole_module => Flags::empty(),
            true => Flags::RESTRICTIONS | (Flags::PERMISSIONS - granted),
            false => Flags::RESTRICTIONS | Flags::PERMISSIONS,
        };
        for (count, note) in self.preamble.notes(id).enumerate() {
            if count == MAX_RESULT_DECORATIONS {
                return Err(Failure::unsupported(format!(
                    "more than {MAX_RESULT_DECORATIONS} decorations of one value"
                )));
            }
            match Decoration::from_u32(note.decoration) {
                Some(Decoration::RelaxedPrecision) => operation.flags |= Flags::RELAXED_PRECISION,
                Some(Decoration::NonUniform) => operation.flags |= Flags::NON_UNIFORM,
                Some(Decoration::NoSignedWrap) => operation.flags |= Flags::NO_SIGNED_WRAP,
                Some(Decoration::NoUnsignedWrap) => operation.flags |= Flags::NO_UNSIGNED_WRAP,
                Some(Decoration::NoContraction) => {
                    operation.flags |= Flags::NO_CONTRACTION;
                    forbidden |= Flags::CONTRACT | Flags::REASSOCIATE;
                }
                Some(Decoration::FPFastMathMode) => {
                    operation.flags = (operation.flags - Flags::PERMISSIONS) | stated_mode(note.number()?);
                }
                Some(Decoration::FPRoundingMode) if operation.op == Op::FConvert => {
                    let mode = spirv::FPRoundingMode::from_u32(note.number()?);
                    operation.immediate =
                        mode.ok_or_else(|| Failure::invalid("an unknown rounding mode"))? as u32 + 1;
                }
                _ => {}
            }
        }
        operation.flags -= forbidden;
        Ok(())
    }
}
