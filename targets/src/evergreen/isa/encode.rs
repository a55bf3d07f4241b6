//! Instructions as bits. Each gives `None` if a field does not fit.

use super::opcodes::Format;
use super::{Alu, Control, Export, ExportTarget, Fetch, FetchUnit, Source};
use crate::fields::Fields;

const LDS_IDX_OP: u32 = 0x11;
const NO_INDEX_OFFSET: u32 = 2;
/// The formats of one to four dwords.
const DWORD_FORMATS: [u32; 4] = [0x0d, 0x1d, 0x2f, 0x22];
const INTEGER: u32 = 1;

#[inline(always)]
fn put_source(fields: &mut Fields, at: u32, source: Source) {
    fields.put(at..at + 9, source.select).flag(at + 9, source.is_relative);
    fields.put(at + 10..at + 12, source.channel).flag(at + 12, source.negate);
}

fn put_selects(fields: &mut Fields, first: u32, selects: [u8; 4]) {
    for (at, select) in (first..).step_by(3).zip(selects) {
        fields.put(at..at + 3, select);
    }
}

fn put_dwords(fields: &mut Fields, dwords: u8) {
    fields.put(54..60, DWORD_FORMATS[usize::from(dwords) - 1]).put(60..62, INTEGER);
}

impl Alu {
    #[inline]
    pub fn encode(&self, ends_bundle: bool) -> Option<u64> {
        let (mut fields, [first, second, third]) = (Fields::default(), self.sources);
        put_source(&mut fields, 0, first);
        put_source(&mut fields, 13, second);
        fields.put(29..31, self.predicate).flag(31, ends_bundle);
        fields.put(50..53, self.bank_swizzle).put(61..63, self.channel);
        if self.row.format == Format::Two {
            fields.flag(32, first.absolute).flag(33, second.absolute);
            fields.flag(34, self.updates_mask).flag(35, self.updates_predicate).flag(36, self.writes);
            fields.put(37..39, self.scale).put(39..50, self.row.number);
        } else {
            put_source(&mut fields, 32, third);
            // This format has no room for them.
            fields.put(0..0, first.absolute | second.absolute | third.absolute).put(0..0, self.scale);
        }
        match self.row.format {
            Format::Two => &mut fields,
            Format::Three => fields.put(45..50, self.row.number),
            Format::Shared => fields.put(45..50, LDS_IDX_OP).put(53..59, self.row.number),
        };
        fields.put(53..60, self.register).flag(60, self.is_relative).flag(63, self.clamp);
        fields.finish().map(|bits| bits as u64)
    }
}

impl Fetch {
    pub fn encode(&self) -> Option<u128> {
        let mut fields = Fields::default();
        fields.put(0..5, self.opcode).put(16..23, self.source).put(32..39, self.destination);
        put_selects(&mut fields, 41, self.destination_selects);
        match self.unit {
            FetchUnit::Vertex { dwords, offset, cached_bytes } => {
                fields.put(5..7, NO_INDEX_OFFSET).put(8..16, self.resource);
                fields.put(24..26, self.source_selects[0]).put(26..32, cached_bytes.wrapping_sub(1));
                fields
                    .flag(53, dwords.is_none())
                    .put(64..80, offset)
                    .flag(83, true)
                    .put(85..87, self.index_mode);
                dwords.into_iter().for_each(|dwords| put_dwords(&mut fields, dwords));
            }
            FetchUnit::Scratch { base, last_index } => {
                // Four dwords to an element, past the cache.
                fields.put(5..7, 3u32).flag(11, true).flag(12, last_index.is_some());
                fields
                    .put(24..26, self.source_selects[0])
                    .put(64..77, base)
                    .put(84..96, last_index.unwrap_or(0));
                put_dwords(&mut fields, 4);
            }
            FetchUnit::Texture { modifier, sampler, sampler_index_mode, offsets, normalized } => {
                fields.put(5..7, modifier).put(8..16, self.resource).put(25..27, self.index_mode);
                fields.put(27..29, sampler_index_mode).put(60..64, normalized).put(79..84, sampler);
                for (at, offset) in [64, 69, 74].into_iter().zip(offsets) {
                    let biased = offset.wrapping_add(16).cast_unsigned();
                    fields.put(at..at + 5, biased ^ 16);
                }
                put_selects(&mut fields, 84, self.source_selects);
            }
        }
        fields.finish()
    }
}

impl Control {
    /// Each waits for all before it.
    pub fn encode(&self) -> Option<u64> {
        let mut fields = Fields::default();
        match *self {
            Self::Alu { opcode, address, count, locks: [first, second] } => {
                fields.put(0..22, address).put(22..26, first.bank).put(26..30, second.bank);
                fields.put(30..32, first.lines).put(32..34, second.lines);
                fields
                    .put(34..42, first.line)
                    .put(42..50, second.line)
                    .put(50..57, count)
                    .put(58..62, opcode);
            }
            Self::Flow { opcode, address, count, pops, ends_program } => {
                fields.put(0..24, address).put(32..35, pops).put(42..48, count);
                fields.flag(53, ends_program).put(54..62, opcode);
            }
            Self::Export(export) => export.put(&mut fields),
        }
        fields.flag(63, true).finish().map(|bits| bits as u64)
    }
}

impl Export {
    fn put(&self, fields: &mut Fields) {
        fields.put(13..15, self.kind).put(15..22, self.register).put(23..30, self.index_register);
        fields.put(30..32, self.element_size).flag(52, self.only_valid_pixels).flag(53, self.ends_program);
        fields.put(54..62, self.opcode).flag(62, self.kind & Self::ACKNOWLEDGED != 0);
        match self.target {
            ExportTarget::Pixel { target, selects } => put_selects(fields.put(0..13, target), 32, selects),
            ExportTarget::Scratch { base, last_index, mask } => {
                fields.put(0..13, base).put(32..44, last_index).put(44..48, mask);
            }
            ExportTarget::Rat { number, operation, index_mode, mask } => {
                fields.put(0..4, number).put(4..10, operation).put(11..13, index_mode).put(44..48, mask);
            }
        }
    }
}
