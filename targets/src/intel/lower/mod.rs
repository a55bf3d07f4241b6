//! From machine IR, which is the same for every SIMD width, to the hardware's instructions at the chosen one.

mod indirect;
mod lanes;
mod messages;
mod spills;

use shoal_components::job::Emit;
use shoal_components::{
    BlockId, Column, ColumnRef, EditIr, InstId, Kind, Modifiers, Op, Operand, OperandKind, Origin, Placement,
    ReadIr, ValueId,
};

use super::abi::REGISTER_BYTES;
use super::isa::{Argument, Element, File, Format, INSTRUCTION_BYTES, Instruction, Opcode};
use super::layout::Layout;
use super::machine;
use super::machine::{Access, Form, Kernel, LANE_QWORDS, Machine, Pseudo, WAVE, fixed};

/// An operand across all the lanes of the thread.
#[derive(Clone, Copy, Default)]
struct Spread {
    /// For the first lanes.
    argument: Argument,
    /// The bytes from one lane to the next.
    pitch: u32,
}

impl Spread {
    #[inline]
    fn lanes(address: u32, element: Element, pitch: u32) -> Self {
        Self { argument: Argument::strided(address, element, pitch), pitch }
    }

    /// The same for every lane.
    #[inline]
    fn single(argument: Argument) -> Self {
        Self { argument, pitch: 0 }
    }

    #[inline]
    fn at(self, first_lane: u32) -> Argument {
        Argument { address: self.argument.address + first_lane * self.pitch, ..self.argument }
    }
}

#[inline]
fn general(address: u32, element: Element) -> Argument {
    Argument::scalar(File::General, address, element)
}

#[inline]
fn dword(bits: u32) -> Argument {
    Argument::immediate(bits, Element::Ud)
}

#[inline]
fn word(bits: u32) -> Argument {
    Argument::immediate(bits, Element::Uw)
}

/// An instruction for the first lanes, whatever the execution mask holds.
#[inline]
fn unmasked(opcode: Opcode, lanes: u32, destination: Argument, sources: &[Argument]) -> Instruction {
    Instruction { no_mask: true, ..masked(opcode, (0, lanes), destination, sources) }
}

/// The first lane of a group, and how many it has.
type Group = (u32, u32);

#[inline]
fn masked(
    opcode: Opcode,
    (first_lane, lanes): Group,
    destination: Argument,
    sources: &[Argument],
) -> Instruction {
    let mut instruction = Instruction {
        opcode,
        lanes: lanes as u8,
        first_lane: first_lane as u8,
        destination,
        ..Instruction::default()
    };
    instruction.sources[..sources.len()].copy_from_slice(sources);
    instruction
}

struct Lowering<'s, 'a> {
    ir: &'s ReadIr<'a>,
    placements: ColumnRef<'s, ValueId, Placement>,
    layout: Layout,
    code: Vec<Instruction>,
    /// Each with its place in the code, and its targets for JIP and UIP. `NONE` is the next instruction.
    branches: Vec<(usize, [BlockId; 2])>,
    /// The end of the registers that were named.
    registers: &'s mut u32,
}

/// A whole shader.
pub struct Lowered<'b> {
    pub code: Vec<Instruction>,
    /// Where each block's code starts and ends.
    pub blocks: Column<'b, BlockId, [usize; 2]>,
    /// Of each instruction, unless the code is for an object.
    pub origins: Vec<Origin>,
    /// How many of the instructions jump.
    pub jumps: usize,
}

pub fn lower_shader<'b>(
    ir: &ReadIr,
    placements: ColumnRef<ValueId, Placement>,
    kernel: &mut Kernel,
    bump: &'b bumpalo::Bump,
) -> Lowered<'b> {
    let (mut lowering, mut blocks) = (Lowering::new(ir, placements, kernel), ir.table(bump, [0; 2]));
    let mut origins = Vec::new();
    lowering.code.reserve(ir.count(Kind::Inst) / 2);
    for block in ir.blocks_of(ir.shader.entry) {
        let start = lowering.code.len();
        for inst in ir.insts(block) {
            lowering.expand(inst);
            if ir.options.emit != Emit::Object {
                origins.resize(lowering.code.len(), ir.origin[inst]);
            }
        }
        blocks[block] = [start, lowering.code.len()];
    }
    let Lowering { mut code, branches, .. } = lowering;
    for &(place, targets) in &branches {
        code[place].jumps =
            targets.map(|target| distance(place, target.get().map_or(place + 1, |block| blocks[block][0])));
    }
    let jumps = branches.iter().filter(|branch| code[branch.0].opcode != Opcode::Join).count();
    Lowered { code, blocks, origins, jumps }
}

