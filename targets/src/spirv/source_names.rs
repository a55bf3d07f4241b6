//! Which of the source's variables an instruction's result belongs to.
//!
//! It is read from the module alone: a value belongs to the variables that it is stored to. So no pass has to carry
//! names, and none can change the code for their sake.

use ahash::AHashMap;
use spirv::{NonsemanticShaderDebuginfo100Op as DebugOp, Op as Spv, StorageClass};

use super::debug_info::DebugSets;
use super::words::{Raw, Text};

/// How many values and variables are followed from one instruction.
const MOST_FOLLOWED: usize = 32;
const MOST_NAME_CHARACTERS: usize = 80;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Variable {
    pub name: String,
    /// The id of the function that declares it.
    pub function: Option<u32>,
    /// Its size, in 32-bit words.
    pub words: u32,
}

/// What a pointer names a part of.
#[derive(Clone, Copy)]
struct Base {
    variable: u32,
    is_local: bool,
    /// The id of the first index.
    member: Option<u32>,
}

#[derive(Default)]
pub struct SourceNames<'w> {
    words: &'w [u32],
    sets: DebugSets,
    names: AHashMap<u32, Text<'w>>,
    /// Strings, and the `DebugLocalVariable`s that have them as names.
    strings: AHashMap<u32, Text<'w>>,
    member_names: AHashMap<(u32, u32), Text<'w>>,
    constants: AHashMap<u32, u32>,
    /// By type, in words. A pointer has that of its pointee.
    sizes: AHashMap<u32, u32>,
    pointees: AHashMap<u32, u32>,
    definitions: AHashMap<u32, Raw<'w>>,
    bases: AHashMap<u32, Base>,
    /// Where each function starts, and its id.
    functions: Vec<(u32, u32)>,
    parameters: AHashMap<u32, Vec<u32>>,
    /// What each value or variable is copied into. A returned value goes into its function.
    copies: AHashMap<u32, Vec<u32>>,
}

impl<'w> SourceNames<'w> {
    pub fn new(words: &'w [u32]) -> Self {
        let mut names = Self { words, ..Self::default() };
        Raw::all(words).for_each(|raw| _ = names.read(raw));
        for call in Raw::all(words).filter(|raw| raw.is(Spv::FunctionCall)) {
            let [_, _, callee, arguments @ ..] = call.words else { continue };
            for (argument, &parameter) in
                arguments.iter().zip(names.parameters.get(callee).into_iter().flatten())
            {
                names.copies.entry(*argument).or_default().push(parameter);
            }
        }
        names
    }

    fn read(&mut self, raw: Raw<'w>) -> Option<()> {
        if let Some((op, result, arguments)) = self.sets.read(raw) {
            match (op, arguments) {
                (DebugOp::DebugLocalVariable, [name, ..]) => {
                    self.strings.insert(result, *self.strings.get(name)?)
                }
                (DebugOp::DebugDeclare | DebugOp::DebugValue, [variable, subject, ..]) => {
                    self.names.insert(*subject, *self.strings.get(variable)?)
                }
                _ => None,
            };
            return Some(());
        }
        let op = Spv::from_u32(raw.opcode)?;
        if let Some(size) = self.size_of_type(op, raw.words) {
            self.sizes.insert(raw.words[0], size);
        } else if let Some(result) = self.result(raw) {
            self.definitions.insert(result, raw);
        }
        match (op, raw.words) {
            (Spv::Name, &[id, ref name @ ..]) => _ = self.names.insert(id, Text(name)),
            (Spv::String, &[id, ref text @ ..]) => _ = self.strings.insert(id, Text(text)),
            (Spv::MemberName, &[id, member, ref name @ ..]) => {
                _ = self.member_names.insert((id, member), Text(name))
            }
            (Spv::Constant | Spv::SpecConstant, &[_, id, value]) => _ = self.constants.insert(id, value),
            (Spv::TypePointer, &[id, _, pointee]) => _ = self.pointees.insert(id, pointee),
            (Spv::Function, &[_, id, ..]) => self.functions.push((raw.at as u32, id)),
            (Spv::FunctionParameter, &[_, variable]) => {
                self.parameters.entry(self.functions.last()?.1).or_default().push(variable);
                self.bases.insert(variable, Base { variable, is_local: true, member: None });
            }
            (Spv::Variable, &[_, variable, class, ..]) => {
                let locals = [StorageClass::Function, StorageClass::Private, StorageClass::Output];
                let is_local = locals.iter().any(|&local| local as u32 == class);
                self.bases.insert(variable, Base { variable, is_local, member: None });
            }
            (Spv::AccessChain | Spv::InBoundsAccessChain, &[_, id, base, index, ..]) => {
                let base = *self.bases.get(&base)?;
                self.bases.insert(id, Base { member: base.member.or(Some(index)), ..base });
            }
            (Spv::Store, &[pointer, value, ..]) => self.copy(&[value], self.local(pointer)?),
            (Spv::Load, &[_, id, pointer, ..]) => self.copy(&[self.local(pointer)?], id),
            (Spv::ReturnValue, value) => self.copy(value, self.functions.last()?.1),
            (Spv::CompositeConstruct | Spv::Phi, &[_, id, ref parts @ ..]) => self.copy(parts, id),
            (Spv::CompositeInsert | Spv::VectorShuffle, &[_, id, first, second, ..]) => {
                self.copy(&[first, second], id)
            }
            (
                Spv::CompositeExtract | Spv::CopyObject | Spv::CopyLogical | Spv::Bitcast,
                &[_, id, whole, ..],
            ) => self.copy(&[whole], id),
            _ => {}
        }
        Some(())
    }

