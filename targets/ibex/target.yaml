version: 1
name: ibex
description: Ibex in its small configuration (RV32IMC, M and U mode, no PMP)

rtl:
  packages:
    package:
      name: pythondata-cpu-ibex
      version: 0.0.post2937
      sha256: bcb32ffccc75097248a11b3e52031eca92d21c6c6161a29151c8c79d6157e1c9
      bytes: 10267011
      keep:
        - pythondata_cpu_ibex/system_verilog/rtl/
        - pythondata_cpu_ibex/system_verilog/dv/uvm/core_ibex/common/prim/
        - pythondata_cpu_ibex/system_verilog/vendor/lowrisc_ip/ip/prim
        - pythondata_cpu_ibex/system_verilog/vendor/lowrisc_ip/dv/sv/dv_utils/
  variables:
    IBEX: $package/pythondata_cpu_ibex/system_verilog
    LOWRISC: $package/pythondata_cpu_ibex/system_verilog/vendor/lowrisc_ip
  sources:
    - $LOWRISC/ip/prim/rtl/prim_secded_pkg.sv
    - $LOWRISC/ip/prim/rtl/prim_mubi_pkg.sv
    - $LOWRISC/ip/prim/rtl/prim_ram_1p_pkg.sv
    - $LOWRISC/ip/prim_generic/rtl/prim_generic_buf.sv
    - $LOWRISC/ip/prim_generic/rtl/prim_generic_clock_gating.sv
    - $LOWRISC/ip/prim_generic/rtl/prim_generic_flop.sv
    - $IBEX/dv/uvm/core_ibex/common/prim
    - $IBEX/rtl/ibex_core.f
    - $IBEX/rtl/ibex_csr.sv
    - $IBEX/rtl/ibex_wb_stage.sv
    - $IBEX/rtl/ibex_top.sv
  include_folders: [$LOWRISC/ip/prim/rtl, $LOWRISC/dv/sv/dv_utils]
  defines: [RVFI, SYNTHESIS]
  top: ibex_top
  clock: clk_i
  reset: { port: rst_ni, active_low: true, cycles: 16 }
  ties:
    boot_addr_i: "32'h10000"
    fetch_enable_i: ibex_pkg::IbexMuBiOn
    scan_rst_ni: 1
  coverage:
    modules:
      csr: u_ibex_core.cs_registers_i
      execute: u_ibex_core.ex_block_i
      fetch: u_ibex_core.if_stage_i
      decode: u_ibex_core.id_stage_i
      load_store: u_ibex_core.load_store_unit_i

bus:
  - obi: { prefix: instr_ }
  - obi: { prefix: data_ }

interrupts:
  - { pin: "irq_fast_i[0]", cause: 16 }
  - { pin: "irq_fast_i[14]", cause: 30 }
  - { pin: irq_external_i, cause: 11 }
  - { pin: irq_software_i, cause: 3 }
  - { pin: irq_timer_i, cause: 7 }

retirement:
  rvfi:
    prefix: rvfi_
    signals:
      # After mret this output names the next address in memory (ibex_core.sv:1605). The next pc_rdata is right.
      pc_wdata: null
      cause: dut.u_ibex_core.exc_cause.lower_cause
      tval: dut.u_ibex_core.csr_mtval

profile:
  isa: rv32imc_zicsr_zifencei_zicntr_zicclsm
  modes: [machine, user]
  reset_pc: 0x10080
  memory:
    - { kind: ram, base: 0x80000000, size: 0x10000000 }
    - { kind: rom, base: 0x10000, size: 0x10000 }
  code: { base: 0x80000000, size: 0x80000 }
  data: { base: 0x80080000, size: 0x80000 }

  differences:
    - name: machine-counters-only
      reason: The unprivileged counters are optional. The ISA string names Zicntr only because Spike needs it for mcountinhibit.
      rule: { absent: { csrs: "cycle-instret, cycleh-instreth" } }
    - name: optional-trigger-csrs
      reason: The debug specification makes these optional.
      rule: { absent: { csrs: "tselect-tinfo, mcontext" } }
    - name: vendor-csrs
      reason: cpuctrlsts and secureseed are Ibex's own.
      rule: { unmodelled: { csrs: 0x7c0-0x7c1 } }
    - name: identity-and-cycles
      reason: Identifiers are the vendor's, and cycle counts depend on the implementation.
      rule: { core_chosen: { csrs: "marchid, mcycle, mcycleh", mask: 0xffffffff } }
    - name: fast-interrupts
      reason: Interrupts from 16 up are the platform's.
      rule: { core_chosen: { csrs: mie, mask: 0x7fff0000 } }
    - name: misa-fixed
      reason: misa may be read-only.
      rule: { fixed: { csrs: misa, mask: 0x1004, value: 0x1004 } }
    - name: always-vectored
      reason: mtvec is WARL. Ibex's is always vectored, and aligned to 256 bytes.
      rule: { fixed: { csrs: mtvec, mask: 0xff, value: 0x1 } }
    - name: no-user-counters
      reason: mcounteren may be read-only zero.
      rule: { implemented: { csrs: mcounteren, mask: 0x0 } }
    - name: two-counters
      reason: The inhibit bits of counters that are not implemented may be read-only zero.
      rule: { implemented: { csrs: mcountinhibit, mask: 0x5 } }
    - name: mpie-reset
      reason: The specification leaves MPIE unspecified at reset.
      rule: { reset: { csrs: mstatus, value: 0x80 } }
    - name: zero-tval
      reason: A core may write zero to tval for any cause. Ibex does for ebreak.
      rule: { tval_zero: { causes: [3] } }
