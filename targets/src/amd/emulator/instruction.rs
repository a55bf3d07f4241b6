//! Tells the encodings apart, and keeps each instruction once it is decoded.

use super::access::{BufferInstruction, FlatInstruction, LdsInstruction, ScalarLoad};
use super::bits::field;
use super::control::Control;
use super::export::Export;
use super::fault::{Checked, FaultKind, illegal};
use super::image::ImageInstruction;
use super::scalar::ScalarInstruction;
use super::vector::{self, LaneMove, VectorInstruction};

pub enum Instruction {
    Scalar(ScalarInstruction),
    Control(Control),
    ScalarLoad(ScalarLoad),
    Vector(Box<VectorInstruction>),
    LaneMove(LaneMove),
    Lds(LdsInstruction),
    Buffer(BufferInstruction),
    Flat(FlatInstruction),
    Image(ImageInstruction),
    Export(Export),
}

pub struct Decoded {
    pub name: String,
    pub words: usize,
    pub instruction: Instruction,
}

impl Decoded {
    pub fn new(name: &str, words: usize, instruction: Instruction) -> Self {
        Self { name: name.into(), words, instruction }
    }
}

/// `word` holds the instruction's first word and the one after it.
fn decode(word: u64) -> Checked<Decoded> {
    match field(word, 26, 6) {
        0..0b100000 => vector::decode_short(word),
        0b100000..0b101100 => ScalarInstruction::decode_sop2(word),
        0b101100..0b110000 => match (field(word, 23, 5), field(word, 16, 7), field(word, 8, 8)) {
            (31, _, _) => Control::decode_sopp(word),
            (30, 17, _) => Control::decode_indexing_on(word),
            (30, _, _) => ScalarInstruction::decode_sopc(word),
            (29, _, 28..=30) => Control::decode_sop1(word),
            (29, _, _) => ScalarInstruction::decode_sop1(word),
            (17 | 18 | 20 | 21, _, _) => Control::decode_sopk(word),
            _ => ScalarInstruction::decode_sopk(word),
        },
        0b110000 => ScalarLoad::decode(word),
        0b110001 => Export::decode(word),
        0b110100 => vector::decode_vop3(word),
        0b110101 => vector::decode_interpolation(word),
        0b110110 => LdsInstruction::decode(word),
        0b110111 => FlatInstruction::decode(word),
        0b111000 => BufferInstruction::decode_mubuf(word),
        0b111010 => BufferInstruction::decode_mtbuf(word),
        0b111100 => ImageInstruction::decode(word),
        _ => Err(illegal("no encoding starts with these bits")),
    }
}

pub struct Code<'a> {
    words: &'a [u32],
    /// By first word. Only what runs is decoded, since data may lie between instructions.
    decoded: Vec<Option<Box<Decoded>>>,
}

impl<'a> Code<'a> {
    pub fn new(words: &'a [u32]) -> Self {
        Self { words, decoded: words.iter().map(|_| None).collect() }
    }

    pub fn fetch(&mut self, pc: usize) -> Checked<&Decoded> {
        let ran_off = || FaultKind::BadAddress.because("the wave has left the code");
        Ok(match self.decoded.get_mut(pc).ok_or_else(ran_off)? {
            Some(decoded) => decoded,
            empty => {
                let next = self.words.get(pc + 1).copied().unwrap_or(0);
                let decoded = decode(u64::from(self.words[pc]) | u64::from(next) << 32)?;
                if pc + decoded.words > self.words.len() {
                    return Err(ran_off());
                }
                empty.insert(Box::new(decoded))
            }
        })
    }

    /// The mnemonic if there is one, and the words.
    pub fn describe(&self, pc: usize) -> String {
        let decoded = self.decoded.get(pc).and_then(Option::as_deref);
        let words = self.words.iter().skip(pc).take(decoded.map_or(2, |decoded| decoded.words));
        let words: Vec<String> = words.map(|word| format!("{word:08x}")).collect();
        format!("{} [{}]", decoded.map_or("no valid instruction", |decoded| &decoded.name), words.join(" "))
    }
}
