//! One Spike hart that makes the choices of a core's `Profile`.

use anyhow::{Context, Result, ensure};
use isa::csr::{self, status};
use isa::{Cause, Csr, Extension, Instruction, Privilege, Profile, Reg, Register, Rule, op, sign_extend};

use crate::ffi::{RawHart, RawStep};
use crate::regions::{Access, Regions};
use crate::{Memory, Spike};

/// What one instruction did.
#[derive(Clone, Copy, Debug)]
pub struct Step {
    pub pc: u64,
    pub privilege: Privilege,
    /// 0 if the fetch faulted.
    pub instruction: Instruction,
    pub trap: Option<Trap>,
    /// The register that got a different value, if one did.
    pub changed: Option<Register>,
    /// The value that it had.
    pub overwritten: u64,
    /// `fflags` before the instruction.
    pub accrued_flags: u64,
    /// The flags that this instruction raised, whatever had accrued.
    pub flags: u64,
    pub load: Option<Access>,
    pub store: Option<Access>,
    pub csr_write: Option<CsrWrite>,
    /// It touched something that the profile says the harness cannot model.
    pub unmodelled: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Trap {
    pub cause: Cause,
    pub tval: u64,
}

#[derive(Clone, Copy, Debug)]
pub struct CsrWrite {
    pub csr: Csr,
    pub old: u64,
    /// Before the CSR made it legal.
    pub attempted: u64,
}

pub struct Hart {
    raw: RawHart,
    profile: Profile,
    pub memory: Memory,
}

impl Hart {
    pub fn new(spike: &Spike, profile: &Profile) -> Result<Self> {
        let raw = RawHart::new(&spike.shim, &spike.settings(profile)?).with_context(|| spike.cannot_load())?;
        let mut hart = Self { raw, profile: profile.clone(), memory: Memory::default() };
        hart.check_shim()?;
        hart.reset();
        Ok(hart)
    }

    /// A shim that was compiled against other headers than the library's reads the wrong fields.
    fn check_shim(&mut self) -> Result<()> {
        self.set_pc(self.profile.code.base);
        let program = [op::ADDI.with([5, 0, 42]), op::ECALL.with([])];
        self.memory.write(self.profile.code.base, &Instruction::bytes(&program));
        let outcome = (self.step().changed, self.x(Reg::T0), self.step().trap.map(|trap| trap.cause));
        ensure!(
            outcome == (Some(Register::X(Reg::T0)), 42, Some(Cause(11))),
            "Spike ran a known program wrongly; check that its headers and library are of one build"
        );
        Ok(())
    }

    pub fn profile(&self) -> &Profile {
        &self.profile
    }

    /// Clears the memory and puts the hart at the reset address, with every register zero.
    pub fn reset(&mut self) {
        self.memory.clear();
        self.raw.reset();
        self.set_pc(self.profile.reset_pc);
        // Spike opens all memory through entry 0, where the specification has every entry off.
        self.set_csr(csr::PMPCFG0, 0);
        self.set_csr(csr::PMPADDR0, 0);
        for rule in self.profile.rules() {
            if let Rule::Reset { csrs, value } | Rule::Fixed { csrs, value, .. } = rule {
                for csr in csrs.iter() {
                    let old = self.raw.csr(csr.0).filter(|_| matches!(rule, Rule::Fixed { .. }));
                    self.raw.set_csr(csr.0, self.profile.with_fixed_bits(csr, old.unwrap_or(*value)));
                }
            }
        }
        for rule in self.profile.rules() {
            if let Rule::Absent { csrs } = rule {
                csrs.iter().for_each(|csr| self.raw.remove_csr(csr.0));
            }
        }
    }

    pub fn step(&mut self) -> Step {
        let (pc, privilege) = (self.pc(), self.privilege());
        let mut bus = Regions::new(&self.profile, &mut self.memory);
        let raw = self.raw.step(&mut bus);
        let instruction = Instruction(raw.instruction as u32);
        let mut unmodelled = bus.is_unmodelled(instruction) || self.profile.is_unmodelled_instruction(instruction);
        let Regions { load, store, .. } = bus;
        let trap = (raw.trapped != 0).then(|| {
            let registers = Csr::trap_registers(self.privilege());
            Trap { cause: Cause(self.csr(registers.cause).unwrap_or(0)), tval: self.csr(registers.tval).unwrap_or(0) }
        });
        if trap.is_some() && !self.profile.traps_on_reserved_rounding() {
            unmodelled |= instruction.rounding(self.csr(csr::FRM).unwrap_or(0)) > Some(4);
        }
        let mut csr_write = None;
        if let Some(csr) = instruction.csr() {
            let mask = self.profile.xlen().mask();
            if let Some(attempted) = instruction.csr_write(raw.old_csr, raw.rs1).filter(|_| trap.is_none()) {
                csr_write = Some(CsrWrite { csr, old: raw.old_csr & mask, attempted: attempted & mask });
                self.legalise(csr);
            }
        } else if instruction.is_float_operation()
            && trap.is_none()
            && self.profile.rules().any(|rule| matches!(rule, Rule::FsDirtyEarly))
        {
            self.raw.set_csr(csr::FFLAGS.0, raw.accrued_flags | raw.flags);
        }
        let changed = (raw.changed != 0).then(|| Register::from_index(raw.changed as usize));
        let RawStep { accrued_flags, flags, overwritten, .. } = raw;
        Step {
            pc,
            privilege,
            instruction,
            trap,
            changed,
            overwritten,
            accrued_flags,
            flags,
            load,
            store,
            csr_write,
            unmodelled,
        }
    }

