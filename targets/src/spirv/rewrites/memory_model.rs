//! `--upgrade-memory-model`: from GLSL's memory model to Vulkan's, where `Coherent` and `Volatile` are said
//! by each access and not by a decoration.

use rspirv::grammar::OperandKind as Kind;
use shoal_components::Failure;
use spirv::{
    Capability, ExecutionModel, GlslStd450Op as Glsl, ImageOperands, MemoryAccess, MemoryModel,
    MemorySemantics as Semantics, Op as Spv, Scope, StorageClass,
};

use super::edit::Edit;
use super::module::{Inst, Module};
use super::qualifiers::{Qualified, Qualifiers};
use crate::spirv::grammar::{GRAMMAR, mask_parameters};

const ORDERS: Semantics = Semantics::ACQUIRE
    .union(Semantics::RELEASE)
    .union(Semantics::ACQUIRE_RELEASE)
    .union(Semantics::SEQUENTIALLY_CONSISTENT);

#[derive(Clone, Copy)]
enum Direction {
    Read,
    Write,
}

struct Upgrader<'e, 'm> {
    module: &'m Module<'m>,
    edit: &'e mut Edit<'m>,
    qualified: Qualified<'m>,
    /// The positions of the barriers that also order a tessellation control shader's outputs.
    output_barriers: Vec<usize>,
}

pub fn upgrade<'m>(module: &'m Module<'m>, edit: &mut Edit<'m>) -> Result<(), Failure> {
    let Some(model) = module.all(Spv::MemoryModel).find(|model| model.arg(1) != MemoryModel::Vulkan as u32)
    else {
        return Ok(());
    };
    edit.set_args(model, &[model.arg(0), MemoryModel::Vulkan as u32]);
    edit.require_capability(Capability::VulkanMemoryModel);
    if !module.is_at_least(5) {
        edit.require_extension("SPV_KHR_vulkan_memory_model");
    }
    if !module.is_at_least(3) {
        edit.version = 0x1_0300;
        edit.warnings.push("it is SPIR-V 1.3 now, which Vulkan's memory model needs".into());
    }
    for annotation in module.globals().iter().filter(|inst| !Qualifiers::stated_by(inst).is_empty()) {
        edit.remove(annotation);
    }
    let controls =
        module.entry_points().filter(|entry| entry.model == Some(ExecutionModel::TessellationControl));
    let barriers = module
        .reached_from(controls.map(|entry| entry.function))
        .filter(|inst| inst.op == Spv::ControlBarrier);
    let mut output_barriers: Vec<usize> = barriers.map(|barrier| barrier.position).collect();
    output_barriers.sort_unstable();
    let has_untyped_members = module.declares(Capability::UntypedPointersKHR)
        && module.all(Spv::MemberDecorate).any(|note| !Qualifiers::stated_by(note).is_empty());
    if has_untyped_members {
        return Err(Failure::unsupported("untyped pointers beside members that are coherent or volatile"));
    }
    let mut upgrader = Upgrader { module, edit, qualified: Qualified::find(module), output_barriers };
    module.code().iter().try_for_each(|inst| upgrader.upgrade(inst))
}

impl Upgrader<'_, '_> {
    fn upgrade(&mut self, inst: &Inst) -> Result<(), Failure> {
        let (mut args, subject) = (inst.args.to_vec(), inst.arg(0));
        match inst.op {
            Spv::Load => self.mark_pointer(&mut args, 1, subject, Direction::Read),
            Spv::Store => self.mark_pointer(&mut args, 2, subject, Direction::Write),
            Spv::ImageRead | Spv::ImageSparseRead => self.mark_texel(&mut args, 2, Direction::Read),
            Spv::ImageWrite => self.mark_texel(&mut args, 3, Direction::Write),
            _ if inst.kinds.contains(&Kind::IdMemorySemantics) => self.upgrade_ordering(inst, &mut args)?,
            Spv::ExtInst => {
                self.upgrade_second_result(inst);
                return Ok(());
            }
            op => {
                let grammar = GRAMMAR.form(op as u32).map_or(&[][..], |form| form.operands);
                let accesses = grammar.iter().any(|operand| operand.kind == Kind::MemoryAccess);
                if accesses && inst.used_ids().any(|id| self.needs(id) != (None, false)) {
                    return Err(Failure::unsupported(format!(
                        "Op{op:?} of shared, coherent or volatile memory"
                    )));
                }
            }
        }
        self.edit.set_args(inst, &args);
        Ok(())
    }

    /// The scope at which an access through a pointer is coherent, and whether it is volatile.
    fn needs(&self, pointer: u32) -> (Option<Scope>, bool) {
        let qualifiers = self.qualified.of_access(pointer);
        let is_volatile = qualifiers.contains(Qualifiers::VOLATILE);
        match self.module.storage_class(pointer) {
            Some(StorageClass::Workgroup) => (Some(Scope::Workgroup), is_volatile),
            Some(
                StorageClass::Uniform | StorageClass::StorageBuffer | StorageClass::PhysicalStorageBuffer,
            ) => (qualifiers.contains(Qualifiers::COHERENT).then_some(Scope::QueueFamily), is_volatile),
            // Its qualifiers are about the image's texels.
            Some(StorageClass::UniformConstant) | None => (None, false),
            Some(_) => (None, is_volatile),
        }
    }

