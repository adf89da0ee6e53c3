//! The memory side of one TileLink-C link (TileLink specification 1.8), with one caching master.

use std::collections::{BTreeMap, VecDeque};

use anyhow::{Result, ensure};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{Rng, RngExt, SeedableRng};
use serde::Deserialize;
use spike::Memory;
use verilated::{Input, Interface, Model, Output};

// Channel A's opcodes.
const PUT_PARTIAL: u64 = 1;
const GET: u64 = 4;
const ACQUIRE_BLOCK: u64 = 6;
const ACQUIRE_PERM: u64 = 7;
// Channel B's.
const PROBE: u64 = 6;
// Channel C's. The next after each is the same with data.
const PROBE_ACK: u64 = 4;
// Channel D's.
const ACCESS_ACK: u64 = 0;
const ACCESS_ACK_DATA: u64 = 1;
const GRANT: u64 = 4;
const GRANT_DATA: u64 = 5;
const RELEASE_ACK: u64 = 6;
// Permissions: what an Acquire asks, what a Grant or Probe leaves, and a Release that keeps all.
const N_TO_B: u64 = 0;
const TO_T: u64 = 0;
const TO_B: u64 = 1;
const TO_N: u64 = 2;
const T_TO_T: u64 = 3;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TileLinkPort {
    /// What comes before `a_valid`, `a_bits_opcode` and the rest in the names of the ports.
    prefix: String,
    beat_bytes: u64,
    line_bytes: u64,
}

#[derive(Clone, Debug)]
pub struct TileLinkPins {
    beat_bytes: u64,
    line_bytes: u64,
    a: FromMaster,
    a_mask: Output,
    b: ToMaster,
    b_address: Input,
    b_mask: Input,
    c: FromMaster,
    d: ToMaster,
    d_data: Input,
    e_ready: Input,
    e_valid: Output,
}

#[derive(Clone, Debug)]
struct FromMaster {
    ready: Input,
    valid: Output,
    /// Opcode, param, size, source and address.
    header: [Output; 5],
    data: Output,
}

#[derive(Clone, Debug)]
struct ToMaster {
    ready: Output,
    valid: Input,
    /// Opcode, param, size and source.
    header: [Input; 4],
}

impl TileLinkPort {
    pub fn validate(&self) -> Result<()> {
        ensure!(matches!(self.beat_bytes, 4 | 8), "beat_bytes must be 4 or 8");
        ensure!(
            self.line_bytes.is_power_of_two() && (self.beat_bytes..=4096).contains(&self.line_bytes),
            "line_bytes must be a power of two from beat_bytes to 4096"
        );
        Ok(())
    }

    pub fn connect(&self, interface: &mut Interface) -> TileLinkPins {
        let drive = |interface: &mut Interface, name: &str| interface.drive(&format!("{}{name}", self.prefix));
        let watch = |interface: &mut Interface, name: &str| interface.watch(&format!("dut.{}{name}", self.prefix));
        let [a, c] = ["a", "c"].map(|channel| FromMaster {
            ready: drive(interface, &format!("{channel}_ready")),
            valid: watch(interface, &format!("{channel}_valid")),
            header: ["opcode", "param", "size", "source", "address"]
                .map(|field| watch(interface, &format!("{channel}_bits_{field}"))),
            data: watch(interface, &format!("{channel}_bits_data")),
        });
        let [b, d] = ["b", "d"].map(|channel| ToMaster {
            ready: watch(interface, &format!("{channel}_ready")),
            valid: drive(interface, &format!("{channel}_valid")),
            header: ["opcode", "param", "size", "source"]
                .map(|field| drive(interface, &format!("{channel}_bits_{field}"))),
        });
        TileLinkPins {
            beat_bytes: self.beat_bytes,
            line_bytes: self.line_bytes,
            a,
            a_mask: watch(interface, "a_bits_mask"),
            b,
            b_address: drive(interface, "b_bits_address"),
            b_mask: drive(interface, "b_bits_mask"),
            c,
            d,
            d_data: drive(interface, "d_bits_data"),
            e_ready: drive(interface, "e_ready"),
            e_valid: watch(interface, "e_valid"),
        }
    }
}

#[derive(Clone, Copy)]
struct Message {
    opcode: u64,
    param: u64,
    size: u64,
    source: u64,
    address: u64,
}

impl FromMaster {
    fn message(&self, model: &Model) -> Message {
        let [opcode, param, size, source, address] = self.header.map(|field| model.get(field));
        Message { opcode, param, size, source, address }
    }
}

