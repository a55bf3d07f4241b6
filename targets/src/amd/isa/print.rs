//! Final code as text that LLVM's assembler turns into the same bytes.

use std::fmt::{self, Write};

use shoal_components::*;

use super::encode::{VectorForm, split_operands, vector_form};
use crate::amd::abi::Program;
use crate::amd::chips::*;
use crate::amd::isa::opcodes::*;
use crate::amd::isa::operands::*;
use crate::amd::isa::*;

/// The name of the code's symbol.
pub const SYMBOL: &str = "main";

pub fn print(ir: &ReadIr, program: &Program, data: &[u32], text: &mut String) -> fmt::Result {
    let (chip, interface) = (Wave::of(ir).chip, &program.interface);
    writeln!(text, "// {} {} shader", chip.name, interface.stage)?;
    writeln!(
        text,
        "// vgprs {}, sgprs {}, scratch {} bytes, LDS {} bytes",
        interface.vgprs, ir.product.statistics.sgprs, interface.scratch_bytes, interface.lds_bytes
    )?;
    for place in &interface.bindings {
        writeln!(
            text,
            "// set {} binding {}: {:?} at offset {:#x}",
            place.set, place.binding, place.kind, place.offset
        )?;
    }
    for (parameter, varying) in interface.varyings.iter().enumerate() {
        writeln!(text, "// parameter {parameter}: {varying:?}")?;
    }
    writeln!(text, "\t.text\n\t.globl {SYMBOL}\n\t.type {SYMBOL},@function\n{SYMBOL}:")?;
    let blocks = || ir.blocks_of(ir.shader.entry);
    let mut labels = vec![None; ir.count(Kind::Block)];
    for inst in blocks()
        .flat_map(|block| ir.insts(block))
        .filter(|&inst| row(ir.op(inst)).facts.contains(Facts::BRANCH))
    {
        labels[ir.operand(inst, 0).block().index()] = Some(0);
    }
    for (number, block) in
        blocks().filter(|block| labels[block.index()].is_some()).collect::<Vec<_>>().into_iter().enumerate()
    {
        labels[block.index()] = Some(number);
    }
    for block in blocks() {
        if let Some(label) = labels[block.index()] {
            writeln!(text, ".L{label}:")?;
        }
        for inst in ir.insts(block) {
            write!(text, "\t{}", ir.info(ir.op(inst)).name)?;
            match ir.operands(inst).first().and_then(|first| labels[first.as_block()?.index()]) {
                Some(label) => write!(text, " .L{label}")?,
                None => instruction(chip, ir.operation[inst], ir.operands(inst), text)?,
            }
            text.push('\n');
        }
    }
    data.iter().try_for_each(|word| writeln!(text, "\t.long {word:#010x}"))
}

pub fn awaits_register(operand: Operand) -> bool {
    operand.is_value() || operand.kind == OperandKind::Register && operand.payload >= FIRST_WHOLE_WAVE
}

struct Shown(Operand);

impl fmt::Display for Shown {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Operand { payload: number, width, modifiers, .. } = self.0;
        let wrappers = [
            (Modifiers::NEGATE, "neg(", ")"),
            (Modifiers::ABSOLUTE, "|", "|"),
            (Modifiers::SIGNED, "sext(", ")"),
        ];
        if let Some(&(modifier, mut open, mut close)) =
            wrappers.iter().find(|wrapper| modifiers.contains(wrapper.0))
        {
            // Before a number, a minus would be its sign.
            if modifier == Modifiers::NEGATE && !is_inline_constant(self.0) {
                (open, close) = ("-", "");
            }
            return write!(out, "{open}{}{close}", Shown(self.0.with_modifiers(modifiers - modifier)));
        }
        let (file, first) = if number >= FIRST_VECTOR { ('v', number - FIRST_VECTOR) } else { ('s', number) };
        match number {
            _ if awaits_register(self.0) => out.write_str("_"),
            _ if self.0 == OFF => out.write_str("off"),
            _ if self.0.kind == OperandKind::Literal => write!(out, "{number:#x}"),
            106 | 126 if width == 2 => out.write_str(if number == 106 { "vcc" } else { "exec" }),
            106 | 107 | 126 | 127 => write!(
                out,
                "{}_{}",
                if number < 126 { "vcc" } else { "exec" },
                ["lo", "hi"][number as usize % 2]
            ),
            124 => out.write_str("m0"),
            128..=192 => write!(out, "{}", number - 128),
            193..=208 => write!(out, "-{}", number - 192),
            FIRST_FLOAT_CONSTANT..FIRST_VECTOR => {
                write!(out, "{:?}", FLOAT_CONSTANTS[(number - FIRST_FLOAT_CONSTANT) as usize])
            }
            _ if width == 1 => write!(out, "{file}{first}"),
            _ => write!(out, "{file}[{first}:{}]", first + u32::from(width) - 1),
        }
    }
}

