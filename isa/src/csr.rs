//! Control and status registers: their names and kinds.

use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::Privilege;

#[derive(Clone, Copy, Debug, Deserialize, Hash, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Csr(pub u16);

macro_rules! named {
    ($($name:ident = $address:literal,)*) => {
        $(pub const $name: Csr = Csr($address);)*
        const NAMED: &[(&str, Csr)] = &[$((stringify!($name), $name)),*];
    };
}

named! {
    FFLAGS = 0x001, FRM = 0x002, FCSR = 0x003,
    SSTATUS = 0x100, SIE = 0x104, STVEC = 0x105, SCOUNTEREN = 0x106, SENVCFG = 0x10a,
    SSCRATCH = 0x140, SEPC = 0x141, SCAUSE = 0x142, STVAL = 0x143, SIP = 0x144, SATP = 0x180,
    MSTATUS = 0x300, MISA = 0x301, MEDELEG = 0x302, MIDELEG = 0x303, MIE = 0x304, MTVEC = 0x305,
    MCOUNTEREN = 0x306, MENVCFG = 0x30a, MSTATUSH = 0x310, MCOUNTINHIBIT = 0x320,
    MSCRATCH = 0x340, MEPC = 0x341, MCAUSE = 0x342, MTVAL = 0x343, MIP = 0x344,
    PMPCFG0 = 0x3a0, PMPADDR0 = 0x3b0, SCONTEXT = 0x5a8,
    TSELECT = 0x7a0, TDATA1 = 0x7a1, TDATA2 = 0x7a2, TDATA3 = 0x7a3, TINFO = 0x7a4, TCONTROL = 0x7a5,
    MCONTEXT = 0x7a8, MSCONTEXT = 0x7aa,
    MCYCLE = 0xb00, MINSTRET = 0xb02, MCYCLEH = 0xb80, MINSTRETH = 0xb82,
    CYCLE = 0xc00, TIME = 0xc01, INSTRET = 0xc02, CYCLEH = 0xc80, TIMEH = 0xc81, INSTRETH = 0xc82,
    MVENDORID = 0xf11, MARCHID = 0xf12, MIMPID = 0xf13, MHARTID = 0xf14, MCONFIGPTR = 0xf15,
}

/// Numbered families: the name, the address of number 0, and the numbers that exist.
const FAMILIES: [(&str, u16, RangeInclusive<u16>); 5] = [
    ("pmpcfg", 0x3a0, 0..=15),
    ("pmpaddr", 0x3b0, 0..=63),
    ("mhpmevent", 0x320, 3..=31),
    ("mhpmcounter", 0xb00, 3..=31),
    ("hpmcounter", 0xc00, 3..=31),
];

/// Fields of `mstatus`.
pub mod status {
    pub const SIE: u64 = 1 << 1;
    pub const MIE: u64 = 1 << 3;
    pub const SPP: u64 = 1 << 8;
    pub const MPP: u64 = 3 << 11;
    pub const FS: u64 = 3 << 13;
    pub const MPRV: u64 = 1 << 17;
    pub const SUM: u64 = 1 << 18;
    pub const MXR: u64 = 1 << 19;
    pub const TVM: u64 = 1 << 20;
    pub const TW: u64 = 1 << 21;
    pub const TSR: u64 = 1 << 22;
    pub const SPIE: u64 = 1 << 5;
    pub const MPIE: u64 = 1 << 7;
    pub const SUPERVISOR_FIELDS: u64 = SIE | SPIE | SPP | FS | SUM | MXR;
    pub const MACHINE_FIELDS: u64 = SUPERVISOR_FIELDS | MIE | MPIE | MPP | MPRV | TVM | TW | TSR;

    /// The name of the field that holds a bit.
    pub fn field(bit: u32, xlen: crate::Xlen) -> Option<&'static str> {
        const NAMES: &str = "- SIE - MIE - SPIE UBE MPIE SPP VS VS MPP MPP FS FS XS XS MPRV SUM MXR TVM TW TSR \
            - - - - - - - - - UXL UXL SXL SXL SBE MBE";
        if bit == xlen.bits() - 1 { Some("SD") } else { NAMES.split(' ').nth(bit as usize).filter(|&name| name != "-") }
    }
}

impl Csr {
    pub fn all() -> impl Iterator<Item = Self> {
        (0..4096).map(Self)
    }

    /// The registers that a trap into `privilege` uses: `epc`, `cause`, `tval`, `tvec`, and those of its status and interrupts.
    pub fn trap_registers(privilege: Privilege) -> TrapRegisters {
        let base = (privilege as u16) << 8;
        TrapRegisters {
            status: Self(base),
            enabled: Self(base | 0x04),
            pending: Self(base | 0x44),
            tvec: Self(base | 0x05),
            epc: Self(base | 0x41),
            cause: Self(base | 0x42),
            tval: Self(base | 0x43),
        }
    }

