//! One core and its reference, ready to run programs.

use std::ops::{ControlFlow, RangeInclusive};
use std::path::Path;

use anyhow::Result;
use corpus::Image;
use spike::Hart;

use crate::{Core, Mismatch, Retirement, System, Verdict, end_state, run};

pub struct Harness {
    pub system: System,
    /// A program that runs more is given up.
    pub max_instructions: u64,
    pub(crate) hart: Hart,
    pub(crate) core: Core,
}

impl Harness {
    pub const MAX_INSTRUCTIONS: u64 = 10_000_000;

    pub fn new(core: &Core) -> Result<Self> {
        Ok(Self {
            system: System::new(&core.model, &core.pins, &core.profile)?,
            max_instructions: Self::MAX_INSTRUCTIONS,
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
    pub fn trace(&mut self, image: &Image, mut observe: impl FnMut(&Retirement)) -> Verdict {
        self.watch(image, |retirement, _| {
            observe(retirement);
            ControlFlow::Continue(())
        })
    }

    /// Like `trace`, but `observe` also sees the mismatches so far, and may break off the run.
    pub fn watch(
        &mut self,
        image: &Image,
        observe: impl FnMut(&Retirement, &[Mismatch]) -> ControlFlow<()>,
    ) -> Verdict {
        self.system.start(image);
        self.compare(image, observe)
    }

    /// Like `run`, and writes `cycles` to an FST file, even if the comparison ends before them. The
    /// core must come from `Core::with_waves`. Without `cycles`, it writes the whole run.
    pub fn record(&mut self, image: &Image, cycles: Option<RangeInclusive<u64>>, path: &Path) -> Result<Verdict> {
        let last = cycles.as_ref().map(|cycles| *cycles.end());
        self.system.start(image);
        self.system.model.start_wave(path, cycles.unwrap_or(0..=u64::MAX))?;
        let verdict = self.compare(image, |retirement, _| match last {
            Some(last) if retirement.cycle.0 > last => ControlFlow::Break(()),
            _ => ControlFlow::Continue(()),
        });
        (self.system.cycle..last.unwrap_or(0)).for_each(|_| self.system.tick());
        self.system.model.finish_wave().map(|()| verdict)
    }

    fn compare(&mut self, image: &Image, observe: impl FnMut(&Retirement, &[Mismatch]) -> ControlFlow<()>) -> Verdict {
        let Self { system, hart, core, max_instructions } = self;
        match &core.retirement {
            Some(pins) => run::in_lock_step(image, system, hart, &core.profile, pins, *max_instructions, observe),
            None => end_state::compare(image, system, hart, &core.profile, *max_instructions),
        }
    }
}
