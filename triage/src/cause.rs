//! Names the cause of a mismatch from its reduced program. Two mismatches with one id are one finding.

use harness::{Event, Failure, Kind, Mismatch};
use isa::{Privilege, Unit};
use toolchain::Key;

use crate::Symptom;
use crate::experiments::Outcome;
use crate::reduce::is_return;
use crate::symptom::{family, is_diffuse, name, wrong_bit};

/// An id names a folder.
const MAX_ID_BYTES: usize = 100;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cause {
    pub id: String,
    pub title: String,
}

impl Cause {
    /// `subject` is for the id, and `name` for the title.
    fn new(subject: &str, name: &str, fault: &str, conditions: &[String], remark: Option<&str>) -> Self {
        let rest = [fault].into_iter().chain(conditions.iter().map(String::as_str)).collect::<Vec<_>>().join(" ");
        let text = format!("{subject} {rest}").replace("'s", "").to_ascii_lowercase();
        let words = text.split(|letter: char| !letter.is_ascii_alphanumeric());
        let mut id = words.filter(|word| !["", "a", "an", "the"].contains(word)).collect::<Vec<_>>().join("-");
        if id.len() > MAX_ID_BYTES {
            id = format!("{}-{}", id[..MAX_ID_BYTES - 7].trim_end_matches('-'), short_hash(&id));
        }
        let colon = if name.is_empty() { "" } else { ": " };
        Self {
            id,
            title: format!("{name}{colon}{rest}{}", remark.map_or(String::new(), |remark| format!(" {remark}"))),
        }
    }

    /// For an instruction that goes wrong by itself.
    pub fn of_lone(outcome: &Outcome) -> Self {
        let Outcome { event, subject, fault, conditions, remark, .. } = outcome;
        let conditions: Vec<_> = conditions.iter().cloned().chain(mode(event)).collect();
        Self::new(subject, &name(event.step.instruction), fault, &conditions, remark.as_deref())
    }

    /// For the steps that a fault needs. Many sequences reach one bug, so only the kind of the rarest other step counts.
    pub fn of_sequence(symptom: &Symptom, mismatch: &Mismatch, events: &[Event]) -> Self {
        if let Kind::Assertion(failure) = &mismatch.kind {
            let Self { id, title } = Self::new("", "", &symptom.fault, &[], None);
            return Self { id: format!("{id}-{}", short_hash(&source_line(failure))), title };
        }
        if is_diffuse(&mismatch.kind) {
            // Where only the end state shows, every fault needs a store.
            let is_witness = |event: &&Event| events.len() > 1 && event.step.store.is_some();
            let suspect = events
                .iter()
                .filter(|event| !is_witness(event))
                .chain(events)
                .min_by_key(|event| (is_witness(event), kind_of(event)));
            let instruction = suspect.map(|event| event.step.instruction);
            return Self::new(
                instruction.map_or("", family),
                &instruction.map_or(String::new(), name),
                &symptom.fault,
                &[],
                None,
            );
        }
        let victim = events.iter().rposition(|event| event.step.instruction == mismatch.at.instruction);
        let others = events.iter().enumerate().filter(|(index, _)| Some(*index) != victim);
        let context = others.map(|(index, event)| (kind_of(event), Some(index) > victim && victim.is_some())).min();
        let conditions = match context {
            Some(((_, kind), is_younger)) => vec![format!("{} {kind}", if is_younger { "before" } else { "after" })],
            None => {
                let bit = wrong_bit(mismatch)
                    .filter(|_| symptom.fault == "wrong value read")
                    .map(|bit| format!("in bit {bit}"));
                bit.into_iter().chain(events.first().and_then(mode)).collect()
            }
        };
        Self::new(&symptom.subject, &name(mismatch.at.instruction), &symptom.fault, &conditions, None)
    }
}

fn mode(event: &Event) -> Option<String> {
    (event.step.privilege != Privilege::Machine).then(|| format!("in {}-mode", event.step.privilege.letter()))
}

/// The words for a step, after a rank that puts rare kinds first.
fn kind_of(event: &Event) -> (u8, &'static str) {
    match event.step.instruction.unit() {
        _ if is_return(event) => (0, "a return from a trap"),
        _ if event.step.trap.is_some() => (1, "a trap"),
        _ if event.step.csr_write.is_some() => (2, "a CSR write"),
        Some(Unit::Atomic) => (3, "an atomic"),
        Some(Unit::Fence | Unit::System) => (4, "a fence"),
        Some(Unit::Store | Unit::FloatStore) => (5, "a store"),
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
