//! A statistics file in memory.

use std::io::Read;
use std::path::Path;

use shoal_components::timing::Limit;

use crate::error::{Error, IoContext, Result};
use crate::output::is_standard_stream;
use crate::output::statistics::Status;

pub struct Shader {
    /// With `/` between folders.
    pub name: String,
    pub stage: String,
    pub status: Status,
    pub message: String,
    pub limited_by: Option<Limit>,
}

impl Shader {
    pub fn is_ok(&self) -> bool {
        self.status == Status::Ok
    }

    /// The name without its entry point or pipeline.
    pub fn path(&self) -> &str {
        let file = self.name.rfind('/').map_or(0, |slash| slash + 1);
        self.name[file..].rfind('#').map_or(&self.name, |mark| &self.name[..file + mark])
    }

    /// The message without the place that it may end with, in brackets.
    pub fn cause(&self) -> &str {
        let mut depth = 0;
        for (position, character) in self.message.char_indices().rev() {
            depth += i32::from(character == ')') - i32::from(character == '(');
            if depth == 0 {
                return self.message[..position]
                    .strip_suffix(' ')
                    .filter(|_| character == '(')
                    .unwrap_or(&self.message);
            }
        }
        &self.message
    }
}

pub struct Column {
    pub key: String,
    /// By row. A shader that is not `ok` has none.
    pub values: Vec<Option<f64>>,
}

pub struct Table {
    /// As the user named it.
    pub file: String,
    /// Empty if the file does not say.
    pub target: String,
    pub shaders: Vec<Shader>,
    pub columns: Vec<Column>,
    /// Without a status column, a shader that fails has no row.
    pub lists_failures: bool,
    /// The length of the folders that start every name.
    pub root_length: usize,
    pub warnings: Vec<String>,
}

impl Table {
    pub fn read(path: &Path) -> Result<Self> {
        let mut bytes = Vec::new();
        let read = match is_standard_stream(path) {
            true => std::io::stdin().read_to_end(&mut bytes).map(drop),
            false => std::fs::read(path).map(|content| bytes = content),
        };
        read.doing("read", path)?;
        super::reader::parse(path.display().to_string(), &bytes).map_err(|cause| Error::file(path, cause))
    }

    pub fn column(&self, key: &str) -> Option<&Column> {
        self.columns.iter().find(|column| column.key == key)
    }

    pub fn short_name(&self, row: usize) -> &str {
        &self.shaders[row].name[self.root_length..]
    }

    pub fn root(&self) -> &str {
        self.shaders.first().map_or("", |shader| &shader.name[..self.root_length])
    }
}

/// The lengths of the starts that all names share and that end with one of `separators`, longest first.
pub fn shared_starts(shaders: &[Shader], separators: &[u8]) -> Vec<usize> {
    let first = shaders.first().map_or(&[][..], |shader| shader.name.as_bytes());
    let shared = |shader: &Shader| {
        first.iter().zip(shader.name.bytes()).take_while(|(left, right)| *left == right).count()
    };
    let length = shaders.iter().map(shared).min().unwrap_or(0);
    (0..=length)
        .rev()
        .filter(|&end| end == 0 || end < first.len() && separators.contains(&first[end - 1]))
        .collect()
}
