//! Image handles and operands, and the instructions that need no sampler.

use arrayvec::ArrayVec;
use shoal_components::{
    Attributes, Failure, Flags, ImageType, InstId, Op, Operand, Stage, Type, TypeId, ValueId, class,
};
use spirv::Dim;

use super::atomics::{atomic_row, float_atomic, invalidate_caches};
use super::conditions::compare_words;
use super::descriptors::{Bindings, Resource, descriptor, with_uniform};
use super::halves::can_narrow_texel;
use super::integers::{Sign, field};
use super::sampling::sample;
use crate::amd::builder::{Builder, Located, bare};
use crate::amd::chips::Generation;
use crate::amd::isa::field;
use crate::amd::isa::opcodes::*;
use crate::amd::isa::operands::{OFF, VECTOR, literal, modified, word};
use crate::amd::stages::pixel::{Pixel, pixel_input};
use crate::selection::Selected;
use crate::selection::images::{OptionalOperands, Wanted};

pub type Address = ArrayVec<Operand, 16>;

/// An image, and what an instruction's optional operands say.
pub struct Request<'b> {
    pub image: Resource,
    pub sampler: Option<Resource>,
    pub ty: ImageType,
    pub coordinates: &'b [Operand],
    pub bias: Option<Operand>,
    pub level: Option<Operand>,
    pub gradients: Option<[&'b [Operand]; 2]>,
    /// One offset, or four for a gather.
    pub offsets: &'b [Operand],
    pub sample: Option<Operand>,
    pub least_level: Option<Operand>,
    /// `IMAGE_GLC`, `IMAGE_DIM`, `IMAGE_TFE` and `IMAGE_D16`, as they apply.
    pub flags: u32,
}

impl Request<'_> {
    /// For an instruction without a sampler, to which a cube is an array of faces.
    fn texel_flags(&self) -> u32 {
        let flags = self.flags | field::IMAGE_UNORM;
        if self.ty.dim == Dim::DimCube { flags & !field::IMAGE_DIM | 5 } else { flags }
    }

    fn components_per_register(&self) -> u32 {
        1 + u32::from(self.flags & field::IMAGE_D16 != 0)
    }

    /// How many coordinates lie ahead of the layer.
    pub fn dimensions(&self) -> usize {
        match self.ty.dim {
            Dim::Dim1D | Dim::DimBuffer => 1,
            Dim::Dim3D | Dim::DimCube => 3,
            _ => 2,
        }
    }
}

/// What image instructions draw on.
pub struct Images<'s> {
    pub bindings: &'s Bindings,
    /// For input attachments.
    pub pixel: &'s mut Pixel,
}

