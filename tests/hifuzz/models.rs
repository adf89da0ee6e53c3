//! What a result may depend on: the program and the target, and nothing else.

use corpus::{Image, Item, Layout, Program};
use generator::{Generator, Random};
use harness::{Core, End, Harness, Instrumentation, Retirement, Verdict};
use isa::{Reg, csr, op};
use rand::SeedableRng;

use crate::common::*;

fn programs(core: &Core, count: u64) -> Vec<Program> {
    let mut generator = Generator::new(&core.spike, &core.profile).unwrap();
    (0..count).map(|seed| generator.generate_random(&mut Random::seed_from_u64(seed)).unwrap().program).collect()
}

fn images(core: &Core, count: u64) -> Vec<Image> {
    programs(core, count).iter().map(|program| Layout::new(&core.profile).image(program).unwrap()).collect()
}

fn trace(harness: &mut Harness, image: &Image) -> (Vec<Retirement>, Verdict) {
    let mut trace = Vec::new();
    let verdict = harness.trace(image, |retirement| trace.push(*retirement));
    (trace, verdict)
}

#[test]
fn instrumented_and_bare_models_retire_the_same_trace() {
    let cores = [Instrumentation::default(), Instrumentation::BARE].map(|kind| build("rocket", &kind));
    let [mut instrumented, mut bare] = cores.each_ref().map(|core| Harness::new(core).unwrap());
    assert!(cores[1].model.modules.is_empty());
    for image in images(&cores[0], 6) {
        let expected = trace(&mut bare, &image);
        assert!(expected.1.distinct > 1000);
        assert!(trace(&mut instrumented, &image) == expected);
    }
}

#[test]
fn a_run_does_not_depend_on_those_before_it() {
    let core = bundled("rocket");
    let (mut harness, images) = (Harness::new(&core).unwrap(), images(&core, 3));
    let outcomes = [0, 1, 2, 0].map(|index| {
        let trace = trace(&mut harness, &images[index]);
        (trace, harness.system.coverage().iter().map(|module| module.hits().to_vec()).collect::<Vec<_>>())
    });
    assert!(outcomes[0] == outcomes[3] && outcomes[0] != outcomes[1]);
}

#[test]
fn distinct_counts_a_program_s_own_instructions_once() {
    let core = bundled("rocket");
    let mut program = programs(&core, 1).remove(0);
    let counter = Reg::from(7);
    let leave = Item::Transfer { instruction: op::JAL.with([0, 0]), target: corpus::Target::End };
    let looped = [op::ECALL.with([]), op::ADDI.with([7, 7, -1]), op::BNE.with([7, 0, -8])].map(Item::Instruction);
    program.scratch = Reg::T0;
    program.blocks.truncate(1);
    program.blocks[0].items = [&[Item::Constant { rd: counter, value: 10 }], &looped[..], &[leave]].concat();
    let verdict = Harness::new(&core).unwrap().run(&Layout::new(&core.profile).image(&program).unwrap());
    assert_eq!((verdict.distinct, verdict.end), (5, End::Stopped { value: 1 }));
}

#[test]
fn a_program_that_leaves_defined_behaviour_ends_without_a_finding() {
    let core = bundled("rocket");
    let (mut harness, valid) = (Harness::new(&core).unwrap(), programs(&core, 1).remove(0));
    for (stray, expected) in [
        (op::SW.with([0, 0, 7]), "reaches outside its data"),
        (op::JALR.with([0, 0, 7]), "leaves its code"),
        (op::JAL.with([0, -4]), "keeps looping"),
        (op::CSRRW.with([0, csr::MTVEC.into(), 7]), "leaves a CSR with a value whose effect is not defined"),
        (op::CSRRW.with([0, csr::MISA.into(), 7]), "writes a CSR value whose effect is not defined"),
        (
            op::CSRRW.with([0, csr::SATP.into(), 0]),
            "relies on translation or PMP that has changed since the last fence",
        ),
    ] {
        let mut program = valid.clone();
        program.blocks[0]
            .items
            .splice(..0, [Item::Constant { rd: Reg::from(7), value: 0x9000_0000 }, Item::Instruction(stray)]);
        let verdict = harness.run(&Layout::new(&core.profile).image(&program).unwrap());
        assert!(matches!(verdict.end, End::Undefined { reason, .. } if reason == expected), "{}", verdict.end);
        assert!(verdict.mismatches.is_empty());
    }
}

#[test]
fn bench_prints_its_figures_as_json() {
    let figures =
        run(tempfile::tempdir().unwrap().path(), "bench --json --programs 10 --strategy random").exits(0).json();
    for part in ["bare", "coverage", "lock_step", "campaign"] {
        assert!(figures[part]["cycles_per_cpu_second"].as_f64() > Some(0.0), "{figures}");
    }
    let programs = &figures["programs"];
    for (share, least) in
        [("prevalence", 0.95), ("supervisor", 0.05), ("user", 0.05), ("paged", 0.05), ("zero_or_nan", 0.05)]
    {
        assert!((least..1.0).contains(&programs[share].as_f64().unwrap()), "{programs}");
    }
    assert!(
        programs["mean_dependency_chain"].as_f64() > Some(25.0) && programs["opcodes_executed"].as_u64() > Some(190),
        "{programs}"
    );
    assert!((1.0..10.0).contains(&figures["cycles_per_distinct_instruction"].as_f64().unwrap()));
}
