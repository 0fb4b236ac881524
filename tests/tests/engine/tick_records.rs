//! A job's record over days and years. The tests age the record in place of waiting.

use std::time::{Duration, Instant, UNIX_EPOCH};

use onelock::blocking::Client;
use onelock::host::block_on;
use onelock::{EventFilter, EventKind, Schedule};
use onelock_tests::brief::*;
use onelock_tests::{Site, short_or_long};

use crate::ticks::{due_now, every, runs, second};

const SECOND: i64 = 1000;
const HOUR: i64 = 3600 * SECOND;
const DAY: i64 = 24 * HOUR;

/// Whether the job runs at each of these times, which count in milliseconds from the first call.
fn runs_at(times: impl IntoIterator<Item = i64>, schedule: impl Fn(i64) -> Schedule) -> Vec<bool> {
    let site = Site::start();
    let (locks, mut now) = (site.client(), 0);
    let call = |time| {
        site.age_record("job", time - std::mem::replace(&mut now, time));
        runs(&locks, &schedule(time))
    };
    times.into_iter().map(call).collect()
}

fn count(ran: &[bool]) -> i64 {
    ran.iter().filter(|ran| **ran).count() as i64
}

fn daily(_: i64) -> Schedule {
    every(DAY as u64)
}

#[test]
fn a_late_call_of_every_does_not_cost_the_next_period() {
    let site = Site::start();
    let (locks, schedule) = (site.client(), every(4000));
    assert!(runs(&locks, &schedule));
    let start = Instant::now();
    for time in [4700, 8000] {
        std::thread::sleep(ms(time).saturating_sub(start.elapsed()));
        assert!(runs(&locks, &schedule), "the call at {time} ms was skipped");
    }
}

#[test]
fn a_daily_job_that_is_up_to_half_a_day_late_keeps_the_next_day() {
    for late in [6 * SECOND, HOUR, 11 * HOUR] {
        assert_eq!(
            runs_at([0, DAY + late, 2 * DAY, 3 * DAY + late, 4 * DAY + late, 5 * DAY], daily),
            [true; 6],
            "{late}"
        );
    }
}

#[test]
fn a_daily_job_whose_very_first_call_is_late_keeps_the_next_day() {
    for late in [6 * SECOND, 120 * SECOND] {
        assert_eq!(runs_at([0, DAY - late, 2 * DAY - late], daily), [true; 3], "{late}");
    }
}

#[test]
fn callers_of_every_at_any_phase_get_one_run_a_period() {
    const DAYS: i64 = 12;
    for seed in 0..short_or_long(4, 24) {
        let mut random = fastrand::Rng::with_seed(seed);
        let phases: Vec<i64> = (0..seed % 4).map(|_| random.i64(0..DAY)).chain([0]).collect();
        // The server at phase 0 starts the job and leaves. In a quarter of the cases it stays, alone.
        let stayers = &phases[..(phases.len() - 1).max(1)];
        let mut times: Vec<i64> =
            (1..=DAYS).flat_map(|day| stayers.iter().map(move |phase| day * DAY + phase)).collect();
        times.push(0);
        times.sort();
        let ran = runs_at(times.iter().copied(), daily);
        for day in 1..=DAYS {
            let today = times.iter().zip(&ran).filter(|&(time, ran)| *ran && time / DAY == day).count();
            assert_eq!(today, 1, "day {day} with the phases {phases:?}");
        }
    }
}

#[test]
fn an_eager_caller_of_every_neither_gains_nor_loses_runs() {
    // Each period's first call comes up to 5 hours late.
    let ran = runs_at((0..100).map(|call| call * 5 * HOUR), daily);
    assert_eq!(count(&ran), 1 + 99 * 5 / 24);
}

#[test]
fn periods_of_every_that_nobody_called_in_are_not_made_up_for() {
    for late in [0, HOUR, 13 * HOUR] {
        let back = 5 * DAY + late;
        assert_eq!(runs_at([0, back, back, back + HOUR, back + 10 * HOUR], daily), [true, true, false, false, false]);
    }
}

/// The tick of the first call, as a scheduler would give it `elapsed` milliseconds later.
fn first_tick() -> impl Fn(i64) -> Schedule {
    let first = second(0);
    move |elapsed| Schedule::tick(first - ms(elapsed as u64)).unwrap()
}

