//! What each kind of instruction takes on each generation, and how final code runs on the cycle model's clock.
//!
//! Each triple is issue, busy and latency. Those of arithmetic and the latencies of memory follow what Mesa's
//! statistics assume. For how long an access keeps its unit is an estimate.

use shoal_components::timing::{Category, Timing, Unit};
use shoal_components::{BlockId, Op, Operand, OperandKind, ReadIr};
use shoal_systems::machine::Clock;

use super::isa::opcodes::*;
use super::isa::operands::FIRST_WHOLE_WAVE;
use super::isa::{Facts, Format, Row, wait_counts};

/// For one size of wave.
#[derive(Debug)]
pub struct Timings {
    /// An instruction can start before the last one's result is there, and stalls if it reads that.
    overlaps: bool,
    /// What writes no register has a counter of its own.
    counts_stores: bool,
    /// The commonest arithmetic, of which RDNA3 does 64 lanes at once.
    simple: Timing,
    vector: Timing,
    conversion: Timing,
    wide_shift: Timing,
    multiplication: Timing,
    transcendental: Timing,
    double: Timing,
    matrix: Timing,
    scalar: Timing,
    branch: Timing,
    wait: Timing,
    /// One at a constant offset is likely to hit the cache.
    scalar_load: Timing,
    indexed_scalar_load: Timing,
    shared: Timing,
    buffer: Timing,
    image: Timing,
    export: Timing,
}

const fn vector(cycles: [u16; 3]) -> Timing {
    Timing::new(Category::Vector, Unit::Vector, cycles)
}

/// A wave takes its turn every four cycles, and finishes each instruction before the next.
pub const VEGA: Timings = Timings {
    overlaps: false,
    counts_stores: false,
    simple: vector([4; 3]),
    vector: vector([4; 3]),
    conversion: vector([16; 3]),
    wide_shift: vector([8; 3]),
    multiplication: vector([16; 3]),
    transcendental: vector([16; 3]),
    double: vector([64; 3]),
    matrix: vector([64; 3]),
    scalar: Timing::new(Category::Scalar, Unit::Scalar, [4; 3]),
    branch: Timing::new(Category::Control, Unit::Control, [8; 3]),
    wait: Timing::new(Category::Control, Unit::Control, [4, 0, 0]),
    scalar_load: Timing::new(Category::ScalarMemory, Unit::Scalar, [4, 4, 32]),
    indexed_scalar_load: Timing::new(Category::ScalarMemory, Unit::Scalar, [4, 4, 200]),
    shared: Timing::new(Category::Shared, Unit::Shared, [4, 8, 24]),
    buffer: Timing::new(Category::VectorMemory, Unit::Memory, [4, 16, 320]),
    image: Timing::new(Category::VectorMemory, Unit::Memory, [4, 16, 320]),
    export: Timing::new(Category::Export, Unit::Export, [16, 16, 32]),
};

pub const RDNA2: [Timings; 2] = [rdna(2, 2), rdna(1, 1)];
pub const RDNA3: [Timings; 2] = [rdna(2, 1), rdna(1, 1)];

/// A pass takes 32 lanes.
const fn rdna(passes: u16, simple_passes: u16) -> Timings {
    const fn passing(passes: u16, busy: u16, latency: u16) -> [u16; 3] {
        [passes, passes * busy, latency + (passes - 1) * busy]
    }
    Timings {
        overlaps: true,
        counts_stores: true,
        simple: vector(passing(simple_passes, 1, 5)),
        vector: vector(passing(passes, 1, 5)),
        conversion: vector(passing(passes, 1, 5)),
        wide_shift: vector(passing(passes, 2, 6)),
        multiplication: vector(passing(passes, 4, 8)),
        transcendental: Timing {
            second_unit: Some((Unit::Vector, passes)),
            ..Timing::new(Category::Vector, Unit::Transcendental, passing(passes, 4, 10))
        },
        double: vector(passing(passes, 16, 22)),
        matrix: vector([passes, 32, 36]),
        scalar: Timing::new(Category::Scalar, Unit::Scalar, [1, 1, 2]),
        branch: Timing::new(Category::Control, Unit::Control, [1, 1, 0]),
        wait: Timing::new(Category::Control, Unit::Control, [1, 0, 0]),
        scalar_load: Timing::new(Category::ScalarMemory, Unit::Scalar, [1, 1, 30]),
        indexed_scalar_load: Timing::new(Category::ScalarMemory, Unit::Scalar, [1, 1, 200]),
        shared: Timing::new(Category::Shared, Unit::Shared, passing(passes, 2, 20)),
        buffer: Timing::new(Category::VectorMemory, Unit::Memory, passing(passes, 2, 320)),
        image: Timing::new(Category::VectorMemory, Unit::Memory, passing(passes, 8, 320)),
        export: Timing::new(Category::Export, Unit::Export, passing(passes, 1, 16)),
    }
}

