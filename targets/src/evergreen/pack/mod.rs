//! Turns allocated code into clauses and bundles, and links the control flow.

mod bundle;
mod clauses;

use std::ops::Range;

use arrayvec::ArrayVec;
use bumpalo::Bump;
use bumpalo::collections::Vec;
use shoal_components::{
    BlockId, Column, ColumnRef, Failure, Flags, InstId, Modifiers, Op, Operand, OperandKind, Origin,
    Placement, ReadIr, ValueId,
};

use self::bundle::{Input, Request, VEC_210};
pub use self::clauses::Clause;
use self::clauses::{Clauses, state};
use super::isa::opcodes::{Format, Opcode, clause, control, special};
use super::isa::{Alu, CHANNELS, Control, Export, ExportTarget, Fetch, select};
use super::machine::{Fixed, Kernel, Machine, Pseudo, scratch_read, scratch_write};

pub struct Packed<'b> {
    pub clauses: Vec<'b, Clause<'b>>,
    /// Each block's first clause, and the one behind its last.
    pub blocks: Column<'b, BlockId, [usize; 2]>,
}

pub fn pack<'b>(
    ir: &ReadIr,
    placements: ColumnRef<ValueId, Placement>,
    kernel: &Kernel,
    bump: &'b Bump,
) -> Result<Packed<'b>, Failure> {
    let (clauses, open) = (Clauses::new(bump), Vec::new_in(bump));
    let mut packer =
        Packer { ir, placements, kernel, clauses, open, origin: Origin::NONE, is_storing: false };
    let mut blocks = ir.table(bump, [0; 2]);
    let stores = kernel.interface.scratch_vectors > 0
        || kernel.exports.iter().any(|export| export.kind & Export::ACKNOWLEDGED != 0);
    let mut has_stored = false;
    for block in ir.blocks_of(ir.shader.entry) {
        let first = packer.clauses.list.len();
        // A wait in an earlier block may have been jumped over.
        packer.is_storing = has_stored || stores && ir.flow[block].loop_depth > 0;
        for inst in ir.insts(block) {
            packer.origin = ir.origin[inst];
            packer
                .add(inst)
                .ok_or_else(|| ir.locate(inst, Failure::internal("an instruction fits no bundle")))?;
            has_stored |= packer.is_storing;
        }
        packer.clauses.seal();
        blocks[block] = [first, packer.clauses.list.len()];
    }
    Ok(Packed { clauses: packer.clauses.list, blocks })
}

struct Packer<'s, 'a, 'b> {
    ir: &'s ReadIr<'a>,
    placements: ColumnRef<'s, ValueId, Placement>,
    kernel: &'s Kernel,
    clauses: Clauses<'b>,
    /// The control-flow instructions whose targets are yet to come.
    open: Vec<'b, (u8, usize)>,
    origin: Origin,
    /// A store may be unacknowledged.
    is_storing: bool,
}

