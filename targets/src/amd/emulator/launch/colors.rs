//! How the format of a colour target reads its export.

use super::super::access::Format;
use super::super::bits::{Tracked, field, lanes};
use super::super::chip::Chip;
use super::super::export::{Exported, bad_export};
use super::super::fault::Checked;
use super::super::wave::Register;

/// Values of `SPI_SHADER_COL_FORMAT`.
const UNSET: u32 = 0;
const R32: u32 = 1;
const GR32: u32 = 2;
const AR32: u32 = 3;
const FIRST_PACKED: u32 = 4;
const ABGR32: u32 = 9;

/// The same export with a 32-bit component in each channel.
pub fn widen(exported: &Exported, target: u32, formats: u32, chip: Chip) -> Checked<Exported> {
    let number = field(formats.into(), 4 * target, 4);
    let packed = Format::OF_PACKED_COLORS.get(number.wrapping_sub(FIRST_PACKED) as usize);
    let fits = match chip.is_rdna3() {
        true => packed.is_none() || exported.channels[2..].iter().all(Option::is_none),
        false => exported.is_compressed == packed.is_some() || exported.channels.iter().all(Option::is_none),
    };
    if !fits {
        return Err(bad_export(format_args!("the export does not fit colour format {number}")));
    }
    let [x, y, z, w] = exported.channels.clone();
    let channels = match (number, packed) {
        (_, Some(&format)) => [(&x, 0), (&x, 16), (&y, 0), (&y, 16)]
            .map(|(pair, shift)| Some(unpack(pair.as_ref()?, shift, format, exported.lanes))),
        (UNSET | ABGR32, _) => [x, y, z, w],
        (R32, _) => [x, None, None, None],
        (GR32, _) => [x, y, None, None],
        (AR32, _) => [x, None, None, if chip.is_rdna() { y } else { w }],
        _ => return Err(bad_export(format_args!("colour format {number} is reserved"))),
    };
    Ok(Exported { channels, ..*exported })
}

fn unpack(pair: &Register, shift: u32, format: Format, active: u64) -> Register {
    let mut register = Register::NEVER_WRITTEN;
    for lane in lanes(active) {
        let half = pair.get(lane).map(|bits| (bits >> shift) & 0xffff);
        if half.undefined == 0 {
            register.set(lane, Tracked::known(format.unpack(half.value.into())[0].into()));
        }
    }
    register
}
