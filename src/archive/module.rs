//! The payload of a module: JSON, a NUL, then each word as unsigned LEB128.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::Deserialize;

use super::{ArchiveError, Hash};
use crate::limits;

#[derive(Debug, PartialEq)]
pub struct Module {
    pub words: Vec<u32>,
    pub flags: u32,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Document {
    shader_modules: BTreeMap<Hash, Description>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Description {
    #[serde(default)]
    flags: u32,
    code_size: u64,
    varint_offset: Option<usize>,
    varint_size: Option<usize>,
    /// The older form: base64.
    code: Option<String>,
}

pub fn decode(payload: &[u8], hash: Hash) -> Result<Module, ArchiveError> {
    let (json, binary) = split_payload(payload);
    let mut document: Document = serde_json::from_slice(json)?;
    let description = document.shader_modules.remove(&hash).ok_or(ArchiveError::MissingObject)?;
    limits::check_module_size(description.code_size)?;
    let words = match (description.varint_offset, description.varint_size, &description.code) {
        (Some(offset), Some(size), _) => {
            let varints = binary.get(offset..).and_then(|rest| rest.get(..size));
            decode_varints(
                varints.ok_or(ArchiveError::Malformed("its code runs past its end"))?,
                description.code_size,
            )?
        }
        (_, _, Some(code)) => {
            let bytes = decode_base64(code)?;
            bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
        }
        _ => return Err(ArchiveError::Malformed("it has no code")),
    };
    if words.len() as u64 * 4 != description.code_size {
        return Err(ArchiveError::Malformed("its code does not have the stated size"));
    }
    Ok(Module { words, flags: description.flags })
}

pub fn encode(words: &[u32], flags: u32, hash: Hash, payload: &mut Vec<u8>) {
    let varint_size: u32 = words.iter().map(|word| (word | 1).ilog2() / 7 + 1).sum();
    let code_size = words.len() * 4;
    let description =
        format!(r#"{{"varintOffset":0,"varintSize":{varint_size},"codeSize":{code_size},"flags":{flags}}}"#);
    payload.extend(format!(r#"{{"version":6,"shaderModules":{{"{hash}":{description}}}}}"#).bytes());
    payload.push(0);
    for &word in words {
        let mut rest = word;
        while rest >= 0x80 {
            payload.push(rest as u8 | 0x80);
            rest >>= 7;
        }
        payload.push(rest as u8);
    }
}

/// The name that Fossilize gives a module.
pub fn module_hash(words: &[u32], flags: u32) -> Hash {
    let mix = |hash: u64, &value: &u32| hash.wrapping_mul(0x100_0000_01b3) ^ u64::from(value);
    Hash(words.iter().chain([&flags]).fold(0xcbf2_9ce4_8422_2325, mix))
}

/// The JSON of a payload, and what follows its NUL.
pub fn split_payload(payload: &[u8]) -> (&[u8], &[u8]) {
    match std::ffi::CStr::from_bytes_until_nul(payload) {
        Ok(json) => (json.to_bytes(), &payload[json.count_bytes() + 1..]),
        Err(_) => (payload, &[]),
    }
}

pub fn decode_base64(text: &str) -> Result<Vec<u8>, ArchiveError> {
    STANDARD.decode(text).map_err(|_| ArchiveError::Malformed("it holds invalid base64"))
}

fn decode_varints(bytes: &[u8], code_size: u64) -> Result<Vec<u32>, ArchiveError> {
    // Lengths vary too much to predict, so every byte is stored and only a last byte moves on.
    let count = (code_size as usize / 4).min(bytes.len());
    let mut words = vec![0; count + 1];
    let (mut filled, mut value, mut shift, mut widest_shift) = (0, 0u32, 0u32, 0);
    for &byte in bytes {
        value |= u32::from(byte & 0x7f).wrapping_shl(shift);
        words[filled.min(count)] = value;
        let goes_on = u32::from(byte >> 7);
        filled += 1 - goes_on as usize;
        value &= goes_on.wrapping_neg();
        shift = (shift + 7) & goes_on.wrapping_neg();
        widest_shift = widest_shift.max(shift);
    }
    if filled != count || shift != 0 || widest_shift > 28 {
        return Err(ArchiveError::Malformed("its code is not the stated number of 32-bit varints"));
    }
    words.truncate(count);
    Ok(words)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn modules_round_trip() {
        fn property(words: Vec<(u32, u8)>, flags: u32) -> bool {
            let words: Vec<u32> = words.iter().map(|&(word, shift)| word >> (shift % 32)).collect();
            let mut payload = Vec::new();
            encode(&words, flags, Hash(7), &mut payload);
            decode(&payload, Hash(7)).is_ok_and(|module| module == Module { words, flags })
        }
        quickcheck::quickcheck(property as fn(_, _) -> _);
    }

    #[test]
    fn the_older_form_holds_base64() {
        let payload = br#"{"version":5,"shaderModules":{"0000000000000007":{"codeSize":8,"flags":0,"code":"AwIjBwEAAAA="}}}"#;
        assert_eq!(decode(payload, Hash(7)).unwrap().words, [0x0723_0203, 1]);
        assert!(matches!(decode(payload, Hash(8)), Err(ArchiveError::MissingObject)));
    }

    #[test]
    fn varints_must_be_whole_and_as_many_as_stated() {
        assert_eq!(decode_varints(&[0x83, 0x84, 0x8c, 0x39, 0x05], 8).unwrap(), [0x0723_0203, 5]);
        assert!(decode_varints(&[1, 0x80], 4).is_err());
        assert!(decode_varints(&[1, 2], 4).is_err());
        assert!(decode_varints(&[0x81, 1], 8).is_err());
        assert!(decode_varints(&[0x80, 0x80, 0x80, 0x80, 0x80, 0], 4).is_err());
    }
}
