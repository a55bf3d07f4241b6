//! From the paths on a command line to jobs: files are found, split into units, and read on the workers.

pub mod content;
mod discover;
pub mod manifest;
mod output_names;
mod overrides;
mod plan;
mod task;

pub use content::Problem;
pub use discover::{FileKind, InputFile, Inputs, list_files};
pub use output_names::{Naming, OutputNames};
pub use overrides::Overrides;
pub use plan::{Part, Plan, Shard, Unit};
pub use task::{Label, Selection, Task, TaskReader};
