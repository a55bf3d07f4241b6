//! `send` and the shared functions that answer it.

mod block;
mod data_port;
mod memory;
mod sampler;
mod texels;

use std::fmt::Display;

use shoal_systems::reference::environment::{Effects, Launch};

use super::control::bad_flow;
use super::instruction::{Descriptor, File, Instruction, REGISTER_BYTES, Send};
use super::thread::{Status, Thread};
use crate::emulation::bits::{Tracked, field, flag};
use crate::emulation::fault::{Cause, Checked, FaultKind};
use crate::emulation::storage::Storage;
use crate::intel::abi::{self, Interface};

/// What the thread header holds, in the bits where messages want them.
pub const BARRIER_ID: u32 = 0x8500_0000;
pub const SAMPLER_TABLE: u32 = 0x5a00;

const BARRIER_ID_MASK: u32 = 0x8f00_0000;
const BARRIER_COUNT_ENABLE: u32 = 1 << 15;
const FIRST_FINAL_REGISTER: usize = 112;

const SAMPLER: u32 = 2;
const GATEWAY: u32 = 3;
const THREAD_SPAWNER: u32 = 7;
const CONSTANT_CACHE: u32 = 9;
const DATA_CACHE_0: u32 = 10;
const DATA_CACHE_1: u32 = 12;

fn bad_message(detail: impl Display) -> Cause {
    FaultKind::BadMessage.because(detail)
}

fn unknown(what: &str, code: usize) -> Cause {
    bad_message(format_args!("{what} {code:#x} is unknown or not modelled"))
}

/// One message on its way. The payload is a copy, since the response may overwrite it.
struct Message<'a> {
    thread: &'a mut Thread,
    instruction: &'a Instruction,
    descriptor: u64,
    /// Both parts of a split send.
    payload: Storage,
    length: usize,
    destination: Option<usize>,
    channels: u64,
}

impl<'a> Message<'a> {
    /// Also gives the shared function.
    fn gather(thread: &'a mut Thread, instruction: &'a Instruction, send: Send) -> Checked<(Self, u32)> {
        let [descriptor, extended] = [send.descriptor, send.extended_descriptor].map(|source| match source {
            Descriptor::Immediate(bits) => Ok(bits.into()),
            Descriptor::Indirect(dword) => {
                let bits = thread.registers.read(File::Address.start() + 4 * dword, 4);
                bits.require(FaultKind::UndefinedAddress, "the descriptor")
            }
        });
        let (descriptor, extended) = (descriptor?, extended?);
        let span = |first: Option<usize>, length: u32, what: &str| match first {
            Some(first) => Ok(first..first + length as usize),
            None if length == 0 => Ok(0..0),
            None => Err(bad_message(format_args!("{what} is null, but its length is {length}"))),
        };
        let first = span(send.payloads[0], field(descriptor, 25, 4), "the payload")?;
        let second = span(send.payloads[1], field(extended, 6, 4), "the second payload")?;
        let response = span(send.destination, field(descriptor, 20, 5), "the response")?;
        if first.is_empty() || second.clone().any(|register| first.contains(&register)) {
            return Err(bad_message("the payload is empty, or its parts overlap"));
        }
        if response.contains(&127) && first.clone().any(|register| response.contains(&register)) {
            return Err(bad_message("a response that overlaps the payload cannot include r127"));
        }
        let registers = first.clone().chain(second.clone());
        if send.ends_thread
            && registers.clone().any(|register| !(FIRST_FINAL_REGISTER..128).contains(&register))
        {
            return Err(bad_message("the payload that ends a thread must lie in r112 to r127"));
        }
        for register in registers.clone().chain(response) {
            thread.locate(File::General, register * REGISTER_BYTES, REGISTER_BYTES)?;
        }
        let length = first.len() + second.len();
        let mut payload = Storage::new(length * REGISTER_BYTES);
        let offsets =
            registers.flat_map(|register| (0..4).map(move |qword| register * REGISTER_BYTES + 8 * qword));
        for (qword, offset) in offsets.enumerate() {
            payload.write(8 * qword, 8, thread.registers.read(offset, 8));
        }
        let (destination, channels) = (send.destination, thread.chosen(instruction)?);
        Ok((
            Self { thread, instruction, descriptor, payload, length, destination, channels },
            field(extended, 0, 4),
        ))
    }

    fn bits(&self, first: u32, width: u32) -> usize {
        field(self.descriptor, first, width) as usize
    }

    fn bit(&self, position: u32) -> bool {
        flag(self.descriptor, position)
    }

    fn has_header(&self) -> bool {
        self.bit(19)
    }

    fn response_length(&self) -> usize {
        self.bits(20, 5)
    }

