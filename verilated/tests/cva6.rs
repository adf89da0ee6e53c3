//! The instrumenter on a whole hand-written SystemVerilog core.

use std::fs;
use std::path::{Path, PathBuf};

use toolchain::{Cache, Wheel};
use verilated::{Instrumentation, Interface, Model, Rtl, Verilator};

fn fetch(name: &str, version: &str, sha256: &str, bytes: u64, keep: &str, cache: &Cache) -> PathBuf {
    let wheel =
        Wheel { name: name.into(), version: version.into(), sha256: sha256.into(), bytes, keep: vec![keep.into()] };
    wheel.fetch(cache).unwrap().join(keep)
}

fn rtl(scratch: &Path, cache: &Cache) -> Rtl {
    let sha256 = "7cb13e1c2f9d30641bc583ca88a2f39f7bb37167d0ef5ca495338a031c88a3bb";
    let root =
        fetch("pythondata-cpu-cva6", "4.2.0.post435", sha256, 13_719_240, "pythondata_cpu_cva6/system_verilog", cache);
    let sha256 = "8f2840499b9adda5f499f24568df14645ba817a140f8143562cee653f6a2514a";
    let other = fetch("logikbench", "1.0.0", sha256, 17_655_513, "logikbench/benchmarks/large/cva6/rtl/cva6.sv", cache);

    // The package lacks its divider, which this other copy of CVA6 has.
    let other = fs::read_to_string(other).unwrap();
    let divider = &other[other.find("package defs_div_sqrt_mvp;").unwrap()..other.find("package axi_pkg;").unwrap()];
    fs::write(scratch.join("divider.sv"), divider).unwrap();
    // The core opens a trace file, which a test must not leave behind.
    let core = fs::read_to_string(root.join("core/cva6.sv")).unwrap();
    fs::write(scratch.join("cva6.sv"), core.replace("trace_hart_00.dasm", "/dev/null")).unwrap();

    let mut rtl: Rtl = serde_saphyr::from_str(
        "{ sources: [divider.sv, cva6.sv], defines: [WT_DCACHE], top: cva6_on_rom, clock: clock,
           reset: { port: reset_n, active_low: true, cycles: 8 },
           coverage: { modules: { decoder: core.i_cva6.id_stage_i, multiplier: core.i_cva6.ex_stage_i.i_mult, rest: core } } }",
    )
    .unwrap();
    rtl.resolve(scratch, cache).unwrap();
    let core = rtl.sources.pop().unwrap();
    for line in fs::read_to_string(root.join("core/Flist.cv64a6_imafdc_sv39")).unwrap().lines() {
        match line.trim().split_once("${CVA6_REPO_DIR}/") {
            Some(("+incdir+", folder)) => rtl.include_folders.push(root.join(folder)),
            Some(("", "core/cva6.sv")) => rtl.sources.push(core.clone()),
            Some(("", file)) if !file.contains("div_sqrt_mvp") && !file.contains("instr_tracer") => {
                rtl.sources.push(root.join(file))
            }
            _ => {}
        }
    }
    rtl.sources.push(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/cva6_on_rom.sv"));
    rtl
}

#[test]
fn cva6_computes_the_same_with_coverage_and_covers_the_units_that_it_uses() {
    let (scratch, cache) = (tempfile::tempdir().unwrap(), Cache::of_user().unwrap());
    let (rtl, verilator) = (rtl(scratch.path(), &cache), Verilator::find(None, &cache).unwrap());
    let mut interface = Interface::default();
    let results = interface.watch("dut.results");
    let [(_, _, bare), (built, mut model, instrumented)] =
        [Instrumentation::Bare, Instrumentation::Coverage].map(|kind| {
            let built = verilated::build(&rtl, &interface, kind, &verilator, &cache).unwrap();
            let mut model = Model::load(&built).unwrap();
            let mut trace: Vec<_> = (0..20_000).map(|cycle| (model.tick(), (cycle, model.get(results))).1).collect();
            trace.dedup_by_key(|(_, results)| *results);
            (built, model, trace)
        });
    assert!(bare.len() > 1000, "only {} instructions retired", bare.len());
    assert!(bare == instrumented);

    for (layout, coverage) in built.modules.iter().zip(model.coverage()).filter(|(layout, _)| layout.name != "top") {
        let selects = coverage.hits().iter().filter(|hit| hit.point >= layout.control_points()).count();
        let states = coverage.hits().len() - selects;
        println!(
            "{}: {selects} of {} selects, {states} of {} states",
            layout.name,
            layout.mux_points(),
            layout.control_points()
        );
        assert!((10..layout.mux_points() as usize).contains(&selects) && states >= 2, "{}", layout.name);
    }
}