impl ToMaster {
    fn offer(&self, model: &mut Model, message: Option<Message>) {
        model.set(self.valid, message.is_some().into());
        if let Some(Message { opcode, param, size, source, .. }) = message {
            self.header.iter().zip([opcode, param, size, source]).for_each(|(&field, value)| model.set(field, value));
        }
    }
}

/// One test's delays.
struct Timing {
    random: Xoshiro256PlusPlus,
    latency: u64,
    jitter: u64,
    /// In sixteenths: how often a channel is held up.
    stalls: u64,
}

impl Timing {
    fn new(seed: u64, fixed_latency: Option<u64>) -> Self {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
        let (latency, jitter, stalls) = match fixed_latency {
            Some(latency) => (latency, 0, 0),
            // A waiting core tests little, so most tests get a quick bus.
            None if random.random_ratio(3, 4) => (0, random.random_range(0..=2), 0),
            None => (random.random_range(0..=4), random.random_range(0..=12), random.random_range(0..=5)),
        };
        Self { random, latency, jitter, stalls }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Probe {
    Idle,
    Offered,
    Unanswered,
}

pub struct TileLink {
    pins: TileLinkPins,
    timing: Timing,
    cycle: u64,
    /// What this side drives in the current cycle.
    a_ready: bool,
    c_ready: bool,
    d_valid: bool,
    probe: Probe,
    /// Beats already passed of the message on each channel.
    a_beat: u64,
    c_beat: u64,
    d_beat: u64,
    requests: VecDeque<Message>,
    /// Each with the cycle from which it may go.
    responses: VecDeque<(u64, Message)>,
    unacknowledged_grants: u32,
    /// The lines that the master may have written, with the source that acquired each.
    writable: BTreeMap<u64, u64>,
    /// Lines to take back.
    recalls: Vec<u64>,
}

impl TileLink {
    pub fn new(pins: &TileLinkPins, seed: u64, fixed_latency: Option<u64>) -> Self {
        Self {
            pins: pins.clone(),
            timing: Timing::new(seed, fixed_latency),
            cycle: 0,
            a_ready: false,
            c_ready: false,
            d_valid: false,
            probe: Probe::Idle,
            a_beat: 0,
            c_beat: 0,
            d_beat: 0,
            requests: VecDeque::new(),
            responses: VecDeque::new(),
            unacknowledged_grants: 0,
            writable: BTreeMap::new(),
            recalls: Vec::new(),
        }
    }

    /// Starts to probe out every line that may be dirty, and returns how many there are.
    pub fn recall_all(&mut self) -> usize {
        self.recalls.extend(self.writable.keys());
        self.recalls.len()
    }

    /// Whether memory has the contents of every recalled line.
    pub fn has_recalled(&self) -> bool {
        self.recalls.is_empty() && self.probe == Probe::Idle && self.c_beat == 0
    }

    /// Takes what passed in the model's current cycle, and sets its inputs for the next.
    pub fn step(&mut self, model: &mut Model, memory: &mut Memory) {
        self.cycle += 1;
        if self.a_ready && model.is_set(self.pins.a.valid) {
            self.receive_a(model, memory);
        }
        if self.probe == Probe::Offered && model.is_set(self.pins.b.ready) {
            self.probe = Probe::Unanswered;
            self.pins.b.offer(model, None);
        }
        if self.c_ready && model.is_set(self.pins.c.valid) {
            self.receive_c(model, memory);
        }
        if self.d_valid && model.is_set(self.pins.d.ready) {
            self.d_valid = false;
            let sent = self.responses[0].1;
            let beats = self.beats(sent, matches!(sent.opcode, ACCESS_ACK_DATA | GRANT_DATA));
            if advance(&mut self.d_beat, beats) {
                self.responses.pop_front();
            }
        }
        if model.is_set(self.pins.e_valid) {
            self.unacknowledged_grants = self.unacknowledged_grants.saturating_sub(1);
        }
        self.serve();
        self.offer_probe(model);

        let dice = self.timing.random.next_u64();
        let [a_ready, c_ready, d_ready] = [0, 4, 8].map(|shift| dice >> shift & 15 >= self.timing.stalls);
        (self.a_ready, self.c_ready) = (a_ready, c_ready);
        model.set(self.pins.a.ready, a_ready.into());
        model.set(self.pins.c.ready, c_ready.into());
        model.set(self.pins.e_ready, 1);
        if !self.d_valid {
            let due = self
                .responses
                .front()
                .filter(|(cycle, _)| *cycle <= self.cycle && d_ready)
                .map(|(_, message)| *message);
            self.pins.d.offer(model, due);
            if let Some(message) = due {
                self.d_valid = true;
                model.set(self.pins.d_data, memory.read_u64(self.beat_address(message, self.d_beat)));
            }
        }
    }

    fn receive_a(&mut self, model: &Model, memory: &mut Memory) {
        let message = self.pins.a.message(model);
        if message.opcode <= PUT_PARTIAL {
            let (address, mask) = (self.beat_address(message, self.a_beat), model.get(self.pins.a_mask));
            let data = model.get(self.pins.a.data).to_le_bytes();
            for lane in (0..self.pins.beat_bytes).filter(|lane| mask >> lane & 1 == 1) {
                memory.write(address + lane, &[data[lane as usize]]);
            }
        }
        let beats = self.beats(message, message.opcode < GET);
        if advance(&mut self.a_beat, beats) {
            self.requests.push_back(message);
        }
    }

    fn receive_c(&mut self, model: &Model, memory: &mut Memory) {
        let message = self.pins.c.message(model);
        let has_data = message.opcode & 1 == 1;
        if has_data {
            let data = model.get(self.pins.c.data).to_le_bytes();
            memory.write(self.beat_address(message, self.c_beat), &data[..self.pins.beat_bytes as usize]);
        }
        let beats = self.beats(message, has_data);
        if !advance(&mut self.c_beat, beats) {
            return;
        }
        if message.param != T_TO_T {
            self.writable.remove(&self.line(message));
        }
        if message.opcode & !1 == PROBE_ACK {
            self.probe = Probe::Idle;
        } else {
            self.respond(Message { opcode: RELEASE_ACK, param: 0, ..message });
        }
    }

    /// Answers the oldest request. No Grant goes out while a Probe is unanswered.
    fn serve(&mut self) {
        let Some(&request) = self.requests.front().filter(|_| self.has_recalled()) else { return };
        let line = self.line(request);
        let (opcode, param) = match request.opcode {
            ACQUIRE_BLOCK | ACQUIRE_PERM => {
                // A master that asks to read may be given the right to write too.
                let read_only = request.param == N_TO_B && self.timing.random.random();
                if !read_only {
                    self.writable.insert(line, request.source);
                }
                self.unacknowledged_grants += 1;
                (if request.opcode == ACQUIRE_BLOCK { GRANT_DATA } else { GRANT }, if read_only { TO_B } else { TO_T })
            }
            // The instruction cache reads uncached, and must see what the data cache has written.
            GET if self.writable.contains_key(&line) => return self.recalls.push(line),
            ..=PUT_PARTIAL => (ACCESS_ACK, 0),
            // Atomics go only to devices, and the comparison ends the test there.
            _ => (ACCESS_ACK_DATA, 0),
        };
        self.requests.pop_front();
        self.respond(Message { opcode, param, ..request });
    }

    /// No Probe goes out while a Grant is unacknowledged.
    fn offer_probe(&mut self, model: &mut Model) {
        if self.probe != Probe::Idle || self.unacknowledged_grants > 0 {
            return;
        }
        let Some(address) = self.recalls.pop() else { return };
        if let Some(&source) = self.writable.get(&address) {
            let size = self.pins.line_bytes.ilog2().into();
            self.pins.b.offer(model, Some(Message { opcode: PROBE, param: TO_N, size, source, address }));
            model.set(self.pins.b_address, address);
            model.set(self.pins.b_mask, u64::MAX);
            self.probe = Probe::Offered;
        }
    }

    fn respond(&mut self, message: Message) {
        let delay = self.timing.latency + self.timing.random.random_range(0..=self.timing.jitter);
        self.responses.push_back((self.cycle + delay, message));
    }

    fn line(&self, message: Message) -> u64 {
        message.address & !(self.pins.line_bytes - 1)
    }

    fn beats(&self, message: Message, has_data: bool) -> u64 {
        if has_data { (1_u64 << (message.size & 15)).div_ceil(self.pins.beat_bytes) } else { 1 }
    }

    fn beat_address(&self, message: Message, beat: u64) -> u64 {
        (message.address & !(self.pins.beat_bytes - 1)) + beat * self.pins.beat_bytes
    }
}

/// Counts a beat, and returns whether it was the message's last.
fn advance(beat: &mut u64, beats: u64) -> bool {
    *beat = (*beat + 1) % beats;
    *beat == 0
}