    /// Takes back the last step, which must not have stored.
    pub fn undo(&mut self, step: &Step) {
        step.changed.into_iter().for_each(|register| self.set(register, step.overwritten));
        step.csr_write.into_iter().for_each(|write| self.set_csr(write.csr, write.old));
        self.set_flags(step.accrued_flags);
        self.raw.undo_trap_state(step.privilege as u64);
        self.set_pc(step.pc);
    }

    /// Traps in place of the next instruction.
    pub fn take_trap(&mut self, trap: Trap) {
        self.raw.take_trap(trap.cause.0, trap.tval);
    }

    /// What a register held before `step`, the last one.
    pub fn before(&self, step: &Step, register: Register) -> u64 {
        if step.changed == Some(register) { step.overwritten & self.mask(register) } else { self.get(register) }
    }

    /// Narrows a CSR that was just written to what the core would hold.
    fn legalise(&mut self, csr: Csr) {
        let Some(written) = self.csr(csr) else { return };
        let legal = self.profile.rules().fold(written, |value, rule| match (rule, csr) {
            (Rule::Implemented { csrs, mask }, _) if csrs.contains(csr) => value & mask,
            (Rule::FsOffOrDirty, csr::MSTATUS | csr::SSTATUS) if value & status::FS != 0 => value | status::FS,
            (Rule::VectorAlignment { bytes, csrs }, csr::MTVEC | csr::STVEC)
                if value & 1 == 1 && csrs.as_ref().is_none_or(|csrs| csrs.contains(csr)) =>
            {
                value & !(bytes - 1) | 1
            }
            (Rule::AddressBits { bits }, csr::MEPC | csr::SEPC | csr::MTVAL | csr::STVAL) => sign_extend(value, *bits),
            _ => value,
        });
        let legal = self.profile.with_fixed_bits(csr, legal);
        if legal != written {
            self.set_csr(csr, legal);
        }
    }

    #[inline]
    pub fn pc(&self) -> u64 {
        self.raw.pc() & self.profile.xlen().mask()
    }

    pub fn set_pc(&mut self, pc: u64) {
        *self.raw.pc_mut() = pc;
    }

    #[inline]
    pub fn privilege(&self) -> Privilege {
        Privilege::from_bits(self.raw.privilege()).unwrap_or(Privilege::Machine)
    }

    /// The bits that a register has: XLEN or FLEN.
    #[inline]
    pub fn mask(&self, register: Register) -> u64 {
        match register {
            Register::X(_) => self.profile.xlen().mask(),
            Register::F(_) if self.profile.has(Extension::D) => u64::MAX,
            Register::F(_) => u32::MAX.into(),
        }
    }

    #[inline]
    pub fn get(&self, register: Register) -> u64 {
        self.raw.registers()[register.index()] & self.mask(register)
    }

    #[inline]
    pub fn x(&self, reg: Reg) -> u64 {
        self.get(Register::X(reg))
    }

    pub fn set(&mut self, register: Register, value: u64) {
        // Spike holds narrow integers sign-extended, and narrow floats NaN-boxed.
        let value = match register {
            Register::X(_) => sign_extend(value, self.profile.xlen().bits()),
            Register::F(_) => value | !self.mask(register),
        };
        self.raw.set_register(register.index(), value);
    }

    /// A CSR's value, whatever the privilege, or `None` if the hart lacks it.
    pub fn csr(&self, csr: Csr) -> Option<u64> {
        self.raw.csr(csr.0).map(|value| value & self.profile.xlen().mask())
    }

    /// Writes a CSR as M-mode would.
    pub fn set_csr(&mut self, csr: Csr, value: u64) {
        self.raw.set_csr(csr.0, value);
    }

    /// Sets `fflags` without making the floating-point state dirty.
    pub fn set_flags(&mut self, flags: u64) {
        self.raw.set_flags(flags & 0x1f);
    }

    /// The physical address that LR reserved, or all ones.
    pub fn reservation_mut(&mut self) -> &mut u64 {
        self.raw.reservation_mut()
    }

    /// Spike's own reading of an encoding.
    pub fn disassemble(&self, instruction: Instruction) -> String {
        self.raw.disassemble(instruction.0)
    }
}
