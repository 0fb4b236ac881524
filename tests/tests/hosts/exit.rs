//! Exit and signals. `ONELOCK_REPEATS` runs each program that many times.

use std::pin::pin;
use std::process::Stdio;
use std::sync::{Arc, OnceLock};
use std::task::{Context, Wake};
use std::time::{Duration, UNIX_EPOCH};
use std::{io, mem, thread};

use onelock::blocking::Client;
use onelock::host::{Driver, Grant, Way, block_on, take};
use onelock::{Outcome, Result, Schedule, ScheduleOptions};
use onelock_tests::alone::{alone_repeatedly, is_alone, rerun};
use onelock_tests::brief::*;
use onelock_tests::proxy::{Fault, Gate};
use onelock_tests::{PATIENCE, Site, Worker, repeats};

/// Runs `program` in a process of its own until it prints `ready`, then `meanwhile` here, then lets it end, which it
/// must do successfully and silently. `afterwards` judges what it left. Gives the time that each run took to end.
fn exits(program: impl FnOnce(Client), meanwhile: impl Fn(&Site), afterwards: impl Fn(&Site)) -> Vec<Duration> {
    if is_alone() {
        program(Client::new(&std::env::var("ONELOCK_URL").unwrap()).unwrap());
        println!("\nready");
        io::stdin().read_line(&mut String::new()).unwrap();
        return Vec::new();
    }
    let run = |number| {
        let site = Site::unprefixed();
        let mut worker =
            Worker::spawn(rerun(&program).env("ONELOCK_URL", site.deployment.url()).stderr(Stdio::piped()));
        worker.expect("ready");
        meanwhile(&site);
        worker.nudge();
        let (status, took) = timed(|| worker.process.child().wait().unwrap());
        assert_eq!(io::read_to_string(worker.process.child().stderr.take().unwrap()).unwrap(), "", "run {number}");
        assert!(status.success(), "run {number}: {status}");
        afterwards(&site);
        took
    };
    repeats().map(run).collect()
}

fn hold_for_good(locks: &Client) {
    mem::forget(locks.acquire("renewed", &ttl(120_000)).unwrap());
    mem::forget(locks.acquire("unrenewed", &unrenewed(120_000)).unwrap());
}

#[test]
fn exit_releases_renewing_leases_and_leaves_the_others() {
    exits(
        |locks| hold_for_good(&locks),
        |_| (),
        |site| {
            assert!(site.value("renewed").is_none() && site.value("unrenewed").is_some());
        },
    );
}

#[test]
fn exit_after_close_releases_too() {
    let program = |locks: Client| (hold_for_good(&locks), locks.close()).1;
    exits(
        program,
        |site| assert!(site.value("renewed").is_some()),
        |site| {
            assert_eq!(site.value("renewed"), None);
        },
    );
}

#[test]
fn exit_takes_under_a_second_with_redis_frozen() {
    let slow = || {
        let times = exits(|locks| hold_for_good(&locks), |site| site.server().freeze(), |_| ());
        times.iter().filter(|&&took| took >= ms(1000)).count() * 20 > times.len()
    };
    // A machine that stalls is allowed one run in twenty, and one more try.
    assert!(!slow() || !slow());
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
    exits(
        program,
        |_| (),
        |site| {
            assert_eq!(site.value("dropped"), None);
            site.delete("job");
            assert!(site.client().try_acquire("job", &defaults()).unwrap().is_some());
        },
    );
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
    exits(
        program,
        |_| (),
        |site| {
            assert_eq!([site.value("unread"), site.value("unsent")], [None, None]);
        },
    );
}

#[test]
fn a_grant_that_an_exit_has_taken_back_never_reaches_its_caller() {
    alone_repeatedly(|| {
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
    alone_repeatedly(|| {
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
    alone_repeatedly(|| {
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
    exits(
        |locks| LOCKS.set(locks).unwrap(),
        |_| (),
        |site| {
            assert_eq!(site.value("other"), None);
        },
    );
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
    exits(
        program,
        |_| (),
        |site| {
            assert!(site.value("job").is_none() && site.value("from the hook").is_some());
        },
    );
}

#[test]
fn exit_releases_on_a_server_that_takes_no_more_connections() {
    let fill = |site: &Site| site.server().run(&["CONFIG", "SET", "maxclients", "1"]);
    exits(|locks| hold_for_good(&locks), fill, |site| assert_eq!(site.value("renewed"), None));
}

/// Claims a job on each kind of schedule, as a binding does, and gives the grants that have yet to reach the jobs.
fn claim_each(locks: &Client) -> [Grant; 4] {
    jobs().map(|(name, schedule)| {
        block_on(take(locks.as_async(), name, &Way::Tick(schedule), &defaults())).unwrap().unwrap()
    })
}

/// A job for each kind of schedule, with one tick that is due throughout a test.
fn jobs() -> [(&'static str, Schedule); 4] {
    let year = Duration::from_secs(366 * 24 * 3600);
    [
        ("cron", ScheduleOptions::new().cron("0 0 29 2 *").zone("UTC").max_late(year * 8)),
        ("tick", ScheduleOptions::new().tick(UNIX_EPOCH + year * 50)),
        ("every", ScheduleOptions::new().every(year)),
        ("delay", ScheduleOptions::new().delay(year)),
    ]
    .map(|(name, options)| (name, Schedule::new(options).unwrap()))
}

fn assert_another_server_runs_each(site: &Site) {
    let locks = site.client();
    for (name, schedule) in jobs() {
        assert!(locks.inspect(name).unwrap().last_run.is_none(), "{name} has a run on record");
        assert!(locks.claim_tick(name, &schedule, &defaults()).unwrap().is_some(), "nobody runs {name}");
    }
}

#[test]
fn exit_undoes_the_claim_of_a_job_that_has_not_started() {
    exits(|locks| mem::forget(claim_each(&locks)), |_| (), assert_another_server_runs_each);
}

#[test]
fn a_claim_that_an_exit_has_undone_never_starts_its_job() {
    alone_repeatedly(|| {
        let ends: [fn(&onelock::Client); 2] = [onelock::host::shut_down, |_| onelock::host::at_exit()];
        for end in ends {
            let site = Site::start();
            let locks = site.client();
            let grants = claim_each(&locks);
            end(locks.as_async());
            jobs().iter().for_each(|(name, _)| site.wait_free(name));
            assert!(grants.into_iter().all(|grant| grant.accept().is_none()));
            assert_another_server_runs_each(&site);
        }
    });
}

#[test]
fn exit_keeps_the_claim_of_a_job_that_has_started_and_records_no_success() {
    let start = |locks: Client| claim_each(&locks).into_iter().for_each(|grant| mem::forget(grant.accept().unwrap()));
    exits(
        start,
        |_| (),
        |site| {
            let locks = site.client();
            for (name, schedule) in jobs() {
                assert_eq!(locks.inspect(name).unwrap().last_run.unwrap().outcome, Outcome::Lost);
                assert!(locks.claim_tick(name, &schedule, &defaults()).unwrap().is_none(), "{name} runs twice");
            }
        },
    );
}

#[test]
fn a_dead_server_raises_no_sigpipe() {
    alone_repeatedly(|| {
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
