//! Waiters whose event loop is blocked, while the engine's own thread goes on.

use onelock::{FOREVER, LockOptions};
use onelock_tests::brief::*;
use onelock_tests::event_loop::{EventLoop, Runner};
use onelock_tests::{PATIENCE, Site};

/// One unused hand-over lasts 5 s, and two would last 10.
const UNDER_TWO_HAND_OVERS: std::time::Duration = ms(9500);

/// Queues `count` waiters on a loop, blocks it, and frees the lock. `count` of them must cost others no more than one.
fn assert_passed_over(count: u64, options: &LockOptions) {
    side_by_side(Runner::LOOPS, |runner| {
        let (site, event_loop) = (Site::start(), EventLoop::start(runner));
        let (holder, locks) = (site.client().acquire("job", &defaults()).unwrap(), site.client());
        let wait = |_| {
            let (locks, options) = (locks.as_async().clone(), options.clone().wait(FOREVER));
            event_loop.spawn(async move { locks.acquire("job", &options).await.map(|lease| lease.fence()) })
        };
        let sleepers: Vec<_> = (0..count).map(wait).collect();
        site.wait_queued("job", count);
        let other = ask(&site.client(), "job", defaults().wait(FOREVER));
        site.wait_queued("job", count + 1);
        site.wait_subscribed(2);

        let blocked = event_loop.block();
        let (other, delay) = timed(|| (holder.release().unwrap(), granted(other)).1);
        assert!(delay < UNDER_TWO_HAND_OVERS, "{delay:?}");

        drop(blocked);
        site.wait_queued("job", count);
        other.release().unwrap();
        for sleeper in sleepers {
            assert!(sleeper.recv_timeout(PATIENCE).unwrap().unwrap() > other.fence());
        }
        site.wait_clean();
    });
}

#[test]
fn six_waiters_on_a_blocked_loop_delay_others_by_one_hand_over_and_are_served_when_it_wakes() {
    assert_passed_over(6, &defaults());
}

#[test]
fn many_waiters_with_a_short_ttl_on_a_blocked_loop_delay_others_no_longer() {
    assert_passed_over(20, &ttl(1000));
}

#[test]
fn waiters_on_a_blocked_loop_keep_their_places_while_the_lock_stays_taken() {
    side_by_side(Runner::LOOPS, |runner| {
        let (site, event_loop) = (Site::start(), EventLoop::start(runner));
        let (holder, locks) = (site.client().acquire("job", &defaults()).unwrap(), site.client().as_async().clone());
        let first = event_loop.spawn(async move { locks.acquire("job", &defaults()).await.unwrap().fence() });
        site.wait_queued("job", 1);
        let second = ask(&site.client(), "job", defaults());
        site.wait_queued("job", 2);
        site.wait_subscribed(2);

        let blocked = event_loop.block();
        throughout(ms(6000), "the second waits", || !second.is_finished());
        drop(blocked);
        holder.release().unwrap();
        assert!(first.recv_timeout(PATIENCE).unwrap() < granted(second).fence());
    });
}
