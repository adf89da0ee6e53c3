//! From RTL to a loaded model: the RTL section of a target manifest, coverage instrumentation,
//! Verilator, and the library that it builds.
//!
//! Knows nothing of programs or buses: a caller names the ports it drives and the expressions it watches.

mod builder;
mod coverage;
mod instrument;
mod model;
mod rtl;
mod top;
mod verilator;

pub use builder::{BuiltModel, Instrumentation, build};
pub use coverage::{Hit, ModuleCoverage, ModuleLayout, PointSet};
pub use model::Model;
pub use rtl::{Grouping, Rtl};
pub use top::{Input, Interface, Output};
pub use verilator::Verilator;
