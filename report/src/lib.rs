//! `report.html`: one page, with no script and nothing to fetch, for one campaign or several.
//!
//! Knows nothing of how a campaign runs or is stored.

mod campaign;
mod chart;
mod page;

pub use campaign::{Campaign, Sample, Time, Uncovered};
pub use page::render;
