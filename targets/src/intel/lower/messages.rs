//! Messages to the shared functions.
//!
//! A payload has each component for all of a message's lanes in turn. Where a thread sends a message
//! for each group of its lanes, a payload of several components is put together in the staging registers.

use shoal_components::Operand;

use super::{Group, Lowering, Spread, distance, dword, general, masked, unmasked};
use crate::intel::abi::REGISTER_BYTES;
use crate::intel::isa::{
    Argument, Condition, Element, Envelope, File, Instruction, Opcode, Predicate, architecture,
};
use crate::intel::machine::{Access, Form, NULL};
use crate::intel::message::{Family, Message, shared_function};
use crate::intel::{abi, message};

/// The bits of the thread header's third dword that name the workgroup's barrier.
const BARRIER_ID: u32 = 0x8f00_0000;
const LAST_REGISTER: u32 = (abi::REGISTERS - 1) * REGISTER_BYTES;

/// A payload or a response: its first byte, and its length in registers.
#[derive(Clone, Copy, Default)]
struct Block {
    address: u32,
    registers: u32,
}

/// One `Pseudo::Message`.
#[derive(Clone, Copy)]
struct Request {
    message: Message,
    response: Operand,
    addresses: Operand,
    data: Operand,
    descriptor_offset: Operand,
    header: Operand,
    is_scalar: bool,
}

impl Lowering<'_, '_> {
    pub(super) fn message(&mut self, form: Form, operands: &[Operand]) {
        let &[response, addresses, data, descriptor_offset, header, addend, family, descriptor] = operands
        else {
            unreachable!("a message has eight operands")
        };
        let message =
            Message { family: Family::ALL[family.payload as usize], descriptor: descriptor.payload };
        let request = Request {
            message,
            response,
            addresses,
            data,
            descriptor_offset,
            header,
            is_scalar: form.is_scalar,
        };
        if form.is_scalar {
            return self.scalar_message(request, form.accesses[1]);
        }
        let offset = self.whole(descriptor_offset);
        if addend != NULL {
            return self.add_float(request, offset.argument, addend);
        }
        if offset.pitch == 0 {
            return self.send_groups(request, offset.argument, 0);
        }
        self.send_for_each_descriptor(request, offset);
    }

    /// Each lane offers the sum for the value that it saw last, until that was right. The flag holds those that are left.
    fn add_float(&mut self, request: Request, descriptor_offset: Argument, addend: Operand) {
        let float = |operand| self.spread(operand, Access { element: Element::F, byte: 0 });
        let [seen, sum] = [0, 1].map(|half| request.data.part(half, 1));
        let addition = [float(sum), float(seen), float(addend), Spread::default()];
        let (seen, found, null) =
            (self.whole(seen), self.whole(request.response), Argument::null(Element::Ud));
        let left = Argument::scalar(File::Architecture, architecture::FLAG, Element::Ud);
        let compare = |condition, predicate| Instruction {
            opcode: Opcode::Cmp,
            condition,
            predicate,
            ..Instruction::default()
        };
        self.mov(seen, Spread::single(dword(0)));
        self.push(unmasked(Opcode::Mov, 1, left, &[dword(0)]));
        self.across(
            compare(Condition::Eq, Predicate::None),
            &[Spread::single(null), seen, seen, Spread::default()],
        );
        let start = self.code.len();
        self.across(Instruction { opcode: Opcode::Add, ..Instruction::default() }, &addition);
        self.send_groups(request, descriptor_offset, 1);
        self.across(
            compare(Condition::Ne, Predicate::Set),
            &[Spread::single(null), found, seen, Spread::default()],
        );
        self.mov(seen, found);
        self.repeat_unless_zero(start, left, true);
    }

    /// Jumps back to a place in the code. The test uses one of the flags.
    fn repeat_unless_zero(&mut self, start: usize, lanes: Argument, second_flag: bool) {
        let null = Argument::null(Element::Ud);
        self.push(Instruction {
            condition: Condition::Ne,
            second_flag,
            ..unmasked(Opcode::Cmp, 1, null, &[lanes, dword(0)])
        });
        let jumps = [distance(self.code.len(), start), 0];
        self.push(Instruction {
            predicate: Predicate::Set,
            second_flag,
            jumps,
            ..unmasked(Opcode::Jmpi, 1, null, &[])
        });
    }

