//! The lines of the file that lies beside bare instructions: each is a key and its words.

use std::fmt::{self, Formatter};
use std::iter::Peekable;
use std::str::Lines;

use shoal_components::Failure;
use shoal_systems::reference::environment::Slot;

const DATA_LINE_BYTES: usize = 32;

pub fn place(Slot { set, binding, index }: &Slot) -> String {
    format!("{set} {binding} {index}")
}

pub fn write_data(out: &mut Formatter<'_>, constant_data: &[u8]) -> fmt::Result {
    for line in constant_data.chunks(DATA_LINE_BYTES) {
        write!(out, "data")?;
        let mut dwords = line.as_chunks().0.iter();
        dwords.try_for_each(|&dword| write!(out, " {:08x}", u32::from_le_bytes(dword)))?;
        writeln!(out)?;
    }
    Ok(())
}

pub struct Reader<'t> {
    lines: Peekable<Lines<'t>>,
    lines_taken: usize,
    code_bytes: u32,
}

impl<'t> Reader<'t> {
    /// Reads the two lines that every such file starts with.
    pub fn start(text: &'t str, signature: &str, known: u32) -> Result<Self, Failure> {
        let mut reader = Self { lines: text.lines().peekable(), lines_taken: 0, code_bytes: 0 };
        let version = reader.one(signature, number)?;
        if version != known {
            let cause = format!("the interface has version {version}, and this Shoal knows {known}");
            return Err(Failure::unsupported(cause));
        }
        reader.code_bytes = reader.one("code-bytes", number)?;
        Ok(reader)
    }

    pub fn finish(mut self, code: &[u8]) -> Result<(), Failure> {
        self.one("end", numbers::<0>)?;
        if self.lines.any(|line| !line.trim().is_empty()) {
            return Err(Failure::invalid("the interface goes on behind its `end` line"));
        }
        if code.len() != self.code_bytes as usize {
            let cause = format!("the interface is for {} bytes of code, not {}", self.code_bytes, code.len());
            return Err(Failure::invalid(cause));
        }
        Ok(())
    }

    /// `parse` gets the words behind the key.
    pub fn one<T>(&mut self, key: &str, parse: impl Fn(&[&str]) -> Option<T>) -> Result<T, Failure> {
        self.lines_taken += 1;
        let words: Vec<&str> = self.lines.next().unwrap_or_default().split_ascii_whitespace().collect();
        words.strip_prefix(&[key]).and_then(parse).ok_or_else(|| {
            Failure::invalid(format!("the interface lacks a well-formed `{key}` line"))
                .at(format!("line {}", self.lines_taken))
        })
    }

    pub fn many<T>(&mut self, key: &str, parse: fn(&[&str]) -> Option<T>) -> Result<Vec<T>, Failure> {
        let mut items = Vec::new();
        while self.lines.peek().is_some_and(|line| line.split_ascii_whitespace().next() == Some(key)) {
            items.push(self.one(key, parse)?);
        }
        Ok(items)
    }
}

pub fn numbers<const N: usize>(words: &[&str]) -> Option<[u32; N]> {
    words.iter().map(|word| word.parse().ok()).collect::<Option<Vec<u32>>>()?.try_into().ok()
}

pub fn number(words: &[&str]) -> Option<u32> {
    numbers(words).map(|[number]| number)
}

pub fn slot(words: &[&str]) -> Option<Slot> {
    numbers(words).map(|[set, binding, index]| Slot { set, binding, index })
}

pub fn data(words: &[&str]) -> Option<Vec<u8>> {
    let dwords = words.iter().map(|word| u32::from_str_radix(word, 16).ok().map(u32::to_le_bytes));
    dwords.collect::<Option<Vec<_>>>().map(Vec::into_flattened)
}

pub fn flag(words: &[&str]) -> Option<bool> {
    number(words).filter(|&flag| flag <= 1).map(|flag| flag == 1)
}
