//! The runs of the opcode table that belong together.

use crate::Op;

#[derive(Clone, Copy)]
pub struct Class(Op, Op);

impl Op {
    #[inline]
    pub fn is_in(self, Class(first, last): Class) -> bool {
        (first..=last).contains(&self)
    }

    /// Whether no operand, and no result, can be or hold a pointer or a handle.
    #[inline]
    pub fn is_on_numbers(self) -> bool {
        self.is_in(Class(Op::FToU, Op::FwidthCoarse)) && !matches!(self, Op::Modf | Op::Frexp)
            || self.is_in(Class(Op::Shuffle, Op::InsertDynamic))
            || self.is_in(Class(Op::Branch, Op::Switch))
    }
}

pub const UNKNOWN_GLOBAL: Class = Class(Op::Opaque, Op::Specialized);
pub const UNMODELLED: Class = Class(Op::Opaque, Op::OpaqueExit);
pub const OPAQUE: Class = Class(Op::Opaque, Op::Debug);
pub const CONTROL: Class = Class(Op::Branch, Op::IsHelper);
pub const MEMORY: Class = Class(Op::Load, Op::AtomicFMax);
pub const POINTER: Class = Class(Op::Load, Op::IntegerToPointer);
pub const ORDERING: Class = Class(Op::ControlBarrier, Op::AtomicFMax);
pub const ATOMIC: Class = Class(Op::AtomicLoad, Op::AtomicFMax);
pub const WRITING_ATOMIC: Class = Class(Op::AtomicStore, Op::AtomicFMax);
pub const SCALAR_ACCESS: Class = Class(Op::LoadAt, Op::InterpolateAt);
pub const PARTS_AND_SELECT: Class = Class(Op::IndexedRead, Op::Select);
pub const PARTS: Class = Class(Op::IndexedRead, Op::Shuffle);
pub const FLOAT_FREE: Class = Class(Op::Construct, Op::All);
pub const CONVERSION: Class = Class(Op::Bitcast, Op::Quantize);
pub const CONVERSION_AND_ARITHMETIC: Class = Class(Op::FToU, Op::SMod);
pub const NUMERIC_CONVERSION: Class = Class(Op::FToU, Op::FConvert);
pub const ROUNDING_CONVERSION: Class = Class(Op::SToF, Op::FConvert);
pub const INTEGER: Class = Class(Op::INeg, Op::FindUMsb);
pub const DIVISION: Class = Class(Op::UDiv, Op::SMod);
pub const SHIFT_AND_LOGIC: Class = Class(Op::Shl, Op::Not);
pub const BIT_FIELD: Class = Class(Op::BitInsert, Op::FindUMsb);
pub const INTEGER_DOT: Class = Class(Op::SDot, Op::SUDotSaturate);
pub const CONDITION: Class = Class(Op::LogicalEq, Op::IsInf);
pub const TEST: Class = Class(Op::IEq, Op::IsInf);
pub const INTEGER_COMPARE: Class = Class(Op::IEq, Op::SLe);
pub const INTEGER_ORDER: Class = Class(Op::UGt, Op::SLe);
pub const FLOAT_TEST: Class = Class(Op::FEq, Op::IsInf);
pub const FLOAT_COMPARE: Class = Class(Op::FEq, Op::FUnordGe);
pub const FLOAT: Class = Class(Op::FNeg, Op::FrexpExponent);
pub const BASIC_FLOAT: Class = Class(Op::FNeg, Op::FDiv);
pub const INEXACT_FLOAT: Class = Class(Op::FDiv, Op::Refract);
pub const ROOT_AND_ROUNDING: Class = Class(Op::Reciprocal, Op::Fract);
pub const FLOAT_EXTREME: Class = Class(Op::FMin, Op::NClamp);
pub const TRANSCENDENTAL: Class = Class(Op::SinTurns, Op::Log2);
pub const FORMULA: Class = Class(Op::Sin, Op::Log);
pub const LONG_FORMULA: Class = Class(Op::Tan, Op::Atanh);
pub const PACK: Class = Class(Op::PackSnorm4x8, Op::PackHalf2x16);
pub const PACK_NORMALIZED: Class = Class(Op::PackSnorm4x8, Op::PackUnorm2x16);
pub const UNPACK_NORMALIZED: Class = Class(Op::UnpackSnorm4x8, Op::UnpackUnorm2x16);
pub const UNPACK: Class = Class(Op::UnpackSnorm4x8, Op::UnpackHalf2x16);
pub const DERIVATIVE: Class = Class(Op::Dx, Op::FwidthCoarse);
pub const INTERPOLATION: Class = Class(Op::InterpolateAtCentroid, Op::InterpolateAtOffset);
pub const IMAGE: Class = Class(Op::SampledImage, Op::TexelsResident);
pub const IMAGE_ACCESS: Class = Class(Op::Sample, Op::SparseRead);
pub const FILTERED: Class = Class(Op::Sample, Op::GatherCompare);
pub const PROJECTIVE: Class = Class(Op::SampleProj, Op::SampleProjCompareLod);
pub const QUERY: Class = Class(Op::QuerySizeLod, Op::QuerySamples);
pub const SPARSE: Class = Class(Op::SparseSample, Op::TexelsResident);
pub const SUBGROUP: Class = Class(Op::Elect, Op::GroupLogicalXor);
pub const LOWERED: Class = Class(Op::Displace, Op::MatrixProduct);
pub const LOWERED_POINTER: Class = Class(Op::Displace, Op::Rebase);
pub const VOTE_AND_BROADCAST: Class = Class(Op::Elect, Op::Ballot);
pub const SUBGROUP_DATA: Class = Class(Op::VoteEqual, Op::GroupLogicalXor);
pub const BALLOT_READ: Class = Class(Op::InverseBallot, Op::BallotMsb);
pub const REDUCTION: Class = Class(Op::GroupIAdd, Op::GroupLogicalXor);
