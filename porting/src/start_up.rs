//! The steps that every port must pass before anything can be compared: reset, first fetch and first retirement.

use anyhow::Result;
use harness::{Core, End, Harness};

use crate::samples;

/// What a step saw, or else what is wrong and what to look at.
pub type Outcome = Result<String, String>;

/// A cache may start a refill anywhere in a line of up to this size.
const LINE_BYTES: u64 = 256;

/// Why the core runs no program at all, if it does not.
pub fn first_fault(core: &Core) -> Result<Option<String>> {
    let mut harness = Harness::new(core)?;
    if first_retirement(&mut harness).is_ok() {
        return Ok(None);
    }
    Ok(STEPS.into_iter().find_map(|(_, step)| step(&mut harness).err()))
}

type Step = fn(&mut Harness) -> Outcome;

pub const STEPS: [(&str, Step); 3] =
    [("reset", reset), ("first fetch", first_fetch), ("first retirement", first_retirement)];

/// Runs until the first read on a bus.
fn wait_for_fetch(harness: &mut Harness) -> Option<(u64, u64)> {
    let image = samples::program(&harness.core().profile, &[], &[]);
    let system = &mut harness.system;
    system.start(&image);
    (1..system.patience()).find_map(|cycle| {
        system.tick();
        system.first_read().map(|address| (cycle, address))
    })
}

fn reset(harness: &mut Harness) -> Outcome {
    if wait_for_fetch(harness).is_none() && harness.system.fetches_in_reset() {
        return Err(
            "the core fetches while it should be in reset, and not afterwards. Look at rtl.reset.active_low".to_owned()
        );
    }
    match harness.system.model.failure() {
        Some(failure) => {
            Err(format!("{}:{} fails straight after reset: {}", failure.file, failure.line, failure.message))
        }
        None => Ok("the core leaves reset".to_owned()),
    }
}

fn first_fetch(harness: &mut Harness) -> Outcome {
    let reset_pc = harness.core().profile.reset_pc;
    match wait_for_fetch(harness) {
        Some((cycle, address)) if address / LINE_BYTES == reset_pc / LINE_BYTES => {
            Ok(format!("{address:#x}, in cycle {cycle}"))
        }
        _ if harness.core().has_arrays() => Ok("not seen, since the core has memory of its own".to_owned()),
        Some((_, address)) => Err(format!(
            "the core first reads {address:#x}, but profile.reset_pc is {reset_pc:#x}. Correct that, or tie the core's boot address"
        )),
        None => Err(format!(
            "the core reads nothing in {} cycles. Look at rtl.clock and rtl.reset, at the bus's prefix, and for an enable among the inputs that are 0",
            harness.system.patience()
        )),
    }
}

fn first_retirement(harness: &mut Harness) -> Outcome {
    let (profile, mut first) = (harness.core().profile.clone(), None);
    let verdict =
        harness.trace(&samples::program(&profile, &[], &[]), |retirement| _ = first.get_or_insert(*retirement));
    match (first, verdict.end) {
        (None, End::Stopped { .. }) => Ok("not seen, but the first program stores to tohost".to_owned()),
        (None, _) if harness.core().unseen().is_none() => Err("the first program never stores to tohost. Look at the bus's write signals, \
            at profile.reset_pc, and at profile.write_back_cache"
            .to_owned()),
        (None, _) => Err("no instruction retires. Look at the retirement's valid signal, at any define that RVFI needs, at the write \
            ports if a result comes through one, and at the bus's responses"
            .to_owned()),
        (Some(first), _) => match first.pc.filter(|&pc| pc != profile.reset_pc) {
            Some(pc) => Err(format!(
                "the first instruction retires at {pc:#x}, but profile.reset_pc is {:#x}. Correct that, or the retirement's pc",
                profile.reset_pc
            )),
            None if first.trapped => Err("the first instruction traps. Look at the bus's read data and error signals, and at whether \
                the core may execute at profile.reset_pc"
                .to_owned()),
            None => Ok(format!("in cycle {}", first.cycle.0)),
        },
    }
}
