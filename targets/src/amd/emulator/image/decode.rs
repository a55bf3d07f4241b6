//! The opcodes and fields of MIMG.

use shoal_systems::reference::environment::SampleKind;

use super::super::access::{ATOMICS, check_dlc};
use super::super::bits::{field, flag};
use super::super::chip::{Chip, Generation, NO, Numbers};
use super::super::fault::{Checked, illegal, unknown_opcode};
use super::super::instruction::{Decoded, Instruction};
use super::{Action, Dimension, ImageInstruction, Level, RayTest, Sampling};

#[rustfmt::skip]
const WITHOUT_SAMPLER: [(Numbers, &str, Action); 5] = [
    ([0, 0, 0], "load", Action::Load { has_level: false }),
    ([1, 1, 1], "load_mip", Action::Load { has_level: true }),
    ([8, 8, 6], "store", Action::Store { has_level: false }),
    ([9, 9, 7], "store_mip", Action::Store { has_level: true }),
    ([14, 14, 23], "get_resinfo", Action::Size),
];

/// With the words of the node pointer.
const RAY_TESTS: [(Numbers, &str, u16); 2] =
    [([NO, 230, 25], "image_bvh_intersect_ray", 1), ([NO, 231, 26], "image_bvh64_intersect_ray", 2)];

/// Before RDNA3, the bits of a sampling opcode say what it does. These are the low three.
const LEVELS: [(Level, bool, &str); 8] = [
    (Level::Implicit, false, ""),
    (Level::Implicit, true, "_cl"),
    (Level::Derivatives, false, "_d"),
    (Level::Derivatives, true, "_d_cl"),
    (Level::Explicit, false, "_l"),
    (Level::Biased, false, "_b"),
    (Level::Biased, true, "_b_cl"),
    (Level::Zero, false, "_lz"),
];
const COMPARES: u32 = 8;
const HAS_OFFSET: u32 = 16;
const G16: u32 = 128;

/// Runs of RDNA3's sampling opcodes: the first, and the numbers that each has on RDNA2.
#[rustfmt::skip]
const RDNA3_SAMPLING: [(u32, &[u32]); 7] = [
    (27, &[32, 34, 36, 37, 39, 40, 42, 44, 45, 47, 48, 50, 52, 53, 55, 56, 58, 60, 61, 63]),
    (47, &[64, 68, 69, 71, 72, 79, 80, 87, 95, 96]),
    (57, &[G16 + 34, G16 + 42, G16 + 50, G16 + 58]),
    (64, &[33, 35, 38, 41, 43, 46, 49, 51, 54, 57, 59, 62]),
    (84, &[G16 + 43, G16 + 51, G16 + 59]),
    (95, &[G16 + 35]),
    (96, &[65, 70, 73, 76, 77, 78]),
];

/// Vega's instructions do not say how many address registers they read. None reads more.
const MOST_ADDRESSES: usize = 13;

/// The fields that moved between generations.
pub struct Fields {
    opcode: u32,
    pub dimension: u32,
    pub mask: u32,
    pub is_unnormalized: bool,
    glc: bool,
    pub has_short_descriptor: bool,
    pub has_16_bit_address: bool,
    pub has_16_bit_data: bool,
    pub reports_residency: bool,
    pub sampler: u16,
    pub data: u16,
    pub descriptor: u16,
    /// More than one in the non-sequential form.
    pub addresses: Vec<u16>,
    pub words: usize,
}

impl Fields {
    fn new(word: u64, later: [u32; 3], chip: Chip) -> Self {
        let at = |bits: [u32; 3]| flag(word, chip.pick(bits));
        let extra_words = chip.pick([0, field(word, 1, 2), field(word, 0, 1)]) as usize;
        let listed = later[..extra_words].iter().flat_map(|word| word.to_le_bytes());
        Self {
            opcode: chip.pick([
                field(word, 18, 7),
                field(word, 18, 7) | field(word, 0, 1) << 7,
                field(word, 18, 8),
            ]),
            dimension: field(word, chip.pick([3, 3, 2]), 3),
            mask: field(word, 8, 4),
            is_unnormalized: at([12, 12, 7]),
            glc: at([13, 13, 14]),
            has_short_descriptor: chip.is_rdna() && flag(word, 15),
            has_16_bit_address: at([15, 62, 16]),
            has_16_bit_data: at([63, 63, 17]),
            reports_residency: field(word, chip.pick([16, 16, 53]), 2) != 0,
            sampler: 4 * field(word, chip.pick([53, 53, 58]), 5) as u16,
            data: field(word, 40, 8) as u16,
            descriptor: 4 * field(word, 48, 5) as u16,
            addresses: std::iter::once(field(word, 32, 8) as u8).chain(listed).map(u16::from).collect(),
            words: 2 + extra_words,
        }
    }

    /// The register of each of `count` address words. On RDNA3 the last one listed starts the rest.
    pub fn address_registers(&self, count: usize, chip: Chip) -> Checked<Vec<u16>> {
        let last = self.addresses.len() - 1;
        if last != 0 && count > last + 1 && chip.generation == Generation::Rdna2 {
            return Err(illegal(format_args!(
                "{count} address registers are needed, and {} are listed",
                last + 1
            )));
        }
        Ok((0..count)
            .map(|index| self.addresses[index.min(last)] + index.saturating_sub(last) as u16)
            .collect())
    }
}

