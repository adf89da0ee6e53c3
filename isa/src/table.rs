//! The instruction table: RV32 and RV64 IMAFD, Zicsr, Zifencei, Zba, Zbb, Zbs, Zicond and the privileged instructions.
//! The reference model's tests check every row against Spike's disassembler.

use crate::Opcode;

mod form {
    use crate::Operand::{self, *};

    pub const NONE: &[Operand] = &[];
    pub const R: &[Operand] = &[Rd, Rs1, Rs2];
    pub const UNARY: &[Operand] = &[Rd, Rs1];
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
    ($($constant:ident $name:literal $bits:literal $form:ident $unit:ident $extension:ident $widths:ident;)*) => {
        /// Each opcode by name.
        pub mod op {
            use crate::{Extension, Opcode, Unit, Widths};

            $(pub static $constant: Opcode = Opcode {
                name: $name,
                bits: $bits,
                mask: Opcode::mask_of(super::form::$form),
                operands: super::form::$form,
                unit: Unit::$unit,
                extension: Extension::$extension,
                widths: Widths::$widths,
            };)*
        }

        pub static OPCODES: &[&Opcode] = &[$(&op::$constant),*];
    };
}

table! {
    LUI        "lui"        0x00000037 U       Alu              I        Both;
    AUIPC      "auipc"      0x00000017 U       Alu              I        Both;
    JAL        "jal"        0x0000006f J       Jump             I        Both;
    JALR       "jalr"       0x00000067 LOAD    Jump             I        Both;
    BEQ        "beq"        0x00000063 B       Branch           I        Both;
    BNE        "bne"        0x00001063 B       Branch           I        Both;
    BLT        "blt"        0x00004063 B       Branch           I        Both;
    BGE        "bge"        0x00005063 B       Branch           I        Both;
    BLTU       "bltu"       0x00006063 B       Branch           I        Both;
    BGEU       "bgeu"       0x00007063 B       Branch           I        Both;
    LB         "lb"         0x00000003 LOAD    Load             I        Both;
    LH         "lh"         0x00001003 LOAD    Load             I        Both;
    LW         "lw"         0x00002003 LOAD    Load             I        Both;
    LD         "ld"         0x00003003 LOAD    Load             I        Rv64;
    LBU        "lbu"        0x00004003 LOAD    Load             I        Both;
    LHU        "lhu"        0x00005003 LOAD    Load             I        Both;
    LWU        "lwu"        0x00006003 LOAD    Load             I        Rv64;
    SB         "sb"         0x00000023 STORE   Store            I        Both;
    SH         "sh"         0x00001023 STORE   Store            I        Both;
    SW         "sw"         0x00002023 STORE   Store            I        Both;
    SD         "sd"         0x00003023 STORE   Store            I        Rv64;
    ADDI       "addi"       0x00000013 IMM     Alu              I        Both;
    SLTI       "slti"       0x00002013 IMM     Alu              I        Both;
    SLTIU      "sltiu"      0x00003013 IMM     Alu              I        Both;
    XORI       "xori"       0x00004013 IMM     Alu              I        Both;
    ORI        "ori"        0x00006013 IMM     Alu              I        Both;
    ANDI       "andi"       0x00007013 IMM     Alu              I        Both;
    SLLI       "slli"       0x00001013 SHIFT   Alu              I        Both;
    SRLI       "srli"       0x00005013 SHIFT   Alu              I        Both;
    SRAI       "srai"       0x40005013 SHIFT   Alu              I        Both;
    ADD        "add"        0x00000033 R       Alu              I        Both;
    SUB        "sub"        0x40000033 R       Alu              I        Both;
    SLL        "sll"        0x00001033 R       Alu              I        Both;
    SLT        "slt"        0x00002033 R       Alu              I        Both;
    SLTU       "sltu"       0x00003033 R       Alu              I        Both;
    XOR        "xor"        0x00004033 R       Alu              I        Both;
    SRL        "srl"        0x00005033 R       Alu              I        Both;
    SRA        "sra"        0x40005033 R       Alu              I        Both;
    OR         "or"         0x00006033 R       Alu              I        Both;
    AND        "and"        0x00007033 R       Alu              I        Both;
    ADDIW      "addiw"      0x0000001b IMM     Alu              I        Rv64;
    SLLIW      "slliw"      0x0000101b SHIFT_W Alu              I        Rv64;
    SRLIW      "srliw"      0x0000501b SHIFT_W Alu              I        Rv64;
    SRAIW      "sraiw"      0x4000501b SHIFT_W Alu              I        Rv64;
    ADDW       "addw"       0x0000003b R       Alu              I        Rv64;
    SUBW       "subw"       0x4000003b R       Alu              I        Rv64;
    SLLW       "sllw"       0x0000103b R       Alu              I        Rv64;
    SRLW       "srlw"       0x0000503b R       Alu              I        Rv64;
    SRAW       "sraw"       0x4000503b R       Alu              I        Rv64;
    FENCE      "fence"      0x0000000f SETS    Fence            I        Both;
    FENCE_I    "fence.i"    0x0000100f NONE    Fence            Zifencei Both;
    ECALL      "ecall"      0x00000073 NONE    System           I        Both;
    EBREAK     "ebreak"     0x00100073 NONE    System           I        Both;
    SRET       "sret"       0x10200073 NONE    System           Zicsr    Both;
    MRET       "mret"       0x30200073 NONE    System           Zicsr    Both;
    WFI        "wfi"        0x10500073 NONE    System           Zicsr    Both;
    SFENCE_VMA "sfence.vma" 0x12000073 SOURCES Fence            Zicsr    Both;
    CSRRW      "csrrw"      0x00001073 CSR     Csr              Zicsr    Both;
    CSRRS      "csrrs"      0x00002073 CSR     Csr              Zicsr    Both;
    CSRRC      "csrrc"      0x00003073 CSR     Csr              Zicsr    Both;
    CSRRWI     "csrrwi"     0x00005073 CSR_IMM Csr              Zicsr    Both;
    CSRRSI     "csrrsi"     0x00006073 CSR_IMM Csr              Zicsr    Both;
    CSRRCI     "csrrci"     0x00007073 CSR_IMM Csr              Zicsr    Both;
    MUL        "mul"        0x02000033 R       Multiply         M        Both;
    MULH       "mulh"       0x02001033 R       Multiply         M        Both;
    MULHSU     "mulhsu"     0x02002033 R       Multiply         M        Both;
    MULHU      "mulhu"      0x02003033 R       Multiply         M        Both;
    DIV        "div"        0x02004033 R       Divide           M        Both;
    DIVU       "divu"       0x02005033 R       Divide           M        Both;
    REM        "rem"        0x02006033 R       Divide           M        Both;
    REMU       "remu"       0x02007033 R       Divide           M        Both;
    MULW       "mulw"       0x0200003b R       Multiply         M        Rv64;
    DIVW       "divw"       0x0200403b R       Divide           M        Rv64;
    DIVUW      "divuw"      0x0200503b R       Divide           M        Rv64;
    REMW       "remw"       0x0200603b R       Divide           M        Rv64;
    REMUW      "remuw"      0x0200703b R       Divide           M        Rv64;
    LR_W       "lr.w"       0x1000202f LR      Atomic           A        Both;
    SC_W       "sc.w"       0x1800202f AMO     Atomic           A        Both;
    AMOSWAP_W  "amoswap.w"  0x0800202f AMO     Atomic           A        Both;
    AMOADD_W   "amoadd.w"   0x0000202f AMO     Atomic           A        Both;
    AMOXOR_W   "amoxor.w"   0x2000202f AMO     Atomic           A        Both;
    AMOAND_W   "amoand.w"   0x6000202f AMO     Atomic           A        Both;
    AMOOR_W    "amoor.w"    0x4000202f AMO     Atomic           A        Both;
    AMOMIN_W   "amomin.w"   0x8000202f AMO     Atomic           A        Both;
    AMOMAX_W   "amomax.w"   0xa000202f AMO     Atomic           A        Both;
    AMOMINU_W  "amominu.w"  0xc000202f AMO     Atomic           A        Both;
    AMOMAXU_W  "amomaxu.w"  0xe000202f AMO     Atomic           A        Both;
    LR_D       "lr.d"       0x1000302f LR      Atomic           A        Rv64;
    SC_D       "sc.d"       0x1800302f AMO     Atomic           A        Rv64;
    AMOSWAP_D  "amoswap.d"  0x0800302f AMO     Atomic           A        Rv64;
    AMOADD_D   "amoadd.d"   0x0000302f AMO     Atomic           A        Rv64;
    AMOXOR_D   "amoxor.d"   0x2000302f AMO     Atomic           A        Rv64;
    AMOAND_D   "amoand.d"   0x6000302f AMO     Atomic           A        Rv64;
    AMOOR_D    "amoor.d"    0x4000302f AMO     Atomic           A        Rv64;
    AMOMIN_D   "amomin.d"   0x8000302f AMO     Atomic           A        Rv64;
    AMOMAX_D   "amomax.d"   0xa000302f AMO     Atomic           A        Rv64;
    AMOMINU_D  "amominu.d"  0xc000302f AMO     Atomic           A        Rv64;
    AMOMAXU_D  "amomaxu.d"  0xe000302f AMO     Atomic           A        Rv64;
    FLW        "flw"        0x00002007 F_LOAD  FloatLoad        F        Both;
    FSW        "fsw"        0x00002027 F_STORE FloatStore       F        Both;
    FMADD_S    "fmadd.s"    0x00000043 FFFF_RM FloatMultiplyAdd F        Both;
    FMSUB_S    "fmsub.s"    0x00000047 FFFF_RM FloatMultiplyAdd F        Both;
    FNMSUB_S   "fnmsub.s"   0x0000004b FFFF_RM FloatMultiplyAdd F        Both;
    FNMADD_S   "fnmadd.s"   0x0000004f FFFF_RM FloatMultiplyAdd F        Both;
    FADD_S     "fadd.s"     0x00000053 FFF_RM  FloatMultiplyAdd F        Both;
    FSUB_S     "fsub.s"     0x08000053 FFF_RM  FloatMultiplyAdd F        Both;
    FMUL_S     "fmul.s"     0x10000053 FFF_RM  FloatMultiplyAdd F        Both;
    FDIV_S     "fdiv.s"     0x18000053 FFF_RM  FloatDivide      F        Both;
    FSQRT_S    "fsqrt.s"    0x58000053 FF_RM   FloatDivide      F        Both;
    FSGNJ_S    "fsgnj.s"    0x20000053 FFF     FloatMisc        F        Both;
    FSGNJN_S   "fsgnjn.s"   0x20001053 FFF     FloatMisc        F        Both;
    FSGNJX_S   "fsgnjx.s"   0x20002053 FFF     FloatMisc        F        Both;
    FMIN_S     "fmin.s"     0x28000053 FFF     FloatMisc        F        Both;
    FMAX_S     "fmax.s"     0x28001053 FFF     FloatMisc        F        Both;
    FLE_S      "fle.s"      0xa0000053 XFF     FloatMisc        F        Both;
    FLT_S      "flt.s"      0xa0001053 XFF     FloatMisc        F        Both;
    FEQ_S      "feq.s"      0xa0002053 XFF     FloatMisc        F        Both;
    FCLASS_S   "fclass.s"   0xe0001053 XF      FloatMisc        F        Both;
    FMV_X_W    "fmv.x.w"    0xe0000053 XF      FloatMisc        F        Both;
    FMV_W_X    "fmv.w.x"    0xf0000053 FX      FloatMisc        F        Both;
    FCVT_W_S   "fcvt.w.s"   0xc0000053 XF_RM   FloatConvert     F        Both;
    FCVT_WU_S  "fcvt.wu.s"  0xc0100053 XF_RM   FloatConvert     F        Both;
    FCVT_L_S   "fcvt.l.s"   0xc0200053 XF_RM   FloatConvert     F        Rv64;
    FCVT_LU_S  "fcvt.lu.s"  0xc0300053 XF_RM   FloatConvert     F        Rv64;
    FCVT_S_W   "fcvt.s.w"   0xd0000053 FX_RM   FloatConvert     F        Both;
    FCVT_S_WU  "fcvt.s.wu"  0xd0100053 FX_RM   FloatConvert     F        Both;
    FCVT_S_L   "fcvt.s.l"   0xd0200053 FX_RM   FloatConvert     F        Rv64;
    FCVT_S_LU  "fcvt.s.lu"  0xd0300053 FX_RM   FloatConvert     F        Rv64;
    FLD        "fld"        0x00003007 F_LOAD  FloatLoad        D        Both;
    FSD        "fsd"        0x00003027 F_STORE FloatStore       D        Both;
    FMADD_D    "fmadd.d"    0x02000043 FFFF_RM FloatMultiplyAdd D        Both;
    FMSUB_D    "fmsub.d"    0x02000047 FFFF_RM FloatMultiplyAdd D        Both;
    FNMSUB_D   "fnmsub.d"   0x0200004b FFFF_RM FloatMultiplyAdd D        Both;
    FNMADD_D   "fnmadd.d"   0x0200004f FFFF_RM FloatMultiplyAdd D        Both;
    FADD_D     "fadd.d"     0x02000053 FFF_RM  FloatMultiplyAdd D        Both;
    FSUB_D     "fsub.d"     0x0a000053 FFF_RM  FloatMultiplyAdd D        Both;
    FMUL_D     "fmul.d"     0x12000053 FFF_RM  FloatMultiplyAdd D        Both;
    FDIV_D     "fdiv.d"     0x1a000053 FFF_RM  FloatDivide      D        Both;
    FSQRT_D    "fsqrt.d"    0x5a000053 FF_RM   FloatDivide      D        Both;
    FSGNJ_D    "fsgnj.d"    0x22000053 FFF     FloatMisc        D        Both;
    FSGNJN_D   "fsgnjn.d"   0x22001053 FFF     FloatMisc        D        Both;
    FSGNJX_D   "fsgnjx.d"   0x22002053 FFF     FloatMisc        D        Both;
    FMIN_D     "fmin.d"     0x2a000053 FFF     FloatMisc        D        Both;
    FMAX_D     "fmax.d"     0x2a001053 FFF     FloatMisc        D        Both;
    FLE_D      "fle.d"      0xa2000053 XFF     FloatMisc        D        Both;
    FLT_D      "flt.d"      0xa2001053 XFF     FloatMisc        D        Both;
    FEQ_D      "feq.d"      0xa2002053 XFF     FloatMisc        D        Both;
    FCLASS_D   "fclass.d"   0xe2001053 XF      FloatMisc        D        Both;
    FMV_X_D    "fmv.x.d"    0xe2000053 XF      FloatMisc        D        Rv64;
    FMV_D_X    "fmv.d.x"    0xf2000053 FX      FloatMisc        D        Rv64;
    FCVT_W_D   "fcvt.w.d"   0xc2000053 XF_RM   FloatConvert     D        Both;
    FCVT_WU_D  "fcvt.wu.d"  0xc2100053 XF_RM   FloatConvert     D        Both;
    FCVT_L_D   "fcvt.l.d"   0xc2200053 XF_RM   FloatConvert     D        Rv64;
    FCVT_LU_D  "fcvt.lu.d"  0xc2300053 XF_RM   FloatConvert     D        Rv64;
    FCVT_D_W   "fcvt.d.w"   0xd2000053 FX_RM   FloatConvert     D        Both;
    FCVT_D_WU  "fcvt.d.wu"  0xd2100053 FX_RM   FloatConvert     D        Both;
    FCVT_D_L   "fcvt.d.l"   0xd2200053 FX_RM   FloatConvert     D        Rv64;
    FCVT_D_LU  "fcvt.d.lu"  0xd2300053 FX_RM   FloatConvert     D        Rv64;
    FCVT_S_D   "fcvt.s.d"   0x40100053 FF_RM   FloatConvert     D        Both;
    FCVT_D_S   "fcvt.d.s"   0x42000053 FF_RM   FloatConvert     D        Both;
    SH1ADD     "sh1add"     0x20002033 R       Alu              Zba      Both;
    SH2ADD     "sh2add"     0x20004033 R       Alu              Zba      Both;
    SH3ADD     "sh3add"     0x20006033 R       Alu              Zba      Both;
    ADD_UW     "add.uw"     0x0800003b R       Alu              Zba      Rv64;
    SH1ADD_UW  "sh1add.uw"  0x2000203b R       Alu              Zba      Rv64;
    SH2ADD_UW  "sh2add.uw"  0x2000403b R       Alu              Zba      Rv64;
    SH3ADD_UW  "sh3add.uw"  0x2000603b R       Alu              Zba      Rv64;
    SLLI_UW    "slli.uw"    0x0800101b SHIFT   Alu              Zba      Rv64;
    ANDN       "andn"       0x40007033 R       Alu              Zbb      Both;
    ORN        "orn"        0x40006033 R       Alu              Zbb      Both;
    XNOR       "xnor"       0x40004033 R       Alu              Zbb      Both;
    CLZ        "clz"        0x60001013 UNARY   Alu              Zbb      Both;
    CTZ        "ctz"        0x60101013 UNARY   Alu              Zbb      Both;
    CPOP       "cpop"       0x60201013 UNARY   Alu              Zbb      Both;
    CLZW       "clzw"       0x6000101b UNARY   Alu              Zbb      Rv64;
    CTZW       "ctzw"       0x6010101b UNARY   Alu              Zbb      Rv64;
    CPOPW      "cpopw"      0x6020101b UNARY   Alu              Zbb      Rv64;
    MAX        "max"        0x0a006033 R       Alu              Zbb      Both;
    MAXU       "maxu"       0x0a007033 R       Alu              Zbb      Both;
    MIN        "min"        0x0a004033 R       Alu              Zbb      Both;
    MINU       "minu"       0x0a005033 R       Alu              Zbb      Both;
    SEXT_B     "sext.b"     0x60401013 UNARY   Alu              Zbb      Both;
    SEXT_H     "sext.h"     0x60501013 UNARY   Alu              Zbb      Both;
    ZEXT_H_32  "zext.h"     0x08004033 UNARY   Alu              Zbb      Rv32;
    ZEXT_H     "zext.h"     0x0800403b UNARY   Alu              Zbb      Rv64;
    ROL        "rol"        0x60001033 R       Alu              Zbb      Both;
    ROR        "ror"        0x60005033 R       Alu              Zbb      Both;
    RORI       "rori"       0x60005013 SHIFT   Alu              Zbb      Both;
    ROLW       "rolw"       0x6000103b R       Alu              Zbb      Rv64;
    RORW       "rorw"       0x6000503b R       Alu              Zbb      Rv64;
    RORIW      "roriw"      0x6000501b SHIFT_W Alu              Zbb      Rv64;
    ORC_B      "orc.b"      0x28705013 UNARY   Alu              Zbb      Both;
    REV8_32    "rev8"       0x69805013 UNARY   Alu              Zbb      Rv32;
    REV8       "rev8"       0x6b805013 UNARY   Alu              Zbb      Rv64;
    BCLR       "bclr"       0x48001033 R       Alu              Zbs      Both;
    BCLRI      "bclri"      0x48001013 SHIFT   Alu              Zbs      Both;
    BEXT       "bext"       0x48005033 R       Alu              Zbs      Both;
    BEXTI      "bexti"      0x48005013 SHIFT   Alu              Zbs      Both;
    BINV       "binv"       0x68001033 R       Alu              Zbs      Both;
    BINVI      "binvi"      0x68001013 SHIFT   Alu              Zbs      Both;
    BSET       "bset"       0x28001033 R       Alu              Zbs      Both;
    BSETI      "bseti"      0x28001013 SHIFT   Alu              Zbs      Both;
    CZERO_EQZ  "czero.eqz"  0x0e005033 R       Alu              Zicond   Both;
    CZERO_NEZ  "czero.nez"  0x0e007033 R       Alu              Zicond   Both;
}
