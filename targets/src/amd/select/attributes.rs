//! Fetches vertex attributes.

use arrayvec::ArrayVec;
use shoal_components::pipeline_state::VertexAttribute;
use shoal_systems::reference::environment::{AttributeFormat, Encoding};

use super::abi::{root, sgpr};
use super::*;

const MAX_LOCATIONS: u32 = 64;
/// The keys of a vertex shader's derived arguments, each with a binding added.
const BUFFER_KEYS: u32 = 2;
const DIVIDED_INDEX_KEYS: u32 = BUFFER_KEYS + root::MAX_VERTEX_BUFFERS;

/// A fetch of an attribute's channels, which shrinks to those that are read.
#[derive(Clone, Copy)]
pub(super) struct Fetched {
    location: u32,
    first_channel: u32,
    inst: InstId,
    channels_read: u32,
}

impl Selector<'_, '_, '_> {
    pub(super) fn element_index(&mut self, per_instance: bool) -> Operand {
        self.derived_argument(per_instance.into(), |this| {
            let base = this.scalar_argument(
                if per_instance { sgpr::VERTEX_BASE_INSTANCE } else { sgpr::VERTEX_BASE_VERTEX },
                1,
            );
            let number = this.vector_argument(per_instance.into());
            this.valu(v_add_u32, &[base, number])
        })
    }

    fn attribute_index(&mut self, attribute: VertexAttribute) -> Operand {
        let divisor = self.ir.job.state.divisors.get(&attribute.binding).filter(|_| attribute.per_instance);
        let Some(&divisor) = divisor else { return self.element_index(attribute.per_instance) };
        self.derived_argument(DIVIDED_INDEX_KEYS + attribute.binding, |this| {
            let base = this.scalar_argument(sgpr::VERTEX_BASE_INSTANCE, 1);
            if divisor == 0 {
                return this.vector(base);
            }
            let instance = this.vector_argument(1);
            let steps = this.quotient(instance, divisor);
            this.valu(v_add_u32, &[base, steps])
        })
    }

    /// Exact for every dividend, by a reciprocal of 33 bits whose top one is added separately.
    fn quotient(&mut self, dividend: Operand, divisor: u32) -> Operand {
        if divisor.is_power_of_two() {
            return self.valu(v_lshrrev_b32, &[literal(divisor.ilog2()), dividend]);
        }
        let reciprocal = (1u128 << (33 + divisor.ilog2())).div_ceil(divisor.into());
        let low = self.valu(v_mul_hi_u32, &[dividend, literal(reciprocal as u32)]);
        let rest = self.valu(v_sub_u32, &[dividend, low]);
        let half = self.valu(v_lshrrev_b32, &[literal(1), rest]);
        let mean = self.valu(v_add_u32, &[half, low]);
        self.valu(v_lshrrev_b32, &[literal(divisor.ilog2()), mean])
    }

    pub(super) fn attribute(&mut self, location: u32, component: u32, ty: TypeId) -> Selected<Operand> {
        if location >= MAX_LOCATIONS {
            return Err(Failure::unsupported(format!("more than {MAX_LOCATIONS} vertex attributes")));
        }
        let channels: Selected<ArrayVec<Operand, 2>> =
            (component..component + words(ty)).map(|channel| self.channel(location, channel, ty)).collect();
        let channels = channels?;
        Ok(match channels[..] {
            [wide] if ty == TypeId::F16 => self.valu(v_cvt_f16_f32, &[wide]),
            [only] => only,
            _ => self.join(&channels),
        })
    }

    /// The attribute that feeds a location, and how many of its 32-bit channels come before that location's.
    fn find_attribute(&self, location: u32, ty: TypeId) -> Option<(VertexAttribute, u32)> {
        let Some(attributes) = &self.ir.job.state.vertex_attributes else {
            let format = match ty.kind() {
                _ if ty.bits() == 64 => 107,
                Scalar::Float => 109,
                Scalar::Signed => 108,
                _ => 107,
            };
            return Some((
                VertexAttribute { location, binding: 0, offset: 16 * location, format, per_instance: false },
                0,
            ));
        };
        let at = |location| attributes.iter().copied().find(|attribute| attribute.location == location);
        at(location)
            .map(|own| (own, 0))
            .or_else(|| Some((at(location.checked_sub(1)?).filter(|_| ty.bits() == 64)?, 4)))
    }

    fn channel(&mut self, location: u32, channel: u32, ty: TypeId) -> Selected<Operand> {
        let missing = if channel != 3 || ty.bits() == 64 {
            literal(0)
        } else if ty.is_float() {
            float(1.0)
        } else {
            literal(1)
        };
        let Some((attribute, before)) = self.find_attribute(location, ty) else { return Ok(missing) };
        let format = AttributeFormat::from_vulkan(attribute.format)
            .filter(|_| attribute.binding < root::MAX_VERTEX_BUFFERS);
        let format = format.ok_or_else(|| {
            Failure::unsupported(format!(
                "the vertex format {} in binding {}",
                attribute.format, attribute.binding
            ))
        })?;
        let (width, mut count) =
            (format.widths[0], format.widths.iter().filter(|&&width| width != 0).count() as u32);
        let mut channel = if format.reversed && channel < 3 { 2 - channel } else { channel + before };
        if channel >= count * (1 + width / 64) {
            return Ok(missing);
        }
        // The hardware has no 64-bit channels, and no three of 8 or 16 bits.
        let mut first_channel = 0;
        if width == 64 || count == 3 && matches!(width, 8 | 16) {
            (first_channel, channel, count) = (channel, 0, 1);
        }
        let is_same =
            |known: &Fetched| (known.location, known.first_channel) == (attribute.location, first_channel);
        let position = self.attributes.iter().position(is_same).unwrap_or_else(|| {
            let data_format = match (width, count) {
                (8, _) => [1, 3, 0, 10][count as usize - 1],
                (16, _) => [2, 5, 0, 12][count as usize - 1],
                (10, _) => 9,
                (11, _) => 6,
                _ => [4, 11, 13, 14][count as usize - 1],
            };
            let number_format = match format.encoding {
                _ if width == 64 => Encoding::Unsigned as u32,
                Encoding::Float => 7,
                other => other as u32,
            };
            let offset = attribute.offset.wrapping_add(first_channel * width.min(32) / 8);
            let inst = self.fetch(attribute, offset, number_format << 4 | data_format);
            self.attributes.push(Fetched {
                location: attribute.location,
                first_channel,
                inst,
                channels_read: 0,
            });
            self.attributes.len() - 1
        });
        let fetched = &mut self.attributes[position];
        fetched.channels_read = fetched.channels_read.max(channel + 1);
        Ok(machine::bare(self.ir.operand(fetched.inst, 0)).part(channel, 1))
    }

    fn fetch(&mut self, attribute: VertexAttribute, offset: u32, format: u32) -> InstId {
        if !self.interface.vertex_attributes.contains(&attribute) {
            self.interface.vertex_attributes.push(attribute);
        }
        let index = self.attribute_index(attribute);
        let descriptor = self.derived_argument(BUFFER_KEYS + attribute.binding, |this| {
            this.root_words(root::VERTEX_BUFFERS + 16 * attribute.binding, 4)
        });
        self.in_prologue(|this| {
            let beyond = offset & !field::BUFFER_OFFSET;
            let base = if beyond == 0 { word(0) } else { this.scalar_register(literal(beyond)) };
            let immediate = format << field::BUFFER_FORMAT_SHIFT | field::BUFFER_IDXEN | (offset - beyond);
            let result = this.fresh(file::LANE, 4).written();
            let fetch = this.put(tbuffer_load_format_xyzw, immediate, &[result, index, descriptor, base]);
            this.ir.operation[fetch].flags = Flags::READ_ONLY;
            fetch
        })
    }

    pub(super) fn trim_attribute_fetches(&mut self) {
        for &Fetched { inst, channels_read, .. } in &self.attributes {
            self.ir.operation[inst].op = nth_after(tbuffer_load_format_x, channels_read - 1);
            self.ir.operands_mut(inst)[0].width = channels_read as u8;
            let result = self.ir.argument(inst, 0);
            self.ir.typed[result].0 = TypeId::registers(file::LANE, channels_read);
        }
    }
}
