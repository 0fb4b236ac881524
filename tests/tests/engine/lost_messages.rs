//! Requests and replies that are lost, late or repeated, and what a call costs when none is.

use onelock::ErrorKind::{Lost, Unavailable};
use onelock::{EventFilter, EventKind, LossReason};
use onelock_tests::brief::*;
use onelock_tests::proxy::{Count, Fault};
use onelock_tests::{Site, eventually};

use crate::TIMEOUT;
use crate::rules::hold;

#[test]
fn an_uncontended_acquire_and_release_are_one_round_trip_each() {
    let site = Site::start();
    let (proxy, locks) = site.proxied(TIMEOUT);
    for options in [defaults(), defaults().token("request-7")] {
        let pair = || locks.acquire("job", &options).unwrap().release().unwrap();
        pair();
        proxy.take_counts();
        (0..50).for_each(|_| pair());
        let mut counts = proxy.take_counts();
        // The look at the replicas runs by the clock, beside the calls.
        assert!(counts.remove("INFO").unwrap_or_default().messages < 10);
        // The question about the witness goes behind each acquire, and a probe may come by the clock.
        let witness = counts.remove("GET").unwrap();
        assert!(witness.messages >= 50 && witness.round_trips < 10, "{witness:?}");
        let fifty = Count { messages: 50, round_trips: 50 };
        assert_eq!(counts, [("acquire".into(), fifty), ("release".into(), fifty)].into());
    }
}

#[test]
fn an_acquire_survives_a_lost_message_and_one_release_frees_it() {
    let site = Site::start();
    for fault in [Fault::Drop, Fault::DropReply, Fault::Stall, Fault::StallReply, Fault::Repeat] {
        for options in [defaults(), defaults().token("request-7")] {
            let (proxy, locks) = site.proxied(ms(2000));
            proxy.next("acquire", fault.clone());
            let lease = locks.try_acquire("job", &options).unwrap().expect("it must not wait on its own key");
            assert!(proxy.sprung());
            assert_eq!(site.value("job").as_deref(), Some(lease.token()));
            lease.release().unwrap();
            assert_eq!(site.leftovers(), [""; 0], "{fault:?}");
        }
    }
}

#[test]
fn a_lost_release_reply_is_no_loss_and_renewal_stops() {
    let site = Site::start();
    let (proxy, locks) = site.proxied(ms(2000));
    for fault in [Fault::DropReply, Fault::StallReply] {
        let lease = locks.acquire("job", &ttl(3000)).unwrap();
        let next = ask(&site.client(), "job", defaults());
        site.wait_queued("job", 1);
        proxy.next("release", fault);
        lease.release().unwrap();
        let next = granted(next);
        proxy.take_counts();
        throughout(ms(1200), "nothing is renewed", || proxy.count("renew") == 0);
        assert_eq!(site.value("job").as_deref(), Some(next.token()));
    }
    assert_eq!(locks.stats().lost, 0);
}

#[test]
fn a_by_token_release_whose_reply_is_lost_frees_the_lock() {
    let site = Site::start();
    let (proxy, locks) = site.proxied(TIMEOUT);
    let lease = site.client().acquire("job", &unrenewed(60_000)).unwrap();
    proxy.next("release", Fault::DropReply);
    assert!(locks.release("job", lease.token()).unwrap());
    assert_eq!(site.value("job"), None);
}

#[test]
fn a_release_during_an_outage_succeeds_and_is_finished_later() {
    let site = Site::start();
    let (proxy, locks) = site.proxied(ms(1000));
    let warnings = locks.as_async().events(EventFilter::Warnings);
    let lease = locks.acquire("job", &ttl(60_000)).unwrap();
    proxy.always("release", Fault::Drop);
    lease.release().unwrap();
    assert!(site.value("job").is_some() && !lease.held());
    eventually("it is logged", || warnings.try_next().is_some_and(|event| event.kind == EventKind::ReleaseFailed));
    proxy.heal();
    site.wait_clean();
}

#[test]
fn an_acquire_that_is_given_up_takes_its_lock_back() {
    let site = Site::start();
    let (proxy, locks) = site.proxied(ms(1000));
    proxy.always("acquire", Fault::StallReply);
    fails(Unavailable, locks.acquire("job", &ttl(60_000)));
    assert!(site.keys().iter().any(|key| key.ends_with(":fence")), "the acquire never ran");
    site.wait_clean();
}

#[test]
fn a_late_renewal_never_retakes_a_key() {
    let site = Site::start();
    let (proxy, locks) = site.proxied(TIMEOUT);
    let late = hold(&proxy, "renew");
    proxy.always("renew", Fault::Drop);
    let stale = locks.acquire("job", &ttl(1000)).unwrap();
    site.client().acquire("job", &defaults()).unwrap().release().unwrap();
    assert_eq!(loss_of(&stale), LossReason::Unreachable);
    proxy.heal();
    late.deliver();
    throughout(ms(700), "the key stays gone", || site.value("job").is_none() && !stale.held());
    fails(Lost, stale.extend(ms(60_000)));
}

#[test]
fn a_renewal_that_is_answered_after_the_deadline_revives_nothing() {
    let site = Site::start();
    let (proxy, locks) = site.proxied(TIMEOUT);
    let reply = crate::rules::hold_reply(&proxy, "renew");
    proxy.always("renew", Fault::Drop);
    let lease = locks.acquire("job", &ttl(3000)).unwrap();
    loss_of(&lease);
    proxy.heal();
    reply.deliver();
    throughout(ms(300), "the lease stays lost", || !lease.held());
    site.wait_clean();
}

#[test]
fn a_slow_reply_counts_against_the_lease() {
    let site = Site::start();
    let (proxy, locks) = site.proxied(TIMEOUT);
    proxy.next("acquire", Fault::DelayReply(ms(800)));
    let lease = locks.acquire("job", &unrenewed(5000)).unwrap();
    assert!(ms(site.pttl("job") as u64) >= lease.remaining());
    proxy.next("renew", Fault::DelayReply(ms(800)));
    lease.extend(ms(8000)).unwrap();
    assert!(ms(site.pttl("job") as u64) >= lease.remaining());
}

#[test]
fn a_release_that_is_not_awaited_comes_before_the_next_acquire() {
    let site = Site::start();
    let (proxy, locks) = site.proxied(TIMEOUT);
    proxy.always("release", Fault::Delay(ms(5)));
    for _ in 0..50 {
        let lease = locks.try_acquire("job", &defaults().await_release(false)).unwrap().expect("the lock is free");
        lease.release().unwrap();
        assert!(!lease.held());
    }
    site.wait_clean();

    proxy.next("release", Fault::Drop);
    locks.acquire("job", &defaults().await_release(false)).unwrap().release().unwrap();
    site.wait_clean();
}
