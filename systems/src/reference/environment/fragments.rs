//! Quads of pixels, and the triangles whose inputs they interpolate.

use std::collections::BTreeMap;

/// What one four-component parameter carries from a vertex shader, or into a fragment shader.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Varying {
    Location(u32),
    PrimitiveId,
    Layer,
    ViewportIndex,
    PointCoord,
    /// Four distances from the given multiple of four on: clip distances count from 0, and cull distances
    /// from 8, so that neither depends on how many of the other a shader declares.
    Distances(u32),
}

impl Varying {
    pub const FIRST_CULL_DISTANCE: u32 = 8;

    pub fn clip_distance(number: u32) -> Self {
        Self::Distances(number & !3)
    }

    pub fn cull_distance(number: u32) -> Self {
        Self::clip_distance(number.saturating_add(Self::FIRST_CULL_DISTANCE))
    }
}

/// A quantity that is linear in the position on screen.
#[derive(Clone, Copy, Debug, Default)]
pub struct Plane {
    pub at_origin: f32,
    pub per_x: f32,
    pub per_y: f32,
}

impl Plane {
    pub fn at(&self, [x, y]: [f32; 2]) -> f32 {
        let product = |slope: f32, distance: f32| f64::from(slope) * f64::from(distance);
        (f64::from(self.at_origin) + product(self.per_x, x) + product(self.per_y, y)) as f32
    }
}

/// With barycentrics `i` and `j`, an input is `v0 + i * (v1 - v0) + j * (v2 - v0)`. A flat one is `v0`.
#[derive(Clone, Debug, Default)]
pub struct Primitive {
    /// The components at each vertex, widened as an [`Output`](super::Output) is. A missing one is zero.
    pub varyings: BTreeMap<Varying, [[u32; 4]; 3]>,
    /// `i` and `j` with perspective correction. They too are planes, so that interpolating at an
    /// offset by their derivatives is exact.
    pub perspective: [Plane; 2],
    pub linear: [Plane; 2],
    pub depth: Plane,
    /// The clip-space w: the reciprocal of `FragCoord.w`.
    pub clip_w: Plane,
    pub front_facing: bool,
    /// Whether its fragments are two pixels wide, and two high.
    pub is_coarse: [bool; 2],
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Quad {
    /// An index in [`Fragments::primitives`]. It never falls from one quad to the next.
    pub primitive: usize,
    /// Of its top left pixel.
    pub corner: [u32; 2],
    /// The sample masks of its top left, top right, bottom left and bottom right pixels. 0 makes a helper.
    pub coverage: [u32; 4],
    pub sample: u32,
}

/// Four invocations for each quad.
#[derive(Clone, Debug, Default)]
pub struct Fragments {
    pub primitives: Vec<Primitive>,
    pub quads: Vec<Quad>,
    /// Within a pixel, from 0 to 1.
    pub sample_positions: [[f32; 2]; 16],
    /// Within a pixel, from 0 to 1.
    pub centroid: [f32; 2],
}

/// How an input is interpolated between the vertices.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Blend {
    Perspective,
    Linear,
}

/// Where in its pixel an input is interpolated.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Spot {
    Center,
    Centroid,
    /// At the invocation's own sample.
    OwnSample,
    Sample(u32),
    /// From the centre.
    Offset([f32; 2]),
}

impl Fragments {
    pub fn quad(&self, invocation: usize) -> &Quad {
        &self.quads[invocation / 4]
    }

    pub fn primitive(&self, invocation: usize) -> &Primitive {
        &self.primitives[self.quad(invocation).primitive]
    }

    pub fn coverage(&self, invocation: usize) -> u32 {
        self.quad(invocation).coverage[invocation % 4]
    }

    pub fn layer(&self, invocation: usize) -> u32 {
        self.primitive(invocation).varyings.get(&Varying::Layer).map_or(0, |vertices| vertices[0][0])
    }

    pub fn pixel(&self, invocation: usize) -> [u32; 2] {
        let [x, y] = self.quad(invocation).corner;
        [x + (invocation as u32 & 1), y + (invocation as u32 >> 1 & 1)]
    }

    pub fn position(&self, invocation: usize, spot: Spot) -> [f32; 2] {
        let within = match spot {
            Spot::Center => [0.5; 2],
            Spot::Centroid => self.centroid,
            Spot::OwnSample => self.sample_positions[self.quad(invocation).sample as usize % 16],
            Spot::Sample(sample) => self.sample_positions[sample as usize % 16],
            Spot::Offset(offset) => offset.map(|distance| distance + 0.5),
        };
        let pixel = self.pixel(invocation);
        [pixel[0] as f32 + within[0], pixel[1] as f32 + within[1]]
    }

    pub fn barycentrics(&self, invocation: usize, blend: Blend, spot: Spot) -> [f32; 2] {
        let primitive = self.primitive(invocation);
        let planes = if blend == Blend::Perspective { primitive.perspective } else { primitive.linear };
        planes.map(|plane| plane.at(self.position(invocation, spot)))
    }

    /// The x and y of the pixel's centre, the depth there, and the clip-space w.
    pub fn coordinates(&self, invocation: usize) -> [f32; 4] {
        let (primitive, center) = (self.primitive(invocation), self.position(invocation, Spot::Center));
        [center[0], center[1], primitive.depth.at(center), primitive.clip_w.at(center)]
    }
}
