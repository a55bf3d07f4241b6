//! Emits machine instructions whose operands the hardware accepts. Selection's other parts reach the code,
//! and the places of values, only through here.

mod helpers;
mod loads;
mod loops;
mod prologue;
mod values;

use arrayvec::ArrayVec;
use bumpalo::Bump;
use bumpalo::collections::Vec;
use shoal_components::registers::RegisterUse;
use shoal_components::{
    BlockId, Column, ColumnRef, Constraint, Definition, Flags, FlowIr, InstId, Modifiers, Op, Operand,
    OperandKind, Placement, Reconvergence, TypeId, Uniformity, ValueId,
};

use super::abi::Arguments;
use super::chips::{Generation, Wave};
use super::isa::opcodes::*;
use super::isa::operands::{
    EXEC, FIRST_FLOAT_CONSTANT, FLOAT_CONSTANTS, MASK, OFF, SCALAR, VCC, VECTOR, VECTOR_FILE, as_literal,
    is_inline_constant, is_vector_register, literal, shortened, whole_wave,
};
use super::isa::{Facts, Format, Row};
use super::select::halves::Halves;
use crate::selection::walk::HoldsIr;

pub use self::loads::MAX_SCALAR_OFFSET;
pub use self::prologue::Argument;
pub use self::values::{Located, words};

pub struct Builder<'b, 'a> {
    pub ir: &'b mut FlowIr<'a>,
    pub bump: &'b Bump,
    pub wave: Wave,
    pub arguments: Arguments,
    pub reconvergence: ColumnRef<'b, BlockId, Reconvergence>,
    pub usage: RegisterUse,
    pub shares_registers: bool,
    pub block: BlockId,
    /// The boolean that SCC holds.
    pub scc: ValueId,
    pub narrow: Halves<'b>,
    uniformity: ColumnRef<'b, ValueId, Uniformity>,
    placements: Column<'b, ValueId, Placement>,
    located: Column<'b, ValueId, Located<'b>>,
    copies: Copies,
    loads: Vec<'b, loads::Loaded>,
    prologue: prologue::Prologue,
    helpers: helpers::Helpers,
}

/// The latest copies in this block, to be used again.
#[derive(Default)]
struct Copies {
    /// Of constants and scalars, each behind its original.
    single: ArrayVec<(Operand, Operand), 12>,
    gathered: ArrayVec<Operand, 4>,
    tuple: Operand,
}

impl Copies {
    fn clear(&mut self) {
        self.single.clear();
        self.gathered.clear();
    }
}

impl<'a> HoldsIr<'a> for Builder<'_, 'a> {
    fn ir(&mut self) -> &mut FlowIr<'a> {
        self.ir
    }
}

/// Which encodings an instruction can end up in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Encodings {
    Long,
    ShortOrLong,
    /// Long, and with one scalar at most on any chip.
    WideShift,
}

/// Selection names each operation on masks as it is for 64 lanes. These are the same for 32.
const NARROW_MASKS: [(Op, Op); 13] = [
    (s_and_b64, s_and_b32),
    (s_mov_b64, s_mov_b32),
    (s_or_b64, s_or_b32),
    (s_andn2_b64, s_andn2_b32),
    (s_cselect_b64, s_cselect_b32),
    (s_and_saveexec_b64, s_and_saveexec_b32),
    (s_andn1_saveexec_b64, s_andn1_saveexec_b32),
    (s_not_b64, s_not_b32),
    (s_xor_b64, s_xor_b32),
    (s_orn2_b64, s_orn2_b32),
    (s_xnor_b64, s_xnor_b32),
    (s_wqm_b64, s_wqm_b32),
    (s_lshl_b64, s_lshl_b32),
];

/// What a vector instruction does to its result.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Scaling {
    pub factor: i8,
    pub saturate: bool,
}

#[inline]
pub fn bare(operand: Operand) -> Operand {
    operand.with_modifiers(Modifiers::empty())
}

