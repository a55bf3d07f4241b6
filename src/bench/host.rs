//! What a measurement was made on, as far as the system tells.

use std::env::consts::{ARCH, OS};
use std::fs::read_to_string;

use serde::Serialize;

use crate::engine::threads::Threads;

#[derive(Serialize)]
pub struct Host {
    pub cpu: String,
    /// The threads that this process may run at once.
    pub cores: usize,
    pub system: String,
}

impl Host {
    pub fn this() -> Self {
        let cpu = ["model name", "Model", "CPU part"]
            .into_iter()
            .find_map(|key| field("/proc/cpuinfo", key, ':'))
            .or_else(|| std::env::var("PROCESSOR_IDENTIFIER").ok());
        let kernel = read_to_string("/proc/sys/kernel/osrelease").unwrap_or_default();
        let release = field("/etc/os-release", "PRETTY_NAME", '=');
        let parts = [release, Some(format!("{OS} {kernel}").trim().into()), Some(ARCH.into())];
        Self {
            cpu: cpu.unwrap_or_else(|| "an unknown CPU".into()),
            cores: Threads::new(None).count(),
            system: parts.into_iter().flatten().collect::<Vec<_>>().join(", "),
        }
    }
}

fn field(path: &str, key: &str, separator: char) -> Option<String> {
    let text = read_to_string(path).ok()?;
    let mut fields = text.lines().filter_map(|line| line.split_once(separator));
    fields.find(|field| field.0.trim() == key).map(|field| field.1.trim().trim_matches('"').into())
}
