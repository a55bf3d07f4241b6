//! The binding table, the sampler table, and the messages that name their entries.

use shoal_components::{InstId, Modifiers, Operand};

use super::Selector;
use super::build::View;
use crate::intel::abi;
use crate::intel::abi::{Slot, Surface};
use crate::intel::isa::{Condition, Element};
use crate::intel::machine::{Form, NULL, Pseudo};
use crate::intel::message::Message;
use crate::selection::Selected;
use crate::selection::tables::{Slots, enter};

/// An entry of a table: a constant index, and perhaps a dword to add to it.
#[derive(Clone, Copy, Default)]
pub(super) struct Entry {
    pub index: u32,
    pub offset: Option<View>,
}

/// Everything that a message carries and returns.
pub(super) struct Exchange {
    pub message: Message,
    pub addresses: View,
    pub data: Option<Operand>,
    pub descriptor_offset: Option<View>,
    /// The third dword of a header.
    pub header: Option<u32>,
    pub response_dwords: u32,
    /// The message compares and exchanges, again and again until it has added this float.
    pub addend: Option<View>,
}

impl Exchange {
    pub fn new(message: Message, addresses: View, descriptor_offset: Option<View>) -> Self {
        Self {
            message,
            addresses,
            data: None,
            descriptor_offset,
            header: None,
            response_dwords: 0,
            addend: None,
        }
    }
}

impl Selector<'_, '_> {
    pub(super) fn own_surface(&mut self, surface: Surface) -> Selected<u32> {
        enter(&mut self.kernel.interface.surfaces, std::iter::once(surface), abi::MAX_SURFACES, "surfaces")
    }

    pub(super) fn surface(
        &mut self,
        variable: InstId,
        index: View,
        kind: fn(Slot) -> Surface,
    ) -> Selected<Entry> {
        let (slots, offset) = self.slots(variable, index)?;
        Ok(Entry {
            index: enter(
                &mut self.kernel.interface.surfaces,
                slots.map(kind),
                abi::MAX_SURFACES,
                "surfaces",
            )?,
            offset,
        })
    }

    pub(super) fn sampler(&mut self, variable: InstId, index: View) -> Selected<Entry> {
        let (slots, offset) = self.slots(variable, index)?;
        Ok(Entry {
            index: enter(&mut self.kernel.interface.samplers, slots, abi::MAX_SAMPLERS, "samplers")?,
            offset,
        })
    }

    /// The descriptors that an index may choose from and, unless it is constant, that index kept in range.
    fn slots(
        &mut self,
        variable: InstId,
        index: View,
    ) -> Selected<(impl ExactSizeIterator<Item = Slot> + Clone + use<>, Option<View>)> {
        let slots = Slots::of(self.ir, variable, index.bits().map(|index| index as u32))?;
        let last = View::dword(slots.count - 1);
        let offset = index.bits().is_none().then(|| {
            self.with_scalar(!self.is_per_lane(index), |this| this.extreme(Condition::Lt, index, last))
        });
        Ok((slots.all(), offset))
    }

    /// Returns the response. In scalar mode the address is a wave register or a constant.
    pub(super) fn exchange(&mut self, exchange: Exchange) -> View {
        let Exchange { message, addresses, data, descriptor_offset, header, response_dwords, addend } =
            exchange;
        let response = if response_dwords > 0 {
            self.tuple(Element::Ud, response_dwords)
        } else {
            View::new(NULL, Element::Ud)
        };
        let takes_turns =
            addend.is_some() || descriptor_offset.is_some_and(|offset| self.is_per_lane(offset));
        let early = if takes_turns || addresses.bytes() == 8 { Modifiers::EARLY } else { Modifiers::empty() };
        let (is_scalar, data) = (self.is_scalar, data.unwrap_or(NULL));
        self.reserve_staging(|width| {
            let lanes = width.min(message.family.most_lanes());
            let registers = |operand: Operand| u32::from(operand.width) * lanes / 8;
            let scattered =
                |operand: Operand| if lanes < width && operand.width > 1 { registers(operand) } else { 0 };
            // The addresses move if they share registers with the data.
            let moved =
                if data == NULL { scattered(addresses.operand) } else { registers(addresses.operand) };
            let sent = u32::from(header.is_some()) + moved + scattered(data);
            if is_scalar {
                response_dwords
            } else {
                u32::from(takes_turns) + sent.max(scattered(response.operand))
            }
        });
        let mut form = Form::default();
        form.accesses[1] = addresses.access;
        let operands = [
            response.operand.with_modifiers(Modifiers::WRITTEN | early),
            addresses.operand,
            data,
            descriptor_offset.map_or(NULL, |offset| offset.operand),
            header.map_or(NULL, Operand::literal),
            addend.map_or(NULL, |addend| addend.operand),
            Operand::literal(message.family as u32),
            Operand::literal(message.descriptor),
        ];
        self.add(Pseudo::Message, form, &operands);
        response
    }
}
