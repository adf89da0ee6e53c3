//! Porting a core as docs/porting.md says, on PicoRV32 and its variants.

use std::fs;
use std::path::Path;

use tempfile::{TempDir, tempdir};
use toolchain::Cache;

use crate::common::*;

const RVFI: &str = "retirement:\n  rvfi: { prefix: rvfi_ }\n";

fn with_rtl() -> TempDir {
    let folder = tempfile::Builder::new().prefix("with space").tempdir().unwrap();
    let source = &manifest("picorv32").sources(&Cache::of_user().unwrap()).unwrap().verilog[0];
    fs::copy(source, folder.path().join("picorv32.v")).unwrap();
    folder
}

fn page() -> String {
    fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/porting.md")).unwrap()
}

/// Puts the tutorial's profile, with `isa` for its own, in place of the one that `target new` wrote.
fn complete(manifest: &Path, isa: &str) {
    let (draft, page) = (fs::read_to_string(manifest).unwrap(), page());
    let profile =
        page[page.find("\nprofile:\n").unwrap()..].split("```").next().unwrap().replace("rv32imc_zicntr", isa);
    fs::write(manifest, draft[..draft.find("\nprofile:\n").unwrap()].to_owned() + &profile).unwrap();
}

#[test]
fn the_tutorial_works_as_written() {
    let (folder, page) = (with_rtl(), page());
    let command =
        |start: &str| page.lines().find(|line| line.starts_with(start)).unwrap().strip_prefix("hifuzz ").unwrap();
    run(folder.path(), command("hifuzz target new")).exits(0);
    refuses(folder.path(), command("hifuzz target new"), &["picorv32.yaml exists"]);
    let failed = run(folder.path(), command("hifuzz target check")).exits(2).out;
    assert!(page.contains(failed.lines().last().unwrap()), "{failed}");

    complete(&folder.path().join("picorv32.yaml"), "rv32imc_zicntr");
    run(folder.path(), command("hifuzz target check")).exits(0);
    assert_eq!(fuzz(folder.path(), "--target picorv32.yaml --programs 10", "out"), [""; 0]);
}

#[test]
fn axi_lite_and_wishbone_are_recognised_and_an_end_state_is_enough() {
    let folder = with_rtl();
    for (top, bus, parameter, isa) in
        [("picorv32_axi", "axi", "ENABLE_REGS_16_31=0", "rv32e"), ("picorv32_wb", "wishbone", "ENABLE_MUL=0", "rv32i")]
    {
        let notes = run(folder.path(), &format!("target new --top {top} -G {parameter} .")).exits(0).err;
        assert!(notes.contains(&format!("bus: {bus},")) && notes.contains("RVFI: not recognised"), "{notes}");
        complete(&folder.path().join(format!("{top}.yaml")), isa);
        assert_eq!(fuzz(folder.path(), &format!("--target {top}.yaml --programs 20"), top), [""; 0]);
        assert!(
            json(&folder.path().join(top).join("summary.json"))["instructions"]["distinct"].as_u64() > Some(10_000)
        );
    }
}

#[test]
fn each_of_picorv32_s_test_bugs_is_caught() {
    let folder = tempdir().unwrap();
    for (bug, fault) in
        [(1, "wrong next pc"), (2, "wrong"), (3, "wrong register written"), (4, "wrong result"), (5, "wrong next pc")]
    {
        copy_target(
            "picorv32",
            folder.path(),
            &[("[RISCV_FORMAL", &format!("[RISCV_FORMAL, PICORV32_TESTBUG_00{bug}"))],
        );
        let titles = fuzz(folder.path(), "--target my.yaml --programs 2", &bug.to_string());
        assert!(titles.len() <= 2 && titles.iter().any(|title| title.contains(fault)), "bug {bug}: {titles:?}");
    }
}

