//! Chooses the SIMD width, expands what was kept whole until now, and encodes.
//!
//! Needs allocated machine code. Gives the shader's product. The registers are, in order: the thread
//! header, the wave registers, the lane registers and the staging registers.

mod lanes;
mod messages;
mod spills;

use std::fmt::Write;

use bumpalo::Bump;
use bumpalo::collections::Vec;
use shoal_components::job::Emit;
use shoal_components::storage::{PerShader, Reads};
use shoal_components::target::{RegisterUse, file};
use shoal_components::view::ReadCode;
use shoal_components::*;

use super::abi::{self, Interface, REGISTER_BYTES};
use super::interface_file;
use super::isa::{
    Argument, Condition, Element, File, Format, INSTRUCTION_BYTES, Instruction, Opcode, Predicate,
    architecture,
};
use super::machine::{Access, Form, Kernel, Machine, Pseudo, WIDTHS, fixed};

const THREADS_PER_UNIT: u32 = 7;
const UNITS_PER_SUBSLICE: u32 = abi::MAX_THREADS / THREADS_PER_UNIT;

pub fn emit(
    mut code: ReadCode,
    mut kernels: PerShader<Kernel>,
    mut usage: PerShader<RegisterUse>,
    placements: Reads<Placement>,
    slots: Reads<SpillSlot>,
) {
    code.each_shader(|ir, bump| {
        let (kernel, usage) = (kernels.of(ir), *usage.of(ir));
        let layout = Layout::choose(ir, kernel, &usage)?;
        let mut emitter = Emitter {
            ir,
            placements: placements.of(ir),
            slots: slots.of(ir),
            layout,
            code: std::vec::Vec::with_capacity(ir.count(Kind::Inst) * INSTRUCTION_BYTES / 2),
            listing: (ir.options.verify || ir.options.emit == Emit::Assembly).then(|| Vec::new_in(bump)),
            branches: Vec::new_in(bump),
            registers: layout.staging / REGISTER_BYTES,
        };
        emitter.run(bump);
        let Emitter { code, listing, branches, registers, .. } = emitter;
        let interface = &mut kernel.interface;
        (interface.simd_width, interface.scratch_bytes) = (layout.width, layout.scratch_bytes);
        interface.registers = registers.max(interface.thread_number_register() + 1);
        let listing = listing.as_deref().unwrap_or_default();
        if ir.options.verify {
            validate(listing)?;
        }
        let jumps = branches.iter().filter(|branch| branch.instruction.opcode != Opcode::Join);
        record_statistics(ir, interface, code.len(), jumps.count());
        if ir.options.emit == Emit::Assembly {
            ir.product.bytes = assembly(interface, listing).into_bytes();
        } else {
            ir.product.interface = Some(interface_file::write(interface, code.len()));
            ir.product.bytes = code;
        }
        Ok(())
    });
}

#[derive(Clone, Copy)]
struct Layout {
    width: u32,
    threads: u32,
    /// The first bytes of the lane registers and of the staging registers.
    lanes: u32,
    staging: u32,
    /// In hardware registers: where the wave registers' spill slots start in scratch, and where they end.
    wave_slots: u32,
    spill_end: u32,
    scratch_bytes: u32,
}

impl Layout {
    /// The width that the pipeline requires; or SIMD16 where it fits without spills; or the narrowest that
    /// the workgroup allows.
    fn choose(ir: &ReadIr, kernel: &Kernel, usage: &RegisterUse) -> Result<Self, Failure> {
        let invocations: u32 = ir.shader.workgroup_size.iter().product();
        let first_lane_register = 1 + usage.wave_registers.div_ceil(8);
        let end_of_lanes = |width: u32| first_lane_register + usage.lane_registers * width / 8;
        let fits_wide = usage.lane_slots == 0
            && end_of_lanes(WIDTHS[1]) + kernel.staging_registers[1] <= super::register_budget(ir.options);
        let preferred = super::narrowest_width(invocations).max(WIDTHS[usize::from(fits_wide)]);
        let width = ir.job.state.subgroup_size.unwrap_or(preferred);
        let wave_slots = usage.lane_slots * width / 8;
        let spill_end = wave_slots + usage.wave_slots;
        let scratch =
            u64::from(spill_end * REGISTER_BYTES) + u64::from(kernel.private_bytes) * u64::from(width);
        if spill_end > super::message::SCRATCH_BLOCK_REACH || scratch > abi::MAX_SCRATCH_BYTES.into() {
            return Err(Failure::unsupported("more spills or private arrays than a thread's scratch holds"));
        }
        Ok(Self {
            width,
            threads: invocations.div_ceil(width),
            lanes: first_lane_register * REGISTER_BYTES,
            staging: end_of_lanes(width) * REGISTER_BYTES,
            wave_slots,
            spill_end,
            scratch_bytes: if scratch == 0 { 0 } else { (scratch as u32).next_power_of_two().max(1024) },
        })
    }
}