    /// The CSR that holds what this one shows.
    pub fn underlying(self) -> Self {
        match self {
            FFLAGS | FRM => FCSR,
            SSTATUS => MSTATUS,
            SIE => MIE,
            SIP => MIP,
            TIME | TIMEH => self,
            _ if self.is_user_counter() => Self(self.0 - 0x100),
            _ => self,
        }
    }

    /// Whether `mcounteren` and `scounteren` guard it.
    pub fn is_user_counter(self) -> bool {
        self.0 & !0x9f == CYCLE.0
    }

    pub fn is_counter(self) -> bool {
        self.is_user_counter() || self.0 & !0x9f == MCYCLE.0
    }

    /// Its name, without its number if it is one of a row.
    pub fn family(self) -> String {
        let row = FAMILIES.iter().find(|(_, base, numbers)| numbers.contains(&self.0.wrapping_sub(*base)));
        row.map_or_else(|| self.to_string(), |(name, ..)| (*name).to_owned())
    }

    /// Whether code at `privilege` is high enough to name it.
    pub fn is_open_to(self, privilege: Privilege) -> bool {
        self.0 >> 8 & 3 <= privilege as u16
    }

    pub fn is_read_only(self) -> bool {
        self.0 >> 10 == 3
    }

    /// Whether the address is set aside for vendors.
    pub fn is_custom(self) -> bool {
        self.0 >> 8 == 8 || (self.0 >> 10 != 0 && self.0 >> 8 != 4 && self.0 & 0xc0 == 0xc0)
    }

    pub fn is_pmp(self) -> bool {
        (PMPCFG0.0..PMPADDR0.0 + 64).contains(&self.0)
    }

    pub fn is_pmp_config(self) -> bool {
        (PMPCFG0..PMPADDR0).contains(&self)
    }

    /// Whether it is one of the `hpmcounter`s, or the upper half of one.
    pub fn counts_events(self) -> bool {
        self.is_counter() && self.0 & 0x1f >= 3
    }

    pub fn selects_events(self) -> bool {
        (0x323..=0x33f).contains(&self.0)
    }
}

pub struct TrapRegisters {
    pub status: Csr,
    pub enabled: Csr,
    pub pending: Csr,
    pub tvec: Csr,
    pub epc: Csr,
    pub cause: Csr,
    pub tval: Csr,
}

impl From<Csr> for i64 {
    fn from(csr: Csr) -> Self {
        csr.0.into()
    }
}

impl fmt::Display for Csr {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if let Some((name, _)) = NAMED.iter().find(|(_, csr)| csr == self) {
            return f.write_str(&name.to_ascii_lowercase());
        }
        match FAMILIES.iter().find(|(_, base, numbers)| numbers.contains(&self.0.wrapping_sub(*base))) {
            Some((name, base, _)) => write!(f, "{name}{}", self.0 - base),
            None => write!(f, "{:#05x}", self.0),
        }
    }
}

impl FromStr for Csr {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let name = text.trim().to_ascii_lowercase();
        let by_number = name.strip_prefix("0x").and_then(|digits| u16::from_str_radix(digits, 16).ok());
        let by_name = || Self::all().find(|csr| csr.to_string() == name);
        by_number.filter(|&number| number < 4096).map(Self).or_else(by_name).ok_or(format!("{text:?} is not a CSR"))
    }
}

/// CSRs as a manifest lists them: `"mepc, 0x7c1, pmpaddr8-pmpaddr15"`.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct CsrSet(Vec<RangeInclusive<Csr>>);

impl CsrSet {
    pub fn contains(&self, csr: Csr) -> bool {
        self.0.iter().any(|range| range.contains(&csr))
    }

    pub fn iter(&self) -> impl Iterator<Item = Csr> {
        self.0.iter().flat_map(|range| (range.start().0..=range.end().0).map(Csr))
    }
}

impl TryFrom<String> for CsrSet {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let range = |text: &str| {
            let (first, last) = text.split_once('-').unwrap_or((text, text));
            Ok(first.parse()?..=last.parse()?)
        };
        text.split(',').map(range).collect::<Result<_, _>>().map(Self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sets_take_names_numbers_and_ranges() {
        let set = CsrSet::try_from("MEPC, 0x7c1, pmpaddr8-pmpaddr9".to_owned()).unwrap();
        assert_eq!(set.iter().collect::<Vec<_>>(), [MEPC, Csr(0x7c1), Csr(0x3b8), Csr(0x3b9)]);
        assert!(CsrSet::try_from("mepcc".to_owned()).unwrap_err().contains("mepcc"));
    }

    #[test]
    fn custom_addresses_are_the_specification_s() {
        // 0x800-0x8ff, and 64 addresses at the end of each of 0x5, 0x6, 0x7, 0x9, 0xa, 0xb, 0xc, 0xd, 0xe and 0xf.
        assert_eq!(Csr::all().filter(|csr| csr.is_custom()).count(), 256 + 10 * 64);
    }
}
