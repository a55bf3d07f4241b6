//! Splits code into control flow instructions and their clauses, and those into fields. No bit is lost.

use arrayvec::ArrayVec;

use super::opcodes::Opcode;
use crate::emulation::bits::{field, flag};
use crate::emulation::fault::{Cause, Checked, Fault, FaultKind, illegal};

/// Declares an encoding by the bits of its fields. Any other bit must be clear.
macro_rules! layout {
    ($(#[$about:meta])* $name:ident { $($field:ident: $first:literal..$end:literal),* $(,)? }) => {
        $(#[$about])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        pub struct $name {
            $(pub $field: u32),*
        }

        impl $name {
            fn read(mut bits: u128) -> Checked<Self> {
                let mut take = |first: u32, end: u32| {
                    let value = field((bits >> first) as u64, 0, end - first);
                    bits ^= u128::from(value) << first;
                    value
                };
                let fields = Self { $($field: take($first, $end)),* };
                if bits == 0 { Ok(fields) } else { Err(illegal(format_args!("bits {bits:#x} are reserved or not modelled"))) }
            }

            #[cfg(test)]
            pub fn bits(&self) -> u128 {
                0 $(| u128::from(self.$field) << $first)*
            }
        }
    };
}

layout!(Flow {
    address: 0..24,
    pop_count: 32..35,
    count: 42..48,
    valid_pixel_mode: 52..53,
    end_of_program: 53..54,
    opcode: 54..62,
    whole_quad_mode: 62..63,
    barrier: 63..64,
});
layout!(AluClause {
    address: 0..22,
    bank0: 22..26,
    bank1: 26..30,
    mode0: 30..32,
    mode1: 32..34,
    line0: 34..42,
    line1: 42..50,
    count: 50..57,
    opcode: 58..62,
    whole_quad_mode: 62..63,
    barrier: 63..64,
});
layout!(AluExtension {
    index_modes: 4..12,
    bank2: 22..26,
    bank3: 26..30,
    mode2: 30..32,
    mode3: 32..34,
    line2: 34..42,
    line3: 42..50,
    opcode: 58..62,
    barrier: 63..64,
});
layout!(
    /// A RAT's id, instruction and index mode share `array_base`, and an export's selects are `array_size`.
    Output {
        array_base: 0..13, kind: 13..15, register: 15..22, index_register: 23..30, element_size: 30..32,
        array_size: 32..44, component_mask: 44..48, burst_count: 48..52, valid_pixel_mode: 52..53,
        end_of_program: 53..54, opcode: 54..62, mark: 62..63, barrier: 63..64,
    }
);
layout!(AluSource { select: 0..9, relative: 9..10, channel: 10..12, negate: 12..13 });
layout!(
    /// Each source is an [`AluSource`], and `operation` a [`TwoSources`] or a [`ThreeSources`].
    AluWords {
        source0: 0..13, source1: 13..26, predicate_select: 29..31, last: 31..32, operation: 32..50,
        bank_swizzle: 50..53, register: 53..60, relative: 60..61, channel: 61..63, clamp: 63..64,
    }
);
layout!(TwoSources {
    absolute: 0..2,
    update_execute_mask: 2..3,
    update_predicate: 3..4,
    write: 4..5,
    output_modifier: 5..7,
    opcode: 7..15,
});
layout!(ThreeSources { source2: 0..13, opcode: 13..18 });
layout!(VertexFetch {
    opcode: 0..5,
    fetch_type: 5..7,
    whole_quad: 7..8,
    resource: 8..16,
    source: 16..23,
    source_select: 24..26,
    mega_fetch_count: 26..32,
    destination: 32..39,
    destination_selects: 41..53,
    use_const_fields: 53..54,
    data_format: 54..60,
    number_format: 60..62,
    signed: 62..63,
    no_zero: 63..64,
    offset: 64..80,
    mega_fetch: 83..84,
    index_mode: 85..87,
});
layout!(ScratchRead {
    opcode: 0..5,
    element_size: 5..7,
    whole_quad: 7..8,
    uncached: 11..12,
    indexed: 12..13,
    source: 16..23,
    source_select: 24..26,
    destination: 32..39,
    destination_selects: 41..53,
    data_format: 54..60,
    number_format: 60..62,
    signed: 62..63,
    no_zero: 63..64,
    array_base: 64..77,
    array_size: 84..96,
});
layout!(TextureFetch {
    opcode: 0..5,
    modifier: 5..7,
    whole_quad: 7..8,
    resource: 8..16,
    source: 16..23,
    resource_index_mode: 25..27,
    sampler_index_mode: 27..29,
    destination: 32..39,
    destination_selects: 41..53,
    normalized: 60..64,
    offsets: 64..79,
    sampler: 79..84,
    source_selects: 84..96,
});

/// The opcodes of control flow.
pub mod cf {
    pub const NOP: u32 = 0;
    pub const TC: u32 = 1;
    pub const VC: u32 = 2;
    pub const LOOP_END: u32 = 5;
    pub const LOOP_START_DX10: u32 = 6;
    pub const LOOP_CONTINUE: u32 = 8;
    pub const LOOP_BREAK: u32 = 9;
    pub const JUMP: u32 = 10;
    pub const PUSH: u32 = 11;
    pub const ELSE: u32 = 13;
    pub const POP: u32 = 14;
    pub const WAIT_ACK: u32 = 26;
    pub const MEM_SCRATCH: u32 = 80;
    pub const EXPORT: u32 = 83;
    pub const EXPORT_DONE: u32 = 84;
    pub const MEM_RAT: u32 = 86;
    pub const MEM_RAT_CACHELESS: u32 = 87;

    pub const ALU_PUSH_BEFORE: u32 = 9;
    pub const ALU_POP_AFTER: u32 = 10;
    pub const ALU_POP2_AFTER: u32 = 11;
    pub const ALU_EXTENDED: u32 = 12;
}

pub const LITERAL: u32 = 253;
pub const TRANS: usize = 4;
const LDS_IDX_OP: u32 = 17;
const MAX_FETCHES: u32 = 16;

#[derive(Clone, Debug)]
pub struct Alu {
    pub words: AluWords,
    pub opcode: Opcode,
    /// Those that the opcode reads.
    pub sources: ArrayVec<AluSource, 3>,
    /// With three sources, only `write` is set, and in an LDS operation nothing.
    pub controls: TwoSources,
    /// Of an LDS operation, which takes it from the negates, the clamp and the destination.
    pub lds_offset: u32,
}

#[derive(Clone, Debug, Default)]
pub struct Bundle {
    /// In units of 8 bytes, as all addresses are.
    pub address: usize,
    /// x, y, z, w and t, which is also their order in the code.
    pub slots: [Option<Alu>; 5],
    /// None, two or four.
    pub literals: ArrayVec<u32, 4>,
}

#[derive(Clone, Copy, Debug)]
pub enum Fetch {
    Vertex(VertexFetch),
    Scratch(ScratchRead),
    Texture(TextureFetch),
}

#[derive(Clone, Debug)]
pub enum Control {
    Flow(Flow),
    Fetches(Flow, Vec<Fetch>),
    Alu(AluClause, Vec<Bundle>),
    Extension(AluExtension),
    Output(Output),
}

impl Alu {
    fn read(bits: u128) -> Checked<Self> {
        let words = AluWords::read(bits)?;
        let three = ThreeSources::read(words.operation.into())?;
        let (opcode, controls) = match three.opcode {
            0..4 => {
                let controls = TwoSources::read(words.operation.into())?;
                (Opcode::of_two_sources(controls.opcode)?, controls)
            }
            LDS_IDX_OP => (Opcode::of_lds(words.register & 63)?, TwoSources::default()),
            number => (Opcode::of_three_sources(number)?, TwoSources { write: 1, ..TwoSources::default() }),
        };
        let sources = [words.source0, words.source1, three.source2].into_iter().take(opcode.sources);
        let mut sources: ArrayVec<_, 3> =
            sources.map(|source| AluSource::read(source.into())).collect::<Checked<_>>()?;
        let mut lds_offset = 0;
        if three.opcode == LDS_IDX_OP {
            let places = [59, 44, 60, 63, 12, 25].into_iter().zip(0..);
            lds_offset = places.map(|(place, bit)| field(bits as u64, place, 1) << bit).sum();
            sources.iter_mut().for_each(|source| source.negate = 0);
        }
        Ok(Self { words, opcode, sources, controls, lds_offset })
    }
}

impl Bundle {
    /// Each with its slot.
    pub fn instructions(&self) -> impl Iterator<Item = (usize, &Alu)> {
        self.slots.iter().enumerate().filter_map(|(slot, alu)| Some((slot, alu.as_ref()?)))
    }

    pub fn sources(&self) -> impl Iterator<Item = &AluSource> {
        self.slots.iter().flatten().flat_map(|alu| &alu.sources)
    }

    pub fn fault(&self, cause: Cause) -> Fault {
        let names =
            self.instructions().map(|(slot, alu)| format!("{}: {}", &"xyzwt"[slot..=slot], alu.opcode.name));
        fault(self.address, names.collect::<Vec<_>>().join(", "), cause)
    }

    fn place(&mut self, alu: Alu) -> Checked {
        let (channel, slots) = (alu.words.channel as usize, u64::from(alu.opcode.slots));
        let slot = if slots == 1 << TRANS || self.slots[channel].is_some() { TRANS } else { channel };
        if !flag(slots, slot as u32) || self.slots[slot..].iter().any(Option::is_some) {
            return Err(illegal(format_args!("{} has no slot here", alu.opcode.name)));
        }
        self.slots[slot] = Some(alu);
        Ok(())
    }

    fn fill(&mut self, clause: &mut &[[u32; 2]]) -> Checked {
        let mut next = || clause.split_off_first().ok_or_else(|| illegal("the clause ends within a bundle"));
        while self.slots.iter().flatten().all(|alu| alu.words.last == 0) {
            self.place(Alu::read(join(next()?))?)?;
        }
        let literals = self.sources().filter(|source| source.select == LITERAL);
        for _ in 0..literals.map(|source| source.channel / 2 + 1).max().unwrap_or(0) {
            self.literals.extend(*next()?);
        }
        Ok(())
    }
}

impl Fetch {
    fn read(bits: u128) -> Checked<Self> {
        match bits & 31 {
            0 | 14 => VertexFetch::read(bits).map(Self::Vertex),
            2 => ScratchRead::read(bits).map(Self::Scratch),
            _ => TextureFetch::read(bits).map(Self::Texture),
        }
    }
}

impl Control {
    /// Names the instruction without its clause.
    pub fn fault(&self, address: usize, cause: Cause) -> Fault {
        let fields: &dyn std::fmt::Debug = match self {
            Self::Flow(flow) | Self::Fetches(flow, _) => flow,
            Self::Alu(clause, _) => clause,
            Self::Extension(extension) => extension,
            Self::Output(output) => output,
        };
        fault(address, format!("{fields:?}"), cause)
    }

    fn read(code: &[[u32; 2]], address: usize) -> Result<Self, Fault> {
        let bits = join(&code[address]);
        let here = |cause| fault(address, format!("{bits:#018x}"), cause);
        let clause = |first: u32, length: u32| {
            let words =
                code.get(first as usize..(first + length) as usize).filter(|_| first as usize > address);
            words.ok_or_else(|| {
                here(FaultKind::BadControlFlow.because("the clause is not behind it in the code"))
            })
        };
        let opcode = field(bits as u64, 54, 8);
        Ok(match opcode {
            128.. if opcode >> 4 == cf::ALU_EXTENDED => {
                Self::Extension(AluExtension::read(bits).map_err(here)?)
            }
            128.. => {
                let start = AluClause::read(bits).map_err(here)?;
                let (mut rest, mut bundles) = (clause(start.address, start.count + 1)?, Vec::new());
                while !rest.is_empty() {
                    let address = (start.address + start.count + 1) as usize - rest.len();
                    let mut bundle = Bundle { address, ..Bundle::default() };
                    bundle.fill(&mut rest).map_err(|cause| bundle.fault(cause))?;
                    bundles.push(bundle);
                }
                Self::Alu(start, bundles)
            }
            64.. => Self::Output(Output::read(bits).map_err(here)?),
            cf::TC | cf::VC => {
                let start = Flow::read(bits).map_err(here)?;
                if start.count >= MAX_FETCHES || start.address % 2 != 0 {
                    return Err(here(illegal("a clause has at most 16 fetches, aligned to 16 bytes")));
                }
                let fetches = clause(start.address, 2 * (start.count + 1))?.chunks(2);
                let fetches = fetches.map(|words| Fetch::read(join(words.as_flattened())));
                Self::Fetches(start, fetches.collect::<Checked<_>>().map_err(here)?)
            }
            _ => Self::Flow(Flow::read(bits).map_err(here)?),
        })
    }
}

fn join(words: &[u32]) -> u128 {
    words.iter().rev().fold(0, |high, &word| high << 32 | u128::from(word))
}

pub fn fault(address: usize, instruction: String, cause: Cause) -> Fault {
    Fault { kind: cause.kind, pc: 8 * address, instruction, cause: cause.detail.into() }
}

/// All that lies before the first clause is control flow.
pub fn decode(code: &[u32]) -> Result<Vec<Control>, Fault> {
    let code = code.as_chunks().0;
    let (mut program, mut end) = (Vec::new(), code.len());
    while program.len() < end {
        let control = Control::read(code, program.len())?;
        if let Control::Alu(AluClause { address, .. }, _) | Control::Fetches(Flow { address, .. }, _) =
            control
        {
            end = end.min(address as usize);
        }
        program.push(control);
    }
    Ok(program)
}
