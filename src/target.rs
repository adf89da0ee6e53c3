//! `--target` and `--config`, and `hifuzz target`.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use clap::{Args, Subcommand};
use fuzzer::Config;
use harness::{Core, Instrumentation, Manifest};
use toolchain::{Cache, Key};

/// Each folder of `targets/` by name, with the name and text of each of its files.
const BUNDLED: &[(&str, &[(&str, &str)])] = include!(concat!(env!("OUT_DIR"), "/targets.rs"));

#[derive(Args)]
pub struct Choice {
    /// A bundled core, or a manifest of your own
    #[arg(long, value_name = "NAME|FILE.yaml", default_value = "rocket")]
    target: PathBuf,
    /// Settings for the tools and the agents
    #[arg(long, value_name = "FILE.yaml")]
    config: Option<PathBuf>,
}

/// A target whose files have been read, and nothing yet fetched or built.
pub struct Target {
    pub manifest: Manifest,
    pub config: Config,
    pub cache: Cache,
    /// What selects it with `--target` from any folder.
    pub argument: String,
}

impl Choice {
    pub fn read(&self) -> Result<Target> {
        let config = self.config.as_deref().map(Config::read).transpose()?.unwrap_or_default();
        let cache = Cache::of_user()?;
        let given = self.target.to_string_lossy();
        let (manifest, argument) = match BUNDLED.iter().find(|(name, _)| name.eq_ignore_ascii_case(&given)) {
            Some((name, files)) => (unpack(files, &cache)?, (*name).to_owned()),
            None if given.contains(['.', '/']) || self.target.is_file() => {
                (Manifest::read(&self.target)?, std::path::absolute(&self.target)?.to_string_lossy().into_owned())
            }
            None => {
                let names: Vec<_> = BUNDLED.iter().map(|(name, _)| *name).collect();
                bail!("there is no target named {given:?}; give {}, or the path of a manifest", names.join(", "))
            }
        };
        Ok(Target { manifest, config, cache, argument })
    }
}

impl Target {
    pub fn build(&self) -> Result<Core> {
        self.manifest.build(Instrumentation::Coverage, &self.config.tools, &self.cache)
    }
}

/// A bundled target goes into the cache, and is then read like any user's.
fn unpack(files: &[(&str, &str)], cache: &Cache) -> Result<Manifest> {
    let key = files.iter().fold(Key::default(), |key, (name, text)| key.with(name).with(text));
    let write = |folder: &Path| Ok(files.iter().try_for_each(|(name, text)| fs::write(folder.join(name), text))?);
    Manifest::read(&cache.entry("target", &key, write)?.join("target.yaml"))
}

#[derive(Subcommand)]
pub enum Action {
    /// Show the bundled targets
    List,
    /// Fetch and build a target, so that later runs need no network
    Build {
        #[arg(value_name = "NAME|FILE.yaml")]
        target: PathBuf,
        /// Settings for the tools
        #[arg(long, value_name = "FILE.yaml")]
        config: Option<PathBuf>,
    },
}

pub fn run(action: Action) -> Result<()> {
    match action {
        Action::List => {
            for (name, files) in BUNDLED {
                println!("{name:<10} {}", unpack(files, &Cache::of_user()?)?.description);
            }
        }
        Action::Build { target, config } => {
            let core = Choice { target, config }.read()?.build()?;
            println!("{:<20} {:>16} {:>6}", "module", "control register", "mux");
            for module in &core.model.modules {
                println!("{:<20} {:>16} {:>6}", module.name, module.control_points(), module.mux_points());
            }
        }
    }
    Ok(())
}
