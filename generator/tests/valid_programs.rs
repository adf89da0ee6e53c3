//! Generated programs, laid out afresh and run on Spike alone, for several kinds of core.

use std::collections::{BTreeSet, HashMap};

use corpus::{Image, Item, Layout, Program};
use generator::{BlockPlan, Generator, ProgramPlan, Random};
use isa::{Csr, Extension, OPCODES, Privilege, Profile, csr, op};
use rand::SeedableRng;
use spike::{Hart, Spike, Step};

const RV64: &str =
    "isa: rv64gc_zicntr, modes: [machine, supervisor, user], translation: sv39, pmp: { entries: 8, granularity: 4 },
    differences: [{ name: narrow, reason: tested, rule: { address_bits: { bits: 40 } } }]";

fn profile(features: &str, base: u64, window: u64) -> Profile {
    let (data, size) = (base + window, 2 * window);
    let profile: Profile = serde_saphyr::from_str(&format!(
        "{{ {features}, reset_pc: {base}, memory: [{{ kind: ram, base: {base}, size: {size} }}],
            code: {{ base: {base}, size: {window} }}, data: {{ base: {data}, size: {window} }} }}"
    ))
    .unwrap();
    profile.validate().unwrap();
    profile
}

/// With the trap vector fixed at an address above the code.
fn with_fixed_vector(mut profile: Profile) -> Profile {
    profile.memory.push(serde_saphyr::from_str("{ kind: rom, base: 0x20000, size: 16 }").unwrap());
    let fixed = "{ name: fixed, reason: tested, rule: { fixed: { csrs: mtvec, mask: 0xffffffff, value: 0x20004 } } }";
    profile.differences.push(serde_saphyr::from_str(fixed).unwrap());
    profile.validate().unwrap();
    profile
}

fn spike() -> Spike {
    Spike::find(None, &toolchain::Cache::of_user().unwrap()).unwrap()
}

fn programs(profile: &Profile, count: u64) -> impl Iterator<Item = Program> {
    let mut generator = Generator::new(&spike(), profile).unwrap();
    (0..count).map(move |seed| generator.generate_random(&mut Random::seed_from_u64(seed)).unwrap().program)
}

/// The steps in the program's blocks, or where it went astray.
fn run(image: &Image, profile: &Profile) -> Result<Vec<Step>, String> {
    let mut hart = Hart::new(&spike(), profile).unwrap();
    image.segments.iter().for_each(|segment| hart.memory.write(segment.address, &segment.bytes));
    let (bounds, mut steps) = (image.bounds.as_ref().unwrap(), Vec::new());
    for _ in 0..100_000 {
        let step = hart.step();
        // A core may give other values than Spike here, and the program must not care.
        if step.trap.is_some() {
            hart.set_csr(Csr::trap_registers(hart.privilege()).tval, (step.pc >> 2 & 1).wrapping_neg());
        } else if step
            .instruction
            .csr()
            .is_some_and(|csr| [csr::MINSTRET, csr::CYCLE, csr::MSTATUS, csr::MEDELEG].contains(&csr))
        {
            hart.set(isa::Register::X(step.instruction.reg(isa::Operand::Rd)), !step.pc);
        }
        if step.store.is_some_and(|store| store.address == image.stop_address && store.value == 1) {
            return Ok(steps);
        }
        if !bounds.is_scaffolding(step.pc) {
            let is_valid = bounds.block_at(step.pc).is_some()
                && step.load.iter().chain(&step.store).all(|access| bounds.data.contains(&access.address))
                && step.csr_write.is_none_or(|write| write.csr.allows_write(write.old, write.attempted, profile));
            if !is_valid {
                return Err(format!("{step:x?}"));
            }
            steps.push(step);
        }
    }
    Err("it does not end".to_owned())
}

