//! Puts together whole retirements from a core's internal signals.
//!
//! A core announces at retirement which register an instruction writes, but a miss, a division or a
//! floating-point result reaches its write port earlier or later. Writes to one register keep their
//! order, so each announcement takes the oldest unclaimed write to its register.

use std::collections::VecDeque;

use isa::{Cause, Instruction, Reg, Register};
use serde::Deserialize;
use verilated::{Interface, Model, Output};

use crate::Cycles;

/// Each signal is a SystemVerilog expression in the manifest, and an output of the built model.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Signals<T> {
    /// Oldest first.
    ports: Vec<Port<T>>,
    write_ports: Vec<WritePort<T>>,
}

pub type RetirementSignals = Signals<String>;
pub type RetirementPins = Signals<Output>;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Port<T> {
    /// An instruction retires or traps.
    valid: T,
    pc: T,
    trap: T,
    instruction: Option<T>,
    privilege: Option<T>,
    cause: Option<T>,
    tval: Option<T>,
    rd: T,
    writes_x: T,
    writes_f: Option<T>,
    store: Option<StorePort<T>>,
}

/// Plain stores only: not AMOs or SC.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct StorePort<T> {
    valid: T,
    /// Physical.
    address: T,
    /// With the stored bytes lowest.
    data: T,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct WritePort<T> {
    file: File,
    valid: T,
    rd: T,
    value: T,
    /// The floating-point flags of the instruction that made the value.
    flags: Option<T>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
enum File {
    X,
    F,
}

impl RetirementSignals {
    pub fn watch(&self, interface: &mut Interface) -> RetirementPins {
        let mut watch = |expression: &String| interface.watch(expression);
        let ports = self.ports.iter().map(|port| Port {
            valid: watch(&port.valid),
            pc: watch(&port.pc),
            trap: watch(&port.trap),
            instruction: port.instruction.as_ref().map(&mut watch),
            privilege: port.privilege.as_ref().map(&mut watch),
            cause: port.cause.as_ref().map(&mut watch),
            tval: port.tval.as_ref().map(&mut watch),
            rd: watch(&port.rd),
            writes_x: watch(&port.writes_x),
            writes_f: port.writes_f.as_ref().map(&mut watch),
            store: port.store.as_ref().map(|store| StorePort {
                valid: watch(&store.valid),
                address: watch(&store.address),
                data: watch(&store.data),
            }),
        });
        let ports = ports.collect();
        let write_ports = self.write_ports.iter().map(|port| WritePort {
            file: port.file,
            valid: watch(&port.valid),
            rd: watch(&port.rd),
            value: watch(&port.value),
            flags: port.flags.as_ref().map(&mut watch),
        });
        Signals { ports, write_ports: write_ports.collect() }
    }
}

/// What the core did for one instruction. A field that the manifest cannot observe is `None`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Retirement {
    pub cycle: Cycles,
    pub pc: u64,
    pub instruction: Option<Instruction>,
    pub privilege: Option<u64>,
    pub trapped: bool,
    pub cause: Option<Cause>,
    pub tval: Option<u64>,
    pub destination: Option<Register>,
    pub value: u64,
    pub flags: Option<u64>,
    /// Observed, and if it stored, the address and data.
    pub store: Option<Option<(u64, u64)>>,
}

pub struct Collector {
    pins: RetirementPins,
    waiting: VecDeque<Retirement>,
    /// For each register, the values and flags that no retirement has claimed.
    writes: [VecDeque<(u64, Option<u64>)>; 64],
}

impl Collector {
    pub fn new(pins: &RetirementPins) -> Self {
        Self { pins: pins.clone(), waiting: VecDeque::new(), writes: std::array::from_fn(|_| VecDeque::new()) }
    }

    #[inline]
    pub fn sample(&mut self, model: &Model, cycle: Cycles) {
        let get = |signal: Option<Output>| signal.map(|signal| model.get(signal));
        let reg = |signal| Reg::from(model.get(signal) as u8);
        for port in self.pins.ports.iter().filter(|port| model.is_set(port.valid)) {
            let trapped = model.is_set(port.trap);
            let destination = match (model.is_set(port.writes_x), get(port.writes_f)) {
                (true, _) => Some(Register::X(reg(port.rd))),
                (_, Some(1..)) => Some(Register::F(reg(port.rd))),
                _ => None,
            };
            self.waiting.push_back(Retirement {
                cycle,
                pc: model.get(port.pc),
                instruction: get(port.instruction).map(|bits| Instruction(bits as u32)),
                privilege: get(port.privilege),
                trapped,
                cause: get(port.cause).filter(|_| trapped).map(Cause),
                tval: get(port.tval).filter(|_| trapped),
                destination,
                value: 0,
                flags: None,
                store: port
                    .store
                    .as_ref()
                    .map(|store| model.is_set(store.valid).then(|| (model.get(store.address), model.get(store.data)))),
            });
        }
        for port in self.pins.write_ports.iter().filter(|port| model.is_set(port.valid)) {
            let register = match port.file {
                File::X => Register::X(reg(port.rd)),
                File::F => Register::F(reg(port.rd)),
            };
            self.writes[register.index()].push_back((model.get(port.value), get(port.flags)));
        }
    }

    /// The oldest retirement, once its result has come.
    #[inline]
    pub fn next_complete(&mut self) -> Option<Retirement> {
        let oldest = self.waiting.front_mut()?;
        if let Some(register) = oldest.destination {
            (oldest.value, oldest.flags) = self.writes[register.index()].pop_front()?;
        }
        self.waiting.pop_front()
    }

    /// The register whose result the oldest retirement still waits for.
    pub fn awaited(&self) -> Option<Register> {
        self.waiting.front()?.destination
    }
}
