//! The command lines of spirv-opt and fossilize-opt. Their flags are taken out here, and clap gets the rest.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::argument_files;
use crate::api::flags::{Flags, Reading};
use crate::error::{Error, Result};

/// Shoal's own flags whose value is the next argument.
const OWN_FLAGS_WITH_VALUE: &str =
    "-o --output -j --jobs --spec --stats --store --manifest --dump-after --skip-pass";

/// The name that the program was called by.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Guise {
    Shoal,
    SpirvOpt,
    FossilizeOpt,
}

impl Guise {
    pub fn of(program: &Path) -> Self {
        match program.file_stem().and_then(|stem| stem.to_str()).map(str::to_ascii_lowercase).as_deref() {
            Some("spirv-opt") => Self::SpirvOpt,
            Some("fossilize-opt") => Self::FossilizeOpt,
            _ => Self::Shoal,
        }
    }
}

/// What their flags ask for.
#[derive(Debug, Default)]
pub struct Spellings {
    pub flags: Flags,
    pub names_database: bool,
    pub configurations: Vec<PathBuf>,
}

/// Splits the arguments of `opt` into theirs and those for clap.
pub fn translate(arguments: Vec<OsString>, guise: Guise) -> Result<(Spellings, Vec<OsString>)> {
    let mut translator = Translator { unread: arguments.into(), ..Translator::default() };
    translator.spellings.flags.is_explicit = guise != Guise::Shoal;
    if guise == Guise::FossilizeOpt {
        translator.spellings.flags.ask_for_everything();
    }
    while let Some(argument) = translator.unread.pop_front() {
        translator.take(argument)?;
    }
    if translator.spellings.flags.is_explicit && !translator.has_input && guise != Guise::FossilizeOpt {
        translator.own.insert(0, "-".into());
    }
    Ok((translator.spellings, translator.own))
}

#[derive(Default)]
struct Translator {
    unread: VecDeque<OsString>,
    own: Vec<OsString>,
    has_input: bool,
    spellings: Spellings,
}

impl Translator {
    fn take(&mut self, argument: OsString) -> Result<()> {
        let text = argument.to_str().unwrap_or_default();
        let (name, attached) = text.split_once('=').map_or((text, None), |(name, value)| (name, Some(value)));
        let mut value = || {
            let value = attached.map(OsString::from).or_else(|| self.unread.pop_front());
            value.ok_or_else(|| Error::usage(format!("{name} needs a value")))
        };
        match name {
            "-Oconfig" => value().and_then(|path| self.read_configuration(path.as_ref()))?,
            "--input-db" => {
                let path = value()?;
                self.own.push(path);
                self.has_input = true;
                self.spellings.flags.ask_for_everything();
            }
            "--output-db" => value().and_then(|path| self.set_database(path))?,
            "--optimize-size" if attached.is_none() => self.spellings.flags.ask_for_everything(),
            "--validate-after-all" if attached.is_none() => self.own.push("--verify".into()),
            _ => {
                let following = || self.unread.pop_front().map(|value| value.to_string_lossy().into_owned());
                if self.spellings.flags.read(text, following)? == Reading::Unknown {
                    self.pass_on(argument);
                }
            }
        }
        Ok(())
    }

    fn pass_on(&mut self, argument: OsString) {
        let text = argument.to_string_lossy();
        let following = match &*text {
            "--" => self.unread.len(),
            text => {
                usize::from(OWN_FLAGS_WITH_VALUE.split(' ').any(|flag| flag == text)).min(self.unread.len())
            }
        };
        self.has_input |=
            matches!(&*text, "-" | "--") || !text.starts_with('-') || text.starts_with("--manifest");
        self.own.push(argument);
        self.own.extend(self.unread.drain(..following));
    }

    /// Fossilize takes any other name for a ZIP file or a folder.
    fn set_database(&mut self, path: OsString) -> Result<()> {
        if !path.as_encoded_bytes().ends_with(b".foz") {
            return Err(Error::usage(
                "--output-db must end in .foz, the only form of database that Shoal writes",
            ));
        }
        self.own.extend(["-o".into(), path]);
        self.spellings.names_database = true;
        Ok(())
    }

    fn read_configuration(&mut self, path: &Path) -> Result<()> {
        self.spellings.configurations.push(path.to_owned());
        for word in argument_files::read(path)?.into_iter().rev() {
            if word.starts_with("-Oconfig") {
                return Err(Error::file(path, "-Oconfig cannot be used inside a configuration file"));
            }
            self.unread.push_front(word.into());
        }
        self.spellings.flags.is_explicit = true;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use shoal_components::job::ModuleOptions;

    use super::{Guise, OsString, translate};
    use crate::api::flags::OwnFlags;

    fn translated(line: &str, guise: Guise) -> (ModuleOptions, String) {
        let (spellings, own) = translate(line.split(' ').map(OsString::from).collect(), guise).unwrap();
        (spellings.flags.module_options(OwnFlags::default()), own.join(" ".as_ref()).into_string().unwrap())
    }

    #[test]
    fn their_flags_mean_what_they_mean_there() {
        let none = ModuleOptions { bindings_may_stay: true, ..ModuleOptions::default() };
        let all = ModuleOptions { remove_unused_bindings: true, remove_unused_spec_constants: true, ..none };
        let cases = [
            ("a -o b --target-env=vulkan1.2", Guise::Shoal, none, "a -o b"),
            ("a -o b", Guise::SpirvOpt, ModuleOptions { keep_code: true, ..none }, "a -o b"),
            ("-O -o -O", Guise::Shoal, all, "- -o -O"),
            (
                "--preserve-bindings -Os a",
                Guise::Shoal,
                ModuleOptions { remove_unused_bindings: false, ..all },
                "a",
            ),
            (
                "--strip-debug a",
                Guise::Shoal,
                ModuleOptions { keep_code: true, strip_debug: true, ..none },
                "a",
            ),
            ("--scalar-replacement=100 -- --ccp", Guise::Shoal, none, "-- --ccp"),
            ("--ccp --set-spec-const-default-value 1:2.5 a", Guise::SpirvOpt, none, "a"),
            ("--input-db a --output-db b.foz", Guise::Shoal, all, "a -o b.foz"),
        ];
        for (line, guise, options, own) in cases {
            assert_eq!(translated(line, guise), (options, own.to_owned()), "{line}");
        }
    }
}
