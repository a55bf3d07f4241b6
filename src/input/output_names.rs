//! Gives each input file a name of its own below the output folder, even where case does not count.

use std::borrow::Cow;
use std::ffi::{OsStr, OsString};
use std::path::{Component, Path, PathBuf};

use ahash::{AHashMap, AHashSet, RandomState};

use super::{FileKind, InputFile};
use crate::output;
use crate::paths::{self, has_extension};

/// Leaves room, within the 255 bytes of a file name, for an entry point, a number and an extension.
const STEM_BYTES: usize = 160;
const LABEL_BYTES: usize = 64;

#[derive(Clone, Copy)]
pub enum Naming<'a> {
    /// The input's own name.
    Same,
    /// A stem, to which a job adds `.extension`, `#entry.extension` or `/pipeline.extension`.
    Stem { extension: &'a str },
}

pub struct OutputNames<'a> {
    files: &'a [InputFile],
    naming: Naming<'a>,
    /// The few files whose natural name was taken.
    renamed: AHashMap<u32, PathBuf>,
}

impl<'a> OutputNames<'a> {
    pub fn assign(files: &'a [InputFile], naming: Naming<'a>) -> Self {
        Self::assign_with(files, naming, TakenNames::new(Case::Ignored))
    }

    /// The inputs' own names, by which a program will load the results, as far as `folder` can hold them.
    pub fn mirror(files: &'a [InputFile], folder: &Path) -> Self {
        let names = Self::assign(files, Naming::Same);
        if names.renamed.is_empty() || !output::tells_case_apart(folder) {
            return names;
        }
        Self::assign_with(files, Naming::Same, TakenNames::new(Case::Counts))
    }

    fn assign_with(files: &'a [InputFile], naming: Naming<'a>, mut taken: TakenNames) -> Self {
        let mut names = Self { files, naming, renamed: AHashMap::default() };
        let mut previous_folder = None;
        for file in files {
            let folder = paths::split(&file.path).0.as_os_str();
            if previous_folder.replace(folder) != Some(folder) {
                for folder in naming.natural_name(file).ancestors().skip(1) {
                    taken.insert(folder, "");
                }
            }
        }
        let mut last_numbers: AHashMap<u64, u32> = AHashMap::default();
        for (index, file) in (0..).zip(files) {
            let natural = naming.natural_name(file);
            if naming.claim(file, &natural, &mut taken) {
                continue;
            }
            let number = last_numbers.entry(taken.digest(&natural, "")).or_insert(1);
            let name = loop {
                *number += 1;
                let name = naming.with_suffix(&natural, &format!("~{number}"));
                if naming.claim(file, &name, &mut taken) {
                    break name;
                }
            };
            names.renamed.insert(index, name);
        }
        names
    }

    /// A relative path of plain components.
    fn of(&self, file: u32) -> Cow<'_, Path> {
        let renamed = self.renamed.get(&file).map(Cow::from);
        renamed.unwrap_or_else(|| self.naming.natural_name(&self.files[file as usize]))
    }

    /// With room for an ending.
    pub fn below(&self, folder: &Path, file: u32) -> PathBuf {
        let name = self.of(file);
        let mut path = PathBuf::with_capacity(folder.as_os_str().len() + name.as_os_str().len() + 16);
        path.extend([folder, &name]);
        path
    }

    pub fn is_renamed(&self, file: u32) -> bool {
        self.renamed.contains_key(&file)
    }
}