/// An operand across all the lanes of the thread.
#[derive(Clone, Copy, Default)]
struct Spread {
    /// For the first lanes.
    argument: Argument,
    /// The bytes from one lane to the next.
    pitch: u32,
}

impl Spread {
    #[inline]
    fn lanes(address: u32, element: Element, pitch: u32) -> Self {
        Self { argument: Argument::strided(address, element, pitch), pitch }
    }

    /// The same for every lane.
    #[inline]
    fn single(argument: Argument) -> Self {
        Self { argument, pitch: 0 }
    }

    #[inline]
    fn at(self, first_lane: u32) -> Argument {
        Argument { address: self.argument.address + first_lane * self.pitch, ..self.argument }
    }
}

#[inline]
fn general(address: u32, element: Element) -> Argument {
    Argument::scalar(File::General, address, element)
}

#[inline]
fn dword(bits: u32) -> Argument {
    Argument::immediate(bits, Element::Ud)
}

#[inline]
fn word(bits: u32) -> Argument {
    Argument::immediate(bits, Element::Uw)
}

/// An instruction for the first lanes, whatever the execution mask holds.
#[inline]
fn unmasked(opcode: Opcode, lanes: u32, destination: Argument, sources: &[Argument]) -> Instruction {
    Instruction { no_mask: true, ..masked(opcode, (0, lanes), destination, sources) }
}

/// The first lane of a group, and how many it has.
type Group = (u32, u32);

#[inline]
fn masked(
    opcode: Opcode,
    (first_lane, lanes): Group,
    destination: Argument,
    sources: &[Argument],
) -> Instruction {
    let mut instruction = Instruction {
        opcode,
        lanes: lanes as u8,
        first_lane: first_lane as u8,
        destination,
        ..Instruction::default()
    };
    instruction.sources[..sources.len()].copy_from_slice(sources);
    instruction
}

struct Branch {
    offset: usize,
    instruction: Instruction,
    /// For JIP and UIP. `NONE` is the next instruction.
    targets: [BlockId; 2],
}

struct Emitter<'s, 'a, 'b> {
    ir: &'s ReadIr<'a>,
    placements: ColumnRef<'s, ValueId, Placement>,
    slots: ColumnRef<'s, SlotId, SpillSlot>,
    layout: Layout,
    code: std::vec::Vec<u8>,
    /// Kept only to be printed or validated.
    listing: Option<Vec<'b, Instruction>>,
    branches: Vec<'b, Branch>,
    /// The end of the registers that were named.
    registers: u32,
}

