//! Coverage against answers worked out by hand. fixtures/coverage.sv shows the working.

use std::path::Path;

use toolchain::Cache;
use verilated::{BuiltModel, Input, Instrumentation, Interface, Model, Output, Rtl, Verilator};

const RTL: &str = "
sources: [coverage.sv]
top: fixtures
clock: clock
reset: { port: reset, cycles: 2 }
coverage:
  modules: { counter: counter, rules: rules, vectors: vectors, wide: wide, procedural: procedural }
  exclude: [monitor]
";

struct Bench {
    built: BuiltModel,
    model: Model,
    inputs: [Input; 2],
    y: Output,
}

fn build(rtl: &str, instrumentation: Instrumentation) -> anyhow::Result<Bench> {
    let cache = Cache::of_user()?;
    let mut rtl: Rtl = serde_saphyr::from_str(rtl)?;
    rtl.resolve(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures"), &cache)?;
    let mut interface = Interface::default();
    let (inputs, y) = (["go", "data"].map(|port| interface.drive(port)), interface.watch("dut.y"));
    let built = verilated::build(&rtl, &interface, instrumentation, &Verilator::find(None, &cache)?, &cache)?;
    Ok(Bench { model: Model::load(&built)?, built, inputs, y })
}

fn bench() -> Bench {
    build(RTL, Instrumentation::Coverage).unwrap()
}

impl Bench {
    /// Runs a test of one cycle with `go` and `data` 0, then one for each pair. Returns `y` in those.
    fn run(&mut self, cycles: &[[u64; 2]]) -> Vec<u64> {
        self.model.restore();
        let mut outputs = Vec::new();
        for values in cycles {
            self.inputs.iter().zip(values).for_each(|(&input, &value)| self.model.set(input, value));
            self.model.tick();
            outputs.push(self.model.get(self.y));
        }
        // The edge that ends a cycle samples it.
        self.model.tick();
        outputs
    }

    /// A module's covered control-register and mux points.
    fn covered(&mut self, name: &str) -> (usize, usize) {
        let module = self.built.modules.iter().position(|module| module.name == name).unwrap();
        let hits = self.model.coverage()[module].hits();
        let control = hits.iter().filter(|hit| hit.point < self.built.modules[module].control_points()).count();
        (control, hits.len() - control)
    }
}

#[test]
fn each_module_has_the_points_that_the_definitions_give() {
    let modules = bench().built.modules;
    let points: Vec<_> =
        modules.iter().map(|module| (module.name.as_str(), module.control_points(), module.mux_points())).collect();
    assert_eq!(
        points,
        [("counter", 8, 4), ("procedural", 2, 5), ("rules", 8, 11), ("vectors", 32, 1), ("wide", 1 << 20, 1)]
    );
}

#[test]
fn control_points_are_the_distinct_states() {
    let mut bench = bench();
    bench.run(&[[1, 0]; 600]);
    assert_eq!(bench.covered("counter"), (8, 4));
    // `narrow` stays 0, and `large_ == 5` holds once.
    assert_eq!(bench.covered("rules").0, 2);
    assert_eq!(bench.covered("vectors").0, 4);
    assert_eq!(bench.covered("wide").0, 601);
    assert_eq!(bench.covered("procedural").0, 2);
}

#[test]
fn a_select_must_take_both_values_within_one_test() {
    let mut bench = bench();
    bench.run(&[[1, 0]; 20]);
    // Phases 0, 1 and 2, in which only `go` and `phase[0]` change. Nothing is left of the first test.
    bench.run(&[[1, 0], [1, 0], [0, 0], [0, 0]]);
    assert_eq!(bench.covered("counter"), (3, 2));
    bench.run(&[[0, 0]; 20]);
    assert_eq!(bench.covered("counter"), (1, 0));
}

#[test]
fn conditions_on_blocking_variables_are_sampled_where_they_stand() {
    let mut bench = bench();
    // `odd` always changes. Beyond it: nothing; `seen`; the loop; an arm; the loop and an arm.
    for (data, selects) in [(0b0000, 1), (0b1000, 2), (0b0001, 2), (0b0100, 2), (0b0010, 3)] {
        bench.run(&[[0, data]]);
        assert_eq!(bench.covered("procedural").1, selects, "data {data:#06b}");
    }
}

#[test]
fn instrumentation_changes_no_output() {
    let inputs: Vec<_> = (0..500_u64).map(|cycle| [cycle * cycle / 3 % 2, cycle * cycle / 5 % 16]).collect();
    let outputs = bench().run(&inputs);
    assert_eq!(outputs, build(RTL, Instrumentation::Bare).unwrap().run(&inputs));
    assert!(outputs.windows(2).filter(|pair| pair[0] != pair[1]).count() > 400);
}

#[test]
fn a_mistyped_instance_gets_the_nearest_name() {
    let error = build(&RTL.replace("rules: rules", "rules: ruels"), Instrumentation::Coverage).err().unwrap();
    assert!(error.to_string().ends_with("ruels; the nearest is rules"), "{error}");
}

#[test]
fn a_change_to_an_included_file_gives_a_new_model() {
    let folder = tempfile::Builder::new().prefix("with space").tempdir().unwrap();
    let source = folder.path().join("top.sv");
    let top = "module fixtures (input clock, reset, go, data, output [7:0] y);\r\n`include \"value.svh\"\r\nendmodule";
    std::fs::write(&source, top).unwrap();
    for value in [5, 6] {
        std::fs::write(folder.path().join("value.svh"), format!("assign y = {value};")).unwrap();
        let rtl = RTL.replace("coverage.sv", &format!("{source:?}"));
        assert_eq!(build(&rtl, Instrumentation::Bare).unwrap().run(&[[0, 0]]), [value]);
    }
}
