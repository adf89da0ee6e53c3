//! `hifuzz target`.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{Args, Subcommand};
use fuzzer::Config;
use toolchain::Cache;
use verilated::{Design, Rtl, Source, Verilator};

use crate::COULD_NOT_RUN;
use crate::choice::{BUNDLED, Build, Choice, unpack};

#[derive(Subcommand)]
pub enum Action {
    /// Show the bundled targets
    List,
    /// Fetch and build a target, so that later runs need no network
    Build(Named),
    /// Write a manifest from a core's ports
    New(New),
    /// Take a port through reset, its first instructions and simple programs, and propose its profile
    Check(Named),
}

#[derive(Args)]
pub struct Named {
    #[arg(value_name = "NAME|FILE.yaml")]
    target: PathBuf,
    #[command(flatten)]
    build: Build,
}

#[derive(Args)]
pub struct New {
    /// The core's top module
    #[arg(long, value_name = "MODULE")]
    top: String,
    /// The manifest to write [default: <top>.yaml]
    #[arg(long, value_name = "FILE.yaml")]
    out: Option<PathBuf>,
    #[arg(long = "define", short = 'D', value_name = "NAME[=VALUE]")]
    defines: Vec<String>,
    #[arg(long = "include", short = 'I', value_name = "DIR")]
    include_folders: Vec<PathBuf>,
    /// A parameter of the top module
    #[arg(long = "parameter", short = 'G', value_name = "NAME=VALUE", value_parser = parse_pair)]
    parameters: Vec<(String, String)>,
    /// A variable that the file lists use
    #[arg(long = "variable", value_name = "NAME=VALUE", value_parser = parse_pair)]
    variables: Vec<(String, String)>,
    /// Settings for the tools
    #[arg(long, value_name = "FILE.yaml")]
    config: Option<PathBuf>,
    /// Files, folders and .f lists
    #[arg(value_name = "SOURCE", required = true)]
    sources: Vec<PathBuf>,
}

fn parse_pair(text: &str) -> Result<(String, String)> {
    text.split_once('=').map(|(name, value)| (name.to_owned(), value.to_owned())).context("give NAME=VALUE")
}

pub fn run(action: Action) -> Result<ExitCode> {
    let mut out = std::io::stdout().lock();
    match action {
        Action::List => {
            for (name, files) in BUNDLED {
                writeln!(out, "{name:<10} {}", unpack(files, &Cache::of_user()?)?.description)?;
            }
        }
        Action::Build(Named { target, build }) => {
            write!(out, "{}", porting::points_table(&Choice { target: Some(target), build }.read()?.build()?))?;
        }
        Action::New(arguments) => new(&arguments)?,
        Action::Check(Named { target, build }) => {
            let target = Choice { target: Some(target), build }.read()?;
            if !porting::check(&target.build()?, &target.manifest.interrupts, &mut out)? {
                return Ok(ExitCode::from(COULD_NOT_RUN));
            }
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn new(arguments: &New) -> Result<()> {
    let config = arguments.config.as_deref().map(Config::read).transpose()?.unwrap_or_default();
    let path = arguments.out.clone().unwrap_or_else(|| format!("{}.yaml", arguments.top).into());
    anyhow::ensure!(!path.exists(), "{} exists; give another --out", path.display());
    let folder = path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
    let folder = folder.canonicalize().with_context(|| format!("cannot write to {}", folder.display()))?;
    // Paths in a manifest start at its folder.
    let from_manifest = |path: &Path| -> Result<String> {
        let whole = std::env::current_dir()?.join(path);
        let relative = pathdiff::diff_paths(&whole, &folder).filter(|_| path.is_relative());
        Ok(Path::new(".").join(relative.unwrap_or(whole)).to_string_lossy().trim_start_matches("./").to_owned())
    };
    let variable = |(name, value): &(String, String)| {
        let value =
            if Path::new(value).exists() { format!("./{}", from_manifest(Path::new(value))?) } else { value.clone() };
        Ok((name.clone(), value.replace(".//", "/")))
    };
    let rtl = Rtl {
        sources: arguments
            .sources
            .iter()
            .map(|source| from_manifest(source).map(Source::Path))
            .collect::<Result<_>>()?,
        include_folders: arguments.include_folders.iter().map(|folder| from_manifest(folder)).collect::<Result<_>>()?,
        variables: arguments.variables.iter().map(variable).collect::<Result<_>>()?,
        defines: arguments.defines.clone(),
        parameters: arguments.parameters.iter().cloned().collect(),
        top: arguments.top.clone(),
        ..Rtl::default()
    };
    let cache = Cache::of_user()?;
    let design = Design::read(&rtl, &folder, Verilator::find(config.tools.verilator.as_deref(), &cache)?, &cache)?;
    let draft = porting::draft(&rtl, &design);
    let write = || File::create_new(&path)?.write_all(draft.text.as_bytes());
    write().with_context(|| format!("cannot write {}", path.display()))?;
    draft.notes.iter().for_each(|note| eprintln!("{note}"));
    eprintln!("Wrote {0}. Edit the lines marked CHECK, then run `hifuzz target check {0}`.", path.display());
    Ok(())
}
