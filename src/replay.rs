//! `hifuzz replay`.

use std::collections::HashSet;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::Args;
use harness::{End, Verdict};
use isa::Profile;
use serde::Serialize;
use triage::{Crashes, Explanation, Finding, JunitCase, Rechecked, State, write_junit};

use crate::choice::Choice;
use crate::judging::Judging;
use crate::programs::Running;
use crate::{COULD_NOT_RUN, FOUND};

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    choice: Choice,
    /// Print one JSON document
    #[arg(long)]
    json: bool,
    /// Write the signals of the whole run, from a second and slower model
    #[arg(long, value_name = "FILE.fst")]
    wave: Option<PathBuf>,
    #[command(flatten)]
    running: Running,
    #[command(flatten)]
    judging: Judging,
    /// Test cases, RISC-V ELFs, a finding's folder, or a folder of findings
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Outcome {
    Agree,
    Mismatch,
    /// Nothing differed, but the program did not reach its end.
    Incomplete,
}

#[derive(Serialize)]
struct Replayed {
    file: String,
    outcome: Outcome,
    end: String,
    tohost: Option<u64>,
    retired: u64,
    cycles: u64,
    /// The first of each title.
    mismatches: Vec<Explanation>,
}

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    let (mut target, known) = (arguments.choice.read()?, arguments.judging.read()?);
    let (folders, files): (Vec<_>, Vec<_>) = arguments.files.iter().cloned().partition(|path| path.is_dir());
    let findings: Vec<_> = folders.iter().map(|folder| findings_in(folder)).collect::<Result<Vec<_>>>()?.concat();
    // On the wrong model every finding would look fixed.
    for (folder, Finding { target: own, .. }) in &findings {
        ensure!(
            arguments.choice.target.is_some() || *own == target.manifest.name,
            "{} was found on {own}; give --target",
            folder.display()
        );
    }
    target.manifest.rtl.assertions |= findings.iter().any(|(_, finding)| finding.needs_assertions());
    let load = |file: &Path, profile: &Profile| arguments.running.load(file, &target.manifest.name, profile);
    let programs: Vec<_> =
        files.iter().cloned().chain(findings.iter().map(|(folder, _)| folder.join("reduced"))).collect();
    // A bad file should not show only after a build, or after an hour of good ones.
    programs.iter().try_for_each(|file| load(file, &target.manifest.profile).map(drop))?;
    ensure!(
        arguments.wave.is_none() || programs.len() == 1,
        "--wave takes one program, and there are {}",
        programs.len()
    );
    let wave = arguments.wave.as_deref().map(corpus::stage).transpose()?;
    let core = target.build_working()?;
    let (mut harness, mut out) = (arguments.running.harness(&core)?, std::io::stdout());

    let (mut results, mut rechecked) = (Vec::new(), Vec::new());
    for file in &files {
        let result = Replayed::of(file, &harness.run(&load(file, &core.profile)?), &core.profile);
        if !arguments.json {
            write!(out, "{result}")?;
        }
        results.push(result);
    }
    let symptoms: Vec<_> = findings.iter().map(|(_, finding)| finding.symptom.clone()).collect();
    for (folder, mut finding) in findings {
        // Fixing one bug can uncover another in the same instruction, which has its own folder.
        finding.other_symptoms.extend_from_slice(&symptoms);
        let result = Rechecked::run(&mut harness, &folder, &finding, &known)?;
        if !arguments.json {
            writeln!(out, "{:<11}{}\n{:11}{result}", result.state.name(), folder.display(), "")?;
        }
        rechecked.push(result);
    }
    let count = |state| rechecked.iter().filter(|result| result.state == state).count();
    let new = rechecked.iter().filter(|result| result.is_new()).count();
    if arguments.json {
        writeln!(out, "{:#}", serde_json::json!({ "target": core.name, "results": results, "findings": rechecked }))?;
    } else if !folders.is_empty() {
        let [remain, changed, fixed, incomplete] =
            [State::Remains, State::Changed, State::Fixed, State::Incomplete].map(count);
        writeln!(
            out,
            "{fixed} fixed, {remain} remaining, {changed} changed, {incomplete} incomplete; {new} neither known nor accepted"
        )?;
    }

    if let Some(path) = &arguments.judging.junit {
        write_junit(
            path,
            &core.name,
            results.iter().map(Replayed::junit).chain(rechecked.iter().map(Rechecked::junit)),
        )?;
    }
    if let Some((staged, path)) = wave.zip(arguments.wave.as_ref()) {
        arguments.running.harness(&core.with_waves()?)?.record(
            &load(&programs[0], &core.profile)?,
            None,
            staged.path(),
        )?;
        staged.persist(path).with_context(|| format!("cannot write {}", path.display()))?;
    }
    let any = |outcome| results.iter().any(|result| result.outcome == outcome);
    let failing = if arguments.judging.fail_on_new { new } else { count(State::Remains) + count(State::Changed) };
    Ok(ExitCode::from(if any(Outcome::Mismatch) || failing > 0 {
        FOUND
    } else if any(Outcome::Incomplete) || count(State::Incomplete) > 0 {
        COULD_NOT_RUN
    } else {
        0
    }))
}