#[inline]
pub fn negated(operand: Operand) -> Operand {
    operand.with_modifiers(operand.modifiers ^ Modifiers::NEGATE)
}

#[inline]
pub fn absolute(operand: Operand) -> Operand {
    operand.with_modifiers(Modifiers::ABSOLUTE)
}

/// A literal with its modifiers applied, as an inline constant if there is one.
#[inline]
pub fn folded(operand: Operand, bits: u32) -> Operand {
    let Some(mut pattern) = as_literal(operand) else { return operand };
    let sign = 1 << (bits - 1);
    if operand.modifiers.contains(Modifiers::ABSOLUTE) {
        pattern &= !sign;
    }
    if operand.modifiers.contains(Modifiers::NEGATE) {
        pattern ^= sign;
    }
    shortened(literal(pattern), bits)
}

impl<'b, 'a> Builder<'b, 'a> {
    pub fn new(
        ir: &'b mut FlowIr<'a>,
        bump: &'b Bump,
        uniformity: ColumnRef<'b, ValueId, Uniformity>,
        reconvergence: ColumnRef<'b, BlockId, Reconvergence>,
        placements: Column<'b, ValueId, Placement>,
    ) -> Self {
        Self {
            wave: Wave::of(ir),
            arguments: Arguments::of(Wave::of(ir).chip.generation, ir.shader.stage),
            usage: RegisterUse::default(),
            shares_registers: false,
            block: BlockId::NONE,
            scc: ValueId::NONE,
            narrow: Column::new(&mut []),
            located: ir.table(bump, Located::default()),
            copies: Copies::default(),
            loads: Vec::new_in(bump),
            prologue: Default::default(),
            helpers: Default::default(),
            ir,
            bump,
            uniformity,
            reconvergence,
            placements,
        }
    }

    pub fn enter(&mut self, block: BlockId) {
        (self.block, self.scc) = (block, ValueId::NONE);
        self.copies.clear();
    }

    pub fn vcc(&mut self) -> Operand {
        self.fixed(MASK, self.wave.mask_width(), VCC.payload)
    }

    /// Registers that no value has, so that they can be written in inactive lanes.
    pub fn whole_wave(&mut self, index: u32, width: u32) -> Operand {
        let withheld = &mut self.usage.files[VECTOR_FILE].withheld;
        *withheld = (*withheld).max(index + width);
        whole_wave(index, width)
    }

    /// Keeps a value from being spilled.
    pub fn pin(&mut self, operand: Operand) {
        self.placements[operand.value()].constraint = Constraint::Pinned;
    }

    #[inline]
    pub fn fresh(&mut self, class: u32, width: u32) -> Operand {
        let ty = TypeId::registers(class, width);
        let value = self.ir.add_value(ty, Definition::Undef);
        self.placements[value] = Placement::default();
        Operand::registers(value, ty)
    }

    pub fn fixed(&mut self, class: u32, width: u32, register: u32) -> Operand {
        let operand = self.fresh(class, width);
        self.placements[operand.value()] =
            Placement { register: register as u16, constraint: Constraint::Fixed, ..Placement::default() };
        operand
    }

    #[inline]
    pub fn mask(&mut self) -> Operand {
        self.fresh(MASK, self.wave.mask_width())
    }

    #[inline]
    pub fn is_vector(&self, operand: Operand) -> bool {
        match operand.as_value() {
            Some(value) => self.ir.ty(value).register_class() == VECTOR,
            None => is_vector_register(operand),
        }
    }

    /// Whether a vector instruction reads it over the constant bus.
    #[inline]
    pub fn takes_bus(&self, operand: Operand) -> bool {
        !self.is_vector(operand) && !is_inline_constant(operand)
    }

