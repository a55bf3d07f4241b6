//! Front and back ends. Internal to `shoal-compiler`: nothing here is a stable API.

pub mod amd;
mod bare_backend;
mod emulation;
pub mod evergreen;
mod expand_floats;
mod fields;
mod gpu_passes;
pub mod intel;
mod interface_text;
pub mod link;
mod listing;
mod selection;
pub mod spirv;
pub mod tesla;
mod worker;

use std::fmt;
use std::hash::{Hash, Hasher};

use shoal_components::job::{Job, Options, Product};
use shoal_components::target::TargetDescription;
use shoal_components::{Failure, Stage};
use shoal_systems::pipeline::Pipeline;

pub use self::emulation::fault::{Error as EmulatorError, FaultKind};
pub use self::worker::{Emulated, Executable, Subgroups, Worker};

macro_rules! targets {
    ($($name:ident: $backend:expr,)*) => {
        impl Target {
            $(pub const $name: Self = Self(&$backend);)*
            pub const ALL: &[Self] = &[$(Self::$name),*];
        }
    };
}

// The one list. The commands, the library, the properties and the fuzz targets take theirs from it.
targets! {
    SPIRV: spirv::backend::WRITER,
    GFX900: amd::chips::GFX900,
    GFX1030: amd::chips::GFX1030,
    GFX1033: amd::chips::GFX1033,
    GFX1100: amd::chips::GFX1100,
    GEN9: intel::backend::GEN9,
    EVERGREEN: evergreen::backend::CYPRESS,
    TESLA: tesla::backend::GT215,
}

/// All that the rest of Shoal knows of a target. A family of chips has one type, and a chip is a value of it.
pub trait Backend: Sync {
    fn profile(&self) -> Profile;

    fn description(&self, options: &Options) -> TargetDescription;

    fn pipeline(&self, options: &Options) -> Pipeline;

    /// Whether files that hold no shader's source hold code for this chip, if perhaps damaged.
    fn recognises(&self, object: &Product) -> bool;

    /// Reads an object as `compile` writes it. Where it holds several shaders, `job` says which to run.
    fn load(&self, object: &Product, job: &Job) -> Result<Executable, Failure>;

    /// As `--target` takes it.
    fn name(&self) -> &'static str {
        self.description(&Options::default()).name
    }

    /// Empty means all.
    fn stages(&self) -> &'static [Stage] {
        self.description(&Options::default()).stages
    }

    fn is_machine(&self) -> bool {
        !self.profile().wave_sizes.is_empty()
    }
}

/// What users see of a target, beside its name and stages.
#[derive(Clone, Copy)]
pub struct Profile {
    /// What runs the output, in words.
    pub chip: &'static str,
    /// How many lanes a wave may have. There are none where a driver decides that.
    pub wave_sizes: &'static [u32],
    /// It obeys a pipeline's link and attachments.
    pub links_stages: bool,
    pub has_loadable_objects: bool,
    /// Of the file that takes [`Product::bytes`].
    pub extension: &'static str,
    /// Of the file beside it that takes [`Product::interface`], if the object cannot hold that.
    pub interface_extension: Option<&'static str>,
}

/// A [`Backend`] that can be copied, compared and hashed, by its name.
#[derive(Clone, Copy)]
pub struct Target(&'static dyn Backend);

impl Target {
    /// One entry point, read and left as it is, for the interpreter. It writes nothing, so it is not listed.
    pub const IR: Self = Self(&spirv::backend::READER);
    pub const DEFAULT: Self = Self::GFX900;

    pub fn all() -> impl Iterator<Item = Self> + Clone {
        Self::ALL.iter().copied()
    }

    pub fn machines() -> impl Iterator<Item = Self> + Clone {
        Self::all().filter(|target| target.is_machine())
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::all().chain([Self::IR]).find(|target| target.name() == name)
    }
}

impl std::ops::Deref for Target {
    type Target = dyn Backend;

    fn deref(&self) -> &Self::Target {
        self.0
    }
}

impl PartialEq for Target {
    fn eq(&self, other: &Self) -> bool {
        self.name() == other.name()
    }
}

impl Eq for Target {}

impl Hash for Target {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name().hash(state);
    }
}

impl fmt::Debug for Target {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}
