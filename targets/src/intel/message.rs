//! Message descriptors, as far as they are known before the SIMD width.

use super::abi::STATELESS;

pub mod shared_function {
    pub const SAMPLER: u8 = 2;
    pub const GATEWAY: u8 = 3;
    pub const THREAD_SPAWNER: u8 = 7;
    pub const DATA_CACHE_0: u8 = 10;
    pub const DATA_CACHE_1: u8 = 12;
}

pub const HAS_HEADER: u32 = 1 << 19;
pub const BARRIER: u32 = 4;
/// It leaves the thread's URB handle to the unit that launched it.
pub const END_OF_THREAD: u32 = 1 << 4;
pub const COMMITTED_FENCE: u32 = HAS_HEADER | 7 << 14 | 1 << 13;
/// The most registers that a scratch block message can reach.
pub const SCRATCH_BLOCK_REACH: u32 = 1 << 12;

/// A read or write of one or two registers at an offset in registers, masked by dwords.
pub fn scratch_block(writes: bool, registers: u32, offset: u32) -> u32 {
    HAS_HEADER | 1 << 18 | u32::from(writes) << 17 | 1 << 16 | (registers - 1) << 12 | offset
}

pub fn lengths(payload_registers: u32, response_registers: u32) -> u32 {
    payload_registers << 25 | response_registers << 20
}

/// The registers of the payload and of the response.
pub fn lengths_of(descriptor: u32) -> (u32, u32) {
    (descriptor >> 25 & 15, descriptor >> 20 & 31)
}

/// Messages that state their lanes in the same way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    Untyped,
    UntypedAtomic,
    ByteScattered,
    Typed,
    TypedAtomic,
    Address,
    AddressUntyped,
    Sampler,
    /// It has too many parameters for 16 lanes, or has gradients.
    NarrowSampler,
}

/// Where an access goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Destination {
    /// By its binding table index.
    Surface(u32),
    /// A 64-bit address.
    Device,
}

pub mod atomic {
    pub const AND: u32 = 1;
    pub const OR: u32 = 2;
    pub const XOR: u32 = 3;
    pub const EXCHANGE: u32 = 4;
    pub const ADD: u32 = 7;
    pub const SUBTRACT: u32 = 8;
    pub const SIGNED_MAXIMUM: u32 = 10;
    pub const SIGNED_MINIMUM: u32 = 11;
    pub const UNSIGNED_MAXIMUM: u32 = 12;
    pub const UNSIGNED_MINIMUM: u32 = 13;
    pub const COMPARE_EXCHANGE: u32 = 14;
    pub const FLOAT_MAXIMUM: u32 = 1;
    pub const FLOAT_MINIMUM: u32 = 2;
}

pub mod sampler {
    pub const SAMPLE_LOD: u32 = 2;
    pub const SAMPLE_GRADIENTS: u32 = 4;
    pub const COMPARE_LOD: u32 = 6;
    pub const LOAD: u32 = 7;
    pub const GATHER: u32 = 8;
    pub const SIZE: u32 = 10;
    pub const SAMPLE_COUNT: u32 = 11;
    pub const GATHER_COMPARE: u32 = 16;
    pub const GATHER_OFFSET: u32 = 17;
    pub const GATHER_OFFSET_COMPARE: u32 = 18;
    pub const COMPARE_GRADIENTS: u32 = 20;
    pub const LOAD_SAMPLE: u32 = 28;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Message {
    pub family: Family,
    /// Without its lengths and lanes.
    pub descriptor: u32,
}

fn data_port(family: Family, kind: u32, control: u32, surface: u32) -> Message {
    Message { family, descriptor: kind << 14 | control << 8 | surface }
}

/// The mask that switches off all channels but the first `count`.
fn first_channels(count: u32) -> u32 {
    0xf << count & 0xf
}

impl Message {
    /// A read or write of one or two bytes, or of one to four dwords.
    pub fn access(destination: Destination, writes: bool, bytes: u32) -> Self {
        if bytes < 4 {
            Self::bytes(destination, writes, bytes)
        } else {
            Self::dwords(destination, writes, bytes / 4)
        }
    }

