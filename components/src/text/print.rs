//! Writes a shader as text. Values and blocks are numbered densely, in program order.

use std::fmt::Write;

use super::machine::immediate_name;
use super::print_types::{Spellings, decorations, flag_attributes};
use super::{
    DEFAULT_SPIRV_VERSION, ENTRY_NAME, FORMAT_VERSION, MAGIC, MODIFIER_WORDS, MachineState, PERMISSION_SETS,
    default_permissions,
};
use crate::{
    BlockId, Definition, Denormals, Flags, FunctionId, Handle, InstId, Kind, Modes, Op, Operand, OperandKind,
    Operation, Phase, ReadIr, Scalar, Structure, TypeId, ValueId, float_from_bits, sign_extend,
};

pub fn print(ir: &ReadIr) -> String {
    print_with_state(ir, &MachineState::default())
}

/// For machine code, which needs its state to read back.
pub fn print_with_state(ir: &ReadIr, machine: &MachineState) -> String {
    let mut printer = Printer::new(ir, machine);
    printer.header();
    printer.globals();
    for function in ir.function_ids().filter(|&function| ir.has_body(function)) {
        printer.function(function);
    }
    printer.text
}

/// One instruction, as [`print`] shows it.
pub fn print_inst(ir: &ReadIr, inst: InstId) -> String {
    Printer::new(ir, &MachineState::default()).line(|printer| printer.inst(inst))
}

/// A block's first line, as [`print`] shows it.
pub fn print_label(ir: &ReadIr, block: BlockId) -> String {
    Printer::new(ir, &MachineState::default()).line(|printer| printer.label(block))
}

const UNNUMBERED: u32 = u32::MAX;
/// The column at which a target's comments start.
const COMMENTS: usize = 80;

/// Machine code names none.
fn globals(ir: &ReadIr) -> impl Iterator<Item = InstId> {
    let block = ir.shader.globals.get().filter(|_| ir.shader.phase != Phase::Machine);
    block.into_iter().flat_map(|block| ir.insts(block))
}

/// The number of each entity that the text shows.
struct Names {
    values: Vec<u32>,
    value_count: u32,
    /// Values that no instruction in a block defines, and whose type is yet to be shown.
    needs_type: Vec<bool>,
    blocks: Vec<u32>,
    functions: Vec<u32>,
    /// Constant composites that are declared and not written in place, inner ones first.
    composites: Vec<InstId>,
    used_types: Vec<bool>,
}

impl Names {
    fn new(ir: &ReadIr) -> Self {
        let mut names = Self {
            values: vec![UNNUMBERED; ir.count(Kind::Value)],
            value_count: 0,
            needs_type: vec![false; ir.count(Kind::Value)],
            blocks: vec![UNNUMBERED; ir.count(Kind::Block)],
            functions: vec![UNNUMBERED; ir.count(Kind::Function)],
            composites: Vec::new(),
            used_types: vec![false; ir.types.interned_count()],
        };
        let mut code: Vec<_> = globals(ir).collect();
        for (number, function) in (0..).zip(ir.function_ids().filter(|&function| ir.has_body(function))) {
            names.functions[function.index()] = number;
            names.use_type(ir.functions[function].return_type);
            for (number, block) in (0..).zip(ir.blocks_of(function)) {
                names.blocks[block.index()] = number;
                code.extend(ir.insts(block));
            }
        }
        names.find_composites(ir, &code);
        code.splice(0..0, names.composites.iter().copied());
        code.into_iter().for_each(|inst| names.number_values(ir, inst));
        names
    }

    fn find_composites(&mut self, ir: &ReadIr, code: &[InstId]) {
        let mut found = vec![false; ir.count(Kind::Inst)];
        let mut pending = code.to_vec();
        while let Some(inst) = pending.pop() {
            for value in ir.operands(inst).iter().filter_map(|operand| operand.as_value()) {
                let composite = ir.produced_by(value, Op::Composite).filter(|_| !is_inline(ir, value));
                pending.extend(composite.filter(|inst| !std::mem::replace(&mut found[inst.index()], true)));
            }
        }
        // A composite is younger than its parts.
        self.composites = (0..found.len() as u32).map(InstId).filter(|inst| found[inst.index()]).collect();
    }

