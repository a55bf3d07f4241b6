//! Image instructions, turned into the environment's requests.

use shoal_components::{ImageType, InstId, Op, Operand, Scalar, Traits, TypeId, class, sign_extend};
use spirv::{Dim, ImageOperands};

use super::Stop;
use super::access::{Place, refuse_race};
use super::cell::{Cell, Doubt, gravest, gravest_in_bits};
use super::estimate::{Estimate, least_normal};
use super::interface::Leaf;
use super::machine::{Machine, Mask};
use super::program::Region;
use super::races::{Access, Conflict};
use crate::reference::environment::{
    Image, SampleKind, SampleRequest, Slot, TEXEL_SLOPE, TexelFormat, TexelPlace, Work, WrittenTexels,
    encode_channel,
};

/// Where in the bits of a handle a region is named.
enum Half {
    Image = 0,
    Sampler = 32,
}

/// No device takes texel offsets outside this range.
const OFFSETS: std::ops::Range<i32> = -32..32;

/// The positions of an instruction's optional operands.
#[derive(Clone, Copy, Default)]
struct Optional {
    lod: Option<usize>,
    bias: Option<usize>,
    gradients: Option<usize>,
    offset: Option<usize>,
    four_offsets: Option<usize>,
    sample: Option<usize>,
    min_lod: Option<usize>,
}

impl Optional {
    fn of(operands: &[Operand]) -> Self {
        let mut optional = Self::default();
        let Some(mask_position) = operands.iter().position(|operand| !operand.is_value()) else {
            return optional;
        };
        let mut next = mask_position + 1;
        for bit in ImageOperands::from_bits_truncate(operands[mask_position].payload) {
            let position = Some(next);
            match bit {
                ImageOperands::BIAS => optional.bias = position,
                ImageOperands::LOD => optional.lod = position,
                ImageOperands::GRAD => (optional.gradients, next) = (position, next + 1),
                ImageOperands::CONST_OFFSET | ImageOperands::OFFSET => optional.offset = position,
                ImageOperands::CONST_OFFSETS | ImageOperands::OFFSETS => optional.four_offsets = position,
                ImageOperands::SAMPLE => optional.sample = position,
                ImageOperands::MIN_LOD => optional.min_lod = position,
                ImageOperands::MAKE_TEXEL_AVAILABLE | ImageOperands::MAKE_TEXEL_VISIBLE => {}
                _ => continue,
            }
            next += 1;
        }
        optional
    }
}

/// One instruction's use of an image in one lane. Reading an operand adds to its doubt.
struct ImageUse<'a, 'b> {
    machine: &'a Machine<'a, 'b>,
    inst: InstId,
    /// Without any sparseness.
    op: Op,
    ty: ImageType,
    optional: Optional,
    lane: usize,
    doubt: Doubt,
}

const SPARSE_FORMS: [Op; 8] = [
    Op::Sample,
    Op::SampleLod,
    Op::SampleCompare,
    Op::SampleCompareLod,
    Op::Fetch,
    Op::Gather,
    Op::GatherCompare,
    Op::ImageRead,
];

impl Machine<'_, '_> {
    pub(super) fn use_image(&mut self, inst: InstId, mask: Mask) -> Result<(), Stop> {
        let (types, optional) = (self.ir.types, Optional::of(self.ir.operands(inst)));
        let form = self.ir.op(inst).0.checked_sub(Op::SparseSample.0);
        let sparse = form.and_then(|form| SPARSE_FORMS.get(usize::from(form)));
        let op = sparse.copied().unwrap_or(self.ir.op(inst));
        let handle = self.ir.argument(inst, 0);
        let image_type = types.as_image(self.ir.pointee(handle).unwrap_or(self.ir.ty(handle)));
        let result_type = self.ir.result_type(inst);
        let channel = types.members(result_type).last().map_or(result_type, |texel| texel.ty).component();
        self.each_lane(inst, mask, |machine, lane, out| {
            let handle = machine.single(inst, 0, lane);
            match op {
                Op::Image => out.push(handle),
                Op::TexelsResident => out.push(Cell::truth(handle.bits == 0).doubted(handle.doubt)),
                Op::SampledImage => {
                    let sampler = machine.single(inst, 1, lane);
                    let bits = handle.bits & 0xffff_ffff | sampler.bits >> 32 << 32;
                    out.push(Cell { bits, ..handle }.doubted(sampler.doubt));
                }
                _ => {
                    let ty = image_type.ok_or_else(|| Stop::invalid("an image operand is no image"))?;
                    let mut image_use =
                        ImageUse { machine, inst, op, ty, optional, lane, doubt: handle.doubt };
                    let texel = match op {
                        Op::Fetch | Op::ImageRead | Op::ImageWrite | Op::TexelPointer => {
                            let (place, doubt) = (image_use.texel_place(), image_use.doubt);
                            machine.access_texel(inst, (op, ty), (place, doubt), lane)?
                        }
                        Op::QuerySizeLod | Op::QuerySize | Op::QueryLevels | Op::QuerySamples => {
                            image_use.query()?
                        }
                        _ => image_use.sample(mask)?,
                    };
                    machine.expose(gravest(&texel));
                    out.extend(sparse.map(|_| Cell::exact(0)));
                    let wide = TypeId::scalar(channel.kind(), 32);
                    let is_texel = op != Op::TexelPointer && op != Op::ImageWrite;
                    out.extend(texel.map(|cell| if is_texel { cell.resized(wide, channel) } else { cell }));
                }
            }
            Ok(())
        })
    }

