//! The signatures of image instructions, with their optional operands.

use shoal_components::{ImageType, Op, Phase, Stage, StorageClass, Type, TypeId, class};
use spirv::{Dim, ImageOperands};

use super::signatures::{Checked, is_float, is_float_scalar, is_integer, is_integer_scalar};

#[derive(Clone, Copy, PartialEq)]
enum Access {
    ImplicitLod,
    ExplicitLod,
    Gather,
    Fetch,
    Storage,
}

/// The faces of a cube are layers to a storage access.
fn texel_coordinates(image: ImageType) -> u32 {
    if image.dim == Dim::DimCube { 3 } else { image.plane_size() + u32::from(image.arrayed) }
}

fn has_levels(image: ImageType) -> bool {
    matches!(image.dim, Dim::Dim1D | Dim::Dim2D | Dim::Dim3D | Dim::DimCube) && !image.multisampled
}

impl Checked<'_, '_> {
    pub fn image(&self) -> bool {
        let (result, types) = (self.result, &*self.ir.types);
        let (first, second) = (self.ty(0), self.ty(1));
        match (self.op, types.get(first)) {
            (Op::SampledImage, Type::Image(image)) => {
                // Only the depth hint may differ.
                let is_alike = |other: ImageType| ImageType { depth: image.depth, ..other } == image;
                matches!(types.get(result), Type::SampledImage(_))
                    && types.as_image(result).is_some_and(is_alike)
                    && types.get(second) == Type::Sampler
            }
            (Op::Image, Type::SampledImage(image)) => result == image,
            (Op::TexelPointer, Type::Pointer { pointee, .. }) => {
                let Type::Image(image) = types.get(pointee) else { return false };
                let is_texel =
                    |(class, texel): (_, TypeId)| class == StorageClass::Image && self.is_texel(image, texel);
                types.as_pointer(result).is_some_and(is_texel)
                    && is_integer(second)
                    && second.lanes() >= texel_coordinates(image)
                    && is_integer_scalar(self.ty(2))
            }
            (Op::QuerySize | Op::QuerySizeLod, Type::Image(image)) => {
                let lanes =
                    image.plane_size() - u32::from(image.dim == Dim::DimCube) + u32::from(image.arrayed);
                let has_level = self.op == Op::QuerySize || has_levels(image) && is_integer_scalar(second);
                is_integer(result) && result.lanes() == lanes && has_level
            }
            (Op::QueryLevels, Type::Image(image)) => is_integer_scalar(result) && has_levels(image),
            (Op::QuerySamples, Type::Image(image)) => is_integer_scalar(result) && image.multisampled,
            (Op::QueryLod, Type::SampledImage(_)) => {
                let fits =
                    |image| has_levels(image) && is_float(second) && second.lanes() >= image.plane_size();
                is_float(result) && result.lanes() == 2 && types.as_image(first).is_some_and(fits)
            }
            (Op::TexelsResident, _) => result == TypeId::BOOL && is_integer_scalar(first),
            (_, handle) => types.as_image(first).is_some_and(|image| self.access(image, handle)),
        }
    }

    fn is_texel(&self, image: ImageType, texel: TypeId) -> bool {
        let is_open = image.sampled_type == TypeId::VOID;
        is_float(texel) && (is_open || image.sampled_type.is_float())
            || is_integer(texel) && (is_open || image.sampled_type.is_integer())
    }

    fn access(&self, image: ImageType, handle: Type) -> bool {
        let op = self.op;
        let access = match op {
            Op::Sample | Op::SampleCompare | Op::SampleProj | Op::SampleProjCompare => Access::ImplicitLod,
            Op::SparseSample | Op::SparseSampleCompare => Access::ImplicitLod,
            Op::SampleLod | Op::SampleCompareLod | Op::SampleProjLod => Access::ExplicitLod,
            Op::SampleProjCompareLod | Op::SparseSampleLod | Op::SparseSampleCompareLod => {
                Access::ExplicitLod
            }
            Op::Gather | Op::GatherCompare | Op::SparseGather | Op::SparseGatherCompare => Access::Gather,
            Op::Fetch | Op::SparseFetch => Access::Fetch,
            Op::ImageRead | Op::ImageWrite | Op::SparseRead => Access::Storage,
            _ => return false,
        };
        // The least count of an explicit level includes the mask and one operand.
        let fixed = usize::from(op.info().least_operands) - if access == Access::ExplicitLod { 2 } else { 0 };
        let has_third = match op {
            Op::Gather | Op::SparseGather => is_integer_scalar(self.ty(2)),
            _ => fixed == 2 || op == Op::ImageWrite || is_float_scalar(self.ty(2)),
        };
        let texel = self.texel_type();
        let lanes = if fixed == 3 && access != Access::Gather { 1 } else { 4 };
        has_third
            && self.is_texel(image, texel)
            && (access == Access::Storage || texel.lanes() == lanes)
            && self.has_coordinates(image, access, handle)
            && self.has_image_operands(image, access, fixed)
    }

