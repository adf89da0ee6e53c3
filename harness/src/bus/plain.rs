//! A plain port: one beat for each request, answered in order. OBI, Wishbone and AHB-Lite map onto it.

use std::collections::VecDeque;

use anyhow::Result;
use verilated::{Input, Model, Output};

use super::beat::{Beat, EMPTY, ReadData, WriteData};
use super::{Backing, Bus, Timing};
use crate::wiring::Binder;

/// Requests that a port with its own `ready` takes before it has answered one.
const MAX_OUTSTANDING: usize = 4;

#[derive(Clone, Copy, Debug)]
enum Handshake {
    /// A request passes when this input is high, and its response comes later.
    Split { ready: Input },
    /// A request stays until its response.
    Held,
    /// AHB's: `done` is also high when idle, a request passes when it is high, and write data comes with the response.
    Pipelined,
}

#[derive(Clone, Debug)]
pub struct PlainPins {
    handshake: Handshake,
    valid: Output,
    address: Output,
    /// Zero for a read.
    write_mask: Output,
    write_data: WriteData,
    done: Input,
    read_data: ReadData,
    error: Option<Input>,
    /// Whether an error comes in place of `done`.
    error_is_done: bool,
}

impl PlainPins {
    /// With `rvalid`, `ready` accepts a request. Without it, `ready` ends one.
    pub fn memory(binder: &mut Binder) -> Result<Self> {
        let (valid, ready) = (binder.output("valid|req_valid|req")?, binder.input("ready|req_ready|ack")?);
        match binder.optional_input("rvalid|resp_valid|rsp_valid") {
            Some(done) => Self::common(binder, Handshake::Split { ready }, valid, done),
            None => Self::common(binder, Handshake::Held, valid, ready),
        }
    }

    pub fn obi(binder: &mut Binder) -> Result<Self> {
        let (valid, ready, done) = (binder.output("req")?, binder.input("gnt")?, binder.input("rvalid")?);
        Self::common(binder, Handshake::Split { ready }, valid, done)
    }

    pub fn wishbone(binder: &mut Binder) -> Result<Self> {
        let [cycle, strobe] = ["cyc", "stb"].map(|name| binder.require(name, false));
        let (valid, done) =
            (binder.interface.watch(&format!("({}) && ({})", cycle?.text, strobe?.text)), binder.input("ack")?);
        Ok(Self { error_is_done: true, ..Self::common(binder, Handshake::Held, valid, done)? })
    }

    fn common(binder: &mut Binder, handshake: Handshake, valid: Output, done: Input) -> Result<Self> {
        let read_data = ReadData::connect(binder, "rdata|dat_r|dat|dat_miso|resp_data|rsp_data")?;
        let [write, mask] =
            ["we|write|wen|req_write", "wstrb|be|sel|wmask|req_mask"].map(|names| binder.find(names, false));
        let write_mask = match (write, mask) {
            (Some(write), mask) => {
                format!("({}) ? {} : 64'd0", write.text, mask.map_or("~64'd0".to_owned(), |mask| mask.text))
            }
            (None, mask) => mask.map_or("1'b0".to_owned(), |mask| mask.text),
        };
        Ok(Self {
            handshake,
            valid,
            address: binder.output("addr|adr|address|req_addr")?,
            write_mask: binder.interface.watch(&write_mask),
            write_data: WriteData::connect(binder, "wdata|dat_w|dat|dat_mosi|req_data", read_data.bytes),
            done,
            read_data,
            error: binder.optional_input("err|error"),
            error_is_done: false,
        })
    }

    pub fn ahb_lite(binder: &mut Binder) -> Result<Self> {
        let [transfer, address, size, write] =
            ["htrans", "haddr", "hsize", "hwrite"].map(|name| binder.require(name, false));
        let (address, read_data) = (address?.text, ReadData::connect(binder, "hrdata")?);
        let lanes = format!("~(~64'd0 << (1 << ({}))) << (({address}) % {})", size?.text, read_data.bytes);
        Ok(Self {
            handshake: Handshake::Pipelined,
            // NONSEQ or SEQ.
            valid: binder.interface.watch(&format!("({}) >= 2", transfer?.text)),
            address: binder.interface.watch(&address),
            write_mask: binder.interface.watch(&format!("({}) ? {lanes} : 64'd0", write?.text)),
            write_data: WriteData::connect(binder, "hwdata", read_data.bytes),
            done: binder.input("hready")?,
            read_data,
            error: binder.optional_input("hresp"),
            error_is_done: false,
        })
    }
}

struct Response {
    /// The cycle from which it may go.
    due: u64,
    address: u64,
    write_mask: u64,
    data: Beat,
    failed: bool,
}

pub struct Plain {
    pins: PlainPins,
    timing: Timing,
    cycle: u64,
    /// What this side drives in the current cycle.
    is_ready: bool,
    is_answering: bool,
    responses: VecDeque<Response>,
}

impl Plain {
    pub fn new(pins: &PlainPins, timing: Timing) -> Self {
        Self { pins: pins.clone(), timing, cycle: 0, is_ready: false, is_answering: false, responses: VecDeque::new() }
    }

    fn accept(&mut self, model: &Model, backing: &mut Backing) {
        let (pins, is_pipelined) = (&self.pins, matches!(self.pins.handshake, Handshake::Pipelined));
        let (address, write_mask) = (pins.read_data.align(model.get(pins.address)), model.get(pins.write_mask));
        let mut data = pins.write_data.get(model);
        let bytes = &mut data[..pins.read_data.bytes as usize];
        let failed = match write_mask {
            0 => !backing.read(address, bytes),
            _ => !backing.write(address, bytes, if is_pipelined { 0 } else { write_mask }),
        };
        // AHB shows an error for one cycle before the response.
        let due = self.cycle + self.timing.delay() + u64::from(failed && is_pipelined);
        self.responses.push_back(Response { due, address, write_mask, data, failed });
    }
}

impl Bus for Plain {
    fn step(&mut self, model: &mut Model, backing: &mut Backing) {
        self.cycle += 1;
        if let Some(Response { address, write_mask, .. }) = self.responses.pop_front_if(|_| self.is_answering)
            && matches!(self.pins.handshake, Handshake::Pipelined)
        {
            backing.write(address, &self.pins.write_data.get(model)[..self.pins.read_data.bytes as usize], write_mask);
        }
        if self.is_ready && model.is_set(self.pins.valid) {
            self.accept(model, backing);
        }

        let next = self.responses.front();
        self.is_answering = next.is_some_and(|response| response.due <= self.cycle);
        let (mut done, mut error) =
            (self.is_answering, self.is_answering && next.is_some_and(|response| response.failed));
        match self.pins.handshake {
            Handshake::Split { ready } => {
                self.is_ready = self.timing.open_channels() == [true] && self.responses.len() < MAX_OUTSTANDING;
                model.set(ready, self.is_ready.into());
            }
            Handshake::Held => self.is_ready = next.is_none(),
            Handshake::Pipelined => {
                done |= next.is_none();
                error = next.is_some_and(|response| response.failed && response.due <= self.cycle + 1);
                self.is_ready = done;
            }
        }
        if let Some(pin) = self.pins.error {
            model.set(pin, error.into());
            done &= !(error && self.pins.error_is_done);
        }
        model.set(self.pins.done, done.into());
        let answer = next.filter(|response| self.is_answering && response.write_mask == 0);
        self.pins.read_data.set(model, answer.map_or(&EMPTY, |response| &response.data));
    }
}
