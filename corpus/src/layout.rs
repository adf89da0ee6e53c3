//! Gives a `Program` its addresses on one core, and its scaffolding: start-up, trap handlers and ending.

use anyhow::{Context, Result, ensure};
use isa::csr::{self, status};
use isa::{Csr, Extension, Instruction, Operand, Privilege, Profile, Reg, Xlen, load_address, load_constant, op};

use crate::{Bounds, Image, Item, Program, Segment, Target};

// Offsets in the code window. Handlers are 256-byte aligned, as some cores' `tvec` must be.
const MACHINE_HANDLER: u64 = 0x300;
const SUPERVISOR_HANDLER: u64 = 0x400;
const ENDING: u64 = 0x500;
const BLOCKS: u64 = 0x800;

// Offsets in the data window, which starts with `tohost`. One register reaches all before `DATA`.
pub(crate) const FROMHOST: u64 = 0x40;
const START_X: i64 = 0x80;
const START_F: i64 = 0x180;
const START_CSRS: i64 = 0x280;
const FINAL_X: i64 = 0x400;
const FINAL_F: i64 = 0x500;
const DATA: u64 = 0x800;

pub struct Layout<'a> {
    profile: &'a Profile,
}

impl<'a> Layout<'a> {
    /// As many as fit between `START_CSRS` and `FINAL_X`.
    pub const MAX_START_CSRS: usize = (FINAL_X - START_CSRS) as usize / 8;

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

