//! The `rtl` section of a target manifest.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use toolchain::Wheel;

use crate::sources::Source;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rtl {
    /// Each is also a variable that holds the package's folder.
    #[serde(default)]
    pub packages: BTreeMap<String, Wheel>,
    /// For `$NAME` in paths and file lists. The environment supplies any other.
    #[serde(default)]
    pub variables: BTreeMap<String, String>,
    pub sources: Vec<Source>,
    #[serde(default)]
    pub include_folders: Vec<String>,
    /// `NAME` or `NAME=value`.
    #[serde(default)]
    pub defines: Vec<String>,
    #[serde(default)]
    pub verilator_flags: Vec<String>,
    /// Whether a failed assertion is a mismatch.
    #[serde(default)]
    pub assertions: bool,
    pub top: String,
    /// Of the top module, as SystemVerilog expressions.
    #[serde(default)]
    pub parameters: BTreeMap<String, String>,
    pub clock: String,
    pub reset: Reset,
    /// Inputs, as SystemVerilog expressions. Any other undriven input is 0.
    #[serde(default)]
    pub ties: BTreeMap<String, String>,
    #[serde(default)]
    pub coverage: Grouping,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Reset {
    pub port: String,
    #[serde(default)]
    pub active_low: bool,
    pub cycles: u32,
}

/// How instances are grouped into the modules that weights and reports speak of.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Grouping {
    /// Module name to instance path. An instance goes to the longest path that holds it.
    #[serde(default)]
    pub modules: BTreeMap<String, String>,
    /// Module definitions whose names start with one of these get no points, nor does anything in them.
    #[serde(default)]
    pub exclude: Vec<String>,
}

impl Grouping {
    /// The module of the instances that no path holds.
    pub const REST: &str = "top";

    pub(crate) fn module_of(&self, instance: &str) -> &str {
        let holds = |path: &str| {
            instance.strip_prefix(path).is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
        };
        let holders = self.modules.iter().filter(|(_, path)| holds(path));
        holders.max_by_key(|(_, path)| path.len()).map_or(Self::REST, |(name, _)| name)
    }

    /// Whether some module is an instance of this name.
    pub(crate) fn names(&self, instance: &str) -> bool {
        self.modules.values().any(|path| path.rsplit('.').next() == Some(instance))
    }

    pub(crate) fn excludes(&self, definition: &str) -> bool {
        self.exclude.iter().any(|prefix| definition.starts_with(prefix))
    }
}