    #[inline]
    pub fn put(&mut self, op: Op, immediate: u32, operands: &[Operand]) -> InstId {
        for operand in operands.iter().filter(|operand| operand.is_value() && !operand.is_written()) {
            self.ir.uses[operand.value()].0 += 1;
        }
        if row(op).facts.contains(Facts::WRITES_SCC) {
            self.scc = ValueId::NONE;
        }
        let inst = self.ir.emit_inst(op, immediate, None, operands);
        if row(op).format == Format::Vopc || row(op).facts.contains(Facts::CARRIES) {
            self.keep_mask_apart(inst);
        }
        inst
    }

    /// RDNA runs 64 lanes as two halves, and the first would write its mask over a scalar that the second reads.
    fn keep_mask_apart(&mut self, inst: InstId) {
        let is_scalar = |own: &Operand| {
            own.is_read() && own.as_value().is_some_and(|value| self.ir.ty(value).register_class() != VECTOR)
        };
        let facts = row(self.ir.op(inst)).facts;
        let mut numbers = self.ir.operands(inst).iter().rev().skip(facts.contains(Facts::TAKES_MASK).into());
        if self.wave.is_since(Generation::Rdna2) && self.wave.lanes == 64 && numbers.any(is_scalar) {
            let position = usize::from(facts.contains(Facts::CARRIES));
            self.ir.operands_mut(inst)[position].modifiers |= Modifiers::EARLY;
        }
    }

    #[inline]
    pub fn copy(&mut self, to: Operand, from: Operand) {
        if to.width == 2 && is_inline_constant(from) && self.is_vector(to) {
            let halves = self.split(from);
            return (0..2).for_each(|half| self.copy(to.part(half, 1), halves[half as usize]));
        }
        self.put(Op::Move, 0, &[to.written(), bare(from)]);
    }

    /// A copy that nothing else names, for an instruction to overwrite.
    pub fn own_copy(&mut self, class: u32, from: Operand) -> Operand {
        let copy = if class == MASK { self.mask() } else { self.fresh(class, from.width.into()) };
        self.copy(copy, from);
        copy
    }

    /// A copy in a class, with the same modifiers. A recent one serves again.
    fn shared_copy(&mut self, class: u32, from: Operand) -> Operand {
        let in_class = |copy: Operand| self.ir.ty(copy.value()).register_class() == class;
        let known =
            self.copies.single.iter().position(|&(original, copy)| original == bare(from) && in_class(copy));
        let entry = match known {
            Some(position) => self.copies.single.remove(position),
            None => (bare(from), self.own_copy(class, from)),
        };
        if self.copies.single.is_full() {
            self.copies.single.remove(0);
        }
        self.copies.single.push(entry);
        entry.1.with_modifiers(from.modifiers)
    }

    #[inline]
    pub fn vector(&mut self, operand: Operand) -> Operand {
        if self.is_vector(operand) { operand } else { self.shared_copy(VECTOR, operand) }
    }

    /// A value that all active lanes agree on, in scalar registers or as a constant.
    pub fn scalar(&mut self, operand: Operand) -> Operand {
        if !self.is_vector(operand) {
            return operand;
        }
        let result = self.fresh(SCALAR, operand.width.into());
        for offset in 0..operand.width.into() {
            self.put(v_readfirstlane_b32, 0, &[result.part(offset, 1).written(), operand.part(offset, 1)]);
        }
        result
    }

    /// The same, where the instruction has no room for a constant.
    pub fn scalar_register(&mut self, operand: Operand) -> Operand {
        if operand.is_value() { self.scalar(operand) } else { self.shared_copy(SCALAR, operand) }
    }

