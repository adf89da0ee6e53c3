//! What the probe of a core's CSRs says that its profile should be.

use std::collections::BTreeMap;
use std::fmt;

use anyhow::{Result, anyhow};
use harness::Core;
use isa::csr::{self, status};
use isa::{Cause, Csr, Isa, Pmp, Privilege, Profile, Rule, Translation, Xlen, sign_extend};
use spike::Hart;

use crate::csr_probe::{self, Csrs, Readings, STRIPES};
use crate::freedom;

/// UBE, UXL, SXL, SBE and MBE of `mstatus`.
const WIDTH_AND_ENDIANNESS: u64 = 1 << 6 | 0x3f << 32;

#[derive(Default)]
pub struct Proposal {
    /// Lines of the profile to change.
    features: Vec<String>,
    /// By name, reason and rule, the CSRs that take the place of `CSRS` in the rule.
    differences: BTreeMap<(&'static str, &'static str, String), Vec<Csr>>,
    /// By what is wrong, the CSRs that it is wrong with.
    violations: BTreeMap<String, Vec<Csr>>,
}

impl Proposal {
    pub fn new(core: &Core, actual: &Csrs, mut zero_tvals: Vec<u64>, reservation: Option<u64>) -> Result<Self> {
        let mut proposal = Self::default();
        let mut profile = features(&core.profile, actual);
        if profile.validate().is_err() || core.spike.complaint(&profile)?.is_some() {
            profile = core.profile.clone();
        }
        let known = describe(&core.profile);
        proposal.features = describe(&profile).into_iter().filter(|line| !known.contains(line)).collect();

        let expected = csr_probe::on_spike(&mut Hart::new(&core.spike, &profile)?)
            .map_err(|error| anyhow!("on Spike, {error}"))?;
        for csr in Csr::all().filter(|&csr| !profile.is_unmodelled(csr)) {
            match (expected.get(&csr), actual.get(&csr)) {
                (None, None) => {}
                (Some(_), None) => match freedom::may_be_absent(csr) {
                    Some(reason) => proposal.add(csr, "absent", reason, "absent: { csrs: CSRS }"),
                    None => proposal.violation(csr, "must exist, but an access traps"),
                },
                (_, Some(_)) if csr.is_custom() => {
                    proposal.add(csr, "custom-csrs", "These are the vendor's own.", "unmodelled: { csrs: CSRS }")
                }
                (expected, actual) if freedom::is_trigger(csr) && expected != actual => {
                    proposal.add(
                        csr,
                        "triggers",
                        "Each core chooses what its triggers can do.",
                        "unmodelled: { csrs: CSRS }",
                    );
                }
                (None, Some(_))
                    if profile.rules().any(|rule| matches!(rule, Rule::Absent { csrs } if csrs.contains(csr))) =>
                {
                    proposal.features.push(format!("# {csr} exists, so take it out of its `absent` rule"));
                }
                (None, Some(_)) if matches!(csr.0, 0x3a0..=0x3ef) => {
                    proposal.add(
                        csr,
                        "idle-pmp",
                        "PMP registers may exist and be hardwired to zero.",
                        "unmodelled: { csrs: CSRS }",
                    );
                }
                (None, Some(_)) => {
                    proposal.violation(csr, "must trap, unless the core has an extension that profile.isa leaves out")
                }
                (Some(&expected), Some(&actual)) => proposal.compare(csr, expected, actual, &profile),
            }
        }
        zero_tvals.retain(|&cause| !profile.may_zero_tval(Cause(cause)));
        if !zero_tvals.is_empty() {
            let rule = format!("tval_zero: {{ causes: {zero_tvals:?} }}");
            proposal.add(csr::MTVAL, "zero-tval", "A core may write zero to tval for any cause.", rule);
        }
        if let Some(bytes) = reservation {
            let reason = "A reservation may cover more than the bytes that LR read.";
            proposal.add(csr::MISA, "reservation", reason, format!("reservation: {{ bytes: {bytes} }}"));
        }
        Ok(proposal)
    }

    fn add(&mut self, csr: Csr, name: &'static str, reason: &'static str, rule: impl Into<String>) {
        self.differences.entry((name, reason, rule.into())).or_default().push(csr);
    }

    fn violation(&mut self, csr: Csr, what: impl Into<String>) {
        self.violations.entry(what.into()).or_default().push(csr);
    }

    fn own(&mut self, csr: Csr, profile: &Profile) {
        let mask = profile.xlen().mask();
        if profile.core_chosen_bits(csr) & mask != mask {
            let rule = format!("core_chosen: {{ csrs: CSRS, mask: {mask:#x} }}");
            self.add(
                csr,
                "identity-and-counts",
                "Identifiers, time and cycle counts depend on the implementation.",
                rule,
            );
        }
    }

