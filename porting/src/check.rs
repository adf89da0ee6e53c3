//! `hifuzz target check`.

use std::collections::BTreeSet;
use std::io::Write;

use anyhow::Result;
use corpus::{Image, Layout};
use generator::{BlockPlan, Generator, ProgramPlan, Random};
use harness::{Core, End, Harness, Interrupt, Kind, Metric};
use isa::{Extension, Profile};
use rand::SeedableRng;
use triage::Explanation;

use crate::proposal::Proposal;
use crate::start_up::{self, Outcome};
use crate::{csr_probe, samples};

const GENERATED_PROGRAMS: u64 = 5;

/// Each module's number of points.
pub fn points_table(core: &Core) -> String {
    let modules = &core.model.modules;
    let metrics = || Metric::ALL.into_iter().filter(|&metric| modules.iter().any(|module| module.tally()[metric] > 0));
    let mut table =
        format!("{:<20}{}\n", "module", metrics().map(|metric| format!("{:>18}", metric.name())).collect::<String>());
    for module in modules {
        let cells: String = metrics().map(|metric| format!("{:>18}", module.tally()[metric])).collect();
        table += &format!("{:<20}{cells}\n", module.name);
    }
    if modules.is_empty() {
        table += "warning: the design has no coverage points, so nothing can guide a campaign. Try --metrics line\n";
    }
    for name in &core.model.empty_modules {
        table += &format!("warning: the module {name} has no coverage points\n");
    }
    table
}

/// Writes a line for each step, up to the first that fails, and returns whether all passed.
pub fn check(core: &Core, interrupts: &[Interrupt], out: &mut dyn Write) -> Result<bool> {
    writeln!(out, "{}", points_table(core))?;
    writeln!(out, "Inputs that are 0, since nothing gives them a value: {}\n", list(&core.model.loose_inputs))?;
    let (mut harness, profile) = (Harness::new(core)?, &core.profile);
    let mut report = |name: &str, outcome: Outcome| {
        let (word, text) = outcome.as_ref().map_or_else(|text| ("FAILED", text), |text| ("ok", text));
        writeln!(out, "{word:<7}{name:<21}{text}").map(|()| outcome.is_ok())
    };
    for (name, step) in start_up::STEPS {
        if !report(name, step(&mut harness))? {
            return Ok(false);
        }
    }
    for (name, image) in samples::simple_programs(profile) {
        if !report(name, agrees(&mut harness, &image))? {
            return Ok(false);
        }
    }
    if !interrupts.is_empty() && !report("interrupt pins", takes_interrupts(&mut harness, interrupts))? {
        return Ok(false);
    }
    let probed = profile.takes_traps().then(|| csr_probe::on_core(&mut harness));
    if let Some(probed) = &probed
        && !report(
            "CSR probe",
            probed.as_ref().map(|csrs| format!("{} CSRs exist", csrs.len())).map_err(String::clone),
        )?
    {
        return Ok(false);
    }

    if let Some(Ok(csrs)) = probed {
        let (zero_tvals, reservation) =
            (csr_probe::zero_tvals(&mut harness), csr_probe::reservation_bytes(&mut harness));
        writeln!(out, "\n{}", Proposal::new(core, &csrs, zero_tvals, reservation)?)?;
    }
    let titles = generated_mismatches(&mut harness)?;
    writeln!(
        out,
        "\nMismatches in {GENERATED_PROGRAMS} generated programs, each a bug or a gap in the profile: {}",
        list(&titles)
    )?;
    writeln!(out, "Not compared at each instruction: {}", unseen(core))?;
    writeln!(out, "Not generated: {}", list(generator::untested(profile)))?;
    Ok(true)
}

fn list(items: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let items: Vec<_> = items.into_iter().map(|item| item.as_ref().to_owned()).collect();
    if items.is_empty() { "none".to_owned() } else { items.join(", ") }
}

fn unseen(core: &Core) -> String {
    let Profile { modes, .. } = &core.profile;
    let matters = |field: &&&str| match **field {
        "privilege" => modes.len() > 1,
        "cause" | "tval" => core.profile.takes_traps(),
        field => !field.starts_with("floating") || core.profile.has(Extension::F),
    };
    core.unseen().map_or("everything; only the end state is".to_owned(), |fields| list(fields.iter().filter(matters)))
}