impl Naming<'_> {
    fn natural_name(self, file: &InputFile) -> Cow<'_, Path> {
        self.plain_name(file).map_or_else(|| self.mended_name(file).into(), Cow::from)
    }

    /// The end of the input's path, where that will do as it is.
    fn plain_name(self, file: &InputFile) -> Option<&Path> {
        let (_, end) = paths::split_plain(&file.path, file.kept_components)?;
        if file.variant.as_ref().is_some_and(|variant| variant.name.is_some()) {
            return None;
        }
        let Self::Stem { .. } = self else { return Some(end) };
        let stem = end
            .to_str()
            .filter(|text| text.len() <= STEM_BYTES && !text.contains('#'))?
            .strip_suffix(".spv")?;
        (!matches!(stem.as_bytes().last()?, b'.' | b'/')).then_some(stem.as_ref())
    }

    fn mended_name(self, file: &InputFile) -> PathBuf {
        let components = file.path_end(file.kept_components).components();
        let plain = components
            .filter(|component| matches!(component, Component::Normal(_)))
            .map(Component::as_os_str);
        let mut name: PathBuf = match self {
            Self::Same => plain.collect(),
            Self::Stem { .. } => plain.map(stem_component).collect(),
        };
        let is_stem = matches!(self, Self::Stem { .. });
        if is_stem && (has_extension(&name, "spv") || has_extension(&name, "foz")) {
            // Of a name such as `...spv`, only dots would be left.
            let stem =
                name.file_stem().filter(|stem| stem.as_encoded_bytes().iter().any(|&byte| byte != b'.'));
            name = stem.map_or_else(|| name.clone(), |stem| name.with_file_name(stem));
        }
        if name.as_os_str().is_empty() {
            name.push("input");
        }
        match file.variant.as_ref().and_then(|variant| variant.name.as_deref()) {
            Some(variant) => self.with_suffix(&name, &format!("@{}", label(variant))),
            None => name,
        }
    }

    fn with_suffix(self, name: &Path, suffix: &str) -> PathBuf {
        let extension = name.extension().filter(|_| matches!(self, Self::Same));
        let mut last = extension.and(name.file_stem()).or(name.file_name()).unwrap_or_default().to_owned();
        last.push(suffix);
        last.extend(extension.into_iter().flat_map(|extension| [OsStr::new("."), extension]));
        name.with_file_name(last)
    }

    fn claim(self, file: &InputFile, name: &Path, taken: &mut TakenNames) -> bool {
        match (self, &file.kind) {
            (Self::Same, _) | (_, FileKind::Archive(_)) => taken.insert(name, ""),
            (Self::Stem { extension }, _) => taken.insert(name, extension),
        }
    }
}

/// Valid UTF-8 for the statistics, short enough, and without the `#` that sets off an entry point.
fn stem_component(component: &OsStr) -> OsString {
    let text = component.to_string_lossy();
    text[..text.floor_char_boundary(STEM_BYTES)].replace('#', "_").into()
}

/// A name from inside an input, made safe as part of a file name.
pub fn label(name: &str) -> String {
    let safe =
        |character: char| if character.is_ascii_alphanumeric() || character == '-' { character } else { '_' };
    name.chars().map(safe).take(LABEL_BYTES).collect()
}

#[derive(PartialEq)]
enum Case {
    Ignored,
    Counts,
}

/// Holds only digests: a chance match costs no more than a needless number in a name.
struct TakenNames {
    case: Case,
    hasher: RandomState,
    digests: AHashSet<u64>,
}

impl TakenNames {
    fn new(case: Case) -> Self {
        Self { case, hasher: RandomState::with_seeds(1, 2, 3, 4), digests: AHashSet::default() }
    }

    fn digest(&self, name: &Path, extension: &str) -> u64 {
        if self.case == Case::Counts {
            return self.hasher.hash_one((name.as_os_str(), extension));
        }
        let (name, dot) = (name.as_os_str(), if extension.is_empty() { "" } else { "." });
        let text = [name.as_encoded_bytes(), dot.as_bytes(), extension.as_bytes()].concat();
        self.hasher.hash_one(match name.is_ascii() {
            true => text.to_ascii_lowercase(),
            false => String::from_utf8_lossy(&text).to_lowercase().into(),
        })
    }

    /// Returns whether the name was free.
    fn insert(&mut self, name: &Path, extension: &str) -> bool {
        let digest = self.digest(name, extension);
        self.digests.insert(digest)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(paths: &[(&str, u32)], naming: Naming) -> Vec<PathBuf> {
        let file =
            |&(path, kept_components): &(&str, u32)| InputFile::listed(path.into(), kept_components, None);
        let files: Vec<InputFile> = paths.iter().map(file).collect();
        let names = OutputNames::assign(&files, naming);
        (0..files.len() as u32).map(|file| names.of(file).into()).collect()
    }

    #[test]
    fn stems_never_collide_or_climb() {
        let paths = [
            ("a/x.spv", 1),
            ("b/X.SPV", 1),
            ("x~2.spv", 1),
            ("../x#y.spv", 2),
            ("...spv", 1),
            ("z.spv", 1),
            ("z.o/w.spv", 2),
        ];
        let expected = ["x", "X~2", "x~2~2", "x_y", "...spv", "z~2", "z.o/w"];
        assert_eq!(names(&paths, Naming::Stem { extension: "o" }), expected.map(PathBuf::from));
    }

    #[test]
    fn a_kept_name_keeps_its_extension() {
        let paths = [("a/x.frag.spv", 1), ("b/x.frag.spv", 1), ("in/deep/y", 2)];
        assert_eq!(names(&paths, Naming::Same), ["x.frag.spv", "x.frag~2.spv", "deep/y"].map(PathBuf::from));
    }
}
