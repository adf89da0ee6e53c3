//! Compares each of the core's retirements with one step of Spike.

use std::collections::{HashSet, VecDeque};
use std::mem::{Discriminant, discriminant};

use isa::{Cause, Csr, Instruction, Operand, Privilege, Reg, Register, Rule, csr, op, sign_extend};
use spike::{Hart, Step, Trap};

use crate::following::{adopt_csr, follow_trap};
use crate::history::History;
use crate::retirement::Sight;
use crate::validity::Validity;
use crate::{Cycles, End, Executed, Kind, Mismatch, Retirement};

/// Instructions that a mismatch keeps for its report, with the one that went wrong.
const RECENT: usize = 9;

/// Traps in a row that a core may take unseen. A handler's first instruction can fault only so often.
const UNSEEN_TRAPS: usize = 3;

pub struct LockStep<'a> {
    pub hart: &'a mut Hart,
    pub validity: Validity<'a>,
    pub mismatches: Vec<Mismatch>,
    pub retired: u64,
    pub cycle: Cycles,
    /// If there is one, every step is added to it.
    pub history: Option<History>,
    recent: VecDeque<Executed>,
    /// The register that the last step changed, and what it held before.
    overwritten: Option<(Register, u64)>,
    reported: HashSet<(u64, Discriminant<Kind>)>,
    sight: &'a Sight,
}

impl<'a> LockStep<'a> {
    pub fn new(hart: &'a mut Hart, validity: Validity<'a>, sight: &'a Sight) -> Self {
        Self {
            hart,
            validity,
            mismatches: Vec::new(),
            retired: 0,
            history: None,
            recent: VecDeque::new(),
            overwritten: None,
            reported: HashSet::new(),
            cycle: Cycles(0),
            sight,
        }
    }

    /// Returns Spike's step, or why the comparison cannot go on.
    #[inline]
    pub fn compare(&mut self, core: &Retirement) -> Result<Step, End> {
        self.cycle = core.cycle;
        let step = if self.sight.traps {
            self.compare_place(self.hart.pc(), self.hart.privilege(), core)?;
            self.follow_store_conditional(core);
            let medeleg = self.follow_delegation(core);
            let step = self.step()?;
            medeleg.into_iter().for_each(|value| self.hart.set_csr(csr::MEDELEG, value));
            step
        } else {
            let step = self.step_over_traps(core)?;
            self.compare_place(step.pc, step.privilege, core)?;
            step
        };
        let was_fetched =
            [step.trap.map(|trap| trap.cause), core.cause].into_iter().flatten().all(Cause::has_instruction);
        if let Some(actual) = core.instruction.filter(|&actual| was_fetched && actual != step.instruction) {
            return Err(self.diverge(Kind::Encoding { expected: step.instruction, actual }));
        }
        match (step.trap, core.trapped) {
            (None, false) => {
                self.compare_result(&step, core)?;
                self.compare_store(&step, core)?;
                if let Some(actual) = core.next_pc.filter(|&actual| actual != self.hart.pc()) {
                    self.report(Kind::NextPc { expected: self.hart.pc(), actual });
                }
            }
            (Some(trap), true) if core.cause.is_none_or(|actual| self.may_stand_for(trap.cause, actual)) => {
                self.compare_trap(&step, trap, core);
            }
            (expected, trapped) => {
                self.report(Kind::Trap {
                    expected: expected.map(|trap| trap.cause),
                    actual: trapped.then_some(core.cause),
                });
                return follow_trap(self.hart, &step, core).ok_or(End::Diverged);
            }
        }
        Ok(step)
    }

    fn compare_place(&mut self, pc: u64, privilege: Privilege, core: &Retirement) -> Result<(), End> {
        // A jump to an address that is too wide faults at the narrowed one.
        if let Some(actual) = core.pc.filter(|&actual| actual != pc && !(core.trapped && self.is_narrowed(pc, actual)))
        {
            return Err(self.diverge(Kind::NextPc { expected: pc, actual }));
        }
        match core.privilege.filter(|&actual| actual != privilege as u64) {
            Some(actual) => Err(self.diverge(Kind::NextPrivilege { expected: privilege, actual })),
            None => Ok(()),
        }
    }

    /// For a core that shows only the instructions that retire.
    fn step_over_traps(&mut self, core: &Retirement) -> Result<Step, End> {
        self.follow_store_conditional(core);
        let mut step = self.step()?;
        for _ in 0..UNSEEN_TRAPS {
            if step.trap.is_some() && core.pc != Some(step.pc) {
                step = self.step()?;
            }
        }
        Ok(step)
    }

