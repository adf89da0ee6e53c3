//! The two levels of decisions (the HiFuzz paper, section III-B), and the choices offered for each.

use isa::Unit;
use rand::RngExt;
use rand::seq::IndexedRandom;

use crate::Random;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ProgramPlan {
    pub code_bytes: u32,
    pub data_bytes: u32,
    pub blocks: u32,
    pub lengths: Lengths,
    pub control_flow: ControlFlow,
    /// Weights of U-, S- and M-mode.
    pub privilege_mix: [f32; 3],
}

/// Instructions in a block, before its ending.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Lengths {
    Between(u32, u32),
    /// Mostly `short`, and one in five `long`.
    Mixed {
        short: u32,
        long: u32,
    },
}

/// Where the next block lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ControlFlow {
    Forward,
    /// Back and forth between two places.
    Alternating,
    /// Down through memory, in steps.
    Descending,
    Scattered,
}

const MEMORY: [(u32, u32); 5] =
    [(16 << 10, 256), (32 << 10, 1 << 10), (64 << 10, 4 << 10), (128 << 10, 20 << 10), (256 << 10, 64 << 10)];

const BLOCKS: [u32; 5] = [48, 96, 192, 320, 512];

const LENGTHS: [Lengths; 11] = [
    Lengths::Between(4, 16),
    Lengths::Between(8, 32),
    Lengths::Between(2, 64),
    Lengths::Between(24, 40),
    Lengths::Between(16, 80),
    Lengths::Between(48, 80),
    Lengths::Between(4, 160),
    Lengths::Between(96, 160),
    Lengths::Mixed { short: 2, long: 80 },
    Lengths::Mixed { short: 12, long: 120 },
    Lengths::Mixed { short: 32, long: 240 },
];

const STYLES: [([f32; 3], ControlFlow); 5] = [
    ([0.0, 0.0, 1.0], ControlFlow::Scattered),
    ([1.0, 1.0, 1.0], ControlFlow::Forward),
    ([1.0, 1.0, 6.0], ControlFlow::Alternating),
    ([1.0, 5.0, 2.0], ControlFlow::Descending),
    ([5.0, 1.0, 2.0], ControlFlow::Scattered),
];

impl ProgramPlan {
    /// How many levels each factor has: memory size, block count, block lengths, and style.
    pub const FACTORS: [usize; 4] = [MEMORY.len(), BLOCKS.len(), LENGTHS.len(), STYLES.len()];

    /// A program stops growing here, so that one test stays a fraction of a second.
    pub const MAX_INSTRUCTIONS: u32 = 16_000;

    pub fn from_levels(levels: &[usize]) -> Self {
        let ((code_bytes, data_bytes), (privilege_mix, control_flow)) = (MEMORY[levels[0]], STYLES[levels[3]]);
        Self {
            code_bytes,
            data_bytes,
            blocks: BLOCKS[levels[1]],
            lengths: LENGTHS[levels[2]],
            control_flow,
            privilege_mix,
        }
    }
}

impl Lengths {
    pub(crate) fn draw(self, random: &mut Random) -> u32 {
        match self {
            Self::Between(shortest, longest) => random.random_range(shortest..=longest),
            Self::Mixed { short, long } => {
                let mean = if random.random_ratio(1, 5) { long } else { short };
                random.random_range(mean / 2..=mean + mean / 2)
            }
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Branch,
    Jump,
    Exception,
}

/// The units that a block mixes, each with its weight under a neutral plan. A unit that stalls or
/// flushes the pipeline weighs less, since it buys fewer instructions for its cycles.
pub const MIX: [(Unit, f32); 14] = [
    (Unit::Alu, 30.0),
    (Unit::Multiply, 3.0),
    (Unit::Divide, 1.2),
    (Unit::Load, 8.0),
    (Unit::Store, 7.0),
    (Unit::Branch, 5.0),
    (Unit::FloatLoad, 5.0),
    (Unit::FloatStore, 2.0),
    (Unit::FloatMultiplyAdd, 10.0),
    (Unit::FloatDivide, 1.2),
    (Unit::FloatConvert, 5.0),
    (Unit::FloatMisc, 6.0),
    (Unit::Csr, 3.0),
    (Unit::Fence, 0.6),
];

const ENDINGS: [(Ending, f32); 3] = [(Ending::Branch, 4.0), (Ending::Jump, 4.0), (Ending::Exception, 1.5)];

/// An action of 1 multiplies a weight by e^1.5, about 4.5, and one of -1 divides it by as much.
const ACTION_GAIN: f32 = 1.5;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BlockPlan {
    /// A weight for each unit of `MIX`.
    pub mix: [f32; MIX.len()],
    pub ending: Ending,
}

impl BlockPlan {
    /// An action has a number for each unit, then one for each ending.
    pub const ACTIONS: usize = MIX.len() + ENDINGS.len();

    /// Numbers outside -1 to 1 count as those bounds, so that no unit is ever left out.
    pub fn from_action(action: &[f32], random: &mut Random) -> Self {
        let weight = |index: usize, neutral: f32| neutral * (ACTION_GAIN * action[index].clamp(-1.0, 1.0)).exp();
        let endings: [_; ENDINGS.len()] =
            std::array::from_fn(|index| (ENDINGS[index].0, weight(MIX.len() + index, ENDINGS[index].1)));
        Self {
            mix: std::array::from_fn(|index| weight(index, MIX[index].1)),
            ending: endings.choose_weighted(random, |(_, weight)| *weight).map_or(Ending::Jump, |(ending, _)| *ending),
        }
    }
}