fn decode_sampling(fields: &Fields, chip: Chip) -> Option<(Action, String)> {
    let in_run = |&(first, run): &(u32, &[u32])| run.get(fields.opcode.checked_sub(first)? as usize).copied();
    let opcode = if chip.is_rdna3() { RDNA3_SAMPLING.iter().find_map(in_run)? } else { fields.opcode };
    let (level, clamps_level, suffix) = LEVELS[opcode as usize % 8];
    let [compares, has_offset, g16] = [COMPARES, HAS_OFFSET, G16].map(|bit| opcode & bit != 0);
    let (kind, verb) = match opcode & !G16 {
        _ if g16 && level != Level::Derivatives => return None,
        32..64 => (SampleKind::Filter, "sample"),
        64..96 if level != Level::Derivatives => {
            (SampleKind::Gather(if compares { 0 } else { fields.mask.trailing_zeros() }), "gather4")
        }
        96 => (SampleKind::QueryLod, "get_lod"),
        _ => return None,
    };
    let part = |is_present: bool, text| if is_present { text } else { "" };
    let name = [verb, part(compares, "_c"), suffix, part(has_offset, "_o"), part(g16, "_g16")].concat();
    let has_16_bit_derivatives = if chip.is_rdna() { g16 } else { fields.has_16_bit_address };
    Some((
        Action::Sample(Sampling { kind, level, clamps_level, compares, has_offset, has_16_bit_derivatives }),
        name,
    ))
}

fn decode_action(fields: &Fields, chip: Chip) -> Option<(Action, String)> {
    if let Some(&(_, name, action)) = WITHOUT_SAMPLER.iter().find(|row| chip.pick(row.0) == fields.opcode) {
        return Some((action, name.into()));
    }
    match ATOMICS.iter().find(|row| chip.pick(row.image_numbers) == fields.opcode) {
        Some(row) => Some((
            Action::Atomic { operation: row.operation, returns: fields.glc },
            format!("atomic_{}", row.name),
        )),
        None => decode_sampling(fields, chip),
    }
}

pub fn decode(word: u64, later: [u32; 3], chip: Chip) -> Checked<Decoded> {
    let fields = Fields::new(word, later, chip);
    if let Some(&(_, name, pointer_words)) = RAY_TESTS.iter().find(|row| chip.pick(row.0) == fields.opcode) {
        return Ok(Decoded::new(
            name,
            fields.words,
            Instruction::Ray(RayTest::new(&fields, pointer_words, chip)?),
        ));
    }
    let (action, name) = decode_action(&fields, chip).ok_or_else(|| unknown_opcode("MIMG", fields.opcode))?;
    check_dlc(action.direction(), flag(word, 7), chip)?;
    let dimension = chip.is_rdna().then(|| Dimension::ALL[fields.dimension as usize]);
    let count = dimension.map_or(MOST_ADDRESSES, |dimension| address_words(action, dimension, &fields));
    let instruction = ImageInstruction {
        action,
        channel_mask: check_fields(action, &fields)?.into(),
        dimension,
        is_array: dimension.map_or(flag(word, 14), Dimension::is_array),
        has_16_bit_address: fields.has_16_bit_address,
        has_16_bit_data: fields.has_16_bit_data,
        reports_residency: fields.reports_residency,
        addresses: fields.address_registers(count, chip)?,
        data: fields.data,
        descriptor: fields.descriptor,
        sampler: fields.sampler,
    };
    Ok(Decoded::new(&format!("image_{name}"), fields.words, Instruction::Image(instruction)))
}

fn address_words(action: Action, dimension: Dimension, fields: &Fields) -> usize {
    let count = |flags: &[bool]| flags.iter().filter(|&&is_set| is_set).count();
    let (axes, is_cube) = (dimension.shape().axes(), dimension == Dimension::Cube);
    let place = axes + count(&[is_cube, dimension.is_array(), dimension.is_multisampled()]);
    let (prefix, body) = match action {
        Action::Size => (0, 1),
        Action::Load { has_level } | Action::Store { has_level } => (0, place + count(&[has_level])),
        Action::Atomic { .. } => (0, place),
        Action::Sample(Sampling { kind: SampleKind::QueryLod, .. }) => (0, axes + count(&[is_cube])),
        Action::Sample(sampling) => {
            let slopes = if sampling.has_16_bit_derivatives { axes.div_ceil(2) } else { axes };
            (
                count(&[sampling.has_offset, sampling.level == Level::Biased, sampling.compares])
                    + 2 * slopes * count(&[sampling.level == Level::Derivatives]),
                place + count(&[sampling.level == Level::Explicit, sampling.clamps_level]),
            )
        }
    };
    prefix + if fields.has_16_bit_address { body.div_ceil(2) } else { body }
}

/// Returns the mask of the channels in the data registers.
fn check_fields(action: Action, fields: &Fields) -> Checked<u32> {
    let Fields { mask, is_unnormalized, .. } = *fields;
    match action {
        _ if fields.has_short_descriptor => Err(illegal("r128 is not modelled")),
        _ if mask == 0 => Err(illegal("dmask is empty")),
        Action::Store { .. } | Action::Atomic { .. } if !is_unnormalized => {
            Err(illegal("an image write needs unorm"))
        }
        Action::Atomic { operation, .. } if mask != (1 << operation.operands()) - 1 => {
            Err(illegal("dmask does not fit a 32-bit image atomic"))
        }
        Action::Sample(_) if is_unnormalized => Err(illegal("sampling with unorm is not modelled")),
        Action::Sample(Sampling { kind: SampleKind::Gather(_), .. }) => {
            if mask.is_power_of_two() {
                Ok(15)
            } else {
                Err(illegal("a gather's dmask must name one component"))
            }
        }
        _ => Ok(mask),
    }
}
