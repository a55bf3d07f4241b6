//! What each generation's manual calls an opcode.

use shoal_components::Op;

use super::Format;
use super::opcodes::{OPCODES, row};
use crate::amd::chips::Generation;

const SINCE_RDNA2: [(&str, &str); 7] = [
    ("v_add_u32", "v_add_nc_u32"),
    ("v_sub_u32", "v_sub_nc_u32"),
    ("v_subrev_u32", "v_subrev_nc_u32"),
    ("v_addc_co", "v_add_co_ci"),
    ("v_subb_co", "v_sub_co_ci"),
    ("_legacy", ""),
    ("mad_mix", "fma_mix"),
];
const SINCE_RDNA3: [(&str, &str); 30] = [
    ("dwordx16", "b512"),
    ("dwordx8", "b256"),
    ("dwordx4", "b128"),
    ("dwordx3", "b96"),
    ("dwordx2", "b64"),
    ("dword", "b32"),
    ("load_ubyte", "load_u8"),
    ("ushort", "u16"),
    ("store_byte", "store_b8"),
    ("store_short", "store_b16"),
    ("ds_read2st64", "ds_load_2addr_stride64"),
    ("ds_write2st64", "ds_store_2addr_stride64"),
    ("ds_read2", "ds_load_2addr"),
    ("ds_write2", "ds_store_2addr"),
    ("ds_read", "ds_load"),
    ("ds_write", "ds_store"),
    ("wrxchg", "storexchg"),
    ("cmpst", "cmpstore"),
    ("andn1", "and_not0"),
    ("andn2", "and_not1"),
    ("orn2", "or_not1"),
    ("ff1_i32", "ctz_i32"),
    ("flbit_i32_b32", "clz_i32_u32"),
    ("flbit_i32", "cls_i32"),
    ("ffbh_u32", "clz_i32_u32"),
    ("ffbl_b32", "ctz_i32_b32"),
    ("ffbh_i32", "cls_i32"),
    ("pkrtz", "pk_rtz"),
    ("pknorm", "pk_norm"),
    ("_inreg", ""),
];

pub fn mnemonic(generation: Generation, op: Op) -> String {
    let renamed = |name: String, (old, new): &(&str, &str)| {
        if name.contains(old) { name.replace(old, new) } else { name }
    };
    let mut name = OPCODES[usize::from(op.0 - Op::FIRST_TARGET)].name.to_owned();
    if generation >= Generation::Rdna2 {
        name = SINCE_RDNA2.iter().fold(name, renamed);
    }
    if generation < Generation::Rdna3 {
        return name;
    }
    let Some((memory, verb)) = name.split_once("_atomic_").filter(|_| row(op).format != Format::Mimg) else {
        return SINCE_RDNA3.iter().fold(name, renamed);
    };
    let (verb, bits) = verb.strip_suffix("_x2").map_or((verb, 32), |verb| (verb, 64));
    let (verb, kind) = match verb {
        "smin" | "smax" => (&verb[1..], 'i'),
        "umin" | "umax" => (&verb[1..], 'u'),
        "add" | "sub" => (verb, 'u'),
        _ => (verb, 'b'),
    };
    format!("{memory}_atomic_{verb}_{kind}{bits}")
}
