//! Of two replicas, one may never be promoted and the other is cut off. Then the primary dies.

use std::thread;

use onelock::blocking::Client;
use onelock_testbed::{Kind, wait_for, wait_until};

use crate::claims::Prize;
use crate::support::{options, seconds};
use crate::{impatient, with_a_barred_replica};

fn nothing_is_granted_twice(kind: Kind, replicas: Option<u32>) {
    let deployment = with_a_barred_replica(kind, seconds(3));
    let primary = deployment.primary_for("a");
    let promotable = deployment.replicas_of(primary)[0];
    let connect = || {
        let options = onelock::ClientOptions { replicas, ..options(&deployment) };
        Client::with_options(&deployment.url(), options.timeout(seconds(2))).unwrap()
    };
    let (warm, cold) = (connect(), connect());
    assert!(wait_for("a first grant", || Prize::Lock.take(&warm, "{a}before").ok()));

    promotable.cut_replication();
    // One client saw both replicas in good health, and the other never did.
    let tries = [Prize::Lock, Prize::Tick].map(|prize| [(prize, "warm", &warm), (prize, "cold", &cold)]);
    let granted: Vec<_> = thread::scope(|scope| {
        let calls = tries.as_flattened().iter().map(|&(prize, label, client)| {
            let name = format!("{{a}}{prize:?}:{label}");
            scope.spawn(move || prize.take_if_available(client, &name).then_some((prize, name)))
        });
        calls.collect::<Vec<_>>().into_iter().filter_map(|call| call.join().unwrap()).collect()
    });

    primary.kill();
    deployment.await_promotion(&[promotable]).mend_replication();
    for (prize, name) in granted.into_iter().chain([(Prize::Lock, "{a}before".into())]) {
        prize.assert_none_is_granted_again(&deployment, &[name]);
    }
}

/// The client counts the replicas while the barred one is behind, and it then catches up in time to acknowledge.
fn a_lagging_one_does_not_stand_in(kind: Kind) {
    let deployment = with_a_barred_replica(kind, seconds(15));
    let primary = deployment.primary_for("a");
    let [promotable, barred] = deployment.replicas_of(primary)[..] else { panic!("two replicas") };
    let client = impatient(&deployment);
    barred.freeze();
    wait_until("the replica to lag", || primary.query::<String>(&["INFO", "replication"]).contains("lag=2"));
    Prize::Lock.take_if_available(&client, "{a}before");

    promotable.cut_replication();
    barred.thaw();
    assert!(!Prize::Lock.take_if_available(&client, "a"), "only the barred replica has the grant");
}

on_each_deployment! {
    a_barred_replicas_acknowledgement_is_not_enough: |kind| nothing_is_granted_twice(kind, None);
    nor_is_it_when_one_acknowledgement_is_asked_for: |kind| nothing_is_granted_twice(kind, Some(1));
    nor_is_it_when_it_had_been_lagging: a_lagging_one_does_not_stand_in;
}
