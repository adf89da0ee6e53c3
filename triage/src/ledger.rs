//! Tells which mismatches need a diagnosis. The others are repeats, and cost one look-up.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::Result;
use harness::{Harness, Mismatch};
use isa::Profile;

use crate::{Case, Crashes, Symptom, Triage};

/// A second bug may hide behind a known fingerprint, so repeats are diagnosed again, for this share of the cycles.
const RECHECK_SHARE: f64 = 0.01;

/// For each fingerprint, the id of the finding that it last led to.
pub type Fingerprints = BTreeMap<String, String>;

pub struct Ledger {
    crashes: Crashes,
    entries: HashMap<String, Entry>,
    /// Cycles that rechecks may still take.
    credit: f64,
}

#[derive(Default)]
struct Entry {
    id: String,
    programs: u64,
    rechecks: u64,
}

/// What one program showed.
#[derive(Default)]
pub struct Sorted {
    /// The findings, each once.
    pub ids: BTreeSet<String>,
    pub learnt: Fingerprints,
    suspects: Vec<Suspect>,
}

struct Suspect {
    mismatch: usize,
    symptom: Symptom,
    fingerprint: String,
    is_recheck: bool,
}

impl Sorted {
    pub fn has_suspects(&self) -> bool {
        !self.suspects.is_empty()
    }

    /// Whether some mismatch is like none before.
    pub fn has_novelty(&self) -> bool {
        self.suspects.iter().any(|suspect| !suspect.is_recheck)
    }
}

impl Ledger {
    pub fn new(crashes: Crashes) -> Self {
        Self { crashes, entries: HashMap::new(), credit: 0.0 }
    }

    pub fn learn(&mut self, fingerprints: Fingerprints) {
        fingerprints.into_iter().for_each(|(fingerprint, id)| self.entries.entry(fingerprint).or_default().id = id);
    }

    /// Takes the mismatches of a program that ran for `cycles`.
    pub fn sort(&mut self, mismatches: &[Mismatch], cycles: u64, profile: &Profile) -> Sorted {
        self.credit += RECHECK_SHARE * cycles as f64;
        let (mut sorted, mut seen, mut repeats) = (Sorted::default(), BTreeSet::new(), Vec::new());
        for (index, mismatch) in mismatches.iter().enumerate() {
            for symptom in Symptom::all(mismatch, profile) {
                let fingerprint = symptom.fingerprint(mismatch, profile);
                if !seen.insert(fingerprint.clone()) {
                    continue;
                }
                let suspect = Suspect { mismatch: index, symptom, fingerprint, is_recheck: false };
                // If the user has moved a folder away, the next hit makes it again.
                let is_kept =
                    |entry: &&mut Entry| sorted.ids.contains(&entry.id) || self.crashes.folder(&entry.id).exists();
                let Some(entry) = self.entries.get_mut(&suspect.fingerprint).filter(is_kept) else {
                    sorted.suspects.push(suspect);
                    continue;
                };
                sorted.ids.insert(entry.id.clone());
                entry.programs += 1;
                // Of n repeats, about the square root of n are due.
                if (entry.rechecks + 1).pow(2) < entry.programs {
                    repeats.push((entry.rechecks, Suspect { is_recheck: true, ..suspect }));
                }
            }
        }
        let least_checked = repeats.into_iter().min_by_key(|(rechecks, _)| *rechecks).map(|(_, suspect)| suspect);
        sorted.suspects.extend(least_checked.filter(|_| self.credit > 0.0));
        sorted
    }

    /// Diagnoses the suspects, and gives each new cause its folder. `now` is in the campaign's CPU seconds.
    /// With `replaces`, a folder of an earlier run does not stand.
    pub fn resolve(
        &mut self,
        sorted: &mut Sorted,
        case: &Case,
        triage: &mut Triage,
        harness: &mut Harness,
        now: f64,
        replaces: bool,
    ) -> Result<()> {
        for Suspect { mismatch, symptom, fingerprint, is_recheck } in std::mem::take(&mut sorted.suspects) {
            let diagnosis = triage.diagnose(harness, case, &case.mismatches[mismatch], &symptom)?;
            let (id, entry) = (diagnosis.cause.id.clone(), self.entries.entry(fingerprint.clone()).or_default());
            if is_recheck {
                entry.rechecks += 1;
                self.credit -= diagnosis.cycles as f64;
            }
            if (sorted.ids.insert(id.clone()) && replaces) || !self.crashes.has_live(&id) {
                let mut evidence = triage.document(harness, case, diagnosis)?;
                evidence.finding.first_seen_cpu_seconds = now;
                self.crashes.save(evidence, replaces)?;
            }
            entry.id.clone_from(&id);
            sorted.learnt.insert(fingerprint, id);
        }
        Ok(())
    }
}
