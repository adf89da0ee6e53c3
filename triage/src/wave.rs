//! `wave.fst`, which needs a model of its own.

use std::path::Path;

use anyhow::{Context, Result};
use corpus::{ElfOptions, TestCase};
use harness::Harness;

use crate::Finding;

pub const WAVE: &str = "wave.fst";

/// Cycles before and after the fault. The first hold a division or a few cache misses.
const BEFORE: u64 = 400;
const AFTER: u64 = 100;

/// Adds the waveform to a finding's folder. The harness must be on `Core::with_waves`.
pub fn add_wave(harness: &mut Harness, folder: &Path) -> Result<()> {
    let cycle = Finding::read(folder)?.fault_cycle;
    let image = TestCase::read(&folder.join("reduced"), ElfOptions::default())?.image(&harness.core().profile)?;
    let path = folder.join(WAVE);
    let staged = corpus::stage(&path)?;
    harness.record(&image, Some(cycle.saturating_sub(BEFORE)..=cycle + AFTER), staged.path())?;
    staged.persist(&path).map(drop).with_context(|| format!("cannot write {}", path.display()))
}
