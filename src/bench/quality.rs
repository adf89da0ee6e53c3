//! What generated programs are made of, counted on the core (the HiFuzz paper, appendix C).

use std::collections::BTreeSet;
use std::fmt;

use corpus::Image;
use harness::Event;
use isa::{COMPRESSED, Cause, OPCODES, Opcode, Privilege, Profile, Translation, csr, op};
use serde::Serialize;

/// The CSRs that each `Event` must hold.
pub const CSRS: [isa::Csr; 1] = [csr::SATP];

#[derive(Default)]
pub struct Census {
    retired: u64,
    own: u64,
    by_mode: [u64; 4],
    paged: u64,
    results: u64,
    decayed: u64,
    /// Of each own instruction.
    chains: Vec<u32>,
    opcodes: BTreeSet<&'static str>,
}

#[derive(Serialize)]
pub struct Quality {
    /// The share of executed instructions that are not start-up, trap handlers, landings or the ending.
    prevalence: f64,
    /// The instructions on the longest path through registers that ends at an instruction, itself included.
    mean_dependency_chain: f64,
    median_dependency_chain: u32,
    /// The share of register results that are zero or NaN.
    zero_or_nan: f64,
    opcodes_executed: usize,
    opcodes_missed: Vec<&'static str>,
    /// Shares of the retired instructions.
    supervisor: f64,
    user: f64,
    paged: f64,
}

impl Census {
    pub fn add(&mut self, image: &Image, events: &[Event], profile: &Profile) {
        let mut chains = [0; 64];
        for event in events.iter().filter(|event| event.step.was_fetched()) {
            let (step, is_own) = (&event.step, image.is_own(event.step.pc));
            self.retired += 1;
            self.by_mode[step.privilege as usize] += 1;
            self.paged +=
                u64::from(step.privilege != Privilege::Machine && event.csrs.iter().any(|&(_, satp)| satp != 0));
            let chain = event.sources.iter().map(|(register, _)| chains[register.index()]).max().unwrap_or(0) + 1;
            if let Some((register, value)) = event.result.filter(|(register, _)| register.index() != 0) {
                self.results += 1;
                self.decayed += u64::from(generator::has_decayed(step.instruction, register, value, profile));
                chains[register.index()] = if is_own { chain } else { 0 };
            }
            if is_own {
                self.own += 1;
                self.chains.push(chain);
            }
            // Only `ecall` and `ebreak` have done their work when they trap.
            if step.cause().is_none_or(|Cause(cause)| matches!(cause, 3 | 8..=11)) {
                self.opcodes.insert(
                    step.encoding.compressed(&profile.isa).map_or(step.instruction.mnemonic(), |form| form.name),
                );
            }
        }
    }

    pub fn quality(mut self, profile: &Profile) -> Quality {
        let plain = OPCODES.iter().filter(|opcode| is_implemented(opcode, profile)).map(|opcode| opcode.name);
        let compressed = COMPRESSED.iter().filter(|form| form.exists_in(&profile.isa)).map(|form| form.name);
        let (executed, opcodes_missed): (Vec<_>, _) =
            plain.chain(compressed).partition(|name| self.opcodes.contains(name));
        let share = |count: u64| count as f64 / self.retired.max(1) as f64;
        self.chains.sort_unstable();
        Quality {
            prevalence: share(self.own),
            mean_dependency_chain: self.chains.iter().copied().map(f64::from).sum::<f64>() / self.own.max(1) as f64,
            median_dependency_chain: self.chains.get(self.chains.len() / 2).copied().unwrap_or(0),
            zero_or_nan: self.decayed as f64 / self.results.max(1) as f64,
            opcodes_executed: executed.len(),
            opcodes_missed,
            supervisor: share(self.by_mode[Privilege::Supervisor as usize]),
            user: share(self.by_mode[Privilege::User as usize]),
            paged: share(self.paged),
        }
    }
}

fn is_implemented(opcode: &Opcode, profile: &Profile) -> bool {
    opcode.exists_in(profile.xlen(), &profile.isa.extensions)
        && (*opcode != op::SRET || profile.has_mode(Privilege::Supervisor))
        && (*opcode != op::SFENCE_VMA || profile.translation != Translation::Bare)
}

impl fmt::Display for Quality {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let [prevalence, supervisor, user, paged] =
            [self.prevalence, self.supervisor, self.user, self.paged].map(|share| 100.0 * share);
        writeln!(
            f,
            "prevalence {prevalence:.1}%; in S-mode {supervisor:.0}%, in U-mode {user:.0}%, under paging {paged:.0}%"
        )?;
        writeln!(
            f,
            "dependency chains: mean {:.1}, median {}; {:.0}% of results are zero or NaN",
            self.mean_dependency_chain,
            self.median_dependency_chain,
            100.0 * self.zero_or_nan
        )?;
        write!(
            f,
            "{} of {} opcodes executed",
            self.opcodes_executed,
            self.opcodes_executed + self.opcodes_missed.len()
        )?;
        if self.opcodes_missed.is_empty() { Ok(()) } else { write!(f, "; not {}", self.opcodes_missed.join(", ")) }
    }
}
