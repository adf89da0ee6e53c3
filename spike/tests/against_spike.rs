//! The instruction table and constant loading, checked on Spike itself.

use isa::{Cause, Instruction, OPCODES, Operand, Profile, Reg, Register, Unit, csr, load_constant, op};
use rand::{RngExt, SeedableRng};
use spike::{Hart, Spike};

fn hart(isa: &str) -> Hart {
    let profile = format!(
        "{{ isa: {isa}, modes: [machine, supervisor, user], reset_pc: 0x80000000,
            memory: [{{ kind: ram, base: 0x80000000, size: 0x20000 }}],
            code: {{ base: 0x80000000, size: 0x10000 }}, data: {{ base: 0x80010000, size: 0x10000 }} }}"
    );
    let profile: Profile = serde_saphyr::from_str(&profile).unwrap();
    Hart::new(&Spike::find(None, &toolchain::Cache::of_user().unwrap()).unwrap(), &profile).unwrap()
}

fn run(hart: &mut Hart, instruction: Instruction) -> spike::Step {
    hart.memory.write(hart.pc(), &Instruction::bytes(&[instruction]));
    hart.step()
}

/// Operands for which Spike prints no pseudo-instruction.
fn plain(opcode: &isa::Opcode) -> Instruction {
    let operands = opcode.operands.iter().zip((6..).step_by(2)).filter(|(operand, _)| **operand != Operand::Ordering);
    operands.fold(Instruction(opcode.bits), |instruction, (&operand, value)| {
        instruction.with(operand, if operand == Operand::Rounding { 0 } else { value })
    })
}

const WIDEST: [&str; 2] = ["rv32gcb_zicond", "rv64gcb_zicond"];

#[test]
fn every_opcode_has_spike_s_name_and_mask() {
    for hart in WIDEST.map(hart) {
        let name = |instruction| hart.disassemble(instruction).split_whitespace().next().unwrap().to_owned();
        for opcode in OPCODES.iter().filter(|opcode| opcode.widths.include(hart.profile().xlen())) {
            let instruction = plain(opcode);
            let own = name(instruction);
            assert_eq!(own.trim_end_matches(".rv32"), opcode.name);
            // Fences ignore their reserved fields, which the table keeps zero.
            let is_fixed = |bit: &u32| opcode.mask >> bit & 1 == 1 && opcode.unit != Unit::Fence;
            for bit in (0..32).filter(is_fixed) {
                assert_ne!(name(Instruction(instruction.0 ^ 1 << bit)), own, "bit {bit} is an operand");
            }
        }
    }
}

#[test]
fn each_isa_has_exactly_the_opcodes_that_the_table_gives_it() {
    for mut hart in ["rv32g", "rv64g", WIDEST[0], WIDEST[1]].map(hart) {
        let isa = hart.profile().isa.clone();
        for opcode in OPCODES.iter().filter(|opcode| !matches!(opcode.unit, Unit::Csr | Unit::Fence)) {
            hart.reset();
            hart.set_csr(csr::MSTATUS, csr::status::FS);
            let is_illegal = run(&mut hart, plain(opcode)).cause() == Some(Cause::ILLEGAL_INSTRUCTION);
            assert_eq!(is_illegal, !opcode.exists_in(isa.xlen, &isa.extensions), "{} in {}", opcode.name, isa.text);
        }
    }
}

#[test]
fn every_compressed_encoding_acts_as_its_expansion_or_is_illegal() {
    for mut hart in ["rv32gc", "rv64gc"].map(hart) {
        let (isa, start) = (hart.profile().isa.clone(), 0x8000_8000);
        hart.set_csr(csr::MSTATUS, csr::status::FS);
        hart.memory.write(0x8001_0000, &(0..0x4000_u32).map(|index| (index ^ index >> 8) as u8).collect::<Vec<_>>());
        for reg in Reg::all().skip(1) {
            hart.set(Register::X(reg), 0x8001_0000 + 0x108 * reg.index() as u64);
            hart.set(Register::F(reg), u64::MAX << 32 | reg.index() as u64);
        }
        let mut effect = |instruction: Instruction| {
            hart.set_pc(start);
            let step = run(&mut hart, instruction);
            let next = start + instruction.length();
            let is_jump = step.instruction.unit() == Some(Unit::Jump);
            let result =
                step.changed.map(|register| (register, hart.get(register).wrapping_sub(next * u64::from(is_jump))));
            // A transfer by 2 or 4 cannot be told from going on.
            let target = Some(hart.pc()).filter(|pc| !(start + 2..=start + 4).contains(pc));
            hart.undo(&step);
            (
                step.cause(),
                result,
                target,
                [step.load, step.store].map(|access| access.map(|access| (access.address, access.bytes, access.value))),
            )
        };
        for encoding in (0..1 << 16).filter(|bits| bits & 3 != 3).map(Instruction) {
            match encoding.compressed(&isa) {
                Some(form) => {
                    assert_eq!(effect(encoding), effect(encoding.expanded(&isa)), "{} {:#x}", form.name, encoding.0)
                }
                None => assert_eq!(effect(encoding).0, Some(Cause::ILLEGAL_INSTRUCTION), "{:#x}", encoding.0),
            }
        }
    }
}

#[test]
fn constants_load_exactly() {
    let mut random = rand::rngs::Xoshiro256PlusPlus::seed_from_u64(1);
    for isa in ["rv32g", "rv64g"] {
        let mut hart = hart(isa);
        let xlen = hart.profile().xlen();
        let edges = (0..64)
            .flat_map(|bit| [-0x801, -0x800, -1, 0, 0x7ff, 0x800].map(|near| (1_u64 << bit).wrapping_add_signed(near)));
        for value in edges.chain((0..500).map(|_| random.random())).flat_map(|value| [value, !value]) {
            hart.reset();
            let code = load_constant(Reg::T0, value, xlen);
            assert!(code.len() <= 8);
            code.into_iter().for_each(|instruction| _ = run(&mut hart, instruction));
            assert_eq!(hart.x(Reg::T0), value & xlen.mask(), "{isa}");
        }
    }
}

#[test]
fn accrued_flags_do_not_hide_an_instruction_s_own() {
    let mut hart = hart("rv64g");
    hart.set_csr(isa::csr::MSTATUS, isa::csr::status::FS);
    hart.set_flags(0b10001);
    // 0 / 0 is invalid.
    let step = run(&mut hart, op::FDIV_D.with([1, 0, 0, 0]));
    assert_eq!((step.accrued_flags, step.flags, hart.csr(isa::csr::FFLAGS)), (0b10001, 0b10000, Some(0b10001)));
}

#[test]
fn reset_brings_back_an_extension_that_misa_turned_off() {
    let mut hart = hart("rv64gc");
    run(&mut hart, op::CSRRCI.with([0, csr::MISA.into(), 1 << 2]));
    assert!(run(&mut hart, Instruction::C_NOP).trap.is_some());
    hart.reset();
    assert!(run(&mut hart, Instruction::C_NOP).trap.is_none());
}

#[test]
fn a_misaligned_atomic_traps_even_where_other_misaligned_accesses_do_not() {
    let mut hart = hart("rv64g_zicclsm");
    hart.set(Register::X(Reg::T0), 0x8001_0001);
    assert!(run(&mut hart, op::SD.with([0, 0, 5])).trap.is_none());
    assert_eq!(run(&mut hart, op::AMOADD_D.with([0, 6, 5, 5])).cause(), Some(Cause::STORE_ACCESS));
    assert_eq!(hart.memory.read_u64(0x8001_0001), 0);
}
