//! Writes code as GNU assembly and as bytes at once, so that the two cannot differ.

use anyhow::Result;
use corpus::{Item, Layout, Program, Segment, Target};
use isa::{Instruction, Privilege, Profile, Reg, Register, load_constant};

pub struct Assembly<'a> {
    profile: &'a Profile,
    pub text: String,
    pub segment: Segment,
    /// Whether something did not fit before the place of what follows it.
    pub has_overrun: bool,
}

impl<'a> Assembly<'a> {
    pub fn new(profile: &'a Profile, address: u64) -> Self {
        Self { profile, text: String::new(), segment: Segment { address, bytes: Vec::new() }, has_overrun: false }
    }

    pub fn here(&self) -> u64 {
        self.segment.address + self.segment.bytes.len() as u64
    }

    /// Goes on at `address`, under a label if there is one.
    pub fn place(&mut self, address: u64, label: &str) {
        self.text.push('\n');
        self.has_overrun |= address < self.here();
        if address > self.here() {
            self.line(&format!(".org {:#x}", address - self.segment.address), "", &[]);
            self.segment.put(address, &[]);
        }
        if !label.is_empty() {
            self.text += &format!("{label}:\n");
        }
    }

    fn line(&mut self, text: &str, comment: &str, bytes: &[u8]) {
        self.text += &if comment.is_empty() { format!("    {text}\n") } else { format!("    {text:<36}# {comment}\n") };
        self.segment.bytes.extend(bytes);
    }

    pub fn op(&mut self, instruction: Instruction, comment: &str) {
        let bytes = instruction.0.to_le_bytes();
        match (instruction.assembles(), instruction.opcode()) {
            (true, Some(_)) => self.line(&instruction.to_string(), comment, &bytes),
            (false, _) => self.line(
                &format!(".4byte {:#010x}", instruction.0),
                format!("{instruction}  {comment}").trim_end(),
                &bytes,
            ),
            (true, None) => self.line(&format!(".4byte {:#010x}", instruction.0), comment, &bytes),
        }
    }

    pub fn li(&mut self, rd: Reg, value: u64, comment: &str) {
        let code = load_constant(rd, value, self.profile.xlen());
        let number = if value < 10 { value.to_string() } else { format!("{value:#x}") };
        self.line(&format!("li {}, {number}", Register::X(rd)), comment, &Instruction::bytes(&code));
    }

    pub fn la(&mut self, rd: Reg, address: u64, symbol: &str) -> Result<()> {
        let code = Layout::new(self.profile).address(rd, address, self.here())?;
        match code[0].is(&isa::op::AUIPC) {
            true => self.line(&format!("lla {}, {symbol}", Register::X(rd)), "", &Instruction::bytes(&code)),
            false => code.into_iter().for_each(|instruction| self.op(instruction, symbol)),
        }
        Ok(())
    }

    /// `li`, with a comment if the value points into the data.
    pub fn set(&mut self, rd: Reg, value: u64, program: &Program) {
        let offset = value.wrapping_sub(Layout::new(self.profile).data_address(0)) as i64;
        let is_pointer = (-2048..i64::from(program.data_bytes) + 2048).contains(&offset);
        self.li(rd, value, &if is_pointer { format!("data{offset:+}") } else { String::new() });
    }

    pub fn dword(&mut self, value: u64, comment: &str) {
        self.line(&format!(".8byte {value:#018x}"), comment, &value.to_le_bytes());
    }

    /// One item of a program whose blocks are at `blocks`. `remark` gives the comment for an address.
    pub fn item(
        &mut self,
        item: Item,
        program: &Program,
        blocks: &[u64],
        remark: &dyn Fn(u64) -> String,
    ) -> Result<()> {
        let (layout, mut code) = (Layout::new(self.profile), Vec::new());
        match item {
            Item::Constant { rd, value } => self.set(rd, value, program),
            Item::Address { rd, target, addend } => {
                let address = layout.resolve(target, blocks)?.wrapping_add_signed(addend.into());
                self.la(rd, address, &format!("{}{addend:+}", label(target)))?;
            }
            Item::Transfer { instruction, target }
                if remark(self.here()).is_empty() && instruction == isa::op::JAL.with([0, 0]) =>
            {
                self.jump(layout.resolve(target, blocks)?, &label(target));
            }
            _ => layout.encode(item, self.here(), blocks, &mut code)?,
        }
        for (index, instruction) in code.into_iter().enumerate() {
            let comment = match item {
                Item::Return { to, .. } if index == 0 => format!("go to {}-mode", Privilege::letter(to)),
                _ => remark(self.here()),
            };
            self.op(instruction, &comment);
        }
        Ok(())
    }

    pub fn jump(&mut self, address: u64, label: &str) {
        let jump = isa::op::JAL.with([0, address.wrapping_sub(self.here()) as i64]);
        self.line(&format!("j {label}"), "", &jump.0.to_le_bytes());
    }
}

pub fn label(target: Target) -> String {
    match target {
        Target::Block(0) => "test".to_owned(),
        Target::Block(number) => format!("block{number}"),
        Target::Data(offset) => format!("data+{offset}"),
        Target::End => "check".to_owned(),
    }
}
