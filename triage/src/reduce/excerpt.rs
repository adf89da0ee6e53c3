//! Makes a straight-line program of any choice of the steps of a run.
//!
//! Each step gets back the operands, the memory and the mode that it had, so leaving out the
//! instruction that made an address or a value does not spoil the ones that use it.

use std::collections::HashSet;

use corpus::{Image, Item, Layout, Program, Target};
use harness::Event;
use isa::{Cause, Csr, Extension, Operand, Privilege, Profile, Reg, RegionKind, Register, Unit, csr, op};

/// The data of a program that came from an ELF. Addresses keep their low bits, and so their cache sets.
const FOLDED_BYTES: u64 = 64 << 10;

/// Room for floating-point values that an excerpt must load again.
const SLOT_BYTES: u64 = 512;

pub struct Excerpts<'a> {
    profile: &'a Profile,
    layout: Layout<'a>,
    /// With no instructions, and the CSRs of reset.
    empty: Program,
}

impl<'a> Excerpts<'a> {
    /// `reset` is the run's first step.
    pub fn new(profile: &'a Profile, original: Option<&Program>, bus_seed: u64, reset: &Event) -> Self {
        let layout = Layout::new(profile);
        let mut empty = Program::empty(profile, original.map_or(Reg::from(4), |program| program.scratch));
        let folded = 1 << (layout.data_bytes() - SLOT_BYTES).min(FOLDED_BYTES).ilog2();
        empty.data_bytes = original.map_or(folded, |program| program.data_bytes);
        (empty.bus_seed, empty.start.csrs) = (bus_seed, reset.csrs.to_vec());
        Self { profile, layout, empty }
    }

    /// The step as an excerpt can hold it, if an excerpt needs it. Its access to memory moves into the data.
    pub fn prepare(&self, event: &Event, image: &Image, is_victim: bool) -> Option<Event> {
        let is_scaffolding = !image.is_own(event.step.pc);
        let only_goes_on =
            event.step.instruction.unit() == Some(Unit::Jump) && event.result.is_none_or(|(rd, _)| rd.index() == 0);
        let was_fetched = event.step.trap.is_none_or(|trap| trap.cause.has_instruction());
        if !is_victim && (is_scaffolding || only_goes_on || !was_fetched) {
            return None;
        }
        let mut event = event.clone();
        event.step.instruction = match event.step.instruction {
            branch if branch.unit() == Some(Unit::Branch) => branch.with(Operand::BranchOffset, 8),
            jump if jump.is(&op::JAL) => jump.with(Operand::JumpOffset, 4),
            jump if jump.is(&op::JALR) && !is_victim => {
                event.sources.clear();
                op::JAL.with([jump.get(Operand::Rd), 4])
            }
            other => other,
        };
        let Some(access) = event.step.load.or(event.step.store) else { return Some(event) };
        let (data, bytes) = (self.layout.data_address(0), u64::from(self.empty.data_bytes).max(8));
        let is_ram = self.profile.region(access.address, 1).is_some_and(|region| region.kind == RegionKind::Ram);
        let moved = data + access.address.wrapping_sub(data) % bytes;
        let instruction = event.step.instruction;
        let Some(base) = instruction.sources().position(|(operand, _)| operand == Operand::Base) else {
            return is_victim.then_some(event);
        };
        if is_ram || is_victim {
            let offset = match instruction.unit() {
                Some(Unit::Atomic) => 0,
                _ => {
                    instruction.get(if event.step.store.is_some() { Operand::StoreOffset } else { Operand::Immediate })
                }
            };
            event.sources[base].1 = moved.wrapping_sub(offset as u64) & self.profile.xlen().mask();
            [&mut event.step.load, &mut event.step.store]
                .into_iter()
                .flatten()
                .for_each(|access| access.address = moved);
            return Some(event);
        }
        None
    }

    pub fn program(&self, events: &[Event]) -> Program {
        let mut writer = Writer {
            excerpts: self,
            program: self.empty.clone(),
            known: [Known::Untouched; 64],
            used: [0; 64],
            touched: HashSet::new(),
            mode: Privilege::Machine,
            slots: 0,
        };
        writer.known[0] = Known::Value(0);
        if let Some(first) = events.first() {
            for ((csr, value), &(_, wanted)) in writer.program.start.csrs.iter_mut().zip(first.csrs.iter()) {
                let wanted = *value & !csr.free_bits() | wanted & csr.free_bits();
                if csr.allows_write(*value, wanted, self.profile) {
                    *value = wanted;
                }
            }
        }
        events.iter().for_each(|event| writer.add(event));
        writer.push(Item::jump(Target::End));
        writer.program
    }
}

