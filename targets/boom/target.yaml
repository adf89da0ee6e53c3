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