    /// The registers of the payload that follow the header.
    fn body_length(&self) -> usize {
        self.length - usize::from(self.has_header())
    }

    /// The bits of `mask` in a dword of the first register.
    fn header(&self, dword: usize, mask: u32) -> Checked<u32> {
        let bits = self.payload.read(4 * dword, 4).map(|bits| bits & u64::from(mask));
        Ok(bits.require(FaultKind::UndefinedAddress, "the header")? as u32)
    }

    fn require_header(&self) -> Checked {
        if self.has_header() { Ok(()) } else { Err(bad_message("it needs a header")) }
    }

    /// So many bytes after the header.
    fn body(&self, offset: usize, size: usize) -> Tracked {
        self.payload.read(usize::from(self.has_header()) * REGISTER_BYTES + offset, size)
    }

    fn respond(&mut self, offset: usize, size: usize, data: Tracked) {
        if let Some(register) = self.destination.filter(|_| offset < self.response_length() * REGISTER_BYTES)
        {
            self.thread.registers.write(register * REGISTER_BYTES + offset, size, data);
        }
    }

    fn expect_lengths(&self, body: usize, response: usize) -> Checked {
        let (length, found) = (body + usize::from(self.has_header()), self.response_length());
        if (self.length, found) != (length, response) {
            let sent = self.length;
            return Err(bad_message(format_args!(
                "it sends {sent} and receives {found} registers, where {length} and {response} are right"
            )));
        }
        Ok(())
    }

    fn expect_width(&self, width: usize) -> Checked {
        let size = self.instruction.size;
        if size > width {
            Err(bad_message(format_args!("a SIMD{width} message has {size} channels")))
        } else {
            Ok(())
        }
    }
}

pub struct SharedFunctions<'a> {
    interface: &'a Interface,
    launch: &'a Launch,
    push_constants: Vec<u8>,
    pub shared_memory: Storage,
    pub effects: Effects,
}

impl<'a> SharedFunctions<'a> {
    pub fn new(interface: &'a Interface, launch: &'a Launch) -> Self {
        let mut push_constants = launch.push_constants.clone();
        push_constants.resize(abi::PUSH_CONSTANT_BYTES as usize, 0);
        Self {
            interface,
            launch,
            push_constants,
            shared_memory: Storage::default(),
            effects: Effects::before(launch),
        }
    }

    pub fn send(&mut self, thread: &mut Thread, instruction: &Instruction, send: Send) -> Checked {
        let (mut message, function) = Message::gather(thread, instruction, send)?;
        if send.ends_thread != (function == THREAD_SPAWNER) {
            return Err(bad_message(
                "a compute thread ends with a message to the thread spawner, and only so",
            ));
        }
        match function {
            SAMPLER => self.sampler(&mut message),
            GATEWAY => self.signal_barrier(&mut message),
            THREAD_SPAWNER => end_thread(&mut message),
            CONSTANT_CACHE => self.constant_cache(&mut message),
            DATA_CACHE_0 => self.data_cache_0(&mut message),
            DATA_CACHE_1 => self.data_cache_1(&mut message),
            _ => Err(unknown("shared function", function as usize)),
        }
    }

    fn signal_barrier(&self, message: &mut Message) -> Checked {
        if message.bits(0, 3) != 4 {
            return Err(unknown("gateway message", message.bits(0, 3)));
        }
        message.expect_lengths(usize::from(!message.has_header()), 0)?;
        if !self.interface.uses_barrier {
            return Err(bad_message("the interface declares no barrier"));
        }
        if message.header(2, BARRIER_ID_MASK | BARRIER_COUNT_ENABLE)? != BARRIER_ID {
            return Err(bad_message("dword 2 does not hold the barrier id of r0"));
        }
        if message.channels != 0 && std::mem::replace(&mut message.thread.is_at_barrier, true) {
            return Err(bad_flow("the barrier is signalled twice without a wait"));
        }
        Ok(())
    }
}

fn end_thread(message: &mut Message) -> Checked {
    message.expect_lengths(usize::from(!message.has_header()), 0)?;
    if message.bit(0) || message.instruction.predicate.is_some() {
        return Err(bad_message("it spawns a thread, or is predicated"));
    }
    if message.header(5, u32::MAX)? & !0x3ff != message.thread.scratch_base {
        return Err(bad_message("the payload is no copy of r0"));
    }
    if let Some((place, channels)) = message.thread.parked.first() {
        return Err(bad_flow(format_args!("channels {channels:#x} still wait at {place:#x}")));
    }
    if message.thread.is_at_barrier {
        return Err(bad_flow("the barrier was signalled, but not waited for"));
    }
    message.thread.status = Status::Ended;
    Ok(())
}