    fn number_values(&mut self, ir: &ReadIr, inst: InstId) {
        ir.result(inst).get().into_iter().for_each(|result| self.number(ir, result));
        for &operand in ir.operands(inst) {
            if operand.kind == OperandKind::Type {
                self.use_type(TypeId(operand.payload));
            }
            let Some(value) = operand.as_value() else { continue };
            let is_defined = |producer| ir.block_of(producer).is_some() || ir.op(producer) == Op::Composite;
            if is_inline(ir, value) {
                self.use_type(ir.ty(value));
            } else if !ir.producer(value).is_some_and(is_defined) {
                self.needs_type[value.index()] = true;
                self.number(ir, value);
            }
        }
    }

    fn number(&mut self, ir: &ReadIr, value: ValueId) {
        if self.values[value.index()] == UNNUMBERED {
            self.values[value.index()] = self.value_count;
            self.value_count += 1;
            self.use_type(ir.ty(value));
        }
    }

    fn use_type(&mut self, ty: TypeId) {
        if let Some(used) = ty.interned_index().and_then(|index| self.used_types.get_mut(index)) {
            *used = true;
        }
    }

    fn value(&self, value: ValueId) -> u32 {
        self.values.get(value.index()).copied().unwrap_or(UNNUMBERED)
    }
}

/// Whether a value is spelled out at each use.
fn is_inline(ir: &ReadIr, value: ValueId) -> bool {
    match ir.definition[value] {
        Definition::Constant(_) => true,
        Definition::Undef => !ir.ty(value).is_registers(),
        Definition::Inst(inst) => ir.op(inst) == Op::Composite && ir.ty(value).is_vector(),
    }
}

struct Printer<'p, 'a> {
    ir: &'p ReadIr<'a>,
    names: Names,
    types: Spellings,
    machine: &'p MachineState,
    text: String,
}

/// Writing to a string cannot fail.
macro_rules! put {
    ($printer:ident, $($format:tt)*) => { _ = write!($printer.text, $($format)*) };
}

impl<'p, 'a> Printer<'p, 'a> {
    fn new(ir: &'p ReadIr<'a>, machine: &'p MachineState) -> Self {
        let mut names = Names::new(ir);
        let used_types = std::mem::take(&mut names.used_types);
        let types = Spellings::new(ir.types, used_types, |value| names.value(value));
        Self { ir, names, types, machine, text: String::new() }
    }

    fn line(mut self, write: impl FnOnce(&mut Self)) -> String {
        write(&mut self);
        self.text.trim_end().into()
    }

    fn is_machine(&self) -> bool {
        self.ir.shader.phase == Phase::Machine
    }

    fn header(&mut self) {
        let shader = *self.ir.shader;
        put!(self, "{MAGIC} {FORMAT_VERSION} {}\n", shader.stage);
        match shader.phase {
            Phase::Vector => {}
            Phase::Scalar => put!(self, "phase scalar\n"),
            Phase::Machine => put!(self, "phase machine\n"),
        }
        self.text.extend(shader.is_linearized.then_some("linearized\n"));
        if shader.version != DEFAULT_SPIRV_VERSION {
            put!(self, "spirv {}.{}\n", shader.version >> 16 & 0xff, shader.version >> 8 & 0xff);
        }
        let [x, y, z] = shader.workgroup_size;
        if shader.workgroup_size.iter().any(|&extent| extent > 1) {
            put!(self, "workgroup {x} {y} {z}\n");
        }
        for (bits, mode) in [16, 32, 64].into_iter().zip(shader.float_modes) {
            match mode.denormals {
                Denormals::Unspecified => {}
                Denormals::Preserve => put!(self, "float {bits} preserve_denormals\n"),
                Denormals::Flush => put!(self, "float {bits} flush_denormals\n"),
            }
            self.text.extend(mode.round_to_zero.then(|| format!("float {bits} round_to_zero\n")));
        }
        self.text.extend(shader.pixel_center_integer.then_some("pixel_center_integer\n"));
        self.text.extend(shader.early_fragment_tests.then_some("early_fragment_tests\n"));
        for (_, name) in Modes::NAMES.into_iter().filter(|&(mode, _)| shader.modes.contains(mode)) {
            put!(self, "{name}\n");
        }
        self.text.extend(self.is_machine().then(|| self.machine.header(self.ir)));
    }

