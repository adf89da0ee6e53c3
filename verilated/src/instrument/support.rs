//! Finds the inputs on which the conditions of a purely combinational module depend.

use std::collections::{HashMap, HashSet};

use super::netlist::marker;
use crate::tree::{Node, Tree};

/// The name of each such input, or of its elements, and their bits in all. `None` if anything else
/// may change a condition: a clock, an instance, or a name from outside.
pub fn deciding_inputs<'a>(module: &'a Node<'a>, tree: &Tree<'a>) -> Option<(Vec<String>, u32)> {
    let (mut is_pure, mut pending, mut sources) = (true, Vec::new(), HashMap::<&str, Vec<&str>>::new());
    module.walk(&mut |node| {
        is_pure &= !matches!(node.kind, "CELL" | "VARXREF") && !matches!(node.get("edgeType"), "POS" | "NEG" | "BOTH");
        if marker(node).is_some() && is_pure {
            pending.extend(variables(node, "RD"));
        } else if node.kind == "ALWAYS" && is_pure {
            // Whatever a process writes may depend on whatever it reads.
            let read = variables(node, "RD");
            variables(node, "WR").into_iter().for_each(|written| sources.entry(written).or_default().extend(&read));
        } else if node.kind == "FUNC" && is_pure {
            pending.extend(variables(node, "RD"));
        }
    });
    let mut deciding = HashSet::new();
    while let Some(variable) = pending.pop().filter(|_| is_pure) {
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
    (bits > 0).then_some((names, bits))
}

/// The variables that `node` reads or writes. `RW` does both.
fn variables<'a>(node: &'a Node<'a>, access: &str) -> Vec<&'a str> {
    let mut found = Vec::new();
    node.walk(&mut |node| found.extend([access, "RW"].contains(&node.get("access")).then(|| node.get("varp"))));
    found
}
