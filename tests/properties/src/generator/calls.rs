//! Functions that take and return numbers, pointers and images.

use shoal_components::{Stage, TypeId};
use spirv::{Capability, FunctionControl, Op, StorageClass};

use super::Generator;
use super::control::Context;
use super::memory::{Shape, Variable};
use super::resources::Marked;
use super::values::{Form, Spread, Value};
use crate::module::Id;

const CALLEE_STATEMENTS: u32 = 12;

/// The type of a parameter or a result.
#[derive(Clone, Copy, PartialEq)]
pub enum Passed {
    Number(TypeId),
    Held(Form),
}

#[derive(Clone, Copy)]
pub struct Callee {
    id: Id,
    result: Passed,
    parameters: [Option<Passed>; 2],
    /// It also takes a pointer to a variable of this type.
    pointee: Option<TypeId>,
    kills: bool,
}

impl Generator {
    /// Pointers into a buffer are for compute shaders, since what a helper invocation reads back is open.
    fn any_handle(&mut self, image: Form) -> Passed {
        if self.stage == Stage::Compute && self.choices.one_in(2) {
            self.code.capabilities(&[Capability::VariablePointersStorageBuffer]);
            return Passed::Held(Form::Pointer);
        }
        Passed::Held(image)
    }

    fn passed_type(&mut self, passed: Passed) -> Id {
        match passed {
            Passed::Number(ty) => self.code.ty(ty),
            Passed::Held(Form::Pointer) => self.pointer_type(),
            Passed::Held(Form::Image) => self.image_type(),
            Passed::Held(_) => {
                let image = self.image_type();
                self.code.pointer(StorageClass::UniformConstant, image)
            }
        }
    }

    /// An argument or a value to return.
    pub fn hand_over(&mut self, passed: Passed) -> Id {
        let value = match passed {
            Passed::Number(ty) => self.tame_operand(ty),
            Passed::Held(Form::Pointer) => self.any_pointer(),
            Passed::Held(Form::Image) => {
                let marked = self.choices.pick(&[Marked::Here, Marked::Later]);
                self.any_image(marked)
            }
            Passed::Held(_) => self.any_image_pointer(),
        };
        value.id
    }

    fn receive(&mut self, id: Id, passed: Passed) {
        if passed == Passed::Held(Form::Image) {
            self.mark_non_uniform(id, Spread::Divergent);
        }
        self.pool.push(match passed {
            Passed::Number(ty) => Value::new(id, ty, Spread::Divergent),
            Passed::Held(form) => Value::held(id, form, Spread::Divergent),
        });
    }

    pub fn callee(&mut self) {
        let result = match self.chooses_handles && self.choices.one_in(2) {
            true => self.any_handle(Form::Image),
            false => Passed::Number(self.any_type()),
        };
        let image = self.choices.pick(&[Form::ImagePointer, Form::Image]);
        let parameters =
            [Some(Passed::Number(self.any_type())), self.choices.one_in(2).then(|| self.any_handle(image))];
        let pointee = self.choices.one_in(2).then(|| self.choices.pick(&self.palette));
        let mut types: Vec<_> =
            parameters.into_iter().flatten().map(|passed| self.passed_type(passed)).collect();
        let pointee_id = pointee.map(|ty| self.code.ty(ty));
        types.extend(pointee_id.map(|ty| self.code.pointer(StorageClass::Function, ty)));
        let control =
            if self.choices.one_in(8) { FunctionControl::DONT_INLINE } else { FunctionControl::NONE };
        let (id, result_type, globals) = (self.code.id(), self.passed_type(result), self.variables.len());
        let ids = self.code.open_callee(id, result_type, control, &types);
        self.declare_variables(StorageClass::Function);
        self.declare_cursor();
        ids.iter().zip(parameters.into_iter().flatten()).for_each(|(&id, passed)| self.receive(id, passed));
        let (class, shape, spread) = (StorageClass::Function, Shape::Single, Spread::Divergent);
        let pointer = ids[ids.len() - 1];
        self.variables.extend(pointee.map(|element| Variable { pointer, class, element, shape, spread }));
        self.context = Context::callee(result);
        (self.statements_left, self.has_left) = (CALLEE_STATEMENTS, false);
        self.move_cursor();
        self.statements();
        match self.choices.below(3) {
            1 => self.returning_loop(),
            2 => self.early_return(),
            _ => {}
        }
        self.statements();
        self.observe_from(0);
        self.leave_function();
        self.code.statement(Op::FunctionEnd, &[]);
        self.variables.truncate(globals);
        self.callees.push(Callee { id, result, parameters, pointee, kills: self.has_left });
    }

    pub fn call(&mut self) {
        if self.callees.is_empty() {
            return self.expressions();
        }
        let number = self.choices.below(self.callees.len() as u32);
        self.call_of(number as usize);
    }

    pub fn call_of(&mut self, number: usize) {
        let callee = self.callees[number];
        let fits = |variable: &Variable| {
            (variable.class, variable.shape, Some(variable.element))
                == (StorageClass::Function, Shape::Single, callee.pointee)
        };
        let variable = self.any_variable(fits);
        // A kill in a loop's later turn would come before the derivatives of its start.
        let is_forbidden = callee.kills && self.context.is_uniform && self.context.loop_depth > 0;
        if variable.is_some() != callee.pointee.is_some() || is_forbidden {
            return self.expressions();
        }
        let mut operands = vec![callee.id];
        operands.extend(callee.parameters.into_iter().flatten().map(|passed| self.hand_over(passed)));
        operands.extend(variable.map(|variable| variable.pointer));
        self.has_left |= callee.kills;
        let result_type = self.passed_type(callee.result);
        let id = self.code.typed(Op::FunctionCall, result_type, &operands);
        self.receive(id, callee.result);
    }

    /// A variable for each callee that takes a pointer to one.
    pub fn declare_arguments(&mut self) {
        for element in self.callees.clone().into_iter().filter_map(|callee| callee.pointee) {
            self.declare_variable(StorageClass::Function, element, Shape::Single, Spread::Divergent);
        }
    }
}
