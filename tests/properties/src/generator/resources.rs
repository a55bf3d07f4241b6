//! Arrays of buffers and images, variable pointers, and numbers that are narrow in memory.

use shoal_components::{Scalar, Stage, TypeId};
use spirv::{Capability, Decoration, Dim, FPRoundingMode, ImageFormat, ImageOperands, Op, StorageClass};

use super::floats::Floats;
use super::values::{Form, Spread, Value};
use super::{Generator, Repertoire, WORDS_PER_LANE};
use crate::bindings::{self, DESCRIPTORS, EXTENT, NARROW_PER_LANE};
use crate::module::Id;

const WORD: TypeId = TypeId::U32;

/// Where an image that differs by lane is marked `NonUniform`.
#[derive(Clone, Copy, PartialEq)]
pub enum Marked {
    Here,
    /// On the parameter or the call that it becomes.
    Later,
}

impl Generator {
    pub fn mark_non_uniform(&mut self, id: Id, spread: Spread) {
        if spread != Spread::Uniform {
            self.code.extension("SPV_EXT_descriptor_indexing");
            self.code.capabilities(&[
                Capability::ShaderNonUniform,
                Capability::StorageBufferArrayNonUniformIndexing,
                Capability::SampledImageArrayNonUniformIndexing,
            ]);
            self.code.decorate(id, Decoration::NonUniform, &[]);
        }
    }

    fn descriptor_index(&mut self, wanted: Value) -> Value {
        if self.repertoire == Repertoire::Plain { self.splat(WORD, 1) } else { wanted }
    }

    /// The length or one word of a buffer of an array.
    pub fn read_buffer(&mut self, index: Value) -> Value {
        let index = self.descriptor_index(index);
        let binding =
            if index.spread == Spread::Uniform { bindings::BUFFERS } else { bindings::NON_UNIFORM_BUFFERS };
        let (class, block) = (StorageClass::StorageBuffer, self.code.block(WORD));
        let array = self.code.array(block, DESCRIPTORS);
        let buffers = self.code.descriptor(binding, class, array);
        self.code.capabilities(&[Capability::StorageBufferArrayDynamicIndexing]);
        if self.choices.one_in(2) {
            let buffer = self.code.access(class, block, &[buffers, index.id]);
            self.mark_non_uniform(buffer, index.spread);
            return Value::new(self.code.op(Op::ArrayLength, WORD, &[buffer, 0]), WORD, index.spread);
        }
        let (word, member, position) = (self.code.ty(WORD), self.code.word(0), self.index(EXTENT));
        let pointer = self.code.access(class, word, &[buffers, index.id, member, position.id]);
        self.mark_non_uniform(pointer, index.spread);
        Value::derived(self.code.op(Op::Load, WORD, &[pointer]), WORD, &[index, position])
    }

    pub fn image_type(&mut self) -> Id {
        let operands = [self.code.ty(WORD), Dim::Dim2D as u32, 0, 0, 0, 1, ImageFormat::Unknown as u32];
        self.code.declare(Op::TypeImage, None, &operands)
    }

    pub fn image_pointer(&mut self, index: Value) -> Value {
        let index = self.descriptor_index(index);
        let binding =
            if index.spread == Spread::Uniform { bindings::IMAGES } else { bindings::NON_UNIFORM_IMAGES };
        let (class, image) = (StorageClass::UniformConstant, self.image_type());
        let array = self.code.array(image, DESCRIPTORS);
        let images = self.code.descriptor(binding, class, array);
        self.code.capabilities(&[Capability::SampledImageArrayDynamicIndexing]);
        Value::held(self.code.access(class, image, &[images, index.id]), Form::ImagePointer, index.spread)
    }

    pub fn any_image_pointer(&mut self) -> Value {
        self.held(Form::ImagePointer).unwrap_or_else(|| {
            let index = self.index(DESCRIPTORS);
            self.image_pointer(index)
        })
    }

