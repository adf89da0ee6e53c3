//! Turns differences from Spike into findings.

use std::borrow::Cow;

use corpus::TestCase;
use libafl::Error;
use libafl::executors::ExitKind;
use libafl::feedbacks::{Feedback, StateInitializer};
use libafl_bolts::Named;
use triage::{Evidence, Explanation};

use crate::into_libafl;
use crate::link::Link;
use crate::observers::Observers;

/// Reports every mismatch, but fires only for one that has no folder yet, so a repeat costs only a count.
pub struct SpikeObjective(pub Evidence);

impl<S> Feedback<Link, TestCase, Observers, S> for SpikeObjective {
    fn is_interesting(
        &mut self,
        _: &mut S,
        link: &mut Link,
        input: &TestCase,
        observers: &Observers,
        _: &ExitKind,
    ) -> Result<bool, Error> {
        let (_, (outcome, ())) = observers;
        let mut is_new = false;
        for explanation in outcome.verdict.iter().flat_map(|verdict| &verdict.mismatches).map(Explanation::of) {
            if !self.0.exists(&explanation.signature) {
                self.0.save(&explanation, input).map_err(into_libafl)?;
                is_new = true;
            }
            if !link.report.findings.contains(&explanation.signature) {
                link.report.findings.push(explanation.signature);
            }
        }
        Ok(is_new)
    }
}

impl<S> StateInitializer<S> for SpikeObjective {}

impl Named for SpikeObjective {
    fn name(&self) -> &Cow<'static, str> {
        &Cow::Borrowed("spike")
    }
}
