//! Finds out what a lone instruction needs in order to go wrong, by changing one thing at a time.
//!
//! Ordinary operands come first. If they show the symptom, the operands do not matter, and the
//! finding is named for the first opcode of its family that fails. Otherwise it is named for the
//! family, and for the special operands that it cannot do without.

use harness::{Event, Kind, Mismatch};
use isa::{Cause, Float, Instruction, OPCODES, Opcode, Operand, Register, Unit};

use crate::Symptom;
use crate::reduce::{Excerpts, Trials};
use crate::symptom::{self, UNBOXED, WRONG_RESULT, ZERO, special, wrong_bits};
use crate::variants::{float, ordinary, renamed, rounding_in, with};

const ROUNDING: [&str; 5] = ["to nearest", "toward zero", "down", "up", "to nearest, ties away"];

pub struct Outcome {
    /// The simplest form of the instruction that still goes wrong.
    pub event: Event,
    /// For the id: an opcode, or a family.
    pub subject: &'static str,
    pub fault: String,
    /// What it needs, in the id and the title.
    pub conditions: Vec<String>,
    /// What only this example may need, in the title alone.
    pub remark: Option<String>,
    /// Whether its operands are as plain as they can be.
    pub is_ordinary: bool,
}

pub struct Experiments<'a, 'b> {
    pub excerpts: &'a Excerpts<'a>,
    pub trials: &'a mut Trials<'b>,
    /// The bits of the result that go wrong even on ordinary operands.
    pub common_bits: u64,
}

impl Experiments<'_, '_> {
    /// `event` alone shows the symptom, as `mismatch`. Returns `None` for an instruction that takes no operands to vary.
    pub fn run(&mut self, event: &Event, mismatch: &Mismatch) -> Option<Outcome> {
        let opcode = event.step.instruction.opcode()?;
        match opcode.unit {
            _ if mismatch.circumstance.is_some() || event.step.cause() == Some(Cause::ILLEGAL_INSTRUCTION) => None,
            Unit::Csr | Unit::System | Unit::Fence | Unit::Jump | Unit::Atomic => None,
            Unit::Load | Unit::Store | Unit::FloatLoad | Unit::FloatStore => Some(self.vary_access(event, opcode)),
            _ => Some(self.vary_computation(event, opcode, mismatch)),
        }
    }

    fn shows(&mut self, event: &Event) -> Option<Mismatch> {
        self.trials.shows(&self.excerpts.program(std::slice::from_ref(event)))
    }

    fn outcome(&self, event: Event, subject: &'static str, conditions: Vec<String>) -> Outcome {
        Outcome {
            event,
            subject,
            fault: self.trials.symptom.fault.clone(),
            conditions,
            remark: None,
            is_ordinary: false,
        }
    }

