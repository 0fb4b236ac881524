//! What the bindings build on: ways to wait that suit each host, and the rules that differ from Rust's own.

mod reentry;

use std::{ops::Deref, time::Duration};

pub use self::reentry::Reentry;
use crate::{Client, Error, FOREVER, Lease, LeaseHandle, Result, exit};
pub use crate::{
    blocking::Cancel,
    exit::{at_exit, at_final_exit},
    io::{Call, Driver, block_on},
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

/// A lease on its way to a host's caller. Dropped before it is accepted, it is released and its tick is left unclaimed.
pub struct Grant(Option<LeaseHandle>);

impl Grant {
    /// Wraps a lease as soon as it is granted.
    pub fn new(lease: Lease) -> Self {
        Self(Some(lease.detach()))
    }

    /// The caller has it now.
    pub fn accept(mut self) -> HostLease {
        HostLease(self.0.take().expect("a grant has its lease until it is consumed"))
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
