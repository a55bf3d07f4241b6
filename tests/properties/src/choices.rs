//! The bytes that decide a random program or a random damage.

use quickcheck::{Arbitrary, Gen};

/// Zero is always the simplest choice, and is also what follows the last byte. So a shorter list of
/// smaller bytes gives a simpler program.
#[derive(Clone, Debug)]
pub struct Choices {
    bytes: Vec<u8>,
    taken: usize,
}

impl Choices {
    pub fn new(bytes: &[u8]) -> Self {
        Self { bytes: bytes.to_vec(), taken: 0 }
    }

    pub fn from_seed(seed: u64) -> Self {
        Self::arbitrary(&mut Gen::from_size_and_seed(1, seed))
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn is_spent(&self) -> bool {
        self.taken >= self.bytes.len()
    }

    fn byte(&mut self) -> u32 {
        self.taken += 1;
        self.bytes.get(self.taken - 1).map_or(0, |&byte| byte.into())
    }

    pub fn word(&mut self) -> u32 {
        (0..4).fold(0, |word, _| word << 8 | self.byte())
    }

    pub fn below(&mut self, limit: u32) -> u32 {
        (if limit <= 64 { self.byte() } else { self.word() }) % limit
    }

    pub fn one_in(&mut self, count: u32) -> bool {
        self.below(count) == count - 1
    }

    pub fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.below(options.len() as u32) as usize]
    }
}

impl Arbitrary for Choices {
    fn arbitrary(generator: &mut Gen) -> Self {
        let all: Vec<u8> = (0..=u8::MAX).collect();
        let length = *generator.choose(&[400, 500, 600, 800, 1200, 3000]).expect("there are lengths");
        Self { bytes: (0..length).filter_map(|_| generator.choose(&all).copied()).collect(), taken: 0 }
    }

    /// Cuts the end off, then drops or zeroes ever smaller runs of bytes.
    fn shrink(&self) -> Box<dyn Iterator<Item = Self>> {
        let (bytes, length) = (self.bytes.clone(), self.bytes.len());
        let sizes =
            std::iter::successors(Some(length / 2), |size| Some(size * 2 / 3)).take_while(|&size| size > 0);
        let runs = sizes.flat_map(move |size| {
            (0..length / size).map(move |step| length - (step + 1) * size..length - step * size)
        });
        Box::new(runs.flat_map(move |run| {
            let (mut dropped, mut zeroed) = (bytes.clone(), bytes.clone());
            dropped.drain(run.clone());
            zeroed[run].fill(0);
            let zeroed = Some(zeroed).filter(|zeroed| *zeroed != bytes);
            [dropped].into_iter().chain(zeroed).map(|bytes| Self { bytes, taken: 0 })
        }))
    }
}
