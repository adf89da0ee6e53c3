//! The coverage points of a model, and recording those that one test reaches.

use serde::{Deserialize, Serialize};

/// One module's points: first those of its control-register bitmaps, then one for each select.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct ModuleLayout {
    pub name: String,
    /// The width of the index of each instance's control-register bitmap.
    pub(crate) bitmaps: Vec<u32>,
    /// How many selects each of the module's sticky words holds.
    pub(crate) words: Vec<u32>,
}

impl ModuleLayout {
    pub fn control_points(&self) -> u32 {
        self.bitmaps.iter().map(|index_bits| 1 << index_bits).sum()
    }

    pub fn mux_points(&self) -> u32 {
        self.words.iter().sum()
    }

    pub fn points(&self) -> u32 {
        self.control_points() + self.mux_points()
    }
}

/// A set of one module's points.
#[derive(Clone, Debug, Deserialize, PartialEq, Eq, Serialize)]
pub struct PointSet(Vec<u64>);

impl PointSet {
    pub fn new(layout: &ModuleLayout) -> Self {
        Self(vec![0; layout.points().div_ceil(64) as usize])
    }

    /// Returns whether the point is new.
    #[inline]
    pub fn insert(&mut self, point: u32) -> bool {
        let new = !self.contains(point);
        self.0[point as usize / 64] |= 1 << (point % 64);
        new
    }

    #[inline]
    pub fn remove(&mut self, point: u32) {
        self.0[point as usize / 64] &= !(1 << (point % 64));
    }

    #[inline]
    pub fn contains(&self, point: u32) -> bool {
        self.0[point as usize / 64] >> (point % 64) & 1 == 1
    }
}

/// A point, and the cycle by which a test had reached it.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Eq, Serialize)]
pub struct Hit {
    pub point: u32,
    pub cycle: u32,
}

/// The points of one module that one test reached. A test reaches a few thousand of millions, so
/// everything but the look-up goes by the list.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct ModuleCoverage {
    set: PointSet,
    hits: Vec<Hit>,
}

impl ModuleCoverage {
    pub fn new(layout: &ModuleLayout) -> Self {
        Self { set: PointSet::new(layout), hits: Vec::new() }
    }

    pub fn hits(&self) -> &[Hit] {
        &self.hits
    }

    pub fn contains(&self, point: u32) -> bool {
        self.set.contains(point)
    }

    /// Adds those of `hits` that are new, without a branch that would often be mispredicted.
    pub fn extend(&mut self, hits: impl ExactSizeIterator<Item = Hit>) {
        let mut length = self.hits.len();
        self.hits.resize(length + hits.len(), Hit::default());
        for hit in hits {
            self.hits[length] = hit;
            length += usize::from(self.set.insert(hit.point));
        }
        self.hits.truncate(length);
    }

    pub fn remove(&mut self, point: u32) {
        self.set.remove(point);
        self.hits.retain(|hit| hit.point != point);
    }

    pub fn clear(&mut self) {
        for hit in self.hits.drain(..) {
            self.set.remove(hit.point);
        }
    }
}

/// Cycles whose indices are logged before they go into the bitmaps, one bitmap at a time, so that
/// the bitmaps and the model do not keep evicting each other from the processor's caches.
const BATCH_CYCLES: u32 = 256;

pub(crate) struct Recorder {
    layouts: Vec<ModuleLayout>,
    modules: Vec<ModuleCoverage>,
    /// One row of indices for each cycle since the last flush.
    log: Vec<u32>,
    flushed_cycles: u32,
    logged_cycles: u32,
    /// For each sticky word, the selects already recorded.
    recorded: Vec<u64>,
}

impl Recorder {
    pub fn new(layouts: &[ModuleLayout]) -> Self {
        Self {
            layouts: layouts.to_vec(),
            modules: layouts.iter().map(ModuleCoverage::new).collect(),
            log: Vec::new(),
            flushed_cycles: 0,
            logged_cycles: 0,
            recorded: vec![0; layouts.iter().map(|layout| layout.words.len()).sum()],
        }
    }

    pub fn clear(&mut self) {
        self.modules.iter_mut().for_each(ModuleCoverage::clear);
        self.log.clear();
        (self.flushed_cycles, self.logged_cycles) = (0, 0);
        self.recorded.fill(0);
    }

    /// Logs one cycle's indices, and returns whether it is time to flush.
    #[inline]
    pub fn log(&mut self, indices: &[u32]) -> bool {
        self.log.extend_from_slice(indices);
        self.logged_cycles += 1;
        self.logged_cycles == BATCH_CYCLES
    }

    pub fn flush(&mut self, low: &[u64], high: &[u64]) -> &mut [ModuleCoverage] {
        if self.logged_cycles == 0 {
            return &mut self.modules;
        }
        let row = self.log.len() / self.logged_cycles as usize;
        let cycles = self.flushed_cycles..self.flushed_cycles + self.logged_cycles;
        let (mut column, mut word) = (0, 0);
        for (layout, module) in self.layouts.iter().zip(&mut self.modules) {
            let mut base = 0;
            for index_bits in &layout.bitmaps {
                let rows = self.log.chunks_exact(row).zip(cycles.clone());
                module.extend(rows.map(|(row, cycle)| Hit { point: base + row[column], cycle }));
                base += 1 << index_bits;
                column += 1;
            }
            for &selects in &layout.words {
                let mut new = low[word] & high[word] & !self.recorded[word];
                self.recorded[word] |= new;
                while new != 0 {
                    let hit = Hit { point: base + new.trailing_zeros(), cycle: cycles.end - 1 };
                    module.extend(std::iter::once(hit));
                    new &= new - 1;
                }
                base += selects;
                word += 1;
            }
        }
        self.log.clear();
        (self.flushed_cycles, self.logged_cycles) = (cycles.end, 0);
        &mut self.modules
    }
}
