version: 1
name: rocket
description: The Rocket tile of LitexFullConfig (RV64GC, Sv39, 16 KiB caches)

rtl:
  packages:
    rocket:
      name: pythondata-cpu-rocket
      version: 0.0.post7146
      sha256: 5954f2bde8e63e43fe4cbc64649687623b64f849d37b4b0d26b07228127bd592
      bytes: 40878042
      keep:
        - pythondata_cpu_rocket/verilog/generated-src/freechips.rocketchip.system.LitexFullConfig.v
        - pythondata_cpu_rocket/verilog/generated-src/freechips.rocketchip.system.LitexFullConfig.behav_srams.v
        - pythondata_cpu_rocket/verilog/vsrc/plusarg_reader.v
  sources:
    - hardfloat.sv
    - $rocket/pythondata_cpu_rocket/verilog/generated-src/freechips.rocketchip.system.LitexFullConfig.v
    - $rocket/pythondata_cpu_rocket/verilog/generated-src/freechips.rocketchip.system.LitexFullConfig.behav_srams.v
    - $rocket/pythondata_cpu_rocket/verilog/vsrc/plusarg_reader.v
  # With --assertions, Rocket would otherwise format a line of trace in every cycle.
  defines: [SYNTHESIS, PRINTF_COND=0]
  top: RocketTile
  clock: clock
  reset: { port: reset, cycles: 16 }
  coverage:
    modules:
      core: core
      core.div: core.div
      core.ibuf: core.ibuf
      csr: core.csr
      dcache: dcache
      fpu: fpuOpt
      frontend: frontend
      frontend.btb: frontend.btb
      frontend.icache: frontend.icache
      frontend.tlb: frontend.tlb
      ptw: ptw
    exclude: [TLMonitor, PlusArgTimeout]

bus:
  tilelink: { prefix: auto_tl_other_masters_out_ }

interrupts:
  - { pin: auto_int_local_in_2_0, cause: 11 }
  - { pin: auto_int_local_in_1_0, cause: 3 }
  - { pin: auto_int_local_in_1_1, cause: 7 }
  - { pin: auto_int_local_in_3_0, cause: 9 }

