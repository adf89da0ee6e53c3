//! The profile's memory map, as Spike sees it for the length of one step.

use isa::{Instruction, Permissions, Profile, RegionKind, Unmapped};

use crate::Memory;
use crate::ffi::{AccessKind, Bus};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access {
    /// Physical.
    pub address: u64,
    pub bytes: u64,
    pub value: u64,
}

pub struct Regions<'a> {
    profile: &'a Profile,
    memory: &'a mut Memory,
    /// The bytes that the step has stored over, by address.
    replaced: &'a mut Vec<(u64, u8)>,
    /// The last read but for fetches. It may be of a page table.
    pub load: Option<Access>,
    pub store: Option<Access>,
    strayed: bool,
}

impl<'a> Regions<'a> {
    pub fn new(profile: &'a Profile, memory: &'a mut Memory, replaced: &'a mut Vec<(u64, u8)>) -> Self {
        replaced.clear();
        Self { profile, memory, replaced, load: None, store: None, strayed: false }
    }

    /// Whether the step has made an access whose effect on the core is not known.
    pub fn is_unmodelled(&self, instruction: Instruction) -> bool {
        let is_refused = |access: &Access| {
            self.profile.region(access.address, 1).is_some_and(|region| {
                !region.takes(access.address, access.bytes)
                    || (instruction.is_atomic() && self.store.is_some() && !region.takes_atomics())
            })
        };
        self.strayed || self.load.iter().chain(&self.store).any(is_refused)
    }

    /// `None` where nothing is mapped.
    fn permissions(&mut self, address: u64, bytes: usize) -> Option<Permissions> {
        let region = self.profile.region(address, bytes as u64);
        self.strayed |=
            region.map_or(self.profile.unmapped == Unmapped::Never, |region| region.kind == RegionKind::Device);
        region.map(|region| region.permissions())
    }
}

impl Bus for Regions<'_> {
    fn read(&mut self, kind: AccessKind, address: u64, bytes: &mut [u8]) -> bool {
        match (self.permissions(address, bytes.len()), self.profile.unmapped, kind) {
            (_, _, AccessKind::Reserve) => {
                return self.profile.region(address, 1).is_some_and(|region| region.takes_atomics());
            }
            (Some(may), _, AccessKind::Fetch) if may.execute => self.memory.read(address, bytes),
            (Some(may), _, AccessKind::Load) if may.read => self.memory.read(address, bytes),
            (None, Unmapped::Reads(byte), _) => bytes.fill(byte),
            _ => return false,
        }
        if kind == AccessKind::Load {
            let before = self.load.filter(|load| load.address + load.bytes == address);
            self.load = Some(joined(before, address, bytes));
        }
        true
    }

    fn write(&mut self, address: u64, bytes: &[u8]) -> bool {
        match (self.permissions(address, bytes.len()), self.profile.unmapped) {
            (Some(may), _) if may.write => {
                let old = self.memory.read_u64(address).to_le_bytes();
                self.replaced.extend((address..).zip(old).take(bytes.len()));
                self.memory.write(address, bytes);
            }
            (None, Unmapped::Reads(_)) => {}
            _ => return false,
        }
        self.store = Some(joined(self.store, address, bytes));
        true
    }
}

/// Spike makes a misaligned access in pieces, which this puts together again.
fn joined(before: Option<Access>, address: u64, bytes: &[u8]) -> Access {
    let value = bytes.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte));
    let bytes = bytes.len() as u64;
    match before.filter(|before| before.bytes + bytes <= 8) {
        Some(before) => {
            Access { bytes: before.bytes + bytes, value: before.value | value << (8 * before.bytes), ..before }
        }
        None => Access { address, bytes, value },
    }
}
