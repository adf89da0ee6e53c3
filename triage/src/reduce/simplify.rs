//! Takes away the set-up that a short program does not need, and the digits that its values do not.

use std::ops::Range;

use corpus::{Item, Layout, Program};
use harness::Mismatch;
use isa::csr::{self, status};
use isa::{AddressSpace, Operand, Profile};

use super::shrink::shrink;
use super::trials::Trials;
use crate::symptom::{event_name, is_diffuse};

/// Something in a program that can be zero.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    BusSeed,
    X(usize),
    F(usize),
    Csr(usize),
    Data(u32),
    Entry(u32),
    Constant { block: usize, item: usize },
}

impl Place {
    fn all(program: &Program, profile: &Profile) -> Vec<Self> {
        let vital = vital_entries(program, profile);
        let items = program.blocks.iter().enumerate().flat_map(|(block, holder)| {
            let constants = holder.items.iter().enumerate().filter(|(_, item)| matches!(item, Item::Constant { .. }));
            constants.map(move |(item, _)| Self::Constant { block, item })
        });
        let start =
            (0..32).flat_map(|reg| [Self::X(reg), Self::F(reg)]).chain((0..program.start.csrs.len()).map(Self::Csr));
        [Self::BusSeed]
            .into_iter()
            .chain(start)
            .chain(program.data.keys().copied().map(Self::Data))
            .chain(program.tables.keys().copied().filter(|offset| !vital.contains(offset)).map(Self::Entry))
            .chain(items)
            .collect()
    }

    fn value(self, program: &mut Program) -> &mut u64 {
        match self {
            Self::BusSeed => &mut program.bus_seed,
            Self::X(reg) => &mut program.start.x[reg],
            Self::F(reg) => &mut program.start.f[reg],
            Self::Csr(index) => &mut program.start.csrs[index].1,
            Self::Data(offset) => program.data.entry(offset).or_default(),
            Self::Entry(offset) => program.tables.entry(offset).or_default(),
            Self::Constant { block, item } => match &mut program.blocks[block].items[item] {
                Item::Constant { value, .. } => value,
                _ => unreachable!("`all` lists only constants"),
            },
        }
    }

    /// Clears the bits of `mask`, if the program then stays well defined.
    fn clear(self, program: &mut Program, mut mask: u64, profile: &Profile) {
        let Self::Csr(index) = self else { return *self.value(program) &= !mask };
        let ((csr, old), before) = (program.start.csrs[index], pmp_ranges(program, profile));
        mask &= csr.free_bits(profile);
        // On a core with one mode, MPP must stay.
        let masks = [mask, mask & !status::MPP];
        mask = masks.into_iter().find(|mask| csr.allows_write(old, old & !mask, profile)).unwrap_or(0);
        *self.value(program) = old & !mask;
        // An entry that moved could close the scaffolding.
        if pmp_ranges(program, profile).iter().zip(before).any(|(range, before)| !range.is_empty() && *range != before)
        {
            *self.value(program) = old;
        }
    }
}

fn pmp_ranges(program: &Program, profile: &Profile) -> Vec<Range<u64>> {
    let Some(pmp) = profile.pmp else { return Vec::new() };
    let entries = pmp.read(profile.xlen(), |csr| program.start_csr(csr));
    (0..pmp.background()).map(|number| pmp.range(&entries, number)).collect()
}

/// That of an access or a fetch at fault. Another might be one of the scaffolding's, or one from which no way leads back.
fn address(mismatch: &Mismatch) -> Option<u64> {
    let base = mismatch.at.instruction.sources().position(|(operand, _)| operand == Operand::Base);
    let accessed = base
        .and_then(|base| mismatch.sources.get(base))
        .filter(|_| mismatch.at.instruction.is_atomic() || mismatch.circumstance.is_some());
    if event_name(mismatch) == Some("fetch") { Some(mismatch.at.pc) } else { accessed.map(|&(_, value)| value) }
}

/// The entries that map the scaffolding, without which the program could not end.
fn vital_entries(program: &Program, profile: &Profile) -> Vec<u32> {
    let layout = Layout::new(profile);
    let Some(space) = program.start_csr(csr::SATP).and_then(|satp| AddressSpace::of(satp, profile.xlen())) else {
        return Vec::new();
    };
    let offset = |address: u64| address.wrapping_sub(space.root) as u32;
    let places = [layout.entry(), layout.code_address(0), profile.data.base, layout.data_address(0) - 1];
    let addresses =
        places.into_iter().flat_map(|place| [place, place ^ program.handlers.user_view.unwrap_or_default().0]);
    let visits = addresses
        .flat_map(|address| space.walk(address, |entry| program.tables.get(&offset(entry)).copied().unwrap_or(0)));
    visits.map(|visit| offset(visit.address)).collect()
}

