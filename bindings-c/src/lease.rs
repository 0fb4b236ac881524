//! Leases.

use std::ffi::{CString, c_char, c_void};
use std::mem::MaybeUninit;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use onelock::host::block_on;
use onelock::{LeaseHandle, Outcome};

use crate::callback::Callback;
use crate::convert::{Texts, c_string, duration, epoch_millis, millis, output, required};
use crate::status::{Result, Status, free, guard};

/// One grant of a lock. It belongs to no thread.
pub struct Lease {
    pub(crate) handle: LeaseHandle,
    name: OnceLock<CString>,
    token: OnceLock<CString>,
    callbacks: Mutex<Vec<Arc<Callback>>>,
}

/// Told of a loss. `reason` is "expired", "unreachable", "gone", "revoked", "max_hold" or "forked".
/// The text lasts until it returns.
pub type LostFn = Option<unsafe extern "C" fn(reason: *const c_char, message: *const c_char, user: *mut c_void)>;

impl Lease {
    pub(crate) fn new(lease: onelock::Lease) -> Self {
        Self { handle: lease.detach(), name: OnceLock::new(), token: OnceLock::new(), callbacks: Mutex::default() }
    }

    pub(crate) fn finish(&self, succeeded: bool) -> Result<()> {
        Ok(block_on(self.handle.finish(if succeeded { Outcome::Succeeded } else { Outcome::Failed }))?)
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.callbacks.get_mut().unwrap_or_else(PoisonError::into_inner).iter().for_each(|callback| callback.end());
    }
}

fn read<T>(lease: Option<&Lease>, out: Option<&mut MaybeUninit<T>>, get: impl FnOnce(&Lease) -> T) -> Status {
    guard(|| output(out, || required(lease, "lease").map(get)))
}

/// The lock's name, without the prefix. The text lasts as long as `lease`.
#[unsafe(no_mangle)]
pub extern "C" fn onelock_lease_name(lease: Option<&Lease>, name: Option<&mut MaybeUninit<*const c_char>>) -> Status {
    read(lease, name, |lease| lease.name.get_or_init(|| c_string(lease.handle.name())).as_ptr())
}

/// The value stored in the lock, for the calls that go by token. The text lasts as long as `lease`.
#[unsafe(no_mangle)]
pub extern "C" fn onelock_lease_token(lease: Option<&Lease>, token: Option<&mut MaybeUninit<*const c_char>>) -> Status {
    read(lease, token, |lease| lease.token.get_or_init(|| c_string(lease.handle.token())).as_ptr())
}

/// A number that grows with every grant of this lock.
#[unsafe(no_mangle)]
pub extern "C" fn onelock_lease_fence(lease: Option<&Lease>, fence: Option<&mut MaybeUninit<u64>>) -> Status {
    read(lease, fence, |lease| lease.handle.fence())
}

/// The scheduled time that this lease was claimed for, or 0 if it is not a tick's.
#[unsafe(no_mangle)]
pub extern "C" fn onelock_lease_tick(lease: Option<&Lease>, epoch_ms: Option<&mut MaybeUninit<i64>>) -> Status {
    read(lease, epoch_ms, |lease| lease.handle.tick().map_or(0, epoch_millis))
}

/// Whether the lease is still valid. No I/O.
#[unsafe(no_mangle)]
pub extern "C" fn onelock_lease_held(lease: Option<&Lease>, held: Option<&mut MaybeUninit<bool>>) -> Status {
    read(lease, held, |lease| lease.handle.held())
}

/// How long the lease can be trusted if it is not renewed again; 0 once it has ended. No I/O.
#[unsafe(no_mangle)]
pub extern "C" fn onelock_lease_remaining(lease: Option<&Lease>, ms: Option<&mut MaybeUninit<i64>>) -> Status {
    read(lease, ms, |lease| millis(lease.handle.remaining()))
}

/// ONELOCK_OK while the lease is valid, and ONELOCK_LOST afterwards. No I/O.
#[unsafe(no_mangle)]
pub extern "C" fn onelock_lease_check(lease: Option<&Lease>) -> Status {
    guard(|| Ok(required(lease, "lease")?.handle.check()?))
}

/// Calls `callback` once, on a thread of its own, if the lease is or becomes lost. `user` may be NULL.
/// Freeing the lease waits for a callback that is running, so that `user` can be freed next.
#[unsafe(no_mangle)]
pub extern "C" fn onelock_lease_on_lost(lease: Option<&Lease>, callback: LostFn, user: *mut c_void) -> Status {
    guard(|| {
        let (lease, function) = (required(lease, "lease")?, required(callback, "callback")?);
        let callback = Callback::new(user);
        lease.callbacks.lock().unwrap_or_else(PoisonError::into_inner).push(callback.clone());
        // A callback that is run at once may free `lease` before this call has returned.
        lease.handle.clone().on_lost(move |error| {
            let mut texts = Texts::default();
            let reason = texts.keep(error.reason().map_or("", |reason| reason.as_str()));
            let message = texts.keep(error.to_string().as_str());
            // SAFETY: the caller vouches for `function` and `user` until the lease is freed, which ends `callback`.
            callback.run(|user| unsafe { function(reason, message, user) });
        });
        Ok(())
    })
}

/// Makes the lease last at least `ms` from now. It never shortens it.
#[unsafe(no_mangle)]
pub extern "C" fn onelock_lease_extend(lease: Option<&Lease>, ms: i64) -> Status {
    guard(|| Ok(block_on(required(lease, "lease")?.handle.extend(duration("the extension", ms)?))?))
}

/// Releases the lock. It is ONELOCK_LOST if the lease had been lost, and a second release does nothing.
/// The handle still has to be freed.
#[unsafe(no_mangle)]
pub extern "C" fn onelock_lease_release(lease: Option<&Lease>) -> Status {
    guard(|| required(lease, "lease")?.finish(true))
}

/// Releases as onelock_lease_release does, and records whether the run of a claimed tick succeeded.
#[unsafe(no_mangle)]
pub extern "C" fn onelock_lease_finish(lease: Option<&Lease>, succeeded: bool) -> Status {
    guard(|| required(lease, "lease")?.finish(succeeded))
}

/// Frees a lease, releasing it first if that has not been done. Only onelock_lease_release reports a loss.
#[unsafe(no_mangle)]
pub extern "C" fn onelock_lease_free(lease: Option<Box<Lease>>) -> Status {
    guard(|| {
        if let Some(lease) = lease {
            let _ = lease.finish(true);
        }
        Ok(())
    })
}

/// Frees a lease and leaves the lock taken, for onelock_release to end. With renewal off, this passes a lock to
/// another process.
#[unsafe(no_mangle)]
pub extern "C" fn onelock_lease_detach(lease: Option<Box<Lease>>) -> Status {
    free(lease)
}
