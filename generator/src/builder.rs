//! Builds one program, block by block, running it on Spike as it grows.

use anyhow::{Result, ensure};
use corpus::{Block, Item, Layout, Program};
use isa::{Csr, Extension, Instruction, Privilege, Profile, Reg, Register, Unit, csr};
use rand::distr::Distribution;
use rand::distr::weighted::WeightedIndex;
use rand::{Rng, RngExt};
use spike::{Hart, Spike};

use crate::catalogue::Catalogue;
use crate::lanes::Lanes;
use crate::{BlockPlan, Ending, MIX, ProgramPlan, Random, values};

/// The most by which a block outgrows its planned length: a change of mode (2 + 11 instructions)
/// and a CSR write (3 + 8 + 1) begun on its last instruction, an exception (8 + 1), another change
/// of mode, and the transfer (3).
const MAX_OVERRUN: u32 = 52;

/// More than start-up or a trap handler ever takes.
const MAX_SCAFFOLDING_STEPS: u32 = 256;

/// What a trap changes.
const TRAP_STATE: [Csr; 4] = [csr::MSTATUS, csr::MEPC, csr::MCAUSE, csr::MTVAL];

pub struct Generator {
    hart: Hart,
    profile: Profile,
    catalogue: Catalogue,
}

/// How far a program has come when its next block is planned.
#[derive(Clone, Copy, Debug)]
pub struct Progress {
    /// The share of the planned blocks, or of the instruction budget if that is less, still to make.
    pub remaining: f32,
    pub block_length: u32,
    pub privilege: Privilege,
    /// For each unit of `MIX`, its share of about the last 64 choices.
    pub recent_mix: [f32; MIX.len()],
}

pub struct Generated {
    pub program: Program,
    /// The instructions in each block.
    pub lengths: Vec<u32>,
}

impl Generator {
    pub fn new(spike: &Spike, profile: &Profile) -> Result<Self> {
        let mut hart = Hart::new(spike, profile)?;
        Ok(Self { catalogue: Catalogue::new(&mut hart, profile), hart, profile: profile.clone() })
    }

    /// A program from a random plan, whose blocks share one set of random weights.
    pub fn generate_random(&mut self, random: &mut Random) -> Result<Generated> {
        let plan = ProgramPlan::from_levels(&ProgramPlan::FACTORS.map(|levels| random.random_range(0..levels)));
        let action: [f32; BlockPlan::ACTIONS] = std::array::from_fn(|_| random.random_range(-1.0..=1.0));
        self.generate(&plan, random, |_, random| Ok(BlockPlan::from_action(&action, random)))
    }

    /// A valid program that ends. It has fewer blocks than planned if memory or the budget runs out.
    pub fn generate(
        &mut self,
        plan: &ProgramPlan,
        random: &mut Random,
        mut plan_block: impl FnMut(&Progress, &mut Random) -> Result<BlockPlan>,
    ) -> Result<Generated> {
        let layout = Layout::new(&self.profile);
        let mut lanes = Lanes::new(plan.control_flow, layout.code_bytes().min(plan.code_bytes.into()) as u32);
        let program = Program {
            bus_seed: random.next_u64(),
            data_bytes: layout.data_bytes().min(plan.data_bytes.into()) as u32,
            ..Program::empty(&self.profile, Reg::from(random.random_range(2..self.profile.isa.registers())))
        };
        self.hart.reset();
        let mut builder = Builder {
            hart: &mut self.hart,
            profile: &self.profile,
            catalogue: &self.catalogue,
            addresses: vec![layout.code_address(0)],
            layout,
            random,
            program,
            code: Vec::new(),
            unknown: 0,
            pointers: 0,
            recent: [[Reg::RA; 4]; 2],
            recent_offsets: [0; 4],
            mode: Privilege::Machine,
            recent_mix: [0.0; MIX.len()],
        };
        builder.start()?;

        let (mut lengths, mut total) = (Vec::new(), 0);
        let mut length = plan.lengths.draw(builder.random);
        builder.choose_mode(plan);
        loop {
            let used =
                (lengths.len() as f32 / plan.blocks as f32).max(total as f32 / ProgramPlan::MAX_INSTRUCTIONS as f32);
            let progress = Progress {
                remaining: 1.0 - used,
                block_length: length,
                privilege: builder.mode,
                recent_mix: builder.recent_mix,
            };
            let block = plan_block(&progress, builder.random)?;
            builder.fill(&block, length)?;
            if block.ending == Ending::Exception {
                builder.exception()?;
            }
            if block.ending == Ending::Exception || builder.random.random_ratio(1, 8) {
                builder.choose_mode(plan);
            }

            total += builder.block_length();
            length = plan.lengths.draw(builder.random);
            let goes_on = lengths.len() + 1 < plan.blocks as usize && total + length < ProgramPlan::MAX_INSTRUCTIONS;
            let end = builder.offset() + 4 * Builder::MAX_TRANSFER;
            let next = if goes_on { lanes.place(end, 4 * (length + MAX_OVERRUN), builder.random) } else { None };
            lengths.push(builder.leave_block(block.ending, next)?);
            if next.is_none() {
                return Ok(Generated { program: builder.program, lengths });
            }
        }
    }
}

