//! Names the cause of a mismatch from its reduced program. Two mismatches with one id are one finding.

use harness::{Circumstance, Event, Failure, Kind, Mismatch};
use isa::{Privilege, Unit};
use toolchain::Key;

use crate::Symptom;
use crate::experiments::Outcome;
use crate::reduce::is_return;
use crate::symptom::{WRONG_READ, event_name, family, has_circumstance, is_diffuse, name, title_name, wrong_bit};

/// An id names a folder.
const MAX_ID_BYTES: usize = 100;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cause {
    pub id: String,
    pub title: String,
}

impl Cause {
    /// The id is made of `key`.
    fn new(key: &str, title: String) -> Self {
        let text = key.replace("'s", "").to_ascii_lowercase();
        let words = text.split(|letter: char| !letter.is_ascii_alphanumeric());
        let mut id = words.filter(|word| !["", "a", "an", "the"].contains(word)).collect::<Vec<_>>().join("-");
        if id.len() > MAX_ID_BYTES {
            id = format!("{}-{}", id[..MAX_ID_BYTES - 7].trim_end_matches('-'), short_hash(&id));
        }
        Self { id, title }
    }

    /// For an instruction that goes wrong by itself.
    pub fn of_lone(outcome: &Outcome) -> Self {
        let Outcome { event, subject, fault, conditions, remark, .. } = outcome;
        let words = [fault].into_iter().chain(conditions).cloned().chain(mode(event)).collect::<Vec<_>>().join(" ");
        let remark = remark.as_ref().map_or(String::new(), |remark| format!(" {remark}"));
        Self::new(&format!("{subject} {words}"), format!("{}: {words}{remark}", name(event.step.instruction)))
    }

    pub fn of_any_instruction(symptom: &Symptom, mismatch: &Mismatch) -> Self {
        let bit = wrong_bit(mismatch).map_or(String::new(), |bit| format!(" in bit {bit}"));
        let title = format!("any instruction: {}{bit}", symptom.fault);
        Self::new(&title, title.clone())
    }

    /// For the steps that a fault needs. Many sequences reach one bug, so only the kind of the rarest other step counts.
    pub fn of_sequence(symptom: &Symptom, mismatch: &Mismatch, events: &[Event]) -> Self {
        let Symptom { subject, fault, .. } = symptom;
        if let Kind::Assertion(failure) = &mismatch.kind {
            return Self::new(&format!("{fault} {}", short_hash(&source_line(failure))), fault.clone());
        }
        if let Kind::Interrupt { actual: None, .. } = mismatch.kind {
            return Self::new(fault, fault.clone());
        }
        // These have their condition in the fault. Other steps only set it up.
        let is_named = has_circumstance(mismatch)
            && (mismatch.circumstance != Some(Circumstance::Translated) || symptom.kind == "tval");
        // An SC's outcome depends on timing, which any other step changes.
        let is_timed = mismatch.at.instruction.is_store_conditional() && symptom.kind == "result";
        if is_named || is_timed || event_name(mismatch) == Some("interrupt") {
            return Self::new(&format!("{subject} {fault}"), format!("{}: {fault}", title_name(mismatch)));
        }
        if is_diffuse(&mismatch.kind) {
            // Where only the end state shows, every fault needs a store.
            let suspect = events.iter().min_by_key(|event| (event.step.store.is_some(), kind_of(event)));
            return suspect.map(|event| event.step.instruction).map_or_else(
                || Self::new(fault, fault.clone()),
                |suspect| Self::new(&format!("{} {fault}", family(suspect)), format!("{}: {fault}", name(suspect))),
            );
        }

        let victim = events.iter().rposition(|event| event.step.instruction == mismatch.at.instruction);
        let others = events.iter().enumerate().filter(|(index, _)| Some(*index) != victim);
        let [key, words] = match others.min_by_key(|(_, event)| kind_of(event)) {
            Some((index, other)) => {
                let order = if victim.is_some_and(|victim| index > victim) { "before" } else { "after" };
                let has_come_back = events.iter().any(|event| event.step.privilege < mismatch.at.privilege);
                let (_, kind) = if has_come_back { RETURN } else { kind_of(other) };
                let step = match other.step.csr_write {
                    Some(write) => format!("a write of {}", write.csr),
                    None if other.step.is_interrupt() => "an interrupt".to_owned(),
                    None => other.step.instruction.mnemonic().to_owned(),
                };
                [kind.to_owned(), [step].into_iter().chain(mode(other)).collect::<Vec<_>>().join(" ")]
                    .map(|words| format!(" {order} {words}"))
            }
            None => {
                let bit = wrong_bit(mismatch).filter(|_| fault == WRONG_READ).map(|bit| format!("in bit {bit}"));
                let words: String = bit
                    .into_iter()
                    .chain(events.first().filter(|_| mismatch.circumstance.is_none()).and_then(mode))
                    .map(|words| format!(" {words}"))
                    .collect();
                [words.clone(), words]
            }
        };
        // An atomic sees what a store has left just as a load does.
        let is_reading = mismatch.at.instruction.is_atomic() && !mismatch.at.instruction.is_store_conditional();
        let subject = if is_reading && symptom.kind == "result" && key.ends_with(STORE.1) { "load" } else { subject };
        Self::new(&format!("{subject} {fault}{key}"), format!("{}: {fault}{words}", title_name(mismatch)))
    }
}

fn mode(event: &Event) -> Option<String> {
    (event.step.privilege != Privilege::Machine).then(|| format!("in {}-mode", event.step.privilege.letter()))
}

const RETURN: (u8, &str) = (0, "a change of mode");
const STORE: (u8, &str) = (5, "a store");

/// The words for a step, after a rank that puts rare kinds first.
fn kind_of(event: &Event) -> (u8, &'static str) {
    match event.step.instruction.unit() {
        _ if is_return(event) => RETURN,
        _ if event.step.trap.is_some() => (1, "a trap"),
        _ if event.step.csr_write.is_some() => (2, "a CSR write"),
        Some(Unit::Atomic) => (3, "an atomic"),
        Some(Unit::Fence | Unit::System) => (4, "a fence"),
        Some(Unit::Store | Unit::FloatStore) => STORE,
        Some(Unit::Divide | Unit::Multiply) => (6, "a multiplication or division"),
        _ if event.step.instruction.is_float_operation() => (7, "a floating-point instruction"),
        Some(Unit::Load) => (8, "a load"),
        Some(Unit::Branch | Unit::Jump) => (9, "a branch"),
        _ => (10, "another instruction"),
    }
}

/// Tells apart assertions that have one message, without the line number that any edit would change.
fn source_line(Failure { file, line, .. }: &Failure) -> String {
    let text = std::fs::read(file).unwrap_or_default();
    let line = text.split(|&byte| byte == b'\n').nth((*line as usize).saturating_sub(1)).unwrap_or_default();
    String::from_utf8_lossy(line).split("//").next().unwrap_or_default().split_whitespace().collect()
}

fn short_hash(text: &str) -> String {
    Key::default().with(text).hex()[..6].to_owned()
}
