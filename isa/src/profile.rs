//! What one core implements, and where it legally differs from Spike.

use anyhow::{Result, ensure};
use serde::Deserialize;

use crate::csr::{self, CsrSet};
use crate::{Cause, Csr, Extension, Instruction, Isa, Pmp, Privilege, Region, RegionKind, Unmapped, Window, Xlen, op};

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Profile {
    pub isa: Isa,
    pub modes: Vec<Privilege>,
    #[serde(default)]
    pub translation: Translation,
    pub pmp: Option<Pmp>,
    #[serde(default)]
    pub triggers: u32,
    pub reset_pc: u64,
    /// The core stops at a trap, and runs no handler.
    #[serde(default)]
    pub halts_on_trap: bool,
    /// Stores may stay in a cache that the bus cannot probe, until a `fence.i`.
    #[serde(default)]
    pub write_back_cache: bool,
    /// The first that holds an address counts.
    pub memory: Vec<Region>,
    #[serde(default)]
    pub unmapped: Unmapped,
    /// Where generated programs put their code and their data.
    pub code: Window,
    pub data: Window,
    #[serde(default)]
    pub differences: Vec<Difference>,
    /// The bits of `mip` that have a pin. It follows from the rest of the manifest, and is `None` if
    /// nothing shows when the core takes an interrupt.
    #[serde(skip)]
    pub interrupt_pins: Option<u64>,
}

/// The widest scheme of address translation.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "snake_case")]
pub enum Translation {
    #[default]
    Bare = 0,
    Sv32 = 32,
    Sv39 = 39,
    Sv48 = 48,
}

/// A choice that the specification leaves open and this core makes otherwise than Spike. Never a bug.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Difference {
    pub name: String,
    pub reason: String,
    pub rule: Rule,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Rule {
    /// Accesses to these CSRs trap.
    Absent { csrs: CsrSet },
    /// The core has these CSRs, which Spike lacks. An access ends the test.
    Unmodelled { csrs: CsrSet },
    /// Reads of these bits give whatever the core says.
    CoreChosen { csrs: CsrSet, mask: u64 },
    /// The other bits are zero.
    Implemented { csrs: CsrSet, mask: u64 },
    /// These bits are hardwired to those of `value`.
    Fixed { csrs: CsrSet, mask: u64, value: u64 },
    /// The core has instructions of its own among the encodings that match. One of them ends the test.
    CustomEncodings { mask: u32, bits: u32 },
    /// The value after reset.
    Reset { csrs: CsrSet, value: u64 },
    /// `mstatus.FS` is only ever off or dirty.
    FsOffOrDirty,
    /// Every floating-point computation or load makes `mstatus.FS` dirty, even if it changes nothing.
    FsDirtyEarly,
    /// An instruction with a reserved rounding mode need not trap. One ends the test.
    ReservedRounding,
    /// In vectored mode, the base of `tvec` is a multiple of this. Without `csrs`, of both.
    VectorAlignment { bytes: u64, csrs: Option<CsrSet> },
    /// `epc` and `tval` keep this many bits, sign-extended. A trap on a wider address records another invalid one.
    AddressBits { bits: u32 },
    /// Traps with these causes write 0 to `tval`.
    TvalZero { causes: Vec<u64> },
    /// A misaligned access may report an access fault or page fault instead.
    MisalignedMayFault,
    /// LR reserves an aligned block of this size.
    Reservation { bytes: u64 },
}

impl Profile {
    pub fn validate(&self) -> Result<()> {
        let modes = Privilege::ALL.map(|mode| self.has_mode(mode));
        ensure!(
            matches!(modes, [_, false, true] | [true, true, true]),
            "modes must hold machine, and user if supervisor"
        );
        let fits = match self.translation {
            Translation::Bare => true,
            scheme => {
                self.has_mode(Privilege::Supervisor) && (scheme == Translation::Sv32) == (self.xlen() == Xlen::Rv32)
            }
        };
        ensure!(fits, "translation {:?} does not go with {} and these modes", self.translation, self.xlen());
        if let Some(Pmp { entries, granularity }) = self.pmp {
            ensure!((1..=64).contains(&entries), "pmp.entries must be 1 to 64");
            ensure!(
                granularity >= 4 && granularity.is_power_of_two(),
                "pmp.granularity must be a power of two, at least 4"
            );
        }
        ensure!(self.takes_traps() || !self.has_mode(Privilege::User), "modes other than machine need Zicsr and traps");
        ensure!(!self.write_back_cache || self.has(Extension::Zifencei), "write_back_cache needs Zifencei");
        self.validate_windows()?;
        for Difference { name, reason, rule } in &self.differences {
            ensure!(!reason.trim().is_empty(), "the difference {name} needs a reason");
            match *rule {
                Rule::VectorAlignment { bytes, .. } | Rule::Reservation { bytes } => {
                    ensure!(bytes >= 4 && bytes.is_power_of_two(), "{name}: bytes must be a power of two, at least 4");
                }
                Rule::CustomEncodings { mask, bits } => ensure!(bits & !mask == 0, "{name}: bits must lie within mask"),
                Rule::AddressBits { bits } => ensure!((33..=64).contains(&bits), "{name}: bits must be 33 to 64"),
                _ => {}
            }
        }
        Ok(())
    }

