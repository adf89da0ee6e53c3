//! From a mismatch to its cause, and from a new cause to its evidence.

use std::cell::OnceCell;

use anyhow::Result;
use corpus::{Image, TestCase};
use harness::{Core, End, Event, Harness, Mismatch, Retirement, Verdict};
use isa::{Csr, Profile};
use spike::Hart;
use toolchain::cpu_seconds;

use crate::cause::Cause;
use crate::evidence::{self, Evidence, PlainSpike};
use crate::experiments::Experiments;
use crate::hazard::plainest;
use crate::reduce::{Excerpts, Trials, YOUNGER_STEPS, blank_instructions, drop_items, isolate, simplify};
use crate::symptom::{Symptom, is_diffuse};

/// One reduction may simulate this many times the cycles of its program and of one hang. A fault
/// whose two instructions lie a whole program apart takes about ten.
const BUDGET: u64 = 60;

/// Working out one step again costs about as much as this fraction of a simulated cycle.
const STEPS_PER_CYCLE: u64 = 8;

/// A program that has run, with what it showed.
pub struct Case {
    pub test_case: TestCase,
    pub image: Image,
    pub mismatches: Vec<Mismatch>,
    pub end: End,
    retirements: Vec<Retirement>,
    steps: usize,
    cycles: u64,
    history: OnceCell<Vec<Event>>,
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

    pub(crate) fn history(&self, harness: &mut Harness, csrs: &[Csr]) -> Vec<Event> {
        harness.history(&self.image, &self.retirements, csrs, self.steps)
    }
}

pub struct Diagnosis {
    pub cause: Cause,
    /// What it cost, in cycles of simulation.
    pub cycles: u64,
    pub(crate) symptom: Symptom,
    /// It has only the instructions that it needs, but may have more set-up.
    pub(crate) reduced: TestCase,
    pub(crate) original_steps: usize,
    keeps_operands: bool,
    skips_ending: bool,
    cpu_seconds: f64,
}

pub struct Triage {
    /// The core, in words.
    pub(crate) name: String,
    /// The options that select this core for `hifuzz replay`.
    pub(crate) options: Vec<String>,
    pub(crate) profile: Profile,
    pub(crate) start_csrs: Vec<Csr>,
    pub(crate) plain: PlainSpike,
}

impl Triage {
    pub fn new(core: &Core, options: &[String]) -> Result<Self> {
        let profile = core.profile.clone();
        Ok(Self {
            name: if core.description.is_empty() { &core.name } else { &core.description }.clone(),
            options: options.to_vec(),
            start_csrs: generator::start_csrs(&mut Hart::new(&core.spike, &profile)?, &profile),
            plain: PlainSpike::new(&core.spike, &profile)?,
            profile,
        })
    }

    /// Reduces the program only as far as naming the cause needs.
    pub(crate) fn diagnose(
        &self,
        harness: &mut Harness,
        case: &Case,
        mismatch: &Mismatch,
        symptom: &Symptom,
    ) -> Result<Diagnosis> {
        let (started, profile, is_first) = (cpu_seconds(), &self.profile, case.history.get().is_none());
        let history = case.history.get_or_init(|| case.history(harness, &self.start_csrs));
        let limit = BUDGET * (case.cycles + harness.system.patience());
        let mut trials = Trials::new(harness, profile, symptom.clone(), limit);
        trials.skips_ending = !is_diffuse(&mismatch.kind);
        let program = if let TestCase::Generated(program) = &case.test_case { Some(&**program) } else { None };
        let excerpts = history.first().map(|reset| Excerpts::new(profile, program, case.image.bus_seed, reset));
        let isolated = excerpts.as_ref().and_then(|excerpts| {
            let events = isolate(excerpts, &case.image, history, mismatch, &mut trials)?;
            Some((excerpts, trials.shows(&excerpts.program(&events))?, events))
        });

        let mut keeps_operands = false;
        let (cause, reduced) = if let Some((excerpts, found, events)) = isolated {
            let is_lone =
                events.len() == 1 && events[0].step.instruction == found.at.instruction && !is_diffuse(&found.kind);
            let outcome = is_lone
                .then(|| Experiments { excerpts, trials: &mut trials, common_bits: 0 }.run(&events[0], &found))
                .flatten();
            keeps_operands = outcome.as_ref().is_some_and(|outcome| outcome.is_ordinary);
            let (cause, events) = match outcome {
                Some(outcome) => (Cause::of_lone(&outcome), vec![outcome.event]),
                None => {
                    let (events, found) = plainest(excerpts, events, found, &mut trials);
                    (Cause::of_sequence(&trials.symptom, &found, &events), events)
                }
            };
            (cause, TestCase::Generated(Box::new(excerpts.program(&events))))
        } else {
            trials.skips_ending = false;
            let reduced = match program {
                Some(program) => TestCase::Generated(Box::new(drop_items(program, &mut trials))),
                None => TestCase::Imported(blank_instructions(&case.image, history, mismatch, &mut trials)),
            };
            let left = Case::run(trials.harness, reduced)?;
            let mut events = left.history(trials.harness, &[]);
            let is_own = |pc| left.image.bounds.as_ref().is_none_or(|bounds| bounds.block_at(pc).is_some());
            events.retain(|event| is_own(event.step.pc) && !event.step.instruction.is_nop());
            let found = left.mismatches.iter().find(|found| symptom.is_of(found, profile)).unwrap_or(mismatch);
            (Cause::of_sequence(symptom, found, &events), left.test_case)
        };
        Ok(Diagnosis {
            cause,
            cycles: trials.cycles + if is_first { history.len() as u64 / STEPS_PER_CYCLE } else { 0 },
            symptom: trials.symptom,
            reduced,
            original_steps: mismatch.step + 1,
            keeps_operands,
            skips_ending: trials.skips_ending,
            cpu_seconds: cpu_seconds() - started,
        })
    }

    /// Finishes the reduction, and makes the finding's files.
    pub(crate) fn document(
        &mut self,
        harness: &mut Harness,
        case: &Case,
        mut diagnosis: Diagnosis,
    ) -> Result<Evidence> {
        let started = cpu_seconds();
        if let TestCase::Generated(program) = &mut diagnosis.reduced {
            let limit = BUDGET * (case.cycles + harness.system.patience());
            let mut trials = Trials::new(harness, &self.profile, diagnosis.symptom.clone(), limit);
            trials.skips_ending = diagnosis.skips_ending;
            if program.blocks.len() > 1 || program.blocks[0].items.len() > 2 {
                **program = drop_items(program, &mut trials);
            }
            if let Some(mismatch) = trials.shows(program) {
                **program = simplify(program, &mismatch, diagnosis.keeps_operands, &mut trials);
            }
        }
        let mut evidence = evidence::gather(self, harness, case, &diagnosis)?;
        evidence.finding.reduction_cpu_seconds = diagnosis.cpu_seconds + cpu_seconds() - started;
        Ok(evidence)
    }
}
