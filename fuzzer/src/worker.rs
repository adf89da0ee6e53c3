//! One worker process: it puts the LibAFL components together, and runs a program for each order.

use anyhow::Result;
use generator::Generator;
use harness::Harness;
use libafl::corpus::{InMemoryCorpus, OnDiskCorpus};
use libafl::schedulers::QueueScheduler;
use libafl::stages::Stage;
use libafl::{HasFeedback, StdFuzzer};
use libafl_bolts::rands::StdRand;
use rand::RngExt;
use triage::Evidence;

use crate::agents::{Agents, PlannedGenerator};
use crate::coverage::Coverage;
use crate::executor::LockStepExecutor;
use crate::feedback::UcbFeedback;
use crate::folder::Folder;
use crate::link::{Link, Order};
use crate::objective::SpikeObjective;
use crate::stage::{GenerationStage, State};
use crate::summary::CpuMeter;
use crate::{Campaign, Strategy, from_libafl};

pub fn run(
    campaign: &Campaign,
    folder: &Folder,
    coverage: Coverage,
    mut random: generator::Random,
    link: &mut Link,
) -> Result<()> {
    let Campaign { core, config, strategy, .. } = campaign;
    let mut feedback = UcbFeedback::new(coverage, *strategy, config);
    let evidence =
        Evidence { crashes: folder.crashes(), target: campaign.target_options.clone(), profile: core.profile.clone() };
    let mut objective = SpikeObjective(evidence);
    // Names are hashes of the contents, so workers need no lock files.
    let corpus = OnDiskCorpus::with_meta_format_and_prefix(&folder.corpus(), None, None, false).map_err(from_libafl)?;
    let mut state =
        State::new(StdRand::with_seed(random.random()), corpus, InMemoryCorpus::new(), &mut feedback, &mut objective)
            .map_err(from_libafl)?;
    let mut fuzzer = StdFuzzer::new(QueueScheduler::new(), feedback, objective);
    let mut executor = LockStepExecutor::new(Harness::new(core)?);
    let mut stage = GenerationStage(PlannedGenerator {
        generator: Generator::new(&core.spike, &core.profile)?,
        agents: (*strategy != Strategy::Random).then(|| Agents::new(config, random.random())).transpose()?,
    });

    let mut meter = CpuMeter::default();
    loop {
        link.report.counts.cpu_seconds = meter.lap();
        match link.exchange()? {
            Order::Run { mut others_points } => fuzzer.feedback_mut().coverage.merge(&mut others_points),
            Order::Stop => return Ok(()),
        }
        stage.perform(&mut fuzzer, &mut executor, &mut state, link).map_err(from_libafl)?;
    }
}
