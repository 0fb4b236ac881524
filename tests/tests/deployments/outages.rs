//! Each state in which a server is there but cannot serve. The servers are really in that state.

use std::thread;
use std::time::Instant;

use onelock::blocking::Client;
use onelock::{ClientOptions, ErrorKind, LockOptions};
use onelock_testbed::{Config, Deployment, Kind, Port, Server, wait_until};
use onelock_tests::proxy::Proxy;

use crate::support::{connect, hand_over, queue, seconds, ttl};
use crate::{assert_error, refusal};

/// Checks that a lease and a waiter outlast the time from `begin` to `end`, in which a renewal falls due.
fn assert_outlasted(url: &str, begin: impl FnOnce(), end: impl FnOnce()) {
    let client = || Client::with_options(url, ClientOptions::new().timeout(seconds(3))).unwrap();
    let lease = client().acquire("a", &ttl(15)).unwrap();
    let waiter = queue(&client(), "a");
    begin();
    wait_until("a renewal to be overdue", || lease.remaining() < seconds(9));
    end();
    wait_until("a renewal", || lease.check().map(|()| lease.remaining() > seconds(10)).unwrap());
    hand_over(lease, waiter);
}

#[track_caller]
fn assert_replied(server: &Server, code: &str) {
    assert!(server.info(&format!("errorstat_{code}")).is_some(), "the server never said {code}");
}

fn follow(server: &Server, nobody: &Port) {
    server.run(&["REPLICAOF", "127.0.0.1", &nobody.number().to_string()]);
}

#[test]
fn loading_is_outlasted() {
    let slow = ["--key-load-delay", "2000", "--loading-process-events-interval-bytes", "1024"];
    let server = Server::start_with(&Config::with_args(&slow));
    server.run(&["DEBUG", "POPULATE", "30000"]);
    let begin = || {
        server.restart_with_data();
        assert_error(&refusal(&server.url(), ClientOptions::new()), ErrorKind::Unavailable, "LOADING");
    };
    assert_outlasted(&server.url(), begin, || server.run(&["CONFIG", "SET", "key-load-delay", "0"]));
    assert_replied(&server, "LOADING");
}

#[test]
fn busy_is_outlasted() {
    let server = Server::start_with(&Config::with_args(&["--lua-time-limit", "50"]));
    let mut spinner = server.connect();
    let spin = redis::cmd("EVAL").arg("while true do end").arg(0).get_packed_command();
    let begin = || {
        spinner.send_packed_command(&spin).unwrap();
        assert_error(&refusal(&server.url(), ClientOptions::new()), ErrorKind::Unavailable, "BUSY");
    };
    assert_outlasted(&server.url(), begin, || server.run(&["SCRIPT", "KILL"]));
    assert_replied(&server, "BUSY");
}

#[test]
fn readonly_is_outlasted() {
    let (server, nobody) = (Server::start(), Port::reserve());
    let begin = || {
        follow(&server, &nobody);
        assert_error(&refusal(&server.url(), ClientOptions::new()), ErrorKind::Rejected, "replica");
    };
    assert_outlasted(&server.url(), begin, || server.run(&["REPLICAOF", "NO", "ONE"]));
}

#[test]
fn masterdown_is_outlasted() {
    let server = Server::start_with(&Config::with_args(&["--replica-serve-stale-data", "no"]));
    let nobody = Port::reserve();
    assert_outlasted(&server.url(), || follow(&server, &nobody), || server.run(&["REPLICAOF", "NO", "ONE"]));
    assert_replied(&server, "MASTERDOWN");
}

#[test]
fn clusterdown_is_outlasted() {
    let cluster =
        Deployment::start_with(Kind::Cluster, &Config::with_args(&["--cluster-require-full-coverage", "yes"]));
    let owner = cluster.primary_for("a");
    let begin = || owner.run(&["CLUSTER", "DELSLOTS", "16383"]);
    assert_outlasted(&cluster.url(), begin, || owner.run(&["CLUSTER", "ADDSLOTS", "16383"]));
    assert_replied(owner, "CLUSTERDOWN");
}

#[test]
fn a_server_that_is_down_and_keeps_its_data_is_outlasted() {
    let server = Server::start();
    let begin = || {
        server.run(&["SAVE"]);
        server.kill();
    };
    assert_outlasted(&server.url(), begin, || server.revive());
}

#[test]
fn half_open_connections_are_replaced() {
    let server = Server::start();
    let proxy = Proxy::start(server.port());
    let client = Client::new(&proxy.url()).unwrap();
    let lease = client.acquire("a", &ttl(15)).unwrap();
    let waiter = queue(&client, "a");
    wait_until("the subscription", || proxy.count("SUBSCRIBE") > 0);

    proxy.stall();
    client.acquire("b", &ttl(15)).unwrap().release().unwrap();
    wait_until("the lease to age", || lease.remaining() < seconds(12));
    wait_until("a renewal", || lease.check().map(|()| lease.remaining() > seconds(12)).unwrap());
    hand_over(lease, waiter);

    // A subscription is silent by nature, so only notices that fail to come can show that it is dead.
    wait_until("a new subscription", || {
        hand_over(client.acquire("a", &ttl(15)).unwrap(), queue(&client, "a"));
        proxy.count("SUBSCRIBE") > 1
    });
}

#[test]
fn reconnection_backs_off() {
    let server = Server::start();
    let client = Client::with_options(&server.url(), ClientOptions::new().timeout(seconds(2))).unwrap();
    client.acquire("a", &ttl(30)).unwrap().release().unwrap();
    // The testbed's own connection fills the server, which then hangs up on every other.
    server.run(&["CONFIG", "SET", "maxclients", "1"]);
    server.run(&["CLIENT", "KILL", "USER", "default"]);

    let started = Instant::now();
    thread::scope(|scope| {
        for _ in 0..20 {
            scope.spawn(|| assert_eq!(client.acquire("a", &ttl(30)).unwrap_err().kind(), ErrorKind::Unavailable));
        }
    });
    let attempts: f64 = server.info("rejected_connections").unwrap().parse().unwrap();
    let rate = attempts / started.elapsed().as_secs_f64();
    assert!(attempts > 1.0 && rate < 50.0, "{attempts} attempts, {rate:.0} a second");

    server.run(&["CONFIG", "SET", "maxclients", "100"]);
    client.acquire("a", &ttl(30)).unwrap().release().unwrap();
}

#[test]
fn after_an_empty_restart_the_holder_carries_on_and_fences_still_grow() {
    for kind in [Kind::Single, Kind::Sentinel, Kind::Cluster] {
        let deployment = Deployment::start_with(kind, &Config { replicas: 0, ..Config::default() });
        let client = connect(&deployment);
        // Its first renewal is later than the testbed's patience, so that cannot be what finds the loss.
        let lease = client.acquire("a", &ttl(600)).unwrap();
        deployment.primary_for("a").restart();

        wait_until("the lock to be put back", || lease.check().map(|()| client.stats().put_back == 1).unwrap());
        lease.release().unwrap();
        deployment.settle();
        assert!(client.acquire("a", &LockOptions::new()).unwrap().fence() > lease.fence());
    }
}
