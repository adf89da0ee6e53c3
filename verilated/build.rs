//! Hashes this crate's sources, so that a cached model is rebuilt when the code that made it changes.

use std::path::Path;
use std::{fs, io};

use sha2::{Digest, Sha256};

fn hash(path: &Path, hasher: &mut Sha256) -> io::Result<()> {
    if path.is_file() {
        hasher.update(fs::read(path)?);
        return Ok(());
    }
    let mut entries = fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    entries.sort();
    entries.iter().try_for_each(|entry| hash(entry, hasher))
}

fn main() -> io::Result<()> {
    let mut hasher = Sha256::new();
    hash(Path::new("src"), &mut hasher)?;
    println!("cargo::rerun-if-changed=src");
    println!("cargo::rustc-env=SOURCE_HASH={}", hex::encode(hasher.finalize()));
    Ok(())
}
