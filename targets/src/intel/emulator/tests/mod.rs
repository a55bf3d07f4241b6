//! Runs the cases of the text files beside this one. `docs/gen9-emulator.md` describes their form.

mod fixture;

use shoal_systems::reference::environment::{BufferId, Effects, Work, read_scalar, scramble};

use super::instruction::{File, REGISTER_BYTES, Type};
use super::launch::run_watched;
use super::run;
use super::thread::Thread;
use crate::emulation::bits::Tracked;
use crate::emulation::fault::{Error, Fault};
use crate::emulation::float::{self, Real, Rounding};
use crate::emulation::testing::judge;
use crate::intel::abi::Program;

const FILES: [&str; 6] = [
    include_str!("regions.txt"),
    include_str!("integers.txt"),
    include_str!("floats.txt"),
    include_str!("control.txt"),
    include_str!("messages.txt"),
    include_str!("faults.txt"),
];
const ENDING: &str = include_str!("ending.txt");

fn instructions(text: &str) -> impl Iterator<Item = (&str, Vec<u8>)> {
    let encode = |words: &str| -> Vec<u8> {
        words
            .split_whitespace()
            .flat_map(|word| u32::from_str_radix(word, 16).unwrap().to_le_bytes())
            .collect()
    };
    text.lines()
        .filter_map(|line| line.split_once(" | "))
        .map(move |(words, assembly)| (assembly, encode(words)))
}

/// What follows `keyword` on each line that starts with it.
fn directives<'a>(case: &'a str, keyword: &'a str) -> impl Iterator<Item = &'a str> {
    case.lines().filter_map(move |line| line.strip_prefix(keyword)?.strip_prefix(' '))
}

/// Consecutive elements of one type, such as `r10:d 0..4 7*2 ?`.
struct Values<'a> {
    place: &'a str,
    kind: Type,
    elements: Vec<Option<u64>>,
}

impl<'a> Values<'a> {
    fn parse(line: &'a str) -> Self {
        use Type::*;
        let mut tokens = line.split_whitespace();
        let (place, name) = tokens.next().unwrap().split_once(':').unwrap();
        let is_named = |kind: &Type| format!("{kind:?}").eq_ignore_ascii_case(name);
        let kind = [Ub, B, Uw, W, Ud, D, Uq, Q, Hf, F, Df].into_iter().find(is_named).unwrap();
        let number = |text: &str| match text.strip_prefix("0x") {
            Some(digits) => u64::from_str_radix(digits, 16).unwrap(),
            None if kind.is_float() => {
                float::narrow(Real::exact(text.parse().unwrap()), kind.width(), Rounding::NearestEven)
            }
            None => text.parse::<i128>().unwrap() as u64 & kind.mask(),
        };
        let expand = |token: &str| -> Vec<Option<u64>> {
            if let Some((first, end)) = token.split_once("..") {
                return (first.parse::<i32>().unwrap()..end.parse().unwrap())
                    .map(|each| Some(number(&each.to_string())))
                    .collect();
            }
            let (text, count) = token.split_once('*').unwrap_or((token, "1"));
            vec![(text != "?").then(|| number(text)); count.parse().unwrap()]
        };
        Self { place, kind, elements: tokens.flat_map(expand).collect() }
    }

    fn offset(&self, index: usize) -> usize {
        let origin = match self.place {
            "buffer" => 0,
            "f0" => File::Flag.start(),
            "a0" => File::Address.start(),
            register => register[1..].parse::<usize>().unwrap() * REGISTER_BYTES,
        };
        origin + index * self.kind.size()
    }

    fn write(&self, thread: &mut Thread) {
        for (index, element) in self.elements.iter().enumerate() {
            element.inspect(|&bits| {
                thread.registers.write(self.offset(index), self.kind.size(), Tracked::known(bits))
            });
        }
    }

    /// All NaNs are alike.
    fn expect(&self, read: impl Fn(usize, usize) -> Option<u64>) -> Result<(), String> {
        let is_nan = |bits: &u64| self.kind.is_float() && float::widen(*bits, self.kind.width()).is_nan();
        let found: Vec<_> =
            (0..self.elements.len()).map(|index| read(self.offset(index), self.kind.size())).collect();
        let agree = |(found, wanted): (&Option<u64>, &Option<u64>)| {
            found == wanted || [found, wanted].iter().all(|bits| bits.as_ref().is_some_and(is_nan))
        };
        if found.iter().zip(&self.elements).all(agree) {
            Ok(())
        } else {
            Err(format!("{} is {found:x?}, not {:x?}", self.place, self.elements))
        }
    }
}

fn program_of(case: &str) -> Program {
    let setting = |name, usual| directives(case, name).next().map_or(usual, |text| text.parse().unwrap());
    let mut interface = fixture::interface();
    interface.simd_width = setting("width", 16);
    interface.workgroup_size[0] = setting("invocations", interface.simd_width);
    Program {
        interface,
        code: instructions(case).chain(instructions(ENDING)).flat_map(|(_, bytes)| bytes).collect(),
    }
}

