//! Fork, exit and signals.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::pin;
use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, OnceLock};
use std::task::{Context, Wake};
use std::time::Duration;
use std::{io, mem, thread};

use onelock::blocking::Client;
use onelock::host::Driver;
use onelock::{LossReason, Result};
use onelock_tests::alone::{alone, is_alone, rerun};
use onelock_tests::brief::*;
use onelock_tests::proxy::{Fault, Gate};
use onelock_tests::{PATIENCE, Site, Worker};

/// Runs `child` in a forked process that then exits normally, and says whether it got through.
fn passes_in_a_fork(child: impl FnOnce()) -> bool {
    fork(child)()
}

/// Starts `child` in a forked process. What it returns waits for that, and says whether it got through.
fn fork(child: impl FnOnce()) -> impl FnOnce() -> bool {
    // SAFETY: the child runs only `child`, whose safety after a fork is what is being tested, and never returns.
    // The alarm ends it if it hangs. `status` is a valid place for the result.
    unsafe {
        let pid = libc::fork();
        if pid == 0 {
            libc::alarm(PATIENCE.as_secs() as u32);
            libc::exit(catch_unwind(AssertUnwindSafe(child)).is_err().into());
        }
        move || {
            let mut status = -1;
            libc::waitpid(pid, &mut status, 0);
            status == 0
        }
    }
}

#[test]
fn after_a_fork_both_work_and_the_child_leaves_the_parents_leases_alone() {
    alone(|| {
        let site = Site::start();
        let locks = site.client();
        let parents = locks.acquire("parent", &ttl(1500)).unwrap();
        assert!(passes_in_a_fork(|| {
            assert_eq!(loss_of(&parents), LossReason::Forked);
            parents.release().unwrap();
            assert!(locks.try_acquire("parent", &defaults()).unwrap().is_none());
            let own = locks.acquire("child", &ttl(1500)).unwrap();
            assert!(own.token().ends_with(&format!(":{}", std::process::id())));
            throughout(ms(2000), "the child's lease is renewed", || own.held());
            mem::forget(own);
        }));
        assert_eq!(site.value("child"), None);
        assert_eq!(site.value("parent").as_deref(), Some(parents.token()));
        parents.release().unwrap();
    });
}

#[test]
fn a_killed_waiter_is_passed_over_while_its_forked_child_lives() {
    let read_a_line = || drop(io::stdin().read_line(&mut String::new()));
    if is_alone() {
        ask(&Client::new(&std::env::var("ONELOCK_URL").unwrap()).unwrap(), "job", defaults());
        read_a_line();
        passes_in_a_fork(|| (println!("\nforked"), read_a_line()).1);
        return;
    }
    let site = Site::unprefixed();
    let holder = site.client().acquire("job", &defaults()).unwrap();
    let mut parent = Worker::spawn(rerun(&read_a_line).env("ONELOCK_URL", site.deployment.url()));
    site.wait_queued("job", 1);
    let next = ask(&site.client(), "job", defaults());
    site.wait_queued("job", 2);
    site.wait_subscribed(2);
    parent.nudge();
    parent.expect("forked");
    // The child lives until its input ends, or its alarm.
    let _input = parent.process.child().stdin.take();
    drop(parent);
    let (_, took) = timed(|| site.wait_subscribed(1));
    assert!(took < PATIENCE / 2, "{took:?}");
    holder.release().unwrap();
    let handed_to = site.value("job");
    assert_eq!(handed_to.as_deref(), Some(granted(next).token()));
}

#[test]
fn a_fork_while_other_threads_use_the_client_never_hangs_or_repeats_an_id() {
    alone(|| {
        let site = Site::start();
        let (locks, done) = (site.client(), AtomicBool::new(false));
        let pair = |name: &str| locks.acquire(name, &defaults()).unwrap().release().unwrap();
        pair("job");
        let passed = thread::scope(|scope| {
            for _ in 0..3 {
                scope.spawn(|| (0..).take_while(|_| !done.load(SeqCst)).for_each(|_| pair("job")));
            }
            let leave_a_key = |child: u8| mem::forget(locks.acquire(&child.to_string(), &unrenewed(120_000)).unwrap());
            let passed = (0..40).all(|child| passes_in_a_fork(|| (pair("job"), leave_a_key(child)).1));
            done.store(true, SeqCst);
            passed
        });
        assert!(passed);
        let uuid = |child: u8| site.value(&child.to_string()).unwrap().split(':').next().unwrap().to_owned();
        assert_eq!((0..40).map(uuid).collect::<std::collections::HashSet<_>>().len(), 40);
    });
}

/// In each of many new processes, forks at about the time of another thread's `first` call. Every child must pass `child`.
fn forks_during(first: impl Fn() + Sync, child: impl Fn()) {
    let forks = || {
        thread::scope(|scope| {
            scope.spawn(|| (thread::sleep(Duration::from_micros(u64::from(std::process::id() % 300))), first()));
            assert!([(); 4].map(|()| fork(&child)).into_iter().all(|passes| passes()));
        });
    };
    assert!((0..200).all(|_| passes_in_a_fork(forks)));
}

