//! A shader's interface as text, for the file beside its bare instructions. `docs/tesla.md` describes it.
//! Users store these files, so a change needs a new version.

use std::fmt::{self, Display, Formatter};

use shoal_components::{Failure, Stage};

use super::abi::{
    Compute, ConstantBuffer, DriverValue, Fragment, Input, Interface, Interpolation, MAX_COLORS, Program,
    ProgramType, Texture, Varying,
};
use crate::interface_text::{Reader, data, flag, number, numbers, place, slot, write_data};

pub const SIGNATURE: &str = "shoal-tesla";
const VERSION: u32 = 1;
/// By [`Interpolation`].
const INTERPOLATIONS: [(Interpolation, &str); 3] = [
    (Interpolation::Flat, "flat"),
    (Interpolation::Linear, "linear"),
    (Interpolation::Perspective, "perspective"),
];

pub fn write(interface: &Interface, code_bytes: usize) -> String {
    format!("{SIGNATURE} {VERSION}\ncode-bytes {code_bytes}\n{interface}end\n")
}

impl Display for Interface {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        match &self.program_type {
            ProgramType::Compute(Compute { workgroup_size: [x, y, z], shared_bytes, global_buffers }) => {
                writeln!(out, "stage compute\nworkgroup {x} {y} {z}\nshared-bytes {shared_bytes}")?;
                global_buffers.iter().try_for_each(|slot| writeln!(out, "global {}", place(slot)))
            }
            ProgramType::Fragment(own) => {
                let [per_sample, discards, mask, depth] =
                    [own.per_sample, own.discards, own.writes_sample_mask, own.writes_depth].map(u32::from);
                writeln!(out, "stage fragment\nper-sample {per_sample}\ndiscards {discards}")?;
                writeln!(out, "colors {}\nsample-mask {mask}\ndepth {depth}", own.colors)?;
                own.inputs.iter().try_for_each(|input| writeln!(out, "input {input}"))
            }
        }?;
        writeln!(out, "registers {}\nlocal-bytes {}", self.registers, self.local_bytes)?;
        self.constant_buffers.iter().try_for_each(|buffer| match buffer {
            ConstantBuffer::Buffer(slot) => writeln!(out, "constant buffer {}", place(slot)),
            ConstantBuffer::PushConstants => writeln!(out, "constant push-constants"),
            ConstantBuffer::Data => writeln!(out, "constant data"),
            ConstantBuffer::DriverValues => writeln!(out, "constant driver-values"),
            ConstantBuffer::SamplePositions => writeln!(out, "constant sample-positions"),
        })?;
        self.driver_values.iter().try_for_each(|value| match value {
            DriverValue::BufferBytes(slot) => writeln!(out, "driver buffer-bytes {}", place(slot)),
            DriverValue::Samples(slot) => writeln!(out, "driver samples {}", place(slot)),
            DriverValue::SampleShiftX(slot) => writeln!(out, "driver sample-shift-x {}", place(slot)),
            DriverValue::SampleShiftY(slot) => writeln!(out, "driver sample-shift-y {}", place(slot)),
            DriverValue::ViewIndex => writeln!(out, "driver view-index"),
        })?;
        self.textures.iter().try_for_each(|texture| match texture {
            Texture::Image(slot) => writeln!(out, "texture image {}", place(slot)),
            Texture::TexelBuffer(slot) => writeln!(out, "texture texel-buffer {}", place(slot)),
        })?;
        self.samplers.iter().try_for_each(|slot| writeln!(out, "sampler {}", place(slot)))?;
        write_data(out, &self.constant_data)
    }
}

impl Display for Input {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let (varying, component, interpolation) = match *self {
            Self::Position(component) => return write!(out, "position {component}"),
            Self::Varying { varying, component, interpolation } => (varying, component, interpolation),
        };
        write!(out, "{} ", INTERPOLATIONS[interpolation as usize].1)?;
        match varying {
            Varying::Location(location) => write!(out, "location {location} {component}"),
            Varying::Distances(first) => write!(out, "distances {first} {component}"),
            Varying::PrimitiveId => write!(out, "primitive-id {component}"),
            Varying::Layer => write!(out, "layer {component}"),
            Varying::ViewportIndex => write!(out, "viewport-index {component}"),
            Varying::PointCoord => write!(out, "point-coord {component}"),
        }
    }
}

