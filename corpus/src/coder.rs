//! Turns items into instructions.

use anyhow::{Context, Result};
use isa::csr::status;
use isa::{Csr, Instruction, Privilege, Reg, load_constant, op};

use crate::{Item, Layout, Target, View};

/// The addresses of a block's start and of its last item.
#[derive(Clone, Copy, Debug, Default)]
pub struct Places {
    pub start: u64,
    pub resume: u64,
}

/// Encodes the items of one block in turn.
pub struct Coder<'a> {
    layout: Layout<'a>,
    /// Of the next item.
    pub pc: u64,
    label: u64,
    code: Vec<Instruction>,
}

impl<'a> Coder<'a> {
    pub fn new(layout: Layout<'a>, pc: u64) -> Self {
        Self { layout, pc, label: pc, code: Vec::new() }
    }

    /// The item's instructions. Their length depends on no address, so without `blocks` it just takes their room.
    pub fn encode(&mut self, item: Item, blocks: Option<&[Places]>) -> Result<&[Instruction]> {
        let (layout, pc, isa) = (self.layout, self.pc, &self.layout.profile.isa);
        let resolve = |target: Target| blocks.map_or(Ok(pc), |blocks| layout.resolve(target, blocks));
        let aimed = |transfer: Instruction, from: u64, to: u64| {
            transfer
                .with_offset(to.wrapping_sub(from) as i64, isa)
                .with_context(|| format!("the transfer at {from:#x} cannot reach its target"))
        };
        self.code.clear();
        match item {
            Item::Instruction(instruction) => self.code.push(instruction),
            Item::Constant { rd, value } => self.code.extend(load_constant(rd, value, isa.xlen)),
            Item::Address { rd, target, addend } => {
                self.code.extend(layout.address(rd, resolve(target)?.wrapping_add_signed(addend.into()), pc)?);
            }
            Item::Transfer { instruction, target } => self.code.push(aimed(instruction, pc, resolve(target)?)?),
            Item::Skip { branch, shadow } => {
                self.code.extend([branch].into_iter().chain(shadow.into_iter().flatten()));
                self.code[0] = aimed(branch, pc, pc + length(&self.code))?;
            }
            Item::Return { from, to, view, temporary } => self.go_down(from, to, view, temporary)?,
            Item::Label => self.label = pc,
            Item::Repeat { counter } => {
                let count_down = op::ADDI.with([counter.into(), counter.into(), -1]);
                self.code.extend([count_down, aimed(op::BLT.with([0, counter.into(), 0]), pc + 4, self.label)?]);
            }
            Item::Patch { old, new, temporaries: [address, value] } => {
                let (a, v) = (i64::from(address), i64::from(value));
                self.code.extend(load_constant(value, isa::sign_extend(new.0.into(), 32), isa.xlen));
                // In halves, since the instruction need not be aligned.
                self.code.extend([op::AUIPC.with([a, 0]), op::SH.with([v, 20, a]), op::SRLI.with([v, v, 16])]);
                self.code.extend([op::SH.with([v, 22, a]), op::FENCE_I.with([]), old]);
            }
            Item::Pulse(_) => {}
        }
        self.pc += length(&self.code);
        Ok(&self.code)
    }

    fn go_down(&mut self, from: Privilege, to: Privilege, View(view): View, temporary: Reg) -> Result<()> {
        let (field, enable, back) = match from {
            Privilege::Machine => (status::MPP, status::MIE, &op::MRET),
            _ => (status::SPP, status::SIE, &op::SRET),
        };
        let (registers, base) = (Csr::trap_registers(from), self.layout.entry());
        // An interrupt would overwrite `epc`, so they go off first. The return takes their enable from elsewhere.
        self.change(&op::CSRRC, registers.status, field | enable, temporary);
        self.change(&op::CSRRS, registers.status, (to as u64) << field.trailing_zeros(), temporary);
        let address = self.code.len();
        self.code.extend([op::ADDI.with([0, 0, 0]); 2]);
        self.code.push(op::CSRRW.with([0, registers.epc.into(), temporary.into()]));
        self.change(&op::CSRRS, registers.epc, view & !base, temporary);
        self.change(&op::CSRRC, registers.epc, view & base, temporary);
        self.code.push(back.with([]));
        let next = self.layout.address(temporary, self.pc + length(&self.code), self.pc + 4 * address as u64)?;
        self.code[address..address + 2].copy_from_slice(&next);
        Ok(())
    }

    fn change(&mut self, opcode: &isa::Opcode, csr: Csr, bits: u64, temporary: Reg) {
        if bits != 0 {
            self.code.extend(load_constant(temporary, bits, self.layout.profile.xlen()));
            self.code.push(opcode.with([0, csr.into(), temporary.into()]));
        }
    }
}

fn length(code: &[Instruction]) -> u64 {
    code.iter().map(|instruction| instruction.length()).sum()
}
