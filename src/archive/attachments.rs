//! What a pipeline's colour attachments need of its fragment shader. The numbers are Vulkan's.

use serde::Deserialize;
use shoal_components::pipeline_state::{Attachment, MAX_ATTACHMENTS, Packing};

const ALPHA: u8 = 8;
const SECOND_SOURCE_FACTORS: std::ops::RangeInclusive<u32> = 15..=18;

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Blending {
    blend_enable: u32,
    color_write_mask: u32,
    src_color_blend_factor: u32,
    dst_color_blend_factor: u32,
    src_alpha_blend_factor: u32,
    dst_alpha_blend_factor: u32,
}

impl Blending {
    /// All that state which is set at draw time may ask for.
    const ANY: Self = Self {
        blend_enable: 1,
        color_write_mask: 15,
        src_color_blend_factor: *SECOND_SOURCE_FACTORS.start(),
        dst_color_blend_factor: 0,
        src_alpha_blend_factor: 0,
        dst_alpha_blend_factor: 0,
    };

    fn has_second_source(&self) -> bool {
        let factors = [
            self.src_color_blend_factor,
            self.dst_color_blend_factor,
            self.src_alpha_blend_factor,
            self.dst_alpha_blend_factor,
        ];
        self.blend_enable != 0 && factors.iter().any(|factor| SECOND_SOURCE_FACTORS.contains(factor))
    }
}

/// How many channels a format has, and its packing. The hardware blends no 16-bit normalised export.
fn describe(format: u32, is_blended: bool) -> (u32, Packing) {
    use Packing::{Half, Signed, SignedNormalized, Unsigned, UnsignedNormalized, Whole};
    let narrow = |kind: u32| [Half, Half, Half, Half, Unsigned, Signed, Half][kind as usize];
    match format {
        0 => (0, Whole),
        4 | 5 | 122 | 123 => (3, Half),
        1..=8 => (4, Half),
        9..=57 => ([1, 2, 3, 3, 4, 4, 4][(format as usize - 9) / 7], narrow((format - 9) % 7)),
        58..=69 => (4, narrow((format - 58) % 6)),
        70..=97 => {
            let packing = match (format - 70) % 7 {
                0 if !is_blended => UnsignedNormalized,
                1 if !is_blended => SignedNormalized,
                0..=3 => Whole,
                kind => narrow(kind),
            };
            (1 + (format - 70) / 7, packing)
        }
        98..=109 => (1 + (format - 98) / 3, Whole),
        _ => (4, Whole),
    }
}

/// `blending` is `None` where it is set at draw time.
pub fn attachments(
    formats: &[u32],
    blending: Option<&[Blending]>,
    covers_by_alpha: bool,
) -> [Attachment; MAX_ATTACHMENTS] {
    let blending =
        |location: usize| blending.and_then(|all| all.get(location)).copied().unwrap_or(Blending::ANY);
    let mut all = std::array::from_fn(|location| {
        let own = blending(location);
        let (count, packing) = describe(formats.get(location).copied().unwrap_or(0), own.blend_enable != 0);
        let written = own.color_write_mask as u8 & ((1 << count) - 1);
        let needs_alpha = written != 0 && own.blend_enable != 0 || location == 0 && covers_by_alpha;
        let packing = match (packing, count, needs_alpha) {
            (Packing::Whole, 0 | 1, true) => Packing::RedAlpha,
            (Packing::Whole, 1, false) => Packing::Red,
            (Packing::Whole, 2, false) => Packing::RedGreen,
            _ => packing,
        };
        Attachment { channels: written | if needs_alpha { ALPHA } else { 0 }, packing }
    });
    if formats.iter().skip(1).all(|&format| format == 0) && blending(0).has_second_source() {
        all[1] = all[0];
    }
    all
}
