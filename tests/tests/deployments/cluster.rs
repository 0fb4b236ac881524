use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

use onelock::blocking::{Client, Lease};
use onelock::{ErrorKind, LockOptions, Schedule};
use onelock_testbed::{Config, Deployment, Kind, Migration, Server, wait_until};
use onelock_tests::proxy::Proxy;

use crate::support::{connect, hand_over, options, queue, seconds, ttl};

const ODD_NAMES: [&str; 10] = ["a{}b", "a}b", "{a}", "{", "}", "{}", "}{", "{{a}}", "a{b}c{d}", "{}{a}"];

/// Runs each script on `name`, with each of its helper keys.
fn use_every_key(client: &Client, name: &str) {
    let full = LockOptions::new().token("mine").min_hold(Duration::from_millis(1));
    let lease = client.acquire(name, &full).unwrap();
    assert!(client.extend(name, "mine", seconds(40)).unwrap());
    hand_over(lease, queue(client, name));
    let run = client.claim_tick(name, &Schedule::every(seconds(60)).unwrap(), &full).unwrap().unwrap();
    assert!(client.revoke_now(name).unwrap());
    assert_eq!(run.release().unwrap_err().kind(), ErrorKind::Lost);
}

fn errors(server: &Server, code: &str) -> u64 {
    server.info(&format!("errorstat_{code}")).map_or(0, |field| field.trim_start_matches("count=").parse().unwrap())
}

#[test]
fn names_and_prefixes_with_odd_braces_never_cross_slots() {
    let cluster = Deployment::start(Kind::Cluster);
    for prefix in ["", "shop:", "{shop}:", "}shop:"] {
        let client = Client::with_options(&cluster.url(), options(&cluster).prefix(prefix)).unwrap();
        ODD_NAMES.iter().for_each(|name| use_every_key(&client, name));
    }
    assert!(cluster.servers().iter().all(|server| errors(server, "CROSSSLOT") == 0));
}

#[test]
fn everything_works_behind_a_proxy_that_refuses_cross_slot_scripts() {
    let server = Server::start();
    let proxy = Proxy::start(server.port());
    proxy.refuse_cross_slot();
    let client = Client::new(&proxy.url()).unwrap();
    ODD_NAMES.iter().for_each(|name| use_every_key(&client, name));

    // Renewals that fall due together must not share a script.
    let leases: Vec<Lease> = (0..20).map(|index| client.acquire(&format!("many:{index}"), &ttl(6)).unwrap()).collect();
    wait_until("the renewals", || proxy.count("renew") >= 2 * ODD_NAMES.len() + 2 * leases.len());
    assert!(leases.iter().all(|lease| lease.held()));
    assert_eq!(client.stats().renewals_failed, 0);
}

#[test]
fn a_moved_slot_is_followed_and_remembered() {
    let cluster = Deployment::start(Kind::Cluster);
    let client = connect(&cluster);
    let lease = client.acquire("a", &ttl(30)).unwrap();
    let waiter = queue(&connect(&cluster), "a");
    let migration = Migration::begin(&cluster, "a");
    let (source, target) = (migration.source, migration.target);
    migration.finish();

    assert_eq!(target.query::<String>(&["GET", "a"]), lease.token());
    hand_over(lease, waiter);
    let before = errors(source, "MOVED");
    (0..100).for_each(|_| client.acquire("a", &ttl(30)).unwrap().release().unwrap());
    assert!(before > 0 && errors(source, "MOVED") < before + 10);
}

#[test]
fn a_lease_renews_at_each_step_of_a_migration() {
    let cluster = Deployment::start(Kind::Cluster);
    let client = connect(&cluster);
    let lease = client.acquire("a", &ttl(6)).unwrap();
    let waiter = queue(&connect(&cluster), "a");
    let renews = || {
        wait_until("the lease to age", || lease.remaining() < seconds(5));
        wait_until("a renewal", || lease.check().map(|()| lease.remaining() > seconds(5)).unwrap());
    };

    let migration = Migration::begin(&cluster, "a");
    renews();
    migration.move_key("a");
    renews();
    assert!(errors(migration.source, "ASK") > 0);
    migration.finish();
    renews();
    hand_over(lease, waiter);
}

