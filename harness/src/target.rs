//! A target's manifest, and building the core that it describes.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use isa::Profile;
use serde::Deserialize;
use spike::Spike;
use toolchain::Cache;
use verilated::{BuiltModel, Instrumentation, Interface, Rtl, Verilator};

use crate::retirement::{RetirementPins, RetirementSignals};
use crate::system::System;
use crate::tilelink::{TileLinkPins, TileLinkPort};
use crate::yaml::read_yaml;

const VERSION: u32 = 1;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Manifest {
    version: u32,
    pub name: String,
    #[serde(default)]
    pub description: String,
    pub rtl: Rtl,
    bus: Bus,
    retirement: RetirementSignals,
    pub profile: Profile,
    #[serde(skip)]
    path: PathBuf,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Bus {
    TileLink(TileLinkPort),
}

/// The user's own installations, where the pinned ones are not wanted.
#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(default, deny_unknown_fields)]
pub struct Tools {
    pub verilator: Option<PathBuf>,
    pub spike: Option<PathBuf>,
}

/// A built model with its reference: all that a process needs to start a `Harness`.
#[derive(Clone, Debug)]
pub struct Core {
    pub name: String,
    pub profile: Profile,
    pub model: BuiltModel,
    pub spike: Spike,
    pub(crate) bus: TileLinkPins,
    pub(crate) retirement: RetirementPins,
}

impl Manifest {
    pub fn read(path: &Path) -> Result<Self> {
        let manifest = Self { path: path.to_owned(), ..read_yaml(path)? };
        manifest.validate().with_context(|| format!("{} is not a valid manifest", path.display()))?;
        Ok(manifest)
    }

    fn validate(&self) -> Result<()> {
        ensure!(self.version == VERSION, "it has version {}, and this HiFuzz reads {VERSION}", self.version);
        let is_plain = |letter: char| letter.is_ascii_alphanumeric() || matches!(letter, '-' | '_');
        ensure!(
            !self.name.is_empty() && self.name.chars().all(is_plain),
            "name may hold only letters, digits, - and _"
        );
        let Bus::TileLink(port) = &self.bus;
        port.validate()?;
        self.profile.validate()
    }

    /// The `rtl` section with its packages fetched and its paths absolute.
    pub fn resolved_rtl(&self, cache: &Cache) -> Result<Rtl> {
        let mut rtl = self.rtl.clone();
        rtl.resolve(self.path.parent().unwrap_or(Path::new("")), cache)?;
        Ok(rtl)
    }

    /// Fetches and builds whatever the cache lacks.
    pub fn build(&self, instrumentation: Instrumentation, tools: &Tools, cache: &Cache) -> Result<Core> {
        let spike = Spike::find(tools.spike.as_deref(), cache)?;
        let (mut interface, bus) = self.bus_interface();
        let retirement = self.retirement.watch(&mut interface);
        let model = self.model(&interface, instrumentation, tools, cache)?;
        Ok(Core { name: self.name.clone(), profile: self.profile.clone(), model, spike, bus, retirement })
    }

    /// The design on its bus and nothing more: no coverage, and no retirement signals.
    pub fn build_baseline(&self, tools: &Tools, cache: &Cache) -> Result<System> {
        let (interface, bus) = self.bus_interface();
        System::new(&self.model(&interface, Instrumentation::Bare, tools, cache)?, &bus, &self.profile)
    }

    fn bus_interface(&self) -> (Interface, TileLinkPins) {
        let mut interface = Interface::default();
        let Bus::TileLink(port) = &self.bus;
        let pins = port.connect(&mut interface);
        (interface, pins)
    }

    fn model(
        &self,
        interface: &Interface,
        instrumentation: Instrumentation,
        tools: &Tools,
        cache: &Cache,
    ) -> Result<BuiltModel> {
        let verilator = Verilator::find(tools.verilator.as_deref(), cache)?;
        verilated::build(&self.resolved_rtl(cache)?, interface, instrumentation, &verilator, cache)
            .with_context(|| format!("cannot build the target of {}", self.path.display()))
    }
}
