//! The words of loads, stores, atomics and exports.

use shoal_components::{Flags, Operation};

use super::encode::{Encoder, null, vector};
use super::operands::OFF;
use super::{Format, field, is_layered};
use crate::amd::chips::Generation::{Rdna2, Rdna3, Vega};

impl Encoder<'_> {
    #[inline]
    pub fn memory(&mut self, format: Format) -> usize {
        let Self { generation, operation, opcode, operands, .. } = *self;
        let immediate = operation.immediate;
        let at = |position: usize| operands.get(position).copied().unwrap_or(OFF);
        let [first, second, third, fourth] =
            [0, 1, 2, 3].map(|position| if at(position) == OFF { 0 } else { self.number(position) });
        let (has, bits) = (|flag: u32| immediate & flag != 0, &mut self.bits);
        // A coherent load has to pass RDNA2's second cache too.
        let passes_both = |flag: u32| has(flag) && is_plain_load(operation);
        match format {
            Format::Smem => {
                bits.put(18..26, opcode).put(6..13, first).put_steps(0..6, second, 2);
                let is_coherent = operation.flags.contains(Flags::COHERENT);
                bits.flag(if generation == Rdna3 { 14 } else { 16 }, is_coherent);
                bits.flag(14, is_coherent && generation == Rdna2);
                match (generation, operands.len()) {
                    (Vega, 2) => bits.put(26..32, 0x30u32).flag(17, true).put(32..52, immediate),
                    (Vega, _) if immediate == 0 => bits.put(26..32, 0x30u32).put(32..39, third),
                    (Vega, _) => bits
                        .put(26..32, 0x30u32)
                        .flag(17, true)
                        .flag(14, true)
                        .put(32..52, immediate)
                        .put(57..64, third),
                    (_, count) => bits
                        .put(26..32, 0x3du32)
                        .put(32..52, immediate)
                        .put(57..64, if count == 2 { null(generation) } else { third }),
                }
            }
            Format::Parameter => {
                bits.put(24..32, 0xceu32).put(16..20, immediate >> field::PARAMETER_WAIT_SHIFT);
                bits.put(8..16, immediate & 0xff).put(0..8, vector(at(0)));
                return 1;
            }
            Format::Ds => {
                bits.put(26..32, 0x36u32)
                    .put(if generation == Vega { 17..25 } else { 18..26 }, opcode)
                    .put(0..16, immediate);
                bits.put(56..64, vector(at(0)))
                    .put(32..40, vector(at(1)))
                    .put(40..48, vector(at(2)))
                    .put(48..56, vector(at(3)))
            }
            Format::Mubuf | Format::Mtbuf => {
                match format {
                    Format::Mubuf => bits.put(26..32, 0x38u32).put(18..26, opcode),
                    _ => bits
                        .put(26..32, 0x3au32)
                        .put(19..26, immediate >> field::BUFFER_FORMAT_SHIFT)
                        .put(15 + u32::from(generation == Rdna2)..19, opcode),
                };
                let [offen, idxen, tfe] = if generation == Rdna3 { [54, 55, 53] } else { [12, 13, 55] };
                bits.flag(offen, has(field::BUFFER_OFFEN))
                    .flag(idxen, has(field::BUFFER_IDXEN))
                    .flag(tfe, has(field::BUFFER_TFE));
                bits.put(0..12, immediate & field::BUFFER_OFFSET).flag(14, has(field::BUFFER_GLC));
                bits.flag(15, generation == Rdna2 && passes_both(field::BUFFER_GLC));
                bits.put(32..40, vector(at(1)))
                    .put(40..48, vector(at(0)))
                    .put_steps(48..53, third, 4)
                    .put(56..64, fourth)
            }
            Format::Mimg => {
                let (dim, more_words) =
                    (immediate & field::IMAGE_DIM, operands.len().saturating_sub(4).div_ceil(4) as u32);
                match generation {
                    Vega => bits.flag(14, is_layered(immediate)).put(0..0, more_words),
                    Rdna2 => bits.put(1..3, more_words).put(3..6, dim).flag(7, passes_both(field::IMAGE_GLC)),
                    Rdna3 => bits.flag(0, more_words).put(2..5, dim),
                };
                let [unorm, glc, tfe, d16, sampler] =
                    if generation == Rdna3 { [7, 14, 53, 17, 58] } else { [12, 13, 16, 63, 53] };
                bits.flag(unorm, has(field::IMAGE_UNORM))
                    .flag(glc, has(field::IMAGE_GLC))
                    .flag(tfe, has(field::IMAGE_TFE))
                    .flag(d16, has(field::IMAGE_D16));
                bits.put(26..32, 0x3cu32).flag(15, at(2).width == 4);
                match generation {
                    Rdna2 => bits.put(18..25, opcode % 128).put(0..1, opcode / 128),
                    _ => bits.put(18..26, opcode),
                };
                bits.put(8..12, immediate >> field::IMAGE_DMASK_SHIFT & 15).put(32..40, vector(at(1)));
                bits.put(40..48, vector(at(0))).put_steps(48..53, third, 4).put_steps(
                    sampler..sampler + 5,
                    fourth,
                    4,
                )
            }
            Format::Global | Format::Scratch => {
                let (offset, segment) =
                    (immediate & !field::GLOBAL_GLC, if format == Format::Global { 2u32 } else { 1 });
                let (glc, no_base) =
                    (has(field::GLOBAL_GLC), if generation == Vega { 0x7f } else { null(generation) });
                match generation {
                    Vega => bits.put(0..12, offset).put(14..16, segment).flag(16, glc),
                    Rdna2 => bits
                        .put(0..11, offset)
                        .put(14..16, segment)
                        .flag(16, glc)
                        .flag(12, passes_both(field::GLOBAL_GLC)),
                    Rdna3 => bits.put(0..12, offset).put(16..18, segment).flag(14, glc),
                };
                bits.put(26..32, 0x37u32)
                    .put(18..25, opcode)
                    .put(32..40, vector(at(1)))
                    .put(40..48, vector(at(2)));
                bits.flag(55, format == Format::Scratch && at(1) != OFF);
                bits.put(48..55, if at(3) == OFF { no_base } else { fourth }).put(56..64, vector(at(0)))
            }
            _ => {
                for channel in 0..4 {
                    let holder = if has(field::EXPORT_COMPRESSED) { channel / 2 } else { channel };
                    bits.flag(channel, at(holder as usize) != OFF)
                        .put(32 + 8 * channel..40 + 8 * channel, vector(at(channel as usize)));
                }
                bits.put(26..32, if generation == Vega { 0x31u32 } else { 0x3e }).put(0..13, immediate)
            }
        };
        2
    }
}

/// With `glc`, such an instruction is coherent. An atomic only returns its result.
pub fn is_plain_load(operation: Operation) -> bool {
    !super::opcodes::row(operation.op).facts.contains(super::Facts::EFFECT)
}
