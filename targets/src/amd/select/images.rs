//! Image handles and operands, and the instructions that need no sampler.

use arrayvec::ArrayVec;
use spirv::Dim;

use super::atomics::atomic_variant;
use super::descriptors::Handle;
use super::launch::pixel_input;
use super::*;
use crate::selection::images::{Descriptor, OptionalOperands};

pub(super) type Address = ArrayVec<Operand, 16>;

/// An image, and what an instruction's optional operands say.
pub(super) struct Request<'b> {
    pub image: Handle,
    pub sampler: Option<Handle>,
    pub ty: ImageType,
    pub coordinates: &'b [Operand],
    pub bias: Option<Operand>,
    pub level: Option<Operand>,
    pub gradients: Option<[&'b [Operand]; 2]>,
    /// One offset, or four for a gather.
    pub offsets: &'b [Operand],
    pub sample: Option<Operand>,
    pub least_level: Option<Operand>,
    /// `IMAGE_GLC`, `IMAGE_DA` and `IMAGE_TFE`, as they apply.
    pub flags: u32,
}

impl Request<'_> {
    /// How many coordinates lie ahead of the layer.
    pub fn dimensions(&self) -> usize {
        match self.ty.dim {
            Dim::Dim1D | Dim::DimBuffer => 1,
            Dim::Dim3D | Dim::DimCube => 3,
            _ => 2,
        }
    }
}

