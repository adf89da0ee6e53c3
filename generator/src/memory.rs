//! Loads and stores in the data, and at addresses that are meant to fault.

use anyhow::Result;
use corpus::{Item, Target, View};
use isa::{Instruction, Opcode, Operand, Privilege, Reg, Unit, Xlen};
use rand::{Rng, RngExt};

use crate::builder::Builder;
use crate::values;

impl Builder<'_> {
    /// The view in which loads and stores now reach the data.
    pub fn data_view(&self) -> View {
        let is_user = || self.hart.data_privilege() == Privilege::User && self.hart.address_space().is_some();
        self.program.handlers.user_view.filter(|_| self.plan.paging && is_user()).unwrap_or_default()
    }

    /// Any kind of load, store or atomic that the core has.
    pub fn any_access(&mut self) -> &'static Opcode {
        const UNITS: [Unit; 8] = [
            Unit::Load,
            Unit::Load,
            Unit::Store,
            Unit::Store,
            Unit::Atomic,
            Unit::Atomic,
            Unit::FloatLoad,
            Unit::FloatStore,
        ];
        let unit = Some(UNITS[self.random.random_range(0..8)]).filter(|&unit| !self.catalogue.of(unit).is_empty());
        match unit {
            Some(Unit::Atomic) => self.atomic_opcode(),
            _ => self.opcode(unit.unwrap_or(Unit::Load)),
        }
    }

    /// An aligned place in the data, often near a recent one.
    pub fn data_offset(&mut self, opcode: &Opcode) -> u32 {
        let near = self.recent_offsets[self.random.random_range(0..4)];
        let wanted = match self.random.random_range(0..8) {
            // The same word, for forwarding and partial overlaps; then the same line; then the same set.
            0..3 => near ^ self.random.random_range(0..8),
            3..6 => near ^ self.random.random_range(0..64),
            6 => near + 4096 * self.random.random_range(0..8),
            _ => self.random.next_u32(),
        };
        let offset = self.open_offset(wanted, opcode);
        self.recent_offsets[self.random.random_range(0..4)] = offset;
        offset
    }

    /// `wanted`, aligned and within the data, or another place if PMP closes that one.
    pub fn open_offset(&mut self, wanted: u32, opcode: &Opcode) -> u32 {
        // The last word is left for a misaligned access to run into.
        let (bytes, alignment) = (self.program.data_bytes - 8, !(opcode.access_bytes() as u32 - 1));
        let mut offset = (wanted % bytes) & alignment;
        for _ in 0..6 {
            if self.is_closed(offset) {
                offset = (self.random.next_u32() % bytes) & alignment;
            }
        }
        offset
    }

    fn is_closed(&self, offset: u32) -> bool {
        let address = self.layout.data_address(offset);
        let mut covering = self.closed.iter().filter(|(range, _)| range.start < address + 8 && address < range.end);
        covering.any(|&(_, is_locked)| is_locked || self.hart.data_privilege() != Privilege::Machine)
    }

    /// Emits a load, store or atomic at an offset in the data, and returns it.
    pub fn access(&mut self, opcode: &Opcode, offset: u32) -> Result<Instruction> {
        let instruction = self.aimed(opcode, offset)?;
        self.emit_instruction(instruction)?;
        self.after_access(instruction, offset)?;
        Ok(instruction)
    }

    /// The instruction, with the data and the base register that it needs.
    pub fn aimed(&mut self, opcode: &Opcode, offset: u32) -> Result<Instruction> {
        self.give_values(offset, opcode);
        let address = self.layout.data_address(offset) ^ self.data_view().0;
        let reaches = |&reg: &Reg| match address.wrapping_sub(self.hart.x(reg)) as i64 {
            displacement if opcode.offset().is_some() => Operand::Immediate.holds(displacement),
            displacement => displacement == 0,
        };
        let base = match Reg::all().filter(|reg| self.pointers >> reg.index() & 1 == 1).find(reaches) {
            Some(base) => base,
            None => {
                let (rd, addend) =
                    (self.temporary(), opcode.offset().map_or(0, |_| self.random.random_range(-1024..1024)));
                self.point(rd, offset, addend).map(|()| rd)?
            }
        };
        let displacement = address.wrapping_sub(self.hart.x(base)) as i64;
        Ok(self.through(opcode, base, displacement))
    }

    fn through(&mut self, opcode: &Opcode, base: Reg, displacement: i64) -> Instruction {
        let mut instruction = self.with_operands(opcode).with(Operand::Base, base);
        if instruction.is_store_conditional() {
            // Only its result tells whether it has stored.
            instruction = instruction.with(Operand::Rd, self.temporary());
        }
        opcode.offset().map_or(instruction, |operand| instruction.with(operand, displacement))
    }

    pub fn compressed_access(&mut self, encoding: Instruction) -> Result<()> {
        let plain = encoding.expanded(&self.profile.isa);
        let (Some(opcode), base) = (plain.opcode(), plain.reg(Operand::Base)) else { return Ok(()) };
        let reached = (self.hart.x(base).wrapping_add_signed(plain.offset()) ^ self.data_view().0)
            .wrapping_sub(self.layout.data_address(0));
        let is_usable = self.pointers >> base.index() & 1 == 1
            && reached < u64::from(self.program.data_bytes - 8)
            && reached.is_multiple_of(opcode.access_bytes())
            && !self.is_closed(reached as u32);
        let offset = if is_usable { reached as u32 } else { self.data_offset(opcode) };
        if !is_usable && self.is_kept(base) {
            return self.access(opcode, offset).map(drop);
        } else if !is_usable {
            self.point(base, offset, -plain.offset() as i16)?;
        }
        self.give_values(offset, opcode);
        self.emit_instruction(encoding)
    }

    fn point(&mut self, rd: Reg, offset: u32, addend: i16) -> Result<()> {
        self.emit(match self.data_view() {
            view if view == self.code_view() => Item::Address { rd, target: Target::Data(offset), addend },
            View(view) => {
                let value = (self.layout.data_address(offset) ^ view).wrapping_add_signed(addend.into());
                Item::Constant { rd, value: value & self.profile.xlen().mask() }
            }
        })?;
        self.pointers |= 1 << rd.index();
        self.unknown &= !(1 << rd.index());
        Ok(())
    }

    /// An access to any address. It is left out unless it faults or reaches the data.
    pub fn access_at(&mut self, opcode: &Opcode, address: u64) -> Result<()> {
        self.settle_walk(address);
        let displacement = opcode.offset().map_or(0, |_| values::immediate(self.random));
        let base = self.constant(address.wrapping_sub(displacement as u64))?;
        let instruction = self.through(opcode, base, displacement);
        // Whether an SC stores is the core's choice, and the data must not depend on that.
        self.attempt(instruction, |step| step.store.is_none() || !instruction.is_store_conditional())?;
        if instruction.is_store_conditional() {
            self.forget(instruction.reg(Operand::Rd));
        }
        Ok(())
    }

    /// An address at which there is probably nothing: a boundary value, or that of the data with high bits changed.
    pub fn wild_address(&mut self) -> u64 {
        let bits = self.profile.xlen().bits();
        let address = match self.random.random_range(0..4) {
            0 => values::integer(self.random),
            1 => self.random.next_u64() >> self.random.random_range(0..56),
            _ => {
                let high = 1_u64 << self.random.random_range(bits / 2 - 4..bits);
                self.layout.data_address(self.recent_offsets[0])
                    ^ self.data_view().0
                    ^ if self.random.random() { high } else { high.wrapping_neg() }
            }
        };
        address & self.profile.xlen().mask() & if self.random.random_ratio(7, 8) { !7 } else { u64::MAX }
    }

    /// Gives the words of an access their first values if this is their first use, to suit that use.
    pub fn give_values(&mut self, offset: u32, opcode: &Opcode) {
        for word in [offset & !7, (offset + opcode.access_bytes() as u32 - 1) & !7] {
            if !self.program.data.contains_key(&word) {
                let value = match (opcode.unit, opcode.access_bytes(), self.profile.xlen()) {
                    (Unit::FloatLoad, 8, _) => values::double(self.random),
                    (Unit::FloatLoad, ..) => values::single(self.random) << 32 | values::single(self.random),
                    (_, _, Xlen::Rv32) => {
                        values::integer(self.random) << 32 | values::integer(self.random) & 0xffff_ffff
                    }
                    _ => values::integer(self.random),
                };
                self.give_word(word, value);
            }
        }
    }

    pub fn give_word(&mut self, offset: u32, value: u64) {
        self.program.data.insert(offset, value);
        self.hart.memory.write(self.layout.data_address(offset), &value.to_le_bytes());
    }
}
