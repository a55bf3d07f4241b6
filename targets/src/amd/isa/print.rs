//! Final code as text that LLVM's assembler turns into the same bytes.

use std::fmt;
use std::fmt::Write;

use shoal_components::profile::Onward;
use shoal_components::{Flags, Handle, Kind, Modifiers, Operand, OperandKind, Operation, ReadIr};

use super::encode::{FIRST_LONG, VectorForm, split_operands, vector_form};
use super::encode_memory::is_plain_load;
use super::names::mnemonic;
use super::opcodes::*;
use super::operands::{
    FIRST_FLOAT_CONSTANT, FIRST_VECTOR, FIRST_WHOLE_WAVE, FLOAT_CONSTANTS, OFF, is_inline_constant,
};
use super::{Facts, Format, Row, dual_halves, field, is_layered, packed_fields, wait_counts};
use crate::amd::abi::Program;
use crate::amd::chips::{Chip, Generation, Wave};
use crate::listing::Notes;

/// The name of the code's symbol.
pub const SYMBOL: &str = "main";

/// `s_code_end`, which fills what the chip may fetch behind the code.
pub const CODE_END: u32 = 0xbf9f_0000;

pub fn print(
    ir: &ReadIr,
    program: &Program,
    data: &[u32],
    notes: &mut Notes,
    text: &mut String,
) -> fmt::Result {
    let (chip, interface) = (Wave::of(ir).chip, &program.interface);
    write!(text, "// {} {} shader", chip.name, interface.stage)?;
    writeln!(
        text,
        "{}",
        if chip.wave_sizes.len() > 1 { format!(", waves of {}", interface.wave_size) } else { String::new() }
    )?;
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
            let leaves = matches!(ir.op(inst), s_branch | s_endpgm);
            notes.add(ir.origin[inst], if leaves { Onward::Leaves } else { Onward::MayFall }, text);
            text.push('\t');
            if ir.op(inst) != v_dual {
                text.push_str(&mnemonic(chip.generation, ir.op(inst)));
            }
            match ir.operands(inst).first().and_then(|first| labels[first.as_block()?.index()]) {
                Some(label) => write!(text, " .L{label}")?,
                None => instruction(chip, ir.operation[inst], ir.operands(inst), text)?,
            }
            text.push('\n');
        }
    }
    data.iter().try_for_each(|word| writeln!(text, "\t.long {word:#010x}"))?;
    match program.code.len() - data.len() - ir.product.statistics.code_bytes as usize / 4 {
        0 => Ok(()),
        padding => writeln!(text, "\t.fill {padding}, 4, {CODE_END:#x}"),
    }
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
    let has_dlc =
        |glc: u32| if chip.generation == Generation::Rdna2 && is_plain_load(operation) { glc } else { 0 };
    match row(op).format {
        _ if op == s_waitcnt_vscnt => write!(text, " null, {immediate:#x}"),
        _ if op == s_sendmsg => write!(text, " sendmsg(MSG_GS_ALLOC_REQ)"),
        _ if matches!(op, s_clause | s_waitcnt_depctr) => write!(text, " {immediate:#x}"),
        _ if op == s_delay_alu => delay(immediate, text),
        _ if matches!(op, v_movrels_b32 | v_movreld_b32) => {
            list(&[operands[0].part(0, 1), operands[1].part(0, 1)], text)
        }
        Format::Dual => dual_halves(immediate, operands).into_iter().zip(["", " :: "]).try_for_each(
            |(((op, _), operands), gap)| {
                write!(text, "{gap}v_dual{}", &mnemonic(chip.generation, op)[1..])?;
                list(&operands[..operands.len() - usize::from(op == v_cndmask_b32)], text)
            },
        ),
        Format::Vop3p => {
            list(operands, text)?;
            let ([negate_low, negate_high, low, high], usual) =
                (packed_fields(op, immediate), packed_fields(op, 0)[3]);
            let fields = [
                ("op_sel", low, 0),
                ("op_sel_hi", high, usual),
                ("neg_lo", negate_low, 0),
                ("neg_hi", negate_high, 0),
            ];
            for (name, bits, _) in fields.into_iter().filter(|(_, bits, usual)| bits != usual) {
                let sources: Vec<_> =
                    (0..operands.len() - 1).map(|at| ["0", "1"][bits as usize >> at & 1]).collect();
                write!(text, " {name}:[{}]", sources.join(","))?;
            }
            flags(operation.flags.bits(), &[(Flags::SATURATE.bits(), "clamp")], text)
        }
        Format::Vinterp => list(operands, text).and_then(|()| write!(text, " wait_exp:{immediate}")),
        Format::Parameter => write!(
            text,
            " {}, {} wait_vdst:{}",
            Shown(operands[0]),
            attribute(immediate & 0xff),
            immediate >> field::PARAMETER_WAIT_SHIFT
        ),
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
                write!(text, ", {immediate:#x}")?;
            } else {
                offset("offset", immediate, text)?;
            }
            let glc = Flags::COHERENT.bits();
            flags(operation.flags.bits(), &[(glc, "glc"), (has_dlc(glc), "dlc")], text)
        }
        Format::Vop1 | Format::Vop2 | Format::Vopc | Format::Vop3 => {
            vector_arithmetic(chip.generation, operation, operands, text)
        }
        Format::Vintrp => {
            write!(text, "_e32 {}, ", Shown(operands[0]))?;
            match operands.get(1) {
                Some(&barycentric) => write!(text, "{}", Shown(barycentric))?,
                None => text.push_str(["p0", "p10", "p20"][(immediate >> field::VERTEX_SHIFT) as usize % 3]),
            }
            write!(text, ", {}", attribute(immediate & 0xff))
        }
        Format::Ds if matches!(op, ds_read2_b32 | ds_read2st64_b32 | ds_write2_b32 | ds_write2st64_b32) => {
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
            flags(
                immediate,
                &[
                    (field::BUFFER_GLC, "glc"),
                    (has_dlc(field::BUFFER_GLC), "dlc"),
                    (field::BUFFER_TFE, "tfe"),
                ],
                text,
            )
        }
        Format::Mimg => {
            let more = operands.get(4..).unwrap_or_default();
            write!(
                text,
                " {}, {}{}",
                Shown(operands[0]),
                if more.is_empty() { "" } else { "[" },
                Shown(operands[1])
            )?;
            more.iter().try_for_each(|&address| write!(text, ", {}", Shown(address)))?;
            text.push_str(if more.is_empty() { "," } else { "]," });
            list(operands[2..].iter().take(2).filter(|&&descriptor| descriptor != OFF), text)?;
            if op == image_bvh64_intersect_ray {
                return Ok(());
            }
            write!(text, " dmask:{:#x}", immediate >> field::IMAGE_DMASK_SHIFT & 15)?;
            if chip.generation >= Generation::Rdna2 {
                let dims = ["1D", "2D", "3D", "CUBE", "1D_ARRAY", "2D_ARRAY", "2D_MSAA", "2D_MSAA_ARRAY"];
                write!(text, " dim:SQ_RSRC_IMG_{}", dims[(immediate & field::IMAGE_DIM) as usize])?;
            }
            let names = [
                (field::IMAGE_UNORM, "unorm"),
                (field::IMAGE_GLC, "glc"),
                (has_dlc(field::IMAGE_GLC), "dlc"),
                (field::IMAGE_TFE, "tfe"),
            ];
            flags(immediate, &names, text)?;
            text.extend((chip.generation == Generation::Vega && is_layered(immediate)).then_some(" da"));
            flags(immediate, &[(field::IMAGE_D16, "d16")], text)
        }
        Format::Scratch => {
            let &[result, address, data, base] = operands else { return Err(fmt::Error) };
            list(&if result == OFF { [address, data, base] } else { [result, address, base] }, text)?;
            offset("offset", immediate, text)
        }
        Format::Global => {
            list(present().chain(operands.last().filter(|&&base| base == OFF)), text)?;
            offset("offset", immediate & 0xfff, text)?;
            flags(immediate, &[(field::GLOBAL_GLC, "glc"), (has_dlc(field::GLOBAL_GLC), "dlc")], text)
        }
        Format::Export => {
            match immediate >> field::EXPORT_TARGET_SHIFT & 63 {
                target @ 0..=7 => write!(text, " mrt{target}"),
                8 => write!(text, " mrtz"),
                9 => write!(text, " null"),
                field::EXPORT_PRIMITIVE => write!(text, " prim"),
                target @ field::EXPORT_DUAL_SOURCE..32 => {
                    write!(text, " dual_src_blend{}", target - field::EXPORT_DUAL_SOURCE)
                }
                target @ ..32 => write!(text, " pos{}", target - 12),
                target => write!(text, " param{}", target - 32),
            }?;
            let step = if immediate & field::EXPORT_COMPRESSED == 0 { 1 } else { 2 };
            list((0..operands.len()).map(|channel| &operands[channel / step]), text)?;
            flags(
                immediate,
                &[
                    (field::EXPORT_DONE, "done"),
                    (field::EXPORT_COMPRESSED, "compr"),
                    (field::EXPORT_VALID_MASK, "vm"),
                ],
                text,
            )
        }
    }
}

