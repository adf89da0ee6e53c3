//! The RISC-V Formal Interface as retirement ports.

use anyhow::{Result, ensure};
use verilated::{Interface, Mistake};

use super::signals::{Port, StorePort};
use crate::wiring::{Binder, Wiring};

/// One port for each of RVFI's channels, and the names of the design's ports that they read.
pub fn channels(wiring: &Wiring, ports: &[verilated::Port]) -> Result<(Vec<Port<String>>, Vec<String>)> {
    ensure!(
        wiring.beat_bytes.or(wiring.line_bytes).is_none(),
        Mistake::new("rvfi", "rvfi takes only prefix and signals")
    );
    let mut unused = Interface::default();
    let mut binder = Binder::new(wiring, ports, &mut unused);
    let valid = binder.require("valid", false)?;
    let count = valid.width.unwrap_or(1).max(1);
    let channel = |number: u32| {
        // Each signal holds all the channels side by side.
        let part = |text: String| match count {
            1 => text,
            _ => format!("($bits({text}) / {count})'({{{text}}} >> {number} * $bits({text}) / {count})"),
        };
        let mut signal = |name: &str| binder.find(name, false).map(|signal| part(signal.text));
        let (rd, value) = (signal("rd_addr"), signal("rd_wdata"));
        let store = match ["mem_wmask", "mem_addr", "mem_wdata"].map(&mut signal) {
            [Some(mask), Some(address), Some(data)] => {
                Some(StorePort { valid: mask.clone(), address, is_virtual: true, data, mask: Some(mask) })
            }
            _ => None,
        };
        Port {
            valid: part(valid.text.clone()),
            pc: signal("pc_rdata"),
            next_pc: signal("pc_wdata"),
            trap: signal("trap"),
            instruction: signal("insn"),
            privilege: signal("mode"),
            value: rd.as_ref().and(value),
            rd,
            writes_x: None,
            store,
            // Standard RVFI has none of these.
            cause: signal("cause"),
            tval: signal("tval"),
            writes_f: signal("writes_f"),
            flags: signal("flags"),
        }
    };
    let channels = (0..count).map(channel).collect();
    binder.finish()?;
    Ok((channels, binder.matched))
}
