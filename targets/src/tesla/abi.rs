//! What a compiled shader expects of whoever launches it. `docs/tesla-emulator.md` describes it in full.

pub use shoal_systems::reference::environment::{Slot, Varying};

pub const WARP_LANES: u32 = 32;
pub const MAX_REGISTERS: u32 = 128;
pub const MAX_WORKGROUP_SIZE: [u32; 3] = [512, 512, 64];
pub const MAX_INVOCATIONS: u32 = 512;
pub const MAX_CONSTANT_BUFFERS: u32 = 16;
pub const MAX_CONSTANT_BYTES: u32 = 64 << 10;
pub const MAX_GLOBAL_BUFFERS: u32 = 16;
pub const MAX_TEXTURES: u32 = 32;
pub const MAX_SAMPLERS: u32 = 16;
/// With the launch's header.
pub const MAX_SHARED_BYTES: u32 = 16 << 10;
/// For each invocation.
pub const MAX_LOCAL_BYTES: u32 = 16 << 10;
pub const MAX_INPUTS: u32 = 128;
pub const MAX_COLORS: u32 = 8;

/// The first bit and the width of x, y and z of the local invocation id, in a compute shader's `$r0`.
pub const LOCAL_ID_FIELDS: [(u32, u32); 3] = [(0, 16), (16, 10), (26, 6)];
/// The byte addresses in `s[]` of 16-bit numbers.
pub const WORKGROUP_SIZE_ADDRESSES: [u32; 3] = [0x2, 0x4, 0x6];
pub const WORKGROUP_COUNT_ADDRESSES: [u32; 3] = [0x8, 0xa, 0x10];
pub const WORKGROUP_ID_ADDRESSES: [u32; 3] = [0xc, 0xe, 0x12];
/// The shader's own shared memory starts here.
pub const SHARED_HEADER_BYTES: u32 = 0x14;
/// The word of `v[]` that is all ones in a front-facing primitive, and else 0. It is flat.
pub const FACE_INPUT: u32 = 255;

/// The most registers that let a workgroup fit in one multiprocessor, which hands them to pairs of warps.
pub fn register_limit(invocations: u32) -> u32 {
    (16384 / invocations.max(1).next_multiple_of(2 * WARP_LANES) / 8 * 8).min(MAX_REGISTERS)
}

/// What one of the spaces `c0[]` to `c15[]` holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ConstantBuffer {
    /// A uniform buffer, an inline uniform block, or a storage buffer that nothing writes.
    Buffer(Slot),
    PushConstants,
    /// [`Interface::constant_data`].
    Data,
    /// [`Interface::driver_values`], a word each.
    DriverValues,
    /// The floats x and y, within the pixel, of each of 16 samples.
    SamplePositions,
}

/// A number that only the driver knows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DriverValue {
    /// Rounded down to whole words.
    BufferBytes(Slot),
    Samples(Slot),
    /// The base-2 logarithm of how many texels across one pixel of a multisampled image takes.
    SampleShiftX(Slot),
    SampleShiftY(Slot),
    ViewIndex,
}

/// What one of `$t0` to `$t31` names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Texture {
    /// A sampled image, an input attachment, or a storage image that nothing writes.
    Image(Slot),
    TexelBuffer(Slot),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Interpolation {
    Flat,
    Linear,
    /// `interp` gives the value divided by w, so it takes w as its factor.
    Perspective,
}

/// One word of `v[]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Input {
    /// A component of `FragCoord`, which is linear. The last is 1/w.
    Position(u32),
    Varying {
        varying: Varying,
        component: u32,
        interpolation: Interpolation,
    },
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Compute {
    pub workgroup_size: [u32; 3],
    /// After [`SHARED_HEADER_BYTES`].
    pub shared_bytes: u32,
    /// The storage buffers `g0[]` to `g15[]`.
    pub global_buffers: Vec<Slot>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Fragment {
    /// By word of `v[]`.
    pub inputs: Vec<Input>,
    /// The shader runs for each sample, and `interp cent` is at that sample.
    pub per_sample: bool,
    pub discards: bool,
    /// At the exit, component `c` of each location `l` below this is in register `4 * l + c`.
    pub colors: u32,
    pub writes_sample_mask: bool,
    pub writes_depth: bool,
}

impl Fragment {
    pub fn sample_mask_register(&self) -> u32 {
        4 * self.colors
    }

    pub fn depth_register(&self) -> u32 {
        self.sample_mask_register() + u32::from(self.writes_sample_mask)
    }

    pub fn output_registers(&self) -> u32 {
        self.depth_register() + u32::from(self.writes_depth)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ProgramType {
    Compute(Compute),
    Fragment(Fragment),
}

impl Default for ProgramType {
    fn default() -> Self {
        Self::Compute(Compute::default())
    }
}

/// Everything beside the code that a launch needs.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Interface {
    pub program_type: ProgramType,
    /// No instruction names a register from here on. It covers a fragment shader's outputs.
    pub registers: u32,
    /// Of `l[]`, for each invocation.
    pub local_bytes: u32,
    pub constant_buffers: Vec<ConstantBuffer>,
    pub constant_data: Vec<u8>,
    pub driver_values: Vec<DriverValue>,
    pub textures: Vec<Texture>,
    pub samplers: Vec<Slot>,
}

/// A compiled shader.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Program {
    pub interface: Interface,
    /// The first word is the entry, and branch targets count from it.
    pub code: Vec<u32>,
}