/// The steps, all in one mode. Those that only changed the mode, or trapped for it, are left out.
pub fn in_mode(events: &[Event], mode: Privilege, victim: u64) -> Vec<Event> {
    let is_kept = |event: &&Event| {
        let is_refused = event.step.trap.is_some_and(|trap| trap.cause == Cause::ILLEGAL_INSTRUCTION);
        event.step.pc == victim || !(is_return(event) || (is_refused && event.step.privilege != mode))
    };
    let moved = |event: &Event| Event {
        step: spike::Step { privilege: mode, ..event.step },
        next_privilege: if is_return(event) { event.next_privilege } else { mode },
        ..event.clone()
    };
    events.iter().filter(is_kept).map(moved).collect()
}

/// The steps with the `ecall`s that an excerpt adds to get to a higher mode, so that those can be blamed too.
pub fn with_calls(events: &[Event]) -> Vec<Event> {
    let call = |before: &Event| {
        let (instruction, privilege) = (op::ECALL.with([]), before.next_privilege);
        let trap = Some(spike::Trap { cause: Cause(8 + privilege as u64), tval: 0 });
        let step = spike::Step {
            pc: 0,
            instruction,
            privilege,
            trap,
            load: None,
            store: None,
            csr_write: None,
            ..before.step
        };
        Event { step, sources: Vec::new(), result: None, ..before.clone() }
    };
    let with_call = |(index, event): (usize, &Event)| {
        let rises = events.get(index + 1).is_some_and(|next| next.step.privilege > event.next_privilege);
        [event.clone()].into_iter().chain(rises.then(|| call(event)))
    };
    events.iter().enumerate().flat_map(with_call).collect()
}

pub fn is_return(event: &Event) -> bool {
    event.step.trap.is_none() && (event.step.instruction.is(&op::MRET) || event.step.instruction.is(&op::SRET))
}

#[derive(Clone, Copy, PartialEq)]
enum Known {
    /// Start-up can still give it any value.
    Untouched,
    Value(u64),
    Unknown,
}

struct Writer<'a> {
    excerpts: &'a Excerpts<'a>,
    program: Program,
    known: [Known; 64],
    /// For each register, how many items there were when it was last used.
    used: [usize; 64],
    /// The bytes of the data that have been given a value.
    touched: HashSet<u32>,
    mode: Privilege,
    slots: u32,
}

