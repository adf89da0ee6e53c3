//! Helps to port a core: `draft` writes a manifest from its ports, and `check` takes the port
//! through reset, its first instructions and simple programs, and proposes its `Profile`.
//!
//! Knows nothing of campaigns.

mod check;
mod csr_probe;
mod draft;
mod freedom;
mod proposal;
mod recognise;
mod samples;
mod start_up;

pub use check::{check, points_table};
pub use draft::{Draft, draft};
pub use start_up::first_fault;