/// The clock's counters: those of `s_waitcnt` in its order, and vscnt.
const LOADS: usize = 0;
const EXPORTS: usize = 1;
const SHARED_AND_SCALAR: usize = 2;
const STORES: usize = 3;

impl Timings {
    /// How many registers the clock has to follow.
    pub fn registers(&self) -> usize {
        if self.overlaps { FIRST_WHOLE_WAVE as usize } else { 0 }
    }

    #[inline]
    pub fn run(&self, ir: &ReadIr, block: BlockId, clock: &mut Clock) {
        let range = |own: &Operand| own.payload as usize..own.payload as usize + usize::from(own.width);
        for inst in ir.insts(block) {
            let op = ir.op(inst);
            let Row { format, facts, .. } = *row(op);
            if format == Format::Sopp || op == s_waitcnt_vscnt {
                await_counters(op, ir.immediate(inst), clock);
                clock.issue(if facts.contains(Facts::BRANCH) { &self.branch } else { &self.wait });
            } else if format > Format::Sopp && !format.is_vector_alu() {
                self.access(format, ir.operands(inst), clock);
            } else if self.overlaps {
                let operands = ir.operands(inst);
                if format == Format::Vinterp {
                    clock.await_counter(EXPORTS, ir.immediate(inst) as usize);
                }
                for operand in
                    operands.iter().filter(|own| own.is_read() && own.kind == OperandKind::Register)
                {
                    clock.await_registers(range(operand));
                }
                clock.issue(self.arithmetic(op, format, facts));
                for operand in operands.iter().take_while(|own| own.is_written()) {
                    clock.write(range(operand));
                }
            } else {
                clock.issue(self.arithmetic(op, format, facts));
            }
        }
    }

    #[inline]
    pub fn of(&self, op: Op, operands: &[Operand]) -> &Timing {
        let Row { format, facts, .. } = *row(op);
        match format {
            Format::Sopp => &self.wait,
            _ if format < Format::Sopp || format.is_vector_alu() => self.arithmetic(op, format, facts),
            _ => self.memory(format, operands).0,
        }
    }

    #[inline(always)]
    fn arithmetic(&self, op: Op, format: Format, facts: Facts) -> &Timing {
        match op {
            _ if format < Format::Sopp => &self.scalar,
            v_mov_b32 | v_cndmask_b32 | v_add_f32 | v_sub_f32 | v_subrev_f32 | v_mul_f32 | v_fma_f32
            | v_fmac_f32 | v_fmaak_f32 | v_fmamk_f32 | v_min_f32 | v_max_f32 | v_add_u32 | v_and_b32 => {
                &self.simple
            }
            v_cvt_f32_i32 | v_cvt_f32_u32 | v_cvt_i32_f32 | v_cvt_u32_f32 => &self.conversion,
            v_lshlrev_b64 | v_lshrrev_b64 | v_ashrrev_i64 => &self.wide_shift,
            v_mul_lo_u32 | v_mul_hi_u32 | v_mul_hi_i32 | v_mad_u64_u32 => &self.multiplication,
            v_wmma_f32_16x16x16_f16 | v_wmma_f16_16x16x16_f16 | v_wmma_i32_16x16x16_iu8 => &self.matrix,
            v_cvt_i32_f64 | v_cvt_u32_f64 | v_cvt_f32_f64 => &self.double,
            _ if facts.contains(Facts::WIDE) => &self.double,
            _ if facts.contains(Facts::TRANSCENDENTAL) => &self.transcendental,
            _ => &self.vector,
        }
    }

    /// With its counter.
    #[inline]
    fn memory(&self, format: Format, operands: &[Operand]) -> (&Timing, usize) {
        let is_store = self.counts_stores && !operands.first().is_some_and(|first| first.is_written());
        let memory = if is_store { STORES } else { LOADS };
        match format {
            Format::Smem if operands.len() > 2 => (&self.indexed_scalar_load, SHARED_AND_SCALAR),
            Format::Smem => (&self.scalar_load, SHARED_AND_SCALAR),
            Format::Ds => (&self.shared, SHARED_AND_SCALAR),
            Format::Parameter => (&self.shared, EXPORTS),
            Format::Export => (&self.export, EXPORTS),
            Format::Mimg => (&self.image, memory),
            _ => (&self.buffer, memory),
        }
    }

    fn access(&self, format: Format, operands: &[Operand], clock: &mut Clock) {
        let (timing, counter) = self.memory(format, operands);
        clock.issue(timing);
        // Invalidating a cache is counted nowhere.
        if !operands.is_empty() {
            clock.count(counter);
        }
    }
}

#[inline]
fn await_counters(op: Op, immediate: u32, clock: &mut Clock) {
    match op {
        s_waitcnt => {
            let counts = wait_counts(immediate).into_iter().enumerate();
            counts.for_each(|(counter, left)| clock.await_counter(counter, left as usize));
        }
        s_waitcnt_vscnt => clock.await_counter(STORES, immediate as usize),
        s_endpgm => clock.await_all(),
        _ => {}
    }
}
