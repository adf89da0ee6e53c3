//! The launcher's side of a campaign: it totals the workers' reports, passes new points on, decides
//! when to stop, and keeps the status line and the folder up to date.

use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use indicatif::{HumanCount, ProgressBar, ProgressStyle};
use triage::Findings;

use crate::Campaign;
use crate::coverage::Points;
use crate::folder::{Checkpoint, Folder};
use crate::link::{self, Message, Order, Report};
use crate::summary::{CpuMeter, Summary};

const STATUS_PERIOD: Duration = Duration::from_millis(500);
const SAVE_PERIOD: Duration = Duration::from_secs(5);
/// Between status lines in a log file.
const LOG_PERIOD: Duration = Duration::from_secs(30);

pub struct Broker<'a> {
    campaign: &'a Campaign,
    folder: &'a Folder,
    interrupted: &'a AtomicBool,
    checkpoint: Checkpoint,
    findings: Findings,
    /// For each worker, the others' points that it has not yet been sent.
    outboxes: Vec<Points>,
    ordered_programs: u64,
    /// When the first program was ordered.
    started: Option<Instant>,
    earlier_wall_seconds: f64,
    earlier_distinct: u64,
    meter: CpuMeter,
    failure: Option<anyhow::Error>,
    status: ProgressBar,
}

impl<'a> Broker<'a> {
    pub fn new(
        campaign: &'a Campaign,
        folder: &'a Folder,
        checkpoint: Checkpoint,
        findings: Findings,
        interrupted: &'a AtomicBool,
    ) -> Result<Self> {
        let mut meter = CpuMeter::default();
        // What came before was building the model.
        meter.lap();
        Ok(Self {
            campaign,
            folder,
            interrupted,
            findings,
            outboxes: vec![vec![Vec::new(); checkpoint.coverage.modules.len()]; campaign.cores.len()],
            ordered_programs: 0,
            started: None,
            earlier_wall_seconds: checkpoint.wall_seconds,
            earlier_distinct: checkpoint.counts.instructions.distinct,
            checkpoint,
            meter,
            failure: None,
            status: ProgressBar::no_length().with_style(ProgressStyle::with_template("{wide_msg}")?),
        })
    }

    /// Serves the workers until each has stopped or failed.
    pub fn serve(mut self, sockets: &[UnixStream]) -> Result<Summary> {
        let (sender, inbox) = mpsc::channel();
        std::thread::scope(|scope| {
            for (worker, socket) in sockets.iter().enumerate() {
                let sender = sender.clone();
                scope.spawn(move || {
                    loop {
                        let message = link::receive::<Message>(socket).unwrap_or_else(|_| Err("it died".to_owned()));
                        let is_last = message.is_err();
                        if sender.send((worker, message)).is_err() || is_last {
                            break;
                        }
                    }
                });
            }
            drop(sender);
            let mut is_running = vec![true; sockets.len()];
            let [mut shown, mut saved, mut logged] = [Instant::now(); 3];
            loop {
                let outcome = match inbox.recv_timeout(STATUS_PERIOD) {
                    Ok((worker, message)) if is_running[worker] => {
                        let answered = self.answer(worker, message, &sockets[worker]);
                        is_running[worker] = matches!(answered, Ok(true));
                        answered
                            .map(drop)
                            .with_context(|| format!("the worker on core {} stopped", self.campaign.cores[worker]))
                    }
                    Ok(_) | Err(RecvTimeoutError::Timeout) => Ok(()),
                    Err(RecvTimeoutError::Disconnected) => break,
                };
                let outcome =
                    outcome.and_then(|()| if is_due(&mut saved, SAVE_PERIOD) { self.save().map(drop) } else { Ok(()) });
                self.failure = self.failure.take().or(outcome.err());
                if is_due(&mut shown, STATUS_PERIOD) {
                    self.status.set_message(self.status_line());
                }
                if self.status.is_hidden() && is_due(&mut logged, LOG_PERIOD) {
                    eprintln!("{}", self.status_line());
                }
            }
        });
        self.status.finish_and_clear();
        eprintln!("{}", self.status_line());
        let summary = self.save();
        self.failure.map_or(summary, Err)
    }

