//! spirv-opt's flags, for the library and the command line alike.

use shoal_components::job::{ModuleOptions, Rewrite, Step};
use shoal_components::pipeline_state::SpecValue;
use shoal_targets::Target;
use shoal_targets::spirv::MAX_ID_BOUND;

use super::environment::Environment;
use crate::limits::MIN_REGISTERS;

/// These ask for a kind of optimisation, so each runs Shoal's pipeline.
const OPTIMISATIONS: &str = "ccp cfg-cleanup code-sink combine-access-chains convert-local-access-chains
    copy-propagate-arrays eliminate-dead-branches eliminate-dead-functions eliminate-dead-inserts
    eliminate-dead-members eliminate-insert-extract eliminate-local-multi-store eliminate-local-single-block
    eliminate-local-single-store fold-spec-const-op-composite
    if-conversion inline-entry-points-exhaustive inline-entry-points-opaque local-redundancy-elimination
    loop-invariant-code-motion loop-peeling loop-unroll loop-unswitch merge-blocks merge-return private-to-local
    reduce-load-size redundancy-elimination scalar-replacement simplify-instructions
    ssa-rewrite strength-reduction unify-const vector-dce";

/// What these ask for always holds: they relax checks that Shoal does not make, or keep what it keeps.
const ALWAYS_SATISFIED: &str = "relax-block-layout
    relax-logical-pointer relax-struct-store scalar-block-layout skip-block-layout
    uniform-buffer-standard-layout workgroup-scalar-block-layout";

const REFUSED: &str = "amd-ext-to-khr convert-to-sampled-image convert-to-untyped
    eliminate-dead-input-components fix-opextinst-opcodes graphics-robust-access
    modify-maximal-reconvergence print-all relax-float-ops remove-dont-inline
    replace-desc-array-access-using-var-index struct-packing switch-descriptorset time-report workaround-1209";

/// A flag that cannot be obeyed. The message names it.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct BadFlag(pub String);

/// Whether an argument was one of spirv-opt's flags.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reading {
    Taken,
    Unknown,
}

/// Shoal's own flags that change a module. Each comes on top of optimising.
#[derive(Clone, Copy, Debug, Default)]
pub struct OwnFlags {
    pub specialize: bool,
    pub strip: bool,
    pub remove_unused_bindings: bool,
}

/// What the flags so far ask for.
#[derive(Clone, Debug, Default)]
pub struct Flags {
    /// As in spirv-opt, nothing is done that no flag names.
    pub is_explicit: bool,
    /// In the order of the flags. The pipeline is among them if a flag asks to optimise.
    steps: Vec<Step>,
    asked: ModuleOptions,
    preserves_bindings: bool,
    preserves_interface: bool,
    preserves_spec_constants: bool,
    skips_validation: bool,
    environment: Option<Environment>,
    pub defaults: Vec<(u32, SpecValue)>,
    /// What a user should be told.
    pub warnings: Vec<String>,
}

impl Flags {
    pub fn module_options(&self, own: OwnFlags) -> ModuleOptions {
        let optimises =
            self.steps.contains(&Step::Pipeline) || own.specialize || own.strip || own.remove_unused_bindings;
        let asked = self.asked;
        ModuleOptions {
            keep_code: self.is_explicit && !optimises,
            freeze_spec_constants: asked.freeze_spec_constants || own.specialize,
            strip_debug: asked.strip_debug || own.strip,
            strip_non_semantic: asked.strip_non_semantic || own.strip,
            remove_unused_bindings: asked.remove_unused_bindings && !self.preserves_bindings
                || own.remove_unused_bindings,
            remove_unused_inputs: asked.remove_unused_inputs && !self.preserves_interface,
            bindings_may_stay: !own.remove_unused_bindings,
            remove_unused_spec_constants: asked.remove_unused_spec_constants
                && !self.preserves_spec_constants,
            compact_ids: self.steps.contains(&Step::Rewrite(Rewrite::CompactIds)) && !self.rewrites(),
            ..asked
        }
    }

    /// The writer compacts ids by itself, if nothing follows it.
    fn rewrites(&self) -> bool {
        self.steps.iter().any(|step| !matches!(step, Step::Pipeline | Step::Rewrite(Rewrite::CompactIds)))
    }

