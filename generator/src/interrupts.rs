//! Interrupts: from the pins, from software, and `wfi`. A core takes them when it likes, so their handlers leave the
//! program as it was.

use anyhow::Result;
use corpus::{Item, Pulse};
use isa::csr::{self, status};
use isa::{Csr, Privilege, SOFTWARE_PENDING, Unit, op};
use rand::seq::IteratorRandom;
use rand::{Rng, RngExt};

use crate::builder::Builder;

impl Builder<'_> {
    pub fn interrupt(&mut self) -> Result<()> {
        let (mode, pins) = (self.hart.privilege(), self.profile.interrupt_pins.unwrap_or(0));
        let (registers, bits) = (Csr::trap_registers(mode), self.random.next_u64() & 0xaaa);
        match self.random.random_range(0..8) {
            0..3 if let Some(interrupt) = (0..16).filter(|pin| pins >> pin & 1 == 1).choose(self.random) => {
                let length = if self.random.random() { u32::MAX } else { self.random.random_range(1..200) };
                let delay = self.random.random_range(0..64);
                self.emit(Item::Pulse(Pulse { interrupt, delay, length }))?;
                self.instruction(Unit::Alu)
            }
            _ if mode == Privilege::User => self.instruction(Unit::Alu),
            3 | 4 if self.profile.has_mode(Privilege::Supervisor) => {
                let opcode = [&op::CSRRS, &op::CSRRS, &op::CSRRC, &op::CSRRW][self.random.random_range(0..4)];
                self.change_csr(opcode, registers.pending, bits & SOFTWARE_PENDING)
            }
            // The harness wakes a core that sleeps, through a pin that is enabled. S-mode's handler may disable its own.
            5 if self.hart.csr(csr::MIE).unwrap_or(0) & pins & !SOFTWARE_PENDING != 0 => {
                self.attempt(op::WFI.with([]), |step| step.trap.is_none()).map(drop)
            }
            // A window of a few instructions, in which what is pending may be taken.
            6 => {
                let enable = if mode == Privilege::Machine { status::MIE } else { status::SIE };
                let (csr, bits) =
                    if self.random.random() { (registers.status, enable) } else { (registers.enabled, bits) };
                let rs1 = self.constant(bits)?;
                self.emit_instruction(op::CSRRS.with([0, csr.into(), rs1.into()]))?;
                self.keeping(rs1, |builder| {
                    (0..builder.random.random_range(0..8)).try_for_each(|_| builder.instruction(Unit::Alu))
                })?;
                self.emit_instruction(op::CSRRC.with([0, csr.into(), rs1.into()]))
            }
            _ => self.change_csr(&op::CSRRS, registers.enabled, bits),
        }
    }
}
