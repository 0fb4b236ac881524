//! Keeps many locks for seconds each, so that a failover always meets fresh grants, renewals and releases.

use std::sync::mpsc::{self, Receiver, TryRecvError};
use std::thread;
use std::time::{Duration, Instant};

use onelock::blocking::Client;
use onelock_tests::history::now;

use super::report::{self, Held};

/// Few enough that a rival soon tries each one, and enough that about half are free.
const NAMES: u64 = 200;
const PAUSE: Duration = Duration::from_millis(40);
const MIN_HOLD: Duration = Duration::from_secs(3);
const HOLD_MS: std::ops::Range<u64> = 1000..8000;

pub fn run(locks: &Client, prefix: &str, stopped: impl Fn() -> bool) {
    let (keep, kept) = mpsc::channel();
    let releaser = thread::spawn(move || release_when_due(&kept));
    while !stopped() {
        let name = format!("{prefix}:{}", pick_name());
        if let Some(held) = report::take(locks, &name, || locks.try_acquire(&name, &report::options(MIN_HOLD))) {
            let due = Instant::now() + Duration::from_millis(fastrand::u64(HOLD_MS));
            keep.send((due, held)).expect("the releaser runs until this thread is done");
        }
        thread::sleep(PAUSE);
    }
    drop(keep);
    releaser.join().expect("the releaser");
}

/// Half of all tries go to ten names that move with the clock. So a rival often tries a lock within a second of its
/// grant, before a holder whose grant a failover has lost can be told.
fn pick_name() -> u64 {
    let moving = now() / 100_000_000 + fastrand::u64(..10);
    if fastrand::bool() { moving % NAMES } else { fastrand::u64(..NAMES) }
}

/// Has a thread of its own, so that locks are still released while an acquire hangs.
fn release_when_due(kept: &Receiver<(Instant, Held)>) {
    let mut leases = Vec::new();
    loop {
        match kept.try_recv() {
            Ok(lease) => leases.push(lease),
            Err(TryRecvError::Empty) => thread::sleep(PAUSE),
            Err(TryRecvError::Disconnected) => return leases.into_iter().for_each(|(_, held)| held.release()),
        }
        leases.iter_mut().for_each(|(_, held)| held.observe());
        leases.extract_if(.., |(due, _)| *due <= Instant::now()).for_each(|(_, held)| held.release());
    }
}
