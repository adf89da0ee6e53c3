//! The memory that all of a core's buses share.

use isa::{Profile, Region, Unmapped};
use spike::Memory;

pub struct Backing {
    pub memory: Memory,
    profile: Profile,
    /// The address of the first read since reset.
    pub first_read: Option<u64>,
}

impl Backing {
    pub fn new(profile: &Profile) -> Self {
        Self { memory: Memory::default(), profile: profile.clone(), first_read: None }
    }

    /// Returns whether the read is answered without an error. A bus does not tell fetches from loads.
    pub fn read(&mut self, address: u64, bytes: &mut [u8]) -> bool {
        self.first_read.get_or_insert(address);
        match (self.profile.region(address, 1), self.profile.unmapped) {
            (Some(_), _) => self.memory.read(address, bytes),
            (None, Unmapped::Reads(byte)) => bytes.fill(byte),
            (None, unmapped) => {
                bytes.fill(0);
                return unmapped != Unmapped::Fault;
            }
        }
        true
    }

    /// Writes the bytes whose bits are set in `mask`, and returns whether that is answered without an error.
    pub fn write(&mut self, address: u64, bytes: &[u8], mask: u64) -> bool {
        let Some(may) = self.profile.region(address, 1).map(Region::permissions) else {
            return self.profile.unmapped != Unmapped::Fault;
        };
        let mut lanes = if may.write { mask & u64::MAX >> (64 - bytes.len()) } else { 0 };
        while lanes != 0 {
            let first = lanes.trailing_zeros();
            let end = first + (lanes >> first).trailing_ones();
            self.memory.write(address + u64::from(first), &bytes[first as usize..end as usize]);
            lanes &= u64::MAX.unbounded_shl(end);
        }
        may.write
    }
}
