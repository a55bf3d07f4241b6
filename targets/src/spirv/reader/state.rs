//! What each execution mode, decoration and piece of pipeline state means to a machine target.
//!
//! Whatever has no row here makes the shader unsupported. `docs/state.md` lists the rows.

use shoal_components::pipeline_state::Refusal;
use shoal_components::{Attributes, Decorations, Failure, FlowIr, InstId, Modes, Op, Stage, StorageClass};
use spirv::{BuiltIn, Capability, Decoration, ExecutionMode};

use super::Reader;
use super::ids::Meaning;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Treatment {
    /// The reader or the back end acts on it.
    Honoured,
    /// It sets up fixed-function hardware, or is a promise that the code does not rely on.
    ChangesNoCode,
    Refused,
}

fn treatment_of_mode(mode: ExecutionMode) -> Treatment {
    use ExecutionMode as Mode;
    match mode {
        Mode::LocalSize
        | Mode::LocalSizeId
        | Mode::PixelCenterInteger
        | Mode::ContractionOff
        | Mode::DenormPreserve
        | Mode::DenormFlushToZero
        | Mode::SignedZeroInfNanPreserve
        | Mode::RoundingModeRTE
        | Mode::RoundingModeRTZ
        | Mode::FPFastMathDefault
        | Mode::DerivativeGroupQuadsKHR
        | Mode::MaximallyReconvergesKHR => Treatment::Honoured,
        Mode::OriginUpperLeft
        | Mode::EarlyFragmentTests
        | Mode::EarlyAndLateFragmentTestsAMD
        | Mode::DepthReplacing
        | Mode::DepthGreater
        | Mode::DepthLess
        | Mode::DepthUnchanged
        | Mode::StencilRefReplacingEXT
        | Mode::StencilRefUnchangedFrontAMD
        | Mode::StencilRefGreaterFrontAMD
        | Mode::StencilRefLessFrontAMD
        | Mode::StencilRefUnchangedBackAMD
        | Mode::StencilRefGreaterBackAMD
        | Mode::StencilRefLessBackAMD
        // All code has what these four ask for.
        | Mode::DerivativeGroupLinearKHR
        | Mode::SubgroupUniformControlFlowKHR
        | Mode::QuadDerivativesKHR
        | Mode::RequireFullQuadsKHR => Treatment::ChangesNoCode,
        _ => Treatment::Refused,
    }
}

fn treatment_of_decoration(number: u32) -> Treatment {
    match Decoration::from_u32(number) {
        Some(
            Decoration::SpecId
            | Decoration::Block
            | Decoration::BufferBlock
            | Decoration::RowMajor
            | Decoration::ColMajor
            | Decoration::ArrayStride
            | Decoration::MatrixStride
            | Decoration::Offset
            | Decoration::DescriptorSet
            | Decoration::Binding
            | Decoration::BuiltIn
            | Decoration::Location
            | Decoration::Component
            | Decoration::Index
            | Decoration::NoPerspective
            | Decoration::Flat
            | Decoration::Centroid
            | Decoration::Sample
            | Decoration::PerVertexKHR
            | Decoration::Invariant
            | Decoration::Restrict
            | Decoration::Aliased
            | Decoration::Volatile
            | Decoration::Coherent
            | Decoration::NonWritable
            | Decoration::NonUniform
            | Decoration::NoContraction
            | Decoration::FPRoundingMode
            | Decoration::FPFastMathMode
            | Decoration::NoSignedWrap
            | Decoration::NoUnsignedWrap,
        ) => Treatment::Honoured,
        Some(
            Decoration::RelaxedPrecision
            | Decoration::NonReadable
            | Decoration::RestrictPointer
            | Decoration::AliasedPointer
            | Decoration::Uniform
            | Decoration::UniformId
            | Decoration::Alignment
            | Decoration::AlignmentId
            | Decoration::MaxByteOffset
            | Decoration::MaxByteOffsetId
            | Decoration::InputAttachmentIndex
            | Decoration::CounterBuffer
            | Decoration::UserSemantic
            | Decoration::UserTypeGOOGLE
            // Offsets are stated beside these two.
            | Decoration::GLSLShared
            | Decoration::GLSLPacked
            // These matter only in other stages, or under the Xfb mode.
            | Decoration::Patch
            | Decoration::Stream
            | Decoration::XfbBuffer
            | Decoration::XfbStride,
        ) => Treatment::ChangesNoCode,
        _ => Treatment::Refused,
    }
}

fn is_refused(decoration: u32) -> bool {
    treatment_of_decoration(decoration) == Treatment::Refused
}

#[cold]
fn refuse_decoration(number: u32) -> Failure {
    Failure::unsupported(match Decoration::from_u32(number) {
        Some(decoration) => format!("the decoration {decoration:?}"),
        None => format!("decoration {number}"),
    })
}

