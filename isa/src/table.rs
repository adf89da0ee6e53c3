//! The instruction table: RV32 and RV64 IMAFD, Zicsr, Zifencei and the privileged instructions.
//! The reference model's tests check every row against Spike's disassembler.

use crate::Opcode;

mod form {
    use crate::Operand::{self, *};

    pub const NONE: &[Operand] = &[];
    pub const R: &[Operand] = &[Rd, Rs1, Rs2];
    pub const IMM: &[Operand] = &[Rd, Rs1, Immediate];
    pub const SHIFT: &[Operand] = &[Rd, Rs1, Shift];
    pub const SHIFT_W: &[Operand] = &[Rd, Rs1, WordShift];
    pub const U: &[Operand] = &[Rd, Upper];
    pub const J: &[Operand] = &[Rd, JumpOffset];
    pub const B: &[Operand] = &[Rs1, Rs2, BranchOffset];
    pub const LOAD: &[Operand] = &[Rd, Immediate, Base];
    pub const STORE: &[Operand] = &[Rs2, StoreOffset, Base];
    pub const SETS: &[Operand] = &[FenceSets];
    pub const SOURCES: &[Operand] = &[Rs1, Rs2];
    pub const CSR: &[Operand] = &[Rd, Csr, Rs1];
    pub const CSR_IMM: &[Operand] = &[Rd, Csr, CsrImmediate];
    pub const LR: &[Operand] = &[Ordering, Rd, Base];
    pub const AMO: &[Operand] = &[Ordering, Rd, Rs2, Base];
    pub const F_LOAD: &[Operand] = &[Fd, Immediate, Base];
    pub const F_STORE: &[Operand] = &[Fs2, StoreOffset, Base];
    pub const FFFF_RM: &[Operand] = &[Fd, Fs1, Fs2, Fs3, Rounding];
    pub const FFF_RM: &[Operand] = &[Fd, Fs1, Fs2, Rounding];
    pub const FFF: &[Operand] = &[Fd, Fs1, Fs2];
    pub const FF_RM: &[Operand] = &[Fd, Fs1, Rounding];
    pub const XFF: &[Operand] = &[Rd, Fs1, Fs2];
    pub const XF: &[Operand] = &[Rd, Fs1];
    pub const XF_RM: &[Operand] = &[Rd, Fs1, Rounding];
    pub const FX: &[Operand] = &[Fd, Rs1];
    pub const FX_RM: &[Operand] = &[Fd, Rs1, Rounding];
}

macro_rules! table {
    ($($constant:ident $name:literal $bits:literal $form:ident $unit:ident $extension:ident $xlen:literal;)*) => {
        /// Each opcode by name.
        pub mod op {
            use crate::{Extension, Opcode, Unit};

            $(pub static $constant: Opcode = Opcode {
                name: $name,
                bits: $bits,
                mask: Opcode::mask_of(super::form::$form),
                operands: super::form::$form,
                unit: Unit::$unit,
                extension: Extension::$extension,
                rv64_only: $xlen == 64,
            };)*
        }

        pub static OPCODES: &[&Opcode] = &[$(&op::$constant),*];
    };
}

