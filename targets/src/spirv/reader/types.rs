//! Type declarations.

use shoal_components::{
    Attributes, Decorations, Failure, Flags, ImageType, Length, Member, Op, Scalar, StorageClass, Type,
    TypeId, ValueId, sign_extend,
};
use spirv::{Capability, Decoration, Op as Spv};

use super::Reader;
use super::access::access_flags;
use super::decorations::apply_note;
use super::ids::{Id, Meaning};
use super::operands::Ids;
use crate::spirv::grammar::Form;
use crate::spirv::legalize::ILL_FORMED_TYPE;
use crate::spirv::words::Raw;

/// The most levels of arrays and structs in one type.
pub const MAX_TYPE_DEPTH: u32 = 255;

pub fn storage_class(number: u32) -> Result<StorageClass, Failure> {
    StorageClass::from_u32(number).ok_or_else(|| Failure::unsupported(format!("storage class {number}")))
}

fn require(holds: bool, cause: &str) -> Result<(), Failure> {
    if holds { Ok(()) } else { Err(Failure::invalid(cause)) }
}

impl<'r> Reader<'r, '_> {
    pub(super) fn read_type(&mut self, raw: Raw<'r>, form: &Form) -> Result<(), Failure> {
        let ([id], rest) = raw.split()?;
        let modelled = match form.opcode {
            Spv::TypeVoid => Some(TypeId::VOID),
            Spv::TypeBool => Some(TypeId::BOOL),
            Spv::TypeInt | Spv::TypeFloat => scalar_type(raw)?,
            Spv::TypeVector | Spv::TypeMatrix => match self.vector_or_matrix_type(raw) {
                // HLSL has `float1x2` and `int3x3`, and gets away with them where they are dead.
                Err(_) if self.ir.shader.awaits_legalizing && !self.past_grammar => {
                    Some(self.opaque_type(raw, form, ILL_FORMED_TYPE)?)
                }
                shape => shape?,
            },
            Spv::TypeImage => Some(self.image_type(raw)?),
            Spv::TypeSampler => Some(self.ir.types.intern(Type::Sampler)),
            Spv::TypeSampledImage => {
                let image = self.ty(raw.exactly::<2>()?[1])?;
                require(matches!(self.ir.types.get(image), Type::Image(_)), "a sampled image of no image")?;
                Some(self.ir.types.intern(Type::SampledImage(image)))
            }
            Spv::TypeArray | Spv::TypeRuntimeArray => Some(self.array_type(raw)?),
            Spv::TypeStruct => Some(self.struct_type(id, rest)?),
            Spv::TypePointer => Some(self.pointer_type(raw)?),
            Spv::TypeUntypedPointerKHR if !self.reads_whole_module => Some(self.untyped_pointer_type(raw)?),
            Spv::TypeCooperativeMatrixKHR if self.ir.target.has_matrices => self.matrix_type(raw)?,
            Spv::TypeRayQueryKHR => self.ir.target.ray_query.map(|state| state(self.ir.types)),
            Spv::TypeForwardPointer => return self.declare_forward_pointer(raw),
            Spv::TypeFunction => {
                let ([_, returned], parameters) = raw.split()?;
                self.ty(returned)?;
                parameters.iter().try_for_each(|&parameter| self.part_type(parameter).map(drop))?;
                return self.define(id, Meaning::FunctionType, raw.at as u32);
            }

            _ if !form.has_result || self.id(id).meaning == Meaning::ForwardPointer => {
                return Err(self.unknown(raw.name()));
            }
            _ => None,
        };
        let ty = modelled.map_or_else(|| self.opaque_type(raw, form, form.opcode), Ok)?;
        if self.ir.types.extent(ty).depth > MAX_TYPE_DEPTH {
            return Err(Failure::unsupported(format!("types nest deeper than {MAX_TYPE_DEPTH} levels")));
        }
        self.ir.types.set_source_id(ty, id);
        self.define(id, Meaning::Type, ty.0)
    }

    fn opaque_type(&mut self, raw: Raw<'r>, form: &Form, opcode: Spv) -> Result<TypeId, Failure> {
        self.has_opaque_types = true;
        let operands = self.decode(raw, &raw.words[1..], form.operands, Ids::Anything)?;
        let inst = self.ir.emit_run(Op::OpaquePure, raw.opcode, Some(TypeId::VOID), operands);
        Ok(self.ir.types.add(Type::Opaque { opcode: opcode as u16, declaration: self.ir.result(inst) }))
    }

    pub(super) fn is_opaque(&self, ty: TypeId) -> bool {
        matches!(self.ir.types.get(ty), Type::Opaque { .. })
    }

    fn vector_or_matrix_type(&mut self, raw: Raw) -> Result<Option<TypeId>, Failure> {
        let [_, part, count] = raw.exactly()?;
        let part = self.ty(part)?;
        if self.is_opaque(part) || raw.is(Spv::TypeVector) && part.is_scalar() && [8, 16].contains(&count) {
            return Ok(None);
        }
        let is_short = (2..=TypeId::MAX_LANES).contains(&count);
        if !is_short && self.preamble.declares(Capability::LongVectorEXT) {
            return Err(self.unknown(format!("vectors of {count} components")));
        }
        require(is_short, "a vector or matrix must have 2 to 4 parts")?;
        if raw.is(Spv::TypeVector) {
            require(part.is_scalar(), "a vector's components must be scalars")?;
            return Ok(Some(part.with_lanes(count)));
        }
        require(part.is_vector() && part.is_float(), "a matrix's columns must be float vectors")?;
        Ok(Some(part.with_columns(count)))
    }

    fn image_type(&mut self, raw: Raw) -> Result<TypeId, Failure> {
        let ([_, sampled_type, dim, depth, arrayed, multisampled, sampled, format], access) = raw.split()?;
        let sampled_type = self.ty(sampled_type)?;
        let is_number = sampled_type.is_scalar() && !sampled_type.is_bool();
        require(is_number || sampled_type == TypeId::VOID, "an image's sampled type must be a number")?;
        let dim = spirv::Dim::from_u32(dim).ok_or_else(|| Failure::invalid("an unknown image dimension"))?;
        let in_range = depth <= 2 && arrayed <= 1 && multisampled <= 1 && sampled <= 2;
        let is_format = spirv::ImageFormat::from_u32(format).is_some();
        require(in_range && is_format && matches!(access, [] | [0..=2]), "an image operand is out of range")?;
        Ok(self.ir.types.intern(Type::Image(ImageType {
            sampled_type,
            dim,
            depth: depth as u8,
            sampled: sampled as u8,
            format: format as u8,
            access: access.first().map(|&access| access as u8),
            arrayed: arrayed == 1,
            multisampled: multisampled == 1,
        })))
    }

    fn array_type(&mut self, raw: Raw) -> Result<TypeId, Failure> {
        let ([id, element], _) = raw.split()?;
        let length = if raw.is(Spv::TypeArray) {
            self.array_length(self.value(raw.exactly::<3>()?[2])?)?
        } else {
            raw.exactly::<2>().map(|_| Length::Runtime)?
        };
        let (element, stride) =
            (self.part_type(element)?, self.preamble.number(id, Decoration::ArrayStride)?);
        let array = Type::Array { element, length, stride };
        // A stride that an id gives is no part of the type.
        let array = if self.preamble.declares(Capability::DescriptorHeapEXT) {
            self.ir.types.add(array)
        } else {
            self.ir.types.intern(array)
        };
        self.set_inner_access(array, self.inner_access(element));
        Ok(array)
    }

    fn array_length(&self, length: ValueId) -> Result<Length, Failure> {
        let ty = self.ir.ty(length);
        require(ty.is_scalar() && ty.is_integer(), "an array's length must be an integer")?;
        if self.reads_whole_module && self.ir.produced_by(length, Op::Specialized).is_some() {
            return Ok(Length::Specialized(length));
        }
        // Drivers take an array that specialisation leaves empty, as long as nothing touches it.
        let least = u64::from(self.has_frozen_constants);
        let bits = self.ir.as_constant(length).map_or(0, |bits| bits.max(least));
        let is_negative = ty.kind() == Scalar::Signed && sign_extend(bits, ty.bits()) < 0;
        require(bits != 0 && !is_negative, "an array's length must be a constant of at least 1")?;
        u32::try_from(bits).map(Length::Fixed).map_err(|_| Failure::unsupported("an array of 2^32 elements"))
    }

    fn struct_type(&mut self, id: u32, member_ids: &[u32]) -> Result<TypeId, Failure> {
        let members = self.bump.alloc_slice_fill_copy(member_ids.len(), Member::default());
        let mut own = Decorations::default();
        for note in self.preamble.notes(id) {
            let decorations = match note.member.map(|member| members.get_mut(member as usize)) {
                None => &mut own,
                Some(Some(member)) => &mut member.decorations,
                Some(None) => {
                    return Err(Failure::invalid("a decoration names a member that the struct lacks"));
                }
            };
            apply_note(decorations, note)?;
        }
        let mut inner = Flags::empty();
        for (member, &type_id) in members.iter_mut().zip(member_ids) {
            member.ty = self.part_type(type_id)?;
            inner |= access_flags(member.decorations.attributes) | self.inner_access(member.ty);
            self.has_invariant |= member.decorations.attributes.contains(Attributes::INVARIANT);
        }
        // Transform feedback gives offsets only to the members that it captures, so they are no layout.
        if self.preamble.declares(Capability::TransformFeedback)
            && members.iter().any(|member| member.decorations.offset.is_none())
        {
            members.iter_mut().for_each(|member| member.decorations.offset = None);
        }
        let ty = self.ir.types.add_struct(members.iter().copied(), own.attributes);
        self.set_inner_access(ty, inner);
        Ok(ty)
    }

    fn declare_forward_pointer(&mut self, raw: Raw) -> Result<(), Failure> {
        let [id, class] = raw.exactly()?;
        let class = storage_class(class)?;
        // glslang declares some twice.
        if matches!(self.id(id).meaning, Meaning::ForwardPointer | Meaning::Type) {
            return Ok(());
        }
        let ty = self.ir.types.add(Type::Pointer { class, pointee: TypeId::VOID, stride: None });
        self.define(id, Meaning::ForwardPointer, ty.0)
    }

    fn pointer_type(&mut self, raw: Raw) -> Result<TypeId, Failure> {
        let [id, class, pointee] = raw.exactly()?;
        let class = storage_class(class)?;
        let pointee = self.ty(pointee).or_else(|_| self.part_type(pointee))?;
        let pointer =
            Type::Pointer { class, pointee, stride: self.preamble.number(id, Decoration::ArrayStride)? };
        let Id { meaning: Meaning::ForwardPointer, payload, .. } = self.id(id) else {
            return Ok(self.ir.types.intern(pointer));
        };
        let is_aggregate = matches!(self.ir.types.get(pointee), Type::Struct { .. } | Type::Array { .. });
        require(is_aggregate, "a forward pointer must point to a struct")?;
        self.ids[id as usize] = Id::UNDEFINED;
        self.ir.types.complete_pointer(TypeId(payload), pointer);
        Ok(TypeId(payload))
    }
}

/// `None` for a float with another encoding than IEEE 754's.
fn scalar_type(raw: Raw) -> Result<Option<TypeId>, Failure> {
    let (kind, bits) = match (raw.is(Spv::TypeInt), raw.words) {
        (true, &[_, bits @ (8 | 16 | 32 | 64), 0]) => (Scalar::Unsigned, bits),
        (true, &[_, bits @ (8 | 16 | 32 | 64), 1]) => (Scalar::Signed, bits),
        (false, &[_, bits @ (16 | 32 | 64)]) => (Scalar::Float, bits),
        (false, &[_, _, _]) => return Ok(None),
        _ => return Err(Failure::invalid(format!("{} has a wrong width or signedness", raw.name()))),
    };
    Ok(Some(TypeId::scalar(kind, bits)))
}
