//! What the executor leaves for the feedback and the objective.

use std::borrow::Cow;

use harness::{Retirement, Verdict};
use libafl::Error;
use libafl::observers::{MapObserver, Observer};
use libafl_bolts::{HasLen, Named};
use serde::{Deserialize, Serialize};
use verilated::{Hit, ModuleCoverage, ModuleLayout};

pub type Observers = (ModuleObservers, (VerdictObserver, ()));

/// The coverage map of one RTL module, under its name.
#[derive(Debug, Deserialize, Serialize)]
pub struct ModuleObserver {
    name: Cow<'static, str>,
    points: usize,
    pub map: ModuleCoverage,
}

impl Named for ModuleObserver {
    fn name(&self) -> &Cow<'static, str> {
        &self.name
    }
}

impl HasLen for ModuleObserver {
    fn len(&self) -> usize {
        self.points
    }
}

impl AsRef<Self> for ModuleObserver {
    fn as_ref(&self) -> &Self {
        self
    }
}

impl AsMut<Self> for ModuleObserver {
    fn as_mut(&mut self) -> &mut Self {
        self
    }
}

impl MapObserver for ModuleObserver {
    type Entry = bool;

    fn get(&self, point: usize) -> bool {
        self.map.contains(point as u32)
    }

    fn set(&mut self, point: usize, covered: bool) {
        if covered {
            self.map.extend(std::iter::once(Hit { point: point as u32, cycle: 0 }));
        } else {
            self.map.remove(point as u32);
        }
    }

    fn usable_count(&self) -> usize {
        self.points
    }

    fn count_bytes(&self) -> u64 {
        self.map.hits().len() as u64
    }

    fn initial(&self) -> bool {
        false
    }

    fn reset_map(&mut self) -> Result<(), Error> {
        self.map.clear();
        Ok(())
    }

    fn to_vec(&self) -> Vec<bool> {
        (0..self.points).map(|point| self.get(point)).collect()
    }

    fn how_many_set(&self, points: &[usize]) -> usize {
        points.iter().filter(|&&point| point < self.points && self.get(point)).count()
    }
}

/// One observer for each module. LibAFL's tuples are fixed at compile time, and a target's modules are not.
#[derive(Debug, Deserialize, Serialize)]
pub struct ModuleObservers(pub Vec<ModuleObserver>);

impl ModuleObservers {
    pub fn new(layouts: &[ModuleLayout]) -> Self {
        let observer = |layout: &ModuleLayout| ModuleObserver {
            name: layout.name.clone().into(),
            points: layout.points() as usize,
            map: ModuleCoverage::new(layout),
        };
        Self(layouts.iter().map(observer).collect())
    }
}

impl Named for ModuleObservers {
    fn name(&self) -> &Cow<'static, str> {
        &Cow::Borrowed("modules")
    }
}

impl<I, S> Observer<I, S> for ModuleObservers {
    fn pre_exec(&mut self, _: &mut S, _: &I) -> Result<(), Error> {
        self.0.iter_mut().try_for_each(MapObserver::reset_map)
    }
}

/// The outcome of the comparison with Spike.
#[derive(Debug, Default, Deserialize, Serialize)]
pub struct VerdictObserver {
    #[serde(skip)]
    pub verdict: Option<Verdict>,
    /// With these, triage need not run the program again.
    #[serde(skip)]
    pub retirements: Vec<Retirement>,
}

impl Named for VerdictObserver {
    fn name(&self) -> &Cow<'static, str> {
        &Cow::Borrowed("verdict")
    }
}

impl<I, S> Observer<I, S> for VerdictObserver {
    fn pre_exec(&mut self, _: &mut S, _: &I) -> Result<(), Error> {
        self.verdict = None;
        self.retirements.clear();
        Ok(())
    }
}
