//! Small hand-made programs. They use only x1 to x15, and leave their results in memory.

use corpus::{Image, Layout, Segment};
use isa::csr::{self, status};
use isa::{Extension, Instruction, Privilege, Profile, Reg, Xlen, load_address, load_constant, op};

/// Holds the start of the data window, where `tohost` is.
pub const DATA: i64 = 8;
/// The offset from there of a program's results.
pub const RESULTS: i64 = 0x100;

const HANDLER: u64 = 0x100;
const BODY: u64 = 0x200;

/// Goes on after the instruction that trapped, with x11 set to 1 and x9 overwritten.
pub fn skipping_handler() -> Vec<Instruction> {
    vec![
        op::CSRRS.with([9, csr::MEPC.into(), 0]),
        op::ADDI.with([9, 9, 4]),
        op::CSRRW.with([0, csr::MEPC.into(), 9]),
        op::ADDI.with([11, 0, 1]),
        op::MRET.with([]),
    ]
}

pub fn set(profile: &Profile, rd: u8, value: u64) -> Vec<Instruction> {
    load_constant(Reg::from(rd), value, profile.xlen())
}

/// Stores a whole register as the result of this number.
pub fn save(profile: &Profile, rs2: i64, result: i64) -> Instruction {
    if profile.xlen() == Xlen::Rv32 { &op::SW } else { &op::SD }.with([rs2, RESULTS + 8 * result, DATA])
}

pub fn stop(profile: &Profile) -> Vec<Instruction> {
    Layout::new(profile).stop(Reg::from(DATA as u8), 9)
}

/// A program that runs `body` and stops. It touches no CSR unless it has a `handler`.
pub fn program(profile: &Profile, body: &[Instruction], handler: &[Instruction]) -> Image {
    let (code, data) = (profile.code.base, profile.data.base);
    let address = |rd: u8, address, pc| {
        load_address(Reg::from(rd), address, pc, profile.xlen()).map_or_else(|| set(profile, rd, address), Vec::from)
    };
    let (vector, mut start) = (profile.trap_vector(csr::MTVEC, code + HANDLER), address(DATA as u8, data, code));
    if !handler.is_empty() && vector == code + HANDLER {
        start.extend(address(9, vector, code + 4 * start.len() as u64));
        start.push(op::CSRRW.with([0, csr::MTVEC.into(), 9]));
    }
    start.push(op::JAL.with([0, BODY as i64 - 4 * start.len() as i64]));
    let parts = [(code, start), (code + BODY, [body, &stop(profile)].concat()), (vector, handler.to_vec())];
    let mut segments: Vec<_> =
        parts.iter().map(|(address, code)| Segment { address: *address, bytes: Instruction::bytes(code) }).collect();
    segments.push(Segment { address: data, bytes: vec![0; 4096] });
    Image { xlen: profile.xlen(), entry: code, stop_address: data, segments, bus_seed: 0, bounds: None }
}