#[test]
fn a_tick_that_is_given_daily_for_a_month_runs_once() {
    assert_eq!(count(&runs_at((0..31).map(|day| day * DAY), first_tick())), 1);
}

#[test]
fn a_tick_that_is_given_again_after_a_year_of_silence_runs_once() {
    assert_eq!(runs_at([0, 366 * DAY], first_tick()), [true, false]);
}

#[test]
fn a_tick_that_is_given_for_years_runs_once() {
    assert_eq!(count(&runs_at((0..12).map(|quarter| quarter * 91 * DAY), first_tick())), 1);
}

#[test]
fn a_schedule_that_is_slowed_down_outlasts_the_record_of_the_faster_one() {
    for kind in [Schedule::every, Schedule::delay] {
        let schedule = |time| kind(ms(if time == 0 { HOUR } else { 30 * DAY } as u64)).unwrap();
        assert_eq!(runs_at([0, DAY, 10 * DAY, 29 * DAY, 31 * DAY], schedule), [true, false, false, false, true]);
    }
}

/// A job that has run, on a record that now lies `ahead` milliseconds in the future.
fn with_a_record_ahead(schedule: &Schedule, ahead: i64) -> (Site, Client) {
    let site = Site::start();
    let locks = site.client();
    assert!(runs(&locks, schedule));
    site.age_record("job", -ahead);
    (site, locks)
}

#[test]
fn a_skip_for_a_record_in_the_future_is_a_warning_that_names_its_host() {
    for schedule in due_now() {
        let (site, locks) = with_a_record_ahead(&schedule, 240 * SECOND);
        let by = "00000000-0000-4000-8000-000000000000:fast-host:812";
        site.deployment.run(&["HSET", &site.record("job").unwrap(), "by", by]);
        let warnings = locks.events(EventFilter::Warnings);
        assert!(!runs(&locks, &schedule));
        let warning = warnings.try_next().unwrap_or_else(|| panic!("{schedule:?} is skipped in silence"));
        assert_eq!((warning.kind, warning.reason), (EventKind::TickSkipped, Some("ahead")));
        assert!(warning.message.contains("fast-host"), "{}", warning.message);
    }
}

#[test]
fn an_ordinary_skip_is_no_warning() {
    for schedule in due_now() {
        let (_site, locks) = with_a_record_ahead(&schedule, 0);
        let warnings = locks.events(EventFilter::Warnings);
        assert!(!runs(&locks, &schedule));
        assert_eq!(warnings.try_next().map(|warning| warning.message), None);
    }
}

#[test]
fn a_record_that_no_accepted_clock_could_have_written_stops_nothing() {
    for ahead in [400 * SECOND, 3650 * DAY] {
        for schedule in due_now() {
            let (_site, locks) = with_a_record_ahead(&schedule, ahead);
            assert_eq!([runs(&locks, &schedule), runs(&locks, &schedule)], [true, false], "{schedule:?}");
        }
    }
}

#[test]
fn a_run_is_a_success_only_if_its_lease_is_released_and_not_merely_dropped() {
    let site = Site::start();
    let (locks, schedule) = (site.client(), Schedule::tick(UNIX_EPOCH + Duration::from_secs(1_700_000_000)).unwrap());
    let claim = |name| locks.claim_tick(name, &schedule, &defaults()).unwrap().unwrap();
    let claim_async = |name| block_on(locks.as_async().claim_tick(name, &schedule, &defaults())).unwrap().unwrap();
    let outcome = |name| {
        site.wait_free(name);
        locks.inspect(name).unwrap().last_run.unwrap().outcome.as_str()
    };

    claim("released").release().unwrap();
    block_on(claim_async("released async").release()).unwrap();
    drop((claim("dropped"), claim_async("dropped async")));
    let leases = (claim("panicked"), claim_async("panicked async"));
    let work = move || {
        let _leases = leases;
        panic!("the job failed")
    };
    assert!(std::thread::spawn(work).join().is_err());

    assert_eq!(["released", "released async"].map(outcome), ["succeeded"; 2]);
    assert_eq!(["panicked", "panicked async"].map(outcome), ["failed"; 2]);
    assert_eq!(["dropped", "dropped async"].map(outcome), ["unknown"; 2]);
    assert!(locks.claim_tick("dropped", &schedule, &defaults()).unwrap().is_none());
}
