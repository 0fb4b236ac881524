//! An operator promotes a replica while the old primary still runs, and goes on taking writes.

use std::collections::HashMap;

use onelock_testbed::{Deployment, Kind, SERVICE, Server, wait_until};

use crate::claims::{Collector, Prize};
use crate::support::seconds;
use crate::{asking_for, calm, with_a_barred_replica};

/// In a failover a Sentinel asks the replicas each second. If it has just asked, as it has at its start, it sees the
/// promotion sooner than it would in production, and the old primary has less time to do harm.
fn start_sentinel_failover(sentinel: &Deployment) -> &Server {
    let replicas = || sentinel.sentinels()[0].query::<Vec<HashMap<String, String>>>(&["SENTINEL", "REPLICAS", SERVICE]);
    let asked_long_ago = |replica: &HashMap<String, String>| replica["info-refresh"].parse::<u64>().unwrap() > 1000;
    wait_until("the Sentinel's view to age", || replicas().iter().all(asked_long_ago));
    sentinel.fail_over(sentinel.primary())
}

/// Returns once a new client can only reach the new primary.
fn replace_primary(deployment: &Deployment) {
    let old = deployment.primary_for("a");
    if deployment.kind() == Kind::Sentinel {
        return deployment.await_named(start_sentinel_failover(deployment));
    }
    let replicas = deployment.replicas_of(old);
    replicas[1..].iter().chain([&old]).for_each(|node| node.miss_announcements(true));
    replicas[0].force_failover("FORCE");
    wait_until("the old primary to step down", || !old.is_primary());
    replicas[1..].iter().chain([&old]).for_each(|node| node.miss_announcements(false));
}

fn nothing_is_granted_twice(prize: Prize, deployment: &Deployment, replicas: Option<u32>) {
    let client = asking_for(replicas, deployment);
    let collector = Collector::start(prize, &client);
    replace_primary(deployment);
    prize.assert_none_is_granted_again(deployment, &collector.finish());
}

on_each_deployment! {
    no_lock_is_granted_twice: |kind| nothing_is_granted_twice(Prize::Lock, &calm(kind, 2), None);
    no_tick_runs_twice: |kind| nothing_is_granted_twice(Prize::Tick, &calm(kind, 2), None);
    no_lock_is_granted_twice_with_one_replica: |kind| nothing_is_granted_twice(Prize::Lock, &calm(kind, 1), None);
    no_lock_is_granted_twice_when_one_acknowledgement_is_asked_for:
        |kind| nothing_is_granted_twice(Prize::Lock, &calm(kind, 2), Some(1));
    no_tick_runs_twice_when_one_acknowledgement_is_asked_for:
        |kind| nothing_is_granted_twice(Prize::Tick, &calm(kind, 2), Some(1));
    no_lock_is_granted_twice_when_the_other_replica_is_barred:
        |kind| nothing_is_granted_twice(Prize::Lock, &with_a_barred_replica(kind, seconds(15)), None);
}

/// This client never sees the promoted replica in the old primary's list, so it cannot miss it.
#[test]
fn a_client_that_starts_during_a_sentinel_failover_is_granted_nothing_twice() {
    let sentinel = calm(Kind::Sentinel, 2);
    let promoted = start_sentinel_failover(&sentinel);
    let client = asking_for(None, &sentinel);
    let collector = Collector::start(Prize::Lock, &client);
    sentinel.await_named(promoted);
    Prize::Lock.assert_none_is_granted_again(&sentinel, &collector.finish());
}

/// Only these two know of the promotion, and each is busy saving its configuration just then.
#[test]
fn no_lock_is_granted_twice_when_the_leader_and_its_choice_are_slow() {
    let sentinel = calm(Kind::Sentinel, 2);
    let client = asking_for(None, &sentinel);
    let collector = Collector::start(Prize::Lock, &client);
    let promoted = start_sentinel_failover(&sentinel);
    let slow = [&sentinel.sentinels()[0], promoted];
    slow.iter().for_each(|server| server.freeze());
    // A Sentinel that stands still for 2 s stops acting for half a minute.
    std::thread::sleep(std::time::Duration::from_millis(1500));
    slow.iter().for_each(|server| server.thaw());
    sentinel.await_named(promoted);
    Prize::Lock.assert_none_is_granted_again(&sentinel, &collector.finish());
}
