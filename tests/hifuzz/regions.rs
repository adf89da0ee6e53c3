//! What a profile says of memory, and of instructions that Spike lacks.

use std::fs;
use std::process::Command;

use isa::{Instruction, op};
use tempfile::tempdir;
use toolchain::Cache;

use crate::common::*;

const ROM: &str = "{ kind: rom, base: 0x10000, size: 0x10000 }";

#[test]
fn regions_and_unmapped_addresses_do_what_the_profile_says() {
    let folder = tempdir().unwrap();
    // Ibex's trap vector is the start of its ROM at first, and it then traps for ever.
    let (faults, ends) = ("loops for ever", "not modelled");
    let with_io = |attributes: &str| format!("{ROM}\n    - {{ kind: io, base: 0x5000, size: 0x100{attributes} }}");
    let unmapped = |what: &str| format!("{ROM}\n  unmapped: {what}");
    let (word, store) = (op::LW.with([15, 0, 5]), op::SH.with([5, 1, 5]));
    for (memory, access, end) in [
        (ROM.to_owned(), word, faults),
        (unmapped("never"), word, ends),
        (unmapped("{ reads: 0x5a }"), word, "stopped with 1515870810"),
        (with_io(""), word, "stopped with 0"),
        (with_io(", sizes: [1, 2]"), word, ends),
        (with_io(""), store, ends),
        (with_io(", misaligned: true"), store, "stopped with 0"),
        (with_io(", permissions: r"), op::SH.with([5, 2, 5]), faults),
    ] {
        copy_target("ibex", folder.path(), &[(ROM, &memory)]);
        let vector = [set32(5, 0x10000), vec![op::CSRRW.with([0, isa::csr::MTVEC.into(), 5])]].concat();
        let report = [set32(14, TOHOST), vec![op::SW.with([15, 0, 14])]].concat();
        fs::write(
            folder.path().join("a.elf"),
            program32(&[&vector, &set32(5, 0x5000), &[access], &report]).to_elf().unwrap(),
        )
        .unwrap();
        let replayed = run(folder.path(), "replay --target my.yaml a.elf");
        assert!(
            replayed.out.contains(end) && !replayed.out.contains("MISMATCH"),
            "{memory}: {}{}",
            replayed.out,
            replayed.err
        );
    }
}

/// PicoRV32's own `getq` and `setq`, which move a value through a register that is not among x0 to x31.
const EXTENSION: &str = r#"
#include "riscv/extension.h"
static reg_t q;
static reg_t run(processor_t* core, insn_t instruction, reg_t pc) {
    auto& x = core->get_state()->XPR;
    if (instruction.bits() >> 25) q = x[instruction.rs1()]; else x.write(instruction.rd(), q);
    return pc + 4;
}
struct Queue : extension_t {
    const char* name() const override { return "queue"; }
    std::vector<insn_desc_t> get_instructions(const processor_t&) override { return {{0xb, 0xfc00007f, run, run, run, run, run, run, run, run}}; }
    std::vector<disasm_insn_t*> get_disasms(const processor_t*) override { return {}; }
};
REGISTER_EXTENSION(queue, [] { return new Queue; })
"#;

#[test]
fn a_custom_instruction_is_a_mismatch_until_it_is_declared_or_modelled() {
    let folder = tempdir().unwrap();
    let (setq, getq) = (Instruction(1 << 25 | 5 << 15 | 2 << 7 | 0xb), Instruction(2 << 15 | 6 << 7 | 0xb));
    fs::write(folder.path().join("a.elf"), program32(&[&set32(5, 77), &[setq, getq]]).to_elf().unwrap()).unwrap();
    let replay = |edits: &[(&str, &str)]| {
        copy_target("picorv32", folder.path(), &[&[("ENABLE_MUL: 1", "ENABLE_MUL: 1, ENABLE_IRQ: 1")], edits].concat());
        run(folder.path(), "replay --target my.yaml a.elf")
    };
    replay(&[]).exits(1);
    let declared =
        "  differences:\n    - { name: q, reason: own, rule: { custom_encodings: { mask: 0x7f, bits: 0xb } } }\n";
    assert!(replay(&[("  differences:\n", declared)]).exits(2).out.contains("not modelled"));

    fs::write(folder.path().join("queue.cpp"), EXTENSION).unwrap();
    let spike = spike::Spike::find(None, &Cache::of_user().unwrap()).unwrap();
    let mut compile = Command::new("g++");
    compile
        .current_dir(folder.path())
        .args("-std=c++20 -D_GLIBCXX_USE_CXX11_ABI=0 -shared -fPIC queue.cpp -o queue.so -I".split(' '));
    toolchain::run(compile.arg(spike.prefix.join("include"))).unwrap();
    let isa = ("_zicntr", "_zicntr_xqueue");
    assert!(replay(&[isa]).exits(2).err.contains("queue"));
    replay(&[isa, ("profile:", "spike_libraries: [queue.so]\nprofile:")]).exits(0);
}
