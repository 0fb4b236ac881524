//! Servers whose clocks differ. Each is a thread, since this binary's `clock_gettime` shifts the time thread by thread.

use std::cell::Cell;
use std::sync::LazyLock;
use std::thread;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use onelock::ErrorKind::Rejected;
use onelock::{Error, EventFilter, EventKind, Schedule};
use onelock_tests::Site;
use onelock_tests::brief::*;

thread_local!(static SKEW_SECONDS: Cell<libc::time_t> = const { Cell::new(0) });

type ClockGettime = unsafe extern "C" fn(libc::clockid_t, *mut libc::timespec) -> libc::c_int;

#[unsafe(no_mangle)]
unsafe extern "C" fn clock_gettime(clock: libc::clockid_t, time: *mut libc::timespec) -> libc::c_int {
    // SAFETY: the next symbol of this name is the C library's function, which has this type.
    static REAL: LazyLock<ClockGettime> = LazyLock::new(|| unsafe {
        std::mem::transmute::<*mut libc::c_void, ClockGettime>(libc::dlsym(libc::RTLD_NEXT, c"clock_gettime".as_ptr()))
    });
    // SAFETY: the caller passes a valid place for the time, which a successful call has filled.
    unsafe {
        let status = REAL(clock, time);
        if status == 0 && clock == libc::CLOCK_REALTIME {
            (*time).tv_sec += SKEW_SECONDS.get();
        }
        status
    }
}

fn since_epoch(time: SystemTime) -> Duration {
    time.duration_since(UNIX_EPOCH).unwrap()
}

#[test]
fn servers_whose_clocks_differ_run_each_tick_of_a_1_ms_job_once() {
    let (site, schedule) = (Site::start(), Schedule::cron("* * * * * *").unwrap());
    let first = since_epoch(SystemTime::now()).as_secs() + 3;
    let server = |skew| {
        SKEW_SECONDS.set(skew);
        let locks = site.client();
        let fire = |second| {
            thread::sleep(Duration::from_secs(second).saturating_sub(since_epoch(SystemTime::now())));
            let job = |lease: onelock::LeaseHandle| {
                thread::sleep(ms(1));
                Ok::<_, Error>(since_epoch(lease.tick().unwrap()).as_secs())
            };
            locks.once("sms", &schedule, &defaults(), job).unwrap()
        };
        (first..first + 4).filter_map(fire).collect::<Vec<_>>()
    };
    let ran = thread::scope(|scope| [1, 1, 0, -2].map(|skew| scope.spawn(move || server(skew))).map(|it| it.join()));
    let mut ticks: Vec<u64> = ran.into_iter().flat_map(Result::unwrap).collect();
    ticks.sort();
    assert_eq!(ticks, (first..first + 4).collect::<Vec<_>>());
}

#[test]
fn a_clock_that_is_over_five_minutes_out_is_an_error_and_blocks_nobody() {
    let (site, schedule) = (Site::start(), Schedule::cron("* * * * * *").unwrap());
    let locks = site.client();
    for (skew, side) in [(400, "ahead"), (-400, "behind")] {
        SKEW_SECONDS.set(skew);
        let error = fails(Rejected, locks.claim_tick("sms", &schedule, &defaults())).to_string();
        assert!(error.contains("clock") && error.contains(side), "{error}");
    }
    SKEW_SECONDS.set(0);
    assert!(locks.claim_tick("sms", &schedule, &defaults()).unwrap().is_some());
}

#[test]
fn servers_that_skip_because_a_fast_clock_ran_ahead_say_so_and_name_its_host() {
    let (site, schedule) = (Site::start(), Schedule::cron("* * * * * *").unwrap());
    let (fast, right) = (site.client(), site.client());
    for skew in [240, 241, 242] {
        SKEW_SECONDS.set(skew);
        fast.claim_tick("sms", &schedule, &defaults()).unwrap().unwrap().release().unwrap();
    }
    SKEW_SECONDS.set(0);
    let warnings = right.events(EventFilter::Warnings);
    assert!(right.claim_tick("sms", &schedule, &defaults()).unwrap().is_none());
    let warning = warnings.try_next().expect("a warning");
    assert_eq!((warning.kind, warning.reason), (EventKind::TickSkipped, Some("ahead")));
    let host = right.inspect("sms").unwrap().last_run.unwrap().host.unwrap();
    assert!(warning.message.contains(&host), "{}", warning.message);
}

#[test]
fn servers_whose_clocks_are_equally_fast_skip_in_silence() {
    let site = Site::start();
    SKEW_SECONDS.set(240);
    let (locks, schedule) = (site.client(), Schedule::tick(SystemTime::now()).unwrap());
    let warnings = locks.events(EventFilter::Warnings);
    locks.claim_tick("sms", &schedule, &defaults()).unwrap().unwrap().release().unwrap();
    assert!(locks.claim_tick("sms", &schedule, &defaults()).unwrap().is_none());
    assert_eq!(warnings.try_next().map(|warning| warning.message), None);
}
