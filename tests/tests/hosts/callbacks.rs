//! Users' code that is slow, panics, or calls back into the client.

use std::sync::mpsc;

use onelock::{Error, current_lease};
use onelock_tests::brief::*;
use onelock_tests::{PATIENCE, Site, short_or_long};

#[test]
fn a_slow_or_panicking_on_lost_harms_no_other_lease() {
    let site = Site::start();
    let locks = site.client();
    let [slow, panicking, told, kept] = ["a", "b", "c", "d"].map(|name| locks.acquire(name, &ttl(1500)).unwrap());
    let (_unblock, blocked) = mpsc::channel::<()>();
    let (enter, entered) = mpsc::channel();
    let (enter_slow, enter_panicking) = (enter.clone(), enter.clone());
    slow.on_lost(move |_| enter_slow.send("slow").map_or((), |()| blocked.recv().unwrap_or(())));
    panicking.on_lost(move |_| enter_panicking.send("panicking").map_or((), |()| panic!("the callback failed")));
    told.on_lost(move |_| enter.send("told").unwrap());

    for (lease, callback) in [(slow, "slow"), (panicking, "panicking"), (told, "told")] {
        site.delete(lease.name());
        assert_eq!(entered.recv_timeout(PATIENCE), Ok(callback));
    }
    throughout(ms(2000), "the last lease is renewed", || kept.held());
}

#[test]
fn on_lost_may_use_the_client_and_runs_after_a_loss_but_not_after_a_release() {
    let site = Site::start();
    let locks = site.client();
    let (tell, told) = mpsc::channel();
    let (released, never) = (locks.acquire("released", &defaults()).unwrap(), tell.clone());
    released.on_lost(move |_| never.send(false).unwrap());
    released.release().unwrap();

    let lost = locks.acquire("job", &unrenewed(500)).unwrap();
    loss_of(&lost);
    lost.on_lost(move |_| tell.send(locks.acquire("job", &defaults()).is_ok()).unwrap());
    assert_eq!(told.iter().collect::<Vec<_>>(), [true]);
}

#[test]
fn an_on_lost_closure_whose_destructor_blocks_or_panics_harms_no_other_lease() {
    struct Captured(mpsc::Sender<()>, Option<mpsc::Receiver<()>>);
    impl Drop for Captured {
        fn drop(&mut self) {
            self.0.send(()).unwrap();
            let _ = self.1.as_ref().expect("the destructor failed").recv();
        }
    }
    side_by_side(["blocks", "panics"], |how| {
        let site = Site::start();
        let locks = site.client();
        let [released, kept] = ["a", "b"].map(|name| locks.acquire(name, &ttl(3000)).unwrap());
        let ((enter, entered), (_unblock, blocked)) = (mpsc::channel(), mpsc::channel());
        let captured = Captured(enter, (how == "blocks").then_some(blocked));
        released.on_lost(move |_| drop(captured));
        wait_renewed(&released);
        std::thread::spawn(move || released.release());
        entered.recv_timeout(PATIENCE).unwrap();
        (0..2).for_each(|_| wait_renewed(&kept));
    });
}

#[test]
fn a_stuck_event_listener_holds_up_no_lock() {
    let site = Site::start();
    let locks = site.client();
    let ((enter, entered), (_unblock, blocked)) = (mpsc::channel(), mpsc::channel::<()>());
    let _listener = locks.as_async().on_event(move |_| enter.send(()).map_or((), |()| blocked.recv().unwrap_or(())));
    let lease = locks.acquire("long", &ttl(1500)).unwrap();
    entered.recv_timeout(PATIENCE).unwrap();
    for _ in 0..short_or_long(300, 3000) {
        locks.acquire("short", &defaults()).unwrap().release().unwrap();
    }
    throughout(ms(1600), "the lease is renewed", || lease.held());
}

#[test]
fn a_lease_outlasts_an_executor_that_is_blocked_for_three_ttls() {
    let site = Site::start();
    let (locks, options) = (site.client(), ttl(1000));
    let block = locks.as_async().with_lock("job", &options, |lease| async move {
        std::thread::sleep(ms(3000));
        lease.check()
    });
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(block).unwrap();
}

#[test]
fn tasks_on_one_thread_each_see_their_own_current_lease() {
    let site = Site::start();
    let (locks, options) = (site.client(), defaults());
    let (locks, options) = (locks.as_async(), &options);
    let current = || current_lease().map(|lease| lease.name().to_owned());
    let task = |outer: &'static str, inner: &'static str| {
        locks.with_lock(outer, options, move |_| async move {
            let nested = locks.with_lock(inner, options, |_| async { Ok::<_, Error>(current()) }).await?;
            Ok::<_, Error>([nested.unwrap(), current().unwrap()])
        })
    };
    let (first, second) = futures_lite::future::block_on(futures_lite::future::zip(task("a", "b"), task("c", "d")));
    assert_eq!([first.unwrap(), second.unwrap()], [["b", "a"], ["d", "c"]]);
    assert_eq!(current(), None);
}
