//! Lets C know when it may free what a callback uses.

use std::cell::Cell;
use std::ffi::c_void;
use std::process;
use std::ptr;
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering};
use std::sync::{Arc, Mutex};

thread_local! {
    static RUNNING: Cell<*const Callback> = const { Cell::new(ptr::null()) };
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
            call(self.user.load(Ordering::Relaxed));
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
