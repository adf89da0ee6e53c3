//! Changes of privilege, and instructions that are meant to trap.

use anyhow::Result;
use corpus::Item;
use isa::csr::{self, status};
use isa::{Csr, Extension, Instruction, Operand, Privilege, Unit, Unmapped, op};
use rand::RngExt;
use rand::seq::IndexedRandom;

use crate::builder::Builder;
use crate::{ProgramPlan, values};

impl Builder<'_> {
    pub fn choose_mode(&mut self, plan: &ProgramPlan) {
        let modes: Vec<_> = Privilege::ALL
            .into_iter()
            .zip(plan.privilege_mix)
            .filter(|(mode, _)| self.profile.has_mode(*mode))
            .collect();
        self.mode =
            modes.choose_weighted(self.random, |(_, weight)| *weight).map_or(Privilege::Machine, |(mode, _)| *mode);
    }

    /// Gets to the chosen mode from wherever a trap or the last block left the hart.
    pub fn enter_mode(&mut self) -> Result<()> {
        let cannot_return = |builder: &Self| {
            builder.hart.privilege() == Privilege::Supervisor
                && builder.mode == Privilege::User
                && builder.hart.csr(csr::MSTATUS).is_some_and(|value| value & status::TSR != 0)
        };
        while self.hart.privilege() < self.mode || cannot_return(self) {
            self.emit_instruction(op::ECALL.with([]))?;
        }
        self.revive_floats()?;
        if self.hart.privilege() > self.mode {
            // A core that has missed a trap is in too low a mode. This traps there, before the return could go astray.
            self.emit_instruction(op::CSRRS.with([0, Csr::trap_registers(self.hart.privilege()).epc.into(), 0]))?;
            let temporary = self.temporary();
            self.emit(Item::Return { from: self.hart.privilege(), to: self.mode, temporary })?;
        }
        Ok(())
    }

    /// One instruction that traps, if the core can take traps at all.
    pub fn exception(&mut self) -> Result<()> {
        if !self.profile.takes_traps() {
            return Ok(());
        }
        let units = [Unit::Load, Unit::Store, Unit::FloatLoad, Unit::FloatStore];
        let unit = Some(units[self.random.random_range(0..4)]).filter(|&unit| !self.catalogue.of(unit).is_empty());
        let access = self.opcode(unit.unwrap_or(Unit::Load));
        let instruction = match self.random.random_range(0..8) {
            0 => op::ECALL.with([]),
            1 => op::EBREAK.with([]),
            2 | 3 if access.access_bytes() > 1 => {
                let misalignment = self.random.random_range(1..access.access_bytes() as u32);
                return self.memory_access(access, misalignment);
            }
            4 => match self.unmapped_address() {
                Some(address) => {
                    let base = self.constant(address)?;
                    self.with_operands(access).with(Operand::Base, base).with(access.operands[1], 0)
                }
                None => op::EBREAK.with([]),
            },
            _ => self.illegal_instruction(),
        };
        self.emit_instruction(instruction)
    }

    fn unmapped_address(&mut self) -> Option<u64> {
        (self.profile.unmapped == Unmapped::Fault).then_some(())?;
        let candidates = (0..8).map(|_| values::integer(self.random) & self.profile.xlen().mask() & !7);
        candidates.into_iter().find(|&address| self.profile.region(address, 1).is_none())
    }

    fn illegal_instruction(&mut self) -> Instruction {
        let privilege = self.hart.privilege();
        let opcode = self.opcode(Unit::Csr);
        let access = self.with_operands(opcode);
        let forbidden = match self.random.random_range(0..6) {
            0 => self.catalogue.missing.choose(self.random).map(|&csr| access.with(Operand::Csr, csr)),
            1 => self.catalogue.readable.choose(self.random).and_then(|&csr| {
                match (csr.is_open_to(privilege), csr.is_read_only()) {
                    (false, _) => Some(access.with(Operand::Csr, csr)),
                    (true, true) => {
                        Some(op::CSRRW.with([access.get(Operand::Rd), csr.into(), access.get(Operand::Rs1)]))
                    }
                    (true, false) => None,
                }
            }),
            2 if privilege < Privilege::Machine => Some(op::MRET.with([])),
            3 if privilege == Privilege::User => {
                Some(self.with_operands([&op::SRET, &op::SFENCE_VMA][usize::from(access.0 >> 7 & 1 == 1)]))
            }
            4 if self.profile.has(Extension::F) && self.profile.traps_on_reserved_rounding() => {
                let opcode = self.opcode(Unit::FloatMultiplyAdd);
                Some(self.with_operands(opcode).with(Operand::Rounding, self.random.random_range(5..7)))
            }
            _ => None,
        };
        // All zeros is illegal for ever.
        forbidden.filter(|&instruction| !self.profile.is_unmodelled_instruction(instruction)).unwrap_or(Instruction(0))
    }
}
