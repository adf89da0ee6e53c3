//! The file in which users keep the findings that they have seen and judged.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

const VERSION: u32 = 1;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KnownFindings {
    version: u32,
    #[serde(default)]
    findings: Option<Vec<Judgement>>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Judgement {
    #[serde(skip_serializing)]
    id: String,
    /// Without one, it holds for every target.
    #[serde(skip_serializing)]
    target: Option<String>,
    pub status: Status,
    pub reason: String,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// It awaits a fix.
    #[serde(alias = "Known", alias = "KNOWN")]
    Known,
    /// It will stay.
    #[serde(alias = "Accepted", alias = "ACCEPTED")]
    Accepted,
}

impl Status {
    pub fn name(self) -> &'static str {
        ["known", "accepted"][self as usize]
    }
}

impl std::fmt::Display for Judgement {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{}: {}", self.status.name(), self.reason.trim())
    }
}

impl KnownFindings {
    /// Read from the working folder when no other is named.
    pub const DEFAULT_FILE: &str = "known-findings.yaml";

    pub fn read(path: &Path) -> Result<Self> {
        let known: Self = harness::read_yaml(path)?;
        known.validate().with_context(|| format!("{} is not a valid list of findings", path.display()))?;
        Ok(known)
    }

    fn validate(&self) -> Result<()> {
        ensure!(self.version == VERSION, "it has version {}, and this HiFuzz reads {VERSION}", self.version);
        for Judgement { id, reason, .. } in self.findings.iter().flatten() {
            ensure!(!reason.trim().is_empty(), "{id} needs a reason");
        }
        Ok(())
    }

    pub fn of(&self, id: &str, target: &str) -> Option<&Judgement> {
        self.findings.iter().flatten().find(|judgement| {
            judgement.id.trim().eq_ignore_ascii_case(id)
                && judgement.target.as_ref().is_none_or(|own| own.eq_ignore_ascii_case(target))
        })
    }
}
