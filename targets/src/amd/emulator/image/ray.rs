//! `image_bvh_intersect_ray`: one ray against one node of a bounding volume hierarchy in memory.
//!
//! The manuals leave the nodes out. Their layout and the results are those that RADV relies on.

use super::super::access::in_lane;
use super::super::bits::{Tracked, field, flag, lanes, low_mask};
use super::super::chip::Chip;
use super::super::fault::{Checked, FaultKind, illegal};
use super::super::footprint::{Direction, Footprint, Path, Unit};
use super::super::memory::Memory;
use super::super::scoreboard::Traffic;
use super::super::wave::Wave;
use super::Texel;
use super::decode::Fields;

/// The low three bits of a node pointer. The hardware leaves the last two kinds to the shader.
const TRIANGLE: u64 = 0;
const BOXES: u64 = 5;
const FIRST_USER_NODE: u64 = 6;
const NO_CHILD: u32 = u32::MAX;
/// In a triangle's last word: I is the weight of the second vertex, and J that of the third.
const USUAL_BARYCENTRICS: u32 = 9;
const MISS: [f32; 4] = [f32::INFINITY, 1.0, 0.0, 0.0];

pub struct RayTest {
    /// The node pointer, the extent, the origin, the direction and its reciprocals.
    addresses: Vec<u16>,
    data: u16,
    descriptor: u16,
}

struct Hierarchy {
    base: u64,
    last_node: u64,
    /// In units of 2^-24.
    box_growth: u32,
    sorts: bool,
}

struct Ray {
    extent: f32,
    origin: [f32; 3],
    direction: [f32; 3],
    reciprocals: [f32; 3],
}

impl RayTest {
    pub fn new(fields: &Fields, pointer_words: u16, chip: Chip) -> Checked<Self> {
        let is_plain = !(fields.has_16_bit_address || fields.has_16_bit_data || fields.reports_residency);
        let is_whole = fields.mask == 15 && fields.is_unnormalized && fields.has_short_descriptor;
        if !is_plain || !is_whole || fields.dimension != 0 || fields.sampler != 0 {
            return Err(illegal(
                "a ray test needs dmask 0xf, unorm and r128, and nothing else; a16 is not modelled",
            ));
        }
        let addresses = if chip.is_rdna3() && fields.addresses.len() > 1 {
            let groups = fields.addresses.iter().zip([pointer_words, 1, 3, 3, 3]);
            groups.flat_map(|(&first, count)| first..first + count).collect()
        } else {
            fields.address_registers(10 + usize::from(pointer_words), chip)?
        };
        Ok(Self { addresses, data: fields.data, descriptor: fields.descriptor })
    }

    pub fn footprint(&self) -> Footprint {
        let footprint = Footprint::of(Unit::Memory(Path::Ray, Direction::Load));
        footprint.reading(self.addresses.iter().copied()).writing(self.data..self.data + 4)
    }

    pub fn execute(&self, wave: &mut Wave, memory: &Memory) -> Checked {
        let (hierarchy, active) =
            (Hierarchy::parse(wave.send_address_words(self.descriptor)?)?, wave.active_lanes()?);
        let (pointer, ray) = self.addresses.split_at(self.addresses.len() - 10);
        let pointer = pointer
            .iter()
            .map(|&register| wave.read_addresses(register, active))
            .collect::<Checked<Vec<_>>>()?;
        let ray = ray.iter().map(|&register| wave.read_vector(register)).collect::<Checked<Vec<_>>>()?;
        let mut results = Vec::new();
        for lane in lanes(active) {
            let node = pointer.iter().rev().fold(0, |node, words| node << 32 | u64::from(words[lane]));
            let number = |index: usize| f32::from_bits(ray[index].values[lane]);
            let [origin, direction, reciprocals] =
                [1, 4, 7].map(|first| [0, 1, 2].map(|axis| number(first + axis)));
            let result =
                hierarchy.test(node, &Ray { extent: number(0), origin, direction, reciprocals }, memory);
            let is_defined = ray.iter().all(|register| !flag(register.tainted, lane as u32));
            results.push((lane, result.map_err(|cause| in_lane(cause, lane))?.filter(|_| is_defined)));
        }
        let queue = wave.scoreboard.issue_access(Traffic::Ray);
        for (channel, register) in (self.data..self.data + 4).enumerate() {
            let register = wave.load_destination(register, queue)?;
            for &(lane, result) in &results {
                register.set(
                    lane,
                    result.map_or(Tracked::NEVER_WRITTEN, |words| Tracked::known(words[channel].into())),
                );
            }
        }
        Ok(())
    }
}

