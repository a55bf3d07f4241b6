//! Images without storage: a texel is a function of everything that its request holds.
//!
//! The function is smooth in each float operand, so that a rounding error stays small while a wrong
//! operand shows. Images have no edge: their size matters only to queries and to clamping the layer.

use std::collections::BTreeMap;

use shoal_components::Scalar;

use super::Slot;

/// No float channel changes faster than this with any one float operand.
pub const TEXEL_SLOPE: f64 = AMPLITUDE * 2.0;
/// An integer channel is the float one times this, rounded down.
pub const INTEGER_TEXEL_STEPS: f64 = 16.0;
const AMPLITUDE: f64 = 0.45;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Line,
    Plane,
    Volume,
    Cube,
}

impl Shape {
    /// How many coordinates name a texel within a layer or face.
    pub fn axes(self) -> usize {
        match self {
            Self::Line => 1,
            Self::Plane | Self::Cube => 2,
            Self::Volume => 3,
        }
    }
}

/// Channels of 32 bits. Those that a storage image or texel buffer lacks read as 0, 0, 0 and 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TexelFormat {
    pub kind: Scalar,
    pub channels: usize,
}

impl TexelFormat {
    /// Replaces the channels that the format lacks.
    pub fn complete(self, mut texel: [u32; 4]) -> [u32; 4] {
        let missing = [0, 0, 0, if self.kind == Scalar::Float { 1f32.to_bits() } else { 1 }];
        texel[self.channels..].copy_from_slice(&missing[self.channels..]);
        texel
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Image {
    pub shape: Shape,
    pub arrayed: bool,
    pub format: TexelFormat,
    /// 1 along an axis that it lacks.
    pub size: [u32; 3],
    /// For a cube, whole cubes. 1 unless it is arrayed.
    pub layers: u32,
    pub levels: u32,
    pub samples: u32,
    /// [`procedural_sample`], unless a test needs texels that a real driver can give too.
    pub filter: fn(&Image, &SampleRequest) -> [f64; 4],
    /// How far from what `filter` gives a driver's channel may lie.
    pub filter_error: f64,
    /// Likewise [`procedural_fetch`].
    pub content: fn(&Image, &TexelPlace) -> [f64; 4],
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SampleKind {
    #[default]
    Filter,
    /// Of this component; 0 when comparing. Four separate offsets make four gathers, each giving its
    /// last channel.
    Gather(u32),
    QueryLod,
}

/// One access through a sampler. Whatever lies along an axis that the image lacks is ignored.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct SampleRequest {
    pub image: Slot,
    /// The same slot, for a combined descriptor.
    pub sampler: Slot,
    pub kind: SampleKind,
    /// After any projection. On a cube, `s` and `t` within the face, from 0 to 1.
    pub coordinates: [f32; 3],
    /// +X, -X, +Y, -Y, +Z, -Z. Of equal axes, the later one wins.
    pub face: u32,
    /// Rounded to the nearest even, and not yet clamped.
    pub layer: i32,
    /// Of `coordinates`, along x and along y: as given, or else the second and the third lane of the
    /// quad less the first. None with an explicit level, and for a gather.
    pub derivatives: Option<[[f32; 3]; 2]>,
    /// With derivatives, the bias.
    pub lod: f32,
    /// 0 without one.
    pub min_lod: f32,
    /// Only the low six bits of each count.
    pub offset: [i32; 3],
    pub reference: Option<f32>,
}

/// One texel, for a fetch, a read, a write or an atomic.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TexelPlace {
    pub image: Slot,
    /// With any offset added, and 0 along an axis that the image lacks.
    pub coordinates: [i32; 3],
    /// On a cube, six times the layer plus the face.
    pub layer: i32,
    pub level: i32,
    pub sample: i32,
}

/// The last value written to each texel, completed by its format.
pub type WrittenTexels = BTreeMap<TexelPlace, [u32; 4]>;

impl Image {
    pub fn size_at(&self, level: u32) -> [u32; 3] {
        self.size.map(|size| size.checked_shr(level).unwrap_or(0).max(1))
    }

    /// The four channels. A comparison's result is in the first, and so are the two of `QueryLod`.
    pub fn sample(&self, request: &SampleRequest) -> [u32; 4] {
        let kind = if request.kind == SampleKind::QueryLod { Scalar::Float } else { self.format.kind };
        (self.filter)(self, request).map(|channel| encode_channel(kind, channel))
    }

    pub fn read(&self, place: &TexelPlace, written: &WrittenTexels) -> [u32; 4] {
        let original =
            || (self.content)(self, place).map(|channel| encode_channel(self.format.kind, channel));
        written.get(place).copied().unwrap_or_else(|| self.format.complete(original()))
    }

