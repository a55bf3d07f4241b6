//! SPIR-V as a file holds it, in either byte order.

use shoal_components::Failure;
use shoal_components::job::Source;

const MAGIC: u32 = 0x0723_0203;

pub fn is_spirv(start: &[u8]) -> bool {
    start.starts_with(&MAGIC.to_le_bytes()) || start.starts_with(&MAGIC.to_be_bytes())
}

pub fn from_bytes(bytes: &[u8]) -> Result<Source, Failure> {
    if !is_spirv(bytes) {
        return Err(Failure::invalid("not a SPIR-V module"));
    }
    let (words, rest) = bytes.as_chunks();
    if !rest.is_empty() {
        let cause = "the module is cut off or damaged: its size is not a whole number of 32-bit words";
        return Err(Failure::invalid(cause).at(format!("{} bytes", bytes.len())));
    }
    Ok(Source::Spirv(if bytes.starts_with(&MAGIC.to_be_bytes()) {
        words.iter().map(|&word| u32::from_be_bytes(word)).collect()
    } else {
        words.iter().map(|&word| u32::from_le_bytes(word)).collect()
    }))
}
