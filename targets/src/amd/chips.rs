//! The chips of the family, one row each, and how many waves they hold.

use shoal_components::{Ir, Op, Stage, View};

pub use super::abi::Generation;
use super::abi::Interface;
use super::timings::{self, Timings};

#[derive(Debug)]
pub struct Chip {
    pub name: &'static str,
    pub product: &'static str,
    pub generation: Generation,
    /// `EF_AMDGPU_MACH`.
    pub elf_machine: u32,
    /// It can replay page faults, so an object has to say that its code does not allow for that.
    pub has_xnack: bool,
    /// The first is the default.
    pub wave_sizes: &'static [u32],
    /// What one wave can name, without VCC.
    pub scalar_registers: u32,
    /// The most waves of a SIMD, and the scalar registers that they share.
    pub waves: u32,
    pub scalar_file: u32,
    /// The waves that a shader of many loads keeps, when it spends registers on them.
    pub waves_for_loads: u32,
    /// The vector registers of a SIMD, and the step in which they are granted, in waves of 64.
    pub vector_file: u32,
    pub vector_step: u32,
    /// What the four SIMDs of a unit share.
    pub shared_bytes: u32,
    pub shared_step: u32,
    pub barriers: u32,
    /// How many scalars and literals one vector instruction can read.
    pub constant_bus: usize,
    pub byte_dots: &'static [Op],
    pub has_rays: bool,
    pub has_matrices: bool,
    /// The vector registers that the halves of a wave of 64 can share, where nothing else crosses between them.
    pub shared_registers: u32,
    /// The largest offset in a global access.
    pub global_offset: u32,
    /// The last word of a descriptor for plain 32-bit data.
    pub raw_buffer: u32,
    /// How many of an image's addresses can lie anywhere. The last of them may be a tuple of the rest.
    pub scattered_addresses: usize,
    /// How many words of code the chip fetches as one line. It reads three lines ahead.
    pub prefetch_line: usize,
    /// The most that vmcnt, expcnt and lgkmcnt can hold, which is no wait.
    pub wait_limits: [u32; 3],
    pub hazards: Hazards,
    /// For each of `wave_sizes`.
    pub timings: &'static [Timings],
}

#[derive(Debug)]
pub enum Hazards {
    None,
    WaitStates(WaitStates),
    /// Results are forwarded wrongly unless the dependency counters are waited for.
    Forwarding,
}

/// How many instructions must lie between a write and what depends on it.
#[derive(Debug)]
pub struct WaitStates {
    pub memory_reads_scalar: u32,
    pub lane_select: u32,
    pub division_reads_vcc: u32,
    pub dpp_reads_vector: u32,
    pub wide_store_overwritten: u32,
    pub interpolation_reads_m0: u32,
}

pub const GFX900: Chip = Chip {
    name: "gfx900",
    product: "AMD Vega",
    generation: Generation::Vega,
    elf_machine: 0x2c,
    has_xnack: true,
    wave_sizes: &[64],
    scalar_registers: 102,
    waves: 10,
    scalar_file: 800,
    waves_for_loads: 7,
    vector_file: 256,
    vector_step: 4,
    shared_bytes: 64 << 10,
    shared_step: 512,
    barriers: 16,
    constant_bus: 1,
    byte_dots: &[],
    has_rays: false,
    has_matrices: false,
    shared_registers: 0,
    global_offset: 4095,
    raw_buffer: 0x2_7fac,
    scattered_addresses: 1,
    prefetch_line: 0,
    wait_limits: [63, 7, 15],
    hazards: Hazards::WaitStates(WaitStates {
        memory_reads_scalar: 5,
        lane_select: 4,
        division_reads_vcc: 4,
        dpp_reads_vector: 2,
        wide_store_overwritten: 1,
        interpolation_reads_m0: 1,
    }),
    timings: &[timings::VEGA],
};

pub const GFX1030: Chip = Chip {
    name: "gfx1030",
    product: "AMD RDNA2, Radeon RX 6800",
    generation: Generation::Rdna2,
    elf_machine: 0x36,
    has_xnack: false,
    wave_sizes: &[64, 32],
    scalar_registers: 106,
    waves: 16,
    scalar_file: u32::MAX,
    waves_for_loads: 12,
    vector_file: 512,
    vector_step: 8,
    shared_bytes: 128 << 10,
    shared_step: 1024,
    barriers: 32,
    constant_bus: 2,
    byte_dots: &[Op::SDot, Op::UDot],
    has_rays: true,
    has_matrices: false,
    shared_registers: 8,
    global_offset: 2047,
    raw_buffer: 0x3101_6fac,
    scattered_addresses: 13,
    prefetch_line: 16,
    wait_limits: [63, 7, 63],
    hazards: Hazards::None,
    timings: &timings::RDNA2,
};

