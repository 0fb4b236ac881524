use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use onelock::blocking::Client;
use onelock_testbed::{wait_for, wait_until};

use crate::support::ttl;

/// Takes new locks in the slot of "a", one after another, and notes when each was granted.
pub struct Meter(Arc<Shared>);

#[derive(Default)]
struct Shared {
    grants: Mutex<Vec<Instant>>,
    stopped: AtomicBool,
}

impl Meter {
    /// Returns after the first grant.
    pub fn start(client: Client) -> Self {
        let meter = Self(Arc::default());
        let shared = meter.0.clone();
        thread::spawn(move || {
            for index in (0..).take_while(|_| !shared.stopped.load(Ordering::SeqCst)) {
                if let Ok(Some(_lease)) = client.try_acquire(&format!("{{a}}meter:{index}"), &ttl(30)) {
                    shared.grants.lock().unwrap().push(Instant::now());
                }
                thread::sleep(Duration::from_millis(5));
            }
        });
        wait_until("the first grant", || !meter.0.grants.lock().unwrap().is_empty());
        meter
    }

    /// Waits for a grant after `moment`, and tells how much later it came.
    pub fn next_grant_after(&self, moment: Instant) -> Duration {
        wait_for("a grant", || self.0.grants.lock().unwrap().iter().find_map(|at| at.checked_duration_since(moment)))
    }

    /// Waits for one more grant, and gives the longest time between two so far.
    pub fn longest_pause(&self) -> Duration {
        self.next_grant_after(Instant::now());
        self.0.grants.lock().unwrap().windows(2).map(|pair| pair[1] - pair[0]).max().unwrap()
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        self.0.stopped.store(true, Ordering::SeqCst);
    }
}
