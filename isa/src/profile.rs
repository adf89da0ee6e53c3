//! What one core implements, and where it legally differs from Spike.

use std::ops::Range;

use anyhow::{Result, ensure};
use serde::Deserialize;

use crate::csr::CsrSet;
use crate::{Csr, Extension, Isa, Privilege, Xlen};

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
    /// An access outside these regions faults.
    pub memory: Vec<Region>,
    /// Where generated programs put their code and their data.
    pub code: Window,
    pub data: Window,
    #[serde(default)]
    pub differences: Vec<Difference>,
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

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pmp {
    pub entries: u32,
    pub granularity: u64,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Window {
    pub base: u64,
    pub size: u64,
}

impl Window {
    pub fn range(&self) -> Range<u64> {
        self.base..self.base.saturating_add(self.size)
    }
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Region {
    pub kind: RegionKind,
    pub base: u64,
    pub size: u64,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "snake_case")]
pub enum RegionKind {
    Ram,
    Rom,
    /// Uncached. It reads back what was written, and takes no atomics.
    Io,
    /// The core expects a device that the harness does not model. An access ends the test.
    Device,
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
    /// The value after reset.
    Reset { csrs: CsrSet, value: u64 },
    /// `mstatus.FS` is only ever off or dirty.
    FsOffOrDirty,
    /// In vectored mode, the base of `tvec` is a multiple of this.
    VectorAlignment { bytes: u64 },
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
        for (name, window) in [("code", self.code), ("data", self.data)] {
            let region = self.region(window.base, window.size);
            ensure!(region == Some(RegionKind::Ram), "the {name} window must lie in one ram region");
            ensure!(
                window.base % 4096 == 0 && window.size >= 8192,
                "the {name} window must start on a page and hold 8 KiB"
            );
        }
        let (code, data) = (self.code.range(), self.data.range());
        ensure!(code.end <= data.start || data.end <= code.start, "the code and data windows overlap");
        ensure!(self.region(self.reset_pc, 4).is_some(), "reset_pc is in no memory region");
        for Difference { name, reason, rule } in &self.differences {
            ensure!(!reason.trim().is_empty(), "the difference {name} needs a reason");
            match *rule {
                Rule::VectorAlignment { bytes } | Rule::Reservation { bytes } => {
                    ensure!(bytes >= 4 && bytes.is_power_of_two(), "{name}: bytes must be a power of two, at least 4");
                }
                Rule::AddressBits { bits } => ensure!((33..=64).contains(&bits), "{name}: bits must be 33 to 64"),
                _ => {}
            }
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

    /// The kind of the region that holds all of these bytes.
    pub fn region(&self, address: u64, bytes: u64) -> Option<RegionKind> {
        let holds = |region: &&Region| {
            address.checked_sub(region.base).is_some_and(|offset| offset < region.size && bytes <= region.size - offset)
        };
        self.memory.iter().find(holds).map(|region| region.kind)
    }

    pub fn rules(&self) -> impl Iterator<Item = &Rule> {
        self.differences.iter().map(|difference| &difference.rule)
    }

    /// The bits of a CSR that read as the core chooses.
    pub fn core_chosen_bits(&self, csr: Csr) -> u64 {
        self.rules().fold(0, |bits, rule| match rule {
            Rule::CoreChosen { csrs, mask } if csrs.contains(csr) => bits | mask,
            _ => bits,
        })
    }

    pub fn is_unmodelled(&self, csr: Csr) -> bool {
        self.rules().any(|rule| matches!(rule, Rule::Unmodelled { csrs } if csrs.contains(csr)))
    }

    pub fn address_bits(&self) -> Option<u32> {
        self.rules().find_map(|rule| match rule {
            Rule::AddressBits { bits } => Some(*bits),
            _ => None,
        })
    }
}