    /// Consecutive registers with these contents.
    pub fn gather(&mut self, class: u32, parts: &[Operand]) -> Operand {
        let (first, width) = (parts[0], parts.iter().map(|part| u32::from(part.width)).sum::<u32>());
        if let Some(value) = first.as_value().filter(|&value| self.ir.ty(value).register_class() == class) {
            let mut offset = first.offset;
            let follows = |part: &Operand| {
                part.as_value() == Some(value)
                    && part.offset == std::mem::replace(&mut offset, part.offset + part.width)
            };
            let is_aligned =
                class == VECTOR || u32::from(first.offset).is_multiple_of(width.next_power_of_two().min(4));
            if is_aligned && parts.iter().all(follows) {
                return first.part(0, width);
            }
        }
        let tuple = self.fresh(class, width);
        let mut offset = 0;
        for &part in parts {
            self.copy(tuple.part(offset, part.width.into()), part);
            offset += u32::from(part.width);
        }
        tuple
    }

    /// Consecutive vector registers that nothing overwrites. The latest serve again.
    pub fn shared_tuple(&mut self, parts: &[Operand]) -> Operand {
        if self.copies.gathered != *parts {
            self.copies.tuple = self.gather(VECTOR, parts);
            self.copies.gathered = parts.try_into().unwrap_or_default();
        }
        self.copies.tuple
    }

    /// A tuple in whichever class can hold all the parts.
    pub fn join(&mut self, parts: &[Operand]) -> Operand {
        let class = if parts.iter().any(|&part| self.is_vector(part)) { VECTOR } else { SCALAR };
        self.gather(class, parts)
    }

    /// The halves of a 64-bit operand.
    pub fn split(&self, pair: Operand) -> [Operand; 2] {
        let bits = match pair.payload {
            _ if !is_inline_constant(pair) => return [0, 1].map(|half| bare(pair).part(half, 1)),
            number @ ..=192 => u64::from(number - 128),
            number @ ..FIRST_FLOAT_CONSTANT => (192 - i64::from(number)) as u64,
            number => f64::from(FLOAT_CONSTANTS[(number - FIRST_FLOAT_CONSTANT) as usize]).to_bits(),
        };
        [literal(bits as u32), literal((bits >> 32) as u32)]
    }

    pub fn halves(&mut self, value: ValueId) -> [Operand; 2] {
        if let Some(bits) = self.ir.as_constant(value) {
            return [literal(bits as u32), literal((bits >> 32) as u32)];
        }
        let pair = self.value(value);
        self.split(pair)
    }

    #[inline]
    pub fn salu(&mut self, op: Op, sources: &[Operand]) -> Operand {
        let result = self.fresh(SCALAR, 1 + u32::from(row(op).facts.contains(Facts::WIDE)));
        self.salu_to(result, op, sources);
        result
    }

    #[inline]
    pub fn mask_operation(&mut self, op: Op, sources: &[Operand]) -> Operand {
        let result = self.mask();
        self.salu_to(result, op, sources);
        result
    }

    #[inline]
    pub fn salu_to(&mut self, result: Operand, op: Op, sources: &[Operand]) {
        let is_mask =
            || result.as_value().map_or(result == EXEC, |value| self.ir.ty(value).register_class() == MASK);
        if self.wave.lanes == 32 && is_mask() {
            let narrow = NARROW_MASKS
                .iter()
                .find(|pair| pair.0 == op)
                .expect("each operation on masks has both forms")
                .1;
            let operands: ArrayVec<Operand, 3> = [result.written()]
                .iter()
                .chain(sources)
                .map(|mask| Operand { width: 1, ..shortened(*mask, 32) })
                .collect();
            self.put(narrow, 0, &operands);
            return;
        }
        match *sources {
            [left, right] => {
                let [left, right] = self.one_literal(left, right);
                self.put(op, 0, &[result.written(), left, right])
            }
            _ => self.put(op, 0, &[result.written(), shortened(sources[0], 32)]),
        };
    }

    #[inline]
    pub fn one_literal(&mut self, left: Operand, right: Operand) -> [Operand; 2] {
        let (left, right) = (shortened(left, 32), shortened(right, 32));
        let clash = left.kind == OperandKind::Literal && right.kind == OperandKind::Literal && left != right;
        [if clash { self.shared_copy(SCALAR, left) } else { left }, right]
    }

