//! Vector ALU instructions that move data between lanes, registers or register files.

use super::super::bits::{Tracked, field, lanes, low_mask};
use super::super::chip::{Chip, NO, Numbers};
use super::super::fault::{Checked, FaultKind, illegal};
use super::super::footprint::{Footprint, Unit, VectorKind, scalar_set};
use super::super::instruction::{Decoded, Instruction};
use super::super::operand::{LITERAL, M0, NULL, Operand, Type};
use super::super::wave::Wave;
use super::decode::long_codes;
use super::dpp::Dpp;
use super::execute::indexed;
use super::modifiers::register_half;
use super::operations::{VOP1, vop1};
use super::validate::check_scalar_destination;
use super::{DESTINATION_SLOT, Part};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Nothing,
    ReadFirst,
    Read,
    Write,
    Swap,
    SwapHalves,
    /// Reads from the row that is 0 or 16 lanes away.
    Permute(u8),
    ExchangeHalves,
    /// The first bit and the width of the source's index in M0, and the same for the destination.
    Indexed([(u32, u32); 2]),
}

const NOT_INDEXED: (u32, u32) = (0, 0);
const BY_M0: (u32, u32) = (0, 32);

const MOVES: [(Numbers, &str, Kind); 13] = [
    (vop1([0, 0, 0]), "v_nop", Kind::Nothing),
    (vop1([2, 2, 2]), "v_readfirstlane_b32", Kind::ReadFirst),
    ([649, 864, 864], "v_readlane_b32", Kind::Read),
    ([650, 865, 865], "v_writelane_b32", Kind::Write),
    (vop1([81, 101, 101]), "v_swap_b32", Kind::Swap),
    (vop1([NO, NO, 102]), "v_swap_b16", Kind::SwapHalves),
    ([NO, 887, 603], "v_permlane16_b32", Kind::Permute(0)),
    ([NO, 888, 604], "v_permlanex16_b32", Kind::Permute(16)),
    (vop1([NO, NO, 103]), "v_permlane64_b32", Kind::ExchangeHalves),
    (vop1([NO, 66, 66]), "v_movreld_b32", Kind::Indexed([NOT_INDEXED, BY_M0])),
    (vop1([NO, 67, 67]), "v_movrels_b32", Kind::Indexed([BY_M0, NOT_INDEXED])),
    (vop1([NO, 68, 68]), "v_movrelsd_b32", Kind::Indexed([BY_M0; 2])),
    (vop1([NO, 72, 72]), "v_movrelsd_2_b32", Kind::Indexed([(0, 10), (16, 10)])),
];

pub(super) struct Fields {
    destination: u32,
    codes: [u32; 3],
    literal: u32,
    /// Without a literal.
    words: usize,
    op_sel: u32,
    has_other_modifiers: bool,
}

impl Fields {
    pub fn short(destination: u32, source: u32, literal: u32) -> Self {
        Self { destination, codes: [source, 0, 0], literal, words: 1, op_sel: 0, has_other_modifiers: false }
    }

    pub fn long(word: u64, literal: u32) -> Self {
        Self {
            destination: field(word, 0, 8),
            codes: long_codes(word),
            literal,
            words: 2,
            op_sel: field(word, 11, 4),
            has_other_modifiers: field(word, 8, 3) | field(word, 15, 1) | field(word, 59, 5) != 0,
        }
    }

    fn check_on_rdna(&self, number: u32, kind: Kind) -> Checked {
        let selects = if matches!(kind, Kind::Permute(_)) { self.op_sel >> 2 } else { self.op_sel };
        let is_only_short = number >= VOP1 && !matches!(kind, Kind::Nothing | Kind::Indexed(_));
        if self.has_other_modifiers || selects != 0 || (is_only_short && self.words == 2) {
            return Err(illegal("this move takes no such modifier or encoding"));
        }
        Ok(())
    }
}

pub enum LaneMove {
    Nothing,
    /// Without a lane, the first active one.
    Read {
        destination: u16,
        source: u16,
        lane: Option<Operand>,
    },
    Write {
        destination: u16,
        source: Operand,
        lane: Operand,
    },
    Swap([(u16, Part); 2]),
    Permute {
        destination: u16,
        source: u16,
        pattern: Pattern,
    },
    Indexed(IndexedMove),
}

#[derive(Clone, Copy)]
pub enum Pattern {
    Rows { selectors: [Operand; 2], other_row: u8, op_sel: u32 },
    Halves,
}

