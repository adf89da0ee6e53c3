//! A core on its bus, with memory behind it.

use anyhow::Result;
use corpus::Image;
use isa::{Instruction, Profile, Reg, load_constant, op};
use spike::Memory;
use verilated::{BuiltModel, Model, ModuleCoverage};

use crate::Cycles;
use crate::tilelink::{TileLink, TileLinkPins};

pub struct System {
    pub(crate) model: Model,
    pub(crate) bus: TileLink,
    pub(crate) memory: Memory,
    pins: TileLinkPins,
    reset_pc: u64,
}

impl System {
    pub(crate) fn new(model: &BuiltModel, pins: &TileLinkPins, profile: &Profile) -> Result<Self> {
        Ok(Self {
            model: Model::load(model)?,
            bus: TileLink::new(pins, 0, None),
            memory: Memory::default(),
            pins: pins.clone(),
            reset_pc: profile.reset_pc,
        })
    }

    /// Starts again from reset, with only `image` in memory.
    pub(crate) fn start(&mut self, image: &Image, bus_latency: Option<u64>) {
        self.model.restore();
        self.bus = TileLink::new(&self.pins, image.bus_seed, bus_latency);
        self.memory.clear();
        load(image, self.reset_pc, &mut self.memory);
    }

    #[inline]
    pub(crate) fn tick(&mut self) {
        self.bus.step(&mut self.model, &mut self.memory);
        self.model.tick();
    }

    /// Runs `image` for a number of cycles and checks nothing, to measure the model's own speed.
    pub fn simulate(&mut self, image: &Image, cycles: Cycles) {
        self.start(image, None);
        (0..cycles.0).for_each(|_| self.tick());
    }

    /// The points of each module that the last run reached.
    pub fn coverage(&mut self) -> &mut [ModuleCoverage] {
        self.model.coverage()
    }
}

/// Loads an image, and a boot ROM that jumps to it. An image that covers the reset address boots itself.
pub(crate) fn load(image: &Image, reset_pc: u64, memory: &mut Memory) {
    let mut boot = load_constant(Reg::T0, image.entry, image.xlen);
    boot.push(op::JALR.with([0, 0, Reg::T0.into()]));
    memory.write(reset_pc, &Instruction::bytes(&boot));
    for segment in &image.segments {
        memory.write(segment.address, &segment.bytes);
    }
}
