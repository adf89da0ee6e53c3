//! A Verilated model, loaded into this process.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::mem::MaybeUninit;

use anyhow::{Context, Result};
use libloading::Library;

use crate::builder::BuiltModel;
use crate::coverage::{ModuleCoverage, Recorder};
use crate::top::{Input, Output};

#[repr(C)]
struct Array<T> {
    data: *mut T,
    length: usize,
}

impl<T> Array<T> {
    fn get(&self) -> &[T] {
        // SAFETY: the array lies in the model, which outlives it and is written only by calls
        // that borrow the whole `Model` mutably.
        unsafe { std::slice::from_raw_parts(self.data, self.length) }
    }

    fn get_mut(&mut self) -> &mut [T] {
        // SAFETY: as in `get`.
        unsafe { std::slice::from_raw_parts_mut(self.data, self.length) }
    }
}

/// `Arrays` of shim.cpp.
#[repr(C)]
struct Arrays {
    inputs: Array<u64>,
    outputs: Array<u64>,
    low: Array<u64>,
    high: Array<u64>,
    indices: Array<u32>,
}

type Call = unsafe extern "C" fn(*mut c_void);

pub struct Model {
    handle: *mut c_void,
    arrays: Arrays,
    tick: Call,
    restore: Call,
    delete: Call,
    recorder: Recorder,
    _library: Library,
}

impl Model {
    /// Loads the model and takes it through reset.
    pub fn load(built: &BuiltModel) -> Result<Self> {
        // SAFETY: the library is shim.cpp as `build` compiled it, and these are its signatures.
        // `hf_new` fills in every field of `arrays`.
        let load = || unsafe {
            let library = Library::new(built.library.as_os_str())?;
            let new = *library.get::<unsafe extern "C" fn(u32, *mut Arrays) -> *mut c_void>(b"hf_new")?;
            let mut arrays = MaybeUninit::uninit();
            Ok::<_, libloading::Error>(Self {
                tick: *library.get(b"hf_tick")?,
                restore: *library.get(b"hf_restore")?,
                delete: *library.get(b"hf_delete")?,
                handle: new(built.reset_cycles, arrays.as_mut_ptr()),
                arrays: arrays.assume_init(),
                recorder: Recorder::new(&built.modules),
                _library: library,
            })
        };
        load().with_context(|| format!("cannot load {}; delete its folder to rebuild it", built.library.display()))
    }

    /// Goes back to the first cycle after reset, with memories and unreset registers as they were
    /// then, and forgets the coverage so far.
    pub fn restore(&mut self) {
        // SAFETY: the handle is live until drop.
        unsafe { (self.restore)(self.handle) };
        self.recorder.clear();
    }

    /// Runs one clock. The inputs set before it are those of the new cycle.
    pub fn tick(&mut self) {
        // SAFETY: the handle is live until drop.
        unsafe { (self.tick)(self.handle) };
        if self.recorder.log(self.arrays.indices.get()) {
            self.coverage();
        }
    }

    #[inline]
    pub fn set(&mut self, input: Input, value: u64) {
        self.arrays.inputs.get_mut()[input.0] = value;
    }

    #[inline]
    pub fn get(&self, output: Output) -> u64 {
        self.arrays.outputs.get()[output.0]
    }

    #[inline]
    pub fn is_set(&self, output: Output) -> bool {
        self.get(output) != 0
    }

    /// The points of each module that were covered since `restore`.
    pub fn coverage(&mut self) -> &mut [ModuleCoverage] {
        self.recorder.flush(self.arrays.low.get(), self.arrays.high.get())
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        // SAFETY: the handle is live, and the library is unloaded only after this.
        unsafe { (self.delete)(self.handle) };
    }
}
