//! Reads a text into an empty shader, line by line. The verifier judges what the lines mean.

use std::sync::LazyLock;

use ahash::AHashMap;

use super::machine::{entry, immediate_name, register, restore_analyses};
use super::parse_types::{decoration, unknown_attribute};
use super::scanner::Scanner;
use super::{
    DEFAULT_SPIRV_VERSION, ENTRY_NAME, FORMAT_VERSION, MAGIC, MachineState, PERMISSION_SETS,
    default_permissions, lines,
};
use crate::{
    BlockId, COMMON_OPCODES, Decorations, Definition, Denormals, Failure, Flags, FlowIr, FunctionId, InstId,
    Modes, Op, Operand, Operation, Origin, Phase, Run, Stage, StorageClass, TypeId, Typed, ValueId, job,
};

/// A failure names its line. Machine code is refused, since nothing verifies it.
pub fn parse(ir: &mut FlowIr, text: &str) -> Result<(), Failure> {
    parse_up_to(Phase::Scalar, ir, text).map(drop)
}

/// For tests: passes trust machine code, and may panic on what selection would not have made.
pub fn parse_any_phase(ir: &mut FlowIr, text: &str) -> Result<MachineState, Failure> {
    parse_up_to(Phase::Machine, ir, text)
}

fn parse_up_to(last_phase: Phase, ir: &mut FlowIr, text: &str) -> Result<MachineState, Failure> {
    ir.shader.globals = ir.add_block();
    ir.insert_at_end(ir.shader.globals);
    let mut parser = Parser {
        ir,
        line: Scanner(""),
        function: FunctionId::NONE,
        types: AHashMap::new(),
        forward_pointers: Vec::new(),
        functions: AHashMap::new(),
        globals: AHashMap::new(),
        locals: AHashMap::new(),
        blocks: AHashMap::new(),
        last_declaration: InstId::NONE,
        last_phase,
        machine: MachineState::default(),
    };
    let mut lines = lines(text);
    let header = lines.next().ok_or_else(|| Failure::invalid("the text is empty"))?;
    parser.read_line(header, Parser::header)?;
    parser.declare_functions(text);
    lines.try_for_each(|line| parser.read_line(line, Parser::statement))?;
    parser.finish()
}

#[derive(Clone, Copy)]
pub(super) struct Named {
    pub value: ValueId,
    /// For a register, whose value is its variable.
    pub register_type: Option<TypeId>,
    /// The line that first names it, until it is defined.
    awaited_since: Option<u32>,
}

pub(super) struct Parser<'p, 'a, 't> {
    pub ir: &'p mut FlowIr<'a>,
    pub line: Scanner<'t>,
    pub types: AHashMap<&'t str, TypeId>,
    pub forward_pointers: Vec<&'t str>,
    pub functions: AHashMap<&'t str, FunctionId>,
    /// The function that is open.
    function: FunctionId,
    globals: AHashMap<&'t str, Named>,
    locals: AHashMap<&'t str, Named>,
    /// With the line that first names each.
    blocks: AHashMap<&'t str, (BlockId, u32)>,
    /// The last parameter or register of the open function.
    last_declaration: InstId,
    last_phase: Phase,
    pub machine: MachineState,
}

