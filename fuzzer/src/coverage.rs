//! The points that a campaign has covered.

use serde::{Deserialize, Serialize};
use verilated::{ModuleLayout, PointSet};

use crate::summary::CoverageCounts;

/// For each module, a list of points.
pub type Points = Vec<Vec<u32>>;

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Coverage {
    pub modules: Vec<Module>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Module {
    pub name: String,
    pub covered: CoverageCounts,
    pub total: CoverageCounts,
    seen: PointSet,
}

impl Module {
    pub fn is_mux_point(&self, point: u32) -> bool {
        u64::from(point) >= self.total.control_register
    }

    /// Returns whether the point is new.
    #[inline]
    pub fn insert(&mut self, point: u32) -> bool {
        let is_new = self.seen.insert(point);
        let count = if self.is_mux_point(point) { &mut self.covered.mux } else { &mut self.covered.control_register };
        *count += u64::from(is_new);
        is_new
    }
}

impl Coverage {
    pub fn new(layouts: &[ModuleLayout]) -> Self {
        let module = |layout: &ModuleLayout| Module {
            name: layout.name.clone(),
            covered: CoverageCounts::default(),
            total: CoverageCounts { control_register: layout.control_points().into(), mux: layout.mux_points().into() },
            seen: PointSet::new(layout),
        };
        Self { modules: layouts.iter().map(module).collect() }
    }

    /// Adds `points`, and leaves in it only those that were new.
    pub fn merge(&mut self, points: &mut Points) {
        for (module, points) in self.modules.iter_mut().zip(points) {
            points.retain(|&point| module.insert(point));
        }
    }

    pub fn covered(&self) -> CoverageCounts {
        self.modules.iter().map(|module| module.covered).sum()
    }

    pub fn total(&self) -> CoverageCounts {
        self.modules.iter().map(|module| module.total).sum()
    }
}
