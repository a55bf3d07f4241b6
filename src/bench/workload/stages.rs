//! What a shader reads and writes: its inputs, outputs, uniforms, textures and buffers.

use super::module::{Class, Type};
use super::{Generator, Stage, Value};

/// The members of the uniform block: matrices, then vectors of four, then a count.
const MATRICES: u32 = 2;
const VECTORS: u32 = 3;
const TEXTURES: u32 = 3;

impl Generator {
    pub(super) fn shader(&mut self) -> Vec<u32> {
        let count = self.statement_count();
        match self.stage {
            Stage::Vertex => {
                self.declare_inputs();
                let varyings = 1 + self.below(3);
                for location in 0..varyings {
                    let lanes = 2 + self.below(3);
                    let value = self.block(count / varyings, lanes, 0);
                    self.output(&value, &format!("Location {location}"));
                }
                let position = self.load(self.inputs[0].clone(), 4);
                let position = self.transform(position);
                self.output(&position, "BuiltIn Position");
                self.module.finish("Vertex", "")
            }
            Stage::Fragment => {
                self.declare_inputs();
                let colour = self.block(count, 4, 0);
                self.output(&colour, "Location 0");
                self.module.finish("Fragment", "ExecutionMode %main OriginUpperLeft")
            }
            Stage::Compute => {
                let lane = self.module.variable_of_id("%lane".into(), Class::Input, Type::Int);
                self.module.decorate(&lane.id, "BuiltIn LocalInvocationIndex");
                let (result, place) = (self.block(count, 4, 0), self.element("%results", 2));
                self.module.store(&place, &result.id);
                self.module.finish("GLCompute", "ExecutionMode %main LocalSize 64 1 1")
            }
        }
    }

    fn declare_inputs(&mut self) {
        for location in 0..1 + self.below(4) {
            let lanes = 2 + self.below(3);
            let input = self.module.variable(Class::Input, Type::Floats(lanes));
            self.module.decorate(&input.id, &format!("Location {location}"));
            self.inputs.push(input);
        }
    }

    fn output(&mut self, value: &Value, decoration: &str) {
        let output = self.module.variable(Class::Output, Type::Floats(value.lanes));
        self.module.decorate(&output.id, decoration);
        self.module.store(&output.id, &value.id);
    }

    fn bind(&mut self, id: &str, class: Class, content: Type, binding: u32) {
        if !self.module.is_declared(id) {
            self.module.variable_of_id(id.into(), class, content);
            self.module.decorate(id, "DescriptorSet 0");
            self.module.decorate(id, &format!("Binding {binding}"));
        }
    }

    /// What differs from lane to lane.
    pub(super) fn input(&mut self, lanes: u32) -> Value {
        if self.stage == Stage::Compute {
            let place = self.element("%sources", 1);
            let element = self.operation("Load", 4, &place);
            return self.convert(element, lanes);
        }
        let input = self.below(self.inputs.len() as u32);
        self.load(self.inputs[input as usize].clone(), lanes)
    }

    /// A pointer to one of the lane's own elements of a buffer.
    fn element(&mut self, buffer: &str, binding: u32) -> String {
        let (offset, module) = (64 * self.below(8), &mut self.module);
        if !module.is_declared("%Buffer") {
            let element = module.type_id(Type::Floats(4));
            module.declare("%elements", &format!("TypeRuntimeArray {element}"));
            module.declare("%Buffer", "TypeStruct %elements");
            module.decorations += "Decorate %elements ArrayStride 16; Decorate %Buffer Block; MemberDecorate %Buffer 0 Offset 0;";
        }
        let (lane, offset) = (module.value("Load", Type::Int, "%lane"), module.integer(offset));
        let (member, index) =
            (module.integer(0), module.value("IAdd", Type::Int, &format!("{lane} {offset}")));
        self.bind(buffer, Class::StorageBuffer, Type::Declared("%Buffer"), binding);
        self.module.part(buffer, Class::StorageBuffer, Type::Floats(4), &format!("{member} {index}"))
    }

    fn uniform_member(&mut self, member: u32, content: Type) -> String {
        if !self.module.is_declared("%Uniforms") {
            self.declare_uniforms();
        }
        let member = self.module.integer(member);
        let place = self.module.part("%uniforms", Class::Uniform, content, &member);
        self.module.value("Load", content, &place)
    }

    fn declare_uniforms(&mut self) {
        let (module, mut members, mut offset) = (&mut self.module, String::new(), 0);
        for member in 0..=MATRICES + VECTORS {
            let of = format!("MemberDecorate %Uniforms {member}");
            module.names += &format!("MemberName %Uniforms {member} \"member{member}\";");
            module.decorations += &format!("{of} Offset {offset};");
            let (content, bytes) = if member < MATRICES {
                module.decorations += &format!("{of} ColMajor; {of} MatrixStride 16;");
                (Type::Matrix, 64)
            } else {
                (if member < MATRICES + VECTORS { Type::Floats(4) } else { Type::Int }, 16)
            };
            members += &format!(" {}", module.type_id(content));
            offset += bytes;
        }
        module.declare("%Uniforms", &format!("TypeStruct{members}"));
        module.decorate("%Uniforms", "Block");
        self.bind("%uniforms", Class::Uniform, Type::Declared("%Uniforms"), 0);
    }

    pub(super) fn uniform(&mut self, lanes: u32) -> Value {
        let member = MATRICES + self.below(VECTORS);
        let id = self.uniform_member(member, Type::Floats(4));
        self.convert(Value { id, lanes: 4 }, lanes)
    }

    pub(super) fn uniform_count(&mut self) -> String {
        self.uniform_member(MATRICES + VECTORS, Type::Int)
    }

    pub(super) fn transform(&mut self, vector: Value) -> Value {
        let member = self.below(MATRICES);
        let matrix = self.uniform_member(member, Type::Matrix);
        self.operation("MatrixTimesVector", 4, &format!("{matrix} {}", vector.id))
    }

    pub(super) fn sample(&mut self, coordinates: Value) -> Value {
        let number = self.below(TEXTURES);
        let variable = format!("%texture{number}");
        self.bind(&variable, Class::UniformConstant, Type::Texture, 3 + number);
        let texture = self.module.value("Load", Type::Texture, &variable);
        if self.stage == Stage::Fragment {
            return self.operation("ImageSampleImplicitLod", 4, &format!("{texture} {}", coordinates.id));
        }
        let level = self.module.floats(0.0, 1);
        self.operation("ImageSampleExplicitLod", 4, &format!("{texture} {} 2 {level}", coordinates.id))
    }
}