impl<'t> Parser<'_, '_, 't> {
    fn read_line(
        &mut self,
        (number, code): (u32, &'t str),
        read: fn(&mut Self) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        (self.line, self.ir.cursor.origin) = (Scanner(code), Origin::at(number));
        let read_whole = read(self).and_then(|()| match self.line.is_done() {
            true => Ok(()),
            false => Err(self.line.expected("the end of the line")),
        });
        read_whole.map_err(|failure| failure.at(format!("line {number}")))
    }

    fn header(&mut self) -> Result<(), Failure> {
        self.line.word_as(&format!("`{MAGIC}`"), |word| (word == MAGIC).then_some(()))?;
        let version: u32 = self.line.number()?;
        if version != FORMAT_VERSION {
            return Err(Failure::unsupported(format!("version {version} of the text form")));
        }
        let stage = self.line.word_as("a stage such as `compute`", Stage::from_name)?;
        let shader = &mut *self.ir.shader;
        (shader.stage, shader.version, shader.workgroup_size) = (stage, DEFAULT_SPIRV_VERSION, [1; 3]);
        Ok(())
    }

    /// Functions are numbered as they stand, also where a call comes first.
    fn declare_functions(&mut self, text: &'t str) {
        for mut line in lines(text).map(|(_, code)| Scanner(code)) {
            if line.take_word("function") && line.take("@") {
                let function = self.ir.add_function(TypeId::VOID);
                self.functions.insert(line.peek_word(), function);
            }
        }
    }

    fn finish(self) -> Result<MachineState, Failure> {
        if self.function.is_some() {
            return Err(Failure::invalid("the text ends inside a function"));
        }
        if let Some(name) = self.forward_pointers.first() {
            return Err(Failure::invalid(format!("the forward pointer ${name} is never completed")));
        }
        check_defined(&self.globals)?;
        let entry = self.functions.get(ENTRY_NAME).filter(|&&entry| self.ir.has_body(entry));
        let entry = *entry.ok_or_else(|| Failure::invalid(format!("there is no function @{ENTRY_NAME}")))?;
        self.ir.shader.entry = entry;
        self.ir.functions[entry].is_entry_point = true;
        if self.is_machine() {
            restore_analyses(self.ir)?;
        }
        Ok(self.machine)
    }

    pub fn is_machine(&self) -> bool {
        self.ir.shader.phase == Phase::Machine
    }

    fn statement(&mut self) -> Result<(), Failure> {
        let mut label = self.line;
        if self.line.take_word("type") {
            self.type_declaration()
        } else if self.function.is_none() {
            self.outer_statement()
        } else if self.line.take("}") {
            self.close_function()
        } else if label.name().is_ok() && label.starts_with(':') {
            self.label()
        } else {
            if !self.ir.has_body(self.function) {
                let entry = self.ir.add_block();
                self.open_block(entry);
            }
            if self.line.take_word("register") { self.register() } else { self.inst() }
        }
    }

    fn outer_statement(&mut self) -> Result<(), Failure> {
        if self.is_machine() && self.machine_statement()? {
            return Ok(());
        }
        let (line, shader) = (&mut self.line, &mut *self.ir.shader);
        if line.take_word("function") {
            return self.open_function();
        } else if line.take_word("phase") {
            let phases = [("vector", Phase::Vector), ("scalar", Phase::Scalar), ("machine", Phase::Machine)];
            let named = |word| phases.iter().find(|phase| phase.0 == word).map(|phase| phase.1);
            shader.phase = line.word_as("`vector`, `scalar` or `machine`", named)?;
            if shader.phase > self.last_phase {
                return Err(Failure::unsupported("machine code as input"));
            }
        } else if line.take_word("spirv") {
            let minor = |word: &str| word.strip_prefix("1.")?.parse::<u8>().ok();
            shader.version = 1 << 16 | u32::from(line.word_as("a version such as 1.3", minor)?) << 8;
        } else if line.take_word("workgroup") {
            shader.workgroup_size = [line.number()?, line.number()?, line.number()?];
        } else if line.take_word("float") {
            let width = line
                .word_as("16, 32 or 64", |word| ["16", "32", "64"].iter().position(|&bits| bits == word))?;
            let mode = &mut shader.float_modes[width];
            match line.name()? {
                "preserve_denormals" => mode.denormals = Denormals::Preserve,
                "flush_denormals" => mode.denormals = Denormals::Flush,
                "round_to_zero" => mode.round_to_zero = true,
                other => return Err(Failure::invalid(format!("`{other}` is no float mode"))),
            }
        } else if line.take_word("linearized") {
            shader.is_linearized = true;
        } else if line.take_word("pixel_center_integer") {
            shader.pixel_center_integer = true;
        } else if line.take_word("early_fragment_tests") {
            shader.early_fragment_tests = true;
        } else if let Some((mode, _)) = Modes::NAMES.into_iter().find(|(_, name)| line.take_word(name)) {
            shader.modes |= mode;
        } else {
            return self.inst();
        }
        Ok(())
    }

    fn open_function(&mut self) -> Result<(), Failure> {
        self.line.expect("@")?;
        let name = self.line.name()?;
        let id = self.functions[name];
        if self.ir.has_body(id) {
            return Err(Failure::invalid(format!("@{name} is defined twice")));
        }
        if self.line.take(":") {
            self.ir.functions[id].return_type = self.ty()?;
        }
        while self.line.take("!") {
            match self.line.name()? {
                "entry_point" => self.ir.functions[id].is_entry_point = true,
                "control" => self.ir.functions[id].control = self.line.parenthesized(Scanner::literal)?,
                other => return Err(unknown_attribute(other)),
            }
        }
        (self.function, self.last_declaration) = (id, InstId::NONE);
        self.line.expect("{")
    }

    fn close_function(&mut self) -> Result<(), Failure> {
        if !self.ir.has_body(self.function) {
            return Err(Failure::invalid("a function has no blocks"));
        }
        check_defined(&std::mem::take(&mut self.locals))?;
        let blocks = std::mem::take(&mut self.blocks);
        let missing = blocks.iter().filter(|(_, (block, _))| self.ir.blocks[*block].function.is_none());
        if let Some((line, name)) = missing.map(|(name, (_, line))| (line, name)).min() {
            return Err(Failure::invalid(format!("there is no block `{name}`")).at(format!("line {line}")));
        }
        self.function = FunctionId::NONE;
        self.ir.insert_at_end(self.ir.shader.globals);
        Ok(())
    }

    pub fn block_reference(&mut self) -> Result<BlockId, Failure> {
        if self.function.is_none() {
            return Err(self.line.expected("an operand"));
        }
        let name = self.line.name()?;
        Ok(self.blocks.entry(name).or_insert_with(|| (self.ir.add_block(), self.ir.cursor.origin.at)).0)
    }

    fn open_block(&mut self, block: BlockId) {
        self.ir.append_block(self.function, block);
        self.ir.insert_at_end(block);
    }

    fn label(&mut self) -> Result<(), Failure> {
        let name = self.line.peek_word();
        let block = self.block_reference()?;
        if self.ir.blocks[block].function.is_some() {
            return Err(Failure::invalid(format!("the block `{name}` is defined twice")));
        }
        self.open_block(block);
        self.line.expect(":")?;
        while self.line.take("!") {
            let name = self.line.name()?;
            self.structure_attribute(name)?;
        }
        Ok(())
    }

    fn structure_attribute(&mut self, name: &str) -> Result<(), Failure> {
        let is_known =
            matches!(name, "merge" | "continue" | "control") || name == "waits_from" && self.is_machine();
        if !is_known || self.function.is_none() {
            return Err(unknown_attribute(name));
        }
        let header = self.ir.cursor.block;
        self.line.expect("(")?;
        match name {
            "merge" => self.ir.structure[header].merge = self.block_reference()?,
            "continue" => self.ir.structure[header].continue_target = self.block_reference()?,
            "waits_from" => *entry(&mut self.machine.waits_from, header.0) = self.block_reference()?,
            _ => {
                self.ir.structure[header].control = self.line.literal()?;
                let mut parameters = Vec::new();
                while self.line.take(",") {
                    parameters.push(Operand::literal(self.line.literal()?));
                }
                self.ir.structure[header].control_parameters = self.ir.add_operands(parameters.into_iter());
            }
        }
        self.line.expect(")")
    }

    fn scope(&mut self, name: &str) -> &mut AHashMap<&'t str, Named> {
        if self.function.is_none() || self.globals.contains_key(name) {
            &mut self.globals
        } else {
            &mut self.locals
        }
    }

