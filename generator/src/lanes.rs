//! Places blocks. The code is cut into lanes that each fill upwards, so a block needs no size until it is finished.

use rand::RngExt;

use crate::{ControlFlow, Random};

pub struct Lanes {
    flow: ControlFlow,
    lane_bytes: u32,
    /// The first free offset in each lane.
    free: Vec<u32>,
    current: usize,
}

impl Lanes {
    /// The first block starts at offset 0.
    pub fn new(flow: ControlFlow, code_bytes: u32) -> Self {
        let count = match flow {
            ControlFlow::Forward => 1,
            ControlFlow::Alternating => 2,
            // Neighbouring lanes of 4 KiB are within a branch's reach.
            ControlFlow::Descending | ControlFlow::Scattered => (code_bytes / 4096).max(1),
        };
        let lane_bytes = (code_bytes / count) & !63;
        Self { flow, lane_bytes, free: (0..count).map(|lane| lane * lane_bytes).collect(), current: 0 }
    }

    /// Ends the current block at `end`, and finds room for a next of at most `bytes`.
    pub fn place(&mut self, end: u32, bytes: u32, random: &mut Random) -> Option<u32> {
        self.free[self.current] = end;
        let count = self.free.len();
        let wanted = match self.flow {
            ControlFlow::Scattered => random.random_range(0..count),
            _ => self.current + count - 1,
        };
        let has_room = |&lane: &usize| self.free[lane] + bytes <= (lane as u32 + 1) * self.lane_bytes;
        self.current = (0..count).map(|step| (wanted + count - step) % count).find(has_room)?;
        Some(self.free[self.current])
    }
}
