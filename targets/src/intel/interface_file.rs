//! A shader's interface as text, for the file beside its bare instructions. `docs/gen9.md` describes it.
//! Users store these files, so a change needs a new version.

use std::fmt::{self, Display, Formatter};
use std::iter::Peekable;
use std::str::Lines;

use shoal_components::Failure;

use super::abi::{Interface, Program, Slot, Surface};

/// It replaces the `bin` of the instructions' file.
pub const EXTENSION: &str = "interface";

const SIGNATURE: &str = "shoal-gen9";
const VERSION: u32 = 1;
const DATA_LINE_BYTES: usize = 32;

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
        let place = |Slot { set, binding, index }: &Slot| format!("{set} {binding} {index}");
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
        for line in constant_data.chunks(DATA_LINE_BYTES) {
            write!(out, "data")?;
            let mut dwords = line.as_chunks().0.iter();
            dwords.try_for_each(|&dword| write!(out, " {:08x}", u32::from_le_bytes(dword)))?;
            writeln!(out)?;
        }
        writeln!(out, "end")
    }
}

/// The program that bare instructions and the text of their interface make.
pub fn read(code: &[u8], text: &str) -> Result<Program, Failure> {
    let mut reader = Reader { lines: text.lines().peekable(), lines_taken: 0 };
    let [version] = reader.one(SIGNATURE, numbers)?;
    if version != VERSION {
        let cause = format!("the interface has version {version}, and this Shoal knows {VERSION}");
        return Err(Failure::unsupported(cause));
    }
    let [code_bytes] = reader.one("code-bytes", numbers)?;
    let interface = Interface {
        simd_width: reader.one("simd-width", number)?,
        workgroup_size: reader.one("workgroup", numbers)?,
        registers: reader.one("registers", number)?,
        push_constant_registers: reader.one("push-constant-registers", number)?,
        shared_bytes: reader.one("shared-bytes", number)?,
        scratch_bytes: reader.one("scratch-bytes", number)?,
        uses_barrier: reader.one("barrier", |words| number(words).filter(|&flag| flag <= 1))? == 1,
        surfaces: reader.many("surface", surface)?,
        samplers: reader.many("sampler", slot)?,
        constant_data: reader.many("data", data)?.concat(),
    };
    reader.one("end", numbers::<0>)?;
    if reader.lines.any(|line| !line.trim().is_empty()) {
        return Err(Failure::invalid("the interface goes on behind its `end` line"));
    }
    if code.len() != code_bytes as usize {
        let cause = format!("the interface is for {code_bytes} bytes of code, not {}", code.len());
        return Err(Failure::invalid(cause));
    }
    Ok(Program { interface, code: code.to_vec() })
}

struct Reader<'t> {
    lines: Peekable<Lines<'t>>,
    lines_taken: usize,
}

impl Reader<'_> {
    /// `parse` gets the words behind the key.
    fn one<T>(&mut self, key: &str, parse: impl Fn(&[&str]) -> Option<T>) -> Result<T, Failure> {
        self.lines_taken += 1;
        let words: Vec<&str> = self.lines.next().unwrap_or_default().split_ascii_whitespace().collect();
        words.strip_prefix(&[key]).and_then(parse).ok_or_else(|| {
            Failure::invalid(format!("the interface lacks a well-formed `{key}` line"))
                .at(format!("line {}", self.lines_taken))
        })
    }

    fn many<T>(&mut self, key: &str, parse: fn(&[&str]) -> Option<T>) -> Result<Vec<T>, Failure> {
        let mut items = Vec::new();
        while self.lines.peek().is_some_and(|line| line.split_ascii_whitespace().next() == Some(key)) {
            items.push(self.one(key, parse)?);
        }
        Ok(items)
    }
}

fn numbers<const N: usize>(words: &[&str]) -> Option<[u32; N]> {
    words.iter().map(|word| word.parse().ok()).collect::<Option<Vec<u32>>>()?.try_into().ok()
}

fn number(words: &[&str]) -> Option<u32> {
    numbers(words).map(|[number]| number)
}

fn slot(words: &[&str]) -> Option<Slot> {
    numbers(words).map(|[set, binding, index]| Slot { set, binding, index })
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

fn data(words: &[&str]) -> Option<Vec<u8>> {
    let dwords = words.iter().map(|word| u32::from_str_radix(word, 16).ok().map(u32::to_le_bytes));
    dwords.collect::<Option<Vec<_>>>().map(Vec::into_flattened)
}

#[cfg(test)]
mod tests {
    use shoal_components::FailureKind;

    use super::{Interface, Slot, Surface, read, write};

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
