//! Waiting for a lock, and giving up.

use std::thread;

use onelock::ErrorKind::{Busy, Closed};
use onelock::FOREVER;
use onelock_tests::brief::*;
use onelock_tests::eventually;

use crate::face::each_face;

#[test]
fn a_waiter_gets_the_lock_on_release() {
    each_face(|world| {
        let first = world.locks().acquire("job", &ttl(120_000)).unwrap();
        thread::scope(|scope| {
            let waiter = scope.spawn(|| world.locks().acquire("job", &defaults()).unwrap());
            world.wait_queued("job", 1);
            first.release().unwrap();
            let second = waiter.join().unwrap();
            assert!(second.fence() > first.fence());
            assert_eq!(world.value("job").as_deref(), Some(second.token()));
            eventually("the short hand-over grows to the full ttl", || world.pttl("job") > 20_000);
        });
    });
}

#[test]
fn a_wait_that_runs_out_is_busy() {
    each_face(|world| {
        let locks = world.locks();
        let lease = locks.acquire("job", &defaults()).unwrap();
        fails(Busy, locks.acquire("job", &defaults().wait(ms(0))));
        let (busy, waited) = timed(|| fails(Busy, locks.acquire("job", &defaults().wait(ms(400)))));
        assert!(waited >= ms(400), "{waited:?}");
        assert_eq!(busy.name(), Some("job"));
        assert!(busy.to_string().contains(&format!("pid {}", std::process::id())), "{busy}");
        lease.release().unwrap();
        world.wait_clean();
    });
}

#[test]
fn attempts_retry_a_fixed_number_of_times() {
    each_face(|world| {
        let locks = world.locks();
        world.set_nx("job", 60_000);
        let (_, waited) = timed(|| fails(Busy, locks.acquire("job", &defaults().attempts(3).retry_delay(ms(200)))));
        assert!((ms(400)..ms(15_000)).contains(&waited), "{waited:?}");

        world.set_nx("brief", 500);
        locks.acquire("brief", &defaults().attempts(100).retry_delay(ms(100))).unwrap();
    });
}

#[test]
fn waiters_are_served_in_order() {
    each_face(|world| {
        let clients = [world.locks(), world.locks()];
        let first = clients[0].acquire("job", &defaults()).unwrap();
        let fences: Vec<u64> = thread::scope(|scope| {
            let ask = |place: usize| {
                let locks = &clients[place % 2];
                let waiter = scope.spawn(|| locks.with_lock("job", &defaults(), |lease| Ok(lease.fence())).unwrap());
                world.wait_queued("job", place as u64);
                waiter
            };
            let waiters: Vec<_> = (1..=5).map(ask).collect();
            first.release().unwrap();
            waiters.into_iter().map(|waiter| waiter.join().unwrap()).collect()
        });
        assert!(fences.is_sorted(), "{fences:?}");
    });
}

#[test]
fn a_cancelled_acquire_leaves_nothing() {
    each_face(|world| {
        let locks = world.locks();
        let lease = locks.acquire("job", &defaults()).unwrap();
        locks.cancel_acquire("job", || world.wait_queued("job", 1));
        world.wait_queued("job", 0);
        lease.release().unwrap();
        assert_eq!(world.leftovers(), [""; 0]);
        assert_eq!(locks.client.stats().waiting, 0);
    });
}

#[test]
fn close_ends_waits_and_keeps_leases() {
    each_face(|world| {
        let locks = world.locks();
        let lease = locks.acquire("job", &ttl(1500)).unwrap();
        thread::scope(|scope| {
            let waiter = scope.spawn(|| locks.acquire("job", &defaults().wait(FOREVER)));
            world.wait_queued("job", 1);
            locks.client.close();
            fails(Closed, waiter.join().unwrap());
        });
        fails(Closed, locks.try_acquire("another job", &defaults()));
        throughout(ms(2000), "the lease is renewed", || lease.held());
        lease.release().unwrap();
        world.wait_clean();
    });
}
