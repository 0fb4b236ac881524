//! The lines that the `keep` and `jobs` modes print for the fault runs. Times are from [`now`].

use std::time::Duration;

use onelock::blocking::{Client, Lease};
use onelock::{LockOptions, LossReason, Result};
use onelock_tests::history::now;

/// The longest holds need a renewal, and a lock whose release went astray stays taken long enough to be seen.
const TTL: Duration = Duration::from_secs(20);

/// Options for one call. Some have a token of their own, which no other call has, and some have this `min_hold`.
pub fn options(min_hold: Duration) -> LockOptions {
    let mut options = LockOptions::new().ttl(TTL);
    options.token = (fastrand::u8(..3) == 0).then(|| format!("own-{}-{}", std::process::id(), now()));
    options.min_hold = (fastrand::u8(..4) == 0).then_some(min_hold);
    options
}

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
        && holder.state.as_str() != "min_hold"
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

    /// Prints `lease NAME grant FENCE START END` and `released GRANTED TIME TOKEN`, and `gone GRANTED TIME NAME` if
    /// Redis no longer had the lock.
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
                println!("gone {} {releasing} {}", self.granted, lease.name())
            }
            // A lease can be lost through anything that happened since its grant.
            Err(error) => println!("failed {} {} {:?}: {error}", self.granted, now(), error.kind()),
        }
        println!("released {} {releasing} {}", self.granted, lease.token());
    }
}