#[derive(Clone, Copy)]
pub struct IndexedMove {
    destination: u16,
    source: Operand,
    indices: [(u32, u32); 2],
}

impl IndexedMove {
    /// The same move with its indices added.
    pub fn resolve(self, wave: &Wave) -> Checked<Self> {
        let m0 = wave.read_scalar(M0, false)?;
        let offset = |register: u16, (first, width): (u32, u32)| -> Checked<u16> {
            let index = m0.map(|bits| field(bits, first, width).into());
            let index = index.require(FaultKind::UndefinedAddress, "the register index")?;
            // Any index this large is out of range.
            Ok(register + index.min(1 << 10) as u16)
        };
        let source = match self.source {
            Operand::Vector(register) => Operand::Vector(offset(register, self.indices[0])?),
            uniform => uniform,
        };
        Ok(Self {
            destination: offset(self.destination, self.indices[1])?,
            source,
            indices: [NOT_INDEXED; 2],
        })
    }

    pub fn footprint(self) -> Footprint {
        let mut footprint = Footprint::of(Unit::Vector(VectorKind::Plain)).writing([self.destination]);
        footprint.read(self.source, false);
        footprint.read(Operand::Scalar(M0), false);
        footprint
    }

    fn execute(self, wave: &mut Wave) -> Checked {
        let (Self { destination, source, .. }, active) = (self.resolve(wave)?, wave.active_lanes()?);
        if let Operand::Vector(source) = source {
            let source = wave.read_vector(source)?.clone();
            return write_lanes(wave, destination, active, |lane, _| source.get(lane));
        }
        let value = wave.read_uniform(source, false)?;
        write_lanes(wave, destination, active, |_, _| value)
    }
}

/// `value` is given a lane and what it holds.
fn write_lanes(
    wave: &mut Wave,
    register: u16,
    active: u64,
    value: impl Fn(usize, Tracked) -> Tracked,
) -> Checked {
    let register = wave.valu_destination(register)?;
    lanes(active).for_each(|lane| register.set(lane, value(lane, register.get(lane))));
    Ok(())
}

impl LaneMove {
    pub(super) fn decode(number: u32, fields: Fields, chip: Chip) -> Option<Checked<Decoded>> {
        let &(_, name, kind) = MOVES.iter().find(|row| chip.pick(row.0) == number)?;
        let words = fields.words + usize::from(fields.codes.contains(&LITERAL) && chip.is_rdna());
        let checked = if chip.is_rdna() { fields.check_on_rdna(number, kind) } else { Ok(()) };
        let lane_move = checked.and_then(|()| Self::new(kind, &fields, chip));
        Some(lane_move.map(|lane_move| Decoded::new(name, words, Instruction::LaneMove(lane_move))))
    }

    fn new(kind: Kind, fields: &Fields, chip: Chip) -> Checked<Self> {
        let literal = chip.is_rdna().then_some(fields.literal);
        let operand = |index: usize| Operand::decode(fields.codes[index], Type::U32, literal, chip);
        let (destination, second) = (fields.destination as u16, operand(1)?);
        Ok(match (kind, operand(0)?) {
            (Kind::Nothing, _) => Self::Nothing,
            (Kind::Write, source) => {
                let is_second_value =
                    second.uses_constant_bus() && ![source, Operand::Scalar(M0)].contains(&second);
                if source.uses_constant_bus() && is_second_value && !chip.is_rdna() {
                    return Err(FaultKind::ConstantBus.because("v_writelane_b32 reads two scalar registers"));
                }
                Self::Write { destination, source, lane: second }
            }
            (Kind::Indexed(indices), source)
                if indices[0] == NOT_INDEXED || matches!(source, Operand::Vector(_)) =>
            {
                Self::Indexed(IndexedMove { destination, source, indices })
            }
            (Kind::Swap, Operand::Vector(source)) => {
                Self::Swap([destination, source].map(|number| (number, Part::WHOLE)))
            }
            (Kind::SwapHalves, Operand::Vector(source)) => {
                Self::Swap([destination, source].map(register_half))
            }
            (Kind::Permute(other_row), Operand::Vector(source)) => {
                let pattern =
                    Pattern::Rows { selectors: [second, operand(2)?], other_row, op_sel: fields.op_sel };
                Self::Permute { destination, source, pattern }
            }
            (Kind::ExchangeHalves, Operand::Vector(_)) if !chip.has_wide_masks() => Self::Nothing,
            (Kind::ExchangeHalves, Operand::Vector(source)) => {
                Self::Permute { destination, source, pattern: Pattern::Halves }
            }
            (_, Operand::Vector(source)) => {
                let destination =
                    if chip.is_rdna() { chip.scalar(fields.destination & 127) } else { destination };
                if chip.is_rdna() {
                    check_scalar_destination(destination)?;
                } else if destination == NULL {
                    return Err(illegal("the destination must be a scalar register"));
                }
                Self::Read { destination, source, lane: (kind == Kind::Read).then_some(second) }
            }
            _ => return Err(illegal("the source must be a vector register")),
        })
    }

