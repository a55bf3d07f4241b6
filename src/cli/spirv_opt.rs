//! The command lines of spirv-opt and fossilize-opt. Their flags are taken out here, and clap gets the rest.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use shoal_components::job::ModuleOptions;

use crate::error::{Error, IoContext, Result};

/// The passes that spirv-opt's `-O` and `-Os` are made of, and their kin. Each runs Shoal's pipeline.
const COVERED_PASSES: &str = "ccp cfg-cleanup combine-access-chains convert-local-access-chains
    copy-propagate-arrays eliminate-dead-branches eliminate-dead-functions eliminate-dead-inserts
    eliminate-dead-members eliminate-insert-extract eliminate-local-multi-store eliminate-local-single-block
    eliminate-local-single-store fold-spec-const-op-composite if-conversion inline-entry-points-exhaustive
    inline-entry-points-opaque local-redundancy-elimination loop-unroll merge-blocks merge-return
    private-to-local reduce-load-size redundancy-elimination remove-duplicates scalar-replacement
    simplify-instructions ssa-rewrite unify-const vector-dce wrap-opkill";

/// What these ask for always holds: they relax checks that Shoal does not make, or keep what it keeps.
const ALWAYS_SATISFIED: &str = "preserve-interface relax-block-layout
    relax-logical-pointer relax-struct-store scalar-block-layout skip-block-layout
    uniform-buffer-standard-layout workgroup-scalar-block-layout";

const REFUSED: &str = "amd-ext-to-khr canonicalize-ids code-sink convert-relaxed-to-half convert-to-sampled-image
    descriptor-array-scalar-replacement descriptor-composite-scalar-replacement descriptor-scalar-replacement
    eliminate-dead-input-components fix-func-call-param fix-storage-class flatten-decorations
    graphics-robust-access legalize-hlsl legalize-multidim-array loop-fission loop-fusion
    loop-invariant-code-motion loop-peeling loop-peeling-threshold loop-unroll-partial loop-unswitch max-id-bound
    modify-maximal-reconvergence print-all relax-float-ops remove-unused-interface-variables
    replace-desc-array-access-using-var-index replace-invalid-opcode resolve-binding-conflicts
    split-combined-image-sampler spread-volatile-semantics strength-reduction struct-packing
    switch-descriptorset time-report trim-capabilities upgrade-memory-model workaround-1209";

/// The environments that take up to SPIR-V 1.0, up to 1.1, and so on.
const ENVIRONMENTS: [&str; 7] = [
    "spv1.0 vulkan1.0 opengl4.0 opengl4.1 opengl4.2 opengl4.3 opengl4.5 opencl1.2 opencl1.2embedded opencl2.0
     opencl2.0embedded opencl2.1 opencl2.1embedded",
    "spv1.1",
    "spv1.2 opencl2.2 opencl2.2embedded",
    "spv1.3 vulkan1.1",
    "spv1.4 vulkan1.1spv1.4",
    "spv1.5 vulkan1.2",
    "spv1.6 vulkan1.3 vulkan1.4",
];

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
    /// As in spirv-opt, nothing is done that no flag names.
    is_explicit: bool,
    optimises: bool,
    asked: ModuleOptions,
    pub preserves_bindings: bool,
    preserves_spec_constants: bool,
    skips_validation: bool,
    environment: Option<(u32, &'static str)>,
    pub names_database: bool,
    /// The constants that were given a default only after the freeze.
    pub late_defaults: Vec<String>,
    pub configurations: Vec<PathBuf>,
}

impl Spellings {
    pub fn module_options(&self) -> ModuleOptions {
        ModuleOptions {
            keep_code: self.is_explicit && !self.optimises,
            remove_unused_bindings: self.asked.remove_unused_bindings && !self.preserves_bindings,
            remove_unused_spec_constants: self.asked.remove_unused_spec_constants
                && !self.preserves_spec_constants,
            ..self.asked
        }
    }

    pub fn version_limit(&self) -> Option<(u32, &'static str)> {
        self.environment.filter(|_| !self.skips_validation)
    }

    fn ask_for_everything(&mut self) {
        self.optimises = true;
        self.asked.remove_unused_bindings = true;
        self.asked.remove_unused_spec_constants = true;
    }

    /// Returns whether `name` is a pass, or stands for some.
    fn ask_for_pass(&mut self, name: &str) -> bool {
        match name {
            "-O" | "-Os" | "--optimize-size" | "--eliminate-dead-code-aggressive" => {
                self.ask_for_everything()
            }
            "--eliminate-dead-variables" => {
                (self.optimises, self.asked.remove_unused_bindings) = (true, true)
            }
            "--eliminate-dead-const" => {
                (self.optimises, self.asked.remove_unused_spec_constants) = (true, true)
            }
            "--strip-debug" => self.asked.strip_debug = true,
            "--strip-nonsemantic" | "--strip-reflect" => self.asked.strip_non_semantic = true,
            "--freeze-spec-const" => self.asked.freeze_spec_constants = true,
            "--compact-ids" => self.asked.compact_ids = true,
            _ if is_listed(COVERED_PASSES, name) => self.optimises = true,
            _ => return false,
        }
        self.is_explicit = true;
        true
    }
}

