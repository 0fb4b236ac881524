//! A replica that is far away makes grants slower, and nothing worse.

use std::thread;
use std::time::{Duration, Instant};

use onelock_testbed::{Config, Deployment, Kind, wait_until};

use crate::claims::Prize;
use crate::support::{connect, seconds, steady, ttl};

const ROUND_TRIP: Duration = Duration::from_millis(400);

fn relayed(kind: Kind, replicas: usize) -> Deployment {
    steady(kind, &Config { replicas, relayed: true, down_after: seconds(15), ..Config::default() })
}

fn slow_down(deployment: &Deployment) {
    let primary = deployment.primary_for("a");
    primary.slow_replica(deployment.replicas_of(primary)[0], ROUND_TRIP);
}

fn grants_are_slower(kind: Kind, replicas: usize) {
    let deployment = relayed(kind, replicas);
    slow_down(&deployment);
    let client = connect(&deployment);
    for (prize, name) in [(Prize::Lock, "{a}lock"), (Prize::Tick, "{a}job")] {
        let asked = Instant::now();
        assert!(prize.take(&client, name).unwrap());
        assert!(replicas > 1 || asked.elapsed() >= ROUND_TRIP, "the only replica was not waited for");
    }
}

/// A WAIT holds up what is behind it on its connection, so callers that each had their own would run out of time.
fn a_crowd_is_served(kind: Kind) {
    let deployment = relayed(kind, 1);
    slow_down(&deployment);
    let client = &connect(&deployment);
    thread::scope(|scope| {
        for index in 0..30 {
            scope.spawn(move || assert!(Prize::Lock.take(client, &format!("{{a}}{index}")).unwrap()));
            thread::sleep(Duration::from_millis(20));
        }
    });
}

fn a_lease_lives_on(kind: Kind) {
    let deployment = relayed(kind, 1);
    let client = connect(&deployment);
    let lease = client.acquire("a", &ttl(5)).unwrap();
    slow_down(&deployment);
    let past_the_ttl = Instant::now() + seconds(7);
    wait_until("the ttl to pass", || !lease.held() || Instant::now() > past_the_ttl);
    lease.release().unwrap();
}

on_each_deployment! {
    a_slow_replica_makes_grants_slower: |kind| grants_are_slower(kind, 1);
    a_slow_replica_beside_a_quick_one_makes_grants_slower: |kind| grants_are_slower(kind, 2);
    many_callers_are_served_past_a_slow_replica: a_crowd_is_served;
    a_lease_is_renewed_past_a_slow_replica: a_lease_lives_on;
}

#[test]
fn behind_one_endpoint_a_slow_replica_makes_grants_slower() {
    grants_are_slower(Kind::Replica, 1);
}
