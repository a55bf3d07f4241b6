//! A made-up module while it is built: its sections, and the types and constants that it has declared.

use std::collections::{HashMap, HashSet};

use shoal_components::{Scalar, TypeId};
use shoal_targets::spirv::assembler::{append, string_words};
use spirv::{
    Capability, Decoration, ExecutionMode, ExecutionModel, FunctionControl, GlslStd450Op, Op, StorageClass,
};

pub type Id = u32;

const GLSL_SET: Id = 1;
pub const MAIN: Id = 2;

#[derive(Default)]
pub struct Module {
    ids: u32,
    capabilities: Vec<u32>,
    extensions: Vec<u32>,
    /// Those that come ahead of [`MAIN`].
    other_entries: Vec<Id>,
    interface: Vec<Id>,
    modes: Vec<u32>,
    notes: Vec<u32>,
    decorations: Vec<u32>,
    globals: Vec<u32>,
    code: Vec<u32>,
    declared: HashMap<(Op, Vec<u32>), Id>,
    stated: HashSet<(Op, Vec<u32>)>,
    /// The block that is open, if any.
    pub block: Option<Id>,
}

impl Module {
    pub fn id(&mut self) -> Id {
        self.ids += 1;
        MAIN + self.ids
    }

    /// An instruction of the preamble, unless it is there already.
    fn state(&mut self, section: fn(&mut Self) -> &mut Vec<u32>, op: Op, operands: &[u32]) {
        if self.stated.insert((op, operands.to_vec())) {
            append(section(self), op, &[operands]);
        }
    }

    pub fn capabilities(&mut self, capabilities: &[Capability]) {
        for &capability in capabilities {
            self.state(|code| &mut code.capabilities, Op::Capability, &[capability as u32]);
        }
    }

    pub fn extension(&mut self, name: &str) {
        self.state(|code| &mut code.extensions, Op::Extension, &string_words(name));
    }

    pub fn note(&mut self, text: &str) {
        self.state(|code| &mut code.notes, Op::SourceExtension, &string_words(text));
    }

    /// An entry point beside [`MAIN`], of the same stage.
    pub fn other_entry(&mut self) -> Id {
        let id = self.id();
        self.other_entries.push(id);
        id
    }

    pub fn mode(&mut self, mode: ExecutionMode, operands: &[u32]) {
        self.mode_of(MAIN, mode, operands);
    }

    pub fn mode_of(&mut self, entry: Id, mode: ExecutionMode, operands: &[u32]) {
        append(&mut self.modes, Op::ExecutionMode, &[&[entry, mode as u32], operands]);
    }

    pub fn decorate(&mut self, id: Id, decoration: Decoration, operands: &[u32]) {
        self.state(
            |code| &mut code.decorations,
            Op::Decorate,
            &[&[id, decoration as u32], operands].concat(),
        );
    }

    /// A type, or with `ty` a constant, that is declared once.
    pub fn declare(&mut self, op: Op, ty: Option<Id>, operands: &[u32]) -> Id {
        let key = (op, [ty.as_slice(), operands].concat());
        if let Some(&known) = self.declared.get(&key) {
            return known;
        }
        let id = self.id();
        append(&mut self.globals, op, &[ty.as_slice(), &[id], operands]);
        self.declared.insert(key, id);
        id
    }

    pub fn ty(&mut self, ty: TypeId) -> Id {
        if ty.is_vector() {
            let component = self.ty(ty.component());
            return self.declare(Op::TypeVector, None, &[component, ty.lanes()]);
        }
        match ty.kind() {
            Scalar::Void => self.declare(Op::TypeVoid, None, &[]),
            Scalar::Bool => self.declare(Op::TypeBool, None, &[]),
            Scalar::Float => self.declare(Op::TypeFloat, None, &[ty.bits()]),
            kind => self.declare(Op::TypeInt, None, &[ty.bits(), u32::from(kind == Scalar::Signed)]),
        }
    }

    pub fn pointer(&mut self, class: StorageClass, pointee: Id) -> Id {
        self.declare(Op::TypePointer, None, &[class as u32, pointee])
    }

    pub fn array(&mut self, element: Id, length: u32) -> Id {
        let length = self.word(length);
        self.declare(Op::TypeArray, None, &[element, length])
    }

    /// A vector has these bits in each component.
    pub fn constant(&mut self, ty: TypeId, bits: u64) -> Id {
        let id = Some(self.ty(ty));
        if ty.is_vector() {
            let component = self.constant(ty.component(), bits);
            return self.declare(Op::ConstantComposite, id, &vec![component; ty.lanes() as usize]);
        }
        let extended = match ty.kind() {
            Scalar::Bool => {
                return self.declare(
                    if bits & 1 == 1 { Op::ConstantTrue } else { Op::ConstantFalse },
                    id,
                    &[],
                );
            }
            Scalar::Signed => shoal_components::sign_extend(bits, ty.bits()) as u64,
            _ => bits & ty.mask(),
        };
        self.declare(
            Op::Constant,
            id,
            &[extended as u32, (extended >> 32) as u32][..ty.bits().div_ceil(32) as usize],
        )
    }

    pub fn word(&mut self, word: u32) -> Id {
        self.constant(TypeId::U32, word.into())
    }

