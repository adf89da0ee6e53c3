# A worked example of docs/porting.md. It began as:
#   hifuzz target new --top wallypipelinedcore -G 'P=with_generic_rams(P)' -I wally/include wally/rtl generic_rams.sv
version: 1
name: wally
description: CORE-V Wally (RV64GCB and more, Sv48, five stages)

rtl:
  packages:
    logikbench:
      name: logikbench
      version: 1.0.0
      sha256: 8f2840499b9adda5f499f24568df14645ba817a140f8143562cee653f6a2514a
      bytes: 17655513
      keep: [logikbench/benchmarks/large/wally/]
  variables: { WALLY_DIR: $logikbench/logikbench/benchmarks/large/wally }
  sources: [$WALLY_DIR/rtl, generic_rams.sv]
  include_folders: [$WALLY_DIR/include]
  top: wallypipelinedcore
  parameters: { P: with_generic_rams(P) }
  clock: clk
  reset: { port: reset, cycles: 16 }
  ties: { MTIME_CLINT: cycles }
  coverage:
    modules: { ifu: ifu, ieu: ieu, lsu: lsu, fpu: fpu.fpu, privileged: priv.priv }

bus:
  ahb_lite: { prefix: "" }

interrupts:
  - { pin: MExtInt, cause: 11 }
  - { pin: MSwInt, cause: 3 }
  - { pin: MTimerInt, cause: 7 }
  - { pin: SExtInt, cause: 9 }

# An instruction commits or traps as it leaves the Memory stage, and writes its result in the next.
retirement:
  ports:
    - valid: ~dut.StallW & (dut.InstrValidM & ~dut.StallM | dut.TrapM)
      pc: dut.PCM
      instruction: dut.InstrOrigM
      privilege: dut.PrivilegeModeW
      trap: dut.TrapM
      cause: "{dut.priv.priv.csr.NextCauseM[4], 59'b0, dut.priv.priv.csr.NextCauseM[3:0]}"
      tval: dut.priv.priv.csr.NextMtvalM
      rd: dut.RdM
      writes_x: dut.ieu.c.RegWriteM
      writes_f: dut.fpu.fpu.FRegWriteM
      flags: dut.SetFflagsM
  write_ports:
    - { file: x, valid: dut.ieu.RegWriteW & ~dut.StallW, rd: dut.RdW, value: dut.ieu.dp.ResultW }
    - { file: f, valid: dut.fpu.fpu.FRegWriteW & ~dut.StallW, rd: dut.RdW, value: dut.fpu.fpu.FResultW }

profile:
  isa: rv64imafdcb_zicsr_zifencei_zicntr_zihpm_zicclsm_zicond_zicbom_zicboz_zfh_zfa_zcb_zbc_zkn_sstc_svadu_svinval_svnapot_svpbmt
  modes: [machine, supervisor, user]
  translation: sv48
  pmp: { entries: 16, granularity: 4 }
  write_back_cache: true
  reset_pc: 0x80000000
  memory:
    - { kind: ram, base: 0x80000000, size: 0x8000000 }
    - { kind: rom, base: 0x1000, size: 0x1000 }
    - { kind: device, base: 0x2000000, size: 0x10000 } # CLINT
    - { kind: device, base: 0xc000000, size: 0x4000000 } # PLIC
    - { kind: device, base: 0x10000000, size: 0x8 } # UART
    - { kind: device, base: 0x10040000, size: 0x1000 } # SPI
    - { kind: device, base: 0x10060000, size: 0x100 } # GPIO
  code: { base: 0x80000000, size: 0x80000 }
  data: { base: 0x80080000, size: 0x80000 }

  # As `hifuzz target check` proposed them. It also points at mstatus's endianness bits, which Wally does implement.
  differences:
    - name: sixteen-pmp-entries
      reason: PMP is optional, and entries above the sixteenth came after version 1.11.
      rule: { absent: { csrs: "pmpcfg4-pmpcfg15, pmpaddr16-pmpaddr63" } }
    - name: no-triggers
      reason: The debug specification makes these optional.
      rule: { absent: { csrs: "scontext, tselect-tinfo, mcontext" } }
    - name: extra-bits
      reason: These bits are WARL, and the core implements them otherwise than Spike.
      rule: { core_chosen: { csrs: "senvcfg, menvcfg", mask: 0x1 } }
    - name: hardwired-misa
      reason: These bits are WARL, and may be read-only.
      rule: { fixed: { csrs: misa, mask: 0x102f, value: 0x102f } }
    - name: hardwired-medeleg
      reason: These bits are WARL, and may be read-only.
      rule: { fixed: { csrs: medeleg, mask: 0xc0000, value: 0x0 } }
    - name: identity-and-counts
      reason: Identifiers, time and counts of events depend on the implementation.
      rule:
        core_chosen:
          csrs: "mcycle, mhpmcounter3-mhpmcounter31, cycle-time, hpmcounter3-hpmcounter31, mvendorid-mimpid"
          mask: 0xffffffffffffffff
    - name: vector-alignment
      reason: Vectored mode may align the base more strictly.
      rule: { vector_alignment: { bytes: 64 } }
    - name: reservation
      reason: A reservation may cover more than the bytes that LR read.
      rule: { reservation: { bytes: 8 } }