    fn image(&self, slot: Slot) -> Result<&Image, Stop> {
        let image = self.launch.images.get(&(slot.set, slot.binding));
        image.ok_or_else(|| Stop::indefinite(format!("no image is bound to {slot}")))
    }

    /// The start of a texel buffer's element, and its format.
    fn element_of(&self, slot: Slot, index: i32) -> Result<(Place, TexelFormat), Stop> {
        let format = self.launch.texel_buffers.get(&(slot.set, slot.binding));
        let format =
            *format.ok_or_else(|| Stop::indefinite(format!("no texel buffer is bound to {slot}")))?;
        let buffer = self.launch.buffers.get(&slot).copied();
        let region = Some(Region::Descriptor { slot, buffer, is_writable: true });
        let offset = (u64::from(index as u32) * 4 * format.channels as u64).min(u32::MAX.into());
        Ok((Place { region, offset, doubt: Doubt::None }, format))
    }

    fn access_texel(
        &mut self,
        inst: InstId,
        (op, ty): (Op, ImageType),
        (place, doubt): (TexelPlace, Doubt),
        lane: usize,
    ) -> Result<[Cell; 4], Stop> {
        if ty.sampled_type.bits() == 64 {
            return Err(Stop::unsupported("images with 64-bit channels"));
        }
        let is_buffer = ty.dim == Dim::DimBuffer;
        let element = is_buffer.then(|| self.element_of(place.image, place.coordinates[0])).transpose()?;
        let format = if let Some((_, format)) = element { format } else { self.image(place.image)?.format };
        let wide = TypeId::scalar(format.kind, 32);
        let leaf = |channel: usize| Leaf { offset: 4 * channel as u32, ty: wide };
        let mut texel = format.complete([0; 4]).map(Cell::word);
        match (op, element) {
            (Op::TexelPointer, _) => {
                let start = element.and_then(|(start, _)| Some((start.region?, start.offset)));
                let (region, offset) = start.unwrap_or((Region::Texel(place), 0));
                texel[0] = Cell::exact(u64::from(self.region_number(region)) << 32 | offset);
            }
            (Op::ImageWrite, _) if self.is_helper(lane) => {}
            (Op::ImageWrite, _) => {
                self.stray(lane, doubt, "the address of a store")?;
                let (given, given_type) =
                    (self.operand(inst, 2, lane), self.operand_type(inst, 2).component());
                texel[..format.channels].fill(Cell::exact(0).doubted(Doubt::Range));
                for (cell, given) in texel[..format.channels].iter_mut().zip(given) {
                    *cell = given.resized(given_type, wide);
                }
                if let Some((start, _)) = element {
                    (0..format.channels)
                        .try_for_each(|channel| self.store(start, leaf(channel), lane, texel[channel]))?;
                } else {
                    let changes = self.texels.insert(place, texel) != Some(texel);
                    self.record_texel(place, lane, Access::Store { changes })?;
                }
            }
            (_, Some((start, _))) => {
                for (channel, cell) in texel.iter_mut().enumerate().take(format.channels) {
                    *cell = self.load(start, leaf(channel), lane)?;
                }
            }
            (_, None) => {
                if op == Op::ImageRead {
                    self.record_texel(place, lane, Access::Load)?;
                }
                texel = self.read_texel(&place)?;
            }
        }
        Ok(texel.map(|cell| cell.doubted(doubt)))
    }

