//! Makes Spike do as the core did after a mismatch, so that a known bug does not hide the next one.

use isa::{Register, Unit, csr};
use spike::{Hart, Step, Trap};

use crate::Retirement;

/// A count or a flag that went wrong once would otherwise be wrong at every later read.
pub fn adopt_csr(hart: &mut Hart, step: &Step, expected: u64, actual: u64) {
    let mut count = |counter| {
        let value = hart.csr(counter).unwrap_or(0);
        hart.set_csr(counter, value.wrapping_add(actual).wrapping_sub(expected));
    };
    match step.instruction.csr().filter(|_| step.csr_write.is_none()) {
        Some(csr::MINSTRET | csr::INSTRET) => count(csr::MINSTRET),
        Some(csr::MINSTRETH | csr::INSTRETH) => count(csr::MINSTRETH),
        Some(csr::FFLAGS | csr::FCSR) => hart.set_flags(actual),
        _ => {}
    }
}

/// Replaces Spike's last step, on whose trap the two disagree. Returns the new step, or `None` if too
/// little is known of what the core did.
pub fn follow_trap(hart: &mut Hart, step: &Step, core: &Retirement) -> Option<Step> {
    if step.store.is_some() || !hart.profile().takes_traps() {
        return None;
    }
    let nothing = Step { trap: None, changed: None, load: None, csr_write: None, flags: 0, ..*step };
    if core.trapped {
        let trap = Trap { cause: core.cause.filter(|cause| cause.has_instruction())?, tval: core.tval? };
        hart.undo(step);
        hart.take_trap(trap);
        return Some(Step { trap: Some(trap), ..nothing });
    }

    // Only an instruction whose whole effect is on one integer register can be copied.
    let only_reads = match step.instruction.unit()? {
        Unit::Csr => step.instruction.csr_write(0, 0).is_none(),
        unit => matches!(unit, Unit::Alu | Unit::Multiply | Unit::Divide | Unit::Load),
    };
    let register @ Register::X(_) = step.instruction.destination().filter(|_| only_reads)? else { return None };
    let value = core.value.filter(|_| core.destination == Some(register))?;
    hart.undo(step);
    hart.set(register, value);
    hart.set_pc(step.pc + step.instruction.length());
    // Bit 2 of `mcountinhibit` stops the count.
    if let Some(count) = hart.csr(csr::MINSTRET).filter(|_| hart.csr(csr::MCOUNTINHIBIT).unwrap_or(0) & 4 == 0) {
        hart.set_csr(csr::MINSTRET, count.wrapping_add(1));
    }
    Some(Step { changed: Some(register), ..nothing })
}
