//! Files of arguments: `@FILE`, for lists that are too long for a command line, and those of `-Oconfig`.

use std::ffi::OsString;
use std::path::Path;

use crate::error::{Error, IoContext, Result};
use crate::output::Claims;

/// Replaces each `@FILE` ahead of any `--` with the file's arguments.
pub fn expand(arguments: Vec<OsString>) -> Result<Vec<OsString>> {
    let (mut expanded, mut paths, mut is_literal) = (Vec::new(), Vec::new(), false);
    for (position, argument) in arguments.into_iter().enumerate() {
        let path = argument.to_str().and_then(|text| text.strip_prefix('@'));
        let Some(path) = path.filter(|_| position > 0 && !is_literal).map(Path::new) else {
            is_literal |= argument == "--";
            expanded.push(argument);
            continue;
        };
        for word in read(path)? {
            is_literal |= word == "--";
            if word.starts_with('@') && !is_literal {
                return Err(Error::file(path, format!("{word} cannot be used inside a file of arguments")));
            }
            expanded.push(word.into());
        }
        paths.push(path.to_owned());
    }
    Claims::protect_argument_files(paths);
    Ok(expanded)
}

pub fn read(path: &Path) -> Result<Vec<String>> {
    let bytes = std::fs::read(path).doing("read", path)?;
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    if is_malformed || text.contains('\0') {
        return Err(Error::file(path, "it is neither UTF-8, nor UTF-16 with a byte order mark"));
    }
    let mut words = Vec::new();
    let lines = text.lines().flat_map(|line| line.split('\r'));
    for (number, line) in (1..).zip(lines).filter(|(_, line)| !line.trim_start().starts_with('#')) {
        let unclosed = || Error::file(path, format!("line {number} has a quote that is not closed"));
        words.extend(split(line).ok_or_else(unclosed)?);
    }
    Ok(words)
}

/// Unlike in a shell, a backslash stands for itself, as it must in Windows' paths.
fn split(line: &str) -> Option<Vec<String>> {
    let (mut words, mut word, mut open_quote) = (Vec::new(), None::<String>, None);
    for character in line.chars() {
        match (open_quote, character) {
            (None, _) if character.is_ascii_whitespace() => words.extend(word.take()),
            (None, '"') => (open_quote, _) = (Some(character), word.get_or_insert_default()),
            // Inside a word it is an apostrophe.
            (None, '\'') if word.is_none() => (open_quote, word) = (Some(character), Some(String::new())),
            (Some(quote), _) if quote == character => open_quote = None,
            _ => word.get_or_insert_default().push(character),
        }
    }
    words.extend(word);
    open_quote.is_none().then_some(words)
}
