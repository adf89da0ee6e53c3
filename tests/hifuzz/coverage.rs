//! `hifuzz coverage`, and campaigns with other metrics.

use std::fs;

use isa::op;
use tempfile::tempdir;

use crate::common::*;

#[test]
fn a_corpus_has_the_coverage_of_its_campaign_in_every_metric() {
    let folder = tempdir().unwrap();
    let options = "--target ibex --metrics control-register,mux,toggle,line";
    fuzz(folder.path(), &format!("{options} --programs 20"), "out");
    fs::write(folder.path().join("out/corpus/notes.txt"), "not a program").unwrap();
    let measured = run(folder.path(), &format!("coverage {options} --json out/corpus")).exits(0).json();
    let summary = json(&folder.path().join("out/summary.json"));
    assert_eq!([&measured["coverage"], &measured["modules"]], [&summary["coverage"], &summary["modules"]]);
    for module in ["csr", "decode", "execute", "fetch", "load_store"] {
        let figures = measured["modules"][module].as_object().unwrap();
        assert!(
            figures.len() == 4 && figures.values().all(|points| points.as_u64() > Some(0)),
            "{module}: {figures:?}"
        );
    }
}

#[test]
fn the_verilator_file_totals_every_elf() {
    let folder = tempdir().unwrap();
    for (name, count) in [("two.elf", 2), ("three.elf", 3)] {
        let image = program32(&[&vec![op::XOR.with([5, 6, 7]); count]]);
        fs::write(folder.path().join(name), image.to_elf().unwrap()).unwrap();
    }
    let counts = |files: &str| {
        run(folder.path(), &format!("coverage --target picorv32 --verilator c.dat {files}")).exits(0);
        let text = fs::read_to_string(folder.path().join("c.dat")).unwrap();
        assert!(
            text.contains("v_toggle")
                && text.contains("v_line")
                && text.lines().skip(1).all(|line| line.contains("picorv32.v"))
        );
        text.lines().skip(1).map(|line| line.rsplit(' ').next().unwrap().parse::<u64>().unwrap()).collect::<Vec<_>>()
    };
    let (two, three, both) = (counts("two.elf"), counts("three.elf"), counts("."));
    assert!(two != three && two.iter().zip(&three).map(|(a, b)| a + b).eq(both));
    refuses(folder.path(), "coverage --target picorv32 --verilator nowhere/c.dat two.elf", &["nowhere/c.dat"]);
    refuses(folder.path(), "coverage --target picorv32 c.dat", &["c.dat", "neither"]);
}
