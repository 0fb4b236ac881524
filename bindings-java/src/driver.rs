//! The driver of the requests that no thread blocks on.
//!
//! A JVM that exits stops the collector for good. The driver is dropped then, so that its acquires are withdrawn and
//! its releases go on in the background, where the engine's exit hook waits for them.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{OnceLock, PoisonError, RwLock};

use onelock::Result;

use crate::answer::Answer;

type Driver = onelock::host::Driver<Result<Answer>>;

/// Made with the first client, so it is there whenever a request can be pending.
static DRIVER: OnceLock<RwLock<Option<Driver>>> = OnceLock::new();
static EXITING: AtomicBool = AtomicBool::new(false);

pub fn open() -> Result<()> {
    if DRIVER.get().is_none() && DRIVER.set(RwLock::new(Some(Driver::new()?))).is_ok() {
        #[cfg(unix)]
        drop_at_exit();
    }
    Ok(())
}

/// `None` once the process is exiting. `work` must not call the JVM, which would never return during an exit.
pub fn with<T>(work: impl FnOnce(&Driver) -> T) -> Option<T> {
    let driver = DRIVER.get()?.read().unwrap_or_else(PoisonError::into_inner);
    driver.as_ref().filter(|_| !EXITING.load(Ordering::SeqCst)).map(work)
}

/// Handlers run last to first, so this one comes before the engine's, which making a driver has registered.
#[cfg(unix)]
fn drop_at_exit() {
    unsafe extern "C" {
        fn atexit(handler: extern "C" fn()) -> std::ffi::c_int;
    }
    extern "C" fn exiting() {
        let _ = std::panic::catch_unwind(|| {
            let Some(driver) = DRIVER.get() else { return };
            // In a forked child, the collector that holds the lock does not exist.
            let woken = with(|driver| {
                EXITING.store(true, Ordering::SeqCst);
                (!driver.forked()).then(|| driver.wake())
            });
            if woken.flatten().is_some() {
                drop(driver.write().unwrap_or_else(PoisonError::into_inner).take());
            }
        });
    }
    // SAFETY: the handler takes no arguments and does not unwind.
    unsafe { atexit(exiting) };
}
