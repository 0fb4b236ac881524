//! Redis turns new connections away, and the client's open one still works. So must its background work.

use onelock::blocking::Client;
use onelock::{ClientOptions, FOREVER};
use onelock_testbed::{Config, Deployment, Kind, PATIENCE};
use onelock_tests::brief::{defaults, ms, side_by_side, throughout, ttl, wait_renewed};
use onelock_tests::event_loop::{EventLoop, Runner};
use onelock_tests::eventually;

use crate::support::{connect, steady};

#[derive(Clone, Copy, Debug)]
enum Refusal {
    MaxClients,
    ExpiredPassword,
}

/// A client that has made one call from its loop.
struct Scene {
    deployment: Deployment,
    client: Client,
    event_loop: EventLoop,
    refusal: Refusal,
}

impl Scene {
    fn start(kind: Kind, runner: Runner, refusal: Refusal) -> Self {
        let deployment = steady(kind, &Config::default());
        deployment.run_everywhere(&["ACL", "SETUSER", "app", "on", ">short-lived", "~*", "&*", "+@all"]);
        let login = ClientOptions::new().username("app").password("short-lived");
        let client = Client::with_options(&deployment.url(), login).unwrap();
        let scene = Self { deployment, client, event_loop: EventLoop::start(runner), refusal };
        scene.event_loop.run(scene.acquire(30_000).release()).unwrap();
        scene
    }

    fn acquire(&self, ttl_ms: u64) -> onelock::Lease {
        let client = self.client.as_async().clone();
        self.event_loop.run(async move { client.acquire("a", &ttl(ttl_ms)).await.unwrap() })
    }

    fn refuse(&self) {
        self.deployment.run_everywhere(match self.refusal {
            Refusal::MaxClients => &["CONFIG", "SET", "maxclients", "1"],
            Refusal::ExpiredPassword => &["ACL", "SETUSER", "app", "resetpass", ">another"],
        });
    }

    fn is_taken(&self) -> bool {
        self.deployment.query(&["EXISTS", "a"])
    }
}

fn each_scene(kinds: &[Kind], runners: &[Runner], test: impl Fn(&Scene) + Sync) {
    let places = kinds.iter().flat_map(|&kind| runners.iter().map(move |&runner| (kind, runner)));
    let cases = places.flat_map(|place| [(place, Refusal::MaxClients), (place, Refusal::ExpiredPassword)]);
    side_by_side(cases, |((kind, runner), refusal)| test(&Scene::start(kind, runner, refusal)));
}

fn assert_renewed(scene: &Scene) {
    let lease = scene.acquire(4500);
    scene.refuse();
    (0..4).for_each(|_| wait_renewed(&lease));
    scene.event_loop.run(lease.release()).unwrap();
    assert!(!scene.is_taken());
}

#[test]
fn a_lease_is_renewed_when_redis_takes_no_new_connections() {
    each_scene(&[Kind::Single], &Runner::ALL, assert_renewed);
}

#[test]
fn a_lease_is_renewed_when_sentinels_primary_or_a_cluster_takes_no_new_connections() {
    each_scene(&[Kind::Sentinel, Kind::Cluster], &[Runner::Threads], assert_renewed);
}

#[test]
fn a_dropped_lease_is_released_when_redis_takes_no_new_connections() {
    each_scene(&[Kind::Single], &Runner::ALL, |scene| {
        let lease = scene.acquire(120_000);
        scene.refuse();
        drop(lease);
        eventually("the lock is free", || !scene.is_taken());
    });
}

#[test]
fn a_waiter_keeps_its_place_and_is_served_when_redis_takes_no_new_connections() {
    each_scene(&[Kind::Single], &Runner::ALL, |scene| {
        let (rival, client) = (connect(&scene.deployment), scene.client.as_async().clone());
        let holder = rival.acquire("a", &ttl(120_000)).unwrap();
        scene.refuse();
        let waiter = scene.event_loop.spawn(async move { client.acquire("a", &defaults().wait(FOREVER)).await });
        eventually("it is queued", || rival.inspect("a").unwrap().waiters == 1);
        // Longer than an entry lives without a heartbeat.
        throughout(ms(4500), "it waits", || waiter.try_recv().is_err());
        holder.release().unwrap();
        assert!(scene.is_taken(), "the waiter was passed over");
        assert!(waiter.recv_timeout(PATIENCE).unwrap().unwrap().fence() > holder.fence());
    });
}
