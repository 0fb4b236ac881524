//! Thousands of waiters and leases in one client.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use onelock::blocking::Client;
use onelock::{FOREVER, Lease};
use onelock_tests::alone::{alone, cpu_time};
use onelock_tests::brief::*;
use onelock_tests::{Site, eventually, short_or_long};
use tokio::runtime::Runtime;
use tokio::task::JoinHandle;

use crate::TIMEOUT;

fn wait_on(runtime: &Runtime, locks: &Client, name: String) -> JoinHandle<Lease> {
    let locks = locks.as_async().clone();
    runtime.spawn(async move { locks.acquire(&name, &ttl(120_000).wait(FOREVER)).await.unwrap() })
}

#[test]
fn a_long_lease_keeps_renewing_while_short_ones_churn() {
    let site = Site::start();
    let (locks, runtime) = (site.client(), runtime());
    let long = locks.acquire("long", &ttl(1500)).unwrap();
    let churned = Arc::new(AtomicU64::new(0));
    for task in 0..16 {
        let (locks, churned) = (locks.as_async().clone(), churned.clone());
        runtime.spawn(async move {
            for round in 0.. {
                locks.acquire(&format!("{task}:{round}"), &ttl(1500)).await.unwrap().release().await.unwrap();
                churned.fetch_add(1, SeqCst);
                tokio::time::sleep(ms(2)).await;
            }
        });
    }
    throughout(ms(3500), "the long lease is renewed", || long.held());
    eventually("thousands have churned", || churned.load(SeqCst) > short_or_long(2000, 5000));
    assert!(long.held());
}

#[test]
fn waits_on_many_names_half_cancelled_leave_nothing() {
    let count = short_or_long(1000, 5000);
    let site = Site::start();
    let ((proxy, locks), holder, runtime) = (site.proxied(TIMEOUT), site.client(), runtime());
    let start = |locks| (0..count).map(|name| wait_on(&runtime, locks, name.to_string())).collect::<Vec<_>>();
    let finish = |tasks: Vec<JoinHandle<Lease>>| tasks.into_iter().map(|task| runtime.block_on(task).unwrap());
    let queues = || site.keys().iter().filter(|key| key.contains(":queue:")).count();

    let held: Vec<Lease> = finish(start(&holder)).collect();
    let mut waiters = start(&locks);
    eventually("all are queued", || queues() == count);
    site.wait_subscribed(1);
    waiters.drain(count / 2..).for_each(|task| task.abort());
    eventually("half have left", || queues() == count / 2);
    drop(held);
    assert_eq!(finish(waiters).count(), count / 2);

    site.wait_clean();
    assert!(proxy.connections() <= 6, "{}", proxy.connections());
    assert_eq!((locks.stats().waiting, locks.stats().held), (0, 0));
    locks.close();
    site.wait_subscribed(0);
}

#[test]
fn a_thousand_waiters_on_one_name_cost_a_few_requests_a_second() {
    let site = Site::start();
    let ((proxy, locks), runtime) = (site.proxied(TIMEOUT), runtime());
    let _held = site.client().acquire("job", &defaults()).unwrap();
    let _waiters: Vec<_> = (0..1000).map(|_| wait_on(&runtime, &locks, "job".into())).collect();
    site.wait_queued("job", 1000);
    site.wait_subscribed(1);

    proxy.take_counts();
    let ((), window) = timed(|| std::thread::sleep(ms(5000)));
    let counts = proxy.take_counts();
    let requests: usize = counts.values().map(|count| count.messages).sum();
    assert!(requests as f64 <= 4.0 * window.as_secs_f64(), "{counts:?} in {window:?}");
    assert!(proxy.connections() <= 6, "{}", proxy.connections());
    assert_eq!(site.client().inspect("job").unwrap().waiters, 1000);
}

/// For one hand-over with this many waiting: Redis's commands and bytes, and the microseconds of CPU in the client.
fn hand_over_cost(waiting: u64) -> [f64; 3] {
    const ROUNDS: usize = 100;
    let site = Site::start();
    let (locks, runtime) = (site.client(), runtime());
    let mut lease = runtime.block_on(wait_on(&runtime, &locks, "job".into())).unwrap();
    let (pass, granted) = async_channel::unbounded();
    for _ in 0..waiting {
        let (waiter, pass) = (wait_on(&runtime, &locks, "job".into()), pass.clone());
        runtime.spawn(async move { pass.send(waiter.await.ok()?).await.ok() });
    }
    site.wait_queued("job", waiting);
    site.wait_subscribed(1);

    let info = |field| site.server().info(field).unwrap().parse::<f64>().unwrap();
    let meters = || [info("total_commands_processed"), info("total_net_input_bytes"), cpu_time().as_micros() as f64];
    // The least of several stretches, since the recheck of each second falls into some.
    (0..5).fold([f64::MAX; 3], |least, _| {
        let before = meters();
        for _ in 0..ROUNDS {
            lease = runtime.block_on(async { lease.release().await.map(|()| granted.recv()).unwrap().await.unwrap() });
        }
        let after = meters();
        std::array::from_fn(|meter| least[meter].min((after[meter] - before[meter]) / ROUNDS as f64))
    })
}

#[test]
fn a_hand_over_costs_the_same_with_ten_times_the_waiters() {
    alone(|| {
        let [few, many] = short_or_long([600, 6000], [1000, 10_000]).map(hand_over_cost);
        println!("commands, bytes and CPU microseconds for one hand-over: {few:.0?}, then {many:.0?}");
        assert!(many[0] <= few[0] * 1.2 && many[1] <= few[1] * 1.2 && many[2] <= few[2] * 3.0);
    });
}