    /// What a name stands for. A new one gets a value that is yet to be defined.
    pub fn mention(&mut self, name: &'t str) -> Named {
        if let Some(&known) = self.scope(name).get(name) {
            return known;
        }
        let value = self.ir.add_value(TypeId::VOID, Definition::Undef);
        let named = Named { value, register_type: None, awaited_since: Some(self.ir.cursor.origin.at) };
        self.scope(name).insert(name, named);
        named
    }

    pub fn define(&mut self, name: &'t str) -> Result<&mut Named, Failure> {
        let known = self.mention(name);
        let named = self.scope(name).entry(name).or_insert(known);
        match named.awaited_since.take() {
            Some(_) => Ok(named),
            None => Err(Failure::invalid(format!("%{name} is defined twice, and is no register"))),
        }
    }

    /// Binds a name that nothing has used yet to a value that exists.
    fn bind(&mut self, name: &'t str, value: ValueId, register_type: Option<TypeId>) -> Result<(), Failure> {
        match self.scope(name).insert(name, Named { value, register_type, awaited_since: None }) {
            Some(_) => Err(Failure::invalid(format!("%{name} is used or defined before this line"))),
            None => Ok(()),
        }
    }

    /// Behind `register`: a variable, which goes to the start of the function.
    fn register(&mut self) -> Result<(), Failure> {
        self.line.expect("%")?;
        let name = self.line.name()?;
        self.line.expect(":")?;
        let ty = self.ty()?;
        let initializer = self.line.take("=").then(|| self.operand(Op::Variable)).transpose()?;
        let operands = self.ir.add_operands(initializer.into_iter());
        let pointer = self.ir.types.pointer(StorageClass::Function, ty);
        let operation = Operation { op: Op::Variable, ..Operation::default() };
        let variable = self.ir.add_inst(operation, Some(pointer), operands);
        let entry = self.ir.functions[self.function].first_block;
        let previous = std::mem::replace(&mut self.last_declaration, variable).get();
        let next = previous.map_or(self.ir.body[entry].first, |previous| self.ir.links[previous].next);
        self.ir.link(entry, next, variable);
        self.bind(name, self.ir.result(variable), Some(ty))
    }

