//! The memory side of one TileLink link (TileLink specification 1.8), with at most one caching master.

use std::collections::{BTreeMap, VecDeque};

use rand::RngExt;
use rand::seq::IteratorRandom;
use verilated::Model;

use super::beat::EMPTY;
use super::tilelink_pins::{Message, TileLinkPins};
use super::{Backing, Bus, Timing};

// Channel A's opcodes.
const PUT_PARTIAL: u64 = 1;
const GET: u64 = 4;
const INTENT: u64 = 5;
const ACQUIRE_BLOCK: u64 = 6;
const ACQUIRE_PERM: u64 = 7;
// Channel B's.
const PROBE: u64 = 6;
// Channel C's. The next after each is the same with data.
const PROBE_ACK: u64 = 4;
// Channel D's.
const ACCESS_ACK: u64 = 0;
const ACCESS_ACK_DATA: u64 = 1;
const HINT_ACK: u64 = 2;
const GRANT: u64 = 4;
const GRANT_DATA: u64 = 5;
const RELEASE_ACK: u64 = 6;
// Permissions: what an Acquire asks, what a Grant or Probe leaves, and what a Release or ProbeAck reports.
const N_TO_B: u64 = 0;
const TO_T: u64 = 0;
const TO_B: u64 = 1;
const TO_N: u64 = 2;
const T_TO_B: u64 = 0;
const T_TO_T: u64 = 3;
const B_TO_B: u64 = 4;

/// The mean number of cycles between the probes that an unruly bus sends, as another hart's accesses would.
const PROBE_PERIOD: u32 = 128;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Probe {
    Idle,
    Offered,
    Unanswered,
}

/// A line that the master holds.
#[derive(Clone, Copy)]
struct Line {
    source: u64,
    is_writable: bool,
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
    unacknowledged_grants: u64,
    grants: u64,
    lines: BTreeMap<u64, Line>,
    /// Lines to probe, each with the permission to leave.
    recalls: Vec<(u64, u64)>,
}

impl TileLink {
    pub fn new(pins: &TileLinkPins, timing: Timing) -> Self {
        Self {
            pins: pins.clone(),
            timing,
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
            grants: 0,
            lines: BTreeMap::new(),
            recalls: Vec::new(),
        }
    }

    fn receive_a(&mut self, model: &Model, backing: &mut Backing) {
        let mut message = self.pins.a.message(model);
        if message.opcode <= PUT_PARTIAL {
            let data = &self.pins.a.data.get(model)[..self.pins.d_data.bytes as usize];
            message.is_denied =
                !backing.write(self.beat_address(message, self.a_beat), data, model.get(self.pins.a_mask));
        }
        let beats = self.beats(message, message.opcode < GET);
        if advance(&mut self.a_beat, beats) {
            self.requests.push_back(message);
        }
    }

