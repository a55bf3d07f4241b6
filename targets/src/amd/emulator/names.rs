//! An operation's row has the name that it was given first. Later generations spell some differently.

use super::chip::Generation;

/// Each part of a name, and what replaces it. They apply in order.
type Spellings = &'static [(&'static str, &'static str)];

const SINCE_RDNA2: Spellings = &[
    ("v_add_u", "v_add_nc_u"),
    ("v_add_i", "v_add_nc_i"),
    ("v_sub_u", "v_sub_nc_u"),
    ("v_sub_i", "v_sub_nc_i"),
    ("v_subrev_u", "v_subrev_nc_u"),
    ("v_addc_co", "v_add_co_ci"),
    ("v_subb_co", "v_sub_co_ci"),
    ("v_subbrev_co", "v_subrev_co_ci"),
];

const SINCE_RDNA3: Spellings = &[
    ("_andn1", "_and_not0"),
    ("_andn2", "_and_not1"),
    ("_orn1", "_or_not0"),
    ("_orn2", "_or_not1"),
    ("s_ff1", "s_ctz"),
    ("s_flbit_i32_b", "s_clz_i32_u"),
    ("s_flbit", "s_cls"),
    ("s_inst_prefetch", "s_set_inst_prefetch_distance"),
    ("_dwordx16", "_b512"),
    ("_dwordx8", "_b256"),
    ("_dwordx4", "_b128"),
    ("_dwordx3", "_b96"),
    ("_dwordx2", "_b64"),
    ("_dword", "_b32"),
    ("_legacy", "_dx9_zero"),
    ("v_dot2c", "v_dot2acc"),
    ("_pkrtz", "_pk_rtz"),
    ("_pknorm", "_pk_norm"),
    ("_rpi", "_nearest"),
    ("_flr", "_floor"),
    ("v_ffbh_u32", "v_clz_i32_u32"),
    ("v_ffbl_b32", "v_ctz_i32_b32"),
    ("v_ffbh_i32", "v_cls_i32"),
    ("_tru_", "_t_"),
    ("2st64", "2_stride64"),
    ("ds_read2", "ds_load_2addr"),
    ("ds_write2", "ds_store_2addr"),
    ("ds_read", "ds_load"),
    ("ds_write", "ds_store"),
    ("ds_wrxchg", "ds_storexchg"),
    ("ds_cmpst", "ds_cmpstore"),
    ("format_d16_hi", "d16_hi_format"),
    ("format_d16", "d16_format"),
];

pub fn spelled(name: &str, generation: Generation) -> String {
    let spellings = [SINCE_RDNA2, SINCE_RDNA3].into_iter().take(generation as usize).flatten();
    spellings.fold(name.into(), |name, (old, new)| name.replace(old, new))
}
