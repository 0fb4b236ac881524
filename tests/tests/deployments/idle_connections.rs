//! A NAT forgets idle connections and tells nobody. The next call, with the default timeout, must still succeed.

use std::thread;

use onelock::blocking::Client;
use onelock::{Error, Schedule};
use onelock_testbed::{Config, Deployment, Kind};
use onelock_tests::brief::{defaults, ms, side_by_side, ttl, wait_renewed};

use crate::support::{connect, hand_over, queue, steady};

/// On each deployment: does `before`, idles until the client's view of the servers is stale, loses every connection,
/// and does `after`.
fn across_a_drop<T>(before: impl Fn(&Client) -> T + Sync, after: impl Fn(&Deployment, &Client, T) + Sync) {
    side_by_side([Kind::Single, Kind::Sentinel, Kind::Cluster], |kind| {
        let deployment = steady(kind, &Config { relayed: true, ..Config::default() });
        let client = connect(&deployment);
        client.acquire("a", &defaults()).unwrap().release().unwrap();
        let state = before(&client);
        thread::sleep(ms(4000));
        let servers = deployment.servers().iter().chain(deployment.sentinels());
        assert!(servers.map(|server| server.lose_idle_connections(ms(0))).sum::<usize>() > 0);
        after(&deployment, &client, state);
    });
}

#[test]
fn a_job_runs_after_its_idle_connections_were_dropped() {
    across_a_drop(
        |_| (),
        |_, client, ()| {
            let hourly = Schedule::every(ms(3_600_000)).unwrap();
            assert_eq!(client.once("a", &hourly, &defaults(), |_| Ok::<_, Error>("ran")).unwrap(), Some("ran"));
        },
    );
}

#[test]
fn a_client_that_has_waited_before_waits_again_after_its_idle_connections_were_dropped() {
    across_a_drop(
        |client| hand_over(client.acquire("a", &defaults()).unwrap(), queue(client, "a")),
        |_, client, ()| hand_over(client.acquire("a", &defaults()).unwrap(), queue(client, "a")),
    );
}

#[test]
fn a_lease_is_renewed_and_released_after_its_idle_connections_were_dropped() {
    across_a_drop(
        |client| client.acquire("a", &ttl(15_000)).unwrap(),
        |deployment, _, lease| {
            wait_renewed(&lease);
            lease.release().unwrap();
            assert!(connect(deployment).try_acquire("a", &defaults()).unwrap().is_some());
        },
    );
}
