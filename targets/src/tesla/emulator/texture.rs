//! Turns a texture instruction's registers into the environment's requests.

use shoal_systems::reference::environment::{
    Image, SampleKind, SampleRequest, Shape, Slot, TexelPlace, read_scalar,
};

use super::execute::Machine;
use super::float::{nearest, number};
use super::instruction::TextureAccess;
use super::instruction::TextureOperation::{
    AtLevel, Biased, Fetch, Gather, Implicit, PrepareCube, QueryLevel, Size,
};
use super::memory::unbound;
use super::warp::Warp;
use crate::emulation::bits::{Tracked, lanes};
use crate::emulation::fault::{Cause, Checked, FaultKind, illegal};
use crate::emulation::float::cube;
use crate::tesla::abi::Texture;

/// A pixel of a multisampled image is far wider than a driver's, so that a sample which it lacks does not
/// land in the next pixel: the environment's images have no edges.
const SAMPLE_SHIFTS: [u32; 2] = [7, 1];
/// No image has more.
const LAYERS: u32 = 512;

pub fn sample_shifts(image: &Image) -> [u32; 2] {
    if image.samples > 1 { SAMPLE_SHIFTS } else { [0; 2] }
}

fn mismatch(detail: &str) -> Cause {
    FaultKind::BadDescriptor.because(detail)
}

/// One lane's use of an image. What returns an `Option` has no answer when an argument is undefined.
struct Lookup<'a> {
    warp: &'a Warp,
    lane: usize,
    access: &'a TextureAccess,
    slot: Slot,
    image: &'a Image,
}

impl Warp {
    fn argument(&self, access: &TextureAccess, lane: usize, index: usize) -> Option<u32> {
        let Tracked { value, undefined } = self.registers[access.first_register + index][lane];
        (undefined == 0).then_some(value as u32)
    }
}

impl Machine<'_> {
    /// The channels of the instruction's mask, packed. `running` holds the lanes that run it.
    pub fn access_texture(
        &self,
        warp: &Warp,
        lane: usize,
        access: &TextureAccess,
        running: u64,
    ) -> Checked<[Tracked; 4]> {
        let interface = &self.program.interface;
        let texel = match interface.textures.get(access.texture) {
            None => return Err(unbound(format_args!("$t{}", access.texture))),
            Some(&Texture::TexelBuffer(slot)) => {
                self.texel_buffer(slot, access, warp.argument(access, lane, 0))?
            }
            Some(&Texture::Image(slot)) => {
                let image = self.launch.images.get(&(slot.set, slot.binding)).ok_or_else(|| unbound(slot))?;
                let lookup = Lookup { warp, lane, access, slot, image };
                lookup.check(running)?;
                match access.operation {
                    Size => lookup.size(),
                    Fetch => lookup.place().map(|place| image.read(&place, &self.effects.texels)),
                    PrepareCube => lookup.prepared(),
                    _ => {
                        let sampler = interface.samplers.get(access.sampler);
                        lookup.sample(*sampler.ok_or_else(|| unbound(format_args!("$s{}", access.sampler)))?)
                    }
                }
            }
        };
        let mut results = [Tracked::NEVER_WRITTEN; 4];
        if let Some(texel) = texel.filter(|_| !access.skips_helpers || warp.helpers >> lane & 1 == 0) {
            for (result, channel) in results.iter_mut().zip(lanes(access.channels.into())) {
                *result = Tracked::known(texel[channel].into());
            }
        }
        Ok(results)
    }

    fn texel_buffer(
        &self,
        slot: Slot,
        access: &TextureAccess,
        index: Option<u32>,
    ) -> Checked<Option<[u32; 4]>> {
        let format = self.launch.texel_buffers.get(&(slot.set, slot.binding)).ok_or_else(|| unbound(slot))?;
        let bytes =
            self.launch.buffers.get(&slot).map_or(&[][..], |&buffer| self.effects.memory.bytes(buffer));
        let channel =
            |index: u32, channel| read_scalar(bytes, 4 * (index as usize * format.channels + channel), 4);
        match access.operation {
            Size => Ok(Some([(bytes.len() / (4 * format.channels)) as u32, 1, 1, 1])),
            Fetch => Ok(index.map(|index| {
                format.complete([0, 1, 2, 3].map(|number| channel(index, number).unwrap_or(0) as u32))
            })),
            _ => Err(mismatch("a texel buffer cannot be sampled")),
        }
    }
}

