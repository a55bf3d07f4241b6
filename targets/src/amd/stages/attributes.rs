//! Fetches vertex attributes.

use arrayvec::ArrayVec;
use shoal_components::pipeline_state::VertexAttribute;
use shoal_components::{Failure, Flags, InstId, Operand, Scalar, TypeId};
use shoal_systems::reference::environment::{AttributeFormat, Encoding};

use crate::amd::abi::{Interface, root};
use crate::amd::builder::{Argument, Builder, bare, words};
use crate::amd::chips::Generation;
use crate::amd::isa::field;
use crate::amd::isa::opcodes::*;
use crate::amd::isa::operands::{VECTOR, float, literal, word};
use crate::selection::Selected;

const MAX_LOCATIONS: u32 = 64;

/// What an attribute's element advances with.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rate {
    Vertex,
    Instance,
}

#[derive(Default)]
pub struct VertexInputs {
    fetches: std::vec::Vec<Fetched>,
    used: std::vec::Vec<VertexAttribute>,
}

/// A fetch of an attribute's channels, which shrinks to those that are read.
#[derive(Clone, Copy)]
struct Fetched {
    location: u32,
    first_channel: u32,
    inst: InstId,
    channels_read: u32,
}

impl VertexInputs {
    pub fn attribute(
        &mut self,
        b: &mut Builder,
        location: u32,
        component: u32,
        ty: TypeId,
    ) -> Selected<Operand> {
        if location >= MAX_LOCATIONS {
            return Err(Failure::unsupported(format!("more than {MAX_LOCATIONS} vertex attributes")));
        }
        let channels: Selected<ArrayVec<Operand, 2>> = (component..component + words(ty))
            .map(|channel| self.channel(b, location, channel, ty))
            .collect();
        let channels = channels?;
        Ok(match channels[..] {
            [wide] if ty == TypeId::F16 => b.valu(v_cvt_f16_f32, &[wide]),
            [only] => only,
            _ => b.join(&channels),
        })
    }

    fn channel(&mut self, b: &mut Builder, location: u32, channel: u32, ty: TypeId) -> Selected<Operand> {
        let missing = if channel != 3 || ty.bits() == 64 {
            literal(0)
        } else if ty.is_float() {
            float(1.0)
        } else {
            literal(1)
        };
        let Some((attribute, before)) = find_attribute(b, location, ty) else { return Ok(missing) };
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
        // The hardware has no 64-bit channels, and no three of 8 or 16 bits. RDNA also wants a typed
        // fetch aligned to its whole size, and Vulkan only promises that of one channel.
        let mut first_channel = 0;
        if width == 64 || matches!(width, 8 | 16) && (count == 3 || b.wave.is_since(Generation::Rdna2)) {
            (first_channel, channel, count) = (channel, 0, 1);
        }
        let is_same =
            |known: &Fetched| (known.location, known.first_channel) == (attribute.location, first_channel);
        let position = self.fetches.iter().position(is_same).unwrap_or_else(|| {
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
            let inst = self.fetch(
                b,
                attribute,
                offset,
                match b.wave.chip.generation {
                    Generation::Vega => Some(number_format << 4 | data_format),
                    _ if width >= 32 => None,
                    generation => Some(first_unified_format(generation, data_format) + number_format.min(6)),
                },
            );
            self.fetches.push(Fetched {
                location: attribute.location,
                first_channel,
                inst,
                channels_read: 0,
            });
            self.fetches.len() - 1
        });
        let fetched = &mut self.fetches[position];
        fetched.channels_read = fetched.channels_read.max(channel + 1);
        Ok(bare(b.ir.operand(fetched.inst, 0)).part(channel, 1))
    }

