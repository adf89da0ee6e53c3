//! Embeds the bundled targets and the version, and exports what models call.

use std::error::Error;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

fn sorted_entries(folder: &Path) -> Result<Vec<PathBuf>, Box<dyn Error>> {
    let mut entries = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>()?;
    entries.sort();
    Ok(entries)
}

fn main() -> Result<(), Box<dyn Error>> {
    let root = PathBuf::from(env::var("CARGO_MANIFEST_DIR")?);
    let mut table = String::from("&[");
    for target in sorted_entries(&root.join("targets"))? {
        write!(table, "({:?}, &[", target.file_name().unwrap_or_default())?;
        for file in sorted_entries(&target)? {
            write!(table, "({:?}, include_str!({file:?})),", file.file_name().unwrap_or_default())?;
        }
        table += "]),";
    }
    fs::write(PathBuf::from(env::var("OUT_DIR")?).join("targets.rs"), table + "]")?;
    println!("cargo::rerun-if-changed=targets");

    // A model with edge coverage calls these in libafl_targets.
    for callback in ["__sanitizer_cov_trace_pc_guard", "__sanitizer_cov_trace_pc_guard_init"] {
        println!("cargo::rustc-link-arg-bins=-Wl,--undefined={callback},--export-dynamic-symbol={callback}");
    }

    let mut version = env::var("CARGO_PKG_VERSION")?;
    if root.join(".git/logs/HEAD").exists() {
        println!("cargo::rerun-if-changed=.git/logs/HEAD");
        let commit = Command::new("git").args(["rev-parse", "--short", "HEAD"]).output();
        if let Some(commit) = commit.ok().filter(|output| output.status.success()) {
            write!(version, " ({})", String::from_utf8(commit.stdout)?.trim())?;
        }
    }
    println!("cargo::rustc-env=HIFUZZ_VERSION={version}");
    Ok(())
}
