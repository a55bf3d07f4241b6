//! The results of the subgroup cases for 64 lanes, which lavapipe's narrower subgroups cannot give.

use std::ops::Range;

use shoal_properties::agreement::SOURCE;

use super::{LANES, WORDS_PER_LANE};

pub fn expected(case: &str) -> Option<Vec<u32>> {
    let results = match case {
        "subgroup_arithmetic" => arithmetic,
        "subgroup_exchange" => exchange,
        _ => return None,
    };
    let padded = |number| results(Lane(number)).into_iter().chain(std::iter::repeat(0)).take(WORDS_PER_LANE);
    Some((0..LANES as u32).flat_map(padded).collect())
}

#[derive(Clone, Copy)]
struct Lane(u32);

impl Lane {
    fn input(self, position: u32) -> u32 {
        u32::from_le_bytes(SOURCE.as_chunks().0[(self.0 * 32 + position) as usize])
    }

    fn magnitude(self, position: u32) -> u32 {
        (self.input(position) % 61).abs_diff(30)
    }

    fn index(self) -> u32 {
        self.0 % 64
    }

    fn peer(self, index: u32) -> Self {
        Self(self.0 - self.index() + index)
    }

    /// Whether it gets past the early return.
    fn stays(self) -> bool {
        !self.input(31).is_multiple_of(3)
    }

    fn peers(self, indices: Range<u32>, after_return: bool) -> impl Iterator<Item = Self> {
        indices.map(move |index| self.peer(index)).filter(move |peer| !after_return || peer.stays())
    }

    fn cluster(self, size: u32) -> Range<u32> {
        let first = self.index() / size * size;
        first..first + size
    }

    /// The reduction, the inclusive and exclusive scans, and the reduction in clusters of eight.
    fn scans(
        self,
        after_return: bool,
        identity: u32,
        op: fn(u32, u32) -> u32,
        value: fn(Self) -> u32,
    ) -> [u32; 4] {
        let ranges = [0..64, 0..self.index() + 1, 0..self.index(), self.cluster(8)];
        ranges.map(|indices| self.peers(indices, after_return).map(value).fold(identity, op))
    }
}

fn arithmetic(lane: Lane) -> Vec<u32> {
    let signed_min = |left: u32, right: u32| (left as i32).min(right as i32) as u32;
    let signed_max = |left: u32, right: u32| (left as i32).max(right as i32) as u32;
    let mut results = vec![
        lane.scans(false, 0, u32::wrapping_add, |peer| peer.input(0)),
        lane.scans(false, i32::MAX as u32, signed_min, |peer| peer.input(1)),
        lane.scans(false, 0, std::ops::BitXor::bitxor, |peer| peer.input(2)),
    ];
    if !lane.stays() {
        return results.concat();
    }
    let (earlier, all) = (0..lane.index(), 0..64);
    let clustered =
        |size| lane.peers(lane.cluster(size), true).map(|peer| peer.input(16)).fold(0, u32::wrapping_add);
    let wide_sum: u64 = lane.peers(0..lane.index() + 1, true).map(|peer| u64::from(peer.input(14))).sum();
    let greatest = lane.peers(0..64, true).map(|peer| peer.magnitude(15)).fold(0, u32::max);
    results.extend([
        lane.scans(true, 0, u32::wrapping_add, |peer| peer.input(3)),
        lane.scans(true, 1, u32::wrapping_mul, |peer| peer.input(4) | 1),
        lane.scans(true, u32::MAX, u32::min, |peer| peer.input(5)),
        lane.scans(true, 1 << 31, signed_max, |peer| peer.input(6)),
        lane.scans(true, 0, u32::max, |peer| peer.input(7)),
        lane.scans(true, u32::MAX, std::ops::BitAnd::bitand, |peer| peer.input(8) | 0xff_fff0),
        lane.scans(true, 0, std::ops::BitOr::bitor, |peer| peer.input(9) & peer.input(10) & 0xf_0f0f),
        lane.scans(true, 0, u32::wrapping_add, |peer| peer.magnitude(11)),
        lane.scans(true, 0, u32::wrapping_add, |peer| peer.input(12)).map(|sum| sum & 0xffff),
        lane.scans(true, 0, std::ops::BitXor::bitxor, |peer| peer.input(13) % 2),
        [(wide_sum >> 8) as u32, greatest, clustered(2), clustered(32)],
    ]);
    let counts = [all, earlier].map(|indices| 3 * lane.peers(indices, true).count() as u32);
    [&results.concat()[..], &counts].concat()
}

fn exchange(lane: Lane) -> Vec<u32> {
    let (index, word) = (lane.index(), |index| lane.peer(index).input(0));
    let (own_bit, below) = (1u64 << index, (1u64 << index) - 1);
    let mut results = vec![index + 256 * 64 + 65536, word(lane.input(1) % 64), word(index ^ 33), word(41)];
    results.extend([index.checked_sub(3).map_or(0, word), if index < 47 { word(index + 17) } else { 0 }]);
    results.extend([index & !3 | 2, index ^ 1, index ^ 2, index ^ 3].map(word));
    results.extend([
        word(index ^ 1) >> 8,
        word(index ^ 4) % 2,
        (below >> 32) as u32,
        !below as u32,
        (own_bit >> 32) as u32,
    ]);
    if !lane.stays() {
        return results;
    }
    let mut left: Vec<_> = lane.peers(0..64, true).collect();
    let ballot: u64 = left.iter().map(|peer| u64::from(peer.input(2) % 2) << peer.index()).sum();
    let (odd, first) = (lane.input(2) % 2, left[0]);
    results.extend([ballot as u32, (ballot >> 32) as u32]);
    results.extend([!0, below | own_bit, below].map(|mask| (ballot & mask).count_ones()));
    results.extend([ballot.trailing_zeros(), ballot.ilog2(), (ballot >> (63 - index)) as u32 & 1, odd]);
    results.extend([u32::from(first.0 == lane.0), first.input(0), 1, odd]);
    let mut turn = 0;
    while let Some(key) = Some(left[0].input(3) % 5).filter(|&key| key != lane.input(3) % 5) {
        left.retain(|peer| peer.input(3) % 5 != key);
        turn += 1;
    }
    results.push(turn);
    results
}
