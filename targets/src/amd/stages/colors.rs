//! Colour exports in the form that their attachments take.

use shoal_components::Op;
use shoal_components::pipeline_state::Packing;

use super::outputs::{DEPTH_TARGET, Exports, set};
use crate::amd::abi::Interface;
use crate::amd::builder::Builder;
use crate::amd::chips::Generation;
use crate::amd::isa::field;
use crate::amd::isa::opcodes::*;
use crate::amd::isa::operands::{EXEC, MASK, OFF, literal};
use crate::amd::select::conditions::choose;
use crate::amd::select::floats::{permute, quad_permutation};

/// The value of `SPI_SHADER_COL_FORMAT`, and the instruction that packs two channels.
fn export_format(packing: Packing) -> (u32, Option<Op>) {
    match packing {
        Packing::Red => (1, None),
        Packing::RedGreen => (2, None),
        Packing::RedAlpha => (3, None),
        Packing::Half => (4, Some(v_cvt_pkrtz_f16_f32)),
        Packing::UnsignedNormalized => (5, Some(v_cvt_pknorm_u16_f32)),
        Packing::SignedNormalized => (6, Some(v_cvt_pknorm_i16_f32)),
        Packing::Unsigned => (7, Some(v_cvt_pk_u16_u32)),
        Packing::Signed => (8, Some(v_cvt_pk_i16_i32)),
        Packing::Whole => (9, None),
    }
}

/// Returns a bit for each target whose channels are packed in pairs.
pub fn fit_attachments(b: &mut Builder, exports: &mut Exports, interface: &mut Interface) -> u32 {
    let Some(attachments) = b.ir.job.state.attachments else { return 0 };
    let mut packed = 0;
    for (target, channels) in exports.iter_mut().filter(|export| export.0 < DEPTH_TARGET) {
        let attachment = attachments[*target as usize];
        let [red, green, blue, alpha] =
            [0, 1, 2, 3].map(|at| if attachment.needs(at) { channels[at as usize] } else { OFF });
        let (format, packer) = export_format(attachment.packing);
        interface.color_formats |= format << (4 * *target);
        packed |= u32::from(packer.is_some()) << *target;
        *channels = match packer {
            Some(op) => {
                let [low, high] = [[red, green], [blue, alpha]].map(|pair| match pair {
                    [OFF, OFF] => OFF,
                    _ => b.valu(op, &pair.map(|channel| if channel == OFF { literal(0) } else { channel })),
                });
                [low, high, OFF, OFF]
            }
            None if attachment.packing == Packing::RedAlpha && b.wave.is_since(Generation::Rdna2) => {
                [red, alpha, OFF, OFF]
            }
            None => [red, green, blue, alpha],
        };
    }
    exports.retain(|export| export.1 != [OFF; 4]);
    packed
}

/// RDNA3 takes both blend sources of an even pixel in the first export of its pair of lanes, and the odd one's in the second.
pub fn interleave_sources(b: &mut Builder, exports: &mut Exports) {
    let sources = [0, 1]
        .map(|target| exports.iter().find(|export| export.0 == target).map_or([OFF; 4], |export| export.1));
    exports.retain(|export| export.0 > 1);
    let channels = (0..4).map(|channel| (channel, sources.map(|source| source[channel as usize])));
    let mut channels: arrayvec::ArrayVec<_, 4> =
        channels.filter(|&(channel, both)| channel == 0 || both != [OFF; 2]).collect();
    for component in channels.iter_mut().flat_map(|(_, both)| both) {
        *component = b.vector(if *component == OFF { literal(0) } else { *component });
    }
    let (is_odd, pixels) =
        (b.join(&[literal(0xaaaa_aaaa); 2][..b.wave.mask_width() as usize]), b.own_copy(MASK, EXEC));
    b.salu_to(EXEC, s_wqm_b64, &[EXEC]);
    for (channel, [first, second]) in channels {
        let [other_first, other_second] =
            [first, second].map(|own| permute(b, own, quad_permutation([1, 0, 3, 2])));
        let values = [choose(b, is_odd, other_second, first), choose(b, is_odd, second, other_first)];
        for (target, value) in (field::EXPORT_DUAL_SOURCE..).zip(values) {
            b.pin(value);
            set(exports, target, channel, value);
        }
    }
    b.salu_to(EXEC, s_mov_b64, &[pixels]);
}
