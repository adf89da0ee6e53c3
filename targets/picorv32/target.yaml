version: 1
name: picorv32
description: PicoRV32 (RV32IMC, no CSRs, halts on a trap)

rtl:
  packages:
    picorv32:
      name: pythondata-cpu-picorv32
      version: 1.0.post218
      sha256: c6d3e405a50c54f86a436a49cc24ea2f0c00d9cc07c96e7ee12e65736d75eabd
      bytes: 297973
      keep: [pythondata_cpu_picorv32/verilog/picorv32.v]
  sources: [$picorv32/pythondata_cpu_picorv32/verilog/picorv32.v]
  defines: [RISCV_FORMAL]
  top: picorv32
  parameters: { ENABLE_MUL: 1, ENABLE_DIV: 1, COMPRESSED_ISA: 1 }
  clock: clk
  reset: { port: resetn, active_low: true, cycles: 16 }

bus:
  memory: { prefix: mem_ }

retirement:
  rvfi: { prefix: rvfi_ }

profile:
  isa: rv32imc_zicntr
  modes: [machine]
  halts_on_trap: true
  reset_pc: 0x0
  memory:
    - { kind: ram, base: 0x0, size: 0x100000000 }
  code: { base: 0x80000000, size: 0x80000 }
  data: { base: 0x80080000, size: 0x80000 }
  differences:
    - name: cycles
      reason: Cycle counts and time depend on the implementation.
      rule: { core_chosen: { csrs: "cycle, time, cycleh, timeh", mask: 0xffffffff } }
