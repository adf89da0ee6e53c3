//! `hifuzz` with no command: a campaign.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use clap::Args;
use fuzzer::{Campaign, CoreList, Strategy};

use crate::choice::Choice;

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    choice: Choice,
    /// The processor cores to run workers on
    #[arg(long, value_name = "0-15|all", default_value = "all")]
    cores: CoreList,
    /// The campaign's folder [default: hifuzz-out/<target>]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Stop this long after the first program
    #[arg(long, value_name = "30s|10m|24h", value_parser = humantime::parse_duration)]
    time: Option<Duration>,
    /// Stop after this many programs
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    programs: Option<u64>,
    /// With one worker, the same seed gives the same campaign [default: a random one]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    #[arg(long, value_name = "NAME", default_value = "hifuzz")]
    strategy: Strategy,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let Arguments { choice, cores, out, time, programs, seed, strategy } = arguments;
    let target = choice.read()?;
    let cores = cores.available()?;
    let core = target.build_working()?;
    let out = out.unwrap_or_else(|| Path::new("hifuzz-out").join(&core.name));
    let seed = seed.unwrap_or_else(|| rand::random::<u32>().into());
    eprintln!(
        "Fuzzing {} on {} core(s) with seed {seed}, into {}. Ctrl-C stops it.",
        core.name,
        cores.len(),
        out.display()
    );
    Campaign {
        core,
        target_options: target.options,
        cores,
        out,
        strategy,
        seed,
        time,
        programs,
        config: target.config,
    }
    .run()?;
    Ok(())
}
