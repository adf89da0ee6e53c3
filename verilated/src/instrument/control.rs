//! Chooses a module's control registers and folds them into a bitmap index, by the steps that
//! docs/coverage.md numbers.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::netlist::{Netlist, Role};

/// The widest index; also the width from which a register is large.
const INDEX_BITS: u32 = 20;

/// A register that only latches ports is data if it is wider than this.
const WIDEST_LATCHED_CONTROL: u32 = 3;

#[derive(Debug)]
pub enum Bits {
    /// Registers of one width, by path, that are XORed together.
    Registers(Vec<String>),
    /// The netlist's condition of this number.
    Condition(usize),
}

#[derive(Debug)]
pub struct Field {
    pub bits: Bits,
    pub width: u32,
    pub offset: u32,
}

/// The index is the XOR of its fields, each shifted by its offset.
#[derive(Debug)]
pub struct Index {
    pub width: u32,
    pub fields: Vec<Field>,
}

pub fn index(netlist: &Netlist) -> Option<Index> {
    let width_of = |register: usize| netlist.signals[register].shape.as_ref().map_or(0, |shape| shape.width);

    // Steps 1 and 2.
    let mut feeders: Vec<_> =
        netlist.conditions.iter().map(|condition| registers_behind(netlist, &condition.reads)).collect();
    let mut control: BTreeSet<usize> = feeders.iter().flatten().copied().collect();
    control.retain(|&register| match width_of(register) {
        0 => false,
        1..=WIDEST_LATCHED_CONTROL => true,
        _ => !only_latches_ports(netlist, register),
    });
    feeders.iter_mut().for_each(|registers| registers.retain(|register| control.contains(register)));

    // Step 3.
    let vectors = chisel_vectors(netlist);
    let mut kept: BTreeMap<(String, u32), Vec<String>> = BTreeMap::new();
    for &register in control.iter().filter(|&&register| width_of(register) < INDEX_BITS) {
        let signal = &netlist.signals[register];
        let Some(shape) = &signal.shape else { continue };
        let vector = Some((without_indices(&signal.path) + &signal.field, shape.width))
            .filter(|vector| vectors.contains(vector));
        let fan_out = feeders.iter().filter(|registers| registers.contains(&register)).count();
        if vector.is_some() || !shape.dimensions.is_empty() || fan_out >= shape.width as usize {
            let name = vector.unwrap_or_else(|| (signal.path.clone() + &signal.field, shape.width));
            kept.entry(name).or_default().extend(signal.names());
        }
    }
    let field = |bits, width| Field { bits, width, offset: 0 };
    let mut fields: Vec<_> = kept.into_iter().map(|((_, width), paths)| field(Bits::Registers(paths), width)).collect();

    // Step 4.
    for (number, registers) in feeders.iter().enumerate() {
        if !registers.is_empty() && registers.iter().all(|&register| width_of(register) >= INDEX_BITS) {
            fields.push(field(Bits::Condition(number), 1));
        }
    }

    // Step 5. Running on round the index, in place of random offsets, spreads the fields evenly.
    let total: u32 = fields.iter().map(|field| field.width).sum();
    let mut next = 0;
    for field in &mut fields {
        field.offset = next.min(INDEX_BITS - field.width);
        next = (next + field.width) % INDEX_BITS;
    }
    (total > 0).then(|| Index { width: total.min(INDEX_BITS), fields })
}

fn registers_behind(netlist: &Netlist, signals: &[usize]) -> BTreeSet<usize> {
    let (mut registers, mut visited) = (BTreeSet::new(), HashSet::new());
    let mut pending = signals.to_vec();
    while let Some(signal) = pending.pop() {
        match netlist.signals[signal].role {
            Role::Register => _ = registers.insert(signal),
            Role::Wire if visited.insert(signal) => pending.extend(&netlist.signals[signal].sources),
            _ => {}
        }
    }
    registers
}

fn only_latches_ports(netlist: &Netlist, register: usize) -> bool {
    let (mut pending, mut visited, mut found_port) = (vec![register], HashSet::new(), false);
    while let Some(number) = pending.pop() {
        let signal = &netlist.signals[number];
        if signal.computed || signal.role == Role::Memory {
            return false;
        }
        found_port |= signal.role == Role::Port;
        if visited.insert(number) {
            pending.extend(&signal.sources);
        }
    }
    found_port
}

/// Chisel writes a vector as `name_0`, `name_1` and so on. It also numbers unrelated registers of
/// one name, but from 1, so only a vector has an element 0.
fn chisel_vectors(netlist: &Netlist) -> HashSet<(String, u32)> {
    let mut members: BTreeMap<(String, u32), Vec<&str>> = BTreeMap::new();
    for signal in netlist.signals.iter().filter(|signal| signal.role == Role::Register) {
        if let Some(shape) = &signal.shape {
            members.entry((without_indices(&signal.path) + &signal.field, shape.width)).or_default().push(&signal.path);
        }
    }
    members.retain(|_, paths| paths.len() > 1 && paths.iter().any(|path| path.split('_').any(|part| part == "0")));
    members.into_keys().collect()
}

fn without_indices(path: &str) -> String {
    let parts: Vec<_> = path.split('_').map(|part| if part.parse::<u32>().is_ok() { "#" } else { part }).collect();
    parts.join("_")
}
