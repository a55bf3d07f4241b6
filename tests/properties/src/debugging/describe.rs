//! Gives a module debug information, as a compiler would. Each instruction has a line of its own.

use std::collections::HashMap;

use shoal_targets::spirv::assembler::{append, string_words};
use spirv::{NonsemanticShaderDebuginfo100Op as DebugOp, Op, StorageClass};

use self::Argument::{Named, Number};
use super::Set;
use crate::module::Id;
use crate::{HEADER_WORDS, instructions};

const UNSIGNED_ENCODING: u32 = 6;

#[derive(Clone, Copy)]
enum Argument {
    Named(Id),
    /// One set spells it as a literal, and the other as a constant.
    Number(u32),
}

#[derive(Default)]
struct Describer {
    set: Set,
    bound: Id,
    import: Id,
    name: Id,
    void: Id,
    word: Id,
    source: Id,
    unit: Id,
    /// All variables claim one type, and all functions another.
    variable_type: Id,
    function_type: Id,
    expression: Id,
    constants: HashMap<u32, Id>,
    globals: Vec<u32>,
    code: Vec<u32>,
    line: u32,
    function: Id,
    is_scope_open: bool,
    /// What the function starts with.
    prologue: Vec<(DebugOp, Vec<Argument>)>,
    /// The description of each variable that is yet to be declared, which is done at its first use.
    undeclared: HashMap<Id, Id>,
}

pub fn described(module: &[u32], set: Set) -> Vec<u32> {
    let mut describer = Describer { set, bound: module[3], ..Describer::default() };
    describer.start(module);
    let (mut words, mut last) = (module[..HEADER_WORDS].to_vec(), Op::Capability);
    for (op, operands) in instructions(module) {
        if op == Op::Function || !describer.code.is_empty() {
            describer.copy_code(op, operands, last);
        } else {
            describer.copy_global(&mut words, op, operands, last);
        }
        last = op;
    }
    words[3] = describer.bound;
    [words, describer.globals, describer.code].concat()
}

impl Describer {
    fn id(&mut self) -> Id {
        self.bound += 1;
        self.bound - 1
    }

    fn start(&mut self, module: &[u32]) {
        (self.import, self.name) = (self.id(), self.id());
        (self.void, self.word) = (self.ty(module, Op::TypeVoid, &[]), self.ty(module, Op::TypeInt, &[32, 0]));
        let (name, size) = (Named(self.name), Named(self.constant(32)));
        self.source = self.global(DebugOp::DebugSource, &[name]);
        self.unit = self
            .global(DebugOp::DebugCompilationUnit, &[Number(1), Number(4), Named(self.source), Number(2)]);
        let basic = [name, size, Number(UNSIGNED_ENCODING), Number(0)];
        let count = if self.set == Set::OpenCl { 3 } else { 4 };
        self.variable_type = self.global(DebugOp::DebugTypeBasic, &basic[..count]);
        self.function_type = self.global(DebugOp::DebugTypeFunction, &[Number(0), Named(self.void)]);
        self.expression = self.global(DebugOp::DebugExpression, &[]);
    }

    fn ty(&mut self, module: &[u32], op: Op, parameters: &[u32]) -> Id {
        let known = instructions(module).find(|&(own, operands)| own == op && operands[1..] == *parameters);
        known.map(|(_, operands)| operands[0]).unwrap_or_else(|| {
            let id = self.id();
            append(&mut self.globals, op, &[&[id], parameters]);
            id
        })
    }

    fn constant(&mut self, number: u32) -> Id {
        self.constants.get(&number).copied().unwrap_or_else(|| {
            let id = self.id();
            append(&mut self.globals, Op::Constant, &[&[self.word, id, number]]);
            self.constants.insert(number, id);
            id
        })
    }

    fn spell(&mut self, op: DebugOp, arguments: &[Argument]) -> Vec<u32> {
        let mut words = vec![self.void, self.id(), self.import, op as u32];
        words.extend(arguments.iter().map(|&argument| match argument {
            Number(number) if self.set == Set::NonSemantic => self.constant(number),
            Number(word) | Named(word) => word,
        }));
        words
    }

    fn global(&mut self, op: DebugOp, arguments: &[Argument]) -> Id {
        let words = self.spell(op, arguments);
        append(&mut self.globals, Op::ExtInst, &[&words]);
        words[1]
    }

