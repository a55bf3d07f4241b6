//! What a generated module says of itself, so that a saved one is enough to repeat its trial.

use shoal_targets::spirv::assembler::string_words;
use spirv::Op;

use crate::instructions;

/// Each is written as an `OpSourceExtension`.
#[derive(Clone, Copy, Debug)]
pub enum Note {
    /// NaNs and denormals pass through compares and selects, and no float control protects them.
    GuardsFloats,
    /// Floats take any value in any operation, and no float control protects them.
    UnmarkedFloats,
    /// It chooses among pointers or images as it runs, which a machine may refuse.
    ChoosesHandles,
    /// It starts by waiting for a flag, and ends at once if it gets past a flag that is clear.
    Waits,
}

impl Note {
    pub fn text(self) -> String {
        format!("{self:?}")
    }

    pub fn is_in(self, module: &[u32]) -> bool {
        let text = string_words(&self.text());
        instructions(module).any(|(op, operands)| op == Op::SourceExtension && operands == text)
    }
}