pub const GFX1033: Chip =
    Chip { name: "gfx1033", product: "AMD RDNA2, Steam Deck", elf_machine: 0x39, ..GFX1030 };

pub const GFX1100: Chip = Chip {
    name: "gfx1100",
    product: "AMD RDNA3, Radeon RX 7900",
    generation: Generation::Rdna3,
    elf_machine: 0x41,
    vector_file: 768,
    vector_step: 12,
    byte_dots: &[Op::SDot, Op::UDot, Op::SUDot],
    has_matrices: true,
    shared_registers: 0,
    global_offset: 4095,
    raw_buffer: 0x3001_6fac,
    scattered_addresses: 5,
    prefetch_line: 32,
    hazards: Hazards::Forwarding,
    timings: &timings::RDNA3,
    ..GFX1030
};

pub const CHIPS: &[Chip] = &[GFX900, GFX1030, GFX1033, GFX1100];
pub const SIMDS: u32 = 4;
/// The most that one wave can name.
pub const VECTOR_REGISTERS: u32 = 256;
pub const VCC_REGISTERS: u32 = 2;

/// What a shader runs as.
#[derive(Clone, Copy)]
pub struct Wave {
    pub chip: &'static Chip,
    pub lanes: u32,
}

impl Wave {
    pub fn of(ir: &Ir<impl View>) -> Self {
        let chip =
            CHIPS.iter().find(|chip| chip.name == ir.target.name).expect("the target is of this family");
        Self { chip, lanes: ir.wave_size() }
    }

    #[inline]
    pub fn is_since(self, generation: Generation) -> bool {
        self.chip.generation >= generation
    }

    pub fn timings(self) -> &'static Timings {
        &self.chip.timings[self.chip.wave_sizes.iter().position(|&size| size == self.lanes).unwrap_or(0)]
    }

    /// The scalar registers of a lane mask.
    #[inline]
    pub fn mask_width(self) -> u32 {
        self.lanes / 32
    }

    /// The vector registers of a SIMD and their step, in waves of this size.
    fn vector_file(self) -> (u32, u32) {
        (self.chip.vector_file * 64 / self.lanes, self.chip.vector_step * 64 / self.lanes)
    }

    pub fn per_simd(self, interface: &Interface) -> u32 {
        let by_scalars = self.chip.scalar_file / (interface.sgprs + VCC_REGISTERS).next_multiple_of(16);
        let by_vectors = self.by_vector_registers(interface.vgprs + interface.shared_vgprs / 2);
        self.in_whole_workgroups(interface, by_vectors.min(by_scalars))
    }

    /// How many vector registers a shader can use before they limit its waves.
    pub fn free_vector_registers(self, interface: &Interface) -> u32 {
        self.registers_of_each(self.in_whole_workgroups(interface, self.chip.waves).max(1))
    }

    /// The most vector registers that allow as many waves as `registers` do.
    pub fn registers_for_same_waves(self, registers: u32) -> u32 {
        self.registers_of_each(self.by_vector_registers(registers))
    }

    /// How many scalar registers may be live at once beside this many vector ones, at no cost in waves.
    pub fn scalar_budget(self, vector_registers: u32) -> u32 {
        const GAPS_BETWEEN_TUPLES: u32 = 14;
        let share = self.chip.scalar_file / self.by_vector_registers(vector_registers.max(1)) / 16 * 16;
        (share - VCC_REGISTERS).min(self.chip.scalar_registers) - GAPS_BETWEEN_TUPLES
    }

    pub fn registers_of_each(self, waves: u32) -> u32 {
        let (file, step) = self.vector_file();
        file / waves / step * step
    }

    fn by_vector_registers(self, registers: u32) -> u32 {
        let (file, step) = self.vector_file();
        (file / registers.next_multiple_of(step)).clamp(1, self.chip.waves)
    }

    fn in_whole_workgroups(self, interface: &Interface, waves: u32) -> u32 {
        if interface.stage != Stage::Compute {
            return waves;
        }
        let waves_per_group = interface.workgroup_size.iter().product::<u32>().div_ceil(self.lanes).max(1);
        let by_memory = self
            .chip
            .shared_bytes
            .checked_div(interface.lds_bytes.next_multiple_of(self.chip.shared_step))
            .unwrap_or(u32::MAX);
        let by_barriers = if waves_per_group > 1 { self.chip.barriers } else { u32::MAX };
        ((SIMDS * waves / waves_per_group).min(by_memory).min(by_barriers) * waves_per_group).div_ceil(SIMDS)
    }
}
