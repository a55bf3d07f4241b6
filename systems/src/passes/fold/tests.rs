//! Folds straight-line code, and evaluates it before and after.

use quickcheck::{Gen, QuickCheck, TestResult};
use shoal_components::job::{Job, Options, Source};
use shoal_components::target::TargetDescription;
use shoal_components::view::EditFlow;
use shoal_components::*;

use super::fold;
use crate::batch::BatchRunner;
use crate::evaluate::{Number, scalar};
use crate::pipeline::Pipeline;

/// What the code stores, if that is defined, when its load gives `input`.
fn stored(ir: &ReadIr, input: u64) -> Option<u64> {
    let mut results = vec![None; ir.count(Kind::Value)];
    for inst in ir.insts(ir.functions[ir.shader.entry].first_block) {
        let number = |operand: &Operand| {
            let value = operand.value();
            Some(Number { ty: ir.ty(value), bits: ir.as_constant(value).or(results[value.index()])? })
        };
        let ty = ir.result_type(inst);
        results[ir.result(inst).index()] = match ir.op(inst) {
            Op::StoreAt => return number(&ir.operand(inst, 3)).map(|number| number.bits),
            Op::LoadAt => Some(input & ty.mask()),
            _ => (ir.operands(inst).iter().map(number).collect::<Option<Vec<_>>>())
                .and_then(|numbers| scalar(ir.operation[inst], ty, &numbers, &ir.shader.float_modes)),
        };
    }
    None
}

/// What parses, and what also folds.
struct Bench([BatchRunner; 2]);

impl Bench {
    fn new() -> Self {
        let parse = |mut code: EditFlow| {
            code.each_shader(|ir, _| match &ir.job.source {
                Source::Text(source) => text::parse(ir, source),
                Source::Spirv(_) => Err(Failure::internal("not text")),
            });
        };
        Self([Some(1), None].map(|pass_limit| {
            BatchRunner::new(TargetDescription::PLAIN, move || {
                let mut pipeline = Pipeline::new::<()>(&Options { pass_limit, ..Options::default() });
                pipeline.required("parse", parse);
                pipeline.required("fold", fold);
                pipeline
            })
        }))
    }

    /// `body` goes from `%x` to `%result`. Returns the opcodes that are left, and how many results were defined.
    fn compare(&mut self, width: u32, body: &str, inputs: &[u64]) -> (Vec<Op>, usize) {
        let source = format!(
            "shoal-ir 1 compute\nphase scalar\n%buffer: ptr<Workgroup, [u32; 4]> = variable\nfunction @main {{\n\
             %x: u{width} = load_at %buffer, 0u, 0u\n{body}\nstore_at %buffer, 0u, 0u, %result\nreturn\n}}"
        );
        let job = Job { source: Source::Text(source.into()), ..Job::default() };
        let [parser, folder] = &mut self.0;
        let results = |ir: &ReadIr, _: &_| {
            inputs.iter().filter_map(|&input| Some((input, stored(ir, input)?))).collect()
        };
        let defined: Vec<_> = parser.inspect(&job, results).unwrap();
        let inspected = folder.inspect(&job, |ir, _| {
            for &(input, expected) in &defined {
                assert_eq!(
                    stored(ir, input),
                    Some(expected),
                    "{input:#x} in\n{body}\nbecame\n{}",
                    text::print(ir)
                );
            }
            (
                ir.insts(ir.functions[ir.shader.entry].first_block).map(|inst| ir.op(inst)).collect(),
                defined.len(),
            )
        });
        inspected.unwrap()
    }
}

