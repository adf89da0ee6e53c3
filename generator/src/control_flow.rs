//! Branches with chosen outcomes, and the transfer that ends a block.

use anyhow::{Result, ensure};
use corpus::{Block, Item, Target};
use isa::{Instruction, Operand, Reg, Unit, op, sign_extend};
use rand::RngExt;

use crate::Ending;
use crate::builder::Builder;

/// Turns a branch into its opposite.
const INVERT: u32 = 1 << 12;

impl Builder<'_> {
    /// The most instructions that `leave_block` adds.
    pub const MAX_TRANSFER: u32 = 3;

    /// A branch on live values that goes the wanted way.
    fn branch(&mut self, taken: bool) -> Instruction {
        let opcode = self.opcode(Unit::Branch);
        let branch = self.with_operands(opcode);
        let value = |operand| sign_extend(self.hart.x(branch.reg(operand)), self.profile.xlen().bits());
        let (a, b) = (value(Operand::Rs1), value(Operand::Rs2));
        let plain = Instruction(branch.0 & !INVERT);
        let holds = if plain.is(&op::BEQ) {
            a == b
        } else if plain.is(&op::BLT) {
            (a as i64) < (b as i64)
        } else {
            a < b
        };
        Instruction(if holds == taken { plain.0 } else { plain.0 | INVERT })
    }

    fn skip(&mut self) -> Result<()> {
        // On the wrong path a store or a CSR write must leave no trace, so any operands will do.
        let unit = [Unit::Alu, Unit::Load, Unit::Store, Unit::Divide, Unit::FloatDivide, Unit::Csr]
            [self.random.random_range(0..6)];
        let opcode = self.opcode(if self.catalogue.of(unit).is_empty() { Unit::Alu } else { unit });
        let mut shadow = self.with_operands(opcode);
        if opcode.operands.contains(&Operand::Base) && self.pointers != 0 {
            shadow = shadow.with(Operand::Base, self.pointers.trailing_zeros());
        }
        let branch = self.branch(true);
        self.emit(Item::Skip { branch, shadow })
    }

    /// A branch that stays in the block: one over an instruction, or one not taken to an earlier block.
    pub fn inner_branch(&mut self) -> Result<()> {
        let block = self.random.random_range(self.addresses.len().saturating_sub(4)..self.addresses.len());
        match self.random.random_range(0..4) {
            0 if self.reaches(Operand::BranchOffset, self.addresses[block]) => {
                // It waits for its operand, but no value, however wrong, closes a loop.
                let (opcode, reg) =
                    ([&op::BNE, &op::BLT, &op::BLTU][self.random.random_range(0..3)], self.source().into());
                self.emit(Item::Transfer {
                    instruction: opcode.with([reg, reg, 0]),
                    target: Target::Block(block as u32),
                })
            }
            0 | 1 => {
                let (opcode, branch) = (self.opcode(Unit::Alu), self.branch(false));
                let shadow = self.with_operands(opcode);
                self.emit(Item::Skip { branch, shadow })
            }
            _ => self.skip(),
        }
    }

    fn reaches(&self, offset: Operand, address: u64) -> bool {
        offset.holds(address.wrapping_sub(self.hart.pc()) as i64)
    }

    /// Transfers to a new block at offset `next`, or else to the program's end. Returns the old block's length.
    pub fn leave_block(&mut self, ending: Ending, next: Option<u32>) -> Result<u32> {
        let Some(offset) = next else {
            // The ending reads machine CSRs.
            self.mode = isa::Privilege::Machine;
            self.enter_mode()?;
            let length = self.block_length() + 1;
            self.emit(Item::jump(Target::End))?;
            return Ok(length);
        };
        let (address, target) = (self.layout.code_address(offset), Target::Block(self.addresses.len() as u32));
        self.addresses.push(address);
        // Linking to `ra` pushes the return-address stack, and jumping through it pops.
        let link = [Reg::ZERO, Reg::RA, self.destination()][self.random.random_range(0..3)];
        let transfer = match ending {
            Ending::Branch if self.reaches(Operand::BranchOffset, address) => {
                Item::Transfer { instruction: self.branch(true), target }
            }
            Ending::Jump if self.random.random() => {
                let rd = if self.random.random_ratio(1, 4) { Reg::RA } else { self.temporary() };
                // `jalr` must clear bit 0 of the sum.
                let (displacement, odd) = (self.random.random_range(-2048..2048), self.random.random_range(0..2));
                self.emit(Item::Address { rd, target, addend: odd - displacement })?;
                Item::Instruction(op::JALR.with([link.into(), displacement.into(), rd.into()]))
            }
            _ => {
                if ending == Ending::Branch {
                    self.skip()?;
                }
                Item::Transfer { instruction: op::JAL.with([link.into(), 0]), target }
            }
        };
        let length = self.block_length() + 1;
        self.emit(transfer)?;
        ensure!(self.hart.pc() == address, "the generator lost its way: {transfer:?} did not reach {address:#x}");
        if matches!(transfer, Item::Transfer { instruction, .. } if !instruction.is(&op::JAL)) {
            // After a wrong value the branch may fall through, and the test should still go on.
            self.block().items.push(Item::jump(target));
        }
        self.program.blocks.push(Block { offset, items: Vec::new() });
        Ok(length)
    }
}
