//! `--trim-capabilities`: capabilities that nothing needs go, and so do their extensions.

use std::collections::BTreeSet;

use ahash::AHashSet;
use rspirv::dr::Operand;
use rspirv::grammar::{GLSL_STD_450_INSTRUCTION_TABLE, INSTRUCTION_TABLE, OperandKind as Kind};
use spirv::{
    Capability, Decoration, Dim, ImageFormat, ImageOperands, MemoryAccess, Op as Spv, RayFlags, StorageClass,
};

use super::edit::Edit;
use super::module::{Inst, Module};
use crate::spirv::words::Text;

const STORAGE_OF_16_BITS: [Capability; 4] = [
    Capability::StorageBuffer16BitAccess,
    Capability::UniformAndStorageBuffer16BitAccess,
    Capability::StoragePushConstant16,
    Capability::StorageInputOutput16,
];

/// Those that spirv-opt trims, beside the ones above. All others stay.
const TRIMMABLE: [Capability; 28] = [
    Capability::ComputeDerivativeGroupLinearKHR,
    Capability::ComputeDerivativeGroupQuadsKHR,
    Capability::Float16,
    Capability::Float64,
    Capability::FragmentShaderPixelInterlockEXT,
    Capability::FragmentShaderSampleInterlockEXT,
    Capability::FragmentShaderShadingRateInterlockEXT,
    Capability::Geometry,
    Capability::GroupNonUniform,
    Capability::GroupNonUniformArithmetic,
    Capability::GroupNonUniformClustered,
    Capability::GroupNonUniformPartitionedEXT,
    Capability::GroupNonUniformVote,
    Capability::Groups,
    Capability::ImageMSArray,
    Capability::Int16,
    Capability::Int64,
    Capability::InterpolationFunction,
    Capability::MinLod,
    Capability::PhysicalStorageBufferAddresses,
    Capability::QuadControlKHR,
    Capability::RayQueryKHR,
    Capability::RayTracingKHR,
    Capability::RayTraversalPrimitiveCullingKHR,
    Capability::ShaderClockKHR,
    Capability::StorageImageReadWithoutFormat,
    Capability::StorageImageWriteWithoutFormat,
    Capability::VulkanMemoryModelDeviceScope,
];

#[derive(Default)]
struct Needs {
    capabilities: BTreeSet<Capability>,
    extensions: AHashSet<&'static str>,
}

pub fn trim(module: &Module, edit: &mut Edit) {
    let mut needs = Needs::of(module);
    let is_trimmable =
        |capability: &Capability| TRIMMABLE.contains(capability) || STORAGE_OF_16_BITS.contains(capability);
    let (mut declared, mut kept) = (Vec::new(), Vec::new());
    for inst in module.all(Spv::Capability) {
        let Some(capability) = Capability::from_u32(inst.arg(0)) else { return };
        declared.push(capability);
        match is_trimmable(&capability) && !needs.capabilities.contains(&capability) {
            true => edit.remove(inst),
            false => kept.push(capability),
        }
    }
    // One that went may have stood for another that is needed.
    let (before, after) = (with_implied(declared), with_implied(kept));
    let restored: Vec<_> =
        before.difference(&after).filter(|lost| needs.capabilities.contains(lost)).collect();
    restored.iter().for_each(|&&capability| edit.require_capability(capability));

    let extensions_of = |&capability: &Capability| Operand::Capability(capability).required_extensions();
    needs.extensions.extend(after.iter().chain(restored).flat_map(extensions_of));
    let mut unneeded: Vec<_> = TRIMMABLE.iter().chain(&STORAGE_OF_16_BITS).flat_map(extensions_of).collect();
    unneeded.retain(|&name| {
        !needs.extensions.contains(name) && !module.all(Spv::ExtInstImport).any(|set| Text(set.args).is(name))
    });
    for inst in module.all(Spv::Extension).filter(|inst| unneeded.iter().any(|name| Text(inst.args).is(name)))
    {
        edit.remove(inst);
    }
}

