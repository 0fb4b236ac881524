//! What is stored in Redis, and what we do about what others store there.

use onelock::ErrorKind::{Busy, InvalidArgument, Rejected};
use onelock::blocking::Client;
use onelock::{ClientOptions, HolderState, Schedule, host};
use onelock_testbed::{Config, Kind};
use onelock_tests::Site;
use onelock_tests::brief::*;

use crate::TIMEOUT;

#[test]
fn a_ttl_out_of_range_is_invalid_and_half_a_second_is_500_ms() {
    let site = Site::start();
    let locks = site.client();
    let acquire = |seconds| locks.acquire("job", &defaults().ttl(host::seconds("ttl", seconds)?).renew(false));
    for seconds in [0.0, -1.0, f64::NAN, 0.0009, 1e12, 1e300, f64::INFINITY] {
        assert!(fails(InvalidArgument, acquire(seconds)).to_string().contains("ttl"), "{seconds}");
    }
    assert_eq!(site.keys(), [""; 0]);
    let (pttl, took) = timed(|| acquire(0.5).map(|_lease| site.pttl("job")).unwrap());
    assert!((499 - took.as_millis() as i64..=500).contains(&pttl), "{pttl}");
}

#[test]
fn a_hash_is_never_changed_or_deleted() {
    let site = Site::start();
    let locks = site.client();
    site.query::<u8>("HSET", "job", &["field", "data"]);
    fails(Rejected, locks.acquire("job", &defaults().token("data")));
    fails(Rejected, locks.claim_tick("job", &Schedule::every(ms(1000)).unwrap(), &defaults()));
    let by_token = [locks.is_held("job", "data"), locks.extend("job", "data", ms(1000)), locks.release("job", "data")];
    for answer in by_token.into_iter().chain([locks.revoke("job"), locks.revoke_now("job")]) {
        assert!(answer.as_ref().map_or_else(|error| error.kind() == Rejected, |done| !done), "{answer:?}");
    }
    assert_eq!(site.query::<Vec<String>>("HGETALL", "job", &[]), ["field", "data"]);
    assert_eq!(site.leftovers(), ["\"job\" has no expiry"]);
}

#[test]
fn a_foreign_holder_may_store_bytes_and_no_expiry() {
    let site = Site::start();
    let locks = site.client();
    redis::cmd("SET").arg(site.key("job")).arg(b"\xff\x00\x1b[2J").exec(&mut site.server().connect()).unwrap();
    let busy = fails(Busy, locks.acquire("job", &defaults().wait(ms(200))));
    assert!(!busy.to_string().contains('\x1b'), "{busy:?}");
    let info = locks.inspect("job").unwrap();
    assert_eq!((info.holder.unwrap().state, info.remaining), (HolderState::Foreign, None));
    assert_eq!(site.pttl("job"), -1);
}

#[test]
fn a_foreign_holder_may_store_words_for_millennia() {
    let site = Site::start();
    site.query::<()>("SET", "job", &["1 2 3", "PX", "1000000000000000000"]);
    fails(Busy, site.client().acquire("job", &defaults().wait(ms(200))));
}

#[test]
fn helper_keys_expire_stay_under_the_prefix_and_share_the_slot() {
    let site = Site::start();
    let (proxy, locks) = site.proxied(TIMEOUT);
    proxy.refuse_cross_slot();
    let names = ["a", "a{}b", "a}b", "{a}", "{a}b", "{", "queue:a", "a\n\0é*"];
    let (options, hourly) = (defaults().token("constant").min_hold(ms(1)), Schedule::every(ms(3_600_000)).unwrap());
    let leases = names.map(|name| locks.claim_tick(name, &hourly, &options).unwrap().expect("names do not collide"));
    let waiters = names.map(|name| ask(&locks, name, options.clone()));
    names.iter().for_each(|name| site.wait_queued(name, 1));

    for key in site.deployment.keys() {
        assert!(key.starts_with(&site.prefix), "{key}");
        assert!(site.deployment.query::<i64>(&["PTTL", &key]) != -1, "{key} has no expiry");
        if !names.contains(&&key[site.prefix.len()..]) {
            fails(InvalidArgument, locks.try_acquire(&key[site.prefix.len()..], &defaults()));
        }
    }
    drop(leases);
    drop(waiters.map(granted));
    site.wait_clean();
}

#[test]
fn a_fence_follows_the_clock_and_grows_even_when_the_clock_is_behind() {
    let site = Site::start();
    let locks = site.client();
    let micros = || site.server().query::<(u64, u64)>(&["TIME"]);
    let fence = || locks.acquire("job", &defaults()).unwrap().fence();
    let (before, first, after) = (micros(), fence(), micros());
    assert!((before.0 * 1_000_000 + before.1..=after.0 * 1_000_000 + after.1).contains(&first));

    let ahead = first + 3_600_000_001;
    let counter = site.keys().into_iter().find(|key| key.ends_with(":fence")).unwrap();
    site.server().run(&["SET", &counter, &ahead.to_string(), "KEEPTTL"]);
    assert_eq!([fence(), fence()], [ahead + 1, ahead + 2]);
}

#[test]
fn an_odd_password_works_encoded_or_as_an_option_and_is_never_printed() {
    const PASSWORD: &str = "s3cret@/#%41";
    let site = Site::start_with(Kind::Single, &Config::with_password(PASSWORD));
    let address = site.deployment.hosts();
    let by_option = Client::with_options(&format!("redis://{address}"), ClientOptions::new().password(PASSWORD));
    for locks in [site.client(), by_option.unwrap()] {
        let lease = locks.acquire("job", &defaults()).unwrap();
        assert!(!format!("{locks:?} {lease:?}").contains("s3cret"));
    }
    // Left unencoded, the password makes a bad address, which is refused before any connection is made.
    let error = fails(InvalidArgument, Client::new(&format!("redis://:s3cret/#%41@{address}")));
    assert!(!format!("{error} {error:?}").contains("s3cret"), "{error}");
}