    /// Takes a report and gives the next order. Returns whether the worker goes on.
    fn answer(&mut self, worker: usize, message: Message, socket: &UnixStream) -> Result<bool> {
        let taken = self.take(worker, message.map_err(|reason| anyhow!(reason))?);
        let goes_on = taken.is_ok() && !self.is_over();
        let order = if goes_on {
            self.started.get_or_insert_with(Instant::now);
            self.ordered_programs += 1;
            Order::Run { others_points: self.outboxes[worker].iter_mut().map(std::mem::take).collect() }
        } else {
            Order::Stop
        };
        link::send(socket, &order)?;
        taken.map(|()| goes_on)
    }

    fn take(&mut self, worker: usize, mut report: Report) -> Result<()> {
        self.checkpoint.counts += report.counts;
        self.checkpoint.coverage.merge(&mut report.new_points);
        for (_, outbox) in self.outboxes.iter_mut().enumerate().filter(|(other, _)| *other != worker) {
            outbox.iter_mut().zip(&report.new_points).for_each(|(waiting, new)| waiting.extend(new));
        }
        for signature in &report.findings {
            if self.findings.hit(signature, self.checkpoint.counts.cpu_seconds) {
                self.findings.save()?;
                let folder = self.folder.crashes().join(&signature.id);
                self.status.suspend(|| eprintln!("New finding: {} ({})", signature.title, folder.display()));
            }
        }
        Ok(())
    }

    fn is_over(&self) -> bool {
        self.failure.is_some()
            || self.interrupted.load(Ordering::Relaxed)
            || self.campaign.programs.is_some_and(|limit| self.ordered_programs >= limit)
            || self.campaign.time.is_some_and(|limit| self.elapsed() >= limit)
    }

    fn elapsed(&self) -> Duration {
        self.started.map_or(Duration::ZERO, |started| started.elapsed())
    }

    fn status_line(&self) -> String {
        let (counts, coverage, seconds) =
            (self.checkpoint.counts, &self.checkpoint.coverage, self.elapsed().as_secs_f64());
        let rate = (counts.instructions.distinct - self.earlier_distinct) as f64 / seconds.max(1e-3);
        format!(
            "{seconds:.0}s | programs {} | {} instr/s | findings {} | mux {}/{} | control {}",
            HumanCount(counts.programs),
            HumanCount(rate as u64),
            self.findings.count(),
            coverage.covered().mux,
            coverage.total().mux,
            HumanCount(coverage.covered().control_register),
        )
    }

    fn save(&mut self) -> Result<Summary> {
        self.checkpoint.counts.cpu_seconds += self.meter.lap();
        self.checkpoint.wall_seconds = self.earlier_wall_seconds + self.elapsed().as_secs_f64();
        let Checkpoint { wall_seconds, counts, ref coverage, .. } = self.checkpoint;
        let summary = Summary {
            version: 1,
            target: self.campaign.core.name.clone(),
            strategy: self.campaign.strategy,
            seed: self.campaign.seed,
            workers: self.campaign.cores.len(),
            wall_seconds,
            counts,
            coverage: coverage.covered(),
            coverage_points: coverage.total(),
            modules: coverage.modules.iter().map(|module| (module.name.clone(), module.covered)).collect(),
            findings: self.findings.count(),
        };
        self.findings.save()?;
        self.folder.save(&self.checkpoint, &summary)?;
        Ok(summary)
    }
}

fn is_due(last: &mut Instant, period: Duration) -> bool {
    let is_due = last.elapsed() >= period;
    if is_due {
        *last = Instant::now();
    }
    is_due
}
