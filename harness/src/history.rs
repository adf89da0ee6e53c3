//! What Spike did in a run, step by step. It is worked out again from the core's retirements, in a
//! hundredth of the time that the core took, so a campaign need not keep it for every program.

use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;

use corpus::{Image, Layout};
use isa::{Csr, Privilege, Register, Unit};
use spike::{CsrWrite, Hart, Step};

use crate::lock_step::LockStep;
use crate::retirement::Sight;
use crate::validity::Validity;
use crate::{Harness, Retirement, system};

#[derive(Clone, Debug)]
pub struct Event {
    pub step: Step,
    /// The registers that it read, as they were.
    pub sources: Vec<(Register, u64)>,
    /// The register that it wrote, and Spike's value.
    pub result: Option<(Register, u64)>,
    pub next_pc: u64,
    pub next_privilege: Privilege,
    /// The CSRs that were asked for, as they were before the step. Floating-point flags may be older.
    pub csrs: Rc<[(Csr, u64)]>,
    /// The entries of page tables that had been stored to before the step, by address.
    pub entries: Rc<BTreeMap<u64, u64>>,
    /// What the core showed of it, if anything.
    pub core: Option<Retirement>,
}

pub struct History {
    events: Vec<Event>,
    csrs: Rc<[(Csr, u64)]>,
    entries: Rc<BTreeMap<u64, u64>>,
    tables: Range<u64>,
    /// What each `pmpaddr` was last given. It keeps bits below the grain, which do not read back.
    pmp_addresses: BTreeMap<Csr, u64>,
}

impl History {
    /// `hart` has just made `step`.
    pub fn add(&mut self, step: Step, hart: &Hart) {
        let written = step.instruction.destination().filter(|_| step.trap.is_none()).or(step.changed);
        self.events.push(Event {
            step,
            sources: step.instruction.sources().map(|(_, register)| (register, hart.before(&step, register))).collect(),
            result: written.map(|register| (register, hart.get(register))),
            next_pc: hart.pc(),
            next_privilege: hart.privilege(),
            csrs: Rc::clone(&self.csrs),
            entries: Rc::clone(&self.entries),
            core: None,
        });
        if let Some(store) = step.store.filter(|store| self.tables.contains(&store.address)) {
            Rc::make_mut(&mut self.entries).insert(store.address, store.value);
        }
        let is_taken = |write: &CsrWrite| {
            let grain = hart.profile().pmp.filter(|_| write.csr.is_pmp() && !write.csr.is_pmp_config());
            grain.zip(hart.csr(write.csr)).is_some_and(|(pmp, read)| read ^ write.attempted < pmp.granularity / 4)
        };
        self.pmp_addresses.extend(step.csr_write.filter(is_taken).map(|write| (write.csr, write.attempted)));
        if let Some(write) = step.csr_write.filter(|write| !is_taken(write) && hart.csr(write.csr) != Some(write.old)) {
            self.pmp_addresses.remove(&write.csr);
        }
        if step.trap.is_some() || step.csr_write.is_some() || step.instruction.unit() == Some(Unit::System) {
            self.read_csrs(hart);
        }
    }

    fn read_csrs(&mut self, hart: &Hart) {
        let value = |csr| self.pmp_addresses.get(&csr).copied().or_else(|| hart.csr(csr));
        self.csrs = self.csrs.iter().filter_map(|&(csr, _)| Some((csr, value(csr)?))).collect();
    }
}

impl Harness {
    /// The first `steps` steps of a run in which the core showed `retirements`, or as many as there
    /// are. Where those end, Spike goes on alone.
    pub fn history(&mut self, image: &Image, retirements: &[Retirement], csrs: &[Csr], steps: usize) -> Vec<Event> {
        let (profile, blind) = (&self.core.profile, Sight::default());
        self.hart.reset();
        system::load(image, profile.reset_pc, &mut self.hart.memory);
        let mut history = History {
            events: Vec::new(),
            csrs: csrs.iter().map(|&csr| (csr, 0)).collect(),
            entries: Rc::default(),
            pmp_addresses: BTreeMap::new(),
            tables: image.bounds.as_ref().map_or(0..0, |_| Layout::new(profile).tables()),
        };
        history.read_csrs(&self.hart);
        let sight = self.core.retirement.as_ref().map_or(&blind, |pins| &pins.sight);
        let mut lock_step = LockStep::new(&mut self.hart, Validity::new(image, profile), sight);
        lock_step.history = Some(history);

        let mut retirements = retirements.iter();
        while lock_step.retired < steps as u64 {
            let (core, before) = (retirements.next(), lock_step.retired);
            let outcome = match core {
                Some(core) => lock_step.compare(core),
                None => lock_step.step_alone(),
            };
            let has_stepped = lock_step.retired > before;
            if let Some(event) =
                lock_step.history.as_mut().and_then(|history| history.events.last_mut()).filter(|_| has_stepped)
            {
                event.core = core.copied();
            }
            if !outcome.is_ok_and(|step| step.store.is_none_or(|store| store.address != image.stop_address)) {
                break;
            }
        }
        lock_step.history.map_or(Vec::new(), |history| history.events)
    }
}
