//! Runs one fetch, and answers those of buffers and scratch.

use super::decode::{Fetch, ScratchRead, VertexFetch};
use super::memory::{Device, dword, entry};
use super::rules::{demand, legal};
use super::texture::SamplerState;
use super::wave::{Destination, UNDEFINED, Vector, Wave, defined, known, select, selects, whole_quads};
use crate::emulation::bits::{LANES, lanes};
use crate::emulation::fault::{Checked, FaultKind, illegal};
use crate::evergreen::abi::Resource;

const GET_BUFFER_RESINFO: u32 = 14;
const NO_INDEX_OFFSET: u32 = 2;
const INTEGER: u32 = 1;
/// For one to four channels of 32 bits. The float format follows each.
const FORMATS: [u32; 4] = [0x0d, 0x1d, 0x2f, 0x22];

impl Fetch {
    /// The register, and the select of each of its channels.
    pub(super) fn destination(&self) -> (u32, [u32; 4]) {
        match *self {
            Self::Vertex(fetch) => (fetch.destination, selects(fetch.destination_selects)),
            Self::Scratch(fetch) => (fetch.destination, selects(fetch.destination_selects)),
            Self::Texture(fetch) => (fetch.destination, selects(fetch.destination_selects)),
        }
    }

    fn takes_whole_quads(&self) -> bool {
        match self {
            Self::Vertex(fetch) => fetch.whole_quad == 1,
            Self::Scratch(fetch) => fetch.whole_quad == 1,
            Self::Texture(fetch) => fetch.whole_quad == 1,
        }
    }
}

impl Device<'_> {
    pub fn fetch(&self, wave: &mut Wave, fetch: &Fetch, running: u64, state: &mut SamplerState) -> Checked {
        let running = if fetch.takes_whole_quads() { whole_quads(running) } else { running };
        let mut results = [[UNDEFINED; 4]; LANES];
        for lane in lanes(running) {
            results[lane] = match fetch {
                Fetch::Vertex(fetch) => self.read_buffer(wave, fetch, lane)?,
                Fetch::Scratch(fetch) => self.read_scratch(wave, fetch, lane)?,
                Fetch::Texture(fetch) => self.read_texture(wave, fetch, lane, state)?,
            };
        }
        let (register, chosen) = fetch.destination();
        for (chosen, channel) in chosen.into_iter().zip(0..) {
            for lane in lanes(running) {
                if let Some(value) = select(&results[lane], chosen)? {
                    wave.channel_mut(register, channel)?[lane] = value;
                }
            }
        }
        Ok(())
    }

    fn read_buffer(&self, wave: &Wave, fetch: &VertexFetch, lane: usize) -> Checked<Vector> {
        let number = fetch.resource.saturating_add(wave.index(fetch.index_mode)?);
        let resource = entry(&self.interface.resources, number, "resource")?;
        let format = match resource {
            Resource::TexelBuffer(slot) => Some(self.texel_format(slot)?),
            _ => None,
        };
        let stride = format.map_or(1, |format| 4 * format.channels);
        let mut result = [UNDEFINED; 4];
        if fetch.opcode == GET_BUFFER_RESINFO {
            result[0] = known((self.bytes(resource, &self.effects.memory)?.len() / stride) as u32);
            return Ok(result);
        }
        legal(fetch.fetch_type == NO_INDEX_OFFSET, "only NO_INDEX_OFFSET is modelled")?;
        let Some(index) = defined(wave.channel(fetch.source, fetch.source_select)?[lane]) else {
            return Ok(result);
        };
        let channels = match (fetch.use_const_fields, format, resource) {
            (1, Some(format), _) => format.channels,
            (1, _, Resource::Returned(_)) => 4,
            (0, None, _) => raw_channels(fetch)?,
            _ => return Err(illegal("a texel buffer has its own format, and no other buffer has")),
        };
        if let Resource::Returned(rat) = resource {
            let rat = rat as usize;
            wave.require_arrival(Destination::Returned(rat))?;
            let is_own = index == wave.return_address(lane) && fetch.offset == 0;
            demand(is_own, FaultKind::BadAddress, "it is not the lane's return address")?;
            result[..channels]
                .copy_from_slice(&wave.returned.get(&(rat, lane)).unwrap_or(&[UNDEFINED; 4])[..channels]);
            return Ok(result);
        }
        let start = match format {
            Some(_) => index as usize * stride + fetch.offset as usize,
            None => index.wrapping_add(fetch.offset) as usize,
        };
        demand(start.is_multiple_of(4), FaultKind::BadAddress, "the address is not aligned")?;
        let (bytes, mut texel) = (self.bytes(resource, &self.effects.memory)?, [0; 4]);
        for channel in 0..channels {
            let offset = start + 4 * channel;
            self.buffer(resource)
                .map_or(Ok(()), |buffer| wave.require_arrival(Destination::Buffer(buffer, offset)))?;
            texel[channel] = dword(bytes, offset);
            result[channel] = known(texel[channel]);
        }
        Ok(format.map_or(result, |format| format.complete(texel).map(known)))
    }

    fn read_scratch(&self, wave: &Wave, fetch: &ScratchRead, lane: usize) -> Checked<Vector> {
        legal(fetch.element_size == 3, "an element of scratch has four dwords")?;
        let index = match fetch.indexed {
            0 => Some(0),
            _ => defined(wave.channel(fetch.source, fetch.source_select)?[lane]),
        };
        let Some(index) = index.filter(|&index| index <= fetch.array_size) else { return Ok([UNDEFINED; 4]) };
        wave.require_arrival(Destination::Scratch(fetch.array_base + index))?;
        Ok(wave.scratch.get(&(lane, fetch.array_base + index)).copied().unwrap_or([UNDEFINED; 4]))
    }
}

fn raw_channels(fetch: &VertexFetch) -> Checked<usize> {
    let copies = |&format: &u32| {
        fetch.data_format == format + 1 || fetch.data_format == format && fetch.number_format == INTEGER
    };
    let position = FORMATS.iter().position(copies);
    Ok(1 + position.ok_or_else(|| illegal("only formats that copy 32-bit channels are modelled"))?)
}