    fn globals(&mut self) {
        let ir = self.ir;
        put!(self, "{}", self.types.declarations);
        for inst in std::mem::take(&mut self.names.composites).into_iter().chain(globals(ir)) {
            self.inst(inst);
            put!(self, "\n");
        }
    }

    fn function(&mut self, id: FunctionId) {
        let ir = self.ir;
        let function = ir.functions[id];
        put!(self, "\nfunction ");
        self.operand(id.into());
        if function.return_type != TypeId::VOID {
            put!(self, ": {}", self.types.of(function.return_type));
        }
        self.text.extend((function.is_entry_point && id != ir.shader.entry).then_some(" !entry_point"));
        self.text.extend((function.control != 0).then(|| format!(" !control({})", function.control)));
        put!(self, " {{\n");
        for block in ir.blocks_of(id) {
            self.label(block);
            for inst in ir.insts(block) {
                let comments = self.text.len() + COMMENTS;
                put!(self, "  ");
                self.inst(inst);
                if let Some(comment) = self.is_machine().then(|| (ir.target.explain)(ir, inst)).flatten() {
                    let gap = comments.saturating_sub(self.text.len());
                    put!(self, "{:gap$} // {comment}", "");
                }
                put!(self, "\n");
            }
        }
        put!(self, "}}\n");
    }

    fn label(&mut self, block: BlockId) {
        let ir = self.ir;
        // Of machine code's constructs only the loops still matter.
        let structure = Some(ir.structure[block]).filter(|own| own.is_loop() || !self.is_machine());
        let Structure { merge, continue_target, control, control_parameters } = structure.unwrap_or_default();
        let waits_from = self.machine.waits_from.get(block.index()).copied().unwrap_or_default();
        self.operand(block.into());
        put!(self, ":");
        for (name, mut target) in
            [("merge", merge), ("continue", continue_target), ("waits_from", waits_from)]
        {
            // Selection may drop a block that nothing reaches. The next one stands for it.
            while self.is_machine() && target.is_some() && ir.blocks[target].function.is_none() {
                target = ir.blocks[target].next;
            }
            if target.is_some() {
                put!(self, " !{name}(");
                self.operand(target.into());
                put!(self, ")");
            }
        }
        if control != 0 {
            put!(self, " !control({control}");
            for parameter in &self.ir.operand_rows.rows[control_parameters.range()] {
                put!(self, ", {}", parameter.payload);
            }
            put!(self, ")");
        }
        put!(self, "\n");
    }

    fn inst(&mut self, inst: InstId) {
        let ir = self.ir;
        if let Some(result) = ir.result(inst).get() {
            self.value_name(result);
            put!(self, ": {} = ", self.types.of(ir.ty(result)));
        }
        put!(self, "{}", ir.info(ir.op(inst)).name);
        for (position, &operand) in ir.operands(inst).iter().enumerate() {
            self.text.push_str(if position == 0 { " " } else { ", " });
            self.operand(operand);
        }
        self.attributes(ir.operation[inst]);
    }

    fn attributes(&mut self, Operation { op, factor, flags, immediate }: Operation) {
        if op == Op::Variable {
            put!(self, "{}", decorations(self.ir.types.decorations(immediate)));
        } else if self.is_machine() && immediate > 0xff {
            put!(self, " !{}({immediate:#x})", immediate_name(op));
        } else if immediate != 0 || matches!(op, Op::Spill | Op::Reload) {
            put!(self, " !{}({immediate})", immediate_name(op));
        }
        self.text.extend((factor != 0).then(|| format!(" !factor({factor})")));
        // On a variable, these words would read as decorations.
        let hidden = if op == Op::Variable { Flags::VOLATILE | Flags::COHERENT } else { Flags::empty() };
        put!(self, "{}", flag_attributes(flags - Flags::PERMISSIONS - hidden));
        let permissions = flags & Flags::PERMISSIONS;
        if permissions == default_permissions(op) {
            return;
        }
        match PERMISSION_SETS.iter().find(|set| set.1 == permissions) {
            Some((name, _)) => put!(self, " !{name}"),
            None => put!(self, " !strict{}", flag_attributes(permissions)),
        }
    }

