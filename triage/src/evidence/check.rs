//! The ending of `reduced.elf`: it looks at one value, and stores 1 or 3 to `tohost`.

use anyhow::Result;
use corpus::Layout;
use isa::csr::{self, status};
use isa::{Csr, Extension, Reg, Xlen, op};

use super::assembly::Assembly;
use super::standalone::Writer;

/// The offset in the data window, after `tohost` and `fromhost`, through which a floating-point value is read.
pub const SLOT: u64 = 0x80;

/// What software can look at once the test is over.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Observation {
    X(Reg),
    /// The word at this offset in the register.
    F(Reg, i64),
    /// All ones if reading it traps.
    Csr(Csr),
    Word(u64),
}

#[derive(Clone, Copy)]
pub struct Check {
    pub observation: Observation,
    pub mask: u64,
    pub expected: u64,
    /// For `tval`, which may always be zero.
    pub allows_zero: bool,
}

impl Writer<'_> {
    /// Returns the address of the comparison.
    pub(super) fn ending(&self, code: &mut Assembly, check: Option<Check>) -> Result<Option<u64>> {
        let (tohost, [seen, other, verdict]) = (self.profile.data.base, self.temporaries());
        let (a, b) = (i64::from(seen), i64::from(other));
        let load = if self.program.xlen == Xlen::Rv64 { &op::LD } else { &op::LW };
        let mut comparison = None;
        if let Some(Check { observation, mask, expected, allows_zero }) = check {
            match observation {
                Observation::X(reg) if reg == self.program.scratch => {
                    code.op(op::ADDI.with([a, reg.into(), 0]), "where the last trap was")
                }
                Observation::X(reg) if reg == seen => {}
                Observation::X(reg) => code.op(op::ADDI.with([a, reg.into(), 0]), ""),
                Observation::F(reg, offset) => {
                    code.la(other, tohost + SLOT, "slot")?;
                    let store = if self.profile.has(Extension::D) { &op::FSD } else { &op::FSW };
                    code.op(store.with([reg.into(), 0, b]), "");
                    code.op(load.with([a, offset, b]), "");
                }
                Observation::Csr(csr) => {
                    code.op(op::ADDI.with([a, 0, -1]), "this stays if the read traps");
                    code.op(op::CSRRS.with([a, csr.into(), 0]), "");
                }
                Observation::Word(address) => {
                    code.la(other, address, &format!("tohost+{}", address - tohost))?;
                    code.op(load.with([a, 0, b]), "");
                }
            }
            if mask != u64::MAX {
                code.li(other, mask, "");
                code.op(op::AND.with([a, a, b]), "");
            }
            code.li(other, expected, "the right value");
            code.li(verdict, 1, "pass");
            comparison = Some(code.here());
            if allows_zero {
                code.op(op::BEQ.with([a, 0, 12]), "zero is legal too");
            }
            code.op(op::BEQ.with([a, b, 8]), "");
            code.li(verdict, 3, "fail");
        } else {
            code.li(verdict, 1, "pass");
        }
        if self.guards_memory(|csr| csr == csr::SATP) {
            code.li(other, status::MPRV, "");
            code.op(op::CSRRC.with([0, csr::MSTATUS.into(), b]), "this, or its trap, ends translation");
        }
        code.la(other, tohost, "tohost")?;
        let stop = Layout::new(self.profile).stop_with(other, verdict.into());
        stop.into_iter().for_each(|instruction| code.op(instruction, ""));
        Ok(comparison)
    }
}
