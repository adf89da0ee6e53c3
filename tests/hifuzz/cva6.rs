//! CVA6's publicly reported bugs, each at the instruction that is wrong, and its AXI port.

use harness::{End, Harness};
use isa::{Csr, Instruction, csr, op};
use tempfile::tempdir;

use crate::common::*;

const ROUND_DOWN: i64 = 2;

/// Sets `f1` and `f2`.
fn doubles(a: f64, b: f64) -> Vec<Instruction> {
    let load = |fd, value: f64| [set(5, value.to_bits()), vec![op::FMV_D_X.with([fd, 5])]].concat();
    [write(csr::MSTATUS, csr::status::FS), load(1, a), load(2, b)].concat()
}

/// Each program, with its wrong instruction, the right outcome and CVA6's.
fn bugs() -> Vec<(Vec<Instruction>, [&'static str; 3])> {
    let then = |before: Vec<Instruction>, last: Instruction| [before, vec![last]].concat();
    let (pmpaddr1, nops) = (Csr(csr::PMPADDR0.0 + 1), vec![op::ADDI.with([0, 0, 0]); 8]);
    let locked =
        [write(csr::PMPADDR0, 0x2400_0000), write(pmpaddr1, 0x2400_1000), write(csr::PMPCFG0, 0x8f00)].concat();
    // With MPRV, loads are translated as S-mode's.
    let paged =
        [write(csr::PMPADDR0, u64::MAX), write(csr::PMPCFG0, 0x1f), write(csr::SATP, 8 << 60 | DATA >> 12)].concat();
    let wild_load =
        [paged, set(8, 1 << 45), write(csr::MSTATUS, 1 << 17 | 1 << 11), vec![op::LD.with([6, 0, 8])]].concat();
    vec![
        (vec![op::ECALL.with([])], ["ecall", "tval = 0x0", "tval = 0x73"]),
        (
            [write(csr::MINSTRET, 1 << 40), read(csr::MINSTRET)].concat(),
            ["csrrs x6, minstret, x0", "x6 = 0x10000000000", "x6 = 0x"],
        ),
        (
            [write(csr::MSTATUS, 2 << 11), read(csr::MSTATUS)].concat(),
            ["csrrs x6, mstatus, x0", "x6 = 0xa00000000", "x6 = 0xa00001000"],
        ),
        (read(Csr(0x323)), ["csrrs x6, mhpmevent3, x0", "no trap", "illegal instruction"]),
        (
            [write(csr::MSTATUS, 1 << 13), nops, vec![op::FLD.with([1, 0, 31])], read(csr::MSTATUS)].concat(),
            ["csrrs x6, mstatus, x0", "x6 = 0x8000000a00006000", "x6 = 0xa00006000"],
        ),
        (
            [locked, write(csr::PMPADDR0, 0x2400_0400), read(csr::PMPADDR0)].concat(),
            ["csrrs x6, pmpaddr0, x0", "x6 = 0x24000000", "x6 = 0x24000400"],
        ),
        (wild_load, ["ld x6, 0(x8)", "load page fault", "load access fault"]),
        (
            then(set(5, DATA + 2), op::LR_W.with([0, 6, 5])),
            ["lr.w x6, (x5)", "load address misaligned", "store address misaligned"],
        ),
        (then(set(5, DATA + 4), op::SC_W.with([0, 6, 0, 5])), ["sc.w x6, x0, (x5)", "x6 = 0x1", "x6 = 0x0"]),
        (
            then(doubles(0.0, 2.5), op::FMUL_D.with([0, 1, 2, ROUND_DOWN])),
            ["fmul.d f0, f1, f2, rdn", "f0 = 0x0 (0.0)", "f0 = 0x8000000000000000"],
        ),
        (
            then(doubles(1.0, 3.0), op::FDIV_D.with([0, 1, 2, ROUND_DOWN])),
            ["fdiv.d f0, f1, f2, rdn", "f0 = 0x3fd5555555555555 (0.3333333333333333)", "f0 = 0x3fd5555555555556"],
        ),
    ]
}

#[test]
fn each_known_bug_is_a_mismatch_at_its_instruction_and_rocket_has_none_of_them() {
    let folder = tempdir().unwrap();
    for (body, [instruction, right, wrong]) in bugs() {
        write_elf(&folder.path().join("bug.elf"), &[&body]);
        let replayed = run(folder.path(), "replay --target cva6 --json bug.elf").exits(1).json();
        let first = &replayed["results"][0]["mismatches"][0];
        assert_eq!([&first["instruction"], &first["expected"]], [instruction, right]);
        assert!(first["actual"].as_str().unwrap().starts_with(wrong), "{first}");
        let on_rocket = run(folder.path(), "replay --json --max-instructions 1000 bug.elf").json();
        assert_eq!(on_rocket["results"][0]["mismatches"], serde_json::json!([]), "{instruction}");
    }
}

#[test]
fn atomics_and_exclusives_agree_on_any_bus_timing() {
    let atomics = isa::OPCODES.iter().filter(|opcode| opcode.name.starts_with("amo"));
    let atomics = atomics.zip(1_u64..).flat_map(|(opcode, number)| {
        [set(5, number.wrapping_mul(0x9e37_79b9_7f4a_7c15)), vec![opcode.with([0, 6, 5, 31]), op::LD.with([7, 0, 31])]]
            .concat()
    });
    let (reserve, conditional) = (op::LR_D.with([0, 6, 31]), op::SC_D.with([0, 7, 5, 31]));
    let mut image = program(&[&atomics.collect::<Vec<_>>(), &[reserve, conditional, conditional]]);
    let mut harness = Harness::new(&bundled("cva6")).unwrap();
    for seed in 0..20 {
        let mut results = Vec::new();
        image.bus_seed = seed;
        let verdict = harness.trace(&image, |retired| {
            results.extend(retired.value.filter(|_| retired.instruction == Some(conditional)))
        });
        assert_eq!(
            (verdict.mismatches, verdict.end, results),
            (Vec::new(), End::Stopped { value: 1 }, vec![0, 1]),
            "seed {seed}"
        );
    }
}
