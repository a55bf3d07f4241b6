//! The descriptor behind an image or a sampler, and what an image instruction's optional operands say.

use arrayvec::ArrayVec;
use shoal_components::{Failure, Flags, ImageType, InstId, Ir, Op, Type, TypeId, ValueId, View};
use spirv::{Dim, ImageOperands};

/// The most levels of a descriptor array.
const MAX_LEVELS: usize = 8;

/// Which half of a sampled image.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wanted {
    Image,
    Sampler,
}

pub struct Descriptor {
    pub variable: InstId,
    /// From the outermost level in: each index, and the length of the array that it goes into.
    pub indices: ArrayVec<(ValueId, u32), MAX_LEVELS>,
}

impl Descriptor {
    /// From an image, a sampled image or a pointer to either.
    pub fn trace(ir: &Ir<impl View>, mut value: ValueId, wanted: Wanted) -> Result<Self, Failure> {
        let mut chains: ArrayVec<InstId, MAX_LEVELS> = ArrayVec::new();
        let unknown = || Failure::unsupported("an image or sampler that is chosen at run time");
        let variable = loop {
            let inst = ir.producer(value).ok_or_else(unknown)?;
            match ir.op(inst) {
                Op::Variable => break inst,
                Op::AccessChain => chains.try_push(inst).map_err(|_| unknown())?,
                Op::Load | Op::Image | Op::SampledImage | Op::Copy => {}
                _ => return Err(unknown()),
            }
            value =
                ir.argument(inst, usize::from(wanted == Wanted::Sampler && ir.op(inst) == Op::SampledImage));
        };
        let mut ty = ir.types.as_pointer(ir.result_type(variable)).ok_or_else(unknown)?.1;
        let mut indices = ArrayVec::new();
        for index in chains.iter().rev().flat_map(|&chain| &ir.operands(chain)[1..]) {
            indices.try_push((index.value(), ir.types.part_count(ty).unwrap_or(1))).map_err(|_| unknown())?;
            ty = ir.types.part(ty, 0).ok_or_else(unknown)?;
        }
        Ok(Self { variable, indices })
    }
}

/// The type of one of a variable's descriptors, and how many it has if its arrays all have a size.
pub fn descriptors_of(ir: &Ir<impl View>, variable: InstId) -> (TypeId, Option<u32>) {
    let mut ty = ir.types.as_pointer(ir.result_type(variable)).map_or(TypeId::VOID, |pointer| pointer.1);
    let mut count = Some(1u32);
    while let Type::Array { element, .. } = ir.types.get(ty) {
        (count, ty) =
            (count.zip(ir.types.part_count(ty)).map(|(outer, own)| outer.saturating_mul(own)), element);
    }
    (ty, count)
}

/// How many coordinates lie ahead of the layer.
pub fn dimensions(image: ImageType) -> usize {
    match image.dim {
        Dim::Dim1D | Dim::DimBuffer => 1,
        Dim::Dim3D | Dim::DimCube => 3,
        _ => 2,
    }
}

#[derive(Clone, Copy, Default)]
pub struct OptionalOperands {
    pub bias: Option<ValueId>,
    pub level: Option<ValueId>,
    pub gradients: Option<[ValueId; 2]>,
    /// One offset, or an array of four for a gather.
    pub offsets: Option<ValueId>,
    pub sample: Option<ValueId>,
    pub least_level: Option<ValueId>,
    pub is_coherent: bool,
}

impl OptionalOperands {
    pub fn of(ir: &Ir<impl View>, inst: InstId) -> Result<Self, Failure> {
        let is_coherent = ir.flags(inst).intersects(Flags::COHERENT | Flags::VOLATILE);
        let mut own = Self { is_coherent, ..Self::default() };
        let mut rest = ir.operands(inst).iter().skip_while(|operand| operand.is_value());
        let mask = ImageOperands::from_bits_truncate(rest.next().map_or(0, |mask| mask.payload));
        let mut next = || {
            rest.next()
                .map(|operand| operand.value())
                .ok_or_else(|| Failure::invalid("too few image operands"))
        };
        for bit in (0..u32::BITS).filter_map(|bit| ImageOperands::from_bits(mask.bits() & 1 << bit)) {
            match bit {
                ImageOperands::BIAS => own.bias = Some(next()?),
                ImageOperands::LOD => own.level = Some(next()?),
                ImageOperands::GRAD => own.gradients = Some([next()?, next()?]),
                ImageOperands::CONST_OFFSET
                | ImageOperands::OFFSET
                | ImageOperands::CONST_OFFSETS
                | ImageOperands::OFFSETS => {
                    own.offsets = Some(next()?);
                }
                ImageOperands::SAMPLE => own.sample = Some(next()?),
                ImageOperands::MIN_LOD => own.least_level = Some(next()?),
                ImageOperands::MAKE_TEXEL_AVAILABLE | ImageOperands::MAKE_TEXEL_VISIBLE => {
                    own.is_coherent = next().map(|_| true)?
                }
                ImageOperands::VOLATILE_TEXEL => own.is_coherent = true,
                _ => {}
            }
        }
        Ok(own)
    }
}
