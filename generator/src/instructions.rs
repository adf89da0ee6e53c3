//! One instruction of a unit.

use anyhow::Result;
use isa::csr::status;
use isa::{Privilege, Unit, op};
use rand::RngExt;

use crate::builder::Builder;

impl Builder<'_> {
    pub fn instruction(&mut self, mut unit: Unit) -> Result<()> {
        // With floating point off, each such instruction would be the same trap.
        let is_float = matches!(
            unit,
            Unit::FloatLoad
                | Unit::FloatStore
                | Unit::FloatMultiplyAdd
                | Unit::FloatDivide
                | Unit::FloatConvert
                | Unit::FloatMisc
        );
        if is_float && self.status() & status::FS == 0 && self.random.random_ratio(31, 32) {
            unit = Unit::Alu;
        }
        let mut opcode = self.opcode(unit);
        if *opcode == op::SFENCE_VMA && !self.may_manage_paging() {
            opcode = &op::FENCE;
        }
        match (self.compressed(unit), opcode.accesses_memory()) {
            (Some(encoding), true) => self.compressed_access(encoding),
            (Some(encoding), false) => self.emit_instruction(encoding),
            (None, true) => {
                let offset = self.data_offset(opcode);
                self.access(opcode, offset).map(drop)
            }
            (None, false) => {
                let instruction = self.with_operands(opcode);
                self.emit_instruction(instruction)
            }
        }
    }

    /// Whether `sfence.vma` and `satp` are open to the code now.
    pub fn may_manage_paging(&self) -> bool {
        match self.hart.privilege() {
            Privilege::Machine => true,
            Privilege::Supervisor => self.status() & status::TVM == 0,
            Privilege::User => false,
        }
    }
}
