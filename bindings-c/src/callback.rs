//! Calls into C: stops one that does not return, and lets C know when it may free what a callback uses.

use std::cell::Cell;
use std::ffi::c_void;
use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering};
use std::sync::{Arc, Mutex};
use std::{mem, process, ptr};

thread_local! {
    static RUNNING: Cell<*const Callback> = const { Cell::new(ptr::null()) };
}

/// Runs the user's code, and aborts if a C++ exception or `pthread_exit` unwinds out of it. Rust can catch neither.
pub(crate) fn must_return<T>(callback: impl FnOnce() -> T) -> T {
    struct Unwound;
    impl Drop for Unwound {
        fn drop(&mut self) {
            let _ =
                io::stderr().write_all(b"onelock: a callback threw an exception or ended its thread; it must return\n");
            process::abort();
        }
    }
    let unwound = Unwound;
    let result = callback();
    mem::forget(unwound);
    result
}

/// The user's pointer for a callback that runs on another thread.
pub(crate) struct Callback {
    user: AtomicPtr<c_void>,
    ended: AtomicBool,
    running: Mutex<()>,
    process: u32,
}

impl Callback {
    pub(crate) fn new(user: *mut c_void) -> Arc<Self> {
        Arc::new(Self { user: user.into(), ended: false.into(), running: Mutex::new(()), process: process::id() })
    }

    pub(crate) fn run(&self, call: impl FnOnce(*mut c_void)) {
        let _running = self.running.lock();
        if !self.ended.load(Ordering::SeqCst) {
            RUNNING.set(self);
            must_return(|| call(self.user.load(Ordering::Relaxed)));
            RUNNING.set(ptr::null());
        }
    }

    /// Stops further calls, and waits for one that is under way, unless that is the caller or was left behind by a fork.
    pub(crate) fn end(&self) {
        self.ended.store(true, Ordering::SeqCst);
        if !ptr::eq(RUNNING.get(), self) && self.process == process::id() {
            drop(self.running.lock());
        }
    }
}
