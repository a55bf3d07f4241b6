//! The kernel descriptor and the metadata of an HSA code object, as LLVM's AMDGPUUsage lays them out.

use rmp::encode::{ByteBuf, write_array_len, write_map_len, write_str, write_uint};

use super::{DESCRIPTOR_SYMBOL, SYMBOL};
use crate::amd::abi::{Arguments, Generation, Interface, root};
use crate::amd::chips::Chip;

/// Where the descriptor holds the distance from itself to the code.
pub const ENTRY_OFFSET_FIELD: u64 = 16;

pub fn kernel_descriptor(interface: &Interface) -> [u8; 64] {
    const DX10_CLAMP: u32 = 1 << 21;
    const WHOLE_PROCESSOR_AND_ORDERED_MEMORY: u32 = 3 << 29;
    const WORKGROUP_IDS_AND_INFO: u32 = 0xf << 7;
    const THREE_LOCAL_IDS: u32 = 2 << 11;
    const KERNEL_ARGUMENTS: u32 = 1 << 3;
    const WAVES_OF_32: u32 = 1 << 10;
    let arguments = Arguments::of(interface.generation, interface.stage);
    let vector_blocks = interface.vgprs.div_ceil(256 / interface.wave_size) - 1;
    let mut words = [0; 16];
    words[..3].copy_from_slice(&[interface.lds_bytes, interface.scratch_bytes, root::BYTES]);
    words[11] = interface.shared_vgprs / 8;
    words[12] = vector_blocks
        | u32::from(interface.float_mode) << 12
        | DX10_CLAMP
        | match interface.generation {
            Generation::Vega => (2 * ((interface.sgprs + 2).div_ceil(16) - 1)) << 6,
            _ => WHOLE_PROCESSOR_AND_ORDERED_MEMORY,
        };
    let has_ring = interface.generation < Generation::Rdna3;
    words[13] = u32::from(has_ring || interface.scratch_bytes > 0)
        | u32::from(arguments.workgroup) << 1
        | WORKGROUP_IDS_AND_INFO
        | THREE_LOCAL_IDS;
    words[14] =
        u32::from(has_ring) | KERNEL_ARGUMENTS | if interface.wave_size == 32 { WAVES_OF_32 } else { 0 };
    std::array::from_fn(|byte| words[byte / 4].to_le_bytes()[byte % 4])
}

enum Item<'i> {
    Number(u32),
    Text(&'i str),
    List(&'i [Item<'i>]),
    Map(&'i [(&'i str, Item<'i>)]),
}

impl Item<'_> {
    // Writing to memory cannot fail.
    fn pack(&self, out: &mut ByteBuf) {
        match *self {
            Item::Number(number) => _ = write_uint(out, number.into()),
            Item::Text(text) => _ = write_str(out, text),
            Item::List(items) => {
                _ = write_array_len(out, items.len() as u32);
                items.iter().for_each(|item| item.pack(out));
            }
            Item::Map(entries) => {
                _ = write_map_len(out, entries.len() as u32);
                for (key, item) in entries {
                    Item::Text(key).pack(out);
                    item.pack(out);
                }
            }
        }
    }
}

pub fn metadata(chip: &Chip, interface: &Interface) -> Vec<u8> {
    use Item::*;
    let root_table = [
        (".name", Text("root")),
        (".offset", Number(0)),
        (".size", Number(root::BYTES)),
        (".value_kind", Text("by_value")),
    ];
    let kernel = [
        (".args", List(&[Map(&root_table)])),
        (".group_segment_fixed_size", Number(interface.lds_bytes)),
        (".kernarg_segment_align", Number(16)),
        (".kernarg_segment_size", Number(root::BYTES)),
        (".max_flat_workgroup_size", Number(interface.workgroup_size.iter().product())),
        (".name", Text(SYMBOL)),
        (".private_segment_fixed_size", Number(interface.scratch_bytes)),
        (".reqd_workgroup_size", List(&interface.workgroup_size.map(Number))),
        (".sgpr_count", Number(interface.sgprs + 2)),
        (".symbol", Text(DESCRIPTOR_SYMBOL)),
        (".vgpr_count", Number(interface.vgprs)),
        (".wavefront_size", Number(interface.wave_size)),
    ];
    let mut out = ByteBuf::with_capacity(512);
    Map(&[
        ("amdhsa.kernels", List(&[Map(&kernel)])),
        (
            "amdhsa.target",
            Text(&format!("amdgcn-amd-amdhsa--{}{}", chip.name, if chip.has_xnack { ":xnack-" } else { "" })),
        ),
        ("amdhsa.version", List(&[Number(1), Number(2)])),
    ])
    .pack(&mut out);
    out.into_vec()
}
