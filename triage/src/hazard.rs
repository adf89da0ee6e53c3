//! Puts plain instructions in the place of a program's own, where that keeps the fault.
//!
//! A fault in forwarding hits every instruction that reads a fresh result, and shows as a wrong
//! result, branch or store. With `add` in their place, these are one finding. So are the many faces
//! of a fault in the register file.

use std::collections::HashSet;
use std::mem::discriminant;

use corpus::Layout;
use harness::{Circumstance, Event, Kind, Mismatch};
use isa::{Instruction, Operand, PAGE_BYTES, Privilege, Reg, Register, op};

use crate::Symptom;
use crate::reduce::{Excerpts, Trials};
use crate::symptom::{family, is_diffuse};
use crate::variants::with;

/// Of a longer sequence, the earlier steps are left as they are.
const MAX_STEPS: usize = 8;

/// `events` show `mismatch`. Returns the plainest form of them and its mismatch, whose symptom `trials` then has.
pub fn plainest(
    excerpts: &Excerpts,
    mut events: Vec<Event>,
    mut mismatch: Mismatch,
    trials: &mut Trials,
) -> (Vec<Event>, Mismatch) {
    let victim = events.iter().rposition(|event| event.step.instruction == mismatch.at.instruction);
    let Some(mut victim) = victim.filter(|_| !is_diffuse(&mismatch.kind)) else { return (events, mismatch) };
    // The other steps may only have made the excerpt write an operand anew, just before it is read.
    let pairs =
        events[victim].sources.iter().filter(|(register, _)| events.len() > 1 && matches!(register.index(), 1..32));
    let pairs: Vec<_> =
        pairs.map(|&source| vec![as_move(&events[victim], Some(source), &events), events[victim].clone()]).collect();
    for pair in pairs {
        if let Some(found) = trials.shows(&excerpts.program(&pair)).filter(|found| has_same_values(found, &mismatch)) {
            (events, mismatch, victim) = (pair, found, 1);
        }
    }
    if let Some(csr) = mismatch.at.instruction.csr() {
        let mut candidate = events.clone();
        candidate[victim] = with(&events[victim], op::CSRRS.with([10, csr.into(), 0]), [0].into_iter());
        if let Some(found) = trials.shows(&excerpts.program(&candidate)) {
            (events, mismatch) = (candidate, found);
        }
    }
    if let Some(reader) = as_addition(&events[victim]).filter(|_| events.len() > 1) {
        let mut candidate = events.clone();
        candidate[victim] = reader.clone();
        let is_at_reader = |found: &Mismatch| {
            found.at.instruction == reader.step.instruction && matches!(found.kind, Kind::Result { .. })
        };
        let fails = |events: &[Event], trials: &mut Trials| {
            trials.mismatches(&excerpts.program(events)).into_iter().find(is_at_reader)
        };
        // An `add` that is wrong by itself is another bug.
        if let Some(found) = fails(&candidate, trials).filter(|_| fails(&candidate[victim..=victim], trials).is_none())
        {
            trials.symptom = Symptom::all(&found, trials.profile).swap_remove(0);
            (events, mismatch) = (candidate, found);
        }
    }
    for index in (events.len().saturating_sub(MAX_STEPS)..events.len()).filter(|&index| index != victim) {
        let mut candidate = events.clone();
        candidate[index] = as_move(&events[index], events[index].result, &events);
        if let Some(found) = trials.shows(&excerpts.program(&candidate)) {
            (events, mismatch) = (candidate, found);
        }
    }
    (events, mismatch)
}

