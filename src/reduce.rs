//! `hifuzz reduce`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;
use harness::Harness;
use triage::{Case, Crashes, Finding, Ledger, Triage, add_wave};

use crate::choice::Choice;
use crate::programs::Reading;

/// Reduction keeps some 500 bytes for each instruction of the run.
const MAX_INSTRUCTIONS: u64 = 2_000_000;

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    choice: Choice,
    /// Where each finding's folder goes
    #[arg(long, value_name = "DIR", default_value = "hifuzz-out/reduced")]
    out: PathBuf,
    /// Write no wave.fst, and so build no second model
    #[arg(long)]
    no_waves: bool,
    #[command(flatten)]
    reading: Reading,
    /// A test case or RISC-V ELF that shows a mismatch
    #[arg(value_name = "FILE")]
    file: PathBuf,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let target = arguments.choice.read()?;
    let (test_case, _) = arguments.reading.read(&arguments.file, &target.manifest.name, &target.manifest.profile)?;
    let core = target.build_working()?;
    let mut harness = Harness::new(&core)?;
    harness.max_instructions = MAX_INSTRUCTIONS;
    let case = Case::run(&mut harness, test_case)?;
    ensure!(
        !case.mismatches.is_empty(),
        "{} shows no mismatch on {}, so there is nothing to reduce; it {}",
        arguments.file.display(),
        core.name,
        case.end
    );

    let crashes = Crashes::create(&arguments.out)?;
    let mut ledger = Ledger::new(crashes.clone());
    let mut sorted = ledger.sort(&case.mismatches, 0, &core.profile);
    let reducing = toolchain::spinner(&format!("Reducing {} mismatch(es)", case.mismatches.len()));
    ledger.resolve(&mut sorted, &case, &mut Triage::new(&core, &target.options)?, &mut harness, 0.0, true)?;
    drop(reducing);
    let folders: Vec<_> = sorted.ids.iter().map(|id| crashes.folder(id)).collect();
    for folder in &folders {
        crashes.update(folder, |finding| finding.hits += 1)?;
        let Finding { title, reduced_instructions, .. } = Finding::read(folder)?;
        writeln!(std::io::stdout(), "{title}: {reduced_instructions} instruction(s), in {}", folder.display())?;
    }
    if !arguments.no_waves {
        let mut harness = Harness::new(&core.with_waves()?)?;
        folders.iter().try_for_each(|folder| add_wave(&mut harness, folder))?;
    }
    Ok(())
}