impl<'b> Images<'_> {
    pub fn image(&mut self, b: &mut Builder<'b, '_>, inst: InstId, op: Op) -> Selected<Located<'b>> {
        if op == Op::TexelsResident {
            let code = b.source(inst, 0);
            return Ok(Located::at(compare_words(b, Op::IEq, code, literal(0))));
        }
        if op.is_in(class::ATOMIC) {
            return self.image_atomic(b, inst, op).map(Located::at);
        }
        let request = self.request(b, inst, op)?;
        let parts = match op {
            Op::Fetch | Op::ImageRead | Op::SparseFetch | Op::SparseRead => {
                self.read_texel(b, inst, &request)?
            }
            Op::ImageWrite => {
                let texel = components(b, b.ir.argument(inst, 2))?;
                return self.write_texel(b, &request, texel).map(Located::at);
            }
            Op::QuerySize | Op::QuerySizeLod | Op::QueryLevels | Op::QuerySamples => {
                query(b, inst, op, &request)?
            }
            _ => sample(b, inst, op, &request)?,
        };
        Ok(if b.ir.result_type(inst).is_scalar() {
            Located::at(parts[0])
        } else {
            Located { parts, ..Located::default() }
        })
    }

    fn plain_request(
        &mut self,
        b: &mut Builder<'b, '_>,
        image: ValueId,
        ty: Option<ImageType>,
        coordinates: Option<ValueId>,
    ) -> Selected<Request<'b>> {
        let ty = ty.filter(|ty| !ty.sampled_type.is_numeric() || ty.sampled_type.bits() == 32);
        let ty = ty.ok_or_else(|| Failure::unsupported("images whose components are not 32 bits wide"))?;
        let (image, attributes) = self.bindings.trace_handle(b, image, Wanted::Image)?;
        let coherent = if attributes.intersects(Attributes::COHERENT | Attributes::VOLATILE) {
            field::IMAGE_GLC
        } else {
            0
        };
        Ok(Request {
            image,
            sampler: None,
            ty,
            coordinates: coordinates.map_or(Ok(&[][..]), |value| components(b, value))?,
            bias: None,
            level: None,
            gradients: None,
            offsets: &[],
            sample: None,
            least_level: None,
            flags: coherent
                | match (ty.dim, ty.arrayed || ty.dim == Dim::DimSubpassData) {
                    (Dim::Dim3D, _) => 2,
                    (Dim::DimCube, _) => 3,
                    (Dim::Dim1D, is_array) => 4 * u32::from(is_array),
                    (_, is_array) if ty.multisampled => 6 + u32::from(is_array),
                    (_, is_array) => 1 + 4 * u32::from(is_array),
                },
        })
    }

    fn request(&mut self, b: &mut Builder<'b, '_>, inst: InstId, op: Op) -> Selected<Request<'b>> {
        let (image, operands) = (b.ir.argument(inst, 0), &*b.bump.alloc_slice_copy(b.ir.operands(inst)));
        let image_type = b.ir.ty(image);
        let mut request = self.plain_request(
            b,
            image,
            b.ir.types.as_image(image_type),
            operands.get(1).map(|operand| operand.value()),
        )?;
        if matches!(b.ir.types.get(image_type), Type::SampledImage(_)) && request.ty.dim != Dim::DimBuffer {
            request.sampler = Some(self.bindings.trace_handle(b, image, Wanted::Sampler)?.0);
        }
        if op.is_in(class::SPARSE) {
            request.flags |= field::IMAGE_TFE;
        }
        if can_narrow_texel(op) && b.ir.result_type(inst).component() == TypeId::F16 {
            request.flags |= field::IMAGE_D16;
        }
        let optional = OptionalOperands::of(b.ir, inst)?;
        let scalars = [optional.bias, optional.level, optional.sample, optional.least_level];
        let fields = [&mut request.bias, &mut request.level, &mut request.sample, &mut request.least_level];
        for (field, value) in fields.into_iter().zip(scalars) {
            *field = value.map(|value| components(b, value)).transpose()?.map(|parts| parts[0]);
        }
        if let Some([along_x, along_y]) = optional.gradients {
            request.gradients = Some([components(b, along_x)?, components(b, along_y)?]);
        }
        request.offsets = optional.offsets.map_or(Ok(&[][..]), |offsets| components(b, offsets))?;
        if optional.is_coherent {
            request.flags |= field::IMAGE_GLC;
        }
        Ok(request)
    }

    /// Integer coordinates, and whether they end with a level.
    fn texel_address(&mut self, b: &mut Builder<'b, '_>, request: &Request) -> Selected<(Address, bool)> {
        let count = request.dimensions() + usize::from(request.ty.arrayed && request.ty.dim != Dim::DimCube);
        let coordinates =
            request.coordinates.get(..count).ok_or_else(|| Failure::invalid("too few image coordinates"))?;
        let mut address: Address = coordinates.iter().copied().collect();
        let mut offsets: Address = request.offsets.iter().copied().take(3).collect();
        if request.ty.dim == Dim::DimSubpassData {
            if b.ir.shader.stage != Stage::Fragment {
                return Err(Failure::invalid("an input attachment outside a fragment shader"));
            }
            offsets = (0..2).map(|axis| self.pixel.pixel_argument(b, pixel_input::POSITION + axis)).collect();
            offsets.iter_mut().for_each(|axis| *axis = b.valu(v_cvt_i32_f32, &[*axis]));
            address.truncate(2);
            address.push(self.pixel.attachment_layer(b));
        }
        for (coordinate, offset) in address.iter_mut().zip(offsets).filter(|pair| pair.1 != literal(0)) {
            *coordinate = if *coordinate == literal(0) {
                offset
            } else {
                b.either(s_add_u32, v_add_u32, *coordinate, offset)
            };
        }
        if request.ty.dim == Dim::Dim1D && !b.wave.is_since(Generation::Rdna2) {
            address.insert(1, literal(0));
        }
        let level = request.level.filter(|&level| level != literal(0) && !request.ty.multisampled);
        address.extend(request.sample.filter(|_| request.ty.multisampled).or(level));
        Ok((place_address(b, &address), level.is_some()))
    }

    fn read_texel(
        &mut self,
        b: &mut Builder<'b, '_>,
        inst: InstId,
        request: &Request,
    ) -> Selected<&'b [Operand]> {
        let ((address, has_level), mut mask) = (self.texel_address(b, request)?, components_read(b, inst));
        if request.ty.dim == Dim::DimBuffer {
            mask = (2 << mask.ilog2()) - 1;
        }
        let flags = match b.ir.op(inst) {
            _ if b.ir.flags(inst).contains(Flags::VOLATILE) => Flags::VOLATILE,
            Op::Fetch | Op::SparseFetch => Flags::READ_ONLY,
            _ => Flags::empty(),
        };
        let texel = with_uniform(b, [request.image], |b, [image]| {
            let texel = texel_registers(b, request, mask.count_ones());
            let load = if request.ty.dim == Dim::DimBuffer {
                let descriptor = descriptor(b, image, 0, 4);
                b.put(
                    FORMAT_LOADS[mask.ilog2() as usize],
                    buffer_flags(request),
                    &[texel, address[0], descriptor, word(0)],
                )
            } else {
                let (descriptor, immediate) =
                    (descriptor(b, image, 0, 8), request.texel_flags() | mask << field::IMAGE_DMASK_SHIFT);
                b.put(
                    if has_level { image_load_mip } else { image_load },
                    immediate,
                    &image_operands(texel, &address, [descriptor, OFF]),
                )
            };
            b.ir.operation[load].flags = flags;
            Ok(bare(texel))
        })?;
        Ok(spread(b, request, texel, mask))
    }

    fn write_texel(
        &mut self,
        b: &mut Builder<'b, '_>,
        request: &Request,
        texel: &[Operand],
    ) -> Selected<Operand> {
        b.release_helpers();
        let ((address, has_level), data) = (self.texel_address(b, request)?, b.gather(VECTOR, texel));
        with_uniform(b, [request.image], |b, [image]| {
            Ok(if request.ty.dim == Dim::DimBuffer {
                let (op, descriptor) = (FORMAT_STORES[texel.len() - 1], descriptor(b, image, 0, 4));
                b.put_effect(op, buffer_flags(request), &[data, address[0], descriptor, word(0)])
            } else {
                let immediate = request.texel_flags() | ((1 << texel.len()) - 1) << field::IMAGE_DMASK_SHIFT;
                let descriptor = descriptor(b, image, 0, 8);
                b.put_effect(
                    if has_level { image_store_mip } else { image_store },
                    immediate,
                    &image_operands(data, &address, [descriptor, OFF]),
                )
            })
        })
    }

    fn image_atomic(&mut self, b: &mut Builder<'b, '_>, inst: InstId, op: Op) -> Selected<Operand> {
        let pointer =
            b.ir.produced_by(b.ir.argument(inst, 0), Op::TexelPointer).ok_or_else(|| b.unsupported(inst))?;
        let image = b.ir.argument(pointer, 0);
        let ty = b.ir.types.as_pointer(b.ir.ty(image)).and_then(|pointer| b.ir.types.as_image(pointer.1));
        let mut request = self.plain_request(b, image, ty, Some(b.ir.argument(pointer, 1)))?;
        request.sample = Some(components(b, b.ir.argument(pointer, 2))?[0]);
        request.flags |= field::IMAGE_GLC;
        let orders = b.constant_argument(inst, 2).is_none_or(|semantics| semantics & 0x1e != 0);
        b.put(fence, orders.into(), &[]);
        let (op, values): (Op, ArrayVec<Operand, 2>) = match op {
            Op::AtomicIncrement => (Op::AtomicAdd, [literal(1)].into_iter().collect()),
            Op::AtomicDecrement => (Op::AtomicSub, [literal(1)].into_iter().collect()),
            Op::AtomicCompareExchange => (op, [b.source(inst, 4), b.source(inst, 5)].into()),
            _ => (op, (3..b.ir.operands(inst).len()).map(|position| b.source(inst, position)).collect()),
        };
        let result = match op {
            Op::AtomicLoad => self.read_texel(b, inst, &request)?[0],
            Op::AtomicStore => self.write_texel(b, &request, &values)?,
            Op::AtomicFAdd | Op::AtomicFMin | Op::AtomicFMax => float_atomic(b, op, values[0], |b, data| {
                self.modify_texel(b, &request, Op::AtomicCompareExchange, &b.split(data), 1)
            })?,
            _ => self.modify_texel(b, &request, op, &values, b.ir.uses[b.ir.result(inst)].0)?,
        };
        b.put(fence, orders.into(), &[]);
        if orders {
            invalidate_caches(b);
        }
        Ok(result)
    }

    fn modify_texel(
        &mut self,
        b: &mut Builder<'b, '_>,
        request: &Request,
        op: Op,
        values: &[Operand],
        readers: u32,
    ) -> Selected<Operand> {
        let returns = readers > 0;
        b.release_helpers();
        let ((address, _), data) = (self.texel_address(b, request)?, b.gather(VECTOR, values));
        with_uniform(b, [request.image], |b, [image]| {
            let data = if returns { modified(b.own_copy(VECTOR, data)) } else { data };
            if request.ty.dim == Dim::DimBuffer {
                let (descriptor, reads) =
                    (descriptor(b, image, 0, 4), if returns { field::BUFFER_GLC } else { 0 });
                b.put_effect(
                    atomic_row([BUFFER_ATOMICS; 2], op, 1)?,
                    field::BUFFER_IDXEN | reads,
                    &[data, address[0], descriptor, word(0)],
                );
            } else {
                let flags =
                    request.texel_flags() & !field::IMAGE_GLC | if returns { field::IMAGE_GLC } else { 0 };
                let (descriptor, mask) = (descriptor(b, image, 0, 8), (1 << values.len()) - 1);
                b.put_effect(
                    atomic_row([IMAGE_ATOMICS; 2], op, 1)?,
                    flags | mask << field::IMAGE_DMASK_SHIFT,
                    &image_operands(data, &address, [descriptor, OFF]),
                );
            }
            Ok(bare(data).part(0, 1))
        })
    }
}

