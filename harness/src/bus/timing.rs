//! One test's delays on one bus.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{Rng, RngExt, SeedableRng};

pub struct Timing {
    pub random: Xoshiro256PlusPlus,
    latency: u64,
    jitter: u64,
    /// In sixteenths: how often a channel is held up.
    stalls: u64,
    /// Whether the bus may do what nothing asked of it: send probes, and answer out of order.
    pub is_unruly: bool,
}

impl Timing {
    pub fn new(seed: u64, bus: usize, fixed_latency: Option<u64>) -> Self {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(seed.wrapping_add(bus as u64));
        let (latency, jitter, stalls, is_unruly) = match fixed_latency {
            Some(latency) => (latency, 0, 0, false),
            // An ELF has no seed of its own, and gets a memory like those of real systems.
            None if seed == 0 => (4, 4, 1, false),
            // A waiting core tests little, so most tests get a quick bus.
            None if random.random_ratio(3, 4) => (0, random.random_range(0..=2), 0, false),
            None => (random.random_range(0..=4), random.random_range(0..=12), random.random_range(0..=5), true),
        };
        Self { random, latency, jitter, stalls, is_unruly }
    }

    /// The cycles that one response waits.
    pub fn delay(&mut self) -> u64 {
        self.latency + self.random.random_range(0..=self.jitter)
    }

    /// For each of several channels, whether it may move in this cycle.
    #[inline]
    pub fn open_channels<const N: usize>(&mut self) -> [bool; N] {
        let dice = self.random.next_u64();
        std::array::from_fn(|channel| dice >> (4 * channel) & 15 >= self.stalls)
    }
}