    /// Without a format, it takes the words as they are.
    fn fetch(
        &mut self,
        b: &mut Builder,
        attribute: VertexAttribute,
        offset: u32,
        format: Option<u32>,
    ) -> InstId {
        if !self.used.contains(&attribute) {
            self.used.push(attribute);
        }
        let index = attribute_index(b, attribute);
        let descriptor = b.derived_argument(Argument::VertexBuffer(attribute.binding), |b| {
            b.root_words(root::VERTEX_BUFFERS + 16 * attribute.binding, 4)
        });
        b.in_prologue(|b| {
            let beyond = offset & !field::BUFFER_OFFSET;
            let base = if beyond == 0 { word(0) } else { b.scalar_register(literal(beyond)) };
            let immediate =
                format.unwrap_or(0) << field::BUFFER_FORMAT_SHIFT | field::BUFFER_IDXEN | (offset - beyond);
            let result = b.fresh(VECTOR, 4).written();
            let fetch = b.put(
                if format.is_some() { tbuffer_load_format_xyzw } else { buffer_load_dwordx4 },
                immediate,
                &[result, index, descriptor, base],
            );
            b.ir.operation[fetch].flags = Flags::READ_ONLY;
            fetch
        })
    }

    pub fn finish(self, b: &mut Builder, interface: &mut Interface) {
        interface.vertex_attributes = self.used;
        for &Fetched { inst, channels_read, .. } in &self.fetches {
            let rows = if b.ir.op(inst) == buffer_load_dwordx4 { &BUFFER_LOADS[2..] } else { &TYPED_LOADS };
            b.ir.operation[inst].op = rows[channels_read as usize - 1];
            b.ir.operands_mut(inst)[0].width = channels_read as u8;
            let result = b.ir.argument(inst, 0);
            b.ir.typed[result].0 = TypeId::registers(VECTOR, channels_read);
        }
    }
}

pub fn element_index(b: &mut Builder, rate: Rate) -> Operand {
    b.derived_argument(Argument::ElementIndex(rate), |b| {
        let base = b.scalar_argument(
            if rate == Rate::Instance { b.arguments.bases + 1 } else { b.arguments.bases },
            1,
        );
        let number = b.vector_argument(b.arguments.vertex_numbers[rate as usize]);
        b.valu(v_add_u32, &[base, number])
    })
}

fn attribute_index(b: &mut Builder, attribute: VertexAttribute) -> Operand {
    let divisor = b.ir.job.state.divisors.get(&attribute.binding).filter(|_| attribute.per_instance);
    let Some(&divisor) = divisor else {
        return element_index(b, if attribute.per_instance { Rate::Instance } else { Rate::Vertex });
    };
    b.derived_argument(Argument::DividedIndex(attribute.binding), |b| {
        let base = b.scalar_argument(b.arguments.bases + 1, 1);
        if divisor == 0 {
            return b.vector(base);
        }
        let instance = b.vector_argument(b.arguments.vertex_numbers[1]);
        let steps = quotient(b, instance, divisor);
        b.valu(v_add_u32, &[base, steps])
    })
}

/// Exact for every dividend, by a reciprocal of 33 bits whose top one is added separately.
fn quotient(b: &mut Builder, dividend: Operand, divisor: u32) -> Operand {
    if divisor.is_power_of_two() {
        return b.valu(v_lshrrev_b32, &[literal(divisor.ilog2()), dividend]);
    }
    let reciprocal = (1u128 << (33 + divisor.ilog2())).div_ceil(divisor.into());
    let low = b.valu(v_mul_hi_u32, &[dividend, literal(reciprocal as u32)]);
    let rest = b.valu(v_sub_u32, &[dividend, low]);
    let half = b.valu(v_lshrrev_b32, &[literal(1), rest]);
    let mean = b.valu(v_add_u32, &[half, low]);
    b.valu(v_lshrrev_b32, &[literal(divisor.ilog2()), mean])
}

/// The attribute that feeds a location, and how many of its 32-bit channels come before that location's.
fn find_attribute(b: &Builder, location: u32, ty: TypeId) -> Option<(VertexAttribute, u32)> {
    let Some(attributes) = &b.ir.job.state.vertex_attributes else {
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

/// RDNA numbers each pair of a data format and a number format. This is where one data format's run starts.
fn first_unified_format(generation: Generation, data_format: u32) -> u32 {
    match (data_format, generation) {
        (1, _) => 1,
        (2, _) => 7,
        (6, Generation::Rdna2) => 30,
        (6, _) => 24,
        (_, Generation::Rdna2) => 50,
        _ => 36,
    }
}
