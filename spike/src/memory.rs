use std::collections::BTreeMap;

const PAGE_BYTES: usize = 4096;

/// Sparse physical memory. What was never written is zero.
#[derive(Default)]
pub struct Memory {
    pages: BTreeMap<u64, Box<[u8; PAGE_BYTES]>>,
}

impl Memory {
    pub fn clear(&mut self) {
        self.pages.clear();
    }

    pub fn read(&self, mut address: u64, mut bytes: &mut [u8]) {
        while !bytes.is_empty() {
            let (page, offset, length) = split(address, bytes.len());
            let (part, rest) = bytes.split_at_mut(length);
            match self.pages.get(&page) {
                Some(page) => part.copy_from_slice(&page[offset..offset + length]),
                None => part.fill(0),
            }
            (address, bytes) = (address.wrapping_add(length as u64), rest);
        }
    }

    pub fn write(&mut self, mut address: u64, mut bytes: &[u8]) {
        while !bytes.is_empty() {
            let (page, offset, length) = split(address, bytes.len());
            let page = self.pages.entry(page).or_insert_with(|| Box::new([0; PAGE_BYTES]));
            page[offset..offset + length].copy_from_slice(&bytes[..length]);
            (address, bytes) = (address.wrapping_add(length as u64), &bytes[length..]);
        }
    }

    pub fn read_u64(&self, address: u64) -> u64 {
        let mut bytes = [0; 8];
        self.read(address, &mut bytes);
        u64::from_le_bytes(bytes)
    }

    /// The address of each aligned 64-bit word that differs in `other`.
    pub fn differences<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = u64> + 'a {
        let only_other = other.pages.keys().filter(|page| !self.pages.contains_key(page));
        let pages = self.pages.keys().chain(only_other).filter(|page| self.pages.get(page) != other.pages.get(page));
        let words = pages.flat_map(|&page| (0..PAGE_BYTES as u64).step_by(8).map(move |offset| page + offset));
        words.filter(|&address| self.read_u64(address) != other.read_u64(address))
    }
}

/// The page and offset of `address`, and how many of `length` bytes lie in that page.
fn split(address: u64, length: usize) -> (u64, usize, usize) {
    let offset = address as usize % PAGE_BYTES;
    (address - offset as u64, offset, length.min(PAGE_BYTES - offset))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn writes_cross_pages_and_show_as_differences() {
        let (mut memory, mut zeroed) = (Memory::default(), Memory::default());
        memory.write(0xffe, &[1, 2, 3, 4]);
        zeroed.write(0x5000, &[0; 8]);
        assert_eq!(memory.read_u64(0xffc), 0x0403_0201_0000);
        assert_eq!(memory.differences(&zeroed).collect::<Vec<_>>(), [0xff8, 0x1000]);
        assert_eq!(zeroed.differences(&memory).count(), 2);
    }
}