    pub fn steps(&self) -> Vec<Step> {
        if !self.rewrites() {
            return Vec::new();
        }
        // Even where it optimises nothing, the pipeline strips and sets constants.
        let pipeline = (!self.steps.contains(&Step::Pipeline)).then_some(Step::Pipeline);
        pipeline.into_iter().chain(self.steps.iter().copied()).collect()
    }

    /// The pipeline runs again only behind a rewrite that gives it something to do.
    fn ask_to_optimise(&mut self) {
        use Rewrite::{CompactIds, FlattenDecorations, RemoveDuplicates, WrapKills};
        let may_wait = |step: &Step| {
            matches!(step, Step::Rewrite(CompactIds | FlattenDecorations | RemoveDuplicates | WrapKills))
        };
        let place = self.steps.iter().rposition(|step| !may_wait(step)).map_or(0, |last| last + 1);
        if self.steps[..place].last() != Some(&Step::Pipeline) {
            self.steps.insert(place, Step::Pipeline);
        }
        self.is_explicit = true;
    }

    pub fn check_against(&self, own: OwnFlags) -> Result<(), BadFlag> {
        if own.remove_unused_bindings && self.preserves_bindings {
            return Err(BadFlag("--remove-unused-bindings cannot be used with --preserve-bindings".into()));
        }
        if self.steps.contains(&Step::Rewrite(Rewrite::UpgradeMemoryModel))
            && self.environment.is_some_and(|environment| !environment.has_vulkan_memory_model())
        {
            return Err(BadFlag("--upgrade-memory-model needs a --target-env with SPIR-V 1.3".into()));
        }
        Ok(())
    }

    /// The one that modules are checked against.
    pub fn environment(&self) -> Option<Environment> {
        self.environment.filter(|_| !self.skips_validation)
    }

    pub fn ask_for_everything(&mut self) {
        self.ask_to_optimise();
        self.asked.remove_unused_bindings = true;
        self.asked.remove_unused_spec_constants = true;
    }

    /// `following` gives the next argument, for a flag whose value is not behind a `=`.
    pub fn read(
        &mut self,
        flag: &str,
        following: impl FnOnce() -> Option<String>,
    ) -> Result<Reading, BadFlag> {
        if self.ask_for_pass(flag) == Reading::Taken {
            self.is_explicit = true;
            return Ok(Reading::Taken);
        }
        match flag {
            "--before-hlsl-legalization" => self.asked.demands_legal_hlsl = true,
            "--preserve-interface" => self.preserves_interface = true,
            "--preserve-bindings" => self.preserves_bindings = true,
            "--preserve-spec-constants" => self.preserves_spec_constants = true,
            "--skip-validation" => self.skips_validation = true,
            _ if is_listed(ALWAYS_SATISFIED, flag) => {}
            _ => return self.read_with_value(flag, following),
        }
        Ok(Reading::Taken)
    }

    fn ask_for_pass(&mut self, flag: &str) -> Reading {
        let asked = &mut self.asked;
        match flag {
            "-O" | "--O" | "-Os" | "--Os" | "--eliminate-dead-code-aggressive" => self.ask_for_everything(),
            "--legalize-hlsl" => {
                (asked.demands_legal_hlsl, asked.remove_unused_inputs) = (true, true);
                self.ask_for_everything();
            }
            // glslang asks for the last of these for GLSL too, so they demand nothing.
            "--fix-func-call-param" | "--fix-storage-class" | "--interpolate-fixup" => {
                asked.may_be_hlsl = true;
                self.ask_to_optimise();
            }
            "--legalize-multidim-array" => {
                asked.demands_legal_hlsl = true;
                self.ask_to_optimise();
            }
            "--eliminate-dead-variables" => {
                asked.remove_unused_bindings = true;
                self.ask_to_optimise();
            }
            "--eliminate-dead-const" => {
                asked.remove_unused_spec_constants = true;
                self.ask_to_optimise();
            }
            "--strip-debug" => asked.strip_debug = true,
            "--strip-nonsemantic" | "--strip-reflect" => asked.strip_non_semantic = true,
            "--freeze-spec-const" => asked.freeze_spec_constants = true,
            _ if is_listed(OPTIMISATIONS, flag) => self.ask_to_optimise(),
            _ => match Rewrite::of_flag(flag) {
                Some(rewrite) => self.steps.push(Step::Rewrite(rewrite)),
                None => return Reading::Unknown,
            },
        }
        Reading::Taken
    }

