//! Which replicas a grant waits for.

use onelock::blocking::Client;
use onelock::{ErrorKind, Schedule};
use onelock_testbed::{Config, Kind, Port, wait_for, wait_until};

use crate::support::{connect, options, seconds, ttl};
use crate::{alert, impatient, steady};

#[track_caller]
fn assert_unavailable(client: &Client, name: &str) {
    assert_eq!(client.try_acquire(name, &ttl(120)).expect_err("no grant").kind(), ErrorKind::Unavailable);
}

#[test]
fn a_grant_is_on_every_replica_when_it_is_returned() {
    let sentinel = steady(Kind::Sentinel, &Config { replicas: 2, down_after: seconds(30), ..Config::default() });
    let client = impatient(&sentinel);
    sentinel.servers()[2].stall_replication();
    // The stalled replica still reports in each second, and the Sentinels could promote it.
    assert_unavailable(&client, "a");
    sentinel.servers()[2].mend_replication();
    let lease = connect(&sentinel).acquire("a", &ttl(30)).unwrap();
    assert!(sentinel.servers().iter().all(|server| server.query::<String>(&["GET", "a"]) == lease.token()));
}

#[test]
fn an_unacknowledged_grant_or_claim_is_undone() {
    let sentinel = alert(Kind::Sentinel, 1);
    let (client, hourly) = (impatient(&sentinel), Schedule::every(seconds(3600)).unwrap());
    sentinel.servers()[1].cut_replication();
    assert_unavailable(&client, "a");
    assert_eq!(client.claim_tick("job", &hourly, &ttl(120)).expect_err("no claim").kind(), ErrorKind::Unavailable);
    wait_until("both to be undone", || sentinel.query::<u32>(&["EXISTS", "a", "job"]) == 0);

    sentinel.servers()[1].mend_replication();
    assert!(wait_for("a claim", || client.claim_tick("job", &hourly, &ttl(30)).ok()).is_some());
}

#[test]
fn a_primary_that_only_clients_can_reach_grants_nothing() {
    let sentinel = alert(Kind::Sentinel, 1);
    let (old, replica) = (&sentinel.servers()[0], &sentinel.servers()[1]);
    let client = impatient(&sentinel);
    wait_for("a first grant", || client.try_acquire("warm", &ttl(30)).ok());
    old.isolate();

    let mut attempt = 0;
    let lease = wait_for("a grant", || {
        attempt += 1;
        client.try_acquire(&format!("job:{attempt}"), &ttl(30)).ok()?
    });
    assert!(old.is_primary() && replica.is_primary());
    assert_eq!(replica.query::<Option<String>>(&["GET", lease.name()]).as_deref(), Some(lease.token()));
}

#[test]
fn an_old_primary_that_returns_empty_grants_nothing() {
    let sentinel = alert(Kind::Sentinel, 1);
    let (old, replica) = (&sentinel.servers()[0], &sentinel.servers()[1]);
    let idle = connect(&sentinel);
    idle.acquire("a", &ttl(30)).unwrap().release().unwrap();
    old.kill();
    sentinel.await_promotion(&[replica]);
    let lease = wait_for("a grant", || connect(&sentinel).try_acquire("a", &ttl(30)).ok()?);

    old.restart();
    assert!(old.is_primary());
    assert!(idle.try_acquire("a", &ttl(30)).unwrap().is_none());
    assert!(lease.held());
}

#[test]
fn a_cut_replica_counts_while_another_makes_its_first_sync() {
    let sentinel = alert(Kind::Sentinel, 1);
    let primary = sentinel.primary();
    primary.run(&["CONFIG", "SET", "repl-diskless-sync", "yes"]);
    primary.run(&["CONFIG", "SET", "repl-diskless-sync-delay", "600"]);
    sentinel.servers()[1].cut_replication();
    let _added = sentinel.add_replica(primary);
    wait_until("the sync to begin", || primary.info("slave0").is_some_and(|line| line.contains("wait_bgsave")));
    assert_unavailable(&impatient(&sentinel), "a");
}

#[test]
fn an_old_primary_counts_as_soon_as_it_has_rejoined() {
    let sentinel = alert(Kind::Sentinel, 1);
    let old = sentinel.primary();
    let promoted = sentinel.fail_over(old);
    wait_until("the old primary to rejoin", || old.is_synced_with(promoted));
    // The Sentinels go on calling it a primary until their next look, up to 10 s later. Then they would promote it.
    old.cut_replication();
    assert_unavailable(&impatient(&sentinel), "a");
}

#[test]
fn a_cluster_replica_that_only_its_primary_cannot_reach_still_counts() {
    let cluster = steady(Kind::Cluster, &Config { down_after: seconds(30), ..Config::default() });
    let primary = cluster.primary_for("a");
    let replica = cluster.replicas_of(primary)[0];
    // The primary returns with a wrong bus port for its replica, and refuses to replicate to it.
    replica.cut_replication();
    replica.freeze();
    primary.kill();
    let (layout, nobody) = (primary.folder().join("nodes.conf"), Port::reserve());
    let bus = format!("@{}", replica.port() + 10_000);
    let wrong = std::fs::read_to_string(&layout).unwrap().replace(&bus, &format!("@{}", nobody.number()));
    std::fs::write(layout, wrong).unwrap();
    primary.revive();
    wait_until("the primary to serve", || primary.try_query::<bool>(&["EXISTS", "a"]).is_ok());
    wait_until("the link to fail", || primary.query::<String>(&["CLUSTER", "NODES"]).contains("disconnected"));
    assert_unavailable(&impatient(&cluster), "a");
}

#[test]
fn a_replica_that_cannot_be_promoted_is_not_waited_for() {
    let sentinel = steady(Kind::Sentinel, &Config::with_args(&["--replica-priority", "0"]));
    sentinel.servers()[1].cut_replication();
    assert!(connect(&sentinel).try_acquire("a", &ttl(30)).unwrap().is_some());
}

#[test]
fn the_replicas_option_asks_for_at_least_that_many() {
    let sentinel = alert(Kind::Sentinel, 1);
    let asking =
        |count| Client::with_options(&sentinel.url(), options(&sentinel).replicas(count).timeout(seconds(2))).unwrap();
    assert!(asking(1).try_acquire("one", &ttl(30)).unwrap().is_some());
    assert_unavailable(&asking(2), "two");
    sentinel.servers()[1].cut_replication();
    assert_unavailable(&asking(1), "one");
    assert!(asking(0).try_acquire("none", &ttl(30)).unwrap().is_some());
}

#[test]
fn with_no_replica_nothing_is_waited_for() {
    for kind in [Kind::Single, Kind::Sentinel, Kind::Cluster] {
        let deployment = alert(kind, 0);
        connect(&deployment).acquire("a", &ttl(30)).unwrap().release().unwrap();
        assert_eq!(deployment.primary_for("a").info("cmdstat_wait"), None);
    }
}