    #[inline]
    pub fn valu(&mut self, op: Op, sources: &[Operand]) -> Operand {
        self.valu_scaled(op, sources, Scaling::default())
    }

    #[inline]
    pub fn valu_scaled(&mut self, mut op: Op, sources: &[Operand], scaling: Scaling) -> Operand {
        let Row { format, facts, .. } = *row(op);
        let mut operands = [OFF; 4];
        let own = &mut operands[1..=sources.len()];
        for (own, &source) in own.iter_mut().zip(sources) {
            *own = folded(source, if facts.contains(Facts::HALF) { 16 } else { 32 });
        }
        if let [left, right] = own
            && format == Format::Vop2
            && !self.is_vector(*right)
            && (self.is_vector(*left) || right.kind == OperandKind::Literal)
            && let Some(reversed) = reversed(op)
        {
            op = reversed;
            own.swap(0, 1);
        }
        let may_be_short = format < Format::Vop3 && scaling == Scaling::default();
        self.fit_sources(
            own,
            match op {
                v_lshlrev_b64 | v_lshrrev_b64 | v_ashrrev_i64 => Encodings::WideShift,
                _ if may_be_short => Encodings::ShortOrLong,
                _ => Encodings::Long,
            },
        );
        operands[0] = self.fresh(VECTOR, 1 + u32::from(facts.contains(Facts::WIDE))).written();
        let inst = self.put(op, 0, &operands[..=sources.len()]);
        self.scale(inst, scaling);
        bare(operands[0])
    }

    #[inline]
    pub fn scale(&mut self, inst: InstId, scaling: Scaling) {
        let operation = &mut self.ir.operation[inst];
        operation.factor = scaling.factor;
        operation.flags.set(Flags::SATURATE, scaling.saturate);
    }

    /// Leaves what the constant bus carries; on Vega, a literal only where the short encoding is certain.
    /// A lane mask is last, and stays.
    #[inline]
    pub fn fit_sources(&mut self, sources: &mut [Operand], encodings: Encodings) {
        if self.wave.is_since(Generation::Rdna2) {
            let mut bus =
                Bus::new(if encodings == Encodings::WideShift { 1 } else { self.wave.chip.constant_bus });
            for source in sources.iter_mut().rev() {
                if self.takes_bus(*source) && !bus.admits(*source) {
                    *source = self.vector(*source);
                }
            }
            return;
        }
        let mut on_bus: Option<Operand> = None;
        let mut has_literal = false;
        for source in sources.iter_mut().rev() {
            if source.kind == OperandKind::Literal {
                has_literal = true;
            } else if self.takes_bus(*source) && bare(*source) != *on_bus.get_or_insert(bare(*source)) {
                *source = self.vector(*source);
            }
        }
        if has_literal {
            self.fit_literals(sources, encodings, on_bus);
        }
    }

    fn fit_literals(&mut self, sources: &mut [Operand], encodings: Encodings, on_bus: Option<Operand>) {
        let mut bus_taken = on_bus.is_some();
        let is_plain = sources.iter().all(|source| source.modifiers.is_empty());
        // An inline constant has the width of the instruction that reads it, so a copy would change it.
        let has_inline = sources.iter().any(|&source| is_inline_constant(source));
        if encodings == Encodings::ShortOrLong
            && is_plain
            && !has_inline
            && sources[0].kind == OperandKind::Literal
        {
            if let Some(second) = sources.get_mut(1) {
                *second = self.vector(*second);
            }
            return;
        }
        for source in sources.iter_mut().filter(|source| source.kind == OperandKind::Literal) {
            *source = self
                .shared_copy(if std::mem::replace(&mut bus_taken, true) { VECTOR } else { SCALAR }, *source);
        }
    }

