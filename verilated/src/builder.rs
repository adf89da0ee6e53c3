//! Builds a design into a shared library in the cache.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use toolchain::{Cache, Compiler, Unit, files_under, run, spinner};

use crate::coverage::ModuleLayout;
use crate::instrument::{Instrumented, instrument};
use crate::rtl::Rtl;
use crate::top::{self, Interface};
use crate::verilator::Verilator;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Instrumentation {
    /// The design as it is: the baseline of every speed figure.
    Bare,
    /// With control-register and mux coverage.
    Coverage,
}

#[derive(Clone, Debug)]
pub struct BuiltModel {
    /// Changes when the design or its coverage points do.
    pub id: String,
    pub modules: Vec<ModuleLayout>,
    pub(crate) library: PathBuf,
    pub(crate) reset_cycles: u32,
}

/// The model of `rtl`, whose paths are resolved, from the cache or built now.
pub fn build(
    rtl: &Rtl,
    interface: &Interface,
    instrumentation: Instrumentation,
    verilator: &Verilator,
    cache: &Cache,
) -> Result<BuiltModel> {
    let compiler = Compiler::find()?;
    let text = rtl.preprocess(verilator)?;
    let design_key = rtl.key(&text)?;
    let key = compiler.key().with(env!("SOURCE_HASH")).with(verilator.version()).with(design_key.hex());
    let key = key.with(format!("{interface:?}{instrumentation:?}"));
    let folder = cache.entry("model", &key, |folder| {
        let scratch = tempfile::tempdir_in(folder)?;
        let design = match instrumentation {
            Instrumentation::Bare => Instrumented::bare(text),
            Instrumentation::Coverage => instrument(rtl, &text, verilator, scratch.path())?,
        };
        fs::write(scratch.path().join("design.sv"), &design.text)?;
        fs::write(scratch.path().join("top.sv"), top::generate(rtl, interface, &design.probes)?)?;
        verilate(&rtl.top, verilator, scratch.path())?;
        compile(&rtl.top, &compiler, verilator, scratch.path(), &folder.join("model.so"))?;

        let id = design_key.with(format!("{:?}", design.probes));
        Ok(fs::write(folder.join("model.json"), serde_json::to_vec(&(id.hex(), design.modules))?)?)
    })?;
    let description = fs::read(folder.join("model.json")).ok().and_then(|json| serde_json::from_slice(&json).ok());
    let (id, modules) =
        description.with_context(|| format!("{} is damaged; delete it to rebuild it", folder.display()))?;
    Ok(BuiltModel { id, modules, library: folder.join("model.so"), reset_cycles: rtl.reset.cycles })
}

fn verilate(name: &str, verilator: &Verilator, folder: &Path) -> Result<()> {
    let _working = spinner(&format!("Verilating {name}"));
    let mut command = verilator.command();
    command.current_dir(folder).args([
        "--cc",
        "--savable",
        "-O3",
        "--prefix",
        "Vtop",
        "--Mdir",
        "cpp",
        "--top-module",
        top::NAME,
    ]);
    // State without a reset starts at zero, so that a result depends only on the program.
    command.args(["--x-assign", "0", "--x-initial", "0", "--output-groups", "0"]);
    run(command.args(["design.sv", "top.sv"])).with_context(|| format!("Verilator cannot build {name}"))?;
    Ok(())
}

fn compile(name: &str, compiler: &Compiler, verilator: &Verilator, folder: &Path, library: &Path) -> Result<()> {
    let generated = folder.join("cpp");
    let mut sources = files_under(&generated)?;
    sources.retain(|file| file.extension().is_some_and(|extension| extension == "cpp"));
    let (slow, fast): (Vec<_>, Vec<_>) = sources.into_iter().partition(|file| {
        // Restoring a snapshot is among the code that Verilator expects to run only once.
        file.to_string_lossy().ends_with("__Slow.cpp")
            && !fs::read_to_string(file).is_ok_and(|code| code.contains("::__Vdeserialize("))
    });
    let shim = generated.join("shim.cpp");
    fs::write(&shim, include_str!("shim.cpp"))?;
    let runtime = ["verilated.cpp", "verilated_save.cpp", "verilated_threads.cpp"];
    let runtime = runtime.map(|file| verilator.include_folder().join(file));

    // On Rocket, -O1 runs as fast as -O2 and 8% faster than -Os, and compiles soonest.
    let unit = |optimisation| move |source| Unit { source, optimisation };
    let mut units: Vec<_> = fast.into_iter().chain([shim]).chain(runtime).map(unit("-O1")).collect();
    units.extend(slow.into_iter().map(unit("-O0")));
    let mut flags = [
        "-std=gnu++17",
        "-fvisibility=hidden",
        "-fcf-protection=none",
        "-fno-stack-protector",
        "-ftls-model=local-dynamic",
    ]
    .map(OsString::from)
    .to_vec();
    // Standard output is kept for results, so `$display` goes to standard error.
    flags.push("-DVL_PRINTF(...)=fprintf(stderr, __VA_ARGS__)".into());
    for include in [generated, verilator.include_folder(), verilator.include_folder().join("vltstd")] {
        flags.extend(["-I".into(), include.into()]);
    }
    compiler.build_library(name, &units, &flags, &["-Wl,--no-undefined".into()], library)
}
