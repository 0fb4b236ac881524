//! A lease with a 30 s ttl and its waiter live through each event, while a meter times the pause in grants.

use std::time::{Duration, Instant};

use onelock_testbed::{Config, Deployment, Kind, Migration, Server, wait_until};

use crate::meter::Meter;
use crate::support::{connect, hand_over, queue, seconds, ttl};
use crate::{alert, steady};

/// Half of it is the new primary's grace.
const RESUME: Duration = Duration::from_secs(4);
const TIMEOUT: Duration = Duration::from_secs(5);

/// `event` gets the primary and its first replica, and returns the pause that it measured.
fn measure(
    what: &str,
    deployment: &Deployment,
    limit: Duration,
    event: impl FnOnce(&Server, &Server, &Meter) -> Duration,
) {
    let primary = deployment.primary_for("a");
    let lease = connect(deployment).acquire("a", &ttl(30)).unwrap();
    let waiter = queue(&connect(deployment), "a");
    let pause = event(primary, deployment.replicas_of(primary)[0], &Meter::start(connect(deployment)));
    println!("measured: {:?}, {what}: {} ms", deployment.kind(), pause.as_millis());
    hand_over(lease, waiter);
    assert!(pause <= limit, "{what}: grants paused for {pause:?}");
}

fn primary_fails(kind: Kind, replicas: usize, how: &str, fault: fn(&Server)) {
    let deployment = alert(kind, replicas);
    let what = format!("from the promotion, after a primary with {replicas} replicas is {how}");
    measure(&what, &deployment, RESUME, |primary, _, meter| {
        let replicas = deployment.replicas_of(primary);
        fault(primary);
        deployment.await_promotion(&replicas);
        meter.next_grant_after(Instant::now())
    });
}

fn planned_failover(kind: Kind) {
    let deployment = alert(kind, 1);
    measure("a planned failover, until the old primary has rejoined", &deployment, TIMEOUT, |primary, _, meter| {
        let promoted = deployment.fail_over(primary);
        assert!(meter.next_grant_after(Instant::now()) <= RESUME);
        wait_until("the old primary to rejoin", || primary.is_synced_with(promoted));
        meter.longest_pause()
    });
}

/// Redis's own defaults: deaths are noticed slowly, and a full sync starts only after a delay.
fn leisurely(kind: Kind) -> Deployment {
    let config = Config { down_after: seconds(if kind == Kind::Cluster { 15 } else { 30 }), ..Config::default() };
    let deployment = steady(kind, &config);
    deployment.run_everywhere(&["CONFIG", "SET", "repl-diskless-sync", "yes"]);
    // Longer than the client's timeout, so a client that waits for the sync fails the test.
    deployment.run_everywhere(&["CONFIG", "SET", "repl-diskless-sync-delay", "7"]);
    deployment
}

fn replica_restarts(kind: Kind) {
    measure("the only replica restarts", &leisurely(kind), TIMEOUT, |primary, replica, meter| {
        replica.restart();
        wait_until("the replica to sync", || replica.is_synced_with(primary));
        meter.longest_pause()
    });
}

fn replica_loads_slowly(kind: Kind) {
    measure("the only replica restarts and loads for 8 s", &leisurely(kind), TIMEOUT, |_, replica, meter| {
        replica.run(&["DEBUG", "POPULATE", "30000"]);
        replica.configure("key-load-delay 2000\nloading-process-events-interval-bytes 1024");
        replica.restart_with_data();
        meter.next_grant_after(Instant::now() + seconds(8));
        assert_eq!(replica.info("loading").as_deref(), Some("1"));
        meter.longest_pause()
    });
}

fn replica_dies(kind: Kind) {
    measure("the only replica is killed", &leisurely(kind), TIMEOUT, |_, replica, meter| {
        replica.kill();
        meter.next_grant_after(Instant::now() + seconds(1));
        meter.longest_pause()
    });
}

fn replica_freezes(kind: Kind) {
    measure("the only replica freezes, with 2 s to notice", &alert(kind, 1), seconds(10), |_, replica, meter| {
        replica.freeze();
        meter.next_grant_after(Instant::now() + seconds(1));
        meter.longest_pause()
    });
}

fn replica_is_added(kind: Kind) {
    let deployment = leisurely(kind);
    measure("a replica is added", &deployment, TIMEOUT, |primary, _, meter| {
        let added = deployment.add_replica(primary);
        wait_until("the replica to sync", || added.is_synced_with(primary));
        meter.longest_pause()
    });
}

on_each_deployment! {
    grants_resume_after_the_primary_is_killed: |kind| primary_fails(kind, 1, "killed", Server::kill);
    grants_resume_after_the_primary_freezes: |kind| primary_fails(kind, 1, "frozen", Server::freeze);
    grants_resume_with_a_second_replica: |kind| primary_fails(kind, 2, "killed", Server::kill);
    a_primary_demoted_under_open_sockets_is_left: planned_failover;
    a_replicas_restart_pauses_for_less_than_the_timeout: replica_restarts;
    a_replica_that_loads_its_data_is_not_waited_for: replica_loads_slowly;
    a_replicas_death_pauses_for_less_than_the_timeout: replica_dies;
    a_frozen_replica_pauses_until_it_is_reported: replica_freezes;
    a_new_replica_pauses_for_less_than_the_timeout: replica_is_added;
}

#[test]
fn a_lease_survives_a_slot_migration() {
    let cluster = steady(Kind::Cluster, &Config::default());
    measure("the slot migrates", &cluster, TIMEOUT, |_, _, meter| {
        Migration::begin(&cluster, "a").finish();
        meter.longest_pause()
    });
}

#[test]
fn behind_one_endpoint_a_frozen_replica_pauses_for_less_than_the_timeout() {
    measure("the only replica freezes", &steady(Kind::Replica, &Config::default()), TIMEOUT, |_, replica, meter| {
        replica.freeze();
        meter.next_grant_after(Instant::now() + seconds(1));
        meter.longest_pause()
    });
}
