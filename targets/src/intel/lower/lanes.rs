//! Work across lanes, through the address register.

use shoal_components::Operand;
use spirv::GroupOperation;

use super::{Group, Lowering, Spread, dword, general, masked, unmasked, word};
use crate::intel::abi::REGISTER_BYTES;
use crate::intel::isa::{Argument, Element, File, Instruction, OPCODES, Opcode, architecture};
use crate::intel::machine::Form;

/// The address register, with a word for each lane of a group.
pub(super) fn addresses(lanes: u32) -> Argument {
    let first = Argument::scalar(File::Architecture, architecture::ADDRESS, Element::Uw);
    if lanes == 1 { first } else { first.with_region([8, 8, 1]) }
}

impl Lowering<'_, '_> {
    /// Writes the numbers of a group's lanes as packed words.
    pub(super) fn number_lanes(&mut self, words: Argument, (first_lane, lanes): Group) {
        for (eight, nibbles) in [0x7654_3210, 0xfedc_ba98].into_iter().enumerate().take(lanes as usize / 8) {
            let part = Argument { address: words.address + 16 * eight as u32, ..words };
            self.push(unmasked(Opcode::Mov, 8, part, &[Argument::immediate(nibbles, Element::Uv)]));
        }
        if first_lane > 0 {
            self.push(unmasked(Opcode::Add, lanes, words, &[words, word(first_lane)]));
        }
    }

    pub(super) fn lane_index(&mut self, destination: Operand) {
        let words = general(self.stage(1), Element::Uw).with_region([8, 8, 1]);
        for group in self.groups(16) {
            self.number_lanes(words, group);
            self.push(masked(Opcode::Mov, group, self.whole(destination).at(group.0), &[words]));
        }
    }

    /// Changes the addresses of a group's lanes by a constant.
    pub(super) fn adjust(&mut self, opcode: Opcode, lanes: u32, constant: u32) {
        self.push(unmasked(opcode, lanes, addresses(lanes), &[addresses(lanes), word(constant)]));
    }

    /// Turns lane numbers into the addresses of those lanes' elements.
    fn locate(&mut self, lanes: u32, source: Spread) {
        self.adjust(Opcode::Shl, lanes, source.pitch.trailing_zeros());
        self.adjust(Opcode::Add, lanes, source.argument.address);
    }

    /// Each lane of a group reads the element at its address.
    pub(super) fn gather(&mut self, destination: Spread, group: Group) {
        let to = destination.at(group.0);
        let bytes = to.element.bytes();
        // A 64-bit element moves as two dwords.
        for dword in 0..bytes.div_ceil(4) {
            let element = if bytes == 8 { Element::Ud } else { to.element };
            let to = Argument::strided(to.address + 4 * dword, element, destination.pitch);
            self.push(masked(
                Opcode::Mov,
                group,
                to,
                &[Argument::scalar(File::Gathered, 4 * dword, element)],
            ));
        }
    }

    /// The groups in which lanes of this pitch fit one instruction.
    pub(super) fn groups_of(&self, spread: Spread) -> impl Iterator<Item = Group> + use<> {
        self.groups(2 * REGISTER_BYTES / spread.pitch)
    }

    pub(super) fn read_lane(&mut self, destination: Argument, source: Spread, lane: Argument) {
        self.push(unmasked(Opcode::And, 1, addresses(1), &[lane, word(self.layout.width - 1)]));
        self.locate(1, source);
        self.push(unmasked(
            Opcode::Mov,
            1,
            destination,
            &[Argument::scalar(File::Indirect, 0, source.argument.element)],
        ));
    }