#[test]
fn a_child_forked_while_the_first_client_is_made_notices_its_own_forks() {
    alone(|| {
        let client = || onelock::Client::new("redis://localhost").unwrap();
        let child = || {
            let locks = client();
            let levels = locks.reentry();
            assert!(passes_in_a_fork(|| assert!(!Arc::ptr_eq(&levels, &locks.reentry()))));
        };
        forks_during(|| drop(client()), child);
    });
}

#[test]
fn a_child_forked_while_a_zone_is_looked_up_can_look_one_up() {
    alone(|| {
        let cron = || onelock::ScheduleOptions::new().cron("* * * * *");
        let both = || {
            [cron().zone("Europe/Berlin"), cron()].into_iter().for_each(|it| drop(onelock::Schedule::new(it).unwrap()))
        };
        forks_during(both, both);
    });
}

/// Runs `program` in a process of its own until it prints `ready`, then `meanwhile` here, then lets it end.
/// Gives the time it took to end, which it must do successfully and silently. `None` in that other process.
fn exit_time(program: impl FnOnce(Client), meanwhile: impl FnOnce(&Site)) -> Option<(Site, Duration)> {
    if is_alone() {
        program(Client::new(&std::env::var("ONELOCK_URL").unwrap()).unwrap());
        println!("\nready");
        io::stdin().read_line(&mut String::new()).unwrap();
        return None;
    }
    let site = Site::unprefixed();
    let mut worker = Worker::spawn(rerun(&program).env("ONELOCK_URL", site.deployment.url()).stderr(Stdio::piped()));
    worker.expect("ready");
    meanwhile(&site);
    worker.nudge();
    let (status, took) = timed(|| worker.process.child().wait().unwrap());
    assert_eq!(io::read_to_string(worker.process.child().stderr.take().unwrap()).unwrap(), "");
    assert!(status.success(), "{status}");
    Some((site, took))
}

fn hold_for_good(locks: &Client) {
    mem::forget(locks.acquire("renewed", &ttl(120_000)).unwrap());
    mem::forget(locks.acquire("unrenewed", &unrenewed(120_000)).unwrap());
}

#[test]
fn exit_releases_renewing_leases_and_leaves_the_others() {
    let Some((site, _)) = exit_time(|locks| hold_for_good(&locks), |_| ()) else { return };
    assert!(site.value("renewed").is_none() && site.value("unrenewed").is_some());
}

#[test]
fn exit_after_close_releases_too() {
    let program = |locks: Client| (hold_for_good(&locks), locks.close()).1;
    let Some((site, _)) = exit_time(program, |site| assert!(site.value("renewed").is_some())) else { return };
    assert_eq!(site.value("renewed"), None);
}

#[test]
fn exit_takes_under_a_second_with_redis_frozen() {
    let time = || exit_time(|locks| hold_for_good(&locks), |site| site.server().freeze()).map(|(_, took)| took);
    let Some(first) = time() else { return };
    // One more try, in case the machine stalled.
    assert!(first < ms(1000) || time().unwrap() < ms(1000), "{first:?}");
}

#[test]
fn exit_finishes_a_release_that_a_drop_began_and_takes_waiters_off_the_queue() {
    let program = |locks: Client| {
        let lease = futures_lite::future::block_on(locks.as_async().acquire("job", &unrenewed(120_000))).unwrap();
        ask(&locks, "job", defaults());
        onelock_tests::eventually("it waits", || locks.inspect("job").unwrap().waiters == 1);
        // This one is dropped as the thread ends, just before the process does.
        thread_local!(static KEPT: OnceLock<onelock::Lease> = const { OnceLock::new() });
        let other = futures_lite::future::block_on(locks.as_async().acquire("dropped", &unrenewed(120_000))).unwrap();
        KEPT.with(|kept| drop(kept.set(other)));
        mem::forget(lease);
    };
    let Some((site, _)) = exit_time(program, |_| ()) else { return };
    assert_eq!(site.value("dropped"), None);
    site.delete("job");
    assert!(site.client().try_acquire("job", &defaults()).unwrap().is_some());
}

#[test]
fn exit_finishes_the_calls_of_a_loop_that_gets_no_more_turns() {
    let program = |locks: Client| {
        let (driver, client) = (Driver::new().unwrap(), locks.as_async().clone());
        let acquire = |name: &'static str| {
            let client = client.clone();
            async move { client.acquire(name, &unrenewed(120_000)).await.map(|lease| drop(lease.detach())) }
        };
        let mut done = Vec::from_iter(driver.start(0, acquire("connected")).map(|output| (0, output)));
        while done.is_empty() {
            driver.wait(None, &mut done);
        }
        // The first request is written and its reply is never read. The second waits for a turn to be written.
        driver.start(1, acquire("unread"));
        let lease = locks.acquire("unsent", &unrenewed(120_000)).unwrap();
        driver.start(2, lease.handle().release());
        onelock_tests::eventually("it is granted", || locks.inspect("unread").unwrap().holder.is_some());
        mem::forget(driver);
    };
    let Some((site, _)) = exit_time(program, |_| ()) else { return };
    assert_eq!([site.value("unread"), site.value("unsent")], [None, None]);
}