/// The 32-bit components of a scalar, a vector or an array of vectors.
pub fn components<'b>(b: &mut Builder<'b, '_>, value: ValueId) -> Selected<&'b [Operand]> {
    let ty = b.ir.ty(value);
    if ty.is_numeric() && ty.bits() != 32 {
        return Err(Failure::unsupported(format!("{}-bit image operands", ty.bits())));
    }
    let located = b.locate(value);
    Ok(if ty.is_scalar() { b.bump.alloc_slice_copy(&[located.operand]) } else { located.parts })
}

/// The components of an instruction's texel that are read, as a mask.
pub fn components_read(b: &Builder, inst: InstId) -> u32 {
    let (ir, result) = (&*b.ir, b.ir.result(inst));
    let ty = ir.types.members(ir.ty(result)).last().map_or(ir.ty(result), |texel| texel.ty);
    let (mut mask, mut readers) = (0, 0);
    // The scalariser puts the extracts right behind.
    for reader in std::iter::successors(ir.links[inst].next.get(), |&inst| ir.links[inst].next.get()).take(8)
    {
        if ir.op(reader) == Op::Extract && ir.argument(reader, 0) == result && ty.is_vector() {
            let is_code = ty != ir.ty(result) && ir.operands(reader).len() == 2;
            mask |=
                if is_code { 0 } else { 1 << ir.operands(reader).last().map_or(0, |lane| lane.payload % 4) };
            readers += 1;
        }
    }
    let mask: u32 = if readers == ir.uses[result].0 { mask.max(1) } else { (1 << ty.lanes()) - 1 };
    // Without gaps, each 16-bit component stays in the half that its number says.
    if ty.bits() == 16 { (2 << mask.ilog2()) - 1 } else { mask }
}

