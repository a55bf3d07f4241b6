//! The SPIR-V reader and writer, with `spirv-val` as the outside judge.

mod debugging;
mod floats;
mod inlining;
mod legalizing;
mod meaning;
mod reading;
mod rewrites;
mod rules;
pub mod template;
mod writing;

use std::io::Write;
use std::process::{Command, Stdio};
use std::sync::Arc;

use shoal_components::job::{Job, ModuleOptions, Options, Outcome, Source};
use shoal_components::pipeline_state::{PipelineState, SpecValue};
use shoal_components::text;
use shoal_properties::{instructions, to_bytes, to_words};
use shoal_targets::spirv::assembler;
use shoal_targets::{Target, Worker};
use spirv::Op;

fn job(words: &[u32], constants: &[(u32, &str)]) -> Job {
    let specialization = constants.iter().map(|&(id, text)| (id, SpecValue::Text(text.into()))).collect();
    let state = Arc::new(PipelineState { specialization, ..PipelineState::default() });
    Job { source: Source::Spirv(words.into()), entry: None, state }
}

pub fn run(target: Target, module: ModuleOptions, job: Job) -> Outcome {
    Worker::new(target, &Options { verify: true, module, ..Options::default() }).run(&[job]).remove(0)
}

/// The text form of what a machine target starts from.
#[track_caller]
fn read(job: &Job) -> String {
    Worker::new(Target::IR, &Options::default()).inspect(job, |ir, _| text::print(ir)).unwrap()
}

fn fixture(name: &str) -> Vec<u32> {
    to_words(&std::fs::read(format!("{}/tests/modules/{name}.spv", env!("CARGO_MANIFEST_DIR"))).unwrap())
}

/// What `spirv-val` says against a module. `None` also where it is not installed.
pub fn complaint(words: &[u32]) -> Option<String> {
    let spawned = Command::new("spirv-val").arg("-").stdin(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let Ok(mut judge) = spawned else {
        assert!(std::env::var_os("SHOAL_REQUIRE_JUDGES").is_none(), "spirv-val is not installed");
        eprintln!("skipped: spirv-val is not installed");
        return None;
    };
    judge.stdin.take().unwrap().write_all(&to_bytes(words)).unwrap();
    let output = judge.wait_with_output().unwrap();
    (!output.status.success()).then(|| String::from_utf8_lossy(&output.stderr).into_owned())
}

struct Module(Vec<u32>);

impl Module {
    #[track_caller]
    fn optimized(words: &[u32]) -> Self {
        Self::optimized_with(words, ModuleOptions::default(), &[])
    }

    /// The output must be valid if the input is. An old `spirv-val` may not know the input's extensions.
    #[track_caller]
    fn optimized_with(words: &[u32], options: ModuleOptions, constants: &[(u32, &str)]) -> Self {
        let outcome = run(Target::SPIRV, options, job(words, constants));
        assert_eq!((outcome.failure, outcome.product.warnings), (None, vec![]));
        let output = to_words(&outcome.product.bytes);
        if let Some(complaint) = complaint(&output) {
            assert!(self::complaint(words).is_some(), "{complaint}");
            let is_unknown = complaint.contains("apability") || complaint.contains("Invalid opcode");
            assert!(is_unknown, "the test's input is invalid too: {complaint}");
            eprintln!("skipped: this spirv-val is too old for the module");
        }
        Self(output)
    }

    /// The operands of each instruction with an opcode.
    fn all(&self, opcode: Op) -> Vec<&[u32]> {
        instructions(&self.0).filter(|&(own, _)| own == opcode).map(|(_, operands)| operands).collect()
    }

    fn count(&self, opcode: Op) -> usize {
        self.all(opcode).len()
    }

    fn decorated(&self, decoration: spirv::Decoration) -> Vec<u32> {
        let decorations = self.all(Op::Decorate).into_iter();
        decorations.filter(|words| words[1] == decoration as u32).map(|words| words[0]).collect()
    }

    fn named(&self, name: &str) -> Option<u32> {
        let name = assembler::string_words(name);
        self.all(Op::Name).iter().find(|words| words[1..] == name).map(|words| words[0])
    }

    /// The constant that each store writes, if it writes one.
    fn stored(&self) -> Vec<Option<u32>> {
        let constant = |id| self.all(Op::Constant).iter().find(|words| words[1] == id).map(|words| words[2]);
        self.all(Op::Store).iter().map(|store| constant(store[1])).collect()
    }
}
