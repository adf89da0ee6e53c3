//! The instruction table and constant loading, checked on Spike itself.

use isa::{Instruction, OPCODES, Operand, Profile, Reg, Unit, load_constant, op};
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

#[test]
fn every_opcode_has_spike_s_name_and_mask() {
    let hart = hart("rv64g");
    let name = |instruction| hart.disassemble(instruction).split_whitespace().next().unwrap().to_owned();
    for opcode in OPCODES {
        let instruction = plain(opcode);
        assert_eq!(name(instruction), opcode.name);
        // Fences ignore their reserved fields, which the table keeps zero.
        for bit in (0..32).filter(|bit| opcode.mask >> bit & 1 == 1 && opcode.unit != Unit::Fence) {
            assert_ne!(name(Instruction(instruction.0 ^ 1 << bit)), opcode.name, "bit {bit} is an operand");
        }
    }
}

#[test]
fn rv32_has_exactly_the_opcodes_that_the_table_gives_it() {
    let mut hart = hart("rv32g");
    for opcode in OPCODES.iter().filter(|opcode| !matches!(opcode.unit, Unit::Csr | Unit::Fence)) {
        hart.reset();
        hart.set_csr(isa::csr::MSTATUS, isa::csr::status::FS);
        let is_illegal =
            run(&mut hart, plain(opcode)).trap.is_some_and(|trap| trap.cause == isa::Cause::ILLEGAL_INSTRUCTION);
        assert_eq!(is_illegal, opcode.rv64_only, "{}", opcode.name);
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
