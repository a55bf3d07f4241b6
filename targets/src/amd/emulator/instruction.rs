//! Tells the encodings apart, and keeps each instruction once it is decoded.

use super::access::{BufferInstruction, FlatInstruction, LdsInstruction, ScalarLoad};
use super::bits::field;
use super::chip::Chip;
use super::chip::Generation::{Rdna2, Rdna3, Vega};
use super::control::{self, Control};
use super::export::Export;
use super::fault::{Checked, FaultKind, illegal, unknown_opcode};
use super::footprint::{Footprint, Unit};
use super::image::{self, ImageInstruction, RayTest};
use super::names::spelled;
use super::scalar::ScalarInstruction;
use super::vector::{self, Dual, LaneMove, MatrixProduct, ParameterLoad, VectorInstruction};

pub enum Instruction {
    Scalar(ScalarInstruction),
    Control(Control),
    ScalarLoad(ScalarLoad),
    Vector(Box<VectorInstruction>),
    Dual(Box<Dual>),
    Matrix(MatrixProduct),
    LaneMove(LaneMove),
    ParameterLoad(ParameterLoad),
    Lds(LdsInstruction),
    Buffer(BufferInstruction),
    Flat(FlatInstruction),
    Image(ImageInstruction),
    Ray(RayTest),
    Export(Export),
}

impl Instruction {
    fn footprint(&self, chip: Chip) -> Footprint {
        match self {
            Self::Scalar(instruction) => instruction.footprint(),
            Self::Control(instruction) => instruction.footprint(),
            Self::ScalarLoad(instruction) => instruction.footprint(),
            Self::Vector(instruction) => instruction.footprint(chip),
            Self::Dual(instruction) => instruction.footprint(chip),
            Self::Matrix(instruction) => instruction.footprint(),
            Self::LaneMove(instruction) => instruction.footprint(),
            Self::ParameterLoad(instruction) => instruction.footprint(),
            Self::Lds(instruction) => instruction.footprint(),
            Self::Buffer(instruction) => instruction.footprint(),
            Self::Flat(instruction) => instruction.footprint(),
            Self::Image(instruction) => instruction.footprint(),
            Self::Ray(instruction) => instruction.footprint(),
            Self::Export(_) => Footprint::of(Unit::Export),
        }
    }
}

pub struct Decoded {
    /// Before `spelled`.
    pub name: String,
    pub words: usize,
    pub instruction: Instruction,
    /// Vega needs none.
    pub footprint: Option<Footprint>,
}

impl Decoded {
    pub fn new(name: &str, words: usize, instruction: Instruction) -> Self {
        Self { name: name.into(), words, instruction, footprint: None }
    }
}

/// SOPK, SOP1, SOPC and SOPP.
fn decode_scalar(word: u64, chip: Chip) -> Checked<Decoded> {
    let control = |rows, opcode| Control::decode(rows, opcode, word, chip);
    let (middle, low) = (field(word, 16, 7), field(word, 8, 8));
    match field(word, 23, 5) {
        31 => control(control::SOPP, middle).unwrap_or_else(|| Err(unknown_opcode("SOPP", middle))),
        30 => control(control::SOPC, middle).unwrap_or_else(|| ScalarInstruction::decode_sopc(word, chip)),
        29 => control(control::SOP1, low).unwrap_or_else(|| ScalarInstruction::decode_sop1(word, chip)),
        high => control(control::SOPK, high).unwrap_or_else(|| ScalarInstruction::decode_sopk(word, chip)),
    }
}

/// `word` holds the first two words from the instruction's start, and `later` the three after them.
fn decode(word: u64, later: [u32; 3], chip: Chip) -> Checked<Decoded> {
    match (field(word, 26, 6), chip.generation) {
        (0..0b100000, _) => vector::decode_short(word, chip),
        (0b100000..0b101100, _) => ScalarInstruction::decode_sop2(word, chip),
        (0b101100..0b110000, _) => decode_scalar(word, chip),
        (0b110000, Vega) | (0b111101, Rdna2 | Rdna3) => ScalarLoad::decode(word, chip),
        (0b110001, Vega) | (0b111110, Rdna2 | Rdna3) => Export::decode(word, chip),
        (0b110100, Vega) | (0b110101, Rdna2 | Rdna3) => vector::decode_vop3(word, later[0], chip),
        (0b110101, Vega) | (0b110010, Rdna2) => vector::decode_vintrp(word, chip),
        (0b110010, Rdna3) => Dual::decode(word, later[0], chip),
        (0b110011, Rdna2 | Rdna3) => match (field(word, 24, 2), chip.generation) {
            (0, _) => vector::decode_vop3p(word, later[0], chip),
            (1, Rdna3) => vector::decode_vinterp(word, chip),
            (2, Rdna3) => ParameterLoad::decode(word),
            _ => Err(illegal("no encoding starts with these bits")),
        },
        (0b110110, _) => LdsInstruction::decode(word, chip),
        (0b110111, _) => FlatInstruction::decode(word, chip),
        (0b111000, _) => BufferInstruction::decode_mubuf(word, chip),
        (0b111010, _) => BufferInstruction::decode_mtbuf(word, chip),
        (0b111100, _) => image::decode(word, later, chip),
        _ => Err(illegal("no encoding starts with these bits")),
    }
}

pub struct Code<'a> {
    words: &'a [u32],
    chip: Chip,
    /// By first word. Only what runs is decoded, since data may lie between instructions.
    decoded: Vec<Option<Box<Decoded>>>,
}

impl<'a> Code<'a> {
    pub fn new(words: &'a [u32], chip: Chip) -> Self {
        Self { words, chip, decoded: words.iter().map(|_| None).collect() }
    }

    pub fn fetch(&mut self, pc: usize) -> Checked<&Decoded> {
        let ran_off = || FaultKind::BadAddress.because("the wave has left the code");
        Ok(match self.decoded.get_mut(pc).ok_or_else(ran_off)? {
            Some(decoded) => decoded,
            empty => {
                let at = |offset: usize| self.words.get(pc + offset).copied().unwrap_or(0);
                let word = u64::from(at(0)) | u64::from(at(1)) << 32;
                let mut decoded = decode(word, [2, 3, 4].map(at), self.chip)?;
                if pc + decoded.words > self.words.len() {
                    return Err(ran_off());
                }
                decoded.footprint = self.chip.is_rdna().then(|| decoded.instruction.footprint(self.chip));
                empty.insert(Box::new(decoded))
            }
        })
    }

    /// The mnemonic if there is one, and the words.
    pub fn describe(&self, pc: usize) -> String {
        let decoded = self.decoded.get(pc).and_then(Option::as_deref);
        let words = self.words.iter().skip(pc).take(decoded.map_or(2, |decoded| decoded.words));
        let words: Vec<String> = words.map(|word| format!("{word:08x}")).collect();
        let name = decoded.map_or("no valid instruction", |decoded| &decoded.name);
        format!("{} [{}]", spelled(name, self.chip.generation), words.join(" "))
    }
}
