//! The tokens of one line.

use std::str::FromStr;

use crate::Failure;

#[derive(Clone, Copy)]
pub(super) struct Scanner<'t>(pub &'t str);

impl<'t> Scanner<'t> {
    pub fn is_done(&self) -> bool {
        self.0.is_empty()
    }

    pub fn starts_with(&self, sign: char) -> bool {
        self.0.starts_with(sign)
    }

    /// Takes punctuation, if it comes next.
    pub fn take(&mut self, signs: &str) -> bool {
        self.0.strip_prefix(signs).map(|rest| self.0 = rest.trim_start()).is_some()
    }

    pub fn expect(&mut self, signs: &str) -> Result<(), Failure> {
        if self.take(signs) { Ok(()) } else { Err(self.expected(&format!("`{signs}`"))) }
    }

    /// The name or number that comes next, or else nothing.
    pub fn peek_word(&self) -> &'t str {
        let ends_word = |sign: char| !sign.is_alphanumeric() && !matches!(sign, '_' | '.' | '-');
        &self.0[..self.0.find(ends_word).unwrap_or(self.0.len())]
    }

    /// Takes this word, if it comes next.
    pub fn take_word(&mut self, word: &str) -> bool {
        self.peek_word() == word && self.take(word)
    }

    /// Takes the next word, if `understand` does. `what` describes the words that it would.
    pub fn word_as<T>(
        &mut self,
        what: &str,
        understand: impl FnOnce(&'t str) -> Option<T>,
    ) -> Result<T, Failure> {
        let word = self.peek_word();
        let meaning = Some(word).filter(|word| !word.is_empty()).and_then(understand);
        let meaning = meaning.ok_or_else(|| self.expected(what))?;
        self.take(word);
        Ok(meaning)
    }

    pub fn name(&mut self) -> Result<&'t str, Failure> {
        self.word_as("a name", Some)
    }

    /// A name from one of SPIR-V's enumerations.
    pub fn enumerant<T: FromStr>(&mut self, what: &str) -> Result<T, Failure> {
        self.word_as(what, |word| word.parse().ok())
    }

    pub fn number<T: TryFrom<i128>>(&mut self) -> Result<T, Failure> {
        self.word_as("a number in range", |word| integer(word)?.try_into().ok())
    }

    /// Any 32 bits, given as a signed or an unsigned number.
    pub fn literal(&mut self) -> Result<u32, Failure> {
        self.word_as("a 32-bit number", |word| integer_bits(word, 32).map(|bits| bits as u32))
    }

    pub fn parenthesized<T>(
        &mut self,
        inside: impl FnOnce(&mut Self) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        self.expect("(")?;
        let content = inside(self)?;
        self.expect(")")?;
        Ok(content)
    }

    #[cold]
    pub fn expected(&self, what: &str) -> Failure {
        let found: String = match self.peek_word() {
            "" => self.0.chars().take(1).collect(),
            word => word.chars().take(40).collect(),
        };
        match found.as_str() {
            "" => Failure::invalid(format!("expected {what}, found the end of the line")),
            _ => Failure::invalid(format!("expected {what}, found `{}`", found.escape_debug())),
        }
    }
}

fn integer(word: &str) -> Option<i128> {
    match word.strip_prefix("0x") {
        Some(digits) => i128::from_str_radix(digits, 16).ok(),
        None => word.parse().ok(),
    }
}

/// The two's complement of a signed or unsigned number that fits a width.
pub(super) fn integer_bits(word: &str, bits: u32) -> Option<u64> {
    let number = integer(word).filter(|number| (-1 << (bits - 1)..1 << bits).contains(number))?;
    Some((number & ((1 << bits) - 1)) as u64)
}