#[test]
fn an_end_state_leaves_out_the_core_s_choices_and_shows_a_planted_fault() {
    let folder = tempdir().unwrap();
    let text = fs::read_to_string(target_folder("ibex").join("target.yaml")).unwrap();
    let retirement = &text[text.find("retirement:").unwrap()..text.find("profile:").unwrap()];
    // With no U-mode in use, Ibex's own bug cannot show.
    let (no_retirement, machine_only) = ((retirement, ""), ("[machine, user]", "[machine]"));
    let chosen = (
        "  differences:\n",
        "  differences:\n    - { name: m, reason: t, rule: { unmodelled: { csrs: \"mstatus, misa, mcounteren, menvcfg, 0x31a\" } } }\n",
    );
    copy_target("ibex", folder.path(), &[no_retirement, machine_only, chosen]);
    assert_eq!(fuzz(folder.path(), "--target my.yaml --programs 30", "right"), [""; 0]);
    assert_eq!(json(&folder.path().join("right/summary.json"))["programs_ended_early"], 0);

    let lost_lane = (
        "{ prefix: data_ }",
        "{ prefix: data_, signals: { wstrb: \"dut.data_be_o == 4'b0100 ? 4'b0 : dut.data_be_o\" } }",
    );
    copy_target("ibex", folder.path(), &[no_retirement, machine_only, chosen, lost_lane]);
    assert_eq!(fuzz(folder.path(), "--target my.yaml --programs 5", "wrong"), ["sb: wrong memory at the end"]);
    assert_eq!(findings(&folder.path().join("wrong"))[0]["self_check"], "fails");
}

#[test]
fn a_core_that_never_retires_is_a_broken_port_and_no_finding() {
    let folder = tempdir().unwrap();
    for (edit, step, advice) in [
        (("active_low: true", "active_low: false"), "reset", "active_low"),
        (
            (RVFI, "retirement:\n  rvfi: { prefix: rvfi_, signals: { valid: dut.rvfi_halt } }\n"),
            "first retirement",
            "valid signal",
        ),
    ] {
        copy_target("picorv32", folder.path(), &[edit]);
        refuses(folder.path(), "--target my.yaml --programs 100 --out out", &["port of picorv32 is broken", advice]);
        assert!(!folder.path().join("out").exists());
        let checked = run(folder.path(), "target check my.yaml").exits(2).out;
        assert!(checked.lines().last().unwrap().starts_with(&format!("FAILED {step}")), "{checked}");
    }
}

#[test]
fn the_probe_s_proposal_completes_a_bare_profile() {
    let folder = tempdir().unwrap();
    let text = fs::read_to_string(target_folder("ibex").join("target.yaml")).unwrap();
    let differences = &text[text.find("  differences:").unwrap()..];
    let features = "  isa: rv32imc_zicsr_zifencei_zicntr_zicclsm\n  modes: [machine, user]\n";
    copy_target(
        "ibex",
        folder.path(),
        &[(differences, ""), (features, "  isa: rv32i_zicsr_zifencei_zicclsm\n  modes: [machine]\n")],
    );
    let checked = run(folder.path(), "target check my.yaml").exits(0).out;
    let proposal = checked.split("Proposed for the profile:\n").nth(1).unwrap().split("\n\n").next().unwrap();

    copy_target("ibex", folder.path(), &[(differences, proposal), (features, "")]);
    let checked = run(folder.path(), "target check my.yaml").exits(0).out;
    assert!(!checked.contains("Proposed") && checked.contains("ok     user mode"), "{checked}");
    let titles = fuzz(folder.path(), "--target my.yaml --programs 50", "out");
    assert!(titles.len() == 1 && titles[0].starts_with("minstret:") && titles[0].ends_with("in U-mode"), "{titles:?}");

    copy_target("ibex", folder.path(), &[("irq_software_i, cause: 3", "irq_software_i, cause: 1")]);
    assert!(run(folder.path(), "target check my.yaml").exits(2).out.contains("FAILED interrupt pins"));
}

#[test]
fn a_core_with_its_memories_inside_runs_from_execute_only_code() {
    let folder = with_rtl();
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures");
    for file in ["inner_memories.sv", "inner_memories.yaml"] {
        fs::copy(fixtures.join(file), folder.path().join(file)).unwrap();
    }
    run(folder.path(), "target check inner_memories.yaml").exits(0);
    assert_eq!(fuzz(folder.path(), "--target inner_memories.yaml --programs 20", "right"), [""; 0]);
    assert_eq!(json(&folder.path().join("right/summary.json"))["programs_ended_early"], 0);

    // The core's stores now go to another bank than the harness reads.
    edit(
        &folder.path().join("inner_memories.yaml"),
        &folder.path().join("my.yaml"),
        &[("base: 0x40000502", "base: 0x40000506")],
    );
    assert_ne!(fuzz(folder.path(), "--target my.yaml --programs 2", "wrong"), [""; 0]);
}
