//! What fits in one bundle: five slots, the read ports of registers and constants, and four literals.

use arrayvec::ArrayVec;
use shoal_components::Origin;

use crate::evergreen::isa::opcodes::{Slots, special};
use crate::evergreen::isa::{Alu, LOCKED_CONSTANTS, Lock, Source};
use crate::evergreen::machine::Fixed;

pub const TRANSCENDENTAL: usize = 4;
/// By bank swizzle: the cycle in which each source is read.
const VECTOR_CYCLES: [[u8; 3]; 6] = [[0, 1, 2], [0, 2, 1], [1, 2, 0], [1, 0, 2], [2, 0, 1], [2, 1, 0]];
const SCALAR_CYCLES: [[u8; 3]; 4] = [[2, 1, 0], [1, 2, 2], [2, 1, 2], [2, 2, 1]];
pub const VEC_210: u8 = 5;
const FREE: u8 = u8::MAX;
const NOTHING: u16 = u16::MAX;

#[derive(Clone, Copy)]
pub enum Input {
    Fixed(Fixed),
    Literal(u32),
}

/// An instruction whose sources have only their modifiers yet.
#[derive(Clone, Copy)]
pub struct Request {
    pub alu: Alu,
    pub inputs: [Input; 3],
    /// How many registers a relative operand may reach.
    pub reach: u8,
    /// The first bank swizzle to try.
    pub least_swizzle: u8,
    /// It writes nothing, and may take any channel's slot.
    pub is_floating: bool,
    pub origin: Origin,
}

impl Request {
    #[inline]
    pub fn inputs(&self) -> &[Input] {
        &self.inputs[..self.alu.row.sources.into()]
    }
}

/// What each slot of a bundle writes, which the next can read as `PV` or `PS`.
#[derive(Clone, Copy)]
pub struct Results([u16; 5]);

impl Results {
    pub const NONE: Self = Self([NOTHING; 5]);
}

#[derive(Clone, Copy)]
struct Ports {
    /// By cycle and channel.
    registers: [[u8; 4]; 3],
    /// Halves of vectors.
    constants: [u16; 2],
    literals: [u32; 4],
    literal_count: u8,
}

#[derive(Clone, Copy)]
pub struct Bundle {
    pub slots: [Option<(Alu, Origin)>; 5],
    pub results: Results,
    ports: Ports,
}

impl Bundle {
    pub const EMPTY: Self = Self {
        slots: [None; 5],
        results: Results::NONE,
        ports: Ports {
            registers: [[FREE; 4]; 3],
            constants: [NOTHING; 2],
            literals: [0; 4],
            literal_count: 0,
        },
    };

    /// In whole pairs.
    #[inline]
    pub fn literals(&self) -> &[u32] {
        &self.ports.literals[..self.ports.literal_count.next_multiple_of(2).into()]
    }

    pub fn filled(&self) -> ArrayVec<(usize, &(Alu, Origin)), 5> {
        self.slots.iter().enumerate().filter_map(|(slot, own)| Some((slot, own.as_ref()?))).collect()
    }

    /// The hardware sends an instruction to the fifth slot only if its channel's is taken.
    #[inline]
    pub fn slot_for(&self, request: &Request) -> Option<usize> {
        let is_free = |&slot: &usize| self.slots[slot].is_none();
        match request.alu.row.slots {
            _ if request.is_floating => (0..TRANSCENDENTAL).find(is_free),
            Slots::Any => [request.alu.channel.into(), TRANSCENDENTAL].into_iter().find(is_free),
            Slots::Vector => Some(request.alu.channel.into()).filter(is_free),
            Slots::Transcendental => Some(TRANSCENDENTAL).filter(is_free),
        }
    }

