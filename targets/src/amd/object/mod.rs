//! Relocatable ELF objects. A compute shader's is an HSA code object, version 5. Each has a note
//! with the shader's [`Interface`](super::abi::Interface).

mod hsa;
mod linked;
mod note;

use object::read::elf::{ElfFile64, FileHeader as _, SectionHeader as _};
use object::write::StringId;
use object::write::elf::{FileHeader, Rel, SectionHeader, SectionIndex, Sym, Writer};
use object::{Endianness, Object, ObjectSection, elf};
use shoal_components::{Failure, Stage};

pub use self::linked::write_linked;
use super::abi::Program;
use super::chips::Chip;
use super::isa::print::SYMBOL;

const ELFOSABI_AMDGPU_HSA: u8 = 64;
const HSA_CODE_OBJECT_V5: u8 = 3;
const XNACK_OFF: u32 = 0x200;
const R_AMDGPU_REL64: u32 = 5;
const NT_AMDGPU_METADATA: u32 = 32;
const NOTE_OWNER: &str = "Shoal";
const DESCRIPTOR_SYMBOL: &str = "main.kd";

/// Name, type, flags, alignment and content.
type Section<'s> = (&'s [u8], u32, u32, usize, &'s [u8]);

fn push_note(notes: &mut Vec<u8>, owner: &str, kind: u32, content: &[u8]) {
    notes.extend(
        [owner.len() as u32 + 1, content.len() as u32, kind].iter().flat_map(|word| word.to_le_bytes()),
    );
    notes.extend(owner.bytes());
    notes.resize((notes.len() + 1).next_multiple_of(4), 0);
    notes.extend(content);
    notes.resize(notes.len().next_multiple_of(4), 0);
}

fn notes(chip: &Chip, program: &Program) -> Vec<u8> {
    let mut notes = Vec::with_capacity(768);
    if program.interface.stage == Stage::Compute {
        push_note(&mut notes, "AMDGPU", NT_AMDGPU_METADATA, &hsa::metadata(chip, &program.interface));
    }
    push_note(&mut notes, NOTE_OWNER, note::VERSION, &note::write(&program.interface));
    notes
}

fn file_header(chip: &Chip, program: &Program, e_type: u16) -> FileHeader {
    let is_kernel = program.interface.stage == Stage::Compute;
    let (os_abi, abi_version) =
        if is_kernel { (ELFOSABI_AMDGPU_HSA, HSA_CODE_OBJECT_V5) } else { (elf::ELFOSABI_NONE, 0) };
    let e_flags = chip.elf_machine | if is_kernel && chip.has_xnack { XNACK_OFF } else { 0 };
    FileHeader { os_abi, abi_version, e_type, e_machine: elf::EM_AMDGPU, e_entry: 0, e_flags }
}

fn section_header(
    &(_, sh_type, flags, alignment, content): &Section,
    name: StringId,
    offset: usize,
    address: u64,
) -> SectionHeader {
    SectionHeader {
        name: Some(name),
        sh_type,
        sh_flags: flags.into(),
        sh_addr: address,
        sh_offset: offset as u64,
        sh_size: content.len() as u64,
        sh_link: 0,
        sh_info: 0,
        sh_addralign: alignment as u64,
        sh_entsize: 0,
    }
}

fn symbol(name: StringId, kind: u8, section: SectionIndex, address: u64, size: u32) -> Sym {
    Sym {
        name: Some(name),
        section: Some(section),
        st_info: elf::STB_GLOBAL << 4 | kind,
        st_other: elf::STV_PROTECTED,
        st_shndx: 0,
        st_value: address,
        st_size: size.into(),
    }
}

