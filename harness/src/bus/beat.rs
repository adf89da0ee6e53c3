//! Data signals, which may be wider than the 64 bits of one pin.

use anyhow::{Result, ensure};
use verilated::{Input, Mistake, Model, Output};

use crate::wiring::Binder;

/// A byte mask has one pin.
const MAX_BYTES: usize = 64;

/// One clock's data. Only the bus's width of it counts.
pub type Beat = [u8; MAX_BYTES];

pub const EMPTY: Beat = [0; MAX_BYTES];

/// Data to the core. Its width is the bus's.
#[derive(Clone, Debug)]
pub struct ReadData {
    words: Vec<Input>,
    pub bytes: u64,
}

/// Data from the core.
#[derive(Clone, Debug)]
pub struct WriteData(Vec<Output>);

impl ReadData {
    pub fn connect(binder: &mut Binder, names: &str) -> Result<Self> {
        let signal = binder.require(names, true)?;
        let bytes = binder.wiring.beat_bytes.or(signal.width.map(|bits| u64::from(bits) / 8)).unwrap_or(0);
        ensure!(
            bytes.is_power_of_two() && bytes <= MAX_BYTES as u64,
            Mistake::new(
                "beat_bytes",
                format!("beat_bytes must give the width of {}: a power of two up to {MAX_BYTES}", signal.text)
            )
        );
        let part =
            |word: u64| if bytes <= 8 { signal.text.clone() } else { format!("{}[{}+:64]", signal.text, 64 * word) };
        Ok(Self { words: (0..bytes.div_ceil(8)).map(|word| binder.interface.drive(&part(word))).collect(), bytes })
    }

    pub fn set(&self, model: &mut Model, beat: &Beat) {
        for (&word, bytes) in self.words.iter().zip(beat.as_chunks().0) {
            model.set(word, u64::from_le_bytes(*bytes));
        }
    }

    /// The start of the beat that holds an address.
    pub fn align(&self, address: u64) -> u64 {
        address & !(self.bytes - 1)
    }
}

impl WriteData {
    /// A port that only reads has none.
    pub fn connect(binder: &mut Binder, names: &str, bytes: u64) -> Self {
        let Some(signal) = binder.find(names, false) else { return Self(Vec::new()) };
        let part = |word: u64| {
            if bytes <= 8 { signal.text.clone() } else { format!("64'({{{}}} >> {})", signal.text, 64 * word) }
        };
        Self((0..bytes.div_ceil(8)).map(|word| binder.interface.watch(&part(word))).collect())
    }

    pub fn get(&self, model: &Model) -> Beat {
        let mut beat = EMPTY;
        for (&word, bytes) in self.0.iter().zip(beat.as_chunks_mut().0) {
            *bytes = model.get(word).to_le_bytes();
        }
        beat
    }
}
