//! `hifuzz replay`.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use harness::End;
use serde::Serialize;
use triage::Explanation;

use crate::COULD_NOT_RUN;
use crate::choice::Choice;
use crate::programs::Running;

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    choice: Choice,
    /// Print one JSON document
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    running: Running,
    /// Test cases or RISC-V ELFs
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
    mismatches: Vec<Explanation>,
}

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    let target = arguments.choice.read()?;
    let load = |file: &Path| arguments.running.load(file, &target.manifest);
    // A bad file should not show only after a build, or after an hour of good ones.
    arguments.files.iter().try_for_each(|file| load(file).map(drop))?;
    let mut harness = arguments.running.harness(&target.build_working()?)?;

    let mut results = Vec::new();
    for file in &arguments.files {
        let verdict = harness.run(&load(file)?);
        let tohost = if let End::Stopped { value } = verdict.end { Some(value) } else { None };
        let result = Replayed {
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
            mismatches: verdict.mismatches.iter().map(Explanation::of).collect(),
        };
        if !arguments.json {
            print(&result)?;
        }
        results.push(result);
    }
    if arguments.json {
        writeln!(std::io::stdout(), "{:#}", serde_json::json!({ "target": target.manifest.name, "results": results }))?;
    }
    let any = |outcome| results.iter().any(|result| result.outcome == outcome);
    Ok(ExitCode::from(if any(Outcome::Mismatch) {
        1
    } else if any(Outcome::Incomplete) {
        COULD_NOT_RUN
    } else {
        0
    }))
}

fn print(result: &Replayed) -> std::io::Result<()> {
    let Replayed { file, outcome, end, retired, cycles, mismatches, .. } = result;
    let outcome = match outcome {
        Outcome::Agree => "agrees with Spike",
        Outcome::Mismatch => "MISMATCH",
        Outcome::Incomplete => "incomplete",
    };
    let mut out = std::io::stdout().lock();
    writeln!(out, "{file}: {outcome}; {end} after {retired} instructions and {cycles} cycles")?;
    for mismatch in mismatches {
        writeln!(out, "  {}\n    {}", mismatch.signature.title, mismatch.to_string().replace('\n', "\n    "))?;
    }
    Ok(())
}