/// By its kind, and the start of either its cause or its whole message.
fn is_described_by(fault: &Fault, wanted: &str) -> bool {
    [&fault.cause, &fault.to_string()]
        .iter()
        .any(|text| format!("{:?} {text}", fault.kind).starts_with(wanted))
}

fn run_case(case: &str) -> Result<(), String> {
    let mut registers = None;
    let prepare =
        |thread: &mut Thread| directives(case, "set").for_each(|line| Values::parse(line).write(thread));
    let outcome = run_watched(&program_of(case), &fixture::launch(), prepare, |thread| {
        registers = Some(thread.registers.clone())
    });
    let effects: Effects = match (outcome, directives(case, "fault").next()) {
        (Err(Error::Fault(fault)), Some(wanted)) if is_described_by(&fault, wanted) => return Ok(()),
        (Err(error), _) => return Err(format!("{:?} {error}", error.fault_kind())),
        (Ok(_), Some(_)) => return Err("no fault".into()),
        (Ok(effects), None) => effects,
    };
    assert!(directives(case, "want").count() > 0, "{case} checks nothing");
    let registers = registers.unwrap();
    directives(case, "want").map(Values::parse).try_for_each(|values| {
        values.expect(|offset, size| match values.place {
            "buffer" => read_scalar(effects.memory.bytes(BufferId(0)), offset, size),
            _ => Some(registers.read(offset, size)).filter(|bits| bits.undefined == 0).map(|bits| bits.value),
        })
    })
}

fn cases() -> impl Iterator<Item = &'static str> {
    FILES.iter().flat_map(|text| text.split("== ").skip(1))
}

#[test]
fn every_case_gives_what_the_manual_says() {
    let report = |case: &str| Some(format!("{}: {}", case.lines().next()?, run_case(case).err()?));
    let failures: Vec<_> = cases().filter_map(report).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn every_modelled_opcode_has_a_case() {
    let encodings = (0..128).flat_map(|code| (0..16).map(move |function| code | function << 24));
    let opcodes = encodings.filter_map(|bits| super::decode::Encoding(bits).opcode().ok());
    let used: Vec<_> = FILES
        .iter()
        .flat_map(|text| instructions(text))
        .flat_map(|(assembly, _)| assembly.split(' '))
        .collect();
    let missing: Vec<_> =
        opcodes.map(|opcode| opcode.mnemonic()).filter(|mnemonic| !used.contains(mnemonic)).collect();
    assert_eq!(missing, [""; 0]);
}

#[test]
fn iga_gives_each_instruction_its_bytes() {
    let lines: Vec<_> = FILES
        .iter()
        .chain([&ENDING])
        .flat_map(|text| instructions(text))
        .filter(|(assembly, _)| !assembly.starts_with("//"))
        .collect();
    let source: String = lines.iter().flat_map(|(assembly, _)| [assembly, "\n"]).collect();
    let Some(bytes) = judge("iga64", "-p=9 -a -n -Wnone /dev/stdin", source.as_bytes()) else { return };
    assert_eq!(bytes.len(), 16 * lines.len());
    for ((assembly, ours), theirs) in lines.iter().zip(bytes.chunks(16)) {
        assert_eq!(ours, theirs, "{assembly}");
    }
}

#[test]
fn damaged_code_faults_or_runs_but_never_panics() {
    let mut faults = 0;
    for (case, seed) in cases().flat_map(|case| std::iter::repeat_n(case, 40)).zip(0..) {
        let mut program = program_of(case);
        for flip in 0..1 + seed % 3 {
            let bit = scramble(seed << 8 | flip) as usize % (8 * program.code.len());
            program.code[bit / 8] ^= 1 << (bit % 8);
        }
        let prepare =
            |thread: &mut Thread| directives(case, "set").for_each(|line| Values::parse(line).write(thread));
        faults += usize::from(run_watched(&program, &fixture::launch(), prepare, |_| {}).is_err());
    }
    assert!(faults > cases().count());
}

#[test]
fn every_workgroup_runs_with_its_own_id() {
    let case = cases().find(|case| case.starts_with("workgroup ids")).unwrap();
    let mut launch = fixture::launch();
    launch.work = Work::Compute([2, 3, 2]);
    let effects = run(&program_of(case), &launch).unwrap();
    let sums = [0, 4, 8].map(|offset| read_scalar(effects.memory.bytes(BufferId(0)), offset, 4).unwrap());
    assert_eq!(sums, [100 + 6, 101 + 12, 102 + 6]);
}

#[test]
fn an_interface_past_the_hardware_is_refused() {
    let changes: [fn(&mut Program); 6] = [
        |program| program.interface.simd_width = 4,
        |program| program.interface.workgroup_size = [1024, 1, 1],
        |program| program.interface.registers = 129,
        |program| program.interface.scratch_bytes = 3000,
        |program| program.interface.shared_bytes = 1 << 20,
        |program| program.code.truncate(20),
    ];
    assert!(run(&program_of(""), &fixture::launch()).is_ok());
    for change in changes {
        let mut program = program_of("");
        change(&mut program);
        assert!(matches!(run(&program, &fixture::launch()), Err(Error::Launch(_))));
    }
}
