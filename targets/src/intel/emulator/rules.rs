//! The restrictions that an instruction can break without running.

use super::instruction::Opcode::*;
use super::instruction::{
    Action, CHANNELS, Calculation, Condition, File, Instruction, Operand, Place, REGISTER_BYTES, Region, Type,
};
use crate::emulation::bits::lanes;
use crate::emulation::fault::{Checked, FaultKind, illegal};

fn forbid(is_broken: bool, rule: &str) -> Checked {
    if is_broken { Err(illegal(rule)) } else { Ok(()) }
}

fn forbid_region(is_broken: bool, rule: &str) -> Checked {
    if is_broken { Err(FaultKind::IllegalRegion.because(rule)) } else { Ok(()) }
}

pub fn check(instruction: &Instruction) -> Checked {
    let Instruction { opcode, size, first_channel, .. } = *instruction;
    forbid(size > CHANNELS, "the execution size is reserved")?;
    forbid(first_channel % size != 0, "the first channel is no multiple of the execution size")?;
    let mut uses_flag = instruction.predicate.is_some();
    match &instruction.action {
        Action::Calculate(calculation) => {
            uses_flag |= calculation.condition.is_some() && !matches!(opcode, Select | ConditionalSelect);
            check_types(instruction, calculation)?;
            check_modifiers(instruction, calculation)?;
            check_places(instruction, calculation)?;
            check_accumulator(instruction, calculation)?;
            check_regions(instruction, calculation)?;
        }
        Action::Branch(_) if opcode == Jump => {
            forbid(size != 1 || !instruction.ignores_mask, "jmpi needs NoMask and execution size 1")?;
        }
        Action::Branch(_) => {
            forbid(instruction.ignores_mask, "a branch with NoMask is not modelled")?;
            forbid(uses_flag && matches!(opcode, Else | EndIf | Join), "it takes no predicate")?;
        }
        Action::Wait => forbid(size != 1 || uses_flag, "wait needs execution size 1 and no predicate")?,
        Action::Send(_) | Action::Nothing => {}
    }
    let flag_end = instruction.first_flag_bit() % 32 + size;
    forbid(
        uses_flag && (flag_end > 32 || instruction.flag % 2 * 16 + first_channel >= 32),
        "the channels run past the flag register",
    )
}

fn check_types(instruction: &Instruction, calculation: &Calculation) -> Checked {
    use Type::*;
    let (opcode, destination, sources) =
        (instruction.opcode, calculation.destination.kind, &calculation.sources);
    let allowed: &[Type] = match opcode {
        Not | And | Or | Xor | ShiftLeft | ShiftRight | ArithmeticShift => &[Ub, B, Uw, W, Ud, D, Uq, Q],
        Average | LeadingZeros => &[Ub, B, Uw, W, Ud, D],
        CountBits => &[Ub, Uw, Ud],
        ReverseBits | FirstBitLow | AddCarry | SubtractBorrow => &[Ud],
        FirstBitHigh | FieldMask | ExtractField | InsertField | MultiplyHigh => &[Ud, D],
        Quotient | Remainder | QuotientAndRemainder => &[Ud, D],
        Fraction | RoundUp | RoundDown | RoundEven | RoundToZero => &[F],
        MultiplyAdd => &[Hf, F, Df],
        MultiplyAccumulate if sources[0].kind.is_float() => &[Hf, F, Df],
        Interpolate | ConditionalSelect => &[Hf, F],
        _ if opcode.is_math() => &[Hf, F],
        _ => &[],
    };
    if let Some(Operand { kind, .. }) =
        calculation.operands().find(|operand| !allowed.is_empty() && !allowed.contains(&operand.kind))
    {
        return Err(illegal(format!("it takes no operand of type :{kind:?}").to_lowercase()));
    }
    let has = |kinds: &[Type]| calculation.operands().any(|operand| kinds.contains(&operand.kind));
    let differ =
        |class: fn(Type) -> bool| sources.iter().any(|source| class(source.kind) != class(sources[0].kind));
    let is_float = sources[0].kind.is_float();
    forbid(differ(Type::is_float), "integer and float sources are mixed")?;
    forbid(differ(|kind| kind == Df), "doubles are mixed with narrower sources")?;
    let converts = |kinds: &[Type]| {
        kinds.contains(&destination) && sources.iter().any(|source| source.kind.size() == 8)
            || destination.size() == 8 && sources.iter().any(|source| kinds.contains(&source.kind))
    };
    forbid(converts(&[Ub, B, Hf]), "bytes and halves have no direct conversion to or from 64 bits")?;
    match opcode {
        Select | ConditionalSelect => forbid(is_float != destination.is_float(), "a select cannot convert"),
        Compare | CompareNan => Ok(()),
        ShiftRight => forbid(matches!(sources[0].kind, B | W), "shr of a signed byte or word is not defined"),
        Multiply | MultiplyAccumulate if !is_float => {
            let [first, second] = [0, 1].map(|index| sources[index].kind.size());
            forbid(first == 8 || second == 8, "qwords cannot be multiplied")?;
            forbid(opcode == MultiplyAccumulate && first == 4, "mac takes no dword sources")?;
            forbid(second == 4 && first < 4, "the dword factor must be the first source")?;
            forbid(destination.is_float(), "a product of integers cannot be a float")
        }
        Quotient | Remainder | QuotientAndRemainder => {
            forbid(has(&[Ud]) && has(&[D]), "signed and unsigned operands are mixed")?;
            forbid(instruction.size > 8, "integer division is at most SIMD8")
        }
        _ => Ok(()),
    }
}

