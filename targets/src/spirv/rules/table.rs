//! The rules, one row each: from "Validation Rules" and the instructions of the SPIR-V specification,
//! and from Vulkan's "Standalone SPIR-V Validation".

use bumpalo::Bump;
use shoal_components::job::{Rewrite, Step};
use shoal_components::{
    BlockId, Column, InstId, Op, ReadIr, Scalar, Spelling, StorageClass, Type, TypeId, ValueId, class,
};
use spirv::{Capability, Dim, ExecutionMode, Op as Spv};

use crate::spirv::grammar::GRAMMAR;
use crate::spirv::preamble::Preamble;
use crate::spirv::repeat_handles::{Handles, is_load};
use crate::spirv::respell_operands::{
    MeshLimits, each_out_of_range, has_variable_pointers, is_fixed, offset_positions,
};

/// When a breach keeps a module from being written, from the most cases to the fewest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Force {
    Always,
    /// Drivers take it from other compilers.
    ForHlsl,
    /// A device feature allows it, so only where legal HLSL is demanded.
    OnDemand,
    /// Only under `--verify`, and if a pass is to blame.
    Verified,
}

pub struct Rule {
    pub force: Force,
    pub is_broken: fn(&Judge, InstId) -> bool,
    pub breach: &'static str,
}

const fn rule(force: Force, is_broken: fn(&Judge, InstId) -> bool, breach: &'static str) -> Rule {
    Rule { force, is_broken, breach }
}

pub const RULES: [Rule; 19] = {
    use Force::{Always, ForHlsl, OnDemand, Verified};
    [
        rule(Always, stores_handle, "an image, sampler or acceleration structure is stored in a variable"),
        rule(Always, chooses_handle, "a phi or a select chooses between images or samplers"),
        rule(Always, varies_pointer, "a pointer is chosen, stored or returned without variable pointers"),
        rule(ForHlsl, groups_handles, "an image or sampler is part of a struct or of a local array"),
        rule(ForHlsl, passes_pointer, "a function takes a pointer that may not be passed"),
        rule(ForHlsl, varies_component, "the component of a gather is not constant"),
        rule(OnDemand, varies_offset, "the offset of a sample or fetch is not constant"),
        rule(Verified, uses_distant_handle, "an image or sampler is used outside the block that loads it"),
        rule(Verified, is_out_of_range, "a constant index or count is out of range"),
        rule(Verified, uses_rounded, "a conversion with a rounding mode is not only stored"),
        rule(Verified, misuses_narrow, "a type that is only for storage is not only stored and converted"),
        rule(Verified, uses_no_object, "an image, sampler or pointer is undefined or null"),
        rule(Verified, varies_operand, "an operand that must be constant is not"),
        rule(Verified, is_too_new, "an instruction needs a later version"),
        rule(Verified, lacks_capability, "an instruction needs a capability that the module lacks"),
        rule(Verified, lacks_width, "a 64-bit type needs a capability that the module lacks"),
        rule(Verified, has_wrong_integer, "an integer has a width or sign that its instruction may not have"),
        rule(Verified, repeats_target, "both targets of a branch are the same"),
        rule(Verified, joins_early, "paths meet outside a merge block under maximal reconvergence"),
    ]
};

pub struct Judge<'j, 'a> {
    ir: &'j ReadIr<'a>,
    preamble: &'j Preamble<'j>,
    handles: Handles<'j>,
    limits: MeshLimits,
    /// Images and samplers are data like any other.
    is_bindless: bool,
    reconverges: bool,
    /// Loop headers, merge blocks, continue targets and cases.
    may_join: Column<'j, BlockId, bool>,
}

impl<'j, 'a> Judge<'j, 'a> {
    pub fn new(ir: &'j ReadIr<'a>, preamble: &'j Preamble<'j>, bump: &'j Bump) -> Self {
        let mut may_join = ir.table(bump, false);
        for block in ir.function_ids().flat_map(|function| ir.blocks_of(function)) {
            let structure = ir.structure[block];
            let cases = ir.successors(block).filter(|_| ir.op(ir.terminator(block)) == Op::Switch);
            let declared = [structure.merge, structure.continue_target].into_iter().filter_map(BlockId::get);
            declared.chain(cases).for_each(|target| may_join[target] = true);
            may_join[block] |= structure.is_loop();
        }
        let mode = ExecutionMode::MaximallyReconvergesKHR as u32;
        Self {
            ir,
            preamble,
            handles: Handles::find(ir, bump),
            limits: MeshLimits::of(preamble),
            is_bindless: preamble.declares(Capability::BindlessTextureNV),
            reconverges: preamble.modes.iter().any(|raw| raw.words.get(1) == Some(&mode)),
            may_join,
        }
    }

    fn values(&self, inst: InstId) -> impl Iterator<Item = ValueId> {
        self.ir.operands(inst).iter().filter_map(|operand| operand.as_value())
    }