fn with_implied(mut unvisited: Vec<Capability>) -> BTreeSet<Capability> {
    let mut all = BTreeSet::new();
    while let Some(capability) = unvisited.pop() {
        if all.insert(capability) {
            unvisited.extend(Operand::Capability(capability).required_capabilities());
        }
    }
    all
}

impl Needs {
    fn of(module: &Module) -> Self {
        let (mut needs, mut opcodes) = (Self::default(), AHashSet::new());
        for inst in module.insts.iter().filter(|inst| inst.op != Spv::Capability) {
            if opcodes.insert(inst.op) {
                needs.add_opcode(inst.op);
            }
            let built_in = inst.decoration().filter(|(decoration, _)| *decoration == Decoration::BuiltIn);
            let built_in = built_in.and_then(|(_, parameters)| Some((Kind::BuiltIn, *parameters.first()?)));
            for operand in inst.operands().chain(built_in).filter_map(enumerant) {
                needs.capabilities.extend(operand.required_capabilities());
                needs.extensions.extend(operand.required_extensions());
            }
            let glsl_row =
                module.glsl_op(inst).and_then(|op| GLSL_STD_450_INSTRUCTION_TABLE.lookup_opcode(op as u32));
            needs.capabilities.extend(glsl_row.into_iter().flat_map(|row| row.capabilities));
            needs.capabilities.extend(beyond_grammar(module, inst));
            needs
                .capabilities
                .extend(inst.operands().any(has_scope).then_some(Capability::VulkanMemoryModelDeviceScope));
        }
        if !module.all(Spv::MemoryModel).any(|inst| inst.arg(1) == spirv::MemoryModel::Vulkan as u32) {
            needs.capabilities.remove(&Capability::VulkanMemoryModelDeviceScope);
        }
        needs.add_storage_of_16_bits(module);
        needs
    }

    /// Where any of several capabilities will do, all stay, unless an operand or a mode chooses among them.
    fn add_opcode(&mut self, op: Spv) {
        let row = INSTRUCTION_TABLE.get(op);
        let is_chosen_elsewhere = row.capabilities.contains(&Capability::GroupNonUniformClustered)
            || matches!(op, Spv::BeginInvocationInterlockEXT | Spv::EndInvocationInterlockEXT);
        if !is_chosen_elsewhere {
            self.capabilities.extend(row.capabilities);
        }
        // Several extensions list some opcodes, and then the capability tells which is meant.
        if row.capabilities.is_empty() {
            self.extensions.extend(row.extensions);
        }
    }

    fn add_storage_of_16_bits(&mut self, module: &Module) {
        let (mut narrow, mut is_storage_only) = (AHashSet::new(), false);
        for ty in module.globals().iter().filter(|inst| inst.op.is_type()) {
            let is_narrow = match (ty.op, ty.args) {
                (Spv::TypeFloat | Spv::TypeInt, &[16, ..]) => {
                    is_storage_only |= beyond_grammar(module, ty).is_some_and(|own| !module.declares(own));
                    true
                }
                (Spv::TypePointer, &[class, pointee]) if narrow.contains(&pointee) => {
                    self.capabilities.extend(storage_capability(module, class, pointee));
                    false
                }
                (Spv::TypePointer | Spv::TypeFunction, _) => false,
                _ => ty.used_ids().any(|part| narrow.contains(&part)),
            };
            narrow.extend(is_narrow.then_some(ty.id));
        }
        // Such a type needs one of them just to be declared. An untyped pointer does not say what it stores.
        let is_declarable =
            !is_storage_only || STORAGE_OF_16_BITS.iter().any(|own| self.capabilities.contains(own));
        if !is_declarable || (module.declares(Capability::UntypedPointersKHR) && !narrow.is_empty()) {
            self.capabilities.extend(STORAGE_OF_16_BITS);
        }
    }
}

