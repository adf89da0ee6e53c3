//! The options with which a nightly job judges findings.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;
use triage::KnownFindings;

#[derive(Args)]
pub struct Known {
    /// The findings that you have marked as known or accepted [default: known-findings.yaml, if there is one]
    #[arg(long, value_name = "FILE.yaml")]
    known: Option<PathBuf>,
}

#[derive(Args)]
pub struct Judging {
    #[command(flatten)]
    known: Known,
    /// Exit with 1 if, and only if, a finding reproduces that is neither known nor accepted
    #[arg(long)]
    pub fail_on_new: bool,
    /// Write each finding's state as JUnit XML
    #[arg(long, value_name = "FILE.xml")]
    pub junit: Option<PathBuf>,
}

impl Known {
    pub fn read(&self) -> Result<KnownFindings> {
        let default = Some(Path::new(KnownFindings::DEFAULT_FILE)).filter(|path| path.exists());
        Ok(self.known.as_deref().or(default).map(KnownFindings::read).transpose()?.unwrap_or_default())
    }
}

impl Judging {
    /// Also makes sure that the JUnit file can be written, which should not show only after a night's run.
    pub fn read(&self) -> Result<KnownFindings> {
        self.junit.as_deref().map(corpus::stage).transpose()?;
        self.known.read()
    }
}
