//! AMOs, and LR and SC in and out of a reservation.

use anyhow::Result;
use isa::{Instruction, Opcode, Operand, Unit, Xlen, op};
use rand::RngExt;

use crate::builder::Builder;

impl Builder<'_> {
    /// LR and SC are two of eleven opcodes, but most of what can go wrong.
    pub fn atomic_opcode(&mut self) -> &'static Opcode {
        match self.random.random_range(0..4) {
            0 => self.reserving()[0],
            1 => self.reserving()[1],
            _ => self.opcode(Unit::Atomic),
        }
    }

    /// An LR, and the SC of its width.
    fn reserving(&mut self) -> [&'static Opcode; 2] {
        let is_double = self.profile.xlen() == Xlen::Rv64 && self.random.random();
        if is_double { [&op::LR_D, &op::SC_D] } else { [&op::LR_W, &op::SC_W] }
    }

    pub fn atomic(&mut self) -> Result<()> {
        if self.random.random_ratio(3, 4) {
            let opcode = self.atomic_opcode();
            let offset = self.data_offset(opcode);
            return self.access(opcode, offset).map(drop);
        }
        let [reserve, conditional] = self.reserving();
        let offset = self.data_offset(reserve);
        self.access(reserve, offset)?;
        for _ in 0..self.random.random_range(0..4) {
            let unit = [Unit::Load, Unit::Store].get(self.random.random_range(0..12)).copied();
            self.instruction(unit.unwrap_or(Unit::Alu))?;
        }
        let target = if self.random.random_ratio(3, 4) { offset } else { self.data_offset(conditional) };
        self.access(conditional, target).map(drop)
    }

    /// A core may fail any SC. So the word is read for the comparison alone, and then given a value that is sure.
    pub fn after_access(&mut self, instruction: Instruction, offset: u32) -> Result<()> {
        if !instruction.is_store_conditional() {
            return Ok(());
        }
        self.forget(instruction.reg(Operand::Rd));
        let [load, store] = if instruction.is(&op::SC_D) { [&op::LD, &op::SD] } else { [&op::LW, &op::SW] };
        let loaded = self.access(load, offset)?;
        self.forget(loaded.reg(Operand::Rd));
        self.access(store, offset).map(drop)
    }
}
