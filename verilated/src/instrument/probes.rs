//! The expressions with which the generated top module samples a design, by hierarchical name.

use std::collections::BTreeMap;

use super::control::{Bits, Index};
use super::netlist::{Condition, Netlist, Role};
use super::rewrite::{Sampling, probe_name};
use crate::{Instrumentation, Metric, ModuleLayout};

/// A word is no longer sampled once a test has covered all of it. Small words fill more often and
/// cost more tests; on Rocket, 16 is faster than 8 or 64.
const WORD_SELECTS: usize = 16;

/// Expressions for the top module to sample on every clock, in the order of the modules' layouts.
#[derive(Debug, Default)]
pub struct Probes {
    pub indices: Vec<String>,
    pub words: Vec<Word>,
}

/// Bits that are sampled together, least significant first.
#[derive(Debug)]
pub enum Word {
    Selects(Vec<String>),
    /// Selects that a process may not reach: set when one was 1, and when it was 0.
    Reached { high: Vec<String>, low: Vec<String> },
    /// Registers, or parts of them.
    Toggles { parts: Vec<String>, bits: u32 },
}

impl Word {
    pub fn bits(&self) -> u32 {
        match self {
            Self::Selects(high) | Self::Reached { high, .. } => high.len() as u32,
            Self::Toggles { bits, .. } => *bits,
        }
    }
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
        instrumentation: &Instrumentation,
    ) -> ModuleLayout {
        let mut layout = ModuleLayout { name: name.to_owned(), ..ModuleLayout::default() };
        let (mut high, mut high_in_place, mut low_in_place) = (Vec::new(), Vec::new(), Vec::new());
        let mut toggles = Vec::new();
        for (path, Definition { netlist, index }) in instances {
            let probe = |condition: &Condition| format!("dut.{path}{}{}", condition.scope, probe_name(condition.site));
            let is_in_place = |condition: &Condition| sites[&condition.site] == Sampling::InPlace;
            let is_true = |condition: &Condition| probe(condition) + if is_in_place(condition) { "[1]" } else { "" };
            for condition in netlist.conditions.iter().filter(|_| instrumentation.has(Metric::Mux)) {
                if is_in_place(condition) {
                    high_in_place.push(is_true(condition));
                    low_in_place.push(probe(condition) + "[0]");
                } else {
                    high.push(is_true(condition));
                }
            }
            if instrumentation.has(Metric::Toggle) {
                add_registers(&mut toggles, path, netlist);
            }
            if let Some(index) = index.as_ref().filter(|_| instrumentation.has(Metric::ControlRegister)) {
                self.indices.push(index_expression(index, path, |number| is_true(&netlist.conditions[number])));
                layout.bitmaps.push(index.width);
            }
        }
        let beside = high.chunks(WORD_SELECTS).map(|high| Word::Selects(high.to_vec()));
        let in_place = high_in_place.chunks(WORD_SELECTS).zip(low_in_place.chunks(WORD_SELECTS));
        for word in beside.chain(in_place.map(|(high, low)| Word::Reached { high: high.to_vec(), low: low.to_vec() })) {
            layout.words.push(word.bits());
            self.words.push(word);
        }
        layout.toggles = toggles.iter().map(Word::bits).collect();
        self.words.extend(toggles);
        layout
    }
}

/// Packs an instance's registers into `words`, cutting the wide ones into parts.
fn add_registers(words: &mut Vec<Word>, path: &str, netlist: &Netlist) {
    for register in netlist.signals.iter().filter(|signal| signal.role == Role::Register) {
        let Some(shape) = &register.shape else { continue };
        for name in register.names() {
            for lowest in (0..shape.width).step_by(64) {
                let width = (shape.width - lowest).min(64);
                let part = format!("{width}'({{dut.{path}{name}}} >> {lowest})");
                match words.last_mut() {
                    Some(Word::Toggles { parts, bits }) if *bits + width <= 64 => {
                        parts.push(part);
                        *bits += width;
                    }
                    _ => words.push(Word::Toggles { parts: vec![part], bits: width }),
                }
            }
        }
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
