//! One core and its reference, ready to run programs.

use anyhow::Result;
use corpus::Image;
use spike::Hart;

use crate::{Core, Retirement, System, Verdict, end_state, run};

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
    pub fn trace(&mut self, image: &Image, observe: impl FnMut(&Retirement)) -> Verdict {
        self.system.start(image);
        let Self { system, hart, core, max_instructions } = self;
        match &core.retirement {
            Some(pins) => run::in_lock_step(image, system, hart, &core.profile, pins, *max_instructions, observe),
            None => end_state::compare(image, system, hart, &core.profile, *max_instructions),
        }
    }
}