    fn compare(&mut self, csr: Csr, expected: Readings, mut actual: Readings, profile: &Profile) {
        if freedom::counts_time(csr) || (freedom::is_identity(csr) && expected != actual) {
            return self.own(csr, profile);
        }
        let compared = profile.xlen().mask() & !profile.core_chosen_bits(csr);
        let Some(optional) = freedom::optional_bits(csr) else { return };
        if self.compare_third(csr, expected, actual) {
            actual[3] = expected[3];
        }
        let writable = |[_, ones, zero, third]: Readings| ((ones ^ zero) | (third ^ zero)) & compared;
        let (lost, extra) = (writable(expected) & !writable(actual), writable(actual) & !writable(expected));
        let other = (expected[2] ^ actual[2]) & compared & !writable(expected) & !writable(actual);
        let switches = if matches!(csr, csr::MSTATUS | csr::SSTATUS) { extra & WIDTH_AND_ENDIANNESS } else { 0 };
        let extra = extra & !switches;
        for (bits, what) in [
            (lost, "must be writable"),
            (switches, "may be writable only if they do change the endianness or XLEN"),
            (extra, "must not be writable"),
            (other, "read wrongly"),
        ] {
            if bits & !optional != 0 {
                self.violation(csr, format!("bits {:#x} {what}", bits & !optional));
            }
        }
        let (lost, chosen) = (lost & optional, (extra | other) & optional);
        if lost != 0 {
            let rule = format!("fixed: {{ csrs: CSRS, mask: {lost:#x}, value: {:#x} }}", actual[2] & lost);
            self.add(csr, "hardwired", "These bits are WARL, and may be read-only.", rule);
        }
        if chosen != 0 {
            let rule = format!("core_chosen: {{ csrs: CSRS, mask: {chosen:#x} }}");
            self.add(
                csr,
                "extra-bits",
                "These bits are WARL, and the core implements them otherwise than Spike.",
                rule,
            );
        }
        // The probe itself has set mtvec.
        if (expected[0] ^ actual[0]) & writable(expected) & writable(actual) != 0 && csr != csr::MTVEC {
            match csr == csr::MSTATUS && actual[0] & (1 << 3 | 1 << 17) != 0 {
                true => self.violation(csr, "MIE and MPRV must be 0 after reset"),
                false => self.add(
                    csr,
                    "reset",
                    "The value after reset is unspecified.",
                    format!("reset: {{ csrs: CSRS, value: {:#x} }}", actual[0]),
                ),
            }
        }
    }

    /// Judges the reading that shows a CSR's own peculiarity, and returns whether that accounts for it.
    fn compare_third(&mut self, csr: Csr, expected: Readings, actual: Readings) -> bool {
        let [_, direct, _, third] = actual;
        match csr {
            csr::MSTATUS | csr::SSTATUS => {
                if third & status::MPP == 2 << 11 {
                    self.violation(csr, "MPP holds the reserved value 2");
                }
                if csr == csr::MSTATUS
                    && third & status::FS == STRIPES & status::FS
                    && expected[3] & status::FS == status::FS
                {
                    self.features.push("# FS has four states, so take out the rule fs_off_or_dirty".to_owned());
                }
                if third & status::FS == status::FS && expected[3] & status::FS != status::FS {
                    self.add(
                        csr::MSTATUS,
                        "fs-two-states",
                        "A core may track FS as only off or dirty.",
                        "fs_off_or_dirty",
                    );
                }
                true
            }
            csr::MTVEC | csr::STVEC
                if third & 1 == 1
                    && third != expected[3]
                    && (third & !3).trailing_zeros() > (direct & !3).trailing_zeros() =>
            {
                let rule = format!(
                    "vector_alignment: {{ csrs: CSRS, bytes: {} }}",
                    1_u64 << (third & !3).trailing_zeros().min(63)
                );
                self.add(csr, "vector-alignment", "Vectored mode may align the base more strictly.", rule);
                false
            }
            csr::MEPC | csr::SEPC | csr::MTVAL | csr::STVAL if third != expected[3] => {
                let bits = (33..64).rev().find(|&bits| sign_extend(STRIPES, bits) | 1 == third | 1);
                let reason = "epc and tval need hold only valid addresses.";
                bits.inspect(|bits| {
                    self.add(csr, "narrow-addresses", reason, format!("address_bits: {{ bits: {bits} }}"))
                })
                .is_some()
            }
            _ => false,
        }
    }
}

