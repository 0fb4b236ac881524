//! An operator takes a lock away.

use onelock::ErrorKind::Lost;
use onelock::LossReason;
use onelock::blocking::Client;
use onelock_tests::Site;
use onelock_tests::brief::*;

use crate::TIMEOUT;
use crate::rules::hold;

#[test]
fn a_revoked_holder_that_hears_nothing_is_lost_before_the_next_grant() {
    for options in [ttl(1500), ttl(1500).token("constant"), unrenewed(1500)] {
        let site = Site::start();
        let (proxy, locks) = site.proxied(TIMEOUT);
        let lease = locks.acquire("job", &options).unwrap();
        let waiter = ask(&site.client(), "job", options);
        site.wait_queued("job", 1);
        proxy.silence(true);
        assert!(site.client().revoke("job").unwrap());
        let _next = granted(waiter);
        assert!(!lease.held());
    }
}

#[test]
fn a_revoked_lock_keeps_its_expiry_whatever_is_done_with_the_old_token() {
    let site = Site::start();
    let (locks, operator) = (site.client(), site.client());
    let lease = locks.acquire("job", &unrenewed(30_000).token("request-7")).unwrap();
    assert!(operator.revoke("job").unwrap());
    assert!(!operator.is_held("job", "request-7").unwrap());
    assert!(!operator.release("job", "request-7").unwrap());
    assert!(!operator.extend("job", "request-7", ms(90_000)).unwrap());
    assert!(operator.try_acquire("job", &defaults()).unwrap().is_none());
    assert!((15_000..=30_000).contains(&site.pttl("job")));
    assert_eq!(fails(Lost, lease.extend(ms(90_000))).reason(), Some(LossReason::Revoked));
    assert!(site.pttl("job") <= 30_000);
}

#[test]
fn revoke_now_serves_the_queue_at_once() {
    let site = Site::start();
    let lease = site.client().acquire("job", &ttl(120_000).token("request-7")).unwrap();
    let waiter = ask(&site.client(), "job", defaults());
    site.wait_queued("job", 1);
    assert!(site.client().revoke_now("job").unwrap());
    let next = granted(waiter);
    fails(Lost, lease.release());
    next.release().unwrap();
    assert_eq!(site.leftovers(), [""; 0]);
}

/// A call that takes a lock from whoever holds it, or holds it with the token "request-7".
#[derive(Clone, Copy, Debug)]
enum Removal {
    Revoke,
    RevokeNow,
    ReleaseByToken,
}

impl Removal {
    const ALL: [Self; 3] = [Self::Revoke, Self::RevokeNow, Self::ReleaseByToken];

    fn script(self) -> &'static str {
        if matches!(self, Self::ReleaseByToken) { "release" } else { "revoke" }
    }

    fn call(self, locks: &Client) -> bool {
        match self {
            Self::Revoke => locks.revoke("job"),
            Self::RevokeNow => locks.revoke_now("job"),
            Self::ReleaseByToken => locks.release("job", "request-7"),
        }
        .unwrap()
    }
}

#[test]
fn a_delayed_removal_whose_retry_found_the_lock_free_spares_the_next_holder() {
    side_by_side(Removal::ALL, |removal| {
        let site = Site::start();
        let (proxy, operator) = site.proxied(TIMEOUT);
        let late = hold(&proxy, removal.script());
        assert!(!removal.call(&operator));
        let next = site.client().acquire("job", &defaults().token("request-7")).unwrap();
        late.deliver();
        assert_eq!(site.value("job").as_deref(), Some("request-7"));
        next.release().unwrap();
    });
}

#[test]
fn a_removal_that_is_delayed_for_several_timeouts_spares_the_next_holder() {
    side_by_side(Removal::ALL, |removal| {
        let site = Site::start();
        let (proxy, operator) = site.proxied(ms(2000));
        let _first = site.client().acquire("job", &ttl(3000).token("request-7")).unwrap();
        let late = hold(&proxy, removal.script());
        assert!(removal.call(&operator));
        let next = site.client().acquire("job", &defaults().token("request-7")).unwrap();
        throughout(ms(5000), "the next holder has it", || next.held());
        late.deliver();
        assert_eq!(site.value("job").as_deref(), Some("request-7"));
        next.release().unwrap();
    });
}