fn attribute(place: u32) -> String {
    format!("attr{}.{}", place >> 2, ['x', 'y', 'z', 'w'][place as usize & 3])
}

fn delay(immediate: u32, text: &mut String) -> fmt::Result {
    let cause = |number: u32| match number {
        ..=4 => format!("VALU_DEP_{number}"),
        5..=7 => format!("TRANS32_DEP_{}", number - 4),
        _ => format!("SALU_CYCLE_{}", number - 8),
    };
    write!(text, " instid0({})", cause(immediate & 15))?;
    match immediate >> 4 & 7 {
        0 => {}
        1 => text.push_str(" | instskip(NEXT)"),
        skip => write!(text, " | instskip(SKIP_{})", skip - 1)?,
    }
    if immediate >> 7 == 0 { Ok(()) } else { write!(text, " | instid1({})", cause(immediate >> 7)) }
}

fn vector_arithmetic(
    generation: Generation,
    operation: Operation,
    operands: &[Operand],
    text: &mut String,
) -> fmt::Result {
    let (Row { format, facts, numbers }, immediate) = (*row(operation.op), operation.immediate);
    let has_forms = format < Format::Vop3
        && !facts.contains(Facts::ONE_LANE)
        && operation.op != v_permlane64_b32
        && numbers[generation as usize] < Some(FIRST_LONG);
    let form = has_forms.then(|| vector_form(generation, operation, operands));
    text.push_str(form.map_or("", |form| ["_e32", "_e64", "_dpp", "_sdwa"][form as usize]));
    // Since RDNA2 it has a short form too, which the assembler would choose.
    if operation.op == v_cvt_pkrtz_f16_f32 && generation >= Generation::Rdna2 {
        text.push_str("_e64");
    }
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
                lanes @ 0x160..0x170 => write!(text, " row_xmask:{}", lanes & 15),
                0x138 => write!(text, " wave_shr:1"),
                other => write!(
                    text,
                    " {}",
                    ["row_mirror", "row_half_mirror", "row_bcast:15", "row_bcast:31"][other as usize & 3]
                ),
            }?;
            write!(text, " row_mask:{:#x} bank_mask:0xf", !(immediate >> 12) & 15)?;
            flags(immediate, &[(field::DPP_BOUND, "bound_ctrl:1"), (field::DPP_INACTIVE, "fi:1")], text)
        }
        Some(VectorForm::Sdwa) => {
            text.push_str(match immediate & field::SDWA_HIGH_RESULT {
                0 => " dst_sel:DWORD dst_unused:UNUSED_PAD",
                _ => " dst_sel:WORD_1 dst_unused:UNUSED_PRESERVE",
            });
            let selectors = ["BYTE_0", "BYTE_1", "BYTE_2", "BYTE_3", "WORD_0", "WORD_1", "DWORD"];
            (0..sources.len()).try_for_each(|at| {
                write!(text, " src{at}_sel:{}", selectors[immediate as usize >> (4 * at) & 7])
            })
        }
        _ => Ok(()),
    }
}