    fn inst(&mut self) -> Result<(), Failure> {
        let (mut name, mut ty) = (None, None);
        if self.line.take("%") {
            name = Some(self.line.name()?);
            register(&mut self.line)?;
            ty = self.line.take(":").then(|| self.ty()).transpose()?;
            self.line.expect("=")?;
        }
        let op = self.opcode()?;
        let mut operands = Vec::new();
        while !self.line.is_done() && !self.line.starts_with('!') {
            if !operands.is_empty() {
                self.line.expect(",")?;
            }
            operands.push(self.operand(op)?);
        }
        let operation = self.attributes(op)?;
        if !op.is_common() && !self.is_machine() {
            return Err(Failure::invalid("a target's instruction needs `phase machine`"));
        }
        let Some(name) = name else {
            self.add(operation, None, &operands);
            return Ok(());
        };
        let register = self.scope(name).get(name).copied().filter(|named| named.register_type.is_some());
        let ty =
            ty.or(register.and_then(|named| named.register_type)).or_else(|| self.infer_type(op, &operands));
        let ty =
            ty.ok_or_else(|| Failure::invalid(format!("%{name} needs a type, as in `%{name}: u32 =`")))?;
        if op == Op::Composite {
            return self.composite(name, ty, &operands);
        }
        if let Some(register) = register {
            let inst = self.add(operation, Some(ty), &operands);
            self.ir.emit_inst(Op::Store, 0, None, &[register.value.into(), self.ir.result(inst).into()]);
            return Ok(());
        }
        let (value, inst) = (self.define(name)?.value, self.add(operation, None, &operands));
        self.ir.signature[inst].results = Run { first: value.0, count: 1 };
        (self.ir.typed[value], self.ir.definition[value]) = (Typed(ty), Definition::Inst(inst));
        Ok(())
    }

    fn opcode(&mut self) -> Result<Op, Failure> {
        static COMMON: LazyLock<AHashMap<&str, Op>> =
            LazyLock::new(|| (0..).zip(COMMON_OPCODES).map(|(row, info)| (info.name, Op(row))).collect());
        let (rows, is_machine) = (self.ir.target.opcodes, self.is_machine());
        self.line.word_as("an opcode", |word| {
            let own = || Some(Op(Op::FIRST_TARGET + rows.iter().position(|info| info.name == word)? as u16));
            // A mnemonic may be a common opcode's name too.
            is_machine.then(own).flatten().or_else(|| COMMON.get(word).copied()).or_else(own)
        })
    }

    fn add(&mut self, operation: Operation, ty: Option<TypeId>, operands: &[Operand]) -> InstId {
        let operands = self.ir.add_operands(operands.iter().copied());
        let inst = self.ir.add_inst(operation, ty, operands);
        self.ir.link(self.ir.cursor.block, InstId::NONE, inst);
        if operation.op == Op::Parameter {
            self.last_declaration = inst;
        }
        inst
    }

    fn composite(&mut self, name: &'t str, ty: TypeId, operands: &[Operand]) -> Result<(), Failure> {
        let is_part = |&part: &ValueId| self.ir.is_constant(part) || self.ir.is_undef(part);
        let parts: Option<Vec<_>> =
            operands.iter().map(|operand| operand.as_value().filter(is_part)).collect();
        let parts = parts.ok_or_else(|| Failure::invalid("a composite is made of constants"))?;
        let value = self.ir.composite(ty, &parts);
        self.bind(name, value, None)
    }

    fn attributes(&mut self, op: Op) -> Result<Operation, Failure> {
        let mut operation = Operation { op, flags: default_permissions(op), ..Operation::default() };
        let mut decorations = Decorations::default();
        while self.line.take("!") {
            let name = self.line.name()?;
            if op == Op::Variable && decoration(name, &mut self.line, &mut decorations)? {
            } else if let Some(set) = PERMISSION_SETS.iter().find(|set| set.0 == name) {
                operation.flags = (operation.flags - Flags::PERMISSIONS) | set.1;
            } else if let Some(flag) = Flags::from_name(&name.to_ascii_uppercase()) {
                operation.flags |= flag;
            } else if name == "factor" {
                operation.factor = self.line.parenthesized(Scanner::number)?;
            } else if (name == "immediate" || name == immediate_name(op)) && op != Op::Variable {
                operation.immediate = self.line.parenthesized(Scanner::literal)?;
            } else {
                self.structure_attribute(name)?;
            }
        }
        if decorations != Decorations::default() {
            operation.immediate = self.ir.types.add_decorations(decorations);
        }
        if self.ir.options.floats == job::FloatRules::Strict {
            operation.flags -= Flags::PERMISSIONS;
        }
        Ok(operation)
    }
}

fn check_defined(scope: &AHashMap<&str, Named>) -> Result<(), Failure> {
    match scope.iter().filter_map(|(name, named)| Some((named.awaited_since?, name))).min() {
        Some((line, name)) => {
            Err(Failure::invalid(format!("%{name} is never defined")).at(format!("line {line}")))
        }
        None => Ok(()),
    }
}