    fn mark_pointer(
        &mut self,
        args: &mut Vec<u32>,
        mask_position: usize,
        pointer: u32,
        direction: Direction,
    ) {
        let (scope, is_volatile) = self.needs(pointer);
        let mut mask = Mask { args, position: mask_position, kind: Kind::MemoryAccess };
        if is_volatile {
            mask.set(MemoryAccess::VOLATILE.bits(), None);
        }
        if let Some(scope) = scope {
            let bit = match direction {
                Direction::Read => MemoryAccess::MAKE_POINTER_VISIBLE,
                Direction::Write => MemoryAccess::MAKE_POINTER_AVAILABLE,
            };
            mask.set(bit.bits(), Some(self.edit.word_constant(scope as u32)));
            mask.set(MemoryAccess::NON_PRIVATE_POINTER.bits(), None);
        }
    }

    fn mark_texel(&mut self, args: &mut Vec<u32>, mask_position: usize, direction: Direction) {
        let qualifiers = self.qualified.of_access(args[0]);
        let mut mask = Mask { args, position: mask_position, kind: Kind::ImageOperands };
        if qualifiers.contains(Qualifiers::VOLATILE) {
            mask.set(ImageOperands::VOLATILE_TEXEL.bits(), None);
        }
        if qualifiers.contains(Qualifiers::COHERENT) {
            let bit = match direction {
                Direction::Read => ImageOperands::MAKE_TEXEL_VISIBLE,
                Direction::Write => ImageOperands::MAKE_TEXEL_AVAILABLE,
            };
            mask.set(bit.bits(), Some(self.edit.word_constant(Scope::QueueFamily as u32)));
            mask.set(ImageOperands::NON_PRIVATE_TEXEL.bits(), None);
        }
    }

    /// For an atomic or a barrier. The memory scope is the operand ahead of the semantics.
    fn upgrade_ordering(&mut self, inst: &Inst, args: &mut [u32]) -> Result<(), Failure> {
        let orders_outputs = self.output_barriers.binary_search(&inst.position).is_ok();
        for (position, (kind, id)) in inst.operands().enumerate() {
            let is_memory_scope =
                kind == Kind::IdScope && inst.kinds.get(position + 1) == Some(&Kind::IdMemorySemantics);
            if !is_memory_scope && kind != Kind::IdMemorySemantics {
                continue;
            }
            let not_constant =
                || Failure::unsupported(format!("Op{:?} with a specialised scope or order", inst.op));
            let old = self.module.constant(id).ok_or_else(not_constant)?;
            let new = match Scope::from_u32(old) {
                _ if !is_memory_scope => {
                    let mut semantics = Semantics::from_bits_retain(old);
                    if semantics.contains(Semantics::SEQUENTIALLY_CONSISTENT) {
                        semantics = semantics.difference(ORDERS) | strongest_order(inst, position);
                    }
                    if orders_outputs {
                        semantics = semantics.difference(ORDERS)
                            | Semantics::ACQUIRE_RELEASE
                            | Semantics::OUTPUT_MEMORY;
                    }
                    if self.qualified.of_access(inst.arg(0)).contains(Qualifiers::VOLATILE) {
                        semantics |= Semantics::VOLATILE;
                    }
                    semantics.bits()
                }
                // It is what `Device` meant before.
                Some(Scope::Device) => Scope::QueueFamily as u32,
                Some(Scope::Invocation) if orders_outputs => Scope::Workgroup as u32,
                _ => old,
            };
            if new != old {
                args[position] = self.edit.word_constant(new);
            }
        }
        Ok(())
    }

    /// `modf` and `frexp` store through a pointer, and have no operand to say how.
    fn upgrade_second_result(&mut self, inst: &Inst) {
        let (pointer, op) = match self.module.glsl_op(inst) {
            Some(Glsl::Modf) => (inst.arg(3), Glsl::ModfStruct),
            Some(Glsl::Frexp) => (inst.arg(3), Glsl::FrexpStruct),
            _ => return,
        };
        let second_type = self.module.pointee(pointer).id;
        let ty = self.edit.declare(Spv::TypeStruct, 0, &[inst.ty, second_type]);
        let both = self.edit.emit(inst, Spv::ExtInst, ty, &[inst.arg(0), op as u32, inst.arg(2)]);
        let mut store = vec![pointer, self.edit.emit(inst, Spv::CompositeExtract, second_type, &[both, 1])];
        if self.module.storage_class(pointer) == Some(StorageClass::PhysicalStorageBuffer) {
            let scalar = self.module.def(second_type).used_ids().next().unwrap_or(second_type);
            store.extend([MemoryAccess::ALIGNED.bits(), self.module.def(scalar).arg(0) / 8]);
        }
        self.mark_pointer(&mut store, 2, pointer, Direction::Write);
        self.edit.put(inst, Spv::Store, [0; 2], &store);
        self.edit.replace(inst, Spv::CompositeExtract, inst.ty, &[both, 0]);
    }
}

/// Vulkan's model has no sequential consistency.
fn strongest_order(inst: &Inst, position: usize) -> Semantics {
    match (inst.op, position) {
        (Spv::AtomicLoad, _) | (Spv::AtomicCompareExchange, 3) => Semantics::ACQUIRE,
        (Spv::AtomicStore, _) => Semantics::RELEASE,
        _ => Semantics::ACQUIRE_RELEASE,
    }
}

/// An instruction's optional mask, behind which its bits' parameters follow in their order.
struct Mask<'a> {
    args: &'a mut Vec<u32>,
    position: usize,
    kind: Kind,
}

impl Mask<'_> {
    fn set(&mut self, bit: u32, parameter: Option<u32>) {
        self.args.resize(self.args.len().max(self.position + 1), 0);
        let old = self.args[self.position];
        let (literals, ids) = mask_parameters(self.kind, old & (bit - 1)).unwrap_or_default();
        let behind_lower_bits = self.position + 1 + (literals + ids) as usize;
        self.args[self.position] |= bit;
        self.args.splice(behind_lower_bits..behind_lower_bits, parameter.filter(|_| old & bit == 0));
    }
}