/// The program that bare instructions and the text of their interface make.
pub fn read(code: &[u8], text: &str) -> Result<Program, Failure> {
    let mut reader = Reader::start(text, SIGNATURE, VERSION)?;
    let is_known = |stage: &Stage| matches!(stage, Stage::Compute | Stage::Fragment);
    let program_type =
        match reader.one("stage", |words| Stage::from_name(&words.join(" ")).filter(is_known))? {
            Stage::Compute => ProgramType::Compute(Compute {
                workgroup_size: reader.one("workgroup", numbers)?,
                shared_bytes: reader.one("shared-bytes", number)?,
                global_buffers: reader.many("global", slot)?,
            }),
            _ => ProgramType::Fragment(Fragment {
                per_sample: reader.one("per-sample", flag)?,
                discards: reader.one("discards", flag)?,
                colors: reader.one("colors", |words| number(words).filter(|&colors| colors <= MAX_COLORS))?,
                writes_sample_mask: reader.one("sample-mask", flag)?,
                writes_depth: reader.one("depth", flag)?,
                inputs: reader.many("input", input)?,
            }),
        };
    let interface = Interface {
        program_type,
        registers: reader.one("registers", number)?,
        local_bytes: reader.one("local-bytes", number)?,
        constant_buffers: reader.many("constant", constant_buffer)?,
        driver_values: reader.many("driver", driver_value)?,
        textures: reader.many("texture", texture)?,
        samplers: reader.many("sampler", slot)?,
        constant_data: reader.many("data", data)?.concat(),
    };
    reader.finish(code)?;
    let (words, []) = code.as_chunks() else { return Err(Failure::invalid("the code ends within a word")) };
    Ok(Program { interface, code: words.iter().map(|&word| u32::from_le_bytes(word)).collect() })
}

fn input(words: &[&str]) -> Option<Input> {
    let [kind, named @ .., component] = words else { return None };
    let component = number(&[component]).filter(|&component| component < 4)?;
    let varying = match named {
        [] if *kind == "position" => return Some(Input::Position(component)),
        ["location", location] => Varying::Location(number(&[location])?),
        ["distances", first] => Varying::Distances(number(&[first])?),
        ["primitive-id"] => Varying::PrimitiveId,
        ["layer"] => Varying::Layer,
        ["viewport-index"] => Varying::ViewportIndex,
        ["point-coord"] => Varying::PointCoord,
        _ => return None,
    };
    Some(Input::Varying {
        varying,
        component,
        interpolation: INTERPOLATIONS.iter().find(|own| own.1 == *kind)?.0,
    })
}

fn constant_buffer(words: &[&str]) -> Option<ConstantBuffer> {
    match words {
        ["buffer", place @ ..] => slot(place).map(ConstantBuffer::Buffer),
        ["push-constants"] => Some(ConstantBuffer::PushConstants),
        ["data"] => Some(ConstantBuffer::Data),
        ["driver-values"] => Some(ConstantBuffer::DriverValues),
        ["sample-positions"] => Some(ConstantBuffer::SamplePositions),
        _ => None,
    }
}

fn driver_value(words: &[&str]) -> Option<DriverValue> {
    match words {
        ["buffer-bytes", place @ ..] => slot(place).map(DriverValue::BufferBytes),
        ["samples", place @ ..] => slot(place).map(DriverValue::Samples),
        ["sample-shift-x", place @ ..] => slot(place).map(DriverValue::SampleShiftX),
        ["sample-shift-y", place @ ..] => slot(place).map(DriverValue::SampleShiftY),
        ["view-index"] => Some(DriverValue::ViewIndex),
        _ => None,
    }
}

fn texture(words: &[&str]) -> Option<Texture> {
    match words {
        ["image", place @ ..] => slot(place).map(Texture::Image),
        ["texel-buffer", place @ ..] => slot(place).map(Texture::TexelBuffer),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use shoal_components::FailureKind;

    use super::{read, write};

    /// Every later release must read these.
    const VERSION_1: [&str; 2] = [
        "shoal-tesla 1\ncode-bytes 8\nstage compute\nworkgroup 4 3 2\nshared-bytes 128\nglobal 0 1 2\nregisters 20\n\
        local-bytes 16\nconstant buffer 0 2 0\nconstant push-constants\nconstant data\nconstant driver-values\n\
        driver buffer-bytes 0 1 2\ndriver view-index\ntexture texel-buffer 1 0 0\ndata 03020100 07060504\nend\n",
        "shoal-tesla 1\ncode-bytes 8\nstage fragment\nper-sample 1\ndiscards 0\ncolors 2\nsample-mask 0\ndepth 1\n\
        input position 3\ninput perspective location 7 2\ninput linear distances 8 1\ninput flat primitive-id 0\n\
        input flat layer 0\ninput flat viewport-index 0\ninput linear point-coord 1\nregisters 9\nlocal-bytes 0\n\
        constant sample-positions\ndriver samples 0 3 0\ndriver sample-shift-x 0 3 0\ndriver sample-shift-y 0 3 0\n\
        texture image 0 3 0\nsampler 0 5 2\nend\n",
    ];

    #[test]
    fn version_1_opens_whole_and_a_cut_file_does_not() {
        for text in VERSION_1 {
            assert_eq!(write(&read(&[0; 8], text).unwrap().interface, 8), text);
            for length in 0..text.len() - 1 {
                assert_eq!(read(&[0; 8], &text[..length]).unwrap_err().kind(), FailureKind::Invalid);
            }
        }
    }
}