    fn statement(&mut self, op: DebugOp, arguments: &[Argument]) {
        let words = self.spell(op, arguments);
        append(&mut self.code, Op::ExtInst, &[&words]);
    }

    /// A variable or a function.
    fn entity(&mut self, op: DebugOp, ty: Id, parent: Id, rest: &[Argument]) -> Id {
        let head = [Named(self.name), Named(ty), Named(self.source), Number(1), Number(0), Named(parent)];
        self.global(op, &[&head, rest].concat())
    }

    fn copy_global(&mut self, words: &mut Vec<u32>, op: Op, operands: &[u32], last: Op) {
        let is_entry = |op| matches!(op, Op::EntryPoint | Op::ExecutionMode | Op::ExecutionModeId);
        if last == Op::Capability && op != last && self.set == Set::NonSemantic {
            append(words, Op::Extension, &[&string_words("SPV_KHR_non_semantic_info")]);
        }
        if op == Op::MemoryModel {
            append(words, Op::ExtInstImport, &[&[self.import], &string_words(self.set.name())]);
        } else if is_entry(last) && !is_entry(op) {
            append(words, Op::String, &[&[self.name], &string_words("name")]);
        } else if op == Op::Variable && operands[2] == StorageClass::Private as u32 {
            let rest = [Named(self.name), Named(operands[1]), Number(0)];
            self.entity(DebugOp::DebugGlobalVariable, self.variable_type, self.unit, &rest);
        }
        append(words, op, &[operands]);
    }

    fn copy_code(&mut self, op: Op, operands: &[u32], last: Op) {
        match op {
            Op::Function => self.open_function(operands[1]),
            Op::FunctionParameter | Op::Variable => {
                let (local, id) = (DebugOp::DebugLocalVariable, operands[1]);
                let description = self.entity(local, self.variable_type, self.function, &[Number(0)]);
                // One with an initialiser has a value from the start.
                if op == Op::Variable && operands.len() == 3 {
                    self.undeclared.insert(id, description);
                } else {
                    self.prologue.push((DebugOp::DebugDeclare, self.declaration(description, id)));
                }
            }
            Op::Label => self.is_scope_open = false,
            Op::Phi | Op::FunctionEnd => {}
            _ if matches!(last, Op::SelectionMerge | Op::LoopMerge) => {}
            _ => self.start_statement(op, operands),
        }
        append(&mut self.code, op, &[operands]);
    }

    fn declaration(&self, description: Id, variable: Id) -> Vec<Argument> {
        vec![Named(description), Named(variable), Named(self.expression)]
    }

    fn open_function(&mut self, id: Id) {
        let rest = [Named(self.name), Number(0), Number(1), Named(id)];
        let count = if self.set == Set::OpenCl { 4 } else { 3 };
        self.function = self.entity(DebugOp::DebugFunction, self.function_type, self.unit, &rest[..count]);
        if self.set == Set::NonSemantic {
            self.prologue.push((DebugOp::DebugFunctionDefinition, vec![Named(self.function), Named(id)]));
        }
    }

    /// Each block has a lexical scope of its own.
    fn start_statement(&mut self, op: Op, operands: &[u32]) {
        self.line += 1;
        let (source, line) = (Named(self.source), Number(self.line));
        if !std::mem::replace(&mut self.is_scope_open, true) {
            let scope =
                self.global(DebugOp::DebugLexicalBlock, &[source, line, Number(0), Named(self.function)]);
            self.statement(DebugOp::DebugScope, &[Named(scope)]);
        }
        match self.set {
            Set::OpenCl => append(&mut self.code, Op::Line, &[&[self.name, self.line, 0]]),
            Set::NonSemantic => {
                self.statement(DebugOp::DebugLine, &[source, line, line, Number(0), Number(0)])
            }
        }
        std::mem::take(&mut self.prologue).iter().for_each(|(op, arguments)| self.statement(*op, arguments));
        let used = match op {
            Op::Store => &operands[..1],
            Op::Load | Op::AccessChain => &operands[2..3],
            Op::FunctionCall => &operands[3..],
            _ => &[],
        };
        for &variable in used {
            if let Some(description) = self.undeclared.remove(&variable) {
                self.statement(DebugOp::DebugDeclare, &self.declaration(description, variable));
            }
        }
    }
}