    pub(super) fn shuffle(&mut self, form: Form, operands: &[Operand]) {
        let [destination, source, index] = [0, 1, 2].map(|at| self.spread(operands[at], form.accesses[at]));
        if form.is_scalar {
            let (element, lane) = (source.argument.element, index.argument);
            if lane.file != File::Immediate {
                return self.read_lane(destination.argument, source, lane);
            }
            let address = source.at(lane.address % self.layout.width).address;
            return self.mov(destination, Spread::single(general(address, element)));
        }
        for group @ (first_lane, lanes) in self.groups_of(destination) {
            self.push(unmasked(
                Opcode::And,
                lanes,
                addresses(lanes),
                &[index.at(first_lane), word(self.layout.width - 1)],
            ));
            self.locate(lanes, source);
            self.gather(destination, group);
        }
    }

    /// Scans in the staging registers, where inactive lanes, and one lane ahead of the first, hold the identity.
    pub(super) fn scan(&mut self, form: Form, operands: &[Operand]) {
        let [destination, source] = [0, 1].map(|at| self.spread(operands[at], form.accesses[at]));
        let [opcode, low, high, operation, cluster] = [2, 3, 4, 5, 6].map(|at| operands[at].payload);
        let (element, width) = (source.argument.element, self.layout.width);
        let (bytes, cluster) = (element.bytes(), cluster.min(width));
        let first = self.stage(1 + width * bytes / REGISTER_BYTES) + REGISTER_BYTES;
        let (ahead, sums) = (first - bytes, Spread::lanes(first, element, bytes));
        for (half, bits) in (0..bytes / 4).zip([low, high]) {
            self.push(unmasked(Opcode::Mov, 1, general(ahead + 4 * half, Element::Ud), &[dword(bits)]));
        }
        for (first_lane, lanes) in self.groups_of(sums) {
            self.push(unmasked(Opcode::Mov, lanes, sums.at(first_lane), &[general(ahead, element)]));
        }
        self.mov(sums, source);
        let combine = Instruction {
            opcode: OPCODES[opcode as usize].opcode,
            condition: form.condition,
            no_mask: true,
            ..Instruction::default()
        };
        for span in (0..cluster.trailing_zeros()).map(|step| 1 << step) {
            self.scan_step(combine, sums, span);
        }
        if form.is_scalar {
            return self.mov(destination, Spread::single(general(sums.at(width - 1).address, element)));
        }
        if operation == GroupOperation::InclusiveScan as u32 {
            return self.mov(destination, sums);
        }
        let is_exclusive = operation == GroupOperation::ExclusiveScan as u32;
        for group @ (_, lanes) in self.groups_of(sums) {
            self.number_lanes(addresses(lanes), group);
            if !is_exclusive {
                self.adjust(Opcode::Or, lanes, cluster - 1);
            }
            self.locate(lanes, Spread::lanes(if is_exclusive { ahead } else { first }, element, bytes));
            self.gather(destination, group);
        }
    }

    /// Runs of `span` lanes are scanned. Every second run takes in the total of the one before.
    fn scan_step(&mut self, combine: Instruction, sums: Spread, span: u32) {
        let element = sums.argument.element;
        let apply =
            |this: &mut Self, lanes: u32, (total, total_stride): (u32, u32), (lane, stride): (u32, u32)| {
                let [totals, own] = [(total, total_stride), (lane, stride)].map(|(lane, stride)| {
                    general(sums.at(lane).address, element).with_region([
                        if lanes == 1 { 0 } else { stride },
                        1,
                        0,
                    ])
                });
                let destination = own.with_region([0, 1, stride]);
                this.push(Instruction {
                    lanes: lanes as u8,
                    destination,
                    sources: [own, totals, Argument::default()],
                    ..combine
                });
            };
        for (first_lane, lanes) in self.groups_of(sums) {
            if span < 4 {
                for lane in first_lane + span..first_lane + 2 * span {
                    apply(self, lanes / (2 * span), (first_lane + span - 1, 2 * span), (lane, 2 * span));
                }
                continue;
            }
            for lane in
                (first_lane..first_lane + lanes).step_by(span as usize).filter(|lane| lane & span != 0)
            {
                apply(self, span.min(lanes), (lane / span * span - 1, 0), (lane, 1));
            }
        }
    }
}