fn check_modifiers(instruction: &Instruction, calculation: &Calculation) -> Checked {
    let (opcode, sources) = (instruction.opcode, &calculation.sources);
    let (has_condition, saturates) = (calculation.condition.is_some(), calculation.saturates);
    let is_modified = sources.iter().any(Operand::is_modified);
    match opcode {
        ReverseBits | ExtractField | FieldMask | InsertField | FirstBitHigh | FirstBitLow | CountBits
        | Quotient | Remainder | QuotientAndRemainder => {
            forbid(is_modified || has_condition || saturates, "it takes no modifiers")
        }
        AddCarry | SubtractBorrow => {
            forbid(is_modified || saturates, "it takes no source modifier or saturation")
        }
        Not | And | Or | Xor => forbid(
            saturates || sources.iter().any(|source| source.absolute),
            "logic takes neither abs nor saturation",
        ),
        Multiply | MultiplyHigh if matches!(sources[0].kind, Type::D | Type::Ud) => {
            forbid(has_condition || saturates, "a dword product has no flags and cannot saturate")
        }
        Compare | CompareNan | ConditionalSelect => {
            forbid(!has_condition, "it needs a conditional modifier")?;
            forbid(
                opcode == ConditionalSelect && instruction.predicate.is_some(),
                "csel takes no predicate",
            )?;
            forbid(opcode != ConditionalSelect && saturates, "a comparison cannot saturate")
        }
        Select => {
            forbid(calculation.condition == Some(Condition::Unordered), "sel cannot test for NaN")?;
            forbid(
                has_condition == instruction.predicate.is_some(),
                "sel needs either a predicate or a conditional modifier",
            )
        }
        _ => Ok(()),
    }
}

fn check_places(instruction: &Instruction, calculation: &Calculation) -> Checked {
    let (destination, sources) = (&calculation.destination, &calculation.sources);
    for (index, source) in sources.iter().enumerate() {
        forbid(source.place == Place::Null, "a source is null")?;
        forbid(
            source.is_immediate() && index + 1 < sources.len(),
            "only the last source can be an immediate",
        )?;
        forbid(
            source.is_immediate() && source.kind.size() == 8 && index > 0,
            "a second source has no room for 64 bits",
        )?;
        let is_indirect = matches!(source.place, Place::Indirect { .. });
        forbid(is_indirect && calculation.mixes_floats(), "mixed floats cannot be read indirectly")?;
        if source.region.vertical.is_none() {
            forbid_region(!is_indirect || index > 0, "only an indirect first source can be Vx1 or VxH")?;
            forbid_region(instruction.size == 32, "Vx1 and VxH are at most SIMD16")?;
        }
    }
    let is_general = |operand: &Operand| operand.is_immediate() || operand.general_offset(0).is_some();
    forbid(
        instruction.opcode.is_math() && !calculation.operands().all(is_general),
        "math takes only direct general registers",
    )?;
    forbid(
        matches!(destination.place, Place::Direct(File::ChannelEnable | File::State, _)),
        "a write of ce0 or sr0 is not modelled",
    )?;
    let uses_control =
        calculation.operands().any(|operand| matches!(operand.place, Place::Direct(File::Control, _)));
    forbid(uses_control && !calculation.switches_thread, "an access of cr0 needs {Switch}")
}

