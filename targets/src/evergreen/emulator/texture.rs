//! Texture fetches, turned into the environment's requests.

use std::collections::BTreeMap;

use shoal_systems::reference::environment::{Image, SampleKind, SampleRequest, Shape, Slot};

use super::decode::TextureFetch;
use super::memory::{Device, entry, texel_place};
use super::opcodes::flushed;
use super::rules::{demand, legal};
use super::wave::{UNDEFINED, Vector, Wave, defined, known, known_if, select, selects};
use crate::emulation::bits::{field, low_mask, sign_extend};
use crate::emulation::fault::{Checked, FaultKind, illegal, unknown_opcode};

const LD: u32 = 3;
const GET_TEXTURE_RESINFO: u32 = 4;
const GET_NUMBER_OF_SAMPLES: u32 = 5;
const GET_LOD: u32 = 6;
const GET_GRADIENTS_H: u32 = 7;
const GET_GRADIENTS_V: u32 = 8;
const SET_TEXTURE_OFFSETS: u32 = 9;
const SET_GRADIENTS_H: u32 = 11;
const SET_GRADIENTS_V: u32 = 12;
const SAMPLE: u32 = 16;
const SAMPLE_L: u32 = 17;
const SAMPLE_LB: u32 = 18;
const SAMPLE_LZ: u32 = 19;
const SAMPLE_G: u32 = 20;
const GATHER4: u32 = 21;
const GATHER4_O: u32 = 23;
/// Each from `SAMPLE` on has a twin that compares, this far on.
const COMPARING: u32 = 8;
/// No multisampled image is compressed, so each sample has its own place.
const SAMPLE_MAP: u32 = 0x7654_3210;

/// What the `SET_` instructions of a clause have left, by opcode and lane.
pub type SamplerState = BTreeMap<(u32, usize), Vector>;

fn source(wave: &Wave, fetch: &TextureFetch, lane: usize) -> Checked<Vector> {
    let (register, mut source) = (wave.vector(fetch.source, lane)?, [UNDEFINED; 4]);
    for (value, chosen) in source.iter_mut().zip(selects(fetch.source_selects)) {
        *value = select(&register, chosen)?.unwrap_or(UNDEFINED);
    }
    Ok(source)
}

fn offsets(fetch: &TextureFetch) -> Checked<[i32; 3]> {
    let halves = [0, 5, 10].map(|first| sign_extend(field(fetch.offsets.into(), first, 5).into(), 5) as i32);
    legal(halves.iter().all(|halves| halves % 2 == 0), "an offset of half a texel is not modelled")?;
    Ok(halves.map(|halves| halves / 2))
}

fn floats(vector: &Vector, axes: usize) -> Option<[f32; 3]> {
    let mut floats = [0.0; 3];
    for (float, &value) in floats.iter_mut().zip(vector).take(axes) {
        *float = f32::from_bits(defined(value)?);
    }
    Some(floats)
}

fn coordinates(image: &Image, source: &Vector) -> Option<[f32; 3]> {
    let [s, t, r] = floats(source, image.shape.axes())?;
    Some(if image.shape == Shape::Cube { [s - 1.0, t - 1.0, r] } else { [s, t, r] })
}

fn gradient(wave: &Wave, fetch: &TextureFetch, lane: usize) -> Checked<Vector> {
    let step = if fetch.opcode == GET_GRADIENTS_H { 1 } else { 2 };
    let first = if fetch.modifier == 1 { lane & !step } else { lane & !3 };
    let (from, to) = (source(wave, fetch, first)?, source(wave, fetch, first + step)?);
    let change = |channel: usize| Some(flushed(defined(to[channel])?) - flushed(defined(from[channel])?));
    Ok([0, 1, 2, 3]
        .map(|channel| known_if(change(channel).map(|change| flushed(change.to_bits()).to_bits()))))
}

fn size(image: &Image, level: u32) -> Vector {
    let [width, height, depth] = image.size_at(level).map(known);
    let layers = known(image.layers);
    let [height, depth] = match image.shape {
        Shape::Line => [layers, layers],
        Shape::Plane => [height, layers],
        Shape::Volume => [height, depth],
        Shape::Cube => [height, UNDEFINED],
    };
    [width, height, depth, known(image.levels)]
}

