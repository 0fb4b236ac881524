//! What the witness and the ledger cost while nothing is lost, and how much can be put back in one grace.

use std::thread;
use std::time::{Duration, Instant};

use onelock::blocking::Client;
use onelock::{EventFilter, EventKind, LockOptions};
use onelock_testbed::{Server, wait_for};
use onelock_tests::proxy::{Count, Proxy};

use crate::contender::use_from_elsewhere;
use crate::stored::server_with_a_ledger;

fn one_round_trip(server: Server) {
    let proxy = Proxy::start(server.port());
    let client = Client::new(&proxy.url()).unwrap();
    for options in [LockOptions::new(), LockOptions::new().token("request-7")] {
        let pair = || client.acquire("a", &options).unwrap().release().unwrap();
        pair();
        proxy.take_counts();
        let started = Instant::now();
        (0..100).for_each(|_| pair());
        let counts = proxy.take_counts();
        let hundred = Count { messages: 100, round_trips: 100 };
        assert_eq!((counts["acquire"], counts["release"]), (hundred, hundred));
        // Probes, and the look at the replicas, run by the clock beside the calls.
        let others = counts.values().map(|count| count.round_trips).sum::<usize>() - 200;
        assert!(others as u128 <= 4 + started.elapsed().as_millis() / 100, "{counts:?}");
    }
}

fn silent_when_idle(server: Server) {
    let proxy = Proxy::start(server.port());
    let client = Client::new(&proxy.url()).unwrap();
    let lease = client.acquire("a", &LockOptions::new()).unwrap();
    proxy.take_counts();
    wait_for("a probe", || (proxy.count("GET") + proxy.count("ZSCORE") > 0).then_some(()));
    lease.release().unwrap();
    // A probe may be under way.
    thread::sleep(Duration::from_secs(1));
    proxy.take_counts();
    thread::sleep(Duration::from_secs(3));
    assert_eq!(proxy.take_counts(), [].into());
}

with_and_without_a_ledger! {
    an_uncontended_acquire_and_release_are_one_round_trip_each: one_round_trip;
    an_idle_client_sends_nothing: silent_when_idle;
}

#[test]
#[ignore = "a measurement, for an optimised build on a quiet machine"]
fn each_of_a_hundred_thousand_leases_is_put_back_or_reported_lost() {
    const LEASES: usize = 100_000;
    const CALLERS: usize = 50;
    let restart: fn(&Server) = Server::restart;
    let faults = [("a restart", restart), ("FLUSHALL", |server| server.run(&["FLUSHALL"]))];
    let servers = [("no ledger", Server::start as fn() -> Server), ("a ledger", server_with_a_ledger)];
    for ((fault, strike), (kind, start)) in faults.into_iter().flat_map(|fault| servers.map(|server| (fault, server))) {
        let server = start();
        use_from_elsewhere(&server.url());
        let (client, options) = (Client::new(&server.url()).unwrap(), LockOptions::new().ttl(Duration::from_secs(600)));
        let take = |number| client.acquire(&format!("lock:{number}"), &options).unwrap().detach();
        let leases: Vec<_> = thread::scope(|scope| {
            let caller = |first| scope.spawn(move || (first..LEASES).step_by(CALLERS).map(take).collect::<Vec<_>>());
            (0..CALLERS).map(caller).collect::<Vec<_>>().into_iter().flat_map(|call| call.join().unwrap()).collect()
        });
        let events = client.events(EventFilter::Warnings);
        strike(&server);
        let struck = Instant::now();
        wait_for("the event", || {
            std::iter::from_fn(|| events.try_next()).find(|event| event.kind == EventKind::Forgot)
        });
        let (took, held) = (struck.elapsed(), leases.iter().filter(|lease| lease.held()).count());
        println!(
            "measured: after {fault} with {kind}, {held} of {LEASES} leases were put back; it was over in {took:?}"
        );
        assert_eq!(held, server.keys().iter().filter(|key| key.starts_with("lock:")).count());
        assert_eq!((client.stats().put_back, client.stats().lost), (held as u64, (LEASES - held) as u64));
    }
}
