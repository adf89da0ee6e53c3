//! Turns a program plan and block plans into a valid `Program`.
//!
//! Spike runs each instruction as it is emitted, so the generator knows every register, CSR and
//! memory value, and can choose legal addresses and branch outcomes in one pass.
//!
//! Knows nothing of who chose the plans, or of Verilator.

mod builder;
mod catalogue;
mod control_flow;
mod csr_access;
mod instructions;
mod lanes;
mod plan;
mod traps;
mod values;

pub use builder::{Generated, Generator, Progress};
pub use catalogue::{start_csrs, untested};
pub use plan::{BlockPlan, ControlFlow, Ending, Lengths, MIX, ProgramPlan};

/// The one source of randomness, so that a seed repeats a program.
pub type Random = rand::rngs::Xoshiro256PlusPlus;