/// Splits the arguments of `opt` into theirs and those for clap.
pub fn translate(arguments: Vec<OsString>, guise: Guise) -> Result<(Spellings, Vec<OsString>)> {
    let mut translator = Translator { unread: arguments.into(), ..Translator::default() };
    translator.spellings.is_explicit = guise != Guise::Shoal;
    if guise == Guise::FossilizeOpt {
        translator.spellings.ask_for_everything();
    }
    while let Some(argument) = translator.unread.pop_front() {
        translator.take(argument)?;
    }
    if translator.spellings.is_explicit && !translator.has_input && guise != Guise::FossilizeOpt {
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
        let takes_number = matches!(name, "--scalar-replacement" | "--reduce-load-size");
        if self.spellings.ask_for_pass(if takes_number { name } else { text })
            || is_listed(ALWAYS_SATISFIED, text)
        {
            return Ok(());
        }
        if text == "--before-hlsl-legalization" {
            self.spellings.asked.demands_legal_hlsl = true;
            return Ok(());
        }
        let mut value = || {
            let value = attached.map(OsString::from).or_else(|| self.unread.pop_front());
            value.ok_or_else(|| Error::usage(format!("{name} needs a value")))
        };
        match name {
            "-Oconfig" => value().and_then(|path| self.read_configuration(path.as_ref()))?,
            "--target-env" => self.spellings.environment = Some(environment(&value()?.to_string_lossy())?),
            "--set-spec-const-default-value" => {
                value().and_then(|pairs| self.set_defaults(&pairs.to_string_lossy()))?
            }
            "--input-db" => {
                let path = value()?;
                self.own.push(path);
                self.has_input = true;
                self.spellings.ask_for_everything();
            }
            "--output-db" => value().and_then(|path| self.set_database(path))?,
            "--preserve-bindings" if attached.is_none() => self.spellings.preserves_bindings = true,
            "--preserve-spec-constants" if attached.is_none() => {
                self.spellings.preserves_spec_constants = true
            }
            "--skip-validation" if attached.is_none() => self.spellings.skips_validation = true,
            "--validate-after-all" if attached.is_none() => self.own.push("--verify".into()),
            _ if is_listed(REFUSED, name) || name.starts_with("-O") => {
                return Err(Error::usage(format!(
                    "Shoal has nothing that does what {name} does; run spirv-opt for it"
                )));
            }
            _ => self.pass_on(argument),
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
        let text = std::fs::read_to_string(path).doing("read", path)?;
        self.spellings.configurations.push(path.to_owned());
        let lines =
            text.trim_start_matches('\u{feff}').lines().filter(|line| !line.trim_start().starts_with('#'));
        for word in lines.flat_map(str::split_whitespace).rev() {
            if word.starts_with("-Oconfig") {
                return Err(Error::file(path, "-Oconfig cannot be used inside a configuration file"));
            }
            self.unread.push_front(word.into());
        }
        self.spellings.is_explicit = true;
        Ok(())
    }

    fn set_defaults(&mut self, pairs: &str) -> Result<()> {
        for pair in pairs.split_whitespace() {
            let is_whole = |(id, value): &(&str, &str)| id.parse::<u32>().is_ok() && !value.is_empty();
            let (id, value) = pair.split_once(':').filter(is_whole).ok_or_else(|| {
                Error::usage(format!(
                    "--set-spec-const-default-value takes pairs such as 1:100, not '{pair}'"
                ))
            })?;
            // Their passes run in order, so there is nothing left to set after a freeze.
            if self.spellings.asked.freeze_spec_constants {
                self.spellings.late_defaults.push(id.to_owned());
            } else {
                self.own.push(format!("--spec={id}={value}").into());
            }
        }
        self.spellings.is_explicit = true;
        Ok(())
    }
}

fn is_listed(names: &str, flag: &str) -> bool {
    flag.strip_prefix("--").is_some_and(|name| names.split_ascii_whitespace().any(|listed| listed == name))
}

fn environment(name: &str) -> Result<(u32, &'static str)> {
    let mut all = (0..)
        .zip(ENVIRONMENTS)
        .flat_map(|(minor, names)| names.split_whitespace().map(move |name| (minor, name)));
    let unknown =
        || Error::usage(format!("--target-env: '{name}' is not an environment such as vulkan1.3 or spv1.5"));
    all.find(|environment| environment.1 == name).ok_or_else(unknown)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn translated(line: &str, guise: Guise) -> (ModuleOptions, String) {
        let (spellings, own) = translate(line.split(' ').map(OsString::from).collect(), guise).unwrap();
        (spellings.module_options(), own.join(" ".as_ref()).into_string().unwrap())
    }

    #[test]
    fn their_flags_mean_what_they_mean_there() {
        let none = ModuleOptions::default();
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
            ("--ccp --set-spec-const-default-value 1:2.5 a", Guise::SpirvOpt, none, "--spec=1=2.5 a"),
            ("--input-db a --output-db b.foz", Guise::Shoal, all, "a -o b.foz"),
        ];
        for (line, guise, options, own) in cases {
            assert_eq!(translated(line, guise), (options, own.to_owned()), "{line}");
        }
    }
}
