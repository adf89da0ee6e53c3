//! Control-register and mux coverage, added to a preprocessed copy of the design.
//!
//! `outline` finds the conditions in the text and `rewrite` marks them. Verilator elaborates the
//! marked text into a `tree`, from which `netlist` learns which conditions are real hardware and
//! what feeds them, and `control` picks the control registers. `rewrite` then gives the original
//! text its probes, and `probes` says how the generated top module samples them.

mod control;
mod lexer;
mod netlist;
mod outline;
mod probes;
mod rewrite;
mod tree;

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail};
use toolchain::{run, spinner};

use self::netlist::Netlist;
use self::probes::Definition;
pub use self::probes::Probes;
use self::rewrite::{Source, original_path};
use self::tree::{Design, Node};
use crate::coverage::ModuleLayout;
use crate::rtl::{Grouping, Rtl};
use crate::verilator::Verilator;

/// The analysis recurses along chains of wires and of `else if`, which generated RTL makes thousands long.
const STACK_BYTES: usize = 512 << 20;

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
        let instances = instances.iter().map(|(path, module)| (path.as_str(), &definitions[module]));
        modules.push(probes.add_module(name, instances, &sites));
    }
    modules.retain(|module| module.points() > 0);
    Ok(Instrumented { text: source.probed(&sites), modules, probes })
}
