//! What a ray meets in a scene, found by trying every piece.

use spirv::RayFlags;

use super::estimate::Estimate;
use crate::reference::environment::{Outline, Scene, Transform};

/// `VkGeometryInstanceFlagBitsKHR`.
const NEVER_CULLED: u8 = 1;
const FLIPPED: u8 = 2;
const OPAQUE: u8 = 4;
const NOT_OPAQUE: u8 = 8;

pub(super) type Vector = [Estimate; 3];

#[derive(Clone, Copy)]
pub(super) struct Ray {
    pub flags: RayFlags,
    pub mask: u8,
    pub origin: Vector,
    pub direction: Vector,
    pub range: [Estimate; 2],
}

#[derive(Clone, Copy)]
pub(super) struct Hit {
    pub instance: usize,
    pub piece: usize,
    pub distance: Estimate,
    /// Only a triangle has these two.
    pub barycentrics: Option<[Estimate; 2]>,
    pub is_front: bool,
    pub is_opaque: bool,
}

fn dot(left: Vector, right: Vector) -> Estimate {
    Estimate::sum((0..3).map(|axis| left[axis] * right[axis]))
}

fn cross(left: Vector, right: Vector) -> Vector {
    [(1, 2), (2, 0), (0, 1)].map(|(next, last)| left[next] * right[last] - left[last] * right[next])
}

impl Ray {
    /// Its origin and direction in another space.
    pub fn transformed(&self, rows: &Transform) -> [Vector; 2] {
        let rows = rows.map(|row| row.map(Estimate::single));
        let turned = |vector: Vector, [x, y, z, _]: [Estimate; 4]| dot([x, y, z], vector);
        [rows.map(|row| turned(self.origin, row) + row[3]), rows.map(|row| turned(self.direction, row))]
    }

    /// The farthest hit is first. Also tells whether rounding could change which there are.
    pub fn hits(&self, scene: &Scene) -> (Vec<Hit>, bool) {
        let (mut hits, mut is_marginal) = (Vec::new(), false);
        let has = |flag| self.flags.contains(flag);
        for (number, instance) in
            scene.instances.iter().enumerate().filter(|(_, own)| own.mask & self.mask != 0)
        {
            let [origin, direction] = self.transformed(&instance.to_object);
            for (position, piece) in instance.pieces.iter().enumerate() {
                let is_opaque = has(RayFlags::OPAQUE_KHR)
                    || !has(RayFlags::NO_OPAQUE_KHR)
                        && (instance.flags & OPAQUE != 0
                            || piece.is_opaque && instance.flags & NOT_OPAQUE == 0);
                let relative = |point: [f32; 3]| {
                    std::array::from_fn(|axis| Estimate::single(point[axis]) - origin[axis])
                };
                let mut hit = Hit {
                    instance: number,
                    piece: position,
                    distance: self.range[0],
                    barycentrics: None,
                    is_front: false,
                    is_opaque,
                };
                let margins = match piece.outline {
                    _ if has(if is_opaque {
                        RayFlags::CULL_OPAQUE_KHR
                    } else {
                        RayFlags::CULL_NO_OPAQUE_KHR
                    }) =>
                    {
                        continue;
                    }
                    Outline::Triangle(corners) if !has(RayFlags::SKIP_TRIANGLES_KHR) => {
                        self.meet_triangle(corners.map(relative), direction, &mut hit)
                    }
                    Outline::Bounds(corners) if !has(RayFlags::SKIP_AAB_BS_KHR) => {
                        self.meet_bounds(corners.map(relative), direction, &mut hit)
                    }
                    _ => continue,
                };
                hit.is_front ^= instance.flags & FLIPPED != 0;
                let facing = if hit.is_front {
                    RayFlags::CULL_FRONT_FACING_TRIANGLES_KHR
                } else {
                    RayFlags::CULL_BACK_FACING_TRIANGLES_KHR
                };
                if margins.iter().any(|margin| margin.high() < 0.0) {
                    continue;
                }
                is_marginal |= !margins.iter().all(|margin| margin.low() > 0.0);
                let is_culled =
                    hit.barycentrics.is_some() && has(facing) && instance.flags & NEVER_CULLED == 0;
                hits.extend((!is_culled && margins.iter().all(|margin| margin.value > 0.0)).then_some(hit));
            }
        }
        hits.sort_by(|left, right| right.distance.value.total_cmp(&left.distance.value));
        (hits, is_marginal)
    }

    /// Returns numbers that are all positive for a hit. The corners count from the ray's origin.
    fn meet_triangle(&self, [a, b, c]: [Vector; 3], direction: Vector, hit: &mut Hit) -> Vec<Estimate> {
        // Other ways to compute it round elsewhere.
        let loose = |own: Estimate| own.widened(own.error).within_ulps(4.0);
        let volumes = [(b, c), (c, a), (a, b)].map(|(first, second)| dot(direction, cross(first, second)));
        let whole = Estimate::sum(volumes);
        let [first, second, third] = volumes.map(|volume| loose(volume / whole));
        (hit.distance, hit.barycentrics) = (loose(dot(a, cross(b, c)) / whole), Some([second, third]));
        hit.is_front = whole.value < 0.0;
        vec![first, second, third, hit.distance - self.range[0], self.range[1] - hit.distance]
    }

    /// Vulkan lets a box grow, so one that the ray has left before its range starts may count or not.
    fn meet_bounds(&self, [least, most]: [Vector; 2], direction: Vector, hit: &mut Hit) -> Vec<Estimate> {
        let (mut entry, mut exit) = (Estimate::single(0.0), self.range[1]);
        for axis in 0..3 {
            let [one, other] = [least, most].map(|corner| (corner[axis] / direction[axis]).within_ulps(8.0));
            (entry, exit) = (entry.max(one.min(other)), exit.min(one.max(other)));
        }
        hit.distance = entry;
        let late = exit - self.range[0];
        vec![exit - entry, if late.value < 0.0 { late.widened(-2.0 * late.value) } else { late }]
    }
}
