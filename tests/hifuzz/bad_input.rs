//! Each mistake gets exit code 2 and a message that names the file and the cause.

use std::fs;

use corpus::TestCase;
use tempfile::tempdir;

use crate::common::*;

#[test]
fn mistyped_options_and_targets() {
    let folder = tempdir().unwrap();
    refuses(folder.path(), "--corse 0", &["--corse", "--cores"]);
    refuses(folder.path(), "--cores 3-1", &["3-1", "ranges"]);
    refuses(folder.path(), "--cores 100000", &["none of the cores"]);
    refuses(folder.path(), "--time soon", &["soon"]);
    refuses(folder.path(), "--strategy randon", &["randon", "random"]);
    refuses(folder.path(), "--target rockett", &["rockett", "give boom, cva6, ibex, picorv32, rocket"]);
    refuses(folder.path(), "--target mine.yaml", &["mine.yaml", "No such file"]);
    assert_eq!(names_in(folder.path()), [""; 0]);
}

#[test]
fn mistakes_in_a_configuration() {
    let folder = tempdir().unwrap();
    for (text, cause) in [
        ("block_agent:\n  learning_rat: 0.1\n", "learning_rat"),
        ("program_agent: { batch: 0 }", "batch is 0"),
        ("baseline: [", "line"),
    ] {
        fs::write(folder.path().join("my.yaml"), text).unwrap();
        refuses(folder.path(), "--config my.yaml", &["my.yaml", cause]);
    }
    for tool in ["spike", "verilator"] {
        fs::write(folder.path().join("my.yaml"), format!("tools: {{ {tool}: nowhere }}")).unwrap();
        refuses(folder.path(), "--config my.yaml", &["nowhere is not a", "installation"]);
    }
}

#[test]
fn mistakes_in_a_manifest() {
    let folder = tempdir().unwrap();
    let manifest = fs::read_to_string(target_folder("rocket").join("target.yaml")).unwrap();
    for (old, new, cause) in [
        ("  clock: clock", "  clok: clock", "clok"),
        ("version: 1", "version: 2", "version 2"),
        ("isa: rv64", "isa: rv128", "rv128"),
        ("csrs: time", "csrs: tyme", "tyme"),
        ("data: { base: 0x80080000", "data: { base: 0x80040000", "overlap"),
    ] {
        fs::write(folder.path().join("my.yaml"), manifest.replacen(old, new, 1)).unwrap();
        refuses(folder.path(), "target build my.yaml", &["my.yaml", cause]);
    }
}

#[test]
fn a_wrong_name_in_a_manifest_gets_its_line_and_the_nearest_valid_one() {
    let folder = tempdir().unwrap();
    for (old, new, nearest) in [
        ("rtl/ibex_top.sv", "rtl/ibex_tpo.sv", "ibex_top.sv"),
        ("$LOWRISC/ip/prim/rtl/prim_mubi", "$LOWRISK/ip/prim/rtl/prim_mubi", "LOWRISC"),
        ("top: ibex_top", "top: ibx_top", "ibex_top"),
        ("  clock: clk_i", "  parameters: { PMPEnabel: 1 }\n  clock: clk_i", "PMPEnable"),
        ("clock: clk_i", "clock: clock_i", "clk_i"),
        ("scan_rst_ni", "scan_rst_n", "scan_rst_ni"),
        ("pin: irq_timer_i", "pin: irq_time_i", "irq_timer_i"),
        ("prefix: data_", "prefix: dat_", "data_req_o"),
        ("pc_wdata: null", "pc_wdate: null", "pc_wdata"),
        ("u_ibex_core.csr_mtval", "u_ibex_core.csr_mtvall", "csr_mtval"),
        ("dut.u_ibex_core.exc_cause", "dut.u_ibex_cor.exc_cause", "u_ibex_core"),
        ("exc_cause.lower_cause", "exc_cause.lower_case", "lower_cause"),
        ("u_ibex_core.if_stage_i", "u_ibex_core.if_stage", "u_ibex_core.if_stage_i"),
        ("_zifencei_", "_zifence_", "zifencei"),
    ] {
        let text = copy_target("ibex", folder.path(), &[(old, new)]);
        let line = text[..text.find(new).unwrap()].matches('\n').count() + 1;
        refuses(
            folder.path(),
            "target build my.yaml",
            &[&format!("my.yaml:{line}: "), &format!("the nearest is {nearest}")],
        );
    }
}

#[test]
fn rtl_that_does_not_compile_is_named_with_its_line() {
    let folder = tempdir().unwrap();
    let rtl = "module core (input clock, output y);\r\n  wire ready = 1;\r\n  assign y = raedy & clock;\r\nendmodule";
    fs::write(folder.path().join("my core.sv"), format!("`default_nettype none\r\n{rtl}")).unwrap();
    refuses(folder.path(), "target new --top core 'my core.sv'", &["my core.sv:4", "raedy", "'ready'"]);
    assert_eq!(names_in(folder.path()), ["my core.sv"]);
}

#[test]
fn cut_off_damaged_and_foreign_files() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("input");
    TestCase::Imported(program(&[])).write(&path).unwrap();
    run(folder.path(), "replay input").exits(0);
    let (test_case, elf) = (fs::read(&path).unwrap(), program(&[]).to_elf().unwrap());
    let changed = |bytes: &[u8], at: usize, value| [&bytes[..at], &[value], &bytes[at + 1..]].concat();
    let rv32 = corpus::Image { xlen: isa::Xlen::Rv32, ..program(&[]) }.to_elf().unwrap();
    for (bytes, cause) in [
        (test_case[..test_case.len() / 2].to_vec(), "cut off"),
        (test_case[..8].to_vec(), "cut off"),
        (changed(&test_case, 100, 0x55), "damaged"),
        (changed(&test_case, 8, 9), "version 9"),
        (elf[..0x1010].to_vec(), "cut off"),
        (changed(&elf, 18, 62), "X86_64"),
        (rv32, "RV32"),
        (b"addi x1, x0, 1\n".to_vec(), "neither"),
        (Vec::new(), "neither"),
    ] {
        fs::write(&path, bytes).unwrap();
        refuses(folder.path(), "replay input", &["input", cause]);
    }
    fs::File::create(&path).unwrap().set_len(1 << 30).unwrap();
    refuses(folder.path(), "replay input", &["input", "over 256 MiB"]);
}

#[test]
fn a_damaged_campaign_folder_is_left_as_it_is() {
    let folder = tempdir().unwrap();
    run(folder.path(), "--programs 1 --out out").exits(0);
    let summary = fs::read(folder.path().join("out/summary.json")).unwrap();
    fs::write(folder.path().join("out/checkpoint"), "HiFuzzCP").unwrap();
    refuses(folder.path(), "--programs 1 --out out", &["out/checkpoint", "damaged"]);
    assert_eq!(fs::read(folder.path().join("out/summary.json")).unwrap(), summary);
}

#[test]
fn a_missing_compiler_or_pip_gets_one_sentence() {
    let folder = tempdir().unwrap();
    let no_compiler = Ran::from(hifuzz(folder.path(), "").env("CXX", "no-such-c++").output().unwrap()).exits(2).err;
    assert!(no_compiler.lines().count() == 1 && no_compiler.contains("install g++"), "{no_compiler}");

    let mut command = hifuzz(folder.path(), "");
    command.env("HIFUZZ_CACHE", folder.path()).env("PATH", folder.path()).env("CXX", "/bin/true");
    let no_pip = Ran::from(command.output().unwrap()).exits(2).err;
    assert!(no_pip.lines().count() == 1 && no_pip.contains("pip is missing"), "{no_pip}");
}