    fn operand(&mut self, operand: Operand) {
        for (word, _) in MODIFIER_WORDS.iter().filter(|word| operand.modifiers.contains(word.1)) {
            put!(self, "{word} ");
        }
        let numbered = |numbers: &[u32]| numbers.get(operand.payload as usize).copied().unwrap_or(UNNUMBERED);
        match operand.kind {
            OperandKind::Value => self.value(operand.value()),
            OperandKind::Literal if operand.payload > 0xffff => put!(self, "{:#x}", operand.payload),
            OperandKind::Literal => put!(self, "{}", operand.payload),
            OperandKind::Block => put!(self, "b{}", numbered(&self.names.blocks)),
            OperandKind::Function if operand.function() == self.ir.shader.entry => {
                put!(self, "@{ENTRY_NAME}")
            }
            OperandKind::Function => put!(self, "@{}", numbered(&self.names.functions)),
            OperandKind::Type => put!(self, "type {}", self.types.of(TypeId(operand.payload))),
            OperandKind::Register => put!(self, "^{}", operand.payload),
        }
        let machine_value = operand.as_value().filter(|_| self.is_machine());
        let whole = machine_value.map_or(0, |value| self.ir.ty(value).register_count());
        if (operand.offset, operand.width.into()) != (0, whole) {
            put!(self, "[{}+{}]", operand.offset, operand.width);
        }
    }

    fn value_name(&mut self, value: ValueId) {
        put!(self, "%{}", self.names.value(value));
        if let Some(register) = self.machine.register(value) {
            put!(self, "{{{register}}}");
        }
    }

    fn value(&mut self, value: ValueId) {
        let ir = self.ir;
        let ty = ir.ty(value);
        if !is_inline(ir, value) {
            self.value_name(value);
            if std::mem::take(&mut self.names.needs_type[value.index()]) {
                let declared =
                    if self.is_machine() { self.machine.declaration(ir, value) } else { self.types.of(ty) };
                put!(self, ":{declared}");
            }
            return;
        }
        let content = constant_content(ir, value);
        let is_number = ir.as_constant(value).is_some();
        match ty {
            TypeId::BOOL if is_number => put!(self, "{content}"),
            TypeId::U32 if is_number => put!(self, "{content}u"),
            TypeId::I32 if is_number => put!(self, "{content}i"),
            TypeId::F32 if is_number && content.contains('.') => put!(self, "{content}"),
            _ => put!(self, "{}({content})", self.types.of(ty)),
        }
    }
}

/// What stands in the parentheses behind an inline value's type.
fn constant_content(ir: &ReadIr, value: ValueId) -> String {
    match ir.definition[value] {
        Definition::Undef => "undef".into(),
        Definition::Constant(bits) => scalar_content(ir.ty(value), bits),
        Definition::Inst(inst) => {
            let part = |part: &Operand| match ir.definition[part.value()] {
                Definition::Constant(bits) => scalar_content(ir.ty(part.value()), bits),
                _ => "undef".into(),
            };
            ir.operands(inst).iter().map(part).collect::<Vec<_>>().join(", ")
        }
    }
}

fn scalar_content(ty: TypeId, bits: u64) -> String {
    match ty.kind() {
        _ if !ty.is_scalar() => "null".into(),
        Scalar::Bool => (bits != 0).to_string(),
        Scalar::Signed => sign_extend(bits, ty.bits()).to_string(),
        Scalar::Float => match float_from_bits(bits, ty.bits()) {
            number if number.is_nan() => format!("{bits:#x}"),
            number if ty.bits() == 64 => format!("{number:?}"),
            number => format!("{:?}", number as f32),
        },
        _ if bits > 0xffff => format!("{bits:#x}"),
        _ => bits.to_string(),
    }
}
