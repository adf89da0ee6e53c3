//! Makes a program that shows a symptom as small as it will go.

mod excerpt;
mod in_place;
mod shrink;
mod simplify;
mod trials;
mod writer;

use corpus::Image;
use harness::{Event, Kind, Mismatch};
use isa::Privilege;

use self::excerpt::with_calls;
pub use self::excerpt::{Excerpts, is_return};
pub use self::in_place::{blank_instructions, drop_items};
use self::shrink::shrink;
pub use self::simplify::simplify;
pub use self::trials::Trials;
use crate::symptom::is_diffuse;

/// Steps after the one at fault that may be in the pipeline with it.
pub const YOUNGER_STEPS: usize = 16;

/// The step at which a mismatch shows or, for wrong memory, the last that stored there.
pub fn victim(history: &[Event], mismatch: &Mismatch) -> Option<usize> {
    let word = if let Kind::Memory { address, .. } = mismatch.kind { Some(address) } else { None };
    let stores_there = |event: &Event| event.step.store.is_some_and(|store| Some(store.address & !7) == word);
    Some(history.iter().rposition(stores_there).unwrap_or(mismatch.step.min(history.len().checked_sub(1)?)))
}

/// A few steps of a run that show the symptom as a straight line, if any do.
///
/// Most faults need only the instruction at which they show, so it tries that alone, and then ever
/// more of what came before. Of the modes, it prefers the highest.
pub fn isolate(
    excerpts: &Excerpts,
    image: &Image,
    history: &[Event],
    mismatch: &Mismatch,
    trials: &mut Trials,
) -> Option<Vec<Event>> {
    let victim = victim(history, mismatch)?;
    let victim_pc = history[victim].step.pc;
    let prepare = |index: usize| excerpts.prepare(&history[index], image, index == victim);
    let younger: Vec<_> = (victim + 1..history.len()).filter_map(prepare).take(YOUNGER_STEPS).collect();

    // A longer excerpt may hold a known bug with the same symptom, which must not stand in for this one.
    trials.instruction = prepare(victim).map(|event| event.step.instruction).filter(|_| !is_diffuse(&mismatch.kind));
    let mut length = 1;
    let mut events = loop {
        let mut events: Vec<_> = (0..=victim).rev().filter_map(prepare).take(length).collect();
        let is_all = events.len() < length;
        events.reverse();
        if length > 4 || is_all || is_diffuse(&mismatch.kind) {
            events.extend_from_slice(&younger);
        }
        let mut candidates = [excerpts.in_mode(&events, Privilege::Machine, victim_pc), events].into_iter();
        match candidates.find(|events| trials.shows(&excerpts.program(events)).is_some()) {
            Some(events) => break events,
            None if is_all => return None,
            None => length *= 4,
        }
    };
    // A fault that start-up already shows needs no step at all.
    if events.len() > 1 || !image.is_own(victim_pc) {
        let mut is_enough =
            |events: &[Event]| trials.attempt(|trials| trials.shows(&excerpts.program(events)).is_some());
        events = shrink(events, &mut is_enough);
        if let Some(explicit) = Some(with_calls(&events))
            .filter(|explicit| explicit.len() > events.len() && is_enough(explicit) == Some(true))
        {
            events = shrink(explicit, is_enough);
        }
    }

    let modes = [Privilege::Machine, Privilege::Supervisor].into_iter().filter(|&mode| trials.profile.has_mode(mode));
    let candidates: Vec<_> = modes.map(|mode| excerpts.in_mode(&events, mode, victim_pc)).collect();
    Some(candidates.into_iter().find(|events| trials.shows(&excerpts.program(events)).is_some()).unwrap_or(events))
}
