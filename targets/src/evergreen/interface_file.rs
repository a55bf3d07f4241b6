//! A shader's interface as text, for the file beside its bare instructions. `docs/evergreen.md` describes it.
//! Users store these files, so a change needs a new version.

use std::fmt::{self, Display, Formatter};

use shoal_components::{Failure, Stage};

use super::abi::{FragmentInputs, Interface, Program, Resource, Varying};
use crate::interface_text::{Reader, data, flag, number, numbers, place, slot, write_data};

pub const SIGNATURE: &str = "shoal-evergreen";
const VERSION: u32 = 1;
const PLAIN_VARYINGS: [(Varying, &str); 4] = [
    (Varying::PrimitiveId, "primitive-id"),
    (Varying::Layer, "layer"),
    (Varying::ViewportIndex, "viewport-index"),
    (Varying::PointCoord, "point-coord"),
];

pub fn write(interface: &Interface, code_bytes: usize) -> String {
    format!("{SIGNATURE} {VERSION}\ncode-bytes {code_bytes}\n{interface}end\n")
}

impl Display for Interface {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let Self {
            stage,
            workgroup_size: [x, y, z],
            registers,
            stack_entries,
            lds_bytes,
            scratch_vectors,
            ..
        } = self;
        writeln!(
            out,
            "stage {stage}\nworkgroup {x} {y} {z}\nregisters {registers}\nstack-entries {stack_entries}"
        )?;
        writeln!(out, "shared-bytes {lds_bytes}\nscratch-vectors {scratch_vectors}")?;
        let FragmentInputs { barycentrics, position, face, fixed_position } = self.fragment_inputs;
        writeln!(out, "color-targets {}\nkills {}", self.color_targets, u32::from(self.kills))?;
        writeln!(out, "flat-varyings {}\nbarycentrics {barycentrics}", self.flat_varyings)?;
        for (key, register) in [("position", position), ("face", face), ("fixed-position", fixed_position)] {
            register.map_or(Ok(()), |register| writeln!(out, "{key} {register}"))?;
        }
        for varying in &self.varyings {
            match varying {
                Varying::Location(location) => writeln!(out, "varying location {location}"),
                Varying::Distances(first) => writeln!(out, "varying distances {first}"),
                _ => PLAIN_VARYINGS
                    .iter()
                    .filter(|own| own.0 == *varying)
                    .try_for_each(|own| writeln!(out, "varying {}", own.1)),
            }?;
        }
        for (key, table) in
            [("constant-buffer", &self.constant_buffers), ("resource", &self.resources), ("rat", &self.rats)]
        {
            table.iter().try_for_each(|resource| match resource {
                Resource::Root => writeln!(out, "{key} root"),
                Resource::ConstantData => writeln!(out, "{key} constant-data"),
                Resource::Buffer(slot) => writeln!(out, "{key} buffer {}", place(slot)),
                Resource::TexelBuffer(slot) => writeln!(out, "{key} texel-buffer {}", place(slot)),
                Resource::Image(slot) => writeln!(out, "{key} image {}", place(slot)),
                Resource::Returned(rat) => writeln!(out, "{key} returned {rat}"),
            })?;
        }
        self.samplers.iter().try_for_each(|slot| writeln!(out, "sampler {}", place(slot)))?;
        write_data(out, &self.constant_data)
    }
}

/// The program that bare instructions and the text of their interface make.
pub fn read(code: &[u8], text: &str) -> Result<Program, Failure> {
    let mut reader = Reader::start(text, SIGNATURE, VERSION)?;
    let interface = Interface {
        stage: reader.one("stage", |words| Stage::from_name(&words.join(" ")))?,
        workgroup_size: reader.one("workgroup", numbers)?,
        registers: reader.one("registers", number)?,
        stack_entries: reader.one("stack-entries", number)?,
        lds_bytes: reader.one("shared-bytes", number)?,
        scratch_vectors: reader.one("scratch-vectors", number)?,
        color_targets: reader.one("color-targets", number)?,
        kills: reader.one("kills", flag)?,
        flat_varyings: reader.one("flat-varyings", number)?,
        fragment_inputs: FragmentInputs {
            barycentrics: reader.one("barycentrics", number)?,
            position: reader.many("position", number)?.pop(),
            face: reader.many("face", number)?.pop(),
            fixed_position: reader.many("fixed-position", number)?.pop(),
        },
        varyings: reader.many("varying", varying)?,
        constant_buffers: reader.many("constant-buffer", resource)?,
        resources: reader.many("resource", resource)?,
        rats: reader.many("rat", resource)?,
        samplers: reader.many("sampler", slot)?,
        constant_data: reader.many("data", data)?.concat(),
    };
    reader.finish(code)?;
    let (dwords, []) = code.as_chunks() else { return Err(Failure::invalid("the code ends within a dword")) };
    Ok(Program { interface, code: dwords.iter().map(|&dword| u32::from_le_bytes(dword)).collect() })
}

fn varying(words: &[&str]) -> Option<Varying> {
    match words {
        ["location", location @ ..] => number(location).map(Varying::Location),
        ["distances", first @ ..] => number(first).map(Varying::Distances),
        _ => PLAIN_VARYINGS.iter().find(|own| words == [own.1]).map(|own| own.0),
    }
}

fn resource(words: &[&str]) -> Option<Resource> {
    match words {
        ["root"] => Some(Resource::Root),
        ["constant-data"] => Some(Resource::ConstantData),
        ["buffer", place @ ..] => slot(place).map(Resource::Buffer),
        ["texel-buffer", place @ ..] => slot(place).map(Resource::TexelBuffer),
        ["image", place @ ..] => slot(place).map(Resource::Image),
        ["returned", rat @ ..] => number(rat).map(Resource::Returned),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use shoal_components::FailureKind;

    use super::{read, write};

    /// Every later release must read this.
    const VERSION_1: &str = "shoal-evergreen 1\ncode-bytes 16\nstage fragment\nworkgroup 4 3 2\nregisters 20\n\
        stack-entries 2\nshared-bytes 128\nscratch-vectors 9\ncolor-targets 3\nkills 1\nflat-varyings 6\n\
        barycentrics 18\nposition 1\nface 2\nfixed-position 3\nvarying location 7\nvarying primitive-id\n\
        varying layer\nvarying viewport-index\nvarying point-coord\nvarying distances 8\nconstant-buffer root\n\
        constant-buffer constant-data\nresource buffer 0 1 2\nresource texel-buffer 0 2 2\nresource returned 0\n\
        rat image 0 3 2\nsampler 0 5 2\ndata 03020100 07060504\nend\n";

    #[test]
    fn version_1_opens_whole_and_a_cut_file_does_not() {
        assert_eq!(write(&read(&[0; 16], VERSION_1).unwrap().interface, 16), VERSION_1);
        for length in 0..VERSION_1.len() - 1 {
            assert_eq!(read(&[0; 16], &VERSION_1[..length]).unwrap_err().kind(), FailureKind::Invalid);
        }
    }
}
