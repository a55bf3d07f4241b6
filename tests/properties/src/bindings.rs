//! The descriptors of set 0 that generated programs use, and what they hold.

use shoal_components::{Scalar, float_bits};
use shoal_systems::reference::environment::{
    Image, Launch, Shape, Slot, TexelFormat, procedural_fetch, procedural_sample,
};

use crate::agreement::SOURCE;
use crate::generator::LANES;

/// Arrays of [`DESCRIPTORS`]. An index that may differ by lane goes only into the `NON_UNIFORM` ones.
pub const BUFFERS: u32 = 2;
pub const NON_UNIFORM_BUFFERS: u32 = 3;
pub const IMAGES: u32 = 4;
pub const NON_UNIFORM_IMAGES: u32 = 5;
pub const SAMPLER: u32 = 6;
/// What a program may wait for.
pub const FLAG_BUFFER: u32 = 7;
pub const FLAG_IMAGE: u32 = 8;
/// Numbers of 8 or 16 bits, which are read and written.
pub const NARROW: u32 = 9;

pub const DESCRIPTORS: u32 = 4;
/// The least number of words in a buffer of an array, and the side of an image.
pub const EXTENT: u32 = 8;
pub const NARROW_PER_LANE: u32 = 4;

#[derive(Clone, Copy, PartialEq)]
pub enum Flag {
    Clear,
    Set,
}

const IMAGE: Image = Image {
    shape: Shape::Plane,
    arrayed: false,
    format: TexelFormat { kind: Scalar::Unsigned, channels: 4 },
    size: [EXTENT, EXTENT, 1],
    layers: 1,
    levels: 1,
    samples: 1,
    filter: procedural_sample,
    filter_error: 0.0,
    content: procedural_fetch,
};

pub fn bind(mut launch: Launch, flag: Flag) -> Launch {
    let mut add = |binding, index, bytes: Vec<u8>| {
        let buffer = launch.memory.add(bytes);
        launch.buffers.insert(Slot { set: 0, binding, index }, buffer);
    };
    for binding in [BUFFERS, NON_UNIFORM_BUFFERS] {
        for index in 0..DESCRIPTORS {
            let (start, length) = (1024 * binding + 128 * index, 4 * EXTENT + 16 * index);
            add(binding, index, SOURCE[start as usize..][..length as usize].to_vec());
        }
    }
    add(FLAG_BUFFER, 0, vec![u8::from(flag == Flag::Set); 4]);
    let tame_half = |place: u32| float_bits(f64::from(place * 37 % 64) / 4.0 - 8.0, 16) as u16;
    add(NARROW, 0, (0..LANES * NARROW_PER_LANE).flat_map(|place| tame_half(place).to_le_bytes()).collect());
    let flag_image = Image {
        format: TexelFormat { channels: 1, ..IMAGE.format },
        content: if flag == Flag::Set { |_, _| [0.5; 4] } else { |_, _| [0.0; 4] },
        ..IMAGE
    };
    let images = [(IMAGES, IMAGE), (NON_UNIFORM_IMAGES, IMAGE), (FLAG_IMAGE, flag_image)];
    launch.images.extend(images.map(|(binding, image)| ((0, binding), image)));
    launch
}
