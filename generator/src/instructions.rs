//! Operands, and the instructions that compute, load and store.

use anyhow::Result;
use corpus::{Item, Target};
use isa::{Float, Instruction, Opcode, Operand, Reg, Register, Unit, Xlen, csr, op};
use rand::seq::IndexedRandom;
use rand::{Rng, RngExt};

use crate::builder::Builder;
use crate::values;

const DYNAMIC_ROUNDING: i64 = 7;
/// RNE to RMM. The others are reserved.
pub const ROUNDING_MODES: u64 = 5;

impl Builder<'_> {
    pub fn opcode(&mut self, unit: Unit) -> &'static Opcode {
        self.catalogue.of(unit).choose(self.random).expect("a unit that the core lacks has no weight")
    }

    /// Any but the handlers' own, which a trap that only the core takes would overwrite.
    pub fn any_reg(&mut self) -> Reg {
        let number = self.random.next_u32() as u8 % (self.profile.isa.registers() - 1);
        Reg::from(number + u8::from(usize::from(number) >= self.program.scratch.index()))
    }

    /// Half of the time a fresh result, so that chains of dependencies run on, across blocks too.
    fn recent_or_any(&mut self, file: usize) -> Reg {
        match self.random.random_range(0..8) {
            0..2 => self.recent[file][0],
            2..4 => self.recent[file][self.random.random_range(1..4)],
            _ if file == 0 => self.any_reg(),
            _ => Reg::from(self.random.next_u32() as u8),
        }
    }

    /// A register with a known value. Results decay to zero, so a zero is usually drawn again.
    pub fn source(&mut self) -> Reg {
        for attempt in 0..8 {
            let reg = self.recent_or_any(0);
            if self.unknown >> reg.index() & 1 == 0 && (attempt >= 2 || self.hart.x(reg) != 0) {
                return reg;
            }
        }
        Reg::ZERO
    }

    /// Results decay to NaN, as which a value of the other format also reads, so a NaN is usually drawn again.
    fn float_source(&mut self, is_double: bool) -> Reg {
        let mut reg = self.recent_or_any(1);
        for _ in 0..3 {
            if Float::in_register(self.hart.get(Register::F(reg)), is_double, self.profile).is_nan() {
                reg = self.recent_or_any(1);
            }
        }
        reg
    }

    /// A register to overwrite. A pointer took two instructions to make, so it is usually spared.
    pub fn destination(&mut self) -> Reg {
        let reg = self.any_reg();
        if self.pointers >> reg.index() & 1 == 1 { self.any_reg() } else { reg }
    }

    pub fn temporary(&mut self) -> Reg {
        Some(self.destination()).filter(|&reg| reg != Reg::ZERO).unwrap_or(Reg::RA)
    }

    /// A register that now holds `value`.
    pub fn constant(&mut self, value: u64) -> Result<Reg> {
        let rd = self.temporary();
        self.emit(Item::Constant { rd, value: value & self.profile.xlen().mask() })?;
        self.unknown &= !(1 << rd.index());
        Ok(rd)
    }

    pub fn fresh_value(&mut self) -> Result<()> {
        let value = values::integer(self.random);
        self.constant(value).map(drop)
    }

    /// The opcode with every operand drawn but its base register.
    pub fn with_operands(&mut self, opcode: &Opcode) -> Instruction {
        opcode.operands.iter().fold(Instruction(opcode.bits), |instruction, &operand| {
            let value = match operand {
                Operand::Rd => self.destination().into(),
                Operand::Rs1 | Operand::Rs2 => self.source().into(),
                Operand::Fs2 if opcode.unit == Unit::FloatStore => self.recent_or_any(1).into(),
                Operand::Fs1 | Operand::Fs2 | Operand::Fs3 => self.float_source(opcode.reads_doubles()).into(),
                Operand::Immediate | Operand::StoreOffset => values::immediate(self.random),
                Operand::Shift => self.random.random_range(0..self.profile.xlen().bits()).into(),
                Operand::Rounding => self.rounding_mode(),
                _ => self.random.next_u32().into(),
            };
            instruction.with(operand, value)
        })
    }

    fn rounding_mode(&mut self) -> i64 {
        let is_dynamic = self.random.random_ratio(1, 3)
            // With a reserved mode in `frm` it traps, which is worth seeing only now and then.
            && (self.hart.csr(csr::FRM) < Some(ROUNDING_MODES) || (self.profile.traps_on_reserved_rounding() && self.random.random_ratio(1, 32)));
        if is_dynamic { DYNAMIC_ROUNDING } else { self.random.random_range(0..ROUNDING_MODES as i64) }
    }

    pub fn instruction(&mut self, unit: Unit) -> Result<()> {
        let mut opcode = self.opcode(unit);
        if *opcode == op::SFENCE_VMA && self.hart.privilege() == isa::Privilege::User {
            opcode = &op::FENCE;
        }
        match unit {
            Unit::Load | Unit::Store | Unit::FloatLoad | Unit::FloatStore => self.memory_access(opcode, 0),
            _ => {
                let instruction = self.with_operands(opcode);
                self.emit_instruction(instruction)
            }
        }
    }

    /// A load or store in the data, `misalignment` bytes past an aligned address.
    pub fn memory_access(&mut self, opcode: &Opcode, misalignment: u32) -> Result<()> {
        let near = self.recent_offsets[self.random.random_range(0..4)];
        let offset = match self.random.random_range(0..8) {
            // The same word, for forwarding and partial overlaps; then the same line; then the same set.
            0..3 => near ^ self.random.random_range(0..8),
            3..6 => near ^ self.random.random_range(0..64),
            6 => near + 4096 * self.random.random_range(0..8),
            _ => self.random.next_u32(),
        };
        // The last word is left for a misaligned access to run into.
        let offset = (offset % (self.program.data_bytes - 8)) & !(opcode.access_bytes() as u32 - 1);
        self.recent_offsets[self.random.random_range(0..4)] = offset;
        let address = self.layout.data_address(offset + misalignment);
        for byte in [offset, offset + misalignment + opcode.access_bytes() as u32 - 1] {
            self.give_value(byte & !7, opcode)?;
        }

        let reaches = |&reg: &Reg| Operand::Immediate.holds(address.wrapping_sub(self.hart.x(reg)) as i64);
        let base = match Reg::all().filter(|reg| self.pointers >> reg.index() & 1 == 1).find(reaches) {
            Some(base) => base,
            None => {
                let (rd, addend) = (self.temporary(), self.random.random_range(-1024..1024));
                self.emit(Item::Address { rd, target: Target::Data(offset), addend })?;
                self.pointers |= 1 << rd.index();
                self.unknown &= !(1 << rd.index());
                rd
            }
        };
        let displacement = address.wrapping_sub(self.hart.x(base)) as i64;
        let instruction = self.with_operands(opcode).with(Operand::Base, base).with(opcode.operands[1], displacement);
        self.emit_instruction(instruction)
    }

    /// Gives a word of data its first value when it is first used, to suit that use.
    fn give_value(&mut self, offset: u32, opcode: &Opcode) -> Result<()> {
        if self.program.data.contains_key(&offset) {
            return Ok(());
        }
        let value = match (opcode.unit, opcode.access_bytes(), self.profile.xlen()) {
            (Unit::FloatLoad, 8, _) => values::double(self.random),
            (Unit::FloatLoad, ..) => values::single(self.random) << 32 | values::single(self.random),
            (_, _, Xlen::Rv32) => values::integer(self.random) << 32 | values::integer(self.random) & 0xffff_ffff,
            _ => values::integer(self.random),
        };
        self.program.data.insert(offset, value);
        self.hart.memory.write(self.layout.data_address(offset), &value.to_le_bytes());
        Ok(())
    }
}
