//! A core on its buses, with memory behind them.

use anyhow::Result;
use corpus::Image;
use isa::{Instruction, Profile, Reg, load_constant, op};
use spike::Memory;
use verilated::{BuiltModel, Input, Model, ModuleCoverage};

use crate::Cycles;
use crate::arrays::Array;
use crate::bus::{Backing, Bus, BusPins, Timing};
use crate::final_memory::{SETTLING_CYCLES, settle, unwatched};

/// Cycles without progress that make a hang. A division takes about 70, eight cache misses in a row
/// on the slowest seeded bus about 400, and writing back a whole cache up to 20,000.
const HANG_CYCLES: u64 = 5_000;
const FLUSH_CYCLES: u64 = 50_000;

/// Cycles between looks at the stop address, where no signal shows the store to it.
const POLL_CYCLES: u64 = 64;

/// Everything but retirement that the harness is connected to.
#[derive(Clone, Debug)]
pub struct Pins {
    pub buses: Vec<BusPins>,
    pub arrays: Vec<Array>,
    /// Each with its place in `mip`.
    pub interrupts: Vec<(Input, u64)>,
}

pub struct System {
    pub model: Model,
    /// Since reset.
    pub(crate) cycle: u64,
    /// Cycles from a request to its response, in place of the delays that a test's seed draws.
    pub bus_latency: Option<u64>,
    /// The cycle of each change of the interrupt pins since reset, and their new levels.
    pub pin_changes: Vec<(u64, u64)>,
    pub(crate) backing: Backing,
    buses: Vec<Box<dyn Bus>>,
    pins: Pins,
    profile: Profile,
}

impl System {
    pub(crate) fn new(model: &BuiltModel, pins: &Pins, profile: &Profile) -> Result<Self> {
        let (model, backing) = (Model::load(model)?, Backing::new(profile));
        Ok(Self {
            model,
            cycle: 0,
            bus_latency: None,
            pin_changes: Vec::new(),
            backing,
            buses: Vec::new(),
            pins: pins.clone(),
            profile: profile.clone(),
        })
    }

    /// Starts again from reset, with only `image` in memory.
    pub fn start(&mut self, image: &Image) {
        self.backing.memory.clear();
        self.backing.first_read = None;
        let loaded = load(image, self.profile.reset_pc, &mut self.backing.memory);
        self.model.rewind();
        self.pins.arrays.iter().for_each(|array| array.load(&mut self.model, &self.backing.memory, &loaded));
        self.model.release();
        let timing = |number| Timing::new(image.bus_seed, number, self.bus_latency);
        self.buses = self.pins.buses.iter().enumerate().map(|(number, pins)| pins.start(timing(number))).collect();
        self.cycle = 0;
        self.pin_changes.clear();
    }

    #[inline]
    pub fn tick(&mut self) {
        for bus in &mut self.buses {
            bus.step(&mut self.model, &mut self.backing);
        }
        self.model.tick();
        self.cycle += 1;
    }

    /// Runs `image` for a number of cycles and checks nothing, to measure the model's own speed.
    pub fn simulate(&mut self, image: &Image, cycles: Cycles, pin_changes: &[(u64, u64)]) {
        self.start(image);
        for &(cycle, levels) in pin_changes.iter().chain(&[(cycles.0, 0)]) {
            (self.cycle..cycle).for_each(|_| self.tick());
            self.set_interrupts(levels);
        }
    }

    /// The points of each module that the last run reached.
    pub fn coverage(&mut self) -> &mut [ModuleCoverage] {
        self.model.coverage()
    }

    /// As far as it has been gathered.
    pub fn memory(&self) -> &Memory {
        &self.backing.memory
    }

    /// The start of the first beat that the core has read over a bus.
    pub fn first_read(&self) -> Option<u64> {
        self.backing.first_read
    }

    /// Raises the interrupt pins that have these bits of `mip`, and lowers the others.
    pub fn set_interrupts(&mut self, levels: u64) {
        self.pins.interrupts.iter().for_each(|&(pin, cause)| self.model.set(pin, levels >> cause & 1));
        self.pin_changes.push((self.cycle, levels));
    }

    /// The cycles that one instruction may take.
    pub fn patience(&self) -> u64 {
        let cycles = if self.profile.write_back_cache { FLUSH_CYCLES } else { HANG_CYCLES };
        // It may wait for eight responses: two page walks, its fetch and its data.
        cycles + cycles / 128 * self.bus_latency.unwrap_or(0)
    }

    /// Whether the core reads from a bus while it is held in reset.
    pub fn fetches_in_reset(&mut self) -> bool {
        self.model.rewind();
        self.backing.first_read = None;
        for _ in 0..HANG_CYCLES {
            self.buses.iter_mut().for_each(|bus| bus.step(&mut self.model, &mut self.backing));
            self.model.hold();
        }
        self.first_read().is_some()
    }

    /// Runs a started image with no comparison, and gathers its memory. Returns whether it stopped by the cycle `limit`.
    pub fn run_to_end(&mut self, image: &Image, limit: u64) -> bool {
        self.run_until_stored(image.stop_address, limit) && settle(self, SETTLING_CYCLES[1], &mut unwatched) == Ok(None)
    }

    /// Runs until the core has changed the word at `address`, and returns whether it did by the cycle `limit`.
    pub(crate) fn run_until_stored(&mut self, address: u64, limit: u64) -> bool {
        let before = self.memory().read_u64(address);
        while self.memory().read_u64(address) == before {
            if self.cycle > limit || self.model.failure().is_some() {
                return false;
            }
            (0..POLL_CYCLES).for_each(|_| self.tick());
            let Ok(_) = self.gather(Some(address), &mut unwatched);
        }
        true
    }

    /// Brings to memory what lies in the core's caches and arrays: at one address, or everywhere.
    /// Calls `watch` after each clock, and returns whether the core gave it all up in time.
    pub(crate) fn gather<E>(
        &mut self,
        address: Option<u64>,
        watch: &mut impl FnMut(&Self) -> Result<(), E>,
    ) -> Result<bool, E> {
        let lines: usize = self.buses.iter_mut().map(|bus| bus.recall(address)).sum();
        // A hundred cycles for each line is several times what a probe takes.
        let limit = self.cycle + self.patience() + lines as u64 * 100;
        while !self.buses.iter().all(|bus| bus.has_recalled()) {
            if self.cycle > limit {
                return Ok(false);
            }
            self.tick();
            watch(self)?;
        }
        for array in self.pins.arrays.clone() {
            for index in array.written_indices(address, &self.profile) {
                array.select(&mut self.model, index);
                self.tick();
                array.unload(&self.model, index, &mut self.backing.memory);
                watch(self)?;
            }
        }
        Ok(true)
    }
}

/// Loads an image, and a boot ROM that jumps to it. An image that covers the reset address boots itself.
/// Returns the address and length of each part.
pub(crate) fn load(image: &Image, reset_pc: u64, memory: &mut Memory) -> Vec<(u64, u64)> {
    let mut boot = load_constant(Reg::T0, image.entry, image.xlen);
    boot.push(op::JALR.with([0, 0, Reg::T0.into()]));
    let boot = Instruction::bytes(&boot);
    let parts =
        [(reset_pc, &boot)].into_iter().chain(image.segments.iter().map(|segment| (segment.address, &segment.bytes)));
    let load = |(address, bytes): (u64, &Vec<u8>)| {
        memory.write(address, bytes);
        (address, bytes.len() as u64)
    };
    parts.map(load).collect()
}
