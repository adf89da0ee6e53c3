//! Turns what a model has sampled into the points that one test reached.

use crate::{Hit, ModuleCoverage, ModuleLayout};

/// What a model holds of the test so far.
pub(crate) struct Sticky<'a> {
    pub low: &'a [u64],
    pub high: &'a [u64],
    pub count: &'a dyn Fn(u32) -> u32,
    pub edges: &'a [u8],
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
    /// The bits already recorded: of each word of selects, and twice of each word of toggles.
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
            recorded: vec![0; layouts.iter().map(|layout| layout.words.len() + 2 * layout.toggles.len()).sum()],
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

    pub fn flush(&mut self, sticky: &Sticky) -> &mut [ModuleCoverage] {
        if self.logged_cycles == 0 {
            return &mut self.modules;
        }
        let row = self.log.len() / self.logged_cycles as usize;
        let cycles = self.flushed_cycles..self.flushed_cycles + self.logged_cycles;
        let (mut column, mut recorded) = (0, self.recorded.iter_mut());
        let mut words = sticky.low.iter().zip(sticky.high);
        for (layout, module) in self.layouts.iter().zip(&mut self.modules) {
            let mut base = 0;
            for index_bits in &layout.bitmaps {
                let rows = self.log.chunks_exact(row).zip(cycles.clone());
                module.extend(rows.map(|(row, cycle)| Hit { point: base + row[column], cycle }));
                base += 1 << index_bits;
                column += 1;
            }
            let mut hit = |point| module.extend(std::iter::once(Hit { point, cycle: cycles.end - 1 }));
            let mut add_word = |covered: u64, bits: u32| {
                let mut new = covered & !recorded.next().map_or(0, |recorded| std::mem::replace(recorded, covered));
                while new != 0 {
                    hit(base + new.trailing_zeros());
                    new &= new - 1;
                }
                base += bits;
            };
            for (&selects, (low, high)) in layout.words.iter().zip(&mut words) {
                add_word(low & high, selects);
            }
            for (&bits, (&fallen, &risen)) in layout.toggles.iter().zip(&mut words) {
                add_word(fallen, bits);
                add_word(risen, bits);
            }
            let lines = layout.lines.iter().map(|&number| (sticky.count)(number) != 0);
            let edges = sticky.edges.iter().take(layout.edges as usize).map(|&taken| taken != 0);
            (base..).zip(lines.chain(edges)).filter(|(_, is_covered)| *is_covered).for_each(|(point, _)| hit(point));
        }
        self.log.clear();
        (self.flushed_cycles, self.logged_cycles) = (cycles.end, 0);
        &mut self.modules
    }
}
