//! Once per tick.

use std::thread;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use onelock::ErrorKind::{InvalidArgument, Unavailable};
use onelock::blocking::Client;
use onelock::{Error, EventFilter, EventKind, Outcome, Schedule, ScheduleOptions};
use onelock_tests::brief::*;
use onelock_tests::proxy::Fault;
use onelock_tests::{Site, eventually};

use crate::TIMEOUT;
use crate::rules::{hold, hold_reply, wait_for_marker};

pub fn runs(locks: &Client, schedule: &Schedule) -> bool {
    locks.once("job", schedule, &defaults(), |_| Ok::<_, Error>(())).unwrap().is_some()
}

pub fn every(millis: u64) -> Schedule {
    Schedule::every(ms(millis)).unwrap()
}

/// The start of the second that lies this far from now.
pub fn second(offset: i64) -> SystemTime {
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs();
    UNIX_EPOCH + Duration::from_secs(now.saturating_add_signed(offset))
}

fn daily_at(time: SystemTime) -> ScheduleOptions {
    let at = time.duration_since(UNIX_EPOCH).unwrap().as_secs();
    ScheduleOptions::new().cron(format!("{} {} {} * * *", at % 60, at / 60 % 60, at / 3600 % 24)).zone("UTC")
}

/// One schedule of each kind, with a single tick that is due now.
pub fn due_now() -> [Schedule; 4] {
    let (cron, tick) = (Schedule::new(daily_at(second(-1))), Schedule::tick(second(0)));
    [cron.unwrap(), tick.unwrap(), every(3_600_000), Schedule::delay(ms(3_600_000)).unwrap()]
}

#[test]
fn of_many_servers_at_once_exactly_one_runs() {
    for schedule in due_now() {
        let site = Site::start();
        let ran = thread::scope(|scope| {
            [(); 8].map(|()| scope.spawn(|| runs(&site.client(), &schedule))).map(|server| server.join().unwrap())
        });
        assert_eq!(ran.iter().filter(|ran| **ran).count(), 1);
        assert_eq!(site.leftovers(), [""; 0]);
    }
}

#[test]
fn a_claim_whose_reply_is_lost_is_run_by_its_claimant() {
    for schedule in due_now() {
        for fault in [Fault::DropReply, Fault::Repeat] {
            let site = Site::start();
            let (proxy, locks) = site.proxied(TIMEOUT);
            proxy.next("claim", fault);
            assert!(runs(&locks, &schedule) && proxy.sprung());
            assert!(!runs(&site.client(), &schedule));
        }
    }
}

#[test]
fn a_claim_that_is_given_up_is_left_for_another_server() {
    for schedule in due_now() {
        let site = Site::start();
        let (proxy, locks) = site.proxied(ms(1000));
        let late = hold(&proxy, "claim");
        proxy.always("claim", Fault::StallReply);
        fails(Unavailable, locks.claim_tick("job", &schedule, &defaults()));
        wait_for_marker(&site);
        late.deliver();
        assert!(runs(&site.client(), &schedule));
    }
}

#[test]
fn a_cancelled_claim_gives_back_its_tick_but_not_the_one_before() {
    let site = Site::start();
    let ((proxy, locks), other, runtime) = (site.proxied(TIMEOUT), site.client(), runtime());
    let [earlier, later] = [-1, 0].map(|offset| Schedule::tick(second(offset)).unwrap());
    assert!(runs(&other, &earlier));

    let (reply, locks, schedule) = (hold_reply(&proxy, "claim"), locks.as_async().clone(), later.clone());
    let claim = runtime.spawn(async move { locks.claim_tick("job", &schedule, &defaults()).await });
    reply.wait_reached();
    claim.abort();
    assert!(runtime.block_on(claim).is_err());
    reply.deliver();
    site.wait_free("job");
    assert_eq!(other.inspect("job").unwrap().last_run.unwrap().outcome, Outcome::Succeeded);
    assert_eq!([runs(&other, &earlier), runs(&other, &later)], [false, true]);
}

#[test]
fn a_claim_that_reached_its_caller_is_final() {
    for schedule in due_now() {
        let site = Site::start();
        let locks = site.client();
        fails(InvalidArgument, locks.once("job", &schedule, &defaults(), |_| Err::<(), _>(Error::invalid("failed"))));
        assert_eq!(locks.inspect("job").unwrap().last_run.unwrap().outcome, Outcome::Failed);
        assert!(!runs(&locks, &schedule));

        let lease = locks.claim_tick("lost", &schedule, &unrenewed(300)).unwrap().unwrap();
        site.wait_free("lost");
        assert!(!lease.held() && locks.claim_tick("lost", &schedule, &defaults()).unwrap().is_none());
        assert_eq!(locks.inspect("lost").unwrap().last_run.unwrap().outcome, Outcome::Lost);
    }
}

