// The SRAM macros that Chipyard leaves undefined. Each is `WIDTH` bits wide, written in `LANES`
// equal parts, and gives a read's data from the next cycle until the next read.

`define WRITE(ADDRESS, DATA, MASK, WIDTH, LANES) \
  for (int lane = 0; lane < LANES; lane++) \
    if (MASK[lane]) words[ADDRESS][lane*(WIDTH/LANES)+:WIDTH/LANES] <= DATA[lane*(WIDTH/LANES)+:WIDTH/LANES];

// A mask that no instance connects has its default.
`define ONE_PORT(NAME, ADDRESS_BITS, WIDTH, LANES) \
  module NAME ( \
    input RW0_clk, RW0_en, RW0_wmode, input [ADDRESS_BITS-1:0] RW0_addr, input [WIDTH-1:0] RW0_wdata, \
    input [LANES-1:0] RW0_wmask = '1, output logic [WIDTH-1:0] RW0_rdata \
  ); \
    logic [WIDTH-1:0] words[2**ADDRESS_BITS]; \
    always @(posedge RW0_clk) \
      if (RW0_en && RW0_wmode) begin `WRITE(RW0_addr, RW0_wdata, RW0_wmask, WIDTH, LANES) end \
      else if (RW0_en) RW0_rdata <= words[RW0_addr]; \
  endmodule

`define TWO_PORTS(NAME, ADDRESS_BITS, WIDTH, LANES) \
  module NAME ( \
    input R0_clk, R0_en, W0_clk, W0_en, input [ADDRESS_BITS-1:0] R0_addr, W0_addr, input [WIDTH-1:0] W0_data, \
    input [LANES-1:0] W0_mask = '1, output logic [WIDTH-1:0] R0_data \
  ); \
    logic [WIDTH-1:0] words[2**ADDRESS_BITS]; \
    always @(posedge W0_clk) if (W0_en) begin `WRITE(W0_addr, W0_data, W0_mask, WIDTH, LANES) end \
    always @(posedge R0_clk) if (R0_en) R0_data <= words[R0_addr]; \
  endmodule

`ONE_PORT(tag_array_ext, 6, 176, 8)
`ONE_PORT(tag_array_0_ext, 6, 160, 8)
`ONE_PORT(dataArrayB0Way_0_ext, 8, 64, 1)
`ONE_PORT(l2_tlb_ram_0_ext, 9, 45, 1)
`TWO_PORTS(array_0_0_ext, 8, 128, 2)
`TWO_PORTS(hi_us_ext, 7, 4, 4)
`TWO_PORTS(hi_us_0_ext, 8, 4, 4)
`TWO_PORTS(table_ext, 7, 44, 4)
`TWO_PORTS(table_0_ext, 8, 48, 4)
`TWO_PORTS(table_1_ext, 7, 52, 4)
`TWO_PORTS(meta_0_ext, 7, 120, 4)
`TWO_PORTS(meta_ext, 6, 240, 1)
`TWO_PORTS(btb_0_ext, 7, 56, 4)
`TWO_PORTS(ebtb_ext, 7, 40, 1)
`TWO_PORTS(data_ext, 11, 8, 4)
`TWO_PORTS(ghist_0_ext, 6, 72, 1)
`TWO_PORTS(rob_debug_inst_mem_ext, 5, 128, 4)

// Not an SRAM, but left undefined too. It sets the bus monitors' time-outs from the command line.
module plusarg_reader #(FORMAT = "", WIDTH = 1, DEFAULT = 0) (output [WIDTH-1:0] out);
  assign out = DEFAULT;
endmodule
