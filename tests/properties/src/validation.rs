//! What running a written module cannot show: that it is valid, and keeps its decorations.

use std::collections::{HashMap, HashSet};
use std::io::Write;
use std::process::{Command, Stdio};

use spirv::{Decoration, ImageOperands, MemoryAccess, Op};

use crate::bindings::{FLAG_BUFFER, FLAG_IMAGE, NON_UNIFORM_BUFFERS, NON_UNIFORM_IMAGES};
use crate::module::Id;
use crate::{Verdict, instructions, to_bytes};

/// Passes where `spirv-val` is not installed, unless the judges are required.
pub fn is_valid_for_vulkan(module: &[u32]) -> Verdict {
    let mut command = Command::new("spirv-val");
    command.args(["--target-env", "vulkan1.1", "-"]).stdin(Stdio::piped()).stderr(Stdio::piped());
    let Ok(mut judge) = command.spawn() else {
        assert!(std::env::var_os("SHOAL_REQUIRE_JUDGES").is_none(), "spirv-val is not installed");
        eprintln!("skipped: spirv-val is not installed");
        return Ok(());
    };
    let sent = judge.stdin.take().expect("the input is piped").write_all(&to_bytes(module));
    let output = sent.and_then(|()| judge.wait_with_output()).map_err(|error| error.to_string())?;
    if output.status.success() { Ok(()) } else { Err(String::from_utf8_lossy(&output.stderr).into_owned()) }
}

#[derive(Default)]
struct Module<'a> {
    decorations: HashSet<(Id, u32)>,
    bindings: HashMap<Id, u32>,
    constants: HashSet<Id>,
    /// For a pointer or an image: what it is made from, and the indices that lead on from there.
    sources: HashMap<Id, (Id, &'a [Id])>,
}

impl<'a> Module<'a> {
    fn read(words: &'a [u32]) -> Self {
        let mut module = Self::default();
        for instruction in instructions(words) {
            match instruction {
                (Op::Decorate, &[id, kind, binding]) if kind == Decoration::Binding as u32 => {
                    module.bindings.insert(id, binding);
                }
                (Op::Decorate, &[id, kind]) => _ = module.decorations.insert((id, kind)),
                (Op::Constant | Op::ConstantNull | Op::Undef, &[_, id, ..]) => {
                    _ = module.constants.insert(id)
                }
                (Op::AccessChain | Op::InBoundsAccessChain, &[_, id, base, ref indices @ ..]) => {
                    module.sources.insert(id, (base, indices));
                }
                (Op::Load | Op::CopyObject | Op::SampledImage | Op::Image, &[_, id, source, ..]) => {
                    module.sources.insert(id, (source, &[]));
                }
                _ => {}
            }
        }
        module
    }

    fn has(&self, id: Id, decoration: Decoration) -> bool {
        self.decorations.contains(&(id, decoration as u32))
    }

    /// From an operand back to its variable, or to a parameter or a call.
    fn path(&self, operand: Id) -> impl Iterator<Item = Id> {
        std::iter::successors(Some(operand), |id| Some(self.sources.get(id)?.0))
    }

    fn binding(&self, operand: Id) -> Option<u32> {
        self.bindings.get(&self.path(operand).last()?).copied()
    }

    fn lacks_non_uniform(&self, operand: Id, binding: u32) -> bool {
        let index = || self.path(operand).filter_map(|id| self.sources.get(&id)?.1.first()).last();
        self.binding(operand) == Some(binding)
            && index().is_some_and(|index| !self.constants.contains(index))
            && !self.has(operand, Decoration::NonUniform)
    }

    fn may_be_stale(&self, operand: Id, binding: u32) -> bool {
        let is_marked = |id| self.has(id, Decoration::Volatile) || self.has(id, Decoration::Coherent);
        self.binding(operand) == Some(binding) && !self.path(operand).any(is_marked)
    }
}

/// A generated program marks each access to its flag and to its non-uniform arrays, if only on a
/// parameter or a result. So must what is made of it.
pub fn keeps_decorations(words: &[u32]) -> Verdict {
    let module = Module::read(words);
    let has_bit = |mask: Option<&u32>, bit: u32| mask.is_some_and(|mask| mask & bit != 0);
    for (op, operands) in instructions(words) {
        let &[_, id, operand, ref rest @ ..] = operands else { continue };
        let lost = match op {
            Op::Load | Op::ArrayLength if module.lacks_non_uniform(operand, NON_UNIFORM_BUFFERS) => {
                "NonUniform"
            }
            Op::ImageFetch | Op::ImageSampleExplicitLod | Op::ImageQuerySizeLod
                if module.lacks_non_uniform(operand, NON_UNIFORM_IMAGES) =>
            {
                "NonUniform"
            }
            Op::Load if has_bit(rest.first(), MemoryAccess::VOLATILE.bits()) => continue,
            Op::Load if module.may_be_stale(operand, FLAG_BUFFER) => "Volatile or Coherent",
            Op::ImageRead if has_bit(rest.get(1), ImageOperands::VOLATILE_TEXEL.bits()) => continue,
            Op::ImageRead if module.may_be_stale(operand, FLAG_IMAGE) => "Volatile or Coherent",
            _ => continue,
        };
        return Err(format!("Op{op:?} %{id} has lost {lost}"));
    }
    Ok(())
}
