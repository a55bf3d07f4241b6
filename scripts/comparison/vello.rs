//! Writes Vello's kernels as SPIR-V into the folder that it is given. `corpus.py` builds it.

use naga::back::spv;

fn main() {
    let out = std::path::PathBuf::from(std::env::args().nth(1).unwrap());
    let options = spv::Options {
        lang_version: (1, 3),
        // naga's default clears shared arrays in one store, which costs a driver up to 30 s a kernel.
        zero_initialize_workgroup_memory: spv::ZeroInitializeWorkgroupMemoryMode::None,
        ..Default::default()
    };
    for (name, shader) in vello_shaders::compile::ShaderInfo::from_default().unwrap() {
        let words = spv::write_vec(&shader.module, &shader.module_info, &options, None).unwrap();
        let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
        std::fs::write(out.join(format!("{name}.comp.spv")), bytes).unwrap();
    }
}