    /// The core has made no progress for `waited`.
    pub fn hang(&mut self, waited: Cycles, awaited: Option<Register>) -> End {
        if let Some(last) = self.recent.back().filter(|last| last.instruction.is(&op::WFI)) {
            return End::Undefined { pc: last.pc, reason: "waits for an interrupt that never comes" };
        }
        let retired = self.retired;
        let next = self.step().and_then(|step| self.validity.check_progress(&step, self.hart).map(|()| step));
        let end = match next {
            // Some cores retire `wfi` only when they wake.
            Ok(step) if step.instruction.is(&op::WFI) && step.trap.is_none() => {
                End::Undefined { pc: step.pc, reason: "waits for an interrupt that never comes" }
            }
            Ok(_) => self.diverge(Kind::Hang { waited, awaited }),
            Err(end) => end,
        };
        self.retired = retired;
        end
    }

    #[inline]
    pub fn step(&mut self) -> Result<Step, End> {
        let step = self.hart.step();
        if self.recent.len() == RECENT {
            self.recent.pop_front();
        }
        self.recent.push_back(Executed::of(&step));
        self.overwritten = step.changed.map(|register| (register, self.hart.before(&step, register)));
        self.validity.check(&step, self.cycle)?;
        if let Some(history) = &mut self.history {
            history.add(step, self.hart);
        }
        self.retired += 1;
        Ok(step)
    }

    /// If the core reports a fault where Spike may report a misaligned access, both must go to one
    /// mode. Returns the value that `medeleg` must get back after the step.
    #[inline]
    fn follow_delegation(&mut self, core: &Retirement) -> Option<u64> {
        let fault = core.cause?;
        let causes = [Cause::LOAD_MISALIGNED, Cause::STORE_MISALIGNED];
        let misaligned = causes.into_iter().find(|&misaligned| self.is_fault_for_misaligned(misaligned, fault))?;
        let medeleg = self.hart.csr(csr::MEDELEG)?;
        self.hart.set_csr(csr::MEDELEG, medeleg & !(1 << misaligned.0) | (medeleg >> fault.0 & 1) << misaligned.0);
        Some(medeleg)
    }