fn list<'o>(operands: impl IntoIterator<Item = &'o Operand>, text: &mut String) -> fmt::Result {
    let mut separators = std::iter::once(" ").chain(std::iter::repeat(", "));
    operands
        .into_iter()
        .try_for_each(|&operand| write!(text, "{}{}", separators.next().unwrap_or_default(), Shown(operand)))
}

fn flags(immediate: u32, names: &[(u32, &str)], text: &mut String) -> fmt::Result {
    names.iter().filter(|flag| immediate & flag.0 != 0).try_for_each(|flag| write!(text, " {}", flag.1))
}

fn offset(name: &str, offset: u32, text: &mut String) -> fmt::Result {
    if offset == 0 { Ok(()) } else { write!(text, " {name}:{offset}") }
}

pub fn instruction(
    chip: &Chip,
    operation: Operation,
    operands: &[Operand],
    text: &mut String,
) -> fmt::Result {
    let (op, immediate) = (operation.op, operation.immediate);
    let present = || operands.iter().filter(|&&operand| operand != OFF);
    match row(op).format {
        _ if op == s_set_gpr_idx_on => write!(
            text,
            " {}, gpr_idx({})",
            Shown(operands[0]),
            if immediate == field::INDEX_SOURCE { "SRC0" } else { "DST" }
        ),
        _ if op == s_nop => write!(text, " {immediate}"),
        _ if op == s_waitcnt => {
            let counts =
                ["vmcnt", "expcnt", "lgkmcnt"].into_iter().zip(wait_counts(immediate)).zip(chip.wait_limits);
            counts
                .filter(|((_, count), most)| count < most)
                .try_for_each(|((name, count), _)| write!(text, " {name}({count})"))
        }
        Format::Sop1 | Format::Sop2 | Format::Sopc | Format::Sopp | Format::Vop2k | Format::Pseudo => {
            list(operands, text)
        }
        Format::Sopk => write!(text, " {}, {immediate:#x}", Shown(operands[0])),
        Format::Smem => {
            list(operands, text)?;
            if operands.len() == 2 {
                write!(text, ", {immediate:#x}")
            } else {
                offset("offset", immediate, text)
            }
        }
        Format::Vop1 | Format::Vop2 | Format::Vopc | Format::Vop3 => {
            vector_arithmetic(operation, operands, text)
        }
        Format::Vintrp => {
            write!(text, "_e32 {}, ", Shown(operands[0]))?;
            match operands.get(1) {
                Some(&barycentric) => write!(text, "{}", Shown(barycentric))?,
                None => text.push_str("p0"),
            }
            write!(text, ", attr{}.{}", immediate >> 2, ['x', 'y', 'z', 'w'][immediate as usize & 3])
        }
        Format::Ds if matches!(op, ds_read2_b32 | ds_read2_b64 | ds_write2_b32) => {
            list(present(), text)?;
            offset("offset0", immediate & 0xff, text)?;
            offset("offset1", immediate >> 8, text)
        }
        Format::Ds => list(present(), text).and_then(|()| offset("offset", immediate, text)),
        Format::Mubuf | Format::Mtbuf => {
            list(operands, text)?;
            if row(op).format == Format::Mtbuf {
                write!(text, " format:{:#x}", immediate >> field::BUFFER_FORMAT_SHIFT)?;
            }
            flags(immediate, &[(field::BUFFER_IDXEN, "idxen"), (field::BUFFER_OFFEN, "offen")], text)?;
            offset("offset", immediate & field::BUFFER_OFFSET, text)?;
            flags(immediate, &[(field::BUFFER_GLC, "glc"), (field::BUFFER_TFE, "tfe")], text)
        }
        Format::Mimg => {
            list(operands, text)?;
            write!(text, " dmask:{:#x}", immediate >> field::IMAGE_DMASK_SHIFT & 15)?;
            let names = [
                (field::IMAGE_UNORM, "unorm"),
                (field::IMAGE_GLC, "glc"),
                (field::IMAGE_TFE, "tfe"),
                (field::IMAGE_DA, "da"),
            ];
            flags(immediate, &names, text)
        }
        Format::Global => {
            list(present().chain(operands.last().filter(|&&base| base == OFF)), text)?;
            offset("offset", immediate & 0xfff, text)?;
            flags(immediate, &[(field::GLOBAL_GLC, "glc")], text)
        }
        Format::Export => {
            match immediate >> field::EXPORT_TARGET_SHIFT & 63 {
                target @ 0..=7 => write!(text, " mrt{target}"),
                8 => write!(text, " mrtz"),
                9 => write!(text, " null"),
                target @ ..32 => write!(text, " pos{}", target - 12),
                target => write!(text, " param{}", target - 32),
            }?;
            list(operands, text)?;
            flags(immediate, &[(field::EXPORT_DONE, "done"), (field::EXPORT_VALID_MASK, "vm")], text)
        }
    }
}

