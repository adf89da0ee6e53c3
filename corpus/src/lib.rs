//! The test case: a `Program` as structure, its layout in memory, its file, and ELF in and out.
//!
//! Knows nothing of how programs are made or run.

mod elf;
mod file;
mod image;
mod layout;
mod program;
mod scaffolding;
mod test_case;

pub use elf::ElfOptions;
pub use file::{Format, stage, write_atomically};
pub use image::{Bounds, Image, Segment};
pub use layout::Layout;
pub use program::{Block, Item, Program, Start, Target};
pub use scaffolding::FROMHOST;
pub use test_case::TestCase;
