//! The `retirement` section of a manifest. Each signal is a SystemVerilog expression there, and an output of the built model.

use anyhow::{Result, ensure};
use serde::Deserialize;
use verilated::{Interface, Mistake, Output};

use super::rvfi;
use crate::wiring::Wiring;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RetirementSignals {
    rvfi: Option<Wiring>,
    /// A module that works out what no single expression can.
    monitor: Option<String>,
    /// Oldest first.
    ports: Vec<Port<String>>,
    write_ports: Vec<WritePort<String>>,
}

#[derive(Clone, Debug)]
pub struct RetirementPins {
    pub(super) ports: Vec<Port<Output>>,
    pub(super) write_ports: Vec<WritePort<Output>>,
    pub sight: Sight,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Port<T> {
    /// An instruction retires or traps.
    pub valid: T,
    pub pc: Option<T>,
    pub next_pc: Option<T>,
    /// Without it, instructions that trap do not appear.
    pub trap: Option<T>,
    pub instruction: Option<T>,
    pub privilege: Option<T>,
    pub cause: Option<T>,
    pub tval: Option<T>,
    pub rd: Option<T>,
    /// Without it, every instruction writes `rd`, which is 0 for none.
    pub writes_x: Option<T>,
    pub writes_f: Option<T>,
    /// Without it, the value comes through a write port.
    pub value: Option<T>,
    pub flags: Option<T>,
    pub store: Option<StorePort<T>>,
}

/// Plain stores only: not AMOs or SC.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StorePort<T> {
    pub valid: T,
    pub address: T,
    #[serde(default, rename = "virtual")]
    pub is_virtual: bool,
    pub data: T,
    /// The bytes of `data` that go to `address` and up. Without it, they are the lowest.
    pub mask: Option<T>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WritePort<T> {
    pub file: File,
    pub valid: T,
    pub rd: T,
    pub value: T,
    /// The floating-point flags of the instruction that made the value.
    pub flags: Option<T>,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "lowercase")]
pub enum File {
    X,
    F,
}

/// What the ports show between them.
#[derive(Clone, Debug, Default)]
pub struct Sight {
    pub traps: bool,
    /// Each interrupt shows: with its cause, or under RVFI as a jump.
    pub interrupts: bool,
    pub integer_writes: bool,
    pub float_writes: bool,
    /// The names of the fields that no port has.
    pub unseen: Vec<&'static str>,
}

impl RetirementSignals {
    pub fn watch(&self, design_ports: &[verilated::Port], interface: &mut Interface) -> Result<RetirementPins> {
        let mut ports = self.ports.clone();
        if let Some(wiring) = &self.rvfi {
            ensure!(ports.is_empty(), Mistake::new("rvfi", "give rvfi or ports, not both"));
            ports = rvfi::channels(wiring, design_ports)?.0;
        }
        ensure!(
            !ports.is_empty(),
            Mistake::new("retirement", "retirement needs rvfi or ports; leave it out to compare end states")
        );
        ensure!(
            ports.iter().all(|port| port.rd.is_some()
                || (port.value.is_none() && port.writes_x.is_none() && port.writes_f.is_none())),
            Mistake::new("ports", "a port with value, writes_x or writes_f needs rd")
        );
        self.monitor.iter().for_each(|module| interface.add_monitor(module));
        let sight = self.sight(&ports);
        let ports = ports.iter().map(|port| port.watch(interface)).collect();
        let write_ports = self.write_ports.iter().map(|port| {
            let [valid, rd, value] = [&port.valid, &port.rd, &port.value].map(|signal| interface.watch(signal));
            WritePort {
                file: port.file,
                valid,
                rd,
                value,
                flags: port.flags.as_ref().map(|flags| interface.watch(flags)),
            }
        });
        Ok(RetirementPins { ports, write_ports: write_ports.collect(), sight })
    }

    fn sight(&self, ports: &[Port<String>]) -> Sight {
        let any = |field: fn(&Port<String>) -> bool| ports.iter().any(field);
        let is_written =
            |file| any(|port| port.value.is_some()) || self.write_ports.iter().any(|port| port.file == file);
        let (integer_writes, float_writes) = (any(|port| port.rd.is_some()), any(|port| port.writes_f.is_some()));
        let fields = [
            ("pc", any(|port| port.pc.is_some())),
            ("instruction", any(|port| port.instruction.is_some())),
            ("privilege", any(|port| port.privilege.is_some())),
            ("trap", any(|port| port.trap.is_some())),
            ("cause", any(|port| port.cause.is_some())),
            ("tval", any(|port| port.tval.is_some())),
            ("integer results", integer_writes && is_written(File::X)),
            ("floating-point results", float_writes && is_written(File::F)),
            (
                "floating-point flags",
                any(|port| port.flags.is_some()) || self.write_ports.iter().any(|port| port.flags.is_some()),
            ),
            ("stores", any(|port| port.store.is_some())),
        ];
        let unseen = fields.into_iter().filter(|(_, is_seen)| !is_seen).map(|(name, _)| name).collect();
        let traps = any(|port| port.trap.is_some());
        let interrupts =
            traps && any(|port| port.pc.is_some()) && (self.rvfi.is_some() || any(|port| port.cause.is_some()));
        Sight { traps, interrupts, integer_writes, float_writes, unseen }
    }
}

impl Port<String> {
    fn watch(&self, interface: &mut Interface) -> Port<Output> {
        let store = self.store.as_ref().map(|store| {
            let [valid, address, data] =
                [&store.valid, &store.address, &store.data].map(|signal| interface.watch(signal));
            StorePort {
                valid,
                address,
                is_virtual: store.is_virtual,
                data,
                mask: store.mask.as_ref().map(|mask| interface.watch(mask)),
            }
        });
        let valid = interface.watch(&self.valid);
        let mut watch = |signal: &Option<String>| signal.as_ref().map(|signal| interface.watch(signal));
        Port {
            valid,
            pc: watch(&self.pc),
            next_pc: watch(&self.next_pc),
            trap: watch(&self.trap),
            instruction: watch(&self.instruction),
            privilege: watch(&self.privilege),
            cause: watch(&self.cause),
            tval: watch(&self.tval),
            rd: watch(&self.rd),
            writes_x: watch(&self.writes_x),
            writes_f: watch(&self.writes_f),
            value: watch(&self.value),
            flags: watch(&self.flags),
            store,
        }
    }
}
