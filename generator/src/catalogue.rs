//! What a profile lets the generator use.

use corpus::Layout;
use isa::{Csr, Extension, Instruction, OPCODES, Opcode, Profile, Rule, Unit, csr, op};
use spike::Hart;

/// Each of these is a view of another, or a count, or opens all memory.
const NOT_SET_AT_START: [Csr; 7] =
    [csr::FFLAGS, csr::FRM, csr::SSTATUS, csr::SIE, csr::MCYCLE, csr::MINSTRET, csr::PMPCFG0];

pub struct Catalogue {
    opcodes: Vec<(Unit, Vec<&'static Opcode>)>,
    /// Every CSR that the core has and the harness models.
    pub readable: Vec<Csr>,
    /// Those with bits that a program may change.
    pub writable: Vec<Csr>,
    pub set_at_start: Vec<Csr>,
    /// Standard addresses that hold no CSR.
    pub missing: Vec<Csr>,
}

impl Catalogue {
    pub fn new(hart: &mut Hart, profile: &Profile) -> Self {
        let mut opcodes: Vec<(Unit, Vec<_>)> = Vec::new();
        for &opcode in OPCODES.iter().filter(|opcode| is_usable(opcode, profile)) {
            match opcodes.iter_mut().find(|(unit, _)| *unit == opcode.unit) {
                Some((_, list)) => list.push(opcode),
                None => opcodes.push((opcode.unit, vec![opcode])),
            }
        }
        let modelled =
            Csr::all().filter(|&csr| profile.has(Extension::Zicsr) && !csr.is_custom() && !profile.is_unmodelled(csr));
        let (readable, missing): (Vec<_>, Vec<_>) = modelled.partition(|&csr| can_read(hart, csr));
        // One entry past the last shows that the rest are hardwired.
        let spare_entries = csr::PMPADDR0.0 + profile.pmp.map_or(0, |pmp| pmp.entries as u16) + 1..csr::PMPADDR0.0 + 64;
        let writable = readable.iter().copied().filter(|csr| csr.free_bits() != 0 && !spare_entries.contains(&csr.0));
        let set_at_start = writable.clone().filter(|csr| !NOT_SET_AT_START.contains(csr)).take(Layout::MAX_START_CSRS);
        Self { opcodes, set_at_start: set_at_start.collect(), writable: writable.collect(), readable, missing }
    }

    /// Empty if the core lacks the unit.
    pub fn of(&self, unit: Unit) -> &[&'static Opcode] {
        self.opcodes.iter().find(|(known, _)| *known == unit).map_or(&[], |(_, opcodes)| opcodes)
    }
}

/// The CSRs that each program gives a value before its first block.
pub fn start_csrs(hart: &mut Hart, profile: &Profile) -> Vec<Csr> {
    Catalogue::new(hart, profile).set_at_start
}

/// Spike lists some CSRs that trap even in M-mode, such as those of a PMP with no entries.
fn can_read(hart: &mut Hart, csr: Csr) -> bool {
    if hart.csr(csr).is_none() {
        return false;
    }
    let pc = hart.profile().code.base;
    hart.reset();
    hart.set_csr(csr::MSTATUS, csr::status::FS);
    hart.set_pc(pc);
    hart.memory.write(pc, &Instruction::bytes(&[op::CSRRS.with([0, csr.into(), 0])]));
    hart.step().trap.is_none()
}

fn is_usable(opcode: &Opcode, profile: &Profile) -> bool {
    let needs_paging = *opcode == op::SFENCE_VMA;
    opcode.exists_in(profile.xlen(), &profile.isa.extensions)
        && (!needs_paging || profile.translation != isa::Translation::Bare)
}

/// What the core has and no generated program uses.
pub fn untested(profile: &Profile) -> Vec<String> {
    const GENERATED: [&str; 10] = ["i", "e", "m", "f", "d", "zicsr", "zifencei", "zicntr", "zihpm", "zicclsm"];
    let mut untested = profile.isa.names.clone();
    untested.retain(|name| !GENERATED.contains(&name.as_str()) || (name == "zicntr" && !profile.has(Extension::Zicsr)));
    untested.extend((profile.translation != isa::Translation::Bare).then(|| "paging".to_owned()));
    untested.push(if profile.takes_traps() { "interrupts" } else { "traps" }.to_owned());
    let is_avoided =
        |rule: &Rule| matches!(rule, Rule::Unmodelled { .. } | Rule::CustomEncodings { .. } | Rule::ReservedRounding);
    let avoided = profile.differences.iter().filter(|difference| is_avoided(&difference.rule));
    untested.extend(avoided.map(|difference| difference.name.clone()));
    untested
}
