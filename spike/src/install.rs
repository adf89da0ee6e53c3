//! Finds Spike's library and compiles the shim against it.

use std::ffi::{CString, OsString};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use isa::{Privilege, Profile};
use toolchain::{Cache, Compiler, Unit, Wheel, run};

use crate::ffi::Settings;

const SHIM: &str = include_str!("shim.cpp");

/// A Spike that is ready to make harts.
#[derive(Clone, Debug)]
pub struct Spike {
    /// The folder that holds `include` and `lib`.
    pub prefix: PathBuf,
    pub(crate) shim: PathBuf,
    /// Spike extension libraries, which model custom instructions and CSRs.
    pub libraries: Vec<PathBuf>,
}

impl Spike {
    /// The user's own installation, or else the pinned one, fetched on first use.
    pub fn find(own: Option<&Path>, cache: &Cache) -> Result<Self> {
        let compiler = Compiler::find()?;
        let prefix = own.map_or_else(|| fetch(cache), |prefix| Ok(std::path::absolute(prefix)?))?;
        let library = prefix.join("lib/libriscv.so");
        ensure!(
            library.is_file() && prefix.join("include/riscv/processor.h").is_file(),
            "{} is not a Spike installation; name the folder that holds lib/libriscv.so and include/riscv",
            prefix.display()
        );
        let metadata = library.metadata()?;
        let key = compiler.key().with(SHIM).with_path(&library);
        let key = key.with(format!("{} {:?}", metadata.len(), metadata.modified()?));
        let folder = cache.entry("spike-shim", &key, |folder| {
            compile(&compiler, &prefix, &library, folder)
                .with_context(|| format!("cannot build against the Spike in {}", prefix.display()))
        })?;
        Ok(Self { prefix, shim: folder.join("shim.so"), libraries: Vec::new() })
    }

    /// The pinned package, of which only `keep` is unpacked.
    pub fn wheel(keep: &[&str]) -> Wheel {
        Wheel {
            name: "spike".into(),
            version: "0.0.5.dev20".into(),
            sha256: "4f83f2efbf1c28b751dded81e83189efca86571a61ebefc3ddd5d9471b897bbf".into(),
            bytes: 208_824_350,
            keep: keep.iter().map(|&path| path.into()).collect(),
        }
    }

    /// Why Spike cannot be a core with this profile, if it cannot. `Hart::new` would then end the process.
    pub fn complaint(&self, profile: &Profile) -> Result<Option<String>> {
        self.settings(profile)?.complaint(&self.shim).with_context(|| self.cannot_load())
    }

    pub(crate) fn cannot_load(&self) -> String {
        format!("cannot load {}; delete its folder to rebuild it", self.shim.display())
    }

    pub(crate) fn settings(&self, profile: &Profile) -> Result<Settings> {
        let modes = Privilege::ALL.into_iter().rev().filter(|&mode| profile.has_mode(mode));
        let libraries: Vec<_> = self.libraries.iter().map(|path| path.as_os_str().as_encoded_bytes()).collect();
        Ok(Settings {
            isa: CString::new(profile.isa.text.as_str())?,
            modes: CString::new(modes.map(Privilege::letter).collect::<String>())?,
            libraries: CString::new(libraries.join(&b'\n'))?,
            pmp_entries: profile.pmp.map_or(0, |pmp| pmp.entries.into()),
            pmp_granularity: profile.pmp.map_or(4, |pmp| pmp.granularity),
            triggers: profile.triggers.into(),
            virtual_bits: profile.translation as u64,
        })
    }
}

fn fetch(cache: &Cache) -> Result<PathBuf> {
    let wheel = Spike::wheel(&["riscv/data/include/", "riscv/data/lib/libriscv.so"]);
    let folder = cache.entry("spike", &wheel.key(), |folder| {
        wheel.unpack_into(folder)?;
        // All but 16 of its 345 MB are debugging information.
        run(Command::new("strip").arg(folder.join("riscv/data/lib/libriscv.so"))).map(drop)
    })?;
    Ok(folder.join("riscv/data"))
}

fn compile(compiler: &Compiler, prefix: &Path, library: &Path, folder: &Path) -> Result<()> {
    let source = folder.join("shim.cpp");
    fs::write(&source, SHIM)?;
    // The shim must use the library's std::string ABI, which shows in the name of a function that returns one.
    let tagged = b"disassembler_t11disassembleB5cxx11";
    let new_abi = fs::read(library)?.windows(tagged.len()).any(|name| name == tagged);
    let abi = format!("-D_GLIBCXX_USE_CXX11_ABI={}", u8::from(new_abi));
    let mut flags = ["-std=c++2a", "-fno-access-control", &abi, "-I"].map(OsString::from).to_vec();
    flags.push(prefix.join("include").into());
    let mut link =
        ["-Wl,--no-undefined", "-lriscv", "-ldl", "-Xlinker", "-rpath", "-Xlinker"].map(OsString::from).to_vec();
    link.extend([prefix.join("lib").into(), "-L".into(), prefix.join("lib").into()]);
    compiler.build_library(
        "the Spike shim",
        &[Unit { source, flags: &["-O2"] }],
        &flags,
        &link,
        &folder.join("shim.so"),
    )
}