#[test]
fn division_by_constants_is_exact() {
    let mut bench = Bench::new();
    for width in [8, 16, 32, 64] {
        let mask = u64::MAX >> (64 - width);
        let edges = [
            1,
            2,
            3,
            5,
            6,
            7,
            10,
            14,
            16,
            19,
            100,
            127,
            641,
            1000,
            6_700_417,
            mask / 3,
            mask / 2,
            mask / 2 + 1,
        ];
        for divisor in edges.into_iter().flat_map(|bits| [bits & mask, bits.wrapping_neg() & mask]) {
            let last_multiples = [mask, mask / 2, 1023].map(|most| most / divisor * divisor);
            let centres = [0, divisor, mask / 2, 0x1234_5678_9abc_def0].into_iter().chain(last_multiples);
            let around = |centre: u64| (0..5).map(move |step| centre.wrapping_add(step).wrapping_sub(2));
            let inputs: Vec<_> =
                centres.flat_map(around).flat_map(|bits| [bits, bits.wrapping_neg()]).collect();
            for op in ["udiv", "umod", "sdiv", "srem", "smod"] {
                for range in [mask, 1023 & mask] {
                    let body = format!(
                        "%y = and %x, u{width}({range:#x})\n%result = {op} %y, u{width}({divisor:#x})"
                    );
                    let (left, defined) = bench.compare(width, &body, &inputs);
                    assert!(defined > 0 && !left.iter().any(|op| op.is_in(class::DIVISION)), "{body}");
                }
            }
        }
    }
}

/// Rules meet each other here, and the search for possible bits and the chains of conversions.
#[test]
fn chains_of_integer_operations_keep_their_value() {
    fn property(steps: Vec<(u8, u8, u8)>, mut inputs: Vec<u64>) -> TestResult {
        const OPS: [&str; 18] = [
            "iadd",
            "isub",
            "imul",
            "and",
            "and",
            "or",
            "xor",
            "shl",
            "ushr",
            "ushr",
            "sshr",
            "umin",
            "smax",
            "umax",
            "udiv",
            "umod",
            "sdiv",
            "umul_high",
        ];
        const CONSTANTS: [u32; 12] = [0, 1, 2, 3, 4, 7, 8, 15, 24, 255, 0xff00, u32::MAX];
        let mut body = String::from("%v0 = copy %x\n");
        for (last, &(op, constant, choice)) in steps.iter().enumerate() {
            let (next, earlier) = (last + 1, usize::from(constant) % (last + 1));
            let (name, bits) =
                (OPS[usize::from(op) % OPS.len()], CONSTANTS[usize::from(constant) % CONSTANTS.len()]);
            let extension = |bit: u8| if constant >> bit & 1 == 0 { "uconvert" } else { "sconvert" };
            body += &match choice % 10 {
                0 | 1 => format!("%v{next} = {name} %v{earlier}, %v{last}\n"),
                2 => format!(
                    "%a{next}: u8 = uconvert %v{last}\n%b{next}: u{} = {} %a{next}\n%v{next}: u32 = {} %b{next}\n",
                    [16, 64][usize::from(op % 2)],
                    extension(0),
                    extension(1),
                ),
                3 => format!(
                    "%p{next} = {} %v{last}, {bits}u\n%v{next} = select %p{next}, %v{earlier}, {bits}u\n",
                    ["ult", "uge", "slt", "ieq", "ugt"][usize::from(op % 5)],
                ),
                _ => format!("%v{next} = {name} %v{last}, {bits}u\n"),
            };
        }
        body += &format!("%result = copy %v{}", steps.len());
        inputs.extend([0, 1, 5, 0x80, 0xffff_ff85, 0x8000_0000, u64::MAX]);
        thread_local!(static BENCH: std::cell::RefCell<Bench> = Bench::new().into());
        let (_, defined) = BENCH.with_borrow_mut(|bench| bench.compare(32, &body, &inputs));
        if defined == 0 { TestResult::discard() } else { TestResult::passed() }
    }
    QuickCheck::new()
        .rng(Gen::from_size_and_seed(8, 1))
        .tests(5000)
        .min_tests_passed(4000)
        .quickcheck(property as fn(_, _) -> _);
}
