//! The `crashes/` folder. Workers write each finding's evidence; the launcher keeps its `finding.json`.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use corpus::{TestCase, write_atomically};
use isa::Profile;
use serde::{Deserialize, Serialize};

use crate::{Explanation, Signature};

const RECORD: &str = "finding.json";
const VERSION: u32 = 1;

pub struct Evidence {
    pub crashes: PathBuf,
    /// The options that select this core for `hifuzz replay`.
    pub target: Vec<String>,
    pub profile: Profile,
}

impl Evidence {
    pub fn exists(&self, signature: &Signature) -> bool {
        self.crashes.join(&signature.id).exists()
    }

    /// Makes the finding's folder, whole or not at all. If another worker is first, its folder stands.
    pub fn save(&self, explanation: &Explanation, test_case: &TestCase) -> Result<()> {
        let folder = self.crashes.join(&explanation.signature.id);
        let save = || {
            let staging = tempfile::tempdir_in(&self.crashes)?;
            test_case.write(&staging.path().join("original"))?;
            fs::write(staging.path().join("original.elf"), test_case.image(&self.profile)?.to_elf()?)?;
            fs::write(staging.path().join("report.md"), self.report(explanation)?)?;
            fs::rename(staging.path(), &folder)
                .or_else(|error| if folder.is_dir() { Ok(()) } else { Err(error.into()) })
        };
        let saved: Result<()> = save();
        saved.with_context(|| format!("cannot write {}", folder.display()))
    }

    fn report(&self, explanation: &Explanation) -> Result<String> {
        Ok(format!(
            "# {title}\n\n\
             Spike gives the expected outcome, and the core the actual one.\n\n```\n{explanation}\n```\n\n\
             The instruction comes last here, after those that ran before it. Each line starts with the mode.\n\n\
             ```\n{listing}\n```\n\n\
             To see it again, run this in the folder of this report:\n\n```\nhifuzz replay {target} original\n```\n\n\
             `original.elf` is the same program for another bench of this core. It does not carry the bus delays.\n",
            title = explanation.signature.title,
            listing = explanation.listing.join("\n"),
            target = shlex::try_join(self.target.iter().map(String::as_str))?,
        ))
    }
}

#[derive(Deserialize, Serialize)]
struct Record {
    version: u32,
    #[serde(flatten)]
    signature: Signature,
    /// The programs that showed it.
    hits: u64,
    first_seen_cpu_seconds: f64,
    /// Null until the finding has been reduced.
    reduced_instructions: Option<u64>,
}

pub struct Findings {
    crashes: PathBuf,
    /// By id, each with whether its file is up to date.
    records: BTreeMap<String, (Record, bool)>,
}

impl Findings {
    /// Takes up the findings of earlier runs.
    pub fn open(crashes: &Path) -> Result<Self> {
        fs::create_dir_all(crashes).with_context(|| format!("cannot create {}", crashes.display()))?;
        let mut records = BTreeMap::new();
        for folder in fs::read_dir(crashes)? {
            let path = folder?.path().join(RECORD);
            let read = || {
                let record: Record = serde_json::from_slice(&fs::read(&path)?)?;
                ensure!(
                    record.version == VERSION,
                    "it has version {}, and this HiFuzz reads {VERSION}",
                    record.version
                );
                Ok(record)
            };
            if path.is_file() {
                let record = read().with_context(|| format!("cannot read {}", path.display()))?;
                records.insert(record.signature.id.clone(), (record, true));
            }
        }
        Ok(Self { crashes: crashes.to_owned(), records })
    }

    pub fn count(&self) -> usize {
        self.records.len()
    }

    /// Counts a hit, and returns whether it is the finding's first.
    pub fn hit(&mut self, signature: &Signature, cpu_seconds: f64) -> bool {
        let (record, is_saved) = self.records.entry(signature.id.clone()).or_insert_with(|| {
            let signature = signature.clone();
            (
                Record {
                    version: VERSION,
                    signature,
                    hits: 0,
                    first_seen_cpu_seconds: cpu_seconds,
                    reduced_instructions: None,
                },
                false,
            )
        });
        record.hits += 1;
        *is_saved = false;
        record.hits == 1
    }

    pub fn save(&mut self) -> Result<()> {
        for (id, (record, is_saved)) in self.records.iter_mut().filter(|(_, (_, is_saved))| !is_saved) {
            // If the user has moved the folder away, the next hit makes it again.
            if self.crashes.join(id).is_dir() {
                write_atomically(&self.crashes.join(id).join(RECORD), &serde_json::to_vec_pretty(record)?)?;
                *is_saved = true;
            }
        }
        Ok(())
    }
}