    pub(super) fn read_texel(&self, place: &TexelPlace) -> Result<[Cell; 4], Stop> {
        let image = self.image(place.image)?;
        let original = || image.read(place, &WrittenTexels::new()).map(Cell::word);
        Ok(self.texels.get(place).copied().unwrap_or_else(original))
    }

    pub(super) fn record_texel(&mut self, at: TexelPlace, lane: usize, by: Access) -> Result<Conflict, Stop> {
        if !self.arithmetic.scrutinises {
            return Ok(Conflict::None);
        }
        let now = self.moment_of(lane);
        refuse_race(self.texel_histories.entry(at).or_default().record(by, &now), "an image")
    }
}

/// A point on an image, as a request has it.
#[derive(Clone, Copy)]
struct Point {
    coordinates: [Estimate; 3],
    face: usize,
    /// What a projection divides by.
    divisor: Estimate,
}

/// For each face of a cube, the axes and signs that give `s` and `t`.
const FACE_AXES: [[(usize, f32); 2]; 6] = [
    [(2, -1.0), (1, -1.0)],
    [(2, 1.0), (1, -1.0)],
    [(0, 1.0), (2, 1.0)],
    [(0, 1.0), (2, -1.0)],
    [(0, 1.0), (1, -1.0)],
    [(0, -1.0), (1, -1.0)],
];

/// A direction as seen from a face: along `s`, along `t` and outwards.
fn on_face(direction: [Estimate; 4], face: usize) -> [Estimate; 3] {
    let [s, t] =
        FACE_AXES[face].map(|(axis, sign)| if sign < 0.0 { -direction[axis] } else { direction[axis] });
    [s, t, if face % 2 == 1 { -direction[face / 2] } else { direction[face / 2] }]
}

impl ImageUse<'_, '_> {
    fn slot(&self, half: Half) -> Slot {
        let bits = self.machine.single(self.inst, 0, self.lane).bits;
        let region = match self.op {
            Op::TexelPointer => self.machine.place(self.machine.ir.argument(self.inst, 0), self.lane).region,
            _ => Some(self.machine.region(bits >> half as u32 & 0xffff_ffff)),
        };
        match region {
            Some(Region::Descriptor { slot, .. }) => slot,
            _ => Slot { set: u32::MAX, ..Slot::default() },
        }
    }

    /// How many coordinates come before the layer.
    fn axes(&self) -> usize {
        self.ty.plane_size() as usize
    }

    /// The first `count` integers from the `skip`th on, and then zeros.
    fn integers(&mut self, position: Option<usize>, skip: usize, count: usize) -> [i32; 4] {
        let mut integers = [0; 4];
        let Some(position) = position else { return integers };
        let ty = self.machine.operand_type(self.inst, position);
        let bits = if ty.is_numeric() { ty.bits() } else { 32 };
        let cells = self.machine.operand(self.inst, position, self.lane);
        for (integer, cell) in integers.iter_mut().zip(cells.iter().skip(skip).take(count)) {
            (*integer, self.doubt) = (sign_extend(cell.bits, bits) as i32, self.doubt.max(cell.bit_doubt()));
        }
        integers
    }

    fn offsets(&mut self, position: Option<usize>, skip: usize, count: usize) -> [i32; 4] {
        let offsets = self.integers(position, skip, count);
        if !offsets.iter().all(|offset| OFFSETS.contains(offset)) {
            self.doubt = self.doubt.max(Doubt::Range);
        }
        offsets
    }

    /// The first `count` floats, and then zeros.
    fn floats(&mut self, position: Option<usize>, lane: usize, count: usize) -> [Estimate; 4] {
        let mut floats = [Estimate::single(0.0); 4];
        let Some(position) = position else { return floats };
        let ty = self.machine.operand_type(self.inst, position);
        let cells = self.machine.operand(self.inst, position, lane);
        for (float, &cell) in floats.iter_mut().zip(cells).take(count) {
            let given = Estimate { width: 32, ..Estimate::of(cell, ty) };
            let may_flush = given.value.abs() < least_normal(32);
            *float = if may_flush { given.widened(given.value.abs()) } else { given };
            let cell = if given.value.is_finite() { cell } else { cell.doubted(Doubt::Range) };
            self.doubt = self.doubt.max(cell.doubt);
        }
        floats
    }

