//! Arithmetic on floats and vectors.

use spirv::GlslStd450Op as Glsl;

use super::module::{Type, Variable};
use super::{Generator, Stage, Value};

impl Generator {
    pub(super) fn operation(&mut self, opcode: &str, lanes: u32, operands: &str) -> Value {
        Value { id: self.module.value(opcode, Type::Floats(lanes), operands), lanes }
    }

    fn built_in(&mut self, function: Glsl, lanes: u32, operands: &str) -> Value {
        self.operation("ExtInst", lanes, &format!("%glsl {} {operands}", function as u32))
    }

    /// It nests at most `depth` operations.
    pub(super) fn expression(&mut self, lanes: u32, depth: u32) -> Value {
        if depth == 0 {
            return self.leaf(lanes);
        }
        let operand = |own: &mut Self, lanes| {
            let depth = own.below(depth);
            own.expression(lanes, depth)
        };
        let value = match self.below(20) {
            choice @ 0..8 => {
                let opcode =
                    ["FAdd", "FAdd", "FAdd", "FSub", "FMul", "FMul", "FMul", "FDiv"][choice as usize];
                let left = operand(self, lanes).id;
                let right = if self.below(3) == 0 { self.constant(lanes) } else { operand(self, lanes).id };
                self.operation(opcode, lanes, &format!("{left} {right}"))
            }
            8..11 if lanes > 1 => {
                let operands = format!("{} {}", operand(self, lanes).id, operand(self, 1).id);
                self.operation("VectorTimesScalar", lanes, &operands)
            }
            8..11 => {
                let operands = format!("{} {}", operand(self, 3).id, operand(self, 3).id);
                self.operation("Dot", 1, &operands)
            }
            11..14 => {
                let functions = [Glsl::Sin, Glsl::Fract, Glsl::FAbs, Glsl::Sqrt, Glsl::Floor, Glsl::Exp];
                let function = if lanes == 3 { Glsl::Normalize } else { functions[self.below(6) as usize] };
                let argument = operand(self, lanes).id;
                self.built_in(function, lanes, &argument)
            }
            choice @ (14 | 15) => {
                let operands = format!("{} {}", operand(self, lanes).id, self.constant(lanes));
                self.built_in(if choice == 14 { Glsl::FMax } else { Glsl::Pow }, lanes, &operands)
            }
            16 => {
                let operands = [(); 3].map(|()| operand(self, lanes).id).join(" ");
                self.built_in(Glsl::FMix, lanes, &operands)
            }
            _ if self.stage == Stage::Vertex => {
                let vector = operand(self, 4);
                self.transform(vector)
            }
            17 | 18 if self.stage == Stage::Compute => self.input(lanes),
            _ => {
                let coordinates = operand(self, 2);
                self.sample(coordinates)
            }
        };
        self.convert(value, lanes)
    }

    pub(super) fn constant(&mut self, lanes: u32) -> String {
        let number = [0.5, 1.0, 2.0, 0.25, 0.1, 3.0, 8.0, 0.75][self.below(8) as usize];
        self.module.floats(number, lanes)
    }

    fn leaf(&mut self, lanes: u32) -> Value {
        let unread = self.locals.iter().rposition(|local| !local.is_read);
        let local = match (self.below(8), unread) {
            (0, _) => return self.uniform(lanes),
            (2.., Some(local)) => local,
            (3.., None) if !self.locals.is_empty() => {
                self.locals.len() - 1 - self.below(self.locals.len().min(12) as u32) as usize
            }
            _ => return self.input(lanes),
        };
        self.locals[local].is_read = true;
        self.load(self.locals[local].variable.clone(), lanes)
    }

    /// glslang reads one component through a pointer, and several by a shuffle.
    pub(super) fn load(&mut self, variable: Variable, lanes: u32) -> Value {
        let Type::Floats(own) = variable.content else { unreachable!("expressions read only floats") };
        if lanes == 1 && own > 1 {
            let component = self.below(own);
            let index = self.module.integer(component);
            let place = self.module.part(&variable.id, variable.class, Type::Floats(1), &index);
            return self.operation("Load", 1, &place);
        }
        let whole = self.operation("Load", own, &variable.id);
        self.convert(whole, lanes)
    }

    pub(super) fn convert(&mut self, value: Value, lanes: u32) -> Value {
        let id = &value.id;
        let component = |own: &mut Self, lane| own.operation("CompositeExtract", 1, &format!("{id} {lane}"));
        let parts: Vec<String> = match value.lanes {
            own if own == lanes => return value,
            _ if lanes == 1 => return component(self, 0),
            own if own > lanes => {
                let chosen = &"0 1 2"[..2 * lanes as usize - 1];
                return self.operation("VectorShuffle", lanes, &format!("{id} {id} {chosen}"));
            }
            1 => vec![value.id; lanes as usize],
            own => (0..lanes)
                .map(|lane| if lane < own { component(self, lane).id } else { self.module.floats(1.0, 1) })
                .collect(),
        };
        self.operation("CompositeConstruct", lanes, &parts.join(" "))
    }
}