    fn receive_c(&mut self, message: Message, data: &[u8], backing: &mut Backing) {
        let has_data = message.opcode & 1 == 1;
        if has_data {
            backing.write(self.beat_address(message, self.c_beat), &data[..self.pins.d_data.bytes as usize], u64::MAX);
        }
        let beats = self.beats(message, has_data);
        if !advance(&mut self.c_beat, beats) {
            return;
        }
        let address = self.line(message.address);
        match (message.param, self.lines.get_mut(&address)) {
            (T_TO_T, _) => {}
            (T_TO_B | B_TO_B, Some(line)) => line.is_writable = false,
            _ => _ = self.lines.remove(&address),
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
        let address = self.line(request.address);
        let (opcode, param) = match request.opcode {
            // Each unacknowledged Grant needs a sink of its own.
            ACQUIRE_BLOCK | ACQUIRE_PERM if self.unacknowledged_grants == self.pins.sinks => return,
            ACQUIRE_BLOCK | ACQUIRE_PERM => {
                // A master that asks to read may be given the right to write too.
                let is_writable = request.param != N_TO_B || self.timing.random.random();
                self.lines.insert(address, Line { source: request.source, is_writable });
                self.unacknowledged_grants += 1;
                (
                    if request.opcode == ACQUIRE_BLOCK { GRANT_DATA } else { GRANT },
                    if is_writable { TO_T } else { TO_B },
                )
            }
            // The instruction cache reads uncached, and must see what the data cache has written.
            GET if self.recall(Some(address)) > 0 => return,
            ..=PUT_PARTIAL => (ACCESS_ACK, 0),
            INTENT => (HINT_ACK, 0),
            // Atomics go only to devices, and the comparison ends the test there.
            _ => (ACCESS_ACK_DATA, 0),
        };
        self.requests.pop_front();
        self.respond(Message { opcode, param, ..request });
    }

    /// No Probe goes out while a Grant is unacknowledged.
    fn offer_probe(&mut self, model: &mut Model) {
        let Some(coherence) = self.pins.coherence.as_ref().filter(|_| self.probe == Probe::Idle) else { return };
        let random = &mut self.timing.random;
        if self.timing.is_unruly && self.recalls.is_empty() && random.random_ratio(1, PROBE_PERIOD) {
            let victim = self.lines.keys().choose(random);
            self.recalls.extend(victim.map(|&address| (address, random.random_range(TO_T..=TO_N))));
        }
        if let Some((address, param)) = self.recalls.pop_if(|_| self.unacknowledged_grants == 0)
            && let Some(&Line { source, .. }) = self.lines.get(&address)
        {
            let size = self.pins.line_bytes.ilog2().into();
            coherence.b.offer(model, Some(Message { opcode: PROBE, param, size, source, address, is_denied: false }));
            model.set(coherence.b_address, address);
            coherence.b_mask.into_iter().for_each(|mask| model.set(mask, u64::MAX));
            self.probe = Probe::Offered;
        }
    }

    fn offer_response(&mut self, model: &mut Model, backing: &mut Backing, is_open: bool) {
        let due =
            self.responses.front().filter(|(cycle, _)| *cycle <= self.cycle && is_open).map(|(_, message)| *message);
        self.pins.d.offer(model, due);
        let Some(mut message) = due else { return };
        let has_data = matches!(message.opcode, ACCESS_ACK_DATA | GRANT_DATA);
        if has_data {
            let mut data = EMPTY;
            message.is_denied =
                !backing.read(self.beat_address(message, self.d_beat), &mut data[..self.pins.d_data.bytes as usize]);
            self.pins.d_data.set(model, &data);
        }
        let [denied, corrupt, sink] = self.pins.d_extras;
        for (pin, value) in
            [(denied, message.is_denied.into()), (corrupt, (message.is_denied && has_data).into()), (sink, self.grants)]
        {
            pin.into_iter().for_each(|pin| model.set(pin, value));
        }
        self.d_valid = true;
    }

    fn respond(&mut self, message: Message) {
        self.responses.push_back((self.cycle + self.timing.delay(), message));
    }

    fn line(&self, address: u64) -> u64 {
        address & !(self.pins.line_bytes - 1)
    }

    fn beats(&self, message: Message, has_data: bool) -> u64 {
        if has_data { (1_u64 << (message.size & 15)).div_ceil(self.pins.d_data.bytes) } else { 1 }
    }

    fn beat_address(&self, message: Message, beat: u64) -> u64 {
        self.pins.d_data.align(message.address) + beat * self.pins.d_data.bytes
    }
}

impl Bus for TileLink {
    fn step(&mut self, model: &mut Model, backing: &mut Backing) {
        self.cycle += 1;
        let [a_ready, c_ready, d_open] = self.timing.open_channels();
        if std::mem::replace(&mut self.a_ready, a_ready) && model.is_set(self.pins.a.valid) {
            self.receive_a(model, backing);
        }
        model.set(self.pins.a.ready, a_ready.into());
        if let Some(coherence) = &self.pins.coherence {
            if self.probe == Probe::Offered && model.is_set(coherence.b.ready) {
                self.probe = Probe::Unanswered;
                coherence.b.offer(model, None);
            }
            if model.is_set(coherence.e_valid) {
                self.unacknowledged_grants = self.unacknowledged_grants.saturating_sub(1);
            }
            coherence.e_ready.into_iter().for_each(|ready| model.set(ready, 1));
            if self.c_ready && model.is_set(coherence.c.valid) {
                self.receive_c(coherence.c.message(model), &coherence.c.data.get(model), backing);
            }
        }
        if self.d_valid && model.is_set(self.pins.d.ready) {
            self.d_valid = false;
            let sent = self.responses[0].1;
            let beats = self.beats(sent, matches!(sent.opcode, ACCESS_ACK_DATA | GRANT_DATA));
            if advance(&mut self.d_beat, beats) {
                self.responses.pop_front();
                self.grants += u64::from(matches!(sent.opcode, GRANT | GRANT_DATA));
            }
        }
        self.serve();
        self.offer_probe(model);
        if !self.d_valid {
            self.offer_response(model, backing, d_open);
        }
        if let Some(coherence) = &self.pins.coherence {
            // Older monitors take a ProbeAck that waits beside a ReleaseAck for the Release itself, and fail.
            self.c_ready = c_ready || (self.d_valid && self.responses[0].1.opcode == RELEASE_ACK);
            model.set(coherence.c.ready, self.c_ready.into());
        }
    }

    fn recall(&mut self, address: Option<u64>) -> usize {
        let wanted = address.map_or(0..=u64::MAX, |address| self.line(address)..=address);
        let dirty = self.lines.range(wanted).filter(|(_, line)| line.is_writable);
        self.recalls.extend(dirty.map(|(&address, _)| (address, TO_N)));
        self.recalls.len()
    }

    fn has_recalled(&self) -> bool {
        self.recalls.is_empty() && self.probe == Probe::Idle && self.c_beat == 0
    }
}

/// Counts a beat, and returns whether it was the message's last.
fn advance(beat: &mut u64, beats: u64) -> bool {
    *beat = (*beat + 1) % beats;
    *beat == 0
}
