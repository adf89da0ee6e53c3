//! A generated program. It holds no address: `Layout` derives those, again after any edit.
//!
//! These types are the test-case format. Add enum variants only at the end; any other change needs
//! a new version in `test_case`, with a migration.

use std::collections::BTreeMap;

use isa::{Csr, Extension, Instruction, Privilege, Profile, Reg, Xlen, op};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Deserialize, Hash, PartialEq, Eq, Serialize)]
pub struct Program {
    /// What a core needs to run it.
    pub xlen: Xlen,
    pub extensions: Vec<Extension>,
    pub modes: Vec<Privilege>,
    /// Chooses the bus's delays.
    pub bus_seed: u64,
    /// The one register that the trap handlers overwrite.
    pub scratch: Reg,
    pub start: Start,
    /// The first runs first. Each ends with a transfer.
    pub blocks: Vec<Block>,
    pub data_bytes: u32,
    /// 64-bit words by offset. The rest of the data is zero.
    pub data: BTreeMap<u32, u64>,
}

impl Program {
    /// One block with nothing in it, that may use whatever the table has of `profile` but atomics.
    pub fn empty(profile: &Profile, scratch: Reg) -> Self {
        Self {
            xlen: profile.xlen(),
            extensions: profile.isa.extensions.iter().copied().filter(|&extension| extension != Extension::A).collect(),
            modes: profile.modes.clone(),
            bus_seed: 0,
            scratch,
            start: Start::default(),
            blocks: vec![Block { offset: 0, items: Vec::new() }],
            data_bytes: 0,
            data: BTreeMap::new(),
        }
    }
}

/// The state in which the first block starts, in M-mode.
#[derive(Clone, Debug, Default, Deserialize, Hash, PartialEq, Eq, Serialize)]
pub struct Start {
    pub x: [u64; 32],
    pub f: [u64; 32],
    /// Written in this order, and read back at the end.
    pub csrs: Vec<(Csr, u64)>,
}

#[derive(Clone, Debug, Deserialize, Hash, PartialEq, Eq, Serialize)]
pub struct Block {
    /// Where in the code it would like to start. It moves up if the block below has grown into it.
    pub offset: u32,
    pub items: Vec<Item>,
}

/// One or a few instructions. After one that traps, the next runs in the mode that took the trap.
#[derive(Clone, Copy, Debug, Deserialize, Hash, PartialEq, Eq, Serialize)]
pub enum Item {
    Instruction(Instruction),
    Constant {
        rd: Reg,
        value: u64,
    },
    Address {
        rd: Reg,
        target: Target,
        addend: i16,
    },
    /// A branch or `jal`, whose offset is filled in.
    Transfer {
        instruction: Instruction,
        target: Target,
    },
    /// A branch over one instruction, which runs only speculatively if the branch is taken.
    Skip {
        branch: Instruction,
        shadow: Instruction,
    },
    /// `mret` or `sret` to the next item.
    Return {
        from: Privilege,
        to: Privilege,
        temporary: Reg,
    },
}

impl Item {
    pub fn jump(target: Target) -> Self {
        Self::Transfer { instruction: op::JAL.with([0, 0]), target }
    }
}

#[derive(Clone, Copy, Debug, Deserialize, Hash, PartialEq, Eq, Serialize)]
pub enum Target {
    Block(u32),
    /// An offset in the data.
    Data(u32),
    /// The code that reads out the state and stops.
    End,
}
