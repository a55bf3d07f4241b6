//! The scalar ALU: the computing instructions of SOP1, SOP2, SOPK and SOPC.

use super::bits::Flow::{self, Bitwise, Upward, Whole};
use super::bits::{IntegerFunction, Tracked, field, low_mask, sign_extend};
use super::fault::{Checked, FaultKind, unknown_opcode};
use super::instruction::{Decoded, Instruction};
use super::operand::Type::{self, I16, I32, I64, U16, U32, U64};
use super::operand::{EXEC, FLAT_SCRATCH, M0, Operand};
use super::wave::Wave;

/// What an instruction leaves in SCC.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Scc {
    Kept,
    NonZero,
    Carry,
    Overflow,
    /// Whether the first source was chosen over a different second one.
    ChoseFirst,
}
use Scc::{Carry, ChoseFirst, Kept, NonZero, Overflow};

/// The opcode, the name, the result and source types, the flow, SCC, and a function of the sources and SCC.
struct Operation(u32, &'static str, Type, [Type; 2], Flow, Scc, IntegerFunction);

/// Position of the first set bit from the top of `width` bits, or -1.
pub fn first_from_top(value: i64, width: u32) -> i64 {
    if value == 0 { -1 } else { i64::from(value.leading_zeros() + width) - 64 }
}

pub fn first_from_bottom(value: i64) -> i64 {
    if value == 0 { -1 } else { value.trailing_zeros().into() }
}

pub fn extract(value: i64, offset: i64, width: i64, signed: bool) -> i64 {
    let width = width.min(64) as u32;
    match signed {
        true if width > 0 => sign_extend((value >> offset) as u64, width),
        _ => ((value as u64 >> offset) & low_mask(width)) as i64,
    }
}

fn quad_mask(mask: i64) -> i64 {
    (0..16).fold(0, |quads, quad| quads | i64::from((mask >> (4 * quad)) & 15 != 0) << quad)
}

fn whole_quads(mask: i64) -> i64 {
    ((mask | mask >> 1 | mask >> 2 | mask >> 3) & 0x1111_1111_1111_1111).wrapping_mul(15)
}

fn double_bits(mask: i64) -> i64 {
    (0..32).fold(0, |doubled, bit| doubled | (((mask >> bit) & 1) * 3) << (2 * bit))
}

#[rustfmt::skip]
static SOP2: &[Operation] = &[
    Operation(0, "s_add_u32", U32, [U32, U32], Upward, Carry, |a, b, _| a + b),
    Operation(1, "s_sub_u32", U32, [U32, U32], Upward, Carry, |a, b, _| a - b),
    Operation(2, "s_add_i32", I32, [I32, I32], Upward, Overflow, |a, b, _| a + b),
    Operation(3, "s_sub_i32", I32, [I32, I32], Upward, Overflow, |a, b, _| a - b),
    Operation(4, "s_addc_u32", U32, [U32, U32], Upward, Carry, |a, b, scc| a + b + scc),
    Operation(5, "s_subb_u32", U32, [U32, U32], Upward, Carry, |a, b, scc| a - b - scc),
    Operation(6, "s_min_i32", I32, [I32, I32], Whole, ChoseFirst, |a, b, _| a.min(b)),
    Operation(7, "s_min_u32", U32, [U32, U32], Whole, ChoseFirst, |a, b, _| a.min(b)),
    Operation(8, "s_max_i32", I32, [I32, I32], Whole, ChoseFirst, |a, b, _| a.max(b)),
    Operation(9, "s_max_u32", U32, [U32, U32], Whole, ChoseFirst, |a, b, _| a.max(b)),
    Operation(10, "s_cselect_b32", U32, [U32, U32], Bitwise, Kept, |a, b, scc| if scc != 0 { a } else { b }),
    Operation(11, "s_cselect_b64", U64, [U64, U64], Bitwise, Kept, |a, b, scc| if scc != 0 { a } else { b }),
    Operation(12, "s_and_b32", U32, [U32, U32], Bitwise, NonZero, |a, b, _| a & b),
    Operation(13, "s_and_b64", U64, [U64, U64], Bitwise, NonZero, |a, b, _| a & b),
    Operation(14, "s_or_b32", U32, [U32, U32], Bitwise, NonZero, |a, b, _| a | b),
    Operation(15, "s_or_b64", U64, [U64, U64], Bitwise, NonZero, |a, b, _| a | b),
    Operation(16, "s_xor_b32", U32, [U32, U32], Bitwise, NonZero, |a, b, _| a ^ b),
    Operation(17, "s_xor_b64", U64, [U64, U64], Bitwise, NonZero, |a, b, _| a ^ b),
    Operation(18, "s_andn2_b32", U32, [U32, U32], Bitwise, NonZero, |a, b, _| a & !b),
    Operation(19, "s_andn2_b64", U64, [U64, U64], Bitwise, NonZero, |a, b, _| a & !b),
    Operation(20, "s_orn2_b32", U32, [U32, U32], Bitwise, NonZero, |a, b, _| a | !b),
    Operation(21, "s_orn2_b64", U64, [U64, U64], Bitwise, NonZero, |a, b, _| a | !b),
    Operation(22, "s_nand_b32", U32, [U32, U32], Bitwise, NonZero, |a, b, _| !(a & b)),
    Operation(23, "s_nand_b64", U64, [U64, U64], Bitwise, NonZero, |a, b, _| !(a & b)),
    Operation(24, "s_nor_b32", U32, [U32, U32], Bitwise, NonZero, |a, b, _| !(a | b)),
    Operation(25, "s_nor_b64", U64, [U64, U64], Bitwise, NonZero, |a, b, _| !(a | b)),
    Operation(26, "s_xnor_b32", U32, [U32, U32], Bitwise, NonZero, |a, b, _| !(a ^ b)),
    Operation(27, "s_xnor_b64", U64, [U64, U64], Bitwise, NonZero, |a, b, _| !(a ^ b)),
    Operation(28, "s_lshl_b32", U32, [U32, U32], Bitwise, NonZero, |a, b, _| a << (b & 31)),
    Operation(29, "s_lshl_b64", U64, [U64, U32], Bitwise, NonZero, |a, b, _| a << (b & 63)),
    Operation(30, "s_lshr_b32", U32, [U32, U32], Bitwise, NonZero, |a, b, _| a >> (b & 31)),
    Operation(31, "s_lshr_b64", U64, [U64, U32], Bitwise, NonZero, |a, b, _| (a as u64 >> (b & 63)) as i64),
    Operation(32, "s_ashr_i32", I32, [I32, U32], Bitwise, NonZero, |a, b, _| a >> (b & 31)),
    Operation(33, "s_ashr_i64", I64, [I64, U32], Bitwise, NonZero, |a, b, _| a >> (b & 63)),
    Operation(34, "s_bfm_b32", U32, [U32, U32], Bitwise, Kept, |a, b, _| !(-1 << (a & 31)) << (b & 31)),
    Operation(35, "s_bfm_b64", U64, [U32, U32], Bitwise, Kept, |a, b, _| !(-1 << (a & 63)) << (b & 63)),
    Operation(36, "s_mul_i32", I32, [I32, I32], Upward, Kept, |a, b, _| a * b),
    Operation(37, "s_bfe_u32", U32, [U32, U32], Bitwise, NonZero, |a, b, _| extract(a, b & 31, (b >> 16) & 127, false)),
    Operation(38, "s_bfe_i32", I32, [I32, U32], Bitwise, NonZero, |a, b, _| extract(a, b & 31, (b >> 16) & 127, true)),
    Operation(39, "s_bfe_u64", U64, [U64, U32], Bitwise, NonZero, |a, b, _| extract(a, b & 63, (b >> 16) & 127, false)),
    Operation(40, "s_bfe_i64", I64, [I64, U32], Bitwise, NonZero, |a, b, _| extract(a, b & 63, (b >> 16) & 127, true)),
    Operation(42, "s_absdiff_i32", I32, [I32, I32], Whole, NonZero, |a, b, _| i64::from((a - b) as i32).abs()),
    Operation(44, "s_mul_hi_u32", U32, [U32, U32], Whole, Kept, |a, b, _| a.wrapping_mul(b) >> 32),
    Operation(45, "s_mul_hi_i32", I32, [I32, I32], Whole, Kept, |a, b, _| (a * b) >> 32),
    Operation(46, "s_lshl1_add_u32", U32, [U32, U32], Upward, Carry, |a, b, _| (a << 1) + b),
    Operation(47, "s_lshl2_add_u32", U32, [U32, U32], Upward, Carry, |a, b, _| (a << 2) + b),
    Operation(48, "s_lshl3_add_u32", U32, [U32, U32], Upward, Carry, |a, b, _| (a << 3) + b),
    Operation(49, "s_lshl4_add_u32", U32, [U32, U32], Upward, Carry, |a, b, _| (a << 4) + b),
    Operation(50, "s_pack_ll_b32_b16", U32, [U16, U16], Bitwise, Kept, |a, b, _| a | b << 16),
    Operation(51, "s_pack_lh_b32_b16", U32, [U16, U32], Bitwise, Kept, |a, b, _| a | b & !0xffff),
    Operation(52, "s_pack_hh_b32_b16", U32, [U32, U32], Bitwise, Kept, |a, b, _| a >> 16 | b & !0xffff),
];

/// The second source is the destination's old value, or EXEC for those that write it.
#[rustfmt::skip]
static SOP1: &[Operation] = &[
    Operation(0, "s_mov_b32", U32, [U32, U32], Bitwise, Kept, |a, _, _| a),
    Operation(1, "s_mov_b64", U64, [U64, U64], Bitwise, Kept, |a, _, _| a),
    Operation(2, "s_cmov_b32", U32, [U32, U32], Bitwise, Kept, |a, old, scc| if scc != 0 { a } else { old }),
    Operation(3, "s_cmov_b64", U64, [U64, U64], Bitwise, Kept, |a, old, scc| if scc != 0 { a } else { old }),
    Operation(4, "s_not_b32", U32, [U32, U32], Bitwise, NonZero, |a, _, _| !a),
    Operation(5, "s_not_b64", U64, [U64, U64], Bitwise, NonZero, |a, _, _| !a),
    Operation(6, "s_wqm_b32", U32, [U32, U32], Bitwise, NonZero, |a, _, _| whole_quads(a)),
    Operation(7, "s_wqm_b64", U64, [U64, U64], Bitwise, NonZero, |a, _, _| whole_quads(a)),
    Operation(8, "s_brev_b32", U32, [U32, U32], Bitwise, Kept, |a, _, _| a.reverse_bits() >> 32),
    Operation(9, "s_brev_b64", U64, [U64, U64], Bitwise, Kept, |a, _, _| a.reverse_bits()),
    Operation(10, "s_bcnt0_i32_b32", U32, [U32, U32], Whole, NonZero, |a, _, _| (a as u32).count_zeros().into()),
    Operation(11, "s_bcnt0_i32_b64", U32, [U64, U32], Whole, NonZero, |a, _, _| a.count_zeros().into()),
    Operation(12, "s_bcnt1_i32_b32", U32, [U32, U32], Whole, NonZero, |a, _, _| a.count_ones().into()),
    Operation(13, "s_bcnt1_i32_b64", U32, [U64, U32], Whole, NonZero, |a, _, _| a.count_ones().into()),
    Operation(14, "s_ff0_i32_b32", U32, [I32, U32], Whole, Kept, |a, _, _| first_from_bottom(!a)),
    Operation(15, "s_ff0_i32_b64", U32, [U64, U32], Whole, Kept, |a, _, _| first_from_bottom(!a)),
    Operation(16, "s_ff1_i32_b32", U32, [U32, U32], Whole, Kept, |a, _, _| first_from_bottom(a)),
    Operation(17, "s_ff1_i32_b64", U32, [U64, U32], Whole, Kept, |a, _, _| first_from_bottom(a)),
    Operation(18, "s_flbit_i32_b32", U32, [U32, U32], Whole, Kept, |a, _, _| first_from_top(a, 32)),
    Operation(19, "s_flbit_i32_b64", U32, [U64, U32], Whole, Kept, |a, _, _| first_from_top(a, 64)),
    Operation(20, "s_flbit_i32", U32, [I32, U32], Whole, Kept, |a, _, _| first_from_top(a ^ (a >> 63), 32)),
    Operation(21, "s_flbit_i32_i64", U32, [I64, U32], Whole, Kept, |a, _, _| first_from_top(a ^ (a >> 63), 64)),
    Operation(22, "s_sext_i32_i8", I32, [U32, U32], Bitwise, Kept, |a, _, _| (a as i8).into()),
    Operation(23, "s_sext_i32_i16", I32, [I16, U32], Bitwise, Kept, |a, _, _| a),
    Operation(24, "s_bitset0_b32", U32, [U32, U32], Bitwise, Kept, |a, old, _| old & !(1 << (a & 31))),
    Operation(25, "s_bitset0_b64", U64, [U32, U64], Bitwise, Kept, |a, old, _| old & !(1 << (a & 63))),
    Operation(26, "s_bitset1_b32", U32, [U32, U32], Bitwise, Kept, |a, old, _| old | 1 << (a & 31)),
    Operation(27, "s_bitset1_b64", U64, [U32, U64], Bitwise, Kept, |a, old, _| old | 1 << (a & 63)),
    Operation(32, "s_and_saveexec_b64", U64, [U64, U64], Bitwise, NonZero, |a, exec, _| a & exec),
    Operation(33, "s_or_saveexec_b64", U64, [U64, U64], Bitwise, NonZero, |a, exec, _| a | exec),
    Operation(34, "s_xor_saveexec_b64", U64, [U64, U64], Bitwise, NonZero, |a, exec, _| a ^ exec),
    Operation(35, "s_andn2_saveexec_b64", U64, [U64, U64], Bitwise, NonZero, |a, exec, _| a & !exec),
    Operation(36, "s_orn2_saveexec_b64", U64, [U64, U64], Bitwise, NonZero, |a, exec, _| a | !exec),
    Operation(37, "s_nand_saveexec_b64", U64, [U64, U64], Bitwise, NonZero, |a, exec, _| !(a & exec)),
    Operation(38, "s_nor_saveexec_b64", U64, [U64, U64], Bitwise, NonZero, |a, exec, _| !(a | exec)),
    Operation(39, "s_xnor_saveexec_b64", U64, [U64, U64], Bitwise, NonZero, |a, exec, _| !(a ^ exec)),
    Operation(40, "s_quadmask_b32", U32, [U32, U32], Bitwise, NonZero, |a, _, _| quad_mask(a)),
    Operation(41, "s_quadmask_b64", U64, [U64, U64], Bitwise, NonZero, |a, _, _| quad_mask(a)),
    Operation(42, "s_movrels_b32", U32, [U32, U32], Bitwise, Kept, |a, _, _| a),
    Operation(43, "s_movrels_b64", U64, [U64, U64], Bitwise, Kept, |a, _, _| a),
    Operation(44, "s_movreld_b32", U32, [U32, U32], Bitwise, Kept, |a, _, _| a),
    Operation(45, "s_movreld_b64", U64, [U64, U64], Bitwise, Kept, |a, _, _| a),
    Operation(48, "s_abs_i32", I32, [I32, U32], Whole, NonZero, |a, _, _| a.abs()),
    Operation(50, "s_set_gpr_idx_idx", U32, [U32, U32], Bitwise, Kept, |a, m0, _| m0 & !0xff | a & 0xff),
    Operation(51, "s_andn1_saveexec_b64", U64, [U64, U64], Bitwise, NonZero, |a, exec, _| !a & exec),
    Operation(52, "s_orn1_saveexec_b64", U64, [U64, U64], Bitwise, NonZero, |a, exec, _| !a | exec),
    Operation(53, "s_andn1_wrexec_b64", U64, [U64, U64], Bitwise, NonZero, |a, exec, _| !a & exec),
    Operation(54, "s_andn2_wrexec_b64", U64, [U64, U64], Bitwise, NonZero, |a, exec, _| a & !exec),
    Operation(55, "s_bitreplicate_b64_b32", U64, [U32, U64], Bitwise, Kept, |a, _, _| double_bits(a)),
];

/// The first twelve also serve SOPK.
#[rustfmt::skip]
static SOPC: &[Operation] = &[
    Operation(0, "s_cmp_eq_i32", U32, [I32, I32], Whole, NonZero, |a, b, _| (a == b).into()),
    Operation(1, "s_cmp_lg_i32", U32, [I32, I32], Bitwise, NonZero, |a, b, _| a ^ b),
    Operation(2, "s_cmp_gt_i32", U32, [I32, I32], Whole, NonZero, |a, b, _| (a > b).into()),
    Operation(3, "s_cmp_ge_i32", U32, [I32, I32], Whole, NonZero, |a, b, _| (a >= b).into()),
    Operation(4, "s_cmp_lt_i32", U32, [I32, I32], Whole, NonZero, |a, b, _| (a < b).into()),
    Operation(5, "s_cmp_le_i32", U32, [I32, I32], Whole, NonZero, |a, b, _| (a <= b).into()),
    Operation(6, "s_cmp_eq_u32", U32, [U32, U32], Whole, NonZero, |a, b, _| (a == b).into()),
    Operation(7, "s_cmp_lg_u32", U32, [U32, U32], Bitwise, NonZero, |a, b, _| a ^ b),
    Operation(8, "s_cmp_gt_u32", U32, [U32, U32], Whole, NonZero, |a, b, _| (a > b).into()),
    Operation(9, "s_cmp_ge_u32", U32, [U32, U32], Whole, NonZero, |a, b, _| (a >= b).into()),
    Operation(10, "s_cmp_lt_u32", U32, [U32, U32], Whole, NonZero, |a, b, _| (a < b).into()),
    Operation(11, "s_cmp_le_u32", U32, [U32, U32], Whole, NonZero, |a, b, _| (a <= b).into()),
    Operation(12, "s_bitcmp0_b32", U32, [U32, U32], Bitwise, NonZero, |a, b, _| (!a >> (b & 31)) & 1),
    Operation(13, "s_bitcmp1_b32", U32, [U32, U32], Bitwise, NonZero, |a, b, _| (a >> (b & 31)) & 1),
    Operation(14, "s_bitcmp0_b64", U32, [U64, U32], Bitwise, NonZero, |a, b, _| (!a >> (b & 63)) & 1),
    Operation(15, "s_bitcmp1_b64", U32, [U64, U32], Bitwise, NonZero, |a, b, _| (a >> (b & 63)) & 1),
    Operation(18, "s_cmp_eq_u64", U32, [U64, U64], Whole, NonZero, |a, b, _| (a == b).into()),
    Operation(19, "s_cmp_lg_u64", U64, [U64, U64], Bitwise, NonZero, |a, b, _| a ^ b),
];

#[derive(Clone, Copy)]
enum Destination {
    None,
    Register(u16),
    /// EXEC takes the result, and the register its old value.
    SavingExec(u16),
    BesideExec(u16),
    RelativeToM0(u16),
}

pub struct ScalarInstruction {
    operation: &'static Operation,
    sources: [Operand; 2],
    source_is_relative: bool,
    reads_scc: bool,
    destination: Destination,
}

fn find(table: &'static [Operation], encoding: &str, opcode: u32) -> Checked<&'static Operation> {
    table.iter().find(|operation| operation.0 == opcode).ok_or_else(|| unknown_opcode(encoding, opcode))
}

fn source(word: u64, first_bit: u32, kind: Type) -> Checked<Operand> {
    Operand::decode(field(word, first_bit, 8), kind, Some((word >> 32) as u32))
}

impl ScalarInstruction {
    fn new(operation: &'static Operation, sources: [Operand; 2], destination: Destination) -> Self {
        let reads_scc = ["addc", "subb", "cselect", "cmov"].iter().any(|part| operation.1.contains(part));
        Self { operation, sources, source_is_relative: false, reads_scc, destination }
    }

    fn decoded(self) -> Decoded {
        let has_literal = self.sources.iter().any(|source| matches!(source, Operand::Literal(_)));
        Decoded::new(self.operation.1, 1 + usize::from(has_literal), Instruction::Scalar(self))
    }

    fn binary(word: u64, operation: &'static Operation, destination: Destination) -> Checked<Decoded> {
        let sources = [source(word, 0, operation.3[0])?, source(word, 8, operation.3[1])?];
        Ok(Self::new(operation, sources, destination).decoded())
    }

    pub fn decode_sop2(word: u64) -> Checked<Decoded> {
        let destination = Destination::Register(field(word, 16, 7) as u16);
        Self::binary(word, find(SOP2, "SOP2", field(word, 23, 7))?, destination)
    }

    pub fn decode_sopc(word: u64) -> Checked<Decoded> {
        Self::binary(word, find(SOPC, "SOPC", field(word, 16, 7))?, Destination::None)
    }

    pub fn decode_sop1(word: u64) -> Checked<Decoded> {
        let (opcode, register) = (field(word, 8, 8), field(word, 16, 7) as u16);
        let operation = find(SOP1, "SOP1", opcode)?;
        let (second, destination) = match opcode {
            2 | 3 | 24..=27 => (Operand::Scalar(register), Destination::Register(register)),
            32..=39 | 51 | 52 => (Operand::Scalar(EXEC), Destination::SavingExec(register)),
            53 | 54 => (Operand::Scalar(EXEC), Destination::BesideExec(register)),
            44 | 45 => (Operand::ZERO, Destination::RelativeToM0(register)),
            50 => (Operand::Scalar(M0), Destination::Register(M0)),
            _ => (Operand::ZERO, Destination::Register(register)),
        };
        let instruction = Self::new(operation, [source(word, 0, operation.3[0])?, second], destination);
        Ok(Self { source_is_relative: matches!(opcode, 42 | 43), ..instruction }.decoded())
    }

    /// Each is another encoding's operation with a constant.
    pub fn decode_sopk(word: u64) -> Checked<Decoded> {
        let (opcode, register) = (field(word, 23, 5), field(word, 16, 7) as u16);
        let constant = Operand::Inline(if matches!(opcode, 8..=13) { U16 } else { I16 }.extend(word));
        let (old, destination) = (Operand::Scalar(register), Destination::Register(register));
        let instruction = match opcode {
            0 => Self::new(&SOP1[0], [constant, Operand::ZERO], destination),
            1 => Self::new(&SOP1[2], [constant, old], destination),
            2..=13 => Self::new(&SOPC[opcode as usize - 2], [old, constant], Destination::None),
            14 => Self::new(&SOP2[2], [old, constant], destination),
            15 => Self::new(&SOP2[36], [old, constant], destination),
            _ => return Err(unknown_opcode("SOPK", opcode)),
        };
        let mut decoded = instruction.decoded();
        let end_of_verb = decoded.name[2..].find('_').map_or(0, |position| position + 2);
        decoded.name = decoded.name.replace("_b32", "_i32");
        decoded.name.insert(end_of_verb, 'k');
        Ok(decoded)
    }

    pub fn execute(&self, wave: &mut Wave) -> Checked {
        let &Operation(_, _, result_type, source_types, flow, scc, function) = self.operation;
        let read = |operand: Operand, kind: Type| -> Checked<Tracked> {
            Ok(wave.read_uniform(operand, kind.is_wide())?.map(|bits| kind.extend(bits)))
        };
        let first = match self.sources[0] {
            Operand::Scalar(base) if self.source_is_relative => Operand::Scalar(relative(wave, base)?),
            operand => operand,
        };
        let (a, b) = (read(first, source_types[0])?, read(self.sources[1], source_types[1])?);
        let c = if self.reads_scc { wave.scc } else { Tracked::known(0) };
        let exact = Tracked {
            value: function(a.value as i64, b.value as i64, c.value as i64) as u64,
            undefined: flow.undefined(function, [a, b, c]),
        };
        let result = exact.map(|bits| result_type.extend(bits));
        let follows = |condition: bool| Tracked { value: condition.into(), undefined: exact.undefined >> 63 };
        wave.scc = match scc {
            Kept => wave.scc,
            NonZero => result.any(),
            Carry | Overflow => follows(exact.value != result.value),
            ChoseFirst => follows(result.value != b.value),
        };
        self.write(wave, result, result_type.is_wide())
    }

    fn write(&self, wave: &mut Wave, result: Tracked, wide: bool) -> Checked {
        match self.destination {
            Destination::None => Ok(()),
            Destination::Register(register) => {
                if register == M0 {
                    wave.scoreboard.salu_wrote_m0 = wave.scoreboard.now;
                }
                wave.write_scalar(register, wide, result)
            }
            Destination::SavingExec(register) => {
                wave.write_scalar(register, true, wave.exec())?;
                wave.write_scalar(EXEC, true, result)
            }
            Destination::BesideExec(register) => {
                wave.write_scalar(register, true, result)?;
                wave.write_scalar(EXEC, true, result)
            }
            Destination::RelativeToM0(base) => wave.write_scalar(relative(wave, base)?, wide, result),
        }
    }
}

fn relative(wave: &Wave, base: u16) -> Checked<u16> {
    wave.scoreboard.check_m0()?;
    let register =
        u64::from(base) + wave.read_scalar(M0, false)?.require(FaultKind::UndefinedAddress, "m0")?;
    if register >= FLAT_SCRATCH.into() {
        return Err(FaultKind::RegisterOutOfRange.because(format_args!("m0 leads to s{register}")));
    }
    Ok(register as u16)
}
