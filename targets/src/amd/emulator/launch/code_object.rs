//! HSA code objects of any compiler, relocatable or linked, as LLVM's AMDGPUUsage describes them.

use object::elf::{EM_AMDGPU, FileHeader64, SHF_ALLOC};
use object::read::elf::{ElfFile64, FileHeader, SectionHeader};
use object::{
    LittleEndian, Object, ObjectKind, ObjectSection, ObjectSymbol, RelocationFlags, RelocationTarget,
};
use rmpv::Value;
use shoal_components::pipeline_state::Stage;
use shoal_systems::reference::environment::{Effects, Launch, Work};

use super::super::bits::{field, flag};
use super::super::chip::{Author, Chip, Generation};
use super::super::fault::Error;
use super::super::float::Mode;
use super::super::memory::{CODE_ADDRESS, PRIVATE_APERTURE, SHARED_APERTURE, little_endian};
use super::super::wave::WaveShape;
use super::compute::WavePlace;
use super::tables::put_bytes;
use super::{Launcher, Needs, bytes_of, require, scratch_offset};

/// The ELF flags of gfx900, gfx1030, gfx1033 and gfx1100.
const MACHINES: [(u32, Generation); 4] = [
    (0x2c, Generation::Vega),
    (0x36, Generation::Rdna2),
    (0x39, Generation::Rdna2),
    (0x41, Generation::Rdna3),
];
const METADATA_NOTE: u32 = 32;
const MAX_IMAGE_BYTES: u64 = 64 << 20;
const MAX_ARGUMENT_BYTES: u32 = 1 << 20;
const DYNAMIC_STACK_BYTES: u32 = 16 << 10;

type Elf<'a> = ElfFile64<'a, LittleEndian>;

fn damaged(problem: impl std::fmt::Display) -> Error {
    Error::Launch(format!("the code object is unusable: {problem}"))
}

/// The loaded sections.
#[derive(Default)]
struct LoadedImage {
    bytes: Vec<u8>,
    /// By section index: what to add to the address of a symbol there.
    displacements: Vec<u64>,
}

impl LoadedImage {
    fn new(elf: &Elf) -> Result<Self, Error> {
        let mut image = Self { displacements: vec![0], ..Self::default() };
        for section in elf.sections() {
            let is_linked = elf.kind() != ObjectKind::Relocatable;
            let displacement = if is_linked { 0 } else { image.bytes.len().next_multiple_of(256) as u64 };
            image.displacements.push(displacement);
            if section.elf_section_header().sh_flags(LittleEndian) & u64::from(SHF_ALLOC) != 0 {
                let start = section.address().saturating_add(displacement);
                let end = start.saturating_add(section.size());
                require(end <= MAX_IMAGE_BYTES, || {
                    format!("the code object loads more than {MAX_IMAGE_BYTES} bytes")
                })?;
                image.bytes.resize(image.bytes.len().max(end.next_multiple_of(4) as usize), 0);
                put_bytes(&mut image.bytes[start as usize..], section.data().map_err(damaged)?);
            }
        }
        image.relocate(elf)?;
        Ok(image)
    }

    fn place<'a>(&self, symbol: &impl ObjectSymbol<'a>) -> Result<u64, Error> {
        let displacement = symbol.section_index().and_then(|section| self.displacements.get(section.0));
        let missing = || damaged(format_args!("{} is not defined", symbol.name().unwrap_or_default()));
        Ok(symbol.address().wrapping_add(*displacement.ok_or_else(missing)?))
    }

    fn relocate(&mut self, elf: &Elf) -> Result<(), Error> {
        if elf.dynamic_relocations().is_some_and(|mut relocations| relocations.next().is_some()) {
            return Err(damaged("dynamic relocations are not supported"));
        }
        let is_loaded =
            |flags: u64| flags & u64::from(SHF_ALLOC) != 0 && elf.kind() == ObjectKind::Relocatable;
        for section in
            elf.sections().filter(|section| is_loaded(section.elf_section_header().sh_flags(LittleEndian)))
        {
            for (offset, relocation) in section.relocations() {
                let (RelocationTarget::Symbol(symbol), RelocationFlags::Elf { r_type }) =
                    (relocation.target(), relocation.flags())
                else {
                    return Err(damaged("a relocation has no symbol"));
                };
                let target = self
                    .place(&elf.symbol_by_index(symbol).map_err(damaged)?)?
                    .wrapping_add_signed(relocation.addend());
                let place = offset.saturating_add(self.displacements[section.index().0]);
                let (absolute, relative) = (
                    target.wrapping_add(CODE_ADDRESS).to_le_bytes(),
                    target.wrapping_sub(place).to_le_bytes(),
                );
                let patch = match r_type {
                    1 => &absolute[..4],
                    2 => &absolute[4..],
                    3 => &absolute[..],
                    4 | 10 => &relative[..4],
                    5 => &relative[..],
                    11 => &relative[4..],
                    _ => return Err(damaged(format_args!("relocation type {r_type} is not supported"))),
                };
                put_bytes(
                    self.bytes
                        .get_mut(place as usize..)
                        .ok_or_else(|| damaged("a relocation is out of range"))?,
                    patch,
                );
            }
        }
        Ok(())
    }
}