#[test]
fn programs_are_valid_end_and_use_the_whole_profile() {
    for profile in [
        profile(RV64, 0x8000_0000, 0x80000),
        profile(
            "isa: rv32imafd_zicsr_zifencei, modes: [machine, supervisor, user], translation: sv32",
            0x8000_0000,
            0x80000,
        ),
        profile("isa: rv32imf_zicsr, modes: [machine, user]", 0x1_0000, 0x4000),
        profile("isa: rv32i, modes: [machine]", 0x1_0000, 0x2000),
        profile("isa: rv32ef_zicsr, modes: [machine], halts_on_trap: true", 0, 0x4000),
        with_fixed_vector(profile("isa: rv32im_zicsr_zicclsm, modes: [machine]", 0x100, 0x4000)),
    ] {
        let (mut opcodes, mut modes) = (BTreeSet::new(), BTreeSet::new());
        for (seed, program) in programs(&profile, 300).enumerate() {
            let image = Layout::new(&profile).image(&program).unwrap();
            let steps =
                run(&image, &profile).unwrap_or_else(|error| panic!("{}, seed {seed}: {error}", profile.isa.text));
            let entered: BTreeSet<_> =
                steps.iter().map(|step| image.bounds.as_ref().unwrap().block_at(step.pc).unwrap().1).collect();
            assert_eq!(entered.len(), program.blocks.len());
            opcodes.extend(steps.iter().map(|step| step.instruction.mnemonic()));
            modes.extend(steps.iter().map(|step| step.privilege));
        }
        let has_traps = profile.takes_traps();
        let is_generated = |opcode: &isa::Opcode| match opcode.name {
            "wfi" => false,
            "ecall" | "ebreak" => has_traps,
            "mret" | "sret" | "sfence.vma" => profile.has_mode(Privilege::User),
            _ => opcode.extension != Extension::A && opcode.exists_in(profile.xlen(), &profile.isa.extensions),
        };
        let missing: Vec<_> =
            OPCODES.iter().filter(|opcode| is_generated(opcode) && !opcodes.contains(opcode.name)).collect();
        assert!(missing.is_empty(), "{}: {missing:?}", profile.isa.text);
        assert_eq!(modes, profile.modes.iter().copied().collect());
    }
}

#[test]
fn the_check_above_notices_a_broken_program() {
    let profile = profile(RV64, 0x8000_0000, 0x80000);
    let mut program = programs(&profile, 1).next().unwrap();
    program.blocks[3].items.pop();
    assert!(run(&Layout::new(&profile).image(&program).unwrap(), &profile).is_err());
}

#[test]
fn layout_moves_blocks_that_an_edit_has_grown_into() {
    let profile = profile(RV64, 0x8000_0000, 0x80000);
    let plan = ProgramPlan { blocks: 6, privilege_mix: [0.0, 0.0, 1.0], ..ProgramPlan::from_levels(&[0, 0, 0, 1]) };
    // No branches, whose outcomes could depend on an address.
    let block = BlockPlan { mix: std::array::from_fn(|unit| f32::from(unit < 5)), ending: generator::Ending::Jump };
    let generated =
        Generator::new(&spike(), &profile).unwrap().generate(&plan, &mut Random::seed_from_u64(1), |_, _| Ok(block));
    let mut program = generated.unwrap().program;
    let steps = |program: &Program| run(&Layout::new(&profile).image(program).unwrap(), &profile).unwrap().len();
    let before = steps(&program);
    program.blocks[0].items.splice(..0, [Item::Instruction(op::ADDI.with([0, 0, 0])); 100]);
    assert_eq!(steps(&program), before + 100);
}

#[test]
fn plans_decide_the_program() {
    let profile = profile(RV64, 0x8000_0000, 0x80000);
    let plan = ProgramPlan { privilege_mix: [1.0, 0.0, 0.0], ..ProgramPlan::from_levels(&[2, 1, 5, 0]) };
    let only_division = generator::MIX.map(|(unit, _)| f32::from(unit == isa::Unit::Divide));
    let block = BlockPlan { mix: only_division, ending: generator::Ending::Exception };
    let generated =
        Generator::new(&spike(), &profile).unwrap().generate(&plan, &mut Random::seed_from_u64(1), |_, _| Ok(block));
    let steps = run(&Layout::new(&profile).image(&generated.unwrap().program).unwrap(), &profile).unwrap();
    let divisions =
        steps.iter().filter(|step| step.instruction.opcode().is_some_and(|opcode| opcode.unit == isa::Unit::Divide));
    assert!(divisions.clone().count() > steps.len() * 3 / 4);
    assert!(divisions.into_iter().all(|step| step.privilege == Privilege::User));
    assert!(steps.iter().filter(|step| step.trap.is_some()).count() >= 96);
}

#[test]
fn blocks_read_what_earlier_blocks_computed() {
    let profile = profile(RV64, 0x8000_0000, 0x80000);
    let program = programs(&profile, 1).next().unwrap();
    let image = Layout::new(&profile).image(&program).unwrap();
    let (mut writers, mut dependent) = (HashMap::new(), BTreeSet::new());
    for step in run(&image, &profile).unwrap() {
        let block = image.bounds.as_ref().unwrap().block_at(step.pc).unwrap().1;
        let reads_rs1 = step.instruction.opcode().is_some_and(|opcode| opcode.operands.contains(&isa::Operand::Rs1));
        let rs1 = isa::Register::X(step.instruction.reg(isa::Operand::Rs1));
        dependent.extend(writers.get(&rs1).filter(|&&writer| reads_rs1 && writer != block).map(|_| block));
        writers.extend(step.changed.map(|register| (register, block)));
    }
    assert!(dependent.len() > program.blocks.len() / 2, "{} of {}", dependent.len(), program.blocks.len());
}
