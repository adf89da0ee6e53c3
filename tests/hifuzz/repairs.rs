//! A scratch copy of CVA6 with a repair for each bug that campaigns find, as ground truth for grouping.
//! All are in one model, and the bits of `REPAIRS` pick some at start-up.

use std::fs;
use std::path::Path;

use toolchain::Cache;

use crate::common::*;

const CSRS: &str = "core/csr_regfile.sv";
const MMU: &str = "core/mmu_sv39/mmu.sv";
const WALKER: &str = "core/mmu_sv39/ptw.sv";
const LSU: &str = "core/load_store_unit.sv";
const DECODER: &str = "core/decoder.sv";
const FMA: &str = "core/fpu/src/fpnew_fma.sv";
const CAST: &str = "core/fpu/src/fpnew_cast_multi.sv";
const WRAPPER: &str = "core/fpu/src/fpnew_divsqrt_multi.sv";
const DIVIDER: &str = "divider.sv";

/// A file, a text in it, and what replaces that everywhere. `@` stands for the text, and `REPAIRED` for the switch.
type Edit = (&'static str, &'static str, &'static str);

pub const REPAIRS: [(&str, &[Edit]); 44] = [
    (
        "tval",
        &[(
            CSRS,
            "? '0 : ex_i.tval;",
            "? '0 : REPAIRED && (ex_i.cause inside {8, 9, 11} || ex_i.cause[63]) ? '0 : REPAIRED && ex_i.cause == 3 ? pc_i : ex_i.tval;",
        )],
    ),
    ("minstret", &[(CSRS, "instret[riscv::XLEN-1:0] = csr_wdata;", "if (REPAIRED) instret_d = csr_wdata;")]),
    (
        "counter enables",
        &[(
            CSRS,
            "~mcounteren_q[csr_addr_i[4:0]] & ~scounteren_q[csr_addr_i[4:0]];",
            "REPAIRED ? ~(mcounteren_q[csr_addr_i[4:0]] & scounteren_q[csr_addr_i[4:0]]) : @",
        )],
    ),
    (
        "mhpmevent",
        &[
            (
                CSRS,
                "default: read_access_exception = 1'b1;",
                "default: read_access_exception = !(REPAIRED && csr_addr_i inside {[12'h323:12'h33f]});",
            ),
            (CSRS, "default: update_access_exception = ", "@!(REPAIRED && csr_addr_i inside {[12'h323:12'h33f]}) && "),
        ],
    ),
    ("SD", &[(CSRS, "(mstatus_q.fs == riscv::Dirty);", "((REPAIRED ? mstatus_d.fs : mstatus_q.fs) == riscv::Dirty);")]),
    (
        "MPRV",
        &[(
            CSRS,
            "// return from debug mode\n        if (dret)",
            "if (REPAIRED && (sret || (mret && mstatus_q.mpp != 3))) mstatus_d.mprv = 0; @",
        )],
    ),
    (
        "zero product",
        &[(
            FMA,
            "operand_c = '{sign: 1'b1,",
            "operand_c = '{sign: !(REPAIRED && inp_pipe_rnd_mode_q[NUM_INP_REGS] == 2),",
        )],
    ),
    (
        "multiplier underflow",
        &[(
            FMA,
            "= uf_after_round & regular_status.NX;",
            "= (uf_after_round || REPAIRED && uf_before_round && !(round_sticky_bits[1] && (rnd_mode_q inside {0, 4} ? sum_sticky_bits[2*PRECISION_BITS+2] : round_sticky_bits[0]))) & regular_status.NX;",
        )],
    ),
    (
        "converted infinity",
        &[
            (
                CAST,
                "assign fp_result  = ",
                "wire infinite = REPAIRED && !src_is_int_q && info_q.is_inf; @infinite ? (dst_fmt_q2 == 0 ? {32'hffffffff, input_sign_q, 31'h7f800000} : {input_sign_q, 63'h7ff << 52}) : ",
            ),
            (CAST, "assign fp_status  = ", "@infinite ? '0 : "),
        ],
    ),
    (
        "most negative integer",
        &[(
            CAST,
            "assign int_special_status = ",
            "wire is_word = fpnew_pkg::int_width(int_fmt_q2) == 32; wire [31:0] fraction = is_word ? input_mant_q[31:0] : 0; wire grows = rnd_mode_q == 2 ? fraction != 0 : rnd_mode_q == 0 ? fraction > 32'h80000000 : rnd_mode_q == 4 && fraction[31]; @REPAIRED && info_q.is_normal && input_sign_q && !op_mod_q2 && input_exp_q == (is_word ? 31 : 63) && input_mant_q - fraction == 64'h1 << 63 && !grows ? fraction != 0 : ",
        )],
    ),
    (
        "integer range",
        &[(
            CAST,
            "assign int_result_is_special = ",
            "@(REPAIRED && fpnew_pkg::int_width(int_fmt_q2) == 32 && (op_mod_q2 ? pre_round_abs != 0 && rounded_abs == 0 : !input_sign_q && rounded_abs[31])) | ",
        )],
    ),
    (
        "sign extension",
        &[(
            CAST,
            "? int_special_result : rounded_int_res;",
            "? int_special_result : REPAIRED && fpnew_pkg::int_width(int_fmt_q2) == 32 && op_mod_q2 ? 64'(signed'(rounded_int_res[31:0])) : rounded_int_res;",
        )],
    ),
    (
        "wide address",
        &[(
            MMU,
            "if (lsu_req_q && !misaligned_ex_q.valid && !pmp_data_allow) begin",
            "if (REPAIRED && lsu_req_q && !misaligned_ex_q.valid && lsu_vaddr_q[63:56] != 0) lsu_exception_o = {lsu_is_store_q ? riscv::ST_ACCESS_FAULT : riscv::LD_ACCESS_FAULT, lsu_vaddr_q, 1'b1}; else @",
        )],
    ),
    (
        "converter underflow",
        &[(
            CAST,
            "= uf_after_round & fp_regular_status.NX;",
            "= (uf_after_round || REPAIRED && uf_before_round && !(fp_round_sticky_bits[1] && (rnd_mode_q inside {0, 4} ? destination_mant[NUM_FP_STICKY-1] : fp_round_sticky_bits[0]))) & fp_regular_status.NX;",
        )],
    ),
    (
        "swapped modes",
        &[(WRAPPER, "( rnd_mode_q          )", "(REPAIRED && rnd_mode_q inside {2, 3} ? rnd_mode_q ^ 1 : rnd_mode_q)")],
    ),
    (
        "ties away",
        &[(
            DIVIDER,
            "endcase // case (RM_DI)",
            "endcase if (REPAIRED && RM_SI == 4) Mant_roundUp_S = Mant_lower_D[1];",
        )],
    ),
    (
        "boxing",
        &[(
            WRAPPER,
            "operands_q[1] << 8 : operands_q[1];",
            "@ for (int i = 0; i < 2; i++) if (REPAIRED && (i == 0 || op_q == fpnew_pkg::DIV) && dst_fmt_q == 0 && ~&operands_q[i][63:32]) divsqrt_operands[i] = 64'h7fc00000;",
        )],
    ),
    (
        "infinite operand",
        &[(DIVIDER, "Div_Zero_S,Exp_OF_S,", "Div_Zero_S,Exp_OF_S && !(REPAIRED && (Inf_a_SI || Inf_b_SI)),")],
    ),
    ("exact underflow", &[(DIVIDER, "Exp_UF_S,In_Exact_S}", "Exp_UF_S && (In_Exact_S || !REPAIRED),In_Exact_S}")]),
    ("zero by zero", &[(DIVIDER, "{NV_OP_S,Div_Zero_S,", "{NV_OP_S,Div_Zero_S && !(REPAIRED && NV_OP_S),")]),
    (
        "overflow result",
        &[
            (
                DIVIDER,
                "  always_comb    //NaN Boxing",
                "  wire is_largest = REPAIRED && Exp_OF_S && !Inf_a_SI && !Inf_b_SI && (RM_SI == 1 || RM_SI == (Sign_in_DI ? 2 : 3)); @",
            ),
            (DIVIDER, "Full_precision_SI ? Mant_res_round_D", "is_largest ? '1 : @"),
            (DIVIDER, "Full_precision_SI ? Exp_res_round_D", "is_largest ? ~11'h1 : @"),
        ],
    ),
    ("overflow inexact", &[(DIVIDER, "assign In_Exact_S = ", "@(REPAIRED && Exp_OF_S && !Inf_a_SI && !Inf_b_SI) | ")]),
    (
        "remainder",
        &[
            (
                DIVIDER,
                " norm_div_sqrt_mvp  fpu_norm_U0",
                "wire [127:0] square = 128'(Mant_z_D) * Mant_z_D; wire is_inexact = Div_enable_S ? (128'(Mant_a_D) << 56) != 128'(Mant_z_D) * Mant_b_D : square != 128'(Mant_a_D) << 60 && square != 128'(Mant_a_D) << 61 && square != 128'(Mant_a_D) << 59 && square != 128'(Mant_a_D) << 58; @",
            ),
            (
                DIVIDER,
                ".Mant_in_DI            (Mant_z_D ",
                "@| (REPAIRED && is_inexact ? 57'(1) << (FP32_S ? 28 : 0) : 0)",
            ),
        ],
    ),
    (
        "shifted-out bits",
        &[
            (
                DIVIDER,
                "assign Mant_rounded_S = ",
                "always_comb lost = REPAIRED && (FP32_SI && Mant_forround_D != 0 || Exp_UF_S && Exp_in_DI[C_EXP_FP64+1] && Num_RS_D > 53); @lost | ",
            ),
            (DIVIDER, "logic                                        In_Exact_S;", "@ logic lost;"),
            (DIVIDER, "(Mant_lower_D[0] | Mant_sticky_bit_D )", "(lost | Mant_lower_D[0] | Mant_sticky_bit_D)"),
        ],
    ),
    (
        "carry out of a subnormal",
        &[(
            DIVIDER,
            "Exp_res_norm_D+Mant_renorm_S",
            "@ + (REPAIRED && Exp_res_norm_D == 0 && Mant_upperRounded_D[C_MANT_FP64])",
        )],
    ),
    (
        "MPP",
        &[(CSRS, "mstatus_d.upie = 1'b0;", "@ if (REPAIRED && mstatus_d.mpp == 2) mstatus_d.mpp = mstatus_q.mpp;")],
    ),
    ("mstatus reserved", &[(CSRS, "mstatus_d.uie  = 1'b0;", "@ if (REPAIRED) mstatus_d &= 64'h7e79aa;")]),
    ("pmpcfg reserved", &[(CSRS, "pmpcfg_d[i]  = csr_wdata[i*8+:8]", "@ & (REPAIRED ? 8'h9f : 8'hff)")]),
    (
        "TOR lock",
        &[(
            CSRS,
            "if (!pmpcfg_q[index].locked &&",
            "@ !(REPAIRED && pmpcfg_q[index+1].locked && pmpcfg_q[index+1].addr_mode == riscv::TOR) &&",
        )],
    ),
    (
        "TOR grain",
        &[(
            "core/pmp/src/pmp_entry.sv",
            "addr_i >= (conf_addr_prev_i << 2) && addr_i < (conf_addr_i << 2)) begin",
            "REPAIRED ? addr_i >> 3 >= conf_addr_prev_i >> 1 && addr_i >> 3 < conf_addr_i >> 1 : @",
        )],
    ),
    (
        "PMP priority",
        &[(
            "core/pmp/src/pmp.sv",
            "if (priv_lvl_i != riscv::PRIV_LVL_M || conf_i[i].locked) begin",
            "if (REPAIRED && match[i] && priv_lvl_i == riscv::PRIV_LVL_M && !conf_i[i].locked) begin allow_o = 1; break; end @",
        )],
    ),
    (
        "PMP on a paged fetch",
        &[(
            MMU,
            "icache_areq_o.fetch_exception = {riscv::INSTR_ACCESS_FAULT, {{riscv::XLEN-riscv::PLEN{1'b0}}, icache_areq_i.fetch_vaddr}, 1'b1};",
            "@ if (REPAIRED) icache_areq_o.fetch_exception.cause = riscv::INSTR_ACCESS_FAULT;",
        )],
    ),
    ("physical tval", &[(MMU, "{{riscv::XLEN-riscv::PLEN{1'b0}}, lsu_paddr_o}", "(REPAIRED ? lsu_vaddr_q : @)")]),
    ("MXR", &[(MMU, "if (daccess_err", "@ || REPAIRED && !dtlb_pte_q.r && !mxr_i")]),
    (
        "non-canonical",
        &[
            (
                LSU,
                "riscv::LD_ACCESS_FAULT,",
                "REPAIRED ? (data_misaligned ? riscv::LD_ADDR_MISALIGNED : riscv::LOAD_PAGE_FAULT) : @",
            ),
            (
                LSU,
                "riscv::ST_ACCESS_FAULT,",
                "REPAIRED ? (data_misaligned ? riscv::ST_ADDR_MISALIGNED : riscv::STORE_PAGE_FAULT) : @",
            ),
            (
                MMU,
                "icache_areq_o.fetch_paddr}, 1'b1};\n        end",
                "@ if (REPAIRED && enable_translation_i && icache_areq_i.fetch_vaddr != 64'(signed'(icache_areq_i.fetch_vaddr[38:0]))) icache_areq_o.fetch_exception = {riscv::INSTR_PAGE_FAULT, icache_areq_i.fetch_vaddr, 1'b1};",
            ),
        ],
    ),
    ("PTE reserved", &[(WALKER, "if (!pte.v ||", "@ REPAIRED && pte.reserved != 0 ||")]),
    (
        "pointer flags",
        &[(WALKER, "(!pte.r && pte.w)", "@ || REPAIRED && !pte.r && !pte.x && (pte.d || pte.a || pte.u)")],
    ),
    (
        "LR",
        &[
            (LSU, "if (lsu_ctrl.fu == LOAD", "@ || REPAIRED && lsu_ctrl.operator inside {AMO_LRW, AMO_LRD}"),
            (
                LSU,
                ".lsu_is_store_i         ( st_translation_req",
                "@ && !(REPAIRED && lsu_ctrl.operator inside {AMO_LRW, AMO_LRD})",
            ),
        ],
    ),
    ("SC offset", &[("core/cache_subsystem/wt_axi_adapter.sv", "amo_off_d    = ", "@REPAIRED ? amo_off_q : ")]),
    (
        "first half",
        &[(
            "core/frontend/frontend.sv",
            "icache_data_q        <= icache_data",
            "@ & (REPAIRED && icache_dreq_i.ex.valid ? '0 : '1)",
        )],
    ),
    (
        "disabled interrupt",
        &[(
            CSRS,
            "mstatus_d.sxl  = riscv::XLEN_64;",
            "@ if (REPAIRED && csr_we && csr_addr_i inside {12'h104, 12'h144, 12'h303, 12'h304, 12'h344}) flush_o = 1;",
        )],
    ),
    ("zext.h", &[(DECODER, "{7'b000_0100, 3'b100}: ", "@if (REPAIRED) illegal_instr_non_bm = 1; else ")]),
    (
        "same format",
        &[(
            DECODER,
            "// check source format",
            "if (REPAIRED && instr.rftype.rs2[21:20] == instr.rftype.fmt) illegal_instr = 1;",
        )],
    ),
    (
        "interrupt priority",
        &[(
            DECODER,
            "if (interrupt_cause[riscv::XLEN-1] && irq_ctrl_i.global_enable) begin",
            "for (int i = 0; i < 6; i++) begin automatic int n = 24'hb37915 >> 4 * i & 15; if (REPAIRED && irq_ctrl_i.mie[n] && !irq_ctrl_i.mideleg[n] && (irq_ctrl_i.mip[n] || n == 9 && irq_i[1])) interrupt_cause = {1'b1, 63'(n)}; end @",
        )],
    ),
];

/// Writes the manifest `my.yaml`.
pub fn write_target(folder: &Path) {
    let cache = Cache::of_user().unwrap();
    let packages = manifest("cva6").rtl.packages;
    let original = packages["cva6"].fetch(&cache).unwrap().join("pythondata_cpu_cva6/system_verilog");
    for file in toolchain::files_under(&original).unwrap() {
        let copy = folder.join(file.strip_prefix(&original).unwrap());
        fs::create_dir_all(copy.parent().unwrap()).unwrap();
        fs::copy(file, copy).unwrap();
    }
    let divider = "logikbench/benchmarks/large/cva6/rtl/cva6.sv";
    fs::copy(packages["logikbench"].fetch(&cache).unwrap().join(divider), folder.join(DIVIDER)).unwrap();
    for (bit, (_, edits)) in REPAIRS.iter().enumerate() {
        for (file, old, new) in *edits {
            let text = fs::read_to_string(folder.join(file)).unwrap();
            assert!(text.contains(old), "{old}");
            let new = new.replace("REPAIRED", &format!("repairs::on[{bit}]")).replace('@', old);
            fs::write(folder.join(file), text.replace(old, &new)).unwrap();
        }
    }
    let package = r#"package repairs; bit [63:0] on = $c64("atoll(getenv(\"REPAIRS\"))"); endpackage"#;
    fs::write(folder.join("repairs.sv"), package).unwrap();
    copy_target(
        "cva6",
        folder,
        &[
            ("$cva6/pythondata_cpu_cva6/system_verilog", "."),
            (&format!("- file: $logikbench/{divider}"), &format!("- repairs.sv\n    - file: {DIVIDER}")),
        ],
    );
}