retirement:
  ports:
    - valid: dut.core.csr_io_trace_0_valid
      pc: 64'($signed(dut.core.csr_io_trace_0_iaddr))
      instruction: dut.core.csr_io_trace_0_insn
      privilege: dut.core.csr.reg_mstatus_prv
      trap: dut.core.csr_io_trace_0_exception
      cause: dut.core.csr.cause
      tval: 64'($signed(dut.core.csr_io_tval))
      rd: dut.core.wb_waddr
      writes_x: dut.core.wb_wen
      writes_f: dut.core.wb_valid & dut.core.wb_ctrl_wfd
      store:
        valid: dut.core.wb_valid & dut.core.wb_ctrl_mem & (dut.core.wb_reg_inst[6:3] == 4'b0100) # STORE and STORE-FP
        address: dut.dcache.s2_req_addr
        data: dut.dcache.pstore1_data
  write_ports:
    # A division or an uncached load only announces its result at retirement, and writes it later.
    - file: x
      valid: dut.core.ll_wen | (dut.core.wb_wen & ~dut.core.wb_set_sboard)
      rd: dut.core.rf_waddr
      value: dut.core.rf_wdata
      flags: "dut.fpuOpt.wb_toint_valid & ~dut.core.ll_wen ? dut.fpuOpt.wb_toint_exc : 5'd0"
    - file: f
      valid: dut.fpuOpt.regfile_MPORT_en
      rd: dut.fpuOpt.regfile_MPORT_addr
      value: hardfloat::ieee(dut.fpuOpt.regfile_MPORT_data)
    - file: f
      valid: dut.fpuOpt.regfile_MPORT_1_en
      rd: dut.fpuOpt.regfile_MPORT_1_addr
      value: hardfloat::ieee(dut.fpuOpt.regfile_MPORT_1_data)
      flags: "dut.fpuOpt.divSqrt_wen ? dut.fpuOpt.divSqrt_flags : dut.fpuOpt.wexc"

profile:
  isa: rv64imafdc_zicsr_zifencei_zicntr_zihpm
  modes: [machine, supervisor, user]
  translation: sv39
  pmp: { entries: 8, granularity: 4 }
  triggers: 1
  reset_pc: 0x10040
  memory:
    - { kind: ram, base: 0x80000000, size: 0x80000000 }
    - { kind: rom, base: 0x10000, size: 0x10000 }
    - { kind: io, base: 0x10000000, size: 0x70000000 }
    - { kind: device, base: 0x0, size: 0x1000 } # debug module
    - { kind: device, base: 0x3000, size: 0x1000 } # error device
    - { kind: device, base: 0x2000000, size: 0x10000 } # CLINT
    - { kind: device, base: 0xc000000, size: 0x4000000 } # PLIC
  code: { base: 0x80000000, size: 0x80000 }
  data: { base: 0x80080000, size: 0x80000 }

  differences:
    - name: privileged-1.11
      reason: These CSRs came with version 1.12 of the privileged specification. Rocket implements 1.11.
      rule: { absent: { csrs: "menvcfg, senvcfg, mconfigptr, pmpcfg4-pmpcfg15, pmpaddr16-pmpaddr63" } }
    - name: time-traps
      reason: Reads of time may trap, for M-mode software to emulate.
      rule: { absent: { csrs: time } }
    - name: optional-trigger-csrs
      reason: The debug specification makes these optional.
      rule: { absent: { csrs: "tinfo, tcontrol, mcontext, mscontext, scontext" } }
    - name: triggers-and-vendor-csr
      reason: Each core chooses what its triggers can do, and 0x7c1 is a custom CSR.
      rule: { unmodelled: { csrs: "tselect-tdata3, 0x7c1" } }
    - name: cease
      reason: Rocket has a custom instruction that halts it.
      rule: { custom_encodings: { mask: 0xffffffff, bits: 0x30500073 } }
    - name: identity-and-cycles
      reason: Identifiers are the vendor's, and cycle counts depend on the implementation.
      rule: { core_chosen: { csrs: "marchid, mimpid, mcycle, cycle", mask: 0xffffffffffffffff } }
    - name: misa-x
      reason: Rocket sets X for its custom instruction, cease.
      rule: { core_chosen: { csrs: misa, mask: 0x800000 } }
    - name: medeleg-writable
      reason: A core may leave any exception undelegatable.
      rule: { implemented: { csrs: medeleg, mask: 0xf0b55d } }
    - name: medeleg-spare
      reason: Rocket also keeps the bits of exceptions that cannot occur here, which Spike hardwires to zero.
      rule: { core_chosen: { csrs: medeleg, mask: 0xf00401 } }
    - name: three-counters
      reason: The enable and inhibit bits of counters that are not implemented may be read-only zero.
      rule: { implemented: { csrs: "mcounteren, scounteren, mcountinhibit", mask: 0x7 } }
    - name: physical-addresses
      reason: Bits above the 32 of a physical address need not be implemented.
      rule: { implemented: { csrs: pmpaddr0-pmpaddr15, mask: 0x3fffffff } }
    - name: mtvec-width
      reason: mtvec is WARL, and Rocket's holds a physical address.
      rule: { implemented: { csrs: mtvec, mask: 0xffffffff } }
    - name: satp-fields
      reason: ASIDLEN may be 0, and the PPN need reach only physical memory.
      rule: { implemented: { csrs: satp, mask: 0xf0000000000fffff } }
    - name: mpp-reset
      reason: The specification leaves MPP unspecified at reset.
      rule: { reset: { csrs: mstatus, value: 0x1800 } }
    - name: fs-two-states
      reason: A core may track FS imprecisely, as only off or dirty.
      rule: fs_off_or_dirty
    - name: vector-alignment
      reason: Vectored mode may align the base more strictly.
      rule: { vector_alignment: { bytes: 256 } }
    - name: narrow-epc-and-tval
      reason: These need hold only valid addresses, and an invalid one may become another invalid one.
      rule: { address_bits: { bits: 40 } }
    - name: zero-tval
      reason: A core may write zero to tval for any cause. Rocket does for misaligned jumps and for ebreak.
      rule: { tval_zero: { causes: [0, 3] } }
    - name: fault-before-misaligned
      reason: Misaligned exceptions may have lower priority than access faults and page faults.
      rule: misaligned_may_fault
    - name: line-reservation
      reason: A reservation set may be larger than the word that LR loaded.
      rule: { reservation: { bytes: 64 } }