/// Redis lets a script start while all its keys are there, and fails it if it touches one again after deleting it.
#[test]
fn a_release_in_the_middle_of_a_migration_strands_no_waiter() {
    let cluster = Deployment::start(Kind::Cluster);
    let lease = connect(&cluster).acquire("a", &ttl(30)).unwrap();
    let waiter = queue(&connect(&cluster), "a");
    let migration = Migration::begin(&cluster, "a");
    lease.release().unwrap();
    migration.finish();
    assert!(waiter.join().unwrap().unwrap().held());
}

#[test]
fn an_acquire_waits_for_a_migration_and_never_doubles() {
    let cluster = Deployment::start(Kind::Cluster);
    let client = connect(&cluster);
    let lease = client.acquire("{a}taken", &ttl(30)).unwrap();
    let migration = Migration::begin(&cluster, "a");
    migration.move_key("{a}taken");
    thread::scope(|scope| {
        let taken = scope.spawn(|| client.try_acquire("{a}taken", &ttl(30)));
        let free = scope.spawn(|| client.try_acquire("{a}free", &ttl(30)));
        wait_until("TRYAGAIN", || errors(migration.source, "TRYAGAIN") + errors(migration.target, "TRYAGAIN") > 1);
        migration.finish();
        assert!(taken.join().unwrap().unwrap().is_none());
        assert!(free.join().unwrap().unwrap().unwrap().fence() > lease.fence());
    });
}

#[test]
fn one_shard_down_harms_none_of_the_other_shards_leases() {
    for fault in [Server::kill, Server::freeze] {
        let cluster = Deployment::start_with(Kind::Cluster, &Config { replicas: 0, ..Config::default() });
        let client = connect(&cluster);
        let take = |index| client.acquire(&format!("job:{index}"), &ttl(12)).unwrap();
        let leases: Vec<Lease> = (0..onelock_tests::short_or_long(1000, 10_000)).map(take).collect();
        let on_victim = cluster.servers()[0].keys();
        let (doomed, spared): (Vec<_>, Vec<_>) =
            leases.iter().partition(|lease| on_victim.binary_search_by(|key| key.as_str().cmp(lease.name())).is_ok());
        assert!(doomed.len() > leases.len() * 3 / 10 && spared.len() > leases.len() * 6 / 10);

        fault(&cluster.servers()[0]);
        wait_until("the dead shard's leases to end", || doomed.iter().all(|lease| !lease.held()));
        assert_eq!(spared.iter().filter(|lease| !lease.held()).count(), 0);
        assert!(spared.iter().step_by(100).all(|lease| client.is_held(lease.name(), lease.token()).unwrap()));
        // Dropping each would wait for the dead shard.
        leases.into_iter().for_each(std::mem::forget);
    }
}

#[test]
fn contenders_are_never_rejected_while_slots_and_primaries_move() {
    let cluster = Deployment::start(Kind::Cluster);
    let (done, grants) = (AtomicBool::new(false), AtomicUsize::new(0));
    let contend = || {
        let client = connect(&cluster);
        let mut errors = Vec::new();
        while !done.load(SeqCst) {
            let outcome = client.acquire("a", &ttl(10).wait(seconds(1))).and_then(|lease| lease.release());
            grants.fetch_add(outcome.is_ok().into(), SeqCst);
            errors.extend(
                outcome.err().filter(|error| !matches!(error.kind(), ErrorKind::Busy | ErrorKind::Unavailable)),
            );
        }
        errors
    };
    let flow = || {
        let before = grants.load(SeqCst);
        wait_until("grants", || grants.load(SeqCst) > before + 20);
    };
    thread::scope(|scope| {
        let contenders = [(); 4].map(|()| scope.spawn(contend));
        let faults = scope.spawn(|| {
            for _ in 0..3 {
                flow();
                let migration = Migration::begin(&cluster, "a");
                thread::sleep(Duration::from_millis(100));
                migration.finish();
                flow();
                cluster.fail_over(cluster.primary_for("a"));
                cluster.settle();
            }
        });
        let faults = faults.join();
        done.store(true, SeqCst);
        let errors = contenders.into_iter().flat_map(|contender| contender.join().unwrap());
        assert_eq!(errors.map(|error| error.to_string()).collect::<Vec<_>>(), [""; 0]);
        faults.unwrap();
    });
}
