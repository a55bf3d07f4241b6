//! Shoal compiles SPIR-V shaders to optimised SPIR-V or to GPU machine code.
//!
//! Make a [`Compiler`] from [`Options`], and give it one [`Shader`] or a stream of them:
//!
//! ```
//! use shoal::{Compiler, Options, Shader, Target};
//!
//! let spirv = std::fs::read("examples/shaders/blur.comp.spv")?;
//!
//! let optimiser = Compiler::new(Options::new(Target::Spirv).strip(true));
//! let module = optimiser.compile(&Shader::new(&spirv))?;
//! assert!(module.bytes().len() < spirv.len());
//!
//! let compiler = Compiler::new(Options::new(Target::Gfx900));
//! let variants = (1..=4).map(|radius| Shader::new(&spirv).constant(0, radius));
//! for object in compiler.compile_all(variants) {
//!     assert!(object?.bytes().starts_with(b"\x7fELF"));
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The default feature `cli` builds the `shoal` program. Switch it off to depend on the compiler alone.

#![warn(missing_docs)]
#![cfg_attr(not(feature = "cli"), allow(dead_code))]

mod api;
mod limits;

pub use api::{Compiler, Error, ErrorKind, Options, Output, Shader, Target};

// These two are public only for the binary and the fuzz targets, and may change in any release.
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod archive;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;

#[cfg(feature = "cli")]
mod bench;
#[cfg(feature = "cli")]
mod check;
#[cfg(feature = "cli")]
mod engine;
#[cfg(feature = "cli")]
mod error;
#[cfg(feature = "cli")]
mod input;
#[cfg(feature = "cli")]
mod inspect;
#[cfg(feature = "cli")]
mod output;
#[cfg(feature = "cli")]
mod page;
#[cfg(feature = "cli")]
mod paths;
#[cfg(feature = "cli")]
mod report;
#[cfg(feature = "cli")]
mod store;