#[test]
fn a_run_that_is_still_going_keeps_the_next_tick_out() {
    let site = Site::start();
    let (slow, other) = (site.client(), site.client());
    let [first, second] = [-1, 0].map(|offset| Schedule::tick(second(offset)).unwrap());
    let running = slow.claim_tick("job", &first, &defaults()).unwrap().unwrap();
    assert!(!runs(&other, &second));
    running.release().unwrap();
    assert!(runs(&other, &second));
}

#[test]
fn a_server_whose_clock_is_behind_runs_no_tick_again() {
    let site = Site::start();
    let (locks, start) = (site.client(), second(0));
    let ran = [3, 0, 1, 3, 4].map(|offset| runs(&locks, &Schedule::tick(start + ms(offset * 1000)).unwrap()));
    assert_eq!(ran, [true, false, false, false, true]);
}

#[test]
fn a_tick_far_ahead_of_redis_is_an_error_and_blocks_nobody() {
    let site = Site::start();
    let locks = site.client();
    let error = locks.claim_tick("job", &Schedule::tick(second(600)).unwrap(), &defaults()).unwrap_err();
    assert!(error.to_string().contains("clock"), "{error}");
    assert!(runs(&locks, &Schedule::tick(second(0)).unwrap()));
}

#[test]
fn a_slightly_early_call_serves_the_coming_tick() {
    let (site, coming) = (Site::start(), second(4));
    let lease = site.client().claim_tick("job", &Schedule::new(daily_at(coming)).unwrap(), &defaults());
    assert_eq!(lease.unwrap().unwrap().tick(), Some(coming));
}

#[test]
fn a_call_past_max_late_claims_nothing_and_warns() {
    let site = Site::start();
    let locks = site.client();
    let warnings = locks.as_async().events(EventFilter::Warnings);
    let (too_early, too_late) = (daily_at(second(60)), daily_at(second(-400)));
    for options in [too_early, too_late.clone()] {
        assert!(!runs(&locks, &Schedule::new(options).unwrap()));
        assert_eq!(warnings.try_next().unwrap().kind, EventKind::TickSkipped);
    }
    assert!(runs(&locks, &Schedule::new(too_late.max_late(ms(3_600_000))).unwrap()));
}

#[test]
fn with_every_one_server_or_fifty_give_one_run_a_period() {
    const PERIODS: u32 = 6;
    let runs_among = |servers: u64| {
        let (site, mut phases) = (Site::start(), fastrand::Rng::with_seed(servers));
        let start = Instant::now() + ms(200);
        let server = |phase: Duration| {
            let locks = site.client();
            let fire = |period: &u32| {
                thread::sleep((start + phase + ms(1000) * *period).saturating_duration_since(Instant::now()));
                runs(&locks, &every(1000))
            };
            (0..PERIODS).filter(fire).count() as u32
        };
        thread::scope(|scope| {
            let phases = (0..servers).map(|_| ms(phases.u64(0..1000)));
            let all: Vec<_> = phases.map(|phase| scope.spawn(move || server(phase))).collect();
            all.into_iter().map(|server| server.join().unwrap()).sum::<u32>()
        })
    };
    thread::scope(|scope| {
        for servers in [1, 2, 50] {
            // Fifty span a little under seven periods; a call that a busy machine delays can cost one run.
            let expected = PERIODS - 1..=PERIODS + u32::from(servers > 1);
            scope.spawn(move || {
                let total = runs_among(servers);
                assert!(expected.contains(&total), "{servers} servers ran it {total} times");
            });
        }
    });
}

#[test]
fn a_changed_schedule_takes_effect_at_once_with_no_double_run() {
    let site = Site::start();
    let locks = site.client();
    let daily = Schedule::new(daily_at(second(-1))).unwrap();
    for (slow, fast) in [(every(3_600_000), every(2000)), (daily, Schedule::cron("* * * * * *").unwrap())] {
        site.server().run(&["FLUSHALL"]);
        assert!(runs(&locks, &slow));
        let ((), gap) = timed(|| eventually("the faster schedule runs", || runs(&locks, &fast)));
        assert!(gap < ms(4000), "{gap:?}");
        assert!(!runs(&locks, &slow));
    }

    site.server().run(&["FLUSHALL"]);
    assert!(runs(&locks, &every(3_600_000)));
    assert!(!runs(&locks, &every(60_000)));
}

#[test]
fn a_delay_counts_from_the_end_of_the_last_run() {
    let site = Site::start();
    let (locks, delay) = (site.client(), Schedule::delay(ms(1000)).unwrap());
    let lease = locks.claim_tick("job", &delay, &defaults()).unwrap().unwrap();
    throughout(ms(1200), "no other run starts", || !runs(&locks, &delay));
    let ((), gap) = timed(|| {
        lease.release().unwrap();
        eventually("the next run starts", || runs(&locks, &delay));
    });
    assert!(gap >= ms(990), "{gap:?}");
}