impl<'b> Selector<'_, '_, 'b> {
    pub(super) fn image(&mut self, inst: InstId, op: Op) -> Selected<Located<'b>> {
        if op == Op::TexelsResident {
            let code = self.source(inst, 0);
            return Ok(Located::at(self.compare_words(Op::IEq, code, literal(0))));
        }
        if op <= Op::AtomicFMax {
            return self.image_atomic(inst, op).map(Located::at);
        }
        let request = self.request(inst, op)?;
        let parts = match op {
            Op::Fetch | Op::ImageRead | Op::SparseFetch | Op::SparseRead => {
                self.read_texel(inst, &request)?
            }
            Op::ImageWrite => {
                let texel = self.components(self.ir.argument(inst, 2))?;
                return self.write_texel(&request, texel).map(Located::at);
            }
            Op::QuerySize | Op::QuerySizeLod | Op::QueryLevels | Op::QuerySamples => {
                self.query(inst, op, &request)?
            }
            _ => self.sample(inst, op, &request)?,
        };
        Ok(if self.ir.result_type(inst).is_scalar() {
            Located::at(parts[0])
        } else {
            Located { parts, ..Located::default() }
        })
    }

    /// The 32-bit components of a scalar, a vector or an array of vectors.
    pub(super) fn components(&mut self, value: ValueId) -> Selected<&'b [Operand]> {
        let ty = self.ir.ty(value);
        if ty.is_numeric() && ty.bits() != 32 {
            return Err(Failure::unsupported(format!("{}-bit image operands", ty.bits())));
        }
        let located = self.locate(value);
        Ok(if ty.is_scalar() { self.bump.alloc_slice_copy(&[located.operand]) } else { located.parts })
    }

    /// The descriptor behind an image or a sampler, and its variable's attributes.
    fn trace_handle(&mut self, value: ValueId, wants_sampler: bool) -> Selected<(Handle, Attributes)> {
        let Descriptor { variable, indices } = Descriptor::trace(self.ir, value, wants_sampler)?;
        let (mut index, mut is_divergent) = (literal(0), false);
        for (own, length) in indices {
            let inner = self.zero_extended(own).operand;
            let inner = if inner.width == 2 { self.split(inner)[0] } else { inner };
            index = if index == literal(0) {
                inner
            } else {
                self.widening_multiply_add(index, literal(length), [inner, literal(0)])[0]
            };
            is_divergent |= self.is_divergent(own);
        }
        Ok((self.handle(variable, index, is_divergent)?, self.ir.variable_decorations(variable).attributes))
    }

    fn plain_request(
        &mut self,
        image: ValueId,
        ty: Option<ImageType>,
        coordinates: Option<ValueId>,
    ) -> Selected<Request<'b>> {
        let ty = ty.filter(|ty| !ty.sampled_type.is_numeric() || ty.sampled_type.bits() == 32);
        let ty = ty.ok_or_else(|| Failure::unsupported("images whose components are not 32 bits wide"))?;
        let (image, attributes) = self.trace_handle(image, false)?;
        let coherent = if attributes.intersects(Attributes::COHERENT | Attributes::VOLATILE) {
            field::IMAGE_GLC
        } else {
            0
        };
        Ok(Request {
            image,
            sampler: None,
            ty,
            coordinates: coordinates.map_or(Ok(&[][..]), |value| self.components(value))?,
            bias: None,
            level: None,
            gradients: None,
            offsets: &[],
            sample: None,
            least_level: None,
            flags: coherent
                | if ty.arrayed || matches!(ty.dim, Dim::DimCube | Dim::DimSubpassData) {
                    field::IMAGE_DA
                } else {
                    0
                },
        })
    }

    fn request(&mut self, inst: InstId, op: Op) -> Selected<Request<'b>> {
        let (image, operands) =
            (self.ir.argument(inst, 0), &*self.bump.alloc_slice_copy(self.ir.operands(inst)));
        let image_type = self.ir.ty(image);
        let mut request = self.plain_request(
            image,
            self.ir.types.as_image(image_type),
            operands.get(1).map(|operand| operand.value()),
        )?;
        if matches!(self.ir.types.get(image_type), Type::SampledImage(_)) && request.ty.dim != Dim::DimBuffer
        {
            request.sampler = Some(self.trace_handle(image, true)?.0);
        }
        if op.is_in(class::SPARSE) {
            request.flags |= field::IMAGE_TFE;
        }
        let optional = OptionalOperands::of(self.ir, inst)?;
        let scalars = [optional.bias, optional.level, optional.sample, optional.least_level];
        let fields = [&mut request.bias, &mut request.level, &mut request.sample, &mut request.least_level];
        for (field, value) in fields.into_iter().zip(scalars) {
            *field = value.map(|value| self.components(value)).transpose()?.map(|parts| parts[0]);
        }
        if let Some([along_x, along_y]) = optional.gradients {
            request.gradients = Some([self.components(along_x)?, self.components(along_y)?]);
        }
        request.offsets = optional.offsets.map_or(Ok(&[][..]), |offsets| self.components(offsets))?;
        if optional.is_coherent {
            request.flags |= field::IMAGE_GLC;
        }
        Ok(request)
    }

    /// The components of an instruction's texel that are read, as a mask.
    pub(super) fn components_read(&self, inst: InstId) -> u32 {
        let (ir, result) = (&*self.ir, self.ir.result(inst));
        let ty = ir.types.members(ir.ty(result)).last().map_or(ir.ty(result), |texel| texel.ty);
        let (mut mask, mut readers) = (0, 0);
        // The scalariser puts the extracts right behind.
        for reader in
            std::iter::successors(ir.links[inst].next.get(), |&inst| ir.links[inst].next.get()).take(8)
        {
            if ir.op(reader) == Op::Extract && ir.argument(reader, 0) == result && ty.is_vector() {
                let is_code = ty != ir.ty(result) && ir.operands(reader).len() == 2;
                mask |= if is_code {
                    0
                } else {
                    1 << ir.operands(reader).last().map_or(0, |lane| lane.payload % 4)
                };
                readers += 1;
            }
        }
        if readers == ir.uses[result].0 { mask.max(1) } else { (1 << ty.lanes()) - 1 }
    }

    /// The registers that an instruction returns `count` components in, and its residency code if asked.
    pub(super) fn texel_registers(&mut self, request: &Request, count: u32) -> Operand {
        if request.flags & field::IMAGE_TFE == 0 {
            return self.fresh(file::LANE, count).written();
        }
        // A texel that is not resident is not written.
        modified(self.gather(file::LANE, &[literal(0); 5][..count as usize + 1]))
    }

    /// A result as SPIR-V orders it: the residency code, if any, and then four components.
    pub(super) fn spread(&self, request: &Request, registers: Operand, mask: u32) -> &'b [Operand] {
        let component = |lane: u32| {
            if mask >> lane & 1 == 1 {
                registers.part((mask & ((1 << lane) - 1)).count_ones(), 1)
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
        self.bump.alloc_slice_copy(&parts[usize::from(request.flags & field::IMAGE_TFE == 0)..])
    }

    /// Integer coordinates, and whether they end with a level.
    fn texel_address(&mut self, request: &Request) -> Selected<(Operand, bool)> {
        let count = request.dimensions() + usize::from(request.ty.arrayed && request.ty.dim != Dim::DimCube);
        let coordinates =
            request.coordinates.get(..count).ok_or_else(|| Failure::invalid("too few image coordinates"))?;
        let mut address: Address = coordinates.iter().copied().collect();
        let mut offsets: Address = request.offsets.iter().copied().take(3).collect();
        if request.ty.dim == Dim::DimSubpassData {
            if self.ir.shader.stage != Stage::Fragment {
                return Err(Failure::invalid("an input attachment outside a fragment shader"));
            }
            offsets = (0..2).map(|axis| self.pixel_argument(pixel_input::POSITION + axis)).collect();
            offsets.iter_mut().for_each(|axis| *axis = self.valu(v_cvt_i32_f32, &[*axis]));
            address.truncate(2);
            address.push(self.attachment_layer());
        }
        for (coordinate, offset) in address.iter_mut().zip(offsets).filter(|pair| pair.1 != literal(0)) {
            *coordinate = if *coordinate == literal(0) {
                offset
            } else {
                self.either(s_add_u32, v_add_u32, *coordinate, offset)
            };
        }
        if request.ty.dim == Dim::Dim1D {
            address.insert(1, literal(0));
        }
        let level = request.level.filter(|&level| level != literal(0) && !request.ty.multisampled);
        address.extend(request.sample.filter(|_| request.ty.multisampled).or(level));
        Ok((self.gather(file::LANE, &address), level.is_some()))
    }

    fn buffer_flags(request: &Request) -> u32 {
        let flag = |image: u32, buffer: u32| if request.flags & image != 0 { buffer } else { 0 };
        field::BUFFER_IDXEN
            | flag(field::IMAGE_GLC, field::BUFFER_GLC)
            | flag(field::IMAGE_TFE, field::BUFFER_TFE)
    }

    fn read_texel(&mut self, inst: InstId, request: &Request) -> Selected<&'b [Operand]> {
        let ((address, has_level), mut mask) = (self.texel_address(request)?, self.components_read(inst));
        if request.ty.dim == Dim::DimBuffer {
            mask = (2 << mask.ilog2()) - 1;
        }
        let flags = match self.ir.op(inst) {
            _ if self.ir.flags(inst).contains(Flags::VOLATILE) => Flags::VOLATILE,
            Op::Fetch | Op::SparseFetch => Flags::READ_ONLY,
            _ => Flags::empty(),
        };
        let texel = self.with_uniform([request.image], |this, [image]| {
            let texel = this.texel_registers(request, mask.count_ones());
            let load = if request.ty.dim == Dim::DimBuffer {
                let descriptor = this.descriptor(image, 0, 4);
                this.put(
                    nth_after(buffer_load_format_x, mask.ilog2()),
                    Self::buffer_flags(request),
                    &[texel, address, descriptor, word(0)],
                )
            } else {
                let (descriptor, immediate) = (
                    this.descriptor(image, 0, 8),
                    request.flags | field::IMAGE_UNORM | mask << field::IMAGE_DMASK_SHIFT,
                );
                this.put(
                    if has_level { image_load_mip } else { image_load },
                    immediate,
                    &[texel, address, descriptor],
                )
            };
            this.ir.operation[load].flags = flags;
            Ok(machine::bare(texel))
        })?;
        Ok(self.spread(request, texel, mask))
    }

    fn write_texel(&mut self, request: &Request, texel: &[Operand]) -> Selected<Operand> {
        self.release_helpers();
        let ((address, has_level), data) = (self.texel_address(request)?, self.gather(file::LANE, texel));
        self.with_uniform([request.image], |this, [image]| {
            Ok(if request.ty.dim == Dim::DimBuffer {
                let (op, descriptor) =
                    (nth_after(buffer_store_format_x, texel.len() as u32 - 1), this.descriptor(image, 0, 4));
                this.put_effect(op, Self::buffer_flags(request), &[data, address, descriptor, word(0)])
            } else {
                let immediate =
                    request.flags | field::IMAGE_UNORM | ((1 << texel.len()) - 1) << field::IMAGE_DMASK_SHIFT;
                let descriptor = this.descriptor(image, 0, 8);
                this.put_effect(
                    if has_level { image_store_mip } else { image_store },
                    immediate,
                    &[data, address, descriptor],
                )
            })
        })
    }

    fn image_atomic(&mut self, inst: InstId, op: Op) -> Selected<Operand> {
        let pointer = self
            .ir
            .produced_by(self.ir.argument(inst, 0), Op::TexelPointer)
            .ok_or_else(|| self.unsupported(inst))?;
        let image = self.ir.argument(pointer, 0);
        let ty =
            self.ir.types.as_pointer(self.ir.ty(image)).and_then(|pointer| self.ir.types.as_image(pointer.1));
        let mut request = self.plain_request(image, ty, Some(self.ir.argument(pointer, 1)))?;
        request.sample = Some(self.components(self.ir.argument(pointer, 2))?[0]);
        request.flags |= field::IMAGE_GLC;
        let orders = self.constant_argument(inst, 2).is_none_or(|semantics| semantics & 0x1e != 0);
        self.put(fence, orders.into(), &[]);
        let (op, values): (Op, ArrayVec<Operand, 2>) = match op {
            Op::AtomicIncrement => (Op::AtomicAdd, [literal(1)].into_iter().collect()),
            Op::AtomicDecrement => (Op::AtomicSub, [literal(1)].into_iter().collect()),
            Op::AtomicCompareExchange => (op, [self.source(inst, 4), self.source(inst, 5)].into()),
            _ => {
                (op, (3..self.ir.operands(inst).len()).map(|position| self.source(inst, position)).collect())
            }
        };
        let result = match op {
            Op::AtomicLoad => self.read_texel(inst, &request)?[0],
            Op::AtomicStore => self.write_texel(&request, &values)?,
            Op::AtomicFAdd | Op::AtomicFMin | Op::AtomicFMax => {
                self.float_atomic(op, values[0], |this, data| {
                    this.modify_texel(
                        &request,
                        atomic_variant(Op::AtomicCompareExchange, 1)?,
                        &this.split(data),
                        true,
                    )
                })?
            }
            _ => self.modify_texel(
                &request,
                atomic_variant(op, 1)?,
                &values,
                self.ir.uses[self.ir.result(inst)].0 > 0,
            )?,
        };
        self.put(fence, orders.into(), &[]);
        if orders {
            self.put(buffer_wbinvl1_vol, 0, &[]);
        }
        Ok(result)
    }

    fn modify_texel(
        &mut self,
        request: &Request,
        variant: u32,
        values: &[Operand],
        returns: bool,
    ) -> Selected<Operand> {
        self.release_helpers();
        let ((address, _), data) = (self.texel_address(request)?, self.gather(file::LANE, values));
        self.with_uniform([request.image], |this, [image]| {
            let data = if returns { modified(this.own_copy(file::LANE, data)) } else { data };
            if request.ty.dim == Dim::DimBuffer {
                let (descriptor, reads) =
                    (this.descriptor(image, 0, 4), if returns { field::BUFFER_GLC } else { 0 });
                this.put_effect(
                    buffer_atomic,
                    variant | field::BUFFER_IDXEN | reads,
                    &[data, address, descriptor, word(0)],
                );
            } else {
                let flags = request.flags & field::IMAGE_DA
                    | field::IMAGE_UNORM
                    | if returns { field::IMAGE_GLC } else { 0 };
                let (descriptor, mask) = (this.descriptor(image, 0, 8), (1 << values.len()) - 1);
                this.put_effect(
                    image_atomic,
                    variant | flags | mask << field::IMAGE_DMASK_SHIFT,
                    &[data, address, descriptor],
                );
            }
            Ok(machine::bare(data).part(0, 1))
        })
    }

    fn query(&mut self, inst: InstId, op: Op, request: &Request) -> Selected<&'b [Operand]> {
        if self.ir.result_type(inst).bits() != 32 {
            return Err(self.unsupported(inst));
        }
        let (dim, arrayed) = (request.ty.dim, request.ty.arrayed);
        let is_in_descriptor = op == Op::QuerySamples || dim == Dim::DimBuffer;
        let mask: u32 = match op {
            Op::QueryLevels => 0b1000,
            _ => {
                (if dim == Dim::Dim1D { 0b1 } else { 0b11 })
                    | if arrayed || dim == Dim::Dim3D { 0b100 } else { 0 }
            }
        };
        let level = self.vector(request.coordinates.first().copied().unwrap_or(literal(0)));
        let answer = self.with_uniform([request.image], |this, [image]| {
            if is_in_descriptor {
                let word = this.descriptor(image, if dim == Dim::DimBuffer { 8 } else { 12 }, 1);
                return Ok(if request.image.is_divergent { this.vector(word) } else { word });
            }
            let (sizes, descriptor) =
                (this.fresh(file::LANE, mask.count_ones()), this.descriptor(image, 0, 8));
            let immediate = request.flags & field::IMAGE_DA | mask << field::IMAGE_DMASK_SHIFT;
            let load = this.put(image_get_resinfo, immediate, &[sizes.written(), level, descriptor]);
            this.ir.operation[load].flags = Flags::READ_ONLY;
            Ok(sizes)
        })?;
        let parts = self.bump.alloc_slice_fill_with(answer.width.into(), |lane| answer.part(lane as u32, 1));
        if op == Op::QuerySamples {
            let exponent = self.field(answer, 16, 4, false).operand;
            parts[0] = self.either(s_lshl_b32, v_lshlrev_b32, literal(1), exponent);
        } else if let ([_, _, faces], Dim::DimCube) = (&mut *parts, dim) {
            *faces = self.valu(v_mul_hi_u32, &[*faces, literal(u32::MAX / 6 + 1)]);
        }
        Ok(parts)
    }
}
