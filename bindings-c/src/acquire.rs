//! The ways to take a lock.

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::mem::MaybeUninit;
use std::ptr;

use onelock::host::block_on;

use crate::client::{Client, ask, engine};
use crate::convert::{Text, output, required};
use crate::lease::Lease;
use crate::options::{Options, Settings};
use crate::schedule::Schedule;
use crate::status::{Failure, Result, Status, guard};

/// Work done under a lock. It returns 0 for success. `lease` is only lent to it.
pub type WorkFn = Option<unsafe extern "C" fn(lease: *const Lease, user: *mut c_void) -> c_int>;

thread_local! {
    static CURRENT: Cell<*const Lease> = const { Cell::new(ptr::null()) };
}

fn wait<T>(settings: &Settings, name: &str, call: impl Future<Output = onelock::Result<T>>) -> Result<T> {
    let result = match &settings.cancel {
        Some(cancel) => cancel.run(call),
        None => Some(block_on(call)),
    };
    Ok(result
        .ok_or_else(|| Failure(Status::OnelockCancelled, format!("the wait for lock {name:?} was cancelled")))??)
}

fn acquire(client: &onelock::Client, name: &str, options: Option<&Options>) -> Result<Lease> {
    let settings = Settings::of(options);
    wait(&settings, name, client.acquire(name, &settings.lock)).map(Lease::new)
}

fn claim(
    client: &onelock::Client,
    name: &str,
    schedule: Option<&Schedule>,
    options: Option<&Options>,
) -> Result<Lease> {
    let (schedule, settings) = (required(schedule, "schedule")?.get(), Settings::of(options));
    let lease = wait(&settings, name, client.claim_tick(name, &schedule, &settings.lock))?;
    lease
        .map(Lease::new)
        .ok_or_else(|| Failure(Status::OnelockSkipped, format!("this tick of {name:?} is not ours to run")))
}

fn scoped(work: WorkFn, user: *mut c_void, take: impl FnOnce() -> Result<Lease>) -> Status {
    guard(|| {
        let work = required(work, "work")?;
        let lease = take()?;
        let outer = CURRENT.replace(&lease);
        // SAFETY: the caller vouches for `work` and `user`, and `lease` outlives the call.
        let code = unsafe { work(&lease, user) };
        CURRENT.set(outer);
        let released = lease.finish(code == 0);
        if code == 0 {
            return released;
        }
        Err(Failure(
            Status::OnelockWorkFailed,
            format!("the work under lock {:?} returned {code}", lease.handle.name()),
        ))
    })
}

/// Takes the lock `name`, waiting in turn for it. `options` may be NULL. Free the lease with onelock_lease_free.
#[unsafe(no_mangle)]
pub extern "C" fn onelock_acquire(
    client: Option<&Client>,
    name: Text,
    options: Option<&Options>,
    lease: Option<&mut MaybeUninit<Box<Lease>>>,
) -> Status {
    ask(client, &name, lease, |client, name| acquire(client, name, options).map(Box::new))
}

/// Takes the lock if it is free and nobody waits for it, and is ONELOCK_BUSY otherwise. `options` may be NULL.
#[unsafe(no_mangle)]
pub extern "C" fn onelock_try_acquire(
    client: Option<&Client>,
    name: Text,
    options: Option<&Options>,
    lease: Option<&mut MaybeUninit<Box<Lease>>>,
) -> Status {
    ask(client, &name, lease, |client, name| {
        let settings = Settings::of(options);
        let lease = wait(&settings, name, client.try_acquire(name, &settings.lock))?;
        let lease = lease.ok_or_else(|| Failure(Status::OnelockBusy, format!("lock {name:?} is taken")))?;
        Ok(Box::new(Lease::new(lease)))
    })
}

/// Takes the lock, calls `work` on this thread, and releases. It is ONELOCK_WORK_FAILED if `work` did not return 0,
/// and otherwise ONELOCK_LOST if the lease was lost meanwhile. `options` and `user` may be NULL.
#[unsafe(no_mangle)]
pub extern "C" fn onelock_with_lock(
    client: Option<&Client>,
    name: Text,
    options: Option<&Options>,
    work: WorkFn,
    user: *mut c_void,
) -> Status {
    scoped(work, user, || acquire(engine(client)?, name.required("name")?, options))
}

/// Claims the schedule's present tick, with a lease for running it. It is ONELOCK_SKIPPED if the tick is taken or an
/// earlier run still holds the lock. `options` may be NULL.
#[unsafe(no_mangle)]
pub extern "C" fn onelock_claim_tick(
    client: Option<&Client>,
    name: Text,
    schedule: Option<&Schedule>,
    options: Option<&Options>,
    lease: Option<&mut MaybeUninit<Box<Lease>>>,
) -> Status {
    ask(client, &name, lease, |client, name| claim(client, name, schedule, options).map(Box::new))
}

/// Calls `work` as onelock_with_lock does if this caller gets the present tick, and is ONELOCK_SKIPPED otherwise.
/// How the run ended is recorded for onelock_inspect.
#[unsafe(no_mangle)]
pub extern "C" fn onelock_once(
    client: Option<&Client>,
    name: Text,
    schedule: Option<&Schedule>,
    options: Option<&Options>,
    work: WorkFn,
    user: *mut c_void,
) -> Status {
    scoped(work, user, || claim(engine(client)?, name.required("name")?, schedule, options))
}

/// The lease lent to the innermost onelock_work_fn that is running on this thread, or NULL outside of one.
#[unsafe(no_mangle)]
pub extern "C" fn onelock_current_lease(lease: Option<&mut MaybeUninit<*const Lease>>) -> Status {
    guard(|| output(lease, || Ok(CURRENT.get())))
}
