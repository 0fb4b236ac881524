//! The lines that the `keep` and `jobs` modes print for the fault runs. Times are from [`now`].

use onelock::blocking::{Client, Lease};
use onelock::{LossReason, Result};
use onelock_tests::history::now;

/// Makes a call, and prints `answered START` or `failed START END ERROR`.
pub fn call<T>(call: impl FnOnce() -> Result<T>) -> Option<T> {
    let start = now();
    let outcome = call();
    match &outcome {
        Ok(_) => println!("answered {start}"),
        Err(error) => println!("failed {start} {} {:?}: {error}", now(), error.kind()),
    }
    outcome.ok()
}

/// Tries for a lock or a tick. If a holder is in the way, prints `blocked TIME NAME TOKEN`.
pub fn take(locks: &Client, name: &str, take: impl FnOnce() -> Result<Option<Lease>>) -> Option<Held> {
    let asked = now();
    let granted = call(take)?;
    if granted.is_none()
        && let Some(holder) = call(|| locks.inspect(name))?.holder
    {
        println!("blocked {asked} {name} {}", holder.token);
    }
    granted.map(Held::new)
}

/// A lease, and the stretch of time in which it has said that it is held.
pub struct Held {
    pub lease: Lease,
    valid: Option<(u64, u64)>,
    granted: u64,
}

impl Held {
    fn new(lease: Lease) -> Self {
        let mut held = Self { lease, valid: None, granted: now() };
        held.observe();
        held
    }

    pub fn observe(&mut self) {
        let time = now();
        if self.lease.held() {
            self.valid = Some((self.granted, time));
        }
    }

    /// Prints `lease NAME grant FENCE START END` and `released TIME TOKEN`, and `gone GRANTED NAME` if Redis no
    /// longer had the lock.
    pub fn release(mut self) {
        self.observe();
        let lease = &self.lease;
        if let Some((start, end)) = self.valid {
            println!("lease {} grant {} {start} {end}", lease.name(), lease.fence());
        }
        let releasing = now();
        match lease.release() {
            Ok(()) => {}
            Err(error) if error.reason() == Some(LossReason::Gone) => {
                println!("gone {} {}", self.granted, lease.name())
            }
            // A lease can be lost through anything that happened since its grant.
            Err(error) => println!("failed {} {} {:?}: {error}", self.granted, now(), error.kind()),
        }
        println!("released {releasing} {}", lease.token());
    }
}