    /// Lanes that name different descriptors take turns. The second flag holds those that are left.
    fn send_for_each_descriptor(&mut self, request: Request, offsets: Spread) {
        let chosen = general(self.stage(1), Element::Ud);
        let flags = [architecture::FLAG, architecture::SECOND_FLAG];
        let [turn, left] = flags.map(|flag| Argument::scalar(File::Architecture, flag, Element::Ud));
        let (null, unused) = (Spread::single(Argument::null(Element::Ud)), Spread::default());
        let compare = Instruction { opcode: Opcode::Cmp, condition: Condition::Eq, ..Instruction::default() };
        self.push(unmasked(Opcode::Mov, 1, left, &[dword(0)]));
        self.across(Instruction { second_flag: true, ..compare }, &[null, offsets, offsets, unused]);
        let start = self.code.len();
        self.push(unmasked(Opcode::Fbl, 1, chosen, &[left]));
        self.read_lane(chosen, offsets, Argument { element: Element::Uw, ..chosen });
        self.push(unmasked(Opcode::Mov, 1, turn, &[dword(0)]));
        self.across(compare, &[null, offsets, Spread::single(chosen), unused]);
        self.send_groups(request, chosen, 1);
        self.push(unmasked(Opcode::Mov, 1, chosen, &[turn]));
        self.push(unmasked(Opcode::Xor, 1, chosen, &[left, chosen]));
        self.push(unmasked(Opcode::Mov, 1, left, &[chosen]));
        self.repeat_unless_zero(start, chosen, false);
    }

    /// With `taken` staging registers, the lanes take turns, and the first flag holds this turn's.
    fn send_groups(&mut self, request: Request, descriptor_offset: Argument, taken: u32) {
        let predicate = if taken > 0 { Predicate::Set } else { Predicate::None };
        for group in self.groups(request.message.family.most_lanes()) {
            let mut staged = taken;
            let header = (request.header != NULL).then(|| self.header(request.header.payload, &mut staged));
            let data = self.payload(request.data, group, false, &mut staged);
            let in_place = self.block(request.addresses, group);
            let end = |block: Block| block.address + block.registers * REGISTER_BYTES;
            let overlaps = in_place.address < end(data) && data.address < end(in_place);
            let addresses = self.payload(request.addresses, group, overlaps, &mut staged);
            let mut response = self.block(request.response, group);
            let is_staged = self.is_scattered(request.response, group);
            if is_staged {
                response.address = self.stage(taken + response.registers) + taken * REGISTER_BYTES;
            }
            let payloads = header.map_or([addresses, data], |header| [header, addresses]);
            self.send(request, group, predicate, response, payloads, descriptor_offset);
            for component in (0..u32::from(request.response.width)).filter(|_| is_staged) {
                let to = self.whole(request.response.part(component, 1)).at(group.0);
                let from = Argument::strided(response.address + 4 * component * group.1, Element::Ud, 4);
                self.push(Instruction { predicate, ..masked(Opcode::Mov, group, to, &[from]) });
            }
        }
    }

    fn is_scattered(&self, operand: Operand, group: Group) -> bool {
        group.1 < self.layout.width && operand.width > 1 && self.whole(operand).pitch == 4
    }

    /// Where a group's share of an operand starts.
    fn block(&self, operand: Operand, group: Group) -> Block {
        Block {
            address: self.whole(operand).at(group.0).address,
            registers: u32::from(operand.width) * group.1 / 8,
        }
    }

    fn payload(&mut self, operand: Operand, group: Group, must_move: bool, staged: &mut u32) -> Block {
        let block = self.block(operand, group);
        if !must_move && !self.is_scattered(operand, group) {
            return block;
        }
        let address = self.stage(*staged + block.registers) + *staged * REGISTER_BYTES;
        *staged += block.registers;
        let Spread { argument: Argument { element, .. }, pitch } = self.whole(operand);
        for component in (0..u32::from(operand.width)).step_by(pitch as usize / 4) {
            let to = Argument::strided(address + 4 * component * group.1, element, pitch);
            self.push(masked(Opcode::Mov, group, to, &[self.whole(operand.part(component, 1)).at(group.0)]));
        }
        Block { address, ..block }
    }

    fn header(&mut self, third_dword: u32, staged: &mut u32) -> Block {
        let address = self.stage(*staged + 1) + *staged * REGISTER_BYTES;
        *staged += 1;
        self.copy_thread_header(address);
        self.push(unmasked(Opcode::Mov, 1, general(address + 8, Element::Ud), &[dword(third_dword)]));
        Block { address, registers: 1 }
    }