/// Programs that each need a little more of the port than the last, by what they try.
pub fn simple_programs(profile: &Profile) -> Vec<(&'static str, Image)> {
    let operands = [set(profile, 12, 0x1234_5678), set(profile, 13, -77_i64 as u64)].concat();
    let computing = |steps: &[Instruction], handler: &[Instruction]| {
        let saved = steps.iter().zip(0..).flat_map(|(&step, result)| [step, save(profile, 10, result)]);
        program(profile, &[operands.clone(), set(profile, 10, 0), saved.collect()].concat(), handler)
    };
    let with_operands =
        |opcodes: &[&isa::Opcode]| opcodes.iter().map(|opcode| opcode.with([10, 12, 13])).collect::<Vec<_>>();
    // The last line of the 2 KiB that one register reaches.
    let far = 0x7c0;

    let mut programs = vec![
        ("arithmetic", computing(&with_operands(&[&op::ADD, &op::XOR, &op::SLT, &op::SRA]), &[])),
        (
            "loads and stores",
            computing(
                &[
                    op::SW.with([12, far, DATA]),
                    op::SB.with([13, far + 1, DATA]),
                    op::SH.with([13, far + 14, DATA]),
                    op::LW.with([10, far, DATA]),
                    op::LH.with([10, far + 14, DATA]),
                    op::LBU.with([10, far + 3, DATA]),
                ],
                &[],
            ),
        ),
        (
            "branches and jumps",
            computing(
                &[
                    op::ADDI.with([14, 0, 9]),
                    op::JAL.with([10, 8]),
                    op::ADDI.with([14, 14, -1]),
                    op::BNE.with([14, 0, -8]),
                ],
                &[],
            ),
        ),
    ];
    if profile.has(Extension::M) {
        programs
            .push(("multiply and divide", computing(&with_operands(&[&op::MUL, &op::DIV, &op::MULH, &op::REMU]), &[])));
    }
    let read = |csr: isa::Csr| op::CSRRS.with([10, csr.into(), 0]);
    if profile.takes_traps() {
        let steps = [
            op::CSRRW.with([0, csr::MSCRATCH.into(), 12]),
            read(csr::MSCRATCH),
            op::CSRRW.with([0, csr::MHARTID.into(), 0]),
            read(csr::MCAUSE),
        ];
        programs.push(("CSRs and a trap", computing(&steps, &skipping_handler())));
    }
    if profile.has(Extension::F) {
        let steps = [
            op::LUI.with([14, status::FS as i64 >> 12]),
            op::CSRRS.with([0, csr::MSTATUS.into(), 14]),
            op::CSRRW.with([0, csr::FCSR.into(), 0]),
            op::FCVT_S_W.with([1, 12, 0]),
            op::FADD_S.with([2, 1, 1, 0]),
            op::FMV_X_W.with([10, 2]),
            read(csr::FFLAGS),
        ];
        programs.push(("floating point", computing(&steps, &[])));
    }
    if profile.has_mode(Privilege::User) {
        programs.push(("user mode", user_mode(profile)));
    }
    programs
}

fn user_mode(profile: &Profile) -> Image {
    let write = |csr: isa::Csr, value| [set(profile, 14, value), vec![op::CSRRW.with([0, csr.into(), 14])]].concat();
    let mut body = write(csr::MSTATUS, 0);
    if profile.has_mode(Privilege::Supervisor) {
        body.extend([write(csr::MEDELEG, 0), write(csr::SATP, 0)].concat());
    }
    if profile.pmp.is_some() {
        body.extend([write(csr::PMPADDR0, u64::MAX), write(csr::PMPCFG0, 0x1f)].concat());
    }
    body.extend([
        op::AUIPC.with([14, 0]),
        op::ADDI.with([14, 14, 16]),
        op::CSRRW.with([0, csr::MEPC.into(), 14]),
        op::MRET.with([]),
    ]);
    // This traps only outside M-mode.
    body.extend([op::ADDI.with([11, 0, 0]), op::CSRRS.with([10, csr::MSCRATCH.into(), 0]), save(profile, 11, 0)]);
    program(profile, &body, &skipping_handler())
}

/// Enables every interrupt and waits. Its result is the cause of the first one.
pub fn interrupted(profile: &Profile) -> Image {
    let mut body = vec![op::ADDI.with([10, 0, -1]), op::CSRRW.with([0, csr::MIE.into(), 10])];
    body.extend([op::CSRRSI.with([0, csr::MSTATUS.into(), 1 << 3]), op::JAL.with([0, 0])]);
    // A core with vectored interrupts enters anywhere among these.
    let mut handler = vec![op::ADDI.with([0, 0, 0]); 32];
    handler.extend([op::CSRRS.with([10, csr::MCAUSE.into(), 0]), save(profile, 10, 0)]);
    program(profile, &body, &[handler, stop(profile)].concat())
}