    fn holds_handle(&self, ty: TypeId) -> bool {
        self.handles.are_in(ty) && !self.is_bindless
    }

    /// The class of a logical pointer that may not be a variable pointer.
    fn rigid_class(&self, ty: TypeId) -> Option<StorageClass> {
        let (class, _) = self.ir.types.as_pointer(ty)?;
        let is_free = class == StorageClass::PhysicalStorageBuffer
            || has_variable_pointers(self.preamble, class)
            || self.preamble.declares(Capability::Addresses);
        (!is_free).then_some(class)
    }

    fn is_before(&self, minor_version: u32) -> bool {
        self.ir.shader.version < 0x1_0000 | minor_version << 8
    }
}

fn stores_handle(judge @ Judge { ir, .. }: &Judge, inst: InstId) -> bool {
    ir.op(inst) == Op::Store && {
        let ty = ir.ty(ir.argument(inst, 1));
        let structure = Spv::TypeAccelerationStructureKHR as u16;
        judge.holds_handle(ty)
            || matches!(ir.types.get(ty), Type::Opaque { opcode, .. } if opcode == structure)
    }
}

fn chooses_handle(judge @ Judge { ir, .. }: &Judge, inst: InstId) -> bool {
    matches!(ir.op(inst), Op::Phi | Op::Select) && judge.holds_handle(ir.result_type(inst))
}

fn varies_pointer(judge @ Judge { ir, .. }: &Judge, inst: InstId) -> bool {
    match ir.op(inst) {
        Op::Phi | Op::Select | Op::Call => judge.rigid_class(ir.result_type(inst)).is_some(),
        Op::Store => judge.rigid_class(ir.ty(ir.argument(inst, 1))).is_some(),
        _ => false,
    }
}

fn groups_handles(judge @ Judge { ir, .. }: &Judge, inst: InstId) -> bool {
    let splits = [Rewrite::SplitDescriptors, Rewrite::SplitDescriptorStructs].map(Step::Rewrite);
    let is_split_later = |value| {
        ir.storage_class(value) == Some(StorageClass::UniformConstant)
            && ir.options.steps.iter().any(|step| splits.contains(step))
    };
    let is_group = |value: ValueId| {
        let ty = ir.types.as_pointer(ir.ty(value)).map_or(ir.ty(value), |(_, pointee)| pointee);
        let ty = ir.types.innermost(ty);
        judge.holds_handle(ty) && !ir.types.members(ty).is_empty() && !is_split_later(value)
    };
    matches!(ir.op(inst), Op::Construct | Op::Insert) && judge.holds_handle(ir.result_type(inst))
        || judge.values(inst).any(is_group)
}

fn passes_pointer(judge @ Judge { ir, .. }: &Judge, inst: InstId) -> bool {
    use StorageClass::{
        AtomicCounter, Function, Private, ShaderRecordBufferKHR, TileImageEXT, UniformConstant, Workgroup,
    };
    let is_wrong = |argument: ValueId| match judge.rigid_class(ir.ty(argument)) {
        None | Some(UniformConstant) => false,
        Some(Function | Private | Workgroup | AtomicCounter | TileImageEXT | ShaderRecordBufferKHR) => {
            !ir.producer(argument).is_some_and(|maker| matches!(ir.op(maker), Op::Variable | Op::Parameter))
        }
        Some(_) => true,
    };
    ir.op(inst) == Op::Call && judge.values(inst).any(is_wrong)
}

fn varies_component(Judge { ir, .. }: &Judge, inst: InstId) -> bool {
    matches!(ir.op(inst), Op::Gather | Op::SparseGather) && !is_fixed(ir, ir.argument(inst, 2))
}

fn varies_offset(Judge { ir, .. }: &Judge, inst: InstId) -> bool {
    let op = ir.op(inst);
    op.is_in(class::IMAGE_ACCESS)
        && !matches!(op, Op::Gather | Op::GatherCompare | Op::SparseGather | Op::SparseGatherCompare)
        && offset_positions(ir, inst).is_some()
}

fn uses_distant_handle(judge @ Judge { ir, .. }: &Judge, inst: InstId) -> bool {
    let handles = judge.values(inst).filter(|&value| judge.holds_handle(ir.ty(value)));
    let mut makers = handles.filter_map(|handle| ir.producer(handle));
    makers.any(|maker| {
        (is_load(ir, maker) || ir.op(maker) == Op::SampledImage) && ir.block_of(maker) != ir.block_of(inst)
    })
}

fn is_out_of_range(judge: &Judge, inst: InstId) -> bool {
    let mut found = false;
    each_out_of_range(judge.ir, inst, judge.limits, |_| found = true);
    found
}

