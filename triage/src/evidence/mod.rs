//! The files of a finding's folder, all but the waveform.

mod assembly;
mod report;
mod self_check;
mod standalone;
mod trace;

use anyhow::{Context, Result};
use corpus::TestCase;
use harness::{Executed, Harness, Kind};
use isa::{Csr, Xlen};

pub use self::self_check::{PlainSpike, SelfCheck};
use self::standalone::Writer;
use crate::diagnosis::Diagnosis;
use crate::explain::outcomes;
use crate::reduce::{YOUNGER_STEPS, victim};
use crate::symptom::is_diffuse;
use crate::{Case, Explanation, Finding, Symptom, Triage};

pub struct Evidence {
    pub finding: Finding,
    pub files: Vec<(&'static str, Vec<u8>)>,
}

/// `diagnosis` holds the program as small as it will get.
pub fn gather(triage: &mut Triage, harness: &mut Harness, original: &Case, diagnosis: &Diagnosis) -> Result<Evidence> {
    let (profile, Diagnosis { cause, symptom, reduced, .. }) = (&triage.profile, diagnosis);
    let case = Case::run(harness, reduced.clone())?;
    let mismatch = case.mismatches.iter().find(|mismatch| symptom.is_of(mismatch, profile));
    let mismatch = mismatch
        .context("a program gave two different results; check that the design has no state outside the model")?;
    let history = case.history(harness, &triage.start_csrs);
    let mut mismatch = mismatch.clone();
    if let (Kind::Memory { .. }, Some(step)) = (&mismatch.kind, victim(&history, &mismatch)) {
        let store = &history[step];
        (mismatch.step, mismatch.at, mismatch.before) = (step, Executed::of(&store.step), Vec::new());
        (mismatch.sources, mismatch.cycle) =
            (store.sources.clone(), store.core.map_or(mismatch.cycle, |core| core.cycle));
    }
    let mismatch = &mismatch;
    let is_in_block = |pc| case.image.is_own(pc);
    let first = history.iter().position(|event| is_in_block(event.step.pc)).unwrap_or(0).min(mismatch.step);
    let last = history.iter().rposition(|event| is_in_block(event.step.pc)).unwrap_or(0).max(mismatch.step);
    let last = if case.image.bounds.is_some() { last } else { mismatch.step + YOUNGER_STEPS };
    let mut mismatches = case.mismatches.clone();
    mismatches.retain(|other| other.step <= last || is_diffuse(&other.kind));
    let trace = trace::write(&history[..history.len().min(last + 1)], first, &mismatches, profile);

    let explanation = Explanation { title: cause.title.clone(), ..Explanation::of(mismatch, profile) };
    let mut files = vec![
        ("original", original.test_case.to_bytes()?),
        ("reduced", reduced.to_bytes()?),
        ("trace.txt", trace.into()),
    ];
    let (code, start, self_check, build, instructions);
    if let TestCase::Generated(program) = reduced {
        let events: Vec<_> = history.into_iter().filter(|event| is_in_block(event.step.pc)).collect();
        let [expected, actual] = outcomes(mismatch, profile);
        let remark = match mismatch.kind {
            // These differ from one start-up to another.
            Kind::Result { .. } if mismatch.at.instruction.csr().is_some_and(Csr::is_counter) => {
                "the core reads a wrong count".to_owned()
            }
            Kind::Assertion(_) => String::new(),
            _ => format!("expected {expected}; the core has {actual}"),
        };
        let fault = (mismatch.at.pc, remark.as_str());
        let writer = Writer { profile, program, events: &events, fault, is_thorough: false };
        let (standalone, outcome) = self_check::choose(writer, mismatch, harness, &mut triage.plain)?;
        let (march, emulation) =
            if profile.xlen() == Xlen::Rv32 { ("rv32g", " -m elf32lriscv") } else { ("rv64g", "") };
        let commands = format!(
            "riscv64-unknown-elf-as -march={march} reduced.S -o reduced.o\nriscv64-unknown-elf-ld{emulation} -n {} reduced.o -o reduced.elf",
            standalone.link_options
        );
        let heading = format!(
            "/* {}\n\n   The instructions that matter are at `test`. To build it:\n\n   {}\n*/\n\n",
            cause.title,
            commands.replace('\n', "\n   ")
        );
        files.extend([("reduced.S", (heading + &standalone.text).into()), ("reduced.elf", standalone.image.to_elf()?)]);
        let bytes: u64 =
            case.image.bounds.iter().flat_map(|bounds| &bounds.blocks).map(|(range, _)| range.end - range.start).sum();
        // The jump to the check is not counted.
        (code, start, self_check, build, instructions) =
            (standalone.blocks, standalone.start, outcome, Some((standalone.text, commands)), bytes as usize / 4 - 1);
    } else {
        let kept: Vec<_> =
            history.iter().take(mismatch.step + 1).filter(|event| !event.step.instruction.is_nop()).collect();
        let lines = kept
            .iter()
            .rev()
            .take(100)
            .rev()
            .map(|event| format!("{:#x}:  {}\n", event.step.pc, event.step.instruction));
        files.push(("reduced.elf", case.image.to_elf()?));
        (code, start, self_check, build, instructions) =
            (lines.collect(), Vec::new(), SelfCheck::Absent, None, kept.len());
    }

    let mut other_symptoms: Vec<_> = case.mismatches.iter().flat_map(|other| Symptom::all(other, profile)).collect();
    other_symptoms.retain(|other| other != symptom);
    let waited = if let Kind::Hang { waited, .. } = mismatch.kind { waited.0 } else { 0 };
    let finding = Finding {
        version: Finding::VERSION,
        id: cause.id.clone(),
        title: cause.title.clone(),
        symptom: symptom.clone(),
        hits: 0,
        first_seen_cpu_seconds: 0.0,
        reduced_instructions: instructions,
        reduction_cpu_seconds: 0.0,
        self_check,
        reproduces: true,
        other_symptoms,
        fault_step: mismatch.step,
        fault_cycle: mismatch.cycle.0.saturating_sub(waited),
        explanation,
        start,
        code,
    };
    files.push(("report.md", report::write(&finding, triage, diagnosis.original_steps, build.as_ref())?.into()));
    Ok(Evidence { finding, files })
}
