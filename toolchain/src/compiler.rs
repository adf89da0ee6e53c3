//! The user's C++ compiler, driven without make, which cannot build under a path with a space.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Result, anyhow, ensure};

use crate::{Key, progress, run};

pub struct Compiler {
    program: OsString,
    version: String,
}

/// One source file, with the flags that are its own.
pub struct Unit {
    pub source: PathBuf,
    pub flags: &'static [&'static str],
}

impl Compiler {
    /// `$CXX`, or g++.
    pub fn find() -> Result<Self> {
        Self::named(
            std::env::var_os("CXX").unwrap_or_else(|| "g++".into()),
            "install g++ 10 or newer, or set CXX to another compiler",
        )
    }

    /// `$CXX` if that is a clang, or else clang++.
    pub fn clang() -> Result<Self> {
        let own = Self::find().ok().filter(Self::is_clang);
        own.map_or_else(
            || Self::named("clang++".into(), "edge coverage needs clang, so install it or set CXX to one"),
            Ok,
        )
    }

    fn named(program: OsString, advice: &str) -> Result<Self> {
        ensure!(
            cfg!(all(target_os = "linux", target_arch = "x86_64")),
            "HiFuzz runs only on x86-64 Linux, so use such a machine, container or WSL 2"
        );
        let version = run(Command::new(&program).arg("--version"))
            .map_err(|_| anyhow!("the C++ compiler {} is missing; {advice}", program.display()))?;
        Ok(Self { program, version })
    }

    pub fn is_clang(&self) -> bool {
        self.version.contains("clang")
    }

    /// The start of the key of anything that this compiler builds.
    pub fn key(&self) -> Key {
        Key::default().with(&self.version)
    }

    /// Compiles `units` on every core, in order, and links them into the shared library `output`.
    pub fn build_library(
        &self,
        what: &str,
        units: &[Unit],
        flags: &[OsString],
        link_flags: &[OsString],
        output: &Path,
    ) -> Result<()> {
        let scratch = tempfile::tempdir_in(output.parent().unwrap_or(Path::new(".")))?;
        let object = |index: usize| scratch.path().join(format!("{index}.o"));
        let bar = progress::steps(&format!("Compiling {what}"), units.len() as u64);
        let next = AtomicUsize::new(0);
        let compile_remaining = || -> Result<()> {
            loop {
                let index = next.fetch_add(1, Ordering::Relaxed);
                let Some(unit) = units.get(index) else { return Ok(()) };
                let mut command = Command::new(&self.program);
                command.args(["-c", "-fPIC", "-w", "-pipe"]).args(unit.flags).args(flags);
                run(command.arg(&unit.source).arg("-o").arg(object(index)))
                    .inspect_err(|_| next.store(units.len(), Ordering::Relaxed))?;
                bar.inc(1);
            }
        };
        std::thread::scope(|scope| {
            let jobs = std::thread::available_parallelism().map_or(1, usize::from);
            let jobs: Vec<_> = (0..jobs).map(|_| scope.spawn(compile_remaining)).collect();
            jobs.into_iter().try_for_each(|job| job.join().expect("running a command does not panic"))
        })?;
        let mut link = Command::new(&self.program);
        link.args(["-shared", "-pthread", "-o"]).arg(output);
        run(link.args((0..units.len()).map(object)).args(link_flags))?;
        Ok(())
    }
}
