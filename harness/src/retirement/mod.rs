//! What a core shows of each instruction that it finishes.

mod collector;
mod rvfi;
mod signals;

use isa::{Cause, Instruction, Register};

pub use self::collector::Collector;
pub use self::rvfi::channels as rvfi_channels;
pub use self::signals::{RetirementPins, RetirementSignals, Sight};
use crate::{Cycles, Levels};

/// What the core did for one instruction. A field that the manifest cannot observe is `None`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Retirement {
    pub cycle: Cycles,
    pub pc: Option<u64>,
    pub next_pc: Option<u64>,
    pub instruction: Option<Instruction>,
    pub privilege: Option<u64>,
    pub trapped: bool,
    pub cause: Option<Cause>,
    pub tval: Option<u64>,
    pub destination: Option<Register>,
    pub value: Option<u64>,
    pub flags: Option<u64>,
    /// Observed, and if it stored, what.
    pub store: Option<Option<Store>>,
    /// What the harness was driving.
    pub levels: Levels,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Store {
    pub address: u64,
    pub is_virtual: bool,
    pub bytes: Option<u64>,
    /// With the stored bytes lowest.
    pub data: u64,
}
