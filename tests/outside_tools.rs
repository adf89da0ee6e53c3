//! Tests that need GNU binutils for RISC-V (Debian's binutils-riscv64-unknown-elf), or clang.

use std::fs;
use std::path::Path;
use std::process::Command;

use corpus::{ElfOptions, TestCase};
use isa::{Instruction, OPCODES, Opcode, Unit};
use rand::{RngExt, SeedableRng};

fn binutil(folder: &Path, tool: &str, arguments: &str) -> String {
    let mut command = Command::new(format!("riscv64-unknown-elf-{tool}"));
    toolchain::run(command.current_dir(folder).args(arguments.split(' '))).unwrap()
}

#[test]
fn the_assembler_turns_our_text_back_into_our_encodings() {
    let mut random = generator::Random::seed_from_u64(1);
    let mut draw = |opcode: &Opcode| Instruction(opcode.bits | random.random::<u32>() & !opcode.mask);
    let mut code: Vec<_> = OPCODES.iter().flat_map(|opcode| [opcode; 40]).map(|opcode| draw(opcode)).collect();
    code.retain(|instruction| instruction.assembles());
    assert!(code.iter().any(|instruction| instruction.opcode().unwrap().unit == Unit::Atomic));
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("a.s"), code.iter().map(|instruction| format!("{instruction}\n")).collect::<String>())
        .unwrap();
    binutil(folder.path(), "as", "-march=rv64g -mno-relax a.s -o a.o");
    binutil(folder.path(), "ld", "-Ttext=0x80000000 -e 0x80000000 a.o -o a.elf");
    binutil(folder.path(), "objcopy", "-O binary a.elf a.bin");
    let assembled = fs::read(folder.path().join("a.bin")).unwrap();
    assert_eq!(assembled.len(), 4 * code.len());
    for (ours, theirs) in code.iter().zip(assembled.chunks(4)) {
        assert_eq!(ours.0.to_le_bytes(), theirs, "{ours}");
    }
}

#[test]
fn binutils_read_our_elf_files() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let profile = harness::Manifest::read(&root.join("targets/rocket/target.yaml")).unwrap().profile;
    let image = TestCase::read(&root.join("tests/stored/test-case-v1"), ElfOptions::default())
        .unwrap()
        .image(&profile)
        .unwrap();
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("a.elf"), image.to_elf().unwrap()).unwrap();
    assert!(binutil(folder.path(), "nm", "a.elf").contains("0000000080080000 D tohost"));
    assert!(binutil(folder.path(), "objdump", "-d a.elf").contains("csrw\tmtvec"));
}

#[test]
fn an_ordinary_linked_elf_replays() {
    let folder = tempfile::tempdir().unwrap();
    let sum_to_ten = "
        .globl _start, tohost
        _start: li a0, 0; li a1, 10
        1: add a0, a0, a1; addi a1, a1, -1; bnez a1, 1b
        sd a0, tohost, t0
        2: j 2b
        .bss
        .balign 8
        tohost: .zero 8\n";
    fs::write(folder.path().join("a.s"), sum_to_ten).unwrap();
    binutil(folder.path(), "as", "-march=rv64gc -mno-relax a.s -o a.o");
    binutil(folder.path(), "ld", "-N -Ttext=0x80000000 a.o -o a.elf");
    let replayed =
        toolchain::run(Command::new(env!("CARGO_BIN_EXE_hifuzz")).arg("replay").arg(folder.path().join("a.elf")));
    assert!(replayed.unwrap().contains("agrees with Spike; stopped with 55"));
}

#[test]
fn edges_of_the_model_guide_a_campaign() {
    let folder = tempfile::tempdir().unwrap();
    let hifuzz = |arguments: &str| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_hifuzz"));
        toolchain::run(command.current_dir(folder.path()).args(arguments.split(' ')).args([
            "--target",
            "picorv32",
            "--metrics",
            "edges",
        ]))
        .unwrap()
    };
    hifuzz("--seed 1 --programs 20 --out out");
    let summary: serde_json::Value =
        serde_json::from_slice(&fs::read(folder.path().join("out/summary.json")).unwrap()).unwrap();
    let [covered, existing] = ["coverage", "coverage_points"].map(|key| summary[key]["edges"].as_u64().unwrap());
    assert!((100..existing).contains(&covered) && summary["coverage"]["mux"] == 0, "{summary}");
    // Only programs with a new edge are kept, and between them they have every edge.
    assert!((1..20).contains(&fs::read_dir(folder.path().join("out/corpus")).unwrap().count()));
    let measured: serde_json::Value = serde_json::from_str(&hifuzz("coverage --json out/corpus")).unwrap();
    assert_eq!(measured["coverage"]["edges"], covered);
}