/// `profile` with the extensions, modes, translation and PMP that the CSRs show.
fn features(profile: &Profile, csrs: &Csrs) -> Profile {
    let mut profile = profile.clone();
    let misa = csrs.get(&csr::MISA).map_or(0, |readings| readings[0]);
    let has = |letter: char| misa >> (letter as u8 - b'a') & 1 == 1;
    let (mut letters, mut words): (Vec<_>, Vec<_>) =
        profile.isa.names.iter().cloned().partition(|name| name.len() == 1);
    if has('i') || has('e') {
        letters = "iemafdqcbvh".chars().filter(|&letter| has(letter)).map(String::from).collect();
        profile.modes = [(Privilege::Machine, true), (Privilege::Supervisor, has('s')), (Privilege::User, has('u'))]
            .into_iter()
            .filter_map(|(mode, is_there)| is_there.then_some(mode))
            .collect();
    }
    // Spike needs Zicntr for mcountinhibit too, so it stays even where `cycle` is absent.
    for (word, shown_by) in [("zicntr", csr::MCYCLE), ("zihpm", Csr(0xc03))] {
        words.retain(|known| known != word);
        words.extend(csrs.contains_key(&shown_by).then(|| word.to_owned()));
    }
    let text = format!("{}{}_{}", profile.xlen(), letters.concat(), words.join("_"));
    let sorted = |isa: &Isa| std::collections::BTreeSet::from_iter(isa.names.clone());
    profile.isa = Isa::try_from(text).ok().filter(|isa| sorted(isa) != sorted(&profile.isa)).unwrap_or(profile.isa);

    profile.translation = match (csrs.get(&csr::SATP), profile.xlen()) {
        (Some([_, ones, ..]), Xlen::Rv32) if ones >> 31 == 1 => Translation::Sv32,
        (Some([.., sv48]), Xlen::Rv64) if sv48 >> 60 == 9 => Translation::Sv48,
        (Some([_, sv39, ..]), Xlen::Rv64) if sv39 >> 60 == 8 => Translation::Sv39,
        _ => Translation::Bare,
    };
    let addresses: Vec<_> =
        csrs.range(csr::PMPADDR0..=Csr(0x3ef)).map(|(_, [_, ones, ..])| *ones).filter(|&ones| ones != 0).collect();
    profile.pmp = addresses
        .first()
        .map(|ones| Pmp { entries: addresses.len() as u32, granularity: 4 << ones.trailing_zeros().min(40) });
    profile
}

fn describe(profile: &Profile) -> Vec<String> {
    let modes = Privilege::ALL.into_iter().rev().filter(|&mode| profile.has_mode(mode));
    let pmp =
        profile.pmp.map(|Pmp { entries, granularity }| format!("{{ entries: {entries}, granularity: {granularity} }}"));
    vec![
        format!("isa: {}", profile.isa.text),
        format!("modes: {:?}", modes.collect::<Vec<_>>()).to_lowercase(),
        format!("translation: {:?}", profile.translation).to_lowercase(),
        format!("pmp: {}", pmp.as_deref().unwrap_or("null")),
    ]
}

/// As a manifest lists them, with ranges.
fn csr_list(csrs: &[Csr]) -> String {
    let runs = csrs.chunk_by(|a, b| b.0 - a.0 <= 1).map(|run| match (run[0], run[run.len() - 1]) {
        (first, last) if first == last => first.to_string(),
        (first, last) => format!("{first}-{last}"),
    });
    runs.collect::<Vec<_>>().join(", ")
}

impl fmt::Display for Proposal {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.features.is_empty() && self.differences.is_empty() {
            write!(f, "The profile accounts for every legal choice that the probe found.")?;
        } else {
            write!(f, "Proposed for the profile:")?;
        }
        self.features.iter().try_for_each(|line| write!(f, "\n  {line}"))?;
        if !self.differences.is_empty() {
            write!(f, "\n  differences:")?;
        }
        for ((name, reason, rule), csrs) in &self.differences {
            let is_shared = self.differences.keys().filter(|(other, ..)| other == name).count() > 1;
            let suffix = if is_shared { format!("-{}", csrs[0]) } else { String::new() };
            let rule = rule.replace("CSRS", &format!("{:?}", csr_list(csrs)));
            let rule = if rule.contains(':') { format!("{{ {rule} }}") } else { rule };
            write!(f, "\n    - name: {name}{suffix}\n      reason: {reason}\n      rule: {rule}")?;
        }
        if !self.violations.is_empty() {
            write!(f, "\n\nNot allowed by the specification, and so not proposed:")?;
        }
        self.violations.iter().try_for_each(|(what, csrs)| write!(f, "\n  {}: {what}", csr_list(csrs)))
    }
}
