use std::ops::Range;

use isa::{Instruction, Xlen};
use serde::{Deserialize, Serialize};

/// A test as bytes in memory, ready to run.
#[derive(Clone, Debug, Deserialize, Hash, PartialEq, Eq, Serialize)]
pub struct Image {
    pub xlen: Xlen,
    pub entry: u64,
    /// The test ends with a store to this physical address.
    pub stop_address: u64,
    pub segments: Vec<Segment>,
    pub bus_seed: u64,
    /// Known only for generated programs.
    #[serde(skip)]
    pub bounds: Option<Bounds>,
}

impl Image {
    /// Whether `pc` is in the program's own instructions. In an ELF, all are.
    pub fn is_own(&self, pc: u64) -> bool {
        self.bounds.as_ref().is_none_or(|bounds| bounds.block_at(pc).is_some())
    }
}

#[derive(Clone, Debug, Deserialize, Hash, PartialEq, Eq, Serialize)]
pub struct Segment {
    pub address: u64,
    pub bytes: Vec<u8>,
}

impl Segment {
    pub fn put(&mut self, address: u64, bytes: &[u8]) {
        let start = (address - self.address) as usize;
        self.bytes.resize(self.bytes.len().max(start + bytes.len()), 0);
        self.bytes[start..start + bytes.len()].copy_from_slice(bytes);
    }

    pub fn put_code(&mut self, address: u64, code: &[Instruction]) {
        self.put(address, &Instruction::bytes(code));
    }
}

/// Where a generated program may go. One that strays has left defined behaviour.
#[derive(Clone, Debug, Hash, PartialEq, Eq)]
pub struct Bounds {
    /// Start-up, trap handlers and the ending.
    pub scaffolding: Range<u64>,
    /// The handlers, which a fixed trap vector may put elsewhere.
    pub handlers: Vec<Range<u64>>,
    /// Each block's addresses and number, by address.
    pub blocks: Vec<(Range<u64>, usize)>,
    /// Without `tohost` and the scaffolding's tables.
    pub data: Range<u64>,
}

impl Bounds {
    pub fn is_scaffolding(&self, pc: u64) -> bool {
        self.scaffolding.contains(&pc) || self.handlers.iter().any(|handler| handler.contains(&pc))
    }

    pub fn block_at(&self, pc: u64) -> Option<&(Range<u64>, usize)> {
        self.blocks
            .get(self.blocks.partition_point(|(range, _)| range.end <= pc))
            .filter(|(range, _)| range.contains(&pc))
    }
}