    fn read_with_value(
        &mut self,
        flag: &str,
        following: impl FnOnce() -> Option<String>,
    ) -> Result<Reading, BadFlag> {
        let (name, attached) = flag.split_once('=').map_or((flag, None), |(name, value)| (name, Some(value)));
        let value = || {
            attached
                .map(str::to_owned)
                .or_else(following)
                .ok_or_else(|| BadFlag(format!("{name} needs a value")))
        };
        let takes = |what: &str, value: &str| BadFlag(format!("{name} takes {what}, not '{value}'"));
        match name {
            "--target-env" => {
                let (value, what) = (value()?, "an environment such as vulkan1.3 or spv1.5");
                self.environment = Some(Environment::named(&value).ok_or_else(|| takes(what, &value))?);
            }
            "--set-spec-const-default-value" => {
                for pair in value()?.split_whitespace() {
                    self.set_default(pair).ok_or_else(|| takes("pairs such as 1:100", pair))?;
                }
                self.is_explicit = true;
            }
            // It can only raise the limit, and a module past Shoal's own fails.
            "--max-id-bound" => {
                let value = value()?;
                if !value.parse().is_ok_and(|bound: u32| bound >= MAX_ID_BOUND) {
                    return Err(takes(&format!("a number from {MAX_ID_BOUND} up"), &value));
                }
            }
            // The number tunes a pass of spirv-opt, and Shoal's pipeline has limits of its own.
            "--scalar-replacement"
            | "--reduce-load-size"
            | "--loop-fission"
            | "--loop-fusion"
            | "--loop-unroll-partial"
            | "--loop-peeling-threshold" => {
                let value = value()?;
                if !value.parse().is_ok_and(|number: f64| number >= 0.0) {
                    return Err(takes("a number", &value));
                }
                self.ask_to_optimise();
            }
            _ if is_listed(REFUSED, name) || name.starts_with("-O") => {
                return Err(BadFlag(format!(
                    "Shoal has nothing that does what {name} does; run spirv-opt for it"
                )));
            }
            _ => return Ok(Reading::Unknown),
        }
        Ok(Reading::Taken)
    }

    fn set_default(&mut self, pair: &str) -> Option<()> {
        let (id, value) = pair.split_once(':').filter(|(_, value)| !value.is_empty())?;
        let id = id.parse().ok()?;
        // spirv-opt's passes run in order, so there is nothing left to set after a freeze.
        if self.asked.freeze_spec_constants {
            self.warnings.push(format!("constant {id} keeps its value, as --freeze-spec-const comes first"));
        } else {
            self.defaults.push((id, SpecValue::Text(value.to_owned())));
        }
        Some(())
    }
}

/// The value of `--max-regs`.
pub fn register_cap(text: &str) -> Result<u32, BadFlag> {
    let count = text.parse().ok().filter(|&count| count >= MIN_REGISTERS);
    count
        .ok_or_else(|| BadFlag(format!("--max-regs takes a number of {MIN_REGISTERS} or more, not '{text}'")))
}

/// The value of `--wave`.
pub fn wave_size(text: &str, target: Target) -> Result<u32, BadFlag> {
    text.parse().ok().filter(|lanes| target.profile().wave_sizes.contains(lanes)).ok_or_else(|| {
        BadFlag(format!(
            "--wave: {} has no waves of {text} lanes; `shoal targets` lists the sizes",
            target.name()
        ))
    })
}

fn is_listed(names: &str, flag: &str) -> bool {
    flag.strip_prefix("--").is_some_and(|name| find_word(names, name).is_some())
}

/// A caller may give its flags again for each module, and searching is much faster than splitting.
pub fn find_word<'a>(words: &'a str, wanted: &str) -> Option<&'a str> {
    words.contains(wanted).then(|| words.split_ascii_whitespace().find(|&word| word == wanted))?
}
