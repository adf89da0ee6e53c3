//! The value of `--cores`.

use std::ops::RangeInclusive;
use std::str::FromStr;

use anyhow::{Result, ensure};
use libafl_bolts::core_affinity::get_core_ids;

use crate::from_libafl;

/// Processor cores by number, or all of them if empty.
#[derive(Clone, Debug)]
pub struct CoreList(Vec<RangeInclusive<usize>>);

impl FromStr for CoreList {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.eq_ignore_ascii_case("all") {
            return Ok(Self::ALL);
        }
        let range = |text: &str| {
            let (first, last) = text.split_once('-').unwrap_or((text, text));
            Some(first.trim().parse().ok()?..=last.trim().parse().ok()?).filter(|range| !range.is_empty())
        };
        let ranges = text.split(',').map(range).collect::<Option<_>>();
        ranges.map(Self).ok_or_else(|| "expected all, or numbers and ranges such as 0-3,8".to_owned())
    }
}

impl CoreList {
    pub const ALL: Self = Self(Vec::new());

    /// Those that this process may use, with a notice of any others. LibAFL's launcher would skip them silently.
    pub fn available(&self) -> Result<Vec<usize>> {
        let allowed: Vec<_> = get_core_ids().map_err(from_libafl)?.into_iter().map(|core| core.0).collect();
        let is_listed = |core: &usize| self.0.is_empty() || self.0.iter().any(|range| range.contains(core));
        let cores: Vec<_> = allowed.iter().copied().filter(is_listed).collect();
        let list = |cores: &[usize]| cores.iter().map(usize::to_string).collect::<Vec<_>>().join(",");
        ensure!(
            !cores.is_empty(),
            "none of the cores in --cores is available; this process may use {}",
            list(&allowed)
        );
        if self.0.iter().any(|range| range.clone().any(|core| !allowed.contains(&core))) {
            eprintln!("Using cores {}; the other listed cores are not available here.", list(&cores));
        }
        Ok(cores)
    }
}
