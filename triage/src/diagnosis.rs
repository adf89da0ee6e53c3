//! From a mismatch to its cause, and from a new cause to its evidence.

use anyhow::Result;
use corpus::TestCase;
use harness::{Core, Event, Harness, Mismatch};
use isa::{Csr, Profile};
use spike::Hart;
use toolchain::cpu_seconds;

use crate::Case;
use crate::cause::Cause;
use crate::evidence::{self, Evidence, PlainSpike};
use crate::experiments::Experiments;
use crate::hazard::{any_instruction, plainest, within_a_page};
use crate::reduce::{Excerpts, Trials, blank_instructions, drop_items, isolate, simplify};
use crate::symptom::{Symptom, is_diffuse};

/// One reduction may simulate this many times the cycles of its program and of one hang. A fault
/// whose two instructions lie a whole program apart takes about ten.
const BUDGET: u64 = 24;

/// Working out one step again costs about as much as this fraction of a simulated cycle.
const STEPS_PER_CYCLE: u64 = 8;

struct Reduced {
    cause: Cause,
    test_case: TestCase,
    keeps_operands: bool,
}

pub struct Diagnosis {
    pub cause: Cause,
    /// What it cost, in cycles of simulation.
    pub cycles: u64,
    pub(crate) symptom: Symptom,
    /// It has only the instructions that it needs, but may have more set-up.
    pub(crate) reduced: TestCase,
    pub(crate) original: (Mismatch, Symptom),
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
        let (started, is_first) = (cpu_seconds(), case.history.get().is_none());
        let history = case.history.get_or_init(|| case.history(harness, &self.start_csrs));
        let limit = BUDGET * (case.cycles + harness.system.patience());
        let mut trials = Trials::new(harness, &self.profile, symptom.clone(), limit);
        let reduced = match self.by_excerpt(case, history, mismatch, &mut trials) {
            Some(reduced) => reduced,
            None => self.in_place(case, history, mismatch, &mut trials)?,
        };
        Ok(Diagnosis {
            cause: reduced.cause,
            cycles: trials.cycles + if is_first { history.len() as u64 / STEPS_PER_CYCLE } else { 0 },
            symptom: trials.symptom,
            reduced: reduced.test_case,
            original: (mismatch.clone(), symptom.clone()),
            keeps_operands: reduced.keeps_operands,
            skips_ending: trials.skips_ending,
            cpu_seconds: cpu_seconds() - started,
        })
    }

    fn by_excerpt(&self, case: &Case, history: &[Event], mismatch: &Mismatch, trials: &mut Trials) -> Option<Reduced> {
        trials.skips_ending = !is_diffuse(&mismatch.kind);
        let excerpts = &Excerpts::new(&self.profile, case.program(), case.image.bus_seed, history.first()?, mismatch);
        let test_case = |events: &[Event]| TestCase::Generated(Box::new(excerpts.program(events)));
        if let Some(addi) =
            history.get(mismatch.step).and_then(|victim| any_instruction(excerpts, victim, mismatch, trials))
        {
            let cause = Cause::of_any_instruction(&trials.symptom, mismatch);
            return Some(Reduced { cause, test_case: test_case(&[addi]), keeps_operands: false });
        }
        if let Some((fetch, found)) =
            history.get(mismatch.step).and_then(|victim| within_a_page(excerpts, victim, mismatch, trials))
        {
            let events = [fetch];
            return Some(Reduced {
                cause: Cause::of_sequence(&trials.symptom, &found, &events),
                test_case: test_case(&events),
                keeps_operands: false,
            });
        }
        let isolated = isolate(excerpts, &case.image, history, mismatch, trials);
        let found = isolated.as_ref().and_then(|events| trials.shows(&excerpts.program(events)));
        trials.instruction = None;
        let (events, found) = isolated.zip(found)?;
        let is_lone =
            events.len() == 1 && events[0].step.instruction == found.at.instruction && !is_diffuse(&found.kind);
        let outcome =
            is_lone.then(|| Experiments { excerpts, trials, common_bits: 0 }.run(&events[0], &found)).flatten();
        let (cause, events, keeps_operands) = match outcome {
            Some(outcome) => (Cause::of_lone(&outcome), vec![outcome.event], outcome.is_ordinary),
            None => {
                let (events, found) = plainest(excerpts, events, found, trials);
                (Cause::of_sequence(&trials.symptom, &found, &events), events, false)
            }
        };
        Some(Reduced { cause, test_case: test_case(&events), keeps_operands })
    }

    fn in_place(&self, case: &Case, history: &[Event], mismatch: &Mismatch, trials: &mut Trials) -> Result<Reduced> {
        trials.skips_ending = false;
        let shorter = match case.program() {
            Some(program) => TestCase::Generated(Box::new(drop_items(program, trials))),
            None => TestCase::Imported(blank_instructions(&case.image, history, mismatch, trials)),
        };
        let left = Case::run(trials.harness, shorter)?;
        let mut events = left.history(trials.harness, &self.start_csrs);
        let found = left.mismatches.iter().find(|found| trials.symptom.is_of(found, &self.profile)).unwrap_or(mismatch);
        // What is left may have lost the need for its place.
        if let Some(reduced) = self.by_excerpt(&left, &events, found, trials) {
            return Ok(reduced);
        }
        trials.skips_ending = false;
        let is_own = |pc| left.image.is_own(pc);
        events.truncate(
            events
                .iter()
                .rposition(|event| is_own(event.step.pc))
                .filter(|_| is_diffuse(&found.kind))
                .unwrap_or(found.step + 1),
        );
        events.retain(|event| is_own(event.step.pc) && !event.step.instruction.is_nop());
        Ok(Reduced {
            cause: Cause::of_sequence(&trials.symptom, found, &events),
            test_case: left.test_case,
            keeps_operands: false,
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
