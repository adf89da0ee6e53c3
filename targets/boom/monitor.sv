// BOOM has no trace port, and its reorder buffer keeps neither pc nor result. This notes each
// instruction as it is dispatched, and shows it two cycles after it commits, by when its result is
// in the physical register file and cannot yet have been overwritten.

`define DISPATCH(N) \
  if (dut.core.dis_fire_``N) \
    entries[dut.core.dis_uops_``N``_rob_idx] <= '{ \
      pc: dut.core._rename_stage_io_ren2_uops_``N``_debug_pc, \
      instruction: dut.core._rename_stage_io_ren2_uops_``N``_debug_inst, \
      privilege: dut.core.csr.reg_mstatus_prv, default: 0};

`define FLAGS(N) \
  if (dut.core.rob.io_fflags_``N``_valid) \
    entries[dut.core.rob.io_fflags_``N``_bits_uop_rob_idx].flags <= dut.core.rob.io_fflags_``N``_bits_flags;

`define COMMIT(N) \
  valid[0][N] <= !reset && dut.core.rob.io_commit_arch_valids_``N; \
  if (dut.core.rob.io_commit_arch_valids_``N) begin \
    committed[N] <= '{ \
      entry: entries[{dut.core.rob.rob_head, 2'd``N}], \
      traps: has_called, \
      writes: dut.core.rob.io_commit_uops_``N``_ldst_val, \
      is_float: dut.core.rob.io_commit_uops_``N``_dst_rtype == 1, \
      rd: dut.core.rob.io_commit_uops_``N``_ldst[4:0], \
      physical: dut.core.rob.io_commit_uops_``N``_pdst}; \
    has_called <= 0; \
  end

module boom_monitor (input clock, input reset);
  typedef struct packed {
    bit [39:0] pc;
    bit [31:0] instruction;
    bit [1:0] privilege;
    bit [4:0] flags;
  } entry_t;

  typedef struct packed {
    entry_t entry;
    bit traps, writes, is_float;
    bit [4:0] rd;
    bit [6:0] physical;
  } commit_t;

  entry_t entries[128];
  // One cycle after committing, and two.
  bit [3:0] valid[2];
  commit_t committed[4], shown[4];

  // ecall and ebreak trap as they execute, alone in the machine, and then commit like any other instruction.
  bit has_called;
  // The CSR file takes any other trap one cycle after the reorder buffer has raised it.
  bit has_trapped;
  bit [63:0] cause, epc, tval;
  bit [1:0] trap_privilege;

  always @(posedge clock) begin
    `DISPATCH(0) `DISPATCH(1) `DISPATCH(2) `DISPATCH(3)
    `FLAGS(0) `FLAGS(2) `FLAGS(3)
    `COMMIT(0) `COMMIT(1) `COMMIT(2) `COMMIT(3)
    valid[1] <= valid[0];
    shown <= committed;
    has_trapped <= !reset && dut.core.csr.io_exception;
    if (!reset && dut.core.csr.exception) begin
      has_called <= !dut.core.csr.io_exception;
      cause <= dut.core.csr.cause;
      epc <= 64'($signed(dut.core.csr.epc));
      tval <= 64'($signed(dut.core.csr.tval));
      trap_privilege <= dut.core.csr.reg_mstatus_prv;
    end
  end

  for (genvar number = 0; number < 4; number++) begin : port
    commit_t is;
    assign is = shown[number];
    wire [63:0] pc = 64'($signed(is.entry.pc));
    wire [4:0] rd = is.writes ? is.rd : 0;
    wire [63:0] value = is.is_float ? hardfloat::ieee(dut.core.FpPipeline.fregfile.regfile_ext.Memory[is.physical])
                                    : dut.core.iregfile.regfile_ext.Memory[is.physical];
  end
endmodule
