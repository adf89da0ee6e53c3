//! The comparison of memory after a program has stopped.

use std::collections::HashSet;
use std::convert::Infallible;

use isa::{Profile, op};
use spike::{Memory, Step};

use crate::{Cycles, Kind, System};

/// Stores take a while to leave a core's buffers. Memory is compared after each of these waits, until it agrees.
pub const SETTLING_CYCLES: [u64; 3] = [16, 256, 2048];

/// The 64-bit words that need not have reached memory.
#[derive(Default)]
pub struct Unsettled(pub HashSet<u64>);

impl Unsettled {
    pub fn note(&mut self, step: &Step, has_stopped: bool, profile: &Profile) {
        if let Some(store) = step.store.filter(|_| has_stopped || profile.write_back_cache) {
            self.0.extend((store.address & !7..store.address + store.bytes).step_by(8));
        } else if !has_stopped && profile.write_back_cache && step.instruction.is(&op::FENCE_I) {
            self.0.clear();
        }
    }

    /// The first word that is wrong.
    pub fn difference(&self, expected: &Memory, actual: &Memory) -> Option<Kind> {
        let address = expected.differences(actual).find(|address| !self.0.contains(address))?;
        Some(Kind::Memory { address, expected: expected.read_u64(address), actual: actual.read_u64(address) })
    }
}

/// For `settle`, where nothing is compared meanwhile.
pub fn unwatched(_: &System) -> Result<(), Infallible> {
    Ok(())
}

/// Waits, and gathers the core's memory. Calls `watch` after each clock, and returns a hang if there was one.
pub fn settle<E>(
    system: &mut System,
    cycles: u64,
    watch: &mut impl FnMut(&System) -> Result<(), E>,
) -> Result<Option<Kind>, E> {
    let start = system.cycle;
    for _ in 0..cycles * (1 + system.bus_latency.unwrap_or(0) / 16) {
        system.tick();
        watch(system)?;
    }
    Ok((!system.gather(None, watch)?).then(|| Kind::Hang { waited: Cycles(system.cycle - start), awaited: None }))
}
