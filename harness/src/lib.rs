//! Runs one program on a Verilated core in lock-step with Spike, and returns a typed verdict and coverage.
//!
//! Knows nothing of learning, or of LibAFL's loop.

mod lock_step;
mod retirement;
mod run;
mod system;
mod target;
mod tilelink;
mod validity;
mod verdict;
mod yaml;

pub use retirement::Retirement;
pub use run::{Harness, Options};
pub use system::System;
pub use target::{Core, Manifest, Tools};
pub use verdict::{Cycles, End, Executed, Kind, Mismatch, Verdict};
pub use verilated::Instrumentation;
pub use yaml::read_yaml;
