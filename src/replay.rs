//! `hifuzz replay`.

use std::io::Write;
use std::num::ParseIntError;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Args;
use corpus::{ElfOptions, TestCase};
use harness::{End, Harness, Options};
use serde::Serialize;
use triage::Explanation;

use crate::COULD_NOT_RUN;
use crate::target::Choice;

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    choice: Choice,
    /// Print one JSON document
    #[arg(long)]
    json: bool,
    /// Answer every bus request after this many cycles, in place of the test's own delays
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(..=10_000))]
    bus_latency: Option<u64>,
    /// End an ELF at a store to this address, in place of its tohost symbol
    #[arg(long, value_name = "ADDRESS", value_parser = parse_address)]
    stop_address: Option<u64>,
    /// Start an ELF here, in place of its entry point
    #[arg(long, value_name = "ADDRESS", value_parser = parse_address)]
    entry: Option<u64>,
    /// Give up on a program after this many instructions
    #[arg(long, value_name = "N", default_value_t = Options::default().max_instructions)]
    max_instructions: u64,
    /// Test cases or RISC-V ELFs
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
}

fn parse_address(text: &str) -> Result<u64, ParseIntError> {
    let text = text.to_ascii_lowercase().replace('_', "");
    text.strip_prefix("0x").map_or_else(|| text.parse(), |digits| u64::from_str_radix(digits, 16))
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
    let options = ElfOptions { entry: arguments.entry, stop_address: arguments.stop_address };
    let load = |file: &Path| {
        let image = TestCase::read(file, options)?.image(&target.manifest.profile);
        image.with_context(|| format!("cannot run {} on {}", file.display(), target.manifest.name))
    };
    // A bad file should not show only after a build, or after an hour of good ones.
    arguments.files.iter().try_for_each(|file| load(file).map(drop))?;
    let mut harness = Harness::new(&target.build()?)?;
    harness.options = Options { bus_latency: arguments.bus_latency, max_instructions: arguments.max_instructions };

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