    /// Whether a three-source instruction takes these operands as they are.
    pub fn fits(&self, sources: [Operand; 3]) -> bool {
        let (mut bus, has_literals) =
            (Bus::new(self.wave.chip.constant_bus), self.wave.is_since(Generation::Rdna2));
        let mut on_bus = sources
            .into_iter()
            .map(|source| shortened(bare(source), 32))
            .filter(|&source| self.takes_bus(source));
        on_bus.all(|source| bus.admits(source) && (has_literals || source.kind != OperandKind::Literal))
    }

    /// An instruction that also writes a lane mask: the result, and the mask.
    pub fn valu_with_carry(&mut self, op: Op, sources: &[Operand]) -> (Operand, Operand) {
        let (result, carry) =
            (self.fresh(VECTOR, 1 + u32::from(row(op).facts.contains(Facts::WIDE))), self.mask());
        let mut operands: ArrayVec<Operand, 5> = [result.written(), carry.written()].into_iter().collect();
        operands.extend(sources.iter().map(|&source| shortened(source, 32)));
        self.fit_sources(&mut operands[2..], Encodings::Long);
        // gfx1100 forwards this one's result into its own sources.
        if op == v_mad_u64_u32 && self.wave.is_since(Generation::Rdna3) {
            operands[0].modifiers |= Modifiers::EARLY;
        }
        self.put(op, 0, &operands);
        (result, carry)
    }

    /// A 32-bit operation on the scalar unit, if it can have the operands, or else on the vector unit.
    #[inline]
    pub fn either(&mut self, scalar: Op, vector: Op, left: Operand, right: Operand) -> Operand {
        match vector {
            _ if !self.is_vector(left) && !self.is_vector(right) => self.salu(scalar, &[left, right]),
            v_lshlrev_b32 | v_lshrrev_b32 | v_ashrrev_i32 => self.valu(vector, &[right, left]),
            _ => self.valu(vector, &[left, right]),
        }
    }

    #[inline]
    pub fn either_unary(&mut self, scalar: Op, vector: Op, source: Operand) -> Operand {
        if self.is_vector(source) { self.valu(vector, &[source]) } else { self.salu(scalar, &[source]) }
    }

    /// Emits at the start of an earlier block, outside any loop that does not hold this one too.
    pub fn start_life(&mut self, block: BlockId, operand: Operand) {
        let cursor = self.ir.cursor;
        (self.ir.cursor.block, self.ir.cursor.before) = (block, self.ir.body[block].first);
        self.put(Op::Unset, 0, &[operand.written()]);
        self.ir.cursor = cursor;
    }

    /// Lets a value keep its content from one turn of the current loops to the next.
    pub fn carry_through_loops(&mut self, operand: Operand) {
        let mut header = self.ir.flow[self.block].loop_header;
        while let Some(outer) = header.get().and_then(|header| self.ir.flow[header].outer_loop.get()) {
            header = outer;
        }
        if header.is_some() {
            self.start_life(self.ir.dominance[header].immediate, operand);
        }
    }
}

/// The scalars and the one literal that a vector instruction reads.
pub struct Bus {
    riders: ArrayVec<Operand, 2>,
    seats: usize,
}

impl Bus {
    pub fn new(seats: usize) -> Self {
        Self { riders: ArrayVec::new(), seats }
    }

    pub fn admits(&mut self, source: Operand) -> bool {
        let is_literal = |operand: &Operand| operand.kind == OperandKind::Literal;
        self.riders.contains(&bare(source))
            || self.riders.len() < self.seats
                && !(is_literal(&source) && self.riders.iter().any(is_literal))
                && self.riders.try_push(bare(source)).is_ok()
    }
}

/// The opcode that does the same with its sources swapped.
#[inline]
fn reversed(op: Op) -> Option<Op> {
    match op {
        v_sub_f32 => Some(v_subrev_f32),
        v_sub_u32 => Some(v_subrev_u32),
        v_sub_f16 => Some(v_subrev_f16),
        _ => row(op).facts.contains(Facts::COMMUTES).then_some(op),
    }
}
