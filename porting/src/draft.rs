//! `hifuzz target new`: a first manifest, with comments on what to check.

use std::collections::BTreeSet;

use verilated::{Design, Port, Rtl, Source};

use crate::recognise;

pub struct Draft {
    pub text: String,
    /// What was recognised, and what was not.
    pub notes: Vec<String>,
}

/// More modules than this spread the reward too thinly.
const MAX_MODULES: usize = 16;

const RAM: u64 = 0x8000_0000;

/// Text as a YAML scalar.
fn scalar(text: &str) -> String {
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "_./$=".contains(letter);
    let is_keyword =
        ["", "null", "true", "false", "yes", "no", "on", "off", "y", "n"].contains(&text.to_lowercase().as_str());
    if text.chars().all(is_plain) && !is_keyword { text.to_owned() } else { serde_json::Value::from(text).to_string() }
}

impl Draft {
    fn line(&mut self, line: impl AsRef<str>) {
        self.text.extend([line.as_ref(), "\n"]);
    }

    /// A key with its items on the lines below, or nothing if there are none.
    fn section(&mut self, heading: &str, items: impl IntoIterator<Item = String>) {
        let indent = " ".repeat(heading.lines().last().map_or(0, |key| key.len() - key.trim_start().len()) + 2);
        let items: String = items.into_iter().map(|item| format!("{indent}{item}\n")).collect();
        if !items.is_empty() {
            self.text.extend([heading, "\n", &items]);
        }
    }

    fn sources(&mut self, rtl: &Rtl) {
        let item = |text: &String| format!("- {}", scalar(text));
        let pair = |(name, value): (&String, &String)| format!("{}: {}", scalar(name), scalar(value));
        let paths =
            rtl.sources.iter().filter_map(|source| if let Source::Path(path) = source { Some(path) } else { None });
        self.section("  variables:", rtl.variables.iter().map(pair));
        self.section(
            "  # Files, folders and .f lists. Paths start at this file's folder.\n  sources:",
            paths.map(item),
        );
        self.section("  include_folders:", rtl.include_folders.iter().map(item));
        self.section("  defines:", rtl.defines.iter().map(item));
        self.line(format!("  top: {}", scalar(&rtl.top)));
        self.section("  parameters:", rtl.parameters.iter().map(pair));
    }

    /// Takes the clock and the reset out of `inputs`.
    fn clock_and_reset(&mut self, inputs: &mut Vec<&Port>) {
        let mut take = |what: &str, is_it: fn(&Port) -> bool| {
            let best = (0..inputs.len())
                .filter(|&number| is_it(inputs[number]))
                .min_by_key(|&number| inputs[number].name.len());
            let port = best.map(|number| inputs.remove(number));
            self.notes.push(format!("{what}: {}", port.map_or("not recognised", |port| &port.name)));
            port
        };
        let (clock, reset) = (take("clock", recognise::is_clock), take("reset", recognise::is_reset));
        self.line(clock.map_or("  clock: clock # CHECK".to_owned(), |port| format!("  clock: {}", scalar(&port.name))));
        self.line(match reset {
            Some(port) => format!(
                "  reset: {{ port: {}, active_low: {}, cycles: 16 }}",
                scalar(&port.name),
                recognise::is_active_low(port)
            ),
            None => "  reset: { port: reset, active_low: false, cycles: 16 } # CHECK".to_owned(),
        });
    }

    fn ties(&mut self, inputs: &[&Port]) {
        let tie = |port: &&Port| {
            let value = match () {
                () if recognise::is_clock(port) => "clock".to_owned(),
                () if recognise::is_reset(port) => {
                    if recognise::is_active_low(port) { "\"!reset\"" } else { "reset" }.to_owned()
                }
                () if recognise::is_time(port) => "cycles".to_owned(),
                () if recognise::is_boot_address(port) => {
                    format!("\"{}'h{RAM:x}\" # CHECK: it must agree with reset_pc", port.width)
                }
                () if recognise::is_enable(port) => "1 # CHECK: the value that enables the core".to_owned(),
                () => "0".to_owned(),
            };
            format!("{}: {value}", scalar(&port.name))
        };
        let heading =
            "  # The other inputs, as SystemVerilog expressions. `clock`, `reset` and `cycles` may be used.\n  ties:";
        self.section(heading, inputs.iter().filter(|port| port.width > 0).map(tie));
    }

