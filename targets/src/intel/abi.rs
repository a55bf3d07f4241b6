//! What a compiled shader expects of whoever launches it. `docs/gen9.md` describes it in full.

pub use shoal_systems::reference::environment::Slot;

pub const REGISTER_BYTES: u32 = 32;
pub const REGISTERS: u32 = 128;
/// The most threads in one workgroup.
pub const MAX_THREADS: u32 = 56;
pub const MAX_SURFACES: u32 = 240;
pub const MAX_SAMPLERS: u32 = 16;
pub const MAX_SHARED_BYTES: u32 = 64 << 10;
pub const MAX_SCRATCH_BYTES: u32 = 2 << 20;
pub const PUSH_CONSTANT_BYTES: u32 = 256;

/// The binding table index of shared local memory.
pub const SHARED_MEMORY: u32 = 254;
/// The binding table index of stateless accesses: A32 ones reach scratch, and A64 ones device addresses.
pub const STATELESS: u32 = 255;

/// The dwords of `r0` that hold the workgroup's id.
pub const WORKGROUP_ID: [u32; 3] = [1, 6, 7];
/// The register whose first three dwords are the workgroup counts.
pub const WORKGROUP_COUNT_REGISTER: u32 = 1;
pub const FIRST_PUSH_CONSTANT_REGISTER: u32 = 2;

/// One entry of the binding table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Surface {
    /// A uniform or storage buffer, or an inline uniform block: a buffer of format RAW.
    Buffer(Slot),
    /// A buffer with the format of its elements.
    TexelBuffer(Slot),
    /// An image for the sampler.
    SampledImage(Slot),
    /// An image for typed messages. A cube is a 2D array of its faces.
    StorageImage(Slot),
    /// A RAW buffer of [`PUSH_CONSTANT_BYTES`].
    PushConstants,
    /// A RAW buffer of [`Interface::constant_data`].
    ConstantData,
}

/// Everything beside the code that a launch needs.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Interface {
    /// 8, 16 or 32. It is the subgroup size too.
    pub simd_width: u32,
    pub workgroup_size: [u32; 3],
    /// No instruction names a register from here on, but for the payload that ends the thread.
    pub registers: u32,
    /// How many registers of the payload hold the start of the push constants.
    pub push_constant_registers: u32,
    /// By binding table index.
    pub surfaces: Vec<Surface>,
    /// By sampler index.
    pub samplers: Vec<Slot>,
    /// A whole number of dwords.
    pub constant_data: Vec<u8>,
    pub shared_bytes: u32,
    /// Per thread: 0, or a power of two from 1 KiB.
    pub scratch_bytes: u32,
    pub uses_barrier: bool,
}

impl Interface {
    /// The register whose first dword is the thread's number in its workgroup. It ends the payload.
    pub fn thread_number_register(&self) -> u32 {
        FIRST_PUSH_CONSTANT_REGISTER + self.push_constant_registers
    }
}

/// A compiled shader.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Program {
    pub interface: Interface,
    /// Instructions of 16 bytes each. The first is the entry.
    pub code: Vec<u8>,
}

/// Comments for the head of the assembly.
impl std::fmt::Display for Interface {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { simd_width, workgroup_size: [x, y, z], registers, shared_bytes, scratch_bytes, .. } = self;
        writeln!(out, "// SIMD{simd_width}, workgroup {x}x{y}x{z}, {registers} registers")?;
        writeln!(
            out,
            "// {shared_bytes} bytes of shared memory, {scratch_bytes} of scratch for each thread"
        )?;
        writeln!(out, "// {} registers of push constants", self.push_constant_registers)?;
        for (index, surface) in self.surfaces.iter().enumerate() {
            write!(out, "// surface {index}: ")?;
            match surface {
                Surface::Buffer(slot) => writeln!(out, "buffer at {slot}"),
                Surface::TexelBuffer(slot) => writeln!(out, "texel buffer at {slot}"),
                Surface::SampledImage(slot) => writeln!(out, "sampled image at {slot}"),
                Surface::StorageImage(slot) => writeln!(out, "storage image at {slot}"),
                Surface::PushConstants => writeln!(out, "push constants"),
                Surface::ConstantData => writeln!(out, "constant data {:02x?}", self.constant_data),
            }?;
        }
        self.samplers
            .iter()
            .enumerate()
            .try_for_each(|(index, slot)| writeln!(out, "// sampler {index}: {slot}"))
    }
}