    pub fn write(&self, place: TexelPlace, texel: [u32; 4], written: &mut WrittenTexels) {
        written.insert(place, self.format.complete(texel));
    }
}

pub fn encode_channel(kind: Scalar, channel: f64) -> u32 {
    if kind == Scalar::Float { (channel as f32).to_bits() } else { (channel * INTEGER_TEXEL_STEPS) as u32 }
}

/// Scrambles a number, as SplitMix64 does its state.
pub fn scramble(state: u64) -> u64 {
    let state = state.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let state = (state ^ state >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let state = (state ^ state >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    state ^ state >> 31
}

fn digest(slot: Slot, words: impl IntoIterator<Item = i32>) -> u64 {
    let words =
        [slot.set, slot.binding, slot.index].into_iter().chain(words.into_iter().map(|word| word as u32));
    words.fold(0, |state, word| scramble(state ^ u64::from(word)))
}

/// Each channel is a sine wave. The integers set its phase, and each float has its own frequency.
fn waves(integers: u64, floats: &[f32]) -> [f64; 4] {
    let fraction = |seed: u64| (scramble(seed) >> 11) as f64 / (1u64 << 53) as f64;
    std::array::from_fn(|channel| {
        let mut angle = std::f64::consts::TAU * fraction(integers ^ channel as u64);
        for (position, &operand) in floats.iter().enumerate().filter(|pair| *pair.1 != 0.0) {
            angle += (0.5 + 1.5 * fraction((4 * position + channel) as u64)) * f64::from(operand);
        }
        0.5 + AMPLITUDE * libm::sin(angle)
    })
}

pub fn procedural_sample(image: &Image, request: &SampleRequest) -> [f64; 4] {
    let axes = image.shape.axes();
    let used = |along: [f32; 3]| [0, 1, 2].map(|axis| if axis < axes { along[axis] } else { 0.0 });
    let [along_x, along_y] = request.derivatives.unwrap_or_default();
    let levels = [request.lod, request.min_lod, request.reference.unwrap_or(0.0)];
    let floats = [used(request.coordinates), used(along_x), used(along_y), levels];
    let kind = match request.kind {
        SampleKind::Filter => -1,
        SampleKind::QueryLod => -2,
        SampleKind::Gather(component) => component as i32,
    };
    // The level of detail does not depend on the layer, so a query names none.
    let last_layer = if request.kind == SampleKind::QueryLod { 0 } else { image.layers as i32 - 1 };
    let (has_derivatives, compares) =
        (request.derivatives.is_some().into(), request.reference.is_some().into());
    let integers = [kind, request.face as i32, request.layer.clamp(0, last_layer), has_derivatives, compares];
    let offsets = request.offset[..axes].iter().map(|offset| offset & 63);
    let state = digest(request.image, integers) ^ digest(request.sampler, offsets).rotate_left(1);
    waves(state, floats.as_flattened())
}

pub fn procedural_fetch(_: &Image, place: &TexelPlace) -> [f64; 4] {
    let words = place.coordinates.into_iter().chain([place.layer, place.level, place.sample]);
    waves(digest(place.image, words), &[])
}

#[cfg(test)]
mod tests {
    use super::*;

    const VOLUME: Image = Image {
        shape: Shape::Volume,
        arrayed: true,
        format: TexelFormat { kind: Scalar::Float, channels: 4 },
        size: [8; 3],
        layers: 4,
        levels: 3,
        samples: 1,
        filter: procedural_sample,
        filter_error: 0.0,
        content: procedural_fetch,
    };

    fn change(alter: impl Fn(&mut SampleRequest)) -> f64 {
        let derivatives = Some([[0.0; 3]; 2]);
        let before = SampleRequest { derivatives, reference: Some(0.0), ..SampleRequest::default() };
        let mut after = before;
        alter(&mut after);
        let pairs = procedural_sample(&VOLUME, &before).into_iter().zip(procedural_sample(&VOLUME, &after));
        pairs.map(|(before, after)| (before - after).abs()).fold(0.0, f64::max)
    }

    #[test]
    fn every_float_operand_shows_and_none_is_steep() {
        let setters: [fn(&mut SampleRequest, f32); 5] = [
            |request, step| request.coordinates[2] = step,
            |request, step| request.derivatives = Some([[0.0; 3], [0.0, step, 0.0]]),
            |request, step| request.lod = step,
            |request, step| request.min_lod = step,
            |request, step| request.reference = Some(step),
        ];
        for set in setters {
            assert!((1e-4..=0.01 * TEXEL_SLOPE).contains(&change(|request| set(request, 0.01))));
        }
    }

    #[test]
    fn every_integer_operand_shows() {
        let changes: [fn(&mut SampleRequest); 7] = [
            |request| request.image.index = 1,
            |request| request.sampler.binding = 1,
            |request| request.kind = SampleKind::Gather(0),
            |request| request.face = 1,
            |request| request.layer = 1,
            |request| request.offset[1] = -1,
            |request| request.derivatives = None,
        ];
        assert!(changes.into_iter().all(|alter| change(alter) > 0.01));
    }
}
