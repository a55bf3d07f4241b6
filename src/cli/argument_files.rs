//! Files of arguments: `@FILE`, for lists that are too long for a command line, and those of `-Oconfig`.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use clap::{Arg, Command, CommandFactory};

use super::CommandLine;
use crate::error::{Error, IoContext, Result};
use crate::output::Claims;

/// Replaces each `@FILE` with the file's arguments.
pub fn expand(arguments: Vec<OsString>) -> Result<Vec<OsString>> {
    let (mut expanded, mut paths) = (Vec::new(), Vec::new());
    let mut is_literal = false;
    for argument in arguments {
        let Some(path) = named_file(&argument, &expanded).filter(|_| !is_literal) else {
            is_literal |= argument == "--";
            expanded.push(argument);
            continue;
        };
        for word in read(path)?.into_iter().map(OsString::from) {
            is_literal |= word == "--";
            if !is_literal && named_file(&word, &expanded).is_some() {
                let word = word.display();
                return Err(Error::file(path, format!("{word} cannot be used inside a file of arguments")));
            }
            expanded.push(word);
        }
        paths.push(path.to_owned());
    }
    Claims::protect_argument_files(paths);
    Ok(expanded)
}

/// A flag's value and the name of an existing file are no `@FILE`, whatever they start with.
fn named_file<'a>(argument: &'a OsStr, earlier: &[OsString]) -> Option<&'a Path> {
    let (path, previous) = (argument.to_str()?.strip_prefix('@')?, earlier.last()?.to_string_lossy());
    let is_value = previous == "--output-db" || takes_value(&CommandLine::command(), &previous);
    (!is_value && !Path::new(argument).exists()).then(|| Path::new(path))
}

fn takes_value(command: &Command, flag: &str) -> bool {
    let is_spelled = |own: &Arg| {
        own.get_long().is_some_and(|long| flag == format!("--{long}"))
            || own.get_short().is_some_and(|short| flag == format!("-{short}"))
    };
    command.get_arguments().any(|own| own.get_action().takes_values() && is_spelled(own))
        || command.get_subcommands().any(|inner| takes_value(inner, flag))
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