    fn texel_place(&mut self) -> TexelPlace {
        let is_cube = self.ty.dim == Dim::DimCube;
        let axes = self.axes() - usize::from(is_cube);
        let (given, mut offset) =
            (self.integers(Some(1), 0, axes), self.offsets(self.optional.offset, 0, axes));
        let mut layer = self.integers(Some(1), axes, usize::from(self.ty.arrayed || is_cube))[0];
        if let (Dim::DimSubpassData, Work::Fragment(fragments)) = (self.ty.dim, &self.machine.launch.work) {
            let (invocation, view) =
                (self.machine.subgroup.first + self.lane, self.machine.launch.view_index);
            [offset[0], offset[1]] = fragments.pixel(invocation).map(|along| along as i32);
            layer = if view == 0 { fragments.layer(invocation) } else { view } as i32;
        }
        let sample = if self.op == Op::TexelPointer { Some(2) } else { self.optional.sample };
        TexelPlace {
            image: self.slot(Half::Image),
            coordinates: std::array::from_fn(|axis| given[axis].wrapping_add(offset[axis])),
            layer,
            level: self.integers(self.optional.lod, 0, 1)[0],
            sample: self.integers(sample, 0, usize::from(self.ty.multisampled))[0],
        }
    }

    fn query(&mut self) -> Result<[Cell; 4], Stop> {
        let slot = self.slot(Half::Image);
        if self.ty.dim == Dim::DimBuffer {
            let (start, format) = self.machine.element_of(slot, 0)?;
            return Ok([Cell::exact(self.machine.buffer_size(start) / (4 * format.channels as u64))
                .doubted(self.doubt); 4]);
        }
        let image = self.machine.image(slot)?;
        let level = self.integers((self.op == Op::QuerySizeLod).then_some(1), 0, 1)[0] as u32;
        let answer: [u32; 4] = std::array::from_fn(|axis| match self.op {
            Op::QueryLevels => image.levels,
            Op::QuerySamples => image.samples,
            _ if axis < image.shape.axes() => image.size_at(level)[axis],
            _ => image.layers,
        });
        let doubt =
            if level < image.levels { self.doubt } else { super::composites::outside_doubt(self.doubt) };
        Ok(answer.map(|word| Cell::word(word).doubted(doubt)))
    }

    fn point(&mut self, lane: usize) -> Point {
        let (axes, is_projective) = (self.axes(), self.op.is_in(class::PROJECTIVE));
        let given = self.floats(Some(1), lane, axes + usize::from(is_projective));
        let divisor = if is_projective { given[axes] } else { Estimate::single(1.0) };
        if self.ty.dim != Dim::DimCube {
            let along = |axis| if axis < axes { given[axis] / divisor } else { Estimate::single(0.0) };
            return Point { coordinates: std::array::from_fn(along), face: 0, divisor };
        }
        let size = |axis: usize| given[axis].value.abs();
        let major = (0..3).max_by(|&left, &right| size(left).total_cmp(&size(right))).unwrap_or(0);
        if (0..3).any(|axis| axis != major && given[axis].abs().overlaps(given[major].abs())) {
            self.doubt = self.doubt.max(Doubt::Rounding);
        }
        let face = 2 * major + usize::from(given[major].value < 0.0);
        let [s, t, outwards] = on_face(given, face);
        // Hardware adds 1 to both, which rounds them more coarsely.
        let within = |along: Estimate| {
            along / outwards * Estimate::single(0.5) + Estimate::single(1.5) - Estimate::single(1.0)
        };
        Point { coordinates: [within(s), within(t), Estimate::single(0.0)], face, divisor }
    }

