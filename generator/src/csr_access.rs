//! CSR instructions, with values that keep the program well defined.

use anyhow::Result;
use isa::csr::{self, status};
use isa::{Csr, Instruction, Operand, Privilege, Reg, Unit, op, sign_extend};
use rand::RngExt;
use rand::seq::IndexedRandom;

use crate::builder::Builder;
use crate::instructions::ROUNDING_MODES;
use crate::values;

/// Every core reads the same from these. The others have WARL fields, or count, and one miscount
/// would spoil every later address and branch. Reads of those are compared, but feed nothing.
const READ_ALIKE: [Csr; 9] =
    [csr::FFLAGS, csr::FRM, csr::FCSR, csr::MSCRATCH, csr::SSCRATCH, csr::MEPC, csr::SEPC, csr::MCAUSE, csr::SCAUSE];

impl Builder<'_> {
    /// A value for each CSR that programs change, since a core need not reset them.
    pub fn start_csrs(&mut self) -> Vec<(Csr, u64)> {
        let catalogue = self.catalogue;
        let value = |&csr: &Csr| match self.csr_value(csr) {
            value if csr == csr::MSTATUS && self.profile.has(isa::Extension::F) => (csr, value | status::FS),
            value => (csr, value),
        };
        catalogue.set_at_start.iter().map(value).collect()
    }

    /// A value that the CSR may take now.
    fn csr_value(&mut self, csr: Csr) -> u64 {
        let old = self.hart.csr(csr).unwrap_or(0);
        loop {
            let drawn = match csr {
                csr::MCAUSE | csr::SCAUSE => self.random.random_range(0..16),
                csr::MEPC | csr::SEPC | csr::MTVAL | csr::STVAL => {
                    sign_extend(values::integer(self.random), self.profile.address_bits().unwrap_or(64))
                }
                // A reserved rounding mode would turn a third of floating point into traps.
                csr::FRM if self.random.random_ratio(7, 8) => self.random.random_range(0..ROUNDING_MODES),
                csr::FCSR if self.random.random_ratio(7, 8) => self.random.random_range(0..ROUNDING_MODES << 5),
                _ if self.random.random_ratio(1, 4) => values::integer(self.random),
                // These load in two instructions.
                _ => sign_extend(self.random.random(), 32),
            };
            let value = (old & !csr.free_bits() | drawn & csr.free_bits()) & self.profile.xlen().mask();
            if csr.allows_write(old, value, self.profile) {
                return value;
            }
        }
    }

    pub fn csr_access(&mut self) -> Result<()> {
        let privilege = self.hart.privilege();
        let list = if self.random.random_ratio(4, 5) { &self.catalogue.writable } else { &self.catalogue.readable };
        let csr = (0..24).filter_map(|_| list.choose(self.random)).find(|csr| csr.is_open_to(privilege));
        let Some(&csr) = csr else { return self.instruction(Unit::Alu) };

        let opcode = self.opcode(Unit::Csr);
        let mut instruction = self.with_operands(opcode).with(Operand::Csr, csr);
        if csr.free_bits() == 0 || self.random.random_ratio(1, 4) {
            instruction = as_read(instruction);
        } else if !self.is_allowed(instruction, csr) {
            let value = self.csr_value(csr);
            let (opcode, value) = match self.random.random_range(0..3) {
                0 => (&op::CSRRS, value & csr.free_bits()),
                1 => (&op::CSRRC, !value & csr.free_bits()),
                _ => (&op::CSRRW, value),
            };
            let (rd, rs1) = (instruction.reg(Operand::Rd), self.constant(value)?);
            instruction = opcode.with([rd.into(), csr.into(), rs1.into()]);
            if !self.is_allowed(instruction, csr) {
                instruction = as_read(instruction);
            }
        }
        self.emit_instruction(instruction)?;

        if !READ_ALIKE.contains(&csr) || self.profile.core_chosen_bits(csr) != 0 {
            self.unknown |= 1 << instruction.reg(Operand::Rd).index() & !1;
        }
        Ok(())
    }

    fn is_allowed(&self, instruction: Instruction, csr: Csr) -> bool {
        // The core's `tval` may differ from Spike's, so the write must suit any.
        let olds =
            if matches!(csr, csr::MTVAL | csr::STVAL) { [0, u64::MAX] } else { [self.hart.csr(csr).unwrap_or(0); 2] };
        let operand = self.hart.x(instruction.reg(Operand::Rs1));
        olds.into_iter()
            .all(|old| instruction.csr_write(old, operand).is_none_or(|new| csr.allows_write(old, new, self.profile)))
    }

    /// Turns floating point back on after a write of `mstatus`, though not always at once.
    pub fn revive_floats(&mut self) -> Result<()> {
        let is_off = || self.hart.csr(csr::MSTATUS).is_some_and(|value| value & status::FS == 0);
        let privilege = self.hart.privilege();
        if self.profile.has(isa::Extension::F)
            && privilege != Privilege::User
            && is_off()
            && self.random.random_ratio(3, 4)
        {
            let csr = if privilege == Privilege::Machine { csr::MSTATUS } else { csr::SSTATUS };
            let state = self.random.random_range(1..4_u64) << status::FS.trailing_zeros();
            let rs1 = self.constant(state)?;
            self.emit_instruction(op::CSRRS.with([0, csr.into(), rs1.into()]))?;
        }
        Ok(())
    }
}

/// The same CSR and destination, with nothing written.
fn as_read(instruction: Instruction) -> Instruction {
    if instruction.is(&op::CSRRW) || instruction.is(&op::CSRRWI) {
        return op::CSRRS.with([instruction.get(Operand::Rd), instruction.get(Operand::Csr), 0]);
    }
    instruction.with(Operand::Rs1, Reg::ZERO)
}
