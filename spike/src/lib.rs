//! The reference model: Spike as a library behind a small shim, configured from a `Profile`.
//!
//! Knows nothing of Verilator.

mod ffi;
mod hart;
mod install;
mod memory;
mod regions;

pub use hart::{CsrWrite, Hart, Step, Trap};
pub use install::Spike;
pub use memory::Memory;
pub use regions::Access;