/// Emits at the cursor the instructions that `lower` makes.
fn lower_in_place(
    ir: &mut EditIr,
    placements: ColumnRef<ValueId, Placement>,
    kernel: &mut Kernel,
    lower: impl FnOnce(&mut Lowering),
) {
    let reading = ir.reading();
    let mut lowering = Lowering::new(&reading, placements, kernel);
    lower(&mut lowering);
    let code = lowering.code;
    code.iter().for_each(|instruction| machine::place(ir, instruction));
}

/// In bytes, between two places in the code.
fn distance(from: usize, to: usize) -> i32 {
    (to as i32 - from as i32) * INSTRUCTION_BYTES as i32
}

impl<'s, 'a> Lowering<'s, 'a> {
    fn new(
        ir: &'s ReadIr<'a>,
        placements: ColumnRef<'s, ValueId, Placement>,
        kernel: &'s mut Kernel,
    ) -> Self {
        let (layout, registers) = (kernel.layout, &mut kernel.interface.registers);
        Self { ir, placements, layout, code: Vec::new(), branches: Vec::new(), registers }
    }

    #[inline]
    fn expand(&mut self, inst: InstId) {
        let (operation, operands) = (self.ir.operation[inst], self.ir.operands(inst));
        let Some(machine) = Machine::of(operation.op) else {
            if operation.op == Op::Move {
                self.copy(operands[0], operands[1]);
            }
            return;
        };
        if machine == Machine::Pseudo(Pseudo::Placed) {
            return self.push(machine::placed(operation.immediate, operands));
        }
        let form = Form::of(operation);
        match machine {
            Machine::Native(opcode) if opcode.row().format == Format::Branch => {
                self.branch(opcode, form, operands)
            }
            Machine::Native(opcode) => self.native(opcode, form, operands),
            Machine::Pseudo(Pseudo::LaneIndex) => self.lane_index(operands[0]),
            Machine::Pseudo(Pseudo::Shuffle) => self.shuffle(form, operands),
            Machine::Pseudo(Pseudo::Scan) => self.scan(form, operands),
            Machine::Pseudo(Pseudo::Message) => self.message(form, operands),
            Machine::Pseudo(Pseudo::Barrier) => self.barrier(),
            Machine::Pseudo(Pseudo::Fence) => self.fence(),
            Machine::Pseudo(_) => self.end_thread(),
        }
    }

    #[inline]
    fn push(&mut self, instruction: Instruction) {
        self.code.push(instruction);
    }

    /// The first byte of the staging registers, of which this many are about to be used.
    #[inline]
    fn stage(&mut self, registers: u32) -> u32 {
        *self.registers = (*self.registers).max(self.layout.staging / REGISTER_BYTES + registers);
        self.layout.staging
    }

    /// The thread's lanes, in groups of at most `lanes`.
    #[inline]
    fn groups(&self, lanes: u32) -> impl DoubleEndedIterator<Item = Group> + use<> {
        let lanes = lanes.min(self.layout.width);
        (0..self.layout.width >> lanes.trailing_zeros()).map(move |group| (group * lanes, lanes))
    }

    /// The bytes of one lane register.
    #[inline]
    fn unit(&self) -> u32 {
        4 * self.layout.width
    }

    #[inline]
    fn spread(&self, operand: Operand, Access { element, byte }: Access) -> Spread {
        let mut spread = match operand.kind {
            OperandKind::Value => {
                let register =
                    u32::from(self.placements[operand.value()].register) + u32::from(operand.offset);
                let lanes = |pitch| {
                    Spread::lanes(
                        self.layout.lanes + register * self.unit() + u32::from(byte),
                        element,
                        pitch,
                    )
                };
                match self.ir.ty(operand.value()).register_class() {
                    WAVE => Spread::single(general(REGISTER_BYTES + 4 * register + u32::from(byte), element)),
                    LANE_QWORDS => lanes(8),
                    _ => lanes(4),
                }
            }
            OperandKind::Register => Spread::single(self.fixed(operand.payload, element, byte.into())),
            _ => Spread::single(Argument::immediate(operand.payload, element)),
        };
        spread.argument.negate = operand.modifiers.intersects(Modifiers::NEGATE | Modifiers::NOT);
        spread.argument.absolute = operand.modifiers.contains(Modifiers::ABSOLUTE);
        spread
    }