    fn size_of_type(&self, op: Spv, words: &[u32]) -> Option<u32> {
        let size = |ty: &u32| self.sizes.get(ty).copied().unwrap_or(1);
        Some(match (op, words) {
            (Spv::TypeInt | Spv::TypeFloat, [_, bits, ..]) => bits.div_ceil(32),
            (Spv::TypeVector | Spv::TypeMatrix, [_, part, count]) => size(part).saturating_mul(*count),
            (Spv::TypeArray, [_, part, length]) => {
                size(part).saturating_mul(self.constants.get(length).copied().unwrap_or(u32::MAX))
            }
            (Spv::TypeStruct, [_, members @ ..]) => members.iter().map(size).fold(0, u32::saturating_add),
            (Spv::TypePointer, [_, _, pointee]) => size(pointee),
            (Spv::TypeVoid | Spv::TypeBool, [_]) => 1,
            _ => return None,
        })
    }

    /// Inside functions, only an instruction with a result starts with a type.
    fn result(&self, raw: Raw) -> Option<u32> {
        raw.words.get(1).copied().filter(|_| self.sizes.contains_key(&raw.words[0]))
    }

    fn local(&self, pointer: u32) -> Option<u32> {
        self.bases.get(&pointer).filter(|base| base.is_local).map(|base| base.variable)
    }

    fn copy(&mut self, sources: &[u32], into: u32) {
        sources.iter().for_each(|&source| self.copies.entry(source).or_default().push(into));
    }

    fn at(&self, at: u32) -> Option<Raw<'w>> {
        Raw::read(self.words, at as usize).ok().filter(|_| at > 0)
    }

    /// The id of the function around a word offset.
    pub fn function_at(&self, at: u32) -> Option<u32> {
        Some(self.functions[..self.functions.partition_point(|function| function.0 <= at)].last()?.1)
    }

    /// Without the parameters' types, which glslang adds.
    pub fn function_name(&self, function: u32) -> Option<String> {
        Some(shortened(*self.names.get(&function)?).split('(').next()?.trim_start_matches('@').to_owned())
    }

    /// Whether the instruction at a word offset is a branch, which stands for the choices that it was turned into.
    pub fn is_branch(&self, at: u32) -> bool {
        self.at(at).is_some_and(|raw| raw.is(Spv::BranchConditional) || raw.is(Spv::Switch))
    }

    /// Whether the instruction at a word offset declares a local variable, or stores to one.
    pub fn writes_variable(&self, at: u32) -> bool {
        self.at(at).and_then(|raw| self.written_id(raw)).is_some()
    }

    /// The name of that variable, unless it is an output.
    pub fn private_variable(&self, at: u32) -> Option<String> {
        let id = self.written_id(self.at(at)?)?;
        let is_output = self.definitions.get(&id)?.words.get(2) == Some(&(StorageClass::Output as u32));
        self.variable(id).filter(|_| !is_output).map(|variable| variable.name)
    }

    fn written_id(&self, raw: Raw) -> Option<u32> {
        match *raw.words {
            [pointer, ..] if raw.is(Spv::Store) => self.local(pointer),
            [_, pointer, ..] if raw.is(Spv::Variable) => self.local(pointer),
            _ => None,
        }
    }

    /// The variables that the result of the instruction at a word offset goes into, the nearest first, and then the
    /// input or buffer that it is loaded from. `calls` has the offsets of the calls around it, from the inside.
    pub fn receivers(&self, at: u32, calls: &[u32]) -> Vec<Variable> {
        let Some(raw) = self.at(at) else { return Vec::new() };
        let mut reached = Vec::from_iter(self.written_id(raw).or(self.result(raw)).map(|id| (id, 0)));
        for next in 0..MOST_FOLLOWED {
            let Some(&(id, depth)) = reached.get(next) else { break };
            if self.is_function(id) {
                let result = calls.get(depth).and_then(|&call| self.result(self.at(call)?));
                reached.extend(result.map(|result| (result, depth + 1)));
            }
            reached.extend(
                self.copies.get(&id).into_iter().flatten().take(MOST_FOLLOWED).map(|&id| (id, depth)),
            );
        }
        let variables = reached.iter().take(MOST_FOLLOWED).filter_map(|&(id, _)| self.variable(id));
        variables.chain(self.loaded(raw)).collect()
    }

    fn is_function(&self, id: u32) -> bool {
        self.definitions.get(&id).is_some_and(|raw| raw.is(Spv::Function))
    }

    fn variable(&self, id: u32) -> Option<Variable> {
        let (raw, name) = (self.definitions.get(&id)?, shortened(*self.names.get(&id)?));
        // glslang and DXC copy each argument into such a variable.
        let is_made_up = name.is_empty() || name == "param" || name.starts_with("param.");
        let (function, words) = (self.function_at(raw.at as u32), self.sizes[&raw.words[0]]);
        (!is_made_up && !self.is_function(id)).then_some(Variable { name, function, words })
    }

    fn loaded(&self, load: Raw) -> Option<Variable> {
        let base = self.bases.get(load.words.get(2)?).filter(|base| load.is(Spv::Load) && !base.is_local)?;
        let member = || {
            let block = self.pointees.get(&self.definitions.get(&base.variable)?.words[0])?;
            self.member_names.get(&(*block, *self.constants.get(&base.member?)?))
        };
        let parts =
            [self.names.get(&base.variable), member()].into_iter().flatten().map(|&part| shortened(part));
        let name = parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join(".");
        (!name.is_empty()).then_some(Variable { name, function: None, words: u32::MAX })
    }
}

fn shortened(name: Text) -> String {
    Text(&name.0[..name.0.len().min(MOST_NAME_CHARACTERS / 4)]).decode()
}
