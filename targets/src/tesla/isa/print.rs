//! Assembly in the syntax of envydis, with labels for addresses.

use std::fmt::{self, Display, Formatter};

use shoal_components::{InstId, Modifiers, Operand, ReadIr};

use super::{CUBE, Field, Form, Instruction, Mark, Opcode, Predicate, as_constant, as_literal, atomic};

const CONDITIONS: [&str; 20] = [
    "never", "l", "e", "le", "g", "lg", "ge", "lge", "u", "lu", "eu", "leu", "gu", "lgu", "geu", "always",
    "o", "c", "a", "s",
];
const ROUNDINGS: [&str; 4] = ["rn", "rm", "rp", "rz"];

impl Display for Predicate {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        write!(out, "({} $c{})", CONDITIONS.get(usize::from(self.condition)).unwrap_or(&"?"), self.flag)
    }
}

fn word_if(is_there: bool, word: &str) -> String {
    if is_there { word.into() } else { String::new() }
}

fn modifiers(operand: Operand) -> String {
    let named = [(Modifiers::NOT, "not "), (Modifiers::NEGATE, "neg "), (Modifiers::ABSOLUTE, "abs ")];
    named.iter().filter(|own| operand.modifiers.contains(own.0)).map(|own| own.1).collect()
}

fn joined(parts: impl Iterator<Item = String>, separator: &str) -> String {
    Vec::from_iter(parts).join(separator)
}

impl Instruction<'_> {
    fn memory(&self, space: impl Display, offset: u32) -> String {
        match (self.form.address, offset) {
            (0, _) => format!("{space}[{offset:#x}]"),
            (base, 0) => format!("{space}[$a{base}]"),
            (base, _) => format!("{space}[$a{base}+{offset:#x}]"),
        }
    }

    fn source(&self, position: usize) -> String {
        let (slot, source) = (self.opcode.row().slots[position], self.sources[position]);
        let (number, half) = (source.payload, u32::from(self.form.high_halves >> position & 1));
        if let Some((space, offset)) = as_constant(source) {
            return self.memory(format_args!("c{space}"), offset + 2 * half);
        }
        match slot.field {
            Field::First | Field::Second | Field::Third | Field::Count | Field::Stored => {
                match as_literal(source) {
                    Some(word) => format!("{word:#x}"),
                    None => format!("$r{number}{}", word_if(slot.is_half, ["l", "h"][half as usize])),
                }
            }
            Field::Arguments => {
                joined((number..).take(source.width.into()).map(|own| format!("$r{own}")), ":")
            }
            Field::Shared(_) => self.memory('s', number),
            Field::Local => self.memory('l', number),
            Field::Varying => self.memory('v', number),
            Field::Global(_) => format!("g{number}[{}]", self.source(position + 1)),
            Field::Address => format!("$a{number}"),
            Field::Shift | Field::Constant => format!("{number:#x}"),
            Field::Comparison => CONDITIONS[number as usize].into(),
            Field::Rounding => ROUNDINGS[number as usize].into(),
            Field::WholeRounding => format!("{}i", ROUNDINGS[number as usize]),
            Field::Atomic => {
                let sign = if number & atomic::SIGNED != 0 { 's' } else { 'u' };
                match number & !atomic::SIGNED {
                    atomic::ADD => "add u32".into(),
                    atomic::MAXIMUM => format!("max {sign}32"),
                    atomic::MINIMUM => format!("min {sign}32"),
                    bitwise => format!("{} b32", ["and", "or", "xor"][(bitwise - atomic::AND) as usize]),
                }
            }
            Field::Lanes => {
                format!(
                    "(l{})",
                    joined(
                        (0..4).filter(|lane| number >> lane & 1 != 0).map(|lane: u32| lane.to_string()),
                        ""
                    )
                )
            }
            Field::QuadSource => ["l0", "l1", "l2", "l3", "dx", "dy"][number as usize].into(),
            Field::QuadOperations => {
                let operation = |shift: u32| ["add", "subr", "sub", "mov2"][(number >> shift & 3) as usize];
                [6, 4, 2, 0].map(operation).join(" ")
            }
            Field::Texture => format!("$t{number}"),
            Field::Sampler => format!("$s{number}"),
            Field::Channels => {
                let first = self.result.map_or(0, |result| result.payload);
                let channel = |at: u32| match number >> at & 1 {
                    0 => "#".into(),
                    _ => format!("$r{}", first + (number & ((1 << at) - 1)).count_ones()),
                };
                joined((0..4).map(channel), ":")
            }
            Field::Shape if number == CUBE => String::new(),
            Field::Shape => {
                let offset = |shift: u32| match number >> shift & 15 {
                    negative @ 8.. => format!("-{:#x}", 16 - negative),
                    positive => format!("{positive:#x}"),
                };
                [8, 4, 0].map(offset).join(" ")
            }
            Field::Target => format!("L{number}"),
        }
    }

    fn results(&self) -> String {
        let flag = self.form.sets_flag.map_or(String::new(), |flag| format!("$c{flag} "));
        let half = word_if(self.opcode == Opcode::FloatToHalf, "l");
        flag + &self
            .result
            .map_or(word_if(self.discards_result(), "#"), |own| format!("$r{}{half}", own.payload))
    }
}

impl Display for Instruction<'_> {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let (Form { predicate, saturates, rounds_to_zero, .. }, text) = (self.form, self.opcode.row().text);
        let expand = |word: &str| match word {
            "D" => self.results(),
            "S" => word_if(saturates, "sat"),
            "R" => word_if(!self.is_short && !self.has_immediate(), if rounds_to_zero { "rz" } else { "rn" }),
            "N" => modifiers(self.sources[0]),
            "C" => word_if(self.sources[4].payload == CUBE, "cube"),
            "0" if text.contains('N') => self.source(0),
            _ => word.parse().map_or(word.into(), |at: usize| modifiers(self.sources[at]) + &self.source(at)),
        };
        let mark = match self.mark {
            Mark::None => "",
            Mark::Exit => "exit",
            Mark::Join => "join",
        };
        let guard = word_if(predicate != Predicate::ALWAYS, &predicate.to_string());
        let line = format!("{mark} {guard} {}", joined(text.split(' ').map(expand), " "));
        out.write_str(
            &joined(line.split_whitespace().map(String::from), " ").replace(" )", ")").replace("# L", "#L"),
        )
    }
}

/// The comment of a dump: what an instruction's immediate stands for, and the words of `c[]` that it reads.
pub fn explain(ir: &ReadIr, inst: InstId) -> Option<String> {
    let form = Opcode::of(ir.op(inst)).map_or(Form::PLAIN, |_| Form::unpacked(ir.immediate(inst)));
    let mut words = Vec::from_iter((form.predicate != Predicate::ALWAYS).then(|| form.predicate.to_string()));
    words.extend(form.sets_flag.map(|flag| format!("sets $c{flag}")));
    words.extend((form.address != 0).then(|| format!("$a{}", form.address)));
    words.extend(
        (0..2).filter(|at| form.high_halves >> at & 1 != 0).map(|at| format!("high half of source {at}")),
    );
    words.extend(
        [(form.saturates, "sat"), (form.rounds_to_zero, "rz")]
            .iter()
            .filter(|own| own.0)
            .map(|own| own.1.into()),
    );
    let constants = ir.operands(inst).iter().filter_map(|&operand| as_constant(operand));
    words.extend(constants.map(|(space, offset)| format!("c{space}[{offset:#x}]")));
    (!words.is_empty()).then(|| words.join(", "))
}
