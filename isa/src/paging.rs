//! The formats of `satp` and of page tables. Spike does the translating; this finds the entries that it used.

use crate::{Translation, Xlen, sign_extend};

pub const PAGE_BYTES: u64 = 4096;

/// A page-table entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pte(pub u64);

impl Pte {
    pub const V: u64 = 1;
    pub const R: u64 = 1 << 1;
    pub const W: u64 = 1 << 2;
    pub const X: u64 = 1 << 3;
    pub const U: u64 = 1 << 4;
    pub const G: u64 = 1 << 5;
    pub const A: u64 = 1 << 6;
    pub const D: u64 = 1 << 7;
    /// A leaf that allows S-mode everything.
    pub const OPEN: u64 = Self::V | Self::R | Self::W | Self::X | Self::A | Self::D;
    /// From this bit up, an entry of RV64 is reserved unless an extension says otherwise.
    pub const FIRST_RESERVED_BIT: u32 = 54;

    pub fn new(address: u64, flags: u64) -> Self {
        Self(address >> 12 << 10 | flags)
    }

    pub fn address(self) -> u64 {
        (self.0 & ((1 << Self::FIRST_RESERVED_BIT) - 1)) >> 10 << 12
    }

    pub fn has_any(self, flags: u64) -> bool {
        self.0 & flags != 0
    }

    pub fn is_pointer(self) -> bool {
        self.0 & (Self::V | Self::R | Self::W | Self::X) == Self::V
    }
}

/// A scheme of translation with its root table, as a `satp` selects them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AddressSpace {
    pub scheme: Translation,
    pub root: u64,
    pub asid: u64,
}

/// One entry on the way to a page. The last level is 0.
#[derive(Clone, Copy, Debug)]
pub struct Visit {
    pub level: u32,
    pub address: u64,
    pub entry: Pte,
}

impl Translation {
    pub fn levels(self) -> u32 {
        (self as u32).saturating_sub(12) / self.index_bits()
    }

    pub fn entry_bytes(self) -> u64 {
        if self == Self::Sv32 { 4 } else { 8 }
    }

    fn index_bits(self) -> u32 {
        (PAGE_BYTES / self.entry_bytes()).ilog2()
    }

    /// The size of a page whose leaf is at `level`.
    pub fn page_bytes(self, level: u32) -> u64 {
        PAGE_BYTES << (level * self.index_bits())
    }

    /// The offset in a table at `level` of the entry for `address`.
    pub fn entry_offset(self, address: u64, level: u32) -> u64 {
        address / self.page_bytes(level) * self.entry_bytes() % PAGE_BYTES
    }

    /// The valid virtual address with the low bits of `address`.
    pub fn canonical(self, address: u64) -> u64 {
        if self == Self::Sv32 { address & Xlen::Rv32.mask() } else { sign_extend(address, self as u32) }
    }
}

impl AddressSpace {
    /// `None` if `satp` selects no scheme that is known here.
    pub fn of(satp: u64, xlen: Xlen) -> Option<Self> {
        let (scheme, root_bits, asid_bits) = match (xlen, satp >> 60) {
            (Xlen::Rv32, _) if satp >> 31 == 1 => (Translation::Sv32, 22, 9),
            (Xlen::Rv64, 8) => (Translation::Sv39, 44, 16),
            (Xlen::Rv64, 9) => (Translation::Sv48, 44, 16),
            _ => return None,
        };
        Some(Self { scheme, root: (satp % (1 << root_bits)) << 12, asid: (satp >> root_bits) % (1 << asid_bits) })
    }

    /// The ASID is cut to fit.
    pub fn satp(self) -> u64 {
        match self.scheme {
            Translation::Bare => 0,
            Translation::Sv32 => 1 << 31 | (self.asid & 0x1ff) << 22 | self.root >> 12,
            scheme => u64::from(scheme.levels() + 5) << 60 | (self.asid & 0xffff) << 44 | self.root >> 12,
        }
    }

    /// The entries from the root to the first that is no pointer. `read` gives the 64 bits at a physical address.
    pub fn walk(self, address: u64, read: impl Fn(u64) -> u64) -> impl Iterator<Item = Visit> {
        let visit = move |table: u64, level| {
            let address = table + self.scheme.entry_offset(address, level);
            Visit { level, address, entry: Pte(read(address) & u64::MAX >> (64 - 8 * self.scheme.entry_bytes())) }
        };
        std::iter::successors(Some(visit(self.root, self.scheme.levels() - 1)), move |above| {
            (above.entry.is_pointer() && above.level > 0).then(|| visit(above.entry.address(), above.level - 1))
        })
    }

    /// Where a leaf sends `address`.
    pub fn physical(self, address: u64, leaf: Visit) -> u64 {
        leaf.entry.address() | (address % self.scheme.page_bytes(leaf.level))
    }
}
