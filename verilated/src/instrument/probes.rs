//! The expressions with which the generated top module samples a design, by hierarchical name.

use std::collections::BTreeMap;

use super::control::{Bits, Index};
use super::netlist::{Condition, Netlist};
use super::rewrite::{Sampling, probe_name};
use crate::coverage::ModuleLayout;

/// A word is no longer sampled once a test has covered all of it. Small words fill more often and
/// cost more tests; on Rocket, 16 is faster than 8 or 64.
const WORD_SELECTS: usize = 16;

/// Expressions for the top module to sample on every clock, in the order of the modules' layouts.
#[derive(Debug, Default)]
pub struct Probes {
    pub indices: Vec<String>,
    pub words: Vec<Word>,
}

/// Selects that are sampled together, least significant first.
#[derive(Debug)]
pub struct Word {
    /// Set when the select is 1.
    pub high: Vec<String>,
    /// Set when it is 0, where that is not just the inverse.
    pub low: Option<Vec<String>>,
}

/// What the analysis found in one module definition.
pub struct Definition<'a> {
    pub netlist: Netlist<'a>,
    pub index: Option<Index>,
}

impl Probes {
    /// Adds the instances of one module. Each path is empty or ends in a dot.
    pub(super) fn add_module<'a>(
        &mut self,
        name: &str,
        instances: impl Iterator<Item = (&'a str, &'a Definition<'a>)>,
        sites: &BTreeMap<usize, Sampling>,
    ) -> ModuleLayout {
        let mut layout = ModuleLayout { name: name.to_owned(), ..ModuleLayout::default() };
        let (mut high, mut high_in_place, mut low_in_place) = (Vec::new(), Vec::new(), Vec::new());
        for (path, Definition { netlist, index }) in instances {
            let probe = |condition: &Condition| format!("dut.{path}{}{}", condition.scope, probe_name(condition.site));
            let is_in_place = |condition: &Condition| sites[&condition.site] == Sampling::InPlace;
            let is_true = |condition: &Condition| probe(condition) + if is_in_place(condition) { "[1]" } else { "" };
            for condition in &netlist.conditions {
                if is_in_place(condition) {
                    high_in_place.push(is_true(condition));
                    low_in_place.push(probe(condition) + "[0]");
                } else {
                    high.push(is_true(condition));
                }
            }
            if let Some(index) = index {
                self.indices.push(index_expression(index, path, |number| is_true(&netlist.conditions[number])));
                layout.bitmaps.push(index.width);
            }
        }
        let beside = high.chunks(WORD_SELECTS).map(|high| Word { high: high.to_vec(), low: None });
        let in_place = high_in_place.chunks(WORD_SELECTS).zip(low_in_place.chunks(WORD_SELECTS));
        for word in beside.chain(in_place.map(|(high, low)| Word { high: high.to_vec(), low: Some(low.to_vec()) })) {
            layout.words.push(word.high.len() as u32);
            self.words.push(word);
        }
        layout
    }
}

fn index_expression(index: &Index, path: &str, condition: impl Fn(usize) -> String) -> String {
    // Fields at one offset share one shift.
    let mut terms: BTreeMap<u32, Vec<String>> = BTreeMap::new();
    for field in &index.fields {
        let terms = terms.entry(field.offset).or_default();
        match &field.bits {
            Bits::Registers(names) => terms.extend(names.iter().map(|name| format!("{{dut.{path}{name}}}"))),
            Bits::Condition(number) => terms.push(condition(*number)),
        }
    }
    let shifted = terms.iter().map(|(offset, terms)| format!("(32'({}) << {offset})", terms.join("\n        ^ ")));
    shifted.collect::<Vec<_>>().join("\n      ^ ")
}
