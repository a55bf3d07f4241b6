//! Writes and splits Fossilize archives, independently of the code under test.

use std::io::Write;

use base64::Engine;
use flate2::Compression;
use flate2::write::ZlibEncoder;
use serde_json::{Value, json};

use crate::support::example;

pub const VERTEX: u32 = 0x1;
pub const FRAGMENT: u32 = 0x10;
pub const COMPUTE: u32 = 0x20;

pub fn name(hash: u64) -> String {
    format!("{hash:016x}")
}

pub fn archive(entries: &[Vec<u8>]) -> Vec<u8> {
    [b"\x81FOSSILIZEDB\0\0\0\x06".to_vec(), entries.concat()].concat()
}

fn stored_entry(tag: u64, hash: u64, format: u32, stored: &[u8], inflated_size: usize) -> Vec<u8> {
    let numbers = [stored.len() as u32, format, crc32fast::hash(stored), inflated_size as u32];
    [format!("{tag:024x}{hash:016x}").as_bytes(), numbers.map(u32::to_le_bytes).as_flattened(), stored]
        .concat()
}

pub fn raw_entry(tag: u64, hash: u64, payload: &[u8]) -> Vec<u8> {
    stored_entry(tag, hash, 1, payload, payload.len())
}

pub fn object(tag: u64, key: &str, hash: u64, fields: Value) -> Vec<u8> {
    let payload = json!({ "version": 6, key: { name(hash): fields } }).to_string();
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(payload.as_bytes()).unwrap();
    stored_entry(tag, hash, 2, &encoder.finish().unwrap(), payload.len())
}

/// In the older form, as base64. The example archive has the newer.
pub fn module(hash: u64, code: &[u8]) -> Vec<u8> {
    let text = base64::prelude::BASE64_STANDARD.encode(code);
    object(4, "shaderModules", hash, json!({ "flags": 0, "codeSize": code.len(), "code": text }))
}

pub fn stage(bit: u32, module: u64) -> Value {
    json!({ "flags": 0, "stage": bit, "module": name(module), "name": "main" })
}

pub fn compute_pipeline(hash: u64, module: u64, layout: u64) -> Vec<u8> {
    object(7, "computePipelines", hash, json!({ "layout": name(layout), "stage": stage(COMPUTE, module) }))
}

pub fn graphics_pipeline(hash: u64, fields: Value) -> Vec<u8> {
    object(6, "graphicsPipelines", hash, fields)
}

/// A set layout and a pipeline layout, both named `hash`, of storage buffers with these counts.
pub fn buffer_layout(hash: u64, counts: &[u32]) -> Vec<u8> {
    let binding =
        |(binding, count)| json!({ "binding": binding, "descriptorType": 7, "descriptorCount": count });
    let bindings: Vec<Value> = counts.iter().enumerate().map(binding).collect();
    let set = object(2, "setLayouts", hash, json!({ "bindings": bindings }));
    [set, object(3, "pipelineLayouts", hash, json!({ "setLayouts": [name(hash)] }))].concat()
}

/// A compute shader that differs from that of every other `number`, in its generator's version.
pub fn distinct_module(number: u64) -> Vec<u8> {
    let mut code = example(if number.is_multiple_of(2) { "blur.comp" } else { "reduce.comp" });
    code[8..10].copy_from_slice(&(1000 + number as u16).to_le_bytes());
    code
}

pub fn distinct_modules(count: u64) -> Vec<u8> {
    archive(&(1..=count).map(|number| module(number, &distinct_module(number))).collect::<Vec<_>>())
}

/// Each entry with its header. The archive must end with the last.
pub fn entries(archive: &[u8]) -> Vec<&[u8]> {
    let (mut entries, mut rest) = (Vec::new(), &archive[16..]);
    while !rest.is_empty() {
        let size = 56 + u32::from_le_bytes(rest[40..44].try_into().unwrap()) as usize;
        entries.push(rest.split_off(..size).unwrap());
    }
    entries
}
