//! Scheduled jobs.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use onelock::ErrorKind::{InvalidArgument, Unavailable};
use onelock::{ClientOptions, Schedule, ScheduleOptions};
use onelock_testbed::Port;
use onelock_tests::brief::*;
use onelock_tests::eventually;

use crate::face::each_face;

#[test]
fn a_tick_runs_once() {
    each_face(|world| {
        let servers = [world.locks(), world.locks()];
        let each_second = Schedule::cron("* * * * * *").unwrap();
        let mut ticks: Vec<SystemTime> = Vec::new();
        eventually("three ticks have run", || {
            for locks in &servers {
                let job = |_: &_| Ok(onelock::current_lease().unwrap().tick().unwrap());
                ticks.extend(locks.once("sms", &each_second, job).unwrap());
            }
            ticks.len() >= 3
        });
        assert!(ticks.is_sorted_by(|a, b| a < b), "{ticks:?}");
        assert!(ticks.iter().all(|tick| tick.duration_since(UNIX_EPOCH).unwrap().subsec_nanos() == 0));

        let given = Schedule::tick(ticks[2]).unwrap();
        let lease = servers[0].claim_tick("report", &given, &defaults()).unwrap().unwrap();
        assert_eq!(lease.tick(), Some(ticks[2]));
        lease.release().unwrap();
        assert!(servers[1].claim_tick("report", &given, &defaults()).unwrap().is_none());
    });
}

#[test]
fn every_runs_once_a_period() {
    each_face(|world| {
        let servers = [world.locks(), world.locks()];
        let every = Schedule::every(ms(1000)).unwrap();
        let mut runs = 0;
        let ((), took) = timed(|| {
            eventually("the job has run three times", || {
                runs += servers.iter().filter_map(|locks| locks.once("sms", &every, |_| Ok(())).unwrap()).count();
                runs >= 3
            });
        });
        assert!(took > ms(1500), "{took:?}");
    });
}

#[test]
fn a_bad_schedule_fails_when_declared() {
    for line in ["", "often", "61 * * * *", "* * * *"] {
        fails(InvalidArgument, Schedule::cron(line));
    }
    fails(InvalidArgument, Schedule::every(Duration::ZERO));
    fails(InvalidArgument, Schedule::new(ScheduleOptions::new()));
    let daily = ScheduleOptions::new().cron("@daily");
    fails(InvalidArgument, Schedule::new(daily.clone().every(ms(1000))));
    let error = fails(InvalidArgument, Schedule::new(daily.zone("Mars/Olympus")));
    assert!(error.to_string().contains("Mars/Olympus"), "{error}");
}

#[test]
fn an_outage_is_not_a_skipped_tick() {
    each_face(|world| {
        let port = Port::reserve();
        let url = format!("redis://127.0.0.1:{}", port.number());
        let locks = world.locks_at(&url, ClientOptions::new().timeout(ms(300))).unwrap();
        for schedule in [Schedule::every(ms(1000)), Schedule::cron("* * * * * *")] {
            fails(Unavailable, locks.once::<()>("sms", &schedule.unwrap(), |_| panic!("the job ran unguarded")));
        }
    });
}
