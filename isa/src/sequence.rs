//! Instruction sequences that put a value in a register.

use crate::{Instruction, Reg, Xlen, op, sign_extend};

/// `value` as the upper part of `lui` or `auipc` and the signed twelve bits added to it.
fn split(value: i64) -> (i64, i64) {
    let low = sign_extend(value as u64, 12) as i64;
    (value.wrapping_sub(low) >> 12, low)
}

/// One to eight instructions that set `rd` to `value` and touch nothing else, as the GNU assembler's `li` does.
pub fn load_constant(rd: Reg, value: u64, xlen: Xlen) -> Vec<Instruction> {
    let (number, value) = (i64::from(rd), sign_extend(value, xlen.bits()) as i64);
    let (upper, low) = split(value);
    if upper == 0 {
        return vec![op::ADDI.with([number, 0, low])];
    }
    let (mut sequence, add) = if i32::try_from(value).is_ok() {
        // Near 2^31 the upper part is negative, and only a 32-bit addition wraps back.
        (vec![op::LUI.with([number, upper])], if xlen == Xlen::Rv64 { &op::ADDIW } else { &op::ADDI })
    } else {
        let zeros = upper.trailing_zeros();
        let mut sequence = load_constant(rd, (upper >> zeros) as u64, xlen);
        if let [first] = &mut sequence[..]
            && first.is(&op::ADDI)
        {
            *first = op::ADDIW.with([number, 0, upper >> zeros]);
        }
        sequence.push(op::SLLI.with([number, number, i64::from(12 + zeros)]));
        (sequence, &op::ADDI)
    };
    sequence.extend((low != 0).then(|| add.with([number, number, low])));
    sequence
}

/// Two instructions at `pc` that set `rd` to `address`, if that is within 2 GiB of `pc` or of 0.
pub fn load_address(rd: Reg, address: u64, pc: u64, xlen: Xlen) -> Option<[Instruction; 2]> {
    [(&op::AUIPC, pc), (&op::LUI, 0)].into_iter().find_map(|(opcode, from)| {
        let (upper, low) = split(sign_extend(address.wrapping_sub(from), xlen.bits()) as i64);
        let reaches = xlen == Xlen::Rv32 || (-(1 << 19)..1 << 19).contains(&upper);
        reaches.then(|| [opcode.with([rd.into(), upper]), op::ADDI.with([rd.into(), rd.into(), low])])
    })
}
