//! A target's registers as two tables: the files that values compete for, and the classes that they have.

use bevy_ecs::component::Component;

use crate::{Ir, Region, TypeId, View};

/// A type has room for this many classes, so no table is longer.
pub const MAX_FILES: usize = 8;

#[derive(Clone, Copy, Debug)]
pub struct Registers {
    pub files: &'static [RegisterFile],
    /// By the `class` of [`TypeId::registers`].
    pub classes: &'static [RegisterClass],
    /// By file: how many the allocator may hand out.
    pub counts: [u32; MAX_FILES],
    /// How many invocations of a workgroup run side by side, and the registers of each such lane,
    /// which the invocations of a larger workgroup have to share in steps of the last number.
    pub side_by_side: Option<(u32, u32, u32)>,
    /// Lane values differ in which bytes of a register belong to which lane.
    pub mixed_layouts: bool,
}

impl Registers {
    pub const NONE: Self =
        Self { files: &[], classes: &[], counts: [0; MAX_FILES], side_by_side: None, mixed_layouts: false };
}

#[derive(Clone, Copy, Debug)]
pub struct RegisterFile {
    pub name: &'static str,
    /// It holds a value for each lane, and not one for the wave that is written whatever the lane mask holds.
    pub is_per_lane: bool,
    /// Tuples start at a multiple of their size, up to this.
    pub alignment: u32,
    pub spills: Spills,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spills {
    /// To the lanes of this file's registers.
    ToLanesOf(usize),
    /// Past this many slots, one more register is needed to address them.
    ToMemory(u32),
}

#[derive(Clone, Copy, Debug)]
pub struct RegisterClass {
    pub name: &'static str,
    pub file: usize,
    /// The size of the elements in which a value is written, and how they lie.
    pub element_bytes: u8,
    pub region: Region,
    /// A register past the file that makes short-lived values cheaper.
    pub preferred: Option<u16>,
}

impl RegisterClass {
    pub const fn dwords(name: &'static str, file: usize) -> Self {
        let region = Region { vertical_stride: 8, width: 8, horizontal_stride: 1 };
        Self { name, file, element_bytes: 4, region, preferred: None }
    }
}

/// What instruction selection tells the allocator about a shader, and what it answers.
#[derive(Component, Clone, Copy, Debug, Default)]
pub struct RegisterUse {
    pub files: [FileUse; MAX_FILES],
    pub uses_scratch: bool,
    pub is_allocated: bool,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct FileUse {
    /// The registers that address scratch memory, as a bit mask. They are kept if it is used.
    pub for_scratch: u64,
    /// Registers that follow the allocated ones and belong to no value.
    pub withheld: u32,
    /// With up to this many, no fewer waves fit the hardware. A scheduler may spend them.
    pub affordable: u32,
    pub allocated: u32,
    /// The size of the spill area, in registers.
    pub slots: u32,
}

impl RegisterUse {
    /// How many of a file's registers hold those that others spill. They follow the withheld ones.
    pub fn holders(&self, ir: &Ir<impl View>, file: usize) -> u32 {
        let guests = ir.target.registers.files.iter().zip(&self.files);
        let guests = guests.filter(|(other, _)| other.spills == Spills::ToLanesOf(file));
        guests.map(|(_, usage)| usage.slots.div_ceil(ir.wave_size())).sum()
    }

    /// All of a file's registers past the allocated ones. The last may be for addressing spills.
    pub fn reserved(&self, ir: &Ir<impl View>, file: usize) -> u32 {
        let FileUse { withheld, slots, .. } = self.files[file];
        let addresses =
            matches!(ir.target.registers.files[file].spills, Spills::ToMemory(most) if slots > most);
        withheld + self.holders(ir, file) + u32::from(addresses)
    }
}

impl<V: View> Ir<'_, V> {
    #[inline]
    pub fn wave_size(&self) -> u32 {
        self.required_wave_size().unwrap_or(self.target.wave_size)
    }

    /// By the pipeline, or else by the options.
    #[inline]
    pub fn required_wave_size(&self) -> Option<u32> {
        self.job.state.subgroup_size.or(self.options.wave_size)
    }

    #[inline]
    pub fn class_of(&self, ty: TypeId) -> &'static RegisterClass {
        &self.target.registers.classes[ty.register_class() as usize]
    }

    /// The registers of a file that the shader may use, if its workgroup is to fit the hardware.
    pub fn register_limit(&self, file: usize) -> u32 {
        let Registers { files, counts, side_by_side, .. } = &self.target.registers;
        let Some((lanes, registers, step)) = side_by_side.filter(|_| files[file].is_per_lane) else {
            return counts[file];
        };
        counts[file].min(registers / self.shader.invocations().div_ceil(lanes).max(1) / step * step)
    }

    /// The largest dynamically indexed array that stays in registers, in 32-bit words.
    pub fn indexed_array_words(&self) -> u32 {
        let (registers, words) = (&self.target.registers, self.target.indexed_array_words);
        let tight =
            (0..registers.files.len()).find(|&file| self.register_limit(file) < registers.counts[file]);
        tight.map_or(words, |file| words.min(self.register_limit(file).saturating_sub(8) / 2))
    }
}
