//! The subordinate side of AXI4 or AXI4-Lite (ARM IHI 0022), with exclusive accesses and AXI5's atomics.

use std::collections::VecDeque;

use anyhow::Result;
use rand::RngExt;
use verilated::{Input, Model, Output};

use super::axi_transaction::Transaction;
use super::beat::{Beat, EMPTY, ReadData, WriteData};
use super::{Backing, Bus, Timing};
use crate::wiring::Binder;

const OKAY: u64 = 0;
const EXCLUSIVE_OKAY: u64 = 1;
const DECODE_ERROR: u64 = 3;

#[derive(Clone, Debug)]
pub struct AxiPins {
    ar: AddressChannel,
    aw: AddressChannel,
    w_valid: Output,
    w_ready: Input,
    w_strobe: Output,
    w_data: WriteData,
    r: ResponseChannel,
    r_last: Option<Input>,
    r_data: ReadData,
    b: ResponseChannel,
}

#[derive(Clone, Debug)]
struct AddressChannel {
    valid: Output,
    ready: Input,
    /// In the order of `Transaction`'s.
    fields: [Output; 7],
}

#[derive(Clone, Debug)]
struct ResponseChannel {
    valid: Input,
    ready: Output,
    id: Option<Input>,
    code: Option<Input>,
}

impl AxiPins {
    pub fn connect(binder: &mut Binder) -> Result<Self> {
        let r_data = ReadData::connect(binder, "rdata")?;
        let whole_beat = format!("3'd{}", r_data.bytes.ilog2());
        let mut addresses = |channel: &str| -> Result<_> {
            let address = binder.output(&format!("{channel}addr"))?;
            let absent = [
                ("id", "1'b0"),
                ("len", "1'b0"),
                ("size", &whole_beat),
                ("burst", "1'b1"),
                ("lock", "1'b0"),
                ("atop", "1'b0"),
            ];
            let [id, length, size, burst, lock, atomic] =
                absent.map(|(field, value)| binder.output_or(&format!("{channel}{field}"), value));
            Ok(AddressChannel {
                valid: binder.output(&format!("{channel}valid"))?,
                ready: binder.input(&format!("{channel}ready"))?,
                fields: [id, address, length, size, burst, lock, atomic],
            })
        };
        let (ar, aw) = (addresses("ar")?, addresses("aw")?);
        let mut responses = |channel: &str| -> Result<_> {
            Ok(ResponseChannel {
                valid: binder.input(&format!("{channel}valid"))?,
                ready: binder.output_or(&format!("{channel}ready"), "1'b1"),
                id: binder.optional_input(&format!("{channel}id")),
                code: binder.optional_input(&format!("{channel}resp")),
            })
        };
        let (r, b) = (responses("r")?, responses("b")?);
        Ok(Self {
            w_valid: binder.output("wvalid")?,
            w_ready: binder.input("wready")?,
            w_strobe: binder.output_or("wstrb", "~64'd0"),
            w_data: WriteData::connect(binder, "wdata", r_data.bytes),
            r_last: binder.optional_input("rlast"),
            ar,
            aw,
            r,
            r_data,
            b,
        })
    }
}

impl AddressChannel {
    fn transaction(&self, model: &Model) -> Transaction {
        let [id, address, length, size, burst, lock, atomic] = self.fields.map(|field| model.get(field));
        Transaction {
            id,
            address,
            beats: length % 256 + 1,
            bytes: 1 << (size % 8),
            burst,
            is_exclusive: lock != 0,
            atomic,
        }
    }
}

impl ResponseChannel {
    fn offer(&self, model: &mut Model, id: u64, code: u64) {
        model.set(self.valid, 1);
        [(self.id, id), (self.code, code)]
            .into_iter()
            .for_each(|(pin, value)| pin.into_iter().for_each(|pin| model.set(pin, value)));
    }
}

/// A transaction that waits for its response, with the data that it wrote or that an atomic returns.
struct Pending {
    due: u64,
    transaction: Transaction,
    beats: Vec<(Beat, u64)>,
}

pub struct Axi {
    pins: AxiPins,
    timing: Timing,
    cycle: u64,
    /// What this side drives in the current cycle: AR, AW and W ready, and R and B valid.
    is_ready: [bool; 3],
    r_valid: bool,
    b_valid: bool,
    /// Write data may come before or after its address.
    addresses: VecDeque<Transaction>,
    data: VecDeque<(Beat, u64)>,
    writes: VecDeque<Pending>,
    reads: VecDeque<Pending>,
    /// The read whose beats are going out, and how many have.
    sending: Option<(Pending, u64)>,
    /// The last exclusive read of each ID.
    reservations: Vec<Transaction>,
}

impl Axi {
    pub fn new(pins: &AxiPins, timing: Timing) -> Self {
        Self {
            pins: pins.clone(),
            timing,
            cycle: 0,
            is_ready: [false; 3],
            r_valid: false,
            b_valid: false,
            addresses: VecDeque::new(),
            data: VecDeque::new(),
            writes: VecDeque::new(),
            reads: VecDeque::new(),
            sending: None,
            reservations: Vec::new(),
        }
    }

