//! AMD's chips as targets.

use object::LittleEndian;
use object::elf::{EM_AMDGPU, FileHeader64};
use object::read::elf::FileHeader;
use shoal_components::Failure;
use shoal_components::job::{Job, Options, Product};
use shoal_components::target::TargetDescription;
use shoal_systems::pipeline::Pipeline;
use shoal_systems::reference::environment::{Effects, Launch};

use super::abi::Program;
use super::chips::Chip;
use super::emulator::{self, CodeObject, UndefinedExports};
use crate::link::Linked;
use crate::{Backend, Emulated, EmulatorError, Executable, Profile, Subgroups};

impl Backend for Chip {
    fn profile(&self) -> Profile {
        Profile {
            chip: self.product,
            wave_sizes: self.wave_sizes,
            links_stages: true,
            has_loadable_objects: true,
            extension: "o",
            interface_extension: None,
        }
    }

    fn description(&self, options: &Options) -> TargetDescription {
        super::description(self, options)
    }

    fn pipeline(&self, options: &Options) -> Pipeline {
        super::pipeline(self, options)
    }

    fn recognises(&self, object: &Product) -> bool {
        FileHeader64::<LittleEndian>::parse(&object.bytes[..]).is_ok_and(|header| {
            header.e_machine(LittleEndian) == EM_AMDGPU
                && header.e_flags(LittleEndian) & 0xff == self.elf_machine
        })
    }

    fn load(&self, object: &Product, job: &Job) -> Result<Executable, Failure> {
        let code = match super::object::read(&object.bytes)? {
            Some(program) => Code::Own(program),
            None => {
                let kernel = CodeObject::parse(&object.bytes, job.entry.as_ref().map(|entry| &*entry.name));
                Code::Foreign(kernel.map_err(|error| Failure::invalid(error.to_string()))?)
            }
        };
        Ok(Executable::Machine(match job.state.link.clone() {
            Some(link) => Box::new(Linked { code, link }),
            None => Box::new(code),
        }))
    }
}

enum Code {
    Own(Program),
    /// A kernel from another compiler.
    Foreign(CodeObject),
}

impl Emulated for Code {
    fn run(&self, launch: &Launch) -> Result<Effects, EmulatorError> {
        match self {
            Code::Own(program) => emulator::run(program, launch, UndefinedExports::Omit),
            Code::Foreign(kernel) => kernel.run(launch),
        }
    }

    fn subgroups(&self) -> Subgroups {
        let size = match self {
            Code::Own(program) => program.interface.wave_size,
            Code::Foreign(kernel) => kernel.wave_size(),
        };
        Subgroups { size: Some(size as usize), strict_barriers: false }
    }
}
