//! Where a module says that each of its instructions stands in the source. It shares no code with the writer.

use std::collections::HashMap;

use shoal_targets::spirv::assembler::string_words;
use spirv::{NonsemanticShaderDebuginfo100Op as DebugOp, Op};

use super::Set;
use crate::module::Id;
use crate::{HEADER_WORDS, instructions};

/// 0 stands for no line and for no scope.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Position {
    pub line: u32,
    pub scope: Id,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Place {
    /// The calls around it, outermost first.
    pub calls: Vec<Position>,
    pub position: Position,
}

/// A `DebugDeclare`, `DebugValue` or `DebugGlobalVariable` that says something without an expression.
#[derive(Clone, Copy)]
pub struct Remark {
    pub op: DebugOp,
    pub description: Id,
}

/// All by word offset.
#[derive(Default)]
pub struct Places {
    pub places: HashMap<u32, Place>,
    pub remarks: HashMap<u32, Remark>,
}

impl Places {
    pub fn read(module: &[u32], set: Set) -> Self {
        let (mut found, mut at) = (Self::default(), HEADER_WORDS as u32);
        let (mut import, mut place, mut plain_expressions) = (0, Place::default(), Vec::new());
        let (mut constants, mut chains) = (HashMap::new(), HashMap::<Id, Vec<Position>>::new());
        for (op, operands) in instructions(module) {
            match (op, operands) {
                (Op::ExtInstImport, [id, name @ ..]) if name == string_words(set.name()) => import = *id,
                (Op::Constant, &[_, id, number]) => _ = constants.insert(id, number),
                (Op::Label, _) => place = Place::default(),
                (Op::Line, &[_, line, _]) => place.position.line = line,
                (Op::NoLine, _) => place.position.line = 0,
                (Op::ExtInst, &[_, id, own, number, ref arguments @ ..]) if own == import => {
                    let chain = |outer: &[Id]| outer.first().map_or(Vec::new(), |id| chains[id].clone());
                    let op = DebugOp::from_u32(number).expect("the instruction exists");
                    let mut remark = |description| _ = found.remarks.insert(at, Remark { op, description });
                    match (op, arguments) {
                        (DebugOp::DebugLine, [_, line, ..]) => place.position.line = constants[line],
                        (DebugOp::DebugNoLine, _) => place.position.line = 0,
                        (DebugOp::DebugScope, [scope, outer @ ..]) => {
                            (place.position.scope, place.calls) = (*scope, chain(outer))
                        }
                        (DebugOp::DebugNoScope, _) => (place.position.scope, place.calls) = (0, Vec::new()),
                        (DebugOp::DebugInlinedAt, &[line, scope, ref outer @ ..]) => {
                            let line = if set == Set::OpenCl { line } else { constants[&line] };
                            chains.insert(id, [chain(outer), vec![Position { line, scope }]].concat());
                        }
                        (DebugOp::DebugExpression, []) => plain_expressions.push(id),
                        (DebugOp::DebugGlobalVariable, _) => remark(id),
                        (DebugOp::DebugDeclare | DebugOp::DebugValue, [description, _, expression, ..])
                            if plain_expressions.contains(expression) =>
                        {
                            remark(*description)
                        }
                        _ => {}
                    }
                }
                _ => {}
            }
            found.places.insert(at, place.clone());
            at += operands.len() as u32 + 1;
        }
        found
    }
}
