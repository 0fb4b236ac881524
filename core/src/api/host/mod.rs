//! What the bindings build on: ways to wait that suit each host, and the rules that differ from Rust's own.

mod levels;
mod reentry;

use std::{ops::Deref, time::Duration};

pub use self::{
    levels::Levels,
    reentry::{Reentry, reentrant_options},
};
use crate::{
    api::Client,
    base::{Error, FOREVER, LockOptions, LossReason, Result, Schedule},
    engine::{Lease, LeaseHandle, exit},
};
pub use crate::{
    api::blocking::Cancel,
    base::{
        options::{OptionKind, OptionSpec, OptionValue, Options},
        stats::StatValue,
    },
    engine::exit::{at_exit, at_final_exit},
    net::io::{Call, Driver, block_on},
};

/// A host's number of seconds as a duration. Infinity is [`FOREVER`].
pub fn seconds(what: &str, seconds: f64) -> Result<Duration> {
    if seconds.is_nan() || seconds < 0.0 {
        return Err(Error::invalid(format!(
            "{what} must not be {}",
            if seconds.is_nan() { "NaN" } else { "negative" }
        )));
    }
    // A finite number that is too large stays short of FOREVER, so that it is refused as too long.
    let longest = if seconds.is_finite() { FOREVER / 2 } else { FOREVER };
    Ok(Duration::try_from_secs_f64(seconds).unwrap_or(longest))
}

/// A host's number of milliseconds as a duration. Infinity is [`FOREVER`].
pub fn millis(what: &str, millis: f64) -> Result<Duration> {
    seconds(what, millis / 1000.0)
}

/// A host's number as a count.
pub fn count(what: &str, number: f64) -> Result<u32> {
    let count = number as u32;
    if f64::from(count) != number {
        return Err(Error::invalid(format!("{what} must be a whole number from 0 to {}, not {number}", u32::MAX)));
    }
    Ok(count)
}

/// Closes a client and releases its renewing leases, in under a second, because the host that used it is ending.
pub fn shut_down(client: &Client) {
    let engines = client.running();
    client.close();
    exit::let_go(&engines);
}

/// How a lock is asked for.
#[derive(Clone, Debug)]
pub enum Way {
    /// In turn, behind those who asked before. A wait that runs out is Busy.
    Wait,
    /// Only if it is free and nobody is waiting for it.
    Try,
    /// Together with the schedule's current tick, if that is still unclaimed.
    Tick(Schedule),
}

/// The one call that takes a lock. `None` is a failed try or a skipped tick.
pub async fn take(client: &Client, name: &str, way: &Way, options: &LockOptions) -> Result<Option<Grant>> {
    let lease = match way {
        Way::Wait => Some(client.acquire(name, options).await?),
        Way::Try => client.try_acquire(name, options).await?,
        Way::Tick(schedule) => client.claim_tick(name, schedule, options).await?,
    };
    Ok(lease.map(Grant::new))
}

/// The error of a lease that has been released, for a host that no longer has that lease.
pub fn released(name: &str) -> Error {
    Error::lost(name, LossReason::Released)
}

/// A lease on its way to a host's caller. Dropped before it is accepted, it is released and its tick is left unclaimed.
pub struct Grant(Option<LeaseHandle>);

impl Grant {
    /// Wraps a lease as soon as it is granted.
    pub fn new(lease: Lease) -> Self {
        Self(Some(lease.detach()))
    }

    /// The caller has it now. `None` only for a tick whose claim an exit has undone: the job must not run.
    pub fn accept(mut self) -> Option<HostLease> {
        self.0.take().map(HostLease)
    }

    /// As [`accept`](Self::accept), for a host that frees its leases itself.
    pub fn accept_owned(mut self) -> Option<Lease> {
        self.0.take().map(Lease::own)
    }
}

impl Drop for Grant {
    fn drop(&mut self) {
        self.0.iter().for_each(LeaseHandle::undo);
    }
}

/// A lease in a garbage-collected host. Dropping it never releases, since its holder may still be at work; it warns.
pub struct HostLease(LeaseHandle);

impl HostLease {
    /// Treats it as a [`Grant`] that was never accepted, for a cancellation that is noticed only now.
    pub fn undo(&self) {
        self.0.undo();
    }
}

impl Deref for HostLease {
    type Target = LeaseHandle;

    fn deref(&self) -> &LeaseHandle {
        &self.0
    }
}

impl Drop for HostLease {
    fn drop(&mut self) {
        self.0.collected();
    }
}