    /// It must be used in the open block.
    pub fn load_image(&mut self, pointer: Value, marked: Marked) -> Value {
        let ty = self.image_type();
        let image = self.code.typed(Op::Load, ty, &[pointer.id]);
        if marked == Marked::Here {
            self.mark_non_uniform(image, pointer.spread);
        }
        Value::held(image, Form::Image, pointer.spread)
    }

    pub fn any_image(&mut self, marked: Marked) -> Value {
        self.held(Form::Image).unwrap_or_else(|| {
            let pointer = self.any_image_pointer();
            self.load_image(pointer, marked)
        })
    }

    /// A texel, a sample or the size.
    pub fn read_image(&mut self, image: Value) -> Value {
        let (pair, texel, lod) = (WORD.with_lanes(2), WORD.with_lanes(4), ImageOperands::LOD.bits());
        let (way, level) = (self.choices.below(4), self.code.word(0));
        if way == 3 {
            self.code.capabilities(&[Capability::ImageQuery]);
            let size = self.code.op(Op::ImageQuerySizeLod, pair, &[image.id, level]);
            return Value::new(size, pair, Spread::Divergent);
        }
        let axes = [(); 2].map(|()| self.index(EXTENT).id);
        let place = self.code.op(Op::CompositeConstruct, pair, &axes);
        let id = if way == 2 {
            let (image_type, floats) = (self.image_type(), TypeId::F32.with_lanes(2));
            let sampler_type = self.code.declare(Op::TypeSampler, None, &[]);
            let joined_type = self.code.declare(Op::TypeSampledImage, None, &[image_type]);
            let variable =
                self.code.descriptor(bindings::SAMPLER, StorageClass::UniformConstant, sampler_type);
            let sampler = self.code.typed(Op::Load, sampler_type, &[variable]);
            let joined = self.code.typed(Op::SampledImage, joined_type, &[image.id, sampler]);
            self.mark_non_uniform(joined, image.spread);
            let (place, level) =
                (self.code.op(Op::ConvertUToF, floats, &[place]), self.code.constant(TypeId::F32, 0));
            self.code.op(Op::ImageSampleExplicitLod, texel, &[joined, place, lod, level])
        } else {
            self.code.op(Op::ImageFetch, texel, &[image.id, place, lod, level])
        };
        Value::new(id, texel, Spread::Divergent)
    }

    /// Reads one descriptor of an array, or keeps a pointer to it for later.
    pub fn use_descriptor(&mut self) {
        let value = match self.choices.below(4) {
            0 => {
                let index = self.index(DESCRIPTORS);
                self.read_buffer(index)
            }
            1 => self.any_image_pointer(),
            _ => {
                let image = self.any_image(Marked::Here);
                self.read_image(image)
            }
        };
        self.pool.push(Value { is_read: false, ..value });
    }

    pub fn pointer_type(&mut self) -> Id {
        let word = self.code.ty(WORD);
        self.code.pointer(StorageClass::StorageBuffer, word)
    }

    pub fn new_pointer(&mut self) -> Value {
        let position = self.index(WORDS_PER_LANE - 1);
        Value::held(self.own_word(self.result, position.id), Form::Pointer, Spread::Divergent)
    }

    /// To one of the lane's result words.
    pub fn any_pointer(&mut self) -> Value {
        let first = self.held(Form::Pointer).unwrap_or_else(|| self.new_pointer());
        if !self.chooses_handles || !self.choices.one_in(3) {
            return first;
        }
        let (ty, condition, second) = (self.pointer_type(), self.condition(), self.new_pointer());
        Value { id: self.code.typed(Op::Select, ty, &[condition.id, first.id, second.id]), ..first }
    }

    /// A variable of the open function that holds a pointer. It is to be set before it is read.
    pub fn declare_cursor(&mut self) {
        self.cursor = (self.chooses_handles && self.stage == Stage::Compute).then(|| {
            let ty = self.pointer_type();
            self.code.variable(StorageClass::Function, ty, None)
        });
    }