fn agrees(harness: &mut Harness, image: &Image) -> Outcome {
    let verdict = harness.run(image);
    // A zero is always legal, and the probe proposes the rule for it.
    let Some(mismatch) =
        verdict.mismatches.iter().find(|mismatch| !matches!(mismatch.kind, Kind::Tval { actual: 0, .. }))
    else {
        return match verdict.end {
            End::Stopped { .. } => Ok(format!("{} instructions in {} cycles", verdict.retired, verdict.cycles.0)),
            end => Err(format!("the program {end}. Look at profile.memory and profile.differences")),
        };
    };
    let suspects = match mismatch.kind {
        Kind::NextPc { .. } => {
            "the retirement's pc and next_pc, at whether valid is high exactly once for each instruction, and at the trap vector"
        }
        Kind::Encoding { .. } => "the retirement's instruction, and the bus's read data",
        Kind::NextPrivilege { .. } => "the retirement's privilege, which must be the mode before the instruction",
        Kind::Trap { .. } => "profile.isa, halts_on_trap and memory, and the retirement's trap and cause",
        Kind::Interrupt { .. } => "the retirement's cause, and at inputs that raise an interrupt",
        Kind::Tval { .. } => "the retirement's tval",
        Kind::Destination { .. } => "the retirement's rd, writes_x and writes_f",
        Kind::Result { .. } => "the retirement's value or write ports, and the bus's data and byte lanes",
        Kind::Flags { .. } => "the retirement's flags",
        Kind::StoreAddress { .. } | Kind::StoreData { .. } | Kind::StoreSize { .. } => "the retirement's store",
        Kind::Memory { .. } => "the bus's write signals, and profile.write_back_cache",
        Kind::Hang { awaited: Some(_), .. } => "the write ports",
        Kind::Hang { .. } => "the bus's handshake, and profile.isa and halts_on_trap",
        Kind::Assertion(_) => "the assertion",
    };
    let Explanation { title, pc, instruction, expected, actual, .. } =
        Explanation::of(mismatch, &harness.core().profile);
    Err(format!(
        "{}, at {pc}, `{instruction}`: expected {expected}, but got {actual}.\n{:28}Unless that is a bug in the core, look at {suspects}",
        title, ""
    ))
}

/// Raises each pin together with all the less urgent ones.
fn takes_interrupts(harness: &mut Harness, interrupts: &[Interrupt]) -> Outcome {
    let profile = harness.core().profile.clone();
    if !profile.takes_traps() {
        return Err("a core without Zicsr, or that halts on a trap, takes no standard interrupt. Remove `interrupts`"
            .to_owned());
    }
    let (image, system) = (samples::interrupted(&profile), &mut harness.system);
    for (first, Interrupt { pin, cause }) in interrupts.iter().enumerate().rev() {
        system.start(&image);
        system.set_interrupts(interrupts[first..].iter().fold(0, |levels, raised| levels | 1 << raised.cause));
        if !system.run_to_end(&image, system.patience()) {
            return Err(format!("the core takes no interrupt when {pin} is high"));
        }
        let taken = system.memory().read_u64(image.stop_address + samples::RESULTS as u64);
        if taken != cause | 1 << (profile.xlen().bits() - 1) {
            return Err(format!(
                "with {pin} and the pins after it high, mcause is {taken:#x}. Look at its cause, and its place in the list"
            ));
        }
    }
    Ok(format!("{} give their causes, in their order", interrupts.len()))
}

fn generated_mismatches(harness: &mut Harness) -> Result<BTreeSet<String>> {
    let profile = harness.core().profile.clone();
    let (mut generator, mut titles) = (Generator::new(&harness.core().spike, &profile)?, BTreeSet::new());
    for seed in 0..GENERATED_PROGRAMS {
        let mut levels = ProgramPlan::FACTORS.map(|levels| seed as usize % levels);
        levels[..3].copy_from_slice(&[0, 0, 1]);
        let plan = ProgramPlan { blocks: 48, ..ProgramPlan::from_levels(&levels) };
        let neutral = |_: &_, random: &mut Random| Ok(BlockPlan::from_action(&[0.0; BlockPlan::ACTIONS], random));
        let program = generator.generate(&plan, &mut Random::seed_from_u64(seed), neutral)?.program;
        let verdict = harness.run(&Layout::new(&profile).image(&program)?);
        titles.extend(
            verdict.mismatches.iter().map(|mismatch| format!("\"{}\"", Explanation::of(mismatch, &profile).title)),
        );
    }
    Ok(titles)
}