impl Hierarchy {
    fn parse(words: [u32; 4]) -> Checked<Self> {
        let [low, high] = [0, 2].map(|first| u64::from(words[first]) | u64::from(words[first + 1]) << 32);
        let (kind, returns_barycentrics) = (field(high, 60, 4), flag(high, 56));
        if kind != 8 || !returns_barycentrics || field(low, 40, 15) != 0 || field(high, 42, 14) != 0 {
            let detail = "the descriptor is not that of a hierarchy without flags, whose triangles return barycentrics";
            return Err(FaultKind::BadDescriptor.because(detail));
        }
        Ok(Self {
            base: (low & low_mask(40)) << 8,
            last_node: high & low_mask(42),
            box_growth: field(low, 55, 8),
            sorts: flag(low, 63),
        })
    }

    fn test(&self, node: u64, ray: &Ray, memory: &Memory) -> Checked<Texel> {
        let (index, kind) = (node >> 3, node & 7);
        if kind >= FIRST_USER_NODE {
            return Ok(None);
        }
        if index > self.last_node {
            return Err(
                FaultKind::BadAddress.because(format_args!("node {node:#x} is past the descriptor's size"))
            );
        }
        let address = self.base + 64 * index;
        match kind {
            TRIANGLE => triangle(read_node(memory, address)?, ray).map(Some),
            BOXES => Ok(Some(self.boxes(read_node(memory, address)?, ray))),
            _ => Err(FaultKind::BadAddress.because(format_args!("nodes of type {kind} are not modelled"))),
        }
    }

    /// The node is four child pointers, and then the two corners of each child.
    fn boxes(&self, node: [u32; 28], ray: &Ray) -> [u32; 4] {
        let mut hits = [0, 1, 2, 3].map(|child| {
            let corners = std::array::from_fn(|index| f32::from_bits(node[4 + 6 * child + index]));
            self.entry_distance(corners, ray)
                .map_or((f32::INFINITY, NO_CHILD), |distance| (distance, node[child]))
        });
        if self.sorts {
            hits.sort_by(|first, second| first.0.total_cmp(&second.0));
        }
        hits.map(|(_, child)| child)
    }

    /// A box whose first coordinate is NaN is unused.
    fn entry_distance(&self, corners: [f32; 6], ray: &Ray) -> Option<f32> {
        let (mut entry, mut exit) = (0.0f32, f32::INFINITY);
        for axis in 0..3 {
            let reciprocal = ray.reciprocals[axis].clamp(f32::MIN, f32::MAX);
            let [near, far] = [0, 3].map(|corner| (corners[corner + axis] - ray.origin[axis]) * reciprocal);
            (entry, exit) = (entry.max(near.min(far)), exit.min(near.max(far)));
        }
        let growth = 1.0 + self.box_growth as f32 * f32::EPSILON / 2.0;
        (!corners[0].is_nan() && entry <= exit.min(ray.extent) * growth).then_some(entry.min(f32::MAX))
    }
}

fn read_node<const WORDS: usize>(memory: &Memory, address: u64) -> Checked<[u32; WORDS]> {
    let mut words = [0; WORDS];
    for (word, offset) in words.iter_mut().zip((0..).step_by(4)) {
        *word = memory.read(address + offset, 4)?.require(FaultKind::UndefinedData, "the node")? as u32;
    }
    Ok(words)
}

fn triple_product(a: [f64; 3], b: [f64; 3], c: [f64; 3]) -> f64 {
    (0..3)
        .map(|axis| a[axis] * (b[(axis + 1) % 3] * c[(axis + 2) % 3] - b[(axis + 2) % 3] * c[(axis + 1) % 3]))
        .sum()
}

/// The numerator of the distance, a denominator that is positive for a front face, and the numerators of I and J.
/// The extent plays no part.
fn triangle(node: [u32; 16], ray: &Ray) -> Checked<[u32; 4]> {
    if node[15] & 15 != USUAL_BARYCENTRICS {
        return Err(illegal(format_args!(
            "only triangles whose last word is {USUAL_BARYCENTRICS} are modelled"
        )));
    }
    let from_origin = |word: usize| f64::from(f32::from_bits(node[word])) - f64::from(ray.origin[word % 3]);
    let [a, b, c] = [0, 3, 6].map(|first| [0, 1, 2].map(|axis| from_origin(first + axis)));
    let direction = ray.direction.map(f64::from);
    let weights = [(c, b), (a, c), (b, a)].map(|(first, second)| triple_product(direction, first, second));
    let (denominator, distance) = (weights.iter().sum::<f64>(), triple_product(a, c, b));
    let agrees = |number: &f64| number * denominator >= 0.0;
    let is_hit = denominator != 0.0 && weights.iter().all(agrees) && agrees(&distance);
    let result = if is_hit {
        [distance, denominator, weights[1], weights[2]].map(|number| number as f32)
    } else {
        MISS
    };
    Ok(result.map(f32::to_bits))
}
