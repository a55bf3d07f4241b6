//! A kernel as a shared object, laid out as a linker would: the form that ROCm's loader takes.

use object::write::elf::{ProgramHeader, Writer};
use object::{Endianness, elf};

use super::{DESCRIPTOR_SYMBOL, SYMBOL, Section, file_header, hsa, notes, section_header, symbol};
use crate::amd::abi::Program;
use crate::amd::chips::Chip;

/// Each segment is mapped this much further from its place in the file than the one before.
const PAGE: u64 = 0x1000;
const DYNAMIC_ENTRIES: usize = 6;
const SYMBOL_BYTES: u64 = 24;

pub fn write_linked(chip: &Chip, program: &Program, code_bytes: u32) -> Vec<u8> {
    let text: Vec<u8> = program.code.iter().flat_map(|word| word.to_le_bytes()).collect();
    let (notes, mut descriptor) = (notes(chip, program), hsa::kernel_descriptor(&program.interface));
    let sections: [Section; 3] = [
        (b".note", elf::SHT_NOTE, elf::SHF_ALLOC, 4, &notes),
        (b".rodata", elf::SHT_PROGBITS, elf::SHF_ALLOC, 64, &[0; 64]),
        (b".text", elf::SHT_PROGBITS, elf::SHF_ALLOC | elf::SHF_EXECINSTR, 256, &text),
    ];
    let names = [SYMBOL, DESCRIPTOR_SYMBOL].map(str::as_bytes);

    let mut bytes = Vec::new();
    let mut writer = Writer::new(Endianness::Little, true, &mut bytes);
    writer.reserve_file_header();
    writer.reserve_program_headers(5);
    let dynamic_names =
        names.map(|name| (writer.add_dynamic_string(name), writer.reserve_dynamic_symbol_index()).0);
    writer.reserve_dynsym_section_index();
    writer.reserve_hash_section_index();
    writer.reserve_dynstr_section_index();
    let tables =
        [writer.reserve_dynsym(), writer.reserve_hash(1, 3), writer.reserve_dynstr()].map(|at| at as u64);
    let places = sections.map(|(name, .., alignment, content)| {
        (
            writer.add_section_name(name),
            writer.reserve_section_index(),
            writer.reserve(content.len(), alignment),
        )
    });
    writer.reserve_dynamic_section_index();
    let dynamic = writer.reserve_dynamic(DYNAMIC_ENTRIES) as u64;
    let plain_names = names.map(|name| (writer.add_string(name), writer.reserve_symbol_index(None)).0);
    writer.reserve_symtab_section_index();
    writer.reserve_symtab();
    writer.reserve_strtab_section_index();
    writer.reserve_strtab();
    writer.reserve_shstrtab_section_index();
    writer.reserve_shstrtab();
    writer.reserve_section_headers();

    let [note, data, code] = places.map(|place| place.2 as u64);
    descriptor[hsa::ENTRY_OFFSET_FIELD as usize..][..8].copy_from_slice(&(code + PAGE - data).to_le_bytes());
    let symbols = |[kernel, descriptor]: [_; 2]| {
        [
            symbol(kernel, elf::STT_FUNC, places[2].1, code + PAGE, code_bytes),
            symbol(descriptor, elf::STT_OBJECT, places[1].1, data, 64),
        ]
    };
    writer.write_file_header(&file_header(chip, program, elf::ET_DYN)).expect("a vector can grow");
    writer.write_align_program_headers();
    for (p_type, p_flags, p_offset, pages, size, p_align) in [
        (elf::PT_LOAD, elf::PF_R, 0, 0, data as usize + descriptor.len(), PAGE),
        (elf::PT_LOAD, elf::PF_R | elf::PF_X, code, 1, text.len(), PAGE),
        (elf::PT_LOAD, elf::PF_R | elf::PF_W, dynamic, 2, 16 * DYNAMIC_ENTRIES, PAGE),
        (elf::PT_DYNAMIC, elf::PF_R | elf::PF_W, dynamic, 2, 16 * DYNAMIC_ENTRIES, 8),
        (elf::PT_NOTE, elf::PF_R, note, 0, notes.len(), 4),
    ] {
        let (p_vaddr, p_memsz) = (p_offset + pages * PAGE, size as u64);
        writer.write_program_header(&ProgramHeader {
            p_type,
            p_flags,
            p_offset,
            p_vaddr,
            p_paddr: p_vaddr,
            p_filesz: p_memsz,
            p_memsz,
            p_align,
        });
    }
    writer.write_null_dynamic_symbol();
    symbols(dynamic_names).iter().for_each(|symbol| writer.write_dynamic_symbol(symbol));
    writer.write_hash(1, 3, |index| Some(elf::hash(names[index.checked_sub(1)? as usize])));
    writer.write_dynstr();
    for (section, content) in sections.iter().zip([&notes, &descriptor[..], &text]) {
        writer.write_align(section.3);
        writer.write(content);
    }
    writer.write_align_dynamic();
    let [symbol_table, hash, strings] = tables;
    let entries: [_; DYNAMIC_ENTRIES] = [
        (elf::DT_SYMTAB, symbol_table),
        (elf::DT_SYMENT, SYMBOL_BYTES),
        (elf::DT_STRTAB, strings),
        (elf::DT_STRSZ, writer.dynstr_len() as u64),
        (elf::DT_HASH, hash),
        (elf::DT_NULL, 0),
    ];
    entries.into_iter().for_each(|(tag, value)| writer.write_dynamic(tag, value));
    writer.write_null_symbol();
    symbols(plain_names).iter().for_each(|symbol| writer.write_symbol(symbol));
    writer.write_strtab();
    writer.write_shstrtab();

    writer.write_null_section_header();
    writer.write_dynsym_section_header(symbol_table, 1);
    writer.write_hash_section_header(hash);
    writer.write_dynstr_section_header(strings);
    for ((section, (name, _, offset)), address) in sections.iter().zip(places).zip([note, data, code + PAGE])
    {
        writer.write_section_header(&section_header(section, name, offset, address));
    }
    writer.write_dynamic_section_header(dynamic + 2 * PAGE);
    writer.write_symtab_section_header(1);
    writer.write_strtab_section_header();
    writer.write_shstrtab_section_header();
    bytes
}