/// The registers that an instruction returns `count` components in, and its residency code if asked.
pub fn texel_registers(b: &mut Builder, request: &Request, count: u32) -> Operand {
    if request.flags & field::IMAGE_TFE == 0 {
        return b.fresh(VECTOR, count.div_ceil(request.components_per_register())).written();
    }
    // A texel that is not resident is not written.
    modified(b.gather(VECTOR, &[literal(0); 5][..count as usize + 1]))
}

/// A result as SPIR-V orders it: the residency code, if any, and then four components.
pub fn spread<'b>(b: &Builder<'b, '_>, request: &Request, registers: Operand, mask: u32) -> &'b [Operand] {
    let component = |lane: u32| {
        if mask >> lane & 1 == 1 {
            registers.part((mask & ((1 << lane) - 1)).count_ones() / request.components_per_register(), 1)
        } else {
            literal(0)
        }
    };
    let parts = [
        registers.part(u32::from(registers.width) - 1, 1),
        component(0),
        component(1),
        component(2),
        component(3),
    ];
    b.bump.alloc_slice_copy(&parts[usize::from(request.flags & field::IMAGE_TFE == 0)..])
}

fn buffer_flags(request: &Request) -> u32 {
    let flag = |image: u32, buffer: u32| if request.flags & image != 0 { buffer } else { 0 };
    field::BUFFER_IDXEN
        | flag(field::IMAGE_GLC, field::BUFFER_GLC)
        | flag(field::IMAGE_TFE, field::BUFFER_TFE)
}