    /// An operand's first register, as whole dwords or qwords.
    #[inline]
    fn whole(&self, operand: Operand) -> Spread {
        let is_wide =
            operand.as_value().is_some_and(|value| self.ir.ty(value).register_class() == LANE_QWORDS);
        self.spread(operand, Access { element: if is_wide { Element::Uq } else { Element::Ud }, byte: 0 })
    }

    fn fixed(&self, number: u32, element: Element, byte: u32) -> Argument {
        let bits = match number {
            fixed::WIDTH => self.layout.width,
            fixed::LANE_MASK => u32::MAX >> (32 - self.layout.width),
            fixed::THREAD_COUNT => self.layout.threads,
            fixed::SPILL_BYTES => self.layout.spill_end * REGISTER_BYTES,
            fixed::ARCHITECTURE.. => {
                return Argument::scalar(File::Architecture, number - fixed::ARCHITECTURE, element);
            }
            _ => return general(number + byte, element),
        };
        Argument::immediate(bits, element)
    }

    #[inline]
    fn native(&mut self, opcode: Opcode, form: Form, operands: &[Operand]) {
        let mut spreads = [Spread::default(); 4];
        for ((spread, &operand), access) in spreads.iter_mut().zip(operands).zip(form.accesses) {
            *spread = self.spread(operand, access);
        }
        let Form { saturate, condition, predicate, is_scalar: no_mask, .. } = form;
        self.across(
            Instruction { opcode, saturate, condition, predicate, no_mask, ..Instruction::default() },
            &spreads,
        );
    }

    /// Repeats an instruction for as many groups of lanes as its destination and sources call for.
    #[inline]
    fn across(&mut self, mut instruction: Instruction, spreads: &[Spread; 4]) {
        let is_wide = spreads.iter().any(|spread| spread.pitch == 8 || spread.argument.element.bytes() == 8);
        let is_mixed =
            (spreads[0].argument.element, spreads[1].argument.element) == (Element::F, Element::Hf);
        for (first_lane, lanes) in self.groups(if instruction.no_mask {
            32
        } else if is_wide || is_mixed {
            8
        } else {
            16
        }) {
            (instruction.first_lane, instruction.lanes) =
                (first_lane as u8, if instruction.no_mask { 1 } else { lanes as u8 });
            instruction.destination = spreads[0].at(first_lane);
            instruction.sources = [1, 2, 3].map(|position| spreads[position].at(first_lane));
            self.push(instruction);
        }
    }

    /// A `mov` under the execution mask, or of one element if the destination is a scalar.
    fn mov(&mut self, destination: Spread, source: Spread) {
        let instruction = Instruction { no_mask: destination.pitch == 0, ..Instruction::default() };
        self.across(instruction, &[destination, source, Spread::default(), Spread::default()]);
    }

    #[inline]
    fn copy(&mut self, destination: Operand, source: Operand) {
        let (to, from) = (self.whole(destination), self.whole(source));
        if to.argument == from.argument {
            return;
        }
        let step = if to.pitch == 8 { 2 } else { 1 };
        let mut parts = (0..u32::from(destination.width) / step).map(|part| part * step);
        // The ranges may overlap, so the copy starts at the end that is overwritten last.
        let descends = to.argument.address > from.argument.address;
        while let Some(offset) = if descends { parts.next_back() } else { parts.next() } {
            let to = self.whole(destination.part(offset, step));
            let from = if source.is_value() { self.whole(source.part(offset, step)) } else { from };
            if to.pitch == 8 && from.pitch == 8 {
                self.copy_qwords(to, from, descends)
            } else {
                self.mov(to, from)
            }
        }
    }

    fn copy_qwords(&mut self, to: Spread, mut from: Spread, descends: bool) {
        if to.argument.address.abs_diff(from.argument.address) == REGISTER_BYTES {
            let staged = Spread::lanes(self.stage(2), Element::Uq, 8);
            self.mov(staged, from);
            from = staged;
        }
        let mut groups = self.groups(8);
        while let Some(group) = if descends { groups.next_back() } else { groups.next() } {
            self.push(masked(Opcode::Mov, group, to.at(group.0), &[from.at(group.0)]));
        }
    }

    fn branch(&mut self, opcode: Opcode, form: Form, operands: &[Operand]) {
        let no_mask = opcode == Opcode::Jmpi;
        let lanes = if no_mask { 1 } else { self.layout.width as u8 };
        let instruction =
            Instruction { opcode, lanes, no_mask, predicate: form.predicate, ..Instruction::default() };
        let targets =
            [0, 1].map(|position| operands.get(position).map_or(BlockId::NONE, |target| target.block()));
        self.branches.push((self.code.len(), targets));
        self.push(instruction);
    }
}