    fn validate_windows(&self) -> Result<()> {
        let allowed = |window: Window| {
            let region = self.region(window.base, window.size).filter(|region| region.kind != RegionKind::Device);
            region.map(Region::permissions)
        };
        ensure!(allowed(self.code).is_some_and(|may| may.execute), "the code window must lie in one executable region");
        ensure!(
            allowed(self.data).is_some_and(|may| may.read && may.write),
            "the data window must lie in one readable and writable region"
        );
        let (code, data) = (self.code.range(), self.data.range());
        for (name, window, least) in [("code", self.code, 8), ("data", self.data, 4)] {
            ensure!(
                window.base % 256 == 0 && window.size >= least << 10,
                "the {name} window must start at a multiple of 256 and hold {least} KiB"
            );
            ensure!(
                window.range().end - 1 <= self.xlen().mask(),
                "the {name} window is out of an {} core's reach",
                self.xlen()
            );
        }
        ensure!(code.end <= data.start || data.end <= code.start, "the code and data windows overlap");
        let is_free =
            |address: u64| self.region(address, 4).is_some() && !code.contains(&address) && !data.contains(&address);
        ensure!(
            self.reset_pc == code.start || is_free(self.reset_pc),
            "reset_pc must be the start of the code window, or in a memory region and outside both windows"
        );
        for tvec in [csr::MTVEC, csr::STVEC] {
            let vector = self.trap_vector(tvec, code.start);
            ensure!(
                self.trap_vector(tvec, code.start + 0x100) == vector + 0x100 && vector == code.start || is_free(vector),
                "the fixed {tvec} must be in a memory region and outside both windows"
            );
        }
        Ok(())
    }

    pub fn xlen(&self) -> Xlen {
        self.isa.xlen
    }

    pub fn has(&self, extension: Extension) -> bool {
        self.isa.extensions.contains(&extension)
    }

    pub fn has_mode(&self, mode: Privilege) -> bool {
        self.modes.contains(&mode)
    }

    /// Whether a program can go on after a trap.
    pub fn takes_traps(&self) -> bool {
        self.has(Extension::Zicsr) && !self.halts_on_trap
    }

    /// The region that holds all of these bytes.
    pub fn region(&self, address: u64, bytes: u64) -> Option<&Region> {
        self.memory.iter().find(|region| region.holds(address, bytes))
    }

    pub fn rules(&self) -> impl Iterator<Item = &Rule> {
        self.differences.iter().map(|difference| &difference.rule)
    }

    /// The bits of a CSR that read as the core chooses. Every core has its own events to count.
    pub fn core_chosen_bits(&self, csr: Csr) -> u64 {
        self.rules().fold(if csr.counts_events() { u64::MAX } else { 0 }, |bits, rule| match rule {
            Rule::CoreChosen { csrs, mask } if csrs.contains(csr) => bits | mask,
            _ => bits,
        })
    }

    /// `value` with the CSR's hardwired bits.
    pub fn with_fixed_bits(&self, csr: Csr, value: u64) -> u64 {
        self.rules().fold(value, |value, rule| match rule {
            Rule::Fixed { csrs, mask, value: fixed } if csrs.contains(csr) => value & !mask | fixed & mask,
            _ => value,
        })
    }

    /// Where exceptions go once `wanted` has been written to a `tvec`.
    pub fn trap_vector(&self, tvec: Csr, wanted: u64) -> u64 {
        self.with_fixed_bits(tvec, wanted) & !3
    }

    pub fn is_unmodelled(&self, csr: Csr) -> bool {
        // Some cores without Zicsr can still read the counters.
        let is_counter = csr.0 & !0x83 == csr::CYCLE.0 && self.isa.names("zicntr");
        !(self.has(Extension::Zicsr) || is_counter)
            || self.rules().any(|rule| matches!(rule, Rule::Unmodelled { csrs } if csrs.contains(csr)))
    }

    /// Whether Spike may not do what the core does. Spike always has Zicsr, Zifencei and M-mode.
    pub fn is_unmodelled_instruction(&self, instruction: Instruction) -> bool {
        instruction.csr().is_some_and(|csr| self.is_unmodelled(csr))
            || (instruction.is(&op::FENCE_I) && !self.has(Extension::Zifencei))
            || ((instruction.is(&op::MRET) || instruction.is(&op::WFI)) && !self.takes_traps())
            || self
                .rules()
                .any(|rule| matches!(rule, Rule::CustomEncodings { mask, bits } if instruction.0 & mask == *bits))
    }

    pub fn traps_on_reserved_rounding(&self) -> bool {
        !self.rules().any(|rule| matches!(rule, Rule::ReservedRounding))
    }

    pub fn may_zero_tval(&self, cause: Cause) -> bool {
        self.rules().any(|rule| matches!(rule, Rule::TvalZero { causes } if causes.contains(&cause.0)))
    }

    pub fn address_bits(&self) -> Option<u32> {
        self.rules().find_map(|rule| match rule {
            Rule::AddressBits { bits } => Some(*bits),
            _ => None,
        })
    }
}
