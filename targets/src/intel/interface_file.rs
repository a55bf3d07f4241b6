//! A shader's interface as text, for the file beside its bare instructions. `docs/gen9.md` describes it.
//! Users store these files, so a change needs a new version.

use std::fmt::{self, Display, Formatter};

use shoal_components::Failure;

use super::abi::{Interface, Program, Surface};
use crate::interface_text::{Reader, data, flag, number, numbers, place, slot, write_data};

pub const SIGNATURE: &str = "shoal-gen9";
const VERSION: u32 = 1;

pub fn write(interface: &Interface, code_bytes: usize) -> String {
    Text { interface, code_bytes }.to_string()
}

struct Text<'i> {
    interface: &'i Interface,
    code_bytes: usize,
}

impl Display for Text<'_> {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let Interface {
            simd_width,
            workgroup_size: [x, y, z],
            registers,
            push_constant_registers,
            surfaces,
            samplers,
            constant_data,
            shared_bytes,
            scratch_bytes,
            uses_barrier,
        } = self.interface;
        writeln!(out, "{SIGNATURE} {VERSION}\ncode-bytes {}", self.code_bytes)?;
        writeln!(out, "simd-width {simd_width}\nworkgroup {x} {y} {z}\nregisters {registers}")?;
        writeln!(out, "push-constant-registers {push_constant_registers}")?;
        writeln!(out, "shared-bytes {shared_bytes}\nscratch-bytes {scratch_bytes}")?;
        writeln!(out, "barrier {}", u32::from(*uses_barrier))?;
        for surface in surfaces {
            match surface {
                Surface::Buffer(slot) => writeln!(out, "surface buffer {}", place(slot)),
                Surface::TexelBuffer(slot) => writeln!(out, "surface texel-buffer {}", place(slot)),
                Surface::SampledImage(slot) => writeln!(out, "surface sampled-image {}", place(slot)),
                Surface::StorageImage(slot) => writeln!(out, "surface storage-image {}", place(slot)),
                Surface::PushConstants => writeln!(out, "surface push-constants"),
                Surface::ConstantData => writeln!(out, "surface constant-data"),
            }?;
        }
        samplers.iter().try_for_each(|slot| writeln!(out, "sampler {}", place(slot)))?;
        write_data(out, constant_data)?;
        writeln!(out, "end")
    }
}

/// The program that bare instructions and the text of their interface make.
pub fn read(code: &[u8], text: &str) -> Result<Program, Failure> {
    let mut reader = Reader::start(text, SIGNATURE, VERSION)?;
    let interface = Interface {
        simd_width: reader.one("simd-width", number)?,
        workgroup_size: reader.one("workgroup", numbers)?,
        registers: reader.one("registers", number)?,
        push_constant_registers: reader.one("push-constant-registers", number)?,
        shared_bytes: reader.one("shared-bytes", number)?,
        scratch_bytes: reader.one("scratch-bytes", number)?,
        uses_barrier: reader.one("barrier", flag)?,
        surfaces: reader.many("surface", surface)?,
        samplers: reader.many("sampler", slot)?,
        constant_data: reader.many("data", data)?.concat(),
    };
    reader.finish(code)?;
    Ok(Program { interface, code: code.to_vec() })
}

fn surface(words: &[&str]) -> Option<Surface> {
    match words {
        ["buffer", place @ ..] => slot(place).map(Surface::Buffer),
        ["texel-buffer", place @ ..] => slot(place).map(Surface::TexelBuffer),
        ["sampled-image", place @ ..] => slot(place).map(Surface::SampledImage),
        ["storage-image", place @ ..] => slot(place).map(Surface::StorageImage),
        ["push-constants"] => Some(Surface::PushConstants),
        ["constant-data"] => Some(Surface::ConstantData),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use shoal_components::FailureKind;

    use super::{Interface, Surface, read, write};
    use crate::intel::abi::Slot;

    /// Every later release must read this.
    const VERSION_1: &str = "shoal-gen9 1\ncode-bytes 16\nsimd-width 8\nworkgroup 4 3 2\nregisters 20\n\
        push-constant-registers 1\nshared-bytes 128\nscratch-bytes 1024\nbarrier 1\n\
        surface buffer 0 1 2\nsurface texel-buffer 0 2 2\nsurface sampled-image 0 3 2\n\
        surface storage-image 0 4 2\nsurface push-constants\nsurface constant-data\nsampler 0 5 2\n\
        data 03020100 07060504 0b0a0908 0f0e0d0c 13121110 17161514 1b1a1918 1f1e1d1c\ndata 23222120\nend\n";

    #[test]
    fn version_1_holds_every_field() {
        let slot = |binding| Slot { set: 0, binding, index: 2 };
        let interface = Interface {
            simd_width: 8,
            workgroup_size: [4, 3, 2],
            registers: 20,
            push_constant_registers: 1,
            surfaces: vec![
                Surface::Buffer(slot(1)),
                Surface::TexelBuffer(slot(2)),
                Surface::SampledImage(slot(3)),
                Surface::StorageImage(slot(4)),
                Surface::PushConstants,
                Surface::ConstantData,
            ],
            samplers: vec![slot(5)],
            constant_data: (0..36).collect(),
            shared_bytes: 128,
            scratch_bytes: 1024,
            uses_barrier: true,
        };
        assert_eq!(write(&interface, 16), VERSION_1);
        assert_eq!(read(&[0; 16], VERSION_1).unwrap().interface, interface);
        assert_eq!(read(&[0; 16], &VERSION_1.replace('\n', "\r\n")).unwrap().interface, interface);
    }

    #[test]
    fn a_cut_file_a_newer_one_and_one_for_other_code_are_refused() {
        for length in 0..VERSION_1.len() - 1 {
            assert_eq!(read(&[0; 16], &VERSION_1[..length]).unwrap_err().kind(), FailureKind::Invalid);
        }
        let newer = read(&[0; 16], &VERSION_1.replace("gen9 1", "gen9 2")).unwrap_err();
        assert_eq!(newer.cause(), "the interface has version 2, and this Shoal knows 1");
        let other = read(&[0; 32], VERSION_1).unwrap_err();
        assert_eq!(other.cause(), "the interface is for 16 bytes of code, not 32");
    }
}
