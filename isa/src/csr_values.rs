//! Which values a test may write to a CSR, and which readings are then right.
//!
//! A *free* value acts alike on every core with one profile, and may stay. Any other is a *probe*: the next
//! instruction must swap the old value back, and what it reads is judged by the field's legal set.

use crate::csr::*;
use crate::{AddressSpace, Cause, Pmp, PmpEntry, Privilege, Profile, Xlen, sign_extend};

/// SSIP, STIP and SEIP.
pub const SOFTWARE_PENDING: u64 = 0x222;

/// The bits of `mstatus` that are reserved in every version of the specification, or read-only.
const INERT_STATUS: u64 = 0b10101 | 3 << 15 | 0x7f << 25 | u64::MAX << 43;

/// A, C, D, F and M in `misa`.
const EXTENSIONS: u64 = 0x102d;

const fn in_each_byte(byte: u8) -> u64 {
    u64::from_le_bytes([byte; 8])
}

impl Csr {
    /// The bits that a generated program may leave changed. The others would take away its trap
    /// handlers or its memory, or are the core's to choose.
    pub fn free_bits(self, profile: &Profile) -> u64 {
        let bits = match self {
            MSTATUS => status::MACHINE_FIELDS,
            SSTATUS => status::SUPERVISOR_FIELDS,
            // With this one kept for M-mode, `ecall` always leads up.
            MEDELEG => !(1 << Cause::SUPERVISOR_ECALL.0),
            MCOUNTINHIBIT => 0b101,
            MIP | SIP if profile.interrupt_pins.is_some() => SOFTWARE_PENDING,
            SATP => u64::MAX,
            _ if self.is_pmp_config() => in_each_byte(!PmpEntry::RESERVED),
            _ if self.is_pmp() => u64::MAX,
            MCAUSE | SCAUSE | FFLAGS | FRM | FCSR | SIE | SCOUNTEREN | SSCRATCH | SEPC | STVAL => u64::MAX,
            MIDELEG | MIE | MCOUNTEREN | MSCRATCH | MEPC | MTVAL | MCYCLE | MINSTRET | MCYCLEH | MINSTRETH => u64::MAX,
            _ => 0,
        };
        bits & !self.background_bits(profile) & profile.xlen().mask()
    }

    /// Those of the PMP entry that opens all memory.
    fn background_bits(self, profile: &Profile) -> u64 {
        let Some(entry) = profile.pmp.map(Pmp::background) else { return 0 };
        match Pmp::config_csr(entry, profile.xlen()) {
            (config, shift) if config == self => 0xff << shift,
            _ if Pmp::address_csr(entry) == self => u64::MAX,
            _ => 0,
        }
    }

    /// Whether `new`, written over `old`, is a free value.
    pub fn allows_write(self, old: u64, new: u64, profile: &Profile) -> bool {
        let is_legal = match self {
            MSTATUS => has_mode_of(new, profile),
            // These need hold only the causes that exist.
            MCAUSE | SCAUSE => new < 10,
            MEPC | SEPC | MTVAL | STVAL => profile.address_bits().is_none_or(|bits| sign_extend(new, bits) == new),
            SATP => new == 0 || has_scheme_of(new, profile),
            _ if self.is_pmp_config() => {
                profile.pmp.is_some_and(|pmp| new.to_le_bytes().into_iter().all(|config| pmp.is_legal(config)))
            }
            _ => true,
        };
        // A value that was read from the core may have these otherwise than Spike, and writing them back does nothing.
        let ignored = match self {
            MSTATUS | SSTATUS => 1 << (profile.xlen().bits() - 1),
            MIP | SIP => !SOFTWARE_PENDING,
            _ => profile.core_chosen_bits(self),
        };
        is_legal && (old ^ new) & !self.free_bits(profile) & !ignored & profile.xlen().mask() == 0
    }

    /// The bits that a probe in `mode` may change. The others could change the next instruction, or stay for good.
    pub fn probed_bits(self, mode: Privilege, profile: &Profile) -> u64 {
        let bits = match self {
            MSTATUS | SSTATUS => status::MACHINE_FIELDS | INERT_STATUS,
            MISA => EXTENSIONS,
            MENVCFG | SENVCFG => 0xff,
            SATP if mode == Privilege::Machine => u64::MAX,
            MIP | SIP => !SOFTWARE_PENDING,
            MEDELEG | MTVEC | STVEC | MEPC | SEPC | MTVAL | STVAL | MCOUNTINHIBIT | TSELECT | TDATA2 => u64::MAX,
            _ if self.is_pmp_config() => in_each_byte(!PmpEntry::LOCKED),
            _ if self.counts_events() || self.selects_events() => u64::MAX,
            _ => 0,
        };
        if self.is_read_only() { 0 } else { bits & !self.background_bits(profile) & profile.xlen().mask() }
    }

    /// After a probe wrote `probe` over `old`, Spike has read `spike` and the core `core`. Returns the legal reading
    /// that is nearest to the core's.
    pub fn nearest_legal(self, [old, probe]: [u64; 2], [spike, core]: [u64; 2], profile: &Profile) -> u64 {
        let may_choose = |is_legal: bool, bits: u64| if is_legal { bits } else { 0 };
        let chosen = match self {
            MSTATUS => may_choose(!has_mode_of(probe, profile) && has_mode_of(core, profile), status::MPP),
            SSTATUS | MEDELEG | MIP | SIP => 0,
            MTVEC | STVEC => may_choose(core & 3 < 2, u64::MAX),
            // D needs F.
            MISA => may_choose(core & 0x28 != 0x08, EXTENSIONS & old),
            MEPC | SEPC | MTVAL | STVAL => may_choose(core & 1 == 0 || matches!(self, MTVAL | STVAL), u64::MAX),
            // A core may keep fewer bits of the ASID and the root.
            SATP if has_scheme_of(probe, profile) => may_choose(has_scheme_of(core, profile), probe),
            // Only a standard scheme that the core lacks must leave `satp` as it was.
            SATP => may_choose(profile.xlen() == Xlen::Rv32 || !(1..14).contains(&(probe >> 60)), u64::MAX),
            _ if let Some(pmp) = profile.pmp.filter(|_| self.is_pmp_config()) => {
                let [old, probe, core] = [old, probe, core].map(u64::to_le_bytes);
                let is_open = |entry: usize| old[entry] & PmpEntry::LOCKED == 0 && !pmp.is_legal(probe[entry]);
                let kept = |entry| if is_open(entry) { !PmpEntry::RESERVED & !PmpEntry::LOCKED } else { 0 };
                let is_legal = |entry: usize| pmp.is_legal(core[entry] & !PmpEntry::RESERVED);
                u64::from_le_bytes(std::array::from_fn(|entry| if is_legal(entry) { kept(entry) } else { 0 }))
            }
            _ => u64::MAX,
        };
        spike & !chosen | core & chosen
    }
}

fn has_mode_of(mstatus: u64, profile: &Profile) -> bool {
    Privilege::from_bits((mstatus & status::MPP) >> 11).is_some_and(|mode| profile.has_mode(mode))
}

fn has_scheme_of(satp: u64, profile: &Profile) -> bool {
    AddressSpace::of(satp, profile.xlen()).is_some_and(|space| space.scheme as u32 <= profile.translation as u32)
}