    /// Returns by how many pairs of dwords the bundle has grown. It changes nothing if the request does not fit.
    pub fn add(
        &mut self,
        request: &Request,
        slot: usize,
        before: Results,
        locks: &mut [Lock; 2],
    ) -> Option<u32> {
        let (mut alu, mut ports, mut new_locks) = (request.alu, self.ports, *locks);
        for (source, &input) in alu.sources.iter_mut().zip(request.inputs()) {
            source.is_relative = matches!(input, Input::Fixed(Fixed::Relative(_)));
            (source.select, source.channel) = ports.locate(input, before, &mut new_locks)?;
        }
        let sources = &alu.sources[..alu.row.sources.into()];
        let is_constant = |own: &&Source| matches!(own.select, 128..192 | 248..=253);
        let (swizzles, constants) = match slot {
            TRANSCENDENTAL => (&SCALAR_CYCLES[..], sources.iter().filter(is_constant).count() as u8),
            _ => (&VECTOR_CYCLES[..], 0),
        };
        let mut swizzles = (0..).zip(swizzles).skip(request.least_swizzle.into()).filter(|_| constants < 3);
        (alu.bank_swizzle, ports.registers) = swizzles
            .find_map(|(number, cycles)| Some((number, ports.reserve(sources, cycles, constants)?)))?;
        if request.is_floating {
            alu.channel = slot as u8;
        }
        if alu.writes && !alu.is_relative {
            self.results.0[slot] = 4 * u16::from(alu.register) + u16::from(alu.channel);
        }
        let new_literals = ports.literal_count.div_ceil(2) - self.ports.literal_count.div_ceil(2);
        (self.slots[slot], self.ports, *locks) = (Some((alu, request.origin)), ports, new_locks);
        Some(1 + u32::from(new_literals))
    }
}

/// The place that holds `wanted`, which it takes if that is a free one.
#[inline]
fn claim<T: PartialEq + Copy>(places: &mut [T], free: T, wanted: T) -> Option<usize> {
    let position = places.iter().position(|&own| own == wanted || own == free)?;
    places[position] = wanted;
    Some(position)
}

impl Ports {
    /// A source's number and channel.
    #[inline]
    fn locate(&mut self, input: Input, before: Results, locks: &mut [Lock; 2]) -> Option<(u16, u8)> {
        let split = |number: u16| (number / 4, (number % 4) as u8);
        Some(match input {
            Input::Fixed(Fixed::Channel(number)) => match before.0.iter().position(|&own| own == number) {
                Some(TRANSCENDENTAL) => (special::PS.into(), 0),
                Some(slot) => (special::PV.into(), slot as u8),
                None => split(number),
            },
            Input::Fixed(Fixed::Relative(number) | Fixed::Special(number)) => split(number),
            Input::Fixed(Fixed::Constant { bank, dword }) => {
                let set =
                    claim(locks, Lock::default(), Lock { bank, line: (dword / 128 * 2) as u8, lines: 2 })?;
                let number = 4 * LOCKED_CONSTANTS[set] + dword % 128;
                claim(&mut self.constants, NOTHING, number / 2)?;
                split(number)
            }
            Input::Literal(0) => (special::ZERO.into(), 0),
            Input::Literal(1) => (special::ONE_INT.into(), 0),
            Input::Literal(u32::MAX) => (special::MINUS_ONE_INT.into(), 0),
            Input::Literal(0x3f80_0000) => (special::ONE.into(), 0),
            Input::Literal(0x3f00_0000) => (special::HALF.into(), 0),
            Input::Literal(bits) => {
                let position = claim(&mut self.literals, 0, bits)? as u8;
                self.literal_count = self.literal_count.max(position + 1);
                (special::LITERAL.into(), position)
            }
        })
    }

    /// The fifth slot reads its constants in the first cycles, and nothing else then.
    #[inline]
    fn reserve(&self, sources: &[Source], cycles: &[u8; 3], constants: u8) -> Option<[[u8; 4]; 3]> {
        let mut registers = self.registers;
        for (source, &cycle) in sources.iter().zip(cycles) {
            match source.select {
                ..128 | 254 | 255 if cycle < constants => return None,
                ..128 => {
                    let port = &mut registers[usize::from(cycle)][usize::from(source.channel)];
                    let register = source.select as u8 | u8::from(source.is_relative) << 7;
                    claim(std::slice::from_mut(port), FREE, register)?;
                }
                _ => {}
            }
        }
        Some(registers)
    }
}
