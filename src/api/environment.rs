//! What `--target-env` names.

use shoal_components::Failure;

use super::flags::find_word;

/// The environments that take up to SPIR-V 1.0, up to 1.1, and so on.
const NAMES: [&str; 7] = [
    "spv1.0 vulkan1.0 opengl4.0 opengl4.1 opengl4.2 opengl4.3 opengl4.5 opencl1.2 opencl1.2embedded opencl2.0
     opencl2.0embedded opencl2.1 opencl2.1embedded",
    "spv1.1",
    "spv1.2 opencl2.2 opencl2.2embedded",
    "spv1.3 vulkan1.1",
    "spv1.4 vulkan1.1spv1.4",
    "spv1.5 vulkan1.2",
    "spv1.6 vulkan1.3 vulkan1.4",
];

#[derive(Clone, Copy, Debug)]
pub struct Environment {
    name: &'static str,
    newest_minor_version: u8,
}

impl Environment {
    pub fn named(wanted: &str) -> Option<Self> {
        (0..).zip(NAMES).find_map(|(newest_minor_version, names)| {
            let name = find_word(names, wanted)?;
            Some(Self { name, newest_minor_version })
        })
    }

    pub fn has_vulkan_memory_model(self) -> bool {
        self.newest_minor_version >= 3
    }

    pub fn admit(self, module: &[u32]) -> Result<(), Failure> {
        match module.get(1).map(|version| version.to_be_bytes()) {
            Some([0, 1, minor, 0]) if minor > self.newest_minor_version => Err(Failure::invalid(format!(
                "SPIR-V 1.{minor} is too new for the target environment {}",
                self.name
            ))),
            _ => Ok(()),
        }
    }
}
