//! The kernel descriptor and the metadata of an HSA code object, as LLVM's AMDGPUUsage lays them out.

use rmp::encode::{ByteBuf, write_array_len, write_map_len, write_str, write_uint};

use super::{DESCRIPTOR_SYMBOL, SYMBOL};
use crate::amd::abi::{Interface, root, sgpr};
use crate::amd::chips::Chip;

/// Where the descriptor holds the distance from itself to the code.
pub const ENTRY_OFFSET_FIELD: u64 = 16;

pub fn kernel_descriptor(interface: &Interface) -> [u8; 64] {
    const DX10_CLAMP: u32 = 1 << 21;
    const SCRATCH_WAVE_OFFSET: u32 = 1;
    const WORKGROUP_IDS_AND_INFO: u32 = 0xf << 7;
    const THREE_LOCAL_IDS: u32 = 2 << 11;
    const SCRATCH_DESCRIPTOR_AND_KERNEL_ARGUMENTS: u32 = 0b1001;
    let vector_blocks = interface.vgprs.div_ceil(4) - 1;
    let scalar_blocks = 2 * ((interface.sgprs + 2).div_ceil(16) - 1);
    let mut words = [0; 16];
    words[..3].copy_from_slice(&[interface.lds_bytes, interface.scratch_bytes, root::BYTES]);
    words[12] = vector_blocks | scalar_blocks << 6 | u32::from(interface.float_mode) << 12 | DX10_CLAMP;
    words[13] = SCRATCH_WAVE_OFFSET
        | u32::from(sgpr::COMPUTE_WORKGROUP_ID) << 1
        | WORKGROUP_IDS_AND_INFO
        | THREE_LOCAL_IDS;
    words[14] = SCRATCH_DESCRIPTOR_AND_KERNEL_ARGUMENTS;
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
        (".wavefront_size", Number(64)),
    ];
    let mut out = ByteBuf::with_capacity(512);
    Map(&[
        ("amdhsa.kernels", List(&[Map(&kernel)])),
        ("amdhsa.target", Text(&format!("amdgcn-amd-amdhsa--{}:xnack-", chip.name))),
        ("amdhsa.version", List(&[Number(1), Number(2)])),
    ])
    .pack(&mut out);
    out.into_vec()
}
