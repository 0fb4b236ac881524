//! Safety and pauses when primaries and replicas fail. With `--nocapture`, lines that start `measured:` give figures.

mod double_grant;
mod meter;
mod pauses;
mod replica_rule;
#[path = "../deployments/support.rs"]
mod support;

use std::time::Duration;

use onelock::blocking::Client;
use onelock_testbed::{Config, Deployment, Kind};
use support::steady;

/// A deployment that fails over soon after a death.
fn alert(kind: Kind, replicas: usize) -> Deployment {
    steady(kind, &Config { replicas, down_after: Duration::from_secs(2), ..Config::default() })
}

/// A client that gives up soon.
fn impatient(deployment: &Deployment) -> Client {
    let options = support::options(deployment).timeout(Duration::from_millis(1500));
    Client::with_options(&deployment.url(), options).unwrap()
}