fn uses_rounded(judge @ Judge { ir, .. }: &Judge, inst: InstId) -> bool {
    let is_rounded = |value: ValueId| {
        let mut notes = judge.preamble.notes(ir.source_id[value].0);
        match ir.producer(value).map(|maker| (ir.op(maker), ir.immediate(maker))) {
            Some((Op::FConvert, mode)) => mode != 0,
            Some((Op::Opaque | Op::OpaquePure, _)) => {
                notes.any(|note| note.decoration == spirv::Decoration::FPRoundingMode as u32)
            }
            _ => false,
        }
    };
    ir.op(inst) != Op::Store && judge.values(inst).any(is_rounded)
}

fn misuses_narrow(judge @ Judge { ir, .. }: &Judge, inst: InstId) -> bool {
    let is_narrow = |ty: TypeId| ir.types.extent(ty).contents.intersects(ir.shader.storage_only);
    let op = ir.op(inst);
    let only_moves = matches!(op, Op::Load | Op::Store | Op::Copy | Op::Parameter)
        || matches!(op, Op::UConvert | Op::SConvert | Op::FConvert)
        || matches!(op, Op::Opaque | Op::OpaquePure);
    let mut narrow = judge.values(inst).filter(|&value| is_narrow(ir.ty(value)));
    !only_moves && is_narrow(ir.result_type(inst))
        || narrow.any(|value| !only_moves || ir.is_constant(value) || ir.is_undef(value))
}

fn uses_no_object(judge @ Judge { ir, .. }: &Judge, inst: InstId) -> bool {
    judge.values(inst).filter(|&value| ir.producer(value).is_none()).any(|value| {
        let ty = ir.ty(value);
        match ir.types.as_pointer(ty) {
            Some((StorageClass::PhysicalStorageBuffer, _)) => !ir.is_undef(value),
            Some(_) => judge.rigid_class(ty).is_some(),
            None => judge.holds_handle(ty),
        }
    })
}

fn varies_operand(judge @ Judge { ir, .. }: &Judge, inst: InstId) -> bool {
    let image = |ty| ir.types.as_image(ir.types.as_pointer(ty).map_or(ty, |(_, pointee)| pointee));
    let image = || image(ir.ty(ir.argument(inst, 0)));
    let position = match ir.op(inst) {
        Op::Broadcast | Op::QuadBroadcast if judge.is_before(5) => 2,
        Op::TexelPointer if image().is_some_and(|image| !image.multisampled) => 2,
        Op::ImageRead if image().is_some_and(|image| image.dim == Dim::DimSubpassData) => 1,
        _ => return false,
    };
    !is_fixed(ir, ir.argument(inst, position))
}

fn is_too_new(judge @ Judge { ir, .. }: &Judge, inst: InstId) -> bool {
    judge.is_before(4)
        && match (ir.op(inst), ir.result_type(inst)) {
            (Op::CopyLogical, _) => true,
            (Op::Select, ty) if ty.is_vector() => ir.ty(ir.argument(inst, 0)).is_scalar(),
            (Op::Select, ty) => ir.types.part_count(ty).is_some(),
            _ => false,
        }
}

/// A capability that is only implied counts as lacking in the input too.
fn lacks_capability(judge @ Judge { ir, .. }: &Judge, inst: InstId) -> bool {
    let Spelling::Core(opcode) = ir.op(inst).info().spelling else { return false };
    let choices = GRAMMAR.form(opcode as u32).map_or(&[][..], |form| form.capabilities);
    let is_there = |&capability: &Capability| {
        matches!(capability, Capability::Shader | Capability::Matrix) || judge.preamble.declares(capability)
    };
    !choices.is_empty() && !choices.iter().any(is_there)
}

fn lacks_width(judge @ Judge { ir, .. }: &Judge, inst: InstId) -> bool {
    let types = judge.values(inst).map(|value| ir.ty(value)).chain([ir.result_type(inst)]);
    let mut wide = types.filter(|ty| ty.is_numeric() && ty.bits() == 64);
    wide.any(|ty| {
        !judge.preamble.declares(if ty.is_float() { Capability::Float64 } else { Capability::Int64 })
    })
}

fn has_wrong_integer(judge @ Judge { ir, .. }: &Judge, inst: InstId) -> bool {
    let ty = ir.result_type(inst);
    let is_signed = ty.kind() == Scalar::Signed;
    match ir.op(inst) {
        Op::UDiv | Op::UMod => is_signed || judge.values(inst).any(|value| ir.ty(value) != ty),
        Op::UConvert | Op::FToU => is_signed,
        op => op.is_in(class::BIT_FIELD) && ir.ty(ir.argument(inst, 0)).bits() != 32,
    }
}

fn repeats_target(judge @ Judge { ir, .. }: &Judge, inst: InstId) -> bool {
    ir.op(inst) == Op::BranchIf
        && (judge.reconverges || !judge.is_before(6))
        && ir.operand(inst, 1) == ir.operand(inst, 2)
}

fn joins_early(judge @ Judge { ir, .. }: &Judge, inst: InstId) -> bool {
    let block = ir.block_of(inst);
    judge.reconverges && !judge.may_join[block] && ir.predecessors(block).len() > 1
}
