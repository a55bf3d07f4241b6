//! Variables, and the coherence, volatility and constancy that accesses inherit from them.

use shoal_components::{
    Attributes, Decorations, Failure, Flags, InstId, Member, Op, StorageClass, Type, TypeId,
};
use spirv::{BuiltIn, Decoration, ImageOperands, MemoryAccess};

use super::Reader;
use super::ids::Meaning;
use super::types::storage_class;
use crate::spirv::words::Raw;

const SHARED: Flags = Flags::COHERENT.union(Flags::VOLATILE);

pub fn access_flags(attributes: Attributes) -> Flags {
    match (attributes.contains(Attributes::VOLATILE), attributes.contains(Attributes::COHERENT)) {
        (true, _) => SHARED,
        (false, true) => Flags::COHERENT,
        (false, false) => Flags::empty(),
    }
}

fn mask_flags(mask: u32, volatile: u32, non_private: u32) -> Flags {
    let mut flags = Flags::empty();
    flags.set(Flags::VOLATILE, mask & volatile != 0);
    flags.set(Flags::COHERENT, mask & (volatile | non_private) != 0);
    flags
}

impl<'r> Reader<'r, '_> {
    pub(super) fn read_variable(&mut self, raw: Raw<'r>) -> Result<(), Failure> {
        let ([ty, id, class], initializer) = raw.split()?;
        self.add_variable(raw, self.ty(ty)?, id, storage_class(class)?, initializer)
    }

    pub(super) fn add_variable(
        &mut self,
        raw: Raw,
        ty: TypeId,
        id: u32,
        class: StorageClass,
        initializer: &[u32],
    ) -> Result<(), Failure> {
        let pointer = self.ir.types.as_pointer(ty).filter(|&(own, _)| own == class);
        let (_, pointee) = pointer
            .ok_or_else(|| Failure::invalid("a variable's type is no pointer to its storage class"))?;
        if (class == StorageClass::Function) != self.function.is_some() {
            return Err(Failure::invalid("the Function storage class is for a function's variables alone"));
        }
        if initializer.len() > 1 {
            return Err(raw.wrong_length("many"));
        }
        // Some front ends declare a variable for the result of a void function. It can have no use.
        let is_placeholder = pointee == TypeId::VOID && class == StorageClass::Function;
        if is_placeholder || self.belongs_to_other_entry(id, class) {
            return self.define(id, Meaning::Nothing, 0);
        }
        if pointee == TypeId::VOID {
            return Err(Failure::invalid("a global variable has the type void"));
        }
        let operands = self.value_run(initializer)?;
        let inst = self.ir.emit_run(Op::Variable, 0, Some(ty), operands);
        self.define_value(id, self.ir.result(inst))?;
        let mut decorations = Decorations::default();
        if self.preamble.is_decorated(id) {
            self.decorate(inst, id)?;
            decorations = self.decorations(id)?;
            self.ir.operation[inst].immediate = self.ir.types.add_decorations(decorations);
            self.has_invariant |= decorations.attributes.contains(Attributes::INVARIANT);
        }
        if class != StorageClass::Function {
            let mut flags = access_flags(decorations.attributes);
            self.any_access_flags |= flags;
            flags.set(Flags::READ_ONLY, self.is_read_only(class, pointee, &decorations));
            self.set_access(id, flags);
        }
        Ok(())
    }

    fn belongs_to_other_entry(&self, id: u32, class: StorageClass) -> bool {
        self.preamble.has_several_entries
            && matches!(class, StorageClass::Input | StorageClass::Output)
            && self.entry.is_some()
            && self.interface.binary_search(&id).is_err()
    }

    /// A buffer that is only `NonWritable` may still be written through another binding.
    fn is_read_only(&self, class: StorageClass, pointee: TypeId, decorations: &Decorations) -> bool {
        let is_block = |attributes: Attributes| attributes.contains(Attributes::BLOCK);
        match (class, self.ir.types.get(self.ir.types.innermost(pointee))) {
            (
                StorageClass::UniformConstant
                | StorageClass::PushConstant
                | StorageClass::ShaderRecordBufferKHR,
                _,
            ) => true,
            (StorageClass::Input, _) => {
                !matches!(decorations.builtin, Some(BuiltIn::HelperInvocation | BuiltIn::RayTmaxKHR))
            }
            (StorageClass::Uniform, Type::Struct { attributes, .. }) if is_block(attributes) => true,
            (StorageClass::Uniform | StorageClass::StorageBuffer, Type::Struct { .. }) => {
                let own = decorations.attributes;
                let is_fixed = |member: &Member| {
                    (own | member.decorations.attributes)
                        .contains(Attributes::NON_WRITABLE | Attributes::RESTRICT)
                };
                self.ir.types.members(pointee).iter().all(is_fixed)
            }
            _ => false,
        }
    }

    #[inline(always)]
    pub(super) fn access(&self, id: u32) -> Flags {
        Flags::from_bits_retain(u32::from(self.id(id).access))
    }

    #[inline(always)]
    pub(super) fn set_access(&mut self, id: u32, flags: Flags) {
        self.ids[id as usize].access =
            (flags & (SHARED | Flags::READ_ONLY | Flags::NON_UNIFORM)).bits() as u16;
    }

    #[inline]
    pub(super) fn inner_access(&self, ty: TypeId) -> Flags {
        ty.interned_index().and_then(|index| self.inner_access_flags.get(index)).copied().unwrap_or_default()
    }

    pub(super) fn set_inner_access(&mut self, ty: TypeId, flags: Flags) {
        if let Some(index) = ty.interned_index().filter(|_| !flags.is_empty()) {
            let length = self.inner_access_flags.len().max(index + 1);
            self.inner_access_flags.resize(length, Flags::empty());
            self.inner_access_flags[index] = flags;
            self.any_access_flags |= flags;
        }
    }

    /// The flags of a load or store of a `ty` through a pointer, with these memory operands.
    #[inline(always)]
    pub(super) fn memory_flags(&self, pointer: u32, ty: TypeId, memory_operands: &[u32]) -> Flags {
        let mut flags = self.access(pointer) | self.inner_access(ty);
        if let Some(&mask) = memory_operands.first() {
            flags |=
                mask_flags(mask, MemoryAccess::VOLATILE.bits(), MemoryAccess::NON_PRIVATE_POINTER.bits());
        }
        if flags.contains(Flags::VOLATILE) { flags - Flags::READ_ONLY } else { flags }
    }

    pub(super) fn texel_flags(&self, image: u32, mask: Option<&u32>) -> Flags {
        let (volatile, non_private) = (ImageOperands::VOLATILE_TEXEL, ImageOperands::NON_PRIVATE_TEXEL);
        self.access(image) & SHARED
            | mask_flags(mask.copied().unwrap_or(0), volatile.bits(), non_private.bits())
    }

    /// What the members along an access chain add.
    pub(super) fn member_flags(&self, chain: InstId) -> Flags {
        let first_index = if self.ir.op(chain) == Op::PointerAccessChain { 2 } else { 1 };
        let mut ty =
            self.ir.types.as_pointer(self.ir.ty(self.ir.argument(chain, 0))).map(|pointer| pointer.1);
        let mut flags = Flags::empty();
        for index in self.ir.operands(chain).iter().skip(first_index) {
            let (Some(whole), index) = (ty, self.ir.as_constant(index.value()).unwrap_or(0)) else { break };
            if let Some(member) = self.ir.types.members(whole).get(index as usize) {
                flags |= access_flags(member.decorations.attributes);
            }
            ty = self.ir.types.part(whole, index as u32);
        }
        flags
    }

    pub(super) fn parameter_access_flags(&self) -> Flags {
        let mut attributes = Attributes::empty();
        attributes.set(Attributes::VOLATILE, self.preamble.uses(Decoration::Volatile));
        attributes.set(Attributes::COHERENT, self.preamble.uses(Decoration::Coherent));
        access_flags(attributes)
    }

    pub(super) fn qualify_parameter(&mut self, id: u32, ty: TypeId) -> Result<(), Failure> {
        self.inherit_any_access(id, ty);
        if self.preamble.is_decorated(id) {
            let attributes = self.decorations(id)?.attributes;
            // Addresses alias unless they are said not to, and inlining shows which locals do.
            let is_binding = self.ir.types.as_pointer(ty).is_some_and(|(class, _)| {
                matches!(
                    class,
                    StorageClass::StorageBuffer | StorageClass::Uniform | StorageClass::UniformConstant
                )
            });
            self.set_access(id, self.access(id) | access_flags(attributes));
            self.ir.functions[self.function].qualifies_memory |= !access_flags(attributes).is_empty()
                || is_binding && attributes.contains(Attributes::ALIASED);
        }
        Ok(())
    }

    /// A pointer or image that could come from any variable is as shared as any of them.
    pub(super) fn inherit_any_access(&mut self, id: u32, ty: TypeId) {
        let may_be_shared = match self.ir.types.get(ty) {
            Type::Pointer { class, .. } => !matches!(class, StorageClass::Function | StorageClass::Private),
            Type::Image(_) => true,
            _ => false,
        };
        if may_be_shared {
            self.set_access(id, self.access(id) | self.any_access_flags);
        }
    }
}