fn vector_arithmetic(operation: Operation, operands: &[Operand], text: &mut String) -> fmt::Result {
    let (Row { format, facts, .. }, immediate) = (*row(operation.op), operation.immediate);
    let has_forms = format < Format::Vop3 && !facts.contains(Facts::ONE_LANE);
    let form = has_forms.then(|| vector_form(operation, operands));
    text.push_str(form.map_or("", |form| ["_e32", "_e64", "_dpp", "_sdwa"][form as usize]));
    let (written, sources) = split_operands(operation.op, operands);
    list(written.iter().chain(sources), text)?;
    flags(operation.flags.bits(), &[(Flags::SATURATE.bits(), "clamp")], text)?;
    text.push_str(["", " mul:2", " mul:4", " div:2"][(operation.factor & 3) as usize]);
    match form {
        Some(VectorForm::Dpp) => {
            match immediate & 0x1ff {
                lanes @ ..0x100 => write!(
                    text,
                    " quad_perm:[{},{},{},{}]",
                    lanes & 3,
                    lanes >> 2 & 3,
                    lanes >> 4 & 3,
                    lanes >> 6
                ),
                shift @ 0x111..0x120 => write!(text, " row_shr:{}", shift & 15),
                0x138 => write!(text, " wave_shr:1"),
                other => write!(
                    text,
                    " {}",
                    ["row_mirror", "row_half_mirror", "row_bcast:15", "row_bcast:31"][other as usize & 3]
                ),
            }?;
            write!(text, " row_mask:{:#x} bank_mask:0xf", !(immediate >> 12) & 15)?;
            flags(immediate, &[(field::DPP_BOUND, "bound_ctrl:1")], text)
        }
        Some(VectorForm::Sdwa) => {
            text.push_str(" dst_sel:DWORD dst_unused:UNUSED_PAD");
            let selectors = ["BYTE_0", "BYTE_1", "BYTE_2", "BYTE_3", "WORD_0", "WORD_1", "DWORD"];
            (0..sources.len()).try_for_each(|at| {
                write!(text, " src{at}_sel:{}", selectors[immediate as usize >> (4 * at) & 7])
            })
        }
        _ => Ok(()),
    }
}
