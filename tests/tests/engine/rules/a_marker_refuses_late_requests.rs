//! However an acquire ends, a request of its own that arrives afterwards changes nothing.

use super::*;

#[test]
fn after_a_cancellation() {
    let site = Site::start();
    let (proxy, locks) = site.proxied(TIMEOUT);
    cancel_in_flight(&site, &proxy, &locks, &defaults()).deliver();
    assert_eq!(site.leftovers(), [""; 0]);
}

#[test]
fn that_would_join_the_queue() {
    let site = Site::start();
    let (proxy, locks) = site.proxied(TIMEOUT);
    let held = site.client().acquire("job", &defaults()).unwrap();
    cancel_in_flight(&site, &proxy, &locks, &defaults()).deliver();
    assert_eq!(site.client().inspect("job").unwrap().waiters, 0);
    held.release().unwrap();
    assert_eq!(site.leftovers(), [""; 0]);
}

#[test]
fn after_a_timeout() {
    let site = Site::start();
    let (proxy, locks) = site.proxied(ms(1000));
    let late = hold(&proxy, "acquire");
    proxy.always("acquire", Fault::Stall);
    fails(Unavailable, locks.try_acquire("job", &defaults()));
    wait_for_marker(&site);
    late.deliver();
    assert_eq!(site.leftovers(), [""; 0]);
}

#[test]
fn after_the_retry_was_granted_and_released() {
    let site = Site::start();
    let (proxy, locks) = site.proxied(TIMEOUT);
    let late = hold(&proxy, "acquire");
    keep_back_the_first_marker(&proxy);
    locks.acquire("job", &defaults()).unwrap().release().unwrap();
    late.deliver();
    assert_eq!(site.leftovers(), [""; 0]);
}

#[test]
fn after_a_release_that_an_outage_kept_back_past_the_expiry() {
    let site = Site::start();
    let (proxy, locks) = site.proxied(ms(500));
    let late = hold(&proxy, "acquire");
    proxy.set_rule(|message| if ["release", "SET"].contains(&&*message.what) { Fault::Drop } else { Fault::Pass });
    let _ = locks.acquire("job", &ttl(700)).unwrap().release();
    throughout(ms(1500), "the release is kept back", || !site.keys().iter().any(|key| key.contains(":gone:")));
    proxy.heal();
    wait_for_marker(&site);
    late.deliver();
    assert_eq!(site.leftovers(), [""; 0]);
}

#[test]
fn after_the_lock_was_passed_on_and_released_by_token() {
    let site = Site::start();
    let (proxy, locks) = site.proxied(TIMEOUT);
    let late = hold(&proxy, "acquire");
    let lease = locks.acquire("job", &unrenewed(60_000)).unwrap().detach();
    wait_for_marker(&site);
    assert!(site.client().release("job", lease.token()).unwrap());
    late.deliver();
    assert_eq!(site.leftovers(), [""; 0]);
}

#[test]
fn after_the_retry_was_busy() {
    let site = Site::start();
    let (proxy, locks) = site.proxied(TIMEOUT);
    let late = hold(&proxy, "acquire");
    site.set_nx("job", 60_000);
    assert!(locks.try_acquire("job", &defaults()).unwrap().is_none());
    wait_for_marker(&site);
    site.delete("job");
    late.deliver();
    assert_eq!(site.leftovers(), [""; 0]);
}
