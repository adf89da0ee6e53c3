//! RISC-V facts: the instruction table, CSRs, trap causes, and the `Profile` of one core.
//!
//! Knows nothing of simulators.

mod architecture;
pub mod csr;
mod instruction;
mod operand;
mod profile;
mod sequence;
mod table;

pub use architecture::{Cause, Extension, Isa, Privilege, Reg, Register, Xlen};
pub use csr::Csr;
pub use instruction::{Instruction, Opcode, Unit};
pub use operand::Operand;
pub use profile::{Difference, Pmp, Profile, Region, RegionKind, Rule, Translation, Window};
pub use sequence::{load_address, load_constant};
pub use table::{OPCODES, op};

/// `value`'s low `bits` bits, sign-extended.
pub const fn sign_extend(value: u64, bits: u32) -> u64 {
    ((value << (64 - bits)) as i64 >> (64 - bits)) as u64
}
