//! The launcher's side of a campaign: it totals the workers' reports, passes new points on, decides
//! when to stop, and keeps the status line and the folder up to date.

use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use indicatif::{HumanCount, ProgressBar, ProgressStyle};
use rustix::process::{Pid, Signal, kill_process};
use toolchain::CpuMeter;
use verilated::{Metric, Place};

use crate::Campaign;
use crate::checkpoint::Checkpoint;
use crate::findings::Findings;
use crate::folder::Folder;
use crate::link::{self, Message, News, Order, Report};
use crate::summary::Summary;

const STATUS_PERIOD: Duration = Duration::from_millis(500);
const SAVE_PERIOD: Duration = Duration::from_secs(5);
/// Between status lines in a log file, and between editions of the report.
const LOG_PERIOD: Duration = Duration::from_secs(30);

/// How long after Ctrl-C a worker may take to finish its program. One takes a quarter of a second on Rocket.
const GRACE: Duration = Duration::from_secs(2);

const WAVES_TO_COME: &str = "Some findings have no waveform yet; the next run in this folder adds them.";

#[derive(Clone)]
struct Worker {
    /// What it has not yet been sent.
    outbox: News,
    weights: Vec<f32>,
    process: Option<Pid>,
    /// Whether the end of its stream is expected.
    is_stopped: bool,
}

pub struct Broker<'a> {
    campaign: &'a Campaign,
    folder: &'a Folder,
    interrupted: &'a AtomicBool,
    checkpoint: Checkpoint,
    findings: Findings,
    places: Vec<Vec<Place>>,
    workers: Vec<Worker>,
    ordered_programs: u64,
    /// When the first program was ordered.
    started: Option<Instant>,
    earlier_wall_seconds: f64,
    earlier_distinct: u64,
    meter: CpuMeter,
    failure: Option<anyhow::Error>,
    status: ProgressBar,
    last_shown: Instant,
    last_logged: Instant,
    last_saved: Instant,
    last_reported: Instant,
    last_uninterrupted: Instant,
}

impl<'a> Broker<'a> {
    pub fn new(
        campaign: &'a Campaign,
        folder: &'a Folder,
        checkpoint: Checkpoint,
        findings: Findings,
        interrupted: &'a AtomicBool,
    ) -> Result<Self> {
        let meter = CpuMeter::of_process();
        let outbox = News { fingerprints: checkpoint.fingerprints.clone(), ..News::default() };
        Ok(Self {
            campaign,
            folder,
            interrupted,
            findings,
            places: campaign.core.places(),
            workers: vec![
                Worker { outbox, weights: Vec::new(), process: None, is_stopped: false };
                campaign.cores.len()
            ],
            ordered_programs: 0,
            started: None,
            earlier_wall_seconds: checkpoint.wall_seconds,
            earlier_distinct: checkpoint.counts.instructions.distinct,
            checkpoint,
            meter,
            failure: None,
            last_shown: Instant::now(),
            last_logged: Instant::now(),
            last_saved: Instant::now(),
            last_reported: Instant::now(),
            last_uninterrupted: Instant::now(),
            status: ProgressBar::no_length().with_style(ProgressStyle::with_template("{wide_msg}")?),
        })
    }

    /// Serves the workers until each has stopped or failed.
    pub fn serve(mut self, sockets: &[UnixStream]) -> Result<Summary> {
        let (sender, inbox) = mpsc::channel();
        std::thread::scope(|scope| {
            for (worker, socket) in sockets.iter().enumerate() {
                let sender = sender.clone();
                scope.spawn(move || forward(worker, socket, &sender));
            }
            drop(sender);
            loop {
                let answered = match inbox.recv_timeout(STATUS_PERIOD) {
                    Ok((worker, message)) => self
                        .answer(worker, message, &sockets[worker])
                        .with_context(|| format!("the worker on core {} stopped", self.campaign.cores[worker])),
                    Err(RecvTimeoutError::Timeout) => Ok(()),
                    Err(RecvTimeoutError::Disconnected) => break,
                };
                let outcome = answered.and(self.do_what_is_due());
                self.failure = self.failure.take().or(outcome.err());
            }
        });
        self.status.finish_and_clear();
        eprintln!("{}", self.status_line());
        let summary = self.finish();
        self.failure.map_or(summary, Err)
    }

    fn finish(&mut self) -> Result<Summary> {
        let wall_seconds = self.save()?.wall_seconds;
        self.folder.save_report(&self.checkpoint, &self.campaign.known)?;
        // Ctrl-C leaves time only for what is nearly done.
        let started = Instant::now();
        let is_late =
            || (self.failure.is_some() || self.interrupted.load(Ordering::Relaxed)) && started.elapsed() > GRACE;
        let waiting = (!self.findings.waves.close()).then(|| toolchain::spinner("Making the findings' waveforms"));
        while !self.findings.waves.close() {
            if is_late() {
                drop(waiting);
                eprintln!("{WAVES_TO_COME}");
                break;
            }
            std::thread::sleep(Duration::from_millis(20));
        }
        (self.started, self.earlier_wall_seconds) = (None, wall_seconds);
        self.save()
    }