/// A program under construction. `instructions`, `csr_access`, `control_flow` and `traps` add what it emits.
pub(crate) struct Builder<'a> {
    pub hart: &'a mut Hart,
    pub profile: &'a Profile,
    pub catalogue: &'a Catalogue,
    pub layout: Layout<'a>,
    pub random: &'a mut Random,
    pub program: Program,
    /// Of each block so far, and of the next while a block is being left.
    pub addresses: Vec<u64>,
    code: Vec<Instruction>,
    /// Integer registers that may hold another value on the core, and so are never read.
    pub unknown: u32,
    /// Integer registers that hold a symbolic address in the data.
    pub pointers: u32,
    /// The last registers written in each file, newest first.
    pub recent: [[Reg; 4]; 2],
    pub recent_offsets: [u32; 4],
    /// The mode in which blocks should now run.
    pub mode: Privilege,
    recent_mix: [f32; MIX.len()],
}

impl Builder<'_> {
    fn start(&mut self) -> Result<()> {
        self.program.start.x = std::array::from_fn(|_| values::integer(self.random) & self.profile.xlen().mask());
        self.program.start.f = std::array::from_fn(|_| match self.profile.has(Extension::D) && self.random.random() {
            true => values::double(self.random),
            false => values::boxed_single(self.random),
        });
        self.program.start.csrs = self.start_csrs();
        for segment in self.layout.scaffolding(&self.program, self.addresses[0])? {
            self.hart.memory.write(segment.address, &segment.bytes);
        }
        self.hart.set_pc(self.layout.entry());
        self.run_scaffolding()
    }

    fn run_scaffolding(&mut self) -> Result<()> {
        for _ in 0..MAX_SCAFFOLDING_STEPS {
            if (self.layout.code_address(0)..self.profile.code.range().end).contains(&self.hart.pc()) {
                return Ok(());
            }
            let step = self.step();
            ensure!(step.trap.is_none(), "`{}` traps on Spike; check the target's profile", step.instruction);
        }
        anyhow::bail!("start-up or a trap handler does not return on Spike; check the target's profile")
    }

    fn step(&mut self) -> spike::Step {
        let step = self.hart.step();
        if let Some(register) = step.changed.filter(|&changed| changed != Register::X(self.program.scratch)) {
            let (file, reg) = match register {
                Register::X(reg) => (0, reg),
                Register::F(reg) => (1, reg),
            };
            if file == 0 {
                self.unknown &= !(1 << reg.index());
                self.pointers &= !(1 << reg.index());
            }
            if self.recent[file][0] != reg {
                self.recent[file].rotate_right(1);
                self.recent[file][0] = reg;
            }
        }
        step
    }

    /// Adds an item to the current block and runs it, with the trap handler if it traps. On a core
    /// that cannot go on after a trap, such an item is left out.
    pub fn emit(&mut self, item: Item) -> Result<()> {
        let start = self.hart.pc();
        self.code.clear();
        self.layout.encode(item, start, &self.addresses, &mut self.code)?;
        self.hart.memory.write(start, &Instruction::bytes(&self.code));
        self.block().items.push(item);
        let trap_state = (!self.profile.takes_traps()).then(|| TRAP_STATE.map(|csr| self.hart.csr(csr)));
        let end = start + 4 * self.code.len() as u64;
        for _ in 0..self.code.len() {
            match self.step().trap {
                Some(_) if self.profile.takes_traps() => self.run_scaffolding()?,
                Some(_) => self.take_back(start, trap_state),
                None if self.hart.pc() == end => break,
                None => {}
            }
        }
        Ok(())
    }

    fn take_back(&mut self, start: u64, trap_state: Option<[Option<u64>; 4]>) {
        self.block().items.pop();
        self.hart.set_pc(start);
        for (csr, value) in TRAP_STATE.into_iter().zip(trap_state.into_iter().flatten()) {
            self.hart.set_csr(csr, value.unwrap_or(0));
        }
    }

    pub fn emit_instruction(&mut self, instruction: Instruction) -> Result<()> {
        self.emit(Item::Instruction(instruction))
    }

    pub fn block(&mut self) -> &mut Block {
        self.program.blocks.last_mut().expect("a program starts with a block")
    }

    /// Where in the code the next instruction goes.
    pub fn offset(&self) -> u32 {
        (self.hart.pc() - self.layout.code_address(0)) as u32
    }

    pub fn block_length(&self) -> u32 {
        (self.hart.pc() - self.addresses[self.program.blocks.len() - 1]) as u32 / 4
    }

    fn fill(&mut self, plan: &BlockPlan, length: u32) -> Result<()> {
        let available =
            |((unit, _), weight): (&(Unit, f32), f32)| if self.catalogue.of(*unit).is_empty() { 0.0 } else { weight };
        let units = WeightedIndex::new(MIX.iter().zip(plan.mix).map(available))?;
        while self.block_length() < length {
            self.enter_mode()?;
            let choice = units.sample(self.random);
            self.recent_mix.iter_mut().for_each(|share| *share *= 63.0 / 64.0);
            self.recent_mix[choice] += 1.0 / 64.0;
            match MIX[choice].0 {
                Unit::Csr => self.csr_access()?,
                Unit::Branch => self.inner_branch()?,
                Unit::Alu if self.random.random_ratio(1, 24) => self.fresh_value()?,
                unit => self.instruction(unit)?,
            }
        }
        Ok(())
    }
}