impl Emitter<'_, '_, '_> {
    fn run(&mut self, bump: &Bump) {
        let ir = self.ir;
        let mut offsets = ir.table(bump, 0);
        for block in ir.blocks_of(ir.shader.entry) {
            offsets[block] = self.code.len();
            ir.insts(block).for_each(|inst| self.expand(inst));
        }
        for Branch { offset, instruction, targets } in &mut self.branches {
            let distance = |target: BlockId| offsets[target] as i32 - *offset as i32;
            instruction.jumps = targets.map(|target| target.get().map_or(INSTRUCTION_BYTES as i32, distance));
            self.code[*offset..][..INSTRUCTION_BYTES].copy_from_slice(&instruction.encode());
            if let Some(listing) = &mut self.listing {
                listing[*offset / INSTRUCTION_BYTES] = *instruction;
            }
        }
    }

    #[inline]
    fn expand(&mut self, inst: InstId) {
        let (operation, operands) = (self.ir.operation[inst], self.ir.operands(inst));
        let Some(machine) = Machine::of(operation.op) else {
            return match operation.op {
                Op::Move => self.copy(operands[0], operands[1]),
                Op::Spill | Op::Reload => self.access_slot(operation, operands),
                _ => {}
            };
        };
        let form = Form::of(operation);
        match machine {
            Machine::Native(opcode) if opcode.row().format == Format::Branch => {
                self.branch(opcode, form, operands)
            }
            Machine::Native(opcode) => self.native(opcode, form, operands),
            Machine::Pseudo(Pseudo::LaneIndex) => self.lane_index(operands[0]),
            Machine::Pseudo(Pseudo::Shuffle) => self.shuffle(form, operands),
            Machine::Pseudo(Pseudo::Scan) => self.scan(form, operands),
            Machine::Pseudo(Pseudo::ReadElement) => self.read_element(form, operands),
            Machine::Pseudo(Pseudo::WriteElement) => self.write_element(form, operands),
            Machine::Pseudo(Pseudo::Message) => self.message(form, operands),
            Machine::Pseudo(Pseudo::Barrier) => self.barrier(),
            Machine::Pseudo(Pseudo::Fence) => self.fence(),
            Machine::Pseudo(Pseudo::EndThread) => self.end_thread(),
        }
    }

    #[inline]
    fn push(&mut self, instruction: Instruction) {
        self.code.extend_from_slice(&instruction.encode());
        if let Some(listing) = &mut self.listing {
            listing.push(instruction);
        }
    }

    /// The first byte of the staging registers, of which this many are about to be used.
    #[inline]
    fn stage(&mut self, registers: u32) -> u32 {
        self.registers = self.registers.max(self.layout.staging / REGISTER_BYTES + registers);
        self.layout.staging
    }

    /// The thread's lanes, in groups of at most `lanes`.
    #[inline]
    fn groups(&self, lanes: u32) -> impl DoubleEndedIterator<Item = Group> + use<> {
        let lanes = lanes.min(self.layout.width);
        (0..self.layout.width >> lanes.trailing_zeros()).map(move |group| (group * lanes, lanes))
    }

    /// The bytes of one lane register.
    #[inline]
    fn unit(&self) -> u32 {
        4 * self.layout.width
    }

    #[inline]
    fn spread(&self, operand: Operand, Access { element, byte }: Access) -> Spread {
        let mut spread = match operand.kind {
            OperandKind::Value => {
                let register =
                    u32::from(self.placements[operand.value()].register) + u32::from(operand.offset);
                let lanes = |pitch| {
                    Spread::lanes(
                        self.layout.lanes + register * self.unit() + u32::from(byte),
                        element,
                        pitch,
                    )
                };
                match self.ir.ty(operand.value()).register_file() {
                    file::WAVE => {
                        Spread::single(general(REGISTER_BYTES + 4 * register + u32::from(byte), element))
                    }
                    file::LANE_QWORDS => lanes(8),
                    _ => lanes(4),
                }
            }
            OperandKind::Register => Spread::single(self.fixed(operand.payload, element, byte.into())),
            _ => Spread::single(Argument::immediate(operand.payload, element)),
        };
        spread.argument.negate = operand.modifiers.intersects(Modifiers::NEGATE | Modifiers::NOT);
        spread.argument.absolute = operand.modifiers.contains(Modifiers::ABSOLUTE);
        spread
    }

    /// An operand's first register, as whole dwords or qwords.
    #[inline]
    fn whole(&self, operand: Operand) -> Spread {
        let is_wide =
            operand.as_value().is_some_and(|value| self.ir.ty(value).register_file() == file::LANE_QWORDS);
        self.spread(operand, Access { element: if is_wide { Element::Uq } else { Element::Ud }, byte: 0 })
    }

    fn fixed(&self, number: u32, element: Element, byte: u32) -> Argument {
        let bits = match number {
            fixed::WIDTH => self.layout.width,
            fixed::LANE_MASK => u32::MAX >> (32 - self.layout.width),
            fixed::THREAD_COUNT => self.layout.threads,
            fixed::SPILL_BYTES => self.layout.spill_end * REGISTER_BYTES,
            fixed::ARCHITECTURE.. => {
                return Argument::scalar(File::Architecture, number - fixed::ARCHITECTURE, element);
            }
            _ => return general(number + byte, element),
        };
        Argument::immediate(bits, element)
    }

    #[inline]
    fn native(&mut self, opcode: Opcode, form: Form, operands: &[Operand]) {
        let mut spreads = [Spread::default(); 4];
        for ((spread, &operand), access) in spreads.iter_mut().zip(operands).zip(form.accesses) {
            *spread = self.spread(operand, access);
        }
        let Form { saturate, condition, predicate, is_scalar: no_mask, .. } = form;
        self.across(
            Instruction { opcode, saturate, condition, predicate, no_mask, ..Instruction::default() },
            &spreads,
        );
    }

    /// Repeats an instruction for as many groups of lanes as its destination and sources call for.
    #[inline]
    fn across(&mut self, mut instruction: Instruction, spreads: &[Spread; 4]) {
        let is_wide = spreads.iter().any(|spread| spread.pitch == 8 || spread.argument.element.bytes() == 8);
        let is_mixed =
            (spreads[0].argument.element, spreads[1].argument.element) == (Element::F, Element::Hf);
        for (first_lane, lanes) in self.groups(if instruction.no_mask {
            32
        } else if is_wide || is_mixed {
            8
        } else {
            16
        }) {
            (instruction.first_lane, instruction.lanes) =
                (first_lane as u8, if instruction.no_mask { 1 } else { lanes as u8 });
            instruction.destination = spreads[0].at(first_lane);
            instruction.sources = [1, 2, 3].map(|position| spreads[position].at(first_lane));
            self.push(instruction);
        }
    }

    /// A `mov` under the execution mask, or of one element if the destination is a scalar.
    fn mov(&mut self, destination: Spread, source: Spread) {
        let instruction = Instruction { no_mask: destination.pitch == 0, ..Instruction::default() };
        self.across(instruction, &[destination, source, Spread::default(), Spread::default()]);
    }

    #[inline]
    fn copy(&mut self, destination: Operand, source: Operand) {
        let (to, from) = (self.whole(destination), self.whole(source));
        if to.argument == from.argument {
            return;
        }
        let step = if to.pitch == 8 { 2 } else { 1 };
        let mut parts = (0..u32::from(destination.width) / step).map(|part| part * step);
        // The ranges may overlap, so the copy starts at the end that is overwritten last.
        let descends = to.argument.address > from.argument.address;
        while let Some(offset) = if descends { parts.next_back() } else { parts.next() } {
            let to = self.whole(destination.part(offset, step));
            let from = if source.is_value() { self.whole(source.part(offset, step)) } else { from };
            if to.pitch == 8 && from.pitch == 8 {
                self.copy_qwords(to, from, descends)
            } else {
                self.mov(to, from)
            }
        }
    }

    fn copy_qwords(&mut self, to: Spread, mut from: Spread, descends: bool) {
        if to.argument.address.abs_diff(from.argument.address) == REGISTER_BYTES {
            let staged = Spread::lanes(self.stage(2), Element::Uq, 8);
            self.mov(staged, from);
            from = staged;
        }
        let mut groups = self.groups(8);
        while let Some(group) = if descends { groups.next_back() } else { groups.next() } {
            self.push(masked(Opcode::Mov, group, to.at(group.0), &[from.at(group.0)]));
        }
    }

    fn branch(&mut self, opcode: Opcode, form: Form, operands: &[Operand]) {
        let no_mask = opcode == Opcode::Jmpi;
        let lanes = if no_mask { 1 } else { self.layout.width as u8 };
        let instruction =
            Instruction { opcode, lanes, no_mask, predicate: form.predicate, ..Instruction::default() };
        let targets =
            [0, 1].map(|position| operands.get(position).map_or(BlockId::NONE, |target| target.block()));
        self.branches.push(Branch { offset: self.code.len(), instruction, targets });
        self.push(instruction);
    }
}