impl Device<'_> {
    pub fn read_texture(
        &self,
        wave: &Wave,
        fetch: &TextureFetch,
        lane: usize,
        state: &mut SamplerState,
    ) -> Checked<Vector> {
        let own = source(wave, fetch, lane)?;
        let image = || {
            let number = fetch.resource.saturating_add(wave.index(fetch.resource_index_mode)?);
            self.image(entry(&self.interface.resources, number, "resource")?)
        };
        let result = match fetch.opcode {
            GET_GRADIENTS_H | GET_GRADIENTS_V => Some(gradient(wave, fetch, lane)?),
            SET_TEXTURE_OFFSETS | SET_GRADIENTS_H | SET_GRADIENTS_V => {
                state.insert((fetch.opcode, lane), own);
                None
            }
            GET_NUMBER_OF_SAMPLES => Some([UNDEFINED, UNDEFINED, UNDEFINED, known(image()?.1.samples)]),
            GET_TEXTURE_RESINFO => {
                defined(own[0]).zip(Some(image()?)).map(|(level, (_, image))| size(image, level))
            }
            LD if fetch.modifier == 1 => Some([known(SAMPLE_MAP), UNDEFINED, UNDEFINED, UNDEFINED]),
            LD => self.load(image()?, fetch, &own)?,
            _ => self.sample(image()?, wave, fetch, lane, state)?,
        };
        Ok(result.unwrap_or([UNDEFINED; 4]))
    }

    fn load(
        &self,
        (slot, image): (Slot, &Image),
        fetch: &TextureFetch,
        source: &Vector,
    ) -> Checked<Option<Vector>> {
        let Some((mut place, last)) = texel_place(slot, image, source).zip(defined(source[3])) else {
            return Ok(None);
        };
        *(if image.samples > 1 { &mut place.sample } else { &mut place.level }) = last as i32;
        for (coordinate, offset) in place.coordinates.iter_mut().zip(offsets(fetch)?).take(image.shape.axes())
        {
            *coordinate = coordinate.wrapping_add(offset);
        }
        let problem = "the texture cache does not see what this launch has written";
        demand(!self.effects.texels.contains_key(&place), FaultKind::MissingWait, problem)?;
        Ok(Some(image.read(&place, &self.effects.texels).map(known)))
    }

    fn sample(
        &self,
        (slot, image): (Slot, &Image),
        wave: &Wave,
        fetch: &TextureFetch,
        lane: usize,
        state: &SamplerState,
    ) -> Checked<Option<Vector>> {
        let compares = fetch.opcode >= SAMPLE + COMPARING;
        let opcode = if compares { fetch.opcode - COMPARING } else { fetch.opcode };
        let kind = match opcode {
            SAMPLE | SAMPLE_L | SAMPLE_LB | SAMPLE_LZ | SAMPLE_G => SampleKind::Filter,
            GATHER4 | GATHER4_O => SampleKind::Gather(fetch.modifier),
            GET_LOD => SampleKind::QueryLod,
            _ => return Err(unknown_opcode("TEX", fetch.opcode)),
        };
        let (axes, is_cube) = (image.shape.axes(), image.shape == Shape::Cube);
        let has_level = matches!(opcode, SAMPLE_L | SAMPLE_LB);
        let has_layer = image.arrayed && !is_cube && kind != SampleKind::QueryLod;
        legal(
            !(compares && has_level && (has_layer || is_cube || axes == 3)),
            "z cannot hold the reference too",
        )?;
        let normalized = low_mask(axes as u32) as u32;
        legal(
            fetch.normalized & (normalized | u32::from(has_layer) << 2) == normalized,
            "COORD_TYPE does not suit the image",
        )?;
        let sampler = fetch.sampler.saturating_add(wave.index(fetch.sampler_index_mode)?);
        let sampler = entry(&self.interface.samplers, sampler, "sampler")?;
        let mut request =
            SampleRequest { image: slot, sampler, kind, offset: offsets(fetch)?, ..SampleRequest::default() };

        let set = |opcode| {
            state
                .get(&(opcode, lane))
                .ok_or_else(|| illegal("its gradients or offsets are not set in this clause"))
        };
        let derivatives = match opcode {
            SAMPLE_G => Some([floats(set(SET_GRADIENTS_H)?, axes), floats(set(SET_GRADIENTS_V)?, axes)]),
            SAMPLE | SAMPLE_LB | GET_LOD => {
                let corner =
                    |corner: usize| Ok(coordinates(image, &source(wave, fetch, lane & !3 | corner)?));
                let first = corner(0)?;
                let change = |to: Option<[f32; 3]>| {
                    first.zip(to).map(|(from, to)| [0, 1, 2].map(|axis| to[axis] - from[axis]))
                };
                Some([change(corner(1)?), change(corner(2)?)])
            }
            _ => None,
        };
        let set_offsets = if opcode == GATHER4_O { &set(SET_TEXTURE_OFFSETS)?[..axes] } else { &[] };
        let own = source(wave, fetch, lane)?;
        let float = |channel: usize| defined(own[channel]).map(f32::from_bits);
        let mut complete = || {
            request.coordinates = coordinates(image, &own)?;
            if let Some([along_x, along_y]) = derivatives {
                request.derivatives = Some([along_x?, along_y?]);
            }
            for (offset, &given) in request.offset.iter_mut().zip(set_offsets) {
                *offset = defined(given)? as i32;
            }
            if is_cube || has_layer {
                // The hardware does not round to even: the shader must.
                let slice = float(2)?.floor() as i32;
                (request.face, request.layer) =
                    if is_cube { (slice as u32 % 8, slice >> 3) } else { (0, slice) };
            }
            if has_level {
                request.lod = float(3)?;
            }
            if compares {
                request.reference = Some(float(if has_level { 2 } else { 3 })?);
            }
            Some(image.sample(&request).map(known))
        };
        Ok(complete().map(|[x, y, z, w]| match kind {
            SampleKind::Filter => [x, y, z, w],
            SampleKind::Gather(_) => [z, x, y, w],
            SampleKind::QueryLod => [y, x, UNDEFINED, UNDEFINED],
        }))
    }
}