    pub fn move_cursor(&mut self) {
        if let Some(cursor) = self.cursor {
            let pointer = self.any_pointer();
            self.code.statement(Op::Store, &[cursor, pointer.id]);
        }
    }

    /// Loads something that is kept for later, and overwrites the place that it came from.
    pub fn exchange(&mut self) {
        match (self.cursor, self.narrow) {
            (Some(cursor), _) if !self.choices.one_in(3) => {
                let ty = self.pointer_type();
                let old = self.code.typed(Op::Load, ty, &[cursor]);
                self.move_cursor();
                self.pool.push(Value::held(old, Form::Pointer, Spread::Divergent));
            }
            (_, Some(narrow)) if !self.choices.one_in(3) => self.exchange_narrow(narrow),
            _ => self.exchange_variable(),
        }
    }

    fn exchange_narrow(&mut self, narrow: TypeId) {
        if narrow.bits() == 8 {
            self.code.extension("SPV_KHR_8bit_storage");
            self.code.capabilities(&[Capability::StorageBuffer8BitAccess]);
        } else {
            self.code.capabilities(&[Capability::StorageBuffer16BitAccess]);
        }
        let (class, block) = (StorageClass::StorageBuffer, self.code.block(narrow));
        let (buffer, lane) = (self.code.descriptor(bindings::NARROW, class, block), self.own_lane());
        let first = self.with_constant(Op::IMul, WORD, lane, NARROW_PER_LANE.into());
        let position = self.index(NARROW_PER_LANE);
        let chain = [buffer, self.code.word(0), self.code.op(Op::IAdd, WORD, &[first, position.id])];
        let element = self.code.ty(narrow);
        let pointer = self.code.access(class, element, &chain);
        let reads_back = self.choices.one_in(3);
        if reads_back {
            self.store_narrow(pointer, narrow);
        }
        let old = Value::new(self.code.op(Op::Load, narrow, &[pointer]), narrow, Spread::Divergent);
        self.store_narrow(pointer, narrow);
        self.pool.push(Value { form: Form::Narrow, ..old });
    }

    fn store_narrow(&mut self, pointer: Id, narrow: TypeId) {
        let mut wide = self.operand(WORD);
        if narrow.is_float() {
            wide = self.small_float(wide, TypeId::F32);
        }
        let stored = self.apply(resizing(narrow), narrow, &[wide]);
        if narrow.is_float() && self.choices.one_in(2) {
            // No machine rounds to even in a shader that rounds to zero.
            let other = if self.floats == Floats::Ieee { FPRoundingMode::RTZ } else { FPRoundingMode::RTE };
            let rounding = self.choices.pick(&[FPRoundingMode::RTZ, other]);
            self.code.decorate(stored.id, Decoration::FPRoundingMode, &[rounding as u32]);
        }
        self.code.statement(Op::Store, &[pointer, stored.id]);
    }

    /// A number that depends on a value of any form.
    pub fn follow(&mut self, value: Value) -> Value {
        match value.form {
            Form::Number => value,
            Form::Narrow => self.apply(resizing(value.ty), TypeId::scalar(value.ty.kind(), 32), &[value]),
            Form::Image => self.read_image(value),
            Form::ImagePointer => {
                let image = self.load_image(value, Marked::Here);
                self.read_image(image)
            }
            Form::Pointer => {
                let (old, step) = (self.code.op(Op::Load, WORD, &[value.id]), self.choices.below(64));
                let step = self.code.word(step + 1);
                let new = self.mix_into(old, step);
                self.code.statement(Op::Store, &[value.id, new]);
                Value::new(old, WORD, Spread::Divergent)
            }
        }
    }
}

fn resizing(ty: TypeId) -> Op {
    match ty.kind() {
        Scalar::Float => Op::FConvert,
        Scalar::Signed => Op::SConvert,
        _ => Op::UConvert,
    }
}