    fn pending(&mut self, transaction: Transaction, beats: Vec<(Beat, u64)>) -> Pending {
        Pending { due: self.cycle + self.timing.delay(), transaction, beats }
    }

    fn receive(&mut self, model: &Model) {
        let [ar_ready, aw_ready, w_ready] = self.is_ready;
        if ar_ready && model.is_set(self.pins.ar.valid) {
            let read = self.pending(self.pins.ar.transaction(model), Vec::new());
            self.reads.push_back(read);
        }
        if aw_ready && model.is_set(self.pins.aw.valid) {
            self.addresses.push_back(self.pins.aw.transaction(model));
        }
        if w_ready && model.is_set(self.pins.w_valid) {
            self.data.push_back((self.pins.w_data.get(model), model.get(self.pins.w_strobe)));
        }
        if let Some(transaction) = self.addresses.pop_front_if(|write| write.beats <= self.data.len() as u64) {
            let beats = self.data.drain(..transaction.beats as usize).collect();
            let write = self.pending(transaction, beats);
            self.writes.push_back(write);
        }
    }

    /// A write takes effect only as its response goes out, which is the latest that it may.
    fn write(&mut self, Pending { transaction, mut beats, .. }: Pending, backing: &mut Backing) -> u64 {
        let width = self.pins.r_data.bytes;
        if transaction.is_exclusive {
            let reserved = self.reservations.extract_if(.., |read| read.id == transaction.id).last();
            if reserved.is_none_or(|read| read.extent() != transaction.extent()) {
                return OKAY;
            }
        }
        if let Some(old) = transaction.apply_atomic(&mut beats, width, &backing.memory) {
            let answer = self.pending(Transaction { beats: old.len() as u64, ..transaction }, old);
            self.reads.push_back(answer);
        }
        let mut is_written = true;
        for (number, (data, strobe)) in (0..).zip(&beats) {
            is_written &= backing.write(
                self.pins.r_data.align(transaction.beat_address(number)),
                &data[..width as usize],
                *strobe,
            );
        }
        code(is_written, transaction)
    }

    fn offer_read(&mut self, model: &mut Model, backing: &mut Backing) {
        if self.sending.is_none() {
            self.sending = next_due(&mut self.reads, self.cycle, &mut self.timing).map(|read| (read, 0));
        }
        let Some((Pending { transaction, beats, .. }, number)) = &self.sending else { return };
        let (address, mut data) = (self.pins.r_data.align(transaction.beat_address(*number)), EMPTY);
        let is_read = backing.read(address, &mut data[..self.pins.r_data.bytes as usize]);
        self.pins.r_data.set(model, beats.get(*number as usize).map_or(&data, |(old, _)| old));
        self.pins.r.offer(model, transaction.id, code(is_read, *transaction));
        self.pins.r_last.into_iter().for_each(|last| model.set(last, (number + 1 == transaction.beats).into()));
        if transaction.is_exclusive {
            self.reservations.retain(|read| read.id != transaction.id);
            self.reservations.push(*transaction);
        }
        self.r_valid = true;
    }
}

impl Bus for Axi {
    fn step(&mut self, model: &mut Model, backing: &mut Backing) {
        self.cycle += 1;
        self.receive(model);
        if self.r_valid && model.is_set(self.pins.r.ready) {
            self.r_valid = false;
            model.set(self.pins.r.valid, 0);
            self.sending.take_if(|(read, sent)| {
                *sent += 1;
                *sent == read.transaction.beats
            });
        }
        if self.b_valid && model.is_set(self.pins.b.ready) {
            self.b_valid = false;
            model.set(self.pins.b.valid, 0);
        }

        let [ar, aw, w, r] = self.timing.open_channels();
        self.is_ready = [ar, aw, w];
        for (pin, is_ready) in
            [self.pins.ar.ready, self.pins.aw.ready, self.pins.w_ready].into_iter().zip(self.is_ready)
        {
            model.set(pin, is_ready.into());
        }
        if !self.b_valid
            && let Some(write) = next_due(&mut self.writes, self.cycle, &mut self.timing)
        {
            let (id, code) = (write.transaction.id, self.write(write, backing));
            self.pins.b.offer(model, id, code);
            self.b_valid = true;
        }
        if !self.r_valid && r {
            self.offer_read(model, backing);
        }
    }
}

fn code(is_mapped: bool, transaction: Transaction) -> u64 {
    match (is_mapped, transaction.is_exclusive) {
        (false, _) => DECODE_ERROR,
        (true, true) => EXCLUSIVE_OKAY,
        (true, false) => OKAY,
    }
}

/// Takes a transaction to answer. Only those with the same ID must keep their order.
fn next_due(queue: &mut VecDeque<Pending>, cycle: u64, timing: &mut Timing) -> Option<Pending> {
    let place = if timing.is_unruly && queue.len() > 1 { timing.random.random_range(0..queue.len()) } else { 0 };
    let id = queue.get(place)?.transaction.id;
    let oldest = queue.iter().position(|pending| pending.transaction.id == id)?;
    if queue[oldest].due <= cycle { queue.remove(oldest) } else { None }
}