    /// The address of a target, given those of the blocks.
    pub fn resolve(&self, target: Target, blocks: &[u64]) -> Result<u64> {
        match target {
            Target::Block(number) => blocks.get(number as usize).copied().context("a transfer names no block"),
            Target::Data(offset) => Ok(self.profile.data.base + DATA + u64::from(offset)),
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

    fn address(&self, rd: Reg, address: u64, pc: u64) -> Result<[Instruction; 2]> {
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

        let [mut text, mut data] = self.scaffolding(program, addresses[0])?;
        for (block, &start) in program.blocks.iter().zip(&addresses) {
            code.clear();
            for &item in &block.items {
                self.encode(item, start + 4 * code.len() as u64, &addresses, &mut code)?;
            }
            text.put_code(start, &code);
        }
        let data_start = self.resolve(Target::Data(0), &[])?;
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
                blocks: ranges,
                data: data.address..data_end,
            }),
            segments: vec![text, data],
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

    /// The code and the data that lie before the program's own.
    pub fn scaffolding(&self, program: &Program, first_block: u64) -> Result<[Segment; 2]> {
        let (code_base, data_base) = (self.profile.code.base, self.profile.data.base);
        let mut text = Segment { address: code_base, bytes: Vec::new() };
        text.put_code(code_base, &self.start_up(program, first_block)?);
        text.put_code(code_base + ENDING, &self.ending(program)?);
        let scratch = i64::from(program.scratch);
        for (mode, handler) in self.handlers(program) {
            let epc = Csr::trap_registers(mode).epc;
            text.put_code(handler, &[op::CSRRS.with([scratch, epc.into(), 0]), op::JALR.with([0, 4, scratch])]);
        }

        let mut data = Segment { address: data_base, bytes: Vec::new() };
        let csr_values = program.start.csrs.iter().map(|(_, value)| value);
        let table: Vec<_> = program
            .start
            .x
            .iter()
            .chain(&program.start.f)
            .chain(csr_values)
            .flat_map(|value| value.to_le_bytes())
            .collect();
        data.put(data_base + START_X as u64, &table);
        Ok([text, data])
    }

    fn handlers(&self, program: &Program) -> impl Iterator<Item = (Privilege, u64)> {
        [(Privilege::Machine, MACHINE_HANDLER), (Privilege::Supervisor, SUPERVISOR_HANDLER)]
            .into_iter()
            .filter(|(mode, _)| program.modes.contains(mode) && program.extensions.contains(&Extension::Zicsr))
            .map(|(mode, offset)| (mode, self.profile.code.base + offset))
    }

    fn start_up(&self, program: &Program, first_block: u64) -> Result<Vec<Instruction>> {
        let (base, temporary) = (program.scratch, temporary(program));
        let pc = |code: &[Instruction]| self.entry() + 4 * code.len() as u64;
        let write = |csr: Csr| op::CSRRW.with([0, csr.into(), temporary.into()]);
        let load = |rd: Reg, offset| by_xlen(program, &op::LW, &op::LD).with([rd.into(), offset, base.into()]);

        let mut code = self.address(base, self.profile.data.base, self.entry())?.to_vec();
        for (mode, handler) in self.handlers(program) {
            code.extend(self.address(temporary, handler, pc(&code))?);
            code.push(write(Csr::trap_registers(mode).tvec));
        }
        if self.profile.pmp.is_some() {
            // Entry 0 opens all memory: NAPOT, with R, W and X.
            for (csr, value) in [(csr::PMPADDR0, u64::MAX), (csr::PMPCFG0, 0x1f)] {
                code.extend(load_constant(temporary, value, program.xlen));
                code.push(write(csr));
            }
        }
        code.extend(float_moves(program, [&op::FLW, &op::FLD], START_F));
        for (&(csr, _), offset) in program.start.csrs.iter().zip((START_CSRS..).step_by(8)) {
            code.extend([load(temporary, offset), write(csr)]);
        }
        let registers = Reg::all().skip(1).filter(|&reg| reg != base).chain([base]);
        code.extend(registers.map(|reg| load(reg, START_X + 8 * i64::from(reg))));
        let jump = Item::Transfer { instruction: op::JAL.with([0, 0]), target: Target::Block(0) };
        self.encode(jump, pc(&code), &[first_block], &mut code)?;
        Ok(code)
    }

    /// Stores every register and reads the CSRs back, so that damage which no instruction has yet
    /// read still shows. Then it reports a pass through `tohost`.
    fn ending(&self, program: &Program) -> Result<Vec<Instruction>> {
        let (base, temporary) = (program.scratch, i64::from(temporary(program)));
        let store = |rs2: i64, offset| by_xlen(program, &op::SW, &op::SD).with([rs2, offset, base.into()]);

        let mut code = self.address(base, self.profile.data.base, self.entry() + ENDING)?.to_vec();
        code.extend((1..32).map(|reg| store(reg, FINAL_X + 8 * reg)));
        code.extend(float_moves(program, [&op::FSW, &op::FSD], FINAL_F));
        code.extend(program.start.csrs.iter().map(|&(csr, _)| op::CSRRS.with([temporary, csr.into(), 0])));
        // A CSR read may have trapped, and the handler overwritten the base.
        code.extend(self.address(base, self.profile.data.base, self.entry() + ENDING + 4 * code.len() as u64)?);
        code.extend([op::ADDI.with([temporary, 0, 1]), store(temporary, 0), op::JAL.with([0, 0])]);
        Ok(code)
    }
}

fn temporary(program: &Program) -> Reg {
    if program.scratch == Reg::T0 { Reg::T1 } else { Reg::T0 }
}

fn by_xlen<T>(program: &Program, rv32: T, rv64: T) -> T {
    if program.xlen == Xlen::Rv32 { rv32 } else { rv64 }
}

/// Turns the floating-point unit on, and loads or stores each of its registers.
fn float_moves(program: &Program, [single, double]: [&isa::Opcode; 2], table: i64) -> Vec<Instruction> {
    if !program.extensions.contains(&Extension::F) {
        return Vec::new();
    }
    let opcode = if program.extensions.contains(&Extension::D) { double } else { single };
    let mut code = load_constant(temporary(program), status::FS, program.xlen);
    code.push(op::CSRRS.with([0, csr::MSTATUS.into(), temporary(program).into()]));
    code.extend((0..32).map(|reg| opcode.with([reg, table + 8 * reg, program.scratch.into()])));
    code
}

impl Segment {
    fn put(&mut self, address: u64, bytes: &[u8]) {
        let start = (address - self.address) as usize;
        self.bytes.resize(self.bytes.len().max(start + bytes.len()), 0);
        self.bytes[start..start + bytes.len()].copy_from_slice(bytes);
    }

    fn put_code(&mut self, address: u64, code: &[Instruction]) {
        self.put(address, &Instruction::bytes(code));
    }
}
