//! Names and explains mismatches, and keeps the `crashes/` folder.
//!
//! Knows nothing of learning.

mod crashes;
mod explain;

pub use crashes::{Evidence, Findings};
pub use explain::{Explanation, Signature};
