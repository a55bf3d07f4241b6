//! Builds acceleration structures in the layout that `docs/amd.md` gives.

use shoal_systems::reference::environment::{Instance, Outline, Piece, Scene, Transform};

use super::super::memory::Memory;
use super::bytes_of;

const TRIANGLE: u32 = 0;
const BOXES: u32 = 5;
const INSTANCE: u32 = 6;
const BOUNDS: u32 = 7;

/// The least and the greatest corner.
type Bounds = [[f32; 3]; 2];
/// A node's pointer, and what it lies within.
type Child = (u32, Bounds);

fn around(points: impl IntoIterator<Item = [f32; 3]>) -> Bounds {
    points.into_iter().fold([[f32::MAX; 3], [f32::MIN; 3]], |[least, most], point| {
        [
            [0, 1, 2].map(|axis| least[axis].min(point[axis])),
            [0, 1, 2].map(|axis| most[axis].max(point[axis])),
        ]
    })
}

fn put_floats(words: &mut [u32], numbers: &[f32]) {
    words.iter_mut().zip(numbers).for_each(|(word, number)| *word = number.to_bits());
}

/// Its first node is the root, which is written last.
struct Structure(Vec<u32>);

impl Structure {
    fn new() -> Self {
        Self(vec![0; 32])
    }

    fn add(&mut self, kind: u32, node: &[u32]) -> u32 {
        let pointer = self.0.len() as u32 / 2 + kind;
        self.0.extend(node);
        pointer
    }

    fn add_piece(&mut self, piece: &Piece) -> Child {
        let mut node = [0; 16];
        (node[12], node[13]) = (piece.primitive, piece.geometry | u32::from(piece.is_opaque) << 31);
        let (kind, bounds) = match piece.outline {
            Outline::Bounds(bounds) => (BOUNDS, bounds),
            Outline::Triangle(corners) => {
                put_floats(&mut node, corners.as_flattened());
                node[15] = 9;
                (TRIANGLE, padded(around(corners)))
            }
        };
        (self.add(kind, &node), bounds)
    }

    fn add_instance(&mut self, number: u32, instance: &Instance, memory: &mut Memory) -> Child {
        let mut inner = Self::new();
        let pieces = instance.pieces.iter().map(|piece| inner.add_piece(piece)).collect();
        let (address, bounds) = inner.finish(pieces, memory);
        let mut node = [0; 32];
        (node[0], node[1], node[16]) = (address as u32, (address >> 32) as u32, number);
        node[2] = instance.custom_index | u32::from(instance.mask) << 24;
        node[3] = instance.table_offset | u32::from(instance.flags) << 24;
        put_floats(&mut node[4..], instance.to_object.as_flattened());
        put_floats(&mut node[20..], instance.to_world.as_flattened());
        let corner = |number: usize| {
            transformed(&instance.to_world, [0, 1, 2].map(|axis| bounds[number >> axis & 1][axis]))
        };
        (self.add(INSTANCE, &node), padded(around((0..8).map(corner))))
    }

    /// Groups the leaves in fours, as they come. Returns the address.
    fn finish(mut self, mut level: Vec<Child>, memory: &mut Memory) -> (u64, Bounds) {
        let whole = |children: &[Child]| around(children.iter().flat_map(|child| child.1));
        while level.len() > 4 {
            level = level.chunks(4).map(|four| (self.add(BOXES, &boxes(four)), whole(four))).collect();
        }
        self.0[..32].copy_from_slice(&boxes(&level));
        (memory.add_constant(bytes_of(&self.0)), whole(&level))
    }
}

/// So that rounding in the test of a box loses no ray that meets what is in it.
fn padded([least, most]: Bounds) -> Bounds {
    let room = |number: f32| 1e-3 * (1.0 + number.abs());
    [least.map(|number| number - room(number)), most.map(|number| number + room(number))]
}

fn transformed(rows: &Transform, [x, y, z]: [f32; 3]) -> [f32; 3] {
    rows.map(|row| row[0] * x + row[1] * y + row[2] * z + row[3])
}

/// All ones are both no pointer and a NaN.
fn boxes(children: &[Child]) -> [u32; 32] {
    let mut node = [u32::MAX; 32];
    for (position, (pointer, bounds)) in children.iter().enumerate() {
        node[position] = *pointer;
        put_floats(&mut node[4 + 6 * position..], bounds.as_flattened());
    }
    node
}

pub fn build(scene: &Scene, memory: &mut Memory) -> u64 {
    let mut top = Structure::new();
    let instances = (0..).zip(&scene.instances).filter(|(_, instance)| !instance.pieces.is_empty());
    let instances = instances.map(|(number, instance)| top.add_instance(number, instance, memory)).collect();
    top.finish(instances, memory).0
}
