//! The sections ahead of the decorations. They come from the input, and are written last, when it is
//! known which ids are left.

use shoal_components::Failure;
use spirv::Op as Spv;

use super::{Section, Writer};
use crate::spirv::debug_info::OPENCL_SET;
use crate::spirv::words::{Entry, HEADER_WORDS, MAX_ID_BOUND, Raw, Text};

const GLSL_SET: &str = "GLSL.std.450";
const GLSL_SET_WORDS: [u32; 4] =
    [u32::from_le_bytes(*b"GLSL"), u32::from_le_bytes(*b".std"), u32::from_le_bytes(*b".450"), 0];

/// Extensions that nothing needs once non-semantic information is gone.
const NON_SEMANTIC_EXTENSIONS: [&str; 3] =
    ["SPV_KHR_non_semantic_info", "SPV_GOOGLE_hlsl_functionality1", "SPV_GOOGLE_user_type"];

impl<'w> Writer<'w, '_> {
    fn glsl_import(&self) -> Option<u32> {
        let mut imports = self.preamble.definitions.iter().filter(|raw| raw.is(Spv::ExtInstImport));
        imports.find(|raw| Text(&raw.words[1..]).is(GLSL_SET)).map(|raw| raw.words[0])
    }

    #[inline]
    pub(super) fn glsl_set_id(&mut self) -> u32 {
        if self.glsl_set == 0 {
            self.glsl_set = self.shared_id(self.glsl_import().unwrap_or(0));
        }
        self.glsl_set
    }

    pub(super) fn write_head(&mut self) -> Result<Section<'w>, Failure> {
        let mut head = Section::new(self.preamble.end + 8, self.bump);
        head.words.extend_from_slice_copy(&self.words[..HEADER_WORDS]);
        let (mut at, mut wrote_modes) = (HEADER_WORDS, false);
        while at < self.preamble.end {
            let raw = Raw::read(self.words, at)?;
            at = raw.end();
            let Some(opcode) = raw.preamble_opcode().filter(|opcode| !opcode.is_annotation()) else {
                continue;
            };
            if opcode == Spv::MemoryModel && self.glsl_set != 0 && self.glsl_import().is_none() {
                head.put(Spv::ExtInstImport, &[self.glsl_set], &GLSL_SET_WORDS);
            }
            if opcode.is_debug() && !std::mem::replace(&mut wrote_modes, true) {
                head.words.extend_from_slice_copy(&self.modes.words);
            }
            self.copy_to_head(&mut head, opcode, raw)?;
        }
        if !wrote_modes {
            head.words.extend_from_slice_copy(&self.modes.words);
        }
        if self.next_id > MAX_ID_BOUND {
            return Err(Failure::unsupported(format!("the output needs more than {MAX_ID_BOUND} ids")));
        }
        head.words[3] = self.next_id;
        Ok(head)
    }

    #[inline(always)]
    fn copy_to_head(&mut self, head: &mut Section, opcode: Spv, raw: Raw) -> Result<(), Failure> {
        match opcode {
            Spv::ExecutionModeId | Spv::Nop => {}
            Spv::Extension if self.is_stripped_extension(Text(raw.words)) => {}
            Spv::EntryPoint => self.write_entry_point(head, raw)?,
            Spv::ExtInstImport | Spv::String => {
                let ([source], text) = raw.split()?;
                let is_optional = match opcode {
                    Spv::String => self.options.strip_debug,
                    _ => Text(text).starts_with("NonSemantic.") || Text(text).is(OPENCL_SET),
                };
                if !is_optional || self.written_id(source).is_some() {
                    head.put(opcode, &[self.shared_id(source)], text);
                }
            }
            _ if opcode.is_debug() && self.options.strip_debug => {}
            Spv::MemberName => {
                let ([source, declared], name) = raw.split()?;
                if let Some((id, member)) =
                    self.written_id(source).zip(self.ir.types.member_position(source, declared))
                {
                    head.put(opcode, &[id, member], name);
                }
            }
            Spv::ExecutionMode | Spv::Name => {
                let ([source], rest) = raw.split()?;
                if let Some(id) = self.written_id(source) {
                    head.put(opcode, &[id], rest);
                }
            }
            Spv::Source if raw.words.len() > 2 => {
                let ([language, version, file], text) = raw.split()?;
                head.put(opcode, &[language, version, self.shared_id(file)], text);
            }
            _ => head.put(opcode, raw.words, &[]),
        }
        Ok(())
    }

    fn is_stripped_extension(&self, name: Text) -> bool {
        let is_unneeded = NON_SEMANTIC_EXTENSIONS.iter().any(|extension| name.is(extension))
            || (name.is("SPV_GOOGLE_decorate_string") && !self.wrote_string_decoration);
        self.options.strip_non_semantic && is_unneeded
    }

    /// The interface loses the variables that the module has lost.
    fn write_entry_point(&mut self, head: &mut Section, raw: Raw) -> Result<(), Failure> {
        let entry = Entry::read(raw)?;
        let start = head.begin(raw.opcode);
        head.words.extend([raw.words[0], self.shared_id(entry.function)]);
        head.words.extend_from_slice_copy(entry.name.0);
        let globals =
            entry.interface.iter().filter(|&&source| self.is_global.get(source as usize) == Some(&true));
        head.words.extend(globals.filter_map(|&source| self.written_id(source)));
        head.end(start);
        Ok(())
    }
}
