//! Reads what a wave exported as the outputs of its invocations.

use shoal_systems::reference::environment::{Invocation, Output, Varying};

use super::super::bits::{Tracked, flag, lanes};
use super::super::export::{Exported, Target, bad_export};
use super::super::fault::{Cause, Checked, FaultKind};
use super::super::wave::Wave;
use super::colors;
use super::graphics::Draw;

/// What to do when an exported component comes from something never written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UndefinedExports {
    Fault,
    /// Leave it out of the invocation's outputs. A shader need not write an output on every path, so this
    /// suits a caller that knows which outputs must be there.
    Omit,
}

const WHOLE: (u32, u64) = (0, 0xffff_ffff);

/// An output, with the shift and the mask that find it in its channel.
type Field = (Output, (u32, u64));

impl Draw<'_> {
    /// An error comes with the place of the export.
    pub(super) fn collect(
        &self,
        wave: &Wave,
        live: u64,
        invocations: &mut [Invocation],
    ) -> Result<(), (usize, Cause)> {
        let valid = wave.exports.valid_mask.unwrap_or(live) & live;
        if valid != live && !self.interface.kills {
            return Err((wave.pc - 1, bad_export("pixels are discarded, but the interface does not say so")));
        }
        for (invocation, lane) in invocations.iter_mut().zip(0..) {
            invocation.discarded = !flag(valid, lane);
        }
        for (&target, exported) in &wave.exports.sent {
            self.collect_target(target, wave.exports.positions(), exported, valid, invocations)
                .map_err(|cause| (exported.pc, cause))?;
        }
        for (lane, invocation) in invocations.iter().enumerate() {
            let lacking = invocation
                .outputs
                .iter()
                .find(|&(&output, &value)| self.lacks_parameter(wave, lane, output, value));
            if let Some((output, _)) = lacking {
                return Err((wave.pc - 1, bad_export(format_args!("no parameter carries {output:?}"))));
            }
        }
        Ok(())
    }

    /// Whether a fragment shader could not read an output that went with the position.
    fn lacks_parameter(&self, wave: &Wave, lane: usize, output: Output, value: u32) -> bool {
        let (varying, channel) = match output {
            Output::ClipDistance(number) => (Varying::clip_distance(number), number % 4),
            Output::CullDistance(number) => (Varying::cull_distance(number), number % 4),
            // A parameter that is missing reads as 0.
            Output::ViewportIndex if value != 0 => (Varying::ViewportIndex, 0),
            _ => return false,
        };
        let number = self.interface.varyings.iter().position(|&own| own == varying);
        let exported = number.and_then(|number| wave.exports.sent.get(&Target::Parameter(number as u32)));
        let register = exported.and_then(|exported| exported.channels[channel as usize].as_ref());
        register.is_none_or(|register| self.chip.is_rdna3() && register.get(lane).undefined != 0)
    }

    fn collect_target(
        &self,
        target: Target,
        positions: u32,
        exported: &Exported,
        valid: u64,
        invocations: &mut [Invocation],
    ) -> Checked {
        let widened = match target {
            Target::Color(number) => {
                Some(colors::widen(exported, number, self.interface.color_formats, self.chip)?)
            }
            _ => None,
        };
        // Whole vectors go to the attribute ring, whatever of them is used.
        let is_in_ring = self.chip.is_rdna3() && matches!(target, Target::Parameter(_));
        for (register, channel) in widened.as_ref().unwrap_or(exported).channels.iter().zip(0..) {
            let Some(register) = register else { continue };
            for (output, (shift, mask)) in self.fields(target, channel, positions)? {
                for lane in lanes(exported.lanes & valid) {
                    let value = register.get(lane).map(|bits| (bits >> shift) & mask);
                    if value.undefined == 0 || !is_in_ring {
                        self.record(&mut invocations[lane], output, value, lane)?;
                    }
                }
            }
        }
        Ok(())
    }

    fn record(&self, invocation: &mut Invocation, output: Output, value: Tracked, lane: usize) -> Checked {
        if value.undefined == 0 {
            let earlier = invocation.outputs.insert(output, value.value as u32);
            if earlier.is_some_and(|earlier| earlier != value.value as u32) {
                return Err(bad_export(format_args!(
                    "{output:?} of lane {lane} is exported with two values"
                )));
            }
        } else if self.undefined_exports == UndefinedExports::Fault {
            value.require(FaultKind::UndefinedData, &format!("{output:?} of lane {lane}"))?;
        }
        Ok(())
    }

    fn fields(&self, target: Target, channel: u32, positions: u32) -> Checked<Vec<Field>> {
        let distance_vectors =
            self.interface.clip_distances.saturating_add(self.interface.cull_distances).div_ceil(4);
        let first_distances = positions.saturating_sub(distance_vectors);
        let at = |location: u32| Some(Output::Location { location, component: channel });
        let output = match (target, channel) {
            (Target::Color(location), _) => at(location),
            (Target::Depth, _) => {
                [Output::Depth, Output::Stencil, Output::SampleMask].get(channel as usize).copied()
            }
            (Target::Position(_), _) if !matches!(first_distances, 1 | 2) => {
                return Err(bad_export(format_args!(
                    "{positions} position exports do not fit the interface"
                )));
            }
            (Target::Position(0), _) => Some(Output::Position(channel)),
            (Target::Position(number), _) if number >= first_distances => {
                self.distance(4 * (number - first_distances) + channel)
            }
            (Target::Position(_), 0) => Some(Output::PointSize),
            (Target::Position(_), 1) if self.chip.is_rdna() => {
                let [across, down] = if self.chip.is_rdna3() { [4, 2] } else { [2, 4] };
                return Ok(vec![(Output::Coarse(0), (across, 3)), (Output::Coarse(1), (down, 3))]);
            }
            (Target::Position(_), 2) => {
                return Ok(vec![(Output::Layer, (0, 0xffff)), (Output::ViewportIndex, (16, 0xffff))]);
            }
            (Target::Parameter(number), _) => match (self.interface.varyings.get(number as usize), channel) {
                (None, _) => return Err(bad_export(format_args!("the interface has no parameter {number}"))),
                (Some(&Varying::Location(location)), _) => at(location),
                (Some(&Varying::Distances(first)), _) => {
                    Some(match first.checked_sub(Varying::FIRST_CULL_DISTANCE) {
                        None => Output::ClipDistance(first + channel),
                        Some(first) => Output::CullDistance(first + channel),
                    })
                }
                (Some(Varying::Layer), 0) => return Ok(vec![(Output::Layer, (0, 0xffff))]),
                (Some(Varying::ViewportIndex), 0) => return Ok(vec![(Output::ViewportIndex, (0, 0xffff))]),
                _ => None,
            },
            _ => None,
        };
        Ok(output.map(|output| (output, WHOLE)).into_iter().collect())
    }

    fn distance(&self, number: u32) -> Option<Output> {
        match number.checked_sub(self.interface.clip_distances) {
            None => Some(Output::ClipDistance(number)),
            Some(number) => (number < self.interface.cull_distances).then_some(Output::CullDistance(number)),
        }
    }
}
