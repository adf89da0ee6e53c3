//! The loop that runs one program.

use anyhow::Result;
use corpus::Image;
use spike::Hart;

use crate::lock_step::LockStep;
use crate::retirement::Collector;
use crate::system::{self, System};
use crate::validity::Validity;
use crate::{Core, Cycles, End, Kind, Retirement, Verdict};

/// Cycles without progress that make a hang. A division takes about 70, and eight cache misses in a
/// row on the slowest seeded bus about 400.
const HANG_CYCLES: u64 = 5_000;

/// Cycles from the last store's retirement until it must have left the core's buffers.
const SETTLE_CYCLES: u64 = 16;

#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// Cycles from a request to its response, in place of the delays that the test's seed draws.
    pub bus_latency: Option<u64>,
    pub max_instructions: u64,
}

impl Default for Options {
    fn default() -> Self {
        Self { bus_latency: None, max_instructions: 10_000_000 }
    }
}

pub struct Harness {
    pub system: System,
    pub options: Options,
    hart: Hart,
    core: Core,
}

impl Harness {
    pub fn new(core: &Core) -> Result<Self> {
        Ok(Self {
            system: System::new(&core.model, &core.bus, &core.profile)?,
            options: Options::default(),
            hart: Hart::new(&core.spike, &core.profile)?,
            core: core.clone(),
        })
    }

    pub fn core(&self) -> &Core {
        &self.core
    }

    pub fn run(&mut self, image: &Image) -> Verdict {
        self.trace(image, |_| {})
    }

    /// Like `run`, and shows each retirement to `observe`.
    pub fn trace(&mut self, image: &Image, observe: impl FnMut(&Retirement)) -> Verdict {
        self.system.start(image, self.options.bus_latency);
        self.hart.reset();
        system::load(image, self.core.profile.reset_pc, &mut self.hart.memory);
        let mut run = Run {
            system: &mut self.system,
            collector: Collector::new(&self.core.retirement),
            lock_step: LockStep::new(&mut self.hart, Validity::new(image, &self.core.profile)),
            options: self.options,
            stop_address: image.stop_address,
            cycle: 0,
            last_progress: 0,
            stop_value: None,
            late_stores: Vec::new(),
            observe,
        };
        let end = match (run.finish(), run.stop_value) {
            // What a program does after it has stopped is its own affair.
            (Err(End::Undefined { .. }), Some(value)) => End::Stopped { value },
            (Ok(end) | Err(end), _) => end,
        };
        let LockStep { mismatches, retired, validity, .. } = run.lock_step;
        Verdict {
            end,
            mismatches,
            cycles: Cycles(run.cycle),
            retired,
            distinct: validity.distinct,
            blocks: validity.blocks,
        }
    }
}

struct Run<'a, F> {
    system: &'a mut System,
    collector: Collector,
    lock_step: LockStep<'a>,
    options: Options,
    stop_address: u64,
    cycle: u64,
    last_progress: u64,
    stop_value: Option<u64>,
    /// The words stored to after the stop, which may not have reached memory.
    late_stores: Vec<u64>,
    observe: F,
}

impl<F: FnMut(&Retirement)> Run<'_, F> {
    fn finish(&mut self) -> Result<End, End> {
        let value = loop {
            self.tick()?;
            match self.stop_value {
                Some(value) => break value,
                None => self.check_progress()?,
            }
        };

        // The core runs on, still compared, while its dirty lines are probed out.
        let stopped = self.cycle;
        while self.cycle < stopped + SETTLE_CYCLES {
            self.tick()?;
        }
        let lines = self.system.bus.recall_all() as u64;
        while !self.system.bus.has_recalled() {
            self.tick()?;
            // A hundred cycles for each line is several times what a probe takes.
            if self.cycle - stopped > self.patience() + lines * 100 {
                self.lock_step.report(Kind::Hang { waited: Cycles(self.cycle - stopped), awaited: None });
                return Err(End::Diverged);
            }
        }
        let (expected, actual) = (&self.lock_step.hart.memory, &self.system.memory);
        let wrong = expected.differences(actual).find(|address| !self.late_stores.contains(address));
        if let Some(address) = wrong {
            let (expected, actual) = (expected.read_u64(address), actual.read_u64(address));
            self.lock_step.report(Kind::Memory { address, expected, actual });
        }
        Ok(End::Stopped { value })
    }

    #[inline]
    fn tick(&mut self) -> Result<(), End> {
        self.system.tick();
        self.cycle += 1;
        self.collector.sample(&self.system.model, Cycles(self.cycle));
        while let Some(retirement) = self.collector.next_complete() {
            (self.observe)(&retirement);
            let step = self.lock_step.compare(&retirement)?;
            self.last_progress = self.cycle;
            match (step.store, self.stop_value) {
                (Some(store), Some(_)) => self.late_stores.push(store.address & !7),
                (Some(store), None) if store.address == self.stop_address => self.stop_value = Some(store.value),
                (None, None)
                    if self.lock_step.hart.pc() == step.pc
                        && step.changed.is_none()
                        && step.privilege == self.lock_step.hart.privilege() =>
                {
                    return Err(End::Undefined { pc: step.pc, reason: "loops for ever" });
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn patience(&self) -> u64 {
        // One instruction may wait for eight responses: two page walks, its fetch and its data.
        HANG_CYCLES + 32 * self.options.bus_latency.unwrap_or(0)
    }

    #[inline]
    fn check_progress(&mut self) -> Result<(), End> {
        let waited = self.cycle - self.last_progress;
        if waited > self.patience() {
            return Err(self.lock_step.hang(Cycles(self.cycle), Cycles(waited), self.collector.awaited()));
        }
        if self.lock_step.retired >= self.options.max_instructions {
            return Err(End::Undefined { pc: self.lock_step.hart.pc(), reason: "reaches the instruction limit" });
        }
        Ok(())
    }
}