/// The kernel's entry in the MessagePack metadata, or nil.
fn kernel_metadata(elf: &Elf, symbol: &str) -> Result<Value, Error> {
    for section in elf.sections() {
        let notes = section.elf_section_header().notes(LittleEndian, elf.data()).map_err(damaged)?;
        for note in notes.into_iter().flatten().take_while(Result::is_ok).flatten() {
            if note.name() == b"AMDGPU" && note.n_type(LittleEndian) == METADATA_NOTE {
                let metadata =
                    rmpv::decode::read_value_with_max_depth(&mut note.desc(), 32).map_err(damaged)?;
                let kernel = items(&metadata["amdhsa.kernels"])
                    .find(|kernel| kernel[".symbol"].as_str() == Some(symbol));
                return Ok(kernel.cloned().unwrap_or(Value::Nil));
            }
        }
    }
    Ok(Value::Nil)
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// A kernel whose arguments are pointers to the launch's buffers in the order of their slots, and then its
/// push constants.
pub struct CodeObject {
    /// The one that the kernel requires, or else 64 by 1 by 1.
    pub workgroup_size: [u32; 3],
    words: Vec<u32>,
    needs: Needs,
    argument_bytes: u32,
    resources: u64,
    properties: u64,
    metadata: Value,
}

impl CodeObject {
    pub fn wave_size(&self) -> u32 {
        self.needs.shape.chip.lanes
    }

    /// The name may be left out if there is one kernel.
    pub fn parse(bytes: &[u8], name: Option<&str>) -> Result<Self, Error> {
        let elf = Elf::parse(bytes).map_err(damaged)?;
        let header: &FileHeader64<_> = elf.elf_header();
        let machine = MACHINES.iter().find(|machine| machine.0 == header.e_flags(LittleEndian) & 0xff);
        let Some(&(_, generation)) = machine.filter(|_| header.e_machine(LittleEndian) == EM_AMDGPU) else {
            return Err(Error::Launch(
                "the code object is not for gfx900, gfx1030, gfx1033 or gfx1100".into(),
            ));
        };
        let symbols = || elf.symbols().chain(elf.dynamic_symbols());
        let kernels = symbols().filter_map(|symbol| Some((symbol.name().ok()?.strip_suffix(".kd")?, symbol)));
        let kernels: std::collections::BTreeMap<_, _> = kernels.collect();
        let only = kernels.keys().next().copied().filter(|_| kernels.len() == 1);
        let Some((name, symbol)) = name.or(only).and_then(|name| kernels.get_key_value(name)) else {
            let names: Vec<_> = kernels.keys().collect();
            return Err(Error::Launch(format!("name one of the code object's kernels: {names:?}")));
        };
        let image = LoadedImage::new(&elf)?;
        Self::new(
            generation,
            &image.bytes,
            image.place(symbol)?,
            kernel_metadata(&elf, &format!("{name}.kd"))?,
        )
    }

    fn new(generation: Generation, image: &[u8], place: u64, metadata: Value) -> Result<Self, Error> {
        let descriptor = image.get(place as usize..).and_then(|rest| rest.get(..64));
        let descriptor = descriptor.ok_or_else(|| damaged("the kernel descriptor is cut short"))?;
        let read = |offset: usize, size: usize| little_endian(&descriptor[offset..offset + size]);
        let (registers, properties) = (read(48, 4), read(56, 2));
        let switch = |bit: u32, mode: u32| mode * field(registers, bit, 1);
        let lanes = if generation != Generation::Vega && flag(properties, 10) { 32 } else { 64 };
        let chip = Chip { generation, lanes, author: Author::Foreign };
        let shape = WaveShape {
            chip,
            stage: Stage::Compute,
            entry: (place.wrapping_add(read(16, 8)) / 4) as usize,
            vgprs: 256 / lanes * (field(registers, 0, 6) + 1),
            shared_vgprs: if chip.is_rdna() { 8 * field(read(44, 4), 0, 4) } else { 0 },
            sgprs: if chip.is_rdna() {
                chip.plain_scalars().into()
            } else {
                8 * (field(registers, 6, 4) + 1)
            },
            mode: Mode(field(registers, 12, 8) | switch(21, Mode::DX10_CLAMP) | switch(23, Mode::IEEE)),
        };
        let scratch_bytes =
            (read(4, 4) as u32).saturating_add(DYNAMIC_STACK_BYTES * field(properties, 11, 1));
        let required = |axis: usize| u32::try_from(metadata[".reqd_workgroup_size"][axis].as_u64()?).ok();
        Ok(Self {
            workgroup_size: [(0, 64), (1, 1), (2, 1)].map(|(axis, usual)| required(axis).unwrap_or(usual)),
            words: image.chunks(4).map(|word| little_endian(word) as u32).collect(),
            needs: Needs { shape, lds_bytes: read(0, 4) as u32, scratch_bytes },
            argument_bytes: read(8, 4) as u32,
            resources: read(52, 4),
            properties,
            metadata,
        })
    }

    pub fn run(&self, launch: &Launch) -> Result<Effects, Error> {
        let Work::Compute(groups) = launch.work else {
            return Err(Error::Launch("a code object needs a compute launch".into()));
        };
        let mut launcher = Launcher::new(&self.words, self.needs, launch)?;
        let user_registers = self.user_registers(&mut launcher, groups)?;
        let axes = field(self.resources, 11, 2).min(2) as usize + 1;
        launcher.dispatch(groups, self.workgroup_size, axes, |_, wave, place| {
            wave.preload(0, &user_registers);
            wave.preload(field(self.resources, 1, 5) as u16, &self.system_registers(place));
        })?;
        Ok(launcher.finish(Vec::new()))
    }

    fn arguments(&self, launch: &Launch, groups: [u32; 3]) -> Result<Vec<u8>, Error> {
        require(self.argument_bytes <= MAX_ARGUMENT_BYTES, || "the kernel's arguments are too large".into())?;
        let kind = |argument: &'_ Value| argument[".value_kind"].as_str().unwrap_or_default().to_owned();
        let pointers =
            items(&self.metadata[".args"]).filter(|argument| kind(argument) == "global_buffer").count();
        require(self.metadata.is_nil() || pointers == launch.buffers.len(), || {
            format!("the kernel takes {pointers} buffers, and {} are given", launch.buffers.len())
        })?;
        let mut bytes: Vec<u8> =
            launch.buffers.values().flat_map(|buffer| buffer.address().to_le_bytes()).collect();
        bytes.extend(&launch.push_constants);
        // LLVM may widen a load to the segment's alignment.
        bytes.resize(bytes.len().max(self.argument_bytes as usize).next_multiple_of(64), 0);
        for argument in items(&self.metadata[".args"]) {
            let value = match kind(argument).rsplit_once('_') {
                Some(("hidden_block_count", axis)) => along(groups, axis),
                Some(("hidden_group_size", axis)) => along(self.workgroup_size, axis),
                Some(("hidden_grid", "dims")) => 3,
                _ => continue,
            };
            let [offset, size] = [".offset", ".size"].map(|key| argument[key].as_u64().unwrap_or(0) as usize);
            put_bytes(bytes.get_mut(offset..).unwrap_or_default(), &value.to_le_bytes()[..size.min(4)]);
        }
        Ok(bytes)
    }

    fn user_registers(&self, launcher: &mut Launcher, groups: [u32; 3]) -> Result<Vec<u32>, Error> {
        let pair = |address: u64| [address as u32, (address >> 32) as u32];
        let memory = &mut launcher.machine.memory;
        let arguments = pair(memory.add_constant(self.arguments(launcher.launch, groups)?));
        let [width, height, depth] = self.workgroup_size;
        let grid = [0, 1, 2].map(|axis| groups[axis].wrapping_mul(self.workgroup_size[axis]));
        let Needs { lds_bytes, scratch_bytes, .. } = self.needs;
        let packet = [
            &[3 << 16, width | height << 16, depth][..],
            &grid,
            &[scratch_bytes, lds_bytes, 0, 0],
            &arguments,
            &[0; 4],
        ];
        let packet = pair(memory.add_constant(bytes_of(&packet.concat())));
        let queue = [&[0; 16][..], &[pair(SHARED_APERTURE)[1], pair(PRIVATE_APERTURE)[1]]];
        let queue = pair(memory.add_constant(bytes_of(&queue.concat())));
        let scratch = launcher.scratch_address;
        let offered: [&[u32]; 7] = [
            &launcher.scratch_descriptor(),
            &packet,
            &queue,
            &arguments,
            &[0; 2],
            &pair(scratch),
            &[scratch_bytes],
        ];
        let enabled = offered.into_iter().zip(0..).filter(|&(_, bit)| flag(self.properties, bit));
        Ok(enabled.flat_map(|(words, _)| words).copied().collect())
    }

    fn system_registers(&self, place: &WavePlace) -> Vec<u32> {
        let [x, y, z] = place.group;
        let chip = self.needs.shape.chip;
        let offered =
            [(7, x), (8, y), (9, z), (10, place.workgroup_info(chip)), (0, scratch_offset(place.number))];
        // RDNA3 has no scratch wave offset.
        let offered = offered.into_iter().take(chip.pick([5, 5, 4]));
        offered.filter(|&(bit, _)| flag(self.resources, bit)).map(|(_, value)| value).collect()
    }
}

fn along(counts: [u32; 3], axis: &str) -> u32 {
    ["x", "y", "z"].iter().position(|name| *name == axis).map_or(0, |axis| counts[axis])
}
