//! Declarations, branches, loops and calls.

use super::module::{Class, Type, Variable};
use super::{Generator, Helper, Local, Value};

const MAX_NESTING: u32 = 2;
const EXPRESSION_DEPTH: u32 = 2;

impl Generator {
    /// About `count` statements in a scope of their own, and a value that depends on them all.
    pub(super) fn block(&mut self, mut count: u32, lanes: u32, nesting: u32) -> Value {
        let outer = self.locals.len();
        while count > 0 {
            let (inner, lanes) = (self.below(count.min(6)), self.lanes());
            let may_nest = nesting < MAX_NESTING && inner > 0;
            count -= 1 + match self.below(16) {
                0 | 1 if may_nest => self.branch(inner, lanes, nesting + 1),
                2 if may_nest => self.repeat(inner, lanes, nesting + 1),
                3..6 if may_nest && !self.is_in_helper => self.call(inner, lanes),
                _ => {
                    let value = self.expression(lanes, EXPRESSION_DEPTH);
                    self.define(&value);
                    0
                }
            };
        }
        let mut result = self.expression(lanes, 1);
        for Local { variable, .. } in self.locals.split_off(outer).into_iter().filter(|local| !local.is_read)
        {
            let term = self.load(variable, lanes);
            result = self.operation("FAdd", lanes, &format!("{} {}", result.id, term.id));
        }
        result
    }

    /// A variable for a construct to change, which is in scope only behind it.
    fn with_accumulator(&mut self, lanes: u32, construct: impl FnOnce(&mut Self, &Variable)) {
        let zero = Value { id: self.module.floats(0.0, lanes), lanes };
        let variable = self.define(&zero);
        let local = self.locals.pop();
        construct(self, &variable);
        self.locals.extend(local);
    }

    /// This and the next two return how many statements they have inside.
    fn branch(&mut self, count: u32, lanes: u32, nesting: u32) -> u32 {
        self.with_accumulator(lanes, |own, result| {
            let operands = format!("{} {}", own.expression(1, 1).id, own.constant(1));
            let test = own.module.value("FOrdLessThan", Type::Bool, &operands);
            let (done, arms) = (own.module.id(), 1 + own.below(2));
            let labels =
                [format!("{done}then"), if arms == 2 { format!("{done}else") } else { done.clone() }];
            own.module
                .code(&format!("SelectionMerge {done} 0; BranchConditional {test} {}", labels.join(" ")));
            for label in &labels[..arms as usize] {
                own.module.code(&format!("{label} = Label"));
                let value = own.block(count / arms, lanes, nesting);
                own.module.code(&format!("Store {} {}; Branch {done}", result.id, value.id));
            }
            own.module.code(&format!("{done} = Label"));
        });
        count
    }

    /// A `for` loop that sums, up to a constant or a uniform.
    fn repeat(&mut self, count: u32, lanes: u32, nesting: u32) -> u32 {
        self.with_accumulator(lanes, |own, sum| {
            let (counter, done) = (own.module.variable(Class::Function, Type::Int), own.module.id());
            let [zero, one] = [0, 1].map(|number| own.module.integer(number));
            own.module.code(&format!(
                "Store {} {zero}; Branch {done}header; {done}header = Label; LoopMerge {done} {done}next 0
                Branch {done}test; {done}test = Label",
                counter.id
            ));
            let (turn, turns) = (own.module.load(&counter), own.below(8));
            let limit = if turns < 3 { own.uniform_count() } else { own.module.integer(turns) };
            let test = own.module.value("SLessThan", Type::Bool, &format!("{turn} {limit}"));
            own.module.code(&format!("BranchConditional {test} {done}body {done}; {done}body = Label"));

            let turn = own.module.load(&counter);
            let turn = own.operation("ConvertSToF", 1, &turn);
            own.define(&turn);
            let (term, earlier) = (own.block(count, lanes, nesting).id, own.module.load(sum));
            own.locals.pop();
            let total = own.operation("FAdd", lanes, &format!("{earlier} {term}")).id;
            own.module.code(&format!("Store {} {total}; Branch {done}next; {done}next = Label", sum.id));

            let turn = own.module.load(&counter);
            let following = own.module.value("IAdd", Type::Int, &format!("{turn} {one}"));
            own.module
                .code(&format!("Store {} {following}; Branch {done}header; {done} = Label", counter.id));
        });
        count
    }

    /// glslang copies each argument to a variable, and passes a pointer.
    fn call(&mut self, count: u32, lanes: u32) -> u32 {
        let choice = self.below(self.helpers.len() as u32 + 2);
        let known = self.helpers.get(choice as usize).cloned();
        let written = if known.is_some() { 0 } else { count };
        let helper = known.unwrap_or_else(|| self.helper(count, lanes));
        let mut operands = helper.id;
        for lanes in helper.parameter_lanes {
            let argument = self.expression(lanes, 0);
            let copy = self.module.variable(Class::Function, Type::Floats(lanes));
            self.module.store(&copy.id, &argument.id);
            operands += &format!(" {}", copy.id);
        }
        let result = self.operation("FunctionCall", helper.lanes, &operands);
        self.define(&result);
        written
    }

    fn helper(&mut self, count: u32, lanes: u32) -> Helper {
        let caller = (std::mem::take(&mut self.module.body), std::mem::take(&mut self.locals));
        let parameter_lanes: Vec<u32> = (0..1 + self.below(3)).map(|_| self.lanes()).collect();
        let (id, result) = (self.module.id(), self.module.type_id(Type::Floats(lanes)));
        let (mut types, mut parameters) = (result.clone(), String::new());
        for &lanes in &parameter_lanes {
            let variable =
                Variable { id: self.module.id(), class: Class::Function, content: Type::Floats(lanes) };
            let pointer = self.module.pointer_type(variable.class, variable.content);
            types += &format!(" {pointer}");
            parameters += &format!("{} = FunctionParameter {pointer};", variable.id);
            self.locals.push(Local { variable, is_read: false });
        }
        let signature = self.module.declare(types.replace(' ', "_"), &format!("TypeFunction {types}"));
        self.is_in_helper = true;
        let value = self.block(count, lanes, 1);
        self.is_in_helper = false;
        self.module.code(&format!("ReturnValue {}", value.id));
        self.module.names += &format!("Name {id} \"function{}\";", &id[1..]);
        self.module.end_function(&format!("{id} = Function {result} 0 {signature}; {parameters}"));
        (self.module.body, self.locals) = caller;
        self.helpers.push(Helper { id, parameter_lanes, lanes });
        self.helpers[self.helpers.len() - 1].clone()
    }
}
