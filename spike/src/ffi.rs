//! Safe calls into shim.cpp.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_char, c_void};
use std::path::Path;

use anyhow::Result;
use libloading::Library;

#[repr(u32)]
#[derive(Clone, Copy, PartialEq, Eq)]
#[expect(dead_code, reason = "the shim makes the values")]
pub enum AccessKind {
    Fetch,
    Load,
    Store,
    /// Asks whether LR may reserve the address. It moves no bytes.
    Reserve,
}

/// The memory system of a hart. `false` is an access fault.
pub trait Bus {
    fn read(&mut self, kind: AccessKind, address: u64, bytes: &mut [u8]) -> bool;
    fn write(&mut self, address: u64, bytes: &[u8]) -> bool;
}

pub struct Settings {
    pub isa: CString,
    pub modes: CString,
    /// One path on each line.
    pub libraries: CString,
    pub pmp_entries: u64,
    pub pmp_granularity: u64,
    pub triggers: u64,
    pub virtual_bits: u64,
}

impl Settings {
    fn config(&self) -> Config {
        let texts = [&self.isa, &self.modes, &self.libraries].map(|text| text.as_ptr());
        Config { texts, numbers: [self.pmp_entries, self.pmp_granularity, self.triggers, self.virtual_bits], access }
    }

    /// What Spike has against these settings, if anything.
    pub fn complaint(&self, shim: &Path) -> Result<Option<String>> {
        let mut text = [0; 1024];
        // SAFETY: the library is shim.cpp, and it writes no more than the length that it is given.
        let length = unsafe {
            let library = Library::new(shim.as_os_str())?;
            let attempt = library.get::<unsafe extern "C" fn(*const Config, *mut u8, usize) -> usize>(b"hf_try")?;
            attempt(&self.config(), text.as_mut_ptr(), text.len())
        };
        Ok((length > 0).then(|| String::from_utf8_lossy(&text[..length]).trim().to_owned()))
    }
}

#[repr(C)]
struct Config {
    texts: [*const c_char; 3],
    numbers: [u64; 4],
    access: unsafe extern "C" fn(*mut c_void, AccessKind, u64, usize, *mut u8) -> bool,
}

/// `Step` of shim.cpp.
#[repr(C)]
#[derive(Default)]
pub struct RawStep {
    pub instruction: u64,
    /// The values of `rs1`, the named CSR and `mstatus` before the step.
    pub rs1: u64,
    pub old_csr: u64,
    pub old_status: u64,
    pub accrued_flags: u64,
    pub flags: u64,
    pub trapped: u64,
    /// The index of the register whose value changed, or 0.
    pub changed: u64,
    pub overwritten: u64,
}

unsafe extern "C" fn access(bus: *mut c_void, kind: AccessKind, address: u64, length: usize, bytes: *mut u8) -> bool {
    // SAFETY: the shim calls this only during `step`, with the pointer that `step` gave it and,
    // unless it only reserves, `length` bytes that nothing else uses meanwhile.
    unsafe {
        let bus = &mut *bus.cast::<&mut dyn Bus>();
        match kind {
            AccessKind::Reserve => bus.read(kind, address, &mut []),
            AccessKind::Store => bus.write(address, std::slice::from_raw_parts(bytes, length)),
            _ => bus.read(kind, address, std::slice::from_raw_parts_mut(bytes, length)),
        }
    }
}

type Handle = *mut c_void;

pub struct RawHart {
    handle: Handle,
    registers: *const [u64; 64],
    pc: *mut u64,
    privilege: *const u64,
    reservation: *mut u64,
    delete: unsafe extern "C" fn(Handle),
    reset: unsafe extern "C" fn(Handle),
    step: unsafe extern "C" fn(Handle, *mut c_void, *mut RawStep),
    set_register: unsafe extern "C" fn(Handle, usize, u64),
    get_csr: unsafe extern "C" fn(Handle, u64, *mut u64) -> bool,
    set_csr: unsafe extern "C" fn(Handle, u64, u64),
    remove_csr: unsafe extern "C" fn(Handle, u64),
    set_flags: unsafe extern "C" fn(Handle, u64),
    undo_trap_state: unsafe extern "C" fn(Handle, u64),
    take_trap: unsafe extern "C" fn(Handle, u64, u64),
    choose_interrupt: unsafe extern "C" fn(Handle, u64) -> u64,
    disassemble: unsafe extern "C" fn(Handle, u64, *mut u8, usize),
    _library: Library,
}