/// Takes one finding's folder, a `crashes/` folder, or a campaign's.
fn findings_in(folder: &Path) -> Result<Vec<(PathBuf, Finding)>> {
    if Finding::is_in(folder) {
        return Ok(vec![(folder.to_owned(), Finding::read(folder)?)]);
    }
    let crashes = Crashes(Some(folder.join("crashes")).filter(|inner| inner.is_dir()).unwrap_or(folder.to_owned()));
    let findings = crashes.findings()?;
    // A campaign that found nothing leaves its folder empty.
    let is_clean = crashes.0.ends_with("crashes") && crashes.0.read_dir()?.next().is_none();
    ensure!(
        !findings.is_empty() || is_clean,
        "{} holds no findings; to replay the programs in it, name them",
        folder.display()
    );
    Ok(findings)
}

impl Replayed {
    fn of(file: &Path, verdict: &Verdict, profile: &Profile) -> Self {
        let tohost = if let End::Stopped { value } = verdict.end { Some(value) } else { None };
        let (explanations, mut titles) =
            (verdict.mismatches.iter().map(|mismatch| Explanation::of(mismatch, profile)), HashSet::new());
        Self {
            file: file.display().to_string(),
            outcome: match (verdict.mismatches.is_empty(), tohost) {
                (false, _) => Outcome::Mismatch,
                (true, Some(_)) => Outcome::Agree,
                (true, None) => Outcome::Incomplete,
            },
            end: verdict.end.to_string(),
            tohost,
            retired: verdict.retired,
            cycles: verdict.cycles.0,
            mismatches: explanations.filter(|explanation| titles.insert(explanation.title.clone())).collect(),
        }
    }

    fn junit(&self) -> JunitCase {
        let verdict = match self.outcome {
            Outcome::Agree => triage::JunitVerdict::Passed,
            Outcome::Mismatch => triage::JunitVerdict::Failed,
            Outcome::Incomplete => triage::JunitVerdict::Error,
        };
        let message = self.mismatches.first().map_or(&self.end, |first| &first.title).clone();
        JunitCase { name: self.file.clone(), verdict, message, details: self.to_string() }
    }
}

impl std::fmt::Display for Replayed {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let Self { file, outcome, end, retired, cycles, mismatches, .. } = self;
        let outcome = match outcome {
            Outcome::Agree => "agrees with Spike",
            Outcome::Mismatch => "MISMATCH",
            Outcome::Incomplete => "incomplete",
        };
        writeln!(f, "{file}: {outcome}; {end} after {retired} instructions and {cycles} cycles")?;
        mismatches.iter().try_for_each(|mismatch| {
            writeln!(f, "  {}\n    {}", mismatch.title, mismatch.to_string().replace('\n', "\n    "))
        })
    }
}