fn check_accumulator(instruction: &Instruction, calculation: &Calculation) -> Checked {
    let is_accumulator = |operand: &Operand| matches!(operand.place, Place::Accumulator(_));
    let (opcode, destination) = (instruction.opcode, &calculation.destination);
    let (is_read, is_written) = (is_accumulator(&calculation.sources[0]), is_accumulator(destination));
    forbid(
        calculation.sources[1..].iter().any(is_accumulator),
        "only the first source can be the accumulator",
    )?;
    if matches!(opcode, AddCarry | SubtractBorrow | MultiplyHigh) {
        forbid(!calculation.writes_accumulator, "it needs {AccWrEn}")?;
        forbid(is_written, "the accumulator is its implicit destination")?;
    }
    let is_implied = matches!(opcode, MultiplyAccumulate | MultiplyHigh);
    forbid(is_implied && is_read, "the accumulator is its implicit source")?;
    let is_updated = is_written || calculation.writes_accumulator;
    forbid(is_updated && (opcode.is_compare() || opcode.is_math()), "it cannot write the accumulator")?;
    let implied = (is_implied || calculation.writes_accumulator).then_some(destination);
    for operand in calculation.operands().filter(|operand| is_accumulator(operand)).chain(implied) {
        let origin = if let Place::Accumulator(origin) = operand.place { origin } else { 0 };
        let fits = origin + instruction.size * operand.kind.size() <= REGISTER_BYTES;
        forbid(
            matches!(operand.kind, Type::B | Type::Ub | Type::Q | Type::Uq),
            "the accumulator holds no bytes or qwords",
        )?;
        forbid(!operand.kind.is_float() && !fits, "integers must fit in acc0")?;
    }
    Ok(())
}

fn check_regions(instruction: &Instruction, calculation: &Calculation) -> Checked {
    let size = instruction.size;
    for operand in calculation.operands() {
        forbid_region(
            size * operand.kind.size() > 2 * REGISTER_BYTES,
            "the execution size times the element size exceeds 64",
        )?;
        if let Place::Direct(_, origin) | Place::Accumulator(origin) = operand.place {
            forbid_region(origin % operand.kind.size() != 0, "an operand is not aligned to its type")?;
        }
    }
    if instruction.opcode.sources() == 3 {
        calculation.operands().try_for_each(|operand| check_align16(operand, size))?;
    } else {
        let mut registers = calculation.sources.iter().filter(|source| !source.is_immediate());
        registers.try_for_each(|source| check_source_region(source.region, size))?;
        check_destination(instruction, calculation)?;
    }
    if calculation.mixes_floats() {
        let Operand { kind, region, .. } = calculation.destination;
        let is_packed = kind == Type::Hf && region.horizontal == 1;
        let is_narrow = is_packed || kind == Type::F && instruction.opcode != Move;
        forbid_region(is_narrow && size > 8, "these mixed floats are at most SIMD8")?;
    }
    check_footprints(instruction, calculation, instruction.all_channels(), Operand::general_offset)
}

fn check_source_region(region: Region, size: usize) -> Checked {
    let Region { vertical, width, horizontal } = region;
    forbid_region(width > size.min(16), "the width exceeds the execution size or 16")?;
    forbid_region(width == 1 && horizontal != 0, "width 1 needs horizontal stride 0")?;
    let Some(vertical) = vertical else { return Ok(()) };
    let is_one_row = size == width;
    forbid_region(
        is_one_row && horizontal != 0 && vertical != width * horizontal,
        "a single row needs a vertical stride of the width times the horizontal stride",
    )?;
    forbid_region(size == 1 && vertical != 0, "execution size 1 needs vertical stride 0")?;
    forbid_region(vertical == 0 && horizontal == 0 && width != 1, "strides of 0 need width 1")
}

