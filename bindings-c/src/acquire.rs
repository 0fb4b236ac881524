//! The ways to take a lock.

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::mem::MaybeUninit;
use std::ptr;

use onelock::host::{self, Way, block_on};

use crate::callback::must_return;
use crate::client::{Client, ask, engine};
use crate::convert::{Text, output, required};
use crate::lease::{Lease, outcome};
use crate::options::{Options, Settings};
use crate::schedule::Schedule;
use crate::status::{Failure, Result, Status, guard};

/// Work done under a lock. It returns 0 for success. `lease` is only lent to it.
pub type WorkFn = Option<unsafe extern "C-unwind" fn(lease: *const Lease, user: *mut c_void) -> c_int>;

thread_local! {
    static CURRENT: Cell<*const Lease> = const { Cell::new(ptr::null()) };
}

fn take(client: &onelock::Client, name: &str, way: &Way, options: Option<&Options>) -> Result<Lease> {
    let settings = Settings::of(options);
    let call = host::take(client, name, way, &settings.lock);
    let ended = match &settings.cancel {
        Some(cancel) => cancel.run(call),
        None => Some(block_on(call)),
    };
    let cancelled = || Failure(Status::OnelockCancelled, format!("the wait for lock {name:?} was cancelled"));
    let grant = ended.ok_or_else(cancelled)??;
    grant.and_then(host::Grant::accept_owned).map(Lease::new).ok_or_else(|| match way {
        Way::Tick(_) => Failure(Status::OnelockSkipped, format!("this tick of {name:?} is not ours to run")),
        _ => Failure(Status::OnelockBusy, format!("lock {name:?} is taken")),
    })
}

fn tick_of(schedule: Option<&Schedule>) -> Result<Way> {
    Ok(Way::Tick(required(schedule, "schedule")?.get()))
}

fn scoped(work: WorkFn, user: *mut c_void, take: impl FnOnce() -> Result<Lease>) -> Status {
    guard(|| {
        let work = required(work, "work")?;
        let lease = take()?;
        let outer = CURRENT.replace(&lease);
        // SAFETY: the caller vouches for `work` and `user`, and `lease` outlives the call.
        let code = must_return(|| unsafe { work(&lease, user) });
        CURRENT.set(outer);
        let released = block_on(lease.handle.end_work(outcome(code == 0)));
        lease.end_callbacks();
        released?;
        let failed = || format!("the work under lock {:?} returned {code}", lease.handle.name());
        if code == 0 { Ok(()) } else { Err(Failure(Status::OnelockWorkFailed, failed())) }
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
    ask(client, &name, lease, |client, name| take(client, name, &Way::Wait, options).map(Box::new))
}

/// Takes the lock if it is free and nobody waits for it, and is ONELOCK_BUSY otherwise. `options` may be NULL.
#[unsafe(no_mangle)]
pub extern "C" fn onelock_try_acquire(
    client: Option<&Client>,
    name: Text,
    options: Option<&Options>,
    lease: Option<&mut MaybeUninit<Box<Lease>>>,
) -> Status {
    ask(client, &name, lease, |client, name| take(client, name, &Way::Try, options).map(Box::new))
}

/// Takes the lock, calls `work` on this thread, and releases. It is ONELOCK_WORK_FAILED if `work` did not return 0,
/// and otherwise ONELOCK_LOST if the lease was lost meanwhile. `options` and `user` may be NULL.
#[unsafe(no_mangle)]
pub extern "C" fn onelock_with_lock(
    client: *const Client,
    name: Text,
    options: *const Options,
    work: WorkFn,
    user: *mut c_void,
) -> Status {
    scoped(work, user, || {
        // SAFETY: the caller passes NULL or live handles. The references end before `work`, which may free them.
        let (client, options) = unsafe { (client.as_ref(), options.as_ref()) };
        take(engine(client)?, name.required("name")?, &Way::Wait, options)
    })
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
    ask(client, &name, lease, |client, name| take(client, name, &tick_of(schedule)?, options).map(Box::new))
}

/// Calls `work` as onelock_with_lock does if this caller gets the present tick, and is ONELOCK_SKIPPED otherwise.
/// How the run ended is recorded for onelock_inspect.
#[unsafe(no_mangle)]
pub extern "C" fn onelock_once(
    client: *const Client,
    name: Text,
    schedule: *const Schedule,
    options: *const Options,
    work: WorkFn,
    user: *mut c_void,
) -> Status {
    scoped(work, user, || {
        // SAFETY: as in `onelock_with_lock`.
        let (client, schedule, options) = unsafe { (client.as_ref(), schedule.as_ref(), options.as_ref()) };
        take(engine(client)?, name.required("name")?, &tick_of(schedule)?, options)
    })
}

/// The lease lent to the innermost onelock_work_fn that is running on this thread, or NULL outside of one.
#[unsafe(no_mangle)]
pub extern "C" fn onelock_current_lease(lease: Option<&mut MaybeUninit<*const Lease>>) -> Status {
    guard(|| output(lease, || Ok(CURRENT.get())))
}
