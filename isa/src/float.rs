//! Floating-point values as instructions see them.

use std::fmt;

use crate::{Extension, Profile};

const BOX: u64 = u64::MAX << 32;

/// A register's bits, read as a double or as a single.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Float {
    /// A single is NaN-boxed here even if the core's registers have only 32 bits.
    pub bits: u64,
    pub is_double: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum FloatClass {
    Normal,
    Subnormal,
    Zero,
    Infinite,
    QuietNan,
    SignallingNan,
    /// A single whose upper half is not all ones. It counts as a quiet NaN.
    Unboxed,
}

impl Float {
    pub fn in_register(bits: u64, is_double: bool, profile: &Profile) -> Self {
        Self { bits: if profile.has(Extension::D) { bits } else { bits | BOX }, is_double }
    }

    pub fn nearest(value: f64, is_double: bool) -> Self {
        Self { bits: if is_double { value.to_bits() } else { u64::from((value as f32).to_bits()) | BOX }, is_double }
    }

    pub fn value(self) -> f64 {
        if self.is_double { f64::from_bits(self.bits) } else { f32::from_bits(self.bits as u32).into() }
    }

    pub fn sign_bit(self) -> u64 {
        1 << if self.is_double { 63 } else { 31 }
    }

    pub fn class(self) -> FloatClass {
        use std::num::FpCategory::*;
        let (category, quiet_bit) = match self.is_double {
            true => (f64::from_bits(self.bits).classify(), 51),
            false if self.bits & BOX != BOX => return FloatClass::Unboxed,
            false => (f32::from_bits(self.bits as u32).classify(), 22),
        };
        match category {
            Normal => FloatClass::Normal,
            Subnormal => FloatClass::Subnormal,
            Zero => FloatClass::Zero,
            Infinite => FloatClass::Infinite,
            Nan if self.bits >> quiet_bit & 1 == 1 => FloatClass::QuietNan,
            Nan => FloatClass::SignallingNan,
        }
    }

    pub fn is_nan(self) -> bool {
        self.class() >= FloatClass::QuietNan
    }
}

impl fmt::Display for Float {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.class() {
            FloatClass::QuietNan => f.write_str("quiet NaN"),
            FloatClass::SignallingNan => f.write_str("signalling NaN"),
            FloatClass::Unboxed => f.write_str("not NaN-boxed"),
            _ if self.is_double => write!(f, "{:?}", f64::from_bits(self.bits)),
            _ => match f32::from_bits(self.bits as u32) {
                // The shortest digits would print 2^31 as 2147483600.
                value if (1e7..1e16).contains(&value.abs()) => write!(f, "{:?}", f64::from(value)),
                value => write!(f, "{value:?}"),
            },
        }
    }
}