    fn dwords(destination: Destination, writes: bool, count: u32) -> Self {
        let kind = if writes { 9 } else { 1 };
        match destination {
            Destination::Surface(surface) => data_port(Family::Untyped, kind, first_channels(count), surface),
            Destination::Device => {
                data_port(Family::AddressUntyped, 16 + kind, first_channels(count), STATELESS)
            }
        }
    }

    /// One or two bytes, in the low end of a dword.
    fn bytes(destination: Destination, writes: bool, count: u32) -> Self {
        let size = count.trailing_zeros() << 2;
        match destination {
            Destination::Surface(surface) => {
                data_port(Family::ByteScattered, if writes { 12 } else { 4 }, size, surface)
            }
            Destination::Device => data_port(Family::Address, if writes { 26 } else { 16 }, size, STATELESS),
        }
    }

    pub fn atomic(destination: Destination, operation: u32, is_float: bool, responds: bool) -> Self {
        let control = operation | u32::from(responds) << 5;
        match destination {
            Destination::Surface(surface) => {
                data_port(Family::UntypedAtomic, if is_float { 27 } else { 2 }, control, surface)
            }
            Destination::Device => {
                data_port(Family::Address, if is_float { 29 } else { 18 }, control, STATELESS)
            }
        }
    }

    pub fn texel(surface: u32, writes: bool, channels: u32) -> Self {
        data_port(Family::Typed, if writes { 13 } else { 5 }, first_channels(channels), surface)
    }

    pub fn texel_atomic(surface: u32, operation: u32, responds: bool) -> Self {
        data_port(Family::TypedAtomic, 6, operation | u32::from(responds) << 5, surface)
    }

    pub fn sampler(kind: u32, surface: u32, sampler_index: u32, parameters: usize) -> Self {
        let is_narrow =
            parameters > 5 || matches!(kind, sampler::SAMPLE_GRADIENTS | sampler::COMPARE_GRADIENTS);
        let family = if is_narrow { Family::NarrowSampler } else { Family::Sampler };
        Self { family, descriptor: kind << 12 | sampler_index << 8 | surface }
    }

    /// The descriptor for 8 or 16 lanes from `first_lane` on, without its lengths.
    pub fn for_lanes(self, lanes: u32, first_lane: u32) -> u32 {
        let (is_wide, half) = (u32::from(lanes == 16), first_lane / 8 % 2);
        self.descriptor
            | match self.family {
                Family::Untyped | Family::AddressUntyped => (2 - is_wide) << 12,
                Family::UntypedAtomic => (1 - is_wide) << 12,
                Family::ByteScattered => is_wide << 8,
                Family::Typed => (1 + half) << 12,
                Family::TypedAtomic => half << 12,
                Family::Address => 0,
                Family::Sampler | Family::NarrowSampler => (1 + is_wide) << 17,
            }
    }
}

impl Family {
    pub const ALL: [Self; 9] = {
        use Family::*;
        [
            Untyped,
            UntypedAtomic,
            ByteScattered,
            Typed,
            TypedAtomic,
            Address,
            AddressUntyped,
            Sampler,
            NarrowSampler,
        ]
    };

    pub fn most_lanes(self) -> u32 {
        if matches!(self, Self::Untyped | Self::UntypedAtomic | Self::ByteScattered | Self::Sampler) {
            16
        } else {
            8
        }
    }

    pub fn shared_function(self) -> u8 {
        match self {
            Self::Sampler | Self::NarrowSampler => shared_function::SAMPLER,
            Self::ByteScattered => shared_function::DATA_CACHE_0,
            _ => shared_function::DATA_CACHE_1,
        }
    }
}
