//! Splits a dispatch into workgroups and waves.

use super::super::bits::{LANES, low_mask};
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
    pub fn workgroup_info(&self) -> u32 {
        self.count | self.number << 6 | u32::from(self.number == 0) << 31
    }
}

impl Launcher<'_> {
    /// The first `axes` vector registers get the local id, and `preload` fills the scalar ones.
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
        let (invocations, wave_size) = (invocations as u32, LANES as u32);
        let count = invocations.div_ceil(wave_size);
        let [width, height, depth] = groups.map(u128::from);
        for index in 0..width * height * depth {
            let group = [index % width, index / width % height, index / width / height].map(|id| id as u32);
            let mut waves = Vec::new();
            for number in 0..count {
                let first = number * wave_size;
                let exec = low_mask(invocations - first);
                let mut wave = self.new_wave(number, exec);
                for (axis, stride) in [1, size[0], size[0] * size[1]].into_iter().enumerate().take(axes) {
                    wave.preload_vector(axis, exec, |lane| (first + lane as u32) / stride % size[axis]);
                }
                preload(self, &mut wave, &WavePlace { group, number, count });
                waves.push(wave);
            }
            self.machine.run(&mut waves)?;
        }
        Ok(())
    }
}