#[test]
fn a_grant_that_an_exit_has_taken_back_never_reaches_its_caller() {
    alone(|| {
        let site = Site::start();
        let (proxy, locks) = site.proxied(PATIENCE);
        locks.acquire("connected", &defaults()).unwrap().release().unwrap();
        let reply = Gate::new();
        proxy.next("acquire", Fault::HoldReply(reply.clone()));
        let asked = ask(&locks, "job", defaults());
        onelock_tests::eventually("it is granted", || site.value("job").is_some());
        onelock::host::at_exit();
        site.wait_free("job");
        reply.deliver();
        fails(onelock::ErrorKind::Closed, asked.join().unwrap());
    });
}

#[test]
fn a_wait_that_an_exit_has_withdrawn_ends_if_the_process_lives_on() {
    alone(|| {
        let site = Site::start();
        let locks = site.client();
        let _holder = locks.acquire("job", &unrenewed(120_000)).unwrap();
        let asked = ask(&locks, "job", defaults().wait(onelock::FOREVER));
        onelock_tests::eventually("it waits", || locks.stats().waiting == 1);
        onelock::host::at_exit();
        onelock_tests::eventually("the wait ends", || asked.is_finished());
        fails(onelock::ErrorKind::Closed, asked.join().unwrap());
    });
}

#[test]
fn exit_finishes_a_release_that_has_only_just_ended_its_lease() {
    struct Exits(Site, OnceLock<Option<String>>);
    impl Wake for Exits {
        fn wake(self: Arc<Self>) {
            onelock::host::at_exit();
            self.1.get_or_init(|| self.0.value("job"));
        }
    }
    alone(|| {
        let exits = Arc::new(Exits(Site::start(), OnceLock::new()));
        let lease = exits.0.client().acquire("job", &defaults()).unwrap();
        let mut ended = pin!(lease.lost());
        assert!(ended.as_mut().poll(&mut Context::from_waker(&exits.clone().into())).is_pending());
        lease.release().unwrap();
        assert_eq!(exits.1.get(), Some(&None));
    });
}

#[test]
#[cfg(target_os = "linux")]
fn once_the_process_is_ending_only_the_thread_that_ends_it_takes_locks() {
    static LOCKS: OnceLock<Client> = OnceLock::new();
    // It runs after the engine's own.
    #[used]
    #[unsafe(link_section = ".fini_array.00100")]
    static FINALIZER: extern "C" fn() = late;
    extern "C" fn late() {
        let Some(locks) = LOCKS.get() else { return };
        let other = thread::spawn(|| locks.acquire("other", &ttl(120_000)).map(mem::forget));
        fails(onelock::ErrorKind::Closed, other.join().unwrap());
        locks.acquire("own", &defaults()).unwrap().release().unwrap();
    }
    let Some((site, _)) = exit_time(|locks| LOCKS.set(locks).unwrap(), |_| ()) else { return };
    assert_eq!(site.value("other"), None);
}

#[test]
fn the_users_own_exit_hook_still_holds_and_takes_locks() {
    static HELD: OnceLock<(Client, onelock::blocking::Lease)> = OnceLock::new();
    extern "C" fn hook() {
        let (locks, lease) = HELD.get().unwrap();
        let work = || -> Result<bool> {
            mem::forget(locks.acquire("from the hook", &unrenewed(120_000))?);
            Ok(lease.held() && locks.is_held("job", lease.token())?)
        };
        assert!(work().unwrap());
    }
    let program = |locks: Client| {
        // SAFETY: `hook` lives as long as the process. It comes before the engine's first use, so it runs late.
        unsafe { libc::atexit(hook) };
        HELD.get_or_init(|| (locks.clone(), locks.acquire("job", &ttl(120_000)).unwrap()));
    };
    let Some((site, _)) = exit_time(program, |_| ()) else { return };
    assert!(site.value("job").is_none() && site.value("from the hook").is_some());
}

#[test]
fn a_dead_server_raises_no_sigpipe() {
    alone(|| {
        // SAFETY: this only restores the default action, which Rust's runtime turned off and C programs have.
        unsafe { libc::signal(libc::SIGPIPE, libc::SIG_DFL) };
        let site = Site::start();
        let locks = site.client_with(site.options().timeout(ms(1000)));
        let lease = locks.acquire("job", &ttl(1500)).unwrap();
        site.server().kill();
        fails(onelock::ErrorKind::Unavailable, locks.acquire(&"long".repeat(16_000), &defaults()));
        loss_of(&lease);
    });
}
