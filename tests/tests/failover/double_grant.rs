//! Replication breaks, locks are taken, the primary dies, a replica is promoted, and the locks are taken again.

use std::time::Duration;

use onelock::ErrorKind;
use onelock_testbed::{Deployment, Kind, Server, wait_for};

use crate::support::{connect, ttl};
use crate::{alert, impatient};

/// Which locks were granted twice.
struct Doubled {
    plain: bool,
    ours: bool,
}

fn set_nx(server: &Server, token: &str) -> bool {
    let set = || server.try_query::<Option<String>>(&["SET", "{a}plain", token, "NX", "PX", "120000"]).ok();
    wait_for("the server to take writes", set).is_some()
}

fn run(deployment: &Deployment, harm: fn(&Server)) -> Doubled {
    let primary = deployment.primary_for("a");
    let replica = deployment.replicas_of(primary)[0];
    let patient = connect(deployment);
    let warm = impatient(deployment);
    wait_for("a first grant", || warm.try_acquire("{a}warm", &ttl(120)).ok()).unwrap().release().unwrap();
    let before = patient.acquire("{a}before", &ttl(120)).unwrap();
    // Its renewals reach only the doomed primary, so they must not move its deadline.
    let renewing = patient.acquire("{a}renewing", &ttl(6)).unwrap();

    harm(replica);
    let plain = set_nx(primary, "first");
    // One client saw the replica in good health. The other starts later, and never did.
    let during = [("{a}warm", warm), ("{a}cold", impatient(deployment))].map(|(name, client)| {
        let granted = client.try_acquire(name, &ttl(120));
        (name, granted.inspect_err(|error| assert_eq!(error.kind(), ErrorKind::Unavailable, "{error}")).ok().flatten())
    });

    // A lease that is trusted for longer than the replica keeps its key could be granted again.
    replica.try_query::<()>(&["READONLY"]).ok();
    let kept = Duration::from_millis(replica.query::<i64>(&["PTTL", "{a}renewing"]).max(0) as u64);
    let mut ours = renewing.remaining() > kept;

    primary.kill();
    deployment.await_promotion(&[replica]).mend_replication();
    let plain = plain && set_nx(replica, "second");
    let rival = connect(deployment);
    // No holder has released, so a second grant counts even if the first holder has been told by now.
    for (name, first) in during.into_iter().chain([("{a}before", Some(before))]) {
        let second = wait_for("grants to resume", || rival.try_acquire(name, &ttl(120)).ok());
        assert!(first.is_some() || second.is_some(), "{name} is stranded");
        ours |= first.is_some() && second.is_some();
    }
    Doubled { plain, ours }
}

/// `ONELOCK_RUNS` runs, in which replication is cut and stalled by turns.
fn compare(kind: Kind) {
    let runs = std::env::var("ONELOCK_RUNS").map_or(2, |runs| runs.parse().unwrap());
    let harms = [Server::cut_replication, Server::stall_replication].into_iter().cycle();
    let results: Vec<Doubled> = harms.take(runs).map(|harm| run(&alert(kind, 1), harm)).collect();
    let plain = results.iter().filter(|doubled| doubled.plain).count();
    let ours = results.iter().filter(|doubled| doubled.ours).count();
    println!("measured: {kind:?}, {runs} runs: SET NX granted twice in {plain}, onelock in {ours}");
    assert_eq!((plain, ours), (runs, 0));
}

#[test]
fn on_sentinel_set_nx_is_granted_twice_and_ours_never() {
    compare(Kind::Sentinel);
}

#[test]
fn on_cluster_set_nx_is_granted_twice_and_ours_never() {
    compare(Kind::Cluster);
}
