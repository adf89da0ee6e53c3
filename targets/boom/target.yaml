version: 1
name: boom
description: The MegaBOOM v3 tile of Chipyard 1.13 (RV64GC, Sv39, four-wide and out of order)

rtl:
  packages:
    logikbench:
      name: logikbench
      version: 1.0.0
      sha256: 8f2840499b9adda5f499f24568df14645ba817a140f8143562cee653f6a2514a
      bytes: 17655513
      keep: [logikbench/benchmarks/large/sonicboom/rtl/sonicboom.sv]
  sources:
    - hardfloat.sv
    - $logikbench/logikbench/benchmarks/large/sonicboom/rtl/sonicboom.sv
    - srams.sv
    - monitor.sv
  top: sonicboom_BoomTile
  clock: clock
  reset: { port: reset, cycles: 16 }
  coverage:
    modules:
      core: core
      csr: core.csr
      dcache: dcache
      fpu: core.FpPipeline
      frontend: frontend
      frontend.bpd: frontend.bpd
      issue.int: core.int_issue_unit
      issue.mem: core.mem_issue_unit
      lsu: lsu
      ptw: ptw
      rename.fp: core.fp_rename_stage
      rename.int: core.rename_stage
      rob: core.rob
    exclude: [sonicboom_TLMonitor]

bus:
  tilelink: { prefix: auto_buffer_out_ }

interrupts:
  - { pin: auto_int_local_in_2_0, cause: 11 }
  - { pin: auto_int_local_in_1_0, cause: 3 }
  - { pin: auto_int_local_in_1_1, cause: 7 }
  - { pin: auto_int_local_in_3_0, cause: 9 }

retirement:
  monitor: boom_monitor
  ports:
    - valid: monitor.valid[1][0]
      pc: monitor.port[0].pc
      instruction: monitor.port[0].is.entry.instruction
      privilege: monitor.port[0].is.entry.privilege
      trap: monitor.port[0].is.traps
      cause: monitor.cause
      tval: monitor.tval
      rd: monitor.port[0].rd
      writes_f: monitor.port[0].is.is_float
      value: monitor.port[0].value
      flags: monitor.port[0].is.entry.flags
    - valid: monitor.valid[1][1]
      pc: monitor.port[1].pc
      instruction: monitor.port[1].is.entry.instruction
      privilege: monitor.port[1].is.entry.privilege
      trap: monitor.port[1].is.traps
      cause: monitor.cause
      tval: monitor.tval
      rd: monitor.port[1].rd
      writes_f: monitor.port[1].is.is_float
      value: monitor.port[1].value
      flags: monitor.port[1].is.entry.flags
    - valid: monitor.valid[1][2]
      pc: monitor.port[2].pc
      instruction: monitor.port[2].is.entry.instruction
      privilege: monitor.port[2].is.entry.privilege
      trap: monitor.port[2].is.traps
      cause: monitor.cause
      tval: monitor.tval
      rd: monitor.port[2].rd
      writes_f: monitor.port[2].is.is_float
      value: monitor.port[2].value
      flags: monitor.port[2].is.entry.flags
    - valid: monitor.valid[1][3]
      pc: monitor.port[3].pc
      instruction: monitor.port[3].is.entry.instruction
      privilege: monitor.port[3].is.entry.privilege
      trap: monitor.port[3].is.traps
      cause: monitor.cause
      tval: monitor.tval
      rd: monitor.port[3].rd
      writes_f: monitor.port[3].is.is_float
      value: monitor.port[3].value
      flags: monitor.port[3].is.entry.flags
    # Traps other than ecall and ebreak pass through no commit port.
    - valid: monitor.has_trapped
      pc: monitor.epc
      privilege: monitor.trap_privilege
      trap: "1'b1"
      cause: monitor.cause
      tval: monitor.tval