impl RawHart {
    pub fn new(shim: &Path, settings: &Settings) -> Result<Self> {
        let config = settings.config();
        // SAFETY: the library is shim.cpp as `Spike::find` compiled it, and these are its signatures.
        unsafe {
            let library = Library::new(shim.as_os_str())?;
            let handle = library.get::<unsafe extern "C" fn(*const Config) -> Handle>(b"hf_new")?(&config);
            let field =
                |name: &[u8]| library.get::<unsafe extern "C" fn(Handle) -> *mut u64>(name).map(|get| get(handle));
            let mut hart = Self {
                handle,
                registers: field(b"hf_registers")?.cast(),
                pc: field(b"hf_pc")?,
                privilege: field(b"hf_privilege")?,
                reservation: field(b"hf_reservation")?,
                delete: *library.get(b"hf_delete")?,
                reset: *library.get(b"hf_reset")?,
                step: *library.get(b"hf_step")?,
                set_register: *library.get(b"hf_set_register")?,
                get_csr: *library.get(b"hf_get_csr")?,
                set_csr: *library.get(b"hf_set_csr")?,
                remove_csr: *library.get(b"hf_remove_csr")?,
                set_flags: *library.get(b"hf_set_flags")?,
                undo_trap_state: *library.get(b"hf_undo_trap_state")?,
                take_trap: *library.get(b"hf_take_trap")?,
                choose_interrupt: *library.get(b"hf_choose_interrupt")?,
                disassemble: *library.get(b"hf_disassemble")?,
                _library: library,
            };
            hart.reset();
            Ok(hart)
        }
    }

    pub fn reset(&mut self) {
        // SAFETY: the handle is live until drop.
        unsafe { (self.reset)(self.handle) }
    }

    pub fn step(&mut self, mut bus: &mut dyn Bus) -> RawStep {
        let mut step = RawStep::default();
        // SAFETY: the handle is live, and both pointers outlive the call.
        unsafe { (self.step)(self.handle, (&raw mut bus).cast(), &mut step) };
        step
    }

    #[inline]
    pub fn registers(&self) -> &[u64; 64] {
        // SAFETY: the field lies in the live hart, which changes only through `&mut self`.
        unsafe { &*self.registers }
    }

    #[inline]
    pub fn pc(&self) -> u64 {
        // SAFETY: as in `registers`.
        unsafe { *self.pc }
    }

    pub fn pc_mut(&mut self) -> &mut u64 {
        // SAFETY: as in `registers`.
        unsafe { &mut *self.pc }
    }

    #[inline]
    pub fn privilege(&self) -> u64 {
        // SAFETY: as in `registers`.
        unsafe { *self.privilege }
    }

    /// The reserved physical address, or all ones.
    pub fn reservation_mut(&mut self) -> &mut u64 {
        // SAFETY: as in `registers`.
        unsafe { &mut *self.reservation }
    }

    pub fn set_register(&mut self, index: usize, value: u64) {
        // SAFETY: the handle is live, and the index is in range.
        unsafe { (self.set_register)(self.handle, index % 64, value) }
    }

    pub fn csr(&self, address: u16) -> Option<u64> {
        let mut value = 0;
        // SAFETY: the handle is live, and reading a CSR changes nothing.
        unsafe { (self.get_csr)(self.handle, address.into(), &mut value) }.then_some(value)
    }

    pub fn set_csr(&mut self, address: u16, value: u64) {
        // SAFETY: the handle is live.
        unsafe { (self.set_csr)(self.handle, address.into(), value) }
    }

    pub fn remove_csr(&mut self, address: u16) {
        // SAFETY: the handle is live.
        unsafe { (self.remove_csr)(self.handle, address.into()) }
    }

    pub fn set_flags(&mut self, flags: u64) {
        // SAFETY: the handle is live.
        unsafe { (self.set_flags)(self.handle, flags) }
    }

    /// Gives `mstatus`, `minstret` and the trap registers their values from before the last step.
    pub fn undo_trap_state(&mut self, privilege: u64) {
        // SAFETY: the handle is live.
        unsafe { (self.undo_trap_state)(self.handle, privilege) }
    }

    pub fn take_trap(&mut self, cause: u64, tval: u64) {
        // SAFETY: the handle is live.
        unsafe { (self.take_trap)(self.handle, cause, tval) }
    }

    /// 0 for none.
    pub fn choose_interrupt(&self, pending: u64) -> u64 {
        // SAFETY: the handle is live, and choosing changes nothing.
        unsafe { (self.choose_interrupt)(self.handle, pending) }
    }

    pub fn disassemble(&self, instruction: u32) -> String {
        let mut text = [0; 96];
        // SAFETY: the handle is live, and the shim writes no more than the length that it is given.
        unsafe { (self.disassemble)(self.handle, instruction.into(), text.as_mut_ptr(), text.len()) };
        CStr::from_bytes_until_nul(&text).unwrap_or_default().to_string_lossy().into_owned()
    }
}

impl Drop for RawHart {
    fn drop(&mut self) {
        // SAFETY: the handle is live, and the library is unloaded only after this.
        unsafe { (self.delete)(self.handle) }
    }
}
