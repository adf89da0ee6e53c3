//! Judges the interrupts that a core takes, or fails to. Spike takes one only when the core has.

use isa::{Cause, Csr, Privilege, csr};
use spike::{Hart, Step};

use crate::pins::{LAG, Levels};
use crate::{Kind, Retirement};

#[derive(Default)]
pub struct Interrupts {
    /// The bits of `mip` that software has set.
    software: u64,
    /// Those that the core must know of by now, and the step at which it must know of all.
    settled: u64,
    settles_at: u64,
    /// The steps in a row at which one was due.
    overdue: u64,
    /// Taken since the harness last asked.
    pub taken: u64,
    /// Where no signal gave the cause of the last one: the causes that it may have had.
    alternatives: u64,
}

impl Interrupts {
    /// After each of Spike's steps, of which this is number `retired`.
    #[inline]
    pub fn note(&mut self, step: &Step, hart: &Hart, retired: u64) {
        if step.csr_write.is_some_and(|write| write.csr.underlying() == csr::MIP) {
            self.software = hart.csr(csr::MIP).unwrap_or(0);
            (self.settled, self.settles_at) = (self.settled & self.software, retired + LAG);
        }
        // A return must look at them afresh.
        if self.settled != self.software && (retired >= self.settles_at || step.instruction.is_trap_return()) {
            self.settled = self.software;
        }
        if let Some(number) = step.cause().and_then(Cause::interrupt) {
            (self.taken, self.overdue) = (self.taken | 1 << number, 0);
        }
    }

    /// Before an instruction: the interrupt that the core should have taken long ago, if there is one.
    #[inline]
    pub fn missed(&mut self, hart: &Hart, levels: Levels) -> Option<Kind> {
        let pending = self.software | u64::from(levels.steadily);
        let due = hart.choose_interrupt(pending);
        self.overdue = due.map_or(0, |_| self.overdue + 1);
        due.filter(|_| self.overdue > LAG).map(|cause| Kind::Interrupt { expected: Some(cause), actual: None })
    }

    /// What is wrong with taking `actual` now, if anything.
    pub fn judge(&self, actual: Cause, hart: &Hart, levels: Levels) -> Option<Kind> {
        let claimed = actual.interrupt().map_or(0, |number| 1 << number) & (self.software | u64::from(levels.lately));
        let is_entitled = hart.choose_interrupt(claimed) == Some(actual);
        let expected =
            hart.choose_interrupt(claimed | self.settled | u64::from(levels.steadily)).filter(|_| is_entitled);
        (expected != Some(actual)).then_some(Kind::Interrupt { expected, actual: Some(actual) })
    }

    /// For a core whose interrupts show only as a jump, as under RVFI: the most urgent that would explain `core`.
    /// The error is for one that may have come on top of another.
    #[cold]
    pub fn infer(&mut self, hart: &Hart, core: &Retirement) -> Result<Option<Cause>, &'static str> {
        let (xlen, pending) = (hart.profile().xlen(), self.software | u64::from(core.levels.lately));
        let delegated = hart.csr(csr::MIDELEG).unwrap_or(0);
        let possible = (0..16).filter(|&number| hart.choose_interrupt(pending & 1 << number).is_some());
        let leads_there = |&number: &u32| {
            let mode = if delegated >> number & 1 == 1 { Privilege::Supervisor } else { Privilege::Machine };
            let tvec = hart.csr(Csr::trap_registers(mode).tvec).unwrap_or(0);
            core.pc == Some((tvec & !3) + (tvec & 1) * 4 * u64::from(number))
        };
        let alternatives = possible.clone().filter(leads_there).fold(0, |bits, number| bits | 1 << number);
        if alternatives & !delegated != 0 && possible.into_iter().any(|number| delegated >> number & 1 == 1) {
            return Err("may have taken two interrupts that no signal shows");
        }
        self.alternatives = alternatives;
        Ok(hart.choose_interrupt(alternatives).and_then(|cause| Some(Cause::of_interrupt(cause.interrupt()?, xlen))))
    }

    /// The reading of a CSR that is right for these pins, and nearest to the core's `actual`.
    pub fn nearest_legal(&self, csr: Csr, [expected, actual]: [u64; 2], hart: &Hart, levels: Levels) -> u64 {
        let shown = match csr {
            csr::MIP => u64::MAX,
            csr::SIP => hart.csr(csr::MIDELEG).unwrap_or(0),
            csr::MCAUSE | csr::SCAUSE => {
                let may_be =
                    |value| Cause(value).interrupt().is_some_and(|number| self.alternatives >> number & 1 == 1);
                return if may_be(expected) && may_be(actual) { actual } else { expected };
            }
            _ => 0,
        };
        expected | shown & (u64::from(levels.steadily) | u64::from(levels.lately) & actual)
    }
}
