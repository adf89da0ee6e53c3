//! The expressions with which the generated top module samples a design, by hierarchical name.

use std::collections::BTreeMap;
use std::ops::Range;

use super::control::{Bits, Index};
use super::netlist::{Condition, Netlist, Role, Signal};
use super::rewrite::{Sampling, Source, probe_name};
use crate::{Instrumentation, Metric, ModuleLayout};

/// A word is no longer sampled once a test has covered all of it. Small words fill more often and
/// cost more tests; on Rocket, 16 is faster than 8 or 64.
const WORD_SELECTS: usize = 16;

/// Comparing an instance's inputs pays if it has this many selects, and one for every four input bits.
const GUARDED_SELECTS: usize = 8;

/// Expressions for the top module to sample on every clock, in the order of the modules' layouts.
#[derive(Debug, Default)]
pub struct Probes {
    pub indices: Vec<String>,
    pub words: Vec<Word>,
    pub guards: Vec<Guard>,
}

/// The words of a combinational instance, which need sampling only when its inputs have changed.
#[derive(Debug)]
pub struct Guard {
    pub inputs: Vec<String>,
    pub words: Range<usize>,
}

/// Bits that are sampled together, least significant first.
#[derive(Debug)]
pub enum Word {
    Selects(Vec<String>),
    /// Selects that a process may not reach: set when one was 1, and when it was 0.
    Reached {
        high: Vec<String>,
        low: Vec<String>,
    },
    /// Registers, or parts of them.
    Toggles {
        parts: Vec<String>,
        bits: u32,
    },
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
    /// For a combinational module, the inputs that decide its selects, and their bits.
    pub deciding: Option<(Vec<String>, u32)>,
}

impl Probes {
    /// Adds the instances of one module. Each path is empty or ends in a dot.
    pub(super) fn add_module<'a>(
        &mut self,
        name: &str,
        instances: impl Iterator<Item = (&'a str, &'a Definition<'a>)>,
        sites: &BTreeMap<usize, Sampling>,
        source: &Source,
        instrumentation: &Instrumentation,
    ) -> ModuleLayout {
        let mut layout = ModuleLayout { name: name.to_owned(), ..ModuleLayout::default() };
        let (first_word, mut selects, mut toggles) = (self.words.len(), Vec::new(), Vec::new());
        for (path, Definition { netlist, index, deciding }) in instances {
            let select = |condition: &'a Condition| Select {
                is_in_place: sites[&condition.site] == Sampling::InPlace,
                is_reset: condition.reads.iter().all(|&signal| is_reset(&netlist.signals[signal])),
                condition,
                tokens: source.tokens_of(condition.site),
                probe: format!("dut.{path}{}{}", condition.scope, probe_name(condition.site)),
            };
            let own: Vec<_> =
                netlist.conditions.iter().filter(|_| instrumentation.has(Metric::Mux)).map(select).collect();
            let pays = |(_, bits): &&(_, u32)| own.len() >= GUARDED_SELECTS && *bits as usize <= 4 * own.len();
            if let Some((names, _)) = deciding.as_ref().filter(pays) {
                let (start, inputs) =
                    (self.words.len(), names.iter().map(|name| format!("dut.{path}{name}")).collect());
                self.add_selects(own, &mut layout);
                self.guards.push(Guard { inputs, words: start..self.words.len() });
            } else {
                selects.extend(own);
            }
            if instrumentation.has(Metric::Toggle) {
                add_registers(&mut toggles, path, netlist);
            }
            if let Some(index) = index.as_ref().filter(|_| instrumentation.has(Metric::ControlRegister)) {
                self.indices.push(index_expression(index, path, |number| select(&netlist.conditions[number]).high()));
                layout.bitmaps.push(index.width);
            }
        }
        self.add_selects(selects, &mut layout);
        layout.words = self.words[first_word..].iter().map(Word::bits).collect();
        layout.toggles = toggles.iter().map(Word::bits).collect();
        self.words.extend(toggles);
        layout
    }

    /// One select that never changes keeps its whole word from filling. So the selects of resets
    /// go together, and so do the copies of each site, which tend to behave alike.
    fn add_selects(&mut self, mut selects: Vec<Select>, layout: &mut ModuleLayout) {
        selects.sort_by_key(|select| {
            (select.is_in_place, select.is_reset, select.condition.site, &select.condition.scope)
        });
        layout.selects.extend(selects.iter().map(|select| select.tokens.clone()));
        let alike = selects.chunk_by(|a, b| (a.is_in_place, a.is_reset) == (b.is_in_place, b.is_reset));
        self.words.extend(alike.flat_map(|alike| alike.chunks(WORD_SELECTS)).map(|word| {
            let high = word.iter().map(Select::high).collect();
            match word[0].is_in_place {
                true => Word::Reached { high, low: word.iter().map(|select| format!("{}[0]", select.probe)).collect() },
                false => Word::Selects(high),
            }
        }));
    }
}

struct Select<'a> {
    is_in_place: bool,
    is_reset: bool,
    condition: &'a Condition,
    tokens: Range<usize>,
    probe: String,
}

impl Select<'_> {
    fn high(&self) -> String {
        format!("{}{}", self.probe, if self.is_in_place { "[1]" } else { "" })
    }
}

/// A guess from the name, which changes only the order of the points.
fn is_reset(signal: &Signal) -> bool {
    let name = signal.path.to_lowercase();
    name.contains("rst") || name.contains("reset")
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
