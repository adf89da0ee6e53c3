//! Finds the inputs on which the conditions of a module depend, where they depend on nothing else.

use std::collections::{HashMap, HashSet};

use super::netlist::marker;
use crate::tree::{Node, Tree};

/// The name of each such input, or of its elements, and their bits in all. `None` if anything else
/// may change a condition: a register, an instance, or a name from outside.
pub fn deciding_inputs<'a>(module: &'a Node<'a>, tree: &Tree<'a>) -> Option<(Vec<String>, u32)> {
    let (mut is_closed, mut pending) = (true, Vec::new());
    let (mut registers, mut sources) = (HashSet::new(), HashMap::<&str, Vec<&str>>::new());
    module.walk(&mut |node| is_closed &= !matches!(node.kind, "CELL" | "VARXREF"));
    is_closed.then_some(module)?.walk(&mut |node| match node.kind {
        "ALWAYS" if node.is_clocked() => registers.extend(variables(node, "WR")),
        "ALWAYS" => {
            // Whatever a process writes may depend on whatever it reads.
            let read = variables(node, "RD");
            variables(node, "WR").into_iter().for_each(|written| sources.entry(written).or_default().extend(&read));
        }
        _ if node.kind == "FUNC" || marker(node).is_some() => pending.extend(variables(node, "RD")),
        _ => {}
    });
    let mut deciding = HashSet::new();
    while let Some(variable) = pending.pop() {
        if deciding.insert(variable) {
            pending.extend(sources.get(variable).into_iter().flatten());
        }
    }
    let (mut names, mut bits) = (Vec::new(), 0);
    for input in module
        .list("stmtsp")
        .iter()
        .filter(|node| node.get("direction") == "INPUT" && deciding.contains(node.get("addr")))
    {
        let (name, shape) = (input.get("name"), tree.shape(input)?);
        // Taking the bits of a packed array one by one would cost more than it saves.
        names.extend(if tree.is_packed(input) { vec![name.to_owned()] } else { shape.elements(name) });
        bits += shape.total_bits();
    }
    (bits > 0 && deciding.is_disjoint(&registers)).then_some((names, bits))
}

/// The variables that `node` reads or writes. `RW` does both.
fn variables<'a>(node: &'a Node<'a>, access: &str) -> Vec<&'a str> {
    let mut found = Vec::new();
    node.walk(&mut |node| found.extend([access, "RW"].contains(&node.get("access")).then(|| node.get("varp"))));
    found
}