impl Packer<'_, '_, '_> {
    #[inline]
    fn input(&self, operand: Operand) -> Input {
        match operand.kind {
            OperandKind::Value => Input::Fixed(Fixed::Channel(
                self.placements[operand.value()].register + u16::from(operand.offset),
            )),
            _ => Fixed::of(operand).map_or(Input::Literal(operand.payload), Input::Fixed),
        }
    }

    fn channels(&self, operand: Operand) -> Range<usize> {
        let Input::Fixed(Fixed::Channel(first)) = self.input(operand) else { return 0..0 };
        first.into()..usize::from(first) + usize::from(operand.width)
    }

    #[inline]
    fn request(&self, opcode: Opcode, operands: &[Operand]) -> Request {
        let (mut alu, mut inputs, mut reach) = (Alu::new(opcode.row()), [Input::Literal(0); 3], 1);
        let (destination, sources) = operands.split_at(operands.len() - usize::from(alu.row.sources));
        if let [destination] = *destination
            && let Input::Fixed(place @ (Fixed::Channel(number) | Fixed::Relative(number))) =
                self.input(destination)
        {
            (alu.register, alu.channel, alu.writes) = ((number / 4) as u8, (number % 4) as u8, true);
            (alu.is_relative, reach) = (place == Fixed::Relative(number), destination.width);
        }
        for (position, &operand) in sources.iter().enumerate() {
            alu.sources[position].negate = operand.modifiers.contains(Modifiers::NEGATE);
            alu.sources[position].absolute = operand.modifiers.contains(Modifiers::ABSOLUTE);
            (inputs[position], reach) = (self.input(operand), reach.max(operand.width));
        }
        Request { alu, inputs, reach, least_swizzle: 0, is_floating: false, origin: self.origin }
    }

    /// An instruction that takes a channel's slot, whether or not it writes.
    fn in_slot(&self, channel: u32, opcode: Opcode, operands: &[Operand]) -> (usize, Request) {
        let mut request = self.request(opcode, operands);
        request.alu.channel = channel as u8;
        (0, request)
    }

    fn add(&mut self, inst: InstId) -> Option<()> {
        let (op, operands, immediate) = (self.ir.op(inst), self.ir.operands(inst), self.ir.immediate(inst));
        match Machine::of(op) {
            Some(Machine::Alu(opcode)) if immediate == 0 => return self.alu(inst, opcode, operands),
            Some(Machine::Alu(_)) if immediate == 1 => return self.run_from(inst),
            Some(Machine::Pseudo(pseudo @ (Pseudo::Fetch | Pseudo::FetchWritten))) => {
                self.fetch(pseudo, &self.kernel.fetches[immediate as usize..], operands)
            }
            Some(Machine::Pseudo(pseudo @ (Pseudo::ReadSlot | Pseudo::WriteSlot))) => {
                let vector = (self.kernel.private_vectors + immediate / CHANNELS) as u16;
                let (channel, with_index) =
                    ((immediate % CHANNELS) as u8, [operands[0], Operand::literal(0)]);
                match pseudo {
                    Pseudo::ReadSlot => {
                        self.fetch(Pseudo::FetchWritten, &[scratch_read(vector, None, channel)], &with_index)
                    }
                    _ => self.export(scratch_write(vector, None, channel), operands),
                }
            }
            Some(Machine::Pseudo(Pseudo::Export)) => {
                self.export(self.kernel.exports[immediate as usize], operands)
            }
            Some(Machine::Pseudo(Pseudo::Flow)) => return self.flow(immediate as u8),
            Some(Machine::Pseudo(Pseudo::LaneIndex)) => {
                let all = Operand::literal(u32::MAX);
                let low = self.in_slot(0, Opcode::MBCNT_32LO_ACCUM_PREV_INT, &[operands[0], all]);
                return self.clauses.run(&[low, self.in_slot(1, Opcode::MBCNT_32HI_INT, &[all])], None);
            }
            Some(Machine::Pseudo(Pseudo::SetIndex)) => {
                let set =
                    self.request(if immediate == 1 { Opcode::SET_CF_IDX0 } else { Opcode::SET_CF_IDX1 }, &[]);
                let requests = [(0, self.request(Opcode::MOVA_INT, operands)), (1, set)];
                return self.clauses.run(&requests, Some(state::INDICES));
            }
            None if op == Op::Move => return self.copy(operands[0], operands[1]),
            _ => {}
        }
        Some(())
    }

    fn copy(&mut self, destination: Operand, source: Operand) -> Option<()> {
        let (to, from) = (self.channels(destination), self.channels(source));
        let count = if to == from { 0 } else { destination.width.into() };
        // Overlapping tuples move from the end that is overwritten first.
        (0..count).map(|step| if to.start > from.start { count - 1 - step } else { step }).try_for_each(
            |at| {
                let source = if source.is_value() { source.part(at, 1) } else { source };
                self.clauses.alu(&self.request(Opcode::MOV, &[destination.part(at, 1), source]), None)
            },
        )
    }

    fn run_from(&mut self, first: InstId) -> Option<()> {
        let ir = self.ir;
        let insts = std::iter::successors(Some(first), |&inst| ir.links[inst].next.get());
        let requests =
            insts.map_while(|inst| match (Machine::of(ir.op(inst))?, ir.immediate(inst) as usize) {
                (Machine::Alu(opcode), bundle) if bundle > 1 || inst == first => {
                    Some((bundle - 1, self.request(opcode, ir.operands(inst))))
                }
                _ => None,
            });
        self.clauses.run(&ArrayVec::<_, 6>::from_iter(requests), None)
    }

    #[inline]
    fn alu(&mut self, inst: InstId, opcode: Opcode, operands: &[Operand]) -> Option<()> {
        match opcode {
            Opcode::INTERP_XY | Opcode::INTERP_ZW | Opcode::CUBE => {
                return self.across_channels(opcode, operands);
            }
            Opcode::LDS_WRITE => {
                return self.clauses.alu(&self.request(opcode, operands), Some(state::SHARED_MEMORY));
            }
            _ if opcode.row().format == Format::Shared => {
                let pop = self.request(Opcode::MOV, &[operands[0], Fixed::special(special::LDS_OQ_A_POP, 0)]);
                let requests = [(0, self.request(opcode, &operands[1..])), (1, pop)];
                return self.clauses.run(&requests, Some(state::SHARED_MEMORY));
            }
            _ => {}
        }
        let mut request = self.request(opcode, operands);
        if request.alu.writes {
            let operation = self.ir.operation[inst];
            request.alu.clamp = operation.flags.contains(Flags::SATURATE);
            request.alu.scale = operation.factor.rem_euclid(4) as u8;
            return self.clauses.alu(&request, None);
        }
        if opcode == Opcode::GROUP_BARRIER {
            // It shares no bundle with an access to shared memory.
            self.clauses.seal();
        }
        request.is_floating = true;
        (request.alu.updates_mask, request.alu.updates_predicate) = (opcode.sets_mask(), opcode.sets_mask());
        let index = self.clauses.last(&request)?;
        if let Control::Alu { opcode: kind, .. } = &mut self.clauses.list[index].control
            && opcode.sets_mask()
        {
            *kind = clause::ALU_PUSH_BEFORE;
            let jump = self.clauses.flow(control::JUMP, self.origin);
            self.open.push((control::JUMP, jump));
            self.clauses.seal();
        }
        Some(())
    }

    /// An instruction that takes all four vector slots.
    fn across_channels(&mut self, opcode: Opcode, operands: &[Operand]) -> Option<()> {
        let (destination, vector) = (operands[0], operands[1]);
        let requests = [0, 1, 2, 3].map(|channel| {
            if opcode == Opcode::CUBE {
                let [first, second] =
                    [[2, 1], [2, 0], [0, 2], [1, 2]][channel as usize].map(|at| vector.part(at, 1));
                return self.in_slot(channel, opcode, &[destination.part(channel, 1), first, second]);
            }
            let all = [
                destination.part(channel % 2, 1),
                vector.part(1 - channel % 2, 1),
                operands[2].part(channel, 1),
            ];
            let is_masked = (channel < 2) != (opcode == Opcode::INTERP_XY);
            (
                0,
                Request {
                    least_swizzle: VEC_210,
                    ..self.in_slot(channel, opcode, &all[is_masked.into()..]).1
                },
            )
        });
        self.clauses.run(&requests, None)
    }

    fn await_stores(&mut self) {
        if std::mem::take(&mut self.is_storing) {
            self.clauses.await_stores(self.origin);
        }
    }

    /// An operand's register, and selects that count from its first channel.
    fn locate(&self, operand: Operand, selects: [u8; 4]) -> (u8, [u8; 4]) {
        let first = self.channels(operand).start;
        ((first / 4) as u8, selects.map(|own| if own < select::ZERO { own + first as u8 % 4 } else { own }))
    }

    fn fetch(&mut self, pseudo: Pseudo, templates: &[Fetch], operands: &[Operand]) {
        let (writes, mut reads) = (self.channels(operands[0]), ArrayVec::<usize, 16>::new());
        let mut fetches = ArrayVec::<Fetch, 3>::new();
        for (&(mut fetch), &source) in templates.iter().zip(&operands[1..]) {
            (fetch.source, fetch.source_selects) = self.locate(source, fetch.source_selects);
            fetch.destination = (writes.start / 4) as u8;
            fetch.destination_selects.rotate_right(writes.start % 4);
            reads.extend(self.channels(source));
            fetches.push(fetch);
        }
        reads.push(state::INDICES);
        if pseudo == Pseudo::FetchWritten {
            self.await_stores();
            reads.push(state::MEMORY);
        }
        self.clauses.fetch(&fetches, self.origin, &reads, writes);
    }

    fn export(&mut self, mut export: Export, operands: &[Operand]) {
        let register = |operand: &Operand| (self.channels(*operand).start as u32 / CHANNELS) as u8;
        (export.register, export.index_register) =
            (register(&operands[0]), operands.get(1).map_or(0, register));
        match &mut export.target {
            ExportTarget::Pixel { selects, .. } => *selects = self.locate(operands[0], *selects).1,
            ExportTarget::Rat { number, .. } => *number += self.kernel.interface.color_targets as u8,
            ExportTarget::Scratch { .. } => {}
        }
        self.is_storing |= export.kind & Export::ACKNOWLEDGED != 0;
        let reads = operands.iter().flat_map(|&operand| self.channels(operand)).chain([state::INDICES]);
        self.clauses.export(export, self.origin, &ArrayVec::<usize, 9>::from_iter(reads));
    }

    fn aim(&mut self, jump: usize, target: usize, popped: u8) {
        if let Control::Flow { address, pops, .. } = &mut self.clauses.list[jump].control {
            (*address, *pops) = (target as u32, popped);
        }
    }

    fn flow(&mut self, opcode: u8) -> Option<()> {
        let here = self.clauses.list.len();
        match (opcode, self.clauses.list.last_mut().map(|last| &mut last.control)) {
            (control::WAIT_ACK, _) => self.await_stores(),
            (control::POP, Some(Control::Alu { opcode: kind @ clause::ALU, .. })) => {
                *kind = clause::ALU_POP_AFTER;
                let (_, jump) = self.open.pop()?;
                self.aim(jump, here, 1);
            }
            _ => {
                self.clauses.flow(opcode, self.origin);
                self.link(opcode, here)?;
            }
        }
        self.clauses.seal();
        Some(())
    }

    fn link(&mut self, opcode: u8, here: usize) -> Option<()> {
        match opcode {
            control::ELSE => {
                let (_, jump) = std::mem::replace(self.open.last_mut()?, (opcode, here));
                self.aim(jump, here, 0);
            }
            control::POP => {
                let (_, jump) = self.open.pop()?;
                [jump, here].into_iter().for_each(|own| self.aim(own, here + 1, 1));
            }
            control::LOOP_START_DX10 => self.open.push((opcode, here)),
            control::LOOP_BREAK => {
                // It names the start of its loop, until all ends are known.
                let &(_, start) = self.open.iter().rfind(|own| own.0 == control::LOOP_START_DX10)?;
                self.aim(here, start, 0);
            }
            control::LOOP_END => {
                let (_, start) = self.open.pop()?;
                self.aim(start, here + 1, 0);
                self.aim(here, start + 1, 0);
            }
            _ => self.end_program(here),
        }
        Some(())
    }

    /// The last instruction is a `NOP`, which goes if an export can end the program in its place.
    fn end_program(&mut self, nop: usize) {
        for index in 0..nop {
            if let Control::Flow { opcode: control::LOOP_BREAK, address, .. } =
                self.clauses.list[index].control
            {
                let behind = self.clauses.list[address as usize].control.jump_target().unwrap_or(1);
                self.aim(index, behind as usize - 1, 0);
            }
        }
        match &mut self.clauses.list[..] {
            [.., Clause { control: Control::Export(export), .. }, _] => {
                export.ends_program = true;
                self.clauses.list.pop();
            }
            [.., Clause { control: Control::Flow { ends_program, .. }, .. }] => *ends_program = true,
            _ => {}
        }
    }
}