fn validate(listing: &[Instruction]) -> Result<(), Failure> {
    listing.iter().enumerate().try_for_each(|(number, instruction)| {
        instruction.validate().map_err(|rule| {
            let line = instruction.assembly(number * INSTRUCTION_BYTES).to_string();
            Failure::internal(format!("an instruction breaks the rule that {rule}"))
                .at(format!("`{}`", line.trim()))
        })
    })
}

fn record_statistics(ir: &mut ReadIr, interface: &Interface, code_bytes: usize, branches: usize) {
    let threads = interface.workgroup_size.iter().product::<u32>().div_ceil(interface.simd_width);
    // Shared memory is granted in powers of two.
    let workgroups = abi::MAX_SHARED_BYTES / interface.shared_bytes.next_power_of_two();
    let statistics = &mut ir.product.statistics;
    statistics.instructions = (code_bytes / INSTRUCTION_BYTES) as u32;
    statistics.code_bytes = code_bytes as u32;
    statistics.branches = branches as u32;
    statistics.vgprs = interface.registers;
    statistics.waves_per_simd = (workgroups * threads).div_ceil(UNITS_PER_SUBSLICE).min(THREADS_PER_UNIT);
    statistics.spilled_vgprs *= interface.simd_width / 8;
    statistics.scratch_bytes = interface.scratch_bytes / interface.simd_width;
    statistics.lds_bytes = interface.shared_bytes;
    statistics.simd_width = interface.simd_width;
}

fn assembly(interface: &Interface, listing: &[Instruction]) -> String {
    let mut is_target = vec![false; listing.len() + 1];
    for (number, instruction) in listing.iter().enumerate() {
        for &bytes in instruction.jump_targets() {
            is_target[number.wrapping_add_signed(bytes as isize / INSTRUCTION_BYTES as isize)] = true;
        }
    }
    let mut text = interface.to_string();
    for (number, instruction) in listing.iter().enumerate() {
        let offset = number * INSTRUCTION_BYTES;
        let label = if is_target[number] { format!("L{offset}:\n") } else { String::new() };
        writeln!(text, "{label}{}", instruction.assembly(offset)).expect("a string takes any text");
    }
    text
}
