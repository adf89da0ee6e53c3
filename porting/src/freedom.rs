//! What the privileged specification (versions 1.11 to 1.13) leaves to each core, CSR by CSR.

use isa::{Csr, csr};

/// Why a core need not have a CSR that Spike has, if it need not.
pub fn may_be_absent(csr: Csr) -> Option<&'static str> {
    Some(match csr.0 {
        0x10a | 0x30a | 0x31a | 0x310 | 0x312 | 0xf15 => {
            "These came after version 1.11 of the privileged specification."
        }
        0x3a0..=0x3ef => "PMP is optional, and entries above the sixteenth came after version 1.11.",
        0xc01 | 0xc81 => "Reads of time may trap, for M-mode software to emulate.",
        0xc00 | 0xc02 | 0xc80 | 0xc82 => "The unprivileged counters are optional.",
        0x320 => "A core need not implement mcountinhibit.",
        0x5a8 | 0x7a0..=0x7af => "The debug specification makes these optional.",
        _ => return None,
    })
}

/// For a CSR that is safe to write, the bits that a core may hardwire or implement as it likes.
pub fn optional_bits(csr: Csr) -> Option<u64> {
    Some(match csr {
        csr::MSTATUS | csr::SSTATUS | csr::MSCRATCH | csr::SSCRATCH | csr::MCAUSE | csr::SCAUSE => 0,
        // Bit 0 is always zero, and bit 1 follows the C extension.
        csr::MEPC | csr::SEPC => !3,
        // Delegating M-mode's ecall is the one thing that is ruled out.
        csr::MEDELEG => !(1 << 11),
        csr::MTVEC | csr::STVEC => !2,
        // Bits 5 and 6 of each entry are reserved.
        Csr(0x3a0..=0x3af) => 0x9f9f_9f9f_9f9f_9f9f,
        csr::MISA | csr::MIDELEG | csr::MIE | csr::MIP | csr::SIE | csr::SIP | csr::MTVAL | csr::STVAL | csr::SATP => {
            u64::MAX
        }
        csr::MCOUNTEREN | csr::SCOUNTEREN | csr::MCOUNTINHIBIT | csr::MENVCFG | csr::SENVCFG => u64::MAX,
        Csr(0x323..=0x33f | 0x3b0..=0x3ef) => u64::MAX,
        _ => return None,
    })
}

pub fn is_identity(csr: Csr) -> bool {
    (csr::MVENDORID..=csr::MCONFIGPTR).contains(&csr)
}

pub fn counts_time(csr: Csr) -> bool {
    matches!(csr.0 & !0x81, 0xb00 | 0xc00)
}

pub fn is_trigger(csr: Csr) -> bool {
    matches!(csr.0, 0x5a8 | 0x7a0..=0x7af)
}
