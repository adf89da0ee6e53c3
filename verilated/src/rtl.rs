//! The `rtl` section of a target manifest.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use toolchain::{Cache, Key, Wheel, run};

use crate::verilator::Verilator;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rtl {
    /// Packages by alias. A path that starts with `$alias/` lies in that package.
    #[serde(default)]
    pub packages: BTreeMap<String, Wheel>,
    pub sources: Vec<PathBuf>,
    #[serde(default)]
    pub include_folders: Vec<PathBuf>,
    /// `NAME` or `NAME=value`.
    #[serde(default)]
    pub defines: Vec<String>,
    pub top: String,
    pub clock: String,
    pub reset: Reset,
    /// Constant inputs, as SystemVerilog expressions. Any other undriven input is 0.
    #[serde(default)]
    pub ties: BTreeMap<String, String>,
    #[serde(default)]
    pub coverage: Grouping,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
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
    const REST: &str = "top";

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

impl Rtl {
    /// Fetches the packages and makes every path absolute; plain paths start at `folder`.
    pub fn resolve(&mut self, folder: &Path, cache: &Cache) -> Result<()> {
        let folder = std::path::absolute(folder.join("."))?;
        let mut roots = Vec::new();
        for (alias, wheel) in &self.packages {
            roots.push((format!("${alias}"), wheel.fetch(cache)?));
        }
        for path in self.sources.iter_mut().chain(&mut self.include_folders) {
            let packaged = roots.iter().find_map(|(alias, root)| Some(root.join(path.strip_prefix(alias).ok()?)));
            *path = packaged.unwrap_or_else(|| folder.join(&*path));
        }
        Ok(())
    }

    /// All the sources as one text, with `line` directives that name the files they came from.
    pub(crate) fn preprocess(&self, verilator: &Verilator) -> Result<String> {
        let mut command = verilator.command();
        command.arg("-E").args(self.defines.iter().map(|define| format!("-D{define}")));
        for folder in &self.include_folders {
            command.arg(OsString::from_iter([OsStr::new("-I"), folder.as_os_str()]));
        }
        run(command.args(&self.sources)).context("Verilator cannot read the sources")
    }

    /// A hash of the design: its preprocessed `text`, wherever the files lie, and the settings here.
    pub(crate) fn key(&self, text: &str) -> Result<Key> {
        let settings = serde_json::to_vec(&(&self.top, &self.clock, &self.reset, &self.ties, &self.coverage))?;
        let code = text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with("`line"));
        Ok(code.fold(Key::default().with(settings), Key::with))
    }
}