/// `program` shows `mismatch`. With `keeps_operands`, the instruction at fault keeps the operands that it has.
pub fn simplify(program: &Program, mismatch: &Mismatch, keeps_operands: bool, trials: &mut Trials) -> Program {
    let (profile, symptom) = (trials.profile, trials.symptom.clone());
    // The symptom alone would let values drift into those of another bug.
    let fingerprint = symptom.fingerprint(mismatch, profile);
    let mut is_same = |candidate: &Program| {
        trials.attempt(|trials| {
            trials.shows(candidate).is_some_and(|found| {
                symptom.fingerprint(&found, profile) == fingerprint
                    && address(&found) == address(mismatch)
                    && (!keeps_operands || is_diffuse(&found.kind) || found.sources == mismatch.sources)
            })
        })
    };
    let mut program = program.clone();
    let cuts: [fn(&mut Program); 4] = [
        |program| {
            program.tables.clear();
            program.start.csrs.iter_mut().filter(|(csr, _)| *csr == csr::SATP).for_each(|(_, value)| *value = 0);
        },
        |program| program.handlers.user_view = program.handlers.user_view.filter(|_| !program.tables.is_empty()),
        |program| {
            program.handlers.take_interrupts = false;
            program.start.csrs.iter_mut().filter(|(csr, _)| *csr == csr::MIP).for_each(|(_, value)| *value = 0);
            program.blocks.iter_mut().for_each(|block| block.items.retain(|item| !matches!(item, Item::Pulse(_))));
        },
        |program| program.handlers.are_vectored = false,
    ];
    // The handlers must still return from an interrupt, or from a fetch in another view, that is itself at fault.
    for cut in cuts.into_iter().filter(|_| event_name(mismatch).is_none()) {
        let mut candidate = program.clone();
        cut(&mut candidate);
        program = if is_same(&candidate) == Some(true) { candidate } else { program };
    }
    let program = &program;
    let mut clear_most = |program: &Program, parts: Vec<(Place, u64)>| {
        let changes = |&(place, mask): &(Place, u64)| {
            let mut cleared = program.clone();
            place.clear(&mut cleared, mask, profile);
            cleared != *program
        };
        let parts: Vec<_> = parts.into_iter().filter(changes).collect();
        let keeping = |kept: &[(Place, u64)]| {
            let mut candidate = program.clone();
            parts
                .iter()
                .filter(|part| !kept.contains(part))
                .for_each(|&(place, mask)| place.clear(&mut candidate, mask, profile));
            candidate
        };
        let kept = shrink(parts.clone(), |kept| is_same(&keeping(kept)));
        (keeping(&kept), kept)
    };

    let (program, needed) =
        clear_most(program, Place::all(program, profile).into_iter().map(|place| (place, u64::MAX)).collect());
    let pieces = |(place, _): (Place, u64)| {
        let masks: Vec<u64> = match place {
            Place::BusSeed | Place::Entry(_) => Vec::new(),
            Place::Csr(index) if program.start.csrs[index].0 == csr::SATP => Vec::new(),
            // MPP has no legal value between its ends.
            Place::Csr(index) if program.start.csrs[index].0 == csr::MSTATUS => {
                (0..64).map(|bit| 1 << bit & !status::MPP).chain([status::MPP]).collect()
            }
            Place::Csr(index) if program.start.csrs[index].0.is_pmp_config() => {
                (0..8).map(|byte| 0xff << (8 * byte)).collect()
            }
            Place::Csr(_) => (0..64).map(|bit| 1 << bit).collect(),
            _ => (0..8).map(|byte| 0xff << (8 * byte)).collect(),
        };
        masks.into_iter().map(move |mask| (place, mask))
    };
    let (program, _) = clear_most(&program, needed.into_iter().flat_map(pieces).collect());
    // The address of a PMP entry can go once the entry has.
    let addresses = (0..program.start.csrs.len()).filter(|&index| program.start.csrs[index].0.is_pmp());
    let (mut program, _) = clear_most(&program, addresses.map(|index| (Place::Csr(index), u64::MAX)).collect());
    let needs_tables = program.start_csr(csr::SATP) != Some(0)
        || trials.shows(&Program { tables: Default::default(), ..program.clone() }).is_none();
    program.data.retain(|_, word| *word != 0);
    program.tables.retain(|_, entry| *entry != 0 && needs_tables);

    let least = program.data.keys().last().map_or(0, |offset| offset + 8);
    let sizes = [least]
        .into_iter()
        .chain((6..20).step_by(2).map(|bits| 1 << bits))
        .filter(|size| (least..program.data_bytes).contains(size));
    let mut smaller = sizes.map(|data_bytes| Program { data_bytes, ..program.clone() });
    // An access past the end of the data ends a program, which must not happen even after the mismatch.
    let ends = |candidate: &Program, trials: &mut Trials| {
        Layout::new(profile)
            .image(candidate)
            .is_ok_and(|image| !matches!(trials.harness.run(&image).end, harness::End::Undefined { .. }))
    };
    smaller
        .find(|candidate| trials.shows(candidate).is_some() && ends(candidate, trials))
        .unwrap_or_else(|| program.clone())
}
