//! The text of source files that a module names but does not hold.
//!
//! A module can name any file, and the text goes into output that people pass on. So only what lies in a folder that
//! the user gave is read, or else a file with a shader's extension below the current folder or the module's.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::output::console;
use crate::paths::has_extension;

const MOST_BYTES: u64 = 4 << 20;
/// A module may name one file in many ways.
const MOST_BYTES_IN_ALL: u64 = 4 * MOST_BYTES;
const SHADER_EXTENSIONS: &str = "glsl glsli glslh hlsl hlsli fx fxh slang wgsl shader usf ush vert frag comp geom \
    tesc tese mesh task rgen rint rahit rchit rmiss rcall vs fs vsh fsh";

/// What becomes of a file that is newer than its module, and so may not be what that was made from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Newer {
    Warn,
    Refuse,
}

pub struct Finder<'a> {
    /// Each without links.
    given: &'a [PathBuf],
    nearby: Vec<PathBuf>,
    module_time: Option<SystemTime>,
    newer: Newer,
    bytes_left: u64,
    pub files_read: Vec<PathBuf>,
}

impl<'a> Finder<'a> {
    pub fn new(given: &'a [PathBuf], module: &Path, newer: Newer) -> Self {
        let metadata = module.metadata().ok().filter(|metadata| metadata.is_file());
        let beside = metadata.as_ref().and_then(|_| Some(module.canonicalize().ok()?.parent()?.to_owned()));
        let nearby = Path::new(".").canonicalize().into_iter().chain(beside).collect();
        let module_time = metadata.and_then(|metadata| metadata.modified().ok());
        Self { given, nearby, module_time, newer, bytes_left: MOST_BYTES_IN_ALL, files_read: Vec::new() }
    }

    pub fn find(&mut self, name: &str) -> Option<String> {
        let text = self.locate(name).ok_or(
            "it is not in the module, nor a shader's file below the current folder or the module's; --source-dir names a folder to read from",
        );
        text.and_then(|path| self.read(name, &path))
            .inspect_err(|cause| console::note(format_args!("the text of {name} is left out: {cause}")))
            .ok()
    }

    /// It tries the name in each folder, and then ever shorter ends of it, since the module may be from another host.
    fn locate(&self, name: &str) -> Option<PathBuf> {
        let name = name.replace('\\', "/");
        // On Windows, even looking at such a name would reach another host.
        let name = if name.starts_with("//") { name.trim_start_matches('/') } else { &name };
        let ends = name.match_indices('/').map(|(slash, _)| name[slash..].trim_start_matches('/'));
        let paths = [name].into_iter().chain(ends);
        let paths =
            paths.flat_map(|end| self.given.iter().chain(&self.nearby).map(move |folder| folder.join(end)));
        paths.filter_map(|path| path.canonicalize().ok()).find(|path| self.admits(path))
    }

    fn admits(&self, path: &Path) -> bool {
        let is_below = |folders: &[PathBuf]| folders.iter().any(|folder| path.starts_with(folder));
        let is_shader =
            || SHADER_EXTENSIONS.split_whitespace().any(|extension| has_extension(path, extension));
        (is_below(self.given) || is_below(&self.nearby) && is_shader()) && path.is_file()
    }

    fn read(&mut self, name: &str, path: &Path) -> Result<String, &'static str> {
        let (mut bytes, most) = (Vec::new(), MOST_BYTES.min(self.bytes_left));
        File::open(path)
            .and_then(|file| file.take(most + 1).read_to_end(&mut bytes))
            .or(Err("it cannot be read"))?;
        self.files_read.push(path.to_owned());
        self.bytes_left = self.bytes_left.saturating_sub(bytes.len() as u64);
        if bytes.len() as u64 > most {
            return Err("it is too large");
        }
        let time = path.metadata().and_then(|metadata| metadata.modified()).ok();
        if time.zip(self.module_time).is_some_and(|(source, module)| source > module) {
            if self.newer == Newer::Refuse {
                return Err("it is newer than the old module");
            }
            console::warning(format_args!("{name} is newer than the module, so its lines may have moved"));
        }
        Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
    }
}