impl Lookup<'_> {
    fn argument(&self, index: usize) -> Option<u32> {
        self.warp.argument(self.access, self.lane, index)
    }

    fn float(&self, lane: usize, index: usize) -> Option<f64> {
        self.warp.argument(self.access, lane, index).map(|bits| number(bits.into()))
    }

    fn axes(&self) -> usize {
        if self.access.is_cube { 3 } else { self.image.shape.axes() }
    }

    /// Without a direction, a cube is an array of faces.
    fn has_layer(&self) -> bool {
        let is_faces = self.image.shape == Shape::Cube && !self.access.is_cube;
        (self.image.arrayed || is_faces) && self.access.operation != QueryLevel
    }

    fn has_level(&self) -> bool {
        matches!(self.access.operation, Biased | AtLevel)
    }

    /// How many arguments come before any reference and level.
    fn leading(&self) -> usize {
        self.axes() + usize::from(self.has_layer())
    }

    fn check(&self, running: u64) -> Checked {
        let TextureAccess { operation, arguments, is_cube, .. } = *self.access;
        let least = self.leading() + usize::from(self.has_level());
        let most = least + usize::from(!matches!(operation, QueryLevel | PrepareCube));
        if operation != Size && !(least..=most).contains(&arguments) {
            return Err(mismatch(&format!("the image takes {least} to {most} arguments, not {arguments}")));
        } else if is_cube && self.image.shape != Shape::Cube {
            return Err(mismatch("the image is no cube"));
        } else if self.image.samples > 1 && !matches!(operation, Fetch | Size) {
            return Err(mismatch("a multisampled image cannot be sampled"));
        }
        let direction = is_cube.then(|| self.direction(self.lane)).flatten();
        let largest =
            direction.map(|direction| direction.iter().fold(0.0, |most, along| along.abs().max(most)));
        // Dividing by a magnitude that is tiny, huge or zero gives no finite direction, or none at all.
        if largest.is_some_and(|largest| largest.is_normal() && (largest - 1.0).abs() > 1e-5) {
            return Err(illegal("the direction is not divided by its largest magnitude"));
        }
        if self.has_level() {
            let quad = lanes(running & 15 << (self.lane & !3));
            let mut levels =
                quad.filter_map(|lane| self.float(lane, arguments - 1)).filter(|level| !level.is_nan());
            if levels.next().is_some_and(|first| levels.any(|level| level != first)) {
                return Err(illegal("the lanes of a quad disagree on the level or bias"));
            }
        }
        Ok(())
    }

    fn size(&self) -> Option<[u32; 4]> {
        let ([width, height, depth], [across, down]) =
            (self.image.size_at(self.argument(0)?), sample_shifts(self.image));
        let mut answer = [width << across, height << down, depth, self.image.levels];
        if self.image.arrayed && self.axes() < 3 {
            answer[self.axes()] = self.image.layers;
        }
        Some(answer)
    }

    fn place(&self) -> Option<TexelPlace> {
        let mut place = TexelPlace { image: self.slot, ..TexelPlace::default() };
        for axis in 0..self.axes() {
            place.coordinates[axis] = (self.argument(axis)? as i32).wrapping_add(self.access.offset[axis]);
        }
        if self.has_layer() {
            place.layer = self.argument(self.axes())? as i32;
        }
        if self.access.arguments > self.leading() {
            place.level = self.argument(self.leading())? as i32;
        }
        if self.image.samples > 1 {
            let ([x, y, _], [across, down]) = (place.coordinates, SAMPLE_SHIFTS);
            place.sample = x & 1 | (y & 1) << 1 | (x & ((1 << across) - 2)) << 1;
            place.coordinates = [x >> across, y >> down, 0];
        }
        Some(place)
    }

    fn direction(&self, lane: usize) -> Option<[f64; 3]> {
        let along = |axis| if axis < self.axes() { self.float(lane, axis) } else { Some(0.0) };
        Some([along(0)?, along(1)?, along(2)?])
    }

    /// A lane's coordinates, and the face that its direction picks.
    fn point(&self, lane: usize) -> Option<([f32; 3], u32)> {
        let [x, y, z] = self.direction(lane)?;
        if !self.access.is_cube {
            return Some(([x, y, z].map(|along| along as f32), 0));
        }
        let [face, s, t, span] = cube(x, y, z);
        let within = |along: f64| (along / span.abs() + 0.5) as f32;
        Some(([within(s), within(t), 0.0], face as u32))
    }

    fn layer(&self) -> Option<u32> {
        if self.has_layer() { self.argument(self.axes()) } else { Some(0) }
    }

    fn prepared(&self) -> Option<[u32; 4]> {
        let ([s, t, _], face) = self.point(self.lane)?;
        Some([nearest(s.into()) as u32, nearest(t.into()) as u32, 6 * self.layer()?.min(LAYERS) + face, 0])
    }

    fn sample(&self, sampler: Slot) -> Option<[u32; 4]> {
        let TextureAccess { operation, arguments, offset, is_cube, .. } = *self.access;
        let ((coordinates, face), layer) = (self.point(self.lane)?, self.layer()?);
        let (face, layer) =
            if self.image.shape == Shape::Cube && !is_cube { (layer % 6, layer / 6) } else { (face, layer) };
        let layer = layer.min(LAYERS) as i32;
        let mut request = SampleRequest {
            image: self.slot,
            sampler,
            coordinates,
            face,
            layer,
            offset,
            ..SampleRequest::default()
        };
        request.kind = match operation {
            Gather => SampleKind::Gather(0),
            QueryLevel => SampleKind::QueryLod,
            _ => SampleKind::Filter,
        };
        if arguments > self.leading() + usize::from(self.has_level()) {
            request.reference = Some(self.float(self.lane, self.leading())? as f32);
        }
        if self.has_level() {
            request.lod = self.float(self.lane, arguments - 1)? as f32;
        }
        if matches!(operation, Implicit | Biased | QueryLevel) {
            let corner = |step| Some(self.point(self.lane & !3 | step)?.0);
            let origin = corner(0)?;
            request.derivatives =
                Some([corner(1)?, corner(2)?].map(|moved| [0, 1, 2].map(|axis| moved[axis] - origin[axis])));
        }
        let texel = self.image.sample(&request);
        Some(if operation == QueryLevel {
            texel.map(|bits| (f32::from_bits(bits) * 256.0) as i32 as u32)
        } else {
            texel
        })
    }
}