fn storage_capability(module: &Module, class: u32, pointee: u32) -> Option<Capability> {
    let is = |decoration| module.has(module.innermost(pointee).id, decoration);
    match StorageClass::from_u32(class)? {
        StorageClass::Input | StorageClass::Output => Some(Capability::StorageInputOutput16),
        StorageClass::PushConstant => Some(Capability::StoragePushConstant16),
        StorageClass::Uniform if is(Decoration::BufferBlock) => Some(Capability::StorageBuffer16BitAccess),
        StorageClass::Uniform => {
            is(Decoration::Block).then_some(Capability::UniformAndStorageBuffer16BitAccess)
        }
        StorageClass::StorageBuffer
        | StorageClass::PhysicalStorageBuffer
        | StorageClass::ShaderRecordBufferKHR => Some(Capability::StorageBuffer16BitAccess),
        _ => None,
    }
}

/// Of the kinds that can need a trimmable capability.
fn enumerant((kind, word): (Kind, u32)) -> Option<Operand> {
    macro_rules! decode {
        ($($name:ident)*) => {
            match kind {
                $(Kind::$name => spirv::$name::from_u32(word).map(Operand::$name),)*
                Kind::ImageOperands => ImageOperands::from_bits(word).map(Operand::ImageOperands),
                _ => None,
            }
        };
    }
    decode!(AddressingModel BuiltIn Decoration ExecutionMode ExecutionModel GroupOperation StorageClass)
}

fn has_scope((kind, word): (Kind, u32)) -> bool {
    match kind {
        Kind::MemoryAccess => {
            word & (MemoryAccess::MAKE_POINTER_AVAILABLE | MemoryAccess::MAKE_POINTER_VISIBLE).bits() != 0
        }
        Kind::ImageOperands => {
            word & (ImageOperands::MAKE_TEXEL_AVAILABLE | ImageOperands::MAKE_TEXEL_VISIBLE).bits() != 0
        }
        _ => matches!(kind, Kind::IdScope | Kind::TensorOperands),
    }
}

/// What only the specification's text asks for.
fn beyond_grammar(module: &Module, inst: &Inst) -> Option<Capability> {
    let lacks_format = |image| {
        let ty = module.type_of(image);
        ty.arg(6) == ImageFormat::Unknown as u32 && ty.arg(1) != Dim::DimSubpassData as u32
    };
    let may_cull = |flags| {
        let skips = (RayFlags::SKIP_TRIANGLES_KHR | RayFlags::SKIP_AAB_BS_KHR).bits();
        module.constant(flags).is_none_or(|flags| flags & skips != 0)
    };
    Some(match (inst.op, inst.args) {
        (Spv::TypeFloat, [16, ..]) => Capability::Float16,
        (Spv::TypeFloat, [64, ..]) => Capability::Float64,
        (Spv::TypeInt, [16, ..]) => Capability::Int16,
        (Spv::TypeInt, [64, ..]) => Capability::Int64,
        // Arrayed, multisampled and for storage.
        (Spv::TypeImage, [_, _, _, 1, 1, 2, ..]) => Capability::ImageMSArray,
        (Spv::ImageRead | Spv::ImageSparseRead, &[image, ..]) if lacks_format(image) => {
            Capability::StorageImageReadWithoutFormat
        }
        (Spv::ImageWrite, &[image, ..]) if lacks_format(image) => Capability::StorageImageWriteWithoutFormat,
        (Spv::TraceRayKHR | Spv::TraceRayMotionNV, &[_, flags, ..])
        | (Spv::RayQueryInitializeKHR, &[_, _, flags, ..])
            if may_cull(flags) =>
        {
            Capability::RayTraversalPrimitiveCullingKHR
        }
        (Spv::TypeHitObjectNV | Spv::TypeHitObjectEXT, _) => Capability::RayTraversalPrimitiveCullingKHR,
        _ => return None,
    })
}