/// An `addi` that goes wrong just as `victim` did in `mismatch`, if other plain instructions do too.
/// `trials` then has its symptom.
pub fn any_instruction(excerpts: &Excerpts, victim: &Event, mismatch: &Mismatch, trials: &mut Trials) -> Option<Event> {
    let error = |mismatch: &Mismatch| match mismatch.kind {
        Kind::Result { register: Register::X(_), expected, actual } | Kind::NextPc { expected, actual } => {
            Some((discriminant(&mismatch.kind), expected ^ actual))
        }
        Kind::Destination { .. } => Some((discriminant(&mismatch.kind), 0)),
        _ => None,
    };
    let wanted = error(mismatch)?;
    let mut addi = as_move(victim, victim.result, std::slice::from_ref(victim));
    addi.step.privilege = Privilege::Machine;
    let ori = Instruction(addi.step.instruction.0 | op::ORI.bits);
    let ori = with(&addi, ori, addi.sources.iter().map(|&(_, value)| value));
    let mut alike = trials.mismatches(&excerpts.program(&[addi.clone(), ori]));
    alike.retain(|found| error(found) == Some(wanted));
    let families: HashSet<_> = alike.iter().map(|found| family(found.at.instruction)).collect();
    let plainest =
        alike.iter().min_by_key(|found| !found.at.instruction.is(&op::ADDI)).filter(|_| families.len() > 1)?;
    let symptom = std::mem::replace(&mut trials.symptom, Symptom::all(plainest, trials.profile).swap_remove(0));
    if trials.shows(&excerpts.program(std::slice::from_ref(&addi))).is_some() {
        return Some(addi);
    }
    trials.symptom = symptom;
    None
}

/// For a fetch across two pages: a fetch within the first that goes wrong too, if one does. `trials` then has its symptom.
pub fn within_a_page(
    excerpts: &Excerpts,
    victim: &Event,
    mismatch: &Mismatch,
    trials: &mut Trials,
) -> Option<(Event, Mismatch)> {
    matches!(mismatch.circumstance, Some(Circumstance::Straddling(_))).then_some(())?;
    let mut fetch = victim.clone();
    fetch.step.pc =
        victim.step.pc / PAGE_BYTES * PAGE_BYTES + (Layout::new(trials.profile).landing_line().end - 4) % PAGE_BYTES;
    let found = trials
        .mismatches(&excerpts.program(std::slice::from_ref(&fetch)))
        .into_iter()
        .find(|found| found.at.pc == fetch.step.pc)?;
    trials.symptom = Symptom::all(&found, trials.profile).swap_remove(0);
    Some((fetch, found))
}

/// Addresses of code differ from one excerpt to another.
fn has_same_values(a: &Mismatch, b: &Mismatch) -> bool {
    a.kind == b.kind || matches!(a.kind, Kind::NextPc { .. })
}

fn plain(event: &Event, instruction: Instruction, values: [u64; 2], result: u64) -> Event {
    let mut plain = with(event, instruction, values.into_iter());
    (plain.step.trap, plain.step.load, plain.step.store, plain.step.csr_write) = (None, None, None, None);
    Event {
        result: instruction.destination().map(|register| (register, result)),
        next_privilege: event.step.privilege,
        ..plain
    }
}

/// An `add` that reads the same integer registers through the same ports.
fn as_addition(event: &Event) -> Option<Event> {
    let (mut add, mut values) = (op::ADD.with([10, 0, 0]), [0; 2]);
    for ((operand, _), &(register, value)) in event.step.instruction.sources().zip(&event.sources) {
        let Register::X(reg) = register else { continue };
        let is_second = operand == Operand::Rs2;
        add = add.with(if is_second { Operand::Rs2 } else { Operand::Rs1 }, reg);
        values[usize::from(is_second)] = value;
    }
    (add != op::ADD.with([10, 0, 0])).then(|| plain(event, add, values, values[0].wrapping_add(values[1])))
}

/// An `addi` that gives an integer `result`, from a register that the sequence does not use.
fn as_move(event: &Event, result: Option<(Register, u64)>, events: &[Event]) -> Event {
    let is_used = |reg: Reg| {
        events
            .iter()
            .flat_map(|event| event.sources.iter().chain(&event.result))
            .any(|(used, _)| *used == Register::X(reg))
    };
    let spare = (1..16).map(Reg::from).find(|&reg| !is_used(reg)).unwrap_or(Reg::RA);
    match result {
        Some((Register::X(rd), value)) => plain(event, op::ADDI.with([rd.into(), spare.into(), 0]), [value, 0], value),
        _ => plain(event, op::ADDI.with([0, 0, 0]), [0; 2], 0),
    }
}
