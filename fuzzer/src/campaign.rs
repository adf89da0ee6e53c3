//! Starts a campaign under LibAFL's launcher.

use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use anyhow::{Context, Result};
use harness::Core;
use libafl::events::{ClientDescription, EventConfig, Launcher};
use libafl::monitors::NopMonitor;
use libafl_bolts::core_affinity::Cores;
use libafl_bolts::shmem::{ShMemProvider, StdShMemProvider};
use rand::{RngExt, SeedableRng};
use rustix::process::{Signal, set_parent_process_death_signal};
use serde::{Deserialize, Serialize};
use signal_hook::consts::{SIGINT, SIGTERM};
use toolchain::CpuMeter;
use triage::KnownFindings;

use crate::broker::Broker;
use crate::findings::Findings;
use crate::folder::Folder;
use crate::link::Link;
use crate::{Config, Summary, from_libafl, worker};

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Strategy {
    /// Both agents, with adaptive module weights
    Hifuzz,
    /// Both agents, with every module weighted alike
    NoAcrm,
    /// The same generator, with fresh random weights for each program
    Random,
}

impl std::fmt::Display for Strategy {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        clap::ValueEnum::to_possible_value(self).map_or(Ok(()), |value| f.write_str(value.get_name()))
    }
}

pub struct Campaign {
    pub core: Core,
    /// The options that select this core for `hifuzz replay`.
    pub target_options: Vec<String>,
    /// Processor cores that this process may use, in rising order.
    pub cores: Vec<usize>,
    pub out: PathBuf,
    pub strategy: Strategy,
    pub seed: u64,
    pub time: Option<Duration>,
    pub programs: Option<u64>,
    pub config: Config,
    pub known: KnownFindings,
    /// Whether findings get a waveform.
    pub waves: bool,
}

impl Campaign {
    /// Runs until a limit, SIGINT or SIGTERM. It forks, so call it from a process with one thread
    /// that has run no tensor operation.
    pub fn run(&self) -> Result<Summary> {
        let folder = Folder::lock(&self.out)?;
        let mut checkpoint = folder.checkpoint(&self.core, self.strategy)?;
        let mut meter = CpuMeter::of_process();
        let findings = Findings::take_up(self, &folder)?;
        let seconds = meter.lap();
        checkpoint.counts.cpu_seconds += seconds;
        checkpoint.counts.time.triage += seconds;
        checkpoint.fingerprints.retain(|_, id| findings.is_live(id));
        let mut leftovers = toolchain::files_under(&folder.untriaged()?)?;
        leftovers.retain(|path| path.file_name().is_some_and(|name| !name.as_encoded_bytes().starts_with(b".")));
        let coverage = checkpoint.coverage.clone();
        // A run that goes on from an earlier one with the same seed must not repeat its programs.
        let mut seeds = generator::Random::seed_from_u64(self.seed ^ checkpoint.counts.programs.reverse_bits());
        let seeds: Vec<u64> = self.cores.iter().map(|_| seeds.random()).collect();

        // Workers inherit these handlers and so finish their program; only the broker reads the flag.
        let interrupted = Arc::new(AtomicBool::new(false));
        let [sigint, sigterm] =
            [SIGINT, SIGTERM].map(|signal| signal_hook::flag::register(signal, Arc::clone(&interrupted)));
        sigint.and(sigterm)?;

        let mut pairs = self.cores.iter().map(|_| UnixStream::pair()).collect::<Result<Vec<_>, _>>()?;
        let (mut ledger, mut summary) = (Some((checkpoint, findings)), None);
        let connect = |_: &Launcher<_, _, _>, client: Option<ClientDescription>, _| {
            // Each process closes every end but its own, so that a death shows as the end of a stream.
            let (broker_ends, mut worker_ends): (Vec<_>, Vec<_>) = std::mem::take(&mut pairs).into_iter().unzip();
            if let Some(client) = client {
                return Ok((None::<()>, Link::new(worker_ends.swap_remove(client.id() - 1))));
            }
            drop(worker_ends);
            summary = ledger.take().map(|(checkpoint, findings)| {
                Broker::new(self, &folder, checkpoint, findings, &interrupted)?.serve(&broker_ends)
            });
            Err(libafl::Error::ShuttingDown)
        };
        let work = |_, mut link: Link, client: ClientDescription| {
            let random = generator::Random::seed_from_u64(seeds[client.id() - 1]);
            let share: Vec<_> = leftovers.iter().skip(client.id() - 1).step_by(self.cores.len()).cloned().collect();
            let outcome = set_parent_process_death_signal(Some(Signal::KILL))
                .map_err(Into::into)
                .and_then(|()| worker::run(self, &folder, coverage, &share, random, &mut link));
            // Returning would run the rest of the launcher's program in this process too.
            std::process::exit(outcome.inspect_err(|error| link.fail(error)).is_err().into())
        };
        let cores = Cores::from(self.cores.clone());
        Launcher::builder()
            // The builder wants these three. With a manager of our own, none is used.
            .shmem_provider(StdShMemProvider::new().map_err(from_libafl)?)
            .configuration(EventConfig::AlwaysUnique)
            .monitor(NopMonitor::new())
            .cores(&cores)
            .launch_delay(0)
            .run_client(work)
            .build()
            .launch_with_manager(connect)
            .map_err(from_libafl)?;
        summary.context("the launcher did not start the broker")?
    }
}
