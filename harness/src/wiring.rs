//! Finds the ports that carry a protocol's signals, however the core spells them.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Deserialize;
use verilated::{Input, Interface, Mistake, Output, Port, nearest};

/// Where in the design one bus, or RVFI, is.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Wiring {
    /// What the names of its ports start with.
    pub prefix: String,
    /// For a signal that has no port of its usual name: an input, an expression, or null if the core lacks it.
    pub signals: BTreeMap<String, Option<String>>,
    /// Needed only where no port shows the width of the data.
    pub beat_bytes: Option<u64>,
    pub line_bytes: Option<u64>,
}

/// An input of the core or an expression, with its width if that is known.
pub struct Signal {
    pub text: String,
    pub width: Option<u32>,
}

/// Signals are named as `"awvalid"`, or with their other usual names as `"wstrb|be|sel"`.
pub struct Binder<'a> {
    pub wiring: &'a Wiring,
    pub interface: &'a mut Interface,
    ports: &'a [Port],
    asked: Vec<String>,
    /// The ports that have been matched.
    pub matched: Vec<String>,
}

impl<'a> Binder<'a> {
    pub fn new(wiring: &'a Wiring, ports: &'a [Port], interface: &'a mut Interface) -> Self {
        Self { wiring, interface, ports, asked: Vec::new(), matched: Vec::new() }
    }

    pub fn find(&mut self, names: &str, is_input: bool) -> Option<Signal> {
        let names: Vec<_> = names.split('|').collect();
        self.asked.push(names[0].to_owned());
        if let Some(given) = self.wiring.signals.get(names[0]) {
            let text = given.clone()?;
            let port = self.ports.iter().find(|port| port.name == text.strip_prefix("dut.").unwrap_or(&text));
            let text = if is_input { text.trim_start_matches("dut.").to_owned() } else { text };
            return Some(Signal { width: port.map(|port| port.width), text });
        }
        let port = names.iter().find_map(|name| {
            let plain = Some(name.replace('_', ""));
            self.ports
                .iter()
                .find(|port| port.is_input == is_input && plain_name(&port.name, &self.wiring.prefix) == plain)
        })?;
        self.matched.push(port.name.clone());
        Some(Signal { text: format!("{}{}", if is_input { "" } else { "dut." }, port.name), width: Some(port.width) })
    }

    pub fn require(&mut self, names: &str, is_input: bool) -> Result<Signal> {
        self.find(names, is_input).ok_or_else(|| {
            let (prefix, name) = (&self.wiring.prefix, names.split('|').next().unwrap_or_default());
            let alike = self.ports.iter().filter(|port| port.is_input == is_input).map(|port| &port.name);
            let message = format!(
                "no {} with the prefix {prefix:?} is {name}, and `signals` does not give it{}",
                if is_input { "input" } else { "output" },
                nearest(&format!("{prefix}{name}"), alike)
            );
            Mistake::new(if prefix.is_empty() { "prefix" } else { prefix }, message).into()
        })
    }

    pub fn input(&mut self, names: &str) -> Result<Input> {
        self.require(names, true).map(|signal| self.interface.drive(&signal.text))
    }

    pub fn optional_input(&mut self, names: &str) -> Option<Input> {
        self.find(names, true).map(|signal| self.interface.drive(&signal.text))
    }

    pub fn output(&mut self, names: &str) -> Result<Output> {
        self.require(names, false).map(|signal| self.interface.watch(&signal.text))
    }

    /// The output, or else the expression `absent`.
    pub fn output_or(&mut self, names: &str, absent: &str) -> Output {
        let text = self.find(names, false).map_or(absent.to_owned(), |signal| signal.text);
        self.interface.watch(&text)
    }

    /// Fails if `signals` has a name that nothing asked for.
    pub fn finish(&self) -> Result<()> {
        match self.wiring.signals.keys().find(|name| !self.asked.contains(name)) {
            Some(name) => {
                Err(Mistake::new(name, format!("there is no signal {name}{}", nearest(name, &self.asked))).into())
            }
            None => Ok(()),
        }
    }
}

/// A port's name after the prefix, without case, separators, marks of direction or Chisel's `bits`.
/// `m_AWADDR_o`, `m_aw_bits_addr` and `m_request.aw.addr` all give `awaddr`.
fn plain_name(port: &str, prefix: &str) -> Option<String> {
    let (port, prefix) = (port.to_lowercase(), prefix.to_lowercase());
    let unmarked = port.strip_prefix("i_").or_else(|| port.strip_prefix("o_"));
    let rest = port.strip_prefix(&prefix).or_else(|| unmarked?.strip_prefix(&prefix))?;
    let rest = rest.split_once('.').map_or(rest, |(_, fields)| fields);
    Some(rest.split(['_', '.']).filter(|word| !matches!(*word, "i" | "o" | "bits")).collect())
}

#[cfg(test)]
mod tests {
    #[test]
    fn spellings_of_one_signal_are_alike() {
        for port in ["M_AWADDR", "m_awaddr_o", "o_m_aw_addr", "m_aw_bits_addr", "m_req_o.aw.addr"] {
            assert_eq!(super::plain_name(port, "m_").as_deref(), Some("awaddr"), "{port}");
        }
        assert_eq!(super::plain_name("s_awaddr", "m_"), None);
    }
}