    fn profile(&mut self, xlen: u32) {
        self.line(format!(
            "
# `hifuzz target check` proposes the extensions, the modes and the legal differences from Spike.
profile:
  isa: rv{xlen}i_zicsr # CHECK: the width, and any extensions. Leave out _zicsr if the core has no CSRs
  modes: [machine]
  reset_pc: {RAM:#x} # CHECK
  # Kinds are ram, rom, io and device.
  memory:
    - {{ kind: ram, base: {RAM:#x}, size: 0x100000 }} # CHECK
  # Make this `fault` once `memory` is the core's whole map, if an access outside it traps.
  unmapped: never
  # Where generated programs go.
  code: {{ base: {RAM:#x}, size: 0x80000 }}
  data: {{ base: {:#x}, size: 0x80000 }}",
            RAM + 0x80000
        ));
    }
}

/// A manifest for `design`, which was read with `rtl`.
pub fn draft(rtl: &Rtl, design: &Design) -> Draft {
    let mut taken = BTreeSet::new();
    let (buses, rvfi) = (recognise::buses(&design.ports, &mut taken), recognise::rvfi(&design.ports));
    // What is left of a struct that carries a bus stays 0.
    let is_free = |port: &&Port| port.is_input && !taken.iter().any(|name| Port::root(name) == Port::root(&port.name));
    let mut inputs: Vec<_> = design.ports.iter().filter(is_free).collect();

    let mut draft = Draft { text: String::new(), notes: Vec::new() };
    let name = rtl.top.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
    draft.line(format!(
        "# The keys are described in HiFuzz's docs/targets.md.\nversion: 1\nname: {}\n\nrtl:",
        scalar(&name)
    ));
    draft.sources(rtl);
    draft.clock_and_reset(&mut inputs);
    let mut interrupts: Vec<_> =
        inputs.iter().filter_map(|port| Some((port.name.clone(), recognise::interrupt_cause(port)?))).collect();
    interrupts.sort_by_key(|(_, cause)| [11, 3, 7, 9].iter().position(|standard| standard == cause));
    inputs.retain(|port| recognise::interrupt_cause(port).is_none());
    draft.ties(&inputs);
    let modules = design.instances.iter().filter(|_| design.instances.len() <= MAX_MODULES);
    let heading = "  # The modules that rewards and reports speak of, each with its instance. The rest is `top`.\n  coverage:\n    modules:";
    draft.section(heading, modules.map(|instance| format!("{0}: {0}", scalar(instance))));

    draft.notes.extend(buses.iter().map(|(protocol, prefix)| format!("bus: {protocol}, with the prefix {prefix:?}")));
    draft.section(
        "\nbus:",
        buses.iter().map(|(protocol, prefix)| format!("- {protocol}: {{ prefix: {} }}", scalar(prefix))),
    );
    if buses.is_empty() {
        draft.notes.push("bus: not recognised".to_owned());
        draft.line("\n# CHECK: name each signal, or map the bus onto this plain port in a wrapper.\nbus:\n  memory:");
        draft.line("    signals: { valid: dut.valid, addr: dut.addr, wstrb: dut.wstrb, wdata: dut.wdata, ready: ready, rdata: rdata }");
    }
    let pins = interrupts.iter().map(|(pin, cause)| format!("- {{ pin: {}, cause: {cause} }}", scalar(pin)));
    draft.section("\n# The most urgent first.\ninterrupts:", pins);
    draft.notes.push(
        rvfi.as_ref()
            .map_or("RVFI: not recognised".to_owned(), |(prefix, _)| format!("RVFI: with the prefix {prefix:?}")),
    );
    draft.line(match &rvfi {
        Some((prefix, _)) => format!("\nretirement:\n  rvfi: {{ prefix: {} }}", scalar(prefix)),
        None => "\n# Without this section only end states are compared. To compare every instruction, turn RVFI on with its\n\
                 # define, or name the signals of the last pipeline stage:\n\
                 # retirement:\n#   ports:\n#     - { valid: dut.retires, pc: dut.pc, rd: dut.rd, writes_x: dut.writes, value: dut.result }"
            .to_owned(),
    });
    let is_wide = design.ports.iter().any(|port| taken.contains(&port.name) && port.width >= 64);
    draft.profile(rvfi.map_or(if is_wide { 64 } else { 32 }, |(_, xlen)| xlen));
    draft
}
