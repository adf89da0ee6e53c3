//! Control-register and mux coverage, added to a preprocessed copy of the design.
//!
//! `outline` finds the conditions in the text and `rewrite` marks them. Verilator elaborates the
//! marked text into a `tree`, from which `netlist` learns which conditions are real hardware and
//! what feeds them, and `control` picks the control registers. `rewrite` then gives the original
//! text its probes, which the generated top module samples by hierarchical name.

mod control;
mod lexer;
mod netlist;
mod outline;
mod rewrite;
mod tree;

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail};
use toolchain::{run, spinner};

use self::control::{Bits, Index};
use self::netlist::{Condition, Netlist};
use self::rewrite::{Sampling, Source, original_path, probe_name};
use self::tree::{Design, Node};
use crate::coverage::{Bitmap, ModuleLayout};
use crate::rtl::{Grouping, Rtl};
use crate::verilator::Verilator;

/// The analysis recurses along chains of wires and of `else if`, which generated RTL makes thousands long.
const STACK_BYTES: usize = 512 << 20;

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

pub struct Instrumented {
    /// The whole design as one SystemVerilog file.
    pub text: String,
    pub modules: Vec<ModuleLayout>,
    pub probes: Probes,
}

impl Instrumented {
    pub fn bare(text: String) -> Self {
        Self { text, modules: Vec::new(), probes: Probes::default() }
    }
}

/// Instruments `text`, the preprocessed sources of `rtl`, using the folder `scratch`.
pub fn instrument(rtl: &Rtl, text: &str, verilator: &Verilator, scratch: &Path) -> Result<Instrumented> {
    let _working = spinner(&format!("Instrumenting {}", rtl.top));
    let work = || {
        let source = Source::parse(text);
        fs::write(scratch.join("marked.sv"), source.marked())?;
        let mut command = verilator.command();
        command.current_dir(scratch).args(["--json-only", "--no-json-edit-nums", "--prefix", "marked", "--Mdir", "."]);
        run(command.args(["--top-module", &rtl.top, "marked.sv"]))
            .with_context(|| format!("Verilator cannot elaborate {}", rtl.top))?;
        let json = fs::read_to_string(scratch.join("marked.tree.json"))?;
        let root = Node::parse(&json)?;
        plan(&source, &Design::new(&root).context("the design has no module")?, &rtl.coverage)
    };
    std::thread::scope(|scope| {
        let worker = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work)?;
        worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

struct Definition<'a> {
    netlist: Netlist<'a>,
    index: Option<Index>,
}

fn plan(source: &Source, design: &Design, grouping: &Grouping) -> Result<Instrumented> {
    let mut definitions = HashMap::new();
    let mut instances: BTreeMap<&str, Vec<(String, &str)>> = BTreeMap::new();
    let mut sites = BTreeMap::new();
    let mut pending = vec![(String::new(), design.top)];
    while let Some((path, module)) = pending.pop() {
        let definition = definitions.entry(module.get("addr")).or_insert_with(|| {
            let netlist = Netlist::of(module, design, grouping);
            Definition { index: control::index(&netlist), netlist }
        });
        for condition in &definition.netlist.conditions {
            // A site has one probe in the text, which must suit every copy of it.
            let sampling = sites.entry(condition.site).or_insert(condition.sampling);
            *sampling = condition.sampling.max(*sampling);
        }
        let children = definition.netlist.children.iter().rev();
        pending.extend(children.map(|(name, child)| (format!("{path}{name}."), *child)));
        instances.entry(grouping.module_of(&original_path(&path))).or_default().push((path, module.get("addr")));
    }
    if let Some((name, path)) = grouping.modules.iter().find(|(name, _)| !instances.contains_key(name.as_str())) {
        let paths = instances.values().flatten().map(|(path, _)| original_path(path.trim_end_matches('.')));
        let nearest = paths.min_by_key(|known| strsim::levenshtein(known, path)).unwrap_or_default();
        bail!("the coverage module {name} names no instance: {path}; the nearest is {nearest}");
    }

    let (mut modules, mut probes) = (Vec::new(), Probes::default());
    for (name, instances) in instances {
        let mut layout = ModuleLayout { name: name.to_owned(), ..ModuleLayout::default() };
        let (mut beside, mut in_place) = (Vec::new(), Vec::new());
        for (path, module) in instances {
            let Definition { netlist, index } = &definitions[module];
            let probe = |condition: &Condition| format!("dut.{path}{}{}", condition.scope, probe_name(condition.site));
            let is_in_place = |condition: &Condition| sites[&condition.site] == Sampling::InPlace;
            for condition in &netlist.conditions {
                if is_in_place(condition) { &mut in_place } else { &mut beside }.push(probe(condition));
            }
            let Some(index) = index else { continue };
            // Fields at one offset share one shift.
            let mut terms: BTreeMap<u32, Vec<String>> = BTreeMap::new();
            for field in &index.fields {
                let terms = terms.entry(field.offset).or_default();
                match &field.bits {
                    Bits::Registers(names) => terms.extend(names.iter().map(|name| format!("{{dut.{path}{name}}}"))),
                    Bits::Condition(number) => {
                        let condition = &netlist.conditions[*number];
                        terms.push(probe(condition) + if is_in_place(condition) { "[1]" } else { "" });
                    }
                }
            }
            let shifted =
                terms.iter().map(|(offset, terms)| format!("(32'({}) << {offset})", terms.join("\n        ^ ")));
            probes.indices.push(shifted.collect::<Vec<_>>().join("\n      ^ "));
            layout
                .bitmaps
                .push(Bitmap { instance: original_path(path.trim_end_matches('.')), index_bits: index.width });
        }
        let bit = |probes: &[String], bit: u32| probes.iter().map(|probe| format!("{probe}[{bit}]")).collect();
        let beside = beside.chunks(WORD_SELECTS).map(|probes| Word { high: probes.to_vec(), low: None });
        let in_place =
            in_place.chunks(WORD_SELECTS).map(|probes| Word { high: bit(probes, 1), low: Some(bit(probes, 0)) });
        for word in beside.chain(in_place) {
            layout.words.push(word.high.len() as u32);
            probes.words.push(word);
        }
        if layout.points() > 0 {
            modules.push(layout);
        }
    }
    Ok(Instrumented { text: source.probed(&sites), modules, probes })
}
