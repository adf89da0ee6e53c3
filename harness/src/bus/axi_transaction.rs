//! The arithmetic of an AXI transaction: the addresses of its beats, and its atomic operation.

use spike::Memory;

use super::beat::{Beat, EMPTY};

const FIXED: u64 = 0;
const WRAP: u64 = 2;

// AWATOP. Below these two, the top two bits tell a store from a load, bit 3 is the endianness, and the rest the operation.
const SWAP: u64 = 0b11_0000;
const COMPARE: u64 = 0b11_0001;

#[derive(Clone, Copy, Debug)]
pub struct Transaction {
    pub id: u64,
    pub address: u64,
    pub beats: u64,
    /// In each beat.
    pub bytes: u64,
    pub burst: u64,
    pub is_exclusive: bool,
    pub atomic: u64,
}

impl Transaction {
    /// Its address and its size in bytes.
    pub fn extent(&self) -> (u64, u64) {
        (self.address, self.beats * self.bytes)
    }

    pub fn beat_address(&self, number: u64) -> u64 {
        let next = (self.address & !(self.bytes - 1)).wrapping_add(number * self.bytes);
        let total = self.beats * self.bytes;
        match self.burst {
            _ if number == 0 => self.address,
            FIXED => self.address,
            WRAP => self.address - self.address % total + next % total,
            _ => next,
        }
    }

    /// Turns the data of an atomic into those of a plain write, on a bus of `width` bytes. Returns
    /// the beats of the old value, if the atomic reads.
    pub fn apply_atomic(&self, beats: &mut [(Beat, u64)], width: u64, memory: &Memory) -> Option<Vec<(Beat, u64)>> {
        if self.atomic == 0 {
            return None;
        }
        // A comparison sends the value to compare at its address, and the one to swap in beside that.
        let size = (if self.atomic == COMPARE { self.extent().1 / 2 } else { self.extent().1 }).clamp(1, 16);
        let place = |address: u64| {
            let holds = |&number: &u64| self.beat_address(number) / width == address / width;
            ((0..self.beats).find(holds).unwrap_or(0) as usize, (address % width) as usize)
        };
        let is_big_endian = self.atomic & 0b1000 != 0;
        let order: Vec<_> = (0..size).map(|byte| if is_big_endian { size - 1 - byte } else { byte }).collect();
        let value = |byte_at: &dyn Fn(u64) -> u8| {
            order.iter().rev().fold(0, |value, &byte| value << 8 | u128::from(byte_at(byte)))
        };
        let sent = |start: u64| value(&|byte| beats[place(start + byte).0].0[place(start + byte).1]);
        let (old, operand) = (value(&|byte| memory.read_u64(self.address + byte) as u8), sent(self.address));
        let signed = |value: u128| (value << (128 - 8 * size)) as i128;
        let new = match (self.atomic, self.atomic & 7) {
            (SWAP, _) => operand,
            (COMPARE, _) if old == operand => sent(self.address ^ size),
            (COMPARE, _) => old,
            (_, 0) => old.wrapping_add(operand),
            (_, 1) => old & !operand,
            (_, 2) => old ^ operand,
            (_, 3) => old | operand,
            (_, 4) => std::cmp::max_by_key(old, operand, |&value| signed(value)),
            (_, 5) => std::cmp::min_by_key(old, operand, |&value| signed(value)),
            (_, 6) => old.max(operand),
            _ => old.min(operand),
        };

        let mut answer = vec![(EMPTY, 0); size.div_ceil(width) as usize];
        beats.iter_mut().for_each(|(_, strobe)| *strobe = 0);
        for ((&byte, old), new) in order.iter().zip(old.to_le_bytes()).zip(new.to_le_bytes()) {
            let (beat, lane) = place(self.address + byte);
            (beats[beat].0[lane], answer[(byte / width) as usize].0[lane]) = (new, old);
            beats[beat].1 |= 1 << lane;
        }
        (self.atomic >> 5 == 1).then_some(answer)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn transaction(address: u64, beats: u64, bytes: u64, burst: u64, atomic: u64) -> Transaction {
        Transaction { id: 0, address, beats, bytes, burst, is_exclusive: false, atomic }
    }

    #[test]
    fn bursts_stay_count_up_or_wrap() {
        let addresses =
            |address, burst| [0, 1, 2, 3].map(|beat| transaction(address, 4, 4, burst, 0).beat_address(beat));
        assert_eq!(addresses(0x38, FIXED), [0x38; 4]);
        assert_eq!(addresses(0x39, 1), [0x39, 0x3c, 0x40, 0x44]);
        assert_eq!(addresses(0x38, WRAP), [0x38, 0x3c, 0x30, 0x34]);
    }

    #[test]
    fn atomics_write_the_result_and_return_the_old_value() {
        let mut memory = Memory::default();
        memory.write(0x104, &[0xff, 0x00, 0x00, 0x80]);
        let apply = |bytes, atomic, sent: u64| {
            let mut beats = [(EMPTY, u64::MAX)];
            beats[0].0[..8].copy_from_slice(&sent.to_le_bytes());
            let old = transaction(0x104, 1, bytes, 1, atomic).apply_atomic(&mut beats, 8, &memory);
            let upper = |beat: &Beat| u32::from_le_bytes(beat.as_chunks().0[1]);
            (upper(&beats[0].0), beats[0].1, old.map(|old| upper(&old[0].0)))
        };
        assert_eq!(apply(4, 0b10_0000, 1 << 32), (0x8000_0100, 0xf0, Some(0x8000_00ff)));
        assert_eq!(apply(4, 0b01_0100, 1 << 32), (1, 0xf0, None));
        assert_eq!(apply(4, 0b01_1000, 0x80 << 56).0, 0x0001_00ff);
        assert_eq!(apply(8, COMPARE, 0x8000_00ff_0000_0007), (7, 0xf0, Some(0x8000_00ff)));
        assert_eq!(apply(8, COMPARE, 7).0, 0x8000_00ff);
    }
}
