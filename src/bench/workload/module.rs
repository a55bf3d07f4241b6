//! A module as assembly text. Like glslang, it declares each type and constant where it is first needed.

use ahash::AHashSet;
use shoal_targets::spirv::assembler::assemble;

#[derive(Clone, Copy, Debug)]
pub enum Class {
    Function,
    Input,
    Output,
    Uniform,
    UniformConstant,
    StorageBuffer,
}

#[derive(Clone, Copy)]
pub enum Type {
    Bool,
    Int,
    /// Of this many lanes.
    Floats(u32),
    Matrix,
    Texture,
    /// One that the caller has declared, by its id.
    Declared(&'static str),
}

#[derive(Clone)]
pub struct Variable {
    pub id: String,
    pub class: Class,
    pub content: Type,
}

/// The function that is being written.
#[derive(Default)]
pub struct Body {
    variables: String,
    code: String,
}

#[derive(Default)]
pub struct Module {
    pub names: String,
    pub decorations: String,
    pub body: Body,
    declarations: String,
    declared: AHashSet<String>,
    interface: String,
    functions: Vec<String>,
    last_id: u32,
}

impl Module {
    pub fn id(&mut self) -> String {
        self.last_id += 1;
        format!("%{}", self.last_id)
    }

    pub fn is_declared(&self, id: &str) -> bool {
        self.declared.contains(id)
    }

    /// Does nothing the second time. Returns the id.
    pub fn declare(&mut self, id: impl Into<String>, instruction: &str) -> String {
        let id = id.into();
        if self.declared.insert(id.clone()) {
            self.declarations += &format!("{id} = {instruction};");
        }
        id
    }

    pub fn type_id(&mut self, content: Type) -> String {
        match content {
            Type::Bool => self.declare("%bool", "TypeBool"),
            Type::Int => self.declare("%int", "TypeInt 32 1"),
            Type::Floats(1) => self.declare("%float", "TypeFloat 32"),
            Type::Floats(lanes) => {
                let float = self.type_id(Type::Floats(1));
                self.declare(format!("%vec{lanes}"), &format!("TypeVector {float} {lanes}"))
            }
            Type::Matrix => {
                let column = self.type_id(Type::Floats(4));
                self.declare("%mat4", &format!("TypeMatrix {column} 4"))
            }
            Type::Texture => {
                let float = self.type_id(Type::Floats(1));
                self.declare("%image", &format!("TypeImage {float} 1 0 0 0 1 0"));
                self.declare("%sampler2D", "TypeSampledImage %image")
            }
            Type::Declared(id) => id.into(),
        }
    }

    pub fn pointer_type(&mut self, class: Class, content: Type) -> String {
        let content = self.type_id(content);
        self.declare(format!("{content}_in_{class:?}"), &format!("TypePointer {class:?} {content}"))
    }

    pub fn integer(&mut self, number: u32) -> String {
        let int = self.type_id(Type::Int);
        self.declare(format!("%int_{number}"), &format!("Constant {int} {number}"))
    }

    /// The same number in each lane.
    pub fn floats(&mut self, number: f32, lanes: u32) -> String {
        let float = self.type_id(Type::Floats(1));
        let scalar =
            self.declare(format!("%float_{number}"), &format!("Constant {float} {}", number.to_bits()));
        if lanes == 1 {
            return scalar;
        }
        let (vector, parts) = (self.type_id(Type::Floats(lanes)), vec![scalar; lanes as usize].join(" "));
        self.declare(format!("{vector}_{number}"), &format!("ConstantComposite {vector} {parts}"))
    }

    pub fn variable(&mut self, class: Class, content: Type) -> Variable {
        let id = self.id();
        self.variable_of_id(id, class, content)
    }

    pub fn variable_of_id(&mut self, id: String, class: Class, content: Type) -> Variable {
        let instruction = format!("Variable {} {class:?}", self.pointer_type(class, content));
        self.names += &format!("Name {id} \"value{}\";", &id[1..]);
        match class {
            Class::Function => self.body.variables += &format!("{id} = {instruction};"),
            _ => drop(self.declare(&id, &instruction)),
        }
        if matches!(class, Class::Input | Class::Output) {
            self.interface += &format!(" {id}");
        }
        Variable { id, class, content }
    }

    pub fn decorate(&mut self, id: &str, decoration: &str) {
        self.decorations += &format!("Decorate {id} {decoration};");
    }

    pub fn code(&mut self, instructions: &str) {
        self.body.code.extend([instructions, ";"]);
    }

    pub fn value(&mut self, opcode: &str, content: Type, operands: &str) -> String {
        let content = self.type_id(content);
        self.result(opcode, &content, operands)
    }

    fn result(&mut self, opcode: &str, type_id: &str, operands: &str) -> String {
        let id = self.id();
        self.code(&format!("{id} = {opcode} {type_id} {operands}"));
        id
    }

    /// A pointer to a part of a variable.
    pub fn part(&mut self, variable: &str, class: Class, content: Type, indices: &str) -> String {
        let pointer = self.pointer_type(class, content);
        self.result("AccessChain", &pointer, &format!("{variable} {indices}"))
    }

    pub fn load(&mut self, variable: &Variable) -> String {
        self.value("Load", variable.content, &variable.id)
    }

    pub fn store(&mut self, pointer: &str, value: &str) {
        self.code(&format!("Store {pointer} {value}"));
    }

    /// Makes a function of the body. `head` is all before its first block.
    pub fn end_function(&mut self, head: &str) {
        let (Body { variables, code }, entry) = (std::mem::take(&mut self.body), self.id());
        self.functions.push(format!("{head}; {entry} = Label; {variables} {code} FunctionEnd;"));
    }

    /// The body becomes the entry point, `%main`.
    pub fn finish(&mut self, model: &str, modes: &str) -> Vec<u32> {
        self.declare("%void", "TypeVoid");
        self.declare("%procedure", "TypeFunction %void");
        self.code("Return");
        self.end_function("%main = Function %void 0 %procedure");
        self.functions.rotate_right(1);
        let Self { interface, names, decorations, declarations, functions, .. } = self;
        assemble(&format!(
            r#"Capability Shader; %glsl = ExtInstImport "GLSL.std.450"; MemoryModel Logical GLSL450
            EntryPoint {model} %main "main" {interface}; {modes}; Source 2 450; Name %main "main"
            {names} {decorations} {declarations} {}"#,
            functions.concat()
        ))
    }
}
