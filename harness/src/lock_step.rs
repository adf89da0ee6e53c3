//! Compares each of the core's retirements with one step of Spike.

use std::collections::VecDeque;
use std::mem::discriminant;

use isa::{Cause, Csr, Instruction, Operand, Privilege, Reg, Register, Rule, csr, op, sign_extend};
use spike::{Hart, Step, Trap};

use crate::validity::Validity;
use crate::{Cycles, End, Executed, Kind, Mismatch, Retirement};

/// Instructions that a mismatch keeps for its report, with the one that went wrong.
const HISTORY: usize = 9;

pub struct LockStep<'a> {
    pub hart: &'a mut Hart,
    pub validity: Validity<'a>,
    pub mismatches: Vec<Mismatch>,
    pub retired: u64,
    history: VecDeque<Executed>,
    cycle: Cycles,
}

impl<'a> LockStep<'a> {
    pub fn new(hart: &'a mut Hart, validity: Validity<'a>) -> Self {
        Self { hart, validity, mismatches: Vec::new(), retired: 0, history: VecDeque::new(), cycle: Cycles(0) }
    }

    /// Returns Spike's step, or why the comparison cannot go on.
    #[inline]
    pub fn compare(&mut self, core: &Retirement) -> Result<Step, End> {
        self.cycle = core.cycle;
        let (pc, privilege) = (self.hart.pc(), self.hart.privilege());
        // A jump to an address that is too wide faults at the narrowed one.
        if core.pc != pc && !(core.trapped && self.is_narrowed(pc, core.pc)) {
            return Err(self.diverge(Kind::NextPc { expected: pc, actual: core.pc }));
        }
        if let Some(actual) = core.privilege.filter(|&actual| actual != privilege as u64) {
            return Err(self.diverge(Kind::NextPrivilege { expected: privilege, actual }));
        }
        self.follow_store_conditional(core);

        let step = self.step();
        self.validity.check(&step, core.cycle).map_err(|reason| End::Undefined { pc, reason })?;
        self.retired += 1;
        let was_fetched =
            [step.trap.map(|trap| trap.cause), core.cause].into_iter().flatten().all(Cause::has_instruction);
        if let Some(actual) = core.instruction.filter(|&actual| was_fetched && actual != step.instruction) {
            return Err(self.diverge(Kind::Encoding { expected: step.instruction, actual }));
        }
        match (step.trap, core.trapped) {
            (None, false) => {
                self.compare_result(&step, core)?;
                self.compare_store(&step, core)?;
            }
            (Some(trap), true) => self.compare_trap(&step, trap, core)?,
            (expected, trapped) => {
                let (expected, actual) = (expected.map(|trap| trap.cause), trapped.then_some(core.cause));
                return Err(self.diverge(Kind::Trap { expected, actual }));
            }
        }
        Ok(step)
    }

    /// The core has made no progress for `waited`.
    pub fn hang(&mut self, cycle: Cycles, waited: Cycles, awaited: Option<Register>) -> End {
        self.cycle = cycle;
        if let Some(last) = self.history.back().filter(|last| last.instruction.is(&op::WFI)) {
            return End::Undefined { pc: last.pc, reason: "waits for an interrupt that never comes" };
        }
        let step = self.step();
        match self.validity.check(&step, cycle) {
            Ok(()) => self.diverge(Kind::Hang { waited, awaited }),
            Err(reason) => End::Undefined { pc: step.pc, reason },
        }
    }

    fn step(&mut self) -> Step {
        let step = self.hart.step();
        if self.history.len() == HISTORY {
            self.history.pop_front();
        }
        self.history.push_back(Executed { pc: step.pc, instruction: step.instruction, privilege: step.privilege });
        step
    }

    /// An SC may always fail. It may succeed only in the block that the last LR reserved.
    fn follow_store_conditional(&mut self, core: &Retirement) {
        let is_conditional = |instruction: &Instruction| instruction.is(&op::SC_W) || instruction.is(&op::SC_D);
        let Some(instruction) = core.instruction.filter(is_conditional).filter(|_| core.destination.is_some()) else {
            return;
        };
        let block = self.hart.profile().rules().find_map(|rule| match rule {
            Rule::Reservation { bytes } => Some(*bytes),
            _ => None,
        });
        let offset_bits = block.map_or(0, |bytes| bytes - 1);
        let address = self.hart.x(instruction.reg(Operand::Base));
        let reservation = self.hart.reservation_mut();
        // Moving the reservation within its block leaves Spike to check that the block is the right one.
        *reservation = match (core.value, *reservation) {
            (1.., _) | (_, u64::MAX) => u64::MAX,
            (0, reserved) => reserved & !offset_bits | address & offset_bits,
        };
    }

