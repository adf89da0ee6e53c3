// What CVA6's two commit ports finish in each cycle.
module cva6_monitor import ariane_pkg::*; (input clock, input reset);
  for (genvar number = 0; number < NR_COMMIT_PORTS; number++) begin : port
    scoreboard_entry_t entry;
    assign entry = dut.i_cva6.commit_instr_id_commit[number];
    wire traps = number == 0 && dut.i_cva6.ex_commit.valid;
    wire valid = traps || dut.i_cva6.commit_ack[number];
    wire [63:0] pc = entry.pc;
    // Until an exception needs them, `tval` holds the encoding and `cause` the flags.
    wire [31:0] instruction = entry.ex.valid ? 0 : entry.ex.tval[31:0];
    wire [4:0] flags = entry.fu inside {FPU, FPU_VEC} ? entry.ex.cause[4:0] : 0;
  end

  // What the trap is about to write.
  wire [63:0] tval = dut.i_cva6.csr_regfile_i.trap_to_priv_lvl == riscv::PRIV_LVL_S
      ? dut.i_cva6.csr_regfile_i.stval_d : dut.i_cva6.csr_regfile_i.mtval_d;
endmodule