fn query<'b>(b: &mut Builder<'b, '_>, inst: InstId, op: Op, request: &Request) -> Selected<&'b [Operand]> {
    if b.ir.result_type(inst).bits() != 32 {
        return Err(b.unsupported(inst));
    }
    let (dim, arrayed) = (request.ty.dim, request.ty.arrayed);
    if dim == Dim::Dim2D
        && !arrayed
        && matches!(op, Op::QuerySize | Op::QuerySizeLod)
        && !request.image.is_divergent
    {
        return Ok(b.bump.alloc_slice_copy(&flat_size(b, request)));
    }
    let is_in_descriptor = op == Op::QuerySamples || dim == Dim::DimBuffer;
    let mask: u32 = match op {
        Op::QueryLevels => 0b1000,
        _ if dim == Dim::Dim1D && arrayed && b.wave.is_since(Generation::Rdna2) => 0b11,
        _ => {
            (if dim == Dim::Dim1D { 0b1 } else { 0b11 })
                | if arrayed || dim == Dim::Dim3D { 0b100 } else { 0 }
        }
    };
    let level = b.vector(request.coordinates.first().copied().unwrap_or(literal(0)));
    let answer = with_uniform(b, [request.image], |b, [image]| {
        if is_in_descriptor {
            let word = descriptor(b, image, if dim == Dim::DimBuffer { 8 } else { 12 }, 1);
            return Ok(if request.image.is_divergent { b.vector(word) } else { word });
        }
        let (sizes, descriptor) = (b.fresh(VECTOR, mask.count_ones()), descriptor(b, image, 0, 8));
        let immediate = request.flags & field::IMAGE_DIM | mask << field::IMAGE_DMASK_SHIFT;
        let load = b.put(image_get_resinfo, immediate, &[sizes.written(), level, descriptor]);
        b.ir.operation[load].flags = Flags::READ_ONLY;
        Ok(sizes)
    })?;
    let parts = b.bump.alloc_slice_fill_with(answer.width.into(), |lane| answer.part(lane as u32, 1));
    if op == Op::QuerySamples {
        let exponent = field(b, answer, 16, 4, Sign::Unsigned).operand;
        parts[0] = b.either(s_lshl_b32, v_lshlrev_b32, literal(1), exponent);
    } else if let ([_, _, faces], Dim::DimCube) = (&mut *parts, dim) {
        *faces = b.valu(v_mul_hi_u32, &[*faces, literal(u32::MAX / 6 + 1)]);
    }
    Ok(parts)
}

/// A descriptor has the width and height of its image's first level, each less one. The scalar unit has them
/// hundreds of cycles sooner than the texture unit.
fn flat_size(b: &mut Builder, request: &Request) -> [Operand; 2] {
    let index = b.scalar(request.image.index);
    let words = descriptor(b, Resource { index, ..request.image }, 0, 8);
    let bits = |b: &mut Builder, word, offset, count| {
        field(b, words.part(word, 1), offset, count, Sign::Unsigned).operand
    };
    let last_column = match b.wave.is_since(Generation::Rdna2) {
        true => {
            let parts = [bits(b, 2, 0, 12), bits(b, 1, 30, 2)];
            b.salu(s_lshl2_add_u32, &parts)
        }
        false => bits(b, 2, 0, 14),
    };
    let (last_row, mut level) = (bits(b, 2, 14, 14), bits(b, 3, 12, 4));
    if let Some(&asked) = request.coordinates.first().filter(|&&asked| asked != literal(0)) {
        level = b.either(s_add_u32, v_add_u32, level, asked);
    }
    // A null descriptor is all zeros, and has no texels.
    let least = b.salu(s_min_u32, &[words.part(3, 1), literal(1)]);
    [last_column, last_row].map(|last| {
        let whole = b.salu(s_add_u32, &[last, least]);
        let halved = b.either(s_lshr_b32, v_lshrrev_b32, whole, level);
        b.either(s_max_u32, v_max_u32, halved, least)
    })
}

/// The address in as many pieces as the chip takes.
pub fn place_address(b: &mut Builder, address: &[Operand]) -> Address {
    let (single, rest) = address.split_at(address.len().min(b.wave.chip.scattered_addresses) - 1);
    let mut pieces: Address = single.iter().map(|&part| b.vector(part)).collect();
    pieces.push(if let ([only], [_, ..]) = (rest, single) { b.vector(*only) } else { b.shared_tuple(rest) });
    pieces
}

pub fn image_operands(data: Operand, address: &[Operand], [image, sampler]: [Operand; 2]) -> Address {
    let mut operands: Address = [data, address[0], image].into_iter().collect();
    if sampler != OFF || address.len() > 1 {
        operands.extend([sampler].into_iter().chain(address[1..].iter().copied()));
    }
    operands
}
