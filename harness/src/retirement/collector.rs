//! Puts together whole retirements from a core's signals.
//!
//! A core announces at retirement which register an instruction writes, but a miss, a division or a
//! floating-point result may reach its write port earlier or later. Writes to one register keep their
//! order, so each announcement takes the oldest unclaimed write to its register.

use std::collections::VecDeque;

use isa::{Cause, Instruction, Reg, Register};
use verilated::{Model, Output};

use super::signals::{File, Port, RetirementPins, StorePort};
use super::{Retirement, Store};
use crate::{Cycles, Levels};

pub struct Collector<'a> {
    pins: &'a RetirementPins,
    /// Each with whether its value comes through a write port.
    waiting: VecDeque<(Retirement, bool)>,
    /// For each register, the values and flags that no retirement has claimed.
    writes: [VecDeque<(u64, Option<u64>)>; 64],
}

impl<'a> Collector<'a> {
    pub fn new(pins: &'a RetirementPins) -> Self {
        Self { pins, waiting: VecDeque::new(), writes: std::array::from_fn(|_| VecDeque::new()) }
    }

    #[inline]
    pub fn sample(&mut self, model: &Model, cycle: Cycles) {
        for port in self.pins.ports.iter().filter(|port| model.is_set(port.valid)) {
            let retirement = read(port, model, cycle);
            let file = retirement
                .destination
                .map(|register| if matches!(register, Register::X(_)) { File::X } else { File::F });
            // A port that has no `writes_x` names x0 for instructions that write nothing.
            let is_written = port.writes_x.is_some() || retirement.destination != Some(Register::X(Reg::ZERO));
            let is_late =
                port.value.is_none() && is_written && self.pins.write_ports.iter().any(|port| Some(port.file) == file);
            self.waiting.push_back((retirement, is_late));
        }
        for port in self.pins.write_ports.iter().filter(|port| model.is_set(port.valid)) {
            let reg = Reg::from(model.get(port.rd) as u8);
            let register = if port.file == File::X { Register::X(reg) } else { Register::F(reg) };
            self.writes[register.index()].push_back((model.get(port.value), port.flags.map(|flags| model.get(flags))));
        }
    }

    /// The oldest retirement, once its result has come.
    #[inline]
    pub fn next_complete(&mut self) -> Option<Retirement> {
        let (oldest, is_late) = self.waiting.front_mut()?;
        if let Some(register) = oldest.destination.filter(|_| *is_late) {
            let (value, flags) = self.writes[register.index()].pop_front()?;
            // Nothing orders the writes to x0, so their flags may be another instruction's.
            (oldest.value, oldest.flags) =
                (Some(value), flags.filter(|_| register != Register::X(Reg::ZERO)).or(oldest.flags));
        }
        self.waiting.pop_front().map(|(retirement, _)| retirement)
    }

    /// The register whose result the oldest retirement still waits for.
    pub fn awaited(&self) -> Option<Register> {
        self.waiting.front()?.0.destination
    }
}

fn read(port: &Port<Output>, model: &Model, cycle: Cycles) -> Retirement {
    let get = |signal: Option<Output>| signal.map(|signal| model.get(signal));
    let trapped = matches!(get(port.trap), Some(1..));
    let destination = get(port.rd).filter(|_| !trapped).and_then(|rd| match (get(port.writes_x), get(port.writes_f)) {
        (Some(1..), _) | (None, None | Some(0)) => Some(Register::X(Reg::from(rd as u8))),
        (_, Some(1..)) => Some(Register::F(Reg::from(rd as u8))),
        _ => None,
    });
    // Some cores show the next instruction above a compressed one, and some show none with a trap.
    let encoding = get(port.instruction).map(|bits| if bits & 3 == 3 { bits as u32 } else { bits as u16 as u32 });
    Retirement {
        cycle,
        pc: get(port.pc),
        next_pc: get(port.next_pc),
        instruction: encoding.filter(|&bits| !trapped || bits != 0).map(Instruction),
        privilege: get(port.privilege),
        trapped,
        cause: get(port.cause).filter(|_| trapped).map(Cause),
        tval: get(port.tval).filter(|_| trapped),
        destination,
        value: get(port.value),
        flags: get(port.flags),
        store: port.store.as_ref().map(|store| model.is_set(store.valid).then(|| read_store(store, model))),
        levels: Levels::default(),
    }
}

fn read_store(port: &StorePort<Output>, model: &Model) -> Store {
    let mask = port.mask.map(|mask| model.get(mask));
    let skipped = mask.map_or(0, |mask| mask.trailing_zeros() % 8);
    Store {
        address: model.get(port.address).wrapping_add(skipped.into()),
        is_virtual: port.is_virtual,
        bytes: mask.map(|mask| mask.count_ones().into()),
        data: model.get(port.data) >> (8 * skipped),
    }
}
