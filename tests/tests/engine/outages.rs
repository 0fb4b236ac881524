//! A server that freezes, restarts or fills up, and a holder that dies.

use std::sync::mpsc;
use std::time::Instant;

use onelock::ErrorKind::{Lost, Rejected, Unavailable};
use onelock::LossReason;
use onelock_tests::brief::*;
use onelock_tests::proxy::Fault;
use onelock_tests::{PATIENCE, Site, Worker, eventually};

use crate::{TIMEOUT, WORKER};

#[test]
fn with_redis_frozen_the_holder_is_told_by_its_deadline() {
    let site = Site::start();
    let locks = site.client();
    let lateness = median_of_five(|| {
        let lease = locks.acquire("job", &ttl(1000)).unwrap();
        let (tell, told) = mpsc::channel();
        lease.on_lost(move |error| tell.send((Instant::now(), error)).unwrap());
        site.server().freeze();
        let expiry = Instant::now() + ms(1000);
        let (when, error) = told.recv_timeout(PATIENCE).unwrap();
        assert!(!lease.held());
        assert_eq!(error.reason(), Some(LossReason::Unreachable));
        site.server().thaw();
        when.saturating_duration_since(expiry)
    });
    assert!(lateness < ms(50), "{lateness:?}");
}

#[test]
fn with_redis_frozen_a_call_is_unavailable_within_its_timeout() {
    let site = Site::start();
    let locks = site.client_with(site.options().timeout(ms(500)));
    site.server().freeze();
    let waited = median_of_five(|| timed(|| fails(Unavailable, locks.acquire("job", &defaults()))).1);
    assert!((ms(450)..ms(700)).contains(&waited), "{waited:?}");
    site.server().thaw();
    site.wait_clean();
}

#[test]
fn a_lease_survives_a_short_outage_and_later_leases_renew_too() {
    let site = Site::start();
    let (proxy, locks) = site.proxied(ms(1000));
    let lease = locks.acquire("job", &ttl(4500)).unwrap();
    proxy.point_at(None);
    proxy.cut();
    eventually("a renewal fails", || lease.check().map(|()| locks.stats().renewals_failed > 0).unwrap());
    proxy.point_at(Some(site.server().port()));
    let later = locks.acquire("later", &ttl(1500)).unwrap();
    throughout(ms(3500), "both leases are renewed", || lease.held() && later.held());
    assert!(locks.stats().reconnects > 0);
}

#[test]
fn a_short_lease_survives_a_half_open_connection() {
    let site = Site::start();
    let (proxy, locks) = site.proxied(TIMEOUT);
    let lease = locks.acquire("job", &ttl(3000)).unwrap();
    proxy.next("renew", Fault::Stall);
    throughout(ms(4000), "the lease is renewed", || lease.held());
    assert!(proxy.sprung());
}

#[test]
fn one_bad_key_harms_no_other_lease() {
    let site = Site::start();
    let locks = site.client();
    let leases = ["a", "b", "c"].map(|name| locks.acquire(name, &ttl(1500)).unwrap());
    site.delete("b");
    site.query::<u8>("HSET", "b", &["field", "data"]);
    loss_of(&leases[1]);
    throughout(ms(2000), "the others are renewed", || leases[0].held() && leases[2].held());
    drop(leases);
    assert_eq!((site.query::<String>("HGET", "b", &["field"]).as_str(), site.pttl("b")), ("data", -1));
}

#[test]
fn after_kill_9_the_lock_is_free_within_the_ttl() {
    let site = Site::unprefixed();
    let holder = Worker::hold(WORKER, &site.deployment.url(), "job", 1000);
    holder.expect("held");
    throughout(ms(1500), "the worker holds the lock", || site.value("job").is_some());
    drop(holder);
    throughout(ms(200), "it has a second at most", || site.pttl("job") <= 1000 && site.pttl("job") != -1);
    site.client().acquire("job", &defaults().wait(ms(3000))).unwrap();
}

#[test]
fn the_next_call_works_after_script_flush_and_after_a_restart() {
    let site = Site::start();
    let locks = site.client();
    let lease = locks.acquire("job", &ttl(1500)).unwrap();
    throughout(ms(2000), "the lease is renewed", || {
        site.server().try_query::<()>(&["SCRIPT", "FLUSH"]).is_ok() && lease.held()
    });
    lease.release().unwrap();
    site.server().run(&["SCRIPT", "FLUSH"]);
    let before = locks.try_acquire("job", &defaults()).unwrap().unwrap();

    site.server().restart();
    let after = locks.try_acquire("other", &defaults()).unwrap().unwrap();
    assert!(after.fence() > before.fence());
}

#[test]
fn with_no_grace_a_holder_is_told_soon_after_an_empty_restart() {
    let site = Site::start();
    let lease = site.client_with(site.options().grace(ms(0))).acquire("job", &ttl(600_000)).unwrap();
    site.server().restart();
    assert_eq!(loss_of(&lease), LossReason::Gone);
}

#[test]
fn with_no_grace_a_release_straight_after_an_empty_restart_is_lost() {
    let site = Site::start();
    let locks = site.client_with(site.options().grace(ms(0)));
    for _ in 0..5 {
        let lease = locks.acquire("job", &ttl(600_000)).unwrap();
        site.server().kill();
        // By now the lease's own check has failed, and waits before it tries again.
        throughout(ms(400), "nothing is known of a loss", || lease.held());
        site.server().restart();
        fails(Lost, lease.release());
    }
}

#[test]
fn out_of_memory_rejects_acquires_but_renews_and_releases() {
    let site = Site::start();
    let locks = site.client();
    let leases = [
        locks.acquire("plain", &ttl(1500)).unwrap(),
        locks.acquire("token", &ttl(1500).token("request-7")).unwrap(),
        locks.acquire("awaited", &ttl(1500)).unwrap(),
    ];
    let waiter = ask(&site.client(), "awaited", defaults());
    site.wait_queued("awaited", 1);
    site.server().run(&["CONFIG", "SET", "maxmemory", "1"]);
    assert!(fails(Rejected, locks.acquire("another job", &defaults())).to_string().contains("memory"));
    throughout(ms(2000), "the leases are renewed", || leases.iter().all(|lease| lease.held()));
    for lease in &leases {
        lease.release().unwrap();
        assert_ne!(site.value(lease.name()).as_deref(), Some(lease.token()));
    }
    match waiter.join().unwrap() {
        Ok(lease) => assert_eq!(site.value("awaited").as_deref(), Some(lease.token())),
        refused => drop(fails(Rejected, refused)),
    }
}
