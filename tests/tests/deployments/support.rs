//! What the deployment tests and the failover tests share.

use std::thread::{self, JoinHandle};
use std::time::Duration;

use onelock::blocking::{Client, Lease};
use onelock::{ClientOptions, LockOptions, Pem, Result};
use onelock_testbed::{Config, Deployment, Kind, PATIENCE, wait_until};

pub fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}

pub fn ttl(count: u64) -> LockOptions {
    LockOptions::new().ttl(seconds(count))
}

/// A deployment whose replicas have all acknowledged something, as they have once it has run for a second.
pub fn steady(kind: Kind, config: &Config) -> Deployment {
    let deployment = Deployment::start_with(kind, config);
    for primary in deployment.primaries() {
        wait_until("acknowledgements", || !primary.query::<String>(&["INFO", "replication"]).contains(",offset=0,"));
    }
    deployment
}

/// The default options, and the deployment's CA if it has one.
pub fn options(deployment: &Deployment) -> ClientOptions {
    // For the mutants: the grace would make up for a missing failover rule.
    let grace = std::env::var_os("ONELOCK_TEST_NO_GRACE").map(|_| Duration::ZERO);
    ClientOptions { grace, tls_ca: deployment.tls().map(|tls| Pem::File(tls.ca())), ..ClientOptions::new() }
}

pub fn connect(deployment: &Deployment) -> Client {
    Client::with_options(&deployment.url(), options(deployment)).unwrap()
}

/// Starts a waiter for a lock that is taken, and returns once it is in the queue.
pub fn queue(client: &Client, name: &str) -> JoinHandle<Result<Lease>> {
    let waiter = {
        let (client, name) = (client.clone(), name.to_owned());
        thread::spawn(move || client.acquire(&name, &LockOptions::new().wait(2 * PATIENCE)))
    };
    wait_until("the waiter to queue", || waiter.is_finished() || client.inspect(name).unwrap().waiters > 0);
    assert!(!waiter.is_finished(), "the waiter did not wait: {:?}", waiter.join().unwrap().map(|lease| lease.fence()));
    waiter
}

/// Checks that `lease` is still good in Redis, and that releasing it serves `waiter`.
#[track_caller]
pub fn hand_over(lease: Lease, waiter: JoinHandle<Result<Lease>>) {
    lease.extend(seconds(30)).unwrap();
    assert!(lease.held());
    assert!(!waiter.is_finished(), "the waiter gave up: {:?}", waiter.join().unwrap().map(|lease| lease.fence()));
    let fence = lease.fence();
    lease.release().unwrap();
    let next = waiter.join().unwrap().unwrap();
    assert!(next.fence() > fence);
    next.release().unwrap();
}