    /// The family's opcodes that this core has, those on doubles first.
    fn siblings(&self, opcode: &Opcode) -> Vec<&'static Opcode> {
        let isa = &self.trials.profile.isa;
        let is_sibling =
            |other: &&Opcode| other.family() == opcode.family() && other.exists_in(isa.xlen, &isa.extensions);
        let mut siblings: Vec<_> = OPCODES.iter().copied().filter(is_sibling).collect();
        siblings.sort_by_key(|other| {
            !(other.extension == isa::Extension::D && other.operands.contains(&Operand::Rounding))
        });
        siblings
    }

    fn vary_access(&mut self, event: &Event, opcode: &'static Opcode) -> Outcome {
        for sibling in self.siblings(opcode) {
            // Loads share their format, and so do stores.
            let instruction = Instruction(sibling.bits | event.step.instruction.0 & !opcode.mask);
            let candidate = with(event, instruction, event.sources.iter().map(|&(_, value)| value));
            if self.shows(&candidate).is_some() {
                return self.outcome(candidate, sibling.name, Vec::new());
            }
        }
        self.outcome(event.clone(), opcode.name, Vec::new())
    }

    fn vary_computation(&mut self, event: &Event, opcode: &'static Opcode, mismatch: &Mismatch) -> Outcome {
        let profile = self.trials.profile;
        let plain = with(
            event,
            renamed(event.step.instruction, mismatch.rounding),
            event.sources.iter().map(|&(_, value)| value),
        );
        let mismatch = match self.shows(&plain) {
            Some(found) => found,
            // With x0 as its destination, only the flags of a wrong result could show.
            None if let Some(found) =
                self.mismatch_at(&plain).filter(|_| event.result.is_none_or(|(rd, _)| rd.index() == 0)) =>
            {
                self.trials.symptom = Symptom::all(&found, profile).swap_remove(0);
                found
            }
            None => {
                let need = if event.step.encoding.length() == 2 { "when compressed" } else { "with certain registers" };
                return self.outcome(event.clone(), opcode.family(), vec![need.to_owned()]);
            }
        };
        self.try_boxing(&plain, opcode)
            .or_else(|| self.try_ordinary(&plain, opcode, &mismatch))
            .or_else(|| self.try_as_misrounding(&plain, opcode, &mismatch))
            .unwrap_or_else(|| self.find_special_operands(plain, opcode, &mismatch))
    }

    fn mismatch_at(&mut self, event: &Event) -> Option<Mismatch> {
        let mismatches = self.trials.mismatches(&self.excerpts.program(std::slice::from_ref(event)));
        mismatches.into_iter().find(|mismatch| mismatch.at.instruction == event.step.instruction)
    }

    /// An unboxed single must act as the canonical NaN. If that one gives the right outcome, the core ignores boxing.
    fn try_boxing(&mut self, event: &Event, opcode: &'static Opcode) -> Option<Outcome> {
        let (instruction, profile) = (event.step.instruction, self.trials.profile);
        let is_unboxed = |&source: &(Register, u64)| special(instruction, source, profile) == Some(UNBOXED);
        event.sources.iter().any(is_unboxed).then_some(())?;
        let nan = Float::nearest(f64::NAN, false).bits;
        let boxed = with(
            event,
            instruction,
            event.sources.iter().map(|source| if is_unboxed(source) { nan } else { source.1 }),
        );
        let fault = "an operand's NaN-boxing is ignored".to_owned();
        self.mismatch_at(&boxed)
            .is_none()
            .then(|| Outcome { fault, ..self.outcome(event.clone(), opcode.family(), Vec::new()) })
    }

    fn try_ordinary(&mut self, event: &Event, opcode: &'static Opcode, mismatch: &Mismatch) -> Option<Outcome> {
        let mut examples = self.ordinary_failures(event, opcode, mismatch, mismatch.rounding)?;
        let needs_mode =
            examples.iter().find_map(|case| Some((case.clone(), self.needed_rounding(case, Self::mismatch_at)?)));
        if needs_mode.is_none() && self.range(event, opcode).is_some() {
            // The ends of the range have logic of their own.
            return None;
        }
        if needs_mode.is_none() && mismatch.rounding > Some(0) {
            // The opcode that fails first must not depend on the mode that happened to be drawn.
            examples = self.ordinary_failures(event, opcode, mismatch, Some(0))?;
        }
        let (example, mode) = needs_mode.map_or((examples.swap_remove(0), None), |(case, mode)| (case, Some(mode)));
        self.shows(&example)?;
        let place = place(self.common_bits).or(self.last_place(mismatch).filter(|_| mode.is_none()));
        let name = example.step.instruction.mnemonic();
        Some(Outcome { is_ordinary: true, ..self.outcome(example, name, place.into_iter().chain(mode).collect()) })
    }

    /// Infinity is the largest number's neighbour, so a mode that rounds everything wrongly also mixes up those two.
    fn try_as_misrounding(&mut self, event: &Event, opcode: &'static Opcode, mismatch: &Mismatch) -> Option<Outcome> {
        let is_near = matches!(mismatch.kind, Kind::Result { expected, actual, .. } if expected.abs_diff(actual) == 1);
        if !is_near
            || self.trials.symptom.fault == WRONG_RESULT
            || mismatch.rounding < Some(2)
            || self.in_plainer_mode(event).is_some()
        {
            return None;
        }
        let fault = std::mem::replace(&mut self.trials.symptom.fault, WRONG_RESULT.to_owned());
        self.try_ordinary(event, opcode, mismatch).or_else(|| {
            self.trials.symptom.fault = fault;
            None
        })
    }

    /// The step rounding to nearest or toward zero, if it then still fails.
    fn in_plainer_mode(&mut self, event: &Event) -> Option<Event> {
        let modes = (0..2).filter(|&mode| Some(mode) < event.step.instruction.rounding(0));
        modes.map(|mode| rounding_in(event, mode)).find(|plainer| self.shows(plainer).is_some())
    }

    /// The failures, on ordinary operands, of the first opcode of the family that fails as this one does.
    /// `None` unless they explain `mismatch`.
    fn ordinary_failures(
        &mut self,
        event: &Event,
        opcode: &Opcode,
        mismatch: &Mismatch,
        rounding: Option<u64>,
    ) -> Option<Vec<Event>> {
        let profile = self.trials.profile;
        let cases: Vec<_> =
            self.siblings(opcode).into_iter().flat_map(|sibling| ordinary(event, sibling, rounding, profile)).collect();
        // One run tries them all.
        let mut found = self.trials.mismatches(&self.excerpts.program(&cases));
        found.retain(|found| self.trials.symptom.is_of(found, profile));
        // Other wrong bits, or other right flags, mean another bug in the same instruction.
        found.retain(|found| !matches!(found.kind, Kind::Flags { .. }) || found.kind == mismatch.kind);
        let bits_of = |name: &str| {
            found
                .iter()
                .filter(|found| found.at.instruction.mnemonic() == name)
                .fold(0, |bits, found| bits | wrong_bits(found))
        };
        self.common_bits = bits_of(opcode.name);
        (wrong_bits(mismatch) & !self.common_bits == 0).then_some(())?;

        let fails = |case: &&Event| {
            found.iter().any(|found| (found.at.instruction, &found.sources) == (case.step.instruction, &case.sources))
        };
        let mut failing: Vec<_> = cases.iter().filter(fails).cloned().collect();
        failing.retain(|case| place(bits_of(case.step.instruction.mnemonic())) == place(self.common_bits));
        let first = failing.first()?.step.instruction.opcode()?;
        failing.retain(|case| case.step.instruction.is(first));
        Some(failing)
    }

    fn find_special_operands(&mut self, mut event: Event, opcode: &'static Opcode, mismatch: &Mismatch) -> Outcome {
        event = self.in_plainer_mode(&event).unwrap_or(event);
        let (instruction, profile) = (event.step.instruction, self.trials.profile);
        let (mut needed, common_bits) = (Vec::new(), self.common_bits);
        let wrong_bit = |found: &Mismatch| {
            Some(wrong_bits(found) & !common_bits).filter(|bits| bits.is_power_of_two()).map(u64::ilog2)
        };
        for index in 0..event.sources.len() {
            let source = event.sources[index];
            let Some(class) = special(instruction, source, profile) else { continue };
            let ordinary = match symptom::float(instruction, source, profile) {
                Some(_) => [1.5, -1.5].map(|value| float(value, opcode, profile)),
                None => [3, -3_i64 as u64 & profile.xlen().mask()],
            };
            let mut candidates = ordinary.into_iter().map(|value| {
                let mut candidate = event.clone();
                candidate.sources[index].1 = value;
                candidate
            });
            // With a new operand, a bug that needs none could stand in for this one.
            match candidates
                .find(|candidate| self.shows(candidate).is_some_and(|found| wrong_bit(&found) == wrong_bit(mismatch)))
            {
                Some(simpler) => event = simpler,
                None => needed.push(class),
            }
        }
        let range = self.range(&event, opcode);
        // Any larger addend would have lifted the result from the end of the range.
        needed.retain(|&class| range.is_none() || class != ZERO);
        needed.sort_unstable();
        needed.dedup();
        let place = wrong_bit(mismatch).map(|bit| format!("in bit {bit}")).or(self.last_place(mismatch));
        let operands = (!needed.is_empty()).then(|| format!("with {} operand", needed.join(" and ")));
        let range = range
            .filter(|end| needed.is_empty() && !self.trials.symptom.fault.contains(end))
            .map(|end| format!("on {end}"));
        let conditions = [place, operands, range].into_iter().flatten().collect();
        Outcome {
            remark: self.needed_rounding(&event, Self::shows),
            ..self.outcome(event, opcode.family(), conditions)
        }
    }

    /// The words for its rounding mode, if `fails` finds nothing when it rounds to nearest.
    fn needed_rounding(&mut self, event: &Event, fails: fn(&mut Self, &Event) -> Option<Mismatch>) -> Option<String> {
        let instruction = event.step.instruction;
        let mode = ROUNDING.get(instruction.rounding(0).filter(|&mode| mode != 0)? as usize)?;
        fails(self, &rounding_in(event, 0)).is_none().then(|| format!("when rounding {mode}"))
    }

    fn last_place(&self, mismatch: &Mismatch) -> Option<String> {
        let is_rounded =
            mismatch.rounding.is_some() && matches!(mismatch.kind, Kind::Result { register: Register::F(_), .. });
        (is_rounded && self.trials.symptom.fault == WRONG_RESULT).then(|| "in the last place".to_owned())
    }

    /// Whether Spike's result was too large or too small for its format.
    fn range(&self, event: &Event, opcode: &Opcode) -> Option<&'static str> {
        let is_tiny = matches!(event.result, Some((Register::F(_), bits))
            if Float::in_register(bits, opcode.writes_double(), self.trials.profile).class() == isa::FloatClass::Subnormal);
        Some(match event.step.flags {
            flags if flags & 4 != 0 => "overflow",
            // A conversion to an integer calls it invalid.
            flags if flags & 16 != 0 && opcode.unit == Unit::FloatConvert && opcode.operands.contains(&Operand::Rd) => {
                "overflow"
            }
            flags if flags & 2 != 0 || is_tiny => "underflow",
            _ => return None,
        })
    }
}

/// The words for wrong bits that lie together.
fn place(bits: u64) -> Option<String> {
    match bits {
        _ if bits.is_power_of_two() => Some(format!("in bit {}", bits.ilog2())),
        1.. if bits as u32 == 0 => Some("in the upper half".to_owned()),
        _ => None,
    }
}
