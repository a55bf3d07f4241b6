//! A loop that does nothing but wait for a flag.

use shoal_components::TypeId;
use spirv::{
    Capability, Decoration, Dim, FunctionControl, ImageFormat, MemoryAccess, Op, Scope, StorageClass,
};

use super::Generator;
use crate::bindings::{FLAG_BUFFER, FLAG_IMAGE};
use crate::module::Id;
use crate::notes::Note;

const WORD: TypeId = TypeId::U32;

#[derive(Clone, Copy, PartialEq)]
enum Read {
    Image,
    Buffer,
    VolatileLoad,
    Atomic(Op),
}

#[derive(Clone, Copy)]
pub struct Flag {
    variable: Id,
    read: Read,
    /// A function that reads it. Only its parameter is decorated.
    reader: Option<Id>,
}

impl Generator {
    pub fn declare_flag(&mut self) -> Flag {
        self.code.note(&Note::Waits.text());
        let atomic = Read::Atomic(self.choices.pick(&[Op::AtomicLoad, Op::AtomicOr]));
        let read = self.choices.pick(&[
            Read::Buffer,
            Read::Buffer,
            Read::Image,
            Read::Image,
            Read::VolatileLoad,
            atomic,
        ]);
        let (binding, class, pointee) = match read {
            Read::Image => (FLAG_IMAGE, StorageClass::UniformConstant, self.flag_image_type()),
            _ => (FLAG_BUFFER, StorageClass::StorageBuffer, self.code.block(WORD)),
        };
        let mut flag = Flag { variable: self.code.descriptor(binding, class, pointee), read, reader: None };
        let mut decorated = flag.variable;
        if self.choices.one_in(2) {
            if class == StorageClass::StorageBuffer {
                self.code.capabilities(&[Capability::VariablePointersStorageBuffer]);
            }
            let (id, result, pointer) =
                (self.code.id(), self.code.ty(WORD), self.code.pointer(class, pointee));
            decorated = self.code.open_callee(id, result, FunctionControl::NONE, &[pointer])[0];
            let word = self.poll(Flag { variable: decorated, ..flag });
            self.code.terminate(Op::ReturnValue, &[word]);
            self.code.statement(Op::FunctionEnd, &[]);
            flag.reader = Some(id);
        }
        if matches!(read, Read::Image | Read::Buffer) {
            let decoration = self.choices.pick(&[Decoration::Volatile, Decoration::Coherent]);
            self.code.decorate(decorated, decoration, &[]);
        }
        flag
    }

    fn flag_image_type(&mut self) -> Id {
        let operands = [self.code.ty(WORD), Dim::Dim2D as u32, 0, 0, 0, 2, ImageFormat::R32ui as u32];
        self.code.declare(Op::TypeImage, None, &operands)
    }

    fn poll(&mut self, flag: Flag) -> Id {
        if let Some(reader) = flag.reader {
            return self.code.op(Op::FunctionCall, WORD, &[reader, flag.variable]);
        }
        let zero = self.code.word(0);
        if flag.read == Read::Image {
            let (ty, corner) = (self.flag_image_type(), self.code.constant(WORD.with_lanes(2), 0));
            let image = self.code.typed(Op::Load, ty, &[flag.variable]);
            let texel = self.code.op(Op::ImageRead, WORD.with_lanes(4), &[image, corner]);
            return self.code.op(Op::CompositeExtract, WORD, &[texel, 0]);
        }
        let (pointer, scope) =
            (self.code.buffer_word(flag.variable, zero), self.code.word(Scope::Device as u32));
        match flag.read {
            Read::Atomic(Op::AtomicLoad) => self.code.op(Op::AtomicLoad, WORD, &[pointer, scope, zero]),
            Read::Atomic(op) => self.code.op(op, WORD, &[pointer, scope, zero, zero]),
            Read::VolatileLoad => self.code.op(Op::Load, WORD, &[pointer, MemoryAccess::VOLATILE.bits()]),
            _ => self.code.op(Op::Load, WORD, &[pointer]),
        }
    }

    fn is_clear(&mut self, flag: Flag) -> Id {
        let operands = [self.poll(flag), self.code.word(0)];
        self.code.op(Op::IEqual, TypeId::BOOL, &operands)
    }

    /// `while (flag == 0) {} if (flag == 0) return;`, so that a program that has lost its wait ends soon.
    pub fn wait_for(&mut self, flag: Flag) {
        let [header, next, merge, quit, onward] = [(); 5].map(|()| self.code.id());
        self.code.terminate(Op::Branch, &[header]);
        self.code.label(header);
        let is_clear = self.is_clear(flag);
        self.code.statement(Op::LoopMerge, &[merge, next, 0]);
        self.code.terminate(Op::BranchConditional, &[is_clear, next, merge]);
        self.code.label(next);
        self.code.terminate(Op::Branch, &[header]);
        self.code.label(merge);
        let is_clear = self.is_clear(flag);
        self.code.statement(Op::SelectionMerge, &[onward, 0]);
        self.code.terminate(Op::BranchConditional, &[is_clear, quit, onward]);
        self.code.label(quit);
        self.code.terminate(Op::Return, &[]);
        self.code.label(onward);
    }
}