    fn texel_type(&self) -> TypeId {
        match (self.op, self.ir.types.members(self.result)) {
            (Op::ImageWrite, _) if self.result == TypeId::VOID => self.ty(2),
            (Op::ImageWrite, _) => TypeId::VOID,
            (op, _) if op < Op::SparseSample => self.result,
            (_, [residency, texel]) if is_integer_scalar(residency.ty) => texel.ty,
            _ => TypeId::VOID,
        }
    }

    fn has_coordinates(&self, image: ImageType, access: Access, handle: Type) -> bool {
        let (coordinates, has_sampler) = (self.ty(1), matches!(handle, Type::SampledImage(_)));
        if matches!(access, Access::Fetch | Access::Storage) {
            return !has_sampler
                && is_integer(coordinates)
                && coordinates.lanes() >= texel_coordinates(image);
        }
        let projects = self.op.is_in(class::PROJECTIVE);
        let is_flat = matches!(image.dim, Dim::Dim2D | Dim::DimRect | Dim::DimCube);
        has_sampler
            && (has_levels(image) || image.dim == Dim::DimRect && !image.multisampled)
            && (access != Access::Gather || is_flat)
            && !(projects && (image.arrayed || image.dim == Dim::DimCube))
            && (is_float(coordinates) || self.ir.shader.stage == Stage::Kernel)
            && coordinates.lanes() >= image.plane_size() + u32::from(image.arrayed) + u32::from(projects)
    }

    fn has_image_operands(&self, image: ImageType, access: Access, first: usize) -> bool {
        let is_absent = self.operands.len() == first;
        let bits = if is_absent { Some(0) } else { self.literal(first) };
        let Some(mask) = bits.and_then(ImageOperands::from_bits) else { return false };
        let mut next = first + usize::from(!is_absent);
        for bit in mask.iter() {
            let Some(count) = self.taken_by(bit, image, access, next) else { return false };
            next += count;
        }
        let levels = ImageOperands::BIAS | ImageOperands::LOD | ImageOperands::GRAD;
        let fixed_offsets = ImageOperands::CONST_OFFSET | ImageOperands::CONST_OFFSETS;
        let offsets = fixed_offsets | ImageOperands::OFFSET | ImageOperands::OFFSETS;
        let count = |among: ImageOperands| (mask & among).bits().count_ones();
        next == self.operands.len()
            && (u32::from(access == Access::ExplicitLod)..=1).contains(&count(levels))
            && count(offsets) <= u32::from(image.dim != Dim::DimCube)
            && mask.contains(ImageOperands::SAMPLE) == image.multisampled
    }

    /// How many operands a bit of the mask takes, if those from `at` on are right for it.
    fn taken_by(&self, bit: ImageOperands, image: ImageType, access: Access, at: usize) -> Option<usize> {
        use Access::*;
        let ty = self.ty(at);
        let spans_plane = ty.lanes() == image.plane_size();
        // Scalarising builds every vector from its components.
        let is_constant = || self.ir.shader.phase == Phase::Scalar || self.is_constant(at);
        let is_right = match bit {
            ImageOperands::BIAS => matches!(access, ImplicitLod | Gather) && is_float_scalar(ty),
            ImageOperands::LOD if matches!(access, Fetch | Storage) => is_integer_scalar(ty),
            ImageOperands::LOD => access != ImplicitLod && is_float_scalar(ty),
            ImageOperands::GRAD => {
                let other = self.ty(at + 1);
                let are_right = is_float(ty) && spans_plane && is_float(other) && other.lanes() == ty.lanes();
                return (access == ExplicitLod && are_right).then_some(2);
            }
            ImageOperands::CONST_OFFSET => is_integer(ty) && spans_plane && is_constant(),
            ImageOperands::OFFSET => is_integer(ty) && spans_plane,
            ImageOperands::CONST_OFFSETS | ImageOperands::OFFSETS => {
                let is_offset = |part: TypeId| is_integer(part) && part.lanes() == 2;
                access == Gather
                    && self.ir.types.part_count(ty) == Some(4)
                    && self.ir.types.part(ty, 0).is_some_and(is_offset)
                    && (bit == ImageOperands::OFFSETS || is_constant())
            }
            ImageOperands::SAMPLE => is_integer_scalar(ty),
            ImageOperands::MIN_LOD => matches!(access, ImplicitLod | ExplicitLod) && is_float_scalar(ty),
            ImageOperands::MAKE_TEXEL_AVAILABLE | ImageOperands::MAKE_TEXEL_VISIBLE => self.is_scope(at),
            _ => return Some(0),
        };
        is_right.then_some(1)
    }
}
