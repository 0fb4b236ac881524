use onelock_testbed::Kind;

use crate::peer::{Peer, both_ways, both_ways_on, seen_by_both};

#[test]
fn both_versions_wait_in_one_queue_and_hand_over_in_order() {
    for kind in [Kind::Single, Kind::Replica, Kind::Cluster] {
        both_ways_on(kind, |site, [one, other]| {
            let mut holder = Peer::start(site, one);
            let (mut last_fence, _) = holder.acquire("order", &[]);
            let mut waiters = [other, one, one, other, other, one].map(|version| Peer::start(site, version));
            for (waiter, queued) in waiters.iter_mut().zip(1..) {
                // A waiter with its own token takes up a hand-over in another way.
                waiter.send(&["acquire", "order", if queued % 3 == 0 { "token=mine" } else { "ttl=30000" }]);
                site.wait_queued("order", queued);
            }
            assert!(seen_by_both(&mut holder, &mut Peer::start(site, other), "order").contains("; 6 waiting;"));

            for mut waiter in waiters {
                holder.release();
                // Handed over in the release itself, so there is no moment at which a newcomer could get in.
                assert!(site.value("order").is_some());
                assert_eq!(holder.call(&["try", "order"]), "none");
                let (fence, token) = waiter.granted();
                assert!(fence > last_fence);
                assert_eq!(site.value("order"), Some(token));
                (holder, last_fence) = (waiter, fence);
            }
            holder.release();
            site.wait_clean();
        });
    }
}

#[test]
fn each_version_announces_a_hand_over_in_the_others_inbox() {
    both_ways(|site, versions| {
        let [mut holder, mut waiter] = Peer::pair(site, versions);
        holder.acquire("order", &[]);
        waiter.send(&["acquire", "order"]);
        site.wait_queued("order", 1);
        site.wait_subscribed(1);
        let inbox = site.server().query::<Vec<String>>(&["PUBSUB", "CHANNELS"]).remove(0);
        let mut connection = site.server().connect();
        let mut listener = connection.as_pubsub();
        listener.subscribe(&inbox).unwrap();
        listener.set_read_timeout(Some(onelock_tests::PATIENCE)).unwrap();

        holder.release();
        let notice: String = listener.get_message().unwrap().get_payload().unwrap();
        let (fence, token) = waiter.granted();
        // A waiter that asks again gets a later fence than the notice has.
        let [_entry, offered, id] = notice.split(' ').collect::<Vec<_>>()[..] else { panic!("{notice:?}") };
        assert!(id == token && (1..=fence).contains(&offered.parse().unwrap()), "{notice:?} for {fence} {token}");
    });
}

#[test]
fn each_version_passes_over_the_others_dead_waiter() {
    both_ways(|site, [one, other]| {
        let [mut holder, mut dead, mut alive] = [one, other, other].map(|version| Peer::start(site, version));
        holder.acquire("order", &[]);
        for (waiter, queued) in [(&mut dead, 1), (&mut alive, 2)] {
            waiter.send(&["acquire", "order"]);
            site.wait_queued("order", queued);
        }
        drop(dead);
        holder.release();
        assert_eq!(Some(alive.granted().1), site.value("order"));
    });
}

#[test]
fn each_version_reads_the_others_holder() {
    both_ways(|site, versions| {
        let [mut holder, mut reader] = Peer::pair(site, versions);
        for options in [&[][..], &["token=mine"], &["min_hold=60000"]] {
            let (_, token) = holder.acquire("order", options);
            let seen = seen_by_both(&mut holder, &mut reader, "order");
            assert!(seen.starts_with(&format!("held pid=Some({}) ", holder.pid())), "{seen}");
            assert!(seen.contains(&format!(" token={token};")), "{seen}");
            holder.release();
        }
        assert!(seen_by_both(&mut holder, &mut reader, "order").starts_with("min_hold "));
        assert_eq!(reader.call(&["try", "order"]), "none");
    });
}

#[test]
fn each_version_extends_and_releases_the_others_lock_by_token() {
    both_ways(|site, versions| {
        let [mut holder, mut other] = Peer::pair(site, versions);
        for options in [&[][..], &["token=mine"]] {
            let (_, token) = holder.acquire("order", options);
            assert_eq!(other.call(&["is-held", "order", &token]), "true");
            assert_eq!(other.call(&["extend-token", "order", &token, "600000"]), "true");
            assert!(site.pttl("order") > 500_000);
            assert_eq!(other.call(&["release-token", "order", &token]), "true");
            assert!(holder.call(&["release"]).starts_with("error Lost"));
            site.wait_clean();
        }
    });
}

#[test]
fn each_version_learns_that_the_other_has_revoked_its_lock() {
    both_ways(|site, versions| {
        let [mut holder, mut operator] = Peer::pair(site, versions);
        holder.acquire("order", &[]);
        assert_eq!(operator.call(&["revoke", "order"]), "true");
        assert!(seen_by_both(&mut holder, &mut operator, "order").starts_with("revoked "));
        assert_eq!(holder.call(&["release"]), "error Lost Some(Revoked)");
    });
}
