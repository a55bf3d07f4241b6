//! Small scenes around the origin.

use super::numbers::Numbers;
use crate::reference::environment::{Instance, Outline, Piece, Scene};

/// Vulkan fixes no order among a ray's candidates. So either all pieces are opaque, or they tile one plane,
/// which a ray crosses once.
pub(super) fn scene(numbers: &mut Numbers) -> Scene {
    let (is_layered, axis) = (numbers.below(2) == 0, numbers.below(3) as usize);
    let depth = numbers.between(-1.0, 1.0) as f32;
    let instance = |number: u32| {
        // Each of two instances covers one half of the plane, mirrored or not.
        let scale = [[2.0, -2.0][number as usize % 2], [4.0, 1.0][numbers.below(2) as usize], 0.5];
        let shift = [0.0, -0.25, if is_layered { numbers.between(-3.0, 3.0) as f32 } else { depth }];
        let mut own = Instance {
            custom_index: numbers.below(8),
            table_offset: numbers.below(8),
            mask: [0xff, 0x0f, 0xf1][numbers.below(3) as usize],
            flags: [0, 0, 1, 2, 4, if is_layered { 3 } else { 8 }][numbers.below(6) as usize],
            pieces: pieces(numbers, is_layered),
            ..Instance::default()
        };
        for (column, (scale, shift)) in scale.into_iter().zip(shift).enumerate() {
            let row = (column + axis) % 3;
            (own.to_world[row][column], own.to_world[row][3]) = (scale, shift);
            (own.to_object[column][row], own.to_object[column][3]) = (1.0 / scale, -shift / scale);
        }
        own
    };
    Scene { instances: (0..if is_layered { 6 } else { 2 }).map(instance).collect() }
}

fn pieces(numbers: &mut Numbers, is_layered: bool) -> Vec<Piece> {
    let mut pieces = Vec::new();
    for [left, right] in [[0.01, 0.3], [0.31, 1.1], [1.11, 9.0]] {
        for [bottom, top] in [[-9.0, 0.1], [0.11, 9.0]] {
            let [a, b, c, d] =
                [[left, bottom], [right, bottom], [right, top], [left, top]].map(|[x, y]| [x, y, 0.0]);
            let outlines: &[Outline] = match numbers.below(5) {
                0 if !is_layered => &[Outline::Bounds([a, [right, top, 0.001]])],
                1 => &[Outline::Triangle([a, c, b])],
                _ => &[Outline::Triangle([a, b, c]), Outline::Triangle([d, c, a])],
            };
            for &outline in outlines {
                let (primitive, is_opaque) = (pieces.len() as u32, is_layered || numbers.below(2) == 0);
                pieces.push(Piece { outline, geometry: numbers.below(3), primitive, is_opaque });
            }
        }
    }
    pieces
}
