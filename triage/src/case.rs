//! A program that has run, with what it showed.

use std::cell::OnceCell;

use anyhow::Result;
use corpus::{Image, Program, TestCase};
use harness::{End, Event, Harness, Mismatch, Retirement, Verdict};
use isa::{Csr, Profile};

use crate::reduce::YOUNGER_STEPS;

pub struct Case {
    pub test_case: TestCase,
    pub image: Image,
    pub mismatches: Vec<Mismatch>,
    pub end: End,
    retirements: Vec<Retirement>,
    steps: usize,
    pub(crate) cycles: u64,
    /// Once a diagnosis has needed it.
    pub(crate) history: OnceCell<Vec<Event>>,
}

impl Case {
    pub fn new(test_case: TestCase, verdict: Verdict, retirements: Vec<Retirement>, profile: &Profile) -> Result<Self> {
        let last = verdict.mismatches.iter().map(|mismatch| mismatch.step).max().unwrap_or(0);
        Ok(Self {
            image: test_case.image(profile)?,
            test_case,
            steps: last.max(verdict.retired as usize) + 1 + YOUNGER_STEPS,
            mismatches: verdict.mismatches,
            end: verdict.end,
            retirements,
            cycles: verdict.cycles.0,
            history: OnceCell::new(),
        })
    }

    pub fn run(harness: &mut Harness, test_case: TestCase) -> Result<Self> {
        let mut retirements = Vec::new();
        let verdict =
            harness.trace(&test_case.image(&harness.core().profile)?, |retirement| retirements.push(*retirement));
        Self::new(test_case, verdict, retirements, &harness.core().profile)
    }

    pub(crate) fn program(&self) -> Option<&Program> {
        if let TestCase::Generated(program) = &self.test_case { Some(program) } else { None }
    }

    pub(crate) fn history(&self, harness: &mut Harness, csrs: &[Csr]) -> Vec<Event> {
        harness.history(&self.image, &self.retirements, csrs, self.steps)
    }
}