    fn derivatives(&mut self, point: Point, mask: Mask) -> Option<[[Estimate; 3]; 2]> {
        if self.machine.ir.op(self.inst).is(Traits::DERIVATIVE) {
            self.doubt = self.doubt.max(self.machine.quad_doubt(mask, self.lane));
            let (corner, own) = (self.lane & !3, point.coordinates);
            let is_whole = mask >> corner & 15 == 15;
            let [origin, right, below] =
                [0, 1, 2].map(|step| if is_whole { self.point(corner + step).coordinates } else { own });
            return Some([right, below].map(|moved| std::array::from_fn(|axis| moved[axis] - origin[axis])));
        }
        let first = self.optional.gradients?;
        Some([first, first + 1].map(|position| {
            let gradient = self.floats(Some(position), self.lane, self.axes());
            if self.ty.dim != Dim::DimCube {
                return [gradient[0], gradient[1], gradient[2]];
            }
            let (at, change) =
                (on_face(self.floats(Some(1), self.lane, 3), point.face), on_face(gradient, point.face));
            let along = |axis: usize| {
                (change[axis] / at[2] - change[2] / at[2] * (at[axis] / at[2]).widened(1e-6))
                    * Estimate::single(0.5)
            };
            [along(0), along(1), Estimate::single(0.0)]
        }))
    }

    fn layer(&mut self, image: &Image) -> i32 {
        if !self.ty.arrayed || self.op == Op::QueryLod {
            return 0;
        }
        let given = self.floats(Some(1), self.lane, 4)[self.axes()];
        let layer = given.map(|layer| libm::roundeven(layer).clamp(0.0, f64::from(image.layers - 1)));
        if layer.error != 0.0 {
            self.doubt = self.doubt.max(Doubt::Rounding);
        }
        layer.value as i32
    }

    fn sample(&mut self, mask: Mask) -> Result<[Cell; 4], Stop> {
        let (op, optional, lane) = (self.op, self.optional, self.lane);
        let image = self.machine.image(self.slot(Half::Image))?;
        let compares = matches!(op, Op::SampleCompare | Op::SampleCompareLod | Op::GatherCompare)
            || matches!(op, Op::SampleProjCompare | Op::SampleProjCompareLod);
        let point = self.point(lane);
        let derivatives = self.derivatives(point, mask);
        let reference = compares.then(|| self.floats(Some(2), lane, 1)[0] / point.divisor);
        let [lod, min_lod] = [optional.lod.or(optional.bias), optional.min_lod]
            .map(|position| self.floats(position, lane, 1)[0]);
        let mut error = 0.0;
        let mut settle = |estimate: Estimate| {
            error += estimate.error + estimate.value * 0.0;
            estimate.value as f32
        };
        let mut request = SampleRequest {
            image: self.slot(Half::Image),
            sampler: self.slot(Half::Sampler),
            kind: match op {
                Op::Gather => SampleKind::Gather(self.integers(Some(2), 0, 1)[0] as u32),
                Op::GatherCompare => SampleKind::Gather(0),
                Op::QueryLod => SampleKind::QueryLod,
                _ => SampleKind::Filter,
            },
            coordinates: point.coordinates.map(&mut settle),
            face: point.face as u32,
            layer: self.layer(image),
            derivatives: derivatives.map(|both| both.map(|along| along.map(&mut settle))),
            lod: settle(lod),
            min_lod: settle(min_lod),
            offset: [0; 3],
            reference: reference.map(&mut settle),
        };
        let kind = if op == Op::QueryLod { Scalar::Float } else { image.format.kind };
        let mut texel_at = |image_use: &mut Self, offsets, skip, count| {
            let offset = image_use.offsets(offsets, skip, count);
            request.offset = [offset[0], offset[1], offset[2]];
            (image.filter)(image, &request)
                .map(|channel| channel_cell(kind, channel, error * TEXEL_SLOPE + image.filter_error))
        };
        let texel = match optional.four_offsets {
            None => texel_at(self, optional.offset, 0, 3),
            offsets => [0, 2, 4, 6].map(|skip| texel_at(self, offsets, skip, 2)[3]),
        };
        let doubt = self.doubt.max(gravest_in_bits(self.machine.operand(self.inst, 0, lane)));
        Ok(texel.map(|cell| cell.doubted(doubt)))
    }
}

fn channel_cell(kind: Scalar, channel: f64, error: f64) -> Cell {
    let cell = Cell::word(encode_channel(kind, channel));
    let is_sure = || encode_channel(kind, channel - error) == encode_channel(kind, channel + error);
    match kind {
        _ if error == 0.0 => cell,
        _ if !error.is_finite() => cell.doubted(Doubt::Range),
        // No channel lies outside 0 to 1.
        Scalar::Float => cell.with_error((error + f64::from(f32::EPSILON)).min(1.0)),
        _ if is_sure() => cell,
        _ => cell.doubted(Doubt::Rounding),
    }
}
