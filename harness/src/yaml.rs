use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::de::DeserializeOwned;

/// Rocket's manifest has 7 KB.
const MAX_BYTES: u64 = 4 << 20;

/// Reads a manifest or configuration. An error names the file and the line.
pub fn read_yaml<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let read = || {
        let mut bytes = Vec::new();
        File::open(path)?.take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
        ensure!(bytes.len() as u64 <= MAX_BYTES, "it is over {} MiB", MAX_BYTES >> 20);
        Ok(serde_saphyr::from_reader(bytes.as_slice())?)
    };
    read().with_context(|| format!("cannot read {}", path.display()))
}
