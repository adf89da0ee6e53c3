//! Models of the memory side of a core's ports.

mod axi;
mod axi_transaction;
mod backing;
mod beat;
mod plain;
mod tilelink;
mod tilelink_pins;
mod timing;

use anyhow::{Result, ensure};
use serde::Deserialize;
use verilated::{Interface, Mistake, Model, Port};

use self::axi::{Axi, AxiPins};
pub use self::backing::Backing;
use self::plain::{Plain, PlainPins};
use self::tilelink::TileLink;
use self::tilelink_pins::TileLinkPins;
pub use self::timing::Timing;
use crate::wiring::{Binder, Wiring};

/// One entry of a manifest's `bus`.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BusPort {
    Tilelink(Wiring),
    Axi(Wiring),
    AhbLite(Wiring),
    Wishbone(Wiring),
    Obi(Wiring),
    Memory(Wiring),
}

#[derive(Clone, Debug)]
pub enum BusPins {
    TileLink(Box<TileLinkPins>),
    Axi(Box<AxiPins>),
    Plain(Box<PlainPins>),
}

impl BusPort {
    /// Each protocol with its name in a manifest, the most particular first.
    pub fn all(wiring: &Wiring) -> [(&'static str, Self); 6] {
        [
            ("tilelink", Self::Tilelink(wiring.clone())),
            ("axi", Self::Axi(wiring.clone())),
            ("ahb_lite", Self::AhbLite(wiring.clone())),
            ("wishbone", Self::Wishbone(wiring.clone())),
            ("obi", Self::Obi(wiring.clone())),
            ("memory", Self::Memory(wiring.clone())),
        ]
    }

    /// Also returns the ports that it found.
    pub fn connect(&self, ports: &[Port], interface: &mut Interface) -> Result<(BusPins, Vec<String>)> {
        let (Self::Tilelink(wiring)
        | Self::Axi(wiring)
        | Self::AhbLite(wiring)
        | Self::Wishbone(wiring)
        | Self::Obi(wiring)
        | Self::Memory(wiring)) = self;
        ensure!(
            wiring.line_bytes.is_none() || matches!(self, Self::Tilelink(_)),
            Mistake::new("line_bytes", "only tilelink takes line_bytes")
        );
        let binder = &mut Binder::new(wiring, ports, interface);
        let pins = match self {
            Self::Tilelink(_) => BusPins::TileLink(TileLinkPins::connect(binder)?.into()),
            Self::Axi(_) => BusPins::Axi(AxiPins::connect(binder)?.into()),
            Self::AhbLite(_) => BusPins::Plain(PlainPins::ahb_lite(binder)?.into()),
            Self::Wishbone(_) => BusPins::Plain(PlainPins::wishbone(binder)?.into()),
            Self::Obi(_) => BusPins::Plain(PlainPins::obi(binder)?.into()),
            Self::Memory(_) => BusPins::Plain(PlainPins::memory(binder)?.into()),
        };
        binder.finish()?;
        Ok((pins, std::mem::take(&mut binder.matched)))
    }
}

impl BusPins {
    /// The bus as it is after reset.
    pub fn start(&self, timing: Timing) -> Box<dyn Bus> {
        match self {
            Self::TileLink(pins) => Box::new(TileLink::new(pins, timing)),
            Self::Axi(pins) => Box::new(Axi::new(pins, timing)),
            Self::Plain(pins) => Box::new(Plain::new(pins, timing)),
        }
    }
}

pub trait Bus {
    /// Takes what passed in the model's current cycle, and sets its inputs for the next.
    fn step(&mut self, model: &mut Model, backing: &mut Backing);

    /// Starts to probe out the dirty line at an address, or with `None` every one. Returns how many there may be.
    fn recall(&mut self, _address: Option<u64>) -> usize {
        0
    }

    /// Whether memory has the contents of every recalled line.
    fn has_recalled(&self) -> bool {
        true
    }
}
