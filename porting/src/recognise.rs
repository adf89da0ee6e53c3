//! Tells from the names of a core's ports what they are for.

use std::collections::BTreeSet;

use harness::{BusPort, Wiring, rvfi_channels};
use verilated::{Interface, Port};

/// The lower-case words of a port's name, without marks of direction.
fn words(name: &str) -> Vec<String> {
    name.to_lowercase()
        .split(['_', '.'])
        .filter(|word| !matches!(*word, "i" | "in" | "io" | ""))
        .map(String::from)
        .collect()
}

fn holds(port: &Port, parts: &[&str]) -> bool {
    let name = words(&port.name).concat();
    parts.iter().any(|part| name.contains(part))
}

pub fn is_clock(port: &Port) -> bool {
    port.width == 1 && holds(port, &["clk", "clock"]) && !holds(port, &["en", "gate"])
}

pub fn is_reset(port: &Port) -> bool {
    port.width == 1 && holds(port, &["rst", "reset"]) && !holds(port, &["burst", "first", "req"])
}

pub fn is_active_low(reset: &Port) -> bool {
    let name = words(&reset.name).concat();
    holds(reset, &["nrst", "nreset", "rstn", "resetn"]) || name.ends_with(['n', 'b', 'l'])
}

pub fn is_boot_address(port: &Port) -> bool {
    port.width >= 16 && holds(port, &["bootaddr", "resetvec", "resetpc", "resetaddr"])
}

pub fn is_enable(port: &Port) -> bool {
    holds(port, &["fetchen"]) || words(&port.name) == ["enable"]
}

pub fn is_time(port: &Port) -> bool {
    port.width == 64 && holds(port, &["time"])
}

/// The cause of the interrupt that a pin seems to be for.
pub fn interrupt_cause(port: &Port) -> Option<u64> {
    let is_interrupt = holds(port, &["irq", "int"]);
    let is_for = |kind: &str, short: &[&str]| (is_interrupt && holds(port, &[kind])) || holds(port, short);
    match () {
        () if port.width != 1 => None,
        () if holds(port, &["seip", "sext"]) => Some(9),
        () if is_for("ext", &["meip"]) => Some(11),
        () if is_for("soft", &["msip", "ipi"]) || is_for("sw", &[]) => Some(3),
        () if is_for("time", &["mtip"]) => Some(7),
        () => None,
    }
}

/// The prefixes that a group of ports may share, shortest first.
fn prefixes(ports: &[Port]) -> Vec<String> {
    let names = ports.iter().map(|port| Port::root(&port.name));
    let names = names.map(|name| name.strip_prefix("i_").or_else(|| name.strip_prefix("o_")).unwrap_or(name));
    let starts: BTreeSet<_> =
        names.flat_map(|name| name.match_indices('_').map(|(at, _)| &name[..=at])).chain([""]).collect();
    let mut starts: Vec<_> = starts.into_iter().map(String::from).collect();
    starts.sort_by_key(String::len);
    starts
}

fn wiring(prefix: &str) -> Wiring {
    Wiring { prefix: prefix.to_owned(), ..Wiring::default() }
}

/// Each bus's protocol and prefix. Its ports are added to `taken`.
pub fn buses(ports: &[Port], taken: &mut BTreeSet<String>) -> Vec<(&'static str, String)> {
    let mut found = Vec::new();
    for prefix in prefixes(ports) {
        for (protocol, bus) in BusPort::all(&wiring(&prefix)) {
            if let Ok((_, matched)) = bus.connect(ports, &mut Interface::default())
                && !matched.iter().any(|port| taken.contains(port))
            {
                taken.extend(matched);
                found.push((protocol, prefix.clone()));
            }
        }
    }
    found
}

/// RVFI's prefix, and the width of its pc.
pub fn rvfi(ports: &[Port]) -> Option<(String, u32)> {
    prefixes(ports).into_iter().find_map(|prefix| {
        let (channels, matched) = rvfi_channels(&wiring(&prefix), ports).ok()?;
        let pc = ports.iter().find(|port| matched.contains(&port.name) && holds(port, &["pcrdata"]))?;
        Some((prefix, pc.width / channels.len() as u32))
    })
}
