//! `trace.txt`: each step of the reduced program, as Spike and the core made it.

use harness::{Event, Mismatch};
use isa::Profile;

use crate::explain::{flags, outcomes, result};

/// An ELF that could not be shortened may run for long.
const MAX_LINES: usize = 10_000;

/// `first` is the number of the first step worth showing.
pub fn write(history: &[Event], first: usize, mismatches: &[Mismatch], profile: &Profile) -> String {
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
            step.instruction.0,
            step.instruction.to_string(),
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