    pub fn footprint(&self) -> Footprint {
        let plain = Footprint::of(Unit::Vector(VectorKind::Plain));
        let (mut footprint, scalars) = match *self {
            Self::Nothing => return plain,
            Self::Indexed(indexed) => return indexed.footprint(),
            Self::Read { destination, source, lane } => (
                Footprint { scalar_writes: scalar_set(destination, false), ..plain.reading([source]) },
                [lane, None],
            ),
            Self::Write { destination, source, lane } => {
                (plain.writing([destination]), [Some(source), Some(lane)])
            }
            Self::Swap([(first, _), (second, _)]) => {
                return plain.reading([first, second]).writing([first, second]);
            }
            Self::Permute { destination, source, pattern } => (
                Footprint::of(Unit::Vector(VectorKind::Permlane)).reading([source]).writing([destination]),
                if let Pattern::Rows { selectors, .. } = pattern { selectors.map(Some) } else { [None; 2] },
            ),
        };
        scalars.into_iter().flatten().for_each(|operand| footprint.read(operand, false));
        footprint
    }

    pub fn execute(&self, wave: &mut Wave) -> Checked {
        match *self {
            Self::Nothing => Ok(()),
            Self::Read { destination, source, lane } => {
                let lane = match lane {
                    Some(lane) => selected_lane(wave, lane)?,
                    None => lanes(wave.active_lanes()?).next().unwrap_or(0),
                };
                let value = wave.read_vector(indexed(wave, source, 0)?)?.get(lane);
                wave.valu_write_scalar(destination, false, value)
            }
            Self::Write { destination, source, lane } => {
                let (lane, value) = (selected_lane(wave, lane)?, wave.read_uniform(source, false)?);
                write_lanes(wave, indexed(wave, destination, DESTINATION_SLOT)?, 1 << lane, |_, _| value)
            }
            Self::Swap(places) => swap(wave, places),
            Self::Permute { destination, source, pattern } => permute(wave, destination, source, pattern),
            Self::Indexed(indexed) => indexed.execute(wave),
        }
    }
}

fn swap(wave: &mut Wave, [first, second]: [(u16, Part); 2]) -> Checked {
    let active = wave.active_lanes()?;
    let old =
        [(wave.read_vector(first.0)?.clone(), first.1), (wave.read_vector(second.0)?.clone(), second.1)];
    for ((register, to), (old, from)) in [second, first].into_iter().zip(old) {
        let moved = |lane| old.get(lane).map(|bits| bits >> from.shift << to.shift);
        write_lanes(wave, register, active, |lane, held| {
            held.merge(moved(lane), low_mask(to.width) << to.shift)
        })?;
    }
    Ok(())
}

fn permute(wave: &mut Wave, destination: u16, source: u16, pattern: Pattern) -> Checked {
    let dpp = match pattern {
        Pattern::Halves => Dpp::across_halves(),
        Pattern::Rows { selectors: [low, high], other_row, op_sel } => {
            let selectors = Tracked::pair(wave.read_uniform(low, false)?, wave.read_uniform(high, false)?);
            Dpp::within_rows(
                selectors.require(FaultKind::UndefinedAddress, "a lane selector")?,
                other_row,
                op_sel,
            )
        }
    };
    let (exec, source) = (wave.active_lanes()?, wave.read_vector(source)?.clone());
    let value = |lane, _| dpp.origin(lane, exec).map(|origin| source.get(origin)).unwrap_or_default();
    write_lanes(wave, destination, dpp.written_lanes(exec), value)
}

fn selected_lane(wave: &Wave, operand: Operand) -> Checked<usize> {
    let lane = wave.read_uniform(operand, false)?.map(|bits| bits % u64::from(wave.chip.lanes));
    if let Operand::Scalar(register) = operand {
        wave.scoreboard.check_valu_scalars(register, 1, 4)?;
    }
    Ok(lane.require(FaultKind::UndefinedAddress, "the lane number")? as usize)
}