fn check_align16(operand: &Operand, size: usize) -> Checked {
    if operand.region == Region::SCALAR {
        return forbid_region(operand.kind == Type::Df, "a double cannot be replicated");
    }
    let Place::Direct(_, origin) = operand.place else { return Ok(()) };
    let start = origin % REGISTER_BYTES;
    forbid_region(!start.is_multiple_of(16), "an Align16 operand is not aligned to 16 bytes")?;
    forbid_region(
        start != 0 && size * operand.kind.size() > 16,
        "an Align16 operand is scattered across two registers",
    )
}

fn check_destination(instruction: &Instruction, calculation: &Calculation) -> Checked {
    let Operand { kind, region, place, .. } = calculation.destination;
    forbid_region(region.horizontal == 0, "the destination's stride is 0")?;
    let (step, origin) =
        (region.horizontal * kind.size(), if let Place::Direct(_, origin) = place { origin } else { 0 });
    let sources = &calculation.sources;
    if let Some(packed) = sources.iter().find(|source| matches!(source.place, Place::Packed(_))) {
        forbid_region(origin % 16 != 0, "a vector immediate needs a destination aligned to 16 bytes")?;
        forbid_region(
            step != packed.kind.size(),
            "the destination's stride does not suit the vector immediate",
        )?;
    }
    if instruction.size == 1 {
        return Ok(());
    }
    let is_raw_move = instruction.opcode == Move && !calculation.saturates && !sources[0].is_modified();
    if kind.size() == 1 && is_raw_move && sources[0].kind.size() == 1 {
        return Ok(());
    }
    forbid_region(step == 1, "only a raw move can write packed bytes")?;
    let execution = calculation.execution_type();
    if kind.is_float() != execution.is_float() && [kind, execution].contains(&Type::Hf) {
        forbid_region(
            step != 4 || origin % 4 != 0,
            "a conversion between integers and halves must fill aligned dwords",
        )?;
    }
    if kind == Type::Hf && execution == Type::F && step == 2 {
        return forbid_region(origin % 16 != 0, "packed halves from singles must be aligned to 16 bytes");
    }
    if execution.size() > kind.size() {
        forbid_region(
            step != execution.size(),
            "the destination's stride must be that of the execution type",
        )?;
        let slack = if kind.size() <= 2 { kind.size() } else { 0 };
        forbid_region(
            ![0, slack].contains(&(origin % step)),
            "the destination is not aligned to the execution type",
        )?;
    }
    Ok(())
}

/// The rules on which registers the channels touch. Indirect operands meet them only when they run.
pub fn check_footprints(
    instruction: &Instruction,
    calculation: &Calculation,
    channels: u64,
    offset: impl Fn(&Operand, usize) -> Option<usize>,
) -> Checked {
    let registers = |operand: &Operand, wanted: u64| {
        let offsets = lanes(wanted & channels).filter_map(|channel| offset(operand, channel));
        offsets.fold(0u128, |set, offset| set | 1 << (offset / REGISTER_BYTES % 128))
    };
    for operand in calculation.operands().filter(|operand| operand.region.vertical.is_some()) {
        let touched = registers(operand, u64::MAX);
        forbid_region(
            touched.checked_shr(touched.trailing_zeros()).unwrap_or(0) > 3,
            "an operand spans more than two adjacent registers",
        )?;
    }
    for source in calculation.sources.iter().filter(|source| (2..CHANNELS).contains(&source.region.width)) {
        let (width, row) = (source.region.width, (1 << source.region.width) - 1);
        let crosses = (0..instruction.size)
            .step_by(width)
            .any(|first| registers(source, row << first).count_ones() > 1);
        forbid_region(crosses, "a row crosses a register boundary")?;
    }
    let destination = &calculation.destination;
    if instruction.size * usize::from(destination.steps[1]) <= REGISTER_BYTES {
        return Ok(());
    }
    let first_half = instruction.all_channels() >> (instruction.size / 2);
    let written = registers(destination, first_half) & !registers(destination, !first_half);
    let overlaps = calculation.sources.iter().any(|source| registers(source, !first_half) & written != 0);
    forbid_region(overlaps, "the second half reads a register that the first half writes")
}
