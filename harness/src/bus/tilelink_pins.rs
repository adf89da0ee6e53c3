//! The signals of a TileLink link. Chisel leaves out those that a design does not use.

use anyhow::{Result, ensure};
use verilated::{Input, Mistake, Model, Output};

use super::beat::{ReadData, WriteData};
use crate::wiring::Binder;

#[derive(Clone, Debug)]
pub struct TileLinkPins {
    pub line_bytes: u64,
    /// How many sink IDs there are.
    pub sinks: u64,
    pub a: FromMaster,
    pub a_mask: Output,
    pub d: ToMaster,
    pub d_data: ReadData,
    /// Denied, corrupt and sink.
    pub d_extras: [Option<Input>; 3],
    /// Channels B, C and E, which only TL-C has.
    pub coherence: Option<Coherence>,
}

#[derive(Clone, Debug)]
pub struct Coherence {
    pub b: ToMaster,
    pub b_address: Input,
    pub b_mask: Option<Input>,
    pub c: FromMaster,
    pub e_ready: Option<Input>,
    pub e_valid: Output,
}

#[derive(Clone, Debug)]
pub struct FromMaster {
    pub ready: Input,
    pub valid: Output,
    /// Opcode, param, size, source and address.
    header: [Output; 5],
    pub data: WriteData,
}

#[derive(Clone, Debug)]
pub struct ToMaster {
    pub ready: Output,
    valid: Input,
    /// Opcode, param, size and source.
    header: [Option<Input>; 4],
}

#[derive(Clone, Copy)]
pub struct Message {
    pub opcode: u64,
    pub param: u64,
    pub size: u64,
    pub source: u64,
    pub address: u64,
    pub is_denied: bool,
}

impl TileLinkPins {
    pub fn connect(binder: &mut Binder) -> Result<Self> {
        let (d_data, line_bytes) = (ReadData::connect(binder, "d_data")?, binder.wiring.line_bytes.unwrap_or(64));
        ensure!(
            line_bytes.is_power_of_two() && (d_data.bytes..=4096).contains(&line_bytes),
            Mistake::new("line_bytes", "line_bytes must be a power of two from the width of a beat to 4096")
        );
        let coherence = match binder.find("c_valid", false) {
            Some(_) => Some(Coherence {
                b: ToMaster::connect(binder, "b")?,
                b_address: binder.input("b_address")?,
                b_mask: binder.optional_input("b_mask"),
                c: FromMaster::connect(binder, "c", d_data.bytes)?,
                e_ready: binder.optional_input("e_ready"),
                e_valid: binder.output("e_valid")?,
            }),
            None => None,
        };
        Ok(Self {
            line_bytes,
            sinks: 1 << binder.find("d_sink", true).and_then(|sink| sink.width).unwrap_or(0).min(16),
            a: FromMaster::connect(binder, "a", d_data.bytes)?,
            a_mask: binder.output_or("a_mask", "~64'd0"),
            d: ToMaster::connect(binder, "d")?,
            d_data,
            d_extras: ["d_denied|d_error", "d_corrupt", "d_sink"].map(|names| binder.optional_input(names)),
            coherence,
        })
    }
}

impl FromMaster {
    fn connect(binder: &mut Binder, channel: &str, beat_bytes: u64) -> Result<Self> {
        let name = |field: &str| format!("{channel}_{field}");
        let [param, source] = ["param", "source"].map(|field| binder.output_or(&name(field), "1'b0"));
        let [valid, opcode, size, address] =
            ["valid", "opcode", "size", "address"].map(|field| binder.output(&name(field)));
        Ok(Self {
            ready: binder.input(&name("ready"))?,
            valid: valid?,
            header: [opcode?, param, size?, source, address?],
            data: WriteData::connect(binder, &name("data"), beat_bytes),
        })
    }

    pub fn message(&self, model: &Model) -> Message {
        let [opcode, param, size, source, address] = self.header.map(|field| model.get(field));
        Message { opcode, param, size, source, address, is_denied: false }
    }
}

impl ToMaster {
    fn connect(binder: &mut Binder, channel: &str) -> Result<Self> {
        let name = |field: &str| format!("{channel}_{field}");
        Ok(Self {
            ready: binder.output_or(&name("ready"), "1'b1"),
            valid: binder.input(&name("valid"))?,
            header: ["opcode", "param", "size", "source"].map(|field| binder.optional_input(&name(field))),
        })
    }

    pub fn offer(&self, model: &mut Model, message: Option<Message>) {
        model.set(self.valid, message.is_some().into());
        if let Some(Message { opcode, param, size, source, .. }) = message {
            for (pin, value) in self.header.into_iter().zip([opcode, param, size, source]) {
                pin.into_iter().for_each(|pin| model.set(pin, value));
            }
        }
    }
}
