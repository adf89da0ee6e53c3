//! What lies at each physical address.

use std::ops::Range;

use serde::Deserialize;

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Window {
    pub base: u64,
    pub size: u64,
}

impl Window {
    pub fn range(&self) -> Range<u64> {
        self.base..self.base.saturating_add(self.size)
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Region {
    pub kind: RegionKind,
    pub base: u64,
    pub size: u64,
    permissions: Option<Permissions>,
    /// The widths of access that it takes, in bytes.
    sizes: Option<Vec<u64>>,
    atomics: Option<bool>,
    misaligned: Option<bool>,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "snake_case")]
pub enum RegionKind {
    Ram,
    Rom,
    /// Uncached. It reads back what was written.
    Io,
    /// The core expects a device that the harness does not model. An access ends the test.
    Device,
}

/// An access without its permission faults.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Permissions {
    pub read: bool,
    pub write: bool,
    pub execute: bool,
}

impl TryFrom<String> for Permissions {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let letters = text.to_ascii_lowercase();
        if !letters.chars().all(|letter| "rwx-".contains(letter)) {
            return Err(format!("permissions are made of r, w and x, unlike {text:?}"));
        }
        Ok(Self { read: letters.contains('r'), write: letters.contains('w'), execute: letters.contains('x') })
    }
}

/// What an access outside every region does.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "snake_case")]
pub enum Unmapped {
    #[default]
    Fault,
    /// It is never generated, and ends the test.
    Never,
    /// Every byte reads as this, and writes are lost.
    Reads(u8),
}

impl Region {
    pub fn ram(range: Range<u64>) -> Self {
        let (base, size) = (range.start, range.end - range.start);
        Self { kind: RegionKind::Ram, base, size, permissions: None, sizes: None, atomics: None, misaligned: None }
    }

    pub fn holds(&self, address: u64, bytes: u64) -> bool {
        address.checked_sub(self.base).is_some_and(|offset| offset < self.size && bytes <= self.size - offset)
    }

    pub fn permissions(&self) -> Permissions {
        self.permissions.unwrap_or(Permissions { read: true, write: self.kind != RegionKind::Rom, execute: true })
    }

    pub fn takes_atomics(&self) -> bool {
        self.atomics.unwrap_or(self.kind == RegionKind::Ram)
    }

    /// Whether a load or store of this size and alignment has a defined effect here.
    pub fn takes(&self, address: u64, bytes: u64) -> bool {
        self.sizes.as_ref().is_none_or(|sizes| sizes.contains(&bytes))
            && (address.is_multiple_of(bytes) || self.misaligned.unwrap_or(self.kind == RegionKind::Ram))
    }
}
