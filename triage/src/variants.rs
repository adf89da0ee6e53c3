//! Steps made from a step, with another instruction or other operands.

use harness::Event;
use isa::{Extension, Float, Instruction, Opcode, Operand, Profile, Reg, Register};

/// Of both signs, and inexact in every operation.
const FLOATS: [[f64; 3]; 6] =
    [[1.0, 3.0, 0.1], [-1.0, 3.0, 0.1], [2.0, 3.0, -0.7], [0.1, 0.7, 0.3], [-1.1, 3.3, 9.9], [7654.321, -0.123, 5.5]];

/// Between them, the first two give every bit each pair of values.
const INTEGERS: [[u64; 2]; 6] = [
    [0x3333_3333_3333_3333, 0x5555_5555_5555_5555],
    [0xcccc_cccc_cccc_cccc, 0x5555_5555_5555_5555],
    [0x3333_3333_3333_3333, 0xaaaa_aaaa_aaaa_aaaa],
    [0xcccc_cccc_cccc_cccc, 0xaaaa_aaaa_aaaa_aaaa],
    [0x0123_4567_89ab_cdef, 7],
    [0xfedc_ba98_7654_3210, 0x3d],
];

const IMMEDIATES: [i64; 3] = [0x555, -0x556, 7];

/// The opcode on each set of operands that no logic should treat apart.
pub fn ordinary(event: &Event, opcode: &Opcode, rounding: Option<u64>, profile: &Profile) -> Vec<Event> {
    let case = |set: usize| {
        let immediate = IMMEDIATES[set % IMMEDIATES.len()];
        let filled = opcode.operands.iter().fold(Instruction(opcode.bits), |instruction, &operand| match operand {
            Operand::Immediate | Operand::Upper => instruction.with(operand, immediate),
            Operand::Shift | Operand::WordShift => instruction.with(operand, immediate & 31),
            _ => instruction,
        });
        let instruction = renamed(filled, rounding);
        let values = instruction.sources().enumerate().map(|(index, (_, register))| match register {
            Register::X(_) => INTEGERS[set][index] & profile.xlen().mask(),
            Register::F(_) => float(FLOATS[set][index], opcode, profile),
        });
        with(event, instruction, values)
    };
    (0..FLOATS.len()).map(case).collect()
}

/// The bits of a register from which `opcode` reads `value`.
pub fn float(value: f64, opcode: &Opcode, profile: &Profile) -> u64 {
    let bits = Float::nearest(value, opcode.reads_doubles()).bits;
    if profile.has(Extension::D) { bits } else { bits as u32 as u64 }
}

/// The instruction on registers of its own, and with the rounding mode in the encoding.
pub fn renamed(instruction: Instruction, rounding: Option<u64>) -> Instruction {
    let operands = instruction.opcode().into_iter().flat_map(|opcode| opcode.operands);
    operands.fold(instruction, |instruction, &operand| match operand {
        Operand::Rd | Operand::Fd => instruction.with(operand, Reg::from(10)),
        Operand::Rs1 | Operand::Fs1 => instruction.with(operand, Reg::from(11)),
        Operand::Rs2 | Operand::Fs2 => instruction.with(operand, Reg::from(12)),
        Operand::Fs3 => instruction.with(operand, Reg::from(13)),
        Operand::BranchOffset => instruction.with(operand, 8),
        Operand::Rounding => instruction.with(operand, rounding.unwrap_or(0) as i64),
        _ => instruction,
    })
}

pub fn rounding_in(event: &Event, mode: u64) -> Event {
    with(
        event,
        event.step.instruction.with(Operand::Rounding, mode as i64),
        event.sources.iter().map(|&(_, value)| value),
    )
}

/// The step with another instruction, and these values in its sources.
pub fn with(event: &Event, instruction: Instruction, values: impl Iterator<Item = u64>) -> Event {
    Event {
        step: spike::Step { instruction, encoding: instruction, ..event.step },
        sources: instruction.sources().map(|(_, register)| register).zip(values).collect(),
        result: instruction.destination().zip(event.result).map(|(register, (_, value))| (register, value)),
        ..event.clone()
    }
}
