//! `trace.txt`: each step of the reduced program, as Spike and the core made it.

use harness::{Event, Mismatch};
use isa::Profile;

use crate::Case;
use crate::explain::{flags, outcomes, result};
use crate::reduce::YOUNGER_STEPS;
use crate::symptom::is_diffuse;

/// An ELF that could not be shortened may run for long.
const MAX_LINES: usize = 10_000;

/// It leaves out start-up and the ending, unless `fault` is there.
pub fn write(case: &Case, history: &[Event], fault: &Mismatch, profile: &Profile) -> String {
    let is_own = |event: &Event| case.image.is_own(event.step.pc);
    let first = history.iter().position(is_own).unwrap_or(0).min(fault.step);
    let last = if case.program().is_some() {
        history.iter().rposition(is_own).unwrap_or(0).max(fault.step)
    } else {
        fault.step + YOUNGER_STEPS
    };
    let history = &history[..history.len().min(last + 1)];
    let mismatches: Vec<_> =
        case.mismatches.iter().filter(|other| other.step <= last || is_diffuse(&other.kind)).collect();
    let mut text =
        format!("{:>7} {:<4} {:<12} {:<8}  {:<34} Spike's outcome\n", "cycle", "mode", "pc", "encoding", "instruction");
    for (number, event) in history.iter().enumerate().skip(first.max(history.len().saturating_sub(MAX_LINES))) {
        let step = &event.step;
        let effects = [
            step.trap.map(|trap| format!("{}, tval = {:#x}", trap.cause, trap.tval)),
            event
                .result
                .filter(|(register, _)| register.index() != 0)
                .map(|(register, bits)| result(step.instruction, register, bits, profile)),
            (step.flags != 0).then(|| flags(step.flags)),
            step.csr_write.map(|write| format!("{} <- {:#x}", write.csr, write.attempted)),
            step.store.map(|store| format!("[{:#x}] <- {:#x}", store.address, store.value)),
        ];
        let line = format!(
            "{:>7} {:<4} {:<#12x} {:08x}  {:<34} {}",
            event.core.map_or("-".to_owned(), |core| core.cycle.0.to_string()),
            step.privilege.letter(),
            step.pc,
            step.encoding.0,
            if step.was_fetched() { step.encoding.text(&profile.isa) } else { String::new() },
            effects.into_iter().flatten().collect::<Vec<_>>().join("; ")
        );
        text += line.trim_end();
        text.push('\n');
        for mismatch in mismatches.iter().filter(|mismatch| mismatch.step.min(history.len() - 1) == number) {
            let [expected, actual] = outcomes(mismatch, profile);
            text += &format!("{:>7} MISMATCH: expected {expected}; the core has {actual}\n", mismatch.cycle.0);
        }
    }
    text
}
