//! A module's source files, and the line of each instruction, from `OpLine` and `DebugLine`.

use std::collections::BTreeMap;

use ahash::AHashMap;
use spirv::{NonsemanticShaderDebuginfo100Op as DebugOp, Op as Spv};

use super::debug_info::DebugSets;
use super::words::{Raw, Text};

/// A name is repeated for many instructions, so a longer one is cut.
const MOST_NAME_CHARACTERS: usize = 512;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Line {
    /// In [`SourceMap::files`].
    pub file: usize,
    pub number: u32,
}

#[derive(Debug, Default)]
pub struct SourceFile {
    pub name: String,
    /// By the numbers that the compiler gave them. Empty where the module does not hold the text.
    pub lines: BTreeMap<u32, String>,
}

#[derive(Debug, Default)]
pub struct SourceMap<'w> {
    pub files: Vec<SourceFile>,
    words: &'w [u32],
    by_name: AHashMap<String, usize>,
    /// From each word offset on, up to the next.
    marks: Vec<(u32, Option<Line>)>,
}

impl<'w> SourceMap<'w> {
    /// It takes what it can read, and passes over the rest.
    pub fn new(words: &'w [u32]) -> Self {
        let mut scan = Scan { map: Self { words, ..Self::default() }, ..Scan::default() };
        for raw in Raw::all(words) {
            if raw.is(Spv::Function) && scan.strings.is_empty() {
                break;
            }
            scan.read(raw);
        }
        for (file, text) in scan.texts {
            scan.map.add_text(file, &String::from_utf8_lossy(&text));
        }
        scan.map
    }

    /// The last line that the function of the instruction at this word offset has named by then.
    pub fn line(&self, at: u32) -> Option<Line> {
        self.marks[..self.marks.partition_point(|mark| mark.0 < at)].last()?.1
    }

    /// The same for the origin of machine code. What merges a variable's values belongs to no line.
    pub fn code_line(&self, at: u32) -> Option<Line> {
        self.line(at).filter(|_| !Raw::read(self.words, at as usize).is_ok_and(|raw| raw.is(Spv::Variable)))
    }

    /// Numbers a file's text as a preprocessor does. A `#line` may go on in another file.
    pub fn add_text(&mut self, mut file: usize, text: &str) {
        let mut lines = text.trim_start_matches('\u{feff}').lines().peekable();
        // glslang writes these ahead of the text.
        let had_preamble =
            std::iter::from_fn(|| lines.next_if(|line| line.starts_with("// OpModuleProcessed"))).count() > 0;
        lines.next_if(|&line| had_preamble && line == "#line 1");
        let mut number = 1u32;
        for line in lines {
            self.files[file].lines.insert(number, line.trim_start_matches('\u{feff}').to_owned());
            number = number.saturating_add(1);
            if let Some((next, name)) = line_directive(line) {
                (number, file) = (next, name.map_or(file, |name| self.file_named(name)));
            }
        }
    }

    fn file_named(&mut self, name: &str) -> usize {
        let name: String = name.chars().take(MOST_NAME_CHARACTERS).collect();
        *self.by_name.entry(name).or_insert_with_key(|name| {
            self.files.push(SourceFile { name: name.clone(), ..SourceFile::default() });
            self.files.len() - 1
        })
    }
}

fn line_directive(line: &str) -> Option<(u32, Option<&str>)> {
    let rest = line.trim_start().strip_prefix('#')?.trim_start().strip_prefix("line")?;
    Some((rest.split_whitespace().next()?.parse().ok()?, rest.split('"').nth(1)))
}

#[derive(Default)]
struct Scan<'w> {
    map: SourceMap<'w>,
    sets: DebugSets,
    strings: AHashMap<u32, Text<'w>>,
    constants: AHashMap<u32, u32>,
    /// By the id of a file's name, or of its `DebugSource`.
    files: AHashMap<u32, usize>,
    /// A text may be continued in the middle of a character, so it is decoded last.
    texts: Vec<(usize, Vec<u8>)>,
}

impl<'w> Scan<'w> {
    fn read(&mut self, raw: Raw<'w>) -> Option<()> {
        if let Some((op, result, arguments)) = self.sets.read(raw) {
            return self.read_debug(raw, op, result, arguments);
        }
        match (Spv::from_u32(raw.opcode)?, raw.words) {
            (Spv::String, &[id, ref text @ ..]) => _ = self.strings.insert(id, Text(text)),
            (Spv::Constant, &[_, id, value]) => _ = self.constants.insert(id, value),
            (Spv::Source, &[_, _, name, ref text @ ..]) => {
                let file = self.file(name)?;
                self.texts.push((file, Text(text).bytes().collect()));
            }
            (Spv::SourceContinued, text) => self.texts.last_mut()?.1.extend(Text(text).bytes()),
            (Spv::Line, &[name, number, _]) => self.mark(raw, name, number),
            (Spv::FunctionEnd, _) => self.map.marks.push((raw.at as u32, None)),
            _ => {}
        }
        Some(())
    }

    fn read_debug(&mut self, raw: Raw, op: DebugOp, result: u32, arguments: &[u32]) -> Option<()> {
        // Each string is taken once, so that the texts are no longer than the module.
        match (op, arguments) {
            (DebugOp::DebugSource, &[name, ref text @ ..]) => {
                let file = self.file(name)?;
                self.files.insert(result, file);
                self.texts.push((file, self.strings.remove(text.first()?)?.bytes().collect()));
            }
            (DebugOp::DebugSourceContinued, [text]) => {
                self.texts.last_mut()?.1.extend(self.strings.remove(text)?.bytes())
            }
            (DebugOp::DebugLine, [source, number, ..]) => {
                self.mark(raw, *source, *self.constants.get(number)?)
            }
            _ => {}
        }
        Some(())
    }

    fn file(&mut self, id: u32) -> Option<usize> {
        if !self.files.contains_key(&id) {
            let file = self.map.file_named(&self.strings.get(&id)?.decode());
            self.files.insert(id, file);
        }
        self.files.get(&id).copied()
    }

    fn mark(&mut self, raw: Raw, file: u32, number: u32) {
        let line = self.file(file).filter(|_| number > 0).map(|file| Line { file, number });
        self.map.marks.push((raw.at as u32, line));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_numbered_as_a_preprocessor_does() {
        let mut map = SourceMap::default();
        let main = map.file_named("main");
        let preamble = "// OpModuleProcessed a\n// OpModuleProcessed b\n#line 1\n";
        map.add_text(
            main,
            &format!("{preamble}\u{feff}one\r\n# line 7 \"other\"\r\nseven\n#line 4000000000\nfar"),
        );
        let lines =
            |file: usize| Vec::from_iter(map.files[file].lines.iter().map(|(at, text)| (*at, &text[..])));
        assert_eq!(lines(0), [(1, "one"), (2, "# line 7 \"other\"")]);
        assert_eq!(lines(1), [(7, "seven"), (8, "#line 4000000000"), (4_000_000_000, "far")]);
    }
}