    fn compare_result(&mut self, step: &Step, core: &Retirement) -> Result<(), End> {
        if let Some(expected) = step.changed.filter(|&changed| Some(changed) != core.destination) {
            return Err(self.diverge(Kind::Destination { expected, actual: core.destination }));
        }
        if let Some(register) = core.destination.filter(|&register| register != Register::X(Reg::ZERO)) {
            let (expected, actual) = (self.hart.get(register), core.value & self.hart.mask(register));
            if expected != actual {
                let chosen = step.instruction.csr().map_or(0, |csr| self.hart.profile().core_chosen_bits(csr));
                if (expected ^ actual) & !chosen != 0 {
                    self.report(Kind::Result { register, expected, actual });
                }
                self.hart.set(register, actual);
            }
        }
        // Nothing orders the writes to x0, so their flags may be another instruction's.
        let flags = core.flags.filter(|_| core.destination != Some(Register::X(Reg::ZERO)));
        if let Some(actual) = flags.filter(|&actual| actual != step.flags) {
            self.report(Kind::Flags { expected: step.flags, actual });
            self.hart.set_flags(step.accrued_flags | actual);
        }
        Ok(())
    }

    fn compare_store(&mut self, step: &Step, core: &Retirement) -> Result<(), End> {
        let Some(store) = core.store.filter(|_| !step.instruction.is_atomic()) else { return Ok(()) };
        let (expected, actual) = (step.store.map(|store| store.address), store.map(|(address, _)| address));
        if expected != actual {
            return Err(self.diverge(Kind::StoreAddress { expected, actual }));
        }
        if let (Some(expected), Some((address, data))) = (step.store, store) {
            let actual = data & u64::MAX >> (64 - 8 * expected.bytes);
            if actual != expected.value {
                self.report(Kind::StoreData { expected: expected.value, actual });
                self.hart.memory.write(address, &actual.to_le_bytes()[..expected.bytes as usize]);
            }
        }
        Ok(())
    }

    fn compare_trap(&mut self, step: &Step, trap: Trap, core: &Retirement) -> Result<(), End> {
        let registers = Csr::trap_registers(self.hart.privilege());
        if let Some(actual) = core.cause.filter(|&actual| actual != trap.cause) {
            if !self.is_fault_for_misaligned(trap.cause, actual) {
                return Err(self.diverge(Kind::Trap { expected: Some(trap.cause), actual: Some(Some(actual)) }));
            }
            let delegated = self.hart.csr(csr::MEDELEG).filter(|_| step.privilege != Privilege::Machine).unwrap_or(0);
            if (delegated >> actual.0 ^ delegated >> trap.cause.0) & 1 == 1 {
                return Err(End::Undefined {
                    pc: step.pc,
                    reason: "takes a legal trap that Spike would send to another mode",
                });
            }
            self.hart.set_csr(registers.cause, actual.0);
        }
        if let Some(actual) = core.tval.filter(|&actual| actual != trap.tval) {
            let may_be_zero =
                self.has_rule(|rule| matches!(rule, Rule::TvalZero { causes } if causes.contains(&trap.cause.0)));
            let is_legal =
                (may_be_zero && actual == 0) || (trap.cause.has_address() && self.is_narrowed(trap.tval, actual));
            if !is_legal {
                self.report(Kind::Tval { expected: trap.tval, actual });
            }
            self.hart.set_csr(registers.tval, actual);
        }
        if core.pc != step.pc {
            self.hart.set_csr(registers.epc, core.pc);
        }
        Ok(())
    }

    fn has_rule(&self, is_it: impl FnMut(&Rule) -> bool) -> bool {
        self.hart.profile().rules().any(is_it)
    }

    fn is_fault_for_misaligned(&self, expected: Cause, actual: Cause) -> bool {
        let is_paged = self.hart.csr(csr::SATP).is_some_and(|satp| satp != 0);
        let is_same_access = match (expected, actual) {
            (Cause::LOAD_MISALIGNED, Cause::LOAD_ACCESS) | (Cause::STORE_MISALIGNED, Cause::STORE_ACCESS) => true,
            (Cause::LOAD_MISALIGNED, Cause::LOAD_PAGE) | (Cause::STORE_MISALIGNED, Cause::STORE_PAGE) => is_paged,
            _ => false,
        };
        is_same_access && self.has_rule(|rule| matches!(rule, Rule::MisalignedMayFault))
    }

    /// Whether the core has turned an address that it cannot hold into another invalid one.
    fn is_narrowed(&self, expected: u64, actual: u64) -> bool {
        self.hart
            .profile()
            .address_bits()
            .is_some_and(|bits| sign_extend(expected, bits) != expected && sign_extend(actual, bits - 1) != actual)
    }

    fn diverge(&mut self, kind: Kind) -> End {
        self.report(kind);
        End::Diverged
    }

    /// Blames the instruction that Spike ran last.
    #[cold]
    pub fn report(&mut self, kind: Kind) {
        let mut before = Vec::from(self.history.clone());
        let nothing_ran = Executed { pc: self.hart.pc(), instruction: Instruction(0), privilege: Privilege::Machine };
        let at = before.pop().unwrap_or(nothing_ran);
        let identity =
            |kind: &Kind, at: &Executed| (discriminant(kind), at.instruction.mnemonic(), at.instruction.csr());
        if !self.mismatches.iter().any(|known| identity(&known.kind, &known.at) == identity(&kind, &at)) {
            self.mismatches.push(Mismatch { kind, at, before, cycle: self.cycle });
        }
    }
}
