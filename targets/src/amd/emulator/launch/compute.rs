//! Splits a dispatch into workgroups and waves.

use super::super::bits::low_mask;
use super::super::chip::Chip;
use super::super::fault::Error;
use super::super::wave::Wave;
use super::{Launcher, require};

const MAX_WORKGROUP_SIZE: u128 = 1024;

pub struct WavePlace {
    pub group: [u32; 3],
    pub number: u32,
    count: u32,
}

impl WavePlace {
    pub fn workgroup_info(&self, chip: Chip) -> u32 {
        self.count | self.number << chip.pick([6, 20, 20]) | u32::from(self.number == 0) << 31
    }
}

impl Launcher<'_> {
    /// The vector registers get `axes` parts of the local id, and `preload` fills the scalar ones.
    pub(super) fn dispatch(
        &mut self,
        groups: [u32; 3],
        size: [u32; 3],
        axes: usize,
        preload: impl Fn(&Self, &mut Wave, &WavePlace),
    ) -> Result<(), Error> {
        let invocations = size.map(u128::from).iter().product();
        require((1..=MAX_WORKGROUP_SIZE).contains(&invocations), || {
            format!("a workgroup of {size:?} is not of 1 to {MAX_WORKGROUP_SIZE} invocations")
        })?;
        let (invocations, wave_size) = (invocations as u32, self.chip().lanes);
        let count = invocations.div_ceil(wave_size);
        let [width, height, depth] = groups.map(u128::from);
        for index in 0..width * height * depth {
            let group = [index % width, index / width % height, index / width / height].map(|id| id as u32);
            let mut waves = Vec::new();
            for number in 0..count {
                let first = number * wave_size;
                let exec = low_mask(wave_size.min(invocations - first));
                let mut wave = self.new_wave(number, Some(exec));
                let id = |axis: usize, lane: usize| {
                    (first + lane as u32) / [1, size[0], size[0] * size[1]][axis] % size[axis]
                };
                if self.chip().is_rdna3() {
                    wave.preload_vector(0, exec, |lane| {
                        (0..axes).map(|axis| id(axis, lane) << (10 * axis)).sum()
                    });
                } else {
                    (0..axes).for_each(|axis| wave.preload_vector(axis, exec, |lane| id(axis, lane)));
                }
                preload(self, &mut wave, &WavePlace { group, number, count });
                waves.push(wave);
            }
            self.machine.run(&mut waves)?;
        }
        Ok(())
    }
}
