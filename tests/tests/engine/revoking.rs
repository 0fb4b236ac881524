//! An operator takes a lock away.

use onelock::ErrorKind::Lost;
use onelock::LossReason;
use onelock_tests::Site;
use onelock_tests::brief::*;

use crate::TIMEOUT;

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
