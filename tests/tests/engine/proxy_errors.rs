//! A proxy that gives up on Redis answers with an error of its own, and the request may be applied all the same.

use std::sync::mpsc;

use onelock::ErrorKind::{Rejected, Unavailable};
use onelock::Schedule;
use onelock_tests::Site;
use onelock_tests::brief::*;
use onelock_tests::proxy::Fault;

use crate::TIMEOUT;
use crate::ticks::{due_now, runs};

/// Envoy's and twemproxy's.
const ERRORS: [&str; 4] =
    ["upstream failure", "no upstream host", "ERR Connection timed out", "ERR Connection refused"];

fn applied_or_not() -> impl Iterator<Item = Fault> {
    ERRORS.into_iter().flat_map(|text| [Fault::ErrorReply(text.into()), Fault::Error(text.into())])
}

#[test]
fn a_proxys_error_in_place_of_a_grant_is_retried() {
    let site = Site::start();
    let (proxy, locks) = site.proxied(TIMEOUT);
    for fault in applied_or_not() {
        proxy.next("acquire", fault.clone());
        let lease = locks.try_acquire("job", &defaults()).unwrap().expect("it must not wait on its own key");
        assert!(proxy.sprung());
        lease.release().unwrap();
        assert_eq!(site.leftovers(), [""; 0], "{fault:?}");
    }
}

#[test]
fn a_proxys_error_in_place_of_a_claim_does_not_lose_the_tick() {
    let site = Site::start();
    let (proxy, locks) = site.proxied(TIMEOUT);
    for schedule in due_now() {
        for fault in applied_or_not() {
            site.server().run(&["FLUSHALL"]);
            proxy.next("claim", fault);
            assert!(runs(&locks, &schedule) && proxy.sprung());
            assert!(!runs(&locks, &schedule));
        }
    }
}

#[test]
fn a_proxys_error_in_place_of_an_extension_or_a_release_is_no_loss() {
    let site = Site::start();
    let (proxy, locks) = site.proxied(TIMEOUT);
    for fault in applied_or_not() {
        let lease = locks.acquire("job", &defaults()).unwrap();
        proxy.next("renew", fault.clone());
        lease.extend(ms(60_000)).unwrap();
        proxy.next("release", fault);
        lease.release().unwrap();
        assert!(proxy.sprung() && site.value("job").is_none());
    }
    assert_eq!(locks.stats().lost, 0);
}

#[test]
fn a_call_that_gets_only_a_proxys_errors_is_unavailable_and_undone() {
    let site = Site::start();
    let ((proxy, locks), schedule) = (site.proxied(ms(2000)), Schedule::every(ms(3_600_000)).unwrap());
    proxy.always("acquire", Fault::ErrorReply("upstream failure".into()));
    let error = fails(Unavailable, locks.acquire("job", &ttl(120_000)));
    assert!(error.to_string().contains("upstream failure"), "{error}");
    site.wait_clean();

    proxy.always("claim", Fault::ErrorReply("upstream failure".into()));
    fails(Unavailable, locks.claim_tick("job", &schedule, &ttl(120_000)));
    site.wait_clean();
    assert!(runs(&site.client(), &schedule));
}

#[test]
fn a_request_that_redis_gets_long_after_the_proxys_error_takes_no_lock() {
    let site = Site::start();
    let (proxy, locks) = site.proxied(TIMEOUT);
    let (keep, kept) = mpsc::channel();
    let mut keep = Some(keep);
    proxy.set_rule(move |message| match keep.take_if(|_| message.what == "acquire") {
        Some(keep) => keep.send(message.args.clone()).map(|()| Fault::Error("upstream failure".into())).unwrap(),
        None => Fault::Pass,
    });
    locks.acquire("job", &defaults()).unwrap().release().unwrap();
    redis::Cmd::new().arg(kept.recv().unwrap()).exec(&mut site.server().connect()).unwrap();
    assert_eq!(site.value("job"), None);
}

#[test]
fn a_refusal_by_redis_itself_is_not_retried() {
    let site = Site::start();
    let (proxy, locks) = site.proxied(TIMEOUT);
    locks.acquire("job", &defaults()).unwrap().release().unwrap();
    proxy.take_counts();
    site.server().run(&["ACL", "SETUSER", "default", "-eval", "-evalsha"]);
    fails(Rejected, locks.acquire("job", &defaults()));
    assert_eq!(proxy.count("acquire"), 1);
}