    fn copy_thread_header(&mut self, address: u32) {
        let [to, from] = [address, 0].map(|address| Argument::strided(address, Element::Ud, 4));
        self.push(unmasked(Opcode::Mov, 8, to, &[from]));
    }

    /// Eight lanes ask for the same, and the first one's answer is kept.
    fn scalar_message(&mut self, request: Request, access: Access) {
        let (bytes, components) = (access.element.bytes(), u32::from(request.response.width));
        let address = self.stage(components.max(bytes / 4));
        let asked = self.spread(request.addresses, access).argument;
        self.push(unmasked(Opcode::Mov, 8, Argument::strided(address, access.element, bytes), &[asked]));
        let (response, payload) =
            (Block { address, registers: components }, Block { address, registers: bytes / 4 });
        let descriptor_offset = self.whole(request.descriptor_offset).argument;
        self.send(request, (0, 8), Predicate::None, response, [payload, Block::default()], descriptor_offset);
        for component in 0..components {
            let answer = general(address + component * REGISTER_BYTES, Element::Ud);
            self.mov(self.whole(request.response.part(component, 1)), Spread::single(answer));
        }
    }

    fn send(
        &mut self,
        request: Request,
        group: Group,
        predicate: Predicate,
        response: Block,
        payloads: [Block; 2],
        descriptor_offset: Argument,
    ) {
        let header = if request.header == NULL { 0 } else { message::HAS_HEADER };
        let descriptor = request.message.for_lanes(group.1, group.0)
            | header
            | message::lengths(payloads[0].registers, response.registers);
        if !descriptor_offset.is_null() {
            let register = Argument::scalar(File::Architecture, architecture::ADDRESS, Element::Ud);
            self.push(unmasked(Opcode::Add, 1, register, &[descriptor_offset, dword(descriptor)]));
        }
        let envelope = Envelope {
            shared_function: request.message.family.shared_function(),
            extended_length: payloads[1].registers as u8,
            ends_thread: false,
            descriptor: descriptor_offset.is_null().then_some(descriptor),
        };
        let opcode = if payloads[1].registers > 0 { Opcode::Sends } else { Opcode::Send };
        let destination = if response.registers > 0 {
            general(response.address, Element::Ud)
        } else {
            Argument::null(Element::Ud)
        };
        let sources = payloads.map(|payload| general(payload.address, Element::Ud));
        self.push(Instruction {
            no_mask: request.is_scalar,
            predicate,
            envelope,
            ..masked(opcode, group, destination, &sources)
        });
    }

    /// A message of one register, for the whole thread.
    fn notify(&mut self, function: u8, descriptor: u32, payload: u32, response: Argument) {
        let envelope = Envelope {
            shared_function: function,
            extended_length: 0,
            ends_thread: function == shared_function::THREAD_SPAWNER,
            descriptor: Some(descriptor | message::lengths(1, u32::from(!response.is_null()))),
        };
        self.push(Instruction {
            envelope,
            ..unmasked(Opcode::Send, 8, response, &[general(payload, Element::Ud)])
        });
    }

    pub(super) fn barrier(&mut self) {
        if self.layout.threads == 1 {
            return;
        }
        let (payload, null) = (self.stage(1), Argument::null(Element::Ud));
        self.push(unmasked(Opcode::Mov, 8, Argument::strided(payload, Element::Ud, 4), &[dword(0)]));
        self.push(unmasked(
            Opcode::And,
            1,
            general(payload + 8, Element::Ud),
            &[general(8, Element::Ud), dword(BARRIER_ID)],
        ));
        self.notify(shared_function::GATEWAY, message::BARRIER, payload, null);
        self.push(unmasked(Opcode::WaitForGateway, 1, null, &[]));
    }

    pub(super) fn fence(&mut self) {
        let commit = general(self.stage(1), Element::Ud);
        self.notify(shared_function::DATA_CACHE_0, message::COMMITTED_FENCE, 0, commit);
        // Reading the response stalls the thread until it has come.
        self.push(unmasked(Opcode::Mov, 1, Argument::null(Element::Ud), &[commit]));
    }

    pub(super) fn end_thread(&mut self) {
        self.copy_thread_header(LAST_REGISTER);
        self.notify(
            shared_function::THREAD_SPAWNER,
            message::END_OF_THREAD,
            LAST_REGISTER,
            Argument::null(Element::Ud),
        );
    }
}