    /// A `Function` variable goes into the open block.
    pub fn variable(&mut self, class: StorageClass, pointee: Id, initializer: Option<Id>) -> Id {
        let (pointer, id) = (self.pointer(class, pointee), self.id());
        let section = if class == StorageClass::Function { &mut self.code } else { &mut self.globals };
        append(section, Op::Variable, &[&[pointer, id, class as u32], initializer.as_slice()]);
        self.interface.extend(matches!(class, StorageClass::Input | StorageClass::Output).then_some(id));
        id
    }

    /// The type of a storage buffer that holds an array of scalars.
    pub fn block(&mut self, element: TypeId) -> Id {
        let scalar = self.ty(element);
        let array = self.declare(Op::TypeRuntimeArray, None, &[scalar]);
        let block = self.declare(Op::TypeStruct, None, &[array]);
        self.state(
            |code| &mut code.decorations,
            Op::MemberDecorate,
            &[block, 0, Decoration::Offset as u32, 0],
        );
        self.decorate(array, Decoration::ArrayStride, &[element.bits() / 8]);
        self.decorate(block, Decoration::Block, &[]);
        block
    }

    /// The variable of a binding in set 0, which is declared once.
    pub fn descriptor(&mut self, binding: u32, class: StorageClass, pointee: Id) -> Id {
        let key = (Op::Variable, vec![binding]);
        if let Some(&known) = self.declared.get(&key) {
            return known;
        }
        let variable = self.variable(class, pointee, None);
        self.decorate(variable, Decoration::DescriptorSet, &[0]);
        self.decorate(variable, Decoration::Binding, &[binding]);
        self.declared.insert(key, variable);
        variable
    }

    /// A storage buffer that holds an array of words.
    pub fn buffer(&mut self, binding: u32) -> Id {
        let block = self.block(TypeId::U32);
        self.descriptor(binding, StorageClass::StorageBuffer, block)
    }

    pub fn buffer_word(&mut self, buffer: Id, index: Id) -> Id {
        let (word, member) = (self.ty(TypeId::U32), self.word(0));
        self.access(StorageClass::StorageBuffer, word, &[buffer, member, index])
    }

    pub fn access(&mut self, class: StorageClass, pointee: Id, chain: &[Id]) -> Id {
        let pointer = self.pointer(class, pointee);
        self.typed(Op::AccessChain, pointer, chain)
    }

    /// An instruction with no result, or with one that is among `operands`.
    pub fn statement(&mut self, op: Op, operands: &[u32]) {
        append(&mut self.code, op, &[operands]);
    }

    pub fn typed(&mut self, op: Op, ty: Id, operands: &[u32]) -> Id {
        let id = self.id();
        append(&mut self.code, op, &[&[ty, id], operands]);
        id
    }

    pub fn op(&mut self, op: Op, ty: TypeId, operands: &[u32]) -> Id {
        let ty = self.ty(ty);
        self.typed(op, ty, operands)
    }

    pub fn glsl(&mut self, op: GlslStd450Op, ty: TypeId, operands: &[Id]) -> Id {
        self.op(Op::ExtInst, ty, &[&[GLSL_SET, op as u32], operands].concat())
    }

    /// Returns the parameters, and leaves the first block open.
    pub fn open_function(&mut self, id: Id, result: TypeId, parameters: &[Id]) -> Vec<Id> {
        let result = self.ty(result);
        self.open_callee(id, result, FunctionControl::NONE, parameters)
    }

    /// As [`Self::open_function`], with a result of any type.
    pub fn open_callee(
        &mut self,
        id: Id,
        result: Id,
        control: FunctionControl,
        parameters: &[Id],
    ) -> Vec<Id> {
        let signature = self.declare(Op::TypeFunction, None, &[&[result], parameters].concat());
        self.statement(Op::Function, &[result, id, control.bits(), signature]);
        let parameters = parameters.iter().map(|&ty| self.typed(Op::FunctionParameter, ty, &[])).collect();
        let entry = self.id();
        self.label(entry);
        parameters
    }

    pub fn label(&mut self, block: Id) {
        self.statement(Op::Label, &[block]);
        self.block = Some(block);
    }

    /// Ends the open block and returns it. Without one it does nothing.
    pub fn terminate(&mut self, op: Op, operands: &[u32]) -> Option<Id> {
        self.block.take().inspect(|_| self.statement(op, operands))
    }

    pub fn finish(self, model: ExecutionModel) -> Vec<u32> {
        let mut words = vec![spirv::MAGIC_NUMBER, 0x0001_0300, 0, MAIN + self.ids + 1, 0];
        words.extend([self.capabilities, self.extensions].concat());
        append(&mut words, Op::ExtInstImport, &[&[GLSL_SET], &string_words("GLSL.std.450")]);
        append(&mut words, Op::MemoryModel, &[&[0, 1]]);
        let others = self.other_entries.iter().map(|&id| (id, format!("entry{id}")));
        for (id, name) in others.chain([(MAIN, "main".into())]) {
            append(&mut words, Op::EntryPoint, &[&[model as u32, id], &string_words(&name), &self.interface]);
        }
        [words, self.modes, self.notes, self.decorations, self.globals, self.code].concat()
    }
}
