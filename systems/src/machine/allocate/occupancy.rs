//! Which of 64 registers are taken at each point. Chunks of points keep long ranges cheap.

use bumpalo::Bump;

use super::liveness::Segment;

const CHUNK: usize = 32;

pub(super) struct Occupancy<'b> {
    points: &'b mut [u64],
    /// Taken somewhere in the chunk.
    somewhere: &'b mut [u64],
    /// Taken all through the chunk, and not noted at its points.
    throughout: &'b mut [u64],
}

impl<'b> Occupancy<'b> {
    pub fn new(points: u32, bump: &'b Bump) -> Self {
        let chunks = points as usize / CHUNK + 1;
        let zeros = |count| bump.alloc_slice_fill_copy(count, 0);
        Self { points: zeros(chunks * CHUNK), somewhere: zeros(chunks), throughout: zeros(chunks) }
    }

    #[inline]
    pub fn taken(&self, segments: &[Segment]) -> u64 {
        let union = |masks: &[u64]| masks.iter().fold(0, |all, mask| all | mask);
        let mut taken = 0;
        for segment in segments {
            let (from, to) = (segment.from as usize, segment.to as usize);
            let (first, last) = (from / CHUNK, (to - 1) / CHUNK);
            taken |= self.throughout[first] | self.throughout[last];
            taken |= if last - first < 2 {
                union(&self.points[from..to])
            } else {
                union(&self.points[from..(first + 1) * CHUNK])
                    | union(&self.somewhere[first + 1..last])
                    | union(&self.points[last * CHUNK..to])
            };
        }
        taken
    }

    #[inline]
    pub fn take(&mut self, segments: &[Segment], register: u64) {
        let mark = |masks: &mut [u64]| masks.iter_mut().for_each(|mask| *mask |= register);
        for segment in segments {
            let (from, to) = (segment.from as usize, segment.to as usize);
            let (first, last) = (from / CHUNK, (to - 1) / CHUNK);
            mark(&mut self.somewhere[first..=last]);
            if last - first < 2 {
                mark(&mut self.points[from..to]);
            } else {
                mark(&mut self.points[from..(first + 1) * CHUNK]);
                mark(&mut self.throughout[first + 1..last]);
                mark(&mut self.points[last * CHUNK..to]);
            }
        }
    }
}
