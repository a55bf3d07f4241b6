//! A JSON file that lists modules with their specialisation constants, several variants of one included.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use ahash::AHashSet;
use serde::Deserialize;
use serde_json::Value;
use shoal_components::pipeline_state::SpecValue;

use super::InputFile;
use crate::error::{Error, IoContext, Result};

/// What one item of a manifest adds to its module.
#[derive(Debug, PartialEq)]
pub struct Variant {
    pub name: Option<String>,
    pub entry_point: Option<String>,
    pub specialization: Vec<(u32, SpecValue)>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Manifest {
    #[serde(default)]
    folder: PathBuf,
    modules: Vec<Item>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Item {
    path: PathBuf,
    variant: Option<String>,
    entry: Option<String>,
    #[serde(default)]
    spec: BTreeMap<u32, Value>,
}

/// Paths in it count from its `folder`, and that from the manifest's own.
pub fn read(path: &Path) -> Result<Vec<InputFile>> {
    let text = fs::read_to_string(path).doing("read", path)?;
    let manifest: Manifest = serde_json::from_str(text.trim_start_matches('\u{feff}'))
        .map_err(|error| Error::file(path, error))?;
    let folder = path.parent().unwrap_or(Path::new("")).join(manifest.folder);
    let mut names = AHashSet::default();
    let mut files = Vec::new();
    for (number, item) in (1..).zip(manifest.modules) {
        let fault =
            |cause: &str| Error::file(path, format!("module {number}, {}: {cause}", item.path.display()));
        if !names.insert((item.path.clone(), item.variant.clone(), item.entry.clone())) {
            return Err(fault("it is listed twice; give each a \"variant\" name of its own"));
        }
        let specialization = item.spec.into_iter().map(|(id, value)| match value {
            Value::String(text) => Ok((id, SpecValue::Text(text))),
            Value::Number(_) | Value::Bool(_) => Ok((id, SpecValue::Text(value.to_string()))),
            _ => Err(fault(&format!("constant {id} must be a number, true, false or a string"))),
        });
        let specialization = specialization.collect::<Result<_>>()?;
        let is_plain = |component: &_| matches!(component, std::path::Component::Normal(_));
        let kept_components = match item.path.is_relative() {
            true => item.path.components().rev().take_while(is_plain).count() as u32,
            false => 1,
        };
        let variant = Variant { name: item.variant, entry_point: item.entry, specialization };
        files.push(InputFile::listed(folder.join(item.path), kept_components, Some(variant)));
    }
    Ok(files)
}