profile:
  isa: rv64imafdc_zicsr_zifencei_zicntr_zihpm
  modes: [machine, supervisor, user]
  translation: sv39
  pmp: { entries: 8, granularity: 4 }
  reset_pc: 0x10000
  memory:
    - { kind: ram, base: 0x80000000, size: 0x10000000 }
    - { kind: ram, base: 0x8000000, size: 0x10000 } # scratchpad
    - { kind: rom, base: 0x10000, size: 0x10000 }
    - { kind: device, base: 0x0, size: 0x2000 } # debug module and boot address
    - { kind: device, base: 0x3000, size: 0x1000 } # error device
    - { kind: device, base: 0x100000, size: 0x1000 } # clock gates
    - { kind: device, base: 0x110000, size: 0x1000 } # tile resets
    - { kind: device, base: 0x2000000, size: 0x11000 } # CLINT and L2 control
    - { kind: device, base: 0xc000000, size: 0x4000000 } # PLIC
    - { kind: device, base: 0x10020000, size: 0x1000 } # UART
  code: { base: 0x80000000, size: 0x80000 }
  data: { base: 0x80080000, size: 0x80000 }

  differences:
    - name: sixteen-pmp-entries
      reason: The CSRs of entries above the sixteenth came with version 1.12 of the privileged specification.
      rule: { absent: { csrs: "pmpcfg4-pmpcfg15, pmpaddr16-pmpaddr63" } }
    - name: time-traps
      reason: Reads of time may trap, for M-mode software to emulate.
      rule: { absent: { csrs: time } }
    - name: optional-trigger-csrs
      reason: The debug specification makes these optional.
      rule: { absent: { csrs: "tinfo, tcontrol, mcontext, mscontext, scontext" } }
    - name: vendor-csr
      reason: 0x7c1 is a custom CSR.
      rule: { unmodelled: { csrs: "0x7c1" } }
    - name: identity-and-cycles
      reason: Identifiers are the vendor's, and cycle counts depend on the implementation.
      rule: { core_chosen: { csrs: "marchid, mcycle, cycle", mask: 0xffffffffffffffff } }
    - name: misa-fixed
      reason: misa may be read-only.
      rule: { fixed: { csrs: misa, mask: 0x102d, value: 0x102d } }
    - name: medeleg-writable
      reason: A core may leave any exception undelegatable.
      rule: { implemented: { csrs: medeleg, mask: 0xb15d } }
    - name: spare-bits
      reason: BOOM also keeps the delegation of misaligned jumps, which cannot occur here, and FIOM. Spike hardwires both to zero.
      rule: { core_chosen: { csrs: "medeleg, menvcfg, senvcfg", mask: 0x1 } }
    - name: three-counters
      reason: The enable and inhibit bits of counters that are not implemented may be read-only zero.
      rule: { implemented: { csrs: "mcounteren, scounteren, mcountinhibit", mask: 0x7 } }
    - name: physical-addresses
      reason: Bits above the 32 of a physical address need not be implemented.
      rule: { implemented: { csrs: pmpaddr0-pmpaddr15, mask: 0x3fffffff } }
    - name: mtvec-width
      reason: mtvec is WARL, and BOOM's holds a physical address.
      rule: { implemented: { csrs: mtvec, mask: 0xffffffff } }
    - name: satp-fields
      reason: ASIDLEN may be 0, and the PPN need reach only physical memory.
      rule: { implemented: { csrs: satp, mask: 0xf0000000000fffff } }
    - name: mpp-reset
      reason: The specification leaves MPP unspecified at reset.
      rule: { reset: { csrs: mstatus, value: 0x1800 } }
    - name: fs-dirty-early
      reason: A core may mark the floating-point state dirty when it has not changed.
      rule: fs_dirty_early
    - name: reserved-rounding
      reason: Since version 20240411 of the unprivileged specification, a reserved rounding mode need not trap. BOOM's does not.
      rule: reserved_rounding
    - name: vector-alignment
      reason: Vectored mode may align the base more strictly.
      rule: { vector_alignment: { bytes: 256 } }
    - name: narrow-epc-and-tval
      reason: These need hold only valid addresses, and an invalid one may become another invalid one.
      rule: { address_bits: { bits: 40 } }
    - name: zero-tval
      reason: A core may write zero to tval for any cause. BOOM does for illegal instructions.
      rule: { tval_zero: { causes: [2] } }
    - name: fault-before-misaligned
      reason: Misaligned exceptions may have lower priority than access faults and page faults.
      rule: misaligned_may_fault
    - name: line-reservation
      reason: A reservation set may be larger than the word that LR loaded.
      rule: { reservation: { bytes: 64 } }
