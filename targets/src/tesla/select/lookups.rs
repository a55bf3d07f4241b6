//! Texture instructions. Each overwrites its arguments with the channels that are wanted, and takes one level for a quad.

use std::cmp::Ordering;

use arrayvec::ArrayVec;
use shoal_components::Operand;

use super::Selector;
use super::build::{float, literal, modified};
use crate::tesla::isa::{Form, Opcode, Predicate, condition, quad};
use crate::tesla::machine::{FIRST_WITHHELD, QUAD_REGISTERS, SPARE_FLAG};

/// A texture instruction, but for its arguments.
#[derive(Clone, Copy)]
pub struct Lookup {
    pub opcode: Opcode,
    pub texture: u32,
    pub sampler: u32,
    pub channels: u8,
    pub shape: u32,
}

/// The register of each channel that is wanted.
type Channels = [Option<Operand>; 4];

impl Selector<'_, '_> {
    /// `tuple` starts with so many arguments.
    fn issue(&mut self, lookup: Lookup, tuple: Operand, count: usize, form: Form) -> Channels {
        let Lookup { opcode, texture, sampler, channels, shape } = lookup;
        let [texture, sampler, mask, shape] = [texture, sampler, channels.into(), shape].map(literal);
        let (results, arguments) = (tuple.part(0, channels.count_ones()), tuple.part(0, count as u32));
        self.add(opcode, form, &[results.written(), arguments, texture, sampler, mask, shape]);
        [0, 1, 2, 3].map(|at| {
            (channels >> at & 1 != 0).then(|| tuple.part((channels & ((1 << at) - 1)).count_ones(), 1))
        })
    }

    /// The channels may not be spilled, and so have to be copied at once.
    fn pass_and_issue(&mut self, lookup: Lookup, arguments: &[Operand], form: Form) -> Channels {
        let tuple = self.pinned(lookup.channels.count_ones().max(arguments.len() as u32));
        (0..).zip(arguments).for_each(|(index, &argument)| self.copy(tuple.part(index, 1), argument));
        self.issue(lookup, tuple, arguments.len(), form)
    }

    pub(super) fn look_up(&mut self, lookup: Lookup, arguments: &[Operand]) -> [Operand; 4] {
        let channels = self.pass_and_issue(lookup, arguments, Form::PLAIN);
        channels.map(|channel| channel.map_or(literal(0), |own| self.copied(own)))
    }

    /// Gives each lane of a quad what `look_up` finds for it, which is given the lane and a predicate that only it passes.
    fn by_lane(
        &mut self,
        channels: u8,
        look_up: impl Fn(&mut Self, u32, Predicate) -> Channels,
    ) -> [Operand; 4] {
        let own_bit = self.copied(literal(1));
        for (lanes, shift) in [(0b1010, 1), (0b1100, 2)] {
            let raised = self.with_word(Opcode::Shl, own_bit, shift);
            self.put(Opcode::MovLanes, Form::PLAIN, Some(modified(own_bit)), &[raised, literal(lanes)]);
        }
        self.put(Opcode::MovFlags, Form::setting(SPARE_FLAG), None, &[own_bit]);
        let results = [0, 1, 2, 3].map(|at| if channels >> at & 1 != 0 { self.fresh(1) } else { literal(0) });
        results.iter().filter(|own| own.is_value()).for_each(|&own| self.unset(own));
        for (lane, guard) in (0..).zip(condition::BITS.map(|bit| Predicate::new(SPARE_FLAG, bit))) {
            for (result, channel) in results.into_iter().zip(look_up(self, lane, guard)) {
                channel.into_iter().for_each(|channel| {
                    _ = self.add(Opcode::Mov, Form::under(guard), &[modified(result), channel])
                });
            }
        }
        results
    }

    /// For a level or a bias that differs by lane.
    pub(super) fn look_up_by_lane(&mut self, lookup: Lookup, arguments: &[Operand]) -> [Operand; 4] {
        self.by_lane(lookup.channels, |this, _, guard| {
            this.pass_and_issue(lookup, arguments, Form::under(guard))
        })
    }

    /// For each lane, its whole quad takes the coordinates that have its gradients as their derivatives. No reload may
    /// come between, since that would write the registers of lanes that wait elsewhere.
    pub(super) fn look_up_with_gradients(
        &mut self,
        lookup: Lookup,
        arguments: &[Operand],
        gradients: [&[Operand]; 2],
    ) -> [Operand; 4] {
        self.withheld = QUAD_REGISTERS.payload + u32::from(QUAD_REGISTERS.width) - FIRST_WITHHELD;
        let [arguments, along_x, along_y] = [arguments, gradients[0], gradients[1]].map(|all| {
            ArrayVec::<Operand, 4>::from_iter(all.iter().map(|&own| {
                let held = self.pinned(1);
                self.copy(held, own);
                held
            }))
        });
        self.by_lane(lookup.channels, |this, lane, _| {
            this.add(Opcode::QuadOn, Form::PLAIN, &[]);
            for (axis, &argument) in arguments.iter().enumerate() {
                let spread = QUAD_REGISTERS.part(axis as u32, 1);
                let start = if axis < along_x.len() { float(-0.0) } else { argument };
                this.add(Opcode::Mov, Form::PLAIN, &[spread.written(), start]);
                // A step of 0 is the coordinate itself, and the others are the bits of a lane's column and row.
                let terms = along_x.get(axis).map(|&across| [(argument, 0), (across, 1), (along_y[axis], 2)]);
                for (term, step) in terms.into_iter().flatten() {
                    let operations = quad::operations(|other| match (other & step).cmp(&(lane & step)) {
                        Ordering::Equal if step != 0 => quad::OWN,
                        Ordering::Less => quad::OWN_MINUS_TAKEN,
                        _ => quad::ADD,
                    });
                    this.add(
                        Opcode::QuadOp,
                        Form::PLAIN,
                        &[spread.written(), term, spread, literal(lane), literal(operations)],
                    );
                }
            }
            let channels = this.issue(lookup, QUAD_REGISTERS, arguments.len(), Form::PLAIN);
            this.add(Opcode::QuadPop, Form::PLAIN, &[]);
            channels
        })
    }
}
