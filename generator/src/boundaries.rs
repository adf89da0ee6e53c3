//! Floating-point operands that put the result where rounding, overflow, underflow or a conversion's range decides it.

use anyhow::Result;
use isa::csr::status;
use isa::{Float, Instruction, Opcode, Operand, Reg, Register, Unit, op};
use rand::{Rng, RngExt};

use crate::builder::Builder;
use crate::{Random, values};

impl Builder<'_> {
    pub fn boundary(&mut self) -> Result<()> {
        if self.status() & status::FS == 0 {
            return self.instruction(Unit::Alu);
        }
        let unit =
            [Unit::FloatMultiplyAdd, Unit::FloatMultiplyAdd, Unit::FloatConvert, Unit::FloatConvert, Unit::FloatDivide]
                [self.random.random_range(0..5)];
        let opcode = self.opcode(unit);
        let instruction = self.with_operands(opcode);
        let Some((last, register)) = instruction.sources().last() else { return Ok(()) };
        let reg = match register {
            Register::X(_) => {
                let value = integer_on_a_tie(opcode.writes_double(), self.random);
                self.constant(value)?
            }
            Register::F(_) => {
                let value = Float::nearest(self.solve(opcode, instruction), opcode.reads_doubles());
                let nudge = if self.random.random() { 0 } else { self.random.random_range(-2..=2) };
                let Some(reg) = self.load_float(Float { bits: value.bits.wrapping_add_signed(nudge), ..value })? else {
                    return self.emit_instruction(instruction);
                };
                reg
            }
        };
        self.emit_instruction(instruction.with(last, reg))
    }

    /// The last operand, given the others.
    fn solve(&mut self, opcode: &Opcode, instruction: Instruction) -> f64 {
        let value = |operand| {
            Float::in_register(
                self.hart.get(Register::F(instruction.reg(operand))),
                opcode.reads_doubles(),
                self.profile,
            )
            .value()
        };
        let (a, b) = (value(Operand::Fs1), value(Operand::Fs2));
        let result = edge(opcode.writes_double(), self.random);
        let half_place = if opcode.writes_double() { f64::EPSILON / 2.0 } else { f64::from(f32::EPSILON) / 2.0 };
        // Half of the last place of `value`, which makes a sum a tie.
        let tie = |value: f64| f64::from_bits(value.to_bits() >> 52 << 52) * half_place;
        let kind = self.random.random_range(0..3);
        match opcode.name.split('.').next().unwrap_or_default() {
            "fcvt" if opcode.operands.contains(&Operand::Rd) => {
                let limit = [0.0, 31.0, 32.0, 63.0, 64.0].map(f64::exp2)[self.random.random_range(0..5)];
                (limit + f64::from(self.random.random_range(-6..=4)) / 4.0)
                    * if self.random.random() { 1.0 } else { -1.0 }
            }
            "fcvt" => result * (1.0 + half_place * f64::from(self.random.random_range(-4..=4)) / 4.0),
            "fadd" | "fsub" => [result - a, tie(a), a][kind] * if self.random.random() { 1.0 } else { -1.0 },
            "fmul" => [result / a, result / a, 1.5][kind],
            "fdiv" => a / result,
            "fsqrt" => f64::from(self.random.next_u32() >> if opcode.reads_doubles() { 6 } else { 20 }).powi(2),
            // These subtract their third operand from the product.
            "fmsub" | "fnmsub" => [a * b - result, tie(a * b), a * b][kind],
            _ => [result - a * b, tie(a * b), -a * b][kind],
        }
    }

    /// A register that now holds `value`, unless no word near the recent ones is unused and no move is wide enough.
    fn load_float(&mut self, value: Float) -> Result<Option<Reg>> {
        let [load, from_integer] = if value.is_double { [&op::FLD, &op::FMV_D_X] } else { [&op::FLW, &op::FMV_W_X] };
        for _ in 0..4 {
            let wanted = self.recent_offsets[0] ^ self.random.random_range(0..1024);
            let offset = self.open_offset(wanted, &op::FLD);
            if !self.program.data.contains_key(&offset) {
                self.give_word(offset, value.bits);
                return self.access(load, offset).map(|loaded| Some(loaded.reg(Operand::Fd)));
            }
        }
        if !from_integer.widths.include(self.profile.xlen()) {
            return Ok(None);
        }
        let rs1 = self.constant(value.bits)?;
        let moved = self.with_operands(from_integer).with(Operand::Rs1, rs1);
        self.emit_instruction(moved).map(|()| Some(moved.reg(Operand::Fd)))
    }
}

/// A value at which a format's behaviour changes.
fn edge(is_double: bool, random: &mut Random) -> f64 {
    let [largest, least_normal, least] = match is_double {
        true => [f64::MAX, f64::MIN_POSITIVE, f64::from_bits(1)],
        false => [f32::MAX, f32::MIN_POSITIVE, f32::from_bits(1)].map(f64::from),
    };
    let power = f64::from(random.random_range(-4..30)).exp2();
    [largest, least_normal, least_normal, least, least_normal / power, power][random.random_range(0..6)]
        * if random.random() { 1.0 } else { -1.0 }
}

/// An integer that lies half-way between two floating-point values, or next to that.
fn integer_on_a_tie(is_double: bool, random: &mut Random) -> u64 {
    let precision = if is_double { 53 } else { 24 };
    let digits = (values::integer(random) | 1 << (precision - 1)) & ((1 << precision) - 1);
    let value =
        ((digits << 1 | 1) << random.random_range(0..64 - precision)).wrapping_add_signed(random.random_range(-1..=1));
    if random.random() { value } else { value.wrapping_neg() }
}
