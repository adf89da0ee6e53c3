//! Versioned, checksummed postcard files that are never seen half-written.

use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;

const CHECKSUM_BYTES: usize = 8;

/// A file is the magic, one byte of version, the value in postcard, and the first bytes of the
/// SHA-256 of all that.
pub struct Format {
    pub magic: &'static [u8; 8],
    pub version: u8,
}

impl Format {
    pub fn encode(&self, value: &impl Serialize) -> Result<Vec<u8>> {
        let mut bytes = postcard::to_extend(value, [self.magic.as_slice(), &[self.version]].concat())?;
        bytes.extend_from_slice(&checksum(&bytes));
        Ok(bytes)
    }

    pub fn decode<T: DeserializeOwned>(&self, bytes: &[u8]) -> Result<T> {
        const DAMAGED: &str = "it is cut off or damaged";
        let (content, stored) = bytes.split_last_chunk().context(DAMAGED)?;
        let (&version, payload) = content.strip_prefix(self.magic).and_then(<[u8]>::split_first).context(DAMAGED)?;
        ensure!(
            version == self.version,
            "it has format version {version}, and this HiFuzz reads {}{}",
            self.version,
            if version > self.version { "; upgrade HiFuzz" } else { "" }
        );
        ensure!(checksum(content) == *stored, DAMAGED);
        postcard::from_bytes(payload).context(DAMAGED)
    }
}

pub(crate) fn checksum(bytes: &[u8]) -> [u8; CHECKSUM_BYTES] {
    let digest = Sha256::digest(bytes);
    std::array::from_fn(|index| digest[index])
}

/// A file beside `path`, to be filled and then persisted as `path` in one step.
pub fn stage(path: &Path) -> Result<NamedTempFile> {
    let mut builder = tempfile::Builder::new();
    // Like any other new file, less the umask.
    builder.permissions(fs::Permissions::from_mode(0o666));
    builder
        .tempfile_in(path.parent().unwrap_or(Path::new(".")))
        .with_context(|| format!("cannot write {}", path.display()))
}

/// Replaces the file in one step.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    let mut file = stage(path)?;
    let written = file.write_all(bytes).and_then(|()| Ok(file.persist(path)?));
    written.map(drop).with_context(|| format!("cannot write {}", path.display()))
}