// The last column is the narrowest XLEN that has the instruction.
table! {
    LUI        "lui"        0x00000037 U       Alu              I        32;
    AUIPC      "auipc"      0x00000017 U       Alu              I        32;
    JAL        "jal"        0x0000006f J       Jump             I        32;
    JALR       "jalr"       0x00000067 LOAD    Jump             I        32;
    BEQ        "beq"        0x00000063 B       Branch           I        32;
    BNE        "bne"        0x00001063 B       Branch           I        32;
    BLT        "blt"        0x00004063 B       Branch           I        32;
    BGE        "bge"        0x00005063 B       Branch           I        32;
    BLTU       "bltu"       0x00006063 B       Branch           I        32;
    BGEU       "bgeu"       0x00007063 B       Branch           I        32;
    LB         "lb"         0x00000003 LOAD    Load             I        32;
    LH         "lh"         0x00001003 LOAD    Load             I        32;
    LW         "lw"         0x00002003 LOAD    Load             I        32;
    LD         "ld"         0x00003003 LOAD    Load             I        64;
    LBU        "lbu"        0x00004003 LOAD    Load             I        32;
    LHU        "lhu"        0x00005003 LOAD    Load             I        32;
    LWU        "lwu"        0x00006003 LOAD    Load             I        64;
    SB         "sb"         0x00000023 STORE   Store            I        32;
    SH         "sh"         0x00001023 STORE   Store            I        32;
    SW         "sw"         0x00002023 STORE   Store            I        32;
    SD         "sd"         0x00003023 STORE   Store            I        64;
    ADDI       "addi"       0x00000013 IMM     Alu              I        32;
    SLTI       "slti"       0x00002013 IMM     Alu              I        32;
    SLTIU      "sltiu"      0x00003013 IMM     Alu              I        32;
    XORI       "xori"       0x00004013 IMM     Alu              I        32;
    ORI        "ori"        0x00006013 IMM     Alu              I        32;
    ANDI       "andi"       0x00007013 IMM     Alu              I        32;
    SLLI       "slli"       0x00001013 SHIFT   Alu              I        32;
    SRLI       "srli"       0x00005013 SHIFT   Alu              I        32;
    SRAI       "srai"       0x40005013 SHIFT   Alu              I        32;
    ADD        "add"        0x00000033 R       Alu              I        32;
    SUB        "sub"        0x40000033 R       Alu              I        32;
    SLL        "sll"        0x00001033 R       Alu              I        32;
    SLT        "slt"        0x00002033 R       Alu              I        32;
    SLTU       "sltu"       0x00003033 R       Alu              I        32;
    XOR        "xor"        0x00004033 R       Alu              I        32;
    SRL        "srl"        0x00005033 R       Alu              I        32;
    SRA        "sra"        0x40005033 R       Alu              I        32;
    OR         "or"         0x00006033 R       Alu              I        32;
    AND        "and"        0x00007033 R       Alu              I        32;
    ADDIW      "addiw"      0x0000001b IMM     Alu              I        64;
    SLLIW      "slliw"      0x0000101b SHIFT_W Alu              I        64;
    SRLIW      "srliw"      0x0000501b SHIFT_W Alu              I        64;
    SRAIW      "sraiw"      0x4000501b SHIFT_W Alu              I        64;
    ADDW       "addw"       0x0000003b R       Alu              I        64;
    SUBW       "subw"       0x4000003b R       Alu              I        64;
    SLLW       "sllw"       0x0000103b R       Alu              I        64;
    SRLW       "srlw"       0x0000503b R       Alu              I        64;
    SRAW       "sraw"       0x4000503b R       Alu              I        64;
    FENCE      "fence"      0x0000000f SETS    Fence            I        32;
    FENCE_I    "fence.i"    0x0000100f NONE    Fence            Zifencei 32;
    ECALL      "ecall"      0x00000073 NONE    System           I        32;
    EBREAK     "ebreak"     0x00100073 NONE    System           I        32;
    SRET       "sret"       0x10200073 NONE    System           Zicsr    32;
    MRET       "mret"       0x30200073 NONE    System           Zicsr    32;
    WFI        "wfi"        0x10500073 NONE    System           Zicsr    32;
    SFENCE_VMA "sfence.vma" 0x12000073 SOURCES Fence            Zicsr    32;
    CSRRW      "csrrw"      0x00001073 CSR     Csr              Zicsr    32;
    CSRRS      "csrrs"      0x00002073 CSR     Csr              Zicsr    32;
    CSRRC      "csrrc"      0x00003073 CSR     Csr              Zicsr    32;
    CSRRWI     "csrrwi"     0x00005073 CSR_IMM Csr              Zicsr    32;
    CSRRSI     "csrrsi"     0x00006073 CSR_IMM Csr              Zicsr    32;
    CSRRCI     "csrrci"     0x00007073 CSR_IMM Csr              Zicsr    32;
    MUL        "mul"        0x02000033 R       Multiply         M        32;
    MULH       "mulh"       0x02001033 R       Multiply         M        32;
    MULHSU     "mulhsu"     0x02002033 R       Multiply         M        32;
    MULHU      "mulhu"      0x02003033 R       Multiply         M        32;
    DIV        "div"        0x02004033 R       Divide           M        32;
    DIVU       "divu"       0x02005033 R       Divide           M        32;
    REM        "rem"        0x02006033 R       Divide           M        32;
    REMU       "remu"       0x02007033 R       Divide           M        32;
    MULW       "mulw"       0x0200003b R       Multiply         M        64;
    DIVW       "divw"       0x0200403b R       Divide           M        64;
    DIVUW      "divuw"      0x0200503b R       Divide           M        64;
    REMW       "remw"       0x0200603b R       Divide           M        64;
    REMUW      "remuw"      0x0200703b R       Divide           M        64;
    LR_W       "lr.w"       0x1000202f LR      Atomic           A        32;
    SC_W       "sc.w"       0x1800202f AMO     Atomic           A        32;
    AMOSWAP_W  "amoswap.w"  0x0800202f AMO     Atomic           A        32;
    AMOADD_W   "amoadd.w"   0x0000202f AMO     Atomic           A        32;
    AMOXOR_W   "amoxor.w"   0x2000202f AMO     Atomic           A        32;
    AMOAND_W   "amoand.w"   0x6000202f AMO     Atomic           A        32;
    AMOOR_W    "amoor.w"    0x4000202f AMO     Atomic           A        32;
    AMOMIN_W   "amomin.w"   0x8000202f AMO     Atomic           A        32;
    AMOMAX_W   "amomax.w"   0xa000202f AMO     Atomic           A        32;
    AMOMINU_W  "amominu.w"  0xc000202f AMO     Atomic           A        32;
    AMOMAXU_W  "amomaxu.w"  0xe000202f AMO     Atomic           A        32;
    LR_D       "lr.d"       0x1000302f LR      Atomic           A        64;
    SC_D       "sc.d"       0x1800302f AMO     Atomic           A        64;
    AMOSWAP_D  "amoswap.d"  0x0800302f AMO     Atomic           A        64;
    AMOADD_D   "amoadd.d"   0x0000302f AMO     Atomic           A        64;
    AMOXOR_D   "amoxor.d"   0x2000302f AMO     Atomic           A        64;
    AMOAND_D   "amoand.d"   0x6000302f AMO     Atomic           A        64;
    AMOOR_D    "amoor.d"    0x4000302f AMO     Atomic           A        64;
    AMOMIN_D   "amomin.d"   0x8000302f AMO     Atomic           A        64;
    AMOMAX_D   "amomax.d"   0xa000302f AMO     Atomic           A        64;
    AMOMINU_D  "amominu.d"  0xc000302f AMO     Atomic           A        64;
    AMOMAXU_D  "amomaxu.d"  0xe000302f AMO     Atomic           A        64;
    FLW        "flw"        0x00002007 F_LOAD  FloatLoad        F        32;
    FSW        "fsw"        0x00002027 F_STORE FloatStore       F        32;
    FMADD_S    "fmadd.s"    0x00000043 FFFF_RM FloatMultiplyAdd F        32;
    FMSUB_S    "fmsub.s"    0x00000047 FFFF_RM FloatMultiplyAdd F        32;
    FNMSUB_S   "fnmsub.s"   0x0000004b FFFF_RM FloatMultiplyAdd F        32;
    FNMADD_S   "fnmadd.s"   0x0000004f FFFF_RM FloatMultiplyAdd F        32;
    FADD_S     "fadd.s"     0x00000053 FFF_RM  FloatMultiplyAdd F        32;
    FSUB_S     "fsub.s"     0x08000053 FFF_RM  FloatMultiplyAdd F        32;
    FMUL_S     "fmul.s"     0x10000053 FFF_RM  FloatMultiplyAdd F        32;
    FDIV_S     "fdiv.s"     0x18000053 FFF_RM  FloatDivide      F        32;
    FSQRT_S    "fsqrt.s"    0x58000053 FF_RM   FloatDivide      F        32;
    FSGNJ_S    "fsgnj.s"    0x20000053 FFF     FloatMisc        F        32;
    FSGNJN_S   "fsgnjn.s"   0x20001053 FFF     FloatMisc        F        32;
    FSGNJX_S   "fsgnjx.s"   0x20002053 FFF     FloatMisc        F        32;
    FMIN_S     "fmin.s"     0x28000053 FFF     FloatMisc        F        32;
    FMAX_S     "fmax.s"     0x28001053 FFF     FloatMisc        F        32;
    FLE_S      "fle.s"      0xa0000053 XFF     FloatMisc        F        32;
    FLT_S      "flt.s"      0xa0001053 XFF     FloatMisc        F        32;
    FEQ_S      "feq.s"      0xa0002053 XFF     FloatMisc        F        32;
    FCLASS_S   "fclass.s"   0xe0001053 XF      FloatMisc        F        32;
    FMV_X_W    "fmv.x.w"    0xe0000053 XF      FloatMisc        F        32;
    FMV_W_X    "fmv.w.x"    0xf0000053 FX      FloatMisc        F        32;
    FCVT_W_S   "fcvt.w.s"   0xc0000053 XF_RM   FloatConvert     F        32;
    FCVT_WU_S  "fcvt.wu.s"  0xc0100053 XF_RM   FloatConvert     F        32;
    FCVT_L_S   "fcvt.l.s"   0xc0200053 XF_RM   FloatConvert     F        64;
    FCVT_LU_S  "fcvt.lu.s"  0xc0300053 XF_RM   FloatConvert     F        64;
    FCVT_S_W   "fcvt.s.w"   0xd0000053 FX_RM   FloatConvert     F        32;
    FCVT_S_WU  "fcvt.s.wu"  0xd0100053 FX_RM   FloatConvert     F        32;
    FCVT_S_L   "fcvt.s.l"   0xd0200053 FX_RM   FloatConvert     F        64;
    FCVT_S_LU  "fcvt.s.lu"  0xd0300053 FX_RM   FloatConvert     F        64;
    FLD        "fld"        0x00003007 F_LOAD  FloatLoad        D        32;
    FSD        "fsd"        0x00003027 F_STORE FloatStore       D        32;
    FMADD_D    "fmadd.d"    0x02000043 FFFF_RM FloatMultiplyAdd D        32;
    FMSUB_D    "fmsub.d"    0x02000047 FFFF_RM FloatMultiplyAdd D        32;
    FNMSUB_D   "fnmsub.d"   0x0200004b FFFF_RM FloatMultiplyAdd D        32;
    FNMADD_D   "fnmadd.d"   0x0200004f FFFF_RM FloatMultiplyAdd D        32;
    FADD_D     "fadd.d"     0x02000053 FFF_RM  FloatMultiplyAdd D        32;
    FSUB_D     "fsub.d"     0x0a000053 FFF_RM  FloatMultiplyAdd D        32;
    FMUL_D     "fmul.d"     0x12000053 FFF_RM  FloatMultiplyAdd D        32;
    FDIV_D     "fdiv.d"     0x1a000053 FFF_RM  FloatDivide      D        32;
    FSQRT_D    "fsqrt.d"    0x5a000053 FF_RM   FloatDivide      D        32;
    FSGNJ_D    "fsgnj.d"    0x22000053 FFF     FloatMisc        D        32;
    FSGNJN_D   "fsgnjn.d"   0x22001053 FFF     FloatMisc        D        32;
    FSGNJX_D   "fsgnjx.d"   0x22002053 FFF     FloatMisc        D        32;
    FMIN_D     "fmin.d"     0x2a000053 FFF     FloatMisc        D        32;
    FMAX_D     "fmax.d"     0x2a001053 FFF     FloatMisc        D        32;
    FLE_D      "fle.d"      0xa2000053 XFF     FloatMisc        D        32;
    FLT_D      "flt.d"      0xa2001053 XFF     FloatMisc        D        32;
    FEQ_D      "feq.d"      0xa2002053 XFF     FloatMisc        D        32;
    FCLASS_D   "fclass.d"   0xe2001053 XF      FloatMisc        D        32;
    FMV_X_D    "fmv.x.d"    0xe2000053 XF      FloatMisc        D        64;
    FMV_D_X    "fmv.d.x"    0xf2000053 FX      FloatMisc        D        64;
    FCVT_W_D   "fcvt.w.d"   0xc2000053 XF_RM   FloatConvert     D        32;
    FCVT_WU_D  "fcvt.wu.d"  0xc2100053 XF_RM   FloatConvert     D        32;
    FCVT_L_D   "fcvt.l.d"   0xc2200053 XF_RM   FloatConvert     D        64;
    FCVT_LU_D  "fcvt.lu.d"  0xc2300053 XF_RM   FloatConvert     D        64;
    FCVT_D_W   "fcvt.d.w"   0xd2000053 FX_RM   FloatConvert     D        32;
    FCVT_D_WU  "fcvt.d.wu"  0xd2100053 FX_RM   FloatConvert     D        32;
    FCVT_D_L   "fcvt.d.l"   0xd2200053 FX_RM   FloatConvert     D        64;
    FCVT_D_LU  "fcvt.d.lu"  0xd2300053 FX_RM   FloatConvert     D        64;
    FCVT_S_D   "fcvt.s.d"   0x40100053 FF_RM   FloatConvert     D        32;
    FCVT_D_S   "fcvt.d.s"   0x42000053 FF_RM   FloatConvert     D        32;
}
