//! Faults planted in a scratch copy of Rocket. All are in one model, and `FAULT` picks one at start-up.

use std::fs;
use std::path::Path;

use tempfile::tempdir;
use toolchain::Cache;

use crate::common::*;

/// For each fault, the text that it replaces, with `@` for that text in the replacement.
const EDITS: [(&str, &str); 5] = [
    // xor and or lose bit 17.
    ("_logic_T_3 | _logic_T_8;", "(planted::fault == 1 ? ~64'h20000 : ~64'h0) & @"),
    // A store to bytes 4 and 5 of a word writes nothing.
    ("s1_mask_xwr;\n      end\n    end\n    if (s0_clk_en)", "planted::fault == 2 && s1_mask_xwr == 8'h30 ? 8'h0 : @"),
    // The FMA of doubles never raises underflow.
    ("dfma_io_out_bits_exc : _wexc_T_3;", "(planted::fault == 3 ? 5'h1d : 5'h1f) & @"),
    // The divider never answers a 32-bit operation into x19.
    ("state == 3'h6 | state == 3'h7;", "planted::fault == 4 && req_tag == 5'd19 && !req_dw ? 1'b0 : @"),
    // Not a fault, but the repair of Rocket's own: minstret leaves out ecall and ebreak.
    ("{{5'd0}, io_retire};", "planted::fault == 5 && exception ? 6'd0 : @"),
];

fn write_target(folder: &Path) {
    let sources = manifest("rocket").sources(&Cache::of_user().unwrap()).unwrap().verilog;
    let original = sources.iter().find(|source| source.to_string_lossy().ends_with("Config.v")).unwrap();
    let mut rtl = fs::read_to_string(original).unwrap();
    for (old, new) in EDITS {
        assert_eq!(rtl.matches(old).count(), 1, "{old}");
        rtl = rtl.replace(old, &new.replace('@', old));
    }
    let package = r#"package planted; int fault = $c32("atoi(getenv(\"FAULT\"))"); endpackage"#;
    fs::write(folder.join("faulty rocket.v"), format!("{package}\n{rtl}")).unwrap();
    fs::copy(target_folder("rocket").join("hardfloat.sv"), folder.join("hardfloat.sv")).unwrap();
    let manifest = fs::read_to_string(target_folder("rocket").join("target.yaml")).unwrap();
    let listed = manifest.lines().find(|line| line.contains("$rocket") && line.ends_with("Config.v")).unwrap();
    fs::write(folder.join("faulty.yaml"), manifest.replace(listed, "    - faulty rocket.v").replace('\n', "\r\n"))
        .unwrap();
}

#[test]
fn a_short_campaign_catches_each_planted_fault_and_nothing_once_rocket_is_repaired() {
    let folder = tempdir().unwrap();
    write_target(folder.path());
    let findings = |fault: usize| -> Vec<String> {
        let arguments = format!("--target faulty.yaml {} --seed 1 --programs 20 --out {fault}", cores(1));
        Ran::from(hifuzz(folder.path(), &arguments).env("FAULT", fault.to_string()).output().unwrap()).exits(0);
        titles(&folder.path().join(fault.to_string()))
    };
    assert_eq!(findings(5), [""; 0]);
    for (fault, title) in [
        (0, "minstret: wrong value read"),
        (1, "xor: wrong result"),
        (2, "wrong memory at the end"),
        (3, "fmul.d: wrong exception flags"),
        (4, "a result is never written"),
    ] {
        let titles = findings(fault);
        assert!(titles.contains(&title.into()), "fault {fault}: {titles:?}");
    }
}
