//! Runs a stored finding on today's model.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use corpus::{ElfOptions, TestCase};
use harness::{End, Harness};
use serde::Serialize;

use crate::{Explanation, Finding, Judgement, JunitCase, JunitVerdict, KnownFindings, Symptom};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Remains,
    /// It is gone, but its program shows a mismatch that it did not show before.
    Changed,
    Fixed,
    /// Its program ends before the instruction at fault, or it is an assertion and those are off.
    Incomplete,
}

impl State {
    pub fn name(self) -> &'static str {
        ["remains", "changed", "fixed", "incomplete"][self as usize]
    }
}

#[derive(Serialize)]
pub struct Rechecked {
    pub id: String,
    pub title: String,
    pub folder: PathBuf,
    pub state: State,
    pub known: Option<Judgement>,
    /// The mismatch that remains, or the new one.
    pub mismatch: Option<Explanation>,
}

impl Rechecked {
    pub fn run(harness: &mut Harness, folder: &Path, finding: &Finding, known: &KnownFindings) -> Result<Self> {
        let (path, core) = (folder.join("reduced"), harness.core().clone());
        let image = TestCase::read(&path, ElfOptions::default())?.image(&core.profile);
        let verdict = harness.run(&image.with_context(|| format!("cannot run {} on {}", path.display(), core.name))?);
        let showing = |is_wanted: &dyn Fn(&Symptom) -> bool| {
            verdict.mismatches.iter().find(|mismatch| Symptom::all(mismatch, &core.profile).iter().any(is_wanted))
        };
        let same = showing(&|symptom| *symptom == finding.symptom);
        let new = showing(&|symptom| !finding.other_symptoms.contains(symptom));
        let has_passed_it = matches!(verdict.end, End::Stopped { .. }) || verdict.retired > finding.fault_step as u64;
        Ok(Self {
            id: finding.id.clone(),
            title: finding.title.clone(),
            folder: folder.to_owned(),
            state: match (same, new) {
                (Some(_), _) => State::Remains,
                (_, Some(_)) => State::Changed,
                _ if finding.needs_assertions() && !core.assertions => State::Incomplete,
                _ if has_passed_it => State::Fixed,
                _ => State::Incomplete,
            },
            known: known.of(&finding.id, &core.name).cloned(),
            mismatch: same.or(new).map(|mismatch| Explanation::of(mismatch, &core.profile)),
        })
    }

    /// Whether it should fail a nightly job. What the user has judged is the old mismatch, not a changed one.
    pub fn is_new(&self) -> bool {
        self.state == State::Changed || (self.state == State::Remains && self.known.is_none())
    }

    pub fn junit(&self) -> JunitCase {
        let verdict = match self.state {
            _ if self.is_new() => JunitVerdict::Failed,
            State::Remains => JunitVerdict::Skipped,
            State::Incomplete => JunitVerdict::Error,
            _ => JunitVerdict::Passed,
        };
        let mismatch = self.mismatch.as_ref().map_or(String::new(), |mismatch| format!("{mismatch}\n\n"));
        JunitCase {
            name: self.id.clone(),
            verdict,
            message: self.to_string(),
            details: format!("{mismatch}{}", self.folder.display()),
        }
    }
}

impl std::fmt::Display for Rechecked {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.title)?;
        match (self.state, &self.mismatch, &self.known) {
            (State::Changed, Some(mismatch), _) => write!(f, " (it now shows \"{}\")", mismatch.title),
            (.., Some(known)) => write!(f, " ({known})"),
            _ => Ok(()),
        }
    }
}