impl Reader<'_, '_> {
    /// Records the modes that arrange invocations. A whole module is described by its first entry point.
    pub(super) fn admit_modes(&mut self) -> Result<(), Failure> {
        let Some(entry) = self.entry.or(self.preamble.entries.first().copied()) else { return Ok(()) };
        let is_machine = self.ir.target.is_machine();
        for raw in &self.preamble.modes {
            let ([function, mode], _) = raw.split()?;
            match ExecutionMode::from_u32(mode).filter(|_| function == entry.function) {
                Some(ExecutionMode::DerivativeGroupQuadsKHR) => {
                    self.ir.shader.modes |= Modes::DERIVATIVE_QUADS
                }
                Some(ExecutionMode::MaximallyReconvergesKHR) => {
                    self.ir.shader.modes |= Modes::MAXIMAL_RECONVERGENCE
                }
                Some(ExecutionMode::Xfb) if is_machine => {
                    return Err(Failure::unsupported("transform feedback"));
                }
                // It moves only FragCoord, by the height of a framebuffer that the code does not know.
                Some(ExecutionMode::OriginLowerLeft) if !self.declares_frag_coord() => {}
                Some(mode) if is_machine && treatment_of_mode(mode) == Treatment::Refused => {
                    return Err(Failure::unsupported(format!("the execution mode {mode:?}")));
                }
                _ => {}
            }
        }
        // A known capability is judged by the instructions, types and built-ins that use it.
        match self.preamble.capabilities.iter().find(|&&number| Capability::from_u32(number).is_none()) {
            Some(number) if is_machine => Err(Failure::unsupported(format!("capability {number}"))),
            _ => Ok(()),
        }
    }

    fn declares_frag_coord(&self) -> bool {
        self.preamble.all_notes().iter().any(|note| {
            note.decoration == Decoration::BuiltIn as u32 && note.parameters == [BuiltIn::FragCoord as u32]
        })
    }

    /// Needs the functions read: what belongs to another entry point does not count.
    pub(super) fn admit_decorations(&self) -> Result<(), Failure> {
        if !self.ir.target.is_machine() {
            return Ok(());
        }
        let counts = |id| {
            !matches!(self.id(id).meaning, Meaning::Undefined | Meaning::Nothing | Meaning::UnreadFunction)
        };
        for raw in &self.preamble.id_decorations {
            let ([target, second], rest) = raw.split()?;
            let decoration = if raw.is(spirv::Op::DecorateId) { Some(&second) } else { rest.first() };
            if let Some(&number) = decoration.filter(|&&number| is_refused(number) && counts(target)) {
                return Err(refuse_decoration(number));
            }
        }
        let refused =
            self.preamble.all_notes().iter().find(|note| is_refused(note.decoration) && counts(note.target));
        refused.map_or(Ok(()), |note| Err(refuse_decoration(note.decoration)))
    }
}

/// Settles what follows from the whole shader and its pipeline, before any pass removes a variable.
pub fn admit(ir: &mut FlowIr) -> Result<(), Failure> {
    if ir.target.is_compiled_again {
        return Ok(());
    }
    if ir.shader.stage == Stage::Fragment
        && (ir.job.state.sample_shading || ir.insts(ir.shader.globals).any(|inst| is_per_sample(ir, inst)))
    {
        ir.shader.modes |= Modes::SAMPLE_SHADING;
    }
    let [width, height, _] = ir.shader.workgroup_size;
    if ir.shader.modes.contains(Modes::DERIVATIVE_QUADS)
        && (ir.shader.stage == Stage::Compute && (width | height) % 2 == 1)
    {
        return Err(Failure::invalid("derivative groups of quads need a workgroup of even width and height"));
    }
    if !ir.target.is_machine() {
        return Ok(());
    }
    match ir.job.state.refusal.as_ref().or_else(|| refused_binding(ir)) {
        Some(feature) => Err(Failure::unsupported(&**feature)),
        None => Ok(()),
    }
}

fn is_per_sample(ir: &FlowIr, inst: InstId) -> bool {
    let pointer = ir.types.as_pointer(ir.result_type(inst)).filter(|_| ir.op(inst) == Op::Variable);
    let Some((StorageClass::Input, ty)) = pointer else { return false };
    let ty = ir.types.innermost(ty);
    let asks = |decorations: &Decorations| {
        decorations.attributes.contains(Attributes::SAMPLE)
            || matches!(decorations.builtin, Some(BuiltIn::SampleId | BuiltIn::SamplePosition))
    };
    asks(ir.variable_decorations(inst)) || ir.types.members(ty).iter().any(|member| asks(&member.decorations))
}

/// What is refused in a binding that the shader's code names.
fn refused_binding<'a>(ir: &'a FlowIr) -> Option<&'a Refusal> {
    let layout = ir.job.state.layout.as_ref()?;
    if layout.iter().all(|binding| binding.refusal.is_none()) {
        return None;
    }
    ir.all_insts().flat_map(|inst| ir.operands(inst)).find_map(|operand| {
        let decorations = ir.variable_decorations(ir.produced_by(operand.as_value()?, Op::Variable)?);
        let slot = (decorations.set, decorations.binding?);
        layout[layout.binary_search_by_key(&slot, |own| (own.set, own.binding)).ok()?].refusal.as_ref()
    })
}
