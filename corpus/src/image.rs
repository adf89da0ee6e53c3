use std::ops::Range;

use isa::{Instruction, Xlen};
use serde::{Deserialize, Serialize};

use crate::Pulse;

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
        self.bounds.as_ref().is_none_or(|bounds| bounds.block_at(bounds.place(pc)).is_some())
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
    /// Start-up, trap handlers, landings and the ending.
    pub scaffolding: Range<u64>,
    /// The handlers, which a fixed trap vector may put elsewhere.
    pub handlers: Vec<Range<u64>>,
    /// Each block's addresses and number, by address.
    pub blocks: Vec<(Range<u64>, usize)>,
    /// Without `tohost` and the scaffolding's tables.
    pub data: Range<u64>,
    pub tables: Range<u64>,
    /// The bits of a pc that name its view, if it may have one.
    pub view_bits: u64,
    /// Whether its handlers take interrupts.
    pub takes_interrupts: bool,
    /// Each with the address of the instruction that starts it, in that order.
    pub pulses: Vec<(u64, Pulse)>,
}

impl Bounds {
    /// Where in the code a pc is, whatever its view. The other methods take this.
    #[inline]
    pub fn place(&self, pc: u64) -> u64 {
        pc & !self.view_bits | self.scaffolding.start & self.view_bits
    }

    pub fn is_scaffolding(&self, pc: u64) -> bool {
        self.scaffolding.contains(&pc) || self.handlers.iter().any(|handler| handler.contains(&pc))
    }

    pub fn block_at(&self, pc: u64) -> Option<&(Range<u64>, usize)> {
        self.blocks
            .get(self.blocks.partition_point(|(range, _)| range.end <= pc))
            .filter(|(range, _)| range.contains(&pc))
    }
}
