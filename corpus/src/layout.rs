//! Gives a `Program` its addresses on one core.

use anyhow::{Context, Result, ensure};
use isa::csr::{self, status};
use isa::{Csr, Instruction, Operand, Privilege, Profile, Reg, load_address, load_constant, op};

use crate::scaffolding::{BLOCKS, DATA, ENDING, HANDLER_BYTES};
use crate::{Bounds, Image, Item, Program, Target};

pub struct Layout<'a> {
    pub(crate) profile: &'a Profile,
}

impl<'a> Layout<'a> {
    pub fn new(profile: &'a Profile) -> Self {
        Self { profile }
    }

    pub fn entry(&self) -> u64 {
        self.profile.code.base
    }

    /// The room for blocks.
    pub fn code_bytes(&self) -> u64 {
        self.profile.code.size - BLOCKS
    }

    pub fn data_bytes(&self) -> u64 {
        self.profile.data.size - DATA
    }

    /// The address of an offset in the code.
    pub fn code_address(&self, offset: u32) -> u64 {
        self.profile.code.base + BLOCKS + u64::from(offset)
    }

    /// The address of an offset in the data.
    pub fn data_address(&self, offset: u32) -> u64 {
        self.profile.data.base + DATA + u64::from(offset)
    }

    /// The address of a target, given those of the blocks.
    pub fn resolve(&self, target: Target, blocks: &[u64]) -> Result<u64> {
        match target {
            Target::Block(number) => blocks.get(number as usize).copied().context("a transfer names no block"),
            Target::Data(offset) => Ok(self.data_address(offset)),
            Target::End => Ok(self.profile.code.base + ENDING),
        }
    }

    /// Adds the instructions of an item at `pc` to `code`. How many there are depends on no address.
    pub fn encode(&self, item: Item, pc: u64, blocks: &[u64], code: &mut Vec<Instruction>) -> Result<()> {
        let xlen = self.profile.xlen();
        match item {
            Item::Instruction(instruction) => code.push(instruction),
            Item::Constant { rd, value } => code.extend(load_constant(rd, value, xlen)),
            Item::Address { rd, target, addend } => {
                code.extend(self.address(rd, self.resolve(target, blocks)?.wrapping_add_signed(addend.into()), pc)?);
            }
            Item::Transfer { instruction, target } => {
                let operand = if instruction.is(&op::JAL) { Operand::JumpOffset } else { Operand::BranchOffset };
                let offset = self.resolve(target, blocks)?.wrapping_sub(pc) as i64;
                ensure!(operand.holds(offset), "the {} at {pc:#x} cannot reach its target", instruction.mnemonic());
                code.push(instruction.with(operand, offset));
            }
            Item::Skip { branch, shadow } => code.extend([branch.with(Operand::BranchOffset, 8), shadow]),
            Item::Return { from, to, temporary } => {
                let (status, field, back) = match from {
                    Privilege::Machine => (csr::MSTATUS, status::MPP, &op::MRET),
                    _ => (csr::SSTATUS, status::SPP, &op::SRET),
                };
                let mut rest = vec![op::CSRRW.with([0, Csr::trap_registers(from).epc.into(), temporary.into()])];
                for (change, bits) in [(&op::CSRRC, field), (&op::CSRRS, (to as u64) << field.trailing_zeros())] {
                    if bits != 0 {
                        rest.extend(load_constant(temporary, bits, xlen));
                        rest.push(change.with([0, status.into(), temporary.into()]));
                    }
                }
                rest.push(back.with([]));
                code.extend(self.address(temporary, pc + 4 * (2 + rest.len() as u64), pc)?);
                code.extend(rest);
            }
        }
        Ok(())
    }

    pub fn address(&self, rd: Reg, address: u64, pc: u64) -> Result<[Instruction; 2]> {
        load_address(rd, address, pc, self.profile.xlen()).context("the code and data windows are over 2 GiB apart")
    }

    pub fn image(&self, program: &Program) -> Result<Image> {
        self.check(program)?;
        let mut order: Vec<_> = (0..program.blocks.len()).collect();
        order.sort_by_key(|&number| program.blocks[number].offset);
        let (mut addresses, mut ranges, mut code) = (vec![0; order.len()], Vec::new(), Vec::new());
        let mut end = 0;
        for &number in &order {
            let block = &program.blocks[number];
            let start = self.code_address(block.offset & !3).max(end);
            code.clear();
            for &item in &block.items {
                match item {
                    Item::Transfer { instruction, .. } => code.push(instruction),
                    // Blocks have no addresses yet, and any target takes as much room.
                    Item::Address { rd, .. } => code.extend(self.address(rd, start, start)?),
                    _ => self.encode(item, start, &[], &mut code)?,
                }
            }
            end = start + 4 * code.len() as u64;
            addresses[number] = start;
            ranges.push((start..end, number));
        }
        ensure!(end <= self.profile.code.range().end, "the program does not fit the target's code window");

        let mut segments = self.scaffolding(program, addresses[0])?;
        let [text, data, ..] = &mut segments[..] else { unreachable!("scaffolding has code and data") };
        for (block, &start) in program.blocks.iter().zip(&addresses) {
            code.clear();
            for &item in &block.items {
                self.encode(item, start + 4 * code.len() as u64, &addresses, &mut code)?;
            }
            text.put_code(start, &code);
        }
        let data_start = self.data_address(0);
        for (&offset, word) in &program.data {
            data.put(data_start + u64::from(offset), &word.to_le_bytes());
        }
        let data_end = data_start + u64::from(program.data_bytes);
        data.put(data_end, &[]);
        Ok(Image {
            xlen: program.xlen,
            entry: self.entry(),
            stop_address: data.address,
            bus_seed: program.bus_seed,
            bounds: Some(Bounds {
                scaffolding: text.address..self.code_address(0),
                handlers: self.handlers(program).map(|(_, start)| start..start + HANDLER_BYTES).collect(),
                blocks: ranges,
                data: data_start..data_end,
            }),
            segments,
        })
    }

    fn check(&self, program: &Program) -> Result<()> {
        let profile = self.profile;
        ensure!(program.xlen == profile.xlen(), "it is for {}, and the target is {}", program.xlen, profile.xlen());
        for &extension in &program.extensions {
            ensure!(profile.has(extension), "it needs {extension:?}, which the target lacks");
        }
        for &mode in &program.modes {
            ensure!(profile.has_mode(mode), "it needs {}-mode, which the target lacks", mode.letter());
        }
        ensure!(
            program.scratch.index() < profile.isa.registers().into(),
            "it needs more than the target's 16 registers"
        );
        ensure!(u64::from(program.data_bytes) <= self.data_bytes(), "it does not fit the target's data window");
        ensure!(
            !program.blocks.is_empty()
                && program.scratch != Reg::ZERO
                && program.start.csrs.len() <= Self::MAX_START_CSRS
                && program.data.keys().all(|&offset| u64::from(offset) + 8 <= program.data_bytes.into()),
            "it is not a well-formed program"
        );
        Ok(())
    }
}