/// `code_bytes` leaves out the constant data at the end of the code.
pub fn write(chip: &Chip, program: &Program, code_bytes: u32) -> Vec<u8> {
    let is_kernel = program.interface.stage == Stage::Compute;
    let text: Vec<u8> = program.code.iter().flat_map(|word| word.to_le_bytes()).collect();
    let (notes, descriptor) = (notes(chip, program), hsa::kernel_descriptor(&program.interface));
    let sections: [Section; 3] = [
        (b".text", elf::SHT_PROGBITS, elf::SHF_ALLOC | elf::SHF_EXECINSTR, 256, &text),
        (b".note", elf::SHT_NOTE, elf::SHF_ALLOC, 4, &notes),
        (b".rodata", elf::SHT_PROGBITS, elf::SHF_ALLOC, 64, &descriptor),
    ];
    let sections = &sections[..2 + usize::from(is_kernel)];
    let symbols = [(SYMBOL, elf::STT_FUNC, 0, code_bytes), (DESCRIPTOR_SYMBOL, elf::STT_OBJECT, 2, 64)];

    let mut bytes = Vec::new();
    let mut writer = Writer::new(Endianness::Little, true, &mut bytes);
    writer.reserve_file_header();
    let places: Vec<_> = sections
        .iter()
        .map(|section| {
            (
                writer.add_section_name(section.0),
                writer.reserve_section_index(),
                writer.reserve(section.4.len(), section.3),
            )
        })
        .collect();
    let relocations = is_kernel.then(|| {
        (
            writer.add_section_name(b".rela.rodata"),
            writer.reserve_section_index(),
            writer.reserve_relocations(1, true),
        )
    });
    let symbols: Vec<_> = symbols[..1 + usize::from(is_kernel)]
        .iter()
        .map(|&(name, kind, section, size)| {
            writer.reserve_symbol_index(Some(places[section].1));
            symbol(writer.add_string(name.as_bytes()), kind, places[section].1, 0, size)
        })
        .collect();
    let symbol_table = writer.reserve_symtab_section_index();
    writer.reserve_symtab();
    writer.reserve_strtab_section_index();
    writer.reserve_strtab();
    writer.reserve_shstrtab_section_index();
    writer.reserve_shstrtab();
    writer.reserve_section_headers();

    writer.write_file_header(&file_header(chip, program, elf::ET_REL)).expect("a vector can grow");
    for section in sections {
        writer.write_align(section.3);
        writer.write(section.4);
    }
    if is_kernel {
        let r_offset = hsa::ENTRY_OFFSET_FIELD;
        writer.write_align_relocation();
        writer.write_relocation(
            true,
            &Rel { r_offset, r_sym: 1, r_type: R_AMDGPU_REL64, r_addend: r_offset as i64 },
        );
    }
    writer.write_null_symbol();
    symbols.iter().for_each(|symbol| writer.write_symbol(symbol));
    writer.write_strtab();
    writer.write_shstrtab();
    writer.write_null_section_header();
    for (section, &(name, _, offset)) in sections.iter().zip(&places) {
        writer.write_section_header(&section_header(section, name, offset, 0));
    }
    if let Some((name, _, offset)) = relocations {
        writer.write_relocation_section_header(name, places[2].1, symbol_table, offset, 1, true);
    }
    writer.write_symtab_section_header(1);
    writer.write_strtab_section_header();
    writer.write_shstrtab_section_header();
    bytes
}

/// The program in an object that Shoal wrote; `None` for anyone else's.
pub fn read(bytes: &[u8]) -> Result<Option<Program>, Failure> {
    let damaged = |error: object::Error| Failure::invalid(format!("a damaged ELF object: {error}"));
    let file = ElfFile64::<Endianness>::parse(bytes).map_err(damaged)?;
    let endian = file.elf_header().endian().map_err(damaged)?;
    for section in file.elf_section_table().iter() {
        let Some(mut notes) = section.notes(endian, bytes).map_err(damaged)? else { continue };
        while let Some(found) = notes.next().map_err(damaged)? {
            if found.name() != NOTE_OWNER.as_bytes() {
                continue;
            }
            if !(1..=note::VERSION).contains(&found.n_type(endian)) {
                return Err(Failure::unsupported(format!(
                    "version {} of Shoal's object note",
                    found.n_type(endian)
                )));
            }
            let interface = note::read(found.n_type(endian), found.desc())
                .ok_or_else(|| Failure::invalid("a damaged interface note"))?;
            let text =
                file.section_by_name(".text").ok_or_else(|| Failure::invalid("an object without code"))?;
            let code = text
                .data()
                .map_err(damaged)?
                .as_chunks()
                .0
                .iter()
                .map(|&word| u32::from_le_bytes(word))
                .collect();
            return Ok(Some(Program { interface, code }));
        }
    }
    Ok(None)
}
