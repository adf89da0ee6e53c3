//! Adds waveforms to findings, on a thread of the broker. Their model is built only once a finding needs it.

use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;

use anyhow::Result;
use harness::{Core, Harness};
use toolchain::CpuMeter;
use triage::{Finding, WAVE, add_wave};

/// The thread's CPU seconds.
#[derive(Default)]
pub struct Spent {
    pub building: f64,
    pub recording: f64,
}

pub struct Waves {
    /// Until the thread takes it. `None` from the start if no waveforms are wanted.
    core: Option<Core>,
    orders: Option<Sender<PathBuf>>,
    thread: Option<JoinHandle<Result<()>>>,
    spent: Arc<Mutex<Spent>>,
}

impl Waves {
    pub fn new(core: Option<Core>) -> Self {
        Self { core, orders: None, thread: None, spent: Arc::default() }
    }

    pub fn order(&mut self, folder: PathBuf) {
        if let Some(core) = self.core.take() {
            let ((orders, inbox), spent) = (mpsc::channel(), Arc::clone(&self.spent));
            self.orders = Some(orders);
            self.thread = Some(std::thread::spawn(move || serve(&core, &inbox, &spent)));
        }
        // If the thread has ended, `failure` says why.
        let _ = self.orders.as_ref().map(|orders| orders.send(folder));
    }

    /// Takes no more orders, and returns whether those that it has are done.
    pub fn close(&mut self) -> bool {
        self.orders = None;
        self.thread.as_ref().is_none_or(JoinHandle::is_finished)
    }

    /// Why the thread has given up, once.
    pub fn failure(&mut self) -> Option<anyhow::Error> {
        self.thread.take_if(|thread| thread.is_finished())?.join().ok()?.err()
    }

    /// Since the last call.
    pub fn spent(&self) -> Spent {
        self.spent.lock().map_or(Spent::default(), |mut spent| std::mem::take(&mut *spent))
    }
}

fn serve(core: &Core, inbox: &Receiver<PathBuf>, spent: &Mutex<Spent>) -> Result<()> {
    let mut meter = CpuMeter::of_thread();
    let mut harness = Harness::new(&toolchain::quietly(|| core.with_waves())?)?;
    let _ = spent.lock().map(|mut spent| spent.building += meter.lap());
    for folder in inbox.iter().filter(|folder| Finding::is_in(folder) && !folder.join(WAVE).exists()) {
        add_wave(&mut harness, &folder)?;
        let _ = spent.lock().map(|mut spent| spent.recording += meter.lap());
    }
    Ok(())
}
