//! The kinds of coverage, which docs/coverage.md defines.

use std::collections::{BTreeMap, BTreeSet};
use std::iter::Sum;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq, PartialOrd, Ord, Serialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Metric {
    /// States of each instance's control registers
    #[value(alias = "control_register")]
    ControlRegister,
    /// Selects that were both 0 and 1 in one test
    Mux,
    /// Register bits that rose, and that fell
    Toggle,
    /// Verilator's line and branch counters
    Line,
    /// Edges of the Verilated C++, as one global figure (needs clang)
    Edges,
}

impl Metric {
    /// In the order in which a module numbers its points.
    pub const ALL: [Self; 5] = [Self::ControlRegister, Self::Mux, Self::Toggle, Self::Line, Self::Edges];

    pub const fn name(self) -> &'static str {
        ["control register", "mux", "toggle", "line", "edges"][self as usize]
    }
}

/// What a model is built to measure.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Instrumentation {
    Metrics(BTreeSet<Metric>),
    /// Verilator's own line and toggle counters, for a `coverage.dat`.
    SignOff,
    /// No coverage, but any run can be recorded. It is quick to build and slow to run.
    Waves,
}

impl Instrumentation {
    /// The design as it is: the baseline of every speed figure.
    pub const BARE: Self = Self::Metrics(BTreeSet::new());

    pub fn has(&self, metric: Metric) -> bool {
        matches!(self, Self::Metrics(metrics) if metrics.contains(&metric))
    }

    pub(crate) fn needs_probes(&self) -> bool {
        self.has(Metric::ControlRegister) || self.has(Metric::Mux) || self.has(Metric::Toggle)
    }
}

impl Default for Instrumentation {
    fn default() -> Self {
        Self::Metrics([Metric::ControlRegister, Metric::Mux].into())
    }
}

/// A number of points for each metric.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Eq, Serialize)]
pub struct Tally([u64; Metric::ALL.len()]);

impl Tally {
    pub fn total(self) -> u64 {
        self.0.iter().sum()
    }

    /// For JSON: the two main metrics, and any other of which `existing` has points.
    pub fn named(self, existing: Self) -> BTreeMap<Metric, u64> {
        let shown = Metric::ALL.into_iter().filter(|&metric| metric <= Metric::Mux || existing[metric] > 0);
        shown.map(|metric| (metric, self[metric])).collect()
    }

    /// The metric of a point, in a module that has this many of each.
    #[inline]
    pub fn metric_of(self, point: u32) -> Metric {
        let mut end = 0;
        let holds = |&metric: &Metric| {
            end += self[metric];
            u64::from(point) < end
        };
        Metric::ALL.into_iter().find(holds).unwrap_or(Metric::Edges)
    }
}

impl std::ops::Index<Metric> for Tally {
    type Output = u64;

    fn index(&self, metric: Metric) -> &u64 {
        &self.0[metric as usize]
    }
}

impl std::ops::IndexMut<Metric> for Tally {
    fn index_mut(&mut self, metric: Metric) -> &mut u64 {
        &mut self.0[metric as usize]
    }
}

impl Sum for Tally {
    fn sum<I: Iterator<Item = Self>>(tallies: I) -> Self {
        tallies.fold(Self::default(), |a, b| Self(Metric::ALL.map(|metric| a[metric] + b[metric])))
    }
}
