//! RISC-V facts: the instruction table, CSRs, trap causes, and the `Profile` of one core.
//!
//! Knows nothing of simulators.

mod architecture;
mod compressed;
pub mod csr;
mod csr_values;
mod float;
mod instruction;
mod isa_string;
mod memory_map;
mod operand;
mod paging;
mod pmp;
mod profile;
mod sequence;
mod table;

pub use architecture::{Cause, Extension, Privilege, Reg, Register, Widths, Xlen};
pub use compressed::{COMPRESSED, Compressed, Field};
pub use csr::Csr;
pub use csr_values::SOFTWARE_PENDING;
pub use float::{Float, FloatClass};
pub use instruction::{Instruction, Opcode, Unit};
pub use isa_string::Isa;
pub use memory_map::{Permissions, Region, RegionKind, Unmapped, Window};
pub use operand::Operand;
pub use paging::{AddressSpace, PAGE_BYTES, Pte, Visit};
pub use pmp::{Pmp, PmpEntry};
pub use profile::{Difference, Profile, Rule, Translation};
pub use sequence::{load_address, load_constant};
pub use table::{OPCODES, op};

/// `value`'s low `bits` bits, sign-extended.
pub const fn sign_extend(value: u64, bits: u32) -> u64 {
    ((value << (64 - bits)) as i64 >> (64 - bits)) as u64
}
