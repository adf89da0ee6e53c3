//! Operand values, drawn towards the boundaries where arithmetic goes wrong.

use isa::sign_extend;
use rand::{Rng, RngExt};

use crate::Random;

pub fn integer(random: &mut Random) -> u64 {
    let nudge = random.random_range(-1..=1);
    match random.random_range(0..8) {
        0 => random.random_range(-4..=64_i64) as u64,
        // The limits of each width, signed and unsigned.
        1 => (1_u64 << [7, 8, 15, 16, 31, 32, 63][random.random_range(0..7)]).wrapping_add_signed(nudge),
        2 => (u64::MAX << [0, 7, 15, 31, 32, 63][random.random_range(0..6)]).wrapping_add_signed(nudge),
        3 => (1_u64 << random.random_range(0..64)).wrapping_add_signed(nudge),
        4 => sign_extend(random.next_u64(), 32),
        5 => sign_extend(random.next_u64(), random.random_range(2..64)),
        _ => random.next_u64(),
    }
}

/// A twelve-bit immediate.
pub fn immediate(random: &mut Random) -> i64 {
    match random.random_range(0..4) {
        0 => [-2048, -1, 0, 1, 2047][random.random_range(0..5)],
        _ => random.random_range(-2048..2048),
    }
}

pub fn double(random: &mut Random) -> u64 {
    float(random, 11, 52)
}

pub fn single(random: &mut Random) -> u64 {
    float(random, 8, 23)
}

pub fn boxed_single(random: &mut Random) -> u64 {
    single(random) | u64::MAX << 32
}

fn float(random: &mut Random, exponent_bits: u32, fraction_bits: u32) -> u64 {
    let (top, ones) = ((1_u64 << exponent_bits) - 1, (1_u64 << fraction_bits) - 1);
    let bias = top / 2;
    let fraction = match random.random_range(0..8) {
        0 => 0,
        1 => ones >> random.random_range(0..fraction_bits),
        2 => ones << random.random_range(0..fraction_bits),
        3 => 1 << random.random_range(0..fraction_bits),
        4 => random.next_u64() << random.random_range(0..fraction_bits),
        _ => random.next_u64(),
    } & ones;
    let (exponent, fraction) = match random.random_range(0..32) {
        0 => (0, 0),
        1 => (top, 0),
        // A NaN, quiet or signalling.
        2 => (top, fraction.max(1)),
        3..=5 => (0, fraction),
        6..=7 => (random.random_range(1..4), fraction),
        8..=9 => (top - random.random_range(1..4), fraction),
        // Where conversions to integers overflow.
        10..=12 => (bias + [30, 31, 32, 62, 63, 64][random.random_range(0..6)], fraction),
        13..=17 => (random.random_range(1..top), fraction),
        // Close enough together for sums to cancel and round.
        _ => (bias - 8 + random.random_range(0..24), fraction),
    };
    (u64::from(random.random::<bool>()) << exponent_bits | exponent) << fraction_bits | fraction
}

/// Whether a result is zero or NaN, to which random computation tends and from which it rarely comes back.
pub fn has_decayed(instruction: isa::Instruction, register: isa::Register, value: u64, profile: &isa::Profile) -> bool {
    let is_double = || instruction.opcode().is_some_and(isa::Opcode::writes_double);
    value == 0
        || matches!(register, isa::Register::F(_)) && isa::Float::in_register(value, is_double(), profile).is_nan()
}
