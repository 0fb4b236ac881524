//! Futures that are dropped, and waits that are cancelled from another thread.

use std::pin::pin;
use std::sync::mpsc;
use std::task::{Context, Waker};
use std::thread;
use std::time::{Duration, Instant};

use futures_lite::future::block_on;
use onelock::blocking::Cancel;
use onelock::{Client, Error, FOREVER, Schedule};
use onelock_tests::brief::*;
use onelock_tests::proxy::Fault;
use onelock_tests::{PATIENCE, Site, eventually, short_or_long};

/// Polls `future` for at most `lifetime`, and drops it. One that is not ready may have got its answer meanwhile.
fn run_for<T>(lifetime: Duration, future: impl Future<Output = T>) -> Option<T> {
    let (start, mut future) = (Instant::now(), pin!(future));
    loop {
        if let std::task::Poll::Ready(output) = future.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            return Some(output);
        }
        thread::sleep(lifetime / 3);
        if start.elapsed() >= lifetime {
            return None;
        }
    }
}

fn assert_nothing_is_left(site: &Site, locks: &Client) {
    site.wait_clean();
    eventually("the engine holds nothing", || (locks.stats().held, locks.stats().waiting) == (0, 0));
}

#[test]
fn thousands_of_acquires_cancelled_at_random_leave_nothing() {
    let site = Site::start();
    let locks = site.client().as_async().clone();
    let cancel_some = |seed| {
        let (mut random, mut cancelled, mut granted) = (fastrand::Rng::with_seed(seed), 0, 0);
        let mut round_trip = Duration::ZERO;
        while cancelled < short_or_long(500, 2500) {
            // Lifetimes follow the machine's pace, so that they end before, around and after the reply.
            if cancelled % 25 == 0 {
                round_trip = timed(|| block_on(locks.inspect("shared")).unwrap()).1.min(ms(5));
            }
            let name = if random.bool() { "shared".into() } else { random.u64(..).to_string() };
            let options = if random.bool() { ttl(120_000) } else { ttl(120_000).token("constant") };
            let lifetime = round_trip * (1 << random.u32(0..8)) / 32;
            match run_for(lifetime, locks.acquire(&name, &options)) {
                Some(lease) => {
                    run_for(lifetime / 4, lease.unwrap().release());
                    granted += 1;
                }
                None => cancelled += 1,
            }
        }
        granted
    };
    let granted: u32 = thread::scope(|scope| {
        [1, 2, 3, 4]
            .map(|seed| scope.spawn(move || cancel_some(seed)))
            .map(|thread| thread.join().unwrap())
            .iter()
            .sum()
    });
    assert!(granted > 0, "every acquire was cancelled early");
    assert_nothing_is_left(&site, &locks);
}

#[test]
fn a_scoped_block_dropped_at_any_point_leaves_nothing() {
    let site = Site::start();
    let (proxy, locks) = site.proxied(PATIENCE);
    let locks = locks.as_async();
    proxy.set_rule(|_| Fault::DelayReply(ms(1)));
    let (options, every) = (ttl(120_000), Schedule::every(ms(1)).unwrap());
    let work = |_| async {
        futures_lite::future::yield_now().await;
        Ok::<_, Error>(())
    };
    // Dropped after one poll, then after two, and so on, with time for one answer between polls.
    for polls in 0.. {
        let name = polls.to_string();
        let mut both = Box::pin(async {
            locks.with_lock(&name, &options, work).await.unwrap();
            locks.once(&name, &every, &options, work).await.unwrap();
        });
        let finished = (0..polls).any(|_| {
            let ready = block_on(futures_lite::future::poll_once(&mut both)).is_some();
            thread::sleep(ms(5));
            ready
        });
        drop(both);
        assert_nothing_is_left(&site, locks);
        if finished {
            assert!(polls > 4);
            break;
        }
    }
}

#[test]
fn a_release_that_is_never_polled_still_happens() {
    let site = Site::start();
    let locks = site.client().as_async().clone();
    let lease = block_on(locks.acquire("job", &ttl(120_000))).unwrap().detach();
    let release = lease.release();
    assert!(!lease.held());
    drop(release);
    assert_nothing_is_left(&site, &locks);
}

#[test]
fn a_hand_over_to_a_future_that_is_then_dropped_goes_to_the_next_waiter() {
    let site = Site::start();
    let (locks, options) = (site.client().as_async().clone(), ttl(120_000));
    let first = site.client().acquire("job", &defaults()).unwrap();
    let mut dropped = Box::pin(locks.acquire("job", &options));
    eventually("it is queued", || {
        run_for(ms(3), &mut dropped).is_none() && site.client().inspect("job").unwrap().waiters == 1
    });
    let next = ask(&site.client(), "job", defaults().wait(ms(4000)));
    site.wait_queued("job", 2);
    first.release().unwrap();
    drop(dropped);
    granted(next);
    assert_nothing_is_left(&site, &locks);
}

#[test]
fn another_thread_cancels_a_wait_even_with_redis_frozen() {
    let site = Site::start();
    let (locks, cancel) = (site.client_with(site.options().timeout(ms(120_000))), Cancel::new());
    site.server().freeze();
    let (end, ended) = mpsc::channel();
    thread::scope(|scope| {
        scope.spawn(|| end.send(locks.acquire_cancellable("job", &defaults().wait(FOREVER), &cancel).is_none()));
        assert!(ended.recv_timeout(ms(200)).is_err());
        cancel.cancel();
        assert_eq!(ended.recv_timeout(PATIENCE), Ok(true));
    });
    site.server().thaw();
    assert!(locks.acquire_cancellable("job", &defaults(), &cancel).is_none());
    assert_nothing_is_left(&site, locks.as_async());
}

#[test]
fn a_panic_in_a_scoped_block_releases() {
    let site = Site::start();
    let locks = site.client();
    let work = || locks.with_lock("job", &ttl(120_000), |_| -> Result<(), Error> { panic!("the work failed") });
    assert!(thread::scope(|scope| scope.spawn(work).join()).is_err());
    assert_nothing_is_left(&site, locks.as_async());
}

#[test]
fn a_future_that_is_cancelled_in_its_last_poll_is_not_polled_again() {
    let driver = std::sync::Arc::new(onelock::host::Driver::<()>::new().unwrap());
    for _ in 0..100 {
        let (same, (cancel, canceller)) = (driver.clone(), mpsc::channel());
        driver.start(0, async move {
            futures_lite::future::yield_now().await;
            // A late wake-up queues it once more.
            std::future::poll_fn(|cx| std::task::Poll::Ready(cx.waker().clone())).await.wake();
            let other = same.clone();
            cancel.send(thread::spawn(move || other.cancel(0))).unwrap();
            eventually("it is being cancelled", || same.pending() == 0);
        });
        let mut done = Vec::new();
        (0..2).for_each(|_| driver.turn(&mut done));
        assert!(canceller.recv().unwrap().join().unwrap() && done.is_empty());
    }
}