    /// An SC may always fail. It may succeed only in the block that the last LR reserved.
    fn follow_store_conditional(&mut self, core: &Retirement) {
        let is_conditional = |instruction: &Instruction| instruction.is(&op::SC_W) || instruction.is(&op::SC_D);
        let Some((instruction, result)) = core.instruction.filter(is_conditional).zip(core.destination.and(core.value))
        else {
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
        *reservation = match (result, *reservation) {
            (1.., _) | (_, u64::MAX) => u64::MAX,
            (0, reserved) => reserved & !offset_bits | address & offset_bits,
        };
    }

    fn compare_result(&mut self, step: &Step, core: &Retirement) -> Result<(), End> {
        let is_seen = |register: &Register| match register {
            Register::X(_) => self.sight.integer_writes,
            Register::F(_) => self.sight.float_writes,
        };
        if let Some(expected) = step.changed.filter(is_seen).filter(|&changed| Some(changed) != core.destination) {
            return Err(self.diverge(Kind::Destination { expected, actual: core.destination }));
        }
        let mut is_right = true;
        if let Some((register, value)) =
            core.destination.filter(|&register| register != Register::X(Reg::ZERO)).zip(core.value)
        {
            let (expected, actual) = (self.hart.get(register), value & self.hart.mask(register));
            if expected != actual {
                let chosen = step.instruction.csr().map_or(0, |csr| self.hart.profile().core_chosen_bits(csr));
                if (expected ^ actual) & !chosen != 0 {
                    is_right = false;
                    self.report(Kind::Result { register, expected, actual });
                    adopt_csr(self.hart, step, expected, actual);
                }
                self.hart.set(register, actual);
            }
        }
        if let Some(actual) = core.flags.filter(|&actual| actual != step.flags) {
            // The flags of a wrong result say nothing more.
            if is_right {
                self.report(Kind::Flags { expected: step.flags, actual });
            }
            self.hart.set_flags(step.accrued_flags | actual);
        }
        Ok(())
    }

    fn compare_store(&mut self, step: &Step, core: &Retirement) -> Result<(), End> {
        // An instruction that clears a whole cache block has no data to show.
        let is_plain = !step.instruction.is_atomic() && step.store.is_none_or(|store| store.bytes <= 8);
        let Some(store) = core.store.filter(|_| is_plain) else { return Ok(()) };
        let (expected, actual) = (step.store.map(|store| store.address), store.map(|store| store.address));
        let is_same_offset = || {
            store.is_some_and(|store| store.is_virtual)
                && self.is_paged()
                && expected.map(|at| at % 4096) == actual.map(|at| at % 4096)
        };
        if expected != actual && !is_same_offset() {
            return Err(self.diverge(Kind::StoreAddress { expected, actual }));
        }
        if let (Some(expected), Some(store)) = (step.store, store) {
            if let Some(actual) = store.bytes.filter(|&bytes| bytes != expected.bytes) {
                return Err(self.diverge(Kind::StoreSize { expected: expected.bytes, actual }));
            }
            let actual = store.data & u64::MAX >> (64 - 8 * expected.bytes);
            if actual != expected.value {
                self.report(Kind::StoreData { expected: expected.value, actual });
                self.hart.memory.write(expected.address, &actual.to_le_bytes()[..expected.bytes as usize]);
            }
        }
        Ok(())
    }

    fn compare_trap(&mut self, step: &Step, trap: Trap, core: &Retirement) {
        let registers = Csr::trap_registers(self.hart.privilege());
        if let Some(actual) = core.cause.filter(|&actual| actual != trap.cause) {
            self.hart.set_csr(registers.cause, actual.0);
        }
        if let Some(actual) = core.tval.filter(|&actual| actual != trap.tval) {
            let may_be_zero = self.hart.profile().may_zero_tval(trap.cause);
            let is_legal =
                (may_be_zero && actual == 0) || (trap.cause.has_address() && self.is_narrowed(trap.tval, actual));
            if !is_legal {
                self.report(Kind::Tval { expected: trap.tval, actual });
            }
            self.hart.set_csr(registers.tval, actual);
        }
        if let Some(pc) = core.pc.filter(|&pc| pc != step.pc) {
            self.hart.set_csr(registers.epc, pc);
        }
    }

    fn may_stand_for(&self, expected: Cause, actual: Cause) -> bool {
        expected == actual || self.is_fault_for_misaligned(expected, actual)
    }

    fn is_paged(&self) -> bool {
        self.hart.csr(csr::SATP).is_some_and(|satp| satp != 0)
    }

    fn is_fault_for_misaligned(&self, expected: Cause, actual: Cause) -> bool {
        let is_same_access = match (expected, actual) {
            (Cause::LOAD_MISALIGNED, Cause::LOAD_ACCESS) | (Cause::STORE_MISALIGNED, Cause::STORE_ACCESS) => true,
            (Cause::LOAD_MISALIGNED, Cause::LOAD_PAGE) | (Cause::STORE_MISALIGNED, Cause::STORE_PAGE) => {
                self.is_paged()
            }
            _ => false,
        };
        is_same_access && self.hart.profile().rules().any(|rule| matches!(rule, Rule::MisalignedMayFault))
    }

    /// Whether the core has turned an address that it cannot hold into another invalid one.
    fn is_narrowed(&self, expected: u64, actual: u64) -> bool {
        self.hart
            .profile()
            .address_bits()
            .is_some_and(|bits| sign_extend(expected, bits) != expected && sign_extend(actual, bits - 1) != actual)
    }

    pub fn diverge(&mut self, kind: Kind) -> End {
        self.report(kind);
        End::Diverged
    }

    /// Blames the instruction that Spike ran last.
    #[cold]
    pub fn report(&mut self, kind: Kind) {
        let mut before = Vec::from(self.recent.clone());
        let nothing_ran = Executed { pc: self.hart.pc(), ..Executed::NOTHING };
        let at = before.pop().unwrap_or(nothing_ran);
        if !self.reported.insert((at.pc, discriminant(&kind))) {
            return;
        }
        let value = |register| match self.overwritten {
            Some((overwritten, value)) if overwritten == register => value,
            _ => self.hart.get(register),
        };
        self.mismatches.push(Mismatch {
            sources: at.instruction.sources().map(|(_, register)| (register, value(register))).collect(),
            rounding: at.instruction.rounding(self.hart.csr(csr::FRM).unwrap_or(0)),
            step: self.retired.saturating_sub(1) as usize,
            cycle: self.cycle,
            kind,
            at,
            before,
        });
    }
}
