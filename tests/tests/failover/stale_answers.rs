//! What a replaced primary has said, or would still say, is not believed.

use std::pin::pin;

use futures_lite::future::{block_on, poll_once};
use onelock::blocking::Client;
use onelock_testbed::{Kind, PATIENCE, wait_for, wait_until};

use crate::calm;
use crate::claims::Prize;
use crate::support::{connect, seconds, ttl};

fn a_stalled_waiter_asks_again(kind: Kind) {
    let deployment = calm(kind, 1);
    let old = deployment.primary_for("a");
    let replica = deployment.replicas_of(old)[0];
    let (client, options) = (connect(&deployment), ttl(30).wait(2 * PATIENCE));
    old.run(&["SET", "a", "foreign", "PX", "120000"]);
    // The waiter moves only when this thread polls it, so that it can stall.
    let mut waiter = pin!(client.as_async().acquire("a", &options));
    wait_until("the waiter to queue and subscribe", || {
        assert!(block_on(poll_once(&mut waiter)).is_none());
        !old.query::<Vec<String>>(&["PUBSUB", "CHANNELS", "*onelock*"]).is_empty()
    });
    // This grant is acknowledged, so the replica has the waiter's place too.
    assert!(Prize::Lock.take(&client, "{a}before").unwrap());

    replica.cut_replication();
    old.run(&["DEL", "a"]);
    wait_until("the hand-over", || old.query::<bool>(&["EXISTS", "a"]));
    // A round trip lets the notice arrive.
    client.inspect("a").unwrap();
    if kind == Kind::Sentinel {
        deployment.await_named(deployment.fail_over(old));
        old.kill();
    } else {
        old.kill();
        replica.force_failover("FORCE");
    }
    // The client learns that the new primary has no replica, and asks it about the waiter's place.
    wait_for("a grant on the new primary", || Prize::Lock.take(&client, "{a}after").ok());
    let scripts = || replica.info("cmdstat_evalsha");
    for _ in 0..2 {
        let before = scripts();
        wait_until("the client to ask about its waiter", || scripts() != before);
    }

    assert!(block_on(poll_once(&mut waiter)).is_none(), "the waiter took a lock that the new primary has as taken");
    replica.run(&["DEL", "a"]);
    let lease = block_on(waiter).unwrap();
    assert_eq!(replica.query::<String>(&["GET", "a"]), lease.token());
}

on_each_deployment! {
    a_waiter_that_stalled_after_its_notice_asks_the_new_primary: a_stalled_waiter_asks_again;
}

/// The lock changes hands on the new primary. Then `check` gets a client that last spoke to the old one, and both tokens.
fn after_the_lock_changed_hands(check: impl FnOnce(&Client, &str, &str)) {
    let sentinel = calm(Kind::Sentinel, 2);
    let (holder, asker) = (connect(&sentinel), connect(&sentinel));
    let first = holder.acquire("a", &ttl(120).renew(false)).unwrap().detach();
    assert!(asker.is_held("a", first.token()).unwrap());

    sentinel.await_named(sentinel.fail_over(sentinel.primary()));
    let successor = connect(&sentinel);
    assert!(successor.release("a", first.token()).unwrap());
    let second = wait_for("a grant", || successor.try_acquire("a", &ttl(120)).ok()).unwrap();
    check(&asker, first.token(), second.token());
}

#[test]
fn is_held_denies_a_token_that_only_the_old_primary_has() {
    after_the_lock_changed_hands(|client, first, _| assert!(!client.is_held("a", first).unwrap()));
}

#[test]
fn is_held_confirms_a_token_that_only_the_new_primary_has() {
    after_the_lock_changed_hands(|client, _, second| assert!(client.is_held("a", second).unwrap()));
}

#[test]
fn extend_finds_a_token_that_only_the_new_primary_has() {
    after_the_lock_changed_hands(|client, _, second| assert!(client.extend("a", second, seconds(200)).unwrap()));
}

#[test]
fn release_finds_a_token_that_only_the_new_primary_has() {
    after_the_lock_changed_hands(|client, _, second| assert!(client.release("a", second).unwrap()));
}

#[test]
fn inspect_shows_the_holder_on_the_new_primary() {
    after_the_lock_changed_hands(|client, _, second| {
        assert_eq!(client.inspect("a").unwrap().holder.unwrap().token, second);
    });
}