    fn do_what_is_due(&mut self) -> Result<()> {
        if is_due(&mut self.last_shown, STATUS_PERIOD) {
            self.status.set_message(self.status_line());
        }
        if self.status.is_hidden() && is_due(&mut self.last_logged, LOG_PERIOD) && !self.is_over() {
            eprintln!("{}", self.status_line());
        }
        if !self.interrupted.load(Ordering::Relaxed) {
            self.last_uninterrupted = Instant::now();
        } else if self.last_uninterrupted.elapsed() > GRACE {
            for worker in &mut self.workers {
                worker.is_stopped = true;
                // The launcher reaps the workers only after this, so the number is still this one's.
                worker.process.take().map(|process| kill_process(process, Signal::KILL)).transpose()?;
            }
        }
        if is_due(&mut self.last_saved, SAVE_PERIOD) {
            self.save()?;
            if is_due(&mut self.last_reported, LOG_PERIOD) {
                self.folder.save_report(&self.checkpoint, &self.campaign.known)?;
            }
        }
        Ok(())
    }

    /// Takes a report and gives the next order.
    fn answer(&mut self, worker: usize, message: Message, socket: &UnixStream) -> Result<()> {
        if std::mem::replace(&mut self.workers[worker].is_stopped, true) {
            return Ok(());
        }
        let taken = self.take(worker, message.map_err(|reason| anyhow!(reason))?);
        if taken.is_err() || self.is_over() {
            return link::send(socket, &Order::Stop).and(taken);
        }
        self.started.get_or_insert_with(Instant::now);
        self.ordered_programs += 1;
        let Worker { outbox, is_stopped, .. } = &mut self.workers[worker];
        *is_stopped = false;
        link::send(
            socket,
            &Order::Run(News { cpu_seconds: self.checkpoint.counts.cpu_seconds, ..std::mem::take(outbox) }),
        )
    }

    fn take(&mut self, worker: usize, mut report: Report) -> Result<()> {
        self.checkpoint.counts += report.counts;
        self.checkpoint.coverage.merge(&mut report.new_points);
        self.workers[worker].process = Pid::from_raw(report.process as i32);
        self.workers[worker].weights = report.weights;
        for (_, Worker { outbox, .. }) in self.workers.iter_mut().enumerate().filter(|(other, _)| *other != worker) {
            outbox.points.resize(outbox.points.len().max(report.new_points.len()), Vec::new());
            outbox.points.iter_mut().zip(&report.new_points).for_each(|(waiting, new)| waiting.extend(new));
            outbox.fingerprints.extend(report.fingerprints.clone());
        }
        self.checkpoint.fingerprints.extend(report.fingerprints);
        let weighing: Vec<_> =
            self.workers.iter().map(|worker| &worker.weights).filter(|weights| !weights.is_empty()).collect();
        let mean = |module: usize| weighing.iter().map(|weights| weights[module]).sum::<f32>() / weighing.len() as f32;
        self.checkpoint.weights = (0..weighing.first().map_or(0, |weights| weights.len())).map(mean).collect();
        self.checkpoint.sample_if_due();

        for id in &report.findings {
            let Some((finding, folder)) = self.findings.hit(id)? else { continue };
            self.findings.save()?;
            let status =
                self.campaign.known.of(id, &self.checkpoint.target).map_or("new", |judgement| judgement.status.name());
            self.status.suspend(|| eprintln!("Finding ({status}): {}\n    {}", finding.title, folder.display()));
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
        let (covered, total) = (coverage.covered(), coverage.total());
        let figure = |metric: Metric| match metric {
            Metric::ControlRegister => format!(" | control {}", HumanCount(covered[metric])),
            _ => format!(" | {} {}/{}", metric.name(), covered[metric], total[metric]),
        };
        format!(
            "{seconds:.0}s | programs {} | {} instr/s | findings {}{}",
            HumanCount(counts.programs),
            HumanCount(rate as u64),
            self.findings.count(),
            Metric::ALL.into_iter().rev().filter(|&metric| total[metric] > 0).map(figure).collect::<String>(),
        )
    }

    fn save(&mut self) -> Result<Summary> {
        // The rest of a finding is sound without its waveform, so the campaign goes on.
        match self.findings.waves.failure() {
            // Ctrl-C has reached the compiler too.
            Some(_) if self.interrupted.load(Ordering::Relaxed) => self.status.suspend(|| eprintln!("{WAVES_TO_COME}")),
            Some(error) => self.status.suspend(|| eprintln!("warning: this run makes no more waveforms: {error:#}")),
            None => {}
        }
        let waves = self.findings.waves.spent();
        self.checkpoint.counts.cpu_seconds += self.meter.lap() - waves.building;
        self.checkpoint.counts.time.triage += waves.recording;
        self.checkpoint.list_uncovered(&self.places);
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
            coverage: coverage.report(),
            untested: generator::untested(&self.campaign.core.profile),
            findings: self.findings.count(),
        };
        self.findings.save()?;
        self.folder.save(&self.checkpoint, &summary)?;
        Ok(summary)
    }
}

/// Passes on a worker's messages, up to its failure or the end of its stream.
fn forward(worker: usize, socket: &UnixStream, inbox: &Sender<(usize, Message)>) {
    loop {
        let message = link::receive::<Message>(socket).unwrap_or_else(|_| Err("it died".to_owned()));
        let is_last = message.is_err();
        if inbox.send((worker, message)).is_err() || is_last {
            return;
        }
    }
}

fn is_due(last: &mut Instant, period: Duration) -> bool {
    let is_due = last.elapsed() >= period;
    if is_due {
        *last = Instant::now();
    }
    is_due
}