impl Writer<'_> {
    fn push(&mut self, item: Item) {
        self.program.blocks[0].items.push(item);
    }

    fn add(&mut self, event: &Event) {
        let instruction = event.step.instruction;
        self.enter(event.step.privilege);
        // Floats come first, since loading one takes the scratch register.
        for wants_float in [true, false] {
            let sources =
                event.sources.iter().filter(|(register, _)| matches!(register, Register::F(_)) == wants_float);
            sources.for_each(|&(register, value)| self.give(register, value));
        }
        self.note_access(event);
        if instruction.is_atomic() && !self.program.extensions.contains(&Extension::A) {
            self.program.extensions.push(Extension::A);
        }

        match instruction.unit() {
            _ if is_return(event) => {
                let from = if instruction.is(&op::MRET) { Privilege::Machine } else { Privilege::Supervisor };
                self.go_down(from, event.next_privilege);
            }
            // Software can then see which way it went.
            Some(Unit::Branch) => {
                let scratch = self.program.scratch;
                self.push(Item::Skip {
                    branch: instruction,
                    shadow: op::XORI.with([scratch.into(), scratch.into(), 1]),
                });
                self.known[scratch.index()] = Known::Unknown;
            }
            _ if instruction.is(&op::JALR) && event.step.trap.is_none() => {
                let (base, offset) = (instruction.reg(Operand::Base), instruction.get(Operand::Immediate));
                let odd = event.sources[0].1.wrapping_add_signed(offset) & 1;
                self.push(Item::Address { rd: base, target: Target::End, addend: odd as i16 - offset as i16 });
                self.push(Item::Instruction(instruction));
            }
            // c.nop fills the word.
            _ if instruction.length() == 2 && event.step.trap.is_none() => {
                self.push(Item::Instruction(isa::Instruction(instruction.0 | 1 << 16)));
            }
            _ => self.push(Item::Instruction(instruction)),
        }
        if let Some((register, value)) = event.result.filter(|(register, _)| register.index() != 0) {
            // What a CSR holds depends on steps that may have been left out, and a link or `auipc` on the address.
            let is_sure =
                !matches!(instruction.unit(), None | Some(Unit::Csr | Unit::Jump)) && !instruction.is(&op::AUIPC);
            self.known[register.index()] = if is_sure { Known::Value(value) } else { Known::Unknown };
        }
        for (register, _) in event.sources.iter().chain(&event.result) {
            self.used[register.index()] = self.program.blocks[0].items.len();
        }
        if let Some(trap) = event.step.trap {
            self.trap(trap.cause);
        }
    }

    fn enter(&mut self, mode: Privilege) {
        // The second leads from S-mode, whose calls are never delegated.
        for _ in 0..2 {
            if self.mode < mode {
                self.push(Item::Instruction(op::ECALL.with([])));
                self.trap(Cause(8 + self.mode as u64));
            }
        }
        if self.mode > mode {
            self.go_down(self.mode, mode);
        }
    }

    fn go_down(&mut self, from: Privilege, to: Privilege) {
        self.push(Item::Return { from, to, temporary: self.program.scratch });
        (self.mode, self.known[self.program.scratch.index()]) = (to, Known::Unknown);
    }

    fn trap(&mut self, cause: Cause) {
        let is_delegated = |&(csr, value): &(Csr, u64)| csr == csr::MEDELEG && value >> (cause.0 % 64) & 1 == 1;
        let stays_below = self.mode < Privilege::Machine && self.program.start.csrs.iter().any(is_delegated);
        self.mode = if stays_below { Privilege::Supervisor } else { Privilege::Machine };
        self.known[self.program.scratch.index()] = Known::Unknown;
    }

    fn give(&mut self, register: Register, value: u64) {
        match (std::mem::replace(&mut self.known[register.index()], Known::Value(value)), register) {
            (Known::Value(held), _) if held == value => {}
            (Known::Untouched, Register::X(reg)) => self.program.start.x[reg.index()] = value,
            (Known::Untouched, Register::F(reg)) => self.program.start.f[reg.index()] = value,
            (_, Register::X(rd)) if rd == self.program.scratch => self.push(Item::Constant { rd, value }),
            (_, Register::X(rd)) => {
                // As early as it can go, so that it does not part this step from the one before.
                let place = self.used[rd.index()];
                self.program.blocks[0].items.insert(place, Item::Constant { rd, value });
                self.used.iter_mut().filter(|used| **used > place).for_each(|used| *used += 1);
            }
            (_, Register::F(rd)) => {
                let (offset, scratch) = (self.excerpts.empty.data_bytes + 8 * self.slots, self.program.scratch);
                self.slots += 1;
                self.program.data_bytes = offset + 8;
                self.program.data.insert(offset, value);
                let load = if self.excerpts.profile.has(Extension::D) { &op::FLD } else { &op::FLW };
                self.push(Item::Address { rd: scratch, target: Target::Data(offset), addend: 0 });
                self.push(Item::Instruction(load.with([rd.into(), 0, scratch.into()])));
                self.known[scratch.index()] = Known::Unknown;
            }
        }
    }

    /// The bytes that a step loads start with the value that it saw, unless an earlier step has used them.
    fn note_access(&mut self, event: &Event) {
        let data = self.excerpts.layout.data_address(0);
        for (access, is_load) in [(event.step.load, true), (event.step.store, false)] {
            for (access, index) in
                access.into_iter().flat_map(|access| (0..access.bytes.min(8)).map(move |index| (access, index)))
            {
                let offset = (access.address + index).wrapping_sub(data) as u32;
                if offset < self.excerpts.empty.data_bytes && self.touched.insert(offset) && is_load {
                    let byte = access.value >> (8 * index) & 0xff;
                    *self.program.data.entry(offset & !7).or_default() |= byte << (8 * (offset & 7));
                }
            }
        }
    }
}
