//! A campaign's folder, and what a later run takes up from it.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use corpus::{Format, write_atomically};
use harness::Core;
use serde::{Deserialize, Serialize};

use crate::coverage::Coverage;
use crate::summary::{Counts, Summary};

const FORMAT: Format = Format { magic: b"HiFuzzCP", version: 2 };

/// The totals of every run so far: the file `checkpoint`.
#[derive(Deserialize, Serialize)]
pub struct Checkpoint {
    target: String,
    /// Points mean nothing on another model.
    model: String,
    pub wall_seconds: f64,
    pub counts: Counts,
    pub coverage: Coverage,
}

pub struct Folder {
    path: PathBuf,
    _lock: File,
}

impl Folder {
    /// Makes the folder if need be, and keeps other campaigns out of it.
    pub fn lock(path: &Path) -> Result<Self> {
        let create = || {
            fs::create_dir_all(path)?;
            File::create(path.join(".lock"))
        };
        let lock = create().with_context(|| format!("cannot write to {}", path.display()))?;
        let is_taken = matches!(lock.try_lock(), Err(fs::TryLockError::WouldBlock));
        ensure!(!is_taken, "another campaign is using {}; give another --out", path.display());
        Ok(Self { path: path.to_owned(), _lock: lock })
    }

    pub fn corpus(&self) -> PathBuf {
        self.path.join("corpus")
    }

    pub fn crashes(&self) -> PathBuf {
        self.path.join("crashes")
    }

    pub fn checkpoint(&self, core: &Core) -> Result<Checkpoint> {
        let fresh = Checkpoint {
            target: core.name.clone(),
            model: core.model.id.clone(),
            wall_seconds: 0.0,
            counts: Counts::default(),
            coverage: Coverage::new(&core.model.modules),
        };
        let (folder, path) = (self.path.display(), self.path.join("checkpoint"));
        let saved = match fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                ensure!(
                    !self.path.join("summary.json").exists(),
                    "{folder} has a summary.json but no checkpoint; give another --out"
                );
                return Ok(fresh);
            }
            read => read.map_err(Into::into).and_then(|bytes| FORMAT.decode::<Checkpoint>(&bytes)),
        };
        let saved = saved.with_context(|| format!("cannot read {}", path.display()))?;
        ensure!(saved.target == fresh.target, "{folder} holds a campaign on {}; give another --out", saved.target);
        if saved.model != fresh.model {
            eprintln!("The model has changed since the last run in {folder}, so coverage starts again from zero.");
            return Ok(Checkpoint { model: fresh.model, coverage: fresh.coverage, ..saved });
        }
        eprintln!("Going on from the {} programs in {folder}.", saved.counts.programs);
        Ok(saved)
    }

    pub fn save(&self, checkpoint: &Checkpoint, summary: &Summary) -> Result<()> {
        write_atomically(&self.path.join("checkpoint"), &FORMAT.encode(checkpoint)?)?;
        write_atomically(&self.path.join("summary.json"), &serde_json::to_vec_pretty(summary)?)
    }
}
