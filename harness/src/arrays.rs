//! Memories inside a core, which are loaded during reset and read back at the end.

use std::ops::Range;

use anyhow::{Result, ensure};
use isa::Profile;
use serde::Deserialize;
use spike::Memory;
use verilated::{ArrayPins, Interface, Mistake, Model};

/// Loading and reading back take a clock for each word.
const MAX_WORDS: u64 = 1 << 22;

/// One entry of a manifest's `arrays`.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ArrayPlace {
    path: String,
    /// The address of element 0.
    base: u64,
    words: u64,
    word_bytes: u64,
    /// The bytes from one element to the next, where several arrays are interleaved.
    stride: Option<u64>,
}

#[derive(Clone, Copy, Debug)]
pub struct Array {
    pins: ArrayPins,
    base: u64,
    words: u64,
    word_bytes: usize,
    stride: u64,
}

impl ArrayPlace {
    pub fn connect(&self, interface: &mut Interface) -> Result<Array> {
        let Self { ref path, base, words, word_bytes, stride } = *self;
        let stride = stride.unwrap_or(word_bytes);
        ensure!(
            (1..=8).contains(&word_bytes) && (word_bytes..=4096).contains(&stride) && (1..=MAX_WORDS).contains(&words),
            Mistake::new(
                path,
                format!("an array has 1 to {MAX_WORDS} words of 1 to 8 bytes, at a stride from that to 4096")
            )
        );
        Ok(Array { pins: interface.open_array(path), base, words, word_bytes: word_bytes as usize, stride })
    }
}

impl Array {
    /// The elements that may hold any of these bytes.
    fn indices(&self, address: u64, bytes: u64) -> Range<u64> {
        let end = address.saturating_add(bytes).saturating_sub(self.base).div_ceil(self.stride);
        address.saturating_sub(self.base) / self.stride..end.min(self.words)
    }

    /// The elements that hold the word at an address, or with `None` all, unless nothing can write them.
    pub fn written_indices(&self, address: Option<u64>, profile: &Profile) -> Range<u64> {
        match profile.region(self.base, 1).is_some_and(|region| region.permissions().write) {
            true => address.map_or(0..self.words, |address| self.indices(address, 8)),
            false => 0..0,
        }
    }

    /// Copies `parts` of `memory`, each an address and a length, into a model that is in reset.
    pub fn load(&self, model: &mut Model, memory: &Memory, parts: &[(u64, u64)]) {
        model.set(self.pins.write, 1);
        for index in parts.iter().flat_map(|&(address, bytes)| self.indices(address, bytes)) {
            self.select(model, index);
            model.set(self.pins.write_data, memory.read_u64(self.base + index * self.stride));
            model.hold();
        }
        model.set(self.pins.write, 0);
    }

    pub fn select(&self, model: &mut Model, index: u64) {
        model.set(self.pins.index, index);
    }

    /// Copies out the element that was selected before the last clock.
    pub fn unload(&self, model: &Model, index: u64, memory: &mut Memory) {
        memory.write(self.base + index * self.stride, &model.get(self.pins.read_data).to_le_bytes()[..self.word_bytes]);
    }
}
