//! The format of PMP entries. Spike does the checking; this tells what an entry covers.

use std::ops::Range;

use serde::Deserialize;

use crate::{Csr, Xlen, csr};

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pmp {
    pub entries: u32,
    pub granularity: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PmpEntry {
    pub config: u8,
    /// The value of its `pmpaddr`.
    pub address: u64,
}

impl PmpEntry {
    pub const R: u8 = 1;
    pub const W: u8 = 1 << 1;
    pub const X: u8 = 1 << 2;
    pub const RWX: u8 = Self::R | Self::W | Self::X;
    pub const TOR: u8 = 1 << 3;
    pub const NA4: u8 = 2 << 3;
    pub const NAPOT: u8 = 3 << 3;
    pub const RESERVED: u8 = 3 << 5;
    pub const LOCKED: u8 = 1 << 7;

    /// All of memory, open to every mode.
    pub const OPEN: Self = Self { config: Self::NAPOT | Self::RWX, address: u64::MAX };

    /// The aligned block of `bytes`, a power of two from 4 up, that holds `address`.
    pub fn around(address: u64, bytes: u64, permissions: u8) -> Self {
        let mode = if bytes == 4 { Self::NA4 } else { Self::NAPOT };
        Self { config: mode | permissions, address: (address & !(bytes - 1) | (bytes / 2 - 1)) >> 2 }
    }

    pub fn mode(self) -> u8 {
        self.config & Self::NAPOT
    }

    pub fn has_all(self, bits: u8) -> bool {
        self.config & bits == bits
    }
}

impl Pmp {
    /// The entry with which programs open all memory. Those below it take priority, and are theirs to change.
    pub fn background(self) -> usize {
        self.entries.min(16) as usize - 1
    }

    pub fn address_csr(entry: usize) -> Csr {
        Csr(csr::PMPADDR0.0 + entry as u16)
    }

    /// The `pmpcfg` that holds an entry's byte, and the place of its first bit.
    pub fn config_csr(entry: usize, xlen: Xlen) -> (Csr, usize) {
        let byte = entry % (xlen.bits() as usize / 8);
        (Csr(csr::PMPCFG0.0 + (entry - byte) as u16 / 4), 8 * byte)
    }

    /// Whether an entry can hold this byte. W needs R, and NA4 the finest grain.
    pub fn is_legal(self, config: u8) -> bool {
        config & PmpEntry::RESERVED == 0
            && config & (PmpEntry::R | PmpEntry::W) != PmpEntry::W
            && (self.granularity == 4 || config & PmpEntry::NAPOT != PmpEntry::NA4)
    }

    /// The entries before the background, and that.
    pub fn read(self, xlen: Xlen, value_of: impl Fn(Csr) -> Option<u64>) -> Vec<PmpEntry> {
        let entry = |number| {
            let (config, shift) = Self::config_csr(number, xlen);
            let [config, address] = [config, Self::address_csr(number)].map(|csr| value_of(csr).unwrap_or(0));
            PmpEntry { config: (config >> shift) as u8, address }
        };
        (0..=self.background()).map(entry).collect()
    }

    /// The addresses that one of `entries` matches.
    pub fn range(self, entries: &[PmpEntry], number: usize) -> Range<u64> {
        let start = |entry: PmpEntry| entry.address << 2 & !(self.granularity - 1);
        let entry = entries[number];
        match entry.mode() {
            PmpEntry::TOR => number.checked_sub(1).map_or(0, |below| start(entries[below]))..start(entry),
            PmpEntry::NA4 => start(entry)..start(entry).saturating_add(4),
            PmpEntry::NAPOT => {
                let bytes = 8 << (entry.address | (self.granularity - 1) >> 3).trailing_ones().min(59);
                start(entry) & !(bytes - 1)..(start(entry) & !(bytes - 1)).saturating_add(bytes)
            }
            _ => 0..0,
        }
    }
}
